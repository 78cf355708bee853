//! Recognises a run-time check: a branch to a call that panics, throws or traps.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::body::{Block, Body};
use super::replay::Item;
use crate::analysis::locations::Location;
use crate::ir::demangle::is_mangled;
use crate::ir::instruction::Instruction;
use crate::ir::references::Sigil;
use crate::model::store::{Entity, EntityKind, IrStore};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Check {
    /// `bounds check`.
    pub name: &'static str,
    pub fix: &'static str,
    /// Whether the user wrote it out, or it guards only an allocation.
    pub is_minor: bool,
}

impl Check {
    /// A line often has several.
    pub fn title(&self, at: &Location) -> String {
        let column = at.own().map(|own| own.column).filter(|&column| column > 0);
        format!("{}{}", self.name, column.map(|column| format!(" at column {column}")).unwrap_or_default())
    }
}

const fn check(name: &'static str, fix: &'static str) -> Check {
    Check { name, fix, is_minor: false }
}

const fn minor(name: &'static str) -> Check {
    Check { name, fix: "", is_minor: true }
}

pub const ITERATE: &str = "Iterate over the slices, as with `a.iter().zip(b)`, or cut each to the loop's length before the \
    loop, as with `let a = &a[..n];`.";
const WRAP: &str = "Say what an overflow is to do, as with `wrapping_add`.";
const INDEX: &str = "Where the index is known to be in range, use `[]` in place of `at()`.";

/// What the symbol of a function of Rust's `core` holds, in either mangling. The first that fits counts.
const IN_RUST: [(&str, Check); 15] = [
    ("panic_bounds_check", check("bounds check", ITERATE)),
    ("_index_len_fail", check("range check", "")),
    ("slice_index_", check("range check", "")),
    ("slice_error_fail", check("range check", "")),
    ("len_mismatch_fail", check("length check", "")),
    ("_by_zero", check("check for a division by zero", "")),
    ("overflow_fail", check("range check", "")),
    ("_overflow", check("overflow check", WRAP)),
    ("overflow_panic", check("overflow check", WRAP)),
    ("unwrap_failed", check("check of `unwrap`", "")),
    ("expect_failed", check("check of `expect`", "")),
    ("panic_already_", check("borrow check", "")),
    ("_pointer_dereference", check("pointer check", "")),
    ("assert_failed", minor("assertion")),
    ("9panicking", minor("check that panics")),
];
/// The same for C and C++, and for the sanitizers.
const ELSEWHERE: [(&str, Check); 16] = [
    ("__throw_out_of_range", check("range check", INDEX)),
    ("__throw_length_error", minor("length check")),
    ("__throw_bad_a", minor("check that throws")),
    ("__throw_", check("check that throws", "")),
    ("__cxa_throw", minor("check that throws")),
    ("__cxa_bad_", minor("type check")),
    ("__glibcxx_assert_fail", check("hardening check", "")),
    ("__replacement_assert", check("hardening check", "")),
    ("__libcpp_verbose_abort", check("hardening check", "")),
    ("__ubsan_handle_", check("sanitizer check", "")),
    ("llvm.ubsantrap", check("sanitizer trap", "")),
    ("__asan_report_", check("sanitizer check", "")),
    ("__msan_warning", check("sanitizer check", "")),
    ("llvm.hwasan.check", check("sanitizer check", "")),
    ("llvm.trap", check("check that traps", "")),
    ("__assert_fail", minor("assertion")),
];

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
    groups: FxHashSet<u64>,
}

impl Failures {
    pub fn of(store: &IrStore) -> Result<Self> {
        let table = store.history(&Entity { kind: EntityKind::Attributes, name: String::new() });
        let items = if table.lacks_text() { Default::default() } else { table.items(u32::MAX)? };
        let groups = (0..).zip(items.iter()).filter(|(_, group)| group.contains(" noreturn "));
        Ok(Self { groups: groups.map(|(number, _)| number).collect() })
    }

    pub fn may_be_in(&self, store: &IrStore) -> bool {
        store.function_symbols().any(|it| named(it).is_some() || !self.groups.is_empty() && is_mangled(it))
    }

    /// The check that fails with this instruction. In Rust and C++, any call that never returns is one.
    pub fn check(&self, item: &str) -> Option<Check> {
        let callee = Instruction(item).callee()?;
        let never_returns =
            || Sigil::Group.find(item).last().is_some_and(|it| self.groups.contains(&it.number));
        let check =
            named(&callee).or_else(|| (is_mangled(&callee) && never_returns()).then_some(minor("check")))?;
        (!NO_CHECKS.iter().any(|part| callee.contains(part))).then_some(check)
    }

    /// How many branches of a function's items lead to a failing check.
    pub fn count(&self, texts: &[impl AsRef<str>]) -> u32 {
        if !texts.iter().any(|text| self.check(text.as_ref()).is_some()) {
            return 0;
        }
        let items =
            texts.iter().map(|text| Item { text: text.as_ref().into(), location: None }).collect_vec();
        let body = Body::new(&items.iter().collect_vec());
        let blocks = body.instructions().map(|(block, _)| block).dedup();
        blocks
            .filter_map(|block| self.guarded(&body, block))
            .flat_map(|(_, _, guards)| guards)
            .unique()
            .count() as u32
    }

    /// The check that can fail in `block`, with the blocks whose branches choose between that and going on.
    pub fn guarded<'a>(&self, body: &Body<'a>, block: Block) -> Option<(Check, &'a Item, Vec<Block>)> {
        let (check, call) =
            body.of_block(block).iter().find_map(|&item| Some((self.check(&item.text)?, item)))?;
        let going_on = body.going_on.get_or_init(|| self.going_on(body));
        let (mut guards, mut failing, mut pending) = (Vec::new(), FxHashSet::from_iter([block]), vec![block]);
        while let Some(next) = pending.pop() {
            for before in body.predecessors(next).filter(|_| !body.is_for_unwinding(next)) {
                let mut others =
                    body.successors(before).filter(|it| !failing.contains(it) && !body.is_for_unwinding(*it));
                if others.any(|other| going_on.contains(&other)) {
                    guards.push(before);
                } else if failing.insert(before) {
                    pending.push(before);
                }
            }
        }
        Some((check, call, guards.into_iter().filter(|guard| !failing.contains(guard)).unique().collect()))
    }

    /// The blocks from which the function can return or exit; or stay in a loop, if it does neither.
    fn going_on(&self, body: &Body) -> FxHashSet<Block> {
        let ends_well = |&block: &Block| match body.of_block(block) {
            [.., last] if last.instruction().opcode() == "ret" => true,
            [.., call, last] if last.instruction().opcode() == "unreachable" => {
                call.instruction().is_call() && self.check(&call.text).is_none()
            }
            _ => false,
        };
        let blocks = || body.instructions().map(|(block, _)| block).dedup();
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

fn named(callee: &str) -> Option<Check> {
    let is_rust = callee.starts_with("_ZN4core") || callee.starts_with("_R") && callee.contains("_4core");
    let is_reserved = ["__", "_ZSt", "_ZNSt", "llvm."].iter().any(|start| callee.starts_with(start));
    let table: &[_] = if is_rust && ["panic", "_fail"].iter().any(|part| callee.contains(part)) {
        &IN_RUST
    } else if is_reserved {
        &ELSEWHERE
    } else {
        &[]
    };
    table.iter().find(|(part, _)| callee.contains(part)).map(|(_, check)| *check)
}
