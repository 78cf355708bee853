//! Folds the order in which passes were seen into a pipeline.
//!
//! Between two module passes, every function goes through the same list of passes. Each function
//! keeps its place in that list, and a pass that the list lacks from there on is put in.

use std::collections::HashMap;

use crate::model::pipeline::{Node, NodeId, NodeKind, Origin, Pipeline, UnitKind};
use crate::model::trace::{Pass, Unit};

#[derive(Clone, Copy, PartialEq)]
struct Slot {
    pass: u32,
    kind: UnitKind,
}

#[derive(Default)]
pub struct Outline {
    slots: Vec<Slot>,
    /// Indices of slots, in pipeline order.
    order: Vec<usize>,
    /// Where in the order the passes after the latest module pass start.
    stage: usize,
    /// The latest slot of each function in this stage.
    places: HashMap<String, usize>,
}

impl Outline {
    /// The slot of a step. `has_gaps` says that the log leaves out passes.
    pub fn place(&mut self, pass: u32, unit: &Unit, has_gaps: bool) -> u32 {
        let wanted = Slot { pass, kind: unit.kind };
        let stage = &self.order[self.stage..];
        let latest = unit.functions.first().and_then(|function| self.places.get(function));
        let next =
            latest.and_then(|latest| stage.iter().position(|slot| slot == latest)).map_or(0, |at| at + 1);
        let is_loop = |at: &usize| self.slots[stage[*at]].kind == UnitKind::Loop;
        let is_wanted = |at: &usize| self.slots[stage[*at]] == wanted;
        let found = match unit.kind {
            UnitKind::Module | UnitKind::Operation => None,
            UnitKind::Loop => {
                let ahead = (next..stage.len()).take_while(|at| has_gaps || is_loop(at)).find(is_wanted);
                let first = (0..next).rev().take_while(is_loop).last();
                first.filter(is_wanted).or(ahead)
            }
            // An SCC is gone through again when it is split, or when a call becomes direct.
            UnitKind::Cgscc => (next..stage.len()).find(is_wanted).or_else(|| {
                (0..next).find(|&at| self.slots[stage[at]].kind == UnitKind::Cgscc).filter(is_wanted)
            }),
            UnitKind::Function | UnitKind::MachineFunction => (next..stage.len()).find(is_wanted),
        };
        let slot = match found {
            Some(at) => stage[at],
            None => {
                let past_loops = (next..stage.len()).find(|at| !is_loop(at)).unwrap_or(stage.len());
                let at = match unit.kind {
                    UnitKind::Module => stage.len(),
                    UnitKind::Loop => next,
                    _ => past_loops,
                };
                self.order.insert(self.stage + at, self.slots.len());
                self.slots.push(wanted);
                self.slots.len() - 1
            }
        };
        if unit.kind == UnitKind::Module {
            self.stage = self.order.len();
            self.places.clear();
        }
        self.places.extend(unit.functions.iter().map(|function| (function.clone(), slot)));
        slot as u32
    }

    /// Also returns the node of each slot.
    pub fn pipeline(&self, passes: &[Pass]) -> (Pipeline, Vec<NodeId>) {
        let (mut pipeline, mut nodes) = (Pipeline::default(), vec![NodeId::ROOT; self.slots.len()]);
        let kind_of = |slot: &usize| self.slots[*slot].kind;
        for stage in self.order.split_inclusive(|slot| kind_of(slot) == UnitKind::Module) {
            let is_scc = |slot: &usize| kind_of(slot) == UnitKind::Cgscc;
            let sccs = stage.iter().position(is_scc).zip(stage.iter().rposition(is_scc));
            let mut open: Vec<(UnitKind, NodeId)> = Vec::new();
            for (at, &slot) in stage.iter().enumerate() {
                let Slot { pass, kind } = self.slots[slot];
                let around = [
                    (UnitKind::Cgscc, sccs.is_some_and(|(first, last)| (first..=last).contains(&at))),
                    (UnitKind::Function, !matches!(kind, UnitKind::Module | UnitKind::Cgscc)),
                    (UnitKind::MachineFunction, kind == UnitKind::MachineFunction),
                    (UnitKind::Loop, kind == UnitKind::Loop),
                ];
                let around: Vec<UnitKind> =
                    around.iter().filter(|level| level.1).map(|level| level.0).collect();
                open.truncate(open.iter().zip(&around).take_while(|(open, kind)| open.0 == **kind).count());
                let parent = |open: &[(UnitKind, NodeId)]| open.last().map_or(NodeId::ROOT, |level| level.1);
                for &level in &around[open.len()..] {
                    let manager =
                        pipeline.append(parent(&open), node(NodeKind::Manager, level.name(), "", level));
                    open.push((level, manager));
                }
                let Pass { name, class } = &passes[pass as usize];
                nodes[slot] = pipeline.append(parent(&open), node(NodeKind::Pass, name, class, kind));
            }
        }
        (pipeline, nodes)
    }
}

fn node(kind: NodeKind, name: &str, class: &str, unit: UnitKind) -> Node {
    let origin = Origin::unknown();
    Node { kind, name: name.into(), parameters: String::new(), class: class.into(), unit, origin }
}
