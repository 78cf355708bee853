//! `passlens why`

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::styling::Style;
use itertools::Itertools;
use serde_json::json;

use super::output::{Terminal, Verdict};
use super::source::{self, Choice, print_note};
use crate::analysis::source::{Answer, Kind, Note, Remains, Scope};
use crate::base::text::{count, list_some, number};
use crate::ir::demangle::{brief_name, with_brief_names};
use crate::project::Runs;

/// The text shows no more instructions than this for one note or function. The JSON has them all.
const SHOWN_LINES: usize = 6;
const NEARBY_NOTES: usize = 3;
const INDENT: &str = "      ";

#[derive(clap::Args)]
pub struct Args {
    /// A trace, or a folder of traces
    runs: PathBuf,
    /// The end of the file's path is enough
    #[arg(value_name = "FILE:LINE", value_parser = parse_place)]
    place: (String, u32),
    /// Only read the trace, and do not run the compiler again
    #[arg(long)]
    no_trials: bool,
    /// Also tell what each step did to the line, and show the code that is left
    #[arg(long)]
    story: bool,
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

pub fn run(
    Args { runs, place: (end, line), no_trials, story, choice }: Args,
    out: &mut Terminal,
) -> Result<Verdict> {
    let runs = choice.open(&runs)?;
    let mut answer = source::read(
        &runs,
        Scope { file: Some(end.clone()), line: Some(line), ..Scope::default() },
        &choice,
    )?;
    keep_one_file(&mut answer, &end)?;
    let left_out = add_nearby_misses(&runs, &mut answer, line, &choice)?;
    answer.not_covered.extend((left_out > 0).then(|| {
        format!("The code that was inlined here has {}, which `source` lists.", count(left_out, "more note"))
    }));
    if !no_trials {
        source::try_notes(&runs, &mut answer, |_| true, &choice)?;
    }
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
    let has_miss = verdicts.iter().any(|note| note.kind.is_miss());
    let story = story || answer.is_only_story;
    if verdicts.is_empty() && !answer.remains.is_empty() && !answer.is_only_story {
        out.line("  No missed optimisation of a kind that passlens knows is on this line.")?;
    }
    let mut fixes = HashSet::new();
    let has_more = verdicts.iter().any(|note| note.kind.is_miss() && !note.minor);
    for note in verdicts.iter().sorted_by_key(|note| note.rank()) {
        let is_elsewhere = note.line != line || note.file != *name;
        out.raw(&if is_elsewhere {
            out.paint(&format!("  at {}:{}: ", note.file, note.line), Style::new())
        } else {
            "  ".into()
        })?;
        let is_repeated = note.tried.tested && !fixes.insert((&note.tried.patch, &note.flags));
        match is_repeated || has_more && note.minor && !story && !note.tried.tested {
            true => print_note(&Note { fix: String::new(), ..(*note).clone() }, INDENT, out)?,
            false => tell(note, story, out)?,
        }
    }
    if story {
        events.first().map_or(Ok(()), |_| out.heading("Step by step:"))?;
        events.iter().try_for_each(|note| out.raw("  ").and_then(|()| tell(note, true, out)))?;
    }
    // Without anything missed, the code that is left is the answer.
    if story || !has_miss {
        answer.remains.iter().try_for_each(|left| remains(left, out))?;
    }
    let is_told_as_gone = verdicts.iter().any(|note| note.kind == Kind::Removed);
    match facts {
        Some(_) if answer.remains.is_empty() && (story || !is_told_as_gone) => {
            out.line("No instruction of this line is left.")?
        }
        None if file.is_some() => out.line("No instruction ever had this line.")?,
        _ => {}
    }
    if !story && !events.is_empty() {
        out.line("--story tells what each step did to the line.")?;
    }
    out.not_covered(&not_covered).map(|()| Verdict::Fine)
}

fn tell(note: &Note, has_details: bool, out: &mut Terminal) -> Result<()> {
    print_note(note, INDENT, out)?;
    note.tried.patch.iter().try_for_each(|patch| out.patch(patch, &format!("{INDENT}  ")))?;
    let failed =
        note.tried.trials.iter().filter(|trial| !trial.worked && (has_details || !note.tried.tested));
    let failed = failed.map(|trial| trial.change.replace("Assume also ", "also ")).join("; ");
    if !failed.is_empty() {
        out.line(&format!("{INDENT}tried without effect: {failed}"))?;
    }
    let inside = note.inner_places().filter(|_| has_details && !note.is_of_story);
    let details = note
        .details
        .iter()
        .filter(|_| has_details || note.tried.blocked_by.is_empty() && !note.tried.tested)
        .cloned();
    excerpt(
        &details.chain(inside.map(|at| format!("inside {} at {}", at.function, at.brief()))).collect_vec(),
        out,
    )
}

/// For a line that misses nothing itself: what its inlined code misses, and the loop around it. Returns how many it leaves out.
fn add_nearby_misses(runs: &Runs, answer: &mut Answer, line: u32, choice: &Choice) -> Result<usize> {
    let is_content = answer.notes.iter().any(|note| note.kind.is_miss() && !note.minor);
    let has_reason = answer.notes.iter().any(|note| matches!(note.kind, Kind::Inlined | Kind::Unrolled));
    let facts = answer.files.iter().find_map(|(path, file)| Some((path, file.lines.get(&line)?)));
    let Some((path, facts)) = facts.filter(|_| has_reason && !is_content) else { return Ok(0) };
    let holders = Some(facts.holders.keys().map(ToString::to_string).collect());
    let mut notes = source::read(runs, Scope { holders, ..Scope::default() }, choice)?.notes;
    let is_near = |note: &Note| {
        let is_around = note
            .extent
            .as_ref()
            .is_some_and(|(start, lines)| start.file.path == *path && lines.contains(&line));
        note.kind == Kind::NotVectorized && is_around
            || note.location.chain().any(|at| at.line == line && at.file.path == *path)
    };
    let is_known = |note: &Note| {
        answer
            .notes
            .iter()
            .any(|it| it.kind == note.kind && it.kind == Kind::NotVectorized && it.step == note.step)
    };
    notes.retain(|note| {
        note.kind.is_miss() && (note.line, &note.path) != (line, path) && is_near(note) && !is_known(note)
    });
    let left_out = notes.len().saturating_sub(NEARBY_NOTES);
    answer.notes.extend(notes.into_iter().sorted_by_key(Note::rank).take(NEARBY_NOTES));
    Ok(left_out)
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
