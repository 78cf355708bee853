//! passlens against plain opt. `./dev bench [CASE...]` runs it; docs/benchmarks.md has the figures.

mod bisect;
mod builds;
mod cargo;
mod cases;
mod check;
mod commands;
mod growth;
mod hot;
mod light;
mod links;
mod measure;
mod mlir;
mod source;
mod trials;

use std::collections::HashMap;
use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use cases::{CASES, Case};
use measure::{Cost, LLVM, best_of, llvm, measure, measure_into, output, passlens};

/// `-print-changed` needs more than a quarter of an hour for SQLite.
const PRINTING_LIMIT: Duration = Duration::from_secs(60);
const SHOWN_STEPS: usize = 20;

type Report = fn(&Path) -> Result<()>;

const OTHERS: [(&str, Report); 19] = [
    (growth::NAME, growth::report),
    (commands::LUA, commands::report_lua),
    (commands::FIRST_USE, commands::report_first_use),
    (light::LUA, light::report_lua),
    (light::OPENSSL, light::report_openssl),
    (light::EDITOR, light::report_editor),
    (cargo::NAME, cargo::report),
    (source::NAME, source::report),
    ("trials-lua", trials::report_lua),
    ("trials-sqlite", trials::report_sqlite),
    (builds::FOLDERS, builds::report_folders),
    (builds::VERSIONS, builds::report_versions),
    (links::NAME, links::report),
    (bisect::NAME, bisect::report),
    (hot::NAME, hot::report),
    (mlir::NAME, mlir::report),
    (check::CHECK, check::report_check),
    (check::FAULTS, check::report_faults),
    (check::REDUCE, check::report_reduce),
];

struct Figures {
    plain: Cost,
    full: Cost,
    steps: usize,
}

#[derive(Deserialize)]
struct Step {
    step: u32,
    name: String,
    functions: Vec<String>,
    outcome: String,
    instructions_after: u32,
}

fn main() -> Result<()> {
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let names = [&CASES.map(|case| case.name)[..], &OTHERS.map(|(name, _)| name)].concat();
    ensure!(wanted.iter().all(|name| names.contains(&name.as_str())), "the cases are {}", names.join(", "));
    let folder = tempfile::tempdir()?;
    // The probe is built once, outside the measurements.
    output(passlens("pipeline").args(["--llvm", LLVM]))?;
    let is_wanted = |case: &str| wanted.is_empty() || wanted.iter().any(|name| name == case);
    let mut measured = HashMap::new();
    for case in CASES.iter().filter(|case| is_wanted(case.name)) {
        let figures = report(case, folder.path())?;
        if let Some(small) = case.multiple_of.and_then(|name| measured.get(name)) {
            report_growth(small, &figures);
        }
        measured.insert(case.name, figures);
    }
    OTHERS
        .into_iter()
        .filter(|(name, _)| is_wanted(name))
        .try_for_each(|(_, report)| report(folder.path()))?;
    Ok(())
}

fn report(case: &Case, folder: &Path) -> Result<Figures> {
    let module = case.compile(folder)?;
    let opt = |flags: &[&str]| {
        let mut opt = llvm("opt");
        opt.args(["-O2", "-disable-output"]).args(flags).arg(&module);
        opt
    };
    let traces = ["full", "no-ir", "one"].map(|name| folder.join(name).with_extension("passlens"));
    let record = |trace: &Path, flags: &[&str]| {
        let mut record = passlens("record");
        record.args(["--llvm", LLVM]).args(flags).arg(&module).arg("-o").arg(trace);
        record
    };
    let commands = [
        opt(&[]),
        record(&traces[0], &[]),
        record(&traces[1], &["--no-ir"]),
        record(&traces[2], &["--only-function", case.function]),
    ];
    let [plain, recordings @ ..] = best_of(case.runs, commands)?;
    let printing = measure(&mut opt(&["-print-changed=quiet"]), PRINTING_LIMIT)?;
    let listing = output(passlens("steps").arg(&traces[0]).arg("--json"))?;
    let steps: Vec<Step> = listing.lines().map(serde_json::from_str).collect::<Result<_, _>>()?;

    println!("\n{}: {} steps", case.name, steps.len());
    let row = |name: &str, cost: Cost, more: &str| {
        let (seconds, ratio) = (cost.seconds, cost.seconds / plain.seconds);
        println!("  {name:<26} {seconds:>7.3} s {ratio:>7.3}× {:>5.0} MB  {more}", cost.megabytes);
    };
    row("opt", plain, "");
    row("opt -print-changed=quiet", printing, if printing.was_cut_off { "cut off, unfinished" } else { "" });
    let titles = ["record", "record --no-ir", "record --only-function"];
    for ((title, cost), trace) in titles.into_iter().zip(recordings).zip(&traces) {
        let size = fs::metadata(trace)?.len() as f64 / 1e6;
        row(title, cost, &format!("its opt {:.0} MB, trace {size:.1} MB", cost.child_megabytes));
    }
    let shown = show(&steps, &traces[0])?;
    for (title, (cost, step)) in [("median", shown[shown.len() / 2]), ("slowest", shown[shown.len() - 1])] {
        row(&format!("open and show, {title}"), cost, &format!("step {}, {}", step.step, step.name));
    }
    if case.is_viewed {
        let report = folder.join("frames");
        let viewing = measure_into(passlens("time-frames").arg(&traces[0]), File::create(&report)?)?;
        println!("  the window, in {:.0} MB:", viewing.megabytes);
        fs::read_to_string(report)?.lines().for_each(|line| println!("    {line}"));
    }
    Ok(Figures { plain, full: recordings[0], steps: steps.len() })
}

/// Shows steps from all over the run, and those with the most to show. The quickest comes first.
fn show<'a>(steps: &'a [Step], trace: &Path) -> Result<Vec<(Cost, &'a Step)>> {
    let mut changed: Vec<&Step> = steps.iter().filter(|step| step.outcome == "changed").collect();
    let mut chosen: Vec<&Step> =
        changed.iter().copied().step_by(changed.len().div_ceil(SHOWN_STEPS)).collect();
    changed.sort_by_key(|step| step.functions.len());
    chosen.extend(changed.iter().rev().take(3));
    let of_one_function = changed.iter().filter(|step| step.functions.len() == 1);
    chosen.push(of_one_function.max_by_key(|step| step.instructions_after).context("nothing changed")?);
    let time = |step: &'a Step| {
        let mut show = passlens("show");
        show.arg(trace).arg(format!("--step={}", step.step));
        Ok((best_of(2, [show])?[0], step))
    };
    let mut shown: Vec<_> = chosen.into_iter().map(time).collect::<Result<_>>()?;
    shown.sort_by(|a, b| a.0.seconds.total_cmp(&b.0.seconds));
    Ok(shown)
}

fn report_growth(small: &Figures, large: &Figures) {
    let growth =
        |of: fn(&Figures) -> f64| (of(large) / large.steps as f64) / (of(small) / small.steps as f64);
    let (time, opt_time) = (growth(|case| case.full.seconds), growth(|case| case.plain.seconds));
    let memory = growth(|case| case.full.megabytes + case.full.child_megabytes);
    let opt_memory = growth(|case| case.plain.megabytes);
    println!("  per step, against the small case:");
    println!(
        "    time {time:.2}× (opt {opt_time:.2}×), memory with its opt's {memory:.2}× (opt {opt_memory:.2}×)"
    );
}
