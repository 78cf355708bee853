//! Adds the findings that take a whole trace to see: those on plugins, their passes and the inputs.

use std::cell::LazyCell;

use super::presence::Presence;
use super::{crash, input, legacy, mlir, no_site, pass_error, passes, phases, recording};
use crate::analysis::matrix::Matrix;
use crate::model::code::Code;
use crate::model::finding::{Finding, Place};
use crate::model::trace::{Linkage, Status, Trace};

/// `survey` builds every named pipeline for a target. It is called only if a finding needs that.
pub fn review(trace: &mut Trace, survey: impl FnOnce(&str) -> Option<Matrix>) {
    // Invalid IR explains whatever follows it, so it leads.
    let mut findings = passes::broken_ir(trace);
    findings.extend(passes::stale_analyses(trace));
    let errors = pass_error::findings(trace);
    trace.findings.retain(|finding| !pass_error::explain(&errors, finding));
    findings.extend(errors);
    for mut finding in std::mem::take(&mut trace.findings) {
        crash::blame_earlier_fault(&mut finding, trace);
        let repeats = |known: &Finding| known.code == Code::PassCrashed && known.message == finding.message;
        if !findings.iter().any(repeats) {
            findings.push(finding);
        }
    }
    trace.findings = findings;
    let mut findings = input::unoptimisable(trace);
    findings.extend(of_plugins(trace, survey));
    findings.extend(recording::audited(trace));
    trace.findings.extend(findings);
}

/// Whether every pipeline that the recipe asks for is there, with its sites and origins.
pub fn has_all_pipelines(trace: &Trace) -> bool {
    !trace.runs.is_empty()
        && trace.status != Status::Cancelled
        && !trace
            .findings
            .iter()
            .any(|finding| [Code::ToolFailed, Code::RecordingIncomplete].contains(&finding.code))
}

fn of_plugins(trace: &Trace, survey: impl FnOnce(&str) -> Option<Matrix>) -> Vec<Finding> {
    let matrix = LazyCell::new(|| survey(&trace.runs.first()?.target));
    let mut findings = Vec::new();
    for (index, plugin) in trace.plugins.iter().enumerate().filter(|(_, plugin)| plugin.loaded) {
        let presence = Presence::of(trace, plugin);
        findings.extend(passes::unreported_changes(&presence));
        findings
            .extend(phases::ran_twice(&presence).into_iter().map(|finding| finding.at(Place::Plugin(index))));
        // Nobody asked for a static plugin, so it may well be idle.
        if plugin.linkage == Linkage::Static {
            continue;
        }
        let mut own = passes::skipped(&presence);
        if !plugin.mlir_entry_points.is_empty() {
            findings.extend(mlir::unused_plugin(&presence).map(|finding| finding.at(Place::Plugin(index))));
            continue;
        }
        // After a failure, a later phase with a site for it may be missing.
        let is_whole = has_all_pipelines(trace) && trace.status != Status::Failed;
        if let Some(finding) = legacy::missed_link(&presence).filter(|_| is_whole) {
            own.push(finding);
        } else if presence.passes.is_empty() && !presence.has_only_hook() && is_whole {
            let matrix = if presence.points().is_empty() { None } else { matrix.as_ref() };
            own.push(no_site::finding(&presence, matrix));
        }
        findings.extend(own.into_iter().map(|finding| finding.at(Place::Plugin(index))));
    }
    findings
}
