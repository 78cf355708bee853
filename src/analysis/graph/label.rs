//! What is written on a node of the graph, and how much room it takes.

use super::geometry::{Point, point};
use crate::base::text;
use crate::model::pipeline::{Node, NodeId, NodeKind, OriginKind, Pipeline};

/// The width of a line of text at a font size.
pub type Measure<'a> = &'a dyn Fn(&str, f32) -> f32;

/// The height of a label without parameters.
pub const LINE: f32 = 18.0;
const PARAMETER_LINE: f32 = 13.0;
const PADDING: f32 = 5.0;
const MARK_WIDTH: f32 = 11.0;
const MAX_WIDTH: f32 = 400.0;
/// Nothing longer can fit, so nothing longer is measured.
const MAX_CHARACTERS: usize = 160;

/// The shape before a name. Origins differ in shape as well as in colour.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mark {
    Site { used: bool },
    Origin(OriginKind),
    Manager { folded: bool },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Role {
    Name,
    /// Parameters, or how much a folded node holds.
    Detail,
    Origin,
}

impl Role {
    pub fn font_size(self) -> f32 {
        match self {
            Self::Name => 12.0,
            Self::Detail | Self::Origin => 11.0,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub text: String,
    pub role: Role,
    /// The middle of its left edge, from the label's corner.
    pub at: Point,
    pub width: f32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Label {
    pub mark: Option<Mark>,
    pub spans: Vec<Span>,
    pub width: f32,
    pub height: f32,
}

/// The centre of the mark, from the label's corner.
pub const MARK_CENTRE: Point = point(PADDING + 4.0, LINE / 2.0);

pub struct Labeller<'a> {
    pub pipeline: &'a Pipeline,
    pub measure: Measure<'a>,
    pub parameters: bool,
}

impl Labeller<'_> {
    /// A label no wider than `room`. It names the node's origin if `name_origin` is set.
    pub fn label(&self, id: NodeId, folded: bool, name_origin: bool, room: f32) -> Label {
        let node = self.pipeline.node(id);
        let room = room.min(MAX_WIDTH);
        let mark = self.mark(id, folded);
        let start = PADDING + mark.map_or(0.0, |_| MARK_WIDTH);
        let mut label = Label { mark, spans: Vec::new(), width: start + PADDING, height: LINE };
        let whole_name = is_named_by_parameter(node);
        let name = if whole_name { node.text() } else { node.name.clone() };
        let held = || text::count(self.pipeline.find(id, NodeKind::Pass).len(), "pass");
        let first_line = [
            Some((name, Role::Name)),
            name_origin.then(|| (origin_tag(node), Role::Origin)),
            folded.then(|| (held(), Role::Detail)),
        ];
        let mut x = start;
        for (text, role) in first_line.into_iter().flatten() {
            x = self.write(&mut label, &text, role, point(x, LINE / 2.0), room) + PADDING;
        }
        if self.parameters && !whole_name {
            for line in self.wrap(&node.parameters, room - start - PADDING) {
                let at = point(start, label.height + PARAMETER_LINE / 2.0 - 3.0);
                self.write(&mut label, &line, Role::Detail, at, room);
                label.height += PARAMETER_LINE;
            }
        }
        label
    }

    fn mark(&self, id: NodeId, folded: bool) -> Option<Mark> {
        let node = self.pipeline.node(id);
        let has_children = !self.pipeline.children(id).is_empty();
        match node.kind {
            NodeKind::Site => Some(Mark::Site { used: has_children }),
            NodeKind::Manager if has_children && id != NodeId::ROOT => Some(Mark::Manager { folded }),
            _ => (node.origin.kind.is_added()).then_some(Mark::Origin(node.origin.kind)),
        }
    }

    /// Adds as much of the text as fits, and returns where it ends.
    fn write(&self, label: &mut Label, text: &str, role: Role, at: Point, room: f32) -> f32 {
        let Some((text, width)) = self.shorten(text, role, room - PADDING - at.x) else { return at.x };
        label.spans.push(Span { text, role, at, width });
        label.width = label.width.max((at.x + width + PADDING).ceil());
        at.x + width
    }

    fn shorten(&self, text: &str, role: Role, room: f32) -> Option<(String, f32)> {
        let text = text::printable(text).replace(['\n', '\t'], " ");
        let ends: Vec<_> = text.char_indices().map(|(end, _)| end).skip(1).take(MAX_CHARACTERS).collect();
        let whole = (ends.len() < MAX_CHARACTERS).then(|| text.clone());
        let starts = ends.iter().rev().map(|&end| format!("{}…", &text[..end]));
        whole.into_iter().chain(starts).find_map(|text| {
            let width = (self.measure)(&text, role.font_size());
            (width <= room).then_some((text, width))
        })
    }

    fn wrap(&self, parameters: &str, room: f32) -> Vec<String> {
        let mut lines: Vec<String> = Vec::new();
        for item in parameters.split(';').filter(|item| !item.is_empty()) {
            let fits =
                |line: &str| (self.measure)(&format!("{line}; {item}"), Role::Detail.font_size()) <= room;
            match lines.last_mut() {
                Some(line) if fits(line) => *line = format!("{line}; {item}"),
                _ => lines.push(item.into()),
            }
        }
        lines
    }
}

/// `require<globals-aa>` and `devirt<4>` say little without their parameter.
fn is_named_by_parameter(node: &Node) -> bool {
    matches!(node.name.as_str(), "require" | "invalidate" | "print" | "verify" | "devirt" | "repeat")
}

fn origin_tag(node: &Node) -> String {
    let origin = &node.origin;
    // An option's name repeats the site's, and a plugin's often repeats its pass's.
    let repeats = origin.kind == OriginKind::Option || node.name.starts_with(&origin.name);
    if repeats { origin.kind.name().into() } else { origin.name.clone() }
}
