//! Pipelines for Graphviz: a cluster for each manager and used site, and a chain of edges through
//! the nodes that hold nothing.

use super::{hex, one_line, origin_text, title};
use crate::analysis::graph::figure::{Ink, Paint};
use crate::model::pipeline::{Node, NodeId, NodeKind, OriginKind};
use crate::model::trace::Run;

/// Graphviz refuses a string of more than 16 KiB.
const MAX_CHARACTERS: usize = 1000;

pub fn dot(runs: &[Run]) -> String {
    let mut lines = vec![
        "digraph pipeline {".to_string(),
        "  graph [fontname=Helvetica, fontsize=11, labeljust=l, ranksep=0.2];".into(),
        "  node [fontname=Helvetica, fontsize=11, shape=box, height=0.3];".into(),
        format!("  edge [arrowsize=0.6, color=\"{}\"];", hex(Paint(Ink::Frame, 1.0))),
    ];
    for (index, run) in runs.iter().enumerate() {
        let mut leaves = Vec::new();
        write_node(run, index, NodeId::ROOT, &mut lines, &mut leaves);
        lines.extend(leaves.windows(2).map(|pair| format!("  {} -> {};", pair[0], pair[1])));
    }
    lines.push("}\n".into());
    lines.join("\n")
}

fn write_node(run: &Run, run_index: usize, id: NodeId, lines: &mut Vec<String>, leaves: &mut Vec<String>) {
    let node = run.pipeline.node(id);
    let children = run.pipeline.children(id);
    let indent = "  ".repeat(1 + run.pipeline.ancestors(id).count());
    let name = format!("run{run_index}_node{}", id.0);
    let label = if id == NodeId::ROOT { escape(&title(run)) } else { label(node, children.is_empty()) };
    let attributes = attributes(node, &label, children.is_empty());
    if children.is_empty() {
        lines.push(format!("{indent}{name} [{attributes}];"));
        leaves.push(name);
        return;
    }
    lines.push(format!("{indent}subgraph cluster_{name} {{"));
    lines.push(format!("{indent}  graph [{attributes}];"));
    for child in children {
        write_node(run, run_index, child, lines, leaves);
    }
    lines.push(format!("{indent}}}"));
}

fn label(node: &Node, is_empty: bool) -> String {
    let name = match node.kind {
        NodeKind::Site => format!("{} {}", if is_empty { '◇' } else { '◆' }, node.name),
        // Long parameters would make the whole chain wide. The tooltip has them.
        _ if node.parameters.len() > 40 => format!("{}<…>", node.name),
        _ => node.text(),
    };
    match node.origin.kind {
        OriginKind::Llvm | OriginKind::Unknown => escape(&name),
        _ => format!("{}\\n{}", escape(&name), escape(&origin_text(&node.origin))),
    }
}

fn attributes(node: &Node, label: &str, is_empty: bool) -> String {
    let (ink, fill, pen) = match (node.kind, node.origin.kind) {
        (NodeKind::Site, _) => (Ink::Site, if is_empty { 0.0 } else { 0.25 }, 2),
        (NodeKind::Manager, OriginKind::Llvm | OriginKind::Unknown) => (Ink::Frame, 0.07, 1),
        (NodeKind::Pass, OriginKind::Llvm | OriginKind::Unknown) => (Ink::Frame, 0.0, 1),
        (_, origin) => (Ink::Origin(origin), 0.15, 1),
    };
    let (edge, fill, tooltip) = (hex(Paint(ink, 1.0)), hex(Paint(ink, fill)), escape(&node.text()));
    format!(
        "label=\"{label}\", tooltip=\"{tooltip}\", style=\"rounded,filled\", color=\"{edge}\", \
         fillcolor=\"{fill}\", penwidth={pen}"
    )
}

/// Graphviz expands both backslash escapes and HTML entities in a quoted string.
pub fn escape(text: &str) -> String {
    let text: String = one_line(text).chars().take(MAX_CHARACTERS).collect();
    text.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;")
}
