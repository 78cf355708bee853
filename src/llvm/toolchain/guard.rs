//! Ends all that a command has started when passlens ends, even by SIGKILL, which leaves passlens no chance to.

use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::SystemTime;

use anyhow::{Context, Result};
use rustix::process::Pid;

const KILL_GROUP: &str = "read -r line; kill -s KILL -- -$$";
/// A process may start another while it is being found, so this goes on until none is left.
const KILL_MARKED: &str = r#"read -r line && exit
for round in 1 2 3 4 5 6 7 8; do
  found=$(grep -lzxF "$0" /proc/[0-9]*/environ | cut -d/ -f3)
  [ -n "$found" ] || break
  kill -s KILL $found
done"#;

/// A shell that leads a process group, and waits for the end of a pipe that only passlens holds.
pub(super) struct Guard(Child);

impl Guard {
    /// It kills its own group, which the command is to join.
    pub fn of_group() -> Result<Self> {
        Self::start(KILL_GROUP, "sh")
    }

    /// For a command that stays in passlens's group, to share its terminal. Its processes are known by a variable.
    pub fn of_marked(command: &mut Command) -> Result<Self> {
        let name = format!("PASSLENS_COMMAND_{}", std::process::id());
        let value = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos().to_string();
        command.env(&name, &value);
        Self::start(KILL_MARKED, &format!("{name}={value}"))
    }

    fn start(script: &str, argument: &str) -> Result<Self> {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", script, argument]).process_group(0).env("PATH", "/usr/bin:/bin");
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self(shell.spawn().context("cannot run /bin/sh")?))
    }

    pub fn group(&self) -> Pid {
        Pid::from_child(&self.0)
    }

    /// Lets the marked processes live, such as a daemon that the command has started.
    pub fn dismiss(mut self) {
        let _ = self.0.stdin.as_mut().map(|pipe| pipe.write_all(b"\n"));
    }
}

impl Drop for Guard {
    fn drop(&mut self) {
        // This closes the pipe first.
        let _ = self.0.wait();
    }
}
