//! What the parts that read one run share.

use anyhow::Result;

use super::answer::Part;
use super::failures::Failures;
use super::note::Note;
use super::scope::{Scope, ends_with_path};
use crate::analysis::locations::Locations;
use crate::ir::metadata::Node;
use crate::ir::references::Sigil;
use crate::model::store::Entity;
use crate::model::trace::{Run, StepRef, Trace};

pub struct Reader<'a> {
    pub run: &'a Run,
    pub run_index: usize,
    pub first_step: u32,
    pub scope: &'a Scope,
    pub locations: Locations<'a>,
    pub failures: Failures,
    pub part: Part,
}

impl<'a> Reader<'a> {
    pub fn new(trace: &'a Trace, run_index: usize, scope: &'a Scope) -> Result<Self> {
        let (run, first_step) = (&trace.runs[run_index], trace.first_step_of(run_index));
        let part = Part { phase: run.phase, ..Part::default() };
        let (locations, failures) =
            (Locations::of(run).with_own(scope.files_of(run)?), Failures::of(&run.ir)?);
        Ok(Self { run, run_index, first_step, scope, locations, failures, part })
    }

    /// `index` is one into the run's steps.
    pub fn step(&self, index: Option<u32>) -> Option<StepRef<'a>> {
        let index = index.filter(|&it| (it as usize) < self.run.steps.len())?;
        Some(StepRef {
            number: self.first_step + index,
            run: self.run,
            run_index: self.run_index,
            index: index as usize,
        })
    }

    /// Keeps the note if it is in scope.
    pub fn add(&mut self, note: Option<Note>, step: Option<StepRef>) {
        let is_in_scope = |note: &Note| {
            self.scope.line.is_none_or(|line| line == note.line)
                && self.scope.file.as_ref().is_none_or(|end| ends_with_path(&note.path, end))
        };
        if let Some(note) = note.filter(is_in_scope) {
            self.part.notes.add(at_step(note, step));
        }
    }

    /// Whether the module has the function's body at some time.
    pub fn defines(&self, function: &str) -> bool {
        self.run
            .ir
            .history(&Entity::function(function))
            .versions()
            .any(|(_, version)| version.instructions > 0)
    }

    /// The vectoriser marks so the loop that it has made, and the one that it has left for the last rounds.
    pub const VECTORISED: &'static str = "llvm.loop.isvectorized";

    /// Whether an entry of a loop's `!llvm.loop` node has this text.
    pub fn has_hint(&mut self, hints: u32, wanted: &str) -> Result<bool> {
        let tables = &mut self.locations.tables;
        for hint in Node::new(&tables.node(hints)?.unwrap_or_default()).links() {
            if tables.node_text(hint)?.is_some_and(|text| text.contains(wanted)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Its `define` or `declare` line, then its attributes.
    pub fn header(&mut self, function: &str, moment: u32) -> Result<String> {
        let items = self.run.ir.history(&Entity::function(function)).items(moment)?;
        let line = items.first().and_then(|header| header.lines().last()).unwrap_or_default();
        let group = Sigil::Group.find(line).last().map(|found| found.number as u32);
        let attributes = group.map(|number| self.locations.tables.group(number)).transpose()?.flatten();
        Ok(format!("{line} {} ", attributes.unwrap_or_default()))
    }
}

pub fn at_step(note: Note, step: Option<StepRef>) -> Note {
    let pass = step.map(|step| step.pass().name.clone()).unwrap_or_default();
    Note { step: step.map(|step| step.number), pass, ..note }
}
