//! `passlens blame`

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::history::{one_function, step_cell, with_pass};
use super::output::{Terminal, Verdict, with_progress};
use crate::analysis::author::Author;
use crate::analysis::blame::{Authors, Line, blame, not_covered};
use crate::analysis::navigate::function_symbols;
use crate::base::table::{Column, Table};
use crate::ir::side::Side;
use crate::model::trace::{Phase, Trace};

#[derive(clap::Args)]
pub struct Args {
    trace: PathBuf,
    /// Take the function as it is after this step
    #[arg(long, value_name = "N")]
    step: u32,
    /// The function; mangled or demangled
    #[arg(long, value_name = "F")]
    function: String,
    /// Tell all about this line, counted from 1 as `show --function F --after` prints them
    #[arg(long, value_name = "L")]
    line: Option<usize>,
    /// Take the function as it is before the step
    #[arg(long)]
    before: bool,
    /// Print only JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    // A link's and a back end's lines date from the runs before them.
    let trace = super::output::open_trace_with(&args.trace, |trace| {
        trace.decode_step(args.step)?;
        let is_first = trace.locate(args.step).is_some_and(|(run, _)| trace.runs[run].phase < Phase::Link);
        if is_first && function_symbols(trace).contains(&*args.function) {
            Ok(())
        } else {
            trace.decode_all()
        }
    })?;
    let place = (trace.numbered_step(args.step)?, if args.before { Side::Before } else { Side::After });
    let function = one_function(&trace, &args.function)?;
    let lines = with_progress(|job| blame(&trace, place, &function, args.line, job))?;
    let gaps = not_covered(&trace, place.0, &function, &lines);
    if args.json {
        let lines: Vec<_> = lines.iter().map(|line| line_json(&trace, line)).collect();
        out.json(&json!({"function": function, "lines": lines, "not_covered": gaps}))?;
        return Ok(Verdict::Fine);
    }
    if args.line.is_some() {
        lines.iter().try_for_each(|line| account(&trace, line, out))?;
    } else {
        table(&trace, &lines, out)?;
    }
    out.not_covered(&gaps)?;
    Ok(Verdict::Fine)
}

fn line_json(trace: &Trace, line: &Line) -> serde_json::Value {
    let author = |author: Author| with_pass(trace, author, &author);
    let origin = |(text, by): &(String, Authors)| json!({"text": text, "introduced": author(by.introduced)});
    json!({
        "line": line.line,
        "text": line.text,
        "introduced": author(line.authors.introduced),
        "changed": line.authors.changed.map(author),
        "operands_replaced": line.authors.operands_replaced.map(author),
        "moved": line.authors.moves.last().copied().map(author),
        "moves": line.authors.moves.iter().copied().map(author).collect::<Vec<_>>(),
        "source": line.chain().collect::<Vec<_>>(),
        "lowered_from": line.lowered_from.iter().map(origin).collect::<Vec<_>>(),
    })
}

fn account(trace: &Trace, line: &Line, out: &mut Terminal) -> Result<()> {
    out.line(line.text.trim_start())?;
    line.facts(trace).iter().try_for_each(|(name, value, _)| out.line(&format!("  {name:<18} {value}")))
}

fn table(trace: &Trace, lines: &[Line], out: &mut Terminal) -> Result<()> {
    let author = |author: Author| format!("{} {}", step_cell(author), author.name(trace)).trim().to_owned();
    let cells = |line: &Line| {
        let source = line.source.as_ref().map(|at| at.own().unwrap_or(at).spelled());
        let changed = line.authors.changed.map(author).unwrap_or_default();
        [
            line.line.to_string(),
            author(line.authors.introduced),
            changed,
            line.authors.moves.last().copied().map(author).unwrap_or_default(),
            source.unwrap_or_default(),
            line.text.clone(),
        ]
    };
    let texts = ["introduced", "last changed", "last moved", "source", ""].map(Column::text);
    let table = Table::new([Column::numbers("line")].into_iter().chain(texts), lines.iter().map(cells));
    let (heading, mut lines) = table.lines();
    out.heading(&heading)?;
    lines.try_for_each(|line| out.line(&line))
}
