//! The bar at the bottom of the window: buttons that step, the place, and a plot to scrub.

use egui::{Align, Button, FontId, Rect, RichText, Sense, Ui, WidgetInfo, vec2};

use super::breakpoints::Breakpoints;
use super::filter::Found;
use crate::analysis::motion::Motion;
use crate::base::text::{count, number, printable};
use crate::gui::state::{Shown, theme};
use crate::gui::widgets;
use crate::gui::widgets::rows::cell;

const HEIGHT: f32 = 40.0;

/// A symbol, a name and a key.
const BUTTONS: [(Motion, &str, &str, &str); 8] = [
    (Motion::First, "|◀", "First step", "Home"),
    (Motion::PreviousChange, "◀◀", "Previous change", "Shift+←"),
    (Motion::Previous, "◀", "Previous step", "←"),
    (Motion::Next, "▶", "Next step", "→"),
    (Motion::NextChange, "▶▶", "Next change", "Shift+→"),
    (Motion::Last, "▶|", "Last step", "End"),
    (Motion::Over, "Over", "Step over nested managers", "O"),
    (Motion::Out, "Out", "Step out of the manager", "U"),
];

/// Returns a step to select.
pub fn show(ui: &mut Ui, shown: &Shown, found: Option<&Found>, breakpoints: &mut Breakpoints) -> Option<u32> {
    let hits = breakpoints.hits(ui, shown);
    let layout = egui::Layout::left_to_right(Align::Center);
    let bar = |ui: &mut Ui| {
        ui.set_min_height(HEIGHT);
        let pressed = buttons(ui, shown, found);
        ui.add_space(6.0);
        let pressed = pressed.or(breakpoints.buttons(ui, shown, &hits));
        let width = (ui.available_width() * 0.3).min(340.0);
        let (place, response) = ui.allocate_exact_size(vec2(width, HEIGHT), Sense::hover());
        let [position, title] = caption(shown, found);
        response
            .widget_info(|| WidgetInfo::labeled(egui::Role::Label, true, format!("{position} · {title}")));
        let (top, bottom) = place.shrink2(vec2(10.0, 3.0)).split_top_bottom_at_fraction(0.5);
        cell(ui, top, Align::Min, &position, FontId::proportional(12.0), shown.palette.weak);
        cell(ui, bottom, Align::Min, &title, theme::bold(12.0), shown.palette.text);
        pressed.or(found.and_then(|found| scrubber(ui, shown, found, &hits.steps)))
    };
    ui.allocate_ui_with_layout(vec2(ui.available_width(), HEIGHT), layout, bar).inner
}

fn buttons(ui: &mut Ui, shown: &Shown, found: Option<&Found>) -> Option<u32> {
    ui.spacing_mut().item_spacing.x = 3.0;
    let mut pressed = None;
    for (motion, symbol, name, key) in BUTTONS {
        if motion == Motion::Over {
            ui.add_space(6.0);
        }
        let target = found.and_then(|found| found.matches.go(shown.trace, shown.selection.step, motion));
        let button = Button::new(RichText::new(symbol).size(12.0)).min_size(vec2(32.0, 26.0));
        let response = ui.add_enabled(target.is_some(), button).on_hover_text(format!("{name} ({key})"));
        widgets::name(ui, &response, name);
        if response.clicked() {
            pressed = target;
        }
    }
    pressed
}

fn caption(shown: &Shown, found: Option<&Found>) -> [String; 2] {
    let total = shown.trace.step_count();
    let filtered = found.filter(|found| found.is_filtered).map(|found| found.matches.steps.len());
    let filtered = filtered.map(|kept| format!(", {} in the filter", number(kept))).unwrap_or_default();
    match shown.step() {
        Some(step) => {
            let stage = step.run.lto.map(|_| format!(" · {}, {}", step.run.stage(), step.run.module));
            let position = format!("step {} of {}{filtered}", number(step.number), number(total));
            [position + &stage.unwrap_or_default(), step.title()]
        }
        None => [count(total, "step") + &filtered, "No step selected".into()],
    }
}

fn scrubber(ui: &mut Ui, shown: &Shown, found: &Found, hits: &[u32]) -> Option<u32> {
    let (plot, palette) = (&found.plot, shown.palette);
    let (frame, response) =
        ui.allocate_exact_size(vec2(ui.available_width(), HEIGHT), Sense::CLICK | Sense::DRAG);
    response.widget_info(|| WidgetInfo::slider(true, shown.selection.step.unwrap_or(0).into(), "Timeline"));
    ui.painter().rect(frame, 4, palette.canvas, (1.0, palette.border), egui::StrokeKind::Inside);
    let place = frame.shrink2(vec2(4.0, 2.0));
    plot.paint(ui.painter(), place, palette);
    let cursor = |step: u32, width: f32, colour| {
        let centre = egui::pos2(plot.position(place.x_range(), step), frame.center().y);
        ui.painter().rect_filled(Rect::from_center_size(centre, vec2(width, HEIGHT)), 1, colour);
    };
    // Thousands of hits would be as many dots on top of each other.
    let mut later = hits;
    while let Some(&step) = later.first() {
        let x = plot.position(place.x_range(), step);
        ui.painter().circle_filled(egui::pos2(x, frame.center().y), 2.5, palette.error);
        later =
            &later[later.partition_point(|&step| plot.position(place.x_range(), step) < x + 3.0).max(1)..];
    }
    if let Some(step) = shown.selection.step {
        cursor(step, 2.0, palette.text);
    }

    let pointer = response.interact_pointer_pos().or(response.hover_pos())?;
    let step = shown.trace.step(found.matches.nearest(plot.step_at(place.x_range(), pointer.x))?)?;
    cursor(step.number, 1.0, palette.weak);
    let is_chosen = response.is_pointer_button_down_on() || response.clicked();
    response.on_hover_ui_at_pointer(|ui| {
        ui.label(format!("Step {}: {}", number(step.number), printable(&step.title())));
        if shown.trace.runs.len() > 1 {
            ui.weak(printable(&step.run.title()));
        }
        ui.weak(format!("{} in the module", count(step.module_instructions, "instruction")));
        ui.small("Marks below: changes. Marks above: passes of plugins, the target and options. Dots: breakpoints. Red lines: crashed or wrong steps.");
    });
    Some(step.number).filter(|&number| is_chosen && shown.selection.step != Some(number))
}
