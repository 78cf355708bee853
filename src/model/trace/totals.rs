//! Counts of steps by outcome, for a run or a plugin.

use serde::{Deserialize, Serialize};

use super::{Outcome, Step};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub steps: usize,
    pub changed: usize,
    pub skipped: usize,
    pub nanoseconds: u64,
    /// In the module, after the last step.
    pub instructions: u32,
}

impl Totals {
    pub fn of<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Self {
        let mut totals = Self::default();
        for step in steps {
            totals.steps += 1;
            totals.changed += usize::from(step.outcome == Outcome::Changed);
            totals.skipped += usize::from(step.outcome == Outcome::Skipped);
            totals.nanoseconds = totals.nanoseconds.saturating_add(step.nanoseconds);
            totals.instructions = step.module_instructions;
        }
        totals
    }

    pub fn runs(&self) -> usize {
        self.steps - self.skipped
    }
}
