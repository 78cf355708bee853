//! Moving through the graph with the keyboard, while it has the focus.

use egui::{EventFilter, Key, Modifiers, Response, Ui};

use super::canvas::{Canvas, ZOOM_STEP};
use super::picture::Picture;
use crate::analysis::graph::layout::Placed;
use crate::gui::state::Shown;
use crate::gui::state::action::Action;
use crate::model::pipeline::NodeId;

/// The graph's keys and what they do, for the list under Help.
pub const KEYS: &[(&str, &str)] = &[
    ("Ctrl+← → ↑ ↓", "Select a neighbouring node, once the graph has the focus"),
    ("Space", "Fold or unfold the selected manager"),
    ("Enter", "Show the selected node's steps"),
    ("+ − 0", "Zoom in, zoom out, fit"),
    ("Ctrl+F", "Search the graph"),
    ("P", "Place a pass: type its name, choose with ↑ ↓, and Tab to the buttons"),
];

const ARROWS: [Key; 4] = [Key::ArrowLeft, Key::ArrowRight, Key::ArrowUp, Key::ArrowDown];

pub fn handle(ui: &Ui, area: &Response, canvas: &mut Canvas, shown: &Shown) -> Option<Action> {
    if !area.has_focus() {
        return None;
    }
    let filter = EventFilter { horizontal_arrows: true, vertical_arrows: true, ..EventFilter::default() };
    ui.memory_mut(|memory| memory.set_focus_lock_filter(area.id, filter));
    // The timeline takes the plain left and right arrows first, if there are steps.
    let pressed = |key| {
        ui.input_mut(|input| {
            input.consume_key(Modifiers::NONE, key)
                || ARROWS.contains(&key) && input.consume_key(Modifiers::COMMAND, key)
        })
    };
    if pressed(Key::Plus) || pressed(Key::Equals) {
        canvas.zoom(None, ZOOM_STEP);
    } else if pressed(Key::Minus) {
        canvas.zoom(None, 1.0 / ZOOM_STEP);
    } else if pressed(Key::Num0) {
        canvas.fit();
    } else if pressed(Key::Space) {
        canvas.toggle_fold(shown.selection.node?);
    } else if pressed(Key::Enter) {
        return shown.selection.node.map(Action::ShowStepsOf);
    }
    let key = ARROWS.into_iter().find(|&key| pressed(key))?;
    let node = match shown.selection.node {
        Some(from) => neighbour(canvas.picture()?, from, key)?,
        None => NodeId::ROOT,
    };
    Some(Action::SelectNode(Some(node)))
}

/// Left and right follow the pipeline's order; up and down go to the nearest label in the next row.
fn neighbour(picture: &Picture, from: NodeId, key: Key) -> Option<NodeId> {
    let (nodes, from) = (&picture.layout.nodes, picture.stand_in(from)?);
    let is_other = |placed: &&Placed| placed.id != from.id;
    let down = match key {
        Key::ArrowRight => return nodes.iter().skip_while(is_other).nth(1).map(|placed| placed.id),
        Key::ArrowLeft => return nodes.iter().take_while(is_other).last().map(|placed| placed.id),
        Key::ArrowDown => 1.0,
        _ => -1.0,
    };
    let middle = from.label_rect.left + from.label_rect.width / 2.0;
    let distance = |placed: &Placed| {
        let rect = placed.label_rect;
        ((rect.top - from.label_rect.top) * down, (rect.left - middle).max(middle - rect.right()))
    };
    let beyond =
        nodes.iter().map(|placed| (distance(placed), placed.id)).filter(|((rows, _), _)| *rows > 0.0);
    beyond.min_by(|(a, _), (b, _)| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1))).map(|(_, id)| id)
}
