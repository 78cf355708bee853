//! Routes edges around the grid's boxes: upright in lanes beside the columns, level in tracks
//! between the rows. The gaps grow to hold them.

use std::collections::BTreeMap;

use super::Edge;
use super::grid::Cell;
use super::layout::Route;
use crate::analysis::graph::geometry::{Rect, point};

const LANE: f32 = 10.0;
const COLUMN_MARGIN: f32 = 14.0;
const TRACK: f32 = 7.0;
/// The tracks of a huge switch move closer together.
const MAX_TRACKS_HEIGHT: f32 = 210.0;
/// Room for labels under a row, and for arrows' heads over the next.
const ABOVE_TRACKS: f32 = 22.0;
const BELOW_TRACKS: f32 = 12.0;
/// With more edges than this, a block has no room for their labels.
const MAX_LABELS_AT_SOURCE: usize = 4;

/// The last stretch of the edges into a block. Long edges of one kind share it, and its lane.
struct Arrival {
    to: usize,
    edges: Vec<usize>,
    /// Whether the lane is right of the block's column. An edge from the row above needs none.
    lane_is_right: Option<bool>,
    /// Where it comes from: its lane, or the middle of its one source.
    x: f32,
}

/// The boxes, the edges' routes, and the bounds of it all.
pub fn place(
    edges: &[Edge],
    cells: &[Cell],
    heights: &[f32],
    box_width: f32,
) -> (Vec<Rect>, Vec<Route>, Rect) {
    let mut arrivals = arrivals(edges, cells);
    let (lefts, width) = place_columns(&mut arrivals, edges, cells, box_width);
    let middle = |block: usize| lefts[cells[block].column] + box_width / 2.0;
    let mut headings = vec![(0, 0.0); edges.len()];
    for arrival in &mut arrivals {
        let mut heading = arrival.x;
        if arrival.lane_is_right.is_none() {
            (arrival.x, heading) = (middle(edges[arrival.edges[0]].from), middle(arrival.to));
        }
        arrival.edges.iter().for_each(|&edge| headings[edge] = (edges[edge].from, heading));
    }
    // The two spacings never meet, so that a leaving edge does not run into an arriving one.
    let exits = ports(&headings, middle, box_width, 72.0, 72.0);
    let origins: Vec<_> = arrivals.iter().map(|arrival| (arrival.to, arrival.x)).collect();
    let entries = ports(&origins, middle, box_width, 30.0, 12.0);

    // Gap `n` is above row `n`. Each edge has a level piece after its source and one before its target.
    let mut pieces = Vec::new();
    let mut pieces_of = vec![(0, 0); edges.len()];
    for (arrival, &entry) in arrivals.iter().zip(&entries) {
        let is_direct = arrival.lane_is_right.is_none();
        let (last, start) = (pieces.len(), if is_direct { exits[arrival.edges[0]] } else { arrival.x });
        pieces.push(Piece::new(cells[arrival.to].row, !is_direct || entry < start, start, entry));
        for &edge in &arrival.edges {
            pieces_of[edge] = (if is_direct { last } else { pieces.len() }, last);
            if !is_direct {
                pieces.push(Piece::new(cells[edges[edge].from].row + 1, false, exits[edge], arrival.x));
            }
        }
    }
    let (tops, levels, height) = place_rows(&pieces, cells, heights);
    let place = |(cell, &height): (&Cell, &f32)| {
        Rect::sized(box_width, height).moved(lefts[cell.column], tops[cell.row])
    };
    let boxes: Vec<Rect> = cells.iter().zip(heights).map(place).collect();
    let mut fan_out = vec![0; cells.len()];
    edges.iter().for_each(|edge| fan_out[edge.from] += 1);
    let route = |(index, edge): (usize, &Edge)| {
        let (first, last) = pieces_of[index];
        let start = point(exits[index], boxes[edge.from].bottom());
        let end = point(pieces[last].end, boxes[edge.to].top);
        let mut points = vec![start];
        for piece in if first == last { vec![last] } else { vec![first, last] } {
            let Piece { start, end, .. } = pieces[piece];
            points.extend([start, end].map(|x| point(x, levels[piece])).into_iter().filter(|_| start != end));
        }
        points.push(end);
        let is_crowded = first == last && fan_out[edge.from] > MAX_LABELS_AT_SOURCE;
        Route { points, label: if is_crowded { end.moved(0.0, -15.0) } else { start.moved(0.0, 10.0) } }
    };
    let routes = edges.iter().enumerate().map(route).collect();
    (boxes, routes, Rect::sized(width, height))
}

fn arrivals(edges: &[Edge], cells: &[Cell]) -> Vec<Arrival> {
    let mut shared = BTreeMap::<_, Vec<usize>>::new();
    for (index, edge) in edges.iter().enumerate() {
        let (from, to) = (cells[edge.from], cells[edge.to]);
        let descends = to.row > from.row;
        let lane_is_right = (to.row != from.row + 1).then_some(descends && from.column >= to.column);
        let alone = lane_is_right.is_none().then_some(index);
        shared
            .entry((edge.to, lane_is_right, alone, descends, edge.is_back, edge.status))
            .or_default()
            .push(index);
    }
    shared
        .into_iter()
        .map(|(key, edges)| Arrival { to: key.0, edges, lane_is_right: key.1, x: 0.0 })
        .collect()
}

/// Gives each span the first slot in which it touches no other. Returns how many slots it took.
fn pack(spans: impl IntoIterator<Item = (usize, f32, f32)>, mut assign: impl FnMut(usize, usize)) -> usize {
    let mut slots: Vec<Vec<(f32, f32)>> = Vec::new();
    for (id, low, high) in spans {
        let is_free = |slot: &Vec<(f32, f32)>| slot.iter().all(|taken| taken.1 < low || high < taken.0);
        let slot = slots.iter().position(is_free).unwrap_or(slots.len());
        slots.resize(slots.len().max(slot + 1), Vec::new());
        slots[slot].push((low, high));
        assign(id, slot);
    }
    slots.len()
}

/// Sets the lanes' places, short ones nearest to their column. Returns the columns' and the width.
fn place_columns(
    arrivals: &mut [Arrival],
    edges: &[Edge],
    cells: &[Cell],
    box_width: f32,
) -> (Vec<f32>, f32) {
    let columns = cells.iter().map(|cell| cell.column + 1).max().unwrap_or(0);
    let mut sides = vec![[Vec::new(), Vec::new()]; columns];
    for (index, arrival) in arrivals.iter().enumerate() {
        let Some(is_right) = arrival.lane_is_right else { continue };
        let to = cells[arrival.to];
        let gaps = arrival.edges.iter().map(|&edge| cells[edges[edge].from].row + 1);
        let (low, high) = gaps.fold((to.row, to.row), |(low, high), gap| (gap.min(low), gap.max(high)));
        sides[to.column][usize::from(is_right)].push((index, low as f32, high as f32));
    }
    let (mut lefts, mut x) = (Vec::new(), 0.0);
    for mut spans in sides {
        spans.iter_mut().for_each(|spans| spans.sort_by(|a, b| (a.2 - a.1).total_cmp(&(b.2 - b.1))));
        let [left, right] = spans;
        let mut lanes = Vec::new();
        x += COLUMN_MARGIN + LANE * pack(left, |arrival, lane| lanes.push((arrival, lane))) as f32;
        lanes.into_iter().for_each(|(arrival, lane)| arrivals[arrival].x = x - LANE * (lane + 1) as f32);
        lefts.push(x);
        x += box_width;
        let taken = pack(right, |arrival, lane| arrivals[arrival].x = x + LANE * (lane + 1) as f32);
        x += COLUMN_MARGIN + LANE * taken as f32;
    }
    (lefts, x)
}

/// Where each line meets its block, given the block and where the line's other end is. A straight
/// one has the middle. The others stand beside it, the farthest outermost.
fn ports(
    lines: &[(usize, f32)],
    middle: impl Fn(usize) -> f32,
    box_width: f32,
    first: f32,
    spacing: f32,
) -> Vec<f32> {
    let mut ports: Vec<f32> = lines.iter().map(|&(block, _)| middle(block)).collect();
    let mut sides = BTreeMap::<_, Vec<(usize, f32)>>::new();
    for (index, &(block, x)) in lines.iter().enumerate().filter(|&(_, &(block, x))| x != middle(block)) {
        sides.entry((block, x > middle(block))).or_default().push((index, (x - middle(block)).abs()));
    }
    for ((_, is_right), mut side) in sides {
        side.sort_by(|a, b| a.1.total_cmp(&b.1));
        let spacing = spacing.min((box_width / 2.0 - 10.0 - first) / (side.len() - 1).max(1) as f32);
        for (place, (line, _)) in side.into_iter().enumerate() {
            ports[line] += (first + spacing * place as f32) * if is_right { 1.0 } else { -1.0 };
        }
    }
    ports
}

/// A level piece of a route.
#[derive(Clone, Copy)]
struct Piece {
    gap: usize,
    /// Pieces that converge lie below those that spread, which avoids most crossings.
    converges: bool,
    start: f32,
    end: f32,
}

impl Piece {
    fn new(gap: usize, converges: bool, start: f32, end: f32) -> Self {
        Self { gap, converges, start, end }
    }
}

/// The rows' tops, the pieces' heights, and the height of it all.
fn place_rows(pieces: &[Piece], cells: &[Cell], heights: &[f32]) -> (Vec<f32>, Vec<f32>, f32) {
    let rows = cells.iter().map(|cell| cell.row + 1).max().unwrap_or(0);
    let mut row_heights = vec![0.0_f32; rows + 1];
    for (cell, &height) in cells.iter().zip(heights) {
        row_heights[cell.row] = row_heights[cell.row].max(height);
    }
    let mut gaps = vec![[Vec::new(), Vec::new()]; rows + 1];
    for (index, piece) in pieces.iter().enumerate().filter(|(_, piece)| piece.start != piece.end) {
        let span = (index, piece.start.min(piece.end) - 2.0, piece.start.max(piece.end) + 2.0);
        gaps[piece.gap][usize::from(piece.converges)].push(span);
    }
    let (mut tops, mut levels, mut y) = (Vec::new(), vec![0.0; pieces.len()], 0.0);
    for (bands, row_height) in gaps.into_iter().zip(row_heights) {
        y += if tops.is_empty() { 0.0 } else { ABOVE_TRACKS };
        for mut spans in bands {
            spans.sort_by(|a, b| (b.2 - b.1).total_cmp(&(a.2 - a.1)));
            let mut tracks = Vec::new();
            let count = pack(spans, |piece, track| tracks.push((piece, track))) as f32;
            let spacing = TRACK.min(MAX_TRACKS_HEIGHT / count);
            tracks.into_iter().for_each(|(piece, track)| levels[piece] = y + spacing * track as f32);
            y += spacing * count;
        }
        y += BELOW_TRACKS;
        tops.push(y);
        y += row_height;
    }
    (tops, levels, y)
}
