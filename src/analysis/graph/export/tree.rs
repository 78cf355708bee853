//! A pipeline as an indented text tree.

use super::{one_line, origin_text, title};
use crate::model::pipeline::{NodeId, NodeKind, OriginKind, Pipeline};
use crate::model::trace::Run;

const BOLD: &str = "1";
const DIM: &str = "2";

pub fn tree(run: &Run, colour: bool) -> String {
    let mut tree = Tree { pipeline: &run.pipeline, colour, text: String::new() };
    tree.write(&title(run), BOLD);
    tree.text.push('\n');
    tree.node(NodeId::ROOT, "");
    tree.text
}

struct Tree<'a> {
    pipeline: &'a Pipeline,
    colour: bool,
    text: String,
}

impl Tree<'_> {
    fn node(&mut self, id: NodeId, indent: &str) {
        let node = self.pipeline.node(id);
        let children = self.pipeline.children(id);
        match node.kind {
            NodeKind::Site if children.is_empty() => {
                self.write(&format!("◇ {} (empty site)", node.name), "33")
            }
            NodeKind::Site => self.write(&format!("◆ {} (site)", node.name), "1;33"),
            NodeKind::Manager => self.write(&node.name, BOLD),
            NodeKind::Pass => self.write(&node.name, origin_style(node.origin.kind)),
        }
        if !node.parameters.is_empty() {
            self.write(&format!("<{}>", node.parameters), DIM);
        }
        if node.origin.kind.is_added() {
            self.write(&format!("  [{}]", origin_text(&node.origin)), origin_style(node.origin.kind));
        }
        self.text.push('\n');
        for (index, &child) in children.iter().enumerate() {
            let (branch, below) =
                if index + 1 == children.len() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
            self.write(&format!("{indent}{branch}"), DIM);
            self.node(child, &format!("{indent}{below}"));
        }
    }

    /// `style` holds the parameters of a terminal's escape sequence.
    fn write(&mut self, text: &str, style: &str) {
        let text = one_line(text);
        self.text +=
            &if self.colour && !style.is_empty() { format!("\x1b[{style}m{text}\x1b[0m") } else { text };
    }
}

fn origin_style(origin: OriginKind) -> &'static str {
    match origin {
        OriginKind::Llvm | OriginKind::Unknown => "",
        OriginKind::Target => "36",
        OriginKind::Plugin => "35",
        OriginKind::Static | OriginKind::Host => "32",
        OriginKind::Option => "95",
    }
}
