//! How a laid-out graph looks, as plain shapes. The window and the SVG export paint the same ones.

use std::f32::consts::TAU;

use super::geometry::{Point, Rect, point};
use super::label::{LINE, MARK_CENTRE, Mark, Role};
use super::layout::Placed;
use crate::model::pipeline::{Node, NodeKind, OriginKind};

/// A colour by its meaning. Whoever paints has the palette.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ink {
    Background,
    /// What LLVM's own passes are filled with.
    Card,
    Text,
    /// Managers' boxes and the arrows.
    Frame,
    Site,
    Origin(OriginKind),
}

/// An opaque mix of the background with this much of an ink, from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Paint(pub Ink, pub f32);

#[derive(Clone, Debug)]
pub enum Shape<'a> {
    Rect {
        rect: Rect,
        radius: f32,
        fill: Paint,
        edge: Paint,
        edge_width: f32,
    },
    Line {
        points: Vec<Point>,
        paint: Paint,
    },
    /// Convex, and clockwise.
    Polygon {
        points: Vec<Point>,
        fill: Paint,
        edge: Option<Paint>,
    },
    /// `at` is the middle of its left edge.
    Text {
        at: Point,
        text: &'a str,
        size: f32,
        width: f32,
        paint: Paint,
    },
}

const PAPER: Paint = Paint(Ink::Background, 1.0);
const SITE: Paint = Paint(Ink::Site, 1.0);
const ARROW: Paint = Paint(Ink::Frame, 0.85);

/// A node without its children. An idle pass, one that changed nothing, recedes.
pub fn node<'a>(node: &Node, placed: &'a Placed, idle: bool) -> Vec<Shape<'a>> {
    let (mut shapes, name) = match node.kind {
        NodeKind::Site => site(placed),
        NodeKind::Manager => manager(node, placed),
        NodeKind::Pass => pass(node, placed, idle),
    };
    let corner = point(placed.label_rect.left, placed.label_rect.top);
    let centre = corner.moved(MARK_CENTRE.x, MARK_CENTRE.y);
    shapes.extend(placed.label.mark.map(|kind| match kind {
        Mark::Origin(origin) => mark(kind, centre, Paint(Ink::Origin(origin), 1.0)),
        _ => mark(kind, centre, name),
    }));
    shapes.extend(placed.label.spans.iter().map(|span| Shape::Text {
        at: corner.moved(span.at.x, span.at.y),
        text: &span.text,
        size: span.role.font_size(),
        width: span.width,
        paint: match span.role {
            _ if node.kind == NodeKind::Site => name,
            Role::Name => name,
            Role::Detail => Paint(Ink::Text, 0.7),
            Role::Origin => Paint(Ink::Origin(node.origin.kind), 1.0),
        },
    }));
    shapes
}

fn rounded(rect: Rect, radius: f32, fill: Paint, edge: Paint, edge_width: f32) -> Shape<'static> {
    Shape::Rect { rect, radius, fill, edge, edge_width }
}

/// The shapes under a node's text, and the paint of its name.
type Body = (Vec<Shape<'static>>, Paint);

/// Of a node's corners.
pub fn radius(kind: NodeKind) -> f32 {
    match kind {
        NodeKind::Site => LINE / 2.0,
        NodeKind::Manager => 6.0,
        NodeKind::Pass => 4.0,
    }
}

fn site(placed: &Placed) -> Body {
    let used = placed.label.mark == Some(Mark::Site { used: true });
    let tray = rounded(placed.rect, radius(NodeKind::Site), Paint(Ink::Site, 0.2), SITE, 1.5);
    let shapes = placed.open.then_some(tray).into_iter().chain([site_pill(placed.label_rect, used)]);
    (shapes.collect(), if used { PAPER } else { SITE })
}

pub fn site_pill(rect: Rect, used: bool) -> Shape<'static> {
    rounded(rect, radius(NodeKind::Site), if used { SITE } else { PAPER }, SITE, 1.5)
}

/// How much of the frame's colour fills a manager at this depth.
fn shade(depth: usize) -> f32 {
    0.03 + 0.03 * depth.min(5) as f32
}

fn manager(node: &Node, placed: &Placed) -> Body {
    let (ink, fill, name) = match node.origin.kind {
        OriginKind::Llvm | OriginKind::Unknown => (Ink::Frame, shade(placed.depth), Ink::Frame),
        origin => (Ink::Origin(origin), 0.08, Ink::Origin(origin)),
    };
    let sheet = |rect| rounded(rect, radius(node.kind), Paint(ink, fill), Paint(ink, fill + 0.3), 1.0);
    // A second sheet behind a folded manager shows that it holds more.
    let is_folded = placed.label.mark == Some(Mark::Manager { folded: true });
    let behind = is_folded.then(|| sheet(placed.rect.moved(2.0, 2.0)));
    (behind.into_iter().chain([sheet(placed.rect)]).collect(), Paint(name, 1.0))
}

fn pass(node: &Node, placed: &Placed, idle: bool) -> Body {
    let card = pass_card(placed.rect, node.origin.kind, placed.depth, idle);
    (vec![card], Paint(Ink::Text, if idle { 0.7 } else { 1.0 }))
}

pub fn pass_card(rect: Rect, origin: OriginKind, depth: usize, idle: bool) -> Shape<'static> {
    let around = shade(depth.saturating_sub(1));
    let (fill, edge) = match (origin, idle) {
        (OriginKind::Llvm | OriginKind::Unknown, false) => (Paint(Ink::Card, 1.0), Paint(Ink::Frame, 0.8)),
        (OriginKind::Llvm | OriginKind::Unknown, true) => {
            (Paint(Ink::Frame, around), Paint(Ink::Frame, around + 0.16))
        }
        (_, false) => (Paint(Ink::Origin(origin), 0.18), Paint(Ink::Origin(origin), 1.0)),
        (_, true) => (Paint(Ink::Origin(origin), 0.05), Paint(Ink::Origin(origin), 0.55)),
    };
    rounded(rect, radius(NodeKind::Pass), fill, edge, 1.0)
}

pub fn mark(mark: Mark, centre: Point, paint: Paint) -> Shape<'static> {
    // A regular polygon, with its first corner this far round from the right.
    let (corners, radius, turn) = match mark {
        Mark::Site { .. } => (4, 3.8, 0.0),
        Mark::Manager { folded: true } => (3, 3.6, 0.0),
        Mark::Manager { folded: false } => (3, 3.6, 0.25),
        Mark::Origin(OriginKind::Target) => (3, 4.4, 0.75),
        Mark::Origin(OriginKind::Static | OriginKind::Host) => (4, 4.4, 0.125),
        Mark::Origin(OriginKind::Plugin | OriginKind::Llvm | OriginKind::Unknown | OriginKind::Option) => {
            (16, 3.4, 0.0)
        }
    };
    let corner = |index| {
        let (sine, cosine) = ((turn + index as f32 / corners as f32) * TAU).sin_cos();
        centre.moved(radius * cosine, radius * sine)
    };
    let hollow = matches!(mark, Mark::Site { used: false } | Mark::Origin(OriginKind::Option));
    let (fill, edge) = if hollow { (PAPER, Some(paint)) } else { (paint, None) };
    Shape::Polygon { points: (0..corners).map(corner).collect(), fill, edge }
}

/// The arrow into a node, with its corners rounded.
pub fn arrow(placed: &Placed) -> Vec<Shape<'static>> {
    let [.., before, tip] = placed.arrow[..] else { return Vec::new() };
    let step = |from: Point, to: Point, length: f32| from.towards(to, (length / from.distance(to)).min(1.0));
    let base = step(tip, before, 4.5);
    let mut points = vec![placed.arrow[0]];
    for turn in placed.arrow.windows(3) {
        let (enter, leave) = (step(turn[1], turn[0], 4.0), step(turn[1], turn[2], 4.0));
        let curve = |part| enter.towards(turn[1], part).towards(turn[1].towards(leave, part), part);
        points.extend([0.0, 0.25, 0.5, 0.75, 1.0].map(curve));
    }
    points.push(base);
    let (across, down) = ((base.y - tip.y) * 0.6, (tip.x - base.x) * 0.6);
    let head = vec![tip, base.moved(across, down), base.moved(-across, -down)];
    // The long way back to the start of a row is fainter, or it would stripe the graph.
    let paint = if placed.arrow.len() > 2 { Paint(Ink::Frame, 0.6) } else { ARROW };
    vec![Shape::Line { points, paint }, Shape::Polygon { points: head, fill: ARROW, edge: None }]
}
