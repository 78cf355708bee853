//! How the loops of a graph of blocks lie inside each other. A loop may have several entries.

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;
use rustc_hash::FxHashSet;

/// Each level reads its blocks again.
const DEEPEST: u32 = 12;

#[derive(Debug, Default)]
pub struct Nesting {
    /// For each block, the index of the innermost loop that has it.
    pub loop_of: Vec<Option<usize>>,
    pub loops: Vec<NestedLoop>,
}

#[derive(Debug)]
pub struct NestedLoop {
    /// 1 for an outermost one.
    pub depth: u32,
    pub has_inner: bool,
}

impl Nesting {
    /// The loops inside a loop are the cycles that remain without the edges to its entries.
    pub fn of(blocks: usize, edges: Vec<(usize, usize)>) -> Self {
        let mut nesting = Self { loop_of: vec![None; blocks], loops: Vec::new() };
        let mut pending = vec![(edges, 1)];
        while let Some((edges, depth)) = pending.pop() {
            let graph = DiGraphMap::<usize, ()>::from_edges(&edges);
            for cycle in kosaraju_scc(&graph) {
                if cycle.len() == 1 && !graph.contains_edge(cycle[0], cycle[0]) {
                    continue;
                }
                let (inside, index) = (FxHashSet::from_iter(cycle.iter().copied()), nesting.loops.len());
                nesting.loop_of[cycle[0]].inspect(|&outer| nesting.loops[outer].has_inner = true);
                nesting.loops.push(NestedLoop { depth, has_inner: false });
                cycle.iter().for_each(|&block| nesting.loop_of[block] = Some(index));
                let sources = |block: usize| graph.neighbors_directed(block, petgraph::Incoming);
                let is_entry =
                    |block: usize| block == 0 || sources(block).any(|from| !inside.contains(&from));
                // Nothing may lead to the loop.
                if depth < DEEPEST && cycle.iter().any(|&block| is_entry(block)) {
                    let others = cycle.iter().filter(|&&block| !is_entry(block));
                    let inner = others.flat_map(|&to| sources(to).map(move |from| (from, to)));
                    pending.push((inner.collect(), depth + 1));
                }
            }
        }
        nesting
    }

    pub fn depth_of(&self, block: usize) -> u32 {
        self.loop_of[block].map_or(0, |index| self.loops[index].depth)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_with_two_entries_still_has_its_inner_loop() {
        let edges = vec![(0, 1), (0, 2), (1, 2), (2, 3), (3, 3), (3, 1), (3, 4), (4, 4), (4, 5)];
        let nesting = Nesting::of(6, edges);
        assert_eq!([0, 1, 2, 3, 4, 5].map(|block| nesting.depth_of(block)), [0, 1, 1, 2, 1, 0]);
        let has_inner = |block: usize| nesting.loops[nesting.loop_of[block].unwrap()].has_inner;
        assert_eq!([1, 3, 4].map(has_inner), [true, false, false]);
    }
}
