//! `steps` and `show`, with opt's own dumps and `patch` as the oracles.

use serde_json::Value;

use crate::support::{LLVMS, Outcome, Sandbox};

/// `geo::area(int)` has a dead instruction before unnamed values and blocks.
const MODULE: &str = r#"
@unused = internal global i32 7

define i32 @_ZN3geo4areaEi(i32 %0) {
  %2 = add i32 %0, 1
  %3 = mul i32 %0, %0
  br label %4
4:
  %5 = sub i32 %3, %0
  ret i32 %5
}

define i32 @plain(i32 %x) {
  ret i32 %x
}

define internal void @dead() {
  ret void
}
"#;
const AREA: &str = "_ZN3geo4areaEi";
/// Steps 1 to 3 are dce on each function, and step 4 is globaldce.
const PASSES: &str = "--passes=function(dce),globaldce";

fn recorded(flags: &[&str]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("m.ll", MODULE);
    sandbox.passlens(&[&["record", "m.ll", "-o", "t.passlens", PASSES], flags].concat()).ok();
    sandbox
}

fn steps(sandbox: &Sandbox, flags: &[&str]) -> Vec<Value> {
    sandbox.passlens(&[&["steps", "t.passlens", "--json"], flags].concat()).ok().json_lines()
}

/// The `outcome name` of each step, leaving out opt's own verifier and printer.
fn listed(sandbox: &Sandbox, flags: &[&str]) -> Vec<String> {
    let describe = |step: &Value| format!("{} {}", step["outcome"], step["name"]).replace('"', "");
    steps(sandbox, flags).iter().map(describe).filter(|step| step.ends_with("dce")).collect()
}

fn show(sandbox: &Sandbox, step: &Value, flags: &[&str]) -> Outcome {
    sandbox.passlens(&[&["show", "t.passlens", "--step", &step["step"].to_string()], flags].concat())
}

fn changed_lines(diff: &str) -> Vec<&str> {
    let is_file = |line: &&str| line.starts_with("--- ") || line.starts_with("+++ ");
    diff.lines().filter(|line| line.starts_with(['+', '-']) && !is_file(line)).collect()
}

#[test]
fn filters_keep_the_steps_that_they_name() {
    let sandbox = recorded(&[]);
    let all = ["changed dce", "unchanged dce", "unchanged dce", "changed globaldce"];
    assert_eq!(listed(&sandbox, &[]), all);
    assert_eq!(listed(&sandbox, &["--changed"]), [all[0], all[3]]);
    assert_eq!(listed(&sandbox, &["--pass", "dce"]), all[..3]);
    assert_eq!(listed(&sandbox, &["--pass", "GlobalDCEPass"]), all[3..]);
    for name in [AREA, "geo::area", "geo::area(int)"] {
        assert_eq!(listed(&sandbox, &["--function", name]), [all[0], all[3]]);
        assert_eq!(listed(&sandbox, &["--function", name, "--changed"]), all[..1]);
    }
    assert_eq!(listed(&sandbox, &["--function", "dead", "--changed"]), all[3..]);

    let step = &steps(&sandbox, &["--changed"])[0];
    assert_eq!(step["functions"], serde_json::json!([AREA]));
    assert_eq!([&step["instructions_before"], &step["instructions_after"]], [5, 4]);
    let table = sandbox.passlens(&["steps", "t.passlens", "--changed"]).ok().stdout;
    assert!(table.contains("-1  geo::area\n") && !table.contains('\x1b'), "{table}");
}

#[test]
fn each_side_is_what_opt_prints() {
    for llvm in LLVMS {
        let sandbox = recorded(&["--llvm", llvm]);
        let changed = steps(&sandbox, &["--changed"]);
        let dumps = ["-print-before=dce", "-print-after=dce", "-filter-print-funcs=_ZN3geo4areaEi"];
        let opt = sandbox.llvm(llvm, "opt", &[&["m.ll", "-S", PASSES], &dumps[..]].concat()).ok();
        let functions: String =
            opt.stderr.split_inclusive('\n').filter(|line| !line.contains("IR Dump")).collect();
        let side = |flag| show(&sandbox, &changed[0], &[flag]).ok().stdout;
        assert_eq!(side("--before") + &side("--after"), functions);
        let module = show(&sandbox, &changed[1], &["--after"]).ok().stdout;
        let without_id = |text: &str| text.split_once('\n').unwrap().1.to_owned();
        let plain = sandbox.llvm(llvm, "opt", &["m.ll", "-S", PASSES]).ok().stdout;
        assert_eq!(without_id(&module), without_id(&plain));
    }
}

#[test]
fn patch_applies_every_diff_of_a_function_at_o2() {
    let sandbox = Sandbox::new();
    sandbox.passlens(&["record", "loops.ll", "-o", "t.passlens"]).ok();
    let changed = steps(&sandbox, &["--function", "brighten", "--changed"]);
    assert!(changed.len() > 10);
    for (step, context) in changed.iter().zip(["3", "0"].into_iter().cycle()) {
        let text =
            |flags: &[&str]| show(&sandbox, step, &[&["--function", "brighten"], flags].concat()).ok().stdout;
        sandbox.write("f.ll", text(&["--before"]));
        sandbox.write("f.diff", text(&["--context", context]));
        let patched = Outcome::of(sandbox.command("patch").args(["--fuzz=0", "f.ll", "f.diff"])).ok();
        assert!(!patched.stdout.contains("offset"), "{patched:?}");
        assert_eq!(sandbox.read("f.ll"), text(&["--after"]), "{step}");
    }
}

#[test]
fn renumbering_is_left_out_on_request_and_deletions_show() {
    let sandbox = recorded(&[]);
    let changed = steps(&sandbox, &["--changed"]);
    let exact = show(&sandbox, &changed[0], &[]).ok().stdout;
    assert!(changed_lines(&exact).contains(&"+  ret i32 %4"), "{exact}");
    let quiet = show(&sandbox, &changed[0], &["--ignore-renumbering"]).ok().stdout;
    assert_eq!(changed_lines(&quiet), ["-  %2 = add i32 %0, 1"]);
    let readable = show(&sandbox, &changed[0], &["--before", "--demangle"]).ok().stdout;
    assert!(readable.starts_with("define i32 @\"geo::area(int)\"(i32 %0)"), "{readable}");

    let changes = show(&sandbox, &changed[1], &["--json"]).ok().json()["changes"].take();
    assert_eq!([&changes[0]["name"], &changes[0]["fate"]], ["dead", "deleted"]);
    assert_eq!(changed_lines(changes[1]["diff"].as_str().unwrap()), ["-@unused = internal global i32 7"]);
}

#[test]
fn what_cannot_be_shown_is_explained() {
    let sandbox = recorded(&[]);
    let (dce, globaldce) =
        (steps(&sandbox, &["--pass", "dce"]), &steps(&sandbox, &["--pass", "globaldce"])[0]);
    assert!(show(&sandbox, &dce[1], &[]).ok().stdout.contains("changed nothing"));
    assert!(show(&sandbox, globaldce, &["--function", "plain"]).ok().stdout.contains("not this function"));
    show(&sandbox, globaldce, &["--function", "dead", "--after"]).refuses(&["dead does not exist after"]);
    show(&sandbox, &dce[0], &["--function", "plian"]).refuses(&["did you mean 'plain'"]);
    sandbox.passlens(&["steps", "t.passlens", "--function", "area"]).refuses(&["did you mean 'geo::area'"]);
    sandbox.passlens(&["steps", "t.passlens", "--pass", "globalcde"]).refuses(&["did you mean 'globaldce'"]);
    for number in ["0", "99"] {
        sandbox.passlens(&["show", "t.passlens", "--step", number]).refuses(&["has steps 1 to"]);
    }

    let sandbox = recorded(&["--no-ir"]);
    for flags in [&[][..], &["--before"]] {
        show(&sandbox, &dce[0], flags).refuses(&["not recorded", "--no-ir"]);
    }
}
