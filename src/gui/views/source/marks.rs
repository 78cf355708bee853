//! The marks in the source's margin, and the colours that tie a line to its code.

use egui::{Align, Align2, Color32, FontId, Rect, RichText, Sense, Ui, vec2};

use crate::analysis::source::{Heat, Kind};
use crate::base::text::percent;
use crate::gui::state::theme::{self, Palette};
use crate::gui::widgets::rows::cell;

pub const MARK_WIDTH: f32 = 16.0;

pub struct Mark {
    sign: &'static str,
    pub colour: Color32,
    pub title: &'static str,
    /// What was missed is filled, so that it stands out without its colour too.
    is_filled: bool,
}

pub fn mark(kind: Kind, palette: &Palette) -> Mark {
    let (sign, colour, title) = match kind {
        Kind::NotVectorized => ("V", palette.error, "not vectorised"),
        Kind::NotInlined => ("I", palette.error, "not inlined"),
        Kind::CheckRemains => ("!", palette.warning, "check remains"),
        Kind::Scalarized => ("S", palette.warning, "one element at a time"),
        Kind::LibraryCall => ("C", palette.warning, "library call"),
        Kind::IndirectCall => ("C", palette.warning, "indirect call"),
        Kind::LoadRemains => ("L", palette.warning, "load remains"),
        Kind::CopyRemains => ("M", palette.warning, "copy remains"),
        Kind::Spills => ("R", palette.warning, "spills"),
        Kind::Vectorized => ("V", palette.good, "vectorised"),
        Kind::Inlined => ("I", palette.good, "inlined"),
        Kind::Unrolled => ("U", palette.good, "unrolled"),
        Kind::Removed => ("−", palette.accent, "removed"),
        Kind::VariableLost => ("?", palette.plugin, "variable lost"),
        Kind::Moved => ("↕", palette.weak, "moved"),
        Kind::Added => ("+", palette.weak, "added"),
        Kind::LocationLost => ("?", palette.weak, "location lost"),
        Kind::HotCode => ("H", palette.accent, "hot code"),
        Kind::Remark => ("i", palette.weak, "remark"),
    };
    Mark { sign, colour, title, is_filled: kind.is_miss() }
}

impl Mark {
    pub fn paint(&self, ui: &Ui, centre: egui::Pos2) {
        let palette = Palette::of(ui);
        let (fill, ink) = if self.is_filled {
            (self.colour, palette.on_accent)
        } else {
            (palette.tint(self.colour), self.colour)
        };
        ui.painter().rect_filled(Rect::from_center_size(centre, vec2(MARK_WIDTH - 2.0, 14.0)), 4, fill);
        ui.painter().text(centre, Align2::CENTER_CENTER, self.sign, theme::bold(10.5), ink);
    }

    pub fn show(&self, ui: &mut Ui) {
        let (place, _) = ui.allocate_exact_size(vec2(MARK_WIDTH, 16.0), Sense::hover());
        self.paint(ui, place.center());
    }
}

pub fn legend(ui: &mut Ui, kinds: &[Kind]) {
    ui.horizontal(|ui| {
        (ui.spacing_mut().interact_size.y, ui.spacing_mut().item_spacing.x) = (14.0, 3.0);
        for &kind in kinds {
            let mark = mark(kind, Palette::of(ui));
            if ui.available_width() > 100.0 {
                mark.show(ui);
                ui.label(RichText::new(mark.title).small().weak());
                ui.add_space(8.0);
            }
        }
    });
}

/// A stripe and a wash in the line's colour. Neighbouring lines differ.
pub fn paint_line_colour(ui: &Ui, row: Rect, line: u32, is_selected: bool) {
    let palette = Palette::of(ui);
    let colours =
        [palette.target, palette.site, palette.plugin, palette.good, palette.option, palette.warning];
    let colour = if is_selected { palette.accent } else { colours[line as usize % colours.len()] };
    ui.painter().rect_filled(
        row.with_max_x(row.left() + 4.0),
        0,
        colour.gamma_multiply(if is_selected { 1.0 } else { 0.7 }),
    );
    if !is_selected {
        ui.painter().rect_filled(row, 0, colour.gamma_multiply(0.055));
    }
}

/// The width of the margin for shares, which a pane has only with a profile.
pub fn heat_width(heat: &Heat) -> f32 {
    if heat.profile.is_some() { 40.0 } else { 0.0 }
}

/// Paints a row's share into that margin, and returns the rest of the row.
pub fn paint_heat(ui: &Ui, row: Rect, heat: &Heat, share: f64) -> Rect {
    let (margin, rest) = row.split_left_right_at_x(row.left() + heat_width(heat));
    if share >= 0.0005 && margin.width() > 0.0 {
        let palette = Palette::of(ui);
        ui.painter().rect_filled(margin, 0, palette.heat_wash(share));
        let ink = if share >= 0.01 { palette.text } else { palette.weak };
        cell(
            ui,
            margin.shrink2(vec2(3.0, 0.0)),
            Align::Max,
            &percent(share),
            FontId::proportional(theme::SMALL_SIZE),
            ink,
        );
    }
    rest
}
