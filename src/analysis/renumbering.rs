//! Finds the `#N`, `!N` and `@N` that only have another number on the other side of a diff.
//!
//! The pairing is one to one and goes by content, so it can leave noise in, but hides no change.

use std::collections::{HashMap, HashSet, VecDeque};

use anyhow::Result;
use itertools::Itertools;

use super::tables::Tables;
use crate::ir::diff::Renaming;
use crate::ir::references::Sigil;
use crate::ir::token::tokens;

/// Debug info links everything to everything. Past this many nodes, two count as different.
const MAX_COMPARED_NODES: usize = 2_000;
/// How many nodes that look alike are tried for each node.
const MAX_CANDIDATES: usize = 8;

pub struct Sides<'a, 'b> {
    pub old: &'b mut Tables<'a>,
    pub new: &'b mut Tables<'a>,
    /// A run numbers groups and nodes once, so in one run equal numbers are the same thing.
    pub is_one_run: bool,
}

impl Sides<'_, '_> {
    pub fn renaming(&mut self, before: &str, after: &str) -> Result<Renaming> {
        let mut renaming = Renaming::new();
        for sigil in [Sigil::Group, Sigil::Node, Sigil::Global] {
            let (mut old, mut new) = (numbers(before, sigil), numbers(after, sigil));
            if self.is_one_run && sigil != Sigil::Global {
                let (in_old, in_new): (HashSet<u32>, HashSet<u32>) =
                    (old.iter().copied().collect(), new.iter().copied().collect());
                old.retain(|number| !in_new.contains(number));
                new.retain(|number| !in_old.contains(number));
            }
            if !old.is_empty() {
                self.pair(sigil, &old, &new, &mut renaming)?;
            }
        }
        Ok(renaming)
    }

    fn pair(&mut self, sigil: Sigil, old: &[u32], new: &[u32], renaming: &mut Renaming) -> Result<()> {
        let mut candidates: HashMap<String, VecDeque<u32>> = HashMap::new();
        for (key, &number) in keys(self.new, sigil, new, self.is_one_run)?.into_iter().zip(new) {
            key.into_iter().for_each(|key| candidates.entry(key).or_default().push_back(number));
        }
        let mut proven = HashSet::new();
        for (key, &number) in keys(self.old, sigil, old, self.is_one_run)?.into_iter().zip(old) {
            // With no table to ask, as under `--only-function`, the numbers must speak.
            let Some(key) = key else { continue };
            let alike = candidates.entry(key).or_default();
            let mut successor = None;
            for at in 0..alike.len().min(MAX_CANDIDATES) {
                if sigil != Sigil::Node || self.are_equal_nodes((number, alike[at]), &mut proven)? {
                    successor = alike.remove(at);
                    break;
                }
            }
            let sigil = sigil.text();
            let name = successor.map_or_else(|| format!("{sigil}{number}.gone"), |to| format!("{sigil}{to}"));
            renaming.insert(format!("{sigil}{number}"), name);
        }
        Ok(())
    }

    /// Compares two graphs of nodes, which may have cycles.
    fn are_equal_nodes(&mut self, roots: (u32, u32), proven: &mut HashSet<(u32, u32)>) -> Result<bool> {
        let (mut pending, mut assumed) = (VecDeque::from([roots]), HashSet::new());
        while let Some(pair @ (old, new)) = pending.pop_front() {
            if (self.is_one_run && old == new) || proven.contains(&pair) || !assumed.insert(pair) {
                continue;
            }
            let (Some(old), Some(new)) = (self.old.node(old)?, self.new.node(new)?) else { return Ok(false) };
            if assumed.len() > MAX_COMPARED_NODES || outline(&old) != outline(&new) {
                return Ok(false);
            }
            pending.extend(operands(&old).zip(operands(&new)));
        }
        proven.extend(assumed);
        Ok(true)
    }
}

/// What two numbers must share to be paired.
fn keys(tables: &mut Tables, sigil: Sigil, numbers: &[u32], is_one_run: bool) -> Result<Vec<Option<String>>> {
    let key = |&number: &u32| match sigil {
        Sigil::Group => tables.group(number),
        Sigil::Node => Ok(tables.node(number)?.as_deref().map(outline)),
        _ => match tables.unnamed_global(number)? {
            Some(name) if !is_one_run => tables.global(&name),
            name => Ok(name),
        },
    };
    numbers.iter().map(key).collect()
}

/// Each number once, in order.
fn numbers(text: &str, sigil: Sigil) -> Vec<u32> {
    let found = text.lines().flat_map(|line| sigil.find(line));
    found.filter_map(|found| found.number.try_into().ok()).unique().collect()
}

fn operands(node: &str) -> impl Iterator<Item = u32> {
    tokens(node).filter_map(|token| Sigil::Node.number_of(token.text))
}

/// A node without the numbers of its operands.
fn outline(node: &str) -> String {
    tokens(node)
        .map(|token| if Sigil::Node.number_of(token.text).is_some() { "!_" } else { token.text })
        .collect()
}
