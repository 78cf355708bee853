//! Why a loop was not vectorised.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use super::{Cause, inlining, memory};
use crate::analysis::locations::Location;
use crate::analysis::source::body::{Block, Body};
use crate::analysis::source::failures::Failures;
use crate::analysis::source::reader::Reader;
use crate::analysis::source::remarks::Remarks;
use crate::analysis::source::replay::Item;
use crate::ir::demangle::brief_name;
use crate::ir::references::Sigil;
use crate::model::trace::StepRef;
use crate::model::trace::log::Remark;

/// The functions of libm that set errno, and that LLVM has a vector form or a library's mapping of.
const SETTING_ERRNO: [&str; 19] = [
    "sqrt", "pow", "exp", "exp2", "exp10", "log", "log2", "log10", "sin", "cos", "tan", "asin", "acos",
    "atan", "atan2", "sinh", "cosh", "tanh", "fma",
];
/// glibc's libmvec has these, and LLVM maps them in every version.
const IN_LIBMVEC: [&str; 5] = ["pow", "exp", "log", "sin", "cos"];
/// What LLVM's reason holds if it cannot tell when the loop ends.
const OF_EXITS: [&str; 5] =
    ["early exit", "uncountable", "control flow", "number of loop iterations", "exiting block"];

pub struct Loop<'a> {
    pub body: &'a Body<'a>,
    /// In order.
    pub blocks: Vec<Block>,
    pub instructions: Vec<&'a Item>,
}

impl<'a> Loop<'a> {
    pub fn new(body: &'a Body<'a>, header: Option<Block>) -> Self {
        let blocks = header.map(|header| body.loop_at(header)).unwrap_or_default();
        let instructions = blocks.iter().flat_map(|&block| body.of_block(block)).copied().collect();
        Self { body, blocks, instructions }
    }

    pub fn has(&self, block: Block) -> bool {
        self.blocks.binary_search(&block).is_ok()
    }

    /// Each block that control can leave the loop from, and the block that it then reaches.
    pub fn exits(&self) -> impl Iterator<Item = (Block, Block)> {
        let edges = self.blocks.iter().flat_map(|&from| self.body.successors(from).map(move |to| (from, to)));
        edges.filter(|(_, to)| !self.has(*to))
    }
}

/// ` at hot.cpp:20`, or nothing.
pub(super) fn at_line(item: &Item) -> String {
    item.own().map(|own| format!(" at {}", own.brief())).unwrap_or_default()
}

/// Empty if the IR shows no more than LLVM has said. `start` is the loop's location.
pub fn causes(
    reader: &mut Reader,
    step: StepRef,
    reasons: &[&Remark],
    inside: &Loop,
    start: &Location,
    remarks: &Remarks,
) -> Result<Vec<Cause>> {
    let says =
        |words: &[&str]| reasons.iter().any(|reason| words.iter().any(|part| reason.message.contains(part)));
    let is_rust = start.is_rust();
    let parameters = &reader.run.pipeline.node(step.node).parameters;
    let is_off = parameters.split(';').any(|it| it == "vectorize-forced-only");
    if is_off && (reasons.is_empty() || says(&["explicitly"])) && !says(&["explicitly disabled"]) {
        let flag = if is_rust { "-Copt-level=3" } else { "-fvectorize" };
        let text = "These flags have LLVM vectorise only loops that ask for it.";
        return Ok(vec![Cause::new(text, format!("Compile with {flag}.")).with_flags([flag])]);
    }
    if says(&["cost-model", "explicitly disabled"]) {
        return Ok(Vec::new());
    }
    let mut causes = calls(reader, step, inside, remarks)?;
    causes.extend(leaving_check(inside, &reader.failures).filter(|_| says(&OF_EXITS) || !causes.is_empty()));
    if !causes.is_empty() {
        return Ok(causes);
    }
    let culprit =
        reasons.first().and_then(|reason| reason.location_node).map(|node| reader.locations.numbered(node));
    let culprit = culprit.transpose()?.flatten();
    let is_culprit =
        |item: &&&Item| item.location.as_ref().zip(culprit.as_ref()).is_some_and(|(a, b)| Arc::ptr_eq(a, b));
    let culprits = inside.instructions.iter().filter(is_culprit).copied().collect_vec();
    let cause = if says(&["reorder floating-point"]) {
        Some(float_order(&culprits, inside, start))
    } else if says(&["could not be identified as reduction"]) {
        // A bound that is read again becomes a phi, which the vectoriser stumbles on first.
        memory::reloaded_bound(inside, is_rust, &mut reader.locations.tables)?
            .or_else(|| float_extreme(inside).filter(|_| !is_rust))
    } else if says(&OF_EXITS) {
        memory::reloaded_bound(inside, is_rust, &mut reader.locations.tables)?
    } else if says(&["cannot identify array bounds", "reorder memory operations"]) {
        memory::may_alias(inside, &culprits, is_rust, &mut reader.locations.tables)?
    } else {
        None
    };
    Ok(Vec::from_iter(cause))
}

/// A call of which there is no vector form.
fn calls(reader: &mut Reader, step: StepRef, inside: &Loop, remarks: &Remarks) -> Result<Vec<Cause>> {
    const TOLD: usize = 2;
    let is_opaque = |item: &&&Item| {
        item.instruction().is_call() && item.instruction().callee().is_none_or(|it| !it.starts_with("llvm."))
    };
    let calls = inside.instructions.iter().filter(is_opaque).unique_by(|item| item.instruction().callee());
    let mut causes = Vec::new();
    for call in calls.take(TOLD) {
        let place = at_line(call);
        let callee = call.instruction().callee();
        let Some(callee) = callee.as_deref() else {
            let what =
                if call.text.contains(" asm ") { "has inline assembly" } else { "calls through a pointer" };
            causes.push(Cause::new(format!("It {what}{place}."), ""));
            continue;
        };
        let group = Sigil::Group.find(&call.text).last().map(|it| it.number as u32);
        let attributes = group
            .map(|number| reader.locations.tables.group(number))
            .transpose()?
            .flatten()
            .unwrap_or_default();
        if attributes.contains("vector-function-abi-variant") {
            continue;
        }
        let math = SETTING_ERRNO
            .iter()
            .find(|name| [callee, callee.strip_suffix('f').unwrap_or(callee)].contains(name));
        if let Some(math) = math.filter(|_| !reader.defines(callee)) {
            let is_pure = ["readnone", "memory(none)"].iter().any(|word| attributes.contains(word));
            causes.extend((!is_pure).then(|| errno(callee, math, &place, &reader.run.target)));
            continue;
        }
        let caller = step.unit().functions.first().map_or("", String::as_str);
        let refusal = call.location.as_ref().and_then(|at| Some((remarks.refusal(caller, callee, at)?, at)));
        let why = refusal.map(|((step, remark), at)| inlining::cause(reader, *step, remark, callee, at));
        let why = why.transpose()?.unwrap_or_default();
        let text = format!("It calls `{}`{place}, which was not inlined. {}", brief_name(callee), why.text);
        causes.push(Cause { text: text.trim_end().into(), ..why });
    }
    Ok(causes)
}

fn errno(callee: &str, math: &str, place: &str, target: &str) -> Cause {
    let text = format!("It calls `{callee}`{place}, which may set errno.");
    if IN_LIBMVEC.contains(&math) && target.starts_with("x86_64") && target.contains("linux") {
        let fix = "Compile with -fno-math-errno. With -fveclib=libmvec and -lmvec too, the call itself is vectorised.";
        return Cause::new(text, fix).with_flags(["-fno-math-errno", "-fveclib=libmvec"]);
    }
    Cause::new(text, "Compile with -fno-math-errno.").with_flags(["-fno-math-errno"])
}

fn leaving_check(inside: &Loop, failures: &Failures) -> Option<Cause> {
    // An exit's own block may only forward to the one that fails.
    let onward = |&block: &Block| inside.body.successors(block).exactly_one().ok();
    let failing = |(_, to): (Block, Block)| {
        std::iter::successors(Some(to), onward).take(4).find_map(|it| failures.guarded(inside.body, it))
    };
    let (check, call, _) = inside.exits().find_map(failing)?;
    Some(Cause::new(format!("The {}{} can leave it early.", check.name, at_line(call)), check.fix))
}

fn float_order(culprits: &[&Item], inside: &Loop, start: &Location) -> Cause {
    let is_sum = |item: &&&Item| matches!(item.instruction().opcode(), "fadd" | "fsub" | "fmul" | "call");
    let operation = culprits.iter().chain(&inside.instructions).find(is_sum);
    let noun =
        if operation.is_some_and(|item| item.instruction().opcode() == "fmul") { "product" } else { "sum" };
    let place = culprits.iter().find(is_sum).map(|item| at_line(item)).unwrap_or_default();
    let text = format!(
        "The floating-point {noun}{place} needs reassociation, since vectors would round in another order."
    );
    if start.is_rust() {
        return Cause::new(
            text,
            "Keep eight partial results in an array, fill it from `chunks_exact(8)`, and combine them after the loop. That needs opt-level 3.",
        );
    }
    let flags = ["-fassociative-math", "-fno-signed-zeros", "-fno-trapping-math"];
    let pragma = if start.file.is_own {
        "put `#pragma clang loop vectorize(enable)` before the loop, or "
    } else {
        ""
    };
    let fix = format!(
        "If that rounding is acceptable, {pragma}compile with {} (a part of -ffast-math).",
        flags.join(" ")
    );
    Cause::new(text, fix).with_flags(flags)
}

/// A phi that a floating-point comparison feeds back to itself through a select.
fn float_extreme(inside: &Loop) -> Option<Cause> {
    let uses = |item: &Item, name: Option<&str>| item.instruction().uses().any(|used| Some(used) == name);
    let with_opcode = |opcode: &'static str| {
        inside.instructions.iter().filter(move |item| item.instruction().opcode() == opcode)
    };
    let is_extreme = |choice: &&&Item| {
        let operands = choice.instruction().uses().collect_vec();
        let compared = operands.first().and_then(|condition| inside.body.definition(condition));
        let compares_both = compared.is_some_and(|(_, it)| {
            it.instruction().opcode() == "fcmp"
                && operands.len() == 3
                && operands[1..].iter().all(|name| uses(it, Some(name)))
        });
        compares_both
            && with_opcode("phi").any(|phi| {
                uses(phi, choice.instruction().result()) && uses(choice, phi.instruction().result())
            })
    };
    let choice = with_opcode("select").find(is_extreme)?;
    let text = format!(
        "The floating-point minimum or maximum{} depends on the order where there are NaNs or signed zeros.",
        at_line(choice)
    );
    Some(
        Cause::new(text, "If there are none, compile with -ffast-math.")
            .with_flags(["-ffast-math"])
            .inferred(),
    )
}
