//! Small widgets that several views use.

pub mod async_query;
pub mod camera;
pub mod command;
pub mod editor;
pub mod finding;
pub mod ir_line;
pub mod list;
pub mod modal;
pub mod notices;
pub mod rows;
pub mod scroll;
pub mod sidebar_rows;
pub mod table;

use egui::{
    Align, Button, Color32, Frame, Label, Layout, Margin, Response, RichText, ScrollArea, Ui, WidgetText,
};

use super::state::action::Action;
use super::state::theme::{self, Palette};
use super::state::wording::for_window;
use crate::model::pipeline::{Origin, OriginKind};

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
    let galley =
        ui.painter().layout_no_wrap(text.into(), egui::FontId::proportional(theme::SMALL_SIZE), colour);
    let padding = egui::vec2(6.0, 2.0);
    let (rect, response) = ui.allocate_exact_size(galley.size() + 2.0 * padding, egui::Sense::hover());
    response.widget_info(|| egui::WidgetInfo::labeled(egui::Role::Label, true, text));
    ui.painter().rect_filled(rect, 8, Palette::of(ui).tint(colour));
    ui.painter().galley(rect.min + padding, galley, colour);
    response
}

pub fn origin_badge(ui: &mut Ui, origin: &Origin) -> Response {
    let text = match origin.kind {
        OriginKind::Llvm => origin.name.clone(),
        OriginKind::Unknown => "origin unknown".into(),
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
    code_frame(ui, |ui| ui.add(code_label(text).wrap()));
}

/// For code whose line breaks matter. It scrolls sideways.
pub fn unwrapped_code(ui: &mut Ui, text: &str) {
    code_frame(ui, |ui| {
        egui::ScrollArea::horizontal().id_salt(text).show(ui, |ui| ui.add(code_label(text).extend())).inner
    });
}

/// A unified diff, without the lines that only `patch` needs.
pub fn patch(ui: &mut Ui, patch: &str) {
    let (palette, mut job) = (Palette::of(ui), egui::text::LayoutJob::default());
    for line in patch.lines().filter(|line| !line.starts_with("--- a/") && !line.starts_with("@@ ")) {
        let (text, color, background) = match line.as_bytes() {
            _ if let Some(name) = line.strip_prefix("+++ b/") => (name, palette.weak, Color32::TRANSPARENT),
            [b'+', ..] => (line, palette.text, palette.added_word),
            [b'-', ..] => (line, palette.text, palette.removed_word),
            _ => (line, palette.weak, Color32::TRANSPARENT),
        };
        let format = egui::TextFormat {
            background,
            // Or the next line's background would hide underscores.
            expand_bg: 0.0,
            line_height: Some(theme::SMALL_SIZE + 4.0),
            ..egui::TextFormat::simple(egui::FontId::monospace(theme::SMALL_SIZE), color)
        };
        job.append(
            &format!("{}{}", if job.is_empty() { "" } else { "\n" }, crate::base::text::printable(text)),
            0.0,
            format,
        );
    }
    code_frame(ui, |ui| ui.add(Label::new(job).wrap()));
}

fn code_label(text: &str) -> Label {
    Label::new(RichText::new(text).monospace().size(theme::SMALL_SIZE))
}

fn code_frame(ui: &mut Ui, contents: impl FnOnce(&mut Ui) -> Response) {
    let palette = Palette::of(ui);
    let frame = Frame::new().fill(palette.canvas).stroke((1.0, palette.border)).corner_radius(5);
    frame.inner_margin(7).show(ui, |ui| {
        ui.set_width(ui.available_width());
        contents(ui);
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
    let field = egui::TextEdit::singleline(text).hint_text(hint).margin(Margin::symmetric(6, 3));
    // A hint takes the weak colour, which is too strong to tell from typed text.
    let faint = Palette::of(ui).faint;
    let weak = ui.visuals_mut().weak_text_color.replace(faint);
    let response = ui.add(field.id_salt(label).desired_width(width));
    ui.visuals_mut().weak_text_color = weak;
    name(ui, &response, label);
    response
}

/// A text field that takes the keyboard. Focus comes a frame late, so it also takes what is typed until then.
pub fn focused_field(ui: &mut Ui, text: &mut String, label: &str, hint: &str, width: f32) -> Response {
    let field = text_field(ui, text, label, hint, width);
    if !field.has_focus() && !field.lost_focus() {
        ui.input_mut(|input| {
            let typed = input.events.extract_if(.., |event| matches!(event, egui::Event::Text(_)));
            text.extend(
                typed.filter_map(|event| if let egui::Event::Text(part) = event { Some(part) } else { None }),
            );
        });
        focus_at_end(ui, &field, text);
        ui.ctx().request_repaint();
    }
    field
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
        ui.weak(for_window(advice));
        ui.add_space(8.0);
    });
}

/// A row of a fixed width, so that what is in it can be cut short.
pub fn sized<R>(ui: &mut Ui, width: f32, add: impl FnOnce(&mut Ui) -> R) -> R {
    let size = egui::vec2(width, ui.spacing().interact_size.y);
    ui.allocate_ui_with_layout(size, Layout::left_to_right(Align::Center), add).inner
}

/// Gives a text field the keyboard, with the cursor after its text.
pub fn focus_at_end(ui: &Ui, field: &Response, text: &str) {
    focus_on(ui, field, [text.chars().count(); 2]);
}

/// The same, with a file's name selected up to its extension.
pub fn focus_on_name(ui: &Ui, field: &Response, name: &str) {
    focus_on(ui, field, [0, name.rsplit_once('.').map_or(name, |(stem, _)| stem).chars().count()]);
}

fn focus_on(ui: &Ui, field: &Response, ends: [usize; 2]) {
    field.request_focus();
    let mut state = egui::TextEdit::load_state(ui.ctx(), field.id).unwrap_or_default();
    let [start, end] = ends.map(egui::text::CCursor::new);
    state.cursor.set_char_range(Some(egui::text::CCursorRange::two(start, end)));
    state.store(ui.ctx(), field.id);
}

/// An icon button that opens a menu.
pub fn icon_menu(ui: &mut Ui, icon: &str, label: &str, items: impl FnOnce(&mut Ui)) {
    egui::Popup::menu(&icon_button(ui, icon, label)).show(|ui| {
        ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
        egui::ScrollArea::vertical().max_height(ui.spacing().combo_height).show(ui, items);
    });
}

/// A menu takes the borders from its widgets, and an empty checkbox would hardly show.
pub fn outline_checkboxes(ui: &mut Ui) {
    ui.visuals_mut().widgets.inactive.bg_stroke = egui::Stroke::new(1.0, Palette::of(ui).strong_border);
}

/// Shows that work goes on. A spinner would repaint at full rate, and so take a core from LLVM
/// where the window is drawn in software.
pub fn busy_dots(ui: &mut Ui, height: f32) -> Response {
    const BEAT_SECONDS: f32 = 0.4;
    let (rect, response) = ui.allocate_exact_size(egui::vec2(height * 1.8, height), egui::Sense::hover());
    let (palette, beat) = (Palette::of(ui), (ui.input(|input| input.time) as f32 / BEAT_SECONDS) as i32);
    for dot in 0..3 {
        let centre = rect.center() + egui::vec2((dot - 1) as f32 * height * 0.6, 0.0);
        let colour = if beat % 3 == dot { palette.accent } else { palette.strong_border };
        ui.painter().circle_filled(centre, height * 0.18, colour);
    }
    ui.ctx().request_repaint_after_secs(BEAT_SECONDS);
    response
}

pub fn panel_frame(ui: &Ui, x: i8, y: i8) -> Frame {
    Frame::new().fill(Palette::of(ui).panel).inner_margin(Margin::symmetric(x, y))
}

/// The scroll bar floats in the margin, clear of the contents.
pub fn scrolling(ui: &mut Ui, add: impl FnOnce(&mut Ui)) {
    ScrollArea::vertical().auto_shrink(false).show(ui, |ui| {
        Frame::new().inner_margin(Margin { left: 12, right: 12, top: 0, bottom: 12 }).show(ui, add);
    });
}

/// What stands between backquotes is set as code.
pub fn prose(ui: &Ui, text: &str) -> egui::text::LayoutJob {
    let (mut job, palette) = (egui::text::LayoutJob::default(), Palette::of(ui));
    for (index, piece) in crate::base::text::printable(text).split('`').enumerate() {
        let format = match index % 2 {
            0 => egui::TextFormat::simple(egui::FontId::proportional(theme::BODY_SIZE), palette.text),
            _ => egui::TextFormat::simple(egui::FontId::monospace(theme::CODE_SIZE), palette.syntax.global),
        };
        job.append(piece, 0.0, egui::TextFormat { valign: egui::Align::Center, ..format });
    }
    job
}
