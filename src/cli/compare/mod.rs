//! `passlens compare`

mod gate;
mod outcome;
mod steps;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::json;

use super::diagnostics::Format;
use super::output::{Terminal, Verdict, with_progress};
use crate::analysis::compare::{Comparison, Display};
use crate::analysis::outcome::Kind;
use crate::analysis::patch::Printer;
use crate::analysis::step_diff::{CONTEXT, EntityDiff};
use crate::base::job::{Cancelled, Job};
use crate::experiment::{comparing, trials};
use crate::model::file::is_baseline;
use crate::project::Runs;
use crate::project::functions::Compared;
use steps::Pairs;

#[derive(clap::Args)]
pub struct Args {
    /// The trace, the folder of traces or the baseline to start from
    left: PathBuf,
    /// The one to compare with it. The same trace again compares two of its runs
    right: PathBuf,
    /// Only this function, with its final code and the remarks that differ; mangled or demangled
    #[arg(long, value_name = "F")]
    function: Option<String>,
    /// Only this run of the left trace, counted from 1
    #[arg(long, value_name = "N")]
    left_run: Option<usize>,
    /// Only this run of the right trace, counted from 1
    #[arg(long, value_name = "N")]
    right_run: Option<usize>,
    /// Exit with status 1 only for a change of one of these kinds [default: for any difference]
    #[arg(long, value_name = "KIND,...", value_delimiter = ',')]
    fail_on: Vec<Kind>,
    #[command(flatten)]
    display: Display,
    /// Only read the traces, and do not run the compiler again
    #[arg(long)]
    no_trials: bool,
    #[command(flatten)]
    trials: trials::Options,
    /// Show where the pipelines and the IR differ, even if a cause was tested
    #[arg(long)]
    steps: bool,
    /// Keep names mangled in the diff
    #[arg(long)]
    mangled: bool,
    /// Print each change at its line, for an editor or a CI service
    #[arg(long, conflicts_with = "json")]
    format: Option<Format>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// `pairs` is absent for folders without a file in common.
struct Answer {
    compared: Compared,
    pairs: Option<Pairs>,
    comparisons: Vec<Comparison>,
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    if let Some(baseline) = gate::open(&args.left)? {
        return gate::run(&baseline, &args, out);
    }
    ensure!(!is_baseline(&args.right), "a baseline can only be the first of the two");
    let Answer { compared, pairs, comparisons } = with_progress(|job| answer(&args, job))?;
    let has_folder = compared.runs.iter().any(Runs::is_folder);
    let differs = match (&args.function, &pairs) {
        _ if !compared.outcome.changes.is_empty() => true,
        (Some(_), _) => comparisons.iter().any(|comparison| !comparison.differences.is_empty()),
        (None, Some(pairs)) if !has_folder => {
            comparisons.iter().any(Comparison::differs) || pairs.unpaired.iter().any(|runs| !runs.is_empty())
        }
        // Builds in two folders may have other paths in their IR.
        (None, _) => {
            compared.outcome.has_unpaired.contains(&true)
                || comparisons.iter().any(|it| it.pipelines.differs())
        }
    };
    if let Some(format) = args.format {
        outcome::print_diagnostics(&compared.outcome, &args, format, out)?;
    } else if args.json {
        let none = json!({"first_difference": null, "pairs": [], "unpaired_runs": {"left": [], "right": []}});
        let mut value = pairs.map_or(none, |pairs| pairs.json(&comparisons));
        value["changes"] = with_progress(|job| outcome::json(&compared, &args, job))?;
        (value["differs"], value["not_covered"]) = (differs.into(), json!(compared.outcome.not_covered));
        value["differences"] = json!(compared.outcome.differences);
        out.json(&value)?;
    } else {
        outcome::print(&compared, &args, out)?;
        let is_explained = compared.outcome.changes.first().is_some_and(|it| it.tested) && !args.steps;
        if is_explained {
            out.line("--steps shows where the pipelines and the IR differ.")?;
        }
        pairs
            .iter()
            .filter(|_| (differs || !has_folder) && !is_explained)
            .try_for_each(|pairs| pairs.print(&comparisons, &args, out))?;
        out.raw(if compared.outcome.not_covered.is_empty() { "" } else { "\n" })?;
        out.not_covered(&compared.outcome.not_covered)?;
    }
    let fails = if args.fail_on.is_empty() {
        differs
    } else {
        args.fail_on.iter().any(|&kind| compared.outcome.has(kind))
    };
    Ok(if fails { Verdict::Faulty } else { Verdict::Fine })
}

fn answer(args: &Args, job: &Job) -> Result<Answer> {
    // What a light trace has kept still answers, if its steps cannot be made.
    let mut unmade = Vec::new();
    let mut open = |path: &Path| {
        Runs::open_trusting(path, args.trials.trust, job).or_else(|error| {
            ensure!(!job.is_cancelled(), Cancelled);
            unmade.push(format!("{error:#}."));
            Runs::open_as_recorded(path)
        })
    };
    let left = open(&args.left)?;
    let is_same = args.left.canonicalize().is_ok_and(|path| args.right.canonicalize().ok() == Some(path));
    let runs = [left.clone(), if is_same { left } else { open(&args.right)? }];
    let mut pairs = match &runs {
        [Runs::Trace(left), Runs::Trace(right)] if unmade.is_empty() => {
            Some(Pairs::of_traces([left.clone(), right.clone()], args)?)
        }
        _ => None,
    };
    let has_run = args.left_run.or(args.right_run).is_some();
    ensure!(pairs.is_some() || !has_run, "--left-run and --right-run are for two traces, not for folders");
    let chosen = pairs.as_ref().map_or([0; 2], |pairs| pairs.runs[0]);
    let mut compared = Compared::new(runs, chosen, args.function.as_deref(), args.trials.trust, job)?;
    compared.outcome.not_covered.extend(unmade);
    comparing::explain(&mut compared, (!args.no_trials).then_some(args.trials), job)?;
    if pairs.is_none()
        && let Some((traces, runs)) =
            compared.sample()?.filter(|(traces, _)| traces.iter().all(|it| !it.is_light()))
    {
        let name = &traces[1].runs[runs[1]].module;
        compared
            .outcome
            .not_covered
            .push(format!("Pipelines and single steps are compared only for {name}."));
        pairs = Some(Pairs { traces, runs: vec![runs], unpaired: Default::default() });
    }
    job.progress("Comparing the steps", None);
    let mut comparisons = pairs.as_ref().map(Pairs::compare).transpose()?.unwrap_or_default();
    for (comparison, symbols) in
        comparisons.iter_mut().filter_map(|it| Some((it, compared.symbols.as_ref()?)))
    {
        comparison.narrow(symbols);
    }
    Ok(Answer { compared, pairs, comparisons })
}

impl Args {
    fn print_diff(&self, diff: &EntityDiff, out: &mut Terminal) -> Result<()> {
        let printer = Printer { colour: out.colour, demangle: !self.mangled, context: CONTEXT };
        match diff.why_empty() {
            Some(reason) => out.line(&format!("\n{reason}")),
            None => out.raw(&format!("\n{}", printer.patch(diff))),
        }
    }
}
