//! Findings that many commands share, told once.

use std::collections::HashMap;
use std::path::Path;

use itertools::Itertools;

use super::Summary;
use crate::base::text::shell_line;
use crate::model::code::Code;
use crate::model::finding::Finding;

const NAMED_COMPILES: usize = 4;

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
            // Only its messages say why a command failed.
            let messages = (finding.code == Code::CommandFailed).then_some(&finding.evidence);
            let key = (&finding.code, finding.severity.name(), &finding.message, &finding.fix, messages);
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

/// A finding on a link's inputs also shows the commands that compiled them.
pub(super) fn add_compiles(finding: &mut Finding, traces: &[Summary]) {
    for file in finding.files.iter().take(NAMED_COMPILES) {
        // A member goes by its object's name, or for LLVMgold by its source's.
        let name = Path::new(file.trim_end_matches(')').rsplit('(').next().unwrap_or_default());
        let compiles = traces.iter().filter(|trace| trace.kind.compiles() && !trace.kind.links());
        let makers = compiles.filter_map(|trace| {
            let command = trace.command.as_ref()?;
            let names_it = command.arguments.iter().any(|word| Path::new(word).ends_with(name));
            (names_it || Path::new(&trace.output).ends_with(name)).then_some(command)
        });
        if let Ok(command) = makers.exactly_one() {
            finding.evidence.push(format!("{file} comes from: {}", shell_line(&command.arguments)));
        }
    }
}
