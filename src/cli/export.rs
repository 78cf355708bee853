//! `passlens export`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::output::{Verdict, check_output, check_trace_output, note, warn_of_name};
use super::progress::{with_progress, write_file};
use crate::analysis::chrome;
use crate::analysis::functions::{Detail, lasting_name};
use crate::analysis::navigate::nearest_functions;
use crate::analysis::outcome::Baseline;
use crate::base::job::Cancelled;
use crate::model::file::{self, Contents, Form};
use crate::project::{Runs, functions};

const HOT: f64 = 0.01;

#[derive(clap::Args)]
pub struct Args {
    /// A trace; for --format chrome or baseline also a folder of traces
    trace: PathBuf,
    /// The file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// [default: json for NAME.json, else passlens]
    #[arg(long)]
    format: Option<Format>,
    /// A baseline watches only this function; mangled or demangled, and repeatable
    #[arg(long, value_name = "F")]
    function: Vec<String>,
    /// A baseline watches only the functions with 1% of the samples or more
    #[arg(long)]
    hot: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// The complete, documented form
    Json,
    /// The compact form, for large runs
    Passlens,
    /// The steps' times, for Perfetto or chrome://tracing
    Chrome,
    /// What each function came to, as a small text for `compare`
    Baseline,
}

pub fn run(args: Args) -> Result<Verdict> {
    let form = match args.format {
        Some(Format::Baseline) => return write_baseline(&args).map(|()| Verdict::Fine),
        _ if args.hot || !args.function.is_empty() => bail!("--function and --hot are for --format baseline"),
        Some(Format::Json) => Some(Form::Json),
        Some(Format::Passlens) => Some(Form::Compact),
        Some(Format::Chrome) => None,
        None => Some(Form::of_name(&args.output)),
    };
    match form {
        // Either form holds all of a trace, and so may replace it.
        Some(_) => check_trace_output(&args.output, &[])?,
        None => check_output(&args.output, Contents::ChromeTimes, &[&args.trace])?,
    }
    let runs = with_progress(|job| {
        job.progress(format!("Reading {}", args.trace.display()), None);
        let runs = Runs::open(&args.trace, job)?;
        ensure!(!job.is_cancelled(), Cancelled);
        Ok(runs)
    })?;
    match (form, &runs) {
        (Some(form), Runs::Trace(trace)) => write_file(&args.output, |out| file::write(trace, form, out))?,
        (Some(_), Runs::Folder(folder)) => {
            bail!("{} is a folder, which only --format chrome and baseline take", folder.display())
        }
        (None, _) => write_times(&runs, &args.output)?,
    }
    warn_of_name(&args.output, form.map_or(Contents::ChromeTimes, Contents::Trace));
    Ok(Verdict::Fine)
}

fn write_baseline(args: &Args) -> Result<()> {
    check_output(&args.output, Contents::Baseline, &[&args.trace])?;
    let build = with_progress(|job| {
        functions::build(&Runs::open_as_recorded(&args.trace)?, 0, Detail::Callees, job)
    })?;
    ensure!(!args.hot || build.has_samples(), "the traces have no samples: `passlens hot` takes them");
    let hot = build.functions.iter().filter(|it| args.hot && it.share >= Some(HOT));
    let mut watched: BTreeSet<String> = hot.map(|it| lasting_name(&it.first().symbol)).collect();
    for name in &args.function {
        let symbols = functions::named(&build.functions, name);
        let nearest = || nearest_functions(build.functions.iter().map(|it| &*it.first().symbol), name);
        ensure!(!symbols.is_empty(), "no trace has a function '{name}'{}", nearest());
        ensure!(
            build
                .functions
                .iter()
                .any(|it| it.instructions_after > 0 && symbols.contains(&it.first().symbol)),
            "'{name}' has no code of its own, since it was inlined or removed: name its caller"
        );
        watched.extend(symbols.iter().map(|symbol| lasting_name(symbol)));
    }
    let is_limited = args.hot || !args.function.is_empty();
    ensure!(!is_limited || !watched.is_empty(), "no recorded function has 1% of the samples");
    let text = Baseline::of(&build, is_limited.then_some(&watched))?.text()?;
    write_file(&args.output, |out| Ok(out.write_all(text.as_bytes())?))?;
    build.not_covered.iter().for_each(|sentence| note(&format!("Not covered: {sentence}")));
    warn_of_name(&args.output, Contents::Baseline);
    Ok(())
}

fn write_times(runs: &Runs, path: &Path) -> Result<()> {
    let starts = with_progress(|job| runs.ask(job, |trace, _| Ok(chrome::start_of(trace))))?;
    starts.not_covered.iter().for_each(|sentence| note(&format!("Not covered: {sentence}")));
    write_file(path, |out| {
        let mut writer = chrome::Writer::new(out, starts.all.iter().flatten().min().copied())?;
        let unwritten = runs.in_turn(|trace, name| writer.add(trace, name.unwrap_or("passlens")))?;
        ensure!(unwritten.iter().all(|it| starts.not_covered.contains(it)), "{}", unwritten.join(" "));
        writer.finish()
    })
}
