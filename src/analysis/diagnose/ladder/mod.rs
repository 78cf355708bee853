//! The rungs that a plugin climbs, from its file to a sound change in the IR.

mod builder;
mod running;

use serde::Serialize;

use super::presence::Presence;
use crate::model::code::Code;
use crate::model::finding::{Finding, Place};

const NAMED_PASSES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    FileFound,
    LibraryLoads,
    EntryPoint,
    RightLlvm,
    CallbacksRegistered,
    SiteExists,
    PassInserted,
    PassRan,
    IrChanged,
    BehaviorKept,
}

impl Stage {
    pub const ALL: [Self; 10] = [
        Self::FileFound,
        Self::LibraryLoads,
        Self::EntryPoint,
        Self::RightLlvm,
        Self::CallbacksRegistered,
        Self::SiteExists,
        Self::PassInserted,
        Self::PassRan,
        Self::IrChanged,
        Self::BehaviorKept,
    ];

    pub fn title(self) -> &'static str {
        match self {
            Self::FileFound => "File found",
            Self::LibraryLoads => "Library loads",
            Self::EntryPoint => "Entry point",
            Self::RightLlvm => "Right LLVM",
            Self::CallbacksRegistered => "Callbacks registered",
            Self::SiteExists => "Site exists",
            Self::PassInserted => "Pass inserted",
            Self::PassRan => "Pass ran",
            Self::IrChanged => "IR changed",
            Self::BehaviorKept => "Behaviour kept",
        }
    }

    /// The rung at which a finding keeps a plugin from loading.
    fn of_load_fault(code: &Code) -> Self {
        match code {
            Code::PluginMissing => Self::FileFound,
            Code::PluginNoEntryPoint => Self::EntryPoint,
            Code::PluginLlvmMismatch | Code::PluginLegacy => Self::RightLlvm,
            Code::PluginWrongFlag
            | Code::PluginNotInLink
            | Code::PluginOptionUnknown
            | Code::OptionUnknown
            | Code::RecordingIncomplete
            | Code::LtoIndexOnly => Self::CallbacksRegistered,
            _ => Self::LibraryLoads,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Passed,
    Failed,
    /// The ladder ends here, and nothing is wrong.
    Idle,
    /// The trace does not tell.
    Unknown,
}

#[derive(Clone, Debug, Serialize)]
pub struct Rung {
    #[serde(rename = "rung")]
    pub stage: Stage,
    pub state: State,
    pub detail: String,
    /// An index into the trace's findings, of the one with this rung's evidence and fix.
    pub finding: Option<usize>,
    /// Where the graph or the steps show it.
    pub place: Option<Place>,
}

impl Rung {
    fn new(stage: Stage, state: State, detail: impl Into<String>) -> Self {
        Self { stage, state, detail: detail.into(), finding: None, place: None }
    }

    fn of_finding(stage: Stage, (index, finding): (usize, &Finding)) -> Self {
        let place = finding.place.filter(|place| !matches!(place, Place::Plugin(_)));
        Self { stage, state: State::Failed, detail: finding.message.clone(), finding: Some(index), place }
    }

    fn at(self, place: Option<Place>) -> Self {
        Self { place, ..self }
    }
}

pub struct LadderBuilder<'a> {
    pub presence: &'a Presence<'a>,
    /// The plugin's findings, with their indices in the trace.
    pub findings: &'a [(usize, &'a Finding)],
}
