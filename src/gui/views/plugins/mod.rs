//! The Plugins tab: a card for each plugin, with its ladder, its facts and its options.

mod facts;
mod ladder;

use egui::{Align, Color32, Frame, Label, Layout, RichText, ScrollArea, Ui, vec2};

use crate::analysis::diagnose::fate::{Fate, fates};
use crate::gui::state::Shown;
use crate::gui::state::action::{Action, Purpose};
use crate::gui::state::jobs::Computed;
use crate::gui::state::theme::{self, Palette};
use crate::gui::widgets;
use crate::model::finding::{Finding, Place, Remedy};
use crate::model::trace::{Linkage, Plugin};

const MAX_WIDTH: f32 = 1100.0;
const FACTS_WIDTH: f32 = 220.0;
const COLUMN_GAP: f32 = 12.0;
/// A narrower card has its facts below its ladder.
const TWO_COLUMNS: f32 = 680.0;

#[derive(Default)]
pub struct PluginsView {
    fates: Computed<(u64, u64), Vec<Fate>>,
    options: facts::OptionEditor,
    /// The selected plugin, once it has been scrolled to.
    revealed: Option<usize>,
}

impl PluginsView {
    pub fn show(&mut self, ui: &mut Ui, shown: &Shown) -> Option<Action> {
        if shown.trace.plugins.is_empty() {
            return without_plugins(ui, shown);
        }
        let (trace, key) = (shown.trace.clone(), (shown.generation, shown.revision));
        let latest = self.fates.get(ui.ctx(), key, move || fates(&trace));
        let (_, fates) = latest.filter(|(made_for, _)| made_for.0 == shown.generation)?;
        let mut action = None;
        ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
            Frame::new().inner_margin(16).show(ui, |ui| {
                ui.set_max_width(ui.available_width().min(MAX_WIDTH));
                for (index, (plugin, fate)) in shown.trace.plugins.iter().zip(fates).enumerate() {
                    let card = Card { index, plugin, fate, shown };
                    let drawn = ui.push_id(index, |ui| card.show(ui, &mut self.options));
                    if card.is_selected() && self.revealed != Some(index) {
                        drawn.response.scroll_to_me(Some(Align::Min));
                    }
                    action = action.take().or(drawn.inner);
                    ui.add_space(8.0);
                }
                if shown.has_choices() && ui.button("Load a plugin…").clicked() {
                    action = Some(Action::Ask(Purpose::AddPlugin));
                }
            });
        });
        self.revealed = shown.selection.plugin;
        action
    }
}

fn without_plugins(ui: &mut Ui, shown: &Shown) -> Option<Action> {
    let advice = match shown.recipe.command {
        _ if shown.is_log() => "A log does not tell which were loaded.",
        Some(_) => "The command loads none.",
        None => "Drop a pass plugin on the window, to see whether its passes run and why not.",
    };
    widgets::empty_state(ui, "No plugins", advice);
    let button = |ui: &mut Ui| shown.has_choices() && widgets::primary_button(ui, "Load a plugin…").clicked();
    ui.vertical_centered(button).inner.then_some(Action::Ask(Purpose::AddPlugin))
}

struct Card<'a> {
    index: usize,
    plugin: &'a Plugin,
    fate: &'a Fate,
    shown: &'a Shown<'a>,
}

impl Card<'_> {
    fn is_selected(&self) -> bool {
        self.shown.selection.plugin == Some(self.index)
    }

    fn show(&self, ui: &mut Ui, options: &mut facts::OptionEditor) -> Option<Action> {
        let palette = self.shown.palette;
        let border = if self.is_selected() { palette.accent } else { palette.border };
        let frame = Frame::new().fill(palette.panel).stroke((1.0, border)).corner_radius(8).inner_margin(14);
        let is_open = self.plugin.linkage != Linkage::Static || self.fate.has_run() || self.is_selected();
        let contents = |ui: &mut Ui| {
            ui.set_width(ui.available_width());
            let opened = self.heading(ui, is_open);
            if is_open {
                ui.separator();
                ui.add_space(4.0);
                return self.body(ui, options);
            }
            opened
        };
        frame.show(ui, contents).inner
    }

    fn heading(&self, ui: &mut Ui, is_open: bool) -> Option<Action> {
        let row = ui.horizontal_wrapped(|ui| {
            ui.label(RichText::new(&self.plugin.name).font(theme::bold(16.0)));
            widgets::badge(ui, &self.fate.label, colour_of(self.fate, self.shown.palette));
            ui.add(Label::new(RichText::new(&self.fate.summary).weak()).wrap());
            !is_open && ui.link("Show why").clicked()
        });
        row.inner.then_some(Action::GoTo(Place::Plugin(self.index)))
    }

    fn body(&self, ui: &mut Ui, options: &mut facts::OptionEditor) -> Option<Action> {
        let width = ui.available_width();
        if width < TWO_COLUMNS {
            return ladder::show(ui, self.index, self.fate, self.shown).or(facts::show(
                ui,
                self.plugin,
                options,
                self.shown,
            ));
        }
        let columns = ui.horizontal_top(|ui| {
            let ladder_width = width - FACTS_WIDTH - COLUMN_GAP - 2.0 * ui.spacing().item_spacing.x;
            let left = column(ui, ladder_width, |ui| ladder::show(ui, self.index, self.fate, self.shown));
            ui.add_space(COLUMN_GAP);
            left.or(column(ui, FACTS_WIDTH, |ui| facts::show(ui, self.plugin, options, self.shown)))
        });
        columns.inner
    }
}

fn column<R>(ui: &mut Ui, width: f32, add: impl FnOnce(&mut Ui) -> R) -> R {
    let fixed = |ui: &mut Ui| {
        ui.set_width(width);
        add(ui)
    };
    ui.allocate_ui_with_layout(vec2(width, 0.0), Layout::top_down(Align::Min), fixed).inner
}

pub fn colour_of(fate: &Fate, palette: &Palette) -> Color32 {
    match fate.severity {
        Some(severity) => palette.severity(severity),
        None if fate.has_run() => palette.good,
        None => palette.weak,
    }
}

/// A button that carries out a finding's fix, if passlens can.
pub fn fix_button(ui: &mut Ui, finding: &Finding, shown: &Shown) -> Option<Action> {
    let applies =
        finding.remedy == Some(Remedy::StripOptnone) && !shown.recipe.strip_optnone && shown.has_choices();
    (applies && widgets::primary_button(ui, "Run without optnone").clicked())
        .then(|| Action::edit(shown.recipe, |recipe| recipe.strip_optnone = true))
}
