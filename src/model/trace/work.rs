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
