//! A folder with a trace for each command, which is to show the build as it is now.

pub mod listing;
mod outdating;
mod spares;
pub mod versions;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use crate::model::file::outdated::{self, Reason};
use crate::model::file::{self, Form};
use crate::model::finding::Finding;
use crate::model::trace::build_step::{BuildStep, FileVersion};
use crate::model::trace::{Status, Trace};
use listing::Listing;
use spares::Spares;
use versions::{change_of, hash, microseconds};

/// A file's time comes from a coarser clock.
const CLOCK_TICK: Duration = Duration::from_millis(20);

/// How much of its build a recording sees.
#[derive(Clone, Copy)]
pub enum Extent {
    WholeBuild,
    OneCommand { overwrites_output: bool },
}

/// One recording's use of the folder.
pub struct Folder {
    path: PathBuf,
    extent: Extent,
    started: SystemTime,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The traces from before this recording, once they are needed.
    earlier: Option<Listing>,
    saved: Vec<Saved>,
    spares: Spares,
}

struct Saved {
    name: String,
    arguments: Vec<String>,
    step: BuildStep,
    /// Whether it took the name of an earlier trace.
    is_update: bool,
}

impl Folder {
    /// The folder is made only for the first trace, since the build may want to make it, or its parent.
    pub fn new(path: &Path, extent: Extent) -> Result<Self> {
        let (path, started) = (std::path::absolute(path)?, SystemTime::now() - CLOCK_TICK);
        Ok(Self { path, extent, started, state: Mutex::default() })
    }

    /// `name` is the one that all commands with this output have. Returns the name that the trace got.
    pub fn save(&self, name: &str, trace: &Trace) -> Result<String> {
        // The build will run the command again.
        ensure!(trace.status != Status::Cancelled, "{} was interrupted", trace.commands[0].purpose);
        let state = || self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let name = state().reserve(&self.path, name, trace);
        self.make()?;
        file::save(trace, &self.path.join(&name), Form::Compact)?;
        if matches!(self.extent, Extent::WholeBuild) {
            state().spares.keep(&self.path, &name);
        }
        Ok(name)
    }

    fn make(&self) -> Result<()> {
        fs::create_dir_all(&self.path)
            .with_context(|| format!("cannot make the folder {}", self.path.display()))
    }

    /// Notes which traces are outdated now, and returns a finding for each reason.
    pub fn close(&self) -> Result<Vec<Finding>> {
        let State { saved, spares, .. } =
            std::mem::take(&mut *self.state.lock().unwrap_or_else(PoisonError::into_inner));
        self.make()?;
        let restored = spares.restore(&self.path);
        if matches!(self.extent, Extent::WholeBuild) {
            saved.iter().try_for_each(|saved| self.forget_temporary_files(saved))?;
        }
        // Launchers end side by side. Not every file system has locks.
        let lock = File::open(&self.path)?;
        let _ = lock.lock();
        let before = outdated::read(&self.path).unwrap_or_default();
        let now = outdating::decide(&listing::list(&self.path), before, &saved, self.extent);
        outdated::write(&self.path, &now)?;
        restored.map(|()| now.values().map(Reason::finding).unique().collect())
    }

    /// A file that the build has removed, or has written more than once, says nothing of later builds.
    fn forget_temporary_files(&self, saved: &Saved) -> Result<()> {
        let is_temporary = |file: &FileVersion| match change_of(file) {
            Some(Reason::Changed(_)) => file.modified >= microseconds(self.started),
            change => change.is_some(),
        };
        let path = self.path.join(&saved.name);
        let is_rewritten = |object: &FileVersion| object.path.exists() && is_temporary(object);
        let BuildStep { files, objects, .. } = &saved.step;
        if !files.iter().any(is_temporary) && !objects.iter().any(is_rewritten) || !path.exists() {
            return Ok(());
        }
        let mut trace = file::open(&path)?;
        if let Some(step) = &mut trace.build_step {
            step.files.retain(|file| !is_temporary(file));
            step.objects.retain(|object| !is_rewritten(object));
        }
        file::save(&trace, &path, Form::Compact)
    }
}

impl State {
    /// A trace takes the place of an earlier recording's only if that is of the same source.
    fn reserve(&mut self, folder: &Path, name: &str, trace: &Trace) -> String {
        let (step, arguments) = (trace.build_step.clone().unwrap_or_default(), &trace.commands[0].arguments);
        let earlier = self.earlier.get_or_insert_with(|| listing::list(folder));
        let own = |name: &str| self.saved.iter().find(|saved| saved.name == name);
        let may_take = |name: &String| match (own(name), earlier.get(name)) {
            (Some(saved), _) => {
                let same_files =
                    saved.step.files.iter().map(|it| &it.hash).eq(step.files.iter().map(|it| &it.hash));
                step.rust_crate.is_some() || saved.arguments == *arguments && same_files
            }
            (_, Some(old)) => {
                old.inputs.is_empty() || step.rust_crate.is_some() || outdating::share_input(old, &step)
            }
            (None, None) => true,
        };
        let names = (0..).map(|number| variant(name, number));
        let name = names.into_iter().find(may_take).unwrap_or_default();
        let is_update = earlier.contains_key(&name);
        self.saved.retain(|saved| saved.name != name);
        self.saved.push(Saved { name: name.clone(), arguments: arguments.clone(), step, is_update });
        name
    }
}

/// `a.o-HASH.passlens` with another hash, unless the number is 0.
fn variant(name: &str, number: u32) -> String {
    match name.rsplit_once('-').filter(|_| number > 0) {
        Some((start, _)) => format!("{start}-{:.12}.passlens", hash(format!("{name} {number}").as_bytes())),
        None => name.into(),
    }
}
