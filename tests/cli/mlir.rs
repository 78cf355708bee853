//! MLIR from a file, with mlir-opt's own dumps as the oracle.

mod logs;

use itertools::Itertools;
use serde_json::Value;

use crate::support::{Outcome, Sandbox, field, fixture, list, plugin, source_path, tool};

const LOWERING: &str = "builtin.module(func.func(cse),inline,func.func(lower-affine,canonicalize),\
                        convert-scf-to-cf,convert-to-llvm,reconcile-unrealized-casts)";

/// Modules in modules, with one name for two functions, and operations that are no symbols.
const NESTED: &str = r#"
module attributes {gpu.container_module} {
  %outside = arith.constant 7 : i32
  module @left {
    func.func @same(%x: f32, %c: i1) -> f32 {
      %r = scf.if %c -> f32 { %a = arith.addf %x, %x : f32
                              %b = arith.addf %x, %x : f32
                              %p = arith.mulf %a, %b : f32
                              scf.yield %p : f32 } else { scf.yield %x : f32 }
      return %r : f32
    }
  }
  module @right {
    func.func @same(%x: i32) -> i32 { %a = arith.xori %x, %x : i32
                                      return %a : i32 }
    func.func private @"odd name"()
  }
  gpu.module @device { gpu.func @kernel() kernel { %id = gpu.thread_id x
                                                   gpu.return } }
}"#;
const NESTED_PASSES: &str = "builtin.module(builtin.module(func.func(cse,canonicalize),symbol-dce),gpu.module(cse),convert-scf-to-cf)";

struct Project(Sandbox);

impl Project {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        std::fs::copy(source_path("assets/examples/sum.mlir"), sandbox.path("sum.mlir")).unwrap();
        sandbox.write("nested.mlir", NESTED);
        Self(sandbox)
    }

    fn lowered() -> Self {
        let project = Self::new();
        project.run(&format!("record sum.mlir --passes {LOWERING} -o t.json")).ok();
        project
    }

    fn run(&self, line: &str) -> Outcome {
        self.0.passlens(&line.split_whitespace().collect_vec())
    }

    fn mlir_opt(&self, line: &str) -> Outcome {
        self.0.llvm("22", "mlir-opt", &line.split_whitespace().collect_vec())
    }

    /// Each step's class and outcome, and what it ran on.
    fn outline(&self, trace: &str) -> Vec<String> {
        let steps = self.run(&format!("steps {trace} --json")).ok().json_lines();
        steps.iter().map(|it| format!("{} {} {}", it["class"], it["outcome"], it["unit"])).collect()
    }

    fn text_after(&self, trace: &str, step: usize) -> String {
        self.run(&format!("show {trace} --step {step} --after")).ok().stdout.trim_end().into()
    }

    fn with_plugin(&self, passes: &str) -> Outcome {
        let library = plugin("22", "rewriter");
        self.run(&format!("record sum.mlir --load-pass-plugin {library} --passes {passes} -o t.json --json"))
    }
}

/// The class and the text of each dump, in sorted order.
pub fn dumps(log: &str) -> Vec<(String, String)> {
    let dump = |part: &str| {
        let (banner, text) = part.split_once('\n').unwrap();
        (
            banner.rsplit_once(" (").map_or(banner, |it| it.0).trim_end_matches(" //----- //").into(),
            text.trim_end().into(),
        )
    };
    log.split("// -----// IR Dump After ").skip(1).map(dump).sorted().collect()
}

fn findings(outcome: &Outcome) -> Value {
    outcome.json()["findings"].clone()
}

#[test]
fn every_step_leaves_what_mlir_opt_dumps() {
    let project = Project::new();
    for (file, passes) in [("sum.mlir", LOWERING), ("nested.mlir", NESTED_PASSES)] {
        project.run(&format!("record {file} --passes {passes} -o t.json")).ok();
        let flags = "--mlir-print-ir-after-all --mlir-print-local-scope --mlir-disable-threading";
        let expected =
            dumps(&project.mlir_opt(&format!("{file} --pass-pipeline={passes} {flags}")).ok().stderr);
        let steps = project.run("steps t.json --json").ok().json_lines();
        let texts = (1..=steps.len()).map(|step| project.text_after("t.json", step));
        let got = field(&steps, "class").into_iter().map(String::from).zip(texts).sorted().collect_vec();
        assert!(expected.len() > 8);
        assert_eq!(got, expected, "{file}");
    }
}

#[test]
fn threads_change_neither_the_output_nor_the_order_of_steps() {
    let project = Project::new();
    let example = project.0.read("sum.mlir");
    let copy = |n: usize| example.replace("@t", &format!("@t{n}")).replace("@sum", &format!("@sum{n}"));
    project.0.write("many.mlir", (0..30).map(copy).join(""));
    let command = format!("many.mlir --pass-pipeline={LOWERING}");
    let plain = project.mlir_opt(&command).ok();
    let outlines = ["", "", "--mlir-disable-threading"].map(|flag| {
        let watched =
            project.run(&format!("record -o t.json -- {} {command} {flag}", tool("22", "mlir-opt"))).ok();
        assert_eq!((&watched.stdout, &watched.stderr), (&plain.stdout, &plain.stderr));
        project.outline("t.json")
    });
    assert!(outlines[0].len() > 200 && outlines.iter().all_equal(), "{outlines:#?}");
}

#[test]
fn a_step_names_its_patterns_and_its_diff_ignores_renumbering() {
    let project = Project::lowered();
    let rewrites = project.run("show t.json --step 5 --rewrites --json").ok().json()["rewrites"].clone();
    assert_eq!(field(list(&rewrites), "name"), ["AddIAddConstant"]);
    assert_eq!(rewrites[0]["before"], "%4 = arith.addi %3, %c2_i32 : i32");
    assert!(rewrites[0]["after"].as_str().unwrap().ends_with("%3 = arith.addi %2, %c3_i32 : i32"));

    let diff = |flag: &str| project.run(&format!("show t.json --step 5 {flag}")).ok().stdout;
    assert!(diff("").contains("-    affine.yield"));
    let changed = diff("-q").lines().filter(|line| line.starts_with(['+', '-'])).join("\n");
    assert!(changed.contains("%c3_i32") && !changed.contains("affine.yield"), "{changed}");
}

#[test]
fn the_graph_nests_by_operation_and_has_options_and_origins() {
    let project = Project::new();
    project.with_plugin("func.func(subtract),inline{max-iterations=2}").ok();
    let tree = project.run("pipeline t.json").ok().stdout;
    for part in ["├─ func.func\n│  └─ subtract", "Rewriter", "max-iterations=2", "func.func<run by inline>"]
    {
        assert!(tree.contains(part), "{tree}");
    }
    let steps = project.run("steps t.json --origin plugin --changed --json").ok().json_lines();
    assert_eq!(field(&steps, "name"), ["subtract"; 2]);
    assert!(project.run("show t.json --step 2").ok().stdout.contains("Applied: AddToSubtract ×3"));
}

#[test]
fn a_crash_a_failed_verifier_and_a_failed_conversion_name_the_pass_and_the_operation() {
    let project = Project::new();
    for (pass, code, words) in [
        ("crash", "pass-crashed", ["crash (plugin Rewriter) on ", "in the pattern Abort"]),
        (
            "spoil",
            "pass-broke-ir",
            ["spoil (plugin Rewriter) left invalid IR", "'arith.addi' op expected 2 operands"],
        ),
        (
            "convert",
            "pass-failed",
            ["failed to legalize operation 'arith.addi'", "OnlyWide: it is not 64 bits wide"],
        ),
    ] {
        let found = findings(&project.with_plugin(&format!("func.func(cse,{pass}),canonicalize")).exits(1));
        assert_eq!(field(list(&found), "code"), [code]);
        assert!(words.iter().all(|word| found.to_string().contains(word)), "{found}");
        assert!(project.text_after("t.json", 1).starts_with("func.func private @twice"));
    }
}

#[test]
fn a_plugin_that_does_not_run_is_told_why() {
    let project = Project::new();
    for (passes, reason) in
        [("cse", "names none of its passes"), ("gpu.module(subtract)", "held no such operation")]
    {
        assert!(findings(&project.with_plugin(passes)).to_string().contains(reason), "{passes}");
    }
    for (library, code) in
        [("absent.so".into(), "plugin-missing"), (plugin("22", "quiet"), "plugin-no-entry-point")]
    {
        let outcome = project.run(&format!("record sum.mlir --load-pass-plugin {library} -o t.json --json"));
        assert_eq!(field(list(&findings(&outcome.exits(1))), "code"), [code]);
    }
    let library = plugin("22", "rewriter");
    project.run(&format!("plugin {library}")).refuses(&["plugin for MLIR"]);

    project.0.write("toy.mlir", "func.func @f() {\n  \"toy.greet\"() : () -> ()\n  return\n}");
    project.run("record toy.mlir -o t.json").refuses(&["toy.mlir:2", "unregistered dialect"]);
    let loaded =
        project.run(&format!("record toy.mlir --load-dialect-plugin {library} -o t.json --json")).ok();
    assert!(list(&findings(&loaded)).is_empty() && project.text_after("t.json", 1).contains("toy.greet"));
}

#[test]
fn history_find_blame_and_why_follow_an_operation() {
    let project = Project::lowered();
    let says = |line: &str, parts: &[&str]| {
        let text = project.run(line).ok().stdout.split_whitespace().join(" ");
        assert!(parts.iter().all(|part| text.contains(part)), "{line}: {text}");
    };
    says("history t.json --function twice", &["4 canonicalize", "3 inline"]);
    says("find t.json affine.for --all", &["step 7, lower-affine: disappears from @sum"]);
    says("why t.json sum.mlir:14 --story", &["Replaced `affine.for`", "AffineForLowering", "ForLowering"]);
    says("why t.json sum.mlir:17", &["Deleted `arith.addi`", "step 5"]);
    says("profile t.json", &["convert-to-llvm MLIR"]);
    says("blame t.json --step 9 --function sum", &["3 inline 9 convert-scf-to-cf sum.mlir:6:14"]);
    let blamed = project.run("blame t.json --step 9 --function sum").ok().stdout;
    let author =
        |text: &str| blamed.lines().rfind(|line| line.contains(text)).unwrap().split_whitespace().nth(1);
    assert_eq!(["return", "^bb1(%0", " }"].map(author), ["input", "9", "input"].map(Some), "{blamed}");
    for line in
        ["cfg t.json --step 9 --function sum", "reduce t.json --step 9 -o r.ll", "debug t.json --step 9"]
    {
        project.run(line).refuses(&["MLIR"]);
    }
}

#[test]
fn the_counts_of_dialects_are_those_of_mlir_opt() {
    let project = Project::lowered();
    let run = project.run("profile t.json --dialects --json").ok().json()["runs"][0].clone();
    let last = list(&run["after_steps"]).last().unwrap();
    let counted = list(&run["dialects"]).iter().zip(list(last)).filter(|(_, count)| **count != 0);
    let passes = LOWERING.replace("casts)", "casts,print-op-stats{json})");
    let stats: Value =
        serde_json::from_str(&project.mlir_opt(&format!("sum.mlir --pass-pipeline={passes}")).ok().stderr)
            .unwrap();
    let by_dialect = stats
        .as_object()
        .unwrap()
        .iter()
        .map(|(name, count)| (name.split('.').next().unwrap(), count.as_u64().unwrap()));
    assert_eq!(
        counted.map(|(name, count)| (name.as_str().unwrap(), count.as_u64().unwrap())).sorted().collect_vec(),
        by_dialect.into_grouping_map().sum().into_iter().sorted().collect_vec()
    );
}

#[test]
fn a_step_can_be_extracted_tried_bisected_and_compared() {
    let project = Project::lowered();
    let command = project.run("extract t.json --step 9 -o before.mlir").ok().stdout;
    let again = Outcome::of(
        project.0.command("sh").args(["-c", &format!("{} --mlir-print-local-scope", command.trim())]),
    );
    assert_eq!(again.ok().stdout.trim_end(), project.text_after("t.json", 9));

    project.run("try t.json --step 7 -o rest.json").ok();
    let count = project.outline("rest.json").len();
    assert_eq!(project.text_after("rest.json", count), project.text_after("t.json", 11));

    assert!(project.run("why rest.json sum.mlir:14").ok().stdout.contains("Replaced `affine.for`"));

    let test = ["bisect", "t.json", "--json", "--", "sh", "-c", "! grep -q '[.]br ' {}"];
    assert!(project.0.passlens(&test).stdout.contains("convert-scf-to-cf"));

    project.run(&format!("record sum.mlir --passes {} -o other.json", LOWERING.replace("inline,", ""))).ok();
    assert!(project.run("compare t.json other.json").stdout.contains("inline"));
    project.run("report t.json -o report.md").ok();
    assert!(project.0.read("report.md").contains("lower-affine"));
}

#[test]
fn a_file_as_people_save_it_gives_the_same_steps_or_a_reason() {
    let project = Project::lowered();
    let text = project.0.read("sum.mlir");
    project.0.write("-a \"b\".MLIR", text.replace('\n', "\r\n"));
    project.0.passlens(&["record", "./-a \"b\".MLIR", "--passes", LOWERING, "-o", "odd.json"]).ok();
    assert_eq!(project.outline("odd.json"), project.outline("t.json"));
    project.0.write("split.mlir", format!("{text}// -----\n{}", text.replace("@twice", "@double")));
    project.run("record split.mlir -o u.json").ok();
    assert!(project.run("steps u.json").ok().stdout.contains("@double of split.mlir, MLIR"));
    project.0.write("marked.mlir", format!("\u{feff}{text}"));
    project.run("record marked.mlir -o u.json").refuses(&["byte-order mark"]);
    project.run("record sum.mlir --passes absent -o u.json").refuses(&["'absent' does not refer"]);
    project.run("record sum.mlir --codegen -o u.json").refuses(&["for MLIR"]);
}

#[test]
fn only_a_trace_with_mlir_has_version_2_and_a_stored_one_opens_whole() {
    let project = Project::new();
    project.run("record loops.ll -o l.json").ok();
    assert_eq!(serde_json::from_str::<Value>(&project.0.read("l.json")).unwrap()["version"], 1);
    for stored in ["v2-mlir.json", "v2-mlir.passlens"] {
        project
            .run(&format!("export {} -o again.json", source_path(&format!("tests/fixtures/{stored}"))))
            .ok();
        assert_eq!(serde_json::from_str::<Value>(&project.0.read("again.json")).unwrap(), fixture("v2-mlir"));
    }
    assert_eq!(fixture("v2-mlir")["version"], 2);
}
