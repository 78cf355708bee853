//! Compares the stored module with LLVM's own print of it.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use itertools::Itertools;

use super::RunBuilder;
use crate::ir::private::without_embedded_source;
use crate::ir::side::Side;
use crate::model::trace::notes::AuditDifference;

impl RunBuilder {
    /// `printed` is `None` if neither side has changed since the last step.
    pub(super) fn audit(&mut self, printed: Option<String>) -> Result<()> {
        let Some(step) = self.just_left.filter(|_| !self.shape_only) else { return Ok(()) };
        let audit = self.run.notes.audit.get_or_insert_default();
        audit.steps += 1;
        if let Some(printed) = printed.filter(|_| audit.difference.is_none()) {
            let printed = if self.hides_source {
                printed.lines().map(without_embedded_source).join("\n")
            } else {
                printed
            };
            let stored = self.store.snapshot()?.module_text(&self.run.steps[step].versions, Side::After)?;
            audit.difference = first_difference(&stored, &printed).map(|(stored, printed)| AuditDifference {
                step,
                stored,
                printed,
            });
        }
        Ok(())
    }
}

/// The stored line and LLVM's. The store also keeps the types that are no longer used.
pub fn first_difference(stored: &str, printed: &str) -> Option<(String, String)> {
    let (ours, theirs) = (canonical(stored), canonical(printed));
    let at = (0..ours.len().max(theirs.len())).find(|&at| ours.get(at) != theirs.get(at));
    let line = |lines: &[String], at: usize| lines.get(at).cloned().unwrap_or_default();
    at.map(|at| (line(&ours, at), line(&theirs, at))).or_else(|| {
        let types: HashSet<&str> = stored.lines().filter(|line| is_type(line)).collect();
        let missing = printed.lines().find(|line| is_type(line) && !types.contains(line))?;
        Some((String::new(), missing.into()))
    })
}

fn is_type(line: &str) -> bool {
    line.starts_with('%') && line.contains(" = type ")
}

/// The module's lines without its types and its identifier. Attribute groups and metadata are numbered
/// in the order of their first use, as passlens and LLVM may differ in their numbers.
fn canonical(module: &str) -> Vec<String> {
    let is_definition = |line: &str| {
        line.starts_with("attributes #")
            || line.strip_prefix('!').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    let (definitions, mut lines): (Vec<&str>, Vec<&str>) = module
        .lines()
        .filter(|line| !line.is_empty() && !is_type(line) && !line.starts_with("; ModuleID"))
        .partition(|line| is_definition(line));
    let definitions: HashMap<&str, &str> = definitions
        .into_iter()
        .filter_map(|line| Some((line.trim_start_matches("attributes ").split(' ').next()?, line)))
        .collect();
    let mut numbers: HashMap<&str, usize> = HashMap::new();
    let mut renumbered = Vec::new();
    while let Some(&line) = lines.get(renumbered.len()) {
        let (mut text, mut done, mut is_quoted) = (String::new(), 0, false);
        for (at, sign) in line.match_indices(['#', '!', '"']) {
            is_quoted ^= sign == "\"";
            let end = at + 1 + line[at + 1..].bytes().take_while(u8::is_ascii_digit).count();
            if let Some(definition) = definitions.get(&line[at..end]).filter(|_| !is_quoted) {
                let next = numbers.len();
                let number = *numbers.entry(&line[at..end]).or_insert_with(|| {
                    lines.push(definition);
                    next
                });
                text += &format!("{}{number}", &line[done..=at]);
                done = end;
            }
        }
        renumbered.push(text + &line[done..]);
    }
    renumbered
}

#[cfg(test)]
mod tests {
    use super::first_difference;

    #[test]
    fn only_numbers_and_unused_types_may_differ() {
        let printed =
            "%T = type { i8 }\n@g = global %T zeroinitializer, !a !0\n!0 = !{!1}\n!1 = !{!\"!0\"}\n";
        let stored = "%T = type { i8 }\n%U = type {}\n@g = global %T zeroinitializer, !a !7\n!3 = !{!\"!0\"}\n!7 = !{!3}\n";
        assert_eq!(first_difference(stored, printed), None);
        for (right, wrong) in
            [("{ i8 }", "{ i9 }"), ("global", "constant"), ("\"!0", "\"!3"), ("{!3}", "{!7}")]
        {
            assert!(first_difference(&stored.replace(right, wrong), printed).is_some(), "{wrong}");
        }
        assert_eq!(
            first_difference("", "@g = global i8 0"),
            Some((String::new(), "@g = global i8 0".into()))
        );
    }
}
