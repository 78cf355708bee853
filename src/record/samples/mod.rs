//! Takes samples of the user's program, or reads those that perf has taken.

mod events;
pub mod perf_file;
mod preloaded;
mod tally;

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::base::job::Job;
use crate::llvm::toolchain::invocation::Invocation;
use crate::llvm::toolchain::process::Finished;

/// Set, it makes passlens use its preloaded sampler.
const NO_EVENTS: &str = "PASSLENS_NO_PERF_EVENTS";

#[derive(Default, Serialize, Deserialize)]
pub struct Profile {
    pub files: Vec<SampledFile>,
    pub count: u64,
    /// When a profile from a file was written.
    pub written: Option<SystemTime>,
    pub not_covered: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct SampledFile {
    /// Or a word such as `[kernel]`.
    pub path: PathBuf,
    pub build_id: Option<Vec<u8>>,
    /// The weight at each offset in the file.
    pub weights: FxHashMap<u64, f64>,
}

/// Cancelling ends the program, and keeps its samples so far.
pub fn sample(program: &Invocation, job: &Job) -> Result<(Profile, Finished)> {
    let is_allowed = std::env::var_os(NO_EVENTS).is_none_or(|value| value.is_empty());
    match is_allowed.then(events::Events::open) {
        Some(Ok(events)) => events.sample(program, job),
        _ => preloaded::sample(program, job),
    }
}
