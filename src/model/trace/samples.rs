//! Where a run of the user's program spent its time, as far as that is in one trace's code.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Each share is a part of the whole profile, from 0 to 1.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Samples {
    /// The program's name, or the profile's.
    pub origin: String,
    /// Of the whole profile. A PGO profile has none: its shares are of the instructions that ran.
    pub count: Option<u64>,
    pub functions: Vec<SampledFunction>,
    /// The time in code that no trace has, the most first. All traces of a folder have the same list.
    pub outside: Vec<Outside>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct SampledFunction {
    /// The index of the last run that has it.
    pub run: usize,
    pub symbol: String,
    pub share: f64,
    /// By the index of a line of its assembly. Empty if the run has none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub instructions: Vec<(u32, f32)>,
    /// Only a PGO profile has these.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<CountedLine>,
}

/// Instructions of one line that are alike in these respects.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct CountedLine {
    pub path: String,
    pub line: u32,
    /// Whether they are in a loop that has no other.
    pub in_loop: bool,
    pub callee: Option<String>,
    pub share: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Outside {
    /// The name of a program or a library, or a word such as `[kernel]`.
    pub file: String,
    /// Absent for all of the file's time that is in no listed function.
    pub function: Option<String>,
    pub share: f64,
}

impl Samples {
    /// What a share is a part of.
    pub fn whole(&self) -> &'static str {
        if self.count.is_some() { "the time" } else { "the instructions run" }
    }
}
