//! Runs the user's build and test with a gate in each compiler.
//!
//! It takes away the results of the units whose gate has changed, or puts back saved ones, and lets the build do the rest.
//! Whatever the build then chooses to compile gets its own gate.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use xxhash_rust::xxh3::Xxh3;

use super::journal::Journal;
use super::{Request, clean};
use crate::base::job::{Cancelled, Job};
use crate::base::scratch::{Scratch, remove};
use crate::llvm::gate::{Gate, Report, Watcher};
use crate::llvm::preload::{HostProcess, Server};
use crate::llvm::probe::GATE;
use crate::llvm::toolchain::build;
use crate::llvm::toolchain::invocation::{CLANG_EDITS, Invocation, clang_edits};
use crate::llvm::toolchain::process::{Console, Finished};
use crate::record::command::{Unit, llvm_of};

/// File times advance in ticks, and a result that is put back has to be newer than all that was made of the old one.
const CLOCK_TICK: Duration = Duration::from_millis(12);
const TOLD_LINES: usize = 12;

/// A gate for each unit, by its index.
#[derive(Clone, Default, Hash)]
pub struct Setup {
    pub own: BTreeMap<usize, Gate>,
    pub rest: Gate,
}

impl Setup {
    pub fn of(&self, unit: usize) -> &Gate {
        self.own.get(&unit).unwrap_or(&self.rest)
    }

    pub fn with(mut self, units: impl IntoIterator<Item = usize>, change: impl Fn(usize, &mut Gate)) -> Self {
        for unit in units {
            change(unit, self.own.entry(unit).or_insert(self.rest.clone()));
        }
        self
    }
}

pub fn hash_of(value: impl Hash) -> u64 {
    let mut hasher = Xxh3::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub struct Rebuilder<'a> {
    request: &'a Request,
    job: &'a Job,
    server: Server,
    scratch: Scratch,
    pub journal: Journal,
    pub units: Vec<Unit>,
    /// The gate that each unit's results were made with. `None` while they are missing.
    built: Vec<Option<Gate>>,
    /// By the path of a libLLVM.
    libraries: HashMap<PathBuf, PathBuf>,
    /// The command that builds everything.
    whole: String,
    /// Whether the build has failed to notice a missing result.
    builds_all: bool,
    pub test_limit: Duration,
    pub trials: usize,
}

impl<'a> Rebuilder<'a> {
    pub fn new(request: &'a Request, job: &'a Job) -> Result<Self> {
        Ok(Self {
            journal: Journal::open(&request.directory)?,
            server: Server::start(job)?,
            scratch: Scratch::new()?,
            units: Vec::new(),
            built: Vec::new(),
            libraries: HashMap::new(),
            whole: String::new(),
            builds_all: false,
            test_limit: request.timeout,
            trials: 0,
            request,
            job,
        })
    }

    pub fn directory(&self) -> &Path {
        &self.request.directory
    }

    fn shell(&self, line: &str) -> Invocation {
        Invocation::new("sh").args(["-c", line]).in_folder(&self.request.directory)
    }

    /// Removes what a search that was killed has left. Returns how many results that were.
    pub fn repair(&mut self) -> Result<usize> {
        let altered = std::mem::take(&mut self.journal.notes.altered);
        altered.iter().try_for_each(|result| remove(result))?;
        self.journal.save().map(|()| altered.len())
    }

    pub fn build_from_clean(&mut self) -> Result<()> {
        self.whole = match &self.request.clean {
            Some(clean) => format!("({clean}\n) && ({}\n)", self.request.build),
            None => clean::whole_build(&self.request.build, &self.request.directory)?,
        };
        let finished = self.run(self.shell(&self.whole), &Setup::default(), Duration::MAX, None)?;
        ensure!(finished.ending.is_success(), "the build fails as it is:\n{}", last_lines(&finished));
        Ok(())
    }

    /// Of the commands, and of the objects as they are now.
    pub fn fingerprint(&self) -> u64 {
        let contents = |unit: &Unit| unit.results().iter().map(|it| hash_of(fs::read(it).ok())).collect_vec();
        hash_of((
            &self.request.build,
            &self.request.test,
            self.units.iter().map(|it| (&it.identity, contents(it))).collect_vec(),
        ))
    }

    fn place(&self, unit: usize, gate: &Gate, extension: &str) -> PathBuf {
        self.scratch.file(&format!("{unit}-{:x}.{extension}", hash_of(gate)))
    }

    pub fn report(&self, unit: usize, gate: &Gate) -> Report {
        Report::read(&self.place(unit, gate, "report"))
    }

    /// An error of the build's own is returned as its last lines.
    pub fn build(&mut self, setup: &Setup) -> Result<Option<String>> {
        let stale = self.withdraw_results(setup)?;
        let line = if self.builds_all { &self.whole } else { &self.request.build };
        let finished = self.run(self.shell(line), setup, Duration::MAX, None)?;
        if !finished.ending.is_success() {
            return Ok(Some(last_lines(&finished)));
        }
        // The test may build some units itself.
        let is_missed = |&unit: &usize| self.built[unit].is_none() && self.units[unit].object.is_some();
        if stale.iter().any(is_missed) && !std::mem::replace(&mut self.builds_all, true) {
            return self.build(setup);
        }
        Ok(None)
    }

    /// Returns the units that have to run again.
    fn withdraw_results(&mut self, setup: &Setup) -> Result<Vec<usize>> {
        let changed = (0..self.units.len())
            .filter(|&unit| self.built[unit].as_ref() != Some(setup.of(unit)))
            .collect_vec();
        self.journal.notes.altered.extend(changed.iter().flat_map(|&unit| self.units[unit].results()));
        self.journal.save()?;
        std::thread::sleep(CLOCK_TICK);
        for &unit in &changed {
            let object = self.units[unit].object.clone();
            if let Some((gate, object)) =
                self.built[unit].take().zip(object.as_ref()).filter(|(_, object)| object.is_file())
            {
                fs::copy(object, self.place(unit, &gate, "saved"))?;
            }
            self.units[unit].results().iter().try_for_each(|result| remove(result))?;
            let saved = self.place(unit, setup.of(unit), "saved");
            if let Some(object) = object.filter(|_| saved.exists()) {
                fs::copy(saved, object)?;
                self.built[unit] = Some(setup.of(unit).clone());
            }
        }
        Ok(changed.into_iter().filter(|&unit| self.built[unit].is_none()).collect())
    }

    pub fn test(&mut self, setup: &Setup, watcher: Option<&Watcher>) -> Result<Finished> {
        let (program, arguments) = self.request.test.split_first().context("the test is empty")?;
        // A relative path is the build's.
        let program = if program.contains('/') {
            self.request.directory.join(program).display().to_string()
        } else {
            program.clone()
        };
        let limit = if watcher.is_some() { self.test_limit.saturating_mul(10) } else { self.test_limit };
        self.run(
            Invocation::new(program).args(arguments).in_folder(&self.request.directory),
            setup,
            limit,
            watcher,
        )
    }

    /// `None` if it does not build so.
    pub fn passes(&mut self, setup: &Setup) -> Result<Option<bool>> {
        if let Some(&known) = self.journal.notes.answers.get(&hash_of(setup)) {
            return Ok(Some(known));
        }
        self.trials += 1;
        if self.build(setup)?.is_some() {
            return Ok(None);
        }
        let has_passed = self.test(setup, None)?.ending.is_success();
        self.journal.notes.answers.insert(hash_of(setup), has_passed);
        self.journal.save().map(|()| Some(has_passed))
    }

    fn run(
        &mut self,
        command: Invocation,
        setup: &Setup,
        limit: Duration,
        watcher: Option<&Watcher>,
    ) -> Result<Finished> {
        // A cache knows nothing of gates.
        let command = self.server.attach(command).env("CCACHE_DISABLE", "1");
        let mut command = watcher.into_iter().fold(command, |command, watcher| watcher.attach(command));
        let flags = setup
            .own
            .values()
            .map(|gate| &gate.flags)
            .find(|flags| !flags.is_empty())
            .cloned()
            .unwrap_or_default();
        if !flags.is_empty() {
            command = command.env(CLANG_EDITS, clang_edits(&flags));
        }
        let job = self.job;
        let finished = command.spawn_on(Console::Guarded)?.wait(limit, job, |_| {
            while let Some(process) = self.server.accept() {
                self.admit(process?, setup, &flags)?;
            }
            Ok(false)
        })?;
        ensure!(!job.is_cancelled(), Cancelled);
        Ok(finished)
    }

    fn admit(&mut self, mut process: HostProcess, setup: &Setup, flags: &[String]) -> Result<()> {
        let Some(unit) = (!process.is_ending).then(|| Unit::of(&process, self.job)).transpose()?.flatten()
        else {
            return Ok(());
        };
        let index =
            self.units.iter().position(|known| known.identity == unit.identity).unwrap_or_else(|| {
                self.units.push(unit);
                self.built.push(None);
                self.units.len() - 1
            });
        // Every clang of this run has the flags.
        let gate = Gate { flags: flags.into(), ..setup.of(index).clone() };
        if gate != Gate::default()
            && self.units[index].results().iter().any(|it| !self.journal.notes.altered.contains(it))
        {
            self.journal.notes.altered.extend(self.units[index].results());
            self.journal.save()?;
        }
        let settings = gate.settings(&self.place(index, &gate, "report"))?;
        let library = self.library(&process)?;
        process.admit(&library, &settings.0);
        self.built[index] = Some(gate);
        Ok(())
    }

    fn library(&mut self, process: &HostProcess) -> Result<PathBuf> {
        if !self.libraries.contains_key(&process.library) {
            let (own, Some(headers), _) = llvm_of(process) else {
                bail!(
                    "bisecting needs the headers of the compiler's LLVM: run {}",
                    llvm_of(process).0.headers_command()
                );
            };
            let library =
                build::library_inside_build(&GATE, &headers, self.job).with_context(|| own.name())?;
            self.libraries.insert(process.library.clone(), library);
        }
        Ok(self.libraries[&process.library].clone())
    }

    /// The unit's sites with their source locations, which the build's own command may lack.
    pub fn located_sites(&mut self, unit: usize) -> Result<Report> {
        let (folder, gate) = (Scratch::new()?, Gate { watches: true, ..Gate::off() });
        let settings = gate.settings(&folder.file("report"))?;
        let (command, job) = (self.server.attach(self.units[unit].rehearsal(folder.path())?), self.job);
        command.spawn_on(Console::Guarded)?.wait(Duration::MAX, job, |_| {
            while let Some(mut process) = self.server.accept().transpose()?.filter(|it| !it.is_ending) {
                let library = self.library(&process)?;
                process.admit(&library, &settings.0);
            }
            Ok(false)
        })?;
        Ok(Report::read(&folder.file("report")))
    }

    /// Leaves the results as an ordinary build makes them. Cancelling does not stop this.
    pub fn restore(&mut self, is_finished: bool) -> Result<()> {
        let was_altered = !self.journal.notes.altered.is_empty();
        if is_finished {
            self.journal.notes.answers.clear();
        } else {
            // A compiler may have been killed as it wrote.
            let unsure = self.built.iter_mut().filter(|gate| was_altered && **gate != Some(Gate::default()));
            unsure.for_each(|gate| *gate = None);
        }
        self.withdraw_results(&Setup::default())?;
        if was_altered {
            // So may a linker. It runs again if an object is newer than its output.
            let first = self
                .units
                .iter()
                .zip(&self.built)
                .find_map(|(unit, gate)| unit.object.as_ref().filter(|_| gate.is_some()));
            first
                .filter(|_| !is_finished)
                .map(|it| {
                    fs::File::options().append(true).open(it)?.set_modified(std::time::SystemTime::now())
                })
                .transpose()?;
            let line = if self.builds_all { &self.whole } else { &self.request.build };
            let finished = self.shell(line).run_guarded(Duration::MAX, &Job::silent())?;
            ensure!(
                finished.ending.is_success(),
                "the last build, which was to restore its outputs, failed:\n{}",
                last_lines(&finished)
            );
        }
        self.journal.notes.altered.clear();
        self.journal.save()
    }
}

fn last_lines(finished: &Finished) -> String {
    let text = format!("{}{}", finished.whole_output().unwrap_or_default(), finished.messages);
    text.lines().tail(TOLD_LINES).join("\n")
}
