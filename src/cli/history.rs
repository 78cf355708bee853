//! `passlens history`

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use serde::Serialize;
use serde_json::json;

use super::output::{Terminal, Verdict, with_progress};
use super::steps::named_functions;
use crate::analysis::author::Author;
use crate::analysis::history::{Entry, history};
use crate::analysis::navigate::{Search, find_symbols, function_symbols};
use crate::base::job::Job;
use crate::base::table::{Column, Table};
use crate::base::text::{list_some, number};
use crate::ir::demangle::{before_promotion, rust_path, short_name};
use crate::model::store::EntityKind;
use crate::model::trace::{Phase, Trace};
use crate::project::Runs;
use crate::project::stories::{Told, folded, stories};

const BAR_WIDTH: u64 = 16;

#[derive(clap::Args)]
pub struct Args {
    /// A trace, or a folder of traces
    runs: PathBuf,
    /// The function or variable; mangled or demangled
    #[arg(long, value_name = "F", visible_alias = "symbol")]
    function: String,
    /// Print only JSON
    #[arg(long)]
    json: bool,
}

/// A function's entries in one trace, with all that is printed of them.
struct Part {
    trace: Option<String>,
    symbol: String,
    is_of_link: bool,
    lines: Vec<Line>,
}

struct Line {
    entry: Entry,
    pass: String,
    /// The run's title, if the trace has several.
    run: Option<String>,
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    let runs = super::output::open_runs(&args.runs)?;
    let has_lto = AtomicBool::new(false);
    let answers = with_progress(|job| {
        runs.ask_about(Some(&args.function), job, |trace, name| {
            has_lto.fetch_or(
                trace.runs.iter().any(|run| run.lto.is_some()) || !trace.links.is_empty(),
                Ordering::Relaxed,
            );
            parts(trace, name, &args.function, job)
        })
    })?;
    let stories = has_lto.into_inner().then(|| with_progress(|job| stories(&runs, &args.function, job)));
    let stories = stories.transpose()?.unwrap_or_default();
    let parts = answers.all.into_iter().flatten().sorted_by_key(|part| part.is_of_link).collect_vec();
    let mut functions =
        parts.iter().map(|part| before_promotion(&part.symbol)).unique().sorted().collect_vec();
    if functions.is_empty() {
        functions.extend(stories.keys().map(String::as_str));
    }
    if let (Runs::Trace(trace), []) = (&runs, &functions[..]) {
        named_functions(trace, &args.function)?;
    }
    let unread = answers.not_covered.iter().map(|sentence| format!(" {sentence}")).join("");
    ensure!(
        !functions.is_empty(),
        "no trace in {} defines a function '{}'{}{unread}",
        args.runs.display(),
        args.function,
        Some(with_progress(|job| runs.nearest_functions(&args.function, job))?)
            .filter(|it| !it.is_empty())
            .unwrap_or(".".into())
    );
    // The instances of a Rust function share a path, and differ only in a hash or in their types.
    let are_instances = functions.len() == 1 || functions.iter().all(|symbol| rust_path(symbol).is_some());
    ensure!(
        are_instances,
        "'{}' names several functions; choose among {}",
        args.function,
        list_some(&functions, 6)
    );
    for (index, &function) in functions.iter().enumerate() {
        let own = parts.iter().filter(|part| before_promotion(&part.symbol) == function).collect_vec();
        let story = stories.get(function).map_or(&[][..], Vec::as_slice);
        if args.json {
            let entries = own
                .iter()
                .flat_map(|part| part.lines.iter().map(|line| entry_json(part, line)))
                .collect_vec();
            let mut history =
                json!({"function": function, "history": entries, "not_covered": answers.not_covered});
            if !story.is_empty() {
                history["link"] = json!(story);
            }
            if functions.len() == 1 { out.json(&history) } else { out.json_line(&history) }?;
            continue;
        }
        if functions.len() > 1 {
            out.raw(if index == 0 { "" } else { "\n" })?;
            out.line(&format!("{} ({function}):", short_name(function)))?;
        }
        if !own.is_empty() {
            table(&own, out)?;
        }
        if !story.is_empty() {
            out.raw(if own.is_empty() { "" } else { "\n" })?;
            story_table(story, out)?;
        }
    }
    out.not_covered(if args.json { &[] } else { &answers.not_covered }).map(|()| Verdict::Fine)
}

/// Of a folder's trace, only the runs that have the function's body count.
fn parts(trace: &Trace, name: Option<&str>, function: &str, job: &Job) -> Result<Vec<Part>> {
    let mut symbols = function_symbols(trace);
    let mut named = find_symbols(symbols.clone(), function, Search::Whole);
    let is_variable = named.is_empty();
    if is_variable {
        let entities = trace.runs.iter().flat_map(|run| run.ir.entities());
        symbols = entities.filter(|it| it.kind == EntityKind::Global).map(|it| it.name.as_str()).collect();
        named = find_symbols(symbols.clone(), function, Search::Whole);
    }
    let is_meant = |symbol: &&str| named.contains(*symbol) || named.contains(before_promotion(symbol));
    let mut parts = Vec::new();
    for symbol in symbols.into_iter().filter(is_meant) {
        let mut entries = history(trace, symbol, job)?;
        let with_body: HashSet<usize> =
            entries.iter().filter(|it| it.instructions > 0).map(|it| it.run).collect();
        entries.retain(|entry| name.is_none() || is_variable || with_body.contains(&entry.run));
        let is_of_link = entries.first().is_some_and(|first| trace.runs[first.run].phase == Phase::Link);
        let line = |entry: Entry| Line {
            pass: entry.author.name(trace).into(),
            run: (trace.runs.len() > 1 || name.is_some()).then(|| trace.runs[entry.run].title()),
            entry,
        };
        if name.is_none() || !entries.is_empty() {
            let lines = entries.into_iter().map(line).collect();
            parts.push(Part { trace: name.map(String::from), symbol: symbol.into(), is_of_link, lines });
        }
    }
    Ok(parts)
}

fn entry_json(part: &Part, line: &Line) -> serde_json::Value {
    let mut value = json!(line.entry);
    value["pass"] = json!(matches!(line.entry.author, Author::Step(_)).then_some(&line.pass));
    part.trace.iter().for_each(|name| value["trace"] = json!(name));
    value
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

fn table(parts: &[&Part], out: &mut Terminal) -> Result<()> {
    let lines = || parts.iter().flat_map(|part| &part.lines);
    let largest = lines().map(|line| line.entry.instructions).fold(1, u32::max);
    let cells = |Line { entry, pass, .. }: &Line| {
        let bar = "▪".repeat((u64::from(entry.instructions) * BAR_WIDTH).div_ceil(largest.into()) as usize);
        [
            step_cell(entry.author),
            pass.clone(),
            number(entry.instructions),
            entry.delta_text(),
            bar,
            entry.describe(),
        ]
    };
    let [step, size, change] =
        ["step", "instr.", "change"].map(|heading| Column::numbers(heading).at_least(7));
    let bar = Column::text("").at_least(BAR_WIDTH as usize);
    let table = Table::new(
        [step, Column::text("pass"), size, change, bar, Column::text("event")],
        lines().map(cells),
    );
    let (heading, mut rows) = table.lines();
    out.heading(&heading)?;
    for part in parts {
        for lines in part.lines.chunk_by(|a, b| a.entry.run == b.entry.run) {
            let trace = part.trace.as_ref().map(|name| format!(", in {name}")).unwrap_or_default();
            lines[0].run.iter().try_for_each(|title| out.line(&format!("{title}{trace}:")))?;
            rows.by_ref().take(lines.len()).try_for_each(|row| out.line(&row))?;
        }
    }
    Ok(())
}

fn story_table(story: &[Told], out: &mut Terminal) -> Result<()> {
    let cells = |Told { moment, .. }: Told| {
        [
            moment.stage.title().into(),
            moment.step.map(|it| it.to_string()).unwrap_or_default(),
            moment.file,
            moment.text,
        ]
    };
    let columns = [
        Column::text("stage"),
        Column::numbers("step"),
        Column::text("file"),
        Column::text("through the link"),
    ];
    let table = Table::new(columns, folded(story).into_iter().map(cells));
    let (heading, mut rows) = table.lines();
    out.heading(&heading)?;
    rows.try_for_each(|row| out.line(&row))
}
