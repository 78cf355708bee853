//! A C input with `--cflag`, with clang itself as the oracle.

use serde_json::Value;

use super::{codes, runs, steps_of, trace};
use crate::support::{LLVMS, Sandbox, field, list, plugin};

const SOURCE: &str = "float cosf(float);\nvoid bend(float *restrict to, const float *restrict from, int n) {\n\
    for (int i = 0; i < n; i++) to[i] = cosf(from[i]);\n}\n\
    int sum(const int *p, int n) { int s = 0; for (int i = 0; i < n; i++) s += p[i]; return s; }\n";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("s.c", SOURCE);
    sandbox
}

#[track_caller]
fn record(sandbox: &Sandbox, llvm: &str, cflags: &[&str], more: &[&str]) -> Value {
    let cflags: Vec<String> = cflags.iter().map(|flag| format!("--cflag={flag}")).collect();
    let cflags: Vec<&str> = cflags.iter().map(String::as_str).collect();
    sandbox.passlens(&[&["record", "s.c", "--llvm", llvm, "-o", "t.json"], &cflags[..], more].concat()).ok();
    trace(sandbox)
}

fn clangs_ir(sandbox: &Sandbox, llvm: &str, flags: &[&str]) -> String {
    sandbox.llvm(llvm, "clang", &[&["-O2", "-S", "-emit-llvm", "s.c", "-o", "-"], flags].concat()).ok().stdout
}

#[test]
fn the_result_is_clangs_for_the_same_flags() {
    let sandbox = sandbox();
    sandbox.write("flags", "-O3 -fno-unroll-loops");
    let tally = format!("-fpass-plugin={}", plugin("22", "tally"));
    let cases: [(&str, &[&str], &str); 7] = [
        ("14", &["-fsanitize=address"], "default<O2>"),
        ("19", &["-fveclib=libmvec", "-fno-math-errno"], "default<O2>"),
        ("22", &["-fsanitize=thread", "-g"], "default<O2>"),
        ("22", &["-fno-vectorize", "-Werror"], "default<O2>"),
        ("22", &["@flags"], "default<O3>"),
        ("22", &["-O0"], "default<O0>"),
        ("22", &[&tally], "default<O2>"),
    ];
    for (llvm, flags, pipeline) in cases {
        let trace = record(&sandbox, llvm, flags, &["--cflag=-c", "--emit-ir", "out.ll"]);
        assert_eq!(sandbox.read("out.ll"), clangs_ir(&sandbox, llvm, flags), "{flags:?}");
        assert_ne!(sandbox.read("out.ll"), clangs_ir(&sandbox, llvm, &[]), "{flags:?}");
        assert_eq!((runs(&trace), codes(&trace)), (vec![format!("compile s.c {pipeline}")], vec![]));
    }
    assert_eq!(field(&steps_of(&sandbox, &["--origin", "plugin"]), "name"), ["tally", "tally"]);
    let twice = record(&sandbox, "22", &[&tally], &["--load-pass-plugin", &plugin("22", "tally")]);
    assert_eq!(codes(&twice), ["plugin-ran-twice"]);
}

#[test]
fn the_graph_without_steps_is_clangs_too() {
    for llvm in LLVMS {
        let graph = |more: &[&str]| {
            sandbox().passlens(&[&["pipeline", "s.c", "--llvm", llvm], more].concat()).ok().stdout
        };
        assert!(graph(&["--cflag=-fsanitize=thread"]).contains("tsan"));
        assert!(!graph(&[]).contains("tsan"));
    }
}

#[test]
fn lto_has_clangs_pre_link_run_and_level() {
    let sandbox = sandbox();
    let trace = record(&sandbox, "22", &["-O3", "-fsanitize=thread"], &["--lto", "thin"]);
    let runs = runs(&trace);
    assert_eq!(
        (&*runs[0], &**runs.last().unwrap()),
        ("pre-link s.c thinlto-pre-link<O3>", "link s.c thinlto<O3>")
    );
    assert!(field(&steps_of(&sandbox, &["--changed"]), "name").contains(&"tsan"));
}

#[test]
fn a_skip_reaches_clangs_run_and_its_back_end() {
    let sandbox = sandbox();
    let assembly = |more: &[&str]| {
        record(&sandbox, "22", &["-ffunction-sections"], &[&["--codegen"], more].concat());
        let last = steps_of(&sandbox, &[]).len().to_string();
        sandbox.passlens(&["show", "t.json", "--step", &last, "--assembly"]).ok().stdout
    };
    let (whole, skipped) = (assembly(&[]), assembly(&["--skip-pass", "loop-vectorize"]));
    assert!(whole.contains("paddd") && !skipped.contains("paddd"), "{skipped}");
    assert!(skipped.contains(".text.sum"), "{skipped}");
}

#[test]
fn the_back_ends_command_has_clangs_level() {
    let sandbox = sandbox();
    record(&sandbox, "22", &["-O1"], &["--codegen"]);
    let steps = steps_of(&sandbox, &[]);
    let first = steps.iter().find(|step| step["phase"] == "codegen").unwrap()["step"].to_string();
    let line = sandbox.passlens(&["extract", "t.json", "--step", &first, "-o", "x.ll"]).ok().stdout;
    assert!(line.contains("llc -O1 "), "{line}");
}

#[test]
fn a_finding_names_the_flags_that_had_no_effect() {
    let sandbox = sandbox();
    let flags = ["-DX", "-fsanitize=undefined", "-fsanitize=address", "-fno-vectorize"];
    let message = |trace: Value| {
        assert_eq!(codes(&trace), ["cflag-ignored"]);
        list(&trace["findings"])[0]["message"].as_str().unwrap().to_owned()
    };
    for obstacle in [
        "--passes=sroa",
        "--strip-optnone",
        "--passes-ep-peephole=dce",
        "--mllvm=-verify-each",
        "--cflag=-save-temps",
    ] {
        let message = message(record(&sandbox, "22", &flags, &[obstacle]));
        assert!(message.starts_with("-fsanitize=address and -fno-vectorize had no effect"), "{message}");
    }
    let unlisted =
        message(record(&sandbox, "22", &["-fwrapv", "-fno-unique-section-names"], &["--passes=sroa"]));
    assert!(unlisted.starts_with("-fno-unique-section-names had no effect"), "{unlisted}");
    assert!(message(record(&sandbox, "22", &["-O1"], &["--passes=default<O3>"])).starts_with("-O1 had no"));
    assert!(message(record(&sandbox, "22", &["-flto=thin", "-g"], &[])).starts_with("-flto=thin had no"));
    assert_eq!(codes(&record(&sandbox, "22", &["-DX", "-g"], &["--passes=sroa"])), [""; 0]);
    sandbox.passlens(&["record", "loops.ll", "--cflag=-O3", "-o", "t.json"]).ok();
    assert!(message(trace(&sandbox)).contains("no input is C or C++"));
    sandbox.passlens(&["record", "s.c", "--cflag=-fsyntax-only", "-o", "t.json"]).refuses(&["wrote no IR"]);
}

#[test]
fn extract_replays_clangs_run() {
    let sandbox = sandbox();
    let tally = format!("-fpass-plugin={}", plugin("22", "tally"));
    let flags = ["-fsanitize=thread", "-fveclib=libmvec", "-fno-math-errno", "-std=c11", "-DX", &tally];
    for lto in [&[][..], &["--lto", "full"]] {
        let extracted = |more: &[&str]| {
            record(&sandbox, "22", &flags, &[lto, more].concat());
            let step = steps_of(&sandbox, &["--pass", "tsan"]).last().unwrap()["step"].to_string();
            sandbox.passlens(&["extract", "t.json", "--step", &step, "-o", "x.ll"]).ok();
            // On IR, clang keeps the names that passes give to values.
            sandbox.llvm("22", "opt", &["-passes=strip", "-S", "x.ll"]).ok().stdout
        };
        let (kept, replayed) = (extracted(&[]), extracted(&["--no-ir"]));
        assert!(kept.contains("__tsan_") && kept.contains("_ZGV"));
        assert_eq!(replayed, kept);
    }
}
