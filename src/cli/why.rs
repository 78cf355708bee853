//! `passlens why`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::styling::Style;
use itertools::Itertools;
use serde_json::json;

use super::output::{Terminal, Verdict};
use super::source::{self, Choice, print_note};
use crate::analysis::source::{Answer, Remains, Scope};
use crate::base::text::{count, list_some, number};
use crate::ir::demangle::{brief_name, with_brief_names};

/// The text shows no more instructions than this for one note or function. The JSON has them all.
const SHOWN_LINES: usize = 6;
const INDENT: &str = "      ";

#[derive(clap::Args)]
pub struct Args {
    /// A trace, or a folder of traces
    runs: PathBuf,
    /// The end of the file's path is enough
    #[arg(value_name = "FILE:LINE", value_parser = parse_place)]
    place: (String, u32),
    #[command(flatten)]
    choice: Choice,
}

/// A compiler's `FILE:LINE:COLUMN` will do too.
pub fn parse_place(text: &str) -> Result<(String, u32), String> {
    fn split(text: &str) -> Option<(&str, u32)> {
        text.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?)))
    }
    let place = split(text.trim_end_matches(':')).map(|place| split(place.0).unwrap_or(place));
    let place = place.filter(|(file, line)| !file.is_empty() && *line > 0);
    place
        .map(|(file, line)| (file.into(), line))
        .ok_or_else(|| "write a file and a line, as in hot.c:20".into())
}

pub fn run(Args { runs, place: (end, line), choice }: Args, out: &mut Terminal) -> Result<Verdict> {
    let mut answer = source::read(
        &runs,
        Scope { file: Some(end.clone()), line: Some(line), ..Scope::default() },
        &choice,
    )?;
    keep_one_file(&mut answer, &end)?;
    let file = answer.files.values().next();
    let listing = file.map(|file| file.text()).transpose()?.unwrap_or_default();
    let (name, text) = (file.map_or(&end, |file| &file.name), listing.get(line as usize - 1));
    ensure!(
        text.is_some() || listing.line_count() == 0,
        "{name} has only {}",
        count(listing.line_count(), "line")
    );
    let facts = file.and_then(|file| file.lines.get(&line));
    let not_covered =
        answer.not_covered.iter().cloned().chain(file.and_then(|file| file.absence())).collect_vec();
    if choice.json {
        out.json(&json!({
            "file": name,
            "line": line,
            "text": text,
            "instructions": facts.map_or(0, |facts| facts.instructions),
            "machine_instructions": facts.map_or(0, |facts| facts.machine_instructions),
            "notes": answer.notes,
            "remains": answer.remains,
            "changing_steps": answer.changing_steps,
            "not_covered": not_covered,
        }))?;
        return Ok(Verdict::Fine);
    }
    out.raw(&out.paint(&format!("{name}:{line}"), Style::new().bold()))?;
    out.line(format!("  {}", text.unwrap_or_default().trim()).trim_end())?;
    let (verdicts, events): (Vec<_>, Vec<_>) = answer.notes.iter().partition(|note| note.is_verdict());
    for (index, note) in verdicts.iter().chain(&events).enumerate() {
        if index == verdicts.len() {
            out.heading("Step by step:")?;
        }
        out.raw("  ")?;
        print_note(note, INDENT, out)?;
        let inside = note
            .inner_places()
            .filter(|_| !note.is_of_story)
            .map(|at| format!("inside {} at {}", at.function, at.brief()));
        excerpt(&note.details.iter().cloned().chain(inside).collect_vec(), out)?;
    }
    answer.remains.iter().try_for_each(|left| remains(left, out))?;
    match facts {
        Some(_) if answer.remains.is_empty() => out.line("No instruction of this line is left.")?,
        None if file.is_some() => out.line("No instruction ever had this line.")?,
        _ => {}
    }
    out.not_covered(&not_covered).map(|()| Verdict::Fine)
}

fn keep_one_file(answer: &mut Answer, end: &str) -> Result<()> {
    if answer.files.values().any(|file| file.name == end) {
        answer.files.retain(|_, file| file.name == end);
    }
    let paths = answer.files.keys().collect_vec();
    ensure!(paths.len() <= 1, "several files end with '{end}'; choose among {}", list_some(&paths, 8));
    answer.notes.retain(|note| paths.contains(&&note.path));
    answer.remains.retain(|left| paths.contains(&&left.path));
    Ok(())
}

fn remains(left: &Remains, out: &mut Terminal) -> Result<()> {
    let noun = if left.is_machine_code { "machine instruction" } else { "instruction" };
    let heading = format!("Left in {}: {}", brief_name(&left.function), count(left.text.len(), noun));
    out.heading(&heading)?;
    excerpt(&left.text, out)
}

fn excerpt(lines: &[String], out: &mut Terminal) -> Result<()> {
    lines
        .iter()
        .take(SHOWN_LINES)
        .try_for_each(|line| out.line(&format!("{INDENT}{}", with_brief_names(line))))?;
    match lines.len().saturating_sub(SHOWN_LINES) {
        0 => Ok(()),
        more => out.line(&format!("{INDENT}and {} more", number(more))),
    }
}
