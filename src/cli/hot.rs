//! `passlens hot`

use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::builder::styling::{AnsiColor, Style};
use itertools::Itertools;
use serde_json::{Value, json};

use super::output::{self, Terminal, Verdict, with_progress};
use crate::analysis::source::{Kind, sentence};
use crate::base::text::{list_some, percent};
use crate::experiment::hot::{self, Advice, Entry, Gain, Measurement, Origin, Report, Request};
use crate::ir::demangle::{brief_name, demangle};
use crate::llvm::toolchain::invocation::Invocation;

const NAMED_FUNCTIONS: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// A trace, or a folder of traces. It keeps the samples
    runs: PathBuf,
    /// In the place of a program: what `perf record` wrote
    #[arg(long, value_name = "FILE", conflicts_with_all = ["program", "profdata"])]
    perf: Option<PathBuf>,
    /// In the place of a program: a PGO profile
    #[arg(long, value_name = "FILE", conflicts_with = "program")]
    profdata: Option<PathBuf>,
    /// Also build with each patch, tested flag and setting, in a copy of your folders, and measure it. COMMAND is for sh -c
    #[arg(long, value_name = "COMMAND", requires = "program")]
    build: Option<String>,
    #[command(flatten)]
    options: Options,
    /// The program to sample. Without any profile, the last one's samples serve
    #[arg(value_name = "PROGRAM", last = true)]
    program: Vec<String>,
    #[arg(skip)]
    is_of_cargo: bool,
}

/// What `cargo passlens hot` takes too.
#[derive(clap::Args)]
pub struct Options {
    /// List so many things to do
    #[arg(long, value_name = "N", default_value_t = hot::ENTRIES)]
    top: usize,
    /// Stop building and measuring after this long
    #[arg(long, value_name = "SECONDS", default_value_t = hot::BUDGET.as_secs())]
    budget: u64,
    /// Try no causes and no fixes
    #[arg(long)]
    no_trials: bool,
    /// Run the commands of traces that you did not record here
    #[arg(long)]
    trust: bool,
    /// Print only JSON
    #[arg(long)]
    pub json: bool,
}

impl Args {
    pub fn of_cargo(runs: PathBuf, program: Vec<String>, build: Option<String>, options: Options) -> Self {
        Self { runs, perf: None, profdata: None, build, options, program, is_of_cargo: true }
    }
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    let origin = match (args.perf, args.profdata) {
        (Some(path), _) => Origin::Perf(path),
        (_, Some(path)) => Origin::Counts(path),
        _ if args.program.is_empty() => Origin::Kept,
        _ => Origin::Program(program(&args.program)?),
    };
    let Options { top: entries, budget, no_trials, trust: agrees, .. } = args.options;
    let budget = Duration::from_secs(budget);
    let request = Request {
        origin,
        build: args.build,
        budget,
        entries,
        has_trials: !no_trials,
        agrees,
        ..Request::new(args.runs)
    };
    let Report { advice, measurement, retaken, not_covered, .. } =
        with_progress(|job| hot::run(&request, job))?;
    if !retaken.is_empty() {
        output::note(&format!("Recorded again with lines and the back end: {}", list_some(&retaken, 5)));
    }
    if args.options.json {
        return out.json(&as_json(&advice, measurement.as_ref(), &not_covered)).map(|()| Verdict::Fine);
    }
    print(&advice, out)?;
    match &measurement {
        Some(measurement) => print_measurement(measurement, out)?,
        None => {
            let has_patch =
                advice.entries.iter().any(|it| it.note.tried.tested && it.note.tried.patch.is_some());
            let patch = if has_patch { "`passlens why` on a line prints its patch. " } else { "" };
            let flag = if args.is_of_cargo { "--measure" } else { "--build COMMAND" };
            out.line(&format!(
                "\n{patch}{flag} measures each patch and tested flag, and tries the CPU, LTO and PGO."
            ))?
        }
    }
    out.not_covered(&not_covered).map(|()| Verdict::Fine)
}

/// Each run reads the file that is passlens's own standard input.
fn program(words: &[String]) -> Result<Invocation> {
    let (input, mut program) =
        (Path::new("/proc/self/fd/0"), hot::program(words, &std::env::current_dir()?)?);
    let is_pipe = input.metadata().is_ok_and(|it| it.file_type().is_fifo());
    ensure!(
        !is_pipe || rustix::io::ioctl_fionread(std::io::stdin()).unwrap_or_default() == 0,
        "a pipe can be read only once: redirect a file, or name `sh -c 'PRODUCER | PROGRAM'` as the program"
    );
    program.input = input.is_file().then(|| input.into());
    Ok(program)
}

fn as_json(
    Advice { answer, entries }: &Advice,
    measurement: Option<&Measurement>,
    not_covered: &[String],
) -> Value {
    let profile = answer.heat.profile.clone().unwrap_or_default();
    let own = answer.heat.functions.iter().map(|it| (&it.symbol, it.share, true));
    let others = profile.outside.iter().filter_map(|it| Some((it.function.as_ref()?, it.share, false)));
    let functions = own.chain(others).sorted_by(|a, b| b.1.total_cmp(&a.1)).map(|(symbol, share, recorded)| {
        json!({"function": symbol, "demangled": demangle(symbol).unwrap_or(symbol.clone()), "share": share, "recorded": recorded})
    });
    let lines = answer.heat.lines.iter().sorted_by(|a, b| b.1.total_cmp(a.1));
    let lines = lines.map(|((path, line), share)| json!({"file": answer.name_of(path), "path": path, "line": line, "share": share}));
    json!({
        "samples": profile.count,
        "functions": functions.collect_vec(),
        "lines": lines.collect_vec(),
        "outside": profile.outside,
        "advice": entries,
        "seconds": measurement.map(|it| it.seconds),
        "settings": measurement.map(|it| &it.settings),
        "best": measurement.and_then(|it| it.best.as_ref()),
        "not_covered": not_covered,
    })
}

fn print(advice: &Advice, out: &mut Terminal) -> Result<()> {
    out.heading(&advice.headline())?;
    for function in advice.functions().take(NAMED_FUNCTIONS) {
        out.line(&format!("  {:>5}  {}", percent(function.share), brief_name(&function.symbol)))?;
    }
    if let Some((share, parts)) = advice.outside() {
        out.line(&format!("  {:>5}  outside the recorded code: {parts}", percent(share)))?;
    }
    out.heading(if advice.entries.is_empty() {
        "\nNo one loop or line stands out."
    } else {
        "\nMost worth doing:"
    })?;
    for (rank, entry @ Entry { note, gain, .. }) in (1..).zip(&advice.entries) {
        let place = format!("{rank}. {}:{}", note.file, note.line);
        let colour = if note.kind == Kind::HotCode { AnsiColor::Cyan } else { AnsiColor::Red };
        let facts = format!("{} in {}", percent(note.share.unwrap_or_default()), entry.holders());
        out.raw(&format!(
            "{}  {}  {}\n",
            out.paint(&place, Style::new().bold()),
            out.paint(note.kind.name(), colour.on_default()),
            out.paint(&facts, Style::new())
        ))?;
        out.line(&format!("   {}", note.message))?;
        note.marked_fix().iter().try_for_each(|fix| out.line(&format!("   fix: {fix}")))?;
        gain.iter()
            .filter(|it| !it.result.is_empty())
            .try_for_each(|gain| print_gain("   measured: ", gain, out))?;
    }
    Ok(())
}

fn print_gain(start: &str, gain: &Gain, out: &mut Terminal) -> Result<()> {
    let style = if gain.merit() > 0.0 { AnsiColor::Green.on_default() } else { Style::new() };
    out.raw(&format!("{}{}\n", out.paint(start, Style::new()), out.paint(&gain.result, style)))
}

fn print_measurement(
    Measurement { seconds, settings, best, .. }: &Measurement,
    out: &mut Terminal,
) -> Result<()> {
    out.heading(&format!("\nFor the whole build, against {seconds:.2} s:"))?;
    for setting in settings {
        print_gain(&format!("  {}: ", setting.flags.join(" ")), &setting.gain, out)?;
    }
    let Some(best) = best else {
        return out.heading("\nNothing made the program measurably faster with the same output.");
    };
    out.heading(&format!("\nBest: {}", best.gain.result))?;
    out.line(&format!("  {}", sentence(&best.change)))?;
    if !best.flags.is_empty() {
        out.line(&format!("  flags, for each compile and link: {}", best.flags.join(" ")))?;
    }
    best.patch.iter().try_for_each(|patch| out.patch(patch, ""))
}
