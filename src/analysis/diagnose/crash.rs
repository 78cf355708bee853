//! A tool that died, failed or ran out of time while its passes ran.

use super::passes::pass_title;
use super::stack::Stack;
use crate::llvm::toolchain::process::{Ending, Finished};
use crate::model::code::Code;
use crate::model::finding::{Finding, Place, Severity};
use crate::model::trace::log::AppliedPattern;
use crate::model::trace::{Outcome, Trace};

const EVIDENCE_LINES: usize = 12;

/// `trace` holds the runs of the tool that ended so.
pub fn finding(trace: &Trace, finished: &Finished) -> Finding {
    let Finished { program, ending, .. } = finished;
    let messages = finished.plain_messages();
    let lines: Vec<&str> = messages.lines().collect();
    let stack = Stack::of(&finished.whole_messages().unwrap_or_default(), trace);
    let last_words = lines[lines.len().saturating_sub(EVIDENCE_LINES)..].iter().map(|line| line.to_string());
    let evidence = stack.own_place().into_iter().chain(last_words).chain(stack.lines());
    let Some(step) = trace.steps().filter(|step| step.outcome == Outcome::Crashed).last() else {
        let message = format!("{program} {ending}, outside any pass.");
        return Finding::new(
            Code::ToolFailed,
            Severity::Error,
            message,
            "Run the command alone to see all that it prints.",
        )
        .with_evidence(evidence);
    };
    let unit = match step.unit().functions.as_slice() {
        [] => format!("the module {}", step.run.module),
        functions => functions.join(", "),
    };
    let pattern = Some(&step.run.notes.crashed_pattern).filter(|name| !name.is_empty());
    let pattern = pattern
        .map(|name| format!(", in the pattern {}", AppliedPattern::title_of(name)))
        .unwrap_or_default();
    let message = format!("{program} {ending} in {} on {unit}{pattern}.", pass_title(&step));
    let fix = match ending {
        _ if stack.is_overflow => {
            "The stack overflowed: look for a recursion without an end, as through a cycle of phis."
        }
        _ if stack.lacks_analysis => {
            "The pass probably asked for an analysis that nobody has registered. Register it with registerAnalysisRegistrationCallback."
        }
        Ending::TimedOut(_) => {
            "Raise --timeout if the pass is only slow. `passlens show --before` prints the IR that it was given."
        }
        _ => {
            "The trace keeps every step before this one; `passlens show --before` prints the IR that the pass was given."
        }
    };
    Finding::new(Code::PassCrashed, Severity::Error, message, fix)
        .with_evidence(evidence)
        .at(Place::Step(step.number))
}

/// A pass that dies on invalid IR, or on a stale analysis, is not the one to mend.
pub fn blame_earlier_fault(finding: &mut Finding, trace: &Trace) {
    let Some(Place::Step(number)) = finding.place.filter(|_| finding.code == Code::PassCrashed) else {
        return;
    };
    let Some(died) = trace.step(number) else { return };
    let notes = &died.run.notes;
    let broken = notes.broken.first().map(|it| (it.step, "the IR had been invalid"));
    let first = broken.or(notes.stale.first().map(|it| (it.step, "an analysis may have been stale")));
    let Some((index, fault)) = first.filter(|(index, _)| *index < died.index) else { return };
    if let Some(culprit) = trace.step(number - (died.index - index) as u32) {
        finding.fix = format!("Mend {} first: {fault} since step {}.", pass_title(&culprit), culprit.number);
    }
}

/// The probe's fork died before it had reported the pipeline.
pub fn while_building(pipeline: &str) -> Finding {
    Finding::new(
        Code::ToolFailed,
        Severity::Error,
        format!(
            "LLVM died or hung while it built {pipeline} for the graph, so sites and origins are missing."
        ),
        "A plugin's callback is the likely cause: try again without each plugin in turn.",
    )
}

/// The back end gave up without dying in a pass.
pub fn back_end_failed(tool: &str, target: Option<String>, reason: &str, has_assembly: bool) -> Finding {
    let target = target.map(|target| format!(" for {target}")).unwrap_or_default();
    let (severity, fix) = match has_assembly {
        true => (Severity::Warning, "It did write assembly, which `passlens show --assembly` prints."),
        false => (Severity::Error, "Check that the module suits the target, or leave out --codegen."),
    };
    let mut lines = reason.lines().map(str::to_owned);
    let message = format!("{tool} made no object{target}: {}", lines.next().unwrap_or_default());
    Finding::new(Code::CodegenFailed, severity, message, fix).with_evidence(lines.take(EVIDENCE_LINES))
}
