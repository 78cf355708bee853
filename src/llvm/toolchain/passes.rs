//! The passes that pipeline text can name.

use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;

use super::Toolchain;
use super::invocation::Invocation;
use crate::base::job::Job;
use crate::model::pipeline::{NamedPass, UnitKind};

impl Toolchain {
    /// LLVM's own, in alphabetical order. One name may stand for passes on several units.
    pub fn passes(&self, job: &Job) -> Result<Vec<NamedPass>> {
        let asked = Invocation::new(self.tool("opt")?).arg("--print-passes");
        let listing = asked.run(Duration::from_secs(60), job)?.into_output()?;
        let (mut unit, mut passes) = (None, Vec::new());
        for line in listing.lines() {
            let Some(entry) = line.strip_prefix("  ") else {
                unit = unit_under(line);
                continue;
            };
            // Brackets list the parameters that a pass takes, or are part of a name such as `print<loops>`.
            let name = if unit.is_some_and(|(_, has_list)| has_list) {
                entry.split('<').next()
            } else {
                Some(entry)
            };
            passes.extend(unit.zip(name).map(|((unit, _), name)| NamedPass { name: name.into(), unit }));
        }
        Ok(passes.into_iter().unique().sorted_by(|a, b| a.name.cmp(&b.name)).collect())
    }
}

/// Also whether the passes under this heading have parameters.
fn unit_under(heading: &str) -> Option<(UnitKind, bool)> {
    let (kind, rest) = heading.split_once(" passes")?;
    let unit = match kind {
        "Module" => UnitKind::Module,
        "CGSCC" => UnitKind::Cgscc,
        "Function" => UnitKind::Function,
        "Loop" | "LoopNest" => UnitKind::Loop,
        _ => return None,
    };
    Some((unit, rest.contains("params")))
}
