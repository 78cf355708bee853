//! A process of the user's command that is about to run LLVM's passes, or a linker that is about to end.

use std::fs;
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Pid, test_kill_process};

use crate::base::job::Job;
use crate::llvm::toolchain::process::Ending;
use crate::model::recipe::BuildCommand;

/// The process sends its first messages at once.
const GREETING_LIMIT: Duration = Duration::from_secs(10);

/// Longer than the limit of a self-test.
const START_LIMIT: Duration = Duration::from_secs(60);

/// What made it ask for the probe.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Optimise,
    Link,
    /// It generates code, and has built no pipeline before that.
    BackEnd,
    /// It runs passes of MLIR, or loads a plugin for it.
    Mlir,
    /// It has opened a library that hides its LLVM.
    Hidden,
    /// It is about to start a compiler that takes no preloaded library. The facts are that compiler's.
    Program,
}

/// What the system tells of a running process.
#[derive(Clone, Debug)]
pub struct ProcessFacts {
    pub id: Pid,
    /// With links followed.
    pub program: PathBuf,
    pub command: BuildCommand,
    pub environment: Vec<(String, String)>,
    /// The words of the job that a clang runs in this very process, once it has told them.
    pub job: Vec<String>,
}

impl ProcessFacts {
    fn of(id: Pid) -> Result<Self> {
        let folder = PathBuf::from(format!("/proc/{id}"));
        let list = |name: &str| -> Result<Vec<String>> {
            Ok(String::from_utf8_lossy(&fs::read(folder.join(name))?)
                .split_terminator('\0')
                .map(String::from)
                .collect())
        };
        let directory = folder.join("cwd").read_link()?.to_string_lossy().as_ref().into();
        let command = BuildCommand { directory, arguments: list("cmdline")? };
        ensure!(!command.arguments.is_empty(), "the process has ended");
        let variable =
            |entry: &String| entry.split_once('=').map(|(name, value)| (name.into(), value.into()));
        let environment = list("environ")?.iter().filter_map(variable).collect();
        Ok(Self { id, program: folder.join("exe").read_link()?, command, environment, job: Vec::new() })
    }

    pub fn parent(&self) -> Option<Self> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.id)).ok()?;
        let id = status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()?;
        Self::of(Pid::from_raw(id)?).ok()
    }

    pub fn own() -> Result<Self> {
        Self::of(rustix::process::getpid())
    }

    /// For a command that is yet to run.
    pub fn standing_for(command: BuildCommand, environment: Vec<(String, String)>) -> Result<Self> {
        let program = which::which_in(&command.arguments[0], std::env::var_os("PATH"), &command.directory)?;
        Ok(Self { id: rustix::process::getpid(), program, command, environment, job: Vec::new() })
    }

    pub fn started(&self) -> Option<SystemTime> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.id)).ok()?;
        // The name, which is the second field, may hold spaces.
        let ticks: u64 = stat.rsplit_once(") ")?.1.split(' ').nth(19)?.parse().ok()?;
        let since_boot = Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second());
        let uptime = fs::read_to_string("/proc/uptime").ok()?.split(' ').next()?.parse().ok()?;
        Some(SystemTime::now() - Duration::from_secs_f64(uptime).saturating_sub(since_boot))
    }

    pub fn variable(&self, name: &str) -> Option<&str> {
        self.environment.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub fn is_running(&self) -> bool {
        test_kill_process(self.id).is_ok()
    }
}

/// It waits until it is answered or dropped.
pub struct HostProcess {
    pub facts: ProcessFacts,
    pub call: Call,
    /// The file that has LLVM's code.
    pub library: PathBuf,
    /// Absent before LLVM 16, whose library does not tell it.
    pub version: Option<String>,
    /// What the dynamic loader said of the probe.
    pub load_error: Option<String>,
    /// Whether it is a linker that waits to end. It then names no library.
    pub is_ending: bool,
    pub status: Option<i32>,
    socket: BufReader<UnixStream>,
    /// The start of a message whose end has not arrived.
    pending: Vec<u8>,
}

impl HostProcess {
    pub(super) fn new(socket: UnixStream) -> Result<Self> {
        socket.set_read_timeout(Some(GREETING_LIMIT))?;
        let mut facts = ProcessFacts::of(peer(&socket)?)?;
        let mut socket = BufReader::new(socket);
        let mut texts = (&mut socket)
            .split(0)
            .map(|text| Ok::<_, anyhow::Error>(String::from_utf8_lossy(&text?).into_owned()));
        let mut next = || texts.next().context("the process has ended")?;
        let name = next()?;
        let call = match name.as_str() {
            "link" | "link-end" => Call::Link,
            "back-end" => Call::BackEnd,
            "mlir" => Call::Mlir,
            "hidden" => Call::Hidden,
            "program" => Call::Program,
            _ => Call::Optimise,
        };
        let is_ending = name == "link-end";
        let (status, library, version) = match is_ending {
            true => (Some(next()?.parse()?), PathBuf::new(), None),
            false => (
                None,
                facts.command.directory.join(next()?).canonicalize()?,
                Some(next()?).filter(|version| version != "0.0.0"),
            ),
        };
        if !is_ending {
            facts.job = (0..next()?.parse::<usize>()?).map(|_| next()).collect::<Result<_>>()?;
        }
        if call == Call::Program {
            (facts.program, facts.command.arguments) = (library.clone(), std::mem::take(&mut facts.job));
        }
        Ok(Self {
            facts,
            call,
            library,
            version,
            load_error: None,
            is_ending,
            status,
            socket,
            pending: Vec::new(),
        })
    }

    /// For work that is done while it waits, and that nobody needs once it has ended, as after Ctrl-C.
    pub fn while_waiting(&self, job: &Job) -> Result<Job> {
        let socket = self.socket.get_ref().try_clone()?;
        Ok(job.also_cancelled_if(move || {
            // With no events asked for, only a hang-up counts.
            poll(&mut [PollFd::new(&socket, PollFlags::empty())], Some(&Default::default())) == Ok(1)
        }))
    }

    /// Lets it go on with the probe.
    pub fn admit(&mut self, probe: &Path, settings: &[(String, String)]) {
        self.answer(&answer_text(probe, settings));
    }

    /// As [`Self::admit`], for a library that says whether it has started. After an error the process still waits.
    pub fn try_with(&mut self, library: &Path, settings: &[(String, String)]) -> Result<()> {
        self.socket.get_mut().write_all(answer_text(library, settings).as_bytes())?;
        self.socket.get_ref().set_read_timeout(Some(START_LIMIT))?;
        let reply = (&mut self.socket).split(0).next().context("the process has ended")??;
        let reply = String::from_utf8_lossy(&reply);
        ensure!(reply == "ready", "{}", reply.trim_start_matches("error "));
        Ok(self.socket.get_ref().set_nonblocking(true)?)
    }

    /// Lets it go on without. It still tells how it ends.
    pub fn leave_alone(&mut self) {
        self.answer("\0\0");
    }

    fn answer(&mut self, text: &str) {
        // Both fail only if it has ended, which `ending` then finds.
        let _ = self.socket.get_mut().write_all(text.as_bytes());
        let _ = self.socket.get_ref().set_nonblocking(true);
    }

    /// `None` while it runs. Only for after an answer.
    pub fn ending(&mut self) -> Option<Ending> {
        // A fork of it may keep the socket open.
        let has_gone = !self.facts.is_running();
        let is_closed = loop {
            match self.socket.read_until(0, &mut self.pending) {
                Ok(_) if self.pending.pop() == Some(0) => self.take_message(),
                Err(error) if error.kind() == ErrorKind::WouldBlock => break false,
                _ => break true,
            }
        };
        (has_gone || is_closed).then(|| self.status.map_or(Ending::Unknown, Ending::Exited))
    }

    fn take_message(&mut self) {
        match String::from_utf8_lossy(&std::mem::take(&mut self.pending)).split_once(' ') {
            Some(("exit", status)) => self.status = status.parse().ok(),
            Some(("error", cause)) => self.load_error = Some(cause.into()),
            _ => {}
        }
    }
}

fn answer_text(library: &Path, settings: &[(String, String)]) -> String {
    let settings = settings.iter().map(|(name, value)| format!("{name}={value}\0"));
    format!("{}\0{}\0", library.display(), settings.collect::<String>())
}

impl Drop for HostProcess {
    fn drop(&mut self) {
        // A job may have the socket too, and the process is not to wait for that.
        let _ = self.socket.get_ref().shutdown(std::net::Shutdown::Both);
    }
}

#[cfg(target_os = "linux")]
fn peer(socket: &UnixStream) -> Result<Pid> {
    Ok(rustix::net::sockopt::socket_peercred(socket)?.pid)
}

#[cfg(not(target_os = "linux"))]
fn peer(_: &UnixStream) -> Result<Pid> {
    anyhow::bail!("only Linux tells a socket's process")
}
