//! Lets a child use passlens's own streams and signals, as if passlens were not between.

use std::fs::File;
use std::io::{self, IsTerminal, PipeReader, PipeWriter, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::Result;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, Signal, kill_process};

use crate::base::signals;

/// A log such as `-print-after-all`'s passes through whole, but only its start is kept.
const KEPT_BYTES: usize = 1 << 20;
/// Ctrl-C reaches the child by itself, and a second signal at once would cut its cleaning up short.
const SIGNAL_DELAY: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Console {
    /// It has no input, its output goes to files, and it leads a process group.
    Captured,
    /// As `Captured`, but the group has a guard that ends it if passlens is killed.
    Guarded,
    Shared,
    /// As `Shared`, but standard output goes to standard error, to leave room for JSON.
    AllToErrors,
}

pub(super) struct Relay {
    /// The thread that copies standard error, and a pipe whose end stops it.
    copier: Option<(JoinHandle<()>, PipeWriter)>,
    /// The number of the signal that is yet to be passed on, or 0.
    signal: Arc<AtomicUsize>,
    signalled: Option<Instant>,
}

impl Relay {
    /// Standard error is copied into `kept`, unless it is a terminal, by which tools choose colours and widths.
    pub fn connect(command: &mut Command, console: Console, kept: File) -> Result<Self> {
        let signal = Arc::default();
        for number in signals::stopping() {
            signal_hook::flag::register_usize(number, Arc::clone(&signal), number as usize)?;
        }
        if console == Console::AllToErrors {
            command.stdout(io::stderr());
        }
        if io::stderr().is_terminal() {
            return Ok(Self { copier: None, signal, signalled: None });
        }
        let (reader, writer) = io::pipe()?;
        // Two streams with one destination keep their order only in one pipe.
        let (output, errors) = (rustix::fs::fstat(io::stdout())?, rustix::fs::fstat(io::stderr())?);
        if (output.st_dev, output.st_ino) == (errors.st_dev, errors.st_ino) {
            command.stdout(writer.try_clone()?);
        }
        command.stderr(writer);
        let (stopped, stop) = io::pipe()?;
        Ok(Self {
            copier: Some((std::thread::spawn(|| copy(reader, kept, stopped)), stop)),
            signal,
            signalled: None,
        })
    }

    pub fn forward_signal(&mut self, child: &Child) {
        let is_pending = self.signal.load(Ordering::Relaxed) != 0;
        if !is_pending || self.signalled.get_or_insert_with(Instant::now).elapsed() < SIGNAL_DELAY {
            return;
        }
        self.signalled = None;
        if let Some(signal) = Signal::from_named_raw(self.signal.swap(0, Ordering::Relaxed) as i32) {
            // It fails only if the child has ended.
            let _ = kill_process(Pid::from_child(child), signal);
        }
    }

    /// Waits until all that the child wrote has been passed on.
    pub fn drain(self) {
        if let Some((thread, stop)) = self.copier {
            drop(stop);
            drop(thread.join());
        }
    }
}

/// Ends when the reader of standard error has gone, so that the child learns of that too.
fn copy(mut from: PipeReader, mut kept: File, stopped: PipeReader) {
    let (mut buffer, mut total) = (vec![0; 64 << 10], 0);
    // How much the pipe held when the child ended.
    let mut left = None;
    while left != Some(0) {
        let mut waited = [PollFd::new(&from, PollFlags::IN), PollFd::new(&stopped, PollFlags::IN)];
        if left.is_none() && poll(&mut waited, None).is_ok() && !waited[1].revents().is_empty() {
            left = Some(rustix::io::ioctl_fionread(&from).unwrap_or_default() as usize);
        } else if left.is_some() || !waited[0].revents().is_empty() {
            let Ok(count @ 1..) = from.read(&mut buffer) else { return };
            if io::stderr().write_all(&buffer[..count]).is_err() {
                return;
            }
            if total < KEPT_BYTES {
                // A full disk costs only the trace's copy.
                let _ = kept.write_all(&buffer[..count]);
            }
            (total, left) = (total + count, left.map(|left: usize| left.saturating_sub(count)));
        }
    }
    // A helper that the child has started may still write, and passlens does not wait for it.
    let mut waited = [PollFd::new(&from, PollFlags::IN)];
    if poll(&mut waited, Some(&Default::default())).is_ok() && waited[0].revents() != PollFlags::HUP {
        let _ = Command::new("cat").stdin(from).stdout(io::stderr()).stderr(Stdio::null()).spawn();
    }
}
