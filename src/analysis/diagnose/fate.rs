//! What became of each plugin and each run. The command line and the window both show this.

use serde::Serialize;

use super::ladder::{LadderBuilder, Rung, Stage, State};
use super::passes;
use super::presence::{Presence, owns};
use crate::base::text::{count, number};
use crate::model::code::Code;
#[cfg(feature = "gui")]
use crate::model::finding::Severity;
use crate::model::finding::{Finding, Place};
use crate::model::trace::{Linkage, Plugin, Trace};
#[cfg(feature = "gui")]
use crate::model::trace::{Run, Totals};

#[cfg(feature = "gui")]
pub struct Tally {
    /// In the order of the trace's runs.
    pub runs: Vec<Totals>,
    /// In the order of the trace's plugins.
    pub plugins: Vec<Fate>,
}

#[derive(Serialize)]
pub struct Fate {
    /// A word or two: `ran 3×`.
    #[serde(skip)]
    #[cfg(feature = "gui")]
    pub label: String,
    /// One line, without the plugin's name.
    #[serde(rename = "fate")]
    pub summary: String,
    /// It ends at the first rung that the plugin does not pass.
    pub ladder: Vec<Rung>,
    /// Indices into the trace's findings, of those about this plugin.
    #[serde(skip)]
    pub findings: Vec<usize>,
    /// Of its gravest finding or failed rung.
    #[serde(skip)]
    #[cfg(feature = "gui")]
    pub severity: Option<Severity>,
}

#[cfg(feature = "gui")]
impl Tally {
    pub fn of(trace: &Trace) -> Self {
        Self { runs: trace.runs.iter().map(Run::totals).collect(), plugins: fates(trace) }
    }
}

/// In the order of the trace's plugins. A pass that ran in any run has run.
pub fn fates(trace: &Trace) -> Vec<Fate> {
    trace.plugins.iter().enumerate().map(|(index, plugin)| Fate::of(trace, index, plugin)).collect()
}

impl Fate {
    fn of(trace: &Trace, index: usize, plugin: &Plugin) -> Self {
        let is_about_it = |(_, finding): &(usize, &Finding)| match finding.place {
            Some(Place::Plugin(at)) => at == index,
            Some(Place::Step(number)) => trace.step(number).is_some_and(|step| owns(plugin, step.origin())),
            _ => false,
        };
        let findings: Vec<_> = trace.findings.iter().enumerate().filter(is_about_it).collect();
        let presence = Presence::of(trace, plugin);
        let ladder = LadderBuilder { presence: &presence, findings: &findings }.rungs();
        let words = ladder.last().map(|last| words(&presence, last)).unwrap_or_default();
        Self {
            #[cfg(feature = "gui")]
            label: words.0,
            summary: words.1,
            #[cfg(feature = "gui")]
            severity: gravest(&ladder, &findings),
            ladder,
            findings: findings.iter().map(|(index, _)| *index).collect(),
        }
    }

    #[cfg(feature = "gui")]
    pub fn has_run(&self) -> bool {
        self.ladder.iter().any(|rung| rung.stage == Stage::PassRan && rung.state == State::Passed)
    }
}

#[cfg(feature = "gui")]
fn gravest(ladder: &[Rung], findings: &[(usize, &Finding)]) -> Option<Severity> {
    let failed = ladder.iter().any(|rung| rung.state == State::Failed).then_some(Severity::Warning);
    let severities = findings.iter().map(|(_, finding)| finding.severity).filter(|&one| one > Severity::Note);
    severities.chain(failed).max()
}

/// The label and the summary of a plugin whose ladder ends at `last`.
fn words(presence: &Presence, last: &Rung) -> (String, String) {
    let Presence { trace, plugin, totals, .. } = presence;
    let code = last.finding.map(|index| &trace.findings[index].code);
    let ran = format!("ran {}", count(totals.runs(), "time"));
    let (label, summary) = match (code, last.stage) {
        (Some(Code::PluginLegacy), _) => ("legacy", "not loaded: this LLVM cannot run it".into()),
        (Some(Code::PluginOtherManager), _) => {
            ("left out", "not loaded: it is for the new pass manager".into())
        }
        (Some(Code::PluginWrongFlag), _) => {
            ("wrong flag", "not loaded: the command never asks for its passes".into())
        }
        (Some(Code::PluginNotInLink), _) => ("not in link", "not loaded: the linker was not given it".into()),
        (Some(Code::PluginOptionUnknown | Code::OptionUnknown), _) => {
            ("bad option", "never ran: the tool rejected an option first".into())
        }
        (Some(Code::RecordingIncomplete | Code::LtoIndexOnly), _) if !plugin.loaded => {
            ("not loaded", "not loaded: in this mode the tool runs no plugins".into())
        }
        (_, Stage::FileFound) => ("missing", "not loaded: the file is missing".into()),
        (_, Stage::LibraryLoads) => ("not loaded", "not loaded: the library does not load".into()),
        (_, Stage::EntryPoint) => ("not loaded", "not loaded: it has no entry point".into()),
        (_, Stage::RightLlvm) => ("wrong LLVM", "not loaded: it was built for another LLVM".into()),
        (Some(Code::PassBrokeIr), _) => ("broke IR", format!("{ran}, and left invalid IR")),
        (Some(Code::PassCrashed), _) => ("stopped", "the process ended inside its pass".into()),
        (Some(Code::PassChangedBehavior), _) => {
            ("wrong", format!("{ran}, and changed what a function computes"))
        }
        (_, Stage::IrChanged | Stage::BehaviorKept) => {
            let changed = match (presence.first_change, totals.changed) {
                (None, _) => "nothing".into(),
                (_, 0) => "the IR".into(),
                (_, changed) => format!("the IR {}", count(changed, "time")),
            };
            return (format!("ran {}×", number(totals.runs())), format!("{ran}, and changed {changed}"));
        }
        (_, Stage::PassRan) if last.state == State::Unknown => {
            ("inserted", "in the pipeline, but not run".into())
        }
        (_, Stage::PassRan) => match passes::skip_causes(presence.skips(None), trace) {
            Some(causes) => ("skipped", format!("never ran: skipped {causes}")),
            None => ("did not run", "never ran: it had nothing to run on".into()),
        },
        _ if plugin.linkage == Linkage::Static => ("static", "linked into LLVM, and idle".into()),
        _ if last.state == State::Unknown => ("loaded", "loaded; the trace tells no more".into()),
        _ if last.state == State::Idle => {
            ("hook only", "loaded, with only a hook before code generation".into())
        }
        (_, Stage::CallbacksRegistered) => ("no callback", "never ran: it registers no pass".into()),
        (_, Stage::SiteExists) if presence.points().is_empty() => {
            ("not named", "never ran: the pipeline names none of its passes".into())
        }
        (_, Stage::SiteExists) => ("no site", "never ran: the pipeline has no site for it".into()),
        (_, Stage::PassInserted) => ("no pass", "never ran: its callback added no pass".into()),
    };
    (label.into(), summary)
}
