//! Fills one box: breaks its children into rows, and routes the arrows between them.

use std::ops::Range;

use crate::analysis::graph::geometry::{Point, Rect, point};
use crate::analysis::graph::label::{LINE, Label};
use crate::model::pipeline::NodeId;

/// Between a block's edge and a child that takes a whole row.
pub const MARGIN: f32 = 5.0;
/// Between a one-line box's edge and its children.
const PADDING: f32 = 3.0;
/// Where an arrow turns into a row, and out of one.
const LEFT_GUTTER: f32 = 16.0;
const RIGHT_GUTTER: f32 = 10.0;
const TURN_OUT: f32 = 5.0;
/// How far from a node's left edge an arrow runs straight down.
const DROP: f32 = 12.0;
const GAP: f32 = 11.0;
/// Full rows spread out up to this gap, which evens the right edge.
const MAX_GAP: f32 = 22.0;
const ROW_GAP: f32 = 9.0;

/// A node whose own contents are arranged. `rect` and `arrow` are relative to its parent.
pub struct Item {
    pub id: NodeId,
    pub rect: Rect,
    pub label: Label,
    pub label_rect: Rect,
    pub children: Vec<Item>,
    pub arrow: Vec<Point>,
    /// How far below its top arrows meet it.
    port: f32,
    is_block: bool,
}

impl Item {
    pub fn leaf(id: NodeId, label: Label) -> Self {
        let rect = Rect::sized(label.width, label.height);
        let (children, arrow) = Default::default();
        Self { id, rect, label, label_rect: rect, children, arrow, port: LINE / 2.0, is_block: false }
    }

    pub fn container(id: NodeId, label: Label, children: Vec<Item>, room: f32) -> Self {
        let mut item = Self { children, ..Self::leaf(id, label) };
        let one_line = item.label.width + row_width(&item.children) + 3.0 * PADDING;
        if one_line <= room && !item.children.iter().any(|child| child.is_block) {
            item.fill_line(one_line);
        } else {
            item.fill_block(room);
        }
        item
    }

    fn fill_line(&mut self, width: f32) {
        let (port, bottom) = place_row(&mut self.children, self.label.width + 2.0 * PADDING, PADDING, GAP);
        self.label_rect = self.label_rect.moved(PADDING, port - LINE / 2.0);
        self.rect = Rect::sized(width, bottom.max(self.label_rect.bottom()) + PADDING);
        self.port = port;
    }

    fn fill_block(&mut self, room: f32) {
        let widest = self.children.iter().map(|child| child.rect.width).fold(self.label.width, f32::max);
        let width = room.max(widest + 2.0 * MARGIN);
        let end = width - RIGHT_GUTTER;
        let is_wide = |child: &Item| child.is_block || LEFT_GUTTER + child.rect.width > end;

        let after_label = LEFT_GUTTER.max(self.label.width + MARGIN + PADDING);
        let first = &self.children[0];
        let shares_row = !is_wide(first) && after_label + first.rect.width <= end;
        let mut top = if shares_row { MARGIN } else { self.label.height + 2.0 };
        self.label_rect = self.label_rect.moved(MARGIN, 1.0);

        let (mut row, mut bottom) = (0..0, 0.0);
        while row.end < self.children.len() {
            let beside_label = shares_row && row.end == 0;
            let left = match &self.children[row.end] {
                _ if beside_label => after_label,
                child if is_wide(child) => MARGIN,
                _ => LEFT_GUTTER,
            };
            let previous = row.clone();
            row = row.end..row.end + row_length(&self.children[row.end..], end - left, is_wide);
            let is_full = self.children.get(row.end).is_some_and(|next| !is_wide(next));
            let items = &mut self.children[row.clone()];
            let slack = if is_full { end - left - row_width(items) } else { 0.0 };
            let gap = (GAP + slack.max(0.0) / (items.len() as f32 - 1.0).max(1.0)).floor().min(MAX_GAP);
            let (port, row_bottom) = place_row(items, left, top, gap);
            bottom = row_bottom;
            if beside_label {
                self.label_rect.top = port - LINE / 2.0;
                bottom = bottom.max(self.label_rect.bottom());
            }
            self.join_rows(previous, top - ROW_GAP / 2.0);
            top = bottom + ROW_GAP;
        }
        self.rect = Rect::sized(width, bottom + MARGIN);
        self.is_block = true;
    }

    /// Leads from the end of `row` to the start of the next, along the lane between them.
    fn join_rows(&mut self, row: Range<usize>, lane: f32) {
        let Some(last) = self.children[row.clone()].last() else { return };
        let (from, from_port) = (last.rect, last.rect.top + last.port);
        let next = &mut self.children[row.end];
        let (to, to_port) = (next.rect, next.rect.top + next.port);
        let out = from.right() + TURN_OUT;
        let drop = from.left.max(to.left) + DROP;
        next.arrow = if (row.len() == 1 || to.left < LEFT_GUTTER)
            && drop + PADDING < from.right().min(to.right())
        {
            vec![point(drop, from.bottom()), point(drop, to.top)]
        } else {
            let mut corners = vec![point(from.right(), from_port), point(out, from_port), point(out, lane)];
            if to.left < LEFT_GUTTER {
                corners.extend([point(to.left + DROP, lane), point(to.left + DROP, to.top)]);
            } else {
                corners.extend([point(MARGIN, lane), point(MARGIN, to_port), point(to.left, to_port)]);
            }
            corners
        };
    }
}

fn row_width(items: &[Item]) -> f32 {
    items.iter().map(|item| item.rect.width + GAP).sum::<f32>() - GAP
}

/// How many of the items share a row: at least one.
fn row_length(items: &[Item], room: f32, is_wide: impl Fn(&Item) -> bool) -> usize {
    let mut used = -GAP;
    let fits = |item: &&Item| {
        used += GAP + item.rect.width;
        used <= room && !is_wide(item)
    };
    items.iter().take_while(fits).count().max(1)
}

/// Lines the items up on their ports. Returns the ports' y and the row's bottom.
fn place_row(items: &mut [Item], left: f32, top: f32, gap: f32) -> (f32, f32) {
    let port = top + items.iter().map(|item| item.port).fold(0.0, f32::max);
    let (mut x, mut bottom) = (left, top);
    for (index, item) in items.iter_mut().enumerate() {
        item.rect = item.rect.moved(x, port - item.port);
        if index > 0 {
            item.arrow = vec![point(x - gap, port), point(x, port)];
        }
        x = item.rect.right() + gap;
        bottom = bottom.max(item.rect.bottom());
    }
    (port, bottom)
}
