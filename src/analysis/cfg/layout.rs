//! Where a graph's boxes and edges go, as pure geometry. Boxes have one width and stand in a grid,
//! so a change to their text moves nothing sideways.

use std::collections::HashMap;

use super::grid::{self, Cell};
use super::{Graph, route};
use crate::analysis::graph::geometry::{Point, Rect};

pub const TITLE_HEIGHT: f32 = 20.0;
pub const LINE_HEIGHT: f32 = 14.0;
pub const PADDING: f32 = 6.0;
pub const TEXT_SIZE: f32 = 11.0;
/// How many monospace characters fit a line, with its sign, unless there is room to spare.
pub const COLUMNS: usize = 68;
const BOX_WIDTH: f32 = 466.0;
const ADVANCE: f32 = 6.63;
/// What the lanes beside a column of boxes take, as a rule.
const GAP_COLUMNS: usize = 12;

#[derive(Clone, Debug, PartialEq)]
pub struct Route {
    /// From the bottom of one box to the top of another, in level and upright pieces.
    pub points: Vec<Point>,
    /// The middle of the label.
    pub label: Point,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    /// One for each block.
    pub boxes: Vec<Rect>,
    /// One for each edge.
    pub routes: Vec<Route>,
    pub bounds: Rect,
    /// The characters in a line of a box.
    pub columns: usize,
    /// By the blocks' keys.
    places: HashMap<String, (usize, Cell)>,
}

impl Layout {
    /// Blocks that `previous` has too keep their order.
    pub fn new(graph: &Graph, previous: Option<&Self>) -> Self {
        Self::filling(graph, previous, 0.0, COLUMNS)
    }

    /// Boxes grow to lines of `longest` characters, as far as the graph then fits `width`.
    pub fn filling(graph: &Graph, previous: Option<&Self>, width: f32, longest: usize) -> Self {
        let earlier = |block: usize| Some(previous?.places.get(&graph.blocks[block].key)?.1.column);
        let cells = grid::cells(graph, earlier);
        let lines = graph.blocks.iter().map(|block| block.excerpt_length() as f32);
        let heights: Vec<f32> = lines.map(|lines| TITLE_HEIGHT + lines * LINE_HEIGHT + PADDING).collect();
        let abreast = cells.iter().map(|cell| cell.column + 1).max().unwrap_or(1);
        let columns =
            ((width / ADVANCE) as usize / abreast).saturating_sub(GAP_COLUMNS).min(longest).max(COLUMNS);
        let box_width = BOX_WIDTH + ((columns - COLUMNS) as f32 * ADVANCE / 2.0).ceil() * 2.0;
        let (boxes, routes, bounds) = route::place(&graph.edges, &cells, &heights, box_width);
        let keys = graph.blocks.iter().map(|block| block.key.clone());
        Self { boxes, routes, bounds, columns, places: keys.zip(cells.into_iter().enumerate()).collect() }
    }

    /// The index of the block with this key.
    #[cfg(feature = "gui")]
    pub fn find(&self, key: &str) -> Option<usize> {
        self.places.get(key).map(|&(index, _)| index)
    }
}

/// Text that fits so many columns.
pub fn clipped(text: &str, columns: usize) -> String {
    match text.chars().nth(columns) {
        Some(_) => text.chars().take(columns - 1).chain(['…']).collect(),
        None => text.into(),
    }
}
