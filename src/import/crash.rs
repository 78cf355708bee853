//! The report that LLVM prints when it dies.

use super::banner::unit;
use crate::model::pipeline::UnitKind;
use crate::model::trace::{Pass, Unit};

const OPENINGS: [&str; 3] = ["PLEASE submit a bug report", "Stack dump:", "LLVM ERROR: "];
const EVIDENCE_LINES: usize = 8;
const EVIDENCE_CHARACTERS: usize = 300;

#[derive(Default)]
pub struct Report {
    pub evidence: Vec<String>,
    /// Whether it says that some pass or manager was running.
    pub is_in_pipeline: bool,
    /// The innermost of those, unless it is a manager.
    pub culprit: Option<(Pass, Unit)>,
}

impl Report {
    pub fn opens(line: &str) -> bool {
        OPENINGS.iter().any(|opening| line.starts_with(opening))
            || (line.contains(": Assertion `") && line.ends_with("failed."))
    }

    pub fn take(&mut self, line: &str) {
        let running = line.split_once("Running pass ").map(|(_, rest)| rest);
        let is_telling = running.is_some() || (Self::opens(line) && !line.starts_with("PLEASE"));
        if is_telling && self.evidence.len() < EVIDENCE_LINES {
            self.evidence.push(line.chars().take(EVIDENCE_CHARACTERS).collect());
        }
        if let Some(running) = running {
            (self.is_in_pipeline, self.culprit) = (true, culprit(running));
        }
    }
}

/// From `"gvn<>" on function "f"`, or the legacy `'Loop Strength Reduction' on function '@f'`.
fn culprit(text: &str) -> Option<(Pass, Unit)> {
    let is_legacy = text.starts_with('\'');
    let (pass, place) = text.get(1..)?.split_once(if is_legacy { "' on " } else { "\" on " })?;
    let (kind, name) = place.split_once(' ')?;
    let name = name.trim_end_matches('.').trim_matches(['\'', '"', '@']);
    let is_manager = if is_legacy { pass.ends_with("Pass Manager") } else { pass.contains('(') };
    let unit = match kind {
        "function" => unit(UnitKind::Function, [name]),
        "module" => unit(UnitKind::Module, None::<&str>),
        _ => unit(UnitKind::Loop, None::<&str>),
    };
    let pass = pass.split('<').next()?;
    (!is_manager).then(|| (Pass { name: pass.into(), class: pass.into() }, unit))
}
