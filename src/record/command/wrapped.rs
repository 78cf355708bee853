//! Runs a command of clang, ld.lld, opt or llvm-lto2, and records it.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::dumps;
use super::host::HostCommand;
use super::mirror::Mirror;
use super::plan::Plan;
use super::probes::Probes;
use super::probing::{Probed, uses_shared_llvm};
use super::recording::Recording;
use super::tool;
use crate::base::job::Job;
use crate::llvm::preload::{ProcessFacts, Server};
use crate::llvm::toolchain::invocation::Invocation;
use crate::llvm::toolchain::process::{Child, Console, Ending, Finished};
use crate::llvm::toolchain::{self, Toolchain};
use crate::model::recipe::Recipe;
use crate::model::trace::Trace;
use crate::model::trace::work::Way;
use crate::record::Snapshots;
use crate::record::watch::UPDATE_INTERVAL;

/// A command that passlens can watch, and that has not run yet.
pub struct Wrapped<'a> {
    recording: Recording<'a>,
    server: Option<Server>,
    /// For each host that gets the probe on its command line: its index among the probed, and the probe.
    flags: Vec<(usize, PathBuf)>,
    pub snapshots: Option<Snapshots>,
    /// For a rehearsal that stands for another process.
    pub(super) environment: Vec<(String, String)>,
    /// What a rehearsal reads in the place of the build's own objects and libraries.
    pub(super) inputs: Option<Mirror>,
}

impl<'a> Wrapped<'a> {
    /// An error says why it cannot be watched.
    pub fn prepare(recipe: &Recipe, mut plan: Plan, job: &'a Job) -> Result<Self> {
        let server = Server::start(job).ok();
        // Only the preloaded library tells a compile's words in time.
        if plan.is_guessed && !(server.is_some() && uses_shared_llvm(&plan.compiles[0].program)) {
            plan = plan.asked(job)?;
        }
        let hosts: Vec<HostCommand> = plan.compiles.first().into_iter().chain(&plan.link).cloned().collect();
        let recording = Recording::new(recipe, plan, job)?;
        let mut wrapped = Self {
            recording,
            server,
            flags: Vec::new(),
            snapshots: None,
            environment: Vec::new(),
            inputs: None,
        };
        for host in hosts {
            let is_later = host.driver().is_some() && !wrapped.recording.plan.compiles.is_empty();
            match wrapped.prepare_host(host) {
                Err(error) if is_later => wrapped.recording.unwatched = Some(format!("{error:#}")),
                result => result?,
            }
        }
        if !wrapped.flags.is_empty() && wrapped.recording.plan.records_its_arguments() {
            wrapped
                .recording
                .plan
                .check_repeatable()
                .context("it embeds its command line, so it has to run twice")?;
        }
        Ok(wrapped)
    }

    /// To rehearse the command of a process that has asked for the probe, and so will again.
    pub fn in_place_of(process: &ProcessFacts, recipe: &Recipe, plan: Plan, job: &'a Job) -> Result<Self> {
        // The jobserver's descriptors are open only in the real process.
        let is_inherited = |(name, _): &&(String, String)| !name.ends_with("MAKEFLAGS");
        let environment = process.environment.iter().filter(is_inherited).cloned().collect();
        let (recording, server) =
            (Recording::new(recipe, plan, job)?, Some(Server::start(job)?.with_hosts(std::iter::empty())?));
        Ok(Self { recording, server, flags: Vec::new(), snapshots: None, environment, inputs: None })
    }

    fn prepare_host(&mut self, host: HostCommand) -> Result<()> {
        let Recording { plan, recipe, spool, job, .. } = &self.recording;
        if let Some(reason) = host.tool.takes_no_flag_because {
            self.recording.unwatched = self.server.is_none().then(|| reason.into());
            return Ok(());
        }
        let found = toolchain::holding(&host.program);
        if *host.tool == tool::MLIR_OPT {
            let (dumped, toolchain) = (
                dumps::record(plan, &[], recipe, job),
                found.unwrap_or_else(|_| Toolchain::around(&host.program, job)),
            );
            return self.recording.add_dumps(
                dumped,
                toolchain,
                format!("{} has no shared libMLIR", host.program.display()),
                dumps::MLIR_WAY_IN.into(),
            );
        }
        if self.server.is_some() && uses_shared_llvm(&host.program) {
            // If the host fails before it asks for the probe, this still tells why.
            let waiting =
                found.ok().map(|toolchain| Probed::new(host, toolchain, recipe, spool)).transpose()?;
            self.recording.probed.extend(waiting);
            return Ok(());
        }
        let program = host.program.clone();
        let toolchain = found.as_ref().ok().cloned();
        let probed = found
            .with_context(|| format!("{} is not part of an LLVM that passlens can use", program.display()))
            .and_then(|toolchain| Probed::new(host.clone(), toolchain, recipe, spool))
            .and_then(|probed| Ok((probed.probe_for_flag(recipe, job)?, probed)));
        match probed {
            Ok((probe, probed)) => {
                self.flags.push((self.recording.probed.len(), probe));
                self.recording.probed.push(Probed { way: Some(Way::Flag), ..probed });
                Ok(())
            }
            // The dumps of the compile are of the whole command.
            Err(_) if !self.recording.dumped.is_empty() => Ok(()),
            Err(reason) if host.driver().is_some() && !self.recording.probed.is_empty() => Err(reason),
            Err(reason) if host.driver().is_some() && !plan.may_have_lto() => {
                self.recording.unwatched = Some(format!("{reason:#}"));
                Ok(())
            }
            Err(reason) => {
                let dumped = dumps::record(plan, &[], recipe, job);
                // No package puts headers beside a program that stands alone.
                let stands_alone = toolchain.is_none() && !uses_shared_llvm(&program);
                let toolchain = toolchain.unwrap_or_else(|| Toolchain::around(&program, job));
                let fix = if stands_alone { dumps::NO_WAY_IN.into() } else { dumps::way_in(&toolchain) };
                self.recording.add_dumps(dumped, toolchain, format!("{reason:#}"), fix)
            }
        }
    }

    pub fn trace_name(&self) -> String {
        self.recording.trace_name()
    }

    pub fn overwrites_output(&self) -> bool {
        self.recording.build_step.output.as_ref().is_some_and(|output| output.exists())
    }

    pub fn is_test_of_compiler(&self) -> bool {
        self.recording.plan.is_test_of_compiler()
    }

    /// Every word that may name a file that it reads or writes.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.recording.plan.words.iter().chain(self.recording.plan.output())
    }

    /// Runs the command for real. Whatever goes wrong with the recording, the command runs to its end.
    pub fn run(mut self, console: Console) -> Result<(Ending, Result<Trace>)> {
        let (limit, job) = (self.recording.recipe.command_timeout(), self.recording.job);
        let plain = self.recording.plan.invocation();
        let run_plain = || anyhow::Ok(plain.spawn_on(console)?.wait(limit, job, |_| Ok(false))?.ending);
        let Recording { plan, recipe, .. } = &self.recording;
        if !self.flags.is_empty() && plan.records_its_arguments() || plan.is_rehearsed_for_locations(recipe) {
            let trace = self.rehearse();
            return Ok((run_plain()?, trace));
        }
        let command = match self.with_probe(plain.clone()) {
            Ok(command) => command,
            Err(error) => return Ok((run_plain()?, Err(error))),
        };
        let (finished, listened) = self.listen(command.spawn_on(console)?, limit)?;
        Ok((finished.ending, listened.and_then(|()| self.recording.finish(&finished))))
    }

    /// Records the command with its results sent elsewhere.
    pub fn rehearse(mut self) -> Result<Trace> {
        let Recording { plan, recipe, scratch, job, .. } = &self.recording;
        let mut command = plan.with_locations(plan.rehearsal(scratch.path())?, recipe);
        command.environment.append(&mut self.environment);
        if let Some(mirror) = &self.inputs {
            // The paths of source files have to stay as they are.
            command = mirror.turn_arguments(command);
            command.folder = plan
                .compiles
                .is_empty()
                .then(|| mirror.directory(&plan.command.directory))
                .or(command.folder);
        }
        job.progress(plan.purpose(), None);
        // A rehearsal has a cache of its own.
        self.recording.cache = None;
        let child = self.with_probe(command)?.spawn_on(Console::Guarded)?;
        let (finished, listened) = self.listen(child, self.recording.recipe.timeout())?;
        listened?;
        self.recording.finish(&finished)
    }

    fn with_probe(&mut self, mut command: Invocation) -> Result<Invocation> {
        for (index, probe) in &self.flags {
            let toolchain = self.recording.probed[*index].toolchain.clone();
            let plugins = self.recording.added_plugins(&toolchain)?;
            let Recording { plan, recipe, scratch, probed, .. } = &self.recording;
            let recipe = Recipe { plugins, ..recipe.clone() };
            command = probed[*index].attach_by_flag(command, plan, &recipe, probe, scratch.path())?;
        }
        Ok(self.server.iter().fold(command, |command, server| server.attach(command)))
    }

    /// The inner error is the recording's. After it the probe stops writing, and the command goes on.
    fn listen(&mut self, child: Child, limit: Duration) -> Result<(Finished, Result<()>)> {
        let (probes, mut failure, mut updated) = (Probes::default(), None, Instant::now());
        let finished = child.wait(limit, self.recording.job, |_| {
            let is_due = updated.elapsed() >= UPDATE_INTERVAL;
            if is_due {
                updated = Instant::now();
            }
            Ok(self.poll(&probes, is_due).unwrap_or_else(|error| {
                (failure, self.server, self.recording.probed) = (Some(error), None, Vec::new());
                false
            }))
        })?;
        Ok((finished, failure.map_or(Ok(()), Err)))
    }

    fn poll(&mut self, probes: &Probes, shows: bool) -> Result<bool> {
        while let Some(process) = self.server.as_ref().and_then(Server::accept) {
            self.recording.admit(process?, probes)?;
        }
        let is_busy = self.recording.poll()?;
        if let Some(take) = self.snapshots.as_ref().filter(|_| shows) {
            Some(self.recording.so_far()?)
                .filter(|trace| !trace.runs.is_empty())
                .into_iter()
                .for_each(&**take);
        }
        Ok(is_busy)
    }
}
