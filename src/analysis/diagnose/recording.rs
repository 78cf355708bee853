//! How far a recording can be believed: what the probe lost, and what the audit found.

use super::passes::pass_title;
use crate::base::text::count;
use crate::llvm::probe::Loss;
use crate::llvm::toolchain::{SUPPORTED, Toolchain};
use crate::model::code::Code;
use crate::model::finding::{Finding, Place, Severity};
use crate::model::trace::Trace;

pub fn lost(Loss { missing, cause }: &Loss) -> Finding {
    Finding::new(
        Code::RecordingIncomplete,
        Severity::Warning,
        format!("The trace lacks {missing}, because {cause}."),
        "The command's own output is not affected. If a fork failed, check the limits on processes and memory, any \
         sandbox around the tool, and your plugins' callbacks. `passlens import` reads LLVM's -print-changed instead.",
    )
}

pub fn changed_by_locations(functions: &str) -> Finding {
    Finding::new(
        Code::ReplayDiffers,
        Severity::Warning,
        format!(
            "The replay has source locations, and with them LLVM makes other code of {functions} than your build has."
        ),
        "All other functions are as in your build. To see these as they are, build with debug info, or record without --light.",
    )
}

pub fn replayed_without_source(cause: &str) -> Finding {
    Finding::new(
        Code::ReplayDiffers,
        Severity::Note,
        format!(
            "The steps are your build's, but the replay added no source locations: {}.",
            cause.trim_end_matches('.')
        ),
        "A header or an object may have changed or gone. Put it back, or record the build again.",
    )
}

/// One for each run whose stored IR is wrong, or else one that tells how much was compared.
pub fn audited(trace: &Trace) -> Vec<Finding> {
    let audits =
        || trace.runs.iter().enumerate().filter_map(|(at, run)| Some((at, run.notes.audit.as_ref()?)));
    let differences = audits().filter_map(|(run, audit)| {
        let difference = audit.difference.as_ref()?;
        let step = trace.step(trace.first_step_of(run) + difference.step as u32)?;
        let message = format!(
            "After step {}, {} on {}, the stored IR is not what LLVM prints. Later steps of that run were not compared.",
            step.number,
            pass_title(&step),
            step.unit_name()
        );
        let fix = "Take the IR from LLVM's -print-changed instead. If the pass changed code outside its unit, \
                   mend the pass; otherwise this is a fault in passlens.";
        let lines = [format!("stored: {}", difference.stored), format!("LLVM:   {}", difference.printed)];
        Some(Finding::new(Code::AuditFailed, Severity::Error, message, fix).with_evidence(lines).at(Place::Step(step.number)))
    });
    let mut findings: Vec<Finding> = differences.collect();
    let steps: u32 = audits().map(|(_, audit)| audit.steps).sum();
    if findings.is_empty() && steps > 0 {
        let rest = match audits().any(|(_, audit)| audit.has_machine_ir) {
            true => "So is the machine IR. The assembly is not compared.",
            false => "Machine IR and assembly are not compared.",
        };
        let message = format!(
            "The stored IR is what LLVM prints, after each of the {} that can change it. {rest}",
            count(steps, "step")
        );
        findings.push(Finding::new(Code::AuditPassed, Severity::Note, message, "Nothing needs mending."));
    }
    findings
}

pub fn newer_llvm(toolchain: &Toolchain) -> Option<Finding> {
    let (name, newest) = (toolchain.name(), SUPPORTED.end());
    let message = format!(
        "{name} is newer than any that passlens was tested with. The probe passed its audit on a small module. \
         Extension points that were added after LLVM {newest} are not shown."
    );
    let fix = format!("Add --audit to check this recording too, or use LLVM {newest}.");
    toolchain.is_newer_than_tested().then(|| Finding::new(Code::LlvmUntested, Severity::Note, message, fix))
}
