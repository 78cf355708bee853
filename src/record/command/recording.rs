//! The recording of one compile or link command, whoever has started it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::assemble::TraceBuilder;
use super::dumps::{self, Dumped};
use super::hidden::{HiddenHost, Logs};
use super::link::{self, LinkReport};
use super::link_inputs::WarmCache;
use super::mlir::MlirHost;
use super::plan::Plan;
use super::probes::{HostLlvm, Probes};
use super::probing::Probed;
use super::rustc::Crate;
use crate::analysis::diagnose::command::{added_plugin, unseen};
use crate::base::job::Job;
use crate::base::scratch::Scratch;
use crate::llvm::plugin::check::Checker;
use crate::llvm::plugin::findings;
use crate::llvm::preload::{Call, HostProcess};
use crate::llvm::probe::Needs;
use crate::llvm::toolchain::Toolchain;
use crate::llvm::toolchain::process::{Ending, Finished};
use crate::model::blob::Spool;
use crate::model::finding::Finding;
use crate::model::recipe::Recipe;
use crate::model::trace::Trace;
use crate::model::trace::build_step::BuildStep;

/// A command that looked like a compile has turned out to be none.
#[derive(Debug)]
pub struct Passless;

impl std::fmt::Display for Passless {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("the command runs none of LLVM's passes")
    }
}

pub struct Recording<'a> {
    pub recipe: Recipe,
    pub plan: Plan,
    pub build_step: BuildStep,
    pub probed: Vec<Probed>,
    pub dumped: Vec<Dumped>,
    pub mlir: Vec<MlirHost>,
    pub logs: Vec<Logs>,
    /// Why the linker was not watched.
    pub unwatched: Option<String>,
    pub cache: Option<WarmCache>,
    /// Absent unless an LTO link has ended.
    pub link_report: Option<LinkReport>,
    /// Each with the added plugin that it is about, if any.
    pub findings: Vec<(Option<PathBuf>, Finding)>,
    /// Those that have asked for the probe.
    pub processes: Vec<HostProcess>,
    pub scratch: Scratch,
    pub spool: Arc<Spool>,
    pub job: &'a Job,
}

impl<'a> Recording<'a> {
    pub fn new(recipe: &Recipe, plan: Plan, job: &'a Job) -> Result<Self> {
        Ok(Self {
            recipe: Recipe { command: Some(plan.command.clone()), ..recipe.clone() },
            cache: WarmCache::of(&plan),
            build_step: plan.build_step(),
            plan,
            probed: Vec::new(),
            dumped: Vec::new(),
            mlir: Vec::new(),
            logs: Vec::new(),
            unwatched: None,
            link_report: None,
            findings: Vec::new(),
            processes: Vec::new(),
            scratch: Scratch::new()?,
            spool: Spool::new()?,
            job,
        })
    }

    /// Answers a process of this command. After an error it goes on unwatched.
    pub fn admit(&mut self, mut process: HostProcess, probes: &Probes) -> Result<()> {
        if process.is_ending {
            return self.review_link(process);
        }
        let hidden = HiddenHost::of(&process);
        match process.call {
            Call::Mlir => self.admit_mlir(&mut process)?,
            Call::Hidden => match hidden.and_then(|host| host.obstacle(&process)) {
                Some(why) => self.logs.push(Logs::start(&mut process, hidden, why, &self.recipe, self.job)?),
                None => process.leave_alone(),
            },
            _ if self.logs.iter().any(|logs| logs.covers(&process)) => process.leave_alone(),
            _ => self.admit_llvm(&mut process, probes)?,
        }
        self.processes.push(process);
        Ok(())
    }

    fn admit_llvm(&mut self, process: &mut HostProcess, probes: &Probes) -> Result<()> {
        // clang's driver compiles a single file in its own process.
        let is_own = process.facts.command.arguments[1..] == self.plan.command.arguments[1..];
        self.settle_plan(Some(&*process).filter(|_| is_own))?;
        let plan = if is_own {
            self.plan.clone()
        } else {
            Plan::of_process(&process.facts, process.call, self.job)?
        };
        let host = if process.call == Call::Link { plan.link.as_ref() } else { plan.compiles.first() };
        let Some(host) = host.cloned() else {
            process.leave_alone();
            return Ok(());
        };
        let light = process.call != Call::BackEnd && self.plan.is_light(&host, &self.recipe);
        let legacy_passes = self.recipe.codegen && !light || process.call == Call::BackEnd;
        let job = &process.while_waiting(self.job)?;
        let HostLlvm { toolchain, probe } =
            probes.of(process, Needs { legacy_passes, light, self_test: false }, job)?;
        let of_crate = Crate::of(&host, &process.facts);
        let is_dependency = of_crate.as_ref().is_some_and(|it| it.is_dependency) && !self.recipe.all_ir;
        let lacks_ir = self.recipe.no_ir || is_dependency && !light;
        self.probed.retain(|waiting| waiting.way.is_some() || waiting.host.tool != host.tool);
        match probe {
            Ok(probe) => {
                let takes_plugins = of_crate.is_none_or(|it| !it.is_dependency && !it.runs_in_build);
                let plugins = if takes_plugins { self.added_plugins(&toolchain)? } else { Vec::new() };
                self.recipe.no_ir = lacks_ir;
                let recipe =
                    Recipe { plugins, light, codegen: self.recipe.codegen && !light, ..self.recipe.clone() };
                let mut probed = Probed::new(host, toolchain, &recipe, &self.spool)?;
                probed.admit(process, &recipe, &probe, light || !is_dependency);
                self.probed.push(probed);
            }
            Err(reason) if is_dependency => bail!("{reason}, and dumps are not taken of dependencies"),
            // The process waits, so that its temporary inputs stay.
            Err(reason) => {
                let dumped = dumps::record(&plan, &process.facts.environment, &self.recipe, job);
                process.leave_alone();
                let fix = dumps::way_in(&toolchain);
                self.add_dumps(dumped, toolchain, reason, fix)?;
            }
        }
        Ok(())
    }

    /// Puts what clang tells in the place of a guess. `driver` is the command's own process.
    fn settle_plan(&mut self, driver: Option<&HostProcess>) -> Result<()> {
        if !self.plan.is_guessed {
            return Ok(());
        }
        self.plan = match driver.filter(|it| !it.facts.job.is_empty()) {
            Some(it) => {
                Plan { command: self.plan.command.clone(), ..Plan::of_process(&it.facts, it.call, self.job)? }
            }
            None => self.plan.asked(self.job)?,
        };
        self.probed
            .iter_mut()
            .zip(&self.plan.compiles)
            .for_each(|(waiting, host)| waiting.host = host.clone());
        Ok(())
    }

    fn review_link(&mut self, mut process: HostProcess) -> Result<()> {
        // mold works in a fork, and so fails twice.
        if self.link_report.is_none() {
            while self.poll()? {}
            let (job, plan) = (process.while_waiting(self.job)?, self.plan.clone());
            let probed = self.probed.iter().rfind(|probed| probed.host.driver().is_some());
            let inputs = probed.map(|probed| probed.listener.streams.link_inputs()).unwrap_or_default();
            let timeout = self.recipe.timeout();
            let trace = || {
                let mut builder = self.trace_builder();
                let mut trace = builder.so_far()?;
                builder.add_written_objects(&mut trace);
                Ok(trace)
            };
            self.link_report = link::review(&process, &plan, inputs, trace, timeout, &job)?;
        }
        process.leave_alone();
        self.processes.push(process);
        Ok(())
    }

    /// `reason` says why the probe cannot watch the host.
    pub fn add_dumps(
        &mut self,
        dumped: Result<Trace>,
        toolchain: Toolchain,
        reason: String,
        fix: String,
    ) -> Result<()> {
        match dumped {
            Ok(trace) => self.dumped.push(Dumped {
                trace,
                fix,
                toolchain: Some(toolchain),
                reason,
                is_second_run: true,
            }),
            Err(error) => bail!("{reason}, and LLVM's own dumps did not serve: {error:#}"),
        }
        Ok(())
    }

    /// Those of the recipe that load in this LLVM.
    pub fn added_plugins(&mut self, toolchain: &Toolchain) -> Result<Vec<PathBuf>> {
        let (checker, mut loadable) = (Checker::new(&self.recipe, true, self.job), Vec::new());
        for named in &self.recipe.plugins {
            let path = std::path::absolute(named)?;
            let finding = match checker.check(&path, &loadable, toolchain)? {
                Err(fault) => findings::finding(named, &fault, toolchain),
                Ok(_) => {
                    loadable.push(path.clone());
                    added_plugin(named)
                }
            };
            self.findings.push((Some(path), finding));
        }
        Ok(loadable)
    }

    /// Returns whether so much had arrived that the caller should not pause.
    pub fn poll(&mut self) -> Result<bool> {
        let is_busy = self
            .mlir
            .iter_mut()
            .try_fold(false, |is_busy, host| anyhow::Ok(host.listener.poll()? || is_busy))?;
        self.probed.iter_mut().try_fold(is_busy, |is_busy, probed| Ok(probed.listener.poll()? || is_busy))
    }

    pub fn so_far(&mut self) -> Result<Trace> {
        self.trace_builder().so_far()
    }

    pub fn finish(&mut self, finished: &Finished) -> Result<Trace> {
        self.poll()?;
        self.settle_plan(None)?;
        ensure!(self.plan.hosts().next().is_some() || !self.processes.is_empty(), Passless);
        self.probed.iter().try_for_each(|probed| probed.listener.streams.check_none_lost(finished))?;
        self.mlir.iter().try_for_each(|host| host.listener.streams.check_none_lost(finished))?;
        for logs in &self.logs {
            self.dumped.extend(logs.read(self.job)?);
        }
        if let Some(name) = self
            .logs
            .iter()
            .find_map(Logs::host_name)
            .filter(|_| self.dumped.is_empty() && self.mlir.is_empty())
        {
            bail!("{name} was loaded, but compiled nothing. If its own cache has answered, clear that");
        }
        for process in &mut self.processes {
            process.ending();
            let program = process.facts.program.file_name().unwrap_or_default().to_string_lossy();
            self.findings
                .extend(process.load_error.as_ref().map(|cause| (None, unseen::not_loaded(&program, cause))));
        }
        self.trace_builder().finish(finished)
    }

    /// How a command ended that is no child of passlens, once it has. `None` while a process of it runs.
    pub fn ending_of_processes(&mut self) -> Option<Ending> {
        let endings: Vec<Ending> =
            self.processes.iter_mut().map(HostProcess::ending).collect::<Option<_>>()?;
        let has_died = self.probed.iter().flat_map(|probed| &probed.listener.runs).any(|run| run.has_died)
            || self.mlir.iter().any(|host| host.listener.has_died());
        Some(match endings.into_iter().find(|ending| !ending.is_success()) {
            Some(Ending::Unknown) if has_died => Ending::Signalled(0),
            Some(Ending::Unknown) if self.plan.hosts().all(|host| host.tool.tells_status) => {
                Ending::Cancelled
            }
            failure => failure.unwrap_or(Ending::Exited(0)),
        })
    }

    /// The name of its trace in a folder. Commands with one output share it.
    pub fn trace_name(&self) -> String {
        let (directory, arguments) = (&self.plan.command.directory, &self.plan.command.arguments);
        let (name, identity) = match (&self.plan.of_crate, self.plan.output()) {
            (Some(it), _) => (it.title.clone(), it.identity.clone()),
            (None, Some(output)) => (output.into(), output.into()),
            (None, None) => (arguments[0].clone(), arguments.join("\0")),
        };
        let hash = xxhash_rust::xxh3::xxh3_64(format!("{}\0{identity}", directory.display()).as_bytes());
        let name = Path::new(&name).file_name().unwrap_or_default().to_string_lossy();
        // A file whose name starts with a dot is a draft.
        format!("{:.50}-{:012x}.passlens", name.trim_start_matches('.'), hash >> 16)
    }

    fn trace_builder(&mut self) -> TraceBuilder<'_> {
        self.probed.sort_by_key(|probed| probed.host.driver().is_some());
        TraceBuilder {
            recipe: &self.recipe,
            plan: &self.plan,
            build_step: &self.build_step,
            environment: self.processes.first().map_or(&[], |process| &process.facts.environment),
            probed: &mut self.probed,
            dumped: &self.dumped,
            mlir: &mut self.mlir,
            findings: &self.findings,
            unwatched: self.unwatched.as_deref(),
            cache: self.cache.as_ref(),
            link_report: self.link_report.as_ref(),
            rehearsed: self.scratch.file(super::rehearsal::OUTPUT),
            job: self.job,
        }
    }
}
