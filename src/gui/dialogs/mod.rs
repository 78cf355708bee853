//! Which dialog is open, and the frame and buttons that all of them share.

mod choose;
mod consent;
mod help;

use egui::{Align, Id, Layout, Modal, Ui};

use super::action::Action;
use super::experiments::{BisectDialog, ExtractDialog};
use super::palette::CommandPalette;
use super::session::Session;
use super::widgets;
use choose::Chooser;
pub use choose::{Purpose, expand};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialog {
    Consent,
    Keys,
    About,
    Bisect,
    /// Of the module before the step with this number.
    Extract(u32),
}

#[derive(Default)]
pub struct Dialogs {
    open: Option<Dialog>,
    chooser: Option<Chooser>,
    pub palette: Option<CommandPalette>,
    bisection: BisectDialog,
    extraction: Option<ExtractDialog>,
}

/// What a dialog did in this frame.
pub enum Reply {
    Waiting,
    Closed,
    Chose(Action),
    /// It stays open.
    Did(Action),
}

impl Dialogs {
    pub fn is_open(&self) -> bool {
        self.open.is_some() || self.chooser.is_some() || self.palette.is_some()
    }

    pub fn open(&mut self, dialog: Dialog) {
        self.open = Some(dialog);
    }

    pub fn ask(&mut self, ctx: &egui::Context, purpose: Purpose, session: &Session, has_file_chooser: bool) {
        self.chooser = Some(Chooser::new(ctx, purpose, session, has_file_chooser));
    }

    pub fn show(&mut self, ui: &Ui, session: &Session) -> Option<Action> {
        let reply = match (&mut self.chooser, self.open) {
            (Some(chooser), _) => chooser.show(ui),
            (None, Some(Dialog::Consent)) => {
                modal(ui, "Run what this trace names?", |ui| consent::show(ui, &session.unaccepted_risks()))
            }
            (None, Some(Dialog::Keys)) => modal(ui, "Keyboard shortcuts", help::keys),
            (None, Some(Dialog::About)) => {
                modal(ui, concat!("passlens ", env!("CARGO_PKG_VERSION")), help::about)
            }
            (None, Some(Dialog::Bisect)) => self.bisection.show(ui, session),
            (None, Some(Dialog::Extract(step))) => {
                self.extraction.get_or_insert_with(|| ExtractDialog::new(session, step)).show(ui)
            }
            (None, None) => match self.palette.as_mut().and_then(|palette| palette.show(ui)) {
                Some(chosen) => chosen.map_or(Reply::Closed, Reply::Chose),
                None => Reply::Waiting,
            },
        };
        let action = match reply {
            Reply::Waiting => return None,
            Reply::Did(action) => return Some(action),
            Reply::Closed => None,
            Reply::Chose(action) => Some(action),
        };
        *self = Self::default();
        ui.ctx().request_repaint();
        action
    }
}

pub fn modal(ui: &Ui, title: &str, contents: impl FnOnce(&mut Ui) -> Reply) -> Reply {
    let frame = egui::Frame::popup(ui.style()).inner_margin(20).corner_radius(8);
    let response = Modal::new(Id::unique(title)).frame(frame).show(ui.ctx(), |ui| {
        ui.set_width(560.0);
        ui.heading(title);
        ui.add_space(6.0);
        contents(ui)
    });
    if response.should_close() { Reply::Closed } else { response.inner }
}

/// A dialog's last row. `accept` is the label and the action of the button that goes ahead.
fn buttons(ui: &mut Ui, close: &str, accept: Option<(&str, Action)>) -> Reply {
    match (button_row(ui, close, accept.as_ref().map(|(label, _)| *label)), accept) {
        ((true, _), Some((_, action))) => Reply::Chose(action),
        ((_, true), _) => Reply::Closed,
        _ => Reply::Waiting,
    }
}

/// Returns whether `accept` was pressed, and whether `close` was.
pub fn button_row(ui: &mut Ui, close: &str, accept: Option<&str>) -> (bool, bool) {
    ui.add_space(12.0);
    let size = egui::vec2(ui.available_width(), ui.spacing().interact_size.y);
    let row = ui.allocate_ui_with_layout(size, Layout::right_to_left(Align::Center), |ui| {
        (accept.is_some_and(|label| widgets::primary_button(ui, label).clicked()), ui.button(close).clicked())
    });
    row.inner
}
