//! `passlens compare`, and the filters of `steps` that act as breakpoints.

use serde_json::Value;

use crate::support::{Sandbox, field, list, plugin};

fn record(sandbox: &Sandbox, name: &str, recipe: &[&str]) {
    let llvm: &[&str] = if recipe.contains(&"--llvm") { &[] } else { &["--llvm", "22"] };
    sandbox.passlens(&[&["record", "loops.ll", "-o", name], llvm, recipe].concat()).ok();
}

fn compare(sandbox: &Sandbox, arguments: &[&str], status: i32) -> Value {
    sandbox.passlens(&[&["compare", "--json"], arguments].concat()).exits(status).json()
}

fn steps(sandbox: &Sandbox, arguments: &[&str]) -> Vec<Value> {
    sandbox.passlens(&[&["steps", "--json"], arguments].concat()).ok().json_lines()
}

#[test]
fn a_plugins_first_change_is_the_first_difference() {
    let (sandbox, tally) = (Sandbox::new(), plugin("22", "tally"));
    record(&sandbox, "plain.passlens", &[]);
    record(&sandbox, "again.json", &[]);
    record(&sandbox, "tally.passlens", &["--load-pass-plugin", &tally]);
    record(&sandbox, "blind.passlens", &["--load-pass-plugin", &tally, "--no-ir"]);
    assert_eq!(compare(&sandbox, &["plain.passlens", "again.json"], 0)["first_difference"], Value::Null);

    let changes = steps(&sandbox, &["tally.passlens", "--pass", "tally", "--changed"]);
    let report = compare(&sandbox, &["plain.passlens", "tally.passlens"], 1);
    let (first, pair) = (&report["first_difference"], &report["pairs"][0]);
    assert_eq!((&first["right"], &first["function"]), (&changes[0], &changes[0]["functions"][0]));
    assert_eq!(first["left"]["step"], changes[0]["step"].as_u64().unwrap() - 1);
    assert_eq!(field(list(&pair["pipeline"]), "change"), ["added"]);
    // The plugin's attribute group shifts the numbers of later ones, in functions that it left alone.
    assert_eq!(list(&pair["functions"]).len(), changes.len());

    let mirrored = compare(&sandbox, &["tally.passlens", "plain.passlens"], 1);
    assert_eq!(mirrored["first_difference"]["left"], first["right"]);
    let blind = compare(&sandbox, &["plain.passlens", "blind.passlens"], 1);
    assert_eq!(blind["first_difference"]["right"]["step"], first["right"]["step"]);
    assert_eq!(blind["first_difference"]["basis"], "counts");
    let text = sandbox.passlens(&["compare", "plain.passlens", "tally.passlens"]).exits(1).stdout;
    assert!(text.lines().any(|line| line.starts_with('+') && line.contains("@tally.calls")), "{text}");

    let runs = steps(&sandbox, &["tally.passlens", "--pass", "tally"]);
    assert_eq!(steps(&sandbox, &["tally.passlens", "--site", "vectorizer-start"]), runs);
    assert_eq!(steps(&sandbox, &["tally.passlens", "--origin", "tally", "--changed"]), changes);
    let from = (runs[1]["step"].as_u64().unwrap() + 1).to_string();
    let go = |end| steps(&sandbox, &["tally.passlens", "--origin", "plugin", "--from", &from, end]);
    assert_eq!([go("--last"), go("--first")], [&runs[1..2], &runs[2..3]]);
    sandbox.passlens(&["steps", "tally.passlens", "--site", "peephol"]).refuses(&["'peephole'"]);
}

#[test]
fn a_pass_that_changes_nothing_differs_only_in_the_pipeline() {
    let sandbox = Sandbox::new();
    record(&sandbox, "a.passlens", &["--passes", "sroa<modify-cfg>,instcombine<no-verify-fixpoint>"]);
    record(
        &sandbox,
        "b.passlens",
        &["--passes", "sroa<preserve-cfg>,no-op-function,instcombine<no-verify-fixpoint>"],
    );
    let report = compare(&sandbox, &["a.passlens", "b.passlens"], 1);
    assert_eq!(report["first_difference"], Value::Null);
    assert_eq!(field(list(&report["pairs"][0]["pipeline"]), "change"), ["changed", "added"]);
}

#[test]
fn levels_agree_before_the_first_difference_and_not_after() {
    let sandbox = Sandbox::new();
    record(&sandbox, "left.passlens", &["-O2"]);
    record(&sandbox, "right.passlens", &["-Oz"]);
    let first = &compare(&sandbox, &["left.passlens", "right.passlens"], 1)["first_difference"];
    let text = |side: &str, when| {
        let (trace, step) = (format!("{side}.passlens"), first[side]["step"].to_string());
        let function = first["function"].as_str().unwrap();
        sandbox.passlens(&["show", &trace, "--step", &step, "--function", function, when]).ok().stdout
    };
    let before = |side| {
        text(
            side,
            if first["only_on"].as_str().is_none_or(|only| only == side) { "--before" } else { "--after" },
        )
    };
    assert_eq!(before("left"), before("right"));
    assert_ne!(text("left", "--after"), text("right", "--after"));
}

#[test]
fn targets_and_versions_are_compared_beyond_their_inputs() {
    let sandbox = Sandbox::new();
    record(&sandbox, "two.passlens", &["--target", "x86_64-pc-linux-gnu", "--target", "riscv64"]);
    record(&sandbox, "riscv.passlens", &["--target", "riscv64"]);
    record(&sandbox, "old.passlens", &["--llvm", "14"]);
    let targets = compare(&sandbox, &["two.passlens", "two.passlens"], 1);
    let versions = compare(&sandbox, &["old.passlens", "two.passlens", "--right-run", "1"], 1);
    assert_eq!(targets["first_difference"]["right"]["target"], "riscv64");
    for report in [targets, versions] {
        assert!(!list(&report["pairs"][0]["different_inputs"]).is_empty());
        let first = &report["first_difference"];
        assert!(field([&first["left"], &first["right"]], "outcome").contains(&"changed"), "{first}");
    }
    let uneven = compare(&sandbox, &["two.passlens", "riscv.passlens"], 1);
    assert_eq!((&uneven["first_difference"], &uneven["unpaired_runs"]["left"][0]), (&Value::Null, &1.into()));
    compare(&sandbox, &["two.passlens", "riscv.passlens", "--left-run", "2"], 0);
    sandbox.passlens(&["compare", "two.passlens", "old.passlens", "--left-run", "3"]).refuses(&["no run 3"]);
}

#[test]
fn a_metadata_node_that_is_edited_in_place_is_a_difference() {
    let (sandbox, meddle) = (Sandbox::new(), plugin("22", "meddle"));
    sandbox.write("loops.ll", "define void @dot() !note !0 {\n  ret void\n}\n!0 = distinct !{!\"plain\"}\n");
    for deed in ["none", "metadata"] {
        record(
            &sandbox,
            &format!("{deed}.json"),
            &["--load-pass-plugin", &meddle, &format!("--mllvm=-meddle={deed}")],
        );
    }
    assert_eq!(
        compare(&sandbox, &["none.json", "metadata.json"], 1)["first_difference"]["right"]["class"],
        "MeddlePass"
    );
    let text = sandbox.passlens(&["compare", "none.json", "metadata.json"]).exits(1).stdout;
    assert!(text.lines().any(|line| line.starts_with('+') && line.contains("!\"meddled\"")), "{text}");
    compare(&sandbox, &["metadata.json", "metadata.json"], 0);
}
