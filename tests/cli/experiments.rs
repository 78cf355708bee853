//! Extracting, skipping and bisecting, and what the probe hears of remarks and analyses.

use serde_json::{Value, json};

use crate::support::{LLVMS, Outcome, Sandbox, field, list, plugin, tool};

fn record(sandbox: &Sandbox, llvm: &str, flags: &[&str]) -> Value {
    sandbox.passlens(&[&["record", "--llvm", llvm, "-o", "t.json", "--json"], flags].concat()).json()
}

fn steps(sandbox: &Sandbox, flags: &[&str]) -> Vec<Value> {
    sandbox.passlens(&[&["steps", "t.json", "--json"], flags].concat()).ok().json_lines()
}

fn shell(sandbox: &Sandbox, line: &str) -> Outcome {
    Outcome::of(sandbox.command("sh").args(["-c", line]))
}

/// One function's lines without their numbers, as the suffix of a new name depends on earlier ones.
fn body(module: &str, name: &str) -> Vec<String> {
    let from = module
        .lines()
        .skip_while(|line| !(line.starts_with("define") && line.contains(&format!("@{name}("))));
    let plain = |line: &str| {
        line.split(['!', '#', ';']).next().unwrap().trim().replace(|c: char| c.is_ascii_digit(), "")
    };
    from.skip(1).take_while(|line| *line != "}").map(plain).collect()
}

#[test]
fn the_extracted_module_and_command_repeat_the_step() {
    let sandbox = Sandbox::new();
    for llvm in LLVMS {
        record(&sandbox, llvm, &["loops.ll", "--load-pass-plugin", &plugin(llvm, "tally")]);
        for pass in ["sroa", "loop-rotate", "tally", "loop-vectorize"] {
            let step =
                steps(&sandbox, &["--pass", pass, "--changed", "--function=dot"])[0]["step"].to_string();
            let command =
                sandbox.passlens(&["extract", "t.json", "--step", &step, "-o", "it's.ll"]).ok().stdout;
            let expected = sandbox
                .passlens(&["show", "t.json", "--step", &step, "--function=dot", "--after"])
                .ok()
                .stdout;
            assert_eq!(
                body(&shell(&sandbox, &command).ok().stdout, "dot"),
                body(&expected, "dot"),
                "LLVM {llvm}: {command}"
            );
            assert!(body(&sandbox.read("it's.ll"), "dot") != body(&expected, "dot"));
        }
    }
}

#[test]
fn a_crash_is_replayed_only_with_consent_and_crashes_again() {
    let sandbox = Sandbox::new();
    let flags =
        ["loops.ll", "--load-pass-plugin", &plugin("22", "meddle"), "--mllvm=-meddle=crash", "--no-ir"];
    let step = record(&sandbox, "22", &flags)["findings"][0]["place"]["step"].to_string();
    std::fs::remove_file(sandbox.path("loops.ll")).unwrap();
    let extract = ["extract", "t.json", "--step", &step, "-o", "before.ll"];
    let command = sandbox.passlens(&extract).ok().stdout;
    sandbox.llvm("22", "opt", &["-passes=verify", "-disable-output", "before.ll"]).ok();
    assert!(shell(&sandbox, &command).stderr.contains("MeddlePass"), "{command}");

    let stranger = format!("-meddle-on={}", sandbox.path("").display());
    sandbox.write(
        "t.json",
        sandbox.read("t.json").replacen("\"mllvm\":[", &format!("\"mllvm\":[\"{stranger}\","), 1),
    );
    sandbox.passlens(&extract).refuses(&["meddle.so", &stranger, "--trust"]);
    sandbox.passlens(&[&extract[..], &["--trust"]].concat()).ok();
}

#[test]
fn bisect_finds_the_pass_that_miscompiles() {
    let sandbox = Sandbox::new();
    let main = "@v = global [2 x i32] [i32 5, i32 7]\n@n = global i32 2\n\
        define i32 @main() {\n  %n = load volatile i32, i32* @n\n  %v = bitcast [2 x i32]* @v to i32*\n  \
        %r = call i32 @dot(i32* %v, i32* %v, i32 %n) noinline\n  %wrong = icmp ne i32 %r, 74\n  %s = zext i1 %wrong to i32\n  ret i32 %s\n}\n";
    let portable = sandbox
        .read("loops.ll")
        .lines()
        .filter(|line| !line.starts_with("target "))
        .collect::<Vec<_>>()
        .join("\n");
    sandbox.write("main.ll", format!("{portable}\n{main}"));
    for llvm in ["22", "14"] {
        let bisect = |deed: &str, test: &[&str]| {
            let flags = [
                "bisect",
                "main.ll",
                "--json",
                "--llvm",
                llvm,
                "--load-pass-plugin",
                &plugin(llvm, "meddle"),
                deed,
                "--",
            ];
            sandbox.passlens(&[&flags[..], test].concat()).ok().json()
        };
        let lli = tool(llvm, "lli");
        let culprit = &bisect("--mllvm=-meddle=miscompile", &[&lli, "{}"])["culprit"];
        assert_eq!(json!([culprit["class"], culprit["functions"]]), json!(["MeddlePass", ["dot"]]));
        assert_eq!(bisect("--mllvm=-meddle=attribute", &[&lli, "{}"])["culprit"], Value::Null);
        assert!(bisect("-O2", &["false", "{}"])["summary"].as_str().unwrap().contains("before any pass"));
    }
    let erased = sandbox
        .passlens(&["bisect", "loops.ll", "--llvm=22", "--json", "--", "grep", "-q", "@luma", "{}"])
        .ok()
        .json();
    assert!(
        erased["culprit"].is_null() && erased["summary"].as_str().unwrap().contains("pass manager"),
        "{erased}"
    );
    sandbox.passlens(&["bisect", "main.ll", "--", "true"]).refuses(&["{}"]);
    sandbox
        .passlens(&["bisect", "main.ll", "--", "./no-such-test", "{}"])
        .refuses(&["cannot run ./no-such-test"]);
}

#[test]
fn a_skipped_pass_or_step_is_left_out_by_the_printed_command_too() {
    let sandbox = Sandbox::new();
    for llvm in ["22", "14"] {
        let report = record(&sandbox, llvm, &["loops.ll", "--skip-pass=loop-vectorize", "--emit-ir=out.ll"]);
        assert!(
            field(&steps(&sandbox, &["--pass=loop-vectorize"]), "outcome")
                .iter()
                .all(|outcome| *outcome == "skipped")
        );
        let recorded = sandbox.read("out.ll");
        assert!(!recorded.contains("vector.body"));
        shell(&sandbox, report["commands"][0].as_str().unwrap()).ok();
        assert_eq!(sandbox.read("out.ll"), recorded);
    }
    for flags in [
        &["loops.ll"][..],
        &["loops.ll", "--lto=thin"],
        &["loops.ll", "--target=riscv64", "--target=aarch64"],
    ] {
        record(&sandbox, "22", flags);
        let step = steps(&sandbox, &["--pass=loop-vectorize", "--changed"]).last().unwrap()["step"].clone();
        record(&sandbox, "22", &[flags, &["--skip-step", &step.to_string()]].concat());
        let skipped: Vec<Value> =
            steps(&sandbox, &[]).into_iter().filter(|step| step["outcome"] == "skipped").collect();
        assert_eq!(
            skipped.iter().map(|step| json!([step["step"], step["name"]])).collect::<Vec<_>>(),
            [json!([step, "loop-vectorize"])]
        );
    }
    assert_eq!(
        field(list(&record(&sandbox, "22", &["loops.ll", "--skip-pass=verify"])["findings"]), "code"),
        ["skip-ignored"]
    );
    sandbox
        .passlens(&["record", "loops.ll", "-o", "t.json", "--skip-pass=lcim"])
        .refuses(&["did you mean 'licm'"]);
}

#[test]
fn remarks_and_analyses_equal_opts_and_stay_out_of_its_output() {
    let sandbox = Sandbox::new();
    for llvm in LLVMS {
        let asked =
            ["record", "loops.ll", "--llvm", llvm, "-o", "t.passlens", "--mllvm=-pass-remarks=inline"];
        let printed = sandbox.passlens(&asked).ok().stderr;
        let opt = |flag| sandbox.llvm(llvm, "opt", &["loops.ll", "-O2", "-disable-output", flag]).ok().stderr;
        let remarks: Vec<&str> = printed.lines().collect();
        assert_eq!(remarks, opt("-pass-remarks=inline").lines().collect::<Vec<_>>());

        sandbox.passlens(&["export", "t.passlens", "-o", "t.json"]).ok();
        let trace: Value = serde_json::from_str(&sandbox.read("t.json")).unwrap();
        let all = |name: &'static str| {
            list(&trace["runs"][0]["log"]).iter().filter_map(move |entry| entry[name].as_array()).flatten()
        };
        let missed = opt("-pass-remarks-missed=.*");
        let mut expected: Vec<&str> =
            missed.lines().filter_map(|line| line.strip_prefix("remark: <unknown>:0:0: ")).collect();
        // The cost analysis makes this one only in the mode that changes what is inlined.
        expected.retain(|message| !message.contains("cost is not fully computed"));
        assert!(expected.len() > 3);
        assert_eq!(
            field(all("remarks").filter(|remark| remark["kind"] == "missed"), "message"),
            expected,
            "LLVM {llvm}"
        );
        let invalidated =
            opt("-debug-pass-manager").matches("Invalidating analysis: DominatorTreeAnalysis").count();
        let ours = all("invalidated").filter(|name| **name == "DominatorTreeAnalysis").count();
        assert!(
            ours > 0 && ours <= invalidated && all("computed").any(|name| *name == "LoopAnalysis"),
            "LLVM {llvm}"
        );
    }
}
