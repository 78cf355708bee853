//! `passlens functions`

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use serde_json::json;

use super::output::{Terminal, Verdict, with_progress};
use crate::analysis::functions::{Detail, Order, Row, rows};
use crate::analysis::navigate::nearest_functions;
use crate::base::table::{Column, Table};
use crate::base::text::list;
use crate::ir::demangle::brief_name;
use crate::project::{Runs, functions};

#[derive(clap::Args)]
pub struct Args {
    /// A trace, or a folder of traces
    runs: PathBuf,
    /// The order of the rows; the largest comes first [default: hot if there are samples, else time]
    #[arg(long, value_enum)]
    sort: Option<Order>,
    /// Only this function, with where it was inlined; mangled or demangled
    #[arg(long, value_name = "F")]
    function: Option<String>,
    /// Give each instance of a template or a generic its own row
    #[arg(long)]
    instances: bool,
    /// Of several targets or kinds of LTO, take those of this run, counted from 1 [default: 1]
    #[arg(long, value_name = "N")]
    run: Option<usize>,
    /// Print only JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    let runs = Runs::open_as_recorded(&args.runs)?;
    let run = match (&runs, args.run) {
        (_, None) => 0,
        (Runs::Trace(trace), Some(number)) => trace.numbered_run(number)?,
        (Runs::Folder(folder), Some(_)) => {
            bail!("--run is for one trace, and {} is a folder", folder.display())
        }
    };
    let build = with_progress(|job| functions::build(&runs, run, Detail::Table, job))?;
    let wanted = args.function.as_ref().map(|name| functions::named(&build.functions, name));
    let mut rows = rows(&build, !args.instances, |it| {
        wanted.as_ref().is_none_or(|all| all.contains(&it.first().symbol))
    });
    if let Some(name) = &args.function {
        let near = || nearest_functions(build.functions.iter().map(|it| &*it.first().symbol), name);
        ensure!(!rows.is_empty(), "{} defines no function named '{name}'{}", args.runs.display(), near());
    }
    let (order, headings) = (args.sort.unwrap_or(build.first_order()), build.headings());
    ensure!(
        order != Order::Hot || build.has_samples(),
        "there are no samples to sort by: `passlens hot` takes them"
    );
    rows.sort_by_cached_key(|row| row.key(order));
    if args.json {
        return out
            .json(&json!({"functions": rows, "not_covered": build.table_gaps()}))
            .map(|()| Verdict::Fine);
    }
    let columns = headings.iter().map(|it| Column::numbers(&it.title.to_lowercase()).at_least(6));
    let cells = |row: &Row| {
        headings
            .iter()
            .map(|it| (it.cell)(row))
            .chain([format!("{}  ({})", row.demangled, row.place())])
            .collect_vec()
    };
    let table = Table::new(columns.chain([Column::text("function")]), rows.iter().map(cells));
    let (heading, lines) = table.lines();
    out.heading(&heading)?;
    for (row, line) in rows.iter().zip(lines) {
        out.line(&line)?;
        if args.function.is_some() {
            let callers = row.inlined_into.iter().map(|caller| brief_name(caller)).unique().collect_vec();
            let places =
                [("inlined into", callers), ("imported into", row.imported_into.iter().cloned().collect())];
            for (verb, names) in places.iter().filter(|(_, names)| !names.is_empty()) {
                out.line(&format!("  {verb} {}", list(names)))?;
            }
        }
    }
    out.line("")?;
    out.not_covered(&build.table_gaps()).map(|()| Verdict::Fine)
}
