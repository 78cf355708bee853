//! `passlens cfg`, against the predecessors that LLVM prints.

use std::collections::BTreeSet;

use crate::support::{Sandbox, list, source_path};

#[test]
fn edges_are_llvms_and_names_stay_text() {
    let sandbox = Sandbox::new();
    let source = source_path("tests/inputs/varied.cpp");
    let flags = ["-O1", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", &source, "-o", "in.ll"];
    sandbox.llvm("22", "clang", &flags).ok();
    let odd = "define void @odd() {\nentry:\n  br label %\"<a>: &\\22\"\n\"<a>: &\\22\":\n  ret void\n}\n";
    sandbox.write("in.ll", sandbox.read("in.ll") + odd);
    sandbox
        .passlens(&["record", "in.ll", "--llvm", "22", "--passes", "simplifycfg", "-o", "t.passlens"])
        .ok();
    let mut checked = 0;
    for step in sandbox.passlens(&["steps", "t.passlens", "--changed", "--json"]).ok().json_lines() {
        let number = step["step"].to_string();
        for side in ["--before", "--after"] {
            let text = sandbox.passlens(&["show", "t.passlens", "--step", &number, side]).ok().stdout;
            let mut expected = BTreeSet::new();
            for (label, sources) in text.lines().filter_map(|line| line.split_once("; preds = ")) {
                let to = format!("%{}", label.trim_end().strip_suffix(':').unwrap());
                expected.extend(sources.split(", ").map(|from| (from.to_owned(), to.clone())));
            }
            let graph =
                sandbox.passlens(&["cfg", "t.passlens", "--step", &number, side, "--json"]).ok().json();
            let name = |id: &serde_json::Value| {
                graph["blocks"][id.as_u64().unwrap() as usize]["name"].as_str().unwrap().to_owned()
            };
            let edges = list(&graph["edges"]).iter().map(|edge| (name(&edge["from"]), name(&edge["to"])));
            assert_eq!(edges.collect::<BTreeSet<_>>(), expected, "{text}");
            checked += expected.len();
        }
        if step["functions"][0] == "odd" {
            let svg =
                sandbox.passlens(&["cfg", "t.passlens", "--step", &number, "--format", "svg"]).ok().stdout;
            let svg = roxmltree::Document::parse(&svg).unwrap();
            assert!(svg.descendants().any(|node| node.text() == Some("%\"<a>: &\\22\": removed")));
            let dot = sandbox.passlens(&["cfg", "t.passlens", "--step", &number]).ok().stdout;
            assert!(dot.contains(r#"%\"<a>: &amp;\\22\": removed"#), "{dot}");
        }
    }
    assert!(checked > 20, "{checked}");
}
