//! A site in the Details panel: what is there, and adding and removing the user's own passes.

use egui::{Button, RichText, Ui};

use crate::analysis::graph::export::origin_text;
use crate::base::text;
use crate::gui::state::Shown;
use crate::gui::state::action::Action;
use crate::gui::widgets;
use crate::model::pipeline::{NodeId, NodeKind, Pipeline, UnitKind};
use crate::model::recipe::{Recipe, SitePasses};

#[derive(Default)]
pub struct SiteEditor {
    draft: String,
}

impl SiteEditor {
    pub fn show(&mut self, ui: &mut Ui, shown: &Shown, pipeline: &Pipeline, site: NodeId) -> Option<Action> {
        if !shown.run().is_some_and(|run| shown.can_edit(run)) {
            return list_contents(ui, shown, pipeline, site);
        }
        let point = &pipeline.node(site).name;
        widgets::section(ui, "Your passes");
        let mut added = added_at(shown.recipe, point);
        let removed = list_added(ui, &added).map(|index| added.remove(index));
        let typed = self.field(ui, pipeline.node(site).unit);
        let sites = pipeline.find(NodeId::ROOT, NodeKind::Site);
        let reach = match sites.iter().filter(|&&other| pipeline.node(other).name == *point).count() {
            1 => String::new(),
            count => format!(" They go to all {count} of its sites."),
        };
        ui.label(RichText::new(format!("As for opt's -passes-ep-{point}.{reach}")).small().weak());
        let selected = list_contents(ui, shown, pipeline, site);
        if removed.is_none() && typed.is_none() {
            return selected;
        }
        added.extend(typed.as_deref());
        Some(Action::edit(shown.recipe, |recipe| {
            recipe.site_passes.retain(|passes| passes.extension_point != *point);
            let passes = SitePasses { extension_point: point.clone(), text: added.join(",") };
            recipe.site_passes.extend((!added.is_empty()).then_some(passes));
        }))
    }

    /// Returns the text once it is submitted.
    fn field(&mut self, ui: &mut Ui, unit: UnitKind) -> Option<String> {
        let hint = format!("{} passes", unit.name());
        let row = ui.horizontal(|ui| {
            let field =
                widgets::text_field(ui, &mut self.draft, "Passes to add", &hint, ui.available_width() - 64.0);
            let has_text = !self.draft.trim().is_empty();
            ui.add_enabled(has_text, Button::new("Add")).clicked()
                || (has_text && widgets::submitted(ui, &field))
        });
        row.inner.then(|| std::mem::take(&mut self.draft).trim().to_string())
    }
}

/// Returns the index of the one to remove.
fn list_added(ui: &mut Ui, added: &[&str]) -> Option<usize> {
    let mut removed = None;
    for (index, pass) in added.iter().enumerate() {
        ui.horizontal(|ui| {
            if widgets::icon_button(ui, "×", &format!("Remove {pass}")).clicked() {
                removed = Some(index);
            }
            ui.add(egui::Label::new(RichText::new(text::printable(pass)).monospace()).truncate());
        });
    }
    removed
}

fn list_contents(ui: &mut Ui, shown: &Shown, pipeline: &Pipeline, site: NodeId) -> Option<Action> {
    let passes = pipeline.find(site, NodeKind::Pass);
    widgets::section(ui, "At this site");
    if passes.is_empty() {
        ui.weak("Nothing is added here.");
    }
    let mut action = None;
    for series in passes.chunk_by(|&a, &b| pipeline.node(a).origin == pipeline.node(b).origin) {
        let origin = &pipeline.node(series[0]).origin;
        ui.weak(format!("{} from {}", text::count(series.len(), "pass"), origin_text(origin)));
        ui.horizontal_wrapped(|ui| {
            for &pass in series {
                let name = RichText::new(&pipeline.node(pass).name).color(shown.palette.origin(origin.kind));
                if ui.add(Button::new(name).small()).clicked() {
                    action = Some(Action::SelectNode(Some(pass)));
                }
            }
        });
    }
    action
}

/// The recipe's text for an extension point, split at the commas outside brackets.
fn added_at<'a>(recipe: &'a Recipe, point: &str) -> Vec<&'a str> {
    let split = |passes: &'a SitePasses| {
        let mut depth = 0;
        passes.text.split(move |c| {
            depth += i32::from(matches!(c, '(' | '<')) - i32::from(matches!(c, ')' | '>'));
            c == ',' && depth == 0
        })
    };
    recipe.site_passes.iter().filter(|passes| passes.extension_point == point).flat_map(split).collect()
}
