//! Pairs each unnamed value or block with the one that it became.

use std::collections::{HashMap, HashSet};

use super::align::Match;
use super::shape::{Line, Shapes};

/// One to one, from numbers before to numbers after.
#[derive(Debug, Default)]
pub(super) struct Pairing {
    successors: HashMap<u32, u32>,
    taken: HashSet<u32>,
}

impl Pairing {
    pub fn new(old: &Shapes, new: &Shapes, matches: &[Match]) -> Self {
        let mut pairing = Self::default();
        if let (Some(before), Some(after)) = (old.entry, new.entry) {
            pairing.pair(before, after);
        }
        let matched = || matches.iter().map(|&(left, right)| (&old.lines[left], &new.lines[right]));
        for (left, right) in matched().filter(|(left, right)| left.defines.len() == right.defines.len()) {
            left.defines.iter().zip(&right.defines).for_each(|(&before, &after)| pairing.pair(before, after));
        }
        // What has no matched definition is known by its uses.
        for (left, right) in matched().filter(|(left, right)| left.shape == right.shape) {
            for (&before, &after) in left.uses.iter().zip(&right.uses) {
                let is_successor = || match (old.definitions.get(&before), new.definitions.get(&after)) {
                    (Some(&from), Some(&to)) => {
                        old.lines[from].shape == new.lines[to].shape || is_same_place(matches, from, to)
                    }
                    // Not a value of this text: an unnamed type, or another function's block.
                    (None, None) => before == after,
                    _ => false,
                };
                if !pairing.successors.contains_key(&before) && is_successor() {
                    pairing.pair(before, after);
                }
            }
        }
        pairing
    }

    fn pair(&mut self, before: u32, after: u32) {
        if !self.successors.contains_key(&before) && self.taken.insert(after) {
            self.successors.insert(before, after);
        }
    }

    pub fn successor(&self, before: u32) -> Option<u32> {
        self.successors.get(&before).copied()
    }

    #[cfg(feature = "gui")]
    pub fn predecessor(&self, after: u32) -> Option<u32> {
        self.successors.iter().find(|&(_, &successor)| successor == after).map(|(&before, _)| before)
    }

    pub fn is_same_line(&self, before: &Line, after: &Line) -> bool {
        let agree = |old: &[u32], new: &[u32]| {
            old.iter().map(|&slot| self.successor(slot)).eq(new.iter().copied().map(Some))
        };
        before.shape == after.shape
            && agree(&before.defines, &after.defines)
            && agree(&before.uses, &after.uses)
    }
}

/// Whether two lines lie between the same matches, as when a `mul` is rewritten as a `shl`.
fn is_same_place(matches: &[Match], before: usize, after: usize) -> bool {
    matches.partition_point(|found| found.0 < before) == matches.partition_point(|found| found.1 < after)
}
