//! How a child process ended, and what it said.

use std::fmt;
use std::fs::File;
use std::io::Seek;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use crate::base::job::Cancelled;
use crate::base::scratch::nameless_file;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(i32),
    /// 0 if the signal is not known.
    Signalled(i32),
    TimedOut(Duration),
    Cancelled,
    /// It was no child of passlens, and did not tell its status.
    Unknown,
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
                None if signal == 0 => write!(out, "died of a signal"),
                None => write!(out, "died of signal {signal}"),
            },
            Self::TimedOut(limit) => {
                write!(out, "was stopped at the time limit of {} s (--timeout raises it)", limit.as_secs())
            }
            Self::Cancelled => write!(out, "was cancelled"),
            Self::Unknown => write!(out, "ended without telling its status"),
        }
    }
}

pub struct Finished {
    /// The program's file name.
    pub program: String,
    pub ending: Ending,
    /// Standard error, cut to its start and its end if long.
    pub messages: String,
    /// From its start to when its end was noticed.
    pub span: Range<Instant>,
    pub(super) output: File,
    pub(super) errors: File,
}

impl Finished {
    /// For a process that another has started, and whose output passlens does not see.
    pub fn observed(program: &Path, ending: Ending, started: Instant) -> Result<Self> {
        let program = program.file_name().unwrap_or_default().to_string_lossy().into();
        let (output, errors) = (nameless_file()?, nameless_file()?);
        Ok(Self { program, ending, messages: String::new(), span: started..Instant::now(), output, errors })
    }

    /// All of standard error, from its start.
    pub fn messages_file(&self) -> Result<File> {
        let mut file = self.errors.try_clone()?;
        file.rewind()?;
        Ok(file)
    }

    /// Standard output, if the program succeeded; else its messages as an error.
    pub fn into_output(self) -> Result<String> {
        match self.ending {
            Ending::Exited(0) => self.whole_output(),
            Ending::Cancelled => Err(Cancelled.into()),
            _ => bail!("{}", self.failure()),
        }
    }

    /// All of standard output, however the program ended.
    pub fn whole_output(&self) -> Result<String> {
        read_part(&self.output, 0, self.output.metadata()?.len())
    }

    pub fn output_bytes(&self) -> Result<Vec<u8>> {
        read_bytes(&self.output, 0, self.output.metadata()?.len())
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

pub(super) fn read_part(file: &File, offset: u64, length: u64) -> Result<String> {
    Ok(String::from_utf8_lossy(&read_bytes(file, offset, length)?).into_owned())
}

fn read_bytes(file: &File, offset: u64, length: u64) -> Result<Vec<u8>> {
    let mut bytes = vec![0; usize::try_from(length)?];
    file.read_exact_at(&mut bytes, offset)?;
    Ok(bytes)
}
