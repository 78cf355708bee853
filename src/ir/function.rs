//! A function's blocks and loops, from its items. An item may carry more than its text.

use std::borrow::Cow;
use std::cell::OnceCell;

use petgraph::Direction;
use petgraph::algo::dominators::{self, Dominators};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::escapes::plain_name;
use super::instruction::{Instruction, Opcode, names};
use super::nesting::Nesting;

pub struct Body<'a, Item> {
    header: Option<&'a Item>,
    /// Each node has its block's instructions.
    graph: DiGraph<Vec<&'a Item>, ()>,
    by_name: FxHashMap<Cow<'a, str>, Block>,
    definitions: OnceCell<FxHashMap<&'a str, (Block, &'a Item)>>,
    dominators: OnceCell<Dominators<Block>>,
    /// For each block in a cycle, the number of the outermost one.
    cycles: OnceCell<FxHashMap<Block, usize>>,
}

pub type Block = NodeIndex;

fn read<Item: AsRef<str>>(item: &Item) -> Instruction<'_> {
    Instruction(item.as_ref())
}

impl<'a, Item: AsRef<str>> Body<'a, Item> {
    /// The first item is the header.
    pub fn new(items: impl IntoIterator<Item = &'a Item>) -> Self {
        let (mut graph, mut by_name) = (DiGraph::<Vec<&Item>, ()>::new(), FxHashMap::default());
        let mut current = None;
        let mut items = items.into_iter();
        let header = items.next();
        for item in items {
            if let Some(label) = read(item).label() {
                by_name.insert(plain_name(label), *current.insert(graph.add_node(Vec::new())));
            } else if let Some(block) = current.filter(|_| read(item).is_code()) {
                graph[block].push(item);
            }
        }
        for block in graph.node_indices() {
            let targets = graph[block].last().copied().into_iter().flat_map(|last| read(last).targets());
            for &target in targets.filter_map(|name| by_name.get(&plain_name(name))) {
                graph.add_edge(block, target, ());
            }
        }
        Self {
            header,
            graph,
            by_name,
            definitions: OnceCell::new(),
            dominators: OnceCell::new(),
            cycles: OnceCell::new(),
        }
    }

    /// The entry comes first.
    /// The parameter through which the function returns its value.
    pub fn result_place(&self) -> Option<&'a str> {
        let (_, rest) = self.header?.as_ref().split_once(" sret(")?;
        let ends_parameter = |&(at, name): &(usize, &str)| {
            at > 0 && rest[at + name.len()..].starts_with([',', ')']) && rest[..at].ends_with(' ')
        };
        names(rest).find(ends_parameter).map(|(_, name)| name)
    }

    pub fn blocks(&self) -> impl Iterator<Item = Block> + use<Item> {
        self.graph.node_indices()
    }

    /// Every instruction with its block.
    pub fn instructions(&self) -> impl Iterator<Item = (Block, &'a Item)> {
        self.graph.node_indices().flat_map(|block| self.graph[block].iter().map(move |&item| (block, item)))
    }

    pub fn of_block(&self, block: Block) -> &[&'a Item] {
        &self.graph[block]
    }

    pub fn predecessors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.graph.neighbors_directed(block, Direction::Incoming)
    }

    pub fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self.graph.neighbors(block)
    }

    pub fn is_for_unwinding(&self, block: Block) -> bool {
        let mut opcodes = self.graph[block].iter().map(|&item| read(item).opcode());
        opcodes.find(|opcode| *opcode != Opcode::Phi) == Some(Opcode::Pad)
    }

    /// `name` has its `%`.
    pub fn definition(&self, name: &str) -> Option<(Block, &'a Item)> {
        let named = |(block, item): (Block, &'a Item)| Some((read(item).result()?, (block, item)));
        self.definitions.get_or_init(|| self.instructions().filter_map(named).collect()).get(name).copied()
    }

    pub fn cycle_of(&self, block: Block) -> Option<usize> {
        let cycles = self.cycles.get_or_init(|| {
            let is_cycle =
                |blocks: &Vec<Block>| blocks.len() > 1 || self.graph.contains_edge(blocks[0], blocks[0]);
            let cycles = kosaraju_scc(&self.graph).into_iter().filter(is_cycle).enumerate();
            cycles.flat_map(|(number, blocks)| blocks.into_iter().map(move |block| (block, number))).collect()
        });
        cycles.get(&block).copied()
    }

    /// Its blocks are numbered by their indices.
    pub fn nesting(&self) -> Nesting {
        let edges = self.graph.raw_edges().iter().map(|edge| (edge.source().index(), edge.target().index()));
        Nesting::of(self.graph.node_count(), edges.collect())
    }

    /// How often each block ran. `weights` are those of a block's last instruction, for each of its targets.
    pub fn counts(&self, entry: u64, mut weights: impl FnMut(&Item) -> Option<Vec<u64>>) -> Vec<u64> {
        let mut counts = vec![0_u64; self.graph.node_count()];
        // A cycle that ends has a branch with weights, so following the others comes to an end.
        let mut arrivals = Vec::from_iter(self.blocks().next().map(|first| (first, entry)));
        let mut is_weighed = vec![false; counts.len()];
        for block in self.blocks() {
            let Some((last, weights)) = self.graph[block].last().and_then(|&it| Some((it, weights(it)?)))
            else {
                continue;
            };
            is_weighed[block.index()] = true;
            let targets = read(last).targets().filter_map(|name| self.by_name.get(&plain_name(name)));
            arrivals.extend(targets.copied().zip(weights));
        }
        for (start, count) in arrivals {
            let onward = |&block: &Block| {
                let first = read(*self.graph[block].last()?)
                    .targets()
                    .next()
                    .filter(|_| !is_weighed[block.index()])?;
                self.by_name.get(&plain_name(first)).copied()
            };
            for block in std::iter::successors(Some(start), onward).take(counts.len()) {
                counts[block.index()] = counts[block.index()].saturating_add(count);
            }
        }
        counts
    }

    /// `name` is as the store has it, without `%`.
    pub fn block(&self, name: &str) -> Option<Block> {
        self.by_name.get(name).copied()
    }

    fn dominating(&self, block: Block) -> impl Iterator<Item = Block> {
        let tree = self.dominators.get_or_init(|| dominators::simple_fast(&self.graph, Block::new(0)));
        tree.dominators(block).into_iter().flatten()
    }

    /// The header of the innermost loop that has the block.
    pub fn header_around(&self, block: Block) -> Option<Block> {
        let cycle = self.cycle_of(block)?;
        let mut above = self.dominating(block).take_while(|&header| self.cycle_of(header) == Some(cycle));
        above.find(|&header| self.blocks_of_loop(header).binary_search(&block).is_ok())
    }

    /// Empty unless the block is the header of a loop.
    pub fn loop_at(&'a self, header: Option<Block>) -> Loop<'a, Item> {
        let blocks = header.map(|header| self.blocks_of_loop(header)).unwrap_or_default();
        let instructions = blocks.iter().flat_map(|&block| self.of_block(block)).copied().collect();
        Loop { body: self, blocks, instructions }
    }

    /// Those that hold no other.
    pub fn innermost_loops(&'a self) -> Vec<Loop<'a, Item>> {
        // A branch that closes a loop leads to a block that dominates it.
        let is_header = |&block: &Block| {
            let mut inside =
                self.predecessors(block).filter(|&from| self.cycle_of(from) == self.cycle_of(block));
            self.cycle_of(block).is_some() && inside.any(|from| self.dominating(from).any(|it| it == block))
        };
        let headers: Vec<Block> = self.blocks().filter(is_header).collect();
        let loops = headers.iter().map(|&header| self.loop_at(Some(header)));
        loops.filter(|inside| headers.iter().filter(|&&header| inside.has(header)).count() == 1).collect()
    }

    fn blocks_of_loop(&self, header: Block) -> Vec<Block> {
        let is_inside = |&block: &Block| self.dominating(block).any(|it| it == header);
        let mut pending: Vec<Block> = self.predecessors(header).filter(is_inside).collect();
        let mut blocks = FxHashSet::from_iter(pending.first().map(|_| header));
        while let Some(block) = pending.pop() {
            if blocks.insert(block) {
                pending.extend(self.predecessors(block));
            }
        }
        let mut blocks = Vec::from_iter(blocks);
        blocks.sort();
        blocks
    }
}

pub struct Loop<'a, Item> {
    pub body: &'a Body<'a, Item>,
    /// In the function's order.
    pub blocks: Vec<Block>,
    pub instructions: Vec<&'a Item>,
}

impl<'a, Item: AsRef<str>> Loop<'a, Item> {
    pub fn has(&self, block: Block) -> bool {
        self.blocks.binary_search(&block).is_ok()
    }

    /// Each block that control can leave the loop from, and the block that it then reaches.
    pub fn exits(&self) -> impl Iterator<Item = (Block, Block)> {
        let edges = self.blocks.iter().flat_map(|&from| self.body.successors(from).map(move |to| (from, to)));
        edges.filter(|(_, to)| !self.has(*to))
    }

    /// Whether the instruction is a plain load from the same address in each round.
    pub fn reloads(&self, item: &Item) -> bool {
        let is_outside = |name: &str| self.body.definition(name).is_none_or(|(block, _)| !self.has(block));
        let load = read(item);
        load.opcode() == Opcode::Load && load.pointer().is_some_and(is_outside) && !load.is_ordered()
    }

    /// The largest constant by which an integer counter grows in a round.
    pub fn largest_step(&self) -> Option<u64> {
        let step = |item: &&Item| {
            let sum = Some(read(*item)).filter(|it| it.opcode_name() == "add" && !it.has_vectors())?;
            let counter = read(self.body.definition(sum.uses().next()?)?.1);
            let is_counter =
                counter.opcode() == Opcode::Phi && counter.uses().any(|name| Some(name) == sum.result());
            sum.bare().rsplit(' ').next()?.parse::<i64>().ok().filter(|_| is_counter).map(i64::unsigned_abs)
        };
        self.instructions.iter().filter_map(step).max()
    }

    /// The loop's instructions that `roots` are computed from.
    pub fn feeding(&self, mut roots: Vec<&'a Item>) -> Vec<&'a Item> {
        let (mut names, mut found) = (FxHashSet::default(), Vec::new());
        while let Some(user) = roots.pop() {
            for name in read(user).uses().filter(|&name| names.insert(name)) {
                let made =
                    self.body.definition(name).filter(|(block, _)| self.has(*block)).map(|(_, item)| item);
                roots.extend(made);
                found.extend(made);
            }
        }
        found
    }
}

#[cfg(test)]
mod tests;

/// What a line of a printed function stands for: a label's name with its `%`, or else the index of an instruction.
pub fn subject_of_line(text: &str, line: usize) -> Option<String> {
    let lines: Vec<&str> = text.lines().take(line + 1).collect();
    let last = *lines.get(line)?;
    let starts_code = |line: &&&str| Instruction(line).is_code() && !Instruction(line).is_continuation();
    match Instruction(last).is_code() {
        true => lines.iter().filter(starts_code).count().checked_sub(1).map(|index| index.to_string()),
        false => {
            let (name, _) =
                last.split(';').next()?.trim_end().rsplit_once(':').filter(|(_, rest)| rest.is_empty())?;
            Some(format!("%{name}"))
        }
    }
}
