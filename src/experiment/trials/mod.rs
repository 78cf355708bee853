//! Finds the cause of a missed optimisation by experiment, and a fix that has been seen to work.

mod cause;
mod change;
mod goal;
mod inquiry;
mod remedies;
mod session;
pub(super) mod syntax;
mod words;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use itertools::Itertools;

use crate::analysis::source::Note;
use crate::base::draft::write_atomically;
use crate::base::job::{Cancelled, Job};
use crate::base::text::list_some;
use crate::ir::demangle::{before_promotion, brief_name};
use crate::llvm::toolchain::cache::cache_folder;
use crate::model::trace::{Phase, Trace};
use crate::project::Runs;
use crate::record::command::Again;
pub use change::FileChange;
use goal::Goal;
pub use inquiry::{Conclusion, propose_inlining};
pub(super) use session::Session;
use syntax::Files;

/// A function's trials get this much, and ten times what its module's passes took.
const LEAST_BUDGET: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Default, clap::Args)]
pub struct Options {
    /// Run the command of a trace that you did not record here
    #[arg(long)]
    pub trust: bool,
    /// Stop the trials for a function after this long [default: 60, and more for a large file]
    #[arg(long, value_name = "SECONDS")]
    pub budget: Option<u64>,
}

#[derive(Default)]
pub struct Outcome {
    /// With the index of each one's note.
    pub conclusions: Vec<(usize, Conclusion)>,
    pub not_covered: Vec<String>,
}

pub fn can_try(note: &Note) -> bool {
    Goal::can_be_tried(note)
}

/// Tries those that are `wanted` and can be tried.
pub fn try_notes(
    runs: &Runs,
    notes: &[Note],
    wanted: impl Fn(&Note) -> bool,
    options: Options,
    job: &Job,
) -> Result<Outcome> {
    let chosen = notes.iter().enumerate().filter(|(_, note)| can_try(note) && wanted(note));
    let by_function = chosen.into_group_map_by(|(_, note)| (&note.trace, note.run, &note.function));
    let (mut outcome, mut untried, total) = (Outcome::default(), Vec::new(), by_function.len());
    for (done, ((name, _, function), notes)) in
        by_function.into_iter().sorted_by_key(|(key, _)| *key).enumerate()
    {
        job.progress(
            format!("Trying causes and fixes in {}", brief_name(function)),
            (total > 1).then(|| done as f32 / total as f32),
        );
        let tried =
            try_function(runs, &*runs.trace(name.as_deref(), job)?, &notes, options, &mut outcome, job);
        ensure!(!job.is_cancelled(), Cancelled);
        untried
            .extend(tried.err().map(|error| (format!("{error:#}"), format!("`{}`", brief_name(function)))));
    }
    for (reason, functions) in untried.into_iter().into_group_map().into_iter().sorted() {
        let functions = list_some(&functions, 3);
        outcome.not_covered.push(format!(
            "Only the trace itself was read for {functions}: {}.",
            reason.trim_end_matches('.')
        ));
    }
    outcome.not_covered = outcome.not_covered.into_iter().unique().collect();
    Ok(outcome)
}

/// Those of earlier trials. It runs nothing.
pub fn known(runs: &Runs, notes: &[Note]) -> Result<Outcome> {
    let mut outcome = Outcome::default();
    for (index, note) in notes.iter().enumerate().filter(|(_, note)| can_try(note)) {
        match cached(&*runs.trace_as_recorded(note.trace.as_deref())?, note) {
            Some(conclusion) => outcome.conclusions.push((index, conclusion)),
            None => outcome.not_covered = vec!["Some causes and fixes have not been tried.".into()],
        }
    }
    Ok(outcome)
}

/// The notes are all of one function. An error says why the rest of them were not tried.
fn try_function(
    runs: &Runs,
    trace: &Trace,
    notes: &[(usize, &Note)],
    options: Options,
    outcome: &mut Outcome,
    job: &Job,
) -> Result<()> {
    let (run_index, function) = (notes[0].1.run, &notes[0].1.function);
    let run = &trace.runs[run_index];
    let compiles = if run.phase == Phase::Link && runs.is_folder() {
        compiles_of(runs, function, job)?
    } else {
        Vec::new()
    };
    let again = Again::new(
        trace,
        run_index,
        function,
        &compiles.iter().map(AsRef::as_ref).collect_vec(),
        options.trust,
        job,
    )?;
    let changed = again
        .changed_files()
        .filter(|path| path.exists())
        .map(|path| path.display().to_string())
        .collect_vec();
    outcome.not_covered.extend(
        changed
            .iter()
            .map(|path| format!("{path} has changed. Trials and patches are for its recorded text.")),
    );
    let (known, unknown): (Vec<_>, Vec<_>) =
        notes.iter().partition_map(|&(index, note)| match cached(trace, note) {
            Some(conclusion) => itertools::Either::Left((index, conclusion)),
            None => itertools::Either::Right((index, note)),
        });
    outcome.conclusions.extend(known);
    if unknown.is_empty() {
        return Ok(());
    }
    let passes =
        Duration::from_nanos(run.steps.iter().map(|step| step.nanoseconds).fold(0, u64::saturating_add));
    let budget = options.budget.map_or(LEAST_BUDGET + passes * 10, Duration::from_secs);
    let started = Instant::now();
    let limited = job.without_progress().also_cancelled_if(move || started.elapsed() > budget);
    let mut try_all = || -> Result<()> {
        let session =
            Session::start(&again, run, function, budget.as_secs().clamp(1, 1 << 20) + 1, &limited)?;
        let files = Files::new(&again.editable);
        for &(index, note) in &unknown {
            let conclusion = inquiry::conclude(trace, &session, &files, note)?;
            // A cache that cannot be written only means that the trials run again.
            let _ = keep(trace, note, &conclusion);
            outcome.conclusions.push((index, conclusion));
        }
        Ok(())
    };
    let tried = try_all();
    ensure!(
        tried.is_ok() || !limited.is_cancelled(),
        "the trials ran out of their {} s. --budget gives them more",
        budget.as_secs()
    );
    tried
}

/// A folder's compiles for LTO that have the function.
fn compiles_of(runs: &Runs, function: &str, job: &Job) -> Result<Vec<Arc<Trace>>> {
    let has_it = |trace: &Trace| {
        let compiles = trace.runs.iter().filter(|run| run.phase == Phase::PreLink);
        compiles.flat_map(|run| run.ir.function_symbols()).any(|symbol| symbol == before_promotion(function))
    };
    let names =
        runs.ask_outcomes(job, |trace, name| Ok(name.filter(|_| has_it(trace)).map(String::from)))?.all;
    names.into_iter().flatten().map(|name| runs.trace(Some(&name), job)).collect()
}

/// A run's start tells it from every other recording.
fn cache_file(trace: &Trace, note: &Note) -> Option<PathBuf> {
    let (run, program) =
        (&trace.runs[note.run], std::env::current_exe().ok()?.metadata().ok()?.modified().ok()?);
    let key =
        serde_json::to_vec(&(program, run.notes.started?, &run.module, trace.sources.len(), note)).ok()?;
    Some(cache_folder().ok()?.join(format!("trials/{:032x}", xxhash_rust::xxh3::xxh3_128(&key))))
}

fn cached(trace: &Trace, note: &Note) -> Option<Conclusion> {
    serde_json::from_slice(&zstd::decode_all(std::fs::File::open(cache_file(trace, note)?).ok()?).ok()?).ok()
}

fn keep(trace: &Trace, note: &Note, conclusion: &Conclusion) -> Option<()> {
    let (path, json) = (cache_file(trace, note)?, serde_json::to_vec(conclusion).ok()?);
    std::fs::create_dir_all(path.parent()?).ok()?;
    write_atomically(&path, |out| Ok(zstd::stream::copy_encode(&json[..], out, 1)?)).ok()
}
