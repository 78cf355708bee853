//! How much of the IR a log shows around each step. A recording sees all of it.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Outcome, Run, StepRef, Trace};
use crate::base::text::duration;
use crate::ir::side::Side;
use crate::model::pipeline::UnitKind;
use crate::model::store::{Entity, EntityKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Sight {
    /// The store has only an earlier or a later state.
    Nothing,
    /// Some blocks of the step's loop.
    Blocks,
    /// The step's functions.
    Unit,
    /// All of it, as the store has it once this many versions exist.
    Module(u32),
}

/// Holds from the step with this index up to the next stretch.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
struct Stretch {
    step: u32,
    before: Sight,
    after: Sight,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Coverage(Vec<Stretch>);

impl Coverage {
    pub fn add(&mut self, step: u32, before: Sight, after: Sight) {
        if self.0.last().is_none_or(|last| (last.before, last.after) != (before, after)) {
            self.0.push(Stretch { step, before, after });
        }
    }
}

impl Trace {
    pub fn time_text(&self, nanoseconds: u64) -> String {
        self.runs.first().map_or_else(|| duration(nanoseconds), |run| run.time_text(nanoseconds))
    }
}

impl Run {
    pub fn is_imported(&self) -> bool {
        self.notes.coverage.is_some()
    }

    /// `412 µs`, or a dash for a log.
    pub fn time_text(&self, nanoseconds: u64) -> String {
        if self.is_imported() { "–".into() } else { duration(nanoseconds) }
    }
}

impl StepRef<'_> {
    fn moment(&self, side: Side) -> u32 {
        side.moment(&self.versions)
    }

    /// The moment of the whole module. Versions that only renumber a function may come between it and the step.
    pub(super) fn module_moment(&self, side: Side) -> Result<u32> {
        self.ensure_sight(side, Sight::Module(0))?;
        Ok(if let Sight::Module(moment) = self.sight(side) { moment } else { self.moment(side) })
    }

    pub fn sight(&self, side: Side) -> Sight {
        let Some(Coverage(stretches)) = &self.run.notes.coverage else {
            return Sight::Module(self.moment(side));
        };
        let begun = stretches.partition_point(|stretch| stretch.step as usize <= self.index);
        let pick = |stretch: &Stretch| if side == Side::Before { stretch.before } else { stretch.after };
        stretches[..begun].last().map_or(Sight::Nothing, pick)
    }

    /// The side to show of a step that has no diff.
    #[cfg(feature = "gui")]
    pub fn side_in_sight(&self) -> Side {
        if self.sight(Side::Before) == Sight::Nothing && self.outcome != Outcome::Crashed {
            Side::After
        } else {
            Side::Before
        }
    }

    /// Fails if the store has only another state of a function that the step ran on.
    pub fn ensure_sight_of(&self, function: &str, side: Side) -> Result<()> {
        let is_given = self.unit().kind == UnitKind::Module
            || self.unit().functions.iter().any(|given| given == function);
        if is_given && self.outcome != Outcome::Crashed {
            self.ensure_sight(side, Sight::Unit)
        } else {
            Ok(())
        }
    }

    fn ensure_sight(&self, side: Side, needed: Sight) -> Result<()> {
        let when = side.name();
        ensure!(
            self.sight(side) >= needed || !self.run.is_mlir(),
            "the log lacks the {} {when} step {}; make it with --mlir-print-ir-{when}-all, --mlir-print-ir-module-scope and --mlir-disable-threading",
            if needed > Sight::Unit { "whole module" } else { "IR" },
            self.number
        );
        let (what, option) = match needed {
            Sight::Module(_) => ("the whole module", " and -print-module-scope"),
            Sight::Unit if self.unit().kind == UnitKind::Loop => {
                ("the whole function", " and -print-module-scope")
            }
            _ => ("the IR", ""),
        };
        ensure!(
            self.sight(side) >= needed,
            "the log lacks {what} {when} step {}; make it with -print-{when}-all{option}",
            self.number
        );
        Ok(())
    }

    /// What stands in for these functions where a log has less than a recording: some blocks of a
    /// loop, or the functions of a module without the rest. An error if it has nothing.
    pub fn logged_text(&self, functions: &[String], side: Side) -> Result<Option<String>> {
        self.ensure_sight(side, Sight::Blocks)?;
        let (unit, ir) = (self.unit(), &self.run.ir);
        let moment = self.moment(side);
        match unit.kind {
            _ if self.sight(side) > Sight::Unit => Ok(None),
            _ if self.sight(side) == Sight::Blocks
                && (functions.is_empty() || functions == unit.functions) =>
            {
                ir.history(&Entity { kind: EntityKind::Loop, name: unit.functions.concat() }).text(moment)
            }
            UnitKind::Module if functions.is_empty() => {
                let names = ir.defined_functions(&self.versions, side);
                let texts = names.iter().filter_map(|name| self.function_text(name, side).transpose());
                Ok(Some(texts.collect::<Result<Vec<_>>>()?.join("\n")))
            }
            _ => Ok(None),
        }
    }

    /// Why a log gives no diff for a step that may have changed something.
    pub fn gap(&self) -> Option<&'static str> {
        match (self.outcome, self.sight(Side::After)) {
            (Outcome::Unknown, Sight::Nothing) => {
                Some("The log lacks the IR after this step, so it may have changed or not.")
            }
            (Outcome::Unknown, _) => {
                Some("The log lacks the IR before this step, so it may have changed or not.")
            }
            (Outcome::Changed, _) if self.run.is_imported() && self.touched_entities().is_empty() => {
                Some("The log says that this step changed the IR, but does not show how.")
            }
            _ => None,
        }
    }
}
