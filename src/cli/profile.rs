//! `passlens profile`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::output::{self, Terminal, Verdict};
use crate::analysis::describe;
use crate::analysis::profile::{Grouping, Order, Profile, Row};
use crate::base::table::{Column, Table};
use crate::base::text::{number, signed};
use crate::model::trace::Trace;
use crate::project::Runs;

#[derive(clap::Args)]
pub struct Args {
    /// A trace, or a folder of traces
    runs: PathBuf,
    /// What a row stands for
    #[arg(long, value_enum, default_value = "name")]
    by: Grouping,
    /// The order of the rows
    #[arg(long, value_enum, default_value = "time")]
    sort: Order,
    /// Only this run, counted from 1, when the trace has several inputs, targets or phases
    #[arg(long, value_name = "N")]
    run: Option<usize>,
    /// For MLIR: count the operations of each dialect after each step, instead of time
    #[arg(long, conflicts_with_all = ["by", "sort"])]
    dialects: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    if args.dialects {
        return super::dialects::show(&output::open_trace(&args.runs)?, args.run, args.json, out)
            .map(|()| Verdict::Fine);
    }
    let runs = output::open_runs(&args.runs)?;
    let (profile, trace) = match &runs {
        Runs::Trace(trace) => (of_trace(trace, &args)?, &**trace),
        Runs::Folder(_) => (of_folder(&runs, &args)?, &Trace::default()),
    };
    if args.json {
        let passes: Vec<_> = profile.rows.iter().map(row_json).collect();
        out.json(&json!({"nanoseconds": profile.total.nanoseconds, "passes": passes, "not_covered": profile.not_covered}))?;
        return Ok(Verdict::Fine);
    } else if profile.rows.is_empty() {
        output::note("There are no steps.");
    } else {
        table(trace, &profile, args.by, out)?;
    }
    out.line("\nNot covered:")?;
    profile.not_covered.iter().try_for_each(|sentence| out.line(&format!("  {sentence}")))?;
    Ok(Verdict::Fine)
}

fn of_trace(trace: &Trace, args: &Args) -> Result<Profile> {
    let chosen = args.run.map(|number| trace.numbered_run(number)).transpose()?;
    let runs = chosen.map_or(0..trace.runs.len(), |run| run..run + 1);
    if trace.log.is_some() {
        output::note(describe::LOG_LIMITS);
    }
    Ok(Profile::new(trace, runs, args.by, args.sort))
}

fn of_folder(runs: &Runs, args: &Args) -> Result<Profile> {
    let is_by_name = args.run.is_none() && args.by == Grouping::Name;
    ensure!(is_by_name, "--run and --by node are for one trace, and {} is a folder", args.runs.display());
    let profile = |trace: &Trace, name: Option<&str>| {
        Ok((name.unwrap_or_default().into(), Profile::new(trace, 0..trace.runs.len(), args.by, args.sort)))
    };
    let answers = output::with_progress(|job| runs.ask(job, profile))?;
    let mut whole = Profile::of_folder(answers.all, args.sort);
    whole.not_covered.extend(answers.not_covered);
    Ok(whole)
}

fn row_json(row: &Row) -> Value {
    json!({
        "trace": row.trace,
        "name": row.name,
        "class": row.class,
        "origin": row.origin,
        "run": row.node.map(|(run, _)| run + 1),
        "node": row.node.map(|(_, node)| node),
        "nanoseconds": row.stats.nanoseconds,
        "runs": row.stats.runs,
        "changed": row.stats.changed,
        "skipped": row.stats.skipped,
        "instruction_delta": row.instruction_delta,
        "slowest_step": row.slowest_step,
        "slowest_nanoseconds": row.slowest_nanoseconds,
    })
}

fn table(trace: &Trace, profile: &Profile, grouping: Grouping, out: &mut Terminal) -> Result<()> {
    let place = match grouping {
        Grouping::Node => "place",
        Grouping::Name if profile.rows.iter().any(|row| row.trace.is_some()) => "trace of that step",
        Grouping::Name => "",
    };
    let numbers = [
        ("time", 8),
        ("share", 5),
        ("runs", 7),
        ("changed", 7),
        ("instr.", 8),
        ("slowest", 7),
        ("at step", 0),
    ];
    let columns = numbers.map(|(heading, width)| Column::numbers(heading).at_least(width));
    let cells = |row: &Row| {
        vec![
            trace.time_text(row.stats.nanoseconds),
            trace.log.as_ref().map_or_else(|| format!("{:.1}%", 100.0 * profile.share(row)), |_| "–".into()),
            number(row.stats.runs),
            number(row.stats.changed),
            signed(row.instruction_delta),
            trace.time_text(row.slowest_nanoseconds),
            row.slowest_step.to_string(),
            row.name.clone(),
            row.origin.name.clone(),
            row.trace.clone().unwrap_or_else(|| row.place(trace, profile.has_several_runs)),
        ]
    };
    let (time, runs, changed) = (
        trace.time_text(profile.total.nanoseconds),
        number(profile.total.runs),
        number(profile.total.changed),
    );
    let total = [&time, "", &runs, &changed, "", "", "", "total"].map(String::from).into();
    let columns = columns.into_iter().chain(["pass", "origin", place].map(Column::text));
    let table = Table::new(columns, profile.rows.iter().map(cells).chain([total]));
    let (heading, mut lines) = table.lines();
    out.heading(&heading)?;
    lines.by_ref().take(profile.rows.len()).try_for_each(|line| out.line(&line))?;
    lines.try_for_each(|total| out.heading(&total))
}
