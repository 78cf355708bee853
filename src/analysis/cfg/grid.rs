//! Gives each block a row and a column. Control flows down, the longest path keeps its column, and
//! what branches off it goes to the right.

use std::cmp::Reverse;

use super::Graph;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cell {
    pub row: usize,
    pub column: usize,
}

/// A depth-first walk from the first node, and then from each that was not reached.
pub struct Walk {
    post_order: Vec<usize>,
    /// Each node's place in that order.
    finished: Vec<usize>,
}

impl Walk {
    pub fn new(successors: &[Vec<usize>]) -> Self {
        let (mut seen, mut finished) = (vec![false; successors.len()], vec![0; successors.len()]);
        let (mut post_order, mut path) = (Vec::new(), Vec::new());
        for root in 0..successors.len() {
            if !std::mem::replace(&mut seen[root], true) {
                path.push((root, successors[root].iter()));
            }
            while let Some((node, rest)) = path.last_mut() {
                if let Some(&next) = rest.find(|&&next| !seen[next]) {
                    seen[next] = true;
                    path.push((next, successors[next].iter()));
                } else {
                    finished[*node] = post_order.len();
                    post_order.push(*node);
                    path.pop();
                }
            }
        }
        Self { post_order, finished }
    }

    /// Whether an edge leads back to a node on the walk's path, and so closes a cycle.
    pub fn retreats(&self, from: usize, to: usize) -> bool {
        self.finished[to] >= self.finished[from]
    }
}

/// `earlier` is the column that a block had in the previous layout. Siblings keep that order.
pub fn cells(graph: &Graph, earlier: impl Fn(usize) -> Option<usize>) -> Vec<Cell> {
    let count = graph.blocks.len();
    let mut successors = vec![Vec::new(); count];
    for edge in graph.edges.iter().filter(|edge| !edge.is_back) {
        successors[edge.from].push(edge.to);
    }
    // Edges of the two sides can make a cycle that neither side has.
    let walk = Walk::new(&successors);
    let mut depth_below = vec![0; count];
    for &block in &walk.post_order {
        successors[block].retain(|&next| !walk.retreats(block, next));
        depth_below[block] = successors[block].iter().map(|&next| depth_below[next] + 1).max().unwrap_or(0);
    }
    let (mut cells, mut rows) = (vec![Cell::default(); count], Vec::<Vec<usize>>::new());
    for &block in walk.post_order.iter().rev() {
        let row = cells[block].row;
        rows.resize(rows.len().max(row + 1), Vec::new());
        rows[row].push(block);
        successors[block].iter().for_each(|&next| cells[next].row = cells[next].row.max(row + 1));
    }
    // A block wants the column of its leftmost predecessor, so paths join where they parted.
    let mut wanted: Vec<Option<usize>> = vec![None; count];
    for mut row in rows {
        row.sort_by_cached_key(|&block| {
            (wanted[block], earlier(block).unwrap_or(usize::MAX), Reverse(depth_below[block]), block)
        });
        let mut free = 0;
        for block in row {
            let column = wanted[block].unwrap_or(0).max(free);
            (cells[block].column, free) = (column, column + 1);
            for &next in &successors[block] {
                wanted[next] = Some(wanted[next].map_or(column, |other| other.min(column)));
            }
        }
    }
    cells
}
