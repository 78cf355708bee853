//! A tool that died, failed or ran out of time while its passes ran.

use super::{Finding, Place, Severity};
use crate::toolchain::process::{Ending, Finished};
use crate::trace::{Outcome, Trace};

const EVIDENCE_LINES: usize = 12;

/// `trace` holds the runs of the tool that ended so.
pub fn finding(trace: &Trace, finished: &Finished) -> Finding {
    let Finished { program, ending, .. } = finished;
    let messages = finished.plain_messages();
    let lines: Vec<&str> = messages.lines().collect();
    let evidence = lines[lines.len().saturating_sub(EVIDENCE_LINES)..].iter().map(|line| line.to_string());
    let Some(step) = trace.steps().filter(|step| step.outcome == Outcome::Crashed).last() else {
        let message = format!("{program} {ending}, outside any pass.");
        return Finding::new(
            "tool-failed",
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
    let message = format!("{program} {ending} in {} on {unit}.", step.pass().name);
    let fix = match ending {
        Ending::TimedOut(_) => {
            "Raise --timeout if the pass is only slow. `passlens show --before` prints the IR that it was given."
        }
        _ => {
            "The trace keeps every step before this one; `passlens show --before` prints the IR that the pass was given."
        }
    };
    Finding::new("pass-crashed", Severity::Error, message, fix)
        .with_evidence(evidence)
        .at(Place::Step(step.number))
}

/// The probe's fork died before it had reported the pipeline.
pub fn while_building(pipeline: &str) -> Finding {
    Finding::new(
        "tool-failed",
        Severity::Error,
        format!(
            "LLVM died or hung while it built {pipeline} for the graph, so sites and origins are missing."
        ),
        "A plugin's callback is the likely cause: try again without each plugin in turn.",
    )
}
