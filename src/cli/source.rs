//! `passlens source`

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, bail, ensure};
use clap::builder::styling::{AnsiColor, Style};
use itertools::Itertools;
use serde_json::json;

use super::output::{Terminal, Verdict, with_progress};
use super::steps::named_functions;
use crate::analysis::locations::RUST_UNIT;
use crate::analysis::navigate::{Search, find_functions};
use crate::analysis::source::{self, Answer, FileFacts, Kind, Note, Parts, Scope, ends_with_path};
use crate::base::text::{list_some, number};
use crate::ir::Listing;
use crate::ir::demangle::brief_name;
use crate::model::trace::Trace;
use crate::project::Runs;

/// A longer stretch of lines without code is left out.
const SHOWN_GAP: u32 = 3;

#[derive(clap::Args)]
pub struct Args {
    /// A trace, or a folder of traces
    runs: PathBuf,
    /// Only this file. The end of its path is enough
    file: Option<String>,
    /// List only the notes of this kind, the minor ones too; repeatable
    #[arg(long, value_name = "K")]
    kind: Vec<Kind>,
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
    /// Print only JSON
    #[arg(long)]
    pub json: bool,
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    let is_named = args.file.is_some() || args.choice.function.is_some();
    let mut answer = read(&args.runs, Scope { file: args.file, ..Scope::default() }, &args.choice)?;
    answer.files.retain(|_, file| !file.lines.is_empty());
    answer.notes.retain(|note| args.kind.is_empty() || args.kind.contains(&note.kind));
    answer.not_covered.extend(answer.files.values().filter_map(FileFacts::absence));
    if answer.files.is_empty() && !answer.lacks_locations {
        let advice = if is_named { "" } else { " For a library's code, name its file or its function." };
        answer.not_covered.insert(0, format!("No recorded instruction is from a line of yours.{advice}"));
    }
    // Checks in loops come before the others.
    let ranked =
        || answer.notes.iter().sorted_by_key(|note| note.kind == Kind::CheckRemains && !note.in_loop);
    if args.choice.json {
        let files = answer.files.iter().map(|(path, file)| {
            let lines = file.lines.iter().map(|(line, facts)| {
                json!({"line": line, "instructions": facts.instructions, "machine_instructions": facts.machine_instructions})
            });
            let state = file.source.as_ref().map(|source| source.state);
            json!({"file": file.name, "path": path, "state": state, "lines": lines.collect_vec()})
        });
        out.json(&json!({"files": files.collect_vec(), "notes": ranked().collect_vec(), "not_covered": answer.not_covered}))?;
        return Ok(Verdict::Fine);
    }
    if args.kind.is_empty() {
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

/// An error if the scope's file or the function is in no trace.
pub fn read(runs: &Path, scope: Scope, choice: &Choice) -> Result<Answer> {
    ensure!(
        choice.step.is_none() || !runs.is_dir(),
        "--step is for one trace, and {} is a folder",
        runs.display()
    );
    let opened = Runs::open(runs)?;
    let mut answer = ask(&opened, &scope, choice)?;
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
        let mut adopted = ask(&opened, &scope, choice)?;
        // The file may have code on other lines.
        if !has_lines(&adopted) && scope.line.is_some() {
            adopted.files = ask(&opened, &Scope { line: None, ..scope }, choice)?.files;
        }
        answer = if has_lines(&adopted) { adopted } else { answer };
    }
    if let Some(end) = &scope.file {
        let real = || answer.files.iter().filter(|(path, _)| !path.contains(RUST_UNIT));
        let known =
            if known.is_empty() { real().map(|(_, file)| file.name.clone()).collect() } else { known };
        answer.files.retain(|path, _| ends_with_path(path, end));
        let is_known = known.is_empty() || !answer.files.is_empty();
        ensure!(
            is_known,
            "no recorded code is from a file that ends with '{end}'; yours are {}",
            list_some(&known, 8)
        );
    }
    Ok(answer)
}

fn ask(runs: &Runs, scope: &Scope, choice: &Choice) -> Result<Answer> {
    let has_function = AtomicBool::new(false);
    let answers = with_progress(|job| {
        runs.ask(job, |trace: &Trace, name| {
            let functions = match &choice.function {
                Some(function) if name.is_some() => Some(find_functions(trace, function, Search::Whole)),
                function => function.as_ref().map(|function| named_functions(trace, function)).transpose()?,
            };
            has_function
                .fetch_or(functions.as_ref().is_none_or(|found| !found.is_empty()), Ordering::Relaxed);
            let run = choice
                .step
                .map(|number| trace.numbered_step(number))
                .transpose()?
                .map_or(0, |step| step.run_index);
            let mut parts = source::read(trace, run, name, &Scope { functions, ..scope.clone() }, job)?;
            parts.detach().map(|()| parts)
        })
    })?;
    if let Some(function) = choice.function.as_ref().filter(|_| !has_function.into_inner()) {
        bail!(
            "no trace has a function '{function}'{}",
            with_progress(|job| runs.nearest_functions(function, job))?
        );
    }
    let mut parts = Parts::default();
    answers.all.into_iter().for_each(|other| parts.append(other));
    answers.not_covered.into_iter().for_each(|sentence| parts.add_gap(sentence));
    Ok(parts.finish())
}

fn listing(answer: &Answer, path: &str, file: &FileFacts, out: &mut Terminal) -> Result<()> {
    let notes = answer
        .notes
        .iter()
        .filter(|note| *note.path == *path && !note.minor)
        .into_group_map_by(|note| note.line);
    let (text, mut last): (Listing, Option<u32>) = (file.text()?, None);
    let asm = |cell: String| if answer.has_machine_code { format!(" {cell:>5}") } else { String::new() };
    let row = |line: &str, ir: &str, machine: String, text: &str| {
        format!("{line:>6} {ir:>5}{}  {text}", asm(machine))
    };
    out.heading(&row("line", "IR", "asm".into(), &file.name))?;
    let lines = file.lines.keys().chain(notes.keys()).copied().sorted().dedup();
    for wanted in lines {
        let first =
            last.map(|last| last + 1).filter(|next| wanted - next <= SHOWN_GAP && text.line_count() > 0);
        if first.is_none() && last.is_some() && text.line_count() > 0 {
            out.line(row("⋮", "", String::new(), "").trim_end())?;
        }
        for line in first.unwrap_or(wanted)..=wanted {
            let counts = file
                .lines
                .get(&line)
                .map(|facts| [facts.instructions, facts.machine_instructions].map(number));
            let [ir, machine] = counts.unwrap_or_default();
            out.line(
                row(&line.to_string(), &ir, machine, text.get(line as usize - 1).unwrap_or_default())
                    .trim_end(),
            )?;
        }
        let indent = row("", "", String::new(), "  ");
        for note in notes.get(&wanted).into_iter().flatten().sorted_by_key(|note| note.kind) {
            out.raw(&indent)?;
            print_note(note, &format!("{indent}  "), out)?;
        }
        last = Some(wanted);
    }
    out.line("")
}

/// Goes on with the line that has been started. `indent` stands before the others.
pub fn print_note(note: &Note, indent: &str, out: &mut Terminal) -> Result<()> {
    let colour = match note.kind {
        Kind::NotVectorized | Kind::NotInlined => AnsiColor::Red,
        Kind::CheckRemains | Kind::VariableLost | Kind::LocationLost => AnsiColor::Yellow,
        Kind::Vectorized | Kind::Inlined | Kind::Unrolled => AnsiColor::Green,
        Kind::Removed | Kind::Moved | Kind::Added | Kind::Remark => AnsiColor::Cyan,
    };
    out.raw(&out.paint(&format!("{}: ", note.kind.name()), colour.on_default()))?;
    let functions = note.functions.iter().map(|function| brief_name(function)).unique().collect_vec();
    let facts = [
        note.step.map(|step| format!("step {step}, {}", note.pass)),
        note.trace.as_ref().filter(|_| note.step.is_some()).map(|trace| format!("of {trace}")),
        Some(format!("in {}", list_some(&functions, 2))),
        (note.count > 1).then(|| format!("{} times", number(note.count))),
        note.inferred.then(|| "inferred".into()),
    ];
    out.raw(&out.paint(&note.message, Style::new()))?;
    out.raw(
        &(out.paint(&format!(" ({})", facts.into_iter().flatten().join("; ")), Style::new().dimmed()) + "\n"),
    )?;
    if note.fix.is_empty() { Ok(()) } else { out.line(&format!("{indent}fix: {}", note.fix)) }
}
