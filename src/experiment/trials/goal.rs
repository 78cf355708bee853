//! Whether a trial had the effect that a note misses. The final code decides that, and no remark.

use std::ops::RangeInclusive;

use crate::analysis::source::{Kind, Note};
use crate::ir::assembly::mentions;
use crate::ir::demangle::before_promotion;
use crate::ir::instruction::{Instruction, Opcode};
use crate::llvm::trial::{Ending, FinalInstruction, Request};

/// In a larger function, assumptions are made only so many lines around the note.
const LARGE_FUNCTION: usize = 1500;
const NEAR_LINES: u32 = 40;

/// Where the note's code is. A patch moves it.
#[derive(Clone)]
pub struct Span {
    pub lines: RangeInclusive<u32>,
    /// `None` once a patch has changed the line.
    pub column: Option<u32>,
    /// Those of a loop's head, if that has code in the loop. They tell it from a loop in a callee or on an early exit.
    pub head: Option<RangeInclusive<u32>>,
}

impl Span {
    pub fn of(lines: RangeInclusive<u32>) -> Self {
        Self { lines, column: None, head: None }
    }
}

pub struct Goal<'a> {
    pub note: &'a Note,
    pub span: Span,
    control: &'a Ending,
}

impl<'a> Goal<'a> {
    pub fn can_be_tried(note: &Note) -> bool {
        match note.kind {
            Kind::NotVectorized => note.extent.is_some(),
            // Without a step, the inliner has not even looked at the call.
            Kind::NotInlined => note.step.is_some(),
            Kind::LibraryCall => !note.subject.is_empty(),
            Kind::CopyRemains => note.subject.is_empty(),
            Kind::Spills => false,
            kind => kind.is_miss(),
        }
    }

    pub fn new(note: &'a Note, control: &'a Ending) -> Self {
        let span = Span { lines: note.line..=note.line, column: Some(note.column), head: None };
        let mut goal = Self { note, span, control };
        if let Some((start, lines)) = note.extent.as_ref().filter(|_| note.kind == Kind::NotVectorized) {
            let has_code = |head: &RangeInclusive<u32>| {
                goal.count(control, &Span::of(head.clone()), |line| line.in_loop) > 0
            };
            let head = start.own().map(|own| own.line..=own.line).filter(has_code);
            goal.span = Span { head, ..Span::of(lines.clone()) };
        }
        goal
    }

    fn file(&self) -> &str {
        self.note.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn request(&self, base: &Request, assumed: Vec<String>) -> Request {
        let near = self.note.line.saturating_sub(NEAR_LINES)..=self.note.line.saturating_add(NEAR_LINES);
        let lines = match &self.note.extent {
            Some((_, lines)) => Some(lines.clone()),
            None => (self.control.code.len() > LARGE_FUNCTION).then_some(near),
        };
        let (file, (first_line, last_line)) =
            lines.map(|it| (self.file().into(), it.into_inner())).unwrap_or_default();
        let wants_assembly = matches!(self.note.kind, Kind::Scalarized | Kind::LibraryCall);
        Request { assumed, file, first_line, last_line, wants_assembly, ..base.clone() }
    }

    /// Whether the control has what the note tells of.
    pub fn is_missed(&self) -> bool {
        match self.note.kind {
            Kind::NotVectorized => true,
            Kind::Scalarized | Kind::LibraryCall => {
                self.control.assembly.is_empty() || self.calls_in(self.control) > 0
            }
            _ => self.count(self.control, &self.span, |line| self.is_unwanted(line)) > 0,
        }
    }

    /// `span` is where the code is in that trial.
    pub fn is_met(&self, ending: &Ending, span: &Span) -> bool {
        let on_lines = |span: &Span| Span { column: None, ..span.clone() };
        let both = |test: &dyn Fn(&FinalInstruction) -> bool| {
            (self.count(self.control, &on_lines(&self.span), test), self.count(ending, &on_lines(span), test))
        };
        let is_wide = |line: &FinalInstruction| {
            Instruction(&line.text).has_vectors() || Instruction(&line.text).is_bulk_access()
        };
        match self.note.kind {
            Kind::NotVectorized => {
                let is_access = |line: &FinalInstruction| {
                    matches!(Instruction(&line.text).opcode(), Opcode::Load | Opcode::Store)
                };
                let (in_vector_loop, wide) =
                    (both(&|line| line.in_vectorised_loop && is_wide(line)), both(&is_wide));
                // A short loop is then unrolled, and a simple one becomes a call of memset or memcpy.
                let narrow = both(&|line| is_access(line) && !is_wide(line));
                let is_gained =
                    in_vector_loop.1 > in_vector_loop.0 || wide.1 > wide.0 && narrow.1 * 2 < narrow.0;
                let in_scalar_loop = |ending: &Ending, span: &Span| {
                    let is_scalar = |line: &FinalInstruction| line.in_loop && !line.in_vectorised_loop;
                    span.head.clone().map(|head| self.count(ending, &Span::of(head), is_scalar))
                };
                let is_vectorised =
                    |head| self.count(ending, &Span::of(head), |line| line.in_vectorised_loop) > 0;
                // Otherwise the vectors are another loop's.
                let is_changed = span.head.clone().is_none_or(is_vectorised)
                    || in_scalar_loop(ending, span) < in_scalar_loop(self.control, &self.span);
                is_gained && is_changed
            }
            Kind::Scalarized | Kind::LibraryCall => {
                let is_variant = |word: &str| {
                    word.starts_with("_ZGV") && word.ends_with(&format!("_{}", self.note.subject))
                };
                let variants = |ending: &Ending| mentions(ending.assembly.lines(), is_variant);
                !ending.assembly.is_empty() && self.calls_in(ending) == 0
                    || variants(ending) > variants(self.control)
            }
            _ => {
                // What has only lost its location is not gone.
                let unplaced = |ending: &Ending| {
                    ending
                        .code
                        .iter()
                        .filter(|line| self.is_unwanted(line) && line.chain.iter().all(|at| at.2 == 0))
                        .count()
                };
                let (before, after) = both(&|line| self.is_unwanted(line));
                let is_gone = match span.column {
                    Some(_) => {
                        self.count(ending, span, |line| self.is_unwanted(line))
                            < self.count(self.control, &self.span, |line| self.is_unwanted(line))
                            && (self.note.kind == Kind::LoadRemains
                                || self.count(ending, span, |line| self.is_unwanted(line)) == 0)
                    }
                    None => after < before,
                };
                is_gone && unplaced(ending) <= unplaced(self.control)
            }
        }
    }

    /// Whether the loop has become a formula, which is better than vectors. An unrolled loop is longer than it was.
    pub fn has_lost_its_loop(&self, ending: &Ending, span: &Span) -> bool {
        let in_loops = |ending: &Ending| ending.code.iter().filter(|line| line.in_loop).count();
        let own = self.count(self.control, &self.span, |line| line.in_loop);
        self.note.kind == Kind::NotVectorized
            && own > 0
            && self.count(ending, span, |line| line.in_loop) == 0
            && in_loops(ending) + own <= in_loops(self.control)
            && ending.code.len() < self.control.code.len()
    }

    fn is_unwanted(&self, line: &FinalInstruction) -> bool {
        let it = Instruction(&line.text);
        match self.note.kind {
            Kind::CheckRemains => line.is_check && (line.in_loop || !self.note.in_loop),
            Kind::NotInlined => it
                .callee()
                .is_some_and(|name| before_promotion(&name) == before_promotion(&self.note.subject)),
            Kind::IndirectCall => it.called_pointer().is_some(),
            Kind::CopyRemains => it.copy().is_some(),
            _ => {
                let reads = it.opcode() == Opcode::Load && !it.has_vectors()
                    || it.callee().is_some_and(|name| name == "strlen");
                // The vectoriser leaves a copy of the loop for arrays that do overlap.
                reads && (line.in_loop && !line.in_vectorised_loop || self.note.extent.is_none())
            }
        }
    }

    fn calls_in(&self, ending: &Ending) -> usize {
        mentions(ending.assembly.lines(), |word| word == self.note.subject)
    }

    fn count(&self, ending: &Ending, span: &Span, test: impl Fn(&FinalInstruction) -> bool) -> usize {
        let is_there = |line: &&FinalInstruction| {
            line.chain.iter().any(|(_, name, line, column, _)| {
                span.lines.contains(line)
                    && span.column.is_none_or(|it| it == *column)
                    && name.rsplit('/').next() == Some(self.file())
            })
        };
        ending.code.iter().filter(is_there).filter(|line| test(line)).count()
    }
}
