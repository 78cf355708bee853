//! The user's breakpoints: their list, their buttons in Details, and the steps that they stop at.

use std::sync::Arc;

use egui::{Button, Popup, PopupCloseBehavior, RichText, Ui, vec2};

use crate::analysis::breakpoints::{Breakpoint, Kind};
use crate::base::text::{count, printable};
use crate::gui::state::jobs::Computed;
use crate::gui::state::{Shown, Tab};
use crate::gui::widgets;
use crate::ir::demangle::short_name;
use crate::ir::shorten::fit;
use crate::model::pipeline::NodeKind;
use crate::model::trace::Trace;

#[derive(Default)]
pub struct Hits {
    /// The steps of all breakpoints, in order.
    pub steps: Vec<u32>,
    counts: Vec<usize>,
}

impl Hits {
    fn new(trace: &Trace, list: &[Breakpoint]) -> Self {
        let each: Vec<Vec<u32>> = list.iter().map(|breakpoint| breakpoint.hits(trace)).collect();
        let mut steps = each.concat();
        steps.sort_unstable();
        steps.dedup();
        Self { steps, counts: each.iter().map(Vec::len).collect() }
    }

    pub fn next(&self, from: Option<u32>) -> Option<u32> {
        self.steps.get(self.steps.partition_point(|&step| Some(step) <= from)).copied()
    }

    pub fn previous(&self, from: Option<u32>) -> Option<u32> {
        self.steps[..self.steps.partition_point(|&step| Some(step) < from)].last().copied()
    }
}

#[derive(Default)]
pub struct Breakpoints {
    list: Vec<Breakpoint>,
    /// Keyed by the trace's generation and revision.
    hits: Computed<(u64, u64, Vec<Breakpoint>), Arc<Hits>>,
    new_kind: Kind,
    new_name: String,
}

/// What a breakpoint could be set on, of the selected step or node. The first is the key's.
fn offers(shown: &Shown) -> Vec<(Kind, String)> {
    let step = shown.step().filter(|step| {
        !matches!(shown.tab, Tab::Pipeline | Tab::Compare) || Some(step.node) == shown.selection.node
    });
    let Some((run, id)) = shown.run().zip(step.map(|step| step.node).or(shown.selection.node)) else {
        return Vec::new();
    };
    let node = run.pipeline.node(id);
    let pass = step.map(|step| &step.pass().name).or((node.kind == NodeKind::Pass).then_some(&node.name));
    let site = if node.kind == NodeKind::Site { Some(id) } else { run.pipeline.site_of(id) };
    let names = [
        (Kind::Pass, pass),
        (Kind::Site, site.map(|site| &run.pipeline.node(site).name)),
        (Kind::Origin, (node.origin.kind.is_added()).then_some(&node.origin.name)),
        (Kind::Function, step.and_then(|step| step.unit().functions.first())),
    ];
    names.into_iter().filter_map(|(kind, name)| Some((kind, name?.clone()))).collect()
}

fn title(kind: Kind, name: &str) -> String {
    format!("{} {}", kind.name(), printable(&fit(&short_name(name), 26)))
}

impl Breakpoints {
    /// It may lag behind the list and the latest snapshot.
    pub fn hits(&mut self, ui: &Ui, shown: &Shown) -> Arc<Hits> {
        if self.list.is_empty() {
            return Arc::default();
        }
        let (trace, list) = (Arc::clone(shown.trace), self.list.clone());
        let key = (shown.generation, shown.revision, list.clone());
        let hits = self.hits.get(ui.ctx(), key, move || Arc::new(Hits::new(&trace, &list)));
        hits.filter(|(key, _)| key.0 == shown.generation)
            .map(|(_, hits)| Arc::clone(hits))
            .unwrap_or_default()
    }

    fn position(&self, kind: Kind, name: &str) -> Option<usize> {
        self.list.iter().position(|breakpoint| breakpoint.kind == kind && breakpoint.name == name)
    }

    fn toggle(&mut self, kind: Kind, name: String) {
        match self.position(kind, &name) {
            Some(index) => _ = self.list.remove(index),
            // Nearly every step of a function leaves it as it is.
            None => self.list.push(Breakpoint { kind, name, changed_only: kind == Kind::Function }),
        }
    }

    pub fn toggle_selected(&mut self, shown: &Shown) {
        if let Some((kind, name)) = offers(shown).into_iter().next() {
            self.toggle(kind, name);
        }
    }

    /// The part of the Details panel.
    pub fn details(&mut self, ui: &mut Ui, shown: &Shown) {
        let offers = offers(shown);
        if !offers.is_empty() {
            widgets::section(ui, "Break on");
        }
        ui.horizontal_wrapped(|ui| {
            for (kind, name) in offers {
                let button = Button::new(title(kind, &name)).selected(self.position(kind, &name).is_some());
                let response = ui.add(button).on_hover_text("F8 continues to the next breakpoint");
                widgets::name(ui, &response, &format!("Break on {}", title(kind, &name)));
                if response.clicked() {
                    self.toggle(kind, name);
                }
            }
        });
    }

    /// The buttons on the timeline's bar. Returns a step to select.
    pub fn buttons(&mut self, ui: &mut Ui, shown: &Shown, hits: &Hits) -> Option<u32> {
        let button = |text: RichText| Button::new(text.size(12.0)).min_size(vec2(32.0, 26.0));
        let go = |ui: &mut Ui, target: Option<u32>, symbol: &str, name: &str, key: &str| {
            let response = ui.add_enabled(target.is_some(), button(symbol.into()));
            let response = response.on_hover_text(format!("{name} ({key})"));
            widgets::name(ui, &response, name);
            target.filter(|_| response.clicked())
        };
        let back = go(ui, hits.previous(shown.selection.step), "●◀", "Previous breakpoint", "Shift+F8");
        let colour = if self.list.is_empty() { shown.palette.weak } else { shown.palette.error };
        let opener = ui.add(button(RichText::new(format!("● {}", self.list.len())).color(colour)));
        widgets::name(ui, &opener, "Breakpoints");
        let popup = Popup::from_toggle_button_response(&opener.on_hover_text("Breakpoints"));
        popup
            .gap(14.0)
            .close_behavior(PopupCloseBehavior::CloseOnClickOutside)
            .show(|ui| self.editor(ui, hits));
        back.or(go(ui, hits.next(shown.selection.step), "▶●", "Next breakpoint", "F8"))
    }

    fn editor(&mut self, ui: &mut Ui, hits: &Hits) {
        ui.set_width(400.0);
        ui.label(widgets::section_text(ui, "Breakpoints"));
        if self.list.is_empty() {
            ui.weak("None yet. F9 sets one on the selected pass or site.");
        }
        let mut counts = hits.counts.iter();
        self.list.retain_mut(|breakpoint| {
            let row = ui.horizontal(|ui| {
                let name = title(breakpoint.kind, &breakpoint.name);
                let is_removed = widgets::icon_button(ui, "×", &format!("Remove {name}")).clicked();
                widgets::sized(ui, 170.0, |ui| {
                    ui.set_min_width(170.0);
                    ui.add(egui::Label::new(name).truncate())
                });
                ui.checkbox(&mut breakpoint.changed_only, "If changed");
                ui.weak(counts.next().map(|&steps| count(steps, "step")).unwrap_or_default());
                !is_removed
            });
            row.inner
        });
        ui.separator();
        ui.horizontal(|ui| {
            for kind in [Kind::Pass, Kind::Site, Kind::Origin, Kind::Function] {
                ui.selectable_value(&mut self.new_kind, kind, kind.name());
            }
            let field =
                widgets::text_field(ui, &mut self.new_name, "New breakpoint", "Name, then Enter", 140.0);
            if widgets::submitted(ui, &field) {
                let name = std::mem::take(&mut self.new_name).trim().to_owned();
                if !name.is_empty() && self.position(self.new_kind, &name).is_none() {
                    self.toggle(self.new_kind, name);
                }
            }
        });
    }
}
