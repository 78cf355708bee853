//! The rungs that a plugin climbs, from its file to a change in the IR.

use serde::Serialize;

use super::no_site::{self, Cause};
use super::presence::{Presence, Spot, distinct};
use super::review::has_all_pipelines;
use super::{Finding, Place, crash, passes};
use crate::pipeline::UnitKind;
use crate::text::{count, duration, list, list_some, number};
use crate::trace::{Linkage, Outcome, Phase, Status};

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
}

impl Stage {
    pub const ALL: [Self; 9] = [
        Self::FileFound,
        Self::LibraryLoads,
        Self::EntryPoint,
        Self::RightLlvm,
        Self::CallbacksRegistered,
        Self::SiteExists,
        Self::PassInserted,
        Self::PassRan,
        Self::IrChanged,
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
        }
    }

    /// The rung at which a finding keeps a plugin from loading.
    fn of_load_fault(code: &str) -> Self {
        match code {
            "plugin-missing" => Self::FileFound,
            "plugin-no-entry-point" => Self::EntryPoint,
            "plugin-llvm-mismatch" => Self::RightLlvm,
            _ => Self::LibraryLoads,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Passed,
    Failed,
    /// The climb ends here, and nothing is wrong.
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

pub struct Climb<'a> {
    pub presence: &'a Presence<'a>,
    /// The plugin's findings, with their indices in the trace.
    pub findings: &'a [(usize, &'a Finding)],
}

impl Climb<'_> {
    /// Up to the first rung that the plugin does not pass.
    pub fn rungs(&self) -> Vec<Rung> {
        if !self.presence.plugin.loaded {
            return self.failed_loading();
        }
        let mut rungs = self.loading();
        for next in [Self::callbacks, Self::site, Self::inserted, Self::ran, Self::changed] {
            rungs.push(next(self));
            if rungs.last().is_some_and(|rung| rung.state != State::Passed) {
                break;
            }
        }
        rungs
    }

    fn finding(&self, code: &str) -> Option<(usize, &Finding)> {
        self.findings.iter().copied().find(|(_, finding)| finding.code == code)
    }

    fn failed_loading(&self) -> Vec<Rung> {
        let gravest =
            self.findings.iter().copied().min_by_key(|(_, finding)| std::cmp::Reverse(finding.severity));
        let last = match gravest {
            Some(fault) => Rung::of_finding(Stage::of_load_fault(&fault.1.code), fault),
            None => Rung::new(Stage::LibraryLoads, State::Failed, "It was left out of the run."),
        };
        let before = Stage::ALL.into_iter().filter(|stage| *stage < last.stage).map(|stage| match stage {
            Stage::FileFound => {
                Rung::new(stage, State::Passed, self.presence.plugin.path.display().to_string())
            }
            // Such faults are read from the file, since loading it could crash.
            _ => Rung::new(stage, State::Unknown, "Not put to the test, given the fault below."),
        });
        before.collect::<Vec<_>>().into_iter().chain([last]).collect()
    }

    fn loading(&self) -> Vec<Rung> {
        let Presence { trace, plugin, .. } = self.presence;
        let llvm = trace.llvm.as_ref().map_or("LLVM".into(), |llvm| format!("LLVM {}", llvm.version));
        let (loads, suits) = match plugin.linkage {
            Linkage::Static => ("It is linked into LLVM.", format!("It is part of {llvm}.")),
            Linkage::Dynamic | Linkage::Autoload => ("The tool loaded it.", format!("{llvm} accepted it.")),
        };
        let version =
            if plugin.version.is_empty() { String::new() } else { format!(", version {}", plugin.version) };
        let details = [
            plugin.path.display().to_string(),
            loads.into(),
            format!("It calls itself {}{version}.", plugin.name),
            suits,
        ];
        Stage::ALL
            .into_iter()
            .zip(details)
            .map(|(stage, detail)| Rung::new(stage, State::Passed, detail))
            .collect()
    }

    /// The rung at which a plugin with no pass in the trace stops.
    fn absent(&self, stage: Stage) -> Rung {
        let Presence { trace, plugin, .. } = self.presence;
        if let Some(finding) = self.finding(no_site::CODE) {
            Rung::of_finding(stage, finding)
        } else if !has_all_pipelines(trace) || trace.status == Status::Running {
            Rung::new(stage, State::Unknown, "The trace does not have all of the pipeline.")
        } else {
            let state = if plugin.linkage == Linkage::Static { State::Idle } else { State::Failed };
            Rung::new(stage, state, Cause::of(self.presence).sentence(self.presence))
        }
    }

    fn callbacks(&self) -> Rung {
        let (stage, presence) = (Stage::CallbacksRegistered, self.presence);
        let points = &presence.plugin.extension_points;
        let at = (!points.is_empty()).then(|| format!("At {}.", list(points)));
        let named = presence.offers().map(|offers| match offers {
            [] => "It parses pipeline text.".into(),
            offers => format!("By name: {}.", list_some(offers, NAMED_PASSES)),
        });
        let mut parts: Vec<String> = at.into_iter().chain(named).collect();
        if parts.is_empty() && presence.passes.is_empty() {
            return self.absent(stage);
        } else if parts.is_empty() {
            parts.push("It parses pipeline text.".into());
        }
        Rung::new(stage, State::Passed, parts.join(" "))
    }

    fn site(&self) -> Rung {
        let (stage, presence) = (Stage::SiteExists, self.presence);
        let Some(first) = presence.sites.first() else {
            return match presence.passes.is_empty() {
                false => Rung::new(stage, State::Passed, "It needs none: the pipeline names its pass."),
                true if presence.has_only_hook() => Rung::new(
                    stage,
                    State::Idle,
                    "Its only hook is called before code generation, outside the optimiser's pipeline.",
                ),
                true => self.absent(stage),
            };
        };
        let points = list(distinct(presence.sites.iter().map(|site| &site.node.name)));
        let detail = format!(
            "{} for {points} in {}{}.",
            count(presence.sites.len(), "site"),
            presence.pipelines(),
            self.runs()
        );
        Rung::new(stage, State::Passed, detail).at(Some(first.place()))
    }

    fn runs(&self) -> String {
        match self.presence.trace.runs.iter().filter(|run| run.phase != Phase::Codegen).count() {
            1 => String::new(),
            runs => format!(", over {runs} runs"),
        }
    }

    fn inserted(&self) -> Rung {
        let (stage, presence) = (Stage::PassInserted, self.presence);
        let Some(first) = presence.passes.first() else {
            return self.absent(stage).at(presence.sites.first().map(Spot::place));
        };
        let names = list_some(&presence.pass_names(), NAMED_PASSES);
        let detail = format!("{names}, in {}{}.", count(presence.passes.len(), "place"), self.runs());
        Rung::new(stage, State::Passed, detail).at(Some(first.place()))
    }

    fn ran(&self) -> Rung {
        let (stage, presence) = (Stage::PassRan, self.presence);
        let is_broken = self.finding(passes::BROKE_IR).is_some();
        if let Some(crash) = self.finding(crash::CODE).filter(|_| !is_broken) {
            return Rung::of_finding(stage, crash);
        }
        let skips = passes::skip_causes(presence.skips(None), presence.trace);
        let Some(first) = presence.steps.iter().find(|step| step.outcome != Outcome::Skipped) else {
            let place = presence.steps.first().map(|step| Place::Step(step.number));
            return match (self.finding(passes::SKIPPED), skips) {
                (Some(finding), _) => Rung::of_finding(stage, finding).at(place),
                (None, Some(skips)) => {
                    Rung::new(stage, State::Idle, format!("It was skipped {skips}.")).at(place)
                }
                (None, None) => self.never_reached(),
            };
        };
        let totals = &presence.totals;
        let mut detail =
            format!("{}, for {} in all.", count(totals.runs(), "time"), duration(totals.nanoseconds));
        detail.extend(self.by_phase());
        detail.extend(skips.map(|skips| format!(" It was skipped {skips}.")));
        let has_run = |name: &&str| presence.steps.iter().any(|step| step.pass().name == *name);
        let idle: Vec<&str> = presence.pass_names().into_iter().filter(|name| !has_run(name)).collect();
        if !idle.is_empty() {
            detail += &format!(" {} had no turn.", list_some(&idle, NAMED_PASSES));
        }
        Rung::new(stage, State::Passed, detail).at(Some(Place::Step(first.number)))
    }

    fn by_phase(&self) -> Option<String> {
        let ran = self.presence.steps.iter().filter(|step| step.outcome != Outcome::Skipped);
        let count_in = |phase| ran.clone().filter(|step| step.run.phase == phase).count();
        Some(match [Phase::PreLink, Phase::Link].map(count_in) {
            [0, 0] => return None,
            [_, 0] => " Only before the link.".into(),
            [0, _] => " Only in the link.".into(),
            [before, within] => {
                format!(" {} before the link, and {} in it.", count(before, "time"), number(within))
            }
        })
    }

    /// Its passes are in the pipeline, and have neither run nor been skipped.
    fn never_reached(&self) -> Rung {
        let Presence { trace, passes, .. } = self.presence;
        let units = distinct(passes.iter().map(|pass| pass.node.unit));
        let (state, detail) = match (trace.status, units.as_slice()) {
            (Status::Running, _) => (State::Unknown, "The recording has not got that far."),
            (Status::Cancelled | Status::Failed, _) => (State::Unknown, "The run ended before its turn."),
            _ if trace.step_count() == 0 => {
                (State::Unknown, "The pipeline was only assembled, with no input to run on.")
            }
            (_, [UnitKind::Loop]) => (
                State::Failed,
                "It runs on loops, and there was none when its turn came. Give it an input with a loop that earlier \
                 passes cannot delete or unroll, or register it at an earlier point.",
            ),
            _ if units.contains(&UnitKind::Module) => (
                State::Failed,
                "The manager that holds it chose not to run it: look at that manager's condition.",
            ),
            _ => (
                State::Failed,
                "It runs on functions, and none had a body when its turn came. LLVM deletes internal functions that \
                 nothing uses: give it an input with an external one, or register it at an earlier point.",
            ),
        };
        Rung::new(Stage::PassRan, state, detail).at(passes.first().map(Spot::place))
    }

    fn changed(&self) -> Rung {
        let (stage, totals) = (Stage::IrChanged, &self.presence.totals);
        if let Some(broken) = self.finding(passes::BROKE_IR) {
            return Rung::of_finding(stage, broken);
        }
        let Some(first) = self.presence.first_change else {
            return Rung::new(
                stage,
                State::Idle,
                "It left the IR as it was, as a pass that only looks does.",
            );
        };
        let detail = match totals.changed {
            0 => "Through passes that it ran itself.".into(),
            changed => format!("In {changed} of {}.", count(totals.runs(), "step")),
        };
        Rung::new(stage, State::Passed, detail).at(Some(Place::Step(first)))
    }
}
