//! `passlens history`

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::builder::styling::Style;
use serde::Serialize;
use serde_json::json;

use super::output::{Terminal, Verdict, with_progress};
use super::steps::named_functions;
use crate::analysis::author::Author;
use crate::analysis::history::{Entry, history};
use crate::base::text::{list_some, number};
use crate::ir::demangle::{rust_path, short_name};
use crate::model::file;
use crate::model::trace::Trace;

const BAR_WIDTH: u64 = 16;

#[derive(clap::Args)]
pub struct Args {
    trace: PathBuf,
    /// The function; mangled or demangled
    #[arg(long, value_name = "F")]
    function: String,
    /// Print only JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    let trace = file::open(&args.trace)?;
    let functions = Vec::from_iter(named_functions(&trace, &args.function)?);
    // The instances of a Rust function share a path, and differ only in a hash or in their types.
    let are_instances = functions.iter().all(|symbol| rust_path(symbol).is_some());
    let functions = if are_instances { functions } else { vec![one_function(&trace, &args.function)?] };
    for (index, function) in functions.iter().enumerate() {
        let entries = with_progress(|job| history(&trace, function, job))?;
        if args.json {
            let entries: Vec<_> =
                entries.iter().map(|entry| with_pass(&trace, entry.author, entry)).collect();
            let history = json!({"function": function, "history": entries});
            if functions.len() == 1 { out.json(&history) } else { out.json_line(&history) }?;
            continue;
        }
        if functions.len() > 1 {
            out.raw(if index == 0 { "" } else { "\n" })?;
            out.line(&format!("{} ({function}):", short_name(function)))?;
        }
        table(&trace, &entries, out)?;
    }
    Ok(Verdict::Fine)
}

pub fn one_function(trace: &Trace, name: &str) -> Result<String> {
    match &Vec::from_iter(named_functions(trace, name)?)[..] {
        [symbol] => Ok(symbol.clone()),
        symbols => bail!("'{name}' names several functions; choose among {}", list_some(symbols, 6)),
    }
}

/// `value`, and the name of its author's pass.
pub fn with_pass(trace: &Trace, author: Author, value: &impl Serialize) -> serde_json::Value {
    let mut value = json!(value);
    value["pass"] = json!(matches!(author, Author::Step(_)).then(|| author.name(trace)));
    value
}

/// `412`, or `412+` for what happened between that step and the next, or `≤412` for what a log first shows there.
pub fn step_cell(author: Author) -> String {
    match author {
        Author::Input => String::new(),
        Author::Step(number) => number.to_string(),
        Author::Unseen(number) => format!("≤{number}"),
        Author::Manager(number) => format!("{number}+"),
    }
}

fn table(trace: &Trace, entries: &[Entry], out: &mut Terminal) -> Result<()> {
    let width = entries.iter().map(|entry| entry.author.name(trace).len()).fold(4, usize::max);
    let largest = entries.iter().map(|entry| entry.instructions).fold(1, u32::max);
    let row = |[step, pass, size, delta, bar, event]: [&str; 6]| {
        format!("{step:>7}  {pass:<width$}  {size:>7}  {delta:>7}  {bar:<0$}  {event}", BAR_WIDTH as usize)
    };
    out.raw(
        &(out.paint(&row(["step", "pass", "instr.", "change", "", "event"]), Style::new().bold()) + "\n"),
    )?;
    for entries in entries.chunk_by(|a, b| a.run == b.run) {
        if trace.runs.len() > 1 {
            out.line(&format!("{}:", trace.runs[entries[0].run].title()))?;
        }
        for entry in entries {
            let bar =
                "▪".repeat((u64::from(entry.instructions) * BAR_WIDTH).div_ceil(largest.into()) as usize);
            let (step, size) = (step_cell(entry.author), number(entry.instructions));
            out.line(&row([
                &step,
                entry.author.name(trace),
                &size,
                &entry.delta_text(),
                &bar,
                &entry.describe(),
            ]))?;
        }
    }
    Ok(())
}
