//! `profile`, `remarks` and the Chrome export.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::support::{LLVMS, Sandbox, field, list, source_path, tool};

/// The loop of `shout` calls an unknown function, so it cannot be vectorised.
const LOOP: &str = r#"target triple = "x86_64-pc-linux-gnu"
declare void @say(i32)
define void @shout(i32 %count) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  call void @say(i32 %i)
  %next = add nsw i32 %i, 1
  %more = icmp slt i32 %next, %count
  br i1 %more, label %loop, label %exit
exit:
  ret void
}
"#;

fn recorded(arguments: &[&str]) -> (Sandbox, Vec<Value>) {
    let sandbox = Sandbox::new();
    sandbox.passlens(&[&["record", "loops.ll", "--llvm", "22", "-o", "t.passlens"], arguments].concat()).ok();
    let steps = sandbox.passlens(&["steps", "t.passlens", "--json"]).ok().json_lines();
    (sandbox, steps)
}

fn sum<'a>(values: impl IntoIterator<Item = &'a Value>, name: &str) -> u64 {
    values.into_iter().map(|value| value[name].as_u64().unwrap()).sum()
}

#[test]
fn a_profile_counts_the_runs_that_opt_reports() {
    let (sandbox, steps) = recorded(&[]);
    let log =
        sandbox.llvm("22", "opt", &["-O2", "-debug-pass-manager", "-disable-output", "loops.ll"]).stderr;
    let profile = sandbox.passlens(&["profile", "t.passlens", "--json"]).ok().json();
    let rows = list(&profile["passes"]);
    for class in ["InstCombinePass", "LICMPass", "InlinerPass", "GlobalOptPass"] {
        let row = rows.iter().find(|row| row["class"] == class).unwrap();
        let own = || steps.iter().filter(|step| step["class"] == class);
        assert_eq!(row["runs"], log.matches(&format!("Running pass: {class} on")).count(), "{class}");
        assert_eq!(row["changed"], own().filter(|step| step["outcome"] == "changed").count());
        assert_eq!(row["nanoseconds"], sum(own(), "nanoseconds"));
        let slowest = &steps[row["slowest_step"].as_u64().unwrap() as usize - 1];
        assert!(own().all(|step| step["nanoseconds"].as_u64() <= slowest["nanoseconds"].as_u64()));
    }
    assert!(rows.is_sorted_by_key(|row| std::cmp::Reverse(row["nanoseconds"].as_u64())));
    assert_eq!(profile["nanoseconds"], sum(&steps, "nanoseconds"));

    let by_node = sandbox.passlens(&["profile", "t.passlens", "--by", "node", "--json"]).ok().json();
    assert!(list(&by_node["passes"]).len() > rows.len());
    assert_eq!(sum(list(&by_node["passes"]), "runs"), steps.len() as u64);
    let table =
        sandbox.passlens(&["profile", "t.passlens", "--by", "node", "--sort", "pipeline"]).ok().stdout;
    assert!(table.lines().nth(1).unwrap().contains(steps[0]["name"].as_str().unwrap()), "{table}");
    sandbox.passlens(&["profile", "t.passlens", "--run", "2"]).refuses(&["no run 2", "1 run"]);
}

#[test]
fn a_chrome_trace_nests_each_step_in_its_managers() {
    let passes = "--passes=globalopt,function(sroa,loop(indvars))";
    let (sandbox, steps) = recorded(&[passes, "--target", "riscv64", "--target", "aarch64"]);
    sandbox.passlens(&["export", "t.passlens", "--format", "chrome", "-o", "chrome.json"]).ok();
    let file: Value = serde_json::from_str(&sandbox.read("chrome.json")).unwrap();
    let events = list(&file["traceEvents"]);
    assert_eq!(events.iter().filter(|event| event["name"] == "thread_name").count(), 2);
    let (mut open, mut closed) = (Vec::<&Value>::new(), steps.iter());
    let mut clocks = BTreeMap::new();
    for event in events.iter().filter(|event| event["ph"] != "M") {
        let now = event["ts"].as_f64().unwrap();
        assert!(clocks.insert(event["tid"].as_u64(), now).unwrap_or(0.0) <= now);
        if event["ph"] == "B" {
            open.push(event);
            continue;
        }
        let slice = open.pop().unwrap();
        assert_eq!(slice["tid"], event["tid"]);
        if slice["cat"] == "manager" {
            continue;
        }
        let (step, args) = (closed.next().unwrap(), &slice["args"]);
        assert_eq!([&slice["name"], &args["outcome"]], [&step["name"], &step["outcome"]]);
        assert_eq!(step["nanoseconds"], ((now - slice["ts"].as_f64().unwrap()) * 1e3).round() as u64);
        let around = field(open.iter().copied(), "name");
        match step["name"].as_str().unwrap() {
            "globalopt" => assert_eq!(around, ["module"]),
            "sroa" => assert_eq!(
                (&around[..], &open[1]["args"]["unit"]),
                (&["module", "function"][..], &args["unit"])
            ),
            "indvars" => assert_eq!(around, ["module", "function", "loop"]),
            _ => {}
        }
    }
    assert!(open.is_empty() && closed.next().is_none() && field(&steps, "name").contains(&"indvars"));
}

#[test]
fn a_loop_that_is_not_vectorised_has_the_remarks_that_opt_prints() {
    for llvm in LLVMS {
        let sandbox = Sandbox::new();
        sandbox.write("shout.ll", LOOP);
        sandbox.passlens(&["record", "shout.ll", "--llvm", llvm, "-o", "t.passlens"]).ok();
        let remarks = |filter: &[&str]| sandbox.passlens(&[&["remarks", "t.passlens"], filter].concat());
        for kind in ["missed", "analysis"] {
            let flag = format!("-pass-remarks-{kind}=loop-vectorize");
            let opt = sandbox.llvm(llvm, "opt", &["-O2", &flag, "-disable-output", "shout.ll"]).ok().stderr;
            let said: Vec<_> =
                opt.lines().filter_map(|line| line.strip_prefix("remark: <unknown>:0:0: ")).collect();
            let ours = remarks(&["--pass", "loop-vectorize", "--kind", kind, "--json"]).ok().json_lines();
            assert!(!said.is_empty(), "{llvm}: {opt}");
            // Asked for its remarks, the pass goes on after the first reason.
            assert_eq!(field(&ours, "message"), said[..1], "{llvm}");
        }
        let found =
            remarks(&["--text", "CALL vectorized", "--function", "shout", "--json"]).ok().json_lines();
        let step = found[0]["step"].to_string();
        let text = remarks(&["--step", &step]).ok().stdout;
        assert!(text.starts_with(&format!("step {step}: loop-vectorize on shout\n")), "{text}");
        assert!(remarks(&["--step", &step, "--kind", "passed"]).ok().stderr.contains("No remark"));
        remarks(&["--pass", "loop-vectorise"]).refuses(&["did you mean 'loop-vectorize'"]);
        remarks(&["--step", "0"]).refuses(&["no step 0"]);
    }
}

#[test]
fn analyses_are_those_that_opt_reports() {
    let passes = "-passes=function(sroa,instcombine<no-verify-fixpoint>,gvn)";
    let (sandbox, _) = recorded(&[passes]);
    let log =
        sandbox.llvm("22", "opt", &[passes, "-debug-pass-manager", "-disable-output", "loops.ll"]).stderr;
    let ours = sandbox.passlens(&["remarks", "t.passlens", "--analyses", "--pass", "gvn", "--json"]).ok();
    let ours = ours.json_lines();
    let computed = ours.iter().flat_map(|step| list(&step["computed"])).map(|name| name.as_str().unwrap());
    let in_gvn = log.split("Running pass: ").filter(|part| part.starts_with("GVNPass")).flat_map(str::lines);
    let theirs =
        in_gvn.filter_map(|line| line.trim().strip_prefix("Running analysis: ")?.split(" on ").next());
    let theirs: Vec<_> = theirs.filter(|name| *name != "VerifierAnalysis").collect();
    assert!(theirs.contains(&"MemoryDependenceAnalysis"), "{log}");
    assert_eq!(computed.collect::<Vec<_>>(), theirs);
}

fn not_covered(sandbox: &Sandbox, trace: &str) -> String {
    let sentences = sandbox.passlens(&["profile", trace, "--json"]).ok().json()["not_covered"].clone();
    let text = sandbox.passlens(&["profile", trace]).ok().stdout;
    let sentences: Vec<&str> = list(&sentences).iter().map(|sentence| sentence.as_str().unwrap()).collect();
    assert!(sentences.iter().all(|sentence| text.contains(sentence)), "{text}");
    sentences.join(" ")
}

#[test]
fn a_profile_names_the_parts_of_the_command_that_it_lacks() {
    let sandbox = Sandbox::new();
    sandbox.write("f.c", "int f(int x) { return x * 9; }");
    let of = |before: &[&str], program: &str, arguments: &[&str]| {
        let program = tool("22", program);
        sandbox.passlens(&[&["record", "-o", "t.json"], before, &["--", &program], arguments].concat()).ok();
        let text = not_covered(&sandbox, "t.json");
        ["front end", "--codegen", "linker"].map(|part| text.contains(part))
    };
    assert_eq!(of(&[], "clang", &["-O1", "-c", "f.c"]), [true, true, false]);
    assert_eq!(of(&["--codegen"], "clang", &["-O1", "-shared", "f.c"]), [true, false, true]);
    assert_eq!(of(&[], "opt", &["-O1", "loops.ll", "-o", "out"]), [false; 3]);
    let old = |name: &str| not_covered(&sandbox, &source_path(&format!("tests/fixtures/{name}.passlens")));
    assert!(old("v1-command").contains("lacks the command's own time"));
    assert!(old("v1-log").contains("A log holds no times"));
}

#[test]
fn the_time_outside_steps_is_the_commands_own() {
    let sandbox = Sandbox::new();
    sandbox.write("slow-ld", "#!/bin/sh\nsleep 1\n");
    let script = format!(
        "chmod +x slow-ld; echo 'int f(int x) {{ return x; }}' | \
         {} record -o t.json -- {} -O1 -x c - --ld-path=./slow-ld",
        env!("CARGO_BIN_EXE_passlens"),
        tool("22", "clang")
    );
    let started = std::time::Instant::now();
    crate::support::Outcome::of(sandbox.command("sh").args(["-c", &script])).ok();
    let whole = started.elapsed().as_secs_f64();
    let trace: Value = serde_json::from_str(&sandbox.read("t.json")).unwrap();
    let seconds = |part: &str| trace["commands"][0]["work"]["outside_runs"][part].as_f64().unwrap() / 1e9;
    assert!(
        seconds("after") > 0.5 && seconds("before") > 0.0 && seconds("before") + seconds("after") < whole
    );
    assert!(not_covered(&sandbox, "t.json").contains("% of the command's time"));
}
