//! Recorded runs, against plain opt.

use serde_json::{Value, json};

use crate::support::{LLVMS, Outcome, Sandbox, field, list, lua_parser, plugin, tool};

fn steps(sandbox: &Sandbox, trace: &str) -> Vec<Value> {
    sandbox.passlens(&["steps", trace, "--json"]).ok().json_lines()
}

/// Each leaf pass in `-debug-pass-manager`'s log, and whether it was skipped.
fn leaves(log: &str) -> Vec<(&str, bool)> {
    let event = |line: &'static str, skipped| {
        move |text| Some((str::strip_prefix(str::trim_start(text), line)?, skipped))
    };
    let events = log.lines().filter_map(|text| {
        event("Running pass: ", false)(text).or_else(|| event("Skipping pass: ", true)(text))
    });
    let classes = events.map(|(rest, skipped)| (rest.split(" on ").next().unwrap(), skipped));
    let not_leaves =
        ["ModuleInlinerWrapperPass", "DevirtSCCRepeatedPass", "CoroConditionalWrapper", "PrintModulePass"];
    classes.filter(|(class, _)| !not_leaves.contains(class)).collect()
}

fn check_against_opt(sandbox: &Sandbox, llvm: &str, flags: &[&str]) -> Vec<Value> {
    sandbox
        .passlens(&[&["record", "--llvm", llvm, "-o", "t.passlens", "--emit-ir", "ours.ll"], flags].concat())
        .ok();
    let log = sandbox
        .llvm(llvm, "opt", &[&["-debug-pass-manager", "-S", "-o", "opts.ll"], flags].concat())
        .ok()
        .stderr;
    assert!(sandbox.read("ours.ll") == sandbox.read("opts.ll"), "LLVM {llvm}, {flags:?}: the modules differ");
    let steps = steps(sandbox, "t.passlens");
    let ours: Vec<_> =
        steps.iter().map(|step| (step["class"].as_str().unwrap(), step["outcome"] == "skipped")).collect();
    let theirs = leaves(&log);
    assert_eq!(
        ours.iter().zip(&theirs).find(|(ours, theirs)| ours != theirs),
        None,
        "LLVM {llvm}, {flags:?}"
    );
    assert_eq!(ours.len(), theirs.len(), "LLVM {llvm}, {flags:?}");
    steps
}

#[test]
fn steps_and_result_equal_opts_on_luas_parser() {
    let sandbox = Sandbox::new();
    for llvm in LLVMS {
        lua_parser(&sandbox, llvm);
        let tally = format!("-load-pass-plugin={}", plugin(llvm, "tally"));
        for level in ["-O2", "-Oz"] {
            let steps = check_against_opt(&sandbox, llvm, &["lparser.ll", &tally, level]);
            let tallies: Vec<_> = steps
                .iter()
                .filter(|step| step["origin"] == json!({"kind": "plugin", "name": "tally"}))
                .collect();
            assert!(tallies.iter().all(|step| step["name"] == "tally"));
            let changed = tallies.iter().filter(|step| step["outcome"] == "changed").count();
            assert_eq!(
                changed,
                sandbox
                    .read("opts.ll")
                    .lines()
                    .filter(|line| line.starts_with("  store") && line.contains("@tally.calls"))
                    .count()
            );
            assert!(changed > 0);
        }
    }
}

#[test]
fn every_step_is_tied_to_a_node_of_its_class() {
    let sandbox = Sandbox::new();
    for llvm in LLVMS {
        for passes in ["default<O0>", "default<O3>", "thinlto-pre-link<O2>", "thinlto<O2>", "lto<O2>"] {
            let flags =
                ["loops.ll", &format!("-passes={passes}"), "-passes-ep-loop-optimizer-end=loop-rotate"];
            let steps = check_against_opt(&sandbox, llvm, &flags);
            sandbox.passlens(&["export", "t.passlens", "-o", "t.json"]).ok();
            let trace: Value = serde_json::from_str(&sandbox.read("t.json")).unwrap();
            let nodes = list(&trace["runs"][0]["pipeline"]);
            for step in &steps {
                let class = &nodes[step["node"].as_u64().unwrap() as usize]["class"];
                let is_preparation =
                    ["LoopSimplifyPass", "LCSSAPass"].iter().any(|name| step["class"] == *name);
                assert!(
                    *class == step["class"] || is_preparation && class == "FunctionToLoopPassAdaptor",
                    "{llvm}: {step}"
                );
            }
            // Nothing had to be added while it ran.
            let report =
                sandbox.passlens(&[&["pipeline", "--json", "--llvm", llvm], &flags[..]].concat()).ok().json();
            let recorded = nodes.iter().filter(|node| node["kind"] == "pass").count();
            assert_eq!(recorded, list(&report["pipelines"][0]["passes"]).len(), "LLVM {llvm}, {passes}");
        }
    }
}

#[test]
fn optnone_functions_give_skipped_steps() {
    let sandbox = Sandbox::new();
    sandbox.write("none.ll", "define i32 @f(i32 %x) noinline optnone {\n  ret i32 %x\n}\n");
    for llvm in LLVMS {
        let steps = check_against_opt(&sandbox, llvm, &["none.ll", "-O1"]);
        assert!(steps.iter().any(|step| step["name"] == "sroa" && step["outcome"] == "skipped"));
    }
}

#[test]
fn attributes_globals_and_other_functions_count_as_changes() {
    let sandbox = Sandbox::new();
    for llvm in LLVMS {
        let meddle = plugin(llvm, "meddle");
        for (deed, function) in [("attribute", "dot"), ("global", "dot"), ("neighbour", "clear")] {
            let option = format!("--mllvm=-meddle={deed}");
            sandbox
                .passlens(&[
                    "record",
                    "loops.ll",
                    "--llvm",
                    llvm,
                    "--load-pass-plugin",
                    &meddle,
                    &option,
                    "-o",
                    "t.json",
                ])
                .ok();
            let changed = sandbox
                .passlens(&["steps", "t.json", "--json", "--pass=MeddlePass", "--changed"])
                .ok()
                .json_lines();
            assert_eq!(changed.len(), 1, "LLVM {llvm}, {deed}");
            assert_eq!(changed[0]["functions"], json!([function]));
            let diff =
                sandbox.passlens(&["show", "t.json", "--step", &changed[0]["step"].to_string()]).ok().stdout;
            assert!(diff.lines().any(|line| line.starts_with('+') && line.contains("meddled")), "{diff}");
        }
    }
}

#[test]
fn the_printed_commands_give_the_same_module() {
    let sandbox = Sandbox::new();
    let flags =
        ["--load-pass-plugin", &plugin("14", "tally"), "--mllvm=-tally-tag=it's $x", "--target=riscv32,+m"];
    let report = sandbox.passlens(
        &[&["record", "loops.ll", "--llvm=14", "-o", "t.json", "--emit-ir", "a b.ll", "--json"], &flags[..]]
            .concat(),
    );
    let report = report.ok().json();
    let recorded = sandbox.read("a b.ll");
    std::fs::remove_file(sandbox.path("a b.ll")).unwrap();
    for line in list(&report["commands"]) {
        Outcome::of(sandbox.command("sh").args(["-c", line.as_str().unwrap()])).ok();
    }
    assert!(recorded.contains("\"it's $x\"=") && recorded.contains("target triple = \"riscv32"));
    assert_eq!(sandbox.read("a b.ll"), recorded);
}

#[test]
fn a_crash_or_a_time_limit_keeps_the_steps_before_it() {
    let sandbox = Sandbox::new();
    let record = [
        "record",
        "loops.ll",
        "--llvm=22",
        "--load-pass-plugin",
        &plugin("22", "meddle"),
        "-o",
        "t.json",
        "--json",
    ];
    for (flags, cause) in [
        (["--mllvm=-meddle=crash", "-O2"], "SIGSEGV"),
        (["--mllvm=-meddle=hang", "--timeout=4"], "time limit"),
    ] {
        let report = sandbox.passlens(&[&record[..], &flags].concat()).exits(1).json();
        assert_eq!(field(list(&report["findings"]), "code"), ["pass-crashed"]);
        let message = report["findings"][0]["message"].as_str().unwrap();
        assert!(message.contains(cause) && message.contains("(plugin meddle) on dot"), "{message}");
        let steps = steps(&sandbox, "t.json");
        assert!(steps.len() > 400);
        assert_eq!(steps.iter().position(|step| step["outcome"] == "crashed"), Some(steps.len() - 1));
    }
}

#[test]
fn a_passs_error_is_tied_to_its_step() {
    let sandbox = Sandbox::new();
    for llvm in LLVMS {
        let (subtle, clang) = (plugin(llvm, "subtle"), tool(llvm, "clang"));
        let in_opt = ["loops.ll", "--llvm", llvm, "--load-pass-plugin", &subtle];
        let in_clang =
            ["--no-ir", "--", &clang, "-O2", "-flto", "-c", "loops.ll", &format!("-fpass-plugin={subtle}")];
        for (way, run) in [(&in_opt[..], "compile run"), (&in_clang, "pre-link run")] {
            let report =
                sandbox.passlens(&[&["record", "--json", "-o", "t.json"], way].concat()).exits(1).json();
            let errors =
                Vec::from_iter(list(&report["findings"]).iter().filter(|found| found["severity"] == "error"));
            assert_eq!(field(errors.iter().copied(), "code"), ["pass-failed"], "{llvm}: {report}");
            let message = errors[0]["message"].as_str().unwrap();
            for part in
                ["RefusePass (plugin subtle)", "at scalar-optimizer-late", run, "refuse: not this one"]
            {
                assert!(message.contains(part), "{message}");
            }
            let step = &steps(&sandbox, "t.json")[errors[0]["place"]["step"].as_u64().unwrap() as usize - 1];
            assert_eq!([&step["class"], &step["functions"][0]], ["RefusePass", "dot"]);
        }
    }
}

#[test]
fn a_pass_that_needs_the_whole_program_is_sent_to_the_link() {
    let (sandbox, subtle) = (Sandbox::new(), plugin("22", "subtle"));
    sandbox.write("a.c", "int needed(void);\nint main(void) { return needed(); }\n");
    sandbox.write("b.c", "int needed(void) { return 0; }\n");
    let loads = [format!("-fpass-plugin={subtle}"), format!("-Wl,--load-pass-plugin={subtle}")];
    let clang =
        [&tool("22", "clang"), "-O2", "-flto=thin", "-fuse-ld=lld", &loads[0], &loads[1], "a.c", "b.c"];
    let report =
        sandbox.passlens(&[&["record", "--json", "-o", "t.json", "--"], &clang[..]].concat()).exits(1).json();
    let line = report["findings"][0]["fix"].as_str().unwrap().split_once("Run: ").unwrap().1;
    std::fs::remove_file(sandbox.path("callbacks.log")).unwrap();
    Outcome::of(sandbox.command("sh").args(["-c", &format!("{line} && ./a.out")])).ok();
    assert!(sandbox.read("callbacks.log").contains("called"));
}
