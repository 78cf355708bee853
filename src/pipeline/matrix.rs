//! Extension points against the named pipelines and their levels, for one target.

use serde::Serialize;

use super::{NodeId, NodeKind, Origin, Pipeline};
use crate::recipe::Level;

pub struct Matrix {
    /// As a run names it.
    pub target: String,
    /// All that this LLVM has, whether or not a pipeline reaches them.
    pub extension_points: Vec<String>,
    /// By pipeline, then by level.
    pub columns: Vec<Column>,
}

/// One named pipeline at one level.
pub struct Column {
    pub name: &'static str,
    pub level: Level,
    /// Its graph, or why there is none.
    pub pipeline: Result<Pipeline, String>,
}

/// What one pipeline has of one extension point: the passes at each site, in pipeline order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cell {
    pub sites: Vec<Vec<Added>>,
}

/// A pass that a callback put at a site.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Added {
    pub name: String,
    pub origin: Origin,
}

impl Column {
    /// As `--passes` takes it: `thinlto<O2>`.
    pub fn text(&self) -> String {
        format!("{}<{}>", self.name, self.level.name())
    }

    pub fn cell(&self, extension_point: &str) -> Cell {
        let Ok(pipeline) = &self.pipeline else { return Cell::default() };
        let added = |id| {
            let node = pipeline.node(id);
            Added { name: node.name.clone(), origin: node.origin.clone() }
        };
        let mut sites = pipeline.find(NodeId::ROOT, NodeKind::Site);
        sites.retain(|&site| pipeline.node(site).name == extension_point);
        let passes = |site| pipeline.find(site, NodeKind::Pass).into_iter().map(added).collect();
        Cell { sites: sites.into_iter().map(passes).collect() }
    }
}
