//! What the window's tests share.

use std::sync::Arc;

use egui::{Theme, Ui};
use egui_kittest::{Harness, SnapshotOptions};

use crate::gui::state::action::Action;
pub use crate::gui::state::jobs::settle;
use crate::gui::state::theme::{self, Palette};
use crate::gui::state::{Selection, Shown, Tab};
use crate::model::trace::Trace;

/// One view without the window around it.
pub struct ViewHarness<View> {
    pub view: View,
    pub trace: Arc<Trace>,
    pub selection: Selection,
    /// Every action that the view returned. Those that select have been applied.
    pub actions: Vec<Action>,
}

pub fn bench<View: Default + 'static>(
    trace: Trace,
    tab: Tab,
    theme: Theme,
    size: [f32; 2],
    mut show: impl FnMut(&mut View, &mut Ui, &Shown) -> Option<Action> + 'static,
) -> Harness<'static, ViewHarness<View>> {
    let draw = move |ui: &mut Ui, bench: &mut ViewHarness<View>| {
        let ViewHarness { view, trace, selection, actions } = bench;
        let palette = Palette::of(ui);
        ui.painter().rect_filled(ui.ctx().content_rect(), 0, palette.canvas);
        let recipe = &trace.recipe;
        let shown = Shown {
            trace,
            recipe,
            installed: &[],
            file: None,
            is_in_project: false,
            may_run: false,
            is_busy: false,
            selection: *selection,
            tab,
            palette,
            generation: 1,
            revision: 1,
        };
        let action = show(view, ui, &shown);
        match action {
            Some(Action::SelectNode(node)) => selection.node = node,
            Some(Action::SelectStep(number)) => selection.select_step(trace, number),
            Some(Action::SelectObject(object)) => selection.object = object,
            _ => {}
        }
        actions.extend(action);
    };
    let (view, trace) = (View::default(), Arc::new(trace));
    let bench = ViewHarness { view, trace, selection: Selection::default(), actions: Vec::new() };
    let builder = Harness::builder().with_size(size).with_theme(theme).with_context_setup(theme::install);
    let mut harness = builder.build_ui_state(draw, bench);
    settle(&mut harness);
    harness
}

/// Compares the window with `tests/snapshots/NAME.png`.
pub fn snapshot<State>(harness: &mut Harness<'_, State>, name: &str) {
    harness.remove_cursor();
    settle(harness);
    // Versions of the software renderer round edges differently.
    harness.snapshot_options(name, &SnapshotOptions::new().threshold(2.0).max_failed_pixels(20));
}
