//! Extension points against the named pipelines and their levels, for one target.

use std::hash::Hash;
use std::ops::Range;

use itertools::Itertools;
use serde::Serialize;

use crate::model::pipeline::{NodeId, NodeKind, Origin, OriginKind, Pipeline};
use crate::model::recipe::Level;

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
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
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

impl Cell {
    pub fn passes(&self) -> impl Iterator<Item = &Added> {
        self.sites.iter().flatten()
    }

    pub fn is_used(&self) -> bool {
        self.passes().next().is_some()
    }
}

/// An origin with more different passes than this at one point gets one line for them all.
const MAX_LINES: usize = 8;

/// A matrix as it is shown: neighbouring levels that agree in every cell share a band.
pub struct Table {
    #[cfg(feature = "gui")]
    pub target: String,
    pub bands: Vec<Band>,
    pub rows: Vec<Row>,
}

/// One pipeline at one or more levels.
pub struct Band {
    pub name: &'static str,
    pub levels: Vec<Level>,
    /// Why LLVM did not build it.
    pub problem: Option<String>,
}

pub struct Row {
    pub extension_point: String,
    /// One for each band.
    pub cells: Vec<Cell>,
    pub lines: Vec<Line>,
}

/// A pass that is added at a row's point.
pub struct Line {
    pub label: String,
    pub origin: Origin,
    /// How often it stands there, in each band.
    pub counts: Vec<usize>,
}

impl Table {
    pub fn new(matrix: &Matrix) -> Self {
        let cells =
            |column: &Column| matrix.extension_points.iter().map(|point| column.cell(point)).collect();
        let columns: Vec<(&Column, Vec<Cell>)> =
            matrix.columns.iter().map(|column| (column, cells(column))).collect();
        let problem = |column: &Column| column.pipeline.as_ref().err().cloned();
        let alike: Vec<_> = columns
            .chunk_by(|a, b| a.0.name == b.0.name && a.1 == b.1 && problem(a.0) == problem(b.0))
            .collect();
        let bands = alike.iter().map(|columns| Band {
            name: columns[0].0.name,
            levels: columns.iter().map(|(column, _)| column.level).collect(),
            problem: problem(columns[0].0),
        });
        let rows = matrix.extension_points.iter().enumerate().map(|(index, point)| {
            let cells: Vec<Cell> = alike.iter().map(|columns| columns[0].1[index].clone()).collect();
            Row { extension_point: point.clone(), lines: lines(&cells), cells }
        });
        Self {
            #[cfg(feature = "gui")]
            target: matrix.target.clone(),
            bands: bands.collect(),
            rows: rows.collect(),
        }
    }

    /// The bands of each pipeline, as indices.
    pub fn pipelines(&self) -> Vec<Range<usize>> {
        let mut end = 0;
        let ranges = self.bands.chunk_by(|a, b| a.name == b.name).map(|bands| {
            end += bands.len();
            end - bands.len()..end
        });
        ranges.collect()
    }
}

impl Band {
    /// `O0`, or `O1–Oz`.
    pub fn span(&self) -> String {
        match &self.levels[..] {
            [first, .., last] => format!("{}–{}", first.name(), last.name()),
            levels => levels.iter().map(|level| level.name()).collect(),
        }
    }

    /// `default<O1–Oz>`.
    pub fn title(&self) -> String {
        format!("{}<{}>", self.name, self.span())
    }
}

impl Line {
    /// The origin, as briefly as tells it: `target`, `plugin tally`.
    pub fn tag(&self) -> String {
        let Origin { kind, name } = &self.origin;
        match kind {
            OriginKind::Plugin | OriginKind::Static if *name != self.label => {
                format!("{} {name}", kind.name())
            }
            _ => kind.name().into(),
        }
    }
}

fn lines(cells: &[Cell]) -> Vec<Line> {
    let passes = cells.iter().flat_map(Cell::passes).unique().collect_vec();
    let mut lines = Vec::new();
    for origin in passes.iter().map(|pass| &pass.origin).unique() {
        let line = |label, is_meant: &dyn Fn(&Added) -> bool| {
            let counts = cells.iter().map(|cell| cell.passes().filter(|pass| is_meant(pass)).count());
            Line { label, origin: origin.clone(), counts: counts.collect() }
        };
        let own: Vec<&Added> = passes.iter().copied().filter(|pass| pass.origin == *origin).collect();
        if own.len() > MAX_LINES {
            lines.push(line("many passes".into(), &|pass| pass.origin == *origin));
        } else {
            lines.extend(own.into_iter().map(|one| line(one.name.clone(), &|pass| pass == one)));
        }
    }
    lines
}
