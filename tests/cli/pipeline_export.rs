//! `passlens pipeline` as a tree, DOT, SVG and JSON.

use serde_json::Value;

use crate::support::{Outcome, Sandbox};

const HEXAGON: [&str; 5] =
    ["pipeline", "loops.ll", "--llvm=22", "--target=hexagon", "--passes-ep-peephole=dce"];
const HOSTILE: &str = "a\"];x->y}\\N<script>&lt;\x1b[2J\nb";

fn pipeline(sandbox: &Sandbox, format: &str) -> Outcome {
    sandbox.passlens(&[&HEXAGON[..], &[format]].concat()).ok()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn names(report: &Value) -> Vec<&str> {
    list(&report["pipelines"][0]["passes"]).iter().map(|pass| pass["name"].as_str().unwrap()).collect()
}

/// Graphviz's own reading of a graph.
fn graphviz(sandbox: &Sandbox, dot: &str) -> Value {
    sandbox.write("graph.dot", dot);
    let outcome = Outcome::of(sandbox.command("dot").args(["-Tjson", "graph.dot"])).ok();
    assert_eq!(outcome.stderr, "");
    outcome.json()
}

/// The first line that Graphviz draws on each node.
fn drawn_names(graph: &Value) -> Vec<&str> {
    let nodes = list(&graph["objects"]).iter().filter(|object| object["nodes"].is_null());
    nodes.filter_map(|node| list(&node["_ldraw_"]).iter().find_map(|step| step["text"].as_str())).collect()
}

fn svg_texts(svg: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(svg).unwrap();
    let texts = document.descendants().filter(|element| element.has_tag_name("text"));
    texts.map(|element| element.text().unwrap().to_owned()).collect()
}

#[track_caller]
fn assert_in_order(names: &[&str], texts: impl IntoIterator<Item = impl AsRef<str>>) {
    assert!(names.len() > 100);
    let mut texts = texts.into_iter();
    for name in names {
        assert!(
            texts.any(|text| text.as_ref().split(['<', ' ']).next() == Some(name)),
            "{name} is out of place"
        );
    }
}

#[test]
fn json_ties_sites_to_their_passes() {
    let report = pipeline(&Sandbox::new(), "--json").json();
    let pipeline = &report["pipelines"][0];
    assert_eq!((&pipeline["target"], &pipeline["phase"]), (&"hexagon".into(), &"compile".into()));
    assert!(report["plugins"].is_array() && report["findings"].is_array());
    let peepholes = list(&pipeline["sites"]).iter().filter(|site| site["extension_point"] == "peephole");
    let ids: Vec<_> = peepholes.flat_map(|site| list(&site["passes"])).collect();
    let added: Vec<_> = list(&pipeline["passes"]).iter().filter(|pass| ids.contains(&&pass["id"])).collect();
    assert_eq!(added.len(), 4);
    for pass in added {
        assert_eq!([&pass["name"], &pass["class"], &pass["origin"]["kind"]], ["dce", "DCEPass", "option"]);
    }
}

#[test]
fn every_format_has_the_passes_in_order() {
    let sandbox = Sandbox::new();
    let report = pipeline(&sandbox, "--json").json();
    let names = names(&report);

    let tree = pipeline(&sandbox, "--format=tree").stdout;
    assert_in_order(&names, tree.lines().map(|line| line.trim_start_matches(['│', '├', '└', '─', ' '])));
    for marked in ["◇ pipeline-start (empty site)", "◆ peephole (site)", "hexagon-vlcr  [target hexagon]"]
    {
        assert!(tree.contains(marked), "no {marked} in {tree}");
    }

    let graph = graphviz(&sandbox, &pipeline(&sandbox, "--format=dot").stdout);
    assert_in_order(&names, drawn_names(&graph));
    assert_eq!(list(&graph["edges"]).len() + 1, drawn_names(&graph).len());

    assert_in_order(&names, svg_texts(&pipeline(&sandbox, "--format=svg").stdout));
}

#[test]
fn hostile_names_in_a_trace_stay_text() {
    let sandbox = Sandbox::new();
    sandbox.passlens(&["record", "loops.ll", "--passes=sroa", "-o", "trace.json"]).ok();
    let hostile = Value::from(HOSTILE).to_string();
    sandbox.write("trace.json", sandbox.read("trace.json").replace("\"sroa\"", &hostile));
    let export = |format| sandbox.passlens(&["pipeline", "trace.json", "--format", format]).ok().stdout;
    let spelled = HOSTILE.replace('\x1b', "\\1B").replace('\n', "\\0A");

    assert!(export("tree").contains(&spelled));
    assert!(drawn_names(&graphviz(&sandbox, &export("dot"))).iter().any(|name| name.starts_with(&spelled)));
    assert!(svg_texts(&export("svg")).contains(&spelled.replace("\\0A", " ")));
    sandbox.passlens(&["pipeline", "trace.json", "-O3"]).refuses(&["is a trace"]);
}
