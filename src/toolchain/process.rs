//! Child processes: each in a process group of its own, with a time limit, killed when dropped.

use std::fmt;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use rustix::process::{Pid, Signal, kill_process_group};

pub use super::console::Console;
use super::console::Relay;
use super::invocation::Invocation;
use crate::job::{Cancelled, Job};

const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// How much of the start, and of the end, of a child's messages is kept.
const MESSAGE_BYTES: u64 = 32 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    Signalled(i32),
    TimedOut(Duration),
    Cancelled,
}

impl Ending {
    pub fn is_success(self) -> bool {
        self == Self::Exited(0)
    }
}

/// Completes a sentence that starts with the program's name.
impl fmt::Display for Ending {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exited(status) => write!(out, "exited with status {status}"),
            Self::Signalled(signal) => match signal_hook::low_level::signal_name(signal) {
                Some(name) => write!(out, "died of {name}"),
                None => write!(out, "died of signal {signal}"),
            },
            Self::TimedOut(limit) => {
                write!(out, "was stopped at the time limit of {} s (--timeout raises it)", limit.as_secs())
            }
            Self::Cancelled => write!(out, "was cancelled"),
        }
    }
}

pub struct Finished {
    /// The program's file name.
    pub program: String,
    pub ending: Ending,
    /// Standard error, cut to its start and its end if long.
    pub messages: String,
    output: File,
    errors: File,
}

impl Finished {
    /// Standard output, if the program succeeded; else its messages as an error.
    pub fn into_output(self) -> Result<String> {
        match self.ending {
            Ending::Exited(0) => read_part(&self.output, 0, self.output.metadata()?.len()),
            Ending::Cancelled => Err(Cancelled.into()),
            _ => bail!("{}", self.failure()),
        }
    }

    /// All of standard error.
    pub fn whole_messages(&self) -> Result<String> {
        read_part(&self.errors, 0, self.errors.metadata()?.len())
    }

    /// Whether somebody stopped it, so that it has no fault.
    pub fn was_interrupted(&self) -> bool {
        use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
        matches!(self.ending, Ending::Cancelled | Ending::Signalled(SIGHUP | SIGINT | SIGTERM))
    }

    /// What went wrong, in the program's own words where it has some.
    pub fn failure(&self) -> String {
        let messages = self.plain_messages();
        match self.ending {
            Ending::Exited(_) if !messages.is_empty() => messages,
            ending if messages.is_empty() => format!("{} {ending}", self.program),
            ending => format!("{} {ending}:\n{messages}", self.program),
        }
    }

    /// The messages without the program's path before each, and without LLVM's crash report.
    pub fn plain_messages(&self) -> String {
        let prefix = format!("{}: ", self.program);
        let lines = self.messages.lines().take_while(|line| !line.starts_with("PLEASE submit a bug report"));
        let plain = lines.map(|line| match line.split_once(&prefix) {
            Some((folder, rest)) if folder.is_empty() || folder.starts_with('/') && folder.ends_with('/') => {
                rest
            }
            _ => line,
        });
        plain.collect::<Vec<_>>().join("\n").trim_end().to_owned()
    }
}

pub struct Child {
    process: std::process::Child,
    program: String,
    output: File,
    messages: File,
    reaped: bool,
    /// For a child that shares passlens's streams and process group.
    relay: Option<Relay>,
}

impl Invocation {
    /// Runs the command to its end, its time limit, or the job's cancelling.
    pub fn run(&self, limit: Duration, job: &Job) -> Result<Finished> {
        self.spawn()?.wait(limit, job, |_| Ok(false))
    }

    pub fn spawn(&self) -> Result<Child> {
        self.spawn_on(Console::Captured)
    }

    pub fn spawn_on(&self, console: Console) -> Result<Child> {
        // Files, not pipes: a child that writes a lot never blocks, and needs no thread to read it.
        let temporary = || tempfile::tempfile().context("cannot make a temporary file");
        let (output, messages) = (temporary()?, temporary()?);
        let mut command = Command::new(&self.arguments[0]);
        command.args(&self.arguments[1..]).envs(self.environment.iter().cloned());
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        let relay = if console == Console::Captured {
            command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(messages.try_clone()?);
            command.process_group(0);
            None
        } else {
            Some(Relay::connect(&mut command, console, messages.try_clone()?)?)
        };
        die_with_parent(&mut command);
        let process = command.spawn().with_context(|| format!("cannot run {}", self.arguments[0]))?;
        let program = self.arguments[0].rsplit('/').next().unwrap_or_default().to_owned();
        Ok(Child { process, program, output, messages, reaped: false, relay })
    }
}

#[cfg(target_os = "linux")]
fn die_with_parent(command: &mut Command) {
    // SAFETY: prctl is one system call, which is safe between fork and exec.
    unsafe { command.pre_exec(|| Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?)) };
}

#[cfg(not(target_os = "linux"))]
fn die_with_parent(_: &mut Command) {}

impl Child {
    /// Calls `work` again and again until the child has ended. It returns whether it had something
    /// to do; if not, the wait sleeps for a moment. An error from it kills the child.
    pub fn wait(
        mut self,
        limit: Duration,
        job: &Job,
        mut work: impl FnMut(&Self) -> Result<bool>,
    ) -> Result<Finished> {
        let started = Instant::now();
        let ending = loop {
            let was_busy = work(&self)?;
            if let Some(relay) = &self.relay {
                relay.forward_signal(&self.process);
            }
            if let Some(status) = self.process.try_wait()? {
                break status
                    .code()
                    .map_or_else(|| Ending::Signalled(status.signal().unwrap_or_default()), Ending::Exited);
            } else if job.is_cancelled() {
                break Ending::Cancelled;
            } else if started.elapsed() > limit {
                break Ending::TimedOut(limit);
            } else if !was_busy {
                std::thread::sleep(POLL_INTERVAL);
            }
        };
        self.kill();
        // After a kill, the child's own children may hold the pipe for long.
        if let Some(relay) = self.relay.take().filter(|_| !matches!(ending, Ending::TimedOut(_))) {
            relay.drain();
        }
        Ok(Finished {
            program: self.program.clone(),
            ending,
            messages: self.messages()?,
            output: self.output.try_clone()?,
            errors: self.messages.try_clone()?,
        })
    }

    /// Standard error so far.
    pub fn messages(&self) -> Result<String> {
        let length = self.messages.metadata()?.len();
        if length <= 2 * MESSAGE_BYTES {
            return read_part(&self.messages, 0, length);
        }
        let start = read_part(&self.messages, 0, MESSAGE_BYTES)?;
        let end = read_part(&self.messages, length - MESSAGE_BYTES, MESSAGE_BYTES)?;
        Ok(format!("{start}\n[{} bytes left out]\n{end}", length - 2 * MESSAGE_BYTES))
    }

    fn kill(&mut self) {
        if !std::mem::replace(&mut self.reaped, true) {
            // Both fail only if everything has ended already.
            let _ = match self.relay {
                None => kill_process_group(Pid::from_child(&self.process), Signal::KILL).map_err(Into::into),
                Some(_) => self.process.kill(),
            };
            let _ = self.process.wait();
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.kill();
    }
}

fn read_part(file: &File, offset: u64, length: u64) -> Result<String> {
    let mut bytes = vec![0; usize::try_from(length)?];
    file.read_exact_at(&mut bytes, offset)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
