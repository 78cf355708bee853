//! The ways to begin, for a window that was given no input.

use egui::{Frame, Label, Margin, RichText, Sides, Ui};

use crate::gui::state::action::{Action, Dialog, Purpose};
use crate::gui::state::theme::{self, Palette};
use crate::gui::widgets::{self, sidebar_rows};

/// A title, and the question that it answers.
const WAYS: [(&str, &str, Action); 5] = [
    ("A source file…", "C, C++, Rust or IR: what happened to my line?", Action::Ask(Purpose::OpenSource)),
    ("A build command…", "make, ninja or one compile: what does my build do?", Action::Dialog(Dialog::Build)),
    (
        "A cargo project…",
        "Builds your packages again: what became of my functions?",
        Action::Dialog(Dialog::Cargo),
    ),
    ("A plugin…", "Where does my pass sit, and why did it not run?", Action::Ask(Purpose::AddPlugin)),
    ("Objects…", "Which one has the wrong ABI?", Action::Ask(Purpose::OpenObjects)),
];

/// Stands above the first example.
pub fn strip(ui: &mut Ui, is_recorded: bool) -> Option<Action> {
    let (palette, mut action) = (Palette::of(ui), None);
    let frame = Frame::new().fill(palette.tint(palette.accent)).inner_margin(Margin::symmetric(14, 8));
    frame.show(ui, |ui| {
        let state = match is_recorded {
            true => "This is a recorded example. Your own LLVM is about to run it again.",
            false => "This is an example.",
        };
        let headline =
            Label::new(RichText::new(state).font(theme::bold(theme::BODY_SIZE)).color(palette.accent));
        let close = |ui: &mut Ui| widgets::icon_button(ui, "×", "Close the ways to begin").clicked();
        action = Sides::new()
            .shrink_left()
            .truncate()
            .show(ui, |ui| ui.add(headline), close)
            .1
            .then_some(Action::CloseStart);
        ui.horizontal_wrapped(|ui| {
            ui.label("Begin with your own:");
            for (title, question, way) in WAYS {
                if ui.button(title).on_hover_text(question).clicked() {
                    action = Some(way);
                }
            }
        });
    });
    ui.add_space(-ui.spacing().item_spacing.y);
    action
}

/// Fills the view's place.
pub fn page(ui: &mut Ui) -> Option<Action> {
    widgets::empty_state(ui, "Nothing to show yet", "Drop files on the window, or begin with one of these.");
    let mut action = None;
    ui.vertical_centered(|ui| {
        ui.set_max_width(380.0);
        for (title, question, way) in
            WAYS.into_iter().chain([("An example", "Loops with a plugin", Action::OpenExample(0))])
        {
            let row = sidebar_rows::clickable(ui, title, false, |ui| {
                ui.add_space(4.0);
                ui.label(
                    RichText::new(title).font(theme::bold(theme::BODY_SIZE)).color(Palette::of(ui).accent),
                );
                ui.weak(question);
                ui.add_space(4.0);
            });
            action = row.clicked().then_some(way).or(action.take());
        }
    });
    action
}
