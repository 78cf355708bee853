//! Runs any command, such as make or cargo, and records each compile and LTO link below it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SendError, Sender};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow};

use super::plan::{Plan, compiles_through_sccache, is_clang_driver, is_rustc, without_launcher};
use super::probes::Probes;
use super::recording::Recording;
use super::wrapped::Wrapped;
use super::{hidden, rustc, tool};
use crate::base::job::Job;
use crate::llvm::preload::{Call, HostProcess, ProcessFacts, Server};
use crate::llvm::toolchain::invocation::Invocation;
use crate::llvm::toolchain::process::{Console, Ending, Finished};
use crate::model::recipe::{BuildCommand, Recipe};
use crate::model::trace::Trace;

/// The probe's buffer lasts several times as long.
const POLL_INTERVAL: Duration = Duration::from_millis(4);
/// For the end of the build, and for a light probe, which sends little.
const IDLE_INTERVAL: Duration = Duration::from_millis(20);

/// How far above a linker rustc may be: cc and collect2 stand between them.
const CALLERS: usize = 3;

/// What came of one command of the build.
pub struct Recorded {
    /// Counts the commands in the order in which they began.
    pub index: usize,
    /// Its trace's name in a folder, and the trace. An error says why there is none.
    pub outcome: Result<(String, Trace)>,
}

pub struct Build<'a> {
    recipe: &'a Recipe,
    server: Server,
    probes: Probes,
    has_ended: AtomicBool,
    job: &'a Job,
}

impl<'a> Build<'a> {
    /// An error says why nothing can be recorded.
    pub fn prepare(recipe: &'a Recipe, job: &'a Job) -> Result<Self> {
        Ok(Self {
            recipe,
            server: Server::start(job)?.with_hosts(hidden::files())?,
            probes: Probes::default(),
            has_ended: false.into(),
            job,
        })
    }

    /// `take` is called on many threads, as each of the build's commands ends.
    pub fn run(
        &self,
        command: Invocation,
        console: Console,
        limit: Duration,
        take: &(dyn Fn(Recorded) + Sync),
    ) -> Result<Finished> {
        // A cache that answers runs no pass. This makes it compile, and its answers stay the same.
        let command = past_sccache(command).env("CCACHE_RECACHE", "1");
        let command =
            if self.recipe.plugins.is_empty() { command } else { command.env("CCACHE_READONLY", "1") };
        let child = self.server.attach(command).spawn_on(console)?;
        std::thread::scope(|scope| {
            let (mut followed, mut count) = (HashMap::<_, Sender<HostProcess>>::new(), 0..);
            let finished = child.wait(limit, self.job, |_| {
                while let Some(accepted) = self.server.accept() {
                    let process = match accepted.context("A compiler could not be answered") {
                        Ok(process) => process,
                        Err(error) => {
                            take(Recorded { index: 0, outcome: Err(error) });
                            continue;
                        }
                    };
                    // A link that rustc starts belongs to its trace.
                    let mut callers =
                        std::iter::successors(process.facts.parent(), ProcessFacts::parent).take(CALLERS);
                    let rustc = callers.find(|it| is_rustc(&it.program) && followed.contains_key(&it.id));
                    let leader = leader_of(&process);
                    let leader = rustc
                        .filter(|_| process.is_ending && !followed.contains_key(&leader.id))
                        .unwrap_or(leader);
                    let unsent = match followed.get(&leader.id) {
                        Some(sender) => sender.send(process).err().map(|SendError(process)| process),
                        None => Some(process),
                    };
                    if let Some(first) =
                        unsent.filter(|process| !rustc::is_test_of_build_script(&process.facts))
                    {
                        let ((sender, later), index) = (mpsc::channel(), count.next().unwrap_or_default());
                        followed.insert(leader.id, sender);
                        scope.spawn(move || {
                            let outcome = self.follow(leader, first, later).transpose();
                            outcome.into_iter().for_each(|outcome| take(Recorded { index, outcome }));
                        });
                    }
                }
                self.server.wait(IDLE_INTERVAL);
                Ok(true)
            });
            self.has_ended.store(true, Ordering::Relaxed);
            for program in self.server.legacy_hosts() {
                let error =
                    anyhow!("{program} uses LLVM's legacy pass manager, which passlens cannot watch there");
                take(Recorded { index: 0, outcome: Err(error) });
            }
            finished
        })
    }

    /// `None` for a command that is no part of the build.
    fn follow(
        &self,
        leader: ProcessFacts,
        first: HostProcess,
        later: Receiver<HostProcess>,
    ) -> Result<Option<(String, Trace)>> {
        let (started, is_driver) = (Instant::now(), leader.id != first.facts.id);
        let plan = Plan::of_process(&leader, first.call, self.job)?;
        if first.call == Call::Program && plan.hosts().all(|host| *host.tool != tool::ZIG) {
            return hidden::check_zig(&plan.words).map(|()| None);
        }
        if plan.is_test_of_compiler() {
            drop(first);
            self.leave_alone(&leader, &later);
            return Ok(None);
        }
        let purpose = plan.purpose();
        let record = || {
            let is_only_link = first.is_ending;
            if plan.is_rehearsed_for_locations(self.recipe) && !is_only_link {
                return self.rehearse(plan, &leader, first, &later).map(Some);
            }
            let mut recording = Recording::new(self.recipe, plan, self.job)?;
            recording.admit(first, &self.probes)?;
            if is_only_link && recording.link_report.is_none() {
                self.leave_alone(&leader, &later);
                return Ok(None);
            }
            let is_light = recording.plan.hosts().all(|host| recording.plan.is_light(host, self.recipe));
            let ending = loop {
                // A process that the build has left running is not waited for.
                let is_late = self.has_ended.load(Ordering::Relaxed);
                let has_left = !is_driver || !leader.is_running();
                let has_ended = recording.ending_of_processes().is_some();
                let interval = if is_light { IDLE_INTERVAL } else { POLL_INTERVAL };
                let pause = if recording.poll()? { Duration::ZERO } else { interval };
                if has_left && has_ended || is_late {
                    break recording.ending_of_processes().unwrap_or(Ending::Cancelled);
                }
                match later.recv_timeout(pause) {
                    Ok(process) => recording.admit(process, &self.probes)?,
                    Err(RecvTimeoutError::Timeout | RecvTimeoutError::Disconnected) => {}
                }
            };
            let name = recording.trace_name();
            // Nothing tells how a link without LTO ended.
            if recording.processes.iter().all(|process| process.call != Call::Link) {
                recording.plan.link = None;
            }
            let mut finished = Finished::observed(&leader.program, ending, started)?;
            finished.messages.extend(recording.link_report.iter().map(|report| report.messages.as_str()));
            anyhow::Ok(Some((name, recording.finish(&finished)?)))
        };
        record().context(purpose)
    }

    /// The command's processes wait meanwhile, so that its temporary inputs stay. Then they go on unwatched.
    fn rehearse(
        &self,
        plan: Plan,
        leader: &ProcessFacts,
        first: HostProcess,
        later: &Receiver<HostProcess>,
    ) -> Result<(String, Trace)> {
        let job = first.while_waiting(self.job)?;
        let wrapped = Wrapped::in_place_of(leader, self.recipe, plan, &job);
        let recorded = wrapped.and_then(|wrapped| Ok((wrapped.trace_name(), wrapped.rehearse()?)));
        drop(first);
        self.leave_alone(leader, later);
        recorded
    }

    fn leave_alone(&self, leader: &ProcessFacts, later: &Receiver<HostProcess>) {
        while leader.is_running() && !self.has_ended.load(Ordering::Relaxed) {
            drop(later.recv_timeout(POLL_INTERVAL));
        }
    }
}

/// sccache would keep the library from the compiler. Below the command, the library itself gets past it.
fn past_sccache(mut command: Invocation) -> Invocation {
    let directory = command.folder.clone().unwrap_or(".".into());
    let own = BuildCommand { directory, arguments: command.arguments.clone() };
    if compiles_through_sccache(&own) {
        command.arguments = without_launcher(&own).arguments;
    }
    command
}

/// The jobs of one clang command go into one trace.
pub(super) fn leader_of(process: &HostProcess) -> ProcessFacts {
    // mold works in a fork.
    let is_fork = |parent: &ProcessFacts| parent.command == process.facts.command;
    let own = process.facts.parent().filter(is_fork).unwrap_or_else(|| process.facts.clone());
    own.parent().filter(is_clang_driver).unwrap_or(own)
}
