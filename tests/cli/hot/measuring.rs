//! `hot --build`

use std::fs;
use std::process::Stdio;

use super::{hot, record, shell, with_sources};
use crate::support::{Outcome, Sandbox, field, list, tool, wait_until};

/// Every file of the user's, with its time and its contents.
fn files(sandbox: &Sandbox) -> String {
    shell(sandbox, "find . -path ./runs -prune -o -type f -printf '%p %T@ ' -exec md5sum {} ';' | sort")
        .stdout
}

#[test]
fn a_fix_is_measured_apart_from_a_tree_whose_build_has_absolute_paths() {
    let sandbox = with_sources();
    let project =
        "cmake_minimum_required(VERSION 3.13)\nproject(busy C)\nadd_executable(busy busy.c library.c)\n";
    sandbox.write("CMakeLists.txt", project);
    shell(
        &sandbox,
        &format!("CC={} CFLAGS='-O3 -march=native' cmake -G Ninja -B build", tool("22", "clang")),
    );
    record(&sandbox, "cmake --build build");
    let before = files(&sandbox);
    let answer = hot(&sandbox, &["--build", "cmake --build build", "--", "build/busy", "50000"]);
    assert_eq!(files(&sandbox), before);

    let (fix, best) = (&answer["advice"][0], &answer["best"]);
    assert!(fix["function"] == "dot" && fix["same_output"] == true, "{answer:#}");
    let [low, ratio, high] = ["low", "ratio", "high"].map(|name| fix["speedup"][name].as_f64().unwrap());
    assert!(1.0 < low && low <= ratio && ratio <= high, "{fix:#}");
    // It tries what the build lacks, and all of that builds.
    let tried = field(list(&answer["settings"]), "change").join("; ");
    assert!(
        tried.contains("LTO") && tried.contains("PGO") && !tried.contains("CPU") && !tried.contains("level"),
        "{tried}"
    );
    assert!(list(&answer["settings"]).iter().all(|it| it["same_output"] == true), "{answer:#}");
    sandbox.write("best.patch", best["patch"].as_str().unwrap());
    shell(&sandbox, "patch -p1 <best.patch && cmake --build build");
}

#[test]
fn a_fix_that_changes_a_written_file_is_not_the_best_and_stopping_keeps_that() {
    let sandbox = with_sources();
    sandbox.write("busy.c", sandbox.read("busy.c").replace("b[i] = i & 7", "b[i] = 1e6 / (i + 3)"));
    let build =
        format!("{} -O3 -march=native -flto -fuse-ld=lld busy.c library.c -o busy", tool("22", "clang"));
    record(&sandbox, &build);
    // The first build is the unchanged one, then come PGO's two and the fix.
    let log = tempfile::NamedTempFile::new().unwrap();
    let counting = format!("echo >>{0}; [ $(wc -l <{0}) -lt 5 ] || sleep 600; {build}", log.path().display());
    let arguments = [
        "hot",
        "runs",
        "--json",
        "--build",
        &counting,
        "--",
        "sh",
        "-c",
        "./busy 40000 >result.txt; date +%N",
    ];
    let child = sandbox.passlens_command(&arguments).stdout(Stdio::piped()).spawn().unwrap();
    wait_until(|| fs::read(log.path()).unwrap().len() >= 5);
    shell(&sandbox, &format!("kill -INT {}", child.id()));
    let answer: serde_json::Value =
        serde_json::from_slice(&child.wait_with_output().unwrap().stdout).unwrap();
    let fix = list(&answer["advice"]).iter().find(|it| it["function"] == "dot").unwrap();
    assert!(
        fix["same_output"] == false && fix["result"].to_string().contains("result.txt has '"),
        "{answer:#}"
    );
    assert!(answer["best"]["patch"].is_null(), "{answer:#}");
    let gaps = answer["not_covered"].to_string();
    assert!(gaps.contains("was stopped before") && gaps.contains("1 word of the output"), "{gaps}");

    let late = hot(&sandbox, &["--build", &build, "--budget=0", "--", "./busy", "40000"]);
    assert!(
        late["advice"][0]["speedup"].is_null()
            && late["not_covered"].to_string().contains("budget of 0 seconds ran out")
    );
    let failing = ["hot", "runs", "--no-trials", "--build", "true", "--", "./busy", "40000"];
    sandbox.passlens(&failing).refuses(&["does not work in a copy", "does not make"]);
}

#[test]
fn cargo_measures_the_inlining_of_another_crates_function() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("src")).unwrap();
    let profile = "[profile.release]\npanic = \"abort\"\ncodegen-units = 1\n";
    sandbox.write("Cargo.toml", format!("[package]\nname = \"app\"\nedition = \"2024\"\n{profile}"));
    // rustc shares a function by itself only if that has no call.
    sandbox.write(
        "src/lib.rs",
        "#![no_std]\npub fn step(x: u32, by: u32) -> u32 {\n    assert!(by > 0);\n    x / by\n}\n",
    );
    let main = "#![no_std]\n#![no_main]\n#[link(name = \"c\")]\nunsafe extern \"C\" {}\n\
        #[unsafe(no_mangle)]\nextern \"C\" fn rust_eh_personality() {}\n\
        #[unsafe(no_mangle)]\nextern \"C\" fn main(mut sum: u32) -> i32 {\n    \
        for i in 0..60_000_000 {\n        sum ^= app::step(i, 8);\n    }\n    (sum == 77) as i32\n}\n\
        #[panic_handler]\nfn stop(_: &core::panic::PanicInfo) -> ! { loop {} }\n";
    sandbox.write("src/main.rs", main);
    let mut command = sandbox.passlens_command(&["cargo", "hot", "--measure", "--json", "--offline"]);
    command.env("RUSTFLAGS", "-Ctarget-cpu=native").env_remove("CARGO_TARGET_DIR");
    let answer = Outcome::of(&mut command).ok().json();
    let fix = list(&answer["advice"]).iter().find(|it| it["kind"] == "not-inlined").unwrap();
    assert!(fix["patch"].to_string().contains("+#[inline(always)]") && fix["tested"] == false, "{answer:#}");
    assert!(fix["speedup"]["low"].as_f64().unwrap() > 1.0 && fix["same_output"] == true, "{answer:#}");
    assert!(!sandbox.read("src/lib.rs").contains("inline"));
}
