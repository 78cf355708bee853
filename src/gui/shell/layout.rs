//! Arranges the window's panels.

use egui::{CentralPanel, Frame, Panel, Ui};

use super::app::App;
use super::{banners, details, menus, start, tabs, toolbar};
use crate::gui::state::action::Action;
use crate::gui::state::preferences::Part;
use crate::gui::state::theme::Palette;
use crate::gui::state::{Shown, Tab};
use crate::gui::widgets::{panel_frame, scrolling};

/// What Details needs for a step's remarks and its pass. The pipeline below it starts with the rest, if that is enough.
const STEP_FACTS_HEIGHT: f32 = 620.0;
const LEAST_OUTLINE_HEIGHT: f32 = 160.0;

impl App {
    pub fn draw(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        // Asked before any widget is drawn, since a field gives up the keyboard on Enter and Escape.
        let is_typing = ui.ctx().text_edit_focused() || ui.ctx().any_popup_open() || self.dialogs.is_open();
        if self.dialogs.is_open() {
            // Otherwise a tooltip that was open stays on top of the dialog.
            ui.visuals_mut().disabled_alpha = 1.0;
            ui.disable();
        }
        self.top_bar(ui, actions);
        self.replaying.show(ui, !self.file_tasks.is_empty());
        match self.project.as_mut().filter(|project| project.is_shown) {
            Some(project) => project.show(ui, &mut self.notices, !self.file_tasks.is_empty(), actions),
            None => self.trace_panels(ui, is_typing, actions),
        }
        self.notices.show_confirmation(ui);
        banners::drop_hint(ui);
        actions.extend(self.dialogs.show(ui, &self.session));
    }

    fn trace_panels(&mut self, ui: &mut Ui, is_typing: bool, actions: &mut Vec<Action>) {
        let shown = self.session.shown(self.tab);
        if self.tab.entry().follows_run && shown.trace.step_count() > 0 {
            if !is_typing {
                actions.extend(self.views.steps.keys(ui, &shown));
            }
            let timeline = Panel::bottom("timeline").frame(panel_frame(ui, 10, 6));
            actions.extend(timeline.show(ui, |ui| self.views.steps.timeline(ui, &shown)).inner);
        }
        let is_wide = ui.available_width() >= 1400.0;
        if self.shows(Part::Sidebar) {
            let panel = Panel::left("sidebar").frame(panel_frame(ui, 0, 0)).size_range(190.0..=420.0);
            let tally =
                self.tally.latest().filter(|(key, _)| key.0 == shown.generation).map(|(_, tally)| tally);
            panel.default_size(if is_wide { 236.0 } else { 210.0 }).show(ui, |ui| {
                scrolling(ui, |ui| self.sidebar.show(ui, &self.session, tally, actions));
            });
        }
        let has_details = self.preferences.shows(Part::Details) || self.session.focus.is_some();
        if has_details && self.session.has_picture() {
            let panel = Panel::right("details").frame(panel_frame(ui, 0, 0)).size_range(230.0..=560.0);
            panel
                .default_size(if is_wide { 300.0 } else { 260.0 })
                .show(ui, |ui| self.right_side(ui, actions));
        }
        let canvas = Frame::new().fill(Palette::of(ui).canvas);
        CentralPanel::default().frame(canvas).show(ui, |ui| self.centre(ui, actions));
    }

    fn top_bar(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        Panel::top("toolbar").frame(panel_frame(ui, 8, 7)).show(ui, |ui| {
            let style = ui.style().clone();
            egui::MenuBar::new().ui(ui, |ui| {
                ui.spacing_mut().button_padding.x = 6.0;
                ui.spacing_mut().item_spacing.x = 2.0;
                menus::show(ui, self, actions);
                ui.set_style(style);
                ui.separator();
                match &mut self.project {
                    Some(project) if project.is_shown => return project.toolbar(ui, actions),
                    Some(_) => actions.extend(toolbar::back_button(ui)),
                    None => {}
                }
                self.toolbar.show(ui, &self.session, self.toolchains.as_ref(), actions);
                toolbar::run_controls(ui, &self.session, actions);
            });
        });
    }

    fn right_side(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let shown = self.session.shown(self.tab);
        let height = ui.available_height();
        let size = (height - STEP_FACTS_HEIGHT).min(height * 0.5);
        let has_outline =
            self.tab == Tab::Steps && self.preferences.shows(Part::Outline) && shown.run().is_some();
        if has_outline && size >= LEAST_OUTLINE_HEIGHT {
            let outline =
                Panel::bottom("outline").frame(Frame::new().fill(shown.palette.canvas)).resizable(true);
            outline.default_size(size).size_range(80.0..=(height - 80.0).max(80.0)).show(ui, |ui| {
                ui.take_available_space();
                actions.extend(self.views.pipeline.compact(ui, &shown));
            });
        }
        let tally = self.tally.latest().filter(|(key, _)| key.0 == shown.generation).map(|(_, tally)| tally);
        scrolling(ui, |ui| details::show(ui, &mut self.views, &shown, self.session.focus, tally, actions));
    }

    fn centre(&mut self, ui: &mut Ui, actions: &mut Vec<Action>) {
        let bar = Panel::top("tabs").frame(panel_frame(ui, 6, 0)).exact_size(tabs::BAR_HEIGHT);
        if bar
            .show(ui, |ui| tabs::bar(ui, &self.session.shown(self.tab), self.shows(Part::Sidebar), actions))
            .inner
        {
            let bar = Panel::top("runs").frame(panel_frame(ui, 6, 0)).exact_size(tabs::BAR_HEIGHT);
            bar.show(ui, |ui| tabs::run_bar(ui, &self.session.shown(self.tab), actions));
        }
        self.notices.show_error(ui);
        let is_first_screen = self.tab == Tab::Pipeline && self.session.shows_first_example();
        if self.offers_start && is_first_screen && self.missing_llvm().is_none() {
            actions.extend(start::strip(ui, self.session.is_stand_in));
        }
        banners::banners(ui, self, actions);
        // A child of its own keeps the view's ids the same as banners come and go.
        ui.scope_builder(
            egui::UiBuilder::new().id_salt("view").max_rect(ui.available_rect_before_wrap()),
            |ui| {
                if self.session.has_picture() {
                    let installed = self.toolchains.as_ref().map_or(&[][..], |found| &found.installed);
                    let shown = Shown { installed, ..self.session.shown(self.tab) };
                    actions.extend((self.tab.entry().show)(&mut self.views, ui, &shown));
                } else {
                    banners::without_picture(ui, self, actions);
                }
            },
        );
    }
}
