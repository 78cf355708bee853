//! The menus.

use egui::{Button, Ui};

use super::app::App;
use super::commands::{self, Command, Menu};
use crate::base::place::file_name;
use crate::gui::state::action::{Action, Purpose};
use crate::gui::state::examples::EXAMPLES;
use crate::gui::state::theme;

pub fn show(ui: &mut Ui, app: &App, actions: &mut Vec<Action>) {
    for (menu, title) in
        [(Menu::File, "File"), (Menu::Run, "Run"), (Menu::View, "View"), (Menu::Help, "Help")]
    {
        ui.menu_button(title, |ui| {
            ui.set_min_width(230.0);
            ui.spacing_mut().button_padding.x = 8.0;
            for command in commands::all().into_iter().filter(|command| command.menu == menu) {
                let ends_opening = command.action == Action::Ask(Purpose::OpenPath);
                actions.extend(item(ui, app, command));
                if ends_opening {
                    recent_and_examples(ui, app, actions);
                }
            }
            if menu == Menu::View {
                appearance(ui, actions);
            }
        });
    }
}

fn item(ui: &mut Ui, app: &App, command: Command) -> Option<Action> {
    if command.starts_group {
        ui.separator();
    }
    let button = Button::new(command.label(app)).shortcut_text(command.keys(ui.ctx()));
    ui.add_enabled((command.is_enabled)(app), button).clicked().then_some(command.action)
}

fn recent_and_examples(ui: &mut Ui, app: &App, actions: &mut Vec<Action>) {
    ui.add_enabled_ui(!app.preferences.recent.is_empty(), |ui| {
        ui.menu_button("Open recent", |ui| {
            for path in &app.preferences.recent {
                let folder = path.parent().map(file_name).unwrap_or_default();
                let button = ui.add(Button::new(file_name(path)).shortcut_text(folder));
                if button.on_hover_text(path.display().to_string()).clicked() {
                    actions.push(Action::UseFiles(Purpose::Open, vec![path.clone()]));
                }
            }
        });
    });
    ui.menu_button("Open example", |ui| {
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
        for (index, example) in EXAMPLES.iter().enumerate() {
            if ui.button(example.title).clicked() {
                actions.push(Action::OpenExample(index));
            }
        }
    });
}

fn appearance(ui: &mut Ui, actions: &mut Vec<Action>) {
    ui.separator();
    let current = ui.ctx().options(|options| options.theme_preference);
    for (theme, title) in theme::CHOICES {
        if ui.radio(theme == current, title).clicked() {
            actions.push(Action::SetTheme(theme));
        }
    }
    ui.separator();
    egui::gui_zoom::zoom_menu_buttons(ui);
}
