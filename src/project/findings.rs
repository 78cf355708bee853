//! Findings that many commands share, told once.

use std::collections::HashMap;

use super::Summary;
use crate::model::finding::Finding;

pub struct Group {
    /// It has no place, and the evidence of the first trace.
    pub finding: Finding,
    /// Indices into the project's traces, rising, of those that have it or that it is about.
    pub traces: Vec<usize>,
}

pub(super) fn grouped(traces: &[Summary]) -> Vec<Group> {
    let mut groups: Vec<Group> = Vec::new();
    let mut known = HashMap::new();
    for (index, trace) in traces.iter().enumerate() {
        for finding in &trace.findings {
            let key = (&finding.code, finding.severity.name(), &finding.message, &finding.fix);
            let at = *known.entry(key).or_insert_with(|| {
                groups
                    .push(Group { finding: Finding { place: None, ..finding.clone() }, traces: Vec::new() });
                groups.len() - 1
            });
            if groups[at].traces.last() != Some(&index) {
                groups[at].traces.push(index);
            }
        }
    }
    groups
}
