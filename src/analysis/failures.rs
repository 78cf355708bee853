//! Recognises a run-time check: a branch to a call that panics, throws or traps.

use std::cell::LazyCell;

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::language::{Check, check_named};
use super::locations::Location;
use crate::ir::attributes::{Attributes, group_contents};
use crate::ir::demangle::is_mangled;
use crate::ir::function::{Block, Body};
use crate::ir::instruction::{Instruction, Opcode};
use crate::model::store::{Entity, EntityKind, IrStore};

impl Check {
    /// A line often has several.
    pub fn title(&self, at: &Location) -> String {
        let column = at.own().map(|own| own.column).filter(|&column| column > 0);
        format!("{}{}", self.name, column.map(|column| format!(" at column {column}")).unwrap_or_default())
    }
}

/// These never return either, but they end the program on purpose, report a lack of memory, or run while unwinding.
const NO_CHECKS: [&str; 8] = [
    "panic_in_cleanup",
    "panic_cannot_unwind",
    "resume_unwind",
    "7process4exit",
    "handle_alloc_error",
    "raw_vec12handle_error",
    "raw_vec17capacity_overflow",
    "_ZSt9terminate",
];

/// The calls that fail a check in one run.
pub struct Failures {
    /// The attribute groups with `noreturn`.
    groups: FxHashSet<u32>,
}

/// A call that fails a check, with the blocks whose branches choose between that and going on.
pub struct Guarded<'a, Item> {
    pub check: Check,
    pub call: &'a Item,
    pub guards: Vec<Block>,
}

impl Failures {
    pub fn of(store: &IrStore) -> Result<Self> {
        let table = store.history(&Entity { kind: EntityKind::Attributes, name: String::new() });
        let items = if table.lacks_text() { Default::default() } else { table.items(u32::MAX)? };
        let never_returns =
            |line: &str| group_contents(line).is_some_and(|it| Attributes(it.into()).never_returns());
        let groups = (0..).zip(items.iter()).filter(|(_, line)| never_returns(line));
        Ok(Self { groups: groups.map(|(number, _)| number).collect() })
    }

    /// For the probe's outline of a function, whose one attribute group is that of calls that never return.
    pub fn in_outline() -> Self {
        Self { groups: FxHashSet::from_iter([0]) }
    }

    pub fn may_be_in(&self, store: &IrStore) -> bool {
        store
            .function_symbols()
            .any(|it| check_named(it).is_some() || !self.groups.is_empty() && is_mangled(it))
    }

    /// The check that fails with this instruction. In Rust and C++, any call that never returns is one.
    pub fn check(&self, item: &str) -> Option<Check> {
        let callee = Instruction(item).callee()?;
        let never_returns = || Instruction(item).group().is_some_and(|it| self.groups.contains(&it));
        let check = check_named(&callee)
            .or_else(|| (is_mangled(&callee) && never_returns()).then_some(Check::minor("check")))?;
        (!NO_CHECKS.iter().any(|part| callee.contains(part))).then_some(check)
    }

    /// How many branches lead to a failing check.
    pub fn count(&self, body: &Body<impl AsRef<str>>) -> u32 {
        self.all_in(body).into_iter().flat_map(|found| found.guards).unique().count() as u32
    }

    pub fn all_in<'a, Item: AsRef<str>>(&self, body: &Body<'a, Item>) -> Vec<Guarded<'a, Item>> {
        let going_on = LazyCell::new(|| self.going_on(body));
        let guarded = |block: Block| {
            let (check, call) =
                body.of_block(block).iter().find_map(|&item| Some((self.check(item.as_ref())?, item)))?;
            let (mut guards, mut failing, mut pending) =
                (Vec::new(), FxHashSet::from_iter([block]), vec![block]);
            while let Some(next) = pending.pop() {
                for before in body.predecessors(next).filter(|_| !body.is_for_unwinding(next)) {
                    let mut others = body
                        .successors(before)
                        .filter(|it| !failing.contains(it) && !body.is_for_unwinding(*it));
                    if others.any(|other| going_on.contains(&other)) {
                        guards.push(before);
                    } else if failing.insert(before) {
                        pending.push(before);
                    }
                }
            }
            let guards = guards.into_iter().filter(|guard| !failing.contains(guard)).unique().collect();
            Some(Guarded { check, call, guards })
        };
        body.blocks().filter_map(guarded).collect()
    }

    /// The blocks from which the function can return or exit; or stay in a loop, if it does neither.
    fn going_on(&self, body: &Body<impl AsRef<str>>) -> FxHashSet<Block> {
        let ends_well = |&block: &Block| match body.of_block(block) {
            [.., last] if Instruction(last.as_ref()).opcode() == Opcode::Ret => true,
            [.., call, last] if Instruction(last.as_ref()).opcode() == Opcode::Unreachable => {
                Instruction(call.as_ref()).is_call() && self.check(call.as_ref()).is_none()
            }
            _ => false,
        };
        let blocks = || body.blocks();
        let reaching = |mut pending: Vec<Block>| {
            let mut found = FxHashSet::from_iter(pending.iter().copied());
            while let Some(next) = pending.pop() {
                let before = body.predecessors(next).filter(|_| !body.is_for_unwinding(next));
                pending.extend(before.filter(|&block| found.insert(block)));
            }
            found
        };
        let ending = reaching(blocks().filter(ends_well).collect());
        match blocks().next().is_some_and(|entry| ending.contains(&entry)) {
            true => ending,
            false => reaching(
                blocks().filter(|block| ends_well(block) || body.cycle_of(*block).is_some()).collect(),
            ),
        }
    }
}
