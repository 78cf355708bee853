//! What a project keeps of one trace.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::resolve;
use super::twice::Stage;
use crate::analysis::diagnose::fate::{Fate, fates};
use crate::analysis::diagnose::presence::{Presence, passes_in};
use crate::model::file;
use crate::model::file::outdated::Reason;
use crate::model::finding::{Finding, Place};
use crate::model::recipe::BuildCommand;
use crate::model::trace::{Linkage, Outcome, Phase, Plugin, Trace};
use crate::record::command::Words;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Compile,
    PreLink,
    Link,
    /// One command did both.
    CompileAndLink,
    NoPasses,
    Outdated,
    #[default]
    Unreadable,
}

impl Kind {
    pub const ALL: [Self; 7] = [
        Self::Compile,
        Self::PreLink,
        Self::Link,
        Self::CompileAndLink,
        Self::NoPasses,
        Self::Outdated,
        Self::Unreadable,
    ];

    fn of(trace: &Trace) -> Self {
        let has = |phase| trace.runs.iter().any(|run| run.phase == phase);
        match (has(Phase::Compile), has(Phase::PreLink), has(Phase::Link)) {
            (false, false, true) => Self::Link,
            (_, _, true) => Self::CompileAndLink,
            (_, true, _) => Self::PreLink,
            _ if trace.runs.is_empty() => Self::NoPasses,
            _ => Self::Compile,
        }
    }

    #[cfg(feature = "gui")]
    pub fn name(self) -> &'static str {
        match self {
            Self::CompileAndLink => "compile, link",
            Self::NoPasses => "no passes",
            Self::Outdated => "outdated",
            Self::Unreadable => "unreadable",
            kind => kind.noun(),
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Compile => "compile",
            Self::PreLink => "LTO compile",
            Self::Link => "LTO link",
            Self::CompileAndLink => "compile-and-link command",
            Self::NoPasses => "passless command",
            Self::Outdated => "outdated trace",
            Self::Unreadable => "unreadable trace",
        }
    }

    pub fn compiles(self) -> bool {
        matches!(self, Self::Compile | Self::PreLink | Self::CompileAndLink)
    }

    pub fn links(self) -> bool {
        matches!(self, Self::Link | Self::CompileAndLink)
    }
}

#[derive(Default)]
pub struct Summary {
    /// The trace's name in the folder.
    pub file: PathBuf,
    /// What the command made, as seen from the folder that all commands ran in.
    pub output: String,
    pub kind: Kind,
    pub command: Option<BuildCommand>,
    pub steps: u32,
    /// In passes.
    pub nanoseconds: u64,
    /// Without those that are linked into LLVM and added no pass.
    pub plugins: Vec<Part>,
    pub findings: Vec<Finding>,
    /// Why the trace cannot be read.
    pub error: Option<String>,
    /// Indices into the project's findings.
    pub(super) groups: Vec<usize>,
    pub(super) llvm_major: u32,
    /// The output's whole path, if the command names it.
    pub(super) made: Option<PathBuf>,
    /// Its runs before and in an LTO link.
    pub(super) stages: Vec<Stage>,
}

/// One plugin's part in one trace.
pub struct Part {
    pub plugin: Plugin,
    pub fate: Fate,
    /// How often its passes ran outside a link, and in one.
    pub compile_runs: usize,
    pub link_runs: usize,
    pub changed: usize,
}

impl Summary {
    pub(super) fn read(path: &Path, outdated: Option<&Reason>) -> Self {
        let file = PathBuf::from(path.file_name().unwrap_or_default());
        let output = output_in_name(&file.file_stem().unwrap_or_default().to_string_lossy()).into();
        let named = Self { file, output, ..Self::default() };
        match std::fs::File::open(path)
            .map_err(Into::into)
            .and_then(|file| file::read(file, decode_plugins_runs))
        {
            Ok(trace) if let Some(reason) = outdated => {
                let Self { file, output, command, made, .. } = named.of(trace);
                let (kind, findings) = (Kind::Outdated, vec![reason.finding()]);
                Self { file, output, command, made, kind, findings, ..Self::default() }
            }
            Ok(trace) => named.of(trace),
            Err(error) => Self { error: Some(format!("{error:#}")), ..named },
        }
    }

    fn of(self, trace: Trace) -> Self {
        let presences: Vec<_> = trace.plugins.iter().map(|plugin| Presence::of(&trace, plugin)).collect();
        let parts = presences.iter().zip(fates(&trace));
        let parts = parts.filter(|(its, _)| its.plugin.linkage != Linkage::Static || !its.passes.is_empty());
        let command = trace.recipe.command.as_ref();
        Self {
            kind: Kind::of(&trace),
            steps: trace.steps_taken(),
            nanoseconds: trace.runs.iter().fold(0, |sum, run| run.nanoseconds().saturating_add(sum)),
            plugins: parts.map(|(presence, fate)| Part::of(presence, fate)).collect(),
            llvm_major: trace.llvm_major(),
            made: command
                .and_then(|ran| Some(resolve(&ran.directory, Words(ran.arguments.clone()).output()?))),
            stages: Stage::all(&trace, &presences),
            command: trace.recipe.command,
            findings: trace.findings,
            ..self
        }
    }

    pub fn part(&self, plugin: &str) -> Option<&Part> {
        self.plugins.iter().find(|part| part.plugin.name == plugin)
    }
}

impl Part {
    fn of(presence: &Presence, fate: Fate) -> Self {
        let ran = presence.steps.iter().filter(|step| step.outcome != Outcome::Skipped);
        let link_runs = ran.filter(|step| step.run.phase == Phase::Link).count();
        let (compile_runs, changed) = (presence.totals.runs() - link_runs, presence.totals.changed);
        Self { plugin: presence.plugin.clone(), fate, compile_runs, link_runs, changed }
    }
}

/// A summary needs steps only to tell what plugins did.
fn decode_plugins_runs(trace: &mut Trace) -> Result<()> {
    for run in &mut trace.runs {
        if trace.plugins.iter().any(|plugin| !passes_in(&run.pipeline, plugin).is_empty()) {
            run.decode()?;
        }
    }
    for index in 0..trace.findings.len() {
        if let Some(Place::Step(number)) = trace.findings[index].place {
            trace.decode_step(number)?;
        }
    }
    Ok(())
}

/// `a.o` from `a.o-0123abcd`, for a command whose output is in a response file or is left to the tool.
fn output_in_name(stem: &str) -> &str {
    let is_hash = |word: &str| word.len() >= 8 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    stem.rsplit_once('-').filter(|(_, hash)| is_hash(hash)).map_or(stem, |(output, _)| output)
}

pub(super) fn shorten_outputs(traces: &mut [Summary]) {
    let directories = traces.iter().filter_map(|trace| Some(resolve(&trace.command.as_ref()?.directory, "")));
    let shared =
        |a: PathBuf, b: PathBuf| a.iter().zip(&b).take_while(|(a, b)| a == b).map(|(a, _)| a).collect();
    let root = directories.reduce(shared).unwrap_or_default();
    for trace in traces {
        if let Some(made) = &trace.made {
            trace.output = made.strip_prefix(&root).unwrap_or(made).display().to_string();
        }
    }
}
