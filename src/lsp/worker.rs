//! Records files and tries their fixes on another thread, one file at a time.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};
use std::thread::JoinHandle;

use anyhow::{Context, Result, anyhow, bail};
use itertools::Itertools;

use super::Event;
use super::facts::Facts;
use super::lines;
use super::origin::{Origin, Refused};
use crate::analysis::source::Scope;
use crate::base::job::Job;
use crate::experiment::trials::{self, Options};
use crate::project::Runs;

pub struct Task {
    pub file: PathBuf,
    pub origin: Origin,
    /// Without this it runs no command.
    pub is_trusted: bool,
    pub job: Job,
}

pub struct Worker {
    tasks: Sender<Task>,
    thread: JoinHandle<()>,
}

impl Worker {
    pub fn start(events: Sender<Event>) -> Self {
        let (tasks, waiting) = mpsc::channel::<Task>();
        let thread = std::thread::spawn(move || {
            for task in waiting.iter().filter(|task| !task.job.is_cancelled()) {
                // Nobody listens once the server ends.
                let tell = |event| drop(events.send(event));
                tell(Event::Started(task.file.clone()));
                let found = |facts: &Facts| tell(Event::Found(task.file.clone(), facts.clone()));
                let outcome = catch_unwind(AssertUnwindSafe(|| task.run(found)));
                let outcome = outcome
                    .unwrap_or_else(|_| Err(anyhow!("passlens hit a bug; its message is on standard error")));
                tell(Event::Ended(task.file.clone(), outcome.err().filter(|_| !task.job.is_cancelled())));
            }
        });
        Self { tasks, thread }
    }

    pub fn add(&self, task: Task) {
        // The thread ends only with this.
        let _ = self.tasks.send(task);
    }

    /// The tasks have to be cancelled first. Their temporary files go.
    pub fn finish(self) {
        drop(self.tasks);
        let _ = self.thread.join();
    }
}

impl Task {
    /// `found` gets the facts each time that they have grown.
    fn run(&self, found: impl Fn(&Facts)) -> Result<()> {
        let saved =
            lines::split(&String::from_utf8_lossy(&std::fs::read(&self.file).context("it is not saved")?));
        let mut known = None;
        if let Some(runs) = self.origin.recorded()? {
            known = self.read(&runs)?.map(|facts| (runs, facts));
            known.iter().for_each(|(_, facts)| found(facts));
        }
        if !self.is_trusted {
            return Ok(());
        }
        let (runs, mut facts) =
            match known.filter(|(_, facts)| facts.lines == saved && !facts.assembly.is_empty()) {
                Some(known) => known,
                None => {
                    let runs = self.origin.record(&self.file, &self.job)?;
                    let Some(facts) = self.read(&runs)? else {
                        found(&Facts { lines: saved, ..Facts::default() });
                        bail!(Refused("the build has no code from this file".into()));
                    };
                    found(&facts);
                    (runs, facts)
                }
            };
        let by_function =
            facts.ranked.iter().copied().into_group_map_by(|&at| facts.notes[at].note.function.clone());
        let rank = |indices: &Vec<usize>| facts.ranked.iter().position(|at| *at == indices[0]);
        for indices in by_function.into_values().sorted_by_key(rank) {
            let notes = indices.iter().map(|&at| facts.notes[at].note.clone()).collect_vec();
            let outcome =
                trials::try_notes(&runs, &notes, |_| true, Options { trust: true, budget: None }, &self.job)?;
            for (index, conclusion) in outcome.conclusions {
                let entry = &mut facts.notes[indices[index]];
                conclusion.write_to(&mut entry.note);
                entry.changes = conclusion.changes;
            }
            found(&facts);
        }
        Ok(())
    }

    fn read(&self, runs: &Runs) -> Result<Option<Facts>> {
        let file = self.file.file_name().map(|name| name.to_string_lossy().into_owned());
        let scope = Scope { file, wants_assembly: true, ..Scope::default() };
        let choose = |trace: &crate::model::trace::Trace| {
            Ok((self.is_trusted || !trace.is_light()).then(|| (0, scope.clone())))
        };
        Facts::of(&runs.source(Some(&self.file.to_string_lossy()), false, &self.job, choose)?, &self.file)
    }
}
