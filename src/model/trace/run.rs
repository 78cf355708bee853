//! One module's way through one pipeline, step by step.

use std::collections::HashSet;
use std::ops::Range;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Totals;
use super::notes::Notes;
use crate::ir::side::Side;
use crate::model::file::EncodedRun;
use crate::model::pipeline::{NodeId, Origin, Pipeline, UnitKind};
use crate::model::recipe::{Driver, LtoMode};
use crate::model::store::{Entity, IrStore};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    /// Passes of MLIR.
    Mlir,
    #[default]
    Compile,
    PreLink,
    Link,
    Codegen,
}

impl Phase {
    pub fn name(self) -> &'static str {
        match self {
            Self::Mlir => "mlir",
            Self::Compile => "compile",
            Self::PreLink => "pre-link",
            Self::Link => "link",
            Self::Codegen => "codegen",
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Run {
    /// The name of the input, or of the module at link time.
    pub module: String,
    /// As `--target` spelled it, else the module's triple.
    pub target: String,
    pub phase: Phase,
    /// For the pre-link and link phases.
    pub lto: Option<LtoMode>,
    /// For the link phase.
    pub driver: Option<Driver>,
    /// What the pipeline was built from: `default<O2>`.
    pub pipeline_text: String,
    /// An index into the trace's commands.
    pub command: Option<usize>,
    /// An index into the trace's modules.
    pub input: Option<usize>,
    pub pipeline: Pipeline,
    /// The passes that steps refer to.
    pub passes: Vec<Pass>,
    /// The units that steps refer to.
    pub units: Vec<Unit>,
    pub steps: Vec<Step>,
    pub ir: IrStore,
    /// Remarks and analyses, of the steps whose IR is recorded.
    #[serde(default)]
    pub log: super::log::Log,
    #[serde(default)]
    pub notes: Notes,
    /// With this it has no steps and no pipeline, and its IR only names the functions.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub light: Option<super::light::Light>,
    /// While it has this, `steps` and `ir` are empty. Only a trace from `file::open_with` has such runs.
    #[serde(skip)]
    pub encoded: Option<EncodedRun>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Pass {
    /// Without parameters. The class name, where LLVM knows no other.
    pub name: String,
    pub class: String,
}

/// The IR that a pass was given.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Unit {
    pub kind: UnitKind,
    /// The function, the loop's function, or the members of the SCC. Empty for a module.
    pub functions: Vec<String>,
    /// A loop's header block, if it has a name, and its depth: `for.cond, depth 1`. Or an operation's entity.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Changed,
    Unchanged,
    Skipped,
    /// The process died, or was stopped, in this step.
    Crashed,
    /// A log does not show whether the step changed anything.
    Unknown,
}

impl Outcome {
    pub fn name(self) -> &'static str {
        match self {
            Self::Changed => "changed",
            Self::Unchanged => "unchanged",
            Self::Skipped => "skipped",
            Self::Crashed => "crashed",
            Self::Unknown => "unknown",
        }
    }
}

/// One run of a leaf pass on one unit of IR.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    /// An index into the run's passes.
    pub pass: u32,
    /// The pass's node; or the enclosing node's, for a pass that the pipeline does not list, such
    /// as a loop adaptor's LoopSimplify.
    pub node: NodeId,
    /// An index into the run's units.
    pub unit: u32,
    pub outcome: Outcome,
    /// Whether the pass said that it preserved every analysis. It is a claim, not evidence.
    pub claims_no_change: bool,
    /// Time in the pass, without the time taken to record it.
    pub nanoseconds: u64,
    /// Instructions in the unit's functions.
    pub instructions_before: u32,
    pub instructions_after: u32,
    /// Instructions in the whole module after the step.
    pub module_instructions: u32,
    /// The IR versions made while the step ran.
    pub versions: Range<u32>,
}

impl Run {
    /// What ends the pipeline text of a run of the legacy pass manager.
    pub const LEGACY_MARK: &str = " (legacy)";
    /// The name of the module that full LTO merges its inputs into.
    pub const COMBINED_MODULE: &str = "combined module";

    pub fn is_of_combined_module(&self) -> bool {
        self.notes.combined_module
    }

    pub fn first_function(&self) -> Option<&str> {
        self.ir.function_symbols().next()
    }

    pub fn is_mlir(&self) -> bool {
        self.phase == Phase::Mlir
    }

    /// Whether it is of LLVM's optimiser, and neither of MLIR nor of a back end.
    pub fn is_optimiser(&self) -> bool {
        !matches!(self.phase, Phase::Mlir | Phase::Codegen)
    }

    pub fn is_legacy(&self) -> bool {
        self.notes.legacy_passes.is_some()
    }

    /// That of a file with its IR.
    pub fn extension(&self) -> &'static str {
        if self.is_mlir() { "mlir" } else { "ll" }
    }

    /// Empty for MLIR, whose text has every pass and option.
    pub fn pipeline_name(&self) -> &str {
        if self.is_mlir() { "" } else { &self.pipeline_text }
    }

    /// The pipeline text as `--passes` takes it.
    pub fn passes_text(&self) -> &str {
        self.notes.legacy_passes.as_ref().unwrap_or(&self.pipeline_text)
    }

    pub fn totals(&self) -> Totals {
        self.encoded.as_ref().and_then(|encoded| encoded.totals).unwrap_or_else(|| Totals::of(&self.steps))
    }

    /// In passes.
    pub fn nanoseconds(&self) -> u64 {
        self.light.as_ref().map_or_else(|| self.totals().nanoseconds, |light| light.nanoseconds)
    }

    pub fn step_count(&self) -> usize {
        self.encoded
            .as_ref()
            .and_then(|encoded| encoded.totals)
            .map_or(self.steps.len(), |totals| totals.steps)
    }

    pub fn has_crashed(&self) -> bool {
        self.steps.iter().any(|step| step.outcome == Outcome::Crashed)
    }

    pub fn validate(&self) -> Result<()> {
        for (index, step) in self.steps.iter().enumerate() {
            let valid = (step.pass as usize) < self.passes.len()
                && (step.unit as usize) < self.units.len()
                && step.node.index() < self.pipeline.node_count()
                && self.ir.has_versions(&step.versions);
            ensure!(valid, "step {} of {} refers to something that is missing", index + 1, self.module);
        }
        let Notes { broken, errors, audit, stale, .. } = &self.notes;
        let noted = broken.iter().map(|broken| broken.step).chain(errors.iter().map(|error| error.step));
        let differs = audit.iter().filter_map(|audit| Some(audit.difference.as_ref()?.step));
        let has_steps =
            noted.chain(differs).chain(stale.iter().map(|it| it.step)).all(|step| step < self.step_count());
        let has_nodes = self.notes.skips.iter().all(|skips| skips.node.index() < self.pipeline.node_count());
        ensure!(has_steps && has_nodes, "a note on {} refers to something that is missing", self.module);
        Ok(())
    }
}

/// A step, with all that is needed to describe it.
#[derive(Clone, Copy)]
pub struct StepRef<'a> {
    /// Counted from 1 through the whole trace.
    pub number: u32,
    pub run: &'a Run,
    pub run_index: usize,
    /// An index into the run's steps.
    pub index: usize,
}

impl std::ops::Deref for StepRef<'_> {
    type Target = Step;

    fn deref(&self) -> &Step {
        &self.run.steps[self.index]
    }
}

impl<'a> StepRef<'a> {
    pub fn pass(&self) -> &'a Pass {
        &self.run.passes[self.pass as usize]
    }

    pub fn unit(&self) -> &'a Unit {
        &self.run.units[self.unit as usize]
    }

    pub fn origin(&self) -> &'a Origin {
        &self.run.pipeline.node(self.node).origin
    }

    /// For work that only LLVM's IR allows.
    pub fn ensure_llvm_ir(&self, work: &str) -> Result<()> {
        ensure!(!self.run.is_mlir(), "step {} is a pass of MLIR, and {work} needs LLVM IR", self.number);
        Ok(())
    }

    /// What the step printed to standard output and error.
    pub fn output(&self) -> Option<&'a str> {
        self.run.notes.output.get(&(self.index as u32)).map(String::as_str)
    }

    /// The functions that the step changed, made or deleted.
    pub fn changed_functions(&self) -> Vec<&'a str> {
        let entities = self.run.ir.changed_entities(self.index, &self.versions);
        let mut seen = HashSet::new();
        let names = entities.into_iter().filter(|entity| entity.is_code()).map(|entity| entity.name.as_str());
        names.filter(|name| seen.insert(*name)).collect()
    }

    /// The functions that the step changed, else those that it ran on.
    pub fn functions(&self) -> Vec<&'a str> {
        let changed = self.changed_functions();
        if changed.is_empty() { self.given_functions() } else { changed }
    }

    /// The functions that the step ran on.
    pub fn given_functions(&self) -> Vec<&'a str> {
        if self.unit().kind == UnitKind::Module {
            self.run.ir.defined_functions(&self.versions, Side::Before)
        } else {
            self.unit().functions.iter().map(String::as_str).collect()
        }
    }

    /// Everything that the step changed, functions first, and the tables that grew with it.
    pub fn touched_entities(&self) -> Vec<&'a Entity> {
        self.run.ir.touched_entities(self.index, &self.versions)
    }

    /// One function as LLVM prints it, or `None` if it does not exist on that side.
    pub fn function_text(&self, name: &str, side: Side) -> Result<Option<String>> {
        self.ensure_sight_of(name, side)?;
        self.run.ir.function_text(name, &self.versions, side)
    }

    /// The whole module as LLVM prints it.
    pub fn module_text(&self, side: Side) -> Result<String> {
        let moment = self.module_moment(side)?;
        self.run.ir.module_text(&(moment..moment), side)
    }
}
