//! A function's blocks and loops, from its items.

use std::borrow::Cow;
use std::cell::OnceCell;

use petgraph::Direction;
use petgraph::algo::dominators::{self, Dominators};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::replay::Item;
use crate::ir::escapes::plain_name;
use crate::ir::instruction::name_at;

pub struct Body<'a> {
    pub header: &'a str,
    /// Each node has its block's instructions.
    graph: DiGraph<Vec<&'a Item>, ()>,
    by_name: FxHashMap<Cow<'a, str>, Block>,
    definitions: OnceCell<FxHashMap<&'a str, (Block, &'a Item)>>,
    dominators: OnceCell<Dominators<Block>>,
    /// For each block in a cycle, the number of the outermost one.
    cycles: OnceCell<FxHashMap<Block, usize>>,
    /// The blocks from which some path fails no check.
    pub(super) going_on: OnceCell<FxHashSet<Block>>,
}

pub type Block = NodeIndex;

impl<'a> Body<'a> {
    pub fn new(items: &[&'a Item]) -> Self {
        let (mut graph, mut by_name) = (DiGraph::<Vec<&Item>, ()>::new(), FxHashMap::default());
        let mut current = None;
        for item in items.iter().skip(1) {
            if item.text.starts_with('%') {
                let block = *current.insert(graph.add_node(Vec::new()));
                by_name.insert(plain_name(name_at(&item.text)), block);
            } else if let Some(block) = current.filter(|_| item.instruction().is_code()) {
                graph[block].push(item);
            }
        }
        for block in graph.node_indices() {
            let targets =
                graph[block].last().copied().into_iter().flat_map(|last| last.instruction().targets());
            for &target in targets.filter_map(|name| by_name.get(&plain_name(name))) {
                graph.add_edge(block, target, ());
            }
        }
        let header = items.first().map_or("", |header| &header.text);
        Self {
            header,
            graph,
            by_name,
            definitions: OnceCell::new(),
            dominators: OnceCell::new(),
            cycles: OnceCell::new(),
            going_on: OnceCell::new(),
        }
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
        let mut opcodes = self.graph[block].iter().map(|item| item.instruction().opcode());
        opcodes.find(|opcode| *opcode != "phi").is_some_and(|opcode| opcode.ends_with("pad"))
    }

    /// `name` has its `%`.
    pub fn definition(&self, name: &str) -> Option<(Block, &'a Item)> {
        let named = |(block, item): (Block, &'a Item)| Some((item.instruction().result()?, (block, item)));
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
        above.find(|&header| self.loop_at(header).binary_search(&block).is_ok())
    }

    /// The blocks of the loop with this header, in the function's order.
    pub fn loop_at(&self, header: Block) -> Vec<Block> {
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
