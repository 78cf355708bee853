//! `passlens find`

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::output::{Terminal, Verdict, note, with_progress};
use super::steps::named_functions;
use crate::base::text::number;
use crate::project::Runs;
use crate::project::search::{Sighting, search};

#[derive(clap::Args)]
pub struct Args {
    /// A trace, or a folder of traces
    runs: PathBuf,
    /// Part of a line of IR. `%5` stands for any unnamed value
    text: String,
    /// Only in this function; mangled or demangled
    #[arg(long, value_name = "F")]
    function: Option<String>,
    /// List every time that it appears or disappears, not only the first
    #[arg(long)]
    all: bool,
    /// Print only JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    let runs = super::output::open_runs(&args.runs)?;
    if let (Runs::Trace(trace), Some(name)) = (&runs, &args.function) {
        named_functions(trace, name)?;
    }
    let found = with_progress(|job| search(&runs, &args.text, args.function.as_deref(), job))?;
    let mut seen = HashSet::new();
    let is_listed = |it: &&Sighting| seen.insert((it.trace.clone(), it.occurrence.event)) || args.all;
    let listed: Vec<&Sighting> = found.all.iter().filter(is_listed).collect();
    let more = found.all.len() - listed.len();
    if args.json {
        out.json(&json!({"sightings": listed, "more": more, "not_covered": found.not_covered}))?;
        return Ok(Verdict::Fine);
    }
    for sighting in &listed {
        let trace = sighting.trace.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
        out.line(&(trace + &sighting.text))?;
    }
    if listed.is_empty() {
        note("The recorded IR never has this text.");
    } else if more > 0 {
        out.line(&format!("and {} more, which --all lists", number(more)))?;
    }
    out.not_covered(&found.not_covered).map(|()| Verdict::Fine)
}
