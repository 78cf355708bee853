//! The search field above the graph.

use egui::{Key, Modifiers, Ui};

use crate::analysis::graph::export::origin_text;
use crate::gui::state::action::Action;
use crate::gui::widgets;
use crate::model::pipeline::{NodeId, NodeKind, Pipeline};

#[derive(Default)]
pub struct Search {
    query: String,
}

impl Search {
    /// The nodes whose name, parameters, class or origin hold every word, in pipeline order.
    /// `None` when there are no words.
    pub fn hits(&self, pipeline: &Pipeline) -> Option<Vec<NodeId>> {
        let query = self.query.trim().to_lowercase();
        let is_hit = |id: &NodeId| {
            let node = pipeline.node(*id);
            let site = if node.kind == NodeKind::Site { "site" } else { "" };
            let text = [&node.text(), &node.class, &origin_text(&node.origin), site].join(" ").to_lowercase();
            query.split_whitespace().all(|word| text.contains(word))
        };
        (!query.is_empty()).then(|| pipeline.subtree(NodeId::ROOT).into_iter().filter(is_hit).collect())
    }

    pub fn show(&mut self, ui: &mut Ui, pipeline: &Pipeline, selected: Option<NodeId>) -> Option<Action> {
        let field = widgets::text_field(
            ui,
            &mut self.query,
            "Search the pipeline",
            "Find a pass, site or origin",
            180.0,
        );
        let entered = widgets::submitted(ui, &field);
        if entered || ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::F)) {
            field.request_focus();
        } else if field.lost_focus() && ui.input(|input| input.key_pressed(Key::Escape)) {
            self.query.clear();
        }
        let hits = self.hits(pipeline)?;
        if hits.is_empty() {
            ui.weak("No match");
            return None;
        }
        let place = hits.iter().position(|&hit| Some(hit) == selected);
        let shift = ui.input(|input| input.modifiers.shift);
        let back = widgets::icon_button(ui, "↑", "Previous match").clicked() || (entered && shift);
        let on = widgets::icon_button(ui, "↓", "Next match").clicked() || entered;
        ui.weak(match place {
            Some(place) => format!("{} of {}", place + 1, hits.len()),
            None => format!("{} found", hits.len()),
        });
        let next = match place {
            _ if back => place.unwrap_or(0) + hits.len() - 1,
            Some(place) if on => place + 1,
            None if on || field.changed() => 0,
            _ => return None,
        };
        Some(Action::SelectNode(Some(hits[next % hits.len()])))
    }
}
