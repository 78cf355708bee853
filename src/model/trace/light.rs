//! What a light recording keeps of a run in the place of its steps.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::blob::Blob;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Light {
    /// How many steps the run took, and their time.
    pub steps: u32,
    pub nanoseconds: u64,
    pub source_filename: String,
    /// JSON text with each function's outcome. The list is empty if the run did not come to its end.
    pub functions: Blob,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct FunctionOutcome {
    pub symbol: String,
    pub nanoseconds: u64,
    pub instructions_before: u32,
    pub instructions_after: u32,
    /// Of its code before the first pass and after the last, where it has any.
    pub digests: [Option<u32>; 2],
    /// Here the callees go by their symbols.
    pub results: Results,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Results {
    pub loops_vectorized: u32,
    pub loops_missed: u32,
    pub slp_vectorized: u32,
    pub checks: u32,
    /// How often each callee was inlined, and how often it is still called.
    pub inlined: BTreeMap<String, u32>,
    pub calls: BTreeMap<String, u32>,
}

impl Light {
    pub fn functions(&self) -> Result<Vec<FunctionOutcome>> {
        serde_json::from_slice(&self.functions.read()?).context("the outcome of a light run is damaged")
    }
}
