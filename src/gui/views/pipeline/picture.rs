//! Lays a run's graph out, off the window's thread, at a scale that suits the canvas.

use std::collections::BTreeSet;
use std::sync::Arc;

use egui::{FontId, Ui, Vec2};

use crate::analysis::graph::layout::{Layout, Options, Placed};
use crate::gui::state::Shown;
use crate::gui::state::jobs::Computed;
use crate::model::pipeline::{NodeId, Pipeline};

/// A small graph grows no more than this to fill the canvas.
const MAX_FIT: f32 = 1.25;
const FIT_STEP: f32 = 0.025;

/// The zoom at which the rows are as wide as the canvas.
#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    /// The largest that shows the whole graph, but no smaller than `least`.
    Fit {
        least: f32,
    },
    Fixed(f32),
}

#[derive(Clone, PartialEq)]
pub struct Request {
    pub room: Vec2,
    pub scale: Scale,
    pub folded: BTreeSet<NodeId>,
    pub parameters: bool,
}

pub struct Picture {
    /// The trace's generation and the run's index.
    pub source: (u64, usize),
    pub request: Request,
    pub pipeline: Pipeline,
    pub layout: Layout,
    pub zoom: f32,
}

impl Picture {
    pub fn placed(&self, id: NodeId) -> Option<&Placed> {
        self.layout.nodes.iter().find(|placed| placed.id == id)
    }

    /// The node, or else the folded one that hides it.
    pub fn stand_in(&self, id: NodeId) -> Option<&Placed> {
        let known = id.index() < self.pipeline.node_count();
        known
            .then(|| std::iter::once(id).chain(self.pipeline.ancestors(id)).find_map(|id| self.placed(id)))?
    }
}

#[derive(Default)]
pub struct Pictures {
    computed: Computed<(u64, usize, Request), Arc<Picture>>,
    widths: Option<Arc<GlyphWidths>>,
}

impl Pictures {
    /// The newest picture, which for a frame or two may answer an earlier request.
    pub fn get(&mut self, ui: &Ui, shown: &Shown, request: Request) -> Option<Arc<Picture>> {
        let widths = self.widths.get_or_insert_with(|| Arc::new(GlyphWidths::new(ui))).clone();
        let (trace, source) = (shown.trace.clone(), (shown.generation, shown.selection.run));
        let key = (shown.revision, source.1, request.clone());
        let compute = move || {
            let pipeline = trace.runs[source.1].pipeline.clone();
            let (layout, zoom) = lay_out(&pipeline, &request, &widths);
            Arc::new(Picture { source, request, pipeline, layout, zoom })
        };
        self.computed.get(ui.ctx(), key, compute).map(|(_, picture)| picture.clone())
    }
}

fn lay_out(pipeline: &Pipeline, request: &Request, widths: &GlyphWidths) -> (Layout, f32) {
    let (mut zoom, least) = match request.scale {
        Scale::Fit { least } => (MAX_FIT, least),
        Scale::Fixed(zoom) => (zoom, zoom),
    };
    loop {
        let (folded, parameters) = (request.folded.clone(), request.parameters);
        let options = Options { width: request.room.x / zoom, folded, parameters };
        let layout = Layout::new(pipeline, &options, &|text, size| widths.measure(text) * size);
        if zoom <= least || layout.bounds().height * zoom <= request.room.y {
            return (layout, zoom);
        }
        zoom = (zoom - FIT_STEP).max(least);
    }
}

/// The widths of ASCII at font size 1, since only the window's thread can ask the fonts.
struct GlyphWidths([f32; 128]);

impl GlyphWidths {
    fn new(ui: &Ui) -> Self {
        let font = FontId::proportional(12.0);
        let printable = |code: usize| char::from((code as u8).clamp(b' ', b'~'));
        Self(ui.fonts_mut(|fonts| {
            std::array::from_fn(|code| fonts.glyph_width(&font, printable(code)) / font.size)
        }))
    }

    fn measure(&self, text: &str) -> f32 {
        text.chars().map(|c| self.0.get(c as usize).unwrap_or(&1.0)).sum()
    }
}
