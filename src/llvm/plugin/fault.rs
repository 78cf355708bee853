//! What keeps a plugin from loading, as it was observed. `diagnose::loading` puts it in words.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::library::EntryPoint;
use super::symbols::Cause;
use crate::llvm::toolchain::process::{Ending, Finished};

#[derive(Debug)]
pub enum Fault {
    Missing,
    /// Why not.
    NotLibrary(String),
    NoEntryPoint(EntryPoint),
    Mismatch(Mismatch),
    /// This LLVM has lost the part of the legacy pass manager that it needs.
    Legacy(Mismatch),
    /// Each symbol with its cause, the most telling first.
    Undefined(Vec<(Cause, String)>),
    DuplicateOption {
        option: String,
        holds_llvm: bool,
        failure: LoadFailure,
    },
    /// It loads alone, but not after this other plugin.
    Clash {
        other: PathBuf,
        fault: Box<Fault>,
    },
    Died(LoadFailure),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Mismatch {
    /// The major version, where the file names it.
    pub built_for: Option<u32>,
    /// The installed toolchains in which it does load, the likeliest first: versions and prefixes.
    pub suits: Vec<(u32, PathBuf)>,
    pub evidence: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The dynamic loader, the library's static initialisers, and its entry point.
    Opening,
    Registering,
    Building,
}

/// A process that did not get through a stage.
#[derive(Clone, Debug)]
pub struct LoadFailure {
    pub stage: Stage,
    /// `died of SIGSEGV`. Absent if the dynamic loader refused the library.
    pub ending: Option<String>,
    pub is_timeout: bool,
    pub messages: String,
}

impl LoadFailure {
    pub fn of(finished: &Finished, stage: Stage) -> Self {
        let ending = match finished.ending {
            Ending::TimedOut(limit) => format!("had not finished after {} s", limit.as_secs()),
            ending => ending.to_string(),
        };
        let is_timeout = matches!(finished.ending, Ending::TimedOut(_));
        Self { stage, ending: Some(ending), is_timeout, messages: finished.plain_messages() }
    }

    pub fn refusal(messages: String) -> Self {
        Self { stage: Stage::Opening, ending: None, is_timeout: false, messages }
    }

    pub fn duplicate_option(&self) -> Option<&str> {
        let before = self.messages.split_once("' registered more than once")?.0;
        Some(before.rsplit_once("Option '")?.1)
    }

    pub fn missing_library(&self) -> Option<&str> {
        self.messages.split_once(": cannot open shared object file")?.0.rsplit([' ', '\n']).next()
    }

    /// Whether opt only misses an option that the plugin requires.
    pub fn wants_option(&self) -> bool {
        self.messages.contains("must be specified at least once")
    }
}

/// The symbol that the dynamic loader complains of.
pub fn undefined_symbol(messages: &str) -> Option<&str> {
    messages.split_once("undefined symbol: ")?.1.split([',', '\n', ' ']).next()
}
