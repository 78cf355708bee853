//! Aligns two pipelines, node by node.

use similar::{Algorithm, DiffOp, capture_diff_slices};

use super::SIDES;
use crate::base::text::{count, list, number};
use crate::model::pipeline::{Node, NodeId, NodeKind, Pipeline};
use crate::model::trace::Run;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Same,
    /// Only the left pipeline has it.
    Removed,
    Added,
    /// Both have it, with other parameters.
    Changed,
    /// Both have it, and only this side was asked to skip it.
    Skipped(usize),
}

impl Mark {
    pub fn name(self) -> &'static str {
        match self {
            Self::Same => "same",
            Self::Removed => "removed",
            Self::Added => "added",
            Self::Changed => "changed",
            Self::Skipped(_) => "skipped",
        }
    }

    pub fn sign(self) -> &'static str {
        match self {
            Self::Same => " ",
            Self::Removed => "-",
            Self::Added => "+",
            Self::Changed | Self::Skipped(_) => "~",
        }
    }
}

/// A left node and its right counterpart. At least one is there.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub nodes: [Option<NodeId>; 2],
    pub mark: Mark,
    pub kind: NodeKind,
}

impl Row {
    /// A site is only a place: what stands in it has rows of its own.
    pub fn is_difference(&self) -> bool {
        self.mark != Mark::Same && self.kind != NodeKind::Site
    }

    /// The row as a line of a diff.
    pub fn text(&self, pipelines: [&Pipeline; 2]) -> String {
        let side = usize::from(self.nodes[1].is_some());
        let Some(id) = self.nodes[side] else { return String::new() };
        let (pipeline, node) = (pipelines[side], pipelines[side].node(id));
        let (indent, site) = (
            "  ".repeat(pipeline.ancestors(id).count()),
            if self.kind == NodeKind::Site { "◇ " } else { "" },
        );
        let mut text = format!("{} {indent}{site}{}", self.mark.sign(), node.name);
        match (self.mark, self.nodes[0].map(|id| pipelines[0].node(id))) {
            (Mark::Changed, Some(old)) => {
                text += &format!("  <{}> → <{}>", own_parameters(old, node), own_parameters(node, old))
            }
            (Mark::Skipped(side), _) => text += &format!("  skipped on the {}", SIDES[side]),
            _ => {}
        }
        if node.origin.kind.is_added() {
            text += &format!("  [{} {}]", node.origin.kind.name(), node.origin.name);
        }
        text
    }
}

/// A row, or a stretch of rows without a difference.
#[derive(Clone, Debug, PartialEq)]
pub enum Line {
    Row(usize),
    Fold(std::ops::Range<usize>),
}

/// Every node of both pipelines, in order.
pub struct Alignment {
    pub rows: Vec<Row>,
}

impl Alignment {
    pub fn new(runs: [&Run; 2]) -> Self {
        let pipelines = runs.map(|run| &run.pipeline);
        let [left, right] = pipelines.map(|pipeline| pipeline.subtree(NodeId::ROOT));
        let mut aligner = Aligner { pipelines, rows: Vec::new() };
        aligner.align([&left, &right], true);
        for row in aligner.rows.iter_mut().filter(|row| row.mark == Mark::Same) {
            let is_skipped = [0, 1].map(|side| {
                runs[side].notes.skips.iter().any(|it| Some(it.node) == row.nodes[side] && it.requested > 0)
            });
            if is_skipped[0] != is_skipped[1] {
                row.mark = Mark::Skipped(is_skipped[1].into());
            }
        }
        Self { rows: aligner.rows }
    }

    pub fn differs(&self) -> bool {
        self.rows.iter().any(Row::is_difference)
    }

    /// The differences with `context` rows around them. `is_open` is asked about a fold's first row.
    pub fn lines(&self, context: usize, is_open: impl Fn(usize) -> bool) -> Vec<Line> {
        let is_near = |&row: &usize| {
            self.rows[row.saturating_sub(context)..]
                .iter()
                .take(context.min(row) + 1 + context)
                .any(Row::is_difference)
        };
        let indices: Vec<usize> = (0..self.rows.len()).collect();
        let mut lines = Vec::new();
        for stretch in indices.chunk_by(|a, b| is_near(a) == is_near(b)) {
            let first = stretch[0];
            if is_near(&first) || stretch.len() == 1 || is_open(first) {
                lines.extend(stretch.iter().copied().map(Line::Row));
            } else {
                lines.push(Line::Fold(first..first + stretch.len()));
            }
        }
        lines
    }

    /// `34 equal passes`, for a fold.
    pub fn fold_text(&self, rows: std::ops::Range<usize>) -> String {
        match self.rows[rows.clone()].iter().filter(|row| row.kind == NodeKind::Pass).count() {
            0 => count(rows.len(), "equal row"),
            1 => "1 equal pass".into(),
            passes => format!("{} equal passes", number(passes)),
        }
    }

    pub fn summary(&self) -> String {
        let marks = [
            (Mark::Added, "added"),
            (Mark::Removed, "removed"),
            (Mark::Changed, "with other parameters"),
            (Mark::Skipped(0), "skipped on the left"),
            (Mark::Skipped(1), "skipped on the right"),
        ];
        let mut parts = Vec::new();
        for (mark, words) in marks {
            match self.rows.iter().filter(|row| row.kind == NodeKind::Pass && row.mark == mark).count() {
                0 => {}
                1 => parts.push(format!("1 pass {words}")),
                passes => parts.push(format!("{} passes {words}", number(passes))),
            }
        }
        match (parts.is_empty(), self.differs()) {
            (false, _) => format!("The pipelines differ: {}.", list(parts)),
            (true, true) => "The pipelines have the same passes, in other managers.".into(),
            (true, false) => "The pipelines are the same.".into(),
        }
    }
}

/// The parameters of `node` that `other` lacks, with `;` between them.
pub fn own_parameters(node: &Node, other: &Node) -> String {
    let is_own = |item: &&str| !other.parameters.split(';').any(|theirs| theirs == *item);
    node.parameters.split(';').filter(is_own).collect::<Vec<_>>().join(";")
}

struct Aligner<'a> {
    pipelines: [&'a Pipeline; 2],
    rows: Vec<Row>,
}

impl Aligner<'_> {
    /// Parameters tell one `simplifycfg` from the next, so names alone decide only what is left over.
    fn align(&mut self, ids: [&[NodeId]; 2], by_parameters: bool) {
        let [left, right] = [0, 1].map(|side| {
            let key = |&id| {
                let node: &Node = self.pipelines[side].node(id);
                let parameters = if by_parameters { node.parameters.as_str() } else { "" };
                (node.kind as u8, node.origin.kind as u8, node.name.as_str(), parameters)
            };
            ids[side].iter().map(key).collect::<Vec<_>>()
        });
        for operation in capture_diff_slices(Algorithm::Myers, &left, &right) {
            let (old, new) = (&ids[0][operation.old_range()], &ids[1][operation.new_range()]);
            match operation {
                DiffOp::Equal { .. } => old.iter().zip(new).for_each(|(&old, &new)| self.pair(old, new)),
                DiffOp::Replace { .. } if by_parameters => self.align([old, new], false),
                _ => {
                    old.iter().for_each(|&id| self.single(0, id, Mark::Removed));
                    new.iter().for_each(|&id| self.single(1, id, Mark::Added));
                }
            }
        }
    }

    fn pair(&mut self, left: NodeId, right: NodeId) {
        let (old, new) = (self.pipelines[0].node(left), self.pipelines[1].node(right));
        let mark = if old.parameters == new.parameters { Mark::Same } else { Mark::Changed };
        self.rows.push(Row { nodes: [Some(left), Some(right)], mark, kind: old.kind });
    }

    fn single(&mut self, side: usize, id: NodeId, mark: Mark) {
        let nodes = [0, 1].map(|at| (at == side).then_some(id));
        self.rows.push(Row { nodes, mark, kind: self.pipelines[side].node(id).kind });
    }
}
