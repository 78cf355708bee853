//! `history`, `blame`, `find` and the filters of `show`, on C that clang compiles with debug info.

use serde_json::{Value, json};

use crate::exactness::audit;
use crate::support::{LLVMS, Outcome, Sandbox, field, list, plugin};

const SOURCE: &str = "static int scale(int x) {
  return x * 8;
}
void store(int *p, int x) {
  *p = scale(x);
}
";

fn recorded() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("m.c", SOURCE);
    let passes = "--passes=function(sroa),cgscc(inline),function(instcombine),cgscc(function-attrs)";
    sandbox.passlens(&["record", "m.c", "--llvm=22", "--cflag=-g", passes, "-o", "t.passlens"]).ok();
    sandbox
}

fn ask(sandbox: &Sandbox, command: &str, flags: &[&str]) -> Outcome {
    sandbox.passlens(&[&[command, "t.passlens"], flags].concat())
}

fn step_of(sandbox: &Sandbox, pass: &str) -> String {
    let flags = ["--pass", pass, "--function=store", "--changed", "--json"];
    ask(sandbox, "steps", &flags).ok().json_lines()[0]["step"].to_string()
}

#[test]
fn a_history_goes_through_inlining_to_deletion() {
    let sandbox = recorded();
    let history = ask(&sandbox, "history", &["--function=scale", "--json"]).ok().json()["history"].take();
    // The inliner empties the dead function, and its manager erases it.
    assert_eq!(field(list(&history), "event"), ["input", "changed", "inlined", "changed", "deleted"]);
    assert_eq!([&history[1]["pass"], &history[2]["caller"]], ["sroa", "store"]);
    assert_eq!(history[1]["instructions"], 2);
    assert_eq!(history[2]["step"].to_string(), step_of(&sandbox, "inline"));
    assert!(ask(&sandbox, "history", &["--function=scale"]).ok().stdout.contains("inlined into store"));
}

#[test]
fn blame_names_the_writer_and_the_inlined_source() {
    let sandbox = recorded();
    let last = step_of(&sandbox, "function-attrs");
    let blame =
        |flags: &[&str]| ask(&sandbox, "blame", &[&["--step", &last, "--function=store"], flags].concat());
    let lines = blame(&["--json"]).ok().json()["lines"].take();
    let with =
        |text: &str| list(&lines).iter().find(|line| line["text"].as_str().unwrap().contains(text)).unwrap();
    let place = |at: &Value| json!([at["function"], at["line"], at["column"]]);
    let shift = with(" shl ");
    assert_eq!(shift["introduced"]["pass"], "instcombine");
    assert_eq!(
        Vec::from_iter(list(&shift["source"]).iter().map(place)),
        [json!(["scale", 2, 12]), json!(["store", 5, 8])]
    );
    // Three passes gave the store other operands, and none wrote it.
    let store = with("store i32");
    assert_eq!([&store["introduced"]["by"], &store["operands_replaced"]["pass"]], ["input", "instcombine"]);
    assert_eq!(store["changed"], Value::Null);
    assert_eq!(with("define")["changed"]["pass"], "function-attrs");
    assert_eq!(place(&with("define")["source"][0]), json!(["store", 4, 0]));
    let account = blame(&["--line", &shift["line"].to_string()]).ok().stdout;
    assert!(account.contains("m.c:2:12 in scale") && account.contains("m.c:5:8 in store"), "{account}");
    blame(&["--line=99"]).refuses(&["has lines 1 to"]);
    ask(&sandbox, "blame", &["--step", &last, "--function=scale"]).refuses(&["does not exist after"]);
}

#[test]
fn find_agrees_with_the_text_of_every_step() {
    let sandbox = Sandbox::new();
    sandbox.passlens(&["record", "loops.ll", "-o", "t.passlens"]).ok();
    let steps = ask(&sandbox, "steps", &["--function=dot", "--changed", "--json"]).ok().json_lines();
    let after = |step: &Value| {
        ask(&sandbox, "show", &["--step", &step["step"].to_string(), "--function=dot", "--after"])
    };
    let texts: Vec<String> = steps.iter().map(|step| after(step).ok().stdout).collect();
    for text in ["lcssa", "x i32>"] {
        let turns = (0..steps.len())
            .filter(|&at| texts[at].contains(text) != (at > 0 && texts[at - 1].contains(text)));
        let expected: Vec<&Value> = turns.map(|at| &steps[at]["step"]).collect();
        let found = ask(&sandbox, "find", &[text, "--function=dot", "--all", "--json"]).ok().json();
        assert!(!expected.is_empty());
        assert_eq!(Vec::from_iter(list(&found["sightings"]).iter().map(|found| &found["step"])), expected);
    }
    let first = ask(&sandbox, "find", &["alloca", "--json"]).ok().json();
    assert_eq!(field(list(&first["sightings"]), "event"), ["present", "disappears"]);
    ask(&sandbox, "find", &[" "]).refuses(&["no text"]);
}

#[test]
fn a_diff_spans_steps_and_filters_show_less() {
    let sandbox = recorded();
    let (first, last) = (step_of(&sandbox, "sroa"), step_of(&sandbox, "function-attrs"));
    let show = |step: &str, flags: &[&str]| {
        ask(&sandbox, "show", &[&["--step", step, "--function=store"], flags].concat()).ok().stdout
    };
    sandbox.write("f.ll", show(&first, &["--before"]));
    sandbox.write("f.diff", show(&first, &["--to", &last]));
    Outcome::of(sandbox.command("patch").args(["--fuzz=0", "f.ll", "f.diff"])).ok();
    assert_eq!(sandbox.read("f.ll"), show(&last, &["--after"]));

    let bare = show(&first, &["--to", &last, "--hide-debug-info"]);
    assert!(
        sandbox.read("f.diff").contains("#dbg_") && !bare.contains("dbg") && bare.contains("!tbaa"),
        "{bare}"
    );
    assert!(!show(&first, &["--to", &last, "--hide-metadata"]).contains("!tbaa"));
    let spelled = show(&last, &["--attributes"]);
    assert!(spelled.lines().any(|line| line.contains(" adds ") && line.contains("nofree")), "{spelled}");
}

#[test]
fn a_filter_that_hides_a_whole_change_says_so_and_renumbered_globals_are_quiet() {
    let sandbox = Sandbox::new();
    let function =
        "define i32 @f() {\n  %a = load i32, ptr @1, !nosanitize !0\n  %b = add i32 %a, 0\n  ret i32 %b\n}";
    sandbox.write(
        "m.ll",
        format!("@0 = private global i32 1\n@1 = private global i32 2\n{function}\n!0 = !{{}}\n"),
    );
    sandbox
        .passlens(&[
            "record",
            "m.ll",
            "--llvm=22",
            "--passes=globaldce,function(instsimplify)",
            "-o",
            "t.passlens",
        ])
        .ok();
    let steps = ask(&sandbox, "steps", &["--changed", "--json"]).ok().json_lines();
    let (first, last) = (steps[0]["step"].to_string(), steps[1]["step"].to_string());
    let has_changed_load = |flags: &[&str]| {
        let diff =
            ask(&sandbox, "show", &[&["--step", &first, "--to", &last, "--function=f"], flags].concat()).ok();
        diff.stdout.contains("+  %a = load")
    };
    assert!(has_changed_load(&[]) && !has_changed_load(&["-q"]));

    sandbox.write("m.c", SOURCE);
    sandbox
        .passlens(&[
            "record",
            "m.c",
            "--llvm=22",
            "--cflag=-g",
            "--passes=strip-nonlinetable-debuginfo",
            "-o",
            "t.passlens",
        ])
        .ok();
    let step = step_of(&sandbox, "strip-nonlinetable-debuginfo");
    let told = ask(&sandbox, "show", &["--step", &step, "--function=store", "--hide-debug-info"]).ok().stdout;
    assert!(told.contains("display filters hide all of it"), "{told}");
}

/// The blame of each line of `f` that has `text`, after the last step.
fn blame_of(sandbox: &Sandbox, text: &str) -> Vec<Value> {
    let last = ask(sandbox, "steps", &["--last", "--json"]).ok().json()["step"].to_string();
    let answer = ask(sandbox, "blame", &["--step", &last, "--function=f", "--json"]).ok().json();
    assert!(list(&answer["not_covered"]).iter().all(|gap| gap.as_str().unwrap().contains("--locations")));
    list(&answer["lines"])
        .iter()
        .filter(|line| line["text"].as_str().unwrap().contains(text))
        .cloned()
        .collect()
}

#[test]
fn blame_follows_an_instruction_and_not_its_address_or_form() {
    let sandbox = Sandbox::new();
    let body = "  store i32 1, i32* %p\n  store i32 2, i32* %p\n  br label %end\nend:\n  ret void";
    sandbox.write("m.ll", format!("define void @f(i32* %p) {{\n{body}\n}}\n"));
    for llvm in LLVMS {
        let renew = ["--load-pass-plugin", &plugin(llvm, "subtle"), "--passes=function(renew)"];
        audit(&sandbox, &[&["m.ll", "--llvm", llvm], &renew[..]].concat());
        assert!(ask(&sandbox, "find", &["same-address"]).ok().stdout.contains("appears"), "{llvm}");
        let [new, moved] = &blame_of(&sandbox, "store")[..] else { panic!() };
        assert_eq!(new["introduced"]["pass"], "renew", "{llvm}");
        assert_eq!(moved["introduced"]["by"], "input");
        assert_eq!([&moved["changed"]["pass"], &moved["moved"]["pass"]], ["renew"; 2]);
        assert_eq!(blame_of(&sandbox, "br ")[0]["introduced"]["by"], "input");
    }
}

#[test]
fn blame_tells_a_hoist_from_a_merge_of_blocks_and_survives_a_new_signature() {
    let sandbox = Sandbox::new();
    let body = "entry:\n  br label %loop\nloop:\n  %square = mul i32 %x, %x\n  %again = call i1 @use(i32 %square)\n  \
                br i1 %again, label %loop, label %exit\nexit:\n  call i1 @use(i32 0)\n  br label %tail\ntail:\n  \
                fence acquire\n  ret void";
    let caller = "define void @g(i32 %x) {\n  call void @f(i32 0, i32 %x)\n  ret void\n}";
    sandbox.write(
        "m.ll",
        format!(
            "declare i1 @use(i32)\ndefine internal void @f(i32 %unused, i32 %x) {{\n{body}\n}}\n{caller}\n"
        ),
    );
    audit(&sandbox, &["m.ll", "--llvm=22", "--passes=function(loop-mssa(licm),simplifycfg),deadargelim"]);
    let square = &blame_of(&sandbox, "mul")[0];
    assert_eq!(square["introduced"]["by"], "input");
    assert_eq!(field(list(&square["moves"]), "pass"), ["licm"]);
    assert_eq!(blame_of(&sandbox, "fence")[0]["moves"], json!([]));
    assert_eq!(blame_of(&sandbox, "define")[0]["changed"]["pass"], "deadargelim");
}

#[test]
fn blame_says_that_it_infers_where_a_trace_has_no_identities() {
    let sandbox = recorded();
    let last = step_of(&sandbox, "function-attrs");
    sandbox.passlens(&["export", "t.passlens", "-o", "t.json"]).ok();
    sandbox.write("t.passlens", sandbox.read("t.json").replace("exact_identity", "unknown_field"));
    let told = ask(&sandbox, "blame", &["--step", &last, "--function=store"]).ok().stdout;
    assert!(told.contains("inferred"), "{told}");
}
