//! `passlens find`

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::history::with_pass;
use super::output::{Terminal, Verdict, note, with_progress};
use super::steps::named_functions;
use crate::analysis::find::{Event, Occurrence, find};
use crate::base::text::number;
use crate::model::file;

#[derive(clap::Args)]
pub struct Args {
    trace: PathBuf,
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
    let trace = file::open(&args.trace)?;
    let functions = args.function.map(|name| named_functions(&trace, &name)).transpose()?;
    let functions: Vec<String> = functions.into_iter().flatten().collect();
    let sightings = with_progress(|job| find(&trace, &args.text, &functions, job))?;
    let mut seen = Vec::new();
    let is_listed = |sighting: &&Occurrence| {
        let is_first = !seen.contains(&sighting.event);
        seen.extend(is_first.then_some::<Event>(sighting.event));
        args.all || is_first
    };
    let listed: Vec<&Occurrence> = sightings.iter().filter(is_listed).collect();
    let more = sightings.len() - listed.len();
    if args.json {
        let listed: Vec<_> = listed.iter().map(|found| with_pass(&trace, found.author, found)).collect();
        out.json(&json!({"sightings": listed, "more": more}))?;
        return Ok(Verdict::Fine);
    }
    for found in &listed {
        let run = (trace.runs.len() > 1).then(|| format!(" [{}]", trace.runs[found.run].title()));
        out.line(&format!(
            "{}: {}{}",
            found.author.describe(&trace),
            found.describe(),
            run.unwrap_or_default()
        ))?;
    }
    if listed.is_empty() {
        note("The recorded IR never has this text.");
    } else if more > 0 {
        out.line(&format!("and {} more, which --all lists", number(more)))?;
    }
    Ok(Verdict::Fine)
}
