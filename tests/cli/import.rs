//! `passlens import`, on logs that real compilers write here. The oracles are a recording of the
//! same input, and the log's own text.

mod names;
mod remarks;

use std::fs::File;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde_json::Value;

use crate::support::{LLVMS, Outcome, Sandbox, field, list, plugin};

const COUNTED: &str = "define i32 @f(i32 %n) nounwind {
  br label %1
1:
  %2 = phi i32 [ 0, %0 ], [ %3, %1 ]
  %3 = add i32 %2, 1
  %4 = icmp slt i32 %3, %n
  br i1 %4, label %1, label %5
5:
  %6 = add i32 %n, 0
  ret i32 %6
}
define internal i32 @\"odd name\"() {
  ret i32 1
}
";
const SHORT: &str =
    "-passes=verify,function(sroa,instcombine,loop(indvars,loop-deletion),simplifycfg),globaldce";

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("counted.ll", COUNTED);
    sandbox
}

fn opt_log(sandbox: &Sandbox, llvm: &str, arguments: &[&str]) -> String {
    sandbox.llvm(llvm, "opt", &[arguments, &["-disable-output"]].concat()).ok().stderr
}

fn import(sandbox: &Sandbox, log: impl AsRef<[u8]>) -> Outcome {
    sandbox.write("x.log", log);
    sandbox.passlens(&["import", "x.log", "-o", "log.passlens", "--json"])
}

fn steps_of(sandbox: &Sandbox, log: impl AsRef<[u8]>) -> Vec<Value> {
    import(sandbox, log).ok();
    sandbox.passlens(&["steps", "log.passlens", "--json"]).ok().json_lines()
}

fn show(sandbox: &Sandbox, step: &Value, flags: &[&str]) -> Outcome {
    sandbox.passlens(&[&["show", "log.passlens", "--step", &step["step"].to_string()], flags].concat())
}

fn named<'a>(steps: &'a [Value], class: &str) -> &'a Value {
    steps.iter().find(|step| step["class"] == class).unwrap_or_else(|| panic!("no {class} in {steps:?}"))
}

fn codes(report: &Value) -> Vec<&str> {
    field(list(&report["findings"]), "code")
}

#[test]
fn a_log_agrees_with_a_recording() {
    let sandbox = sandbox();
    let is_compared = |step: &Value| step["class"] != "VerifierPass" && step["outcome"] != "skipped";
    for llvm in LLVMS {
        sandbox.passlens(&["record", "loops.ll", "--llvm", llvm, "-o", "real.passlens"]).ok();
        let mut real = sandbox.passlens(&["steps", "real.passlens", "--json"]).json_lines();
        real.retain(is_compared);
        let kinds: [(&[&str], usize); 5] = [
            (&["-print-before-all", "-print-after-all"], 1),
            (&["-print-after-all", "-print-module-scope"], 1),
            (&["-print-changed"], 1),
            (&["-print-after-all"], 4),
            (&["-print-before-all"], 30),
        ];
        for (options, percent_unknown) in kinds {
            let mut steps =
                steps_of(&sandbox, opt_log(&sandbox, llvm, &[&["-O2", "loops.ll"], options].concat()));
            steps.retain(is_compared);
            assert_eq!(field(&steps, "class"), field(&real, "class"), "{llvm} {options:?}");
            let (unknown, told): (Vec<_>, Vec<_>) =
                steps.iter().zip(&real).partition(|(step, _)| step["outcome"] == "unknown");
            assert!(
                unknown.len() * 100 <= steps.len() * percent_unknown,
                "{llvm} {options:?}: {}",
                unknown.len()
            );
            for (step, real) in told {
                assert_eq!(step["outcome"], real["outcome"], "{llvm} {options:?}: {step}");
                assert_eq!(step["origin"]["kind"], "unknown");
            }
        }
    }
}

#[test]
fn the_ir_after_a_change_is_the_logs_own_text() {
    let sandbox = sandbox();
    let filled = |text: &str| text.lines().filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
    let log = opt_log(&sandbox, "22", &["-O2", "loops.ll", "-print-after-all"]);
    let dumps: Vec<&str> = log.split("; *** IR Dump After ").skip(1).collect();
    let dumps: Vec<&str> = dumps.into_iter().filter(|dump| !dump.starts_with("CoroConditional")).collect();
    let steps = steps_of(&sandbox, &log);
    assert_eq!(steps.len(), dumps.len());
    let changes: Vec<_> = steps.iter().zip(dumps).filter(|(step, _)| step["outcome"] == "changed").collect();
    assert!(changes.len() > 30);
    for (step, dump) in changes {
        let (banner, text) = dump.split_once('\n').unwrap();
        if !banner.contains("(invalidated)") {
            assert_eq!(filled(&show(&sandbox, step, &["--after"]).ok().stdout), filled(text), "{step}");
        }
    }
}

#[test]
fn a_quiet_log_has_the_changes_of_a_plain_one() {
    let sandbox = sandbox();
    for llvm in LLVMS {
        let log = |option| opt_log(&sandbox, llvm, &["-O2", "loops.ll", option]);
        let (plain, quiet) = (log("-print-changed"), steps_of(&sandbox, log("-print-changed=quiet")));
        let dumps =
            plain.lines().filter(|line| line.starts_with("*** IR Dump After") && !line.contains("omitted"));
        assert_eq!(quiet.len(), dumps.count());
        assert!(field(&quiet, "outcome").iter().all(|outcome| *outcome == "changed"));
    }
}

#[test]
fn a_step_claims_no_change_that_the_log_cannot_show() {
    let sandbox = sandbox();
    let sparse = opt_log(&sandbox, "22", &["-O2", "loops.ll", "-print-after=instcombine"]);
    let steps = steps_of(&sandbox, sparse);
    assert!(steps.len() > 8 && field(&steps, "outcome").iter().all(|outcome| *outcome == "unknown"));
    show(&sandbox, &steps[7], &["--before"]).refuses(&["lacks the IR before", "-print-before-all"]);
    assert!(show(&sandbox, &steps[7], &[]).ok().stdout.contains("lacks the IR before"));

    sandbox.write("x.log", opt_log(&sandbox, "22", &["-O2", "loops.ll", "-print-after=instcombine,gvn"]));
    sandbox.passlens(&["import", "x.log", "-o", "log.passlens", "--partial"]).ok();
    assert_eq!(sandbox.passlens(&["steps", "log.passlens", "--changed", "--json"]).stdout, "");

    let both = ["counted.ll", SHORT, "-print-before=instcombine", "-print-after=instcombine"];
    let steps = steps_of(&sandbox, opt_log(&sandbox, "22", &both));
    assert_eq!(field(&steps, "outcome"), ["changed", "unchanged"]);
    assert_eq!(steps[1]["functions"][0], "odd name");
    assert!(show(&sandbox, &steps[0], &[]).stdout.contains("\n-  %6 = add i32 %n, 0\n"));
}

#[test]
fn loops_are_tied_to_their_function_in_every_version() {
    let sandbox = sandbox();
    for llvm in ["14", "15", "19", "22"] {
        for option in ["-print-after-all", "-print-changed"] {
            let steps = steps_of(&sandbox, opt_log(&sandbox, llvm, &["counted.ll", SHORT, option]));
            let (indvars, deletion) =
                (named(&steps, "IndVarSimplifyPass"), named(&steps, "LoopDeletionPass"));
            assert_eq!(field([indvars, deletion], "outcome"), ["changed", "changed"], "{llvm} {option}");
            assert_eq!([&indvars["functions"][0], &deletion["functions"][0]], ["f", "f"], "{llvm} {option}");
            assert!(show(&sandbox, indvars, &[]).stdout.contains("\n+  br i1 false"), "{llvm} {option}");
        }
    }
    let tree = sandbox.passlens(&["pipeline", "log.passlens", "--json"]).ok().json();
    let names = field(list(&tree["pipelines"][0]["passes"]), "name").join(" ").replace("Pass", "");
    assert_eq!(
        names,
        "SROA InstCombine LoopSimplify LCSSA IndVarSimplify LoopDeletion SimplifyCFG GlobalDCE"
    );
}

#[test]
fn a_filter_leaves_out_other_functions() {
    let sandbox = sandbox();
    let log = |option| opt_log(&sandbox, "22", &["counted.ll", SHORT, option, "-filter-print-funcs=f"]);
    let steps = steps_of(&sandbox, log("-print-after-all"));
    assert_eq!(
        field([named(&steps, "InstCombinePass"), named(&steps, "GlobalDCEPass")], "outcome"),
        ["changed", "unknown"]
    );
    let steps = steps_of(&sandbox, log("-print-changed"));
    let hidden: Vec<_> = steps.iter().filter(|step| step["functions"][0] == "odd name").collect();
    assert!(!hidden.is_empty() && hidden.iter().all(|step| step["outcome"] == "unknown"));
}

#[test]
fn the_legacy_pass_manager_and_the_back_end_are_read() {
    let sandbox = sandbox();
    let steps = steps_of(
        &sandbox,
        opt_log(&sandbox, "14", &["-O2", "-enable-new-pm=0", "counted.ll", "-print-after-all"]),
    );
    assert_eq!(named(&steps, "Deduce function attributes")["name"], "function-attrs");
    assert_eq!(named(&steps, "Deduce function attributes")["outcome"], "changed");
    assert_eq!(named(&steps, "Rotate Loops")["functions"][0], "f");
    for (llvm, option) in [("14", "-print-after-all"), ("22", "-print-after-all"), ("22", "-print-changed")] {
        let log =
            sandbox.llvm(llvm, "llc", &["counted.ll", "-mtriple=x86_64", option, "-o", "x.s"]).ok().stderr;
        let steps = steps_of(&sandbox, log);
        assert!(field(&steps, "phase").iter().all(|phase| *phase == "codegen"));
        let rewriter = named(&steps, "Virtual Register Rewriter");
        assert_eq!(rewriter["outcome"], "changed", "{llvm} {option}");
        assert!(
            show(&sandbox, rewriter, &[])
                .stdout
                .lines()
                .any(|line| line.starts_with('-') && line.contains(":gr32"))
        );
        assert_eq!(named(&steps, "Slot index numbering")["outcome"], "unchanged");
    }
}

#[test]
fn each_module_of_a_build_is_a_run() {
    let sandbox = sandbox();
    sandbox.write("a.c", "int b(int); int main(int n, char **v) { int unused; return b(n); }");
    sandbox.write("b.c", "int b(int n) { return n * 2; }");
    let compile = [
        "-O1",
        "-Wall",
        "-fcolor-diagnostics",
        "-Rpass=.*",
        "-flto=thin",
        "-mllvm",
        "-print-after-all",
        "-c",
    ];
    let mut log = sandbox.llvm("22", "clang", &[&compile[..], &["a.c", "b.c"]].concat()).ok().stderr;
    let link =
        ["-O1", "-flto=thin", "-fuse-ld=lld", "-Wl,-mllvm,-print-after-all,--thinlto-jobs=1", "a.o", "b.o"];
    log += &sandbox.llvm("22", "clang", &link).ok().stderr;
    let report = import(&sandbox, log).ok().json();
    let runs = list(&report["runs"]).iter().filter(|run| run["module"] != "ld-temp.o");
    let mut runs: Vec<String> =
        runs.map(|run| format!("{} {}", run["module"], run["phase"]).replace('"', "")).collect();
    runs.sort();
    assert_eq!(
        runs,
        ["a.c compile", "a.o codegen", "a.o compile", "b.c compile", "b.o codegen", "b.o compile"]
    );
    assert_eq!(codes(&report), ["log-imported"]);
}

#[test]
fn rustc_writes_a_log_that_reads_from_standard_input() {
    let sandbox = sandbox();
    sandbox.write("sum.rs", "#![no_std] #[no_mangle] pub fn triple(n: u32) -> u32 { n.wrapping_mul(3) }");
    let arguments = [
        "-O",
        "--crate-type=lib",
        "--emit=obj",
        "-Ccodegen-units=1",
        "-Cllvm-args=-print-after-all",
        "sum.rs",
    ];
    let mut rustc = std::process::Command::new("rustc");
    sandbox.write("x.log", Outcome::of(rustc.args(arguments).current_dir(sandbox.path(""))).ok().stderr);
    let mut command = sandbox.passlens_command(&["import", "-", "-o", "log.json", "--json"]);
    let report = Outcome::of(command.stdin(File::open(sandbox.path("x.log")).unwrap())).ok().json();
    assert_eq!(field(list(&report["runs"]), "phase"), ["compile", "codegen"]);
    assert_eq!(report["steps"], sandbox.passlens(&["steps", "log.json", "--json"]).json_lines().len());
    assert!(sandbox.passlens(&["history", "log.json", "--function", "triple"]).ok().stdout.contains("Pass"));
}

#[test]
fn what_surrounds_the_lines_changes_nothing() {
    let sandbox = sandbox();
    let log = opt_log(&sandbox, "22", &["counted.ll", SHORT, "-print-after-all"]);
    let clean = steps_of(&sandbox, &log);
    let mut dirty = b"\xEF\xBB\xBF".to_vec();
    for (index, line) in log.lines().enumerate() {
        if index > 0 && (line.contains("***") || line.starts_with("  %3")) {
            dirty.extend(
                b"[3/9] Building caf\xE9.o\r\nx.c:3:1: warning: unused\r\n    3 | int x;\r\n      | ^\r\n",
            );
        }
        dirty.extend(format!("2025-01-31T12:00:00.1234567Z \x1b[1m{line}\x1b[0m\r\n").bytes());
    }
    assert_eq!(steps_of(&sandbox, dirty), clean);
    assert_eq!(steps_of(&sandbox, log.replace(' ', "\u{a0}").replace('\n', "  \n")), clean);
    assert_eq!(steps_of(&sandbox, log.repeat(2)).len(), 2 * clean.len());
}

#[test]
fn the_commands_work_on_an_imported_trace() {
    let sandbox = sandbox();
    let steps = steps_of(&sandbox, opt_log(&sandbox, "22", &["counted.ll", SHORT, "-print-changed"]));
    let step = named(&steps, "InstCombinePass")["step"].to_string();
    let run = |command: &str, flags: &[&str]| sandbox.passlens(&[&[command, "log.passlens"], flags].concat());
    assert!(run("history", &["--function", "f"]).ok().stdout.contains("InstCombinePass"));
    assert!(
        run("blame", &["--function", "f", "--step", &step, "--json"]).ok().stdout.contains("InstCombinePass")
    );
    assert!(run("cfg", &["--function", "f", "--step", &step]).ok().stdout.contains("%1"));
    assert!(run("find", &["br i1 false"]).ok().stdout.contains("IndVarSimplifyPass"));
    assert!(run("profile", &[]).ok().stderr.contains("no sites, origins or times"));
    run("export", &["-o", "log.json"]).ok();
    assert_eq!(sandbox.passlens(&["steps", "log.json", "--json"]).json_lines(), steps);
    run("compare", &["log.json"]).ok();
    run("extract", &["--step", &step, "-o", "before.ll"]).ok();
    let printed =
        |file| sandbox.llvm("22", "opt", &["-S", file]).ok().stdout.split_once('\n').unwrap().1.to_owned();
    assert_eq!(printed("before.ll"), printed("counted.ll"));
    let late = named(&steps, "SimplifyCFGPass")["step"].to_string();
    run("extract", &["--step", &late, "-o", "late.ll"]).refuses(&["whole module", "-print-module-scope"]);
}

#[test]
fn logs_differ_in_a_function_that_no_known_step_changed() {
    let sandbox = sandbox();
    for (name, value) in [("one", 1), ("two", 2)] {
        sandbox.write(
            "m.ll",
            format!("define void @f() {{\n ret void\n}}\ndefine i32 @g() {{\n ret i32 {value}\n}}\n"),
        );
        sandbox.write("x.log", opt_log(&sandbox, "22", &["m.ll", "-passes=sroa", "-print-after=sroa"]));
        sandbox.passlens(&["import", "x.log", "-o", name]).ok();
    }
    sandbox.passlens(&["compare", "one", "one"]).ok();
    assert!(sandbox.passlens(&["compare", "one", "two"]).exits(1).stdout.contains("already differ, in g"));
}

#[test]
fn a_crash_is_blamed_on_its_step() {
    let sandbox = sandbox();
    let passes = "-passes=function(sroa,instcombine,trigger-crash-function)";
    for option in ["-print-after-all", "-print-before-all", "-print-changed"] {
        let log = sandbox.llvm("22", "opt", &["counted.ll", passes, option, "-disable-symbolication"]).stderr;
        let report = import(&sandbox, log).exits(1).json();
        assert_eq!(codes(&report), ["pass-crashed", "log-imported"]);
        let steps = sandbox.passlens(&["steps", "log.passlens", "--json"]).json_lines();
        assert_eq!((steps.len(), &steps[2]["outcome"]), (3, &"crashed".into()));
        assert!(show(&sandbox, &steps[2], &["--before"]).ok().stdout.contains("ret i32 %n"));
    }
}

#[test]
fn a_plugins_pass_is_not_called_llvms() {
    let sandbox = sandbox();
    let load = format!("-load-pass-plugin={}", plugin("22", "tally"));
    let steps = steps_of(&sandbox, opt_log(&sandbox, "22", &["-O2", "counted.ll", &load, "-print-changed"]));
    let tally = steps.iter().find(|step| step["class"].as_str().unwrap().contains("Tally")).unwrap();
    assert_eq!(tally["origin"]["kind"], "unknown");
}

#[test]
fn what_is_no_readable_log_is_refused() {
    let sandbox = sandbox();
    import(&sandbox, "make: Nothing to be done\n").refuses(&["no dump", "opt ", "clang ", "llc ", "rustc "]);
    let diff = opt_log(&sandbox, "22", &["counted.ll", SHORT, "-print-changed=diff"]);
    import(&sandbox, diff).refuses(&["-print-changed=diff", "plain -print-changed"]);
    import(&sandbox, vec![b'x'; 33 << 20]).refuses(&["line 1", "32 MiB"]);
    let global = format!("@g = global [9 x i8] c\"{}\"\n", "x".repeat(30 << 20));
    import(&sandbox, format!("*** IR Dump At Start ***\n; ModuleID = 'm'\n{}", global.repeat(9)))
        .refuses(&["256 MiB"]);
    assert!(!sandbox.path("log.passlens").exists());
}

#[test]
fn a_cut_log_gives_its_first_steps_and_a_mangled_one_no_panic() {
    let sandbox = sandbox();
    let log = opt_log(&sandbox, "22", &["counted.ll", SHORT, "-print-after-all"]);
    let whole = steps_of(&sandbox, &log);
    let middle = log.find("After SimplifyCFGPass").unwrap() + 80;
    assert_eq!(codes(&import(&sandbox, &log[..middle]).ok().json()), ["log-cut-off", "log-imported"]);

    let config =
        Config { cases: 60, rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() };
    let damage = prop::collection::vec((0..log.len(), 0..log.len(), 0..120usize), 1..12);
    let check = |(cut, damage): (usize, Vec<(usize, usize, usize)>)| {
        let steps = steps_of(&sandbox, &log[..cut]);
        prop_assert_eq!(field(&steps, "outcome"), field(&whole[..steps.len()], "outcome"));
        let mut mangled = log.clone().into_bytes();
        for (from, to, length) in damage {
            mangled.splice(to..to, log.as_bytes()[from..].iter().take(length).copied());
        }
        prop_assert!(matches!(import(&sandbox, mangled).status, Some(0 | 2)));
        let shown = sandbox.passlens(&["show", "log.passlens", "--step", "1", "--to", "6"]);
        prop_assert!(matches!(shown.status, Some(0 | 2)), "{shown:?}");
        Ok(())
    };
    TestRunner::new(config)
        .run(&(log.find("After InstCombinePass").unwrap()..log.len(), damage), check)
        .unwrap();
}

#[test]
fn a_no_break_space_in_a_string_stays() {
    let sandbox = sandbox();
    sandbox.write("key.ll", "define i32 @f(i32 %x) \"a\u{a0}b\" {\n  %y = add i32 %x, 0\n  ret i32 %y\n}\n");
    let flags = ["key.ll", "-passes=instsimplify", "-print-after-all", "-print-module-scope"];
    steps_of(&sandbox, opt_log(&sandbox, "22", &flags));
    let module =
        sandbox.passlens(&["show", "log.passlens", "--step=1", "--after", "--attributes"]).ok().stdout;
    assert!(module.contains("\"a\u{a0}b\""), "{module}");
}
