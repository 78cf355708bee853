//! What a command does besides the optimiser's passes, and the time in which the probe saw nothing.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Work {
    /// Whether it runs clang's front end.
    pub front_end: bool,
    /// Whether it generates code.
    pub back_end: bool,
    pub linker: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outside_runs: Option<OutsideRuns>,
    /// How passlens saw its passes. Absent for a command of passlens's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub way: Option<Way>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Way {
    /// A preloaded library loaded the probe, and the command line stayed as it was.
    Preload,
    /// An added argument loaded the probe.
    Flag,
    /// A second run of the command printed LLVM's dumps.
    Dumps,
}

/// Nanoseconds on the wall clock in which none of a command's runs was going on. The probe works only
/// during runs, so this time is the command's own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OutsideRuns {
    /// All of its time, if it had no run.
    pub before: u64,
    pub between: u64,
    pub after: u64,
}
