//! What a plugin's passes did wrong, or were kept from doing. Each pass gets a finding once.

use itertools::Itertools;

use super::presence::{Presence, SkipCounts};
use crate::base::text::{count, list, option_name};
use crate::model::code::Code;
use crate::model::finding::{Finding, Place, Remedy, Severity};
use crate::model::pipeline::{OriginKind, UnitKind};
use crate::model::trace::notes::Stale;
use crate::model::trace::{Outcome, StepRef, Trace};

const EVIDENCE_STEPS: usize = 5;
const EVIDENCE_LINES: usize = 12;
/// The options with which LLVM leaves out optional passes.
const SKIPPING_OPTIONS: [&str; 3] = ["opt-bisect-limit", "opt-bisect", "opt-disable"];

/// `TallyPass (plugin tally)`, or just the name of one of LLVM's passes.
pub fn pass_title(step: &StepRef) -> String {
    match step.origin().kind {
        OriginKind::Plugin | OriginKind::Static => {
            format!("{} (plugin {})", step.pass().name, step.origin().name)
        }
        _ => step.pass().name.clone(),
    }
}

pub fn skipped(presence: &Presence) -> Vec<Finding> {
    let of_pass = |name: &str| {
        let skips = presence.skips(Some(name));
        let causes = skip_causes(skips, presence.trace)?;
        let steps = presence.steps.iter().filter(|step| step.pass().name == name);
        let (skipped, ran): (Vec<&StepRef>, Vec<_>) =
            steps.partition(|step| step.outcome == Outcome::Skipped);
        let rest = if ran.is_empty() {
            "It never ran".into()
        } else {
            format!("It ran {}", count(ran.len(), "time"))
        };
        let message = format!("{name} (plugin {}) was skipped {causes}. {rest}.", presence.plugin.name);
        let mut ways = Vec::new();
        if skips.optnone > 0 {
            ways.push(match presence.trace.recipe.command {
                Some(_) => "Compile with -O1 or more, or with -Xclang -disable-O0-optnone.".to_owned(),
                None => "Run with --strip-optnone.".to_owned(),
            });
        }
        if skips.requested > 0 {
            ways.push(match skipping_options(presence.trace) {
                options if options.is_empty() => {
                    "Look for a shouldRunOptionalPass callback in the plugins.".into()
                }
                options => format!("Drop or change {}.", list(options)),
            });
        }
        // A required pass is still left out with a manager that is skipped.
        if !skipped.is_empty() {
            ways.push(
                "If the pass must always run, give it `static bool isRequired() { return true; }`.".into(),
            );
        }
        let can_strip = skips.optnone > 0 && presence.trace.recipe.command.is_none();
        let finding = Finding::new(Code::PluginSkipped, Severity::Warning, message, ways.join(" "));
        Some(Finding {
            remedy: can_strip.then_some(Remedy::StripOptnone),
            ..finding.with_evidence(listed(&skipped))
        })
    };
    presence.pass_names().into_iter().filter_map(of_pass).collect()
}

/// `3 times on optnone functions`; `None` if there was no skip.
pub fn skip_causes(skips: SkipCounts, trace: &Trace) -> Option<String> {
    let asker = match skipping_options(trace) {
        options if options.is_empty() => "an instrumentation callback".into(),
        options => list(options),
    };
    let causes =
        [(skips.optnone, "because of optnone".into()), (skips.requested, format!("on request, by {asker}"))];
    let causes = causes.into_iter().filter(|(times, _)| *times > 0);
    Some(list(causes.map(|(times, cause)| format!("{} {cause}", count(times, "time")))))
        .filter(|text| !text.is_empty())
}

fn skipping_options(trace: &Trace) -> Vec<&str> {
    let arguments = trace.commands.iter().flat_map(|command| &command.arguments).map(String::as_str);
    let skips =
        |argument: &&str| argument.starts_with('-') && SKIPPING_OPTIONS.contains(&option_name(argument));
    arguments.filter(skips).unique().collect_vec()
}

pub fn unreported_changes(presence: &Presence) -> Vec<Finding> {
    let is_unreported = |step: &&StepRef| {
        step.outcome == Outcome::Changed
            && step.claims_no_change
            && step.run.notes.stale.iter().all(|stale| stale.step != step.index)
            && (step.run.is_legacy() || step.run.notes.foreign_passes.contains(&step.pass))
    };
    let of_pass = |name: &str| {
        let steps: Vec<_> =
            presence.steps.iter().filter(is_unreported).filter(|step| step.pass().name == name).collect();
        let first = steps.first()?;
        let message = format!(
            "{} changed the IR in {}, yet claimed to preserve every analysis. Later passes may then use stale results.",
            pass_title(first),
            count(steps.len(), "step")
        );
        let fix = match first.run.is_legacy() {
            _ if first.run.is_mlir() => {
                "Call markAllAnalysesPreserved only where the pass has changed nothing."
            }
            true => "After a change, return true.",
            false => {
                "After a change, return PreservedAnalyses::none(), or a set of only the analyses that still hold."
            }
        };
        let finding = Finding::new(Code::PassUnreportedChange, Severity::Warning, message, fix);
        Some(finding.with_evidence(listed(&steps)).at(Place::Step(first.number)))
    };
    presence.pass_names().into_iter().filter_map(of_pass).collect()
}

/// In the order of the steps.
pub fn broken_ir(trace: &Trace) -> Vec<Finding> {
    let mut culprits = Vec::new();
    let mut findings = Vec::new();
    for (index, run) in trace.runs.iter().enumerate() {
        for broken in &run.notes.broken {
            let Some(step) = trace.step(trace.first_step_of(index) + broken.step as u32) else { continue };
            let culprit = pass_title(&step);
            if culprits.contains(&culprit) {
                continue;
            }
            let lines = broken.complaints.lines().filter(|line| !line.trim().is_empty());
            let message = format!(
                "{culprit} left invalid IR in step {}, on {}. The verifier says: {}",
                step.number,
                step.unit_name(),
                lines.clone().next().unwrap_or_default()
            );
            let fix = format!(
                "Mend the pass: the IR was valid before it, and `passlens show TRACE --step {}` prints what it did. \
                 Nothing after that step can be trusted.",
                step.number
            );
            let finding =
                Finding::new(Code::PassBrokeIr, Severity::Error, message, fix).at(Place::Step(step.number));
            findings.push(finding.with_evidence(lines.take(EVIDENCE_LINES).map(String::from)));
            culprits.push(culprit);
        }
    }
    findings
}

pub fn stale_analyses(trace: &Trace) -> Vec<Finding> {
    let of_runs = trace.runs.iter().enumerate().flat_map(|(index, run)| {
        run.notes
            .stale
            .iter()
            .filter_map(move |it| Some((trace.step(trace.first_step_of(index) + it.step as u32)?, it)))
    });
    let finding = |(step, stale): (StepRef, &Stale)| {
        let message = format!(
            "{} changed the CFG of {} in step {}, yet claimed to preserve {}. Later passes then use stale results.",
            pass_title(&step),
            step.unit_name(),
            step.number,
            if step.claims_no_change { "every analysis" } else { &stale.analysis },
        );
        let fix = match step.unit().kind {
            UnitKind::Loop => {
                "A loop pass has to keep the dominator tree and the loops up to date: pass AR.DT and AR.LI to the utility that changes blocks."
            }
            _ => {
                "Return PreservedAnalyses::none() after such a change, or update the analysis, as a DomTreeUpdater does."
            }
        };
        Finding::new(Code::AnalysisNotPreserved, Severity::Error, message, fix).at(Place::Step(step.number))
    };
    of_runs.unique_by(|(step, _)| pass_title(step)).map(finding).collect()
}

fn listed(steps: &[&StepRef]) -> Vec<String> {
    let mut lines: Vec<_> = steps
        .iter()
        .take(EVIDENCE_STEPS)
        .map(|step| format!("step {}: {}", step.number, step.title()))
        .collect();
    if steps.len() > EVIDENCE_STEPS {
        lines.push(format!("and {}", count(steps.len() - EVIDENCE_STEPS, "more step")));
    }
    lines
}
