//! Who made a version of the IR.

use serde::Serialize;

use crate::base::text::number;
use crate::ir::side::Side;
use crate::model::store::Version;
use crate::model::trace::Trace;
use crate::model::trace::coverage::Sight;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "by", content = "step", rename_all = "kebab-case")]
pub enum Author {
    /// It was in the module that the run started from.
    Input,
    Step(u32),
    /// A pass manager, after the step with this number. The CGSCC one erases dead functions so.
    Manager(u32),
    /// A log first shows it at the step with this number, and does not show which pass made it.
    Unseen(u32),
}

impl Author {
    pub fn of(trace: &Trace, run: usize, number: u32, version: &Version) -> Self {
        let (first, steps) = (trace.first_step_of(run), &trace.runs[run].steps);
        if let Some(index) = version.step {
            return Self::Step(first.saturating_add(index));
        }
        match steps.partition_point(|step| step.versions.start <= number) {
            0 if trace.step(first).is_none_or(|step| step.sight(Side::Before) > Sight::Nothing) => {
                Self::Input
            }
            begun if trace.runs[run].is_imported() => {
                Self::Unseen(first + begun.min(steps.len().saturating_sub(1)) as u32)
            }
            0 => Self::Input,
            begun => Self::Manager(first + begun as u32 - 1),
        }
    }

    pub fn step(self) -> Option<u32> {
        match self {
            Self::Input => None,
            Self::Step(number) | Self::Manager(number) | Self::Unseen(number) => Some(number),
        }
    }

    /// `input`, `instcombine`, `pass manager`.
    pub fn name(self, trace: &Trace) -> &str {
        match self {
            Self::Input => "input",
            Self::Step(number) => trace.step(number).map_or("", |step| &step.pass().name),
            Self::Manager(_) => "pass manager",
            Self::Unseen(_) => "unknown pass",
        }
    }

    /// `the input`, `step 41, instcombine`.
    pub fn describe(self, trace: &Trace) -> String {
        match self {
            Self::Input => "the input".into(),
            Self::Step(step) => format!("step {}, {}", number(step), self.name(trace)),
            Self::Unseen(step) => format!("an unknown pass, first seen at step {}", number(step)),
            Self::Manager(step) => format!("a pass manager, after step {}", number(step)),
        }
    }
}
