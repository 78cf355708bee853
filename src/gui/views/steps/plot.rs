//! The module's instruction count over all steps, with changes and plugins' steps marked.

use egui::{Color32, Mesh, Painter, Rangef, Rect};

use crate::analysis::navigate::Matches;
use crate::gui::state::theme::Palette;
use crate::model::pipeline::OriginKind;
use crate::model::trace::check::Check;
use crate::model::trace::{Outcome, Trace};

/// About one for each pixel of a wide window.
const MAX_BARS: usize = 1200;
/// The height of the strips above and below the curve.
const MARK_HEIGHT: f32 = 4.0;

/// A stretch of steps.
#[derive(Clone, Copy, Default)]
struct Bar {
    instructions: u32,
    changes: u32,
    matches: bool,
    /// Whether a step crashed, or was found wrong.
    is_faulty: bool,
    /// Who added a pass here, if not LLVM. A plugin outranks the others.
    origin: Option<OriginKind>,
}

pub struct Plot {
    bars: Vec<Bar>,
    pub step_count: u32,
}

impl Plot {
    pub fn new(trace: &Trace, matches: &Matches) -> Self {
        let step_count = trace.step_count();
        let mut bars = vec![Bar::default(); MAX_BARS.min(step_count as usize)];
        let length = bars.len() as u64;
        let index = |number: u32| (u64::from(number - 1) * length / u64::from(step_count)) as usize;
        for step in trace.steps() {
            let bar = &mut bars[index(step.number)];
            bar.instructions = bar.instructions.max(step.module_instructions);
            bar.is_faulty |= step.outcome == Outcome::Crashed
                || trace.checks.get(&step.number).is_some_and(Check::is_wrong);
            if step.origin().kind.is_added() && bar.origin != Some(OriginKind::Plugin) {
                bar.origin = Some(step.origin().kind);
            }
        }
        matches.steps.iter().for_each(|&step| bars[index(step)].matches = true);
        matches.changes.iter().for_each(|&step| bars[index(step)].changes += 1);
        Self { bars, step_count }
    }

    /// The step at a place across the plot.
    pub fn step_at(&self, across: Rangef, x: f32) -> u32 {
        let share = (x - across.min) / across.span();
        ((share * self.step_count as f32) as u32 + 1).min(self.step_count)
    }

    pub fn position(&self, across: Rangef, step: u32) -> f32 {
        across.min + across.span() * ((step as f32 - 0.5) / self.step_count as f32).min(1.0)
    }

    pub fn paint(&self, painter: &Painter, place: Rect, palette: &Palette) {
        let most = |value: fn(&Bar) -> u32| self.bars.iter().map(value).max().unwrap_or(0).max(1) as f32;
        let (most_instructions, most_changes) = (most(|bar| bar.instructions), most(|bar| bar.changes));
        let curve = place.y_range().shrink(MARK_HEIGHT + 2.0);
        let width = place.width() / self.bars.len() as f32;
        let mut mesh = Mesh::default();
        for (index, bar) in self.bars.iter().enumerate() {
            let left = place.left() + index as f32 * width;
            let mut fill = |top: f32, height: f32, least_width: f32, colour: Color32| {
                let size = egui::vec2(width.max(least_width), height);
                mesh.add_colored_rect(Rect::from_min_size(egui::pos2(left, top), size), colour);
            };
            let height = curve.span() * bar.instructions as f32 / most_instructions;
            let wash = |colour, strength| palette.canvas.lerp_to_gamma(colour, strength);
            let ink = if bar.matches { palette.accent } else { palette.strong_border };
            fill(curve.max - height, height, if bar.matches { 1.0 } else { 0.0 }, wash(ink, 0.28));
            fill(curve.max - height, 1.0, 0.0, ink);
            if bar.changes > 0 {
                let strength = 0.35 + 0.65 * bar.changes as f32 / most_changes;
                fill(place.bottom() - MARK_HEIGHT, MARK_HEIGHT, 1.0, wash(palette.good, strength));
            }
            if let Some(origin) = bar.origin {
                fill(place.top(), MARK_HEIGHT, 2.0, palette.origin(origin));
            }
            if bar.is_faulty {
                fill(place.top(), place.height(), 2.0, palette.error);
            }
        }
        painter.add(mesh);
    }
}
