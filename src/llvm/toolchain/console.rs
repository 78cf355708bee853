//! Lets a child use passlens's own streams and signals, as if passlens were not between.

use std::fs::File;
use std::io::{self, IsTerminal, PipeReader, PipeWriter, Read, Write};
use std::os::fd::OwnedFd;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anstream::StripStream;
use anyhow::Result;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::fs::{Mode, OFlags};
use rustix::io::FdFlags;
use rustix::pipe::PipeFlags;
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions, OutputModes};

use crate::base::signals;

/// A log such as `-print-after-all`'s passes through whole, but only its start is kept.
const KEPT_BYTES: usize = 1 << 20;
/// More than a terminal's buffers hold.
const TERMINAL_BYTES: usize = 256 << 10;
/// Ctrl-C reaches the child by itself, and a second signal at once would cut its cleaning up short.
const SIGNAL_DELAY: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Console {
    /// It has no input, its output goes to files, and it leads a process group.
    Captured,
    /// As `Captured`, but the group has a guard that ends it if passlens is killed.
    Guarded,
    Shared {
        /// Whether standard output goes to standard error, to leave room for JSON.
        output_to_errors: bool,
        on_terminal: Copied,
    },
}

/// What goes through passlens if standard error is a terminal. The child then gets another terminal, since tools
/// choose colours and widths by that.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Copied {
    Nothing,
    /// A program that asks its user something still has the real one.
    Errors,
    Both,
}

pub(super) struct Relay {
    /// The thread that copies standard error, and a pipe whose end stops it.
    copier: Option<(JoinHandle<()>, PipeWriter)>,
    /// The number of the signal that is yet to be passed on, or 0.
    signal: Arc<AtomicUsize>,
    signalled: Option<Instant>,
}

impl Relay {
    /// Standard error is copied into `kept`.
    pub fn connect(
        command: &mut Command,
        output_to_errors: bool,
        on_terminal: Copied,
        kept: File,
    ) -> Result<Self> {
        let signal = Arc::default();
        for number in signals::stopping() {
            signal_hook::flag::register_usize(number, Arc::clone(&signal), number as usize)?;
        }
        if output_to_errors {
            command.stdout(io::stderr());
        }
        let is_terminal = io::stderr().is_terminal();
        let ends = match is_terminal {
            true => (on_terminal != Copied::Nothing).then(similar_terminal).and_then(Result::ok),
            false => Some(rustix::pipe::pipe_with(PipeFlags::CLOEXEC)?),
        };
        let Some((reader, writer)) = ends else { return Ok(Self { copier: None, signal, signalled: None }) };
        // Two streams with one destination keep their order only in one pipe.
        let (output, errors) = (rustix::fs::fstat(io::stdout())?, rustix::fs::fstat(io::stderr())?);
        let is_one_file = (output.st_dev, output.st_ino) == (errors.st_dev, errors.st_ino);
        if is_one_file && (!is_terminal || on_terminal == Copied::Both) {
            command.stdout(writer.try_clone()?);
        }
        command.stderr(writer);
        let (stopped, stop) = io::pipe()?;
        Ok(Self {
            copier: Some((std::thread::spawn(|| copy(reader.into(), kept, stopped)), stop)),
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

/// The reading and the writing end of a terminal as large as passlens's own, which passes each byte on as it is.
fn similar_terminal() -> Result<(OwnedFd, OwnedFd)> {
    let reader = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    rustix::io::fcntl_setfd(&reader, FdFlags::CLOEXEC)?;
    pty::grantpt(&reader).and_then(|()| pty::unlockpt(&reader))?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let writer = rustix::fs::open(pty::ptsname(&reader, Vec::new())?, flags, Mode::empty())?;
    let mut settings = termios::tcgetattr(io::stderr())?;
    settings.output_modes.remove(OutputModes::OPOST);
    termios::tcsetattr(&writer, OptionalActions::Now, &settings)?;
    termios::tcsetwinsize(&writer, termios::tcgetwinsize(io::stderr())?)?;
    Ok((reader, writer))
}

/// Ends when the reader of standard error has gone, so that the child learns of that too.
fn copy(mut from: File, kept: File, stopped: PipeReader) {
    let is_terminal = from.is_terminal();
    let mut kept: Box<dyn Write> =
        if is_terminal { Box::new(StripStream::new(kept)) } else { Box::new(kept) };
    let (mut buffer, mut total) = (vec![0; 64 << 10], 0);
    // At most what was under way when the child ended. A terminal tells only of a part of that.
    let mut left = None;
    while left != Some(0) {
        let mut waited = [PollFd::new(&from, PollFlags::IN), PollFd::new(&stopped, PollFlags::IN)];
        if poll(&mut waited, None).is_err() {
            continue;
        }
        let [has_bytes, has_ended] = waited.map(|end| !end.revents().is_empty());
        if has_ended && left.is_none() {
            let told = rustix::io::ioctl_fionread(&from).unwrap_or_default() as usize;
            left = Some(if is_terminal { TERMINAL_BYTES } else { told });
        } else if has_bytes {
            let Ok(count @ 1..) = from.read(&mut buffer) else { return };
            if io::stderr().write_all(&buffer[..count]).is_err() {
                return;
            }
            if total < KEPT_BYTES {
                // A full disk costs only the trace's copy.
                let _ = kept.write_all(&buffer[..count]);
            }
            (total, left) = (total + count, left.map(|left: usize| left.saturating_sub(count)));
        } else if has_ended {
            break;
        }
    }
    // A helper that the child has started may still write, and passlens does not wait for it.
    let mut waited = [PollFd::new(&from, PollFlags::IN)];
    if poll(&mut waited, Some(&Default::default())).is_ok() && waited[0].revents() != PollFlags::HUP {
        let _ = Command::new("cat").stdin(from).stdout(io::stderr()).stderr(Stdio::null()).spawn();
    }
}
