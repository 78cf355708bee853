//! Pipelines as a text tree, DOT, SVG and JSON.

pub mod dot;
mod report;
pub mod svg;
mod tree;

use super::figure::{Ink, Paint};
use crate::base::text;
use crate::model::pipeline::{NodeId, NodeKind, Origin, OriginKind};
use crate::model::trace::Run;
pub use report::Report;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Text, a line for each node
    #[default]
    Tree,
    /// For Graphviz
    Dot,
    /// A picture, laid out as in the window
    Svg,
}

/// The runs' pipelines as one document. Only a tree uses `colour`, for a terminal.
pub fn export(runs: &[Run], format: Format, colour: bool) -> String {
    match format {
        Format::Tree => runs.iter().map(|run| tree::tree(run, colour)).collect::<Vec<_>>().join("\n"),
        Format::Dot => dot::dot(runs),
        Format::Svg => svg::svg(runs),
    }
}

/// `115 passes, 14 sites (1 used)`.
pub fn summary(run: &Run) -> String {
    let passes = run.pipeline.find(NodeId::ROOT, NodeKind::Pass).len();
    if run.is_mlir() {
        return text::count(passes, "pass");
    }
    let sites = run.pipeline.find(NodeId::ROOT, NodeKind::Site);
    let used = sites.iter().filter(|&&site| !run.pipeline.children(site).is_empty()).count();
    let used = if sites.is_empty() { String::new() } else { format!(" ({used} used)") };
    format!("{}, {}{used}", text::count(passes, "pass"), text::count(sites.len(), "site"))
}

/// `plugin tally`, `option -passes-ep-peephole`.
pub fn origin_text(origin: &Origin) -> String {
    match origin.kind {
        OriginKind::Llvm | OriginKind::Unknown => origin.name.clone(),
        OriginKind::Static => format!("static plugin {}", origin.name),
        OriginKind::Option => format!("option -{}", origin.name),
        kind => format!("{} {}", kind.name(), origin.name),
    }
}

fn title(run: &Run) -> String {
    let parts = [run.pipeline_name(), &run.target, &run.module, &run.stage()].map(String::from);
    let parts: Vec<_> = parts.into_iter().filter(|part| !part.is_empty()).collect();
    one_line(&format!("{}: {}", parts.join(", "), summary(run)))
}

/// Users' text without control characters or line breaks.
fn one_line(text: &str) -> String {
    text::one_line(text).replace('\t', "\\09")
}

/// `#rrggbb`, on white paper.
fn hex(Paint(ink, amount): Paint) -> String {
    let colour: u32 = match ink {
        Ink::Background | Ink::Card => 0xffffff,
        Ink::Text | Ink::Origin(OriginKind::Llvm | OriginKind::Unknown) => 0x1b2230,
        Ink::Frame => 0x4f6385,
        Ink::Site => 0xa85a00,
        Ink::Origin(OriginKind::Target) => 0x08787a,
        Ink::Origin(OriginKind::Plugin) => 0x8a35d1,
        Ink::Origin(OriginKind::Static | OriginKind::Host) => 0x5a6f12,
        Ink::Origin(OriginKind::Option) => 0xbf2a78,
    };
    let [_, red, green, blue] =
        colour.to_be_bytes().map(|full| (255.0 - f32::from(255 - full) * amount) as u8);
    format!("#{red:02x}{green:02x}{blue:02x}")
}
