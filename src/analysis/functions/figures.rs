//! The sums over several instances of a function.

use serde::Serialize;

use super::{Function, Results};

/// What was not recorded is absent.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Figures {
    pub instructions_before: u64,
    pub instructions_after: u64,
    pub bytes: Option<u64>,
    pub loops_vectorized: Option<u64>,
    #[serde(skip)]
    pub loops_missed: Option<u64>,
    pub slp_vectorized: Option<u64>,
    pub checks: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub share: Option<f64>,
}

impl Figures {
    pub fn of(all: &[&Function]) -> Self {
        let known = |part: fn(&Results) -> u32| {
            all.iter().map(|it| it.results.as_ref().map(|it| u64::from(part(it)))).sum()
        };
        Self {
            instructions_before: all.iter().map(|function| u64::from(function.instructions_before)).sum(),
            instructions_after: all.iter().map(|function| u64::from(function.instructions_after)).sum(),
            bytes: all.iter().filter_map(|function| function.bytes).reduce(u64::saturating_add),
            loops_vectorized: known(|results| results.loops_vectorized),
            loops_missed: known(|results| results.loops_missed),
            slp_vectorized: known(|results| results.slp_vectorized),
            checks: known(|results| results.checks),
            share: all.iter().filter_map(|function| function.share).reduce(|a, b| a + b),
        }
    }
}
