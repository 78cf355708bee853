//! `record --light`, with a full recording and the plain build as its oracles.

use std::fs;

use serde_json::Value;

use crate::support::{LLVMS, Outcome, Sandbox, field, list, plugin, tool};

const HEADER: &str = "#define STEP 3\nstatic inline int scaled(int x) {\n  return x * STEP;\n}\n";
const SUM: &str = "#include \"scale.h\"\n\
    int sum(int *v, int n) {\n  int s = 0;\n  for (int i = 0; i < n; i++) s += scaled(v[i]);\n  return s;\n}\n";
const PICK: &str = "#include <vector>\nextern \"C\" int sum(int *, int);\n\
    int pick(std::vector<int> &v, int at) { return v.at(at) + sum(v.data(), at); }\n";
const MAIN: &str =
    "int sum(int *, int);\nint main(int count, char **words) {\n  return sum((int *)words, count);\n}\n";

fn project(sandbox: &Sandbox, folder: &str) {
    fs::create_dir_all(sandbox.path(&format!("{folder}/include"))).unwrap();
    for (name, text) in [("include/scale.h", HEADER), ("sum.c", SUM), ("pick.cpp", PICK), ("main.c", MAIN)] {
        sandbox.write(&format!("{folder}/{name}"), text);
    }
}

fn script(llvm: &str, files: &str, flags: &str) -> String {
    let clang = tool(llvm, "clang");
    format!(
        "cd p && for f in {files}; do {clang} -O2 {flags} -I$PWD/include -c $PWD/$f -o $f.o || exit; done"
    )
}

fn record(sandbox: &Sandbox, flags: &[&str], folder: &str, script: &str) -> Outcome {
    sandbox.passlens(&[&["record", "-o", folder], flags, &["--", "sh", "-c", script]].concat())
}

/// Without what differs from one run to the next, or comes only with the back end.
fn functions(sandbox: &Sandbox, runs: &str) -> Vec<Value> {
    let mut rows = list(&sandbox.passlens(&["functions", runs, "--json"]).ok().json()["functions"]).to_vec();
    for row in &mut rows {
        row.as_object_mut()
            .unwrap()
            .retain(|key, _| !["nanoseconds", "spills", "frame_bytes"].contains(&&**key));
    }
    rows.sort_by_key(Value::to_string);
    rows
}

fn trace_of(sandbox: &Sandbox, folder: &str, start: &str) -> String {
    let mut names =
        fs::read_dir(sandbox.path(folder)).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
    format!("{folder}/{}", names.find(|name| name.starts_with(start)).unwrap())
}

/// Asking for the count makes the steps of all.
fn still_light(sandbox: &Sandbox, folder: &str) -> String {
    sandbox.passlens(&["fill", folder]).ok().stdout
}

fn steps(sandbox: &Sandbox, trace: &str) -> Vec<String> {
    let all = sandbox.passlens(&["steps", trace, "--json"]).ok().json_lines();
    let of_optimiser = all.iter().filter(|step| step["phase"] != "codegen");
    of_optimiser
        .map(|step| format!("{} {} {}", step["name"], step["functions"], step["instructions_after"]))
        .collect()
}

fn kinds(answer: &Value) -> Vec<&str> {
    field(list(&answer["notes"]), "kind")
}

#[test]
fn the_outcome_is_a_full_recordings_and_only_the_asked_file_is_replayed() {
    for llvm in LLVMS {
        let (sandbox, build) = (Sandbox::new(), script(llvm, "sum.c pick.cpp main.c", ""));
        project(&sandbox, "p");
        let objects =
            || ["sum.c.o", "pick.cpp.o"].map(|name| fs::read(sandbox.path(&format!("p/{name}"))).unwrap());
        Outcome::of(sandbox.command("sh").args(["-c", &build])).ok();
        let plain = objects();
        let light = record(&sandbox, &["--light", "--json"], "light/", &build).ok().json();
        assert!(objects() == plain, "LLVM {llvm}");
        assert_eq!(light["steps"], record(&sandbox, &["--json"], "full/", &build).ok().json()["steps"]);
        let rows = functions(&sandbox, "full");
        assert!(
            rows.iter().any(|row| row["checks"] == 1) && rows.iter().any(|row| row["loops_vectorized"] == 1)
        );
        assert_eq!(functions(&sandbox, "light"), rows, "LLVM {llvm}");
        for folder in ["light", "full"] {
            sandbox.passlens(&["export", folder, "--format=baseline", "-o", &format!("{folder}.toml")]).ok();
        }
        assert_eq!(sandbox.read("light.toml"), sandbox.read("full.toml"));
        sandbox.passlens(&["explain", "light"]).ok();
        sandbox.passlens(&["compare", "full", "light"]).ok();

        sandbox.passlens(&["why", "light", "typo.c:4"]).refuses(&["no recorded code"]);
        let answer = sandbox.passlens(&["why", "light", "../p/sum.c:4", "--json", "--trust"]).ok().json();
        assert!(kinds(&answer).contains(&"vectorized") && answer["machine_instructions"] != 0, "{answer:#}");
        let answer = sandbox.passlens(&["why", "light", "scale.h:3", "--json", "--no-trials"]).ok().json();
        assert!(answer["instructions"] != 0, "{answer:#}");
        let [light, full] = ["light", "full"].map(|folder| trace_of(&sandbox, folder, "pick"));
        assert_eq!(steps(&sandbox, &light), steps(&sandbox, &full));
        assert!(still_light(&sandbox, "light").contains("of 1 light trace"));
        assert_eq!(functions(&sandbox, "light"), rows, "LLVM {llvm}");
        assert!(objects() == plain, "LLVM {llvm}");
    }
}

#[test]
fn an_edit_costs_no_answer_and_a_changed_header_only_the_lines() {
    let (sandbox, build) = (Sandbox::new(), script("22", "sum.c", "-MD"));
    project(&sandbox, "p");
    record(&sandbox, &[], "full/", &build).ok();
    ["edited/", "header/", "old/"]
        .iter()
        .for_each(|folder| drop(record(&sandbox, &["--light"], folder, &build).ok()));

    // A trace that has no lines cannot say that the file is not its own.
    record(&sandbox, &["--no-ir"], "bare/", &build).ok();
    assert!(sandbox.passlens(&["why", "bare", "sum.c:4"]).ok().stdout.contains("without IR"));

    sandbox.write("p/sum.c", format!("// Slower.\n{}", SUM.replace("s += scaled", "s = s / 2 + scaled")));
    let answer = sandbox.passlens(&["why", "edited", "sum.c:4", "--json"]).ok().json();
    assert!(
        kinds(&answer).contains(&"vectorized") && answer["text"].to_string().contains("s += scaled"),
        "{answer:#}"
    );
    assert!(!answer.to_string().contains("passlens-scratch"), "{answer:#}");
    record(&sandbox, &["--light"], "new/", &build).ok();
    let answer = sandbox.passlens(&["compare", "old", "new", "--json"]).exits(1).json();
    let change = &answer["changes"][0];
    assert!(
        change["kinds"][0] == "lost-vectorization" && change["because"][0]["kind"] == "source",
        "{answer:#}"
    );

    // Only a constant differs.
    sandbox.write("p/include/scale.h", HEADER.replace('3', "7"));
    let [light, full] = ["header", "full"].map(|folder| trace_of(&sandbox, folder, "sum"));
    assert_eq!(steps(&sandbox, &light), steps(&sandbox, &full));
    assert!(sandbox.passlens(&["find", &light, "splat (i32 3)"]).ok().stdout.contains("appears"));
    let answer = sandbox.passlens(&["why", "header", "sum.c:4"]).ok();
    assert!(
        answer.stdout.contains("s += scaled") && answer.stdout.contains("Put it back"),
        "{}",
        answer.stdout
    );
    Outcome::of(sandbox.command("cp").args(["-a", "header", "restored"])).ok();
    sandbox.passlens(&["fill", &light]).ok();
    sandbox.write("p/include/scale.h", HEADER);
    assert!(
        kinds(&sandbox.passlens(&["why", "restored", "sum.c:4", "--json"]).ok().json())
            .contains(&"vectorized")
    );
    let findings = sandbox.passlens(&["explain", &light, "--json"]).ok().json()["findings"].clone();
    assert!(
        findings[0]["code"] == "replay-differs" && findings.to_string().contains("`scaled`"),
        "{findings:#}"
    );
}

#[test]
fn folders_from_two_machines_merge_and_answer_in_another_checkout() {
    let (here, machines) = (Sandbox::new(), [(Sandbox::new(), "sum.c"), (Sandbox::new(), "main.c")]);
    project(&here, "checkout");
    fs::create_dir(here.path("checkout/runs")).unwrap();
    for (machine, file) in machines {
        project(&machine, "p");
        record(&machine, &["--light"], "runs/", &script("22", file, "")).ok();
        let name = trace_of(&machine, "runs", file);
        fs::copy(machine.path(&name), here.path("checkout").join(name)).unwrap();
    }
    assert_eq!(functions(&here, "checkout/runs").len(), 3);
    let answer = here.passlens(&["why", "checkout/runs", "sum.c:4", "--json"]).ok().json();
    assert!(kinds(&answer).contains(&"vectorized") && answer["text"].is_string(), "{answer:#}");

    // What this user never ran needs consent, and its compiler.
    let light = trace_of(&here, "checkout/runs", "main");
    let mut trace = json_of_light(&here);
    trace["commands"][0]["arguments"][0] = "/no/such/clang".into();
    here.write("foreign.json", trace.to_string());
    here.passlens(&["steps", "foreign.json"])
        .refuses(&["foreign.json is a light trace", "passlens fill --trust"]);
    here.passlens(&["fill", "foreign.json", "--trust"]).refuses(&["needs /no/such/clang of LLVM 22"]);
    assert!(!functions(&here, "foreign.json").is_empty());

    here.passlens(&["export", &light, "-o", "whole.json"]).ok();
    let whole: Value = serde_json::from_str(&here.read("whole.json")).unwrap();
    assert!(list(&whole["runs"]).iter().all(|run| run["light"].is_null() && !list(&run["steps"]).is_empty()));
}

fn json_of_light(sandbox: &Sandbox) -> Value {
    sandbox.write("one.c", "int one(int x) { return x + 1; }\n");
    sandbox
        .passlens(&["record", "--light", "-o", "one.json", "--", &tool("22", "clang"), "-O2", "-c", "one.c"])
        .ok();
    serde_json::from_str(&sandbox.read("one.json")).unwrap()
}

#[test]
fn a_link_is_replayed_with_its_lines_and_refused_once_its_code_has_changed() {
    for lto in ["-flto=thin", "-flto"] {
        let sandbox = Sandbox::new();
        project(&sandbox, "p");
        let link =
            format!("{} -O2 {lto} -fuse-ld=lld sum.c.o main.c.o unused.c.o -o main", tool("22", "clang"));
        sandbox.write("p/unused.c", "int unused(int x) { return x + 1; }\n");
        let build = format!("{} && {link}", script("22", "sum.c main.c unused.c", lto));
        record(&sandbox, &[], "full/", &build).ok();
        ["light/", "stale/"]
            .iter()
            .for_each(|folder| drop(record(&sandbox, &["--light"], folder, &build).ok()));
        assert_eq!(functions(&sandbox, "light"), functions(&sandbox, "full"));
        let answer = sandbox.passlens(&["why", "light", "sum.c:4", "--json"]).ok().json();
        assert!(kinds(&answer).contains(&"vectorized") && answer["machine_instructions"] != 0, "{answer:#}");
        // The link has its steps now, and the compile of unused.c has not.
        assert_eq!(functions(&sandbox, "light"), functions(&sandbox, "full"));

        sandbox.write("p/include/scale.h", HEADER.replace('3', "7"));
        Outcome::of(sandbox.command("sh").args(["-c", &build])).ok();
        sandbox
            .passlens(&["steps", &trace_of(&sandbox, "stale", "main-")])
            .refuses(&["does not end as the recorded", "`main`"]);
    }
}

#[test]
fn a_crate_is_replayed_from_its_kept_files() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("src")).unwrap();
    sandbox.write("Cargo.toml", "[package]\nname = \"app\"\nedition = \"2024\"\n");
    sandbox.write(
        "src/main.rs",
        "mod at;\nfn main() { std::process::exit(at::at(&[1, 2], std::env::args().count())) }\n",
    );
    sandbox.write(
        "src/at.rs",
        "#[inline(never)]\npub fn at(all: &[i32], index: usize) -> i32 {\n    all[index]\n}\n",
    );
    let record = |flags: &[&str]| {
        let mut command = sandbox.passlens_command(&[&["cargo", "--release", "--offline"], flags].concat());
        Outcome::of(command.env_remove("CARGO_TARGET_DIR")).ok();
    };
    record(&["-o", "full"]);
    record(&["-o", "light", "--light"]);
    assert_eq!(functions(&sandbox, "light"), functions(&sandbox, "full"));
    sandbox.write("src/at.rs", "not Rust");
    let answer = sandbox.passlens(&["why", "light", "at.rs:3", "--json", "--no-trials"]).ok().json();
    assert!(kinds(&answer).contains(&"check-remains") && answer["text"] == "    all[index]", "{answer:#}");
    assert!(list(&sandbox.passlens(&["explain", "light", "--json"]).ok().json()["findings"]).is_empty());
    sandbox
        .passlens(&["compare", "full", "light", "--no-trials", "--fail-on=larger,smaller,added,missing"])
        .ok();
}

#[test]
fn a_plugins_compile_is_recorded_in_full_and_a_launcher_records_no_passless_command() {
    let (sandbox, clang) = (Sandbox::new(), tool("22", "clang"));
    sandbox.write("one.c", "int one(int x) { return x + 1; }\n");
    let launch = |flags: &[&str]| {
        sandbox.passlens(
            &[&["record", "--light", "-o", "runs/", "--", &clang, "-O2", "-c", "one.c"], flags].concat(),
        )
    };
    assert!(launch(&["-w", "-E", "-o", "one.i"]).ok().stderr.is_empty() && !sandbox.path("runs").exists());
    launch(&["-o", "with.o", &format!("-fpass-plugin={}", plugin("22", "tally"))]).ok();
    launch(&["-o", "without.o"]).ok();
    assert_eq!(
        field(list(&sandbox.passlens(&["explain", "runs", "--json"]).json()["plugins"]), "name").len(),
        1
    );
    assert!(still_light(&sandbox, "runs").contains("of 1 light trace"));
    sandbox
        .passlens(&["record", "--light", "loops.ll", "-o", "x.json"])
        .refuses(&["--light is for a command"]);
}
