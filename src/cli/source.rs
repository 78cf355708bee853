//! `passlens source`

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail, ensure};
use clap::builder::styling::{AnsiColor, Style};
use itertools::Itertools;
use serde_json::json;

use super::diagnostics::{self, Format};
use super::output::{Terminal, Verdict, with_progress};
use super::steps::named_functions;
use crate::analysis::locations::RUST_UNIT;
use crate::analysis::navigate::{Search, find_functions};
use crate::analysis::source::annotated::{Annotated, annotate};
use crate::analysis::source::{Answer, FileFacts, Kind, Note, Scope, ends_with_path};
use crate::base::text::{list_some, number, percent};
use crate::experiment::trials;
use crate::ir::demangle::brief_name;
use crate::model::trace::Trace;
use crate::project::Runs;

/// A longer stretch of lines without code is left out.
const SHOWN_GAP: u32 = 3;
const RANKED: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// A trace, or a folder of traces
    runs: PathBuf,
    /// Only this file. The end of its path is enough
    file: Option<String>,
    /// List only the notes of this kind, the minor ones too; repeatable
    #[arg(long, value_name = "K")]
    kind: Vec<Kind>,
    /// Find each note's cause by running the compiler again, and test its fix
    #[arg(long)]
    trials: bool,
    /// Print what LLVM missed, or the notes of --kind, for an editor or a CI service
    #[arg(long, conflicts_with = "json")]
    format: Option<Format>,
    #[command(flatten)]
    choice: Choice,
}

/// What `source` and `why` share.
#[derive(clap::Args)]
pub struct Choice {
    /// Only the code in this function, with what was inlined into it; mangled or demangled
    #[arg(long, value_name = "F")]
    function: Option<String>,
    /// Of several targets or kinds of LTO, read those of this step [default: the first]
    #[arg(long, value_name = "N")]
    step: Option<u32>,
    #[command(flatten)]
    trials: trials::Options,
    /// Print only JSON
    #[arg(long)]
    pub json: bool,
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    let is_named = args.file.is_some() || args.choice.function.is_some();
    let runs = args.choice.open(&args.runs)?;
    let mut answer = read(&runs, Scope { file: args.file, ..Scope::default() }, &args.choice)?;
    answer.files.retain(|_, file| !file.lines.is_empty());
    answer.notes.retain(|note| args.kind.is_empty() || args.kind.contains(&note.kind));
    if args.trials {
        try_notes(&runs, &mut answer, |note| !note.minor || !args.kind.is_empty(), &args.choice)?;
    }
    answer.not_covered.extend(answer.files.values().filter_map(FileFacts::absence));
    if answer.files.is_empty() && !answer.lacks_locations {
        let advice = if is_named { "" } else { " For a library's code, name its file or its function." };
        answer.not_covered.insert(0, format!("No recorded instruction is from a line of yours.{advice}"));
    }
    // Checks in loops come before the others.
    let ranked =
        || answer.notes.iter().sorted_by_key(|note| note.kind == Kind::CheckRemains && !note.in_loop);
    if let Some(format) = args.format {
        let notes = ranked().filter(|note| !args.kind.is_empty() || note.kind.is_miss() && !note.minor);
        diagnostics::print(&answer.diagnostics(notes)?, &answer.not_covered, format, out)?;
        return Ok(Verdict::Fine);
    }
    if args.choice.json {
        let files = answer.files.iter().map(|(path, file)| {
            let lines = file.lines.iter().map(|(line, facts)| {
                let share = answer.heat.profile.as_ref().map(|_| answer.heat.of_line(path, *line));
                json!({"line": line, "share": share, "instructions": facts.instructions, "machine_instructions": facts.machine_instructions})
            });
            let state = file.source.as_ref().map(|source| source.state);
            json!({"file": file.name, "path": path, "state": state, "lines": lines.collect_vec()})
        });
        out.json(&json!({"files": files.collect_vec(), "notes": ranked().collect_vec(), "ranked": answer.worth_reading().take(RANKED).collect_vec(), "not_covered": answer.not_covered}))?;
        return Ok(Verdict::Fine);
    }
    if args.kind.is_empty() {
        ranked_list(&answer, out)?;
        answer.files.iter().try_for_each(|(path, file)| listing(&answer, path, file, out))?;
    } else {
        for note in ranked() {
            out.raw(&out.paint(&format!("{}:{}: ", note.file, note.line), Style::new().bold()))?;
            print_note(note, "    ", out)?;
        }
        if answer.notes.is_empty() && !answer.files.is_empty() {
            out.line("No line has a note of that kind.")?;
        }
    }
    out.not_covered(&answer.not_covered).map(|()| Verdict::Fine)
}

impl Choice {
    pub fn open(&self, runs: &Path) -> Result<Runs> {
        ensure!(
            self.step.is_none() || !runs.is_dir(),
            "--step is for one trace, and {} is a folder",
            runs.display()
        );
        with_progress(|job| Runs::open_trusting(runs, self.trials.trust, job))
    }
}

pub fn try_notes(
    runs: &Runs,
    answer: &mut Answer,
    wanted: impl Fn(&Note) -> bool,
    choice: &Choice,
) -> Result<()> {
    let outcome = with_progress(|job| trials::try_notes(runs, &answer.notes, wanted, choice.trials, job))?;
    outcome.conclusions.iter().for_each(|(index, conclusion)| conclusion.write_to(&mut answer.notes[*index]));
    answer.not_covered.extend(outcome.not_covered);
    Ok(())
}

/// An error if the scope's file or the function is in no trace.
pub fn read(runs: &Runs, scope: Scope, choice: &Choice) -> Result<Answer> {
    let mut answer = ask(runs, &scope, choice)?;
    let known = answer
        .files
        .values()
        .filter(|file| !file.lines.is_empty())
        .map(|file| file.name.clone())
        .collect_vec();
    let has_lines = |answer: &Answer| {
        let is_asked = |path: &str| scope.file.as_ref().is_none_or(|end| ends_with_path(path, end));
        answer
            .files
            .iter()
            .any(|(path, file)| is_asked(path) && (!file.lines.is_empty() || scope.file.is_some()))
    };
    // Whatever the user names is theirs to ask about, in a library too.
    if !has_lines(&answer) && (scope.file.is_some() || choice.function.is_some()) {
        let scope = Scope { adopts_files: true, ..scope.clone() };
        let mut adopted = ask(runs, &scope, choice)?;
        // The file may have code on other lines.
        if !has_lines(&adopted) && scope.line.is_some() {
            adopted.files = ask(runs, &Scope { line: None, ..scope }, choice)?.files;
        }
        answer = if has_lines(&adopted) { adopted } else { answer };
    }
    if let Some(end) = &scope.file {
        let real = || answer.files.iter().filter(|(path, _)| !path.contains(RUST_UNIT));
        let known =
            if known.is_empty() { real().map(|(_, file)| file.name.clone()).collect() } else { known };
        answer.files.retain(|path, _| ends_with_path(path, end));
        // A trace without lines cannot tell whether it has the file.
        let is_unknowable = known.is_empty() && answer.has_traces;
        let yours = (!known.is_empty()).then(|| format!("; yours are {}", list_some(&known, 8)));
        ensure!(
            is_unknowable || !answer.files.is_empty(),
            "no recorded code is from a file that ends with '{end}'{}{}",
            yours.unwrap_or_default(),
            answer.not_covered.iter().map(|it| format!("\nNot covered: {it}")).join("")
        );
    }
    Ok(answer)
}

fn ask(runs: &Runs, scope: &Scope, choice: &Choice) -> Result<Answer> {
    let has_function = AtomicBool::new(false);
    let answer = with_progress(|job| {
        runs.source(scope.file.as_deref(), choice.trials.trust, job, |trace: &Trace| {
            let functions = match &choice.function {
                Some(function) if runs.is_folder() => Some(find_functions(trace, function, Search::Whole)),
                function => function.as_ref().map(|function| named_functions(trace, function)).transpose()?,
            };
            has_function
                .fetch_or(functions.as_ref().is_none_or(|found| !found.is_empty()), Ordering::Relaxed);
            let run = choice
                .step
                .map(|number| trace.numbered_step(number))
                .transpose()?
                .map_or(0, |step| step.run_index);
            Ok(Some((run, Scope { functions, ..scope.clone() })))
        })
    })?;
    if let Some(function) = choice.function.as_ref().filter(|_| !has_function.into_inner()) {
        bail!(
            "no trace has a function '{function}'{}",
            with_progress(|job| runs.nearest_functions(function, job))?
        );
    }
    Ok(answer)
}

fn ranked_list(answer: &Answer, out: &mut Terminal) -> Result<()> {
    let notes = answer.worth_reading().take(RANKED).collect_vec();
    notes.first().map_or(Ok(()), |_| out.heading(&format!("{}:", answer.ranking_title())))?;
    for note in &notes {
        let share = note.share.map(|share| format!(" ({})", percent(share))).unwrap_or_default();
        out.line(&format!("  {}:{}{share}: {}", note.file, note.line, note.message))?;
    }
    notes.first().map_or(Ok(()), |_| out.line(""))
}

fn listing(answer: &Answer, path: &str, file: &FileFacts, out: &mut Terminal) -> Result<()> {
    let Annotated { heading, indent, lines } = annotate(answer, path, file, SHOWN_GAP)?;
    out.heading(&heading)?;
    for (line, notes) in lines {
        out.line(&line)?;
        for note in notes {
            out.raw(&indent)?;
            print_note(note, &format!("{indent}  "), out)?;
        }
    }
    out.line("")
}

/// Goes on with the line that has been started. `indent` stands before the others.
pub fn print_note(note: &Note, indent: &str, out: &mut Terminal) -> Result<()> {
    let colour = match note.kind {
        Kind::NotVectorized | Kind::NotInlined => AnsiColor::Red,
        Kind::Vectorized | Kind::Inlined | Kind::Unrolled => AnsiColor::Green,
        Kind::Removed | Kind::Moved | Kind::Added | Kind::Remark => AnsiColor::Cyan,
        _ => AnsiColor::Yellow,
    };
    out.raw(&out.paint(&format!("{}: ", note.kind.name()), colour.on_default()))?;
    let functions = note.functions.iter().map(|function| brief_name(function)).unique().collect_vec();
    let facts = [
        note.step.map(|step| format!("step {step}, {}", note.pass)),
        note.trace.as_ref().filter(|_| note.step.is_some()).map(|trace| format!("of {trace}")),
        Some(format!("in {}", list_some(&functions, 2))),
        (note.count > 1).then(|| format!("{} times", number(note.count))),
        note.share.filter(|share| *share >= 0.001).map(|share| format!("{} of the run", percent(share))),
        note.inferred.then(|| "inferred".into()),
    ];
    out.raw(&out.paint(&note.message, Style::new()))?;
    out.raw(
        &(out.paint(&format!(" ({})", facts.into_iter().flatten().join("; ")), Style::new().dimmed()) + "\n"),
    )?;
    note.marked_fix().map_or(Ok(()), |fix| out.line(&format!("{indent}fix: {fix}")))
}
