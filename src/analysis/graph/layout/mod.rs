//! The graph as pure geometry: nodes flow into rows inside nested boxes, as words do in paragraphs.
//!
//! A manager that fits on one line is an item of its parent's row. One that does not is a block:
//! it takes its parent's whole width, and wraps its own children.

mod rows;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use super::geometry::{Point, Rect};
use super::label::{Label, Labeller, Measure};
use crate::model::pipeline::{NodeId, NodeKind, Origin, Pipeline};
use rows::Item;

/// Deep nesting makes the graph wider than asked, rather than leave a node less room than this.
const MIN_ROOM: f32 = 120.0;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Options {
    pub width: f32,
    /// Nodes whose children are hidden.
    pub folded: BTreeSet<NodeId>,
    /// Whether to write each node's parameters under its name.
    pub parameters: bool,
}

#[derive(Clone, Debug)]
pub struct Placed {
    pub id: NodeId,
    /// The root's is 0.
    pub depth: usize,
    pub rect: Rect,
    pub label: Label,
    /// All of `rect`, unless the node is open.
    pub label_rect: Rect,
    /// Whether children are drawn inside it.
    pub open: bool,
    /// The arrow that comes from the node before it in the same box. Empty for the first.
    pub arrow: Vec<Point>,
}

#[derive(Clone, Debug)]
pub struct Layout {
    /// The nodes that are not folded away, in pipeline order: a box comes before its contents.
    pub nodes: Vec<Placed>,
}

impl Layout {
    pub fn new(pipeline: &Pipeline, options: &Options, measure: Measure) -> Self {
        let labeller = Labeller { pipeline, measure, parameters: options.parameters };
        let root = arrange(&labeller, &options.folded, NodeId::ROOT, false, options.width.floor());
        let mut layout = Self { nodes: Vec::new() };
        layout.place(root, Point::default(), 0);
        layout
    }

    pub fn bounds(&self) -> Rect {
        self.nodes[0].rect
    }

    /// Turns positions within the parent into positions in the graph.
    fn place(&mut self, item: Item, parent: Point, depth: usize) {
        let rect = item.rect.moved(parent.x, parent.y);
        self.nodes.push(Placed {
            id: item.id,
            depth,
            rect,
            label: item.label,
            label_rect: item.label_rect.moved(rect.left, rect.top),
            open: !item.children.is_empty(),
            arrow: item.arrow.iter().map(|corner| corner.moved(parent.x, parent.y)).collect(),
        });
        for child in item.children {
            self.place(child, Point { x: rect.left, y: rect.top }, depth + 1);
        }
    }
}

fn arrange(labeller: &Labeller, folded: &BTreeSet<NodeId>, id: NodeId, name_origin: bool, room: f32) -> Item {
    let pipeline = labeller.pipeline;
    let room = room.max(MIN_ROOM);
    let children = pipeline.children(id);
    if children.is_empty() || folded.contains(&id) {
        return Item::leaf(id, labeller.label(id, !children.is_empty(), name_origin, room));
    }
    let inner_room = room - 2.0 * rows::MARGIN;
    let node = pipeline.node(id);
    let mut previous: Option<&Origin> = (node.kind != NodeKind::Site).then_some(&node.origin);
    let arrange_child = |child| {
        // Only the first of a series names its origin: a plugin may add dozens of passes in a row.
        let origin = &pipeline.node(child).origin;
        let is_new = previous.replace(origin) != Some(origin) && origin.kind.is_added();
        arrange(labeller, folded, child, is_new, inner_room)
    };
    let children = children.into_iter().map(arrange_child).collect();
    Item::container(id, labeller.label(id, false, name_origin, inner_room), children, room)
}
