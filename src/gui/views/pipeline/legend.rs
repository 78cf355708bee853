//! The line under the graph that says what its shapes and colours mean.

use egui::{RichText, Sense, Ui, Vec2, vec2};

use super::heat::HeatScale;
use super::paint::Brush;
use crate::analysis::describe;
use crate::analysis::graph::figure::{self, Ink, Paint, Shape};
use crate::analysis::graph::geometry::{Rect, point};
use crate::analysis::graph::label::Mark;
use crate::gui::state::Shown;
use crate::gui::widgets::camera::Camera;
use crate::model::pipeline::{NodeKind, OriginKind};
use crate::model::trace::Run;

const SAMPLE: Rect = Rect { left: 0.0, top: 0.0, width: 22.0, height: 12.0 };
const ORIGINS: [(OriginKind, &str); 4] = [
    (OriginKind::Target, "target"),
    (OriginKind::Plugin, "plugin"),
    (OriginKind::Static, "static plugin"),
    (OriginKind::Option, "added by option"),
];

const MLIR_ORIGINS: [(OriginKind, &str); 2] =
    [(OriginKind::Plugin, "plugin"), (OriginKind::Host, "the compiler's own")];

pub fn show(ui: &mut Ui, shown: &Shown, run: &Run, heat: Option<HeatScale>) {
    ui.spacing_mut().interact_size.y = 14.0;
    ui.spacing_mut().item_spacing = vec2(4.0, 2.0);
    ui.horizontal_wrapped(|ui| {
        for (used, text) in [(false, "empty site"), (true, "used site")]
            .into_iter()
            .filter(|_| !run.is_imported() && !run.is_mlir())
        {
            entry(ui, shown, text, SAMPLE.width, |brush| brush.shape(&figure::site_pill(SAMPLE, used)));
        }
        let card = |idle| figure::pass_card(SAMPLE, OriginKind::Llvm, 1, idle);
        let passes: &[_] = match run.steps.is_empty() {
            _ if heat.is_some() => &[],
            true => &[(false, "pass")],
            false => &[
                (false, "changed the IR"),
                (true, if run.is_imported() { "no change seen" } else { "changed nothing" }),
            ],
        };
        for &(idle, text) in passes {
            entry(ui, shown, text, SAMPLE.width, |brush| brush.shape(&card(idle)));
        }
        for (colour, text) in heat.map(|scale| scale.samples(shown.palette)).unwrap_or_default() {
            entry(ui, shown, &text, SAMPLE.width, |brush| {
                brush.shape(&card(false));
                brush.refill(&card(false), colour);
            });
        }
        if run.is_imported() {
            ui.label(RichText::new(describe::LOG_LIMITS).small().weak());
        }
        let origins: &[_] = if run.is_mlir() { &MLIR_ORIGINS } else { &ORIGINS };
        for &(origin, text) in origins.iter().filter(|_| !run.is_imported()) {
            let mark: Shape =
                figure::mark(Mark::Origin(origin), point(4.0, 6.0), Paint(Ink::Origin(origin), 1.0));
            entry(ui, shown, text, 8.0, |brush| brush.shape(&mark));
        }
        if shown.step().is_some_and(|step| Some(step.node) != shown.selection.node) {
            entry(ui, shown, "current step", SAMPLE.width, |brush| {
                let radius = figure::radius(NodeKind::Pass);
                brush.ring(brush.camera.rect(SAMPLE).shrink(3.0), radius, shown.palette.good);
            });
        }
    });
}

fn entry(ui: &mut Ui, shown: &Shown, text: &str, width: f32, sample: impl FnOnce(Brush)) {
    let (area, _) = ui.allocate_exact_size(vec2(width, SAMPLE.height), Sense::hover());
    let camera = Camera { area, zoom: 1.0, offset: Vec2::ZERO };
    sample(Brush { painter: ui.painter(), camera, palette: shown.palette, strength: 1.0 });
    ui.add(egui::Label::new(RichText::new(text).small().weak()).extend().selectable(false));
    ui.add_space(8.0);
}
