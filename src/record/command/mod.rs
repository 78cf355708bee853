//! Records a command of the user's own build: clang, ld.lld, opt or llvm-lto2.

mod amend;
mod assemble;
mod compiler;
mod host;
mod link_inputs;
mod objects;
mod options;
mod plan;
mod plugins;
mod probing;
mod tool;
mod unseen;
mod words;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::Snapshots;
use super::watch::UPDATE_INTERVAL;
use crate::base::job::Job;
use crate::base::scratch::Scratch;
use crate::llvm::toolchain::invocation::Invocation;
use crate::llvm::toolchain::process::{Child, Console, Ending, Finished};
use crate::model::blob::Spool;
use crate::model::recipe::{BuildCommand, Recipe};
use crate::model::trace::Trace;
use assemble::TraceBuilder;
pub(super) use compiler::Compiler;
pub(super) use host::TUNED_PREFIX;
use link_inputs::WarmCache;
use plan::Plan;
use probing::Probed;
pub use words::Words;

/// What makes any LLVM compiler write a log for `import`.
pub const LOG_ADVICE: &str = "For a log of its passes, give it LLVM's option -print-changed or -print-after-all \
    (clang and lld: -mllvm -print-changed; rustc: -Cllvm-args=-print-changed), save its standard error, \
    and run `passlens import LOG -o TRACE`.";

/// A command that passlens can watch, and that has not run yet.
pub struct Wrapped<'a> {
    recipe: &'a Recipe,
    plan: Plan,
    compile: Option<Probed>,
    /// Or why the linker cannot be watched, though the compiler can.
    link: Result<Option<Probed>, String>,
    cache: Option<WarmCache>,
    scratch: Scratch,
    snapshots: Option<Snapshots>,
    job: &'a Job,
}

/// Records the recipe's command in a rehearsal, which leaves the build's own files alone.
pub fn record(
    recipe: &Recipe,
    command: &BuildCommand,
    snapshots: Option<Snapshots>,
    job: &Job,
) -> Result<Trace> {
    let wrapped = Wrapped::prepare(recipe, command, job).context("this command cannot be recorded")?;
    Wrapped { snapshots, ..wrapped.context("this command runs none of LLVM's passes")? }.rehearse()
}

impl<'a> Wrapped<'a> {
    /// `None` for a command that neither runs passes nor links. An error says why it cannot be watched.
    pub fn prepare(recipe: &'a Recipe, command: &BuildCommand, job: &'a Job) -> Result<Option<Self>> {
        ensure!(command.directory.is_dir(), "there is no folder {}", command.directory.display());
        let plan = Plan::of(command, job)?;
        if plan.hosts().next().is_none() {
            return Ok(None);
        }
        let reads_input = plan.words.without("o").iter().any(|word| word == "-");
        ensure!(
            !(plan.records_its_arguments() && reads_input),
            "it embeds its command line, and reads standard input, so it cannot run a second time with the probe"
        );
        let (spool, scratch) = (Spool::new()?, Scratch::new()?);
        let compile = plan.compiles.first().map(|host| Probed::new(host, &spool, job)).transpose()?;
        let linker = plan.link.as_ref().filter(|host| host.tool.unwatched_because.is_none());
        let link = match linker.map(|host| Probed::new(host, &spool, job)).transpose() {
            Err(error) if compile.is_none() => return Err(error),
            link => link.map_err(|error| format!("{error:#}")),
        };
        let cache = WarmCache::of(&plan, scratch.file("members"));
        Ok(Some(Self { recipe, plan, compile, link, cache, scratch, snapshots: None, job }))
    }

    /// The name of its trace in a folder. Building the same file again replaces that trace.
    pub fn trace_name(&self) -> String {
        let BuildCommand { directory, arguments } = &self.plan.command;
        let output = self.plan.output();
        let identity = output.map_or_else(|| arguments.join("\0"), String::from);
        let hash = xxhash_rust::xxh3::xxh3_64(format!("{}\0{identity}", directory.display()).as_bytes());
        let name =
            Path::new(output.unwrap_or(&arguments[0])).file_name().unwrap_or_default().to_string_lossy();
        // A file whose name starts with a dot is a draft.
        format!("{:.50}-{:012x}.passlens", name.trim_start_matches('.'), hash >> 16)
    }

    /// Every word that may name a file that it reads or writes.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.plan.words.iter().chain(self.plan.output())
    }

    /// Runs the command for real. Whatever goes wrong with the recording, the command runs to its end.
    pub fn run(mut self, console: Console) -> Result<(Ending, Result<Trace>)> {
        let limit = self.recipe.timeout_seconds.map_or(Duration::MAX, Duration::from_secs);
        let plain = self.plan.invocation();
        let run_plain =
            |job| Ok::<_, anyhow::Error>(plain.spawn_on(console)?.wait(limit, job, |_| Ok(false))?.ending);
        let job = self.job;
        if self.plan.records_its_arguments() {
            let trace = self.rehearse();
            return Ok((run_plain(job)?, trace));
        }
        let command = match self.with_probe(plain.clone()) {
            Ok(command) => command,
            Err(error) => return Ok((run_plain(job)?, Err(error))),
        };
        let (finished, listened) = self.listen(command.spawn_on(console)?, limit)?;
        Ok((finished.ending, listened.and_then(|()| self.finish(&finished))))
    }

    fn rehearse(mut self) -> Result<Trace> {
        let mut command = self.plan.rehearsal(self.scratch.path())?;
        // What a rehearsal put into the cache would keep the real link from running its passes.
        if let Some((link, option)) =
            self.plan.link.as_ref().and_then(|link| Some((link, link.cache_option()?)))
        {
            command = self.plan.handing(
                command,
                link,
                format!("--{option}={}", self.scratch.file("cache").display()),
            );
            self.cache = None;
        }
        self.job.progress(self.plan.purpose(), None);
        let child = self.with_probe(command)?.spawn_on(Console::Guarded)?;
        let (finished, listened) = self.listen(child, self.recipe.timeout())?;
        listened?;
        self.finish(&finished)
    }

    fn with_probe(&self, mut command: Invocation) -> Result<Invocation> {
        for probed in self.compile.iter().chain(self.link.iter().flatten()) {
            command = probed.attach(command, &self.plan, self.recipe, self.scratch.path())?;
        }
        if let Some(link) = &self.plan.link
            && let Some(option) = link.tool.members_option
            && let Some(file) = self.cache.as_ref().and_then(|cache| cache.members_file.as_ref())
        {
            command = self.plan.handing(command, link, format!("--{option}={}", file.display()));
        }
        Ok(command)
    }

    /// The inner error is the recording's. After it the probe stops writing, and the command goes on.
    fn listen(&mut self, child: Child, limit: Duration) -> Result<(Finished, Result<()>)> {
        let (mut failure, mut updated) = (None, Instant::now());
        let finished = child.wait(limit, self.job, |_| {
            let is_due = self.snapshots.is_some() && updated.elapsed() >= UPDATE_INTERVAL;
            if is_due {
                updated = Instant::now();
            }
            Ok(self.poll(is_due).unwrap_or_else(|error| {
                (failure, self.compile, self.link) = (Some(error), None, Ok(None));
                false
            }))
        })?;
        Ok((finished, failure.map_or_else(|| self.poll(false).map(drop), Err)))
    }

    fn poll(&mut self, shows: bool) -> Result<bool> {
        let mut is_busy = false;
        for probed in self.compile.iter_mut().chain(self.link.iter_mut().flatten()) {
            is_busy |= probed.listener.poll()?;
        }
        if shows {
            let trace = self.trace_builder().so_far()?;
            if let Some(take) = self.snapshots.as_ref().filter(|_| !trace.runs.is_empty()) {
                take(trace);
            }
        }
        Ok(is_busy)
    }

    fn finish(&mut self, finished: &Finished) -> Result<Trace> {
        let mut probed = self.compile.iter().chain(self.link.iter().flatten());
        probed.try_for_each(|probed| probed.listener.streams.check_none_lost(finished))?;
        self.trace_builder().finish(finished)
    }

    fn trace_builder(&mut self) -> TraceBuilder<'_> {
        let (link, unwatched) = match &mut self.link {
            Ok(link) => (link.as_mut(), None),
            Err(reason) => (None, Some(reason.as_str())),
        };
        let (recipe, plan, job) = (self.recipe, &self.plan, self.job);
        TraceBuilder {
            recipe,
            plan,
            compile: self.compile.as_mut(),
            link,
            unwatched,
            cache: self.cache.as_ref(),
            rehearsed: self.scratch.file(plan::REHEARSAL_OUTPUT),
            job,
        }
    }
}
