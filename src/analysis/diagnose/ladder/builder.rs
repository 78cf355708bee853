//! Builds a ladder, and its rungs up to the pass's place in the pipeline.

use itertools::Itertools;

use super::{LadderBuilder, NAMED_PASSES, Rung, Stage, State};
use crate::analysis::diagnose::no_site::Cause;
use crate::analysis::diagnose::presence::{Presence, Spot};
use crate::analysis::diagnose::review::has_all_pipelines;
use crate::base::text::{count, list, list_some};
use crate::model::code::Code;
use crate::model::finding::Finding;
use crate::model::trace::{Linkage, Status};

impl LadderBuilder<'_> {
    /// Up to the first rung that the plugin does not pass.
    pub fn rungs(&self) -> Vec<Rung> {
        if !self.presence.plugin.loaded {
            return self.failed_loading();
        }
        let mut rungs = self.loading();
        if !self.presence.plugin.mlir_entry_points.is_empty()
            && self.presence.offers().is_none()
            && !self.presence.trace.runs.is_empty()
        {
            rungs.push(Rung::new(
                Stage::CallbacksRegistered,
                State::Idle,
                "It brings dialects, and no pass.",
            ));
            return rungs;
        }
        for next in [Self::callbacks, Self::site, Self::inserted, Self::ran, Self::changed] {
            rungs.push(next(self));
            if rungs.last().is_some_and(|rung| rung.state != State::Passed) {
                return rungs;
            }
        }
        rungs.extend(self.behavior());
        rungs
    }

    pub(super) fn finding(&self, code: Code) -> Option<(usize, &Finding)> {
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
            match trace.is_legacy() {
                true => "It needs none: a legacy plugin registers as it loads.".into(),
                false => format!("It calls itself {}{version}.", plugin.name),
            },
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
        if let Some(finding) = self.finding(Code::PluginNoSite) {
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
        let points = list(presence.sites.iter().map(|site| &site.node.name).unique());
        let detail = format!(
            "{} for {points} in {}{}.",
            count(presence.sites.len(), "site"),
            presence.pipelines(),
            self.runs()
        );
        Rung::new(stage, State::Passed, detail).at(Some(first.place()))
    }

    fn runs(&self) -> String {
        match self.presence.runs().count() {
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
}
