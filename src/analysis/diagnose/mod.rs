//! Findings: what is wrong, why, and how to mend it. Each family has a file.

pub mod abi;
pub mod behavior;
pub mod command;
pub mod crash;
pub mod fate;
pub mod input;
pub mod ladder;
pub mod legacy;
pub mod lto;
mod mlir;
pub mod module_flags;
mod no_site;
pub mod pass_error;
mod passes;
pub mod phases;
pub mod presence;
pub mod recording;
pub mod review;
pub mod stack;

#[cfg(feature = "gui")]
use crate::model::code::Code;
use crate::model::finding::{Finding, Severity};

/// The findings with their indices: the gravest first, and a link's failure after what may have caused it.
#[cfg(feature = "gui")]
pub fn by_importance(findings: &[Finding]) -> Vec<(usize, &Finding)> {
    let mut order: Vec<_> = findings.iter().enumerate().collect();
    order.sort_by_key(|(_, finding)| {
        (
            std::cmp::Reverse(finding.severity),
            !finding.is_cause_of_failed_link(),
            finding.code == Code::LtoLinkFailed,
        )
    });
    order
}

pub fn has_error(findings: &[Finding]) -> bool {
    findings.iter().any(|finding| finding.severity == Severity::Error)
}
