//! What was observed: runs, steps, IR versions and objects. A trace is plain data.

pub mod build_step;
pub mod check;
pub mod coverage;
pub mod light;
pub mod link;
pub mod log;
mod merge;
pub mod notes;
mod run;
pub mod samples;
pub mod source;
mod totals;
pub mod work;

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::blob::Blob;
use crate::base::text;
use crate::model::finding::{Finding, Place};
use crate::model::object::Object;
use crate::model::recipe::{Driver, Recipe};
pub use run::{Outcome, Pass, Phase, Run, Step, StepRef, Unit};
pub use totals::Totals;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Trace {
    pub recipe: Recipe,
    /// Absent when no LLVM took part, as when only objects were read.
    pub llvm: Option<Llvm>,
    pub status: Status,
    /// The folder that the recipe's relative paths start from.
    pub directory: PathBuf,
    /// The name of the log that the trace was imported from. It then has no recipe, sites, origins or times.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
    /// The modules that the runs started from.
    pub modules: Vec<Module>,
    /// The user's own files among those that locations name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<source::Source>,
    pub commands: Vec<Command>,
    pub plugins: Vec<Plugin>,
    pub runs: Vec<Run>,
    pub objects: Vec<Object>,
    /// The LTO links of recorded commands.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<link::Link>,
    pub findings: Vec<Finding>,
    /// What `check` found, by the number of the step.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub checks: BTreeMap<u32, check::Check>,
    /// For the trace of one command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub build_step: Option<build_step::BuildStep>,
    /// What `hot` found.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub samples: Option<samples::Samples>,
    /// That of the command's first compiler. It is known only while recording.
    #[serde(skip)]
    pub environment: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// A snapshot of a recording that goes on.
    #[default]
    Running,
    Complete,
    Cancelled,
    /// A tool crashed, failed or ran out of time. The findings say which.
    Failed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Llvm {
    /// In full: `22.1.8`.
    pub version: String,
    pub prefix: PathBuf,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Module {
    pub name: String,
    /// IR as text or bitcode.
    pub contents: Blob,
}

/// A command that ran, without passlens's probe, which changes nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Command {
    /// What it was for: `optimise loops.ll`.
    pub purpose: String,
    pub arguments: Vec<String>,
    /// What it wrote to standard error, cut to its start and its end if long.
    pub messages: String,
    /// Absent in older traces, and for a command that only prepares or repeats work.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub work: Option<work::Work>,
}

impl Command {
    /// Ready to paste into a shell.
    pub fn line(&self) -> String {
        text::shell_line(&self.arguments)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Linkage {
    Dynamic,
    Static,
    Autoload,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Plugin {
    /// What the plugin calls itself. Its passes' origins have this name.
    pub name: String,
    pub version: String,
    /// The library; for a static plugin, the file that it is linked into.
    pub path: PathBuf,
    pub linkage: Linkage,
    /// Where it registered callbacks, whether or not this pipeline has a site there.
    pub extension_points: Vec<String>,
    /// The command-line options that it registers.
    pub options: Vec<String>,
    /// False for one that was left out. It is then named after its file, and a finding at it says why.
    #[serde(default = "yes")]
    pub loaded: bool,
    /// For a plugin of MLIR: the functions that it was loaded by, for passes or for dialects.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub mlir_entry_points: Vec<String>,
}

fn yes() -> bool {
    true
}

impl Trace {
    /// Checks every index, so that a damaged file is an error and not a panic.
    pub fn validate(&self) -> anyhow::Result<()> {
        let steps = self.runs.iter().fold(0, |sum, run| run.step_count().saturating_add(sum));
        anyhow::ensure!(steps < u32::MAX as usize, "it claims more steps than can be numbered");
        for run in &self.runs {
            run.validate()?;
            let valid = run.command.is_none_or(|at| at < self.commands.len())
                && run.input.is_none_or(|at| at < self.modules.len());
            anyhow::ensure!(valid, "the run of {} refers to a command or module that is missing", run.module);
        }
        Ok(())
    }

    /// `lvm.c`, or a crate's name.
    pub fn title(&self) -> String {
        let linked = self.links.first().map(|link| &link.output);
        let name = linked.or(self.runs.first().map(|run| &run.module)).map_or("", |it| it);
        name.split(", cgu ").take(1).flat_map(|path| path.rsplit('/').next()).collect()
    }

    /// Whether a replay has yet to make the steps of some run.
    pub fn is_light(&self) -> bool {
        self.runs.iter().any(|run| run.light.is_some())
    }

    /// With those that a light run took and did not keep.
    pub fn steps_taken(&self) -> u32 {
        let light = self.runs.iter().filter_map(|run| run.light.as_ref());
        light.fold(self.step_count(), |sum, it| sum.saturating_add(it.steps))
    }

    /// 0 if no LLVM took part.
    pub fn llvm_major(&self) -> u32 {
        self.llvm.as_ref().and_then(|llvm| llvm.version.split('.').next()?.parse().ok()).unwrap_or_default()
    }

    pub fn loads_plugins(&self, driver: Driver) -> bool {
        let was_watched = |run: &Run| run.driver == Some(driver);
        driver.loads_plugins(self.llvm_major()) || self.runs.iter().any(was_watched)
    }

    /// Whether the plugins that it loaded are legacy ones.
    pub fn is_legacy(&self) -> bool {
        self.runs.iter().any(Run::is_legacy)
    }

    /// For work that only LLVM's IR allows.
    pub fn ensure_llvm_ir(&self, work: &str) -> anyhow::Result<()> {
        anyhow::ensure!(!self.is_only_mlir(), "this trace has only passes of MLIR, and {work} needs LLVM IR");
        Ok(())
    }

    pub fn is_only_mlir(&self) -> bool {
        !self.runs.is_empty() && self.runs.iter().all(Run::is_mlir)
    }

    /// Whether the recording compiled source code, and did not start from IR.
    pub fn has_front_end(&self) -> bool {
        self.commands.iter().any(|command| command.work.is_some_and(|work| work.front_end))
    }

    /// Whether clang ran these passes, and not opt or a linker.
    pub fn is_by_clang(&self, run: &Run) -> bool {
        let work = run.command.and_then(|index| self.commands.get(index)?.work);
        run.driver.is_none() && work.is_some_and(|work| work.front_end)
    }

    pub fn step_count(&self) -> u32 {
        self.runs.iter().map(|run| run.step_count() as u32).sum()
    }

    /// The number of the first step of the run with this index.
    pub fn first_step_of(&self, run: usize) -> u32 {
        1 + self.runs[..run].iter().map(|run| run.step_count() as u32).sum::<u32>()
    }

    /// The index of the run that has the step with this number, and the step's index in it.
    pub fn locate(&self, number: u32) -> Option<(usize, usize)> {
        let mut index = number.checked_sub(1)? as usize;
        for (run_index, run) in self.runs.iter().enumerate() {
            if index < run.step_count() {
                return Some((run_index, index));
            }
            index -= run.step_count();
        }
        None
    }

    /// Numbers start at 1 and go through all runs.
    pub fn step(&self, number: u32) -> Option<StepRef<'_>> {
        let (run_index, index) = self.locate(number)?;
        Some(StepRef { number, run: self.decoded(run_index), run_index, index })
    }

    fn decoded(&self, index: usize) -> &Run {
        let run = &self.runs[index];
        assert!(run.encoded.is_none(), "an answer from a run that was not decoded would be wrong");
        run
    }

    pub fn findings_at(&self, step: u32) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.place == Some(Place::Step(step)))
    }

    /// The step that the user asked for.
    pub fn numbered_step(&self, number: u32) -> anyhow::Result<StepRef<'_>> {
        self.step(number).ok_or_else(|| match self.step_count() {
            0 => anyhow::anyhow!("this trace has no steps"),
            last => anyhow::anyhow!("there is no step {number}: this trace has steps 1 to {last}"),
        })
    }

    /// The index of the run that the user asked for, counting from 1.
    pub fn numbered_run(&self, number: usize) -> anyhow::Result<usize> {
        let known = text::count(self.runs.len(), "run");
        anyhow::ensure!(
            (1..=self.runs.len()).contains(&number),
            "there is no run {number}: the trace has {known}"
        );
        Ok(number - 1)
    }

    pub fn steps(&self) -> impl Iterator<Item = StepRef<'_>> {
        (0..self.runs.len()).flat_map(|run| self.steps_of(run))
    }

    pub fn steps_of(&self, run_index: usize) -> impl DoubleEndedIterator<Item = StepRef<'_>> {
        let (run, first) = (self.decoded(run_index), self.first_step_of(run_index));
        (0..run.steps.len()).map(move |index| StepRef { number: first + index as u32, run, run_index, index })
    }
}
