//! Run-time checks: a branch to a call that panics, throws or traps.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::body::{Block, Body};
use super::note::{Kind, Note};
use super::reader::Reader;
use super::replay::{Change, Item};
use crate::analysis::locations::{LineKey, Location};
use crate::base::text::number;
use crate::ir::demangle::brief_name;
use crate::ir::metadata::Node;
use crate::model::trace::StepRef;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Check {
    /// `bounds check`.
    pub name: &'static str,
    pub fix: &'static str,
    /// Whether the user wrote it out, or it guards only an allocation.
    is_minor: bool,
}

impl Check {
    /// A line often has several.
    fn title(&self, at: &Location) -> String {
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

const ITERATE: &str = "Iterate over the slices, as with `a.iter().zip(b)`, or cut each to the loop's length before the \
    loop, as with `let a = &a[..n];`.";
const WRAP: &str = "Say what an overflow is to do, as with `wrapping_add`.";
const INDEX: &str = "Where the index is known to be in range, use `[]` in place of `at()`.";

/// What the symbol of a function of Rust's `core` holds, in either mangling. The first that fits counts.
const IN_RUST: [(&str, Check); 14] = [
    ("panic_bounds_check", check("bounds check", ITERATE)),
    ("_index_len_fail", check("range check", "")),
    ("slice_index_", check("range check", "")),
    ("slice_error_fail", check("range check", "")),
    ("len_mismatch_fail", check("length check", "")),
    ("_by_zero", check("check for a division by zero", "")),
    ("overflow_fail", check("range check", "")),
    ("_overflow", check("overflow check", WRAP)),
    ("unwrap_failed", check("check of `unwrap`", "")),
    ("expect_failed", check("check of `expect`", "")),
    ("panic_already_", check("borrow check", "")),
    ("_pointer_dereference", check("pointer check", "")),
    ("assert_failed", minor("assertion")),
    ("9panicking", minor("check that panics")),
];
/// The same for C and C++, and for the sanitizers.
const ELSEWHERE: [(&str, Check); 14] = [
    ("__throw_out_of_range", check("range check", INDEX)),
    ("__throw_length_error", minor("length check")),
    ("__throw_bad_a", minor("check that throws")),
    ("__throw_", check("check that throws", "")),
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

/// The check that fails with this instruction.
pub fn check_of(item: &Item) -> Option<Check> {
    check_named(item.instruction().callee()?)
}

/// Whether a check fails by calling this function.
pub fn is_failure(callee: &str) -> bool {
    check_named(callee).is_some()
}

/// How many branches of a function's items lead to a failing check.
pub fn count_checks(texts: &[impl AsRef<str>]) -> u32 {
    let items = texts.iter().map(|text| Item { text: text.as_ref().into(), location: None }).collect_vec();
    let body = Body::new(&items.iter().collect_vec());
    let checks =
        body.instructions().map(|(block, _)| block).dedup().filter_map(|block| guarded(&body, block));
    checks.map(|(_, _, guards)| guards.len() as u32).sum()
}

fn check_named(callee: &str) -> Option<Check> {
    let is_rust = callee.starts_with("_ZN4core") || callee.starts_with("_R") && callee.contains("_4core");
    let never_returns = ["panic", "_fail"].iter().any(|part| callee.contains(part));
    let is_reserved = ["__", "_ZSt", "_ZNSt", "llvm."].iter().any(|start| callee.starts_with(start));
    let table: &[_] = if is_rust && never_returns {
        &IN_RUST
    } else if is_reserved {
        &ELSEWHERE
    } else {
        &[]
    };
    // These run while unwinding, and guard nothing.
    let is_cleanup = || ["panic_in_cleanup", "panic_cannot_unwind"].iter().any(|part| callee.contains(part));
    table.iter().find(|(part, _)| callee.contains(part)).filter(|_| !is_cleanup()).map(|(_, check)| *check)
}

/// Each check that can fail in `block`, with the blocks whose branches lead there.
pub fn guarded<'a>(body: &Body<'a>, block: Block) -> Option<(Check, &'a Item, Vec<Block>)> {
    /// A loop's exits are blocks of their own, one for each level.
    const MOST_FORWARDERS: usize = 64;
    let (check, call) = body.of_block(block).iter().find_map(|&item| Some((check_of(item)?, item)))?;
    let (mut guards, mut pending, mut seen) = (Vec::new(), vec![block], 0);
    while let Some(next) = pending.pop().filter(|_| seen < MOST_FORWARDERS) {
        seen += 1;
        for before in body.predecessors(next).unique() {
            let is_choice =
                body.of_block(before).last().is_some_and(|last| last.instruction().opcode() != "invoke");
            let is_choice = is_choice && body.successors(before).unique().nth(1).is_some();
            if is_choice { &mut guards } else { &mut pending }.push(before);
        }
    }
    Some((check, call, guards))
}

pub fn remaining(reader: &mut Reader, function: &str, body: &Body) -> Result<()> {
    for block in body.instructions().map(|(block, _)| block).dedup() {
        let Some((check, call, guards)) = guarded(body, block) else { continue };
        for &guard in &guards {
            // LLVM merges calls that several branches lead to, and their locations with them.
            let mut witnesses = [Some(call), body.of_block(guard).last().copied()];
            witnesses.rotate_left(usize::from(guards.len() > 1));
            let Some(at) =
                witnesses.iter().flatten().find(|it| it.own().is_some()).and_then(|it| it.location.as_ref())
            else {
                continue;
            };
            let in_loop = body.cycle_of(guard).is_some();
            let place = match in_loop {
                true if is_in_remainder(body, guard, reader)? => " in the loop that ends a vectorised one",
                true => " in a loop",
                false => "",
            };
            let note = Note::new(
                Kind::CheckRemains,
                at,
                function,
                format!("The {} remains{place}.", check.title(at)),
            );
            let details = Vec::from_iter(
                call.instruction().callee().map(|callee| format!("It calls {}.", brief_name(callee))),
            );
            let fix = if in_loop || check.fix != ITERATE { check.fix.into() } else { String::new() };
            reader.add(note.map(|note| Note { in_loop, fix, details, minor: check.is_minor, ..note }), None);
        }
    }
    Ok(())
}

/// The vectoriser marks the loop that it leaves for the last rounds. Only the nearest latch is asked.
fn is_in_remainder(body: &Body, guard: Block, reader: &mut Reader) -> Result<bool> {
    const NEAR: usize = 8;
    let onward =
        |&block: &Block| body.successors(block).find(|&next| body.cycle_of(next) == body.cycle_of(guard));
    let hints = |block: Block| body.of_block(block).last()?.instruction().attachment("!llvm.loop");
    let Some(hints) = std::iter::successors(Some(guard), onward).take(NEAR).find_map(hints) else {
        return Ok(false);
    };
    let list = reader.locations.tables.node(hints)?.unwrap_or_default();
    for hint in Node::new(&list).links() {
        if reader
            .locations
            .tables
            .node_text(hint)?
            .is_some_and(|text| text.contains("llvm.loop.isvectorized"))
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// An entity, a line, a column and what is checked there.
type Site = (u32, LineKey, u32, Check);

#[derive(Default)]
pub struct RemovedChecks<'a> {
    calls: FxHashMap<Site, u32>,
    /// The last step that gave a branch of this line a constant condition.
    decided: FxHashMap<(u32, LineKey), StepRef<'a>>,
    removed: Vec<(Site, Option<Note>, StepRef<'a>)>,
}

impl<'a> RemovedChecks<'a> {
    pub fn observe(&mut self, change: &Change, reader: &mut Reader<'a>) {
        let (entity, step) = (change.version.entity, reader.step(change.version.step));
        let site =
            |item: &Item| item.own().and_then(|own| Some((entity, own.key(), own.column, check_of(item)?)));
        let mut merged = FxHashSet::default();
        for item in change.gained() {
            if let (true, Some(own), Some(step)) = (item.instruction().is_constant_branch(), item.own(), step)
            {
                self.decided.entry((entity, own.key())).or_insert(step);
            }
            match site(item) {
                Some(site) if item.location.as_ref().is_some_and(|at| at.chain().all(|at| at.line > 0)) => {
                    *self.calls.entry(site).or_default() += 1
                }
                _ => merged.extend(check_of(item)),
            }
        }
        let is_dropped = change.drops_body(step.is_some_and(|step| step.pass().class.contains("Inliner")));
        for (item, site @ (_, line, _, check)) in change.lost().filter_map(|item| Some((item, site(item)?))) {
            let Some(count) = self.calls.get_mut(&site).filter(|count| **count > 0) else { continue };
            *count -= 1;
            let (Some(step), Some(at)) =
                (step.filter(|_| *count == 0 && !is_dropped && !merged.contains(&check)), &item.location)
            else {
                continue;
            };
            let note = Note::new(
                Kind::Removed,
                at,
                change.function,
                format!("The {} was removed.", check.title(at)),
            );
            let decided = self.decided.remove(&(entity, line)).filter(|earlier| earlier.number < step.number);
            let details = decided.map(|it| {
                format!(
                    "Step {}, {}, made a branch of this line constant.",
                    number(it.number),
                    it.pass().name
                )
            });
            let note =
                note.map(|note| Note { details: Vec::from_iter(details), minor: check.is_minor, ..note });
            self.removed.push((site, note, step));
        }
    }

    /// Inlining can bring a check back.
    pub fn finish(self, reader: &mut Reader) {
        for (site, note, step) in self.removed {
            if self.calls.get(&site).is_none_or(|&count| count == 0) {
                reader.add(note, Some(step));
            }
        }
    }
}
