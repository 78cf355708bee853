//! `hot`: where a program's time goes, with perf as the oracle.

mod measuring;
mod ranking;

use std::collections::BTreeMap;
use std::fs;

use serde_json::Value;

use crate::support::{Outcome, Sandbox, field, list, source_path, tool};

const LIBRARY: &str = "unsigned long in_library(long rounds) {\n  unsigned long x = 88172645463325252;\n  \
    for (long i = 0; i < rounds; i++) x ^= x << 13, x ^= x >> 7, x ^= x << 17;\n  return x;\n}\n";
const RUN: [&str; 3] = ["./busy", "300000", "all"];

fn with_sources() -> Sandbox {
    let sandbox = Sandbox::new();
    fs::copy(source_path("tests/inputs/busy.c"), sandbox.path("busy.c")).unwrap();
    sandbox.write("library.c", LIBRARY);
    sandbox
}

fn shell(sandbox: &Sandbox, line: &str) -> Outcome {
    Outcome::of(sandbox.command("sh").args(["-c", line])).ok()
}

fn record(sandbox: &Sandbox, line: &str) {
    sandbox.passlens(&["record", "-o", "runs/", "--", "sh", "-c", line]).ok();
}

fn with_shared_library(flags: &str) -> String {
    let clang = format!("{} -O2 {flags}", tool("22", "clang"));
    format!(
        "{clang} -shared -fPIC library.c -o libwork.so && {clang} busy.c -L. -lwork -Wl,-rpath,$PWD -o busy"
    )
}

fn hot(sandbox: &Sandbox, arguments: &[&str]) -> Value {
    sandbox.passlens(&[&["hot", "runs", "--json"], arguments].concat()).ok().json()
}

fn sampled(sandbox: &Sandbox, flags: &[&str]) -> Value {
    hot(sandbox, &[flags, &["--"], &RUN].concat())
}

fn shares(answer: &Value, part: &str, name: impl Fn(&Value) -> String) -> BTreeMap<String, f64> {
    list(&answer[part]).iter().map(|it| (name(it), it["share"].as_f64().unwrap())).collect()
}

fn of_functions(answer: &Value) -> BTreeMap<String, f64> {
    shares(answer, "functions", |it| it["demangled"].as_str().unwrap().into())
}

fn of_lines(answer: &Value) -> BTreeMap<String, f64> {
    shares(answer, "lines", |it| format!("{}:{}", it["file"].as_str().unwrap(), it["line"]))
}

/// The rows of `perf report` from 2% on that are in the program's own files.
fn by_perf(sandbox: &Sandbox, key: &str) -> BTreeMap<String, f64> {
    let report = format!(
        "perf report -i perf.data --stdio -q --sort {key} --dsos busy,libwork.so --percentage absolute"
    );
    let row = |line: &str| {
        let (share, name) = line.trim().split_once('%')?;
        Some((
            name.split_whitespace().find(|word| *word != "[.]")?.to_owned(),
            share.parse::<f64>().ok()? / 100.0,
        ))
    };
    shell(sandbox, &report).stdout.lines().filter_map(row).filter(|(_, share)| *share >= 0.02).collect()
}

#[track_caller]
fn assert_near(own: &BTreeMap<String, f64>, expected: &BTreeMap<String, f64>, error: f64) {
    assert!(expected.len() >= 3, "{expected:?}");
    let is_near = |(name, share): (&String, &f64)| (own.get(name).unwrap_or(&0.0) - share).abs() <= error;
    assert!(expected.iter().all(is_near), "{own:#?}\n{expected:#?}");
}

#[test]
fn samples_land_where_perf_puts_them_with_debug_info() {
    let sandbox = with_sources();
    record(&sandbox, &with_shared_library("-gdwarf-4"));
    shell(&sandbox, &format!("perf record -o perf.data -q -N -e cpu-clock:u {}", RUN.join(" ")));
    let (functions, lines) = (by_perf(&sandbox, "symbol"), by_perf(&sandbox, "srcline"));
    let read = hot(&sandbox, &["--perf", "perf.data", "--no-trials"]);
    assert_near(&of_functions(&read), &functions, 0.001);
    assert_near(&of_lines(&read), &lines, 0.01);

    // The samples stay with the traces, for every command.
    let table = sandbox.passlens(&["functions", "runs", "--json"]).ok().json();
    assert_near(&of_functions(&table), &functions, 0.001);
    assert_eq!(table["functions"][0]["function"], read["functions"][0]["function"]);
    let source = sandbox.passlens(&["source", "runs", "busy.c", "--json"]).ok().json();
    let on_loop = list(&source["ranked"]).iter().find(|note| note["line"] == 16).unwrap();
    assert!((on_loop["share"].as_f64().unwrap() - functions["dot"]).abs() < 0.05, "{on_loop:#}");

    let bytes = fs::read(sandbox.path("perf.data")).unwrap();
    for length in [0, 60, 300, bytes.len() / 2] {
        sandbox.write("cut.data", &bytes[..length]);
        sandbox
            .passlens(&["hot", "runs", "--perf", "cut.data"])
            .refuses(&["cut.data is no perf.data, or is damaged"]);
    }
    // Each size and offset of the header, and of the table of features after the data.
    let end_of_data =
        [40, 48].map(|at| usize::from_le_bytes(bytes[at..at + 8].try_into().unwrap())).iter().sum::<usize>();
    for at in (8..72).chain(end_of_data..end_of_data + 64).step_by(8) {
        let mut damaged = bytes.clone();
        damaged[at + 5] = 0x7f;
        sandbox.write("damaged.data", damaged);
        let outcome = sandbox.passlens(&["hot", "runs", "--perf", "damaged.data", "--top=0"]);
        assert!(matches!(outcome.status, Some(0 | 2)), "at {at}: {outcome:?}");
    }

    // Without -g, each sampler finds the thread, the child and the library.
    record(&sandbox, &with_shared_library(""));
    sandbox
        .passlens(&["hot", "runs", "--perf", "perf.data"])
        .refuses(&["has changed since the profile was taken"]);
    let answer = sampled(&sandbox, &[]);
    let mut preloading =
        sandbox.passlens_command(&[&["hot", "runs", "--json", "--no-trials", "--"][..], &RUN].concat());
    let preloaded = Outcome::of(preloading.env("PASSLENS_NO_PERF_EVENTS", "1")).ok().json();
    for (own, is_preloaded) in [(&answer, false), (&preloaded, true)] {
        assert_near(&of_functions(own), &functions, 0.2);
        assert!(of_lines(own)["busy.c:22"] > 0.05 && of_lines(own)["library.c:3"] > 0.05, "{own:#}");
        assert_eq!(own["not_covered"].to_string().contains("preloaded timer"), is_preloaded);
    }
    let entry =
        |function: &str| list(&answer["advice"]).iter().find(|it| it["function"] == function).unwrap();
    assert!(
        entry("dot")["tested"] == true && entry("dot")["patch"].to_string().contains("vectorize(enable)")
    );
    assert!(entry("in_thread")["message"].to_string().contains("A division bounds it: `divl` at busy.c:22"));
    assert!(entry("in_library")["message"].to_string().contains("A chain of dependencies bounds it"));
}

#[test]
fn another_build_is_refused_and_other_code_counts_as_outside() {
    let (sandbox, clang) = (with_sources(), tool("22", "clang"));
    shell(&sandbox, &format!("{clang} -O2 -c library.c"));
    let build = format!("{clang} -O2 busy.c library.o -o busy");
    sandbox.passlens(&["record", "-o", "runs", "--", "sh", "-c", &build]).ok();
    sandbox.passlens(&["hot", "runs"]).refuses(&["no samples yet"]);
    let answer = sampled(&sandbox, &["--no-trials"]);
    let outside = list(&answer["outside"]).iter().find(|it| it["function"] == "in_library").unwrap();
    assert!(outside["file"] == "busy" && outside["share"].as_f64().unwrap() > 0.05, "{answer:#}");
    assert_eq!(hot(&sandbox, &["--no-trials"])["lines"], answer["lines"]);

    let (kept, refuses) = (fs::read(sandbox.path("runs")).unwrap(), |words: &[&str]| {
        sandbox.passlens(&[&["hot", "runs", "--"][..], &RUN].concat()).refuses(words)
    });
    shell(&sandbox, "strip busy");
    refuses(&["busy, which is stripped"]);
    shell(&sandbox, &build.replace("-O2", "-O2 -fno-unroll-loops"));
    refuses(&["is not the recorded build", "has other code than"]);
    // Only one constant differs.
    shell(&sandbox, &format!("sed -i s/1000/1001/ busy.c && {build}"));
    refuses(&["is not the recorded build", "`in_thread`"]);
    sandbox
        .passlens(&["hot", "runs", "--", "sh", "-c", "echo oh no >&2; exit 3"])
        .refuses(&["status 3", "oh no"]);
    assert!(fs::read(sandbox.path("runs")).unwrap() == kept);
}

#[test]
fn an_lto_link_gets_its_lines_and_trials_through_an_archive() {
    let (sandbox, clang) = (with_sources(), format!("{} -O2 -flto=thin", tool("22", "clang")));
    let archive = format!("{} rc libwork.a busy.o library.o", tool("22", "llvm-ar"));
    record(
        &sandbox,
        &format!("{clang} -c busy.c library.c && {archive} && {clang} -fuse-ld=lld -L. -lwork -o busy"),
    );
    let made = || ["busy.o", "libwork.a", "busy"].map(|name| fs::read(sandbox.path(name)).unwrap());
    let (before, answer) = (made(), sampled(&sandbox, &[]));
    assert!(
        ["busy.c:17", "busy.c:22", "library.c:3"].iter().all(|line| of_lines(&answer)[*line] > 0.05),
        "{answer:#}"
    );
    assert!(list(&answer["advice"]).iter().any(|it| it["line"] == 16 && it["tested"] == true), "{answer:#}");
    assert!(made() == before);
}

#[test]
fn a_pgo_profile_gives_the_lines_that_ran_most() {
    let (sandbox, clang) = (with_sources(), format!("{} -O2 busy.c library.c -o busy", tool("22", "clang")));
    record(&sandbox, &clang);
    for flag in ["-fprofile-generate", "-fprofile-instr-generate"] {
        let merge = format!("{} merge raw -o counts", tool("22", "llvm-profdata"));
        shell(&sandbox, &format!("{clang} {flag} && LLVM_PROFILE_FILE=raw ./busy 1000 && {merge}"));
        let answer = hot(&sandbox, &["--profdata", "counts", "--no-trials"]);
        let lines = of_lines(&answer);
        assert!(
            lines["busy.c:16"] + lines["busy.c:17"] > 0.98 && !lines.contains_key("busy.c:22"),
            "{answer:#}"
        );
        assert_eq!(field(list(&answer["advice"]), "function"), ["dot"]);
    }
    sandbox.passlens(&["hot", "runs", "--profdata", "busy.c"]).refuses(&["busy.c is no .profdata"]);
    sandbox.write("text", "other\n1\n1\n99\n");
    sandbox.llvm("22", "llvm-profdata", &["merge", "text", "-o", "foreign"]).ok();
    sandbox
        .passlens(&["hot", "runs", "--profdata", "foreign"])
        .refuses(&["not a profile of the recorded code"]);
}

#[test]
fn cargo_samples_a_benchmark_through_lto_into_a_dependency() {
    let sandbox = Sandbox::new();
    ["src", "benches", "mix/src"].iter().for_each(|folder| fs::create_dir_all(sandbox.path(folder)).unwrap());
    let package = |name: &str| format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n");
    let rest = "[dependencies]\nmix.path = \"mix\"\n[[bench]]\nname = \"long\"\nharness = false\n[profile.release]\nlto = true\n";
    sandbox.write("Cargo.toml", package("app") + rest);
    sandbox.write("mix/Cargo.toml", package("mix"));
    let mix = "#![no_std]\n#[inline(never)]\npub fn mix(rounds: u64, by: u64) -> u64 {\n    let mut x = 1;\n    \
        for i in 0..rounds {\n        x = (x * 31 + i) % by;\n    }\n    x\n}\n";
    sandbox.write("mix/src/lib.rs", mix);
    sandbox.write("src/lib.rs", "");
    let main = "#![no_std]\n#![no_main]\n#[link(name = \"c\")]\nunsafe extern \"C\" {}\n\
        #[unsafe(no_mangle)]\nextern \"C\" fn main(count: i32) -> i32 { (mix::mix(40_000_000, 999 + count as u64) > 5000) as i32 }\n\
        #[panic_handler]\nfn stop(_: &core::panic::PanicInfo) -> ! { loop {} }\n";
    sandbox.write("benches/long.rs", main);
    let mut command =
        sandbox.passlens_command(&["cargo", "hot", "--bench", "long", "--json", "--no-trials", "--offline"]);
    // A wrapper that compiles by itself.
    command.env("RUSTC_WORKSPACE_WRAPPER", "clippy-driver");
    // Without the standard library, LTO has little to do.
    let answer =
        Outcome::of(command.env("RUSTFLAGS", "-Cpanic=abort").env_remove("CARGO_TARGET_DIR")).ok().json();
    assert!(
        of_functions(&answer)["mix::mix"] > 0.9 && of_lines(&answer)["mix/src/lib.rs:6"] > 0.5,
        "{answer:#}"
    );
}

#[test]
fn a_loop_is_named_by_its_own_line_and_a_slow_path_gets_no_share_of_the_fast_one() {
    let sandbox = Sandbox::new();
    let source = "unsigned all[64], size;\n\
        __attribute__((noinline)) void empty(void) { for (int i = 0; i < 64; i++) all[i] = all[i] * 3 % 7; size = 0; }\n\
        static void push(unsigned x) { if (size == 9999999) empty(); all[size++ & 63] = 4000000000u / (x | 1); }\n\
        int main(int count, char **words) {\n\
          for (unsigned i = 0; i < 50000000; i++)\n\
            push(all[i & 63] + count);\n\
        }\n";
    sandbox.write("push.c", source);
    record(&sandbox, &format!("{} -O2 push.c -o push", tool("22", "clang")));
    let answer = hot(&sandbox, &["--", "./push"]);
    let listed = list(&answer["advice"]).iter().map(|it| format!("{} {}", it["kind"], it["line"]));
    assert_eq!(listed.collect::<Vec<_>>(), ["\"hot-code\" 5"], "{answer:#}");
}
