//! The blocks and loops of a function's assembly. Its machine IR tells where each branch may lead, on any target.

use rustc_hash::FxHashMap;

use super::is_instruction;
use crate::ir::machine::successors;
use crate::ir::metadata::leading_number;
use crate::ir::nesting::Nesting;

#[derive(Debug, Default)]
pub struct Blocks {
    /// For each line, the place of its block in the function.
    pub of_line: Vec<usize>,
    pub nesting: Nesting,
    /// For each block, how many of its instructions use a slot of the stack.
    pub stack_accesses: Vec<usize>,
    edges: Vec<(usize, usize)>,
}

impl Blocks {
    pub fn new<'a>(assembly: impl Iterator<Item = &'a str>, machine_ir: &str) -> Self {
        // Each with whether an instruction of it names a block.
        let (mut blocks, mut edges) = (Vec::<(u32, bool)>::new(), Vec::new());
        let mut stack_accesses = vec![0];
        for line in machine_ir.lines() {
            if let Some(number) = line.strip_prefix("bb.").and_then(leading_number) {
                blocks.push((number, false));
                stack_accesses.resize(blocks.len(), 0);
            } else if let Some(targets) = successors(line).filter(|_| !blocks.is_empty()) {
                let numbers =
                    targets.into_iter().filter_map(|(name, _)| leading_number(name.strip_prefix("%bb.")?));
                edges.extend(numbers.map(|number| (blocks.len() - 1, number)));
            } else if let Some((_, branches)) = blocks.last_mut().filter(|_| line.starts_with("  ")) {
                *branches |= line.contains("%bb.");
                stack_accesses[blocks.len() - 1] += usize::from(line.contains(" %stack."));
            }
        }
        let places: FxHashMap<u32, usize> = blocks.iter().map(|(number, _)| *number).zip(0..).collect();
        let (mut current, mut has_branched) = (0, false);
        let place_of = |line: &str| {
            if let Some(&place) = labelled_block(line).and_then(|number| places.get(&number)) {
                (current, has_branched) = (place, false);
            } else if is_instruction(line) {
                // A block that is only fallen into may have no label.
                let is_branch = line.contains("LBB");
                if std::mem::replace(&mut has_branched, is_branch) && !is_branch {
                    let left = (current..blocks.len()).find(|&place| blocks[place].1).unwrap_or(current);
                    current = (left + 1).min(blocks.len().saturating_sub(1));
                }
            }
            current
        };
        let of_line = assembly.map(place_of).collect();
        let edges: Vec<_> =
            edges.into_iter().filter_map(|(from, to)| Some((from, *places.get(&to)?))).collect();
        Self { of_line, nesting: Nesting::of(blocks.len().max(1), edges.clone()), stack_accesses, edges }
    }

    /// A block's successors in its own loop.
    fn ways_on(&self, block: usize) -> impl Iterator<Item = usize> {
        let loop_of = &self.nesting.loop_of;
        self.edges
            .iter()
            .filter(move |&&(from, to)| from == block && loop_of[to] == loop_of[block])
            .map(|edge| edge.1)
    }

    /// The blocks of one round through `start`, if taking the heavier way at each branch leads back there.
    pub fn round(&self, start: usize, weight: impl Fn(usize) -> f64) -> Option<Vec<usize>> {
        let mut round = vec![start];
        loop {
            // A way back to the start would skip whatever else runs in most rounds.
            let weight = |block: usize| if block == start { weight(start) / 20.0 } else { weight(block) };
            match self.ways_on(round[round.len() - 1]).max_by(|&a, &b| weight(a).total_cmp(&weight(b)))? {
                next if round.contains(&next) => return (next == start).then_some(round),
                next => round.push(next),
            }
        }
    }

    /// The innermost loop that has the line.
    pub fn loop_of(&self, line: usize) -> Option<usize> {
        self.nesting.loop_of[self.of_line[line]]
    }
}

/// 3 of `.LBB0_3:`, and of the comment `%bb.3:`.
fn labelled_block(line: &str) -> Option<u32> {
    let (label, _) = line.split_once(':').filter(|_| !line.starts_with(['\t', ' ']))?;
    let (_, number) = label.split_once(" %bb.").or_else(|| label.strip_prefix(".LBB")?.split_once('_'))?;
    number.parse().ok()
}
