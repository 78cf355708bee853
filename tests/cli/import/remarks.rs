//! A log's remarks are kept, and change nothing else. The oracles are a recording and a log without them.

use serde_json::{Value, json};

use super::{codes, import, opt_log, steps_of};
use crate::support::{LLVMS, Outcome, Sandbox, field, list, tool};

fn remarks(sandbox: &Sandbox, trace: &str) -> Vec<Value> {
    sandbox.passlens(&["remarks", trace, "--json"]).ok().json_lines()
}

/// The imported IR of every step.
fn ir(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.passlens(&["export", "log.passlens", "-o", "log.json"]).ok();
    let trace: Value = serde_json::from_str(&sandbox.read("log.json")).unwrap();
    list(&trace["runs"]).iter().map(|run| json!([run["steps"], run["ir"]])).collect()
}

#[test]
fn opts_remarks_are_at_the_steps_that_a_recording_gives() {
    let sandbox = Sandbox::new();
    let placed = |trace: &str| -> Vec<Value> {
        let steps = sandbox.passlens(&["steps", trace, "--json"]).ok().json_lines();
        let all = remarks(&sandbox, trace);
        let place = |remark: &Value| {
            let step = &steps[remark["step"].as_u64().unwrap() as usize - 1];
            json!([step["class"], remark["function"], remark["message"].as_str().unwrap().trim()])
        };
        all.iter().filter(|remark| trace == "log.passlens" || remark["kind"] == "passed").map(place).collect()
    };
    for llvm in LLVMS {
        sandbox.passlens(&["record", "loops.ll", "--llvm", llvm, "-o", "real.passlens"]).ok();
        let log = opt_log(&sandbox, llvm, &["-O2", "loops.ll", "-print-after-all", "-pass-remarks=.*"]);
        let report = import(&sandbox, log).ok().json();
        assert!(report["not_covered"].to_string().contains("remark's step and function are inferred"));
        let expected = placed("real.passlens");
        assert!(expected.len() > 2);
        assert_eq!(placed("log.passlens"), expected, "LLVM {llvm}");
    }
}

#[test]
fn clangs_remarks_keep_their_kind_and_place_and_stay_out_of_the_ir() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "m.c",
        "int far(int);\nstatic int near(int x) { return x + 1; }\nint walk(int n) {\n  int all = 0;\n  \
         while (n--)\n    all += far(near(n));\n  return all;\n}\n",
    );
    for llvm in ["22", "14"] {
        let compile = |flags: &[&str]| {
            let always = ["-O2", "-g", "-c", "m.c", "-mllvm", "-print-after-all"];
            let mut clang = sandbox.command(&tool(llvm, "clang"));
            Outcome::of(clang.args(always).args(flags)).ok().stderr
        };
        let log = compile(&["-Rpass=.*", "-Rpass-missed=.*", "-Rpass-analysis=asm-printer|prologepilog"]);
        let steps = steps_of(&sandbox, &log);
        let kept = remarks(&sandbox, "log.passlens");
        assert_eq!(kept.len(), log.matches("remark: ").count(), "LLVM {llvm}");
        let inlined =
            kept.iter().find(|remark| remark["kind"] == "passed" && remark["pass"] == "inline").unwrap();
        assert_eq!([&inlined["location"], &inlined["function"]], ["m.c:6:16", "walk"]);
        assert_eq!(steps[inlined["step"].as_u64().unwrap() as usize - 1]["class"], "InlinerPass");
        assert!(field(&kept, "kind").contains(&"missed"));
        let stored = json!(ir(&sandbox)).to_string();
        assert!(!stored.contains("remark") && !stored.contains("far(near"), "LLVM {llvm}");
        assert_eq!(
            field(&steps, "outcome"),
            field(&steps_of(&sandbox, compile(&[])), "outcome"),
            "LLVM {llvm}"
        );
    }
}

#[test]
fn rustcs_remarks_are_kept_and_change_no_step() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "m.rs",
        "#![no_std] #[no_mangle] pub unsafe fn total(at: *const f32, n: usize) -> f32 {\n  \
         let (mut i, mut all) = (0, 0.0);\n  while i < n { all += *at.add(i); i += 1 }\n  all\n}\n",
    );
    let compile = |flags: &[&str]| {
        let always = "-O --crate-type=lib --emit=obj -Cdebuginfo=1 -Ccodegen-units=1 -Cllvm-args=-print-after-all m.rs";
        let mut rustc = std::process::Command::new("rustc");
        Outcome::of(rustc.args(always.split(' ')).args(flags).current_dir(sandbox.path(""))).ok().stderr
    };
    let plain = steps_of(&sandbox, compile(&[]));
    let log = compile(&["-Cremark=loop-vectorize"]);
    assert_eq!(steps_of(&sandbox, &log), plain);
    let kept = remarks(&sandbox, "log.passlens");
    assert_eq!(kept.len(), log.matches("note: ").count());
    assert!(field(&kept, "message").iter().any(|text| text.contains("reorder floating-point")), "{kept:?}");
}

/// rustc's other thread decides where its remarks land, so this test puts them at every place.
#[test]
fn a_remark_between_any_two_bytes_changes_no_ir() {
    let sandbox = super::sandbox();
    let mut log = opt_log(&sandbox, "22", &["counted.ll", super::SHORT, "-print-after-all"]);
    let machine = ["counted.ll", "-mtriple=x86_64", "-print-after=finalize-isel,greedy", "-o", "x.s"];
    log += &sandbox.llvm("22", "llc", &machine).ok().stderr;
    import(&sandbox, &log).ok();
    let expected = ir(&sandbox);
    for (remark, message) in [
        ("note: m.rs:3:9 licm (missed): cannot hoist\n\n", "cannot hoist"),
        (
            "note: <unknown file>:0:0 asm-printer (analysis): BasicBlock: \n      RET64: 1\n      \n\n",
            "BasicBlock:\nRET64: 1",
        ),
    ] {
        const GAP: usize = 11;
        for first in 1..=GAP {
            let (start, rest) = log.as_bytes().split_at(first);
            let pieces: Vec<&[u8]> = [start].into_iter().chain(rest.chunks(GAP)).collect();
            let report = import(&sandbox, pieces.join(remark.as_bytes())).ok().json();
            assert_eq!(codes(&report), ["log-imported"], "{first}: {report}");
            assert!(ir(&sandbox) == expected, "{first}");
            assert_eq!(field(&remarks(&sandbox, "log.passlens"), "message"), vec![message; pieces.len() - 1]);
        }
    }
}

#[test]
fn output_that_cannot_be_told_from_the_ir_gives_a_warning_and_no_change() {
    let sandbox = super::sandbox();
    let log = opt_log(&sandbox, "22", &["counted.ll", "-passes=function(dce,sroa,dce)", "-print-after-all"]);
    let at = log.match_indices("add i32 %2").nth(1).unwrap().0;
    let tangled = format!("{}other.c:1:1: warning: unused\n{}", &log[..at], &log[at..]);
    assert!(codes(&import(&sandbox, &tangled).ok().json()).contains(&"log-interleaved"));
    assert!(!field(&steps_of(&sandbox, tangled), "outcome").contains(&"changed"));
}

#[test]
fn a_late_remark_that_fits_several_functions_is_given_to_none() {
    let sandbox = Sandbox::new();
    let dump = |name: &str| {
        format!("; *** IR Dump After GVNPass on {name} ***\ndefine void @{name}() {{\n  ret void\n}}\n")
    };
    let late = "note: m.rs:1:1 gvn (missed): load not eliminated\n\n";
    import(&sandbox, [late, &dump("f"), late, &dump("g")].concat()).ok();
    let all = sandbox.passlens(&["remarks", "log.passlens", "--json"]).ok().json_lines();
    assert_eq!(field(&all, "function"), ["f", ""]);
    assert!(all[0]["step_inferred"].is_null() && all[1]["step_inferred"] == true);
}
