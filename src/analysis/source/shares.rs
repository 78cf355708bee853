//! How much of a profile each note is about.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::heat::{Heat, HotFunction, HotInstruction};
use super::note::{Kind, Note};
use crate::analysis::locations::Location;
use crate::ir::assembly::{is_call, is_jump, named_symbols};
use crate::ir::demangle::before_promotion;
use crate::ir::instruction::is_of_libm;
use crate::model::trace::samples::CountedLine;

/// Inlining saves little of a callee that runs many more instructions than this.
const SMALL_CALLEE: f64 = 40.0;
/// The instructions that a call takes, with its arguments, its saved registers and its return.
const CALL: f64 = 8.0;
const LIBM: &str = "libm.so";

pub struct Shares<'a> {
    heat: &'a Heat,
    by_symbol: FxHashMap<&'a str, Vec<Indexed<'a>>>,
    /// By path and line.
    counted: HashMap<(&'a str, u32), Vec<&'a CountedLine>>,
    /// For each callee, the share of all the blocks that call it. The functions of libm count as one.
    callers: OnceCell<FxHashMap<&'a str, f64>>,
}

struct Indexed<'a> {
    function: &'a HotFunction,
    /// By the number of each of the user's lines that they are in.
    by_line: FxHashMap<u32, Vec<(&'a Location, &'a HotInstruction)>>,
    of_block: FxHashMap<usize, f64>,
}

impl<'a> Shares<'a> {
    pub fn new(heat: &'a Heat) -> Self {
        let mut by_symbol = FxHashMap::<_, Vec<_>>::default();
        for function in &heat.functions {
            let mut indexed = Indexed { function, by_line: Default::default(), of_block: Default::default() };
            for instruction in &function.instructions {
                *indexed.of_block.entry(instruction.block).or_default() += instruction.share;
                for at in instruction.location.iter().flat_map(|at| at.own_lines()) {
                    indexed.by_line.entry(at.line).or_default().push((at, instruction));
                }
            }
            by_symbol.entry(before_promotion(&function.symbol)).or_default().push(indexed);
        }
        let counted = heat.counted.iter().into_group_map_by(|it| (&*it.path, it.line));
        Self { heat, by_symbol, counted, callers: OnceCell::new() }
    }

    /// Each of the note's functions, with the instructions of its line.
    fn code_of(
        &self,
        note: &Note,
    ) -> impl Iterator<Item = (&Indexed<'a>, Vec<(&'a Location, &'a HotInstruction)>)> {
        let symbols = note.functions.iter().map(|symbol| before_promotion(symbol)).unique();
        symbols.filter_map(|symbol| self.by_symbol.get(symbol)).flatten().map(|indexed| {
            let on_line = indexed.by_line.get(&note.line).into_iter().flatten();
            (indexed, on_line.filter(|(at, _)| at.file.path == note.path).copied().collect())
        })
    }

    /// The innermost loops of the machine code that a note is about or in.
    pub fn loops_of(&self, note: &Note) -> Vec<(&'a HotFunction, usize)> {
        let mut loops = Vec::new();
        for (&Indexed { function, .. }, on_line) in self.code_of(note) {
            // The loop around it has its first and last instructions, but little else of its lines.
            let is_meant = |&index: &usize| {
                let Some((_, lines)) = note.extent.as_ref().filter(|_| note.kind == Kind::NotVectorized)
                else {
                    return note.kind != Kind::Vectorized || !function.blocks.nesting.loops[index].has_inner;
                };
                let located = function
                    .part(Some(index))
                    .filter_map(|it| it.location.as_ref().filter(|at| at.own().is_some()));
                let is_inside = |at: &Location| at.file.path == note.path && lines.contains(&at.line);
                let (inside, outside): (Vec<_>, Vec<_>) = located.partition(|at| at.chain().any(is_inside));
                inside.len() > outside.len() && !function.blocks.nesting.loops[index].has_inner
            };
            let indices = on_line.iter().filter_map(|(_, it)| it.in_loop).unique();
            loops.extend(indices.filter(is_meant).map(|index| (function, index)));
        }
        loops
    }

    /// It names only those of its functions in which it has samples, the hottest first.
    pub fn in_hot_functions(&self, note: &Note) -> Note {
        let share = |name: &String| self.of(&Note { functions: vec![name.clone()], ..note.clone() }).0;
        let hot = note.functions.iter().map(|name| (name, share(name))).filter(|it| it.1 > 0.0);
        let functions = hot.sorted_by(|a, b| b.1.total_cmp(&a.1)).map(|it| it.0.clone()).collect_vec();
        match functions.first() {
            Some(hottest) => Note { function: hottest.clone(), functions, ..note.clone() },
            None => note.clone(),
        }
    }

    /// The note's share, and the part of that which a fix could touch.
    pub fn of(&self, note: &Note) -> (f64, f64) {
        let is_of_loop = matches!(note.kind, Kind::NotVectorized | Kind::Spills)
            || note.kind == Kind::Vectorized && note.in_loop;
        if !self.heat.counted.is_empty() {
            return self.by_counts(note, is_of_loop);
        }
        if is_of_loop {
            return (
                self.loops_of(note).iter().map(|(function, index)| function.share_of(Some(*index))).sum(),
                1.0,
            );
        }
        let (mut own, mut around) = (0.0, 0.0);
        for (indexed, mut on_line) in self.code_of(note) {
            // The call may be the slow path of inlined code, and the rest of the line the fast one.
            if note.kind == Kind::NotInlined {
                let place = |at: &Location| (Arc::clone(&at.file.path), at.line, at.column);
                let is_the_call = |it: &HotInstruction| {
                    (is_call(&it.text) || is_jump(&it.text))
                        && it.location.as_deref().map(place) == Some(place(&note.location))
                };
                let blocks =
                    on_line.iter().filter(|(_, it)| is_the_call(it)).map(|(_, it)| it.block).collect_vec();
                on_line.retain(|(_, it)| blocks.contains(&it.block));
            }
            own += on_line.iter().map(|(_, it)| it.share).sum::<f64>();
            let blocks =
                on_line.iter().filter(|(at, _)| at.column == note.column).map(|(_, it)| it.block).unique();
            around += blocks.map(|block| indexed.of_block[&block]).sum::<f64>();
        }
        let (callee, of_callee, touched) = match note.kind {
            Kind::NotInlined => {
                let callee = self.by_symbol.get(before_promotion(&note.subject)).and_then(|all| all.first());
                let Some(Indexed { function, of_block, .. }) = callee else { return (own, 0.0) };
                let running = function.part(None).filter(|it| of_block[&it.block] > 0.0).count();
                // Its slowest instruction stays as slow.
                let slowest = function.part(None).map(|it| it.share).fold(0.0, f64::max);
                let overhead = (function.share_of(None) - slowest) / function.share;
                (
                    before_promotion(&note.subject),
                    function.share_of(None),
                    overhead * (SMALL_CALLEE / running as f64).min(1.0),
                )
            }
            Kind::LibraryCall | Kind::Scalarized if !note.subject.is_empty() => {
                let outside = self.heat.profile.iter().flat_map(|it| &it.outside);
                (LIBM, outside.filter(|it| it.file.starts_with(LIBM)).map(|it| it.share).sum(), 1.0)
            }
            _ => return (own, 1.0),
        };
        // No sample tells who called, so the callers share the callee's time as they do their own.
        let all_callers = self.callers().get(callee).map_or(around, |all| all.max(around));
        (own + if around > 0.0 { of_callee * around / all_callers } else { 0.0 }, touched)
    }

    fn by_counts(&self, note: &Note, is_of_loop: bool) -> (f64, f64) {
        let lines =
            note.extent.as_ref().filter(|_| is_of_loop).map_or(note.line..=note.line, |it| it.1.clone());
        let counted = lines.flat_map(|line| self.counted.get(&(&*note.path, line))).flatten();
        let is_call = matches!(note.kind, Kind::NotInlined | Kind::LibraryCall);
        let is_meant = |it: &&&CountedLine| {
            (it.in_loop || !is_of_loop)
                && (!is_call || it.callee.as_deref() == Some(before_promotion(&note.subject)))
        };
        let is_known =
            note.kind != Kind::NotInlined || self.by_symbol.contains_key(before_promotion(&note.subject));
        (
            counted.filter(is_meant).map(|it| it.share).sum::<f64>() * if is_call { CALL } else { 1.0 },
            f64::from(u8::from(is_known)),
        )
    }

    fn callers(&self) -> &FxHashMap<&'a str, f64> {
        self.callers.get_or_init(|| {
            let mut callers = FxHashMap::default();
            for Indexed { function, of_block, .. } in self.by_symbol.values().flatten() {
                let named = function
                    .instructions
                    .iter()
                    .flat_map(|it| named_symbols(&it.text).map(move |name| (name, it.block)));
                let callees = named.map(|(name, block)| {
                    (if is_of_libm(name) { LIBM } else { before_promotion(name) }, block)
                });
                for (callee, block) in
                    callees.filter(|it| it.0 == LIBM || self.by_symbol.contains_key(it.0)).unique()
                {
                    *callers.entry(callee).or_default() += of_block[&block];
                }
            }
            callers
        })
    }
}
