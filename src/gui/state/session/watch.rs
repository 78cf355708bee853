//! Notices that an input, a header or a plugin was saved. While nothing happens, its threads sleep.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use notify::event::{AccessKind, AccessMode, CreateKind, ModifyKind};
use notify::{Config, Event, EventKind, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::{Session, Source};
use crate::llvm::toolchain::cache;
use crate::model::trace::source::SourceState;
use crate::model::trace::{Linkage, Status, Trace};

/// How long the files must be left alone once they are closed, and while a writer has one open.
const CALM: Duration = Duration::from_millis(250);
const CALM_WHILE_OPEN: Duration = Duration::from_secs(3);

enum Message {
    Event(notify::Result<Event>),
    Stop,
}

#[derive(Default)]
pub struct Watch {
    files: BTreeSet<PathBuf>,
    thread: Option<Thread>,
}

struct Thread {
    messages: Sender<Message>,
    changes: Receiver<Result<()>>,
}

impl Drop for Thread {
    fn drop(&mut self) {
        self.messages.send(Message::Stop).ok();
    }
}

impl Watch {
    /// Call it in every frame. It runs the recipe again if its files have changed.
    pub fn update(&mut self, session: &mut Session, is_on: bool) -> Result<()> {
        let files = if is_on && session.source == Source::User { files_of(session) } else { BTreeSet::new() };
        // A snapshot and a failed compile name no headers, and mending one must still be noticed.
        let is_incomplete =
            session.trace.status != Status::Complete && files.is_subset(&self.files) && !files.is_empty();
        if files != self.files && !is_incomplete {
            self.thread = (!files.is_empty()).then(|| Thread::start(&session.ctx, files.clone()));
            self.files = files;
        }
        if let Some(change) = self.thread.as_ref().and_then(|thread| thread.changes.try_iter().last()) {
            change.context("cannot watch the inputs and plugins; after a rebuild, press Run")?;
            session.run();
            session.recording.iter_mut().for_each(|recording| recording.is_quiet = true);
        }
        Ok(())
    }
}

fn files_of(session: &Session) -> BTreeSet<PathBuf> {
    let autoloaded = session.trace.plugins.iter().filter(|plugin| plugin.linkage == Linkage::Autoload);
    let files = session.recipe.inputs.iter().chain(session.recipe.libraries());
    // passlens itself writes the examples.
    let cache = session.example.as_ref().and_then(|_| cache::cache_folder().ok());
    let is_users = |path: &&PathBuf| cache.as_ref().is_none_or(|cache| !path.starts_with(cache));
    // Until the user's own run has ended, the trace may be a stranger's.
    let Trace { sources, directory, .. } = &*session.trace;
    let sources =
        sources.iter().filter(|source| session.is_trace_own && source.state != SourceState::Missing);
    let named = files.chain(autoloaded.map(|plugin| &plugin.path)).filter(is_users).cloned();
    named.chain(sources.map(|source| directory.join(&source.path))).collect()
}

impl Thread {
    fn start(ctx: &egui::Context, files: BTreeSet<PathBuf>) -> Self {
        let ((messages, inbox), (outbox, changes)) = (mpsc::channel(), mpsc::channel());
        let (ctx, events) = (ctx.clone(), messages.clone());
        std::thread::spawn(move || {
            let report = |result| {
                outbox.send(result).ok();
                ctx.request_repaint();
            };
            if let Err(error) = watch(&files, events, &inbox, || report(Ok(()))) {
                report(Err(error));
            }
        });
        Self { messages, changes }
    }
}

/// What tells one build of a file from the next. `None` for a file that is missing.
fn stamps(files: &BTreeSet<PathBuf>) -> Vec<Option<(u64, u64, i64, i64)>> {
    let stamp = |file: std::fs::Metadata| (file.ino(), file.len(), file.mtime(), file.mtime_nsec());
    files.iter().map(|path| path.metadata().ok().map(stamp)).collect()
}

/// Returns when it is told to stop.
fn watch(
    files: &BTreeSet<PathBuf>,
    events: Sender<Message>,
    inbox: &Receiver<Message>,
    report: impl Fn(),
) -> Result<()> {
    let config = Config::default().with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
    let mut watcher = RecommendedWatcher::new(move |event| _ = events.send(Message::Event(event)), config)?;
    let (mut known, mut was_written) = (stamps(files), false);
    loop {
        // Each time anew, since a build may remove a folder or point a link elsewhere.
        let paths = watch_folders(&mut watcher, files)?;
        let current = stamps(files);
        let is_amid_build = known.iter().zip(&current).any(|(old, new)| old.is_some() && new.is_none());
        if !is_amid_build && (std::mem::take(&mut was_written) || current != known) {
            known = current;
            report();
        }
        let Some(written) = wait_for_calm(inbox, &paths) else { return Ok(()) };
        was_written |= written;
    }
}

/// Builds replace files, so it is their folders that are watched, or the nearest that exist.
/// Returns the paths that events will name.
fn watch_folders(watcher: &mut RecommendedWatcher, files: &BTreeSet<PathBuf>) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for file in files {
        let file = std::path::absolute(file)?;
        let link_target = file.read_link().ok().map(|target| file.with_file_name("").join(target));
        for path in [file.canonicalize().ok(), link_target, Some(file)].into_iter().flatten() {
            let real = |folder: &Path| Some((folder.canonicalize().ok()?, path.strip_prefix(folder).ok()?));
            if let Some((folder, rest)) = path.ancestors().skip(1).find_map(real) {
                match watcher.watch(&folder, RecursiveMode::NonRecursive) {
                    Err(error) if folder.exists() => return Err(error.into()),
                    _ => paths.push(folder.join(rest)),
                }
            }
        }
    }
    Ok(paths)
}

/// Waits until something happens to the paths, and then until it has ended. Returns whether one was
/// written, which its stamp may not show if the writer mapped it; or `None` if told to stop.
fn wait_for_calm(inbox: &Receiver<Message>, paths: &[PathBuf]) -> Option<bool> {
    let (mut deadline, mut open, mut written) = (None::<Instant>, BTreeSet::new(), false);
    loop {
        let wait = deadline.map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
        let event = match inbox.recv_timeout(wait) {
            Ok(Message::Event(event)) => event.unwrap_or_default(),
            Err(RecvTimeoutError::Timeout) => return Some(written),
            Ok(Message::Stop) | Err(RecvTimeoutError::Disconnected) => return None,
        };
        // An event without a path means that some were lost.
        let concerns = |named: &PathBuf| paths.iter().any(|path| path.starts_with(named));
        if !event.paths.is_empty() && !event.paths.iter().any(concerns) {
            continue;
        }
        match event.kind {
            EventKind::Create(CreateKind::File) | EventKind::Modify(ModifyKind::Data(_)) => {
                open.extend(event.paths)
            }
            EventKind::Access(AccessKind::Close(AccessMode::Write)) => {
                open.retain(|path| !event.paths.contains(path));
                written = true;
            }
            EventKind::Access(_) => continue,
            _ => {}
        }
        deadline = Some(Instant::now() + if open.is_empty() { CALM } else { CALM_WHILE_OPEN });
    }
}
