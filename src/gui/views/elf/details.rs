//! One object in the Details panel.

use egui::{RichText, Sense, Ui, vec2};

use super::bits::{self, Strip};
use crate::base::text::{self, printable};
use crate::elf::flags;
use crate::gui::state::Shown;
use crate::gui::state::action::Action;
use crate::gui::state::session::Focus;
use crate::gui::state::theme::Palette;
use crate::gui::state::wording::for_window;
use crate::gui::widgets;
use crate::model::finding::Place;
use crate::model::object::{Header, Object};
use crate::model::recipe::{Driver, LtoMode};

pub fn summary(ui: &mut Ui, object: &Object) {
    widgets::title(ui, &printable(object.target.as_ref().unwrap_or(&object.name)));
    if object.target.is_some() {
        ui.weak(printable(&object.name));
    }
    let llvm = object.llvm.as_deref();
    let made = [
        ("LTO", object.lto.map(LtoMode::name)),
        ("Driver", object.driver.map(Driver::name)),
        ("LLVM", llvm),
        ("Trace", object.trace.as_deref()),
    ];
    for (name, value) in made {
        value.into_iter().for_each(|value| widgets::fact(ui, name, printable(value)));
    }
    if let Some(header) = &object.header {
        widgets::fact(ui, "Machine", header.machine_name().text());
        widgets::fact(ui, "Format", format!("{}-bit, {}", header.class, header.byte_order_name()));
        widgets::fact(ui, "OS/ABI", header.osabi_name().text());
        widgets::fact(ui, "Type", header.type_name().text());
        let counts =
            [text::count(object.sections.len(), "section"), text::count(object.symbols.len(), "symbol")];
        widgets::fact(ui, "Holds", counts.join(", "));
    }
}

/// The objects that share a column.
pub fn alike(ui: &mut Ui, shown: &Shown, objects: &[usize]) -> Option<Action> {
    objects.get(1)?;
    widgets::section(ui, &format!("{} agree", text::count(objects.len(), "object")));
    let (area, mut chosen) = (egui::ScrollArea::vertical().id_salt("alike").max_height(140.0), None);
    area.show_rows(ui, ui.spacing().interact_size.y, objects.len(), |ui, rows| {
        for &index in &objects[rows] {
            let name = printable(shown.trace.objects.get(index).map_or("", |object| object.title().0));
            if ui.selectable_label(shown.selection.object == Some(index), name).clicked() {
                chosen = Some(Action::SelectObject(Some(index)));
            }
        }
    });
    chosen
}

/// The findings that are about this column.
pub fn findings(ui: &mut Ui, shown: &Shown, column: usize) -> Option<Action> {
    let mut action = None;
    for (index, finding) in shown.trace.findings.iter().enumerate() {
        if finding.place == Some(Place::Object(column)) {
            ui.add_space(8.0);
            widgets::badge(ui, &finding.code.to_string(), shown.palette.severity(finding.severity));
            ui.label(for_window(&finding.message));
            if ui.link("Fix and evidence").clicked() {
                action = Some(Action::Focus(Some(Focus::Finding(index))));
            }
        }
    }
    action
}

pub fn contents(ui: &mut Ui, object: &Object) -> Option<Action> {
    for damage in &object.damage {
        ui.colored_label(Palette::of(ui).error, printable(damage));
    }
    if let Some(header) = &object.header {
        e_flags(ui, header);
    }
    let error = object.error.as_ref()?;
    widgets::section(ui, "No ELF header");
    widgets::code(ui, &printable(error));
    widgets::copy_button(ui, "Copy", || error.clone())
}

fn e_flags(ui: &mut Ui, header: &Header) {
    let (palette, fields) = (Palette::of(ui), flags::fields(header));
    widgets::section(ui, "Flags");
    ui.monospace(format!("e_flags = {:#x}", header.flags));
    let (response, painter) = ui.allocate_painter(vec2(ui.available_width(), bits::HEIGHT), Sense::hover());
    let strip = Strip { fields: &fields, differing: 0, rect: response.rect };
    strip.paint(&painter, palette);
    strip.explain(response);
    if fields.is_empty() {
        ui.weak("No flag is set, and passlens knows none for this machine.");
    }
    for (index, field) in fields.iter().enumerate() {
        ui.add_space(2.0);
        ui.scope(|ui| {
            ui.spacing_mut().item_spacing.y = 1.0;
            ui.spacing_mut().interact_size.y = 0.0;
            ui.horizontal_wrapped(|ui| {
                ui.colored_label(bits::colour(palette, index, field), field.name);
                ui.label(&field.meaning);
            });
            let raw = format!("[{}]  mask {:#x}, value {:#x}", field.bit_range(), field.mask, field.value);
            ui.label(RichText::new(raw).small().weak());
        });
    }
}
