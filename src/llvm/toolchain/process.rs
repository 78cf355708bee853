//! Child processes: each in a process group of its own, with a time limit, killed when dropped.

use std::fs::File;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Pid, Signal, kill_process_group};

use super::console::Relay;
pub use super::console::{Console, Copied};
use super::finished::read_part;
pub use super::finished::{Ending, Finished};
use super::guard::Guard;
use super::invocation::Invocation;
use crate::base::job::Job;
use crate::base::scratch::{check_room, nameless_file};

const POLL_INTERVAL: Duration = Duration::from_millis(2);
/// How much of the start, and of the end, of a child's messages is kept.
const MESSAGE_BYTES: u64 = 32 << 10;

pub struct Child {
    process: std::process::Child,
    program: String,
    output: File,
    messages: File,
    reaped: bool,
    /// For a child that shares passlens's streams and process group.
    relay: Option<Relay>,
    guard: Option<Guard>,
}

impl Invocation {
    /// Runs the command to its end, its time limit, or the job's cancelling.
    pub fn run(&self, limit: Duration, job: &Job) -> Result<Finished> {
        self.spawn()?.wait(limit, job, |_| Ok(false))
    }

    /// For a program that starts others, which would outlive a passlens that is killed.
    pub fn run_guarded(&self, limit: Duration, job: &Job) -> Result<Finished> {
        self.spawn_on(Console::Guarded)?.wait(limit, job, |_| Ok(false))
    }

    pub fn spawn(&self) -> Result<Child> {
        self.spawn_on(Console::Captured)
    }

    pub fn spawn_on(&self, console: Console) -> Result<Child> {
        // Files, not pipes: a child that writes a lot never blocks, and needs no thread to read it.
        let (output, messages) = (nameless_file()?, nameless_file()?);
        let mut command = Command::new(&self.arguments[0]);
        command.args(&self.arguments[1..]).envs(self.environment.iter().cloned());
        if let Some(folder) = &self.folder {
            command.current_dir(folder);
        }
        let guard = match console {
            Console::Captured => None,
            Console::Guarded => Some(Guard::of_group()?),
            Console::Shared { .. } => Some(Guard::of_marked(&mut command)?),
        };
        let relay = if let Console::Shared { output_to_errors, on_terminal } = console {
            Some(Relay::connect(&mut command, output_to_errors, on_terminal, messages.try_clone()?)?)
        } else {
            let input = self.input.as_ref().map(File::open).transpose()?;
            command
                .stdin(input.map_or(Stdio::null(), Stdio::from))
                .stdout(output.try_clone()?)
                .stderr(messages.try_clone()?);
            command.process_group(guard.as_ref().map_or(0, |guard| guard.group().as_raw_pid()));
            None
        };
        die_with_parent(&mut command);
        let process = command.spawn().with_context(|| format!("cannot run {}", self.arguments[0]))?;
        let program = self.arguments[0].rsplit('/').next().unwrap_or_default().to_owned();
        Ok(Child { process, program, output, messages, reaped: false, relay, guard })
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
            if let Some(relay) = &mut self.relay {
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
        let span = started..Instant::now();
        self.kill();
        if self.relay.is_none() && matches!(ending, Ending::Exited(1..) | Ending::Signalled(_)) {
            check_room()?;
        }
        if let Some(relay) = self.relay.take() {
            let has_ended_itself = matches!(ending, Ending::Exited(_) | Ending::Signalled(_));
            self.guard.take().filter(|_| has_ended_itself).into_iter().for_each(Guard::dismiss);
            relay.drain();
        }
        Ok(Finished {
            program: self.program.clone(),
            ending,
            messages: self.messages()?,
            span,
            output: self.output.try_clone()?,
            errors: self.messages.try_clone()?,
        })
    }

    pub fn has_ended(&mut self) -> Result<bool> {
        Ok(self.process.try_wait()?.is_some())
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
            let group = self.guard.as_ref().map_or(Pid::from_child(&self.process), Guard::group);
            // Both fail only if everything has ended already.
            let _ = match self.relay {
                None => kill_process_group(group, Signal::KILL).map_err(Into::into),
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
