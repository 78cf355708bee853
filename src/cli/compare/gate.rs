//! `compare` with a baseline on the left.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::{Args, outcome};
use crate::analysis::outcome::{Baseline, Kind};
use crate::base::text::without_bom;
use crate::cli::output::{Terminal, Verdict, with_progress};
use crate::experiment::comparing;
use crate::model::file::is_baseline;
use crate::project::Runs;

/// `None` for a file of another kind.
pub fn open(path: &Path) -> Result<Option<Baseline>> {
    if !is_baseline(path) {
        return Ok(None);
    }
    let read = || Baseline::parse(&String::from_utf8_lossy(without_bom(&std::fs::read(path)?)));
    read().map(Some).with_context(|| format!("cannot read the baseline {}", path.display()))
}

pub fn run(baseline: &Baseline, args: &Args, out: &mut Terminal) -> Result<Verdict> {
    ensure!(
        args.function.is_none() && args.left_run.or(args.right_run).is_none() && !args.steps,
        "a baseline has no steps and no code, which --function, --steps and the choice of a run need"
    );
    ensure!(
        !args.fail_on.iter().any(|kind| matches!(kind, Kind::SlowerLoop | Kind::FasterLoop)),
        "a baseline has no cycles of loops: compare two recordings for that kind"
    );
    let (runs, options) = (Runs::open_as_recorded(&args.right)?, (!args.no_trials).then_some(args.trials));
    let found = with_progress(|job| comparing::against(baseline, &runs, options, job))?;
    // Nothing is known any more of a chosen function that is gone.
    let fails = found.has(Kind::Missing) && baseline.is_limited
        || args.fail_on.iter().any(|&kind| found.has(kind))
        || args.fail_on.is_empty() && !found.changes.is_empty();
    if let Some(format) = args.format {
        outcome::print_diagnostics(&found, args, format, out)?;
    } else if args.json {
        let changes = found.changes.iter().map(outcome::change_json).collect::<Vec<_>>();
        out.json(
            &json!({"changes": changes, "differs": !changes.is_empty(), "not_covered": found.not_covered}),
        )?;
    } else {
        out.heading(&found.summary())?;
        outcome::print_changes(&found, out, |_, _| Ok(()))?;
        if fails {
            out.line(
                "\nIf that is intended, write the baseline again with `passlens export --format baseline`.",
            )?;
        }
        out.not_covered(&found.not_covered)?;
    }
    Ok(if fails { Verdict::Faulty } else { Verdict::Fine })
}
