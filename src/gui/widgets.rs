//! Small widgets that several views use.

use egui::{Align, Button, Color32, Frame, Label, Layout, Margin, Response, RichText, Ui, WidgetText};

use super::action::Action;
use super::theme::{self, Palette};
use crate::pipeline::{Origin, OriginKind};

/// The small capital heading of a part of a panel.
pub fn section(ui: &mut Ui, title: &str) {
    ui.add_space(10.0);
    ui.label(section_text(ui, title));
}

pub fn section_text(ui: &Ui, title: &str) -> RichText {
    let text = RichText::new(title.to_uppercase()).font(theme::bold(10.5));
    text.extra_letter_spacing(0.6).color(Palette::of(ui).weak)
}

/// The name of what the Details panel describes.
pub fn title(ui: &mut Ui, text: &str) {
    ui.add(Label::new(RichText::new(text).heading()).wrap());
}

/// A word or two in a coloured pill.
pub fn badge(ui: &mut Ui, text: &str, colour: Color32) -> Response {
    let frame = Frame::new().fill(Palette::of(ui).tint(colour)).corner_radius(8);
    let label = Label::new(RichText::new(text).small().color(colour)).extend().selectable(false);
    frame.inner_margin(Margin::symmetric(6, 1)).show(ui, |ui| ui.add(label)).inner
}

pub fn origin_badge(ui: &mut Ui, origin: &Origin) -> Response {
    let text = match origin.kind {
        OriginKind::Llvm => origin.name.clone(),
        kind => format!("{} {}", kind.name(), origin.name),
    };
    badge(ui, &text, Palette::of(ui).origin(origin.kind))
}

/// A row of the Details panel: a name, and a value that wraps.
pub fn fact(ui: &mut Ui, name: &str, value: impl Into<WidgetText>) {
    const NAME_WIDTH: f32 = 84.0;
    ui.horizontal_top(|ui| {
        ui.allocate_ui_with_layout(egui::vec2(NAME_WIDTH, 0.0), Layout::top_down(Align::Min), |ui| {
            ui.set_width(NAME_WIDTH);
            ui.weak(name);
        });
        ui.add(Label::new(value).wrap());
    });
}

/// Wrapped, selectable monospace text in a box.
pub fn code(ui: &mut Ui, text: &str) {
    let palette = Palette::of(ui);
    let frame = Frame::new().fill(palette.canvas).stroke((1.0, palette.border)).corner_radius(5);
    frame.inner_margin(7).show(ui, |ui| {
        ui.set_width(ui.available_width());
        ui.add(Label::new(RichText::new(text).monospace().size(theme::SMALL_SIZE)).wrap());
    });
}

pub fn copy_button(ui: &mut Ui, label: &str, text: impl FnOnce() -> String) -> Option<Action> {
    ui.add(Button::new(RichText::new(label).small())).clicked().then(|| Action::Copy(text()))
}

/// The one button that a view most expects to be pressed.
pub fn primary_button(ui: &mut Ui, label: &str) -> Response {
    let palette = Palette::of(ui);
    let text = RichText::new(label).font(theme::bold(theme::BODY_SIZE)).color(palette.on_accent);
    ui.add(Button::new(text).fill(palette.accent).min_size(egui::vec2(64.0, 0.0)))
}

/// A frameless button that shows a symbol. `label` is its tooltip and its name for screen readers.
pub fn icon_button(ui: &mut Ui, icon: &str, label: &str) -> Response {
    let response = ui.add(Button::new(icon).frame_when_inactive(false)).on_hover_text(label);
    name(ui, &response, label);
    response
}

/// A one-line text field. `label` is its name for screen readers and tests.
pub fn text_field(ui: &mut Ui, text: &mut String, label: &str, hint: &str, width: f32) -> Response {
    let hint = RichText::new(hint).color(Palette::of(ui).faint);
    let field = egui::TextEdit::singleline(text).hint_text(hint).margin(Margin::symmetric(6, 3));
    let response = ui.add(field.id_salt(label).desired_width(width));
    name(ui, &response, label);
    response
}

/// Whether Enter was just pressed in this text field.
pub fn submitted(ui: &Ui, field: &Response) -> bool {
    field.lost_focus() && ui.input(|input| input.key_pressed(egui::Key::Enter))
}

/// Names a widget for screen readers and tests.
pub fn name(ui: &Ui, widget: &Response, label: &str) {
    ui.ctx().accesskit_node_builder(widget.id, |node| node.set_label(label));
}

/// Stands in for a view that has nothing to show: what is missing, and what to do about it.
pub fn empty_state(ui: &mut Ui, headline: &str, advice: &str) {
    ui.vertical_centered(|ui| {
        ui.add_space(ui.available_height() * 0.3);
        ui.set_max_width(ui.available_width().min(520.0));
        ui.heading(headline);
        ui.weak(advice);
        ui.add_space(8.0);
    });
}
