//! MLIR's logs give the steps that the probe gives.

use itertools::Itertools;

use super::{NESTED_PASSES, Project};

/// A log cannot tell which passes the inliner ran.
const FLAT: &str = "builtin.module(func.func(cse,canonicalize),symbol-dce,func.func(lower-affine),convert-scf-to-cf,convert-to-llvm,cse)";

/// Each step that changed something, with what it left. A tree of dumps does not tell the order of its functions.
fn changes(project: &Project, trace: &str) -> Vec<(String, String)> {
    let steps = project.run(&format!("steps {trace} --changed --json")).ok().json_lines();
    let after = |step: &serde_json::Value| project.text_after(trace, step["step"].as_u64().unwrap() as usize);
    steps.iter().map(|step| (step["name"].to_string(), after(step).replace(" \n", "\n"))).sorted().collect()
}

#[test]
fn each_kind_of_log_has_the_changes_of_a_recording() {
    let project = Project::new();
    for (file, passes) in [("sum.mlir", FLAT), ("nested.mlir", NESTED_PASSES)] {
        project.run(&format!("record {file} --passes {passes} -o t.json")).ok();
        let expected = changes(&project, "t.json");
        for flags in [
            "before-all after-all",
            "before-all after-all module-scope",
            "before-all after-all after-change",
            "before-all after-all tree-dir=tree",
        ] {
            let flags = flags.split(' ').map(|flag| format!("--mlir-print-ir-{flag}")).join(" ");
            let command = format!("{file} --pass-pipeline={passes} --mlir-disable-threading {flags}");
            std::fs::remove_dir_all(project.0.path("tree")).ok();
            project.0.write("log", project.mlir_opt(&command).ok().stderr);
            project
                .run(&format!("import {} -o l.json", if flags.contains("tree") { "tree" } else { "log" }))
                .ok();
            assert_eq!(changes(&project, "l.json"), expected, "{command}");
        }
    }
}

#[test]
fn a_log_of_one_side_says_which_steps_it_cannot_tell() {
    let project = Project::new();
    project.run(&format!("record sum.mlir --passes {FLAT} -o t.json")).ok();
    let outcomes = |trace: &str| {
        let steps = project.run(&format!("steps {trace} --json")).ok().json_lines();
        steps.iter().map(|step| step["outcome"].as_str().unwrap().to_string()).collect_vec()
    };
    let recorded = outcomes("t.json");
    for (side, unknown) in [("after", vec![0, 2, 4]), ("before", vec![recorded.len() - 1])] {
        let command =
            format!("sum.mlir --pass-pipeline={FLAT} --mlir-disable-threading --mlir-print-ir-{side}-all");
        let log = project.mlir_opt(&command).ok().stderr;
        // Later versions have this banner, and a log may come from Windows.
        let later = |line: &str| match line.strip_suffix(") //----- //").and_then(|it| it.rsplit_once(" (")) {
            Some((start, name)) => format!("{start}: {name}{{}} //----- //\r\n"),
            None => format!("{line}\r\n"),
        };
        for text in [log.clone(), log.lines().map(later).collect()] {
            project.0.write("log", text);
            project.run("import log -o l.json").ok();
            let mut expected = recorded.clone();
            unknown.iter().for_each(|&step| expected[step] = "unknown".into());
            assert_eq!(outcomes("l.json"), expected, "{side}");
        }
    }
}

#[test]
fn a_log_with_locations_answers_for_a_line() {
    let project = Project::new();
    let flags = "--mlir-disable-threading --mlir-print-ir-after-all --mlir-print-debuginfo";
    project.0.write("log", project.mlir_opt(&format!("sum.mlir --pass-pipeline={FLAT} {flags}")).ok().stderr);
    project.run("import log -o l.json").ok();
    let story = project.run("why l.json sum.mlir:15 --story").ok().stdout;
    assert!(story.contains("Replaced `affine.load`") && story.contains("lower-affine"), "{story}");
}
