//! Which traces of a folder are no longer part of its build. Recording decides that, and notes it in the folder.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::base::draft::write_atomically;
use crate::base::limits;
use crate::model::code::Code;
use crate::model::finding::{Finding, Severity};

const FILE_NAME: &str = ".outdated.json";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    Changed(PathBuf),
    Gone(PathBuf),
    /// By the trace with this name.
    Replaced(String),
}

impl Reason {
    pub fn text(&self) -> String {
        match self {
            Self::Changed(path) => format!("{} has changed since it was compiled", path.display()),
            Self::Gone(path) => format!("{} is gone", path.display()),
            Self::Replaced(name) => format!("a newer build has taken its place, in {name}"),
        }
    }

    pub fn finding(&self) -> Finding {
        let fix = match self {
            Self::Changed(_) => {
                "Compile it again. If the build takes its result for up to date, clean that first."
            }
            Self::Gone(_) | Self::Replaced(_) => "Delete the trace if you no longer need it.",
        };
        let message = format!("Answers leave an outdated trace out: {}.", self.text());
        Finding::new(Code::TraceOutdated, Severity::Warning, message, fix)
    }
}

/// By the names of the traces.
pub type Outdated = BTreeMap<String, Reason>;

#[derive(Serialize, Deserialize)]
struct Entry {
    /// The trace's size, which tells it from another file that has taken its name.
    bytes: u64,
    reason: Reason,
}

fn size(folder: &Path, name: &str) -> Option<u64> {
    Some(folder.join(name).metadata().ok()?.len())
}

pub fn read(folder: &Path) -> Result<Outdated> {
    let path = folder.join(FILE_NAME);
    if !path.is_file() {
        return Ok(Outdated::new());
    }
    let entries: BTreeMap<String, Entry> =
        serde_json::from_slice(&limits::TRACE_PART.read(&path)?).map_err(|error| {
            anyhow::anyhow!("{} is damaged ({error}): record the build again", path.display())
        })?;
    let current = entries.into_iter().filter(|(name, entry)| size(folder, name) == Some(entry.bytes));
    Ok(current.map(|(name, entry)| (name, entry.reason)).collect())
}

/// For a trace that is opened by itself.
pub fn finding_on(trace: &Path) -> Option<Finding> {
    let reason = read(trace.parent()?).ok()?.remove(trace.file_name()?.to_str()?)?;
    Some(Finding { message: format!("This trace is outdated: {}.", reason.text()), ..reason.finding() })
}

/// A folder that is up to date has no such file.
pub fn write(folder: &Path, outdated: &Outdated) -> Result<()> {
    let entry = |(name, reason): (&String, &Reason)| {
        Some((name.clone(), Entry { bytes: size(folder, name)?, reason: reason.clone() }))
    };
    let (entries, path): (BTreeMap<_, _>, _) =
        (outdated.iter().filter_map(entry).collect(), folder.join(FILE_NAME));
    match entries.is_empty() {
        true if path.exists() => Ok(std::fs::remove_file(path)?),
        true => Ok(()),
        false => write_atomically(&path, |out| Ok(serde_json::to_writer_pretty(out, &entries)?)),
    }
}
