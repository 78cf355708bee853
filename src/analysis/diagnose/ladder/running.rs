//! The last rungs: whether the pass ran, whether it changed the IR, and whether that kept the behaviour.

use itertools::Itertools;

use super::{LadderBuilder, NAMED_PASSES, Rung, Stage, State};
use crate::analysis::diagnose::behavior::{NO_PROOF, Summary};
use crate::analysis::diagnose::passes;
use crate::analysis::diagnose::presence::{Presence, Spot, owns};
use crate::base::text::{count, duration, list_some, number};
use crate::model::code::Code;
use crate::model::finding::Place;
use crate::model::pipeline::UnitKind;
use crate::model::trace::{Outcome, Phase, Status};

impl LadderBuilder<'_> {
    pub(super) fn ran(&self) -> Rung {
        let (stage, presence) = (Stage::PassRan, self.presence);
        let is_broken = self.finding(Code::PassBrokeIr).is_some();
        if let Some(crash) = self.finding(Code::PassCrashed).filter(|_| !is_broken) {
            return Rung::of_finding(stage, crash);
        }
        let skips = passes::skip_causes(presence.skips(None), presence.trace);
        let Some(first) = presence.steps.iter().find(|step| step.outcome != Outcome::Skipped) else {
            let place = presence.steps.first().map(|step| Place::Step(step.number));
            return match (self.finding(Code::PluginSkipped), skips) {
                (Some(finding), _) => Rung::of_finding(stage, finding).at(place),
                (None, Some(skips)) => {
                    Rung::new(stage, State::Idle, format!("It was skipped {skips}.")).at(place)
                }
                (None, None) => {
                    let unused = self.finding(Code::PluginNoSite);
                    unused.map_or_else(|| self.never_reached(), |finding| Rung::of_finding(stage, finding))
                }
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
        let units = passes.iter().map(|pass| pass.node.unit).unique().collect_vec();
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

    /// There is none until one of its steps has been checked.
    pub(super) fn behavior(&self) -> Option<Rung> {
        let (stage, Presence { trace, plugin, .. }) = (Stage::BehaviorKept, self.presence);
        if let Some(wrong) = self.finding(Code::PassChangedBehavior) {
            return Some(Rung::of_finding(stage, wrong));
        }
        let own = trace
            .checks
            .iter()
            .filter(|(number, _)| trace.step(**number).is_some_and(|step| owns(plugin, step.origin())));
        let summary = Summary::of(own.map(|(&number, check)| (Some(number), check)));
        let unchecked = self.presence.totals.changed.saturating_sub(summary.total());
        let state = if summary.checked > 0 && unchecked == 0 { State::Passed } else { State::Unknown };
        let rest = if unchecked > 0 {
            format!(" Besides, {} changed the IR and had no check.", count(unchecked, "step"))
        } else {
            String::new()
        };
        (summary.total() > 0)
            .then(|| Rung::new(stage, state, format!("{}{rest} {NO_PROOF}", summary.sentence("step"))))
    }

    pub(super) fn changed(&self) -> Rung {
        let (stage, totals) = (Stage::IrChanged, &self.presence.totals);
        if let Some(broken) = self.finding(Code::PassBrokeIr) {
            return Rung::of_finding(stage, broken);
        }
        let Some(first) = self.presence.first_change else {
            if let Some(failed) = self.finding(Code::PassFailed) {
                return Rung::of_finding(stage, failed);
            }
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
