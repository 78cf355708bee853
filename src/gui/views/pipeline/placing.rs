//! The list of passes beside the graph, from which one is dragged or sent to a site.

use egui::{
    Align, Button, DragAndDrop, FontId, Frame, Id, Key, Margin, Modifiers, Panel, ScrollArea, Sense, Ui, vec2,
};
use itertools::Itertools;

use super::trials::TrialTable;
use crate::analysis::placement;
use crate::base::text::printable;
use crate::gui::state::Shown;
use crate::gui::state::action::Action;
use crate::gui::state::theme::{self, Palette};
use crate::gui::widgets;
use crate::gui::widgets::async_query::{AsyncQuery, answered};
use crate::gui::widgets::rows::{cell, list_row};
use crate::gui::widgets::scroll::Rows;
use crate::llvm::toolchain;
use crate::model::pipeline::{NamedPass, Node};
use crate::model::trace::Run;

const ROW_HEIGHT: f32 = 21.0;

#[derive(Default)]
pub struct Placing {
    pub is_open: bool,
    query: String,
    wants_keyboard: bool,
    /// The pass that the buttons act on, and whose sites the graph marks.
    held: Option<NamedPass>,
    /// Keyed by LLVM's major version.
    of_llvm: AsyncQuery<u32, Vec<NamedPass>>,
    trials: TrialTable,
}

/// Sends a pass to a site, or says why that cannot be.
pub fn place(pass: &NamedPass, site: &Node) -> Result<Action, String> {
    placement::text_at(pass, site).map(|text| Action::Place { extension_point: site.name.clone(), text })
}

impl Placing {
    pub fn hold(&mut self, pass: NamedPass) {
        (self.is_open, self.held) = (true, Some(pass));
        self.query.clear();
    }

    pub fn held(&self) -> Option<&NamedPass> {
        self.held.as_ref().filter(|_| self.is_open)
    }

    pub fn button(&mut self, ui: &mut Ui) {
        let button = ui.add(Button::new("Place a pass").selected(self.is_open));
        let is_pressed =
            !ui.ctx().text_edit_focused() && ui.input_mut(|input| input.consume_key(Modifiers::NONE, Key::P));
        if button.on_hover_text("Add a plugin's pass or one of LLVM's at a site (P)").clicked() || is_pressed
        {
            (self.is_open, self.wants_keyboard) = (!self.is_open, true);
            ui.input_mut(|input| input.events.retain(|event| !matches!(event, egui::Event::Text(_))));
        }
    }

    /// Takes its room from `ui`.
    pub fn panels(&mut self, ui: &mut Ui, shown: &Shown, run: &Run) -> Option<Action> {
        let tried = self.trials.panel(ui, shown);
        let frame = Frame::new().fill(shown.palette.panel).inner_margin(Margin::symmetric(0, 8));
        let listed =
            Panel::left("passes to place").frame(frame).resizable(false).exact_size(212.0).show(ui, |ui| {
                let margin = Frame::new().inner_margin(Margin::symmetric(8, 4));
                let placed = Panel::bottom("placing")
                    .frame(margin)
                    .resizable(false)
                    .show(ui, |ui| self.buttons(ui, shown, run));
                self.list(ui, shown, run);
                placed.inner
            });
        paint_dragged(ui);
        listed.inner.or(tried)
    }

    fn list(&mut self, ui: &mut Ui, shown: &Shown, run: &Run) {
        let field = Frame::new().inner_margin(Margin::symmetric(8, 0)).show(ui, |ui| {
            let draw = if std::mem::take(&mut self.wants_keyboard) {
                widgets::focused_field
            } else {
                widgets::text_field
            };
            draw(ui, &mut self.query, "Search the passes", "Search the passes", ui.available_width())
        });
        let major = shown.trace.llvm_major();
        // A trace may name any folder as its LLVM, so only one that was found on this machine is asked.
        let own = shown
            .installed
            .iter()
            .find(|it| shown.trace.llvm.as_ref().is_some_and(|llvm| llvm.prefix == it.toolchain.prefix));
        let own = own.map(|it| it.toolchain.clone());
        let listed = self.of_llvm.get(ui.ctx(), major, move |job| {
            own.map_or_else(|| toolchain::named(&major.to_string()), Ok)?.passes(job)
        });
        let of_llvm = answered(ui, listed).into_iter().flatten().map(|pass| (None, pass.clone()));
        let query = self.query.trim().to_lowercase();
        let all = run.notes.offered_passes().map(|(plugin, pass)| (Some(plugin), pass)).chain(of_llvm);
        let passes = all.filter(|(_, pass)| pass.name.to_lowercase().contains(&query));
        let passes =
            passes.sorted_by_key(|(plugin, pass)| (plugin.is_none(), pass.name != query)).collect_vec();

        let mut area = ScrollArea::vertical().id_salt("passes to place");
        let presses = |key| ui.input_mut(|input| input.count_and_consume_key(Modifiers::NONE, key)) as isize;
        let moved = if field.inner.has_focus() { presses(Key::ArrowDown) - presses(Key::ArrowUp) } else { 0 };
        if moved != 0 || field.inner.changed() {
            let current = passes.iter().position(|(_, pass)| Some(pass) == self.held.as_ref() && moved != 0);
            let row = current.map_or(0, |row| row.saturating_add_signed(moved).min(passes.len() - 1));
            self.held = passes.get(row).map(|(_, pass)| pass.clone());
            area =
                area.vertical_scroll_offset((row as f32 * ROW_HEIGHT - ui.available_height() / 2.0).max(0.0));
            ui.ctx().request_repaint();
        }
        Rows { count: passes.len(), height: ROW_HEIGHT, overflow: 0.0 }.show(
            ui,
            area,
            |ui, index, place, _| {
                let (palette, (plugin, pass)) = (shown.palette, &passes[index]);
                let label =
                    || format!("{}, a {} pass of {}", pass.name, pass.unit.name(), plugin.unwrap_or("LLVM"));
                let row = list_row(
                    ui,
                    place,
                    index,
                    Sense::CLICK | Sense::DRAG,
                    Some(pass) == self.held.as_ref(),
                    label,
                );
                let (inside, small) =
                    (place.shrink2(vec2(10.0, 0.0)), FontId::proportional(theme::SMALL_SIZE));
                let unit = cell(ui, inside, Align::Max, pass.unit.name(), small, palette.faint);
                let (font, ink) = if plugin.is_some() {
                    (theme::bold(12.0), palette.plugin)
                } else {
                    (FontId::proportional(12.0), palette.text)
                };
                cell(ui, inside.with_max_x(unit.left() - 6.0), Align::Min, &pass.name, font, ink);
                row.dnd_set_drag_payload(pass.clone());
                if row.clicked() || row.drag_started() {
                    self.held = Some(pass.clone());
                }
                row.on_hover_cursor(egui::CursorIcon::Grab).on_hover_text(printable(&label()));
            },
        );
    }

    fn buttons(&mut self, ui: &mut Ui, shown: &Shown, run: &Run) -> Option<Action> {
        let Some(pass) = self.held.clone() else {
            widgets::sidebar_rows::hint(
                ui,
                "Drag a pass onto a site ◇, or choose one to try it at every site.",
            );
            return None;
        };
        widgets::rows::name_label(ui, &pass.name, theme::bold(theme::BODY_SIZE), shown.palette.text);
        widgets::sidebar_rows::hint(ui, "It fits the ringed sites. Drag it onto one.");
        let mut action = None;
        ui.horizontal(|ui| {
            ui.menu_button("Place at ▾", |ui| {
                ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
                for site in placement::points(&run.pipeline).into_iter().map(|site| run.pipeline.node(site)) {
                    let placed = place(&pass, site);
                    let button = ui.add_enabled(placed.is_ok(), Button::new(printable(&site.name)));
                    match placed {
                        Ok(placed) => action = button.clicked().then_some(placed).or(action.take()),
                        Err(reason) => _ = button.on_disabled_hover_text(printable(&reason)),
                    }
                }
            });
            let can_try = shown.may_run && shown.recipe.lto.is_empty();
            let reason = if shown.may_run {
                "A link takes no passes at its sites: turn LTO off."
            } else {
                "Press Run first."
            };
            if ui.add_enabled(can_try, Button::new("Try every site")).on_disabled_hover_text(reason).clicked()
            {
                self.trials.start(ui, shown, run, pass.clone());
            }
        });
        action
    }
}

fn paint_dragged(ui: &Ui) {
    let Some((pass, at)) = DragAndDrop::payload::<NamedPass>(ui.ctx()).zip(ui.ctx().pointer_latest_pos())
    else {
        return;
    };
    let palette = Palette::of(ui);
    let painter =
        ui.ctx().layer_painter(egui::LayerId::new(egui::Order::Tooltip, Id::unique("dragged pass")));
    let name = painter.layout_no_wrap(printable(&pass.name).into(), theme::bold(12.0), palette.on_accent);
    let rect = egui::Rect::from_min_size(at + vec2(14.0, -24.0), name.size());
    painter.rect_filled(rect.expand2(vec2(7.0, 3.0)), 5, palette.accent);
    painter.galley(rect.min, name, palette.on_accent);
}
