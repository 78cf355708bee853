//! What the commands share to talk to a terminal: results, findings and progress.

mod destination;

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::builder::styling::{AnsiColor, Style};
use serde::Serialize;

use super::progress::write_file;
pub use super::progress::{open_runs, open_trace, open_trace_with, with_progress};
use crate::analysis::diagnose::has_error;
use crate::base::text::{one_line, printable, printable_json};
use crate::llvm::toolchain::process::Ending;
use crate::model::file::{self, Contents, Form};
use crate::model::finding::{Finding, Place, Severity};
use crate::model::recipe::Recipe;
use crate::model::trace::{Status, Trace};
use crate::record::{self, Goal};
pub use destination::{
    Reserved, check_beside_recipe, check_not_named, check_output, check_recording_output, check_trace_output,
};

/// How a command that did its job ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Fine,
    /// It found an error, or a difference.
    Faulty,
    /// It ran the user's command, which ended so.
    AsCommand(Ending),
}

impl Verdict {
    pub fn of(findings: &[Finding]) -> Self {
        if has_error(findings) { Self::Faulty } else { Self::Fine }
    }
}

/// Standard output, as a rule.
pub struct Terminal {
    out: BufWriter<Box<dyn Write>>,
    pub colour: bool,
}

impl Terminal {
    pub fn new() -> Self {
        Self::on(io::stdout())
    }

    pub fn on_errors() -> Self {
        Self::on(io::stderr())
    }

    #[cfg(test)]
    pub fn unseen() -> Self {
        Self { out: BufWriter::new(Box::new(io::sink())), colour: true }
    }

    fn on(stream: impl Write + IsTerminal + 'static) -> Self {
        let colour =
            stream.is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Self { out: BufWriter::new(Box::new(stream)), colour }
    }

    /// Writes a line in which users' text can neither control the terminal nor start another line.
    /// Newlines before it are blank lines.
    pub fn line(&mut self, text: &str) -> Result<()> {
        let (blank, text) = text.split_at(text.len() - text.trim_start_matches('\n').len());
        Ok(writeln!(self.out, "{blank}{}", one_line(text))?)
    }

    /// As [`Self::line`], in bold.
    pub fn heading(&mut self, text: &str) -> Result<()> {
        let (blank, text) = text.split_at(text.len() - text.trim_start_matches('\n').len());
        self.raw(&format!("{blank}{}\n", self.paint(text, Style::new().bold())))
    }

    /// Writes prose, whose further lines are indented.
    pub fn paragraph(&mut self, text: &str) -> Result<()> {
        Ok(writeln!(self.out, "{}", printable(text).replace('\n', "\n  "))?)
    }

    /// Writes text as it is. It must come from [`Self::paint`], or be made printable otherwise.
    pub fn raw(&mut self, text: &str) -> Result<()> {
        Ok(self.out.write_all(text.as_bytes())?)
    }

    /// `text` as one printable line, in `style` if there is colour.
    pub fn paint(&self, text: &str, style: Style) -> String {
        let text = one_line(text);
        if self.colour { format!("{style}{text}{style:#}") } else { text.into_owned() }
    }

    pub fn json(&mut self, value: &impl Serialize) -> Result<()> {
        Ok(writeln!(self.out, "{}", printable_json(&serde_json::to_string_pretty(value)?))?)
    }

    /// One value on one line.
    pub fn json_line(&mut self, value: &impl Serialize) -> Result<()> {
        Ok(writeln!(self.out, "{}", printable_json(&serde_json::to_string(value)?))?)
    }

    pub fn findings(&mut self, findings: &[Finding]) -> Result<()> {
        for finding in findings {
            let colour = match finding.severity {
                Severity::Error => AnsiColor::Red,
                Severity::Warning => AnsiColor::Yellow,
                Severity::Note => AnsiColor::Cyan,
            };
            let label = self
                .paint(&format!("{}[{}]", finding.severity.name(), finding.code), colour.on_default().bold());
            self.raw(&format!("\n{label}: "))?;
            self.paragraph(&finding.message)?;
            if let Some(Place::Step(number)) = finding.place {
                self.line(&format!("  at step {number}"))?;
            }
            finding
                .evidence
                .iter()
                .flat_map(|text| text.split('\n'))
                .try_for_each(|line| self.line(&format!("  | {line}")))?;
            self.paragraph(&format!("  fix: {}", finding.fix))?;
        }
        Ok(())
    }

    pub fn patch(&mut self, patch: &str, indent: &str) -> Result<()> {
        for line in patch.lines() {
            let colours = [('+', AnsiColor::Green), ('-', AnsiColor::Red)];
            let colour = colours.into_iter().find(|(sign, _)| line.starts_with(*sign));
            self.raw(&format!(
                "{indent}{}\n",
                self.paint(line, colour.map_or(Style::new(), |(_, it)| it.on_default()))
            ))?;
        }
        Ok(())
    }

    /// What an answer leaves out.
    pub fn not_covered(&mut self, sentences: &[String]) -> Result<()> {
        sentences.iter().try_for_each(|sentence| self.paragraph(&format!("Not covered: {sentence}")))
    }

    pub fn flush(&mut self) -> Result<()> {
        Ok(self.out.flush()?)
    }
}

/// Writes a line to standard error. There is nobody to tell if that fails.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(text));
}

/// Records with a progress bar, says which LLVM was chosen, and passes on what the tools printed.
pub fn record(recipe: &Recipe, goal: Goal) -> Result<Trace> {
    let trace = with_progress(|job| record::record(recipe, goal, job))?;
    // A command chooses for itself.
    let was_chosen = trace.commands.iter().all(|command| command.work.is_none_or(|work| work.way.is_none()));
    if let (None, Some(llvm), true) = (&recipe.llvm, &trace.llvm, was_chosen) {
        note(&format!("Using LLVM {} in {}", llvm.version, llvm.prefix.display()));
    }
    if trace.status == Status::Complete {
        let commands = trace.runs.iter().filter_map(|run| trace.commands.get(run.command?));
        commands
            .filter(|command| !command.messages.is_empty())
            .for_each(|command| note(command.messages.trim_end()));
    }
    Ok(trace)
}

/// Writes the trace in the form that its name asks for. Returns where it is.
pub fn save(trace: &Trace, path: &Path) -> Result<PathBuf> {
    let place = place_of(trace, path);
    Contents::trace_named(path).check_replaceable(&place)?;
    write_file(&place, |out| file::write(trace, Form::of_name(path), out))?;
    warn_of_name(&place, Contents::trace_named(path));
    if place != path {
        note(&format!("{} stays as it was; the steps so far are in {}", path.display(), place.display()));
    }
    Ok(place)
}

/// Says so if the name of a file that was written suggests another format.
pub fn warn_of_name(path: &Path, contents: Contents) {
    if let Some(warning) = contents.name_warning(path) {
        note(&format!("passlens: warning: {warning}"));
    }
}

/// What an interrupted run has so far never replaces an older trace: `run.json` gets a `run.partial.json`.
pub fn place_of(trace: &Trace, path: &Path) -> PathBuf {
    if trace.status != Status::Cancelled || !path.is_file() {
        return path.into();
    }
    path.with_extension("partial").with_added_extension(path.extension().unwrap_or_default())
}

/// A cancelled job was not done, whatever it has saved.
pub fn verdict(trace: &Trace) -> Result<Verdict> {
    ensure!(trace.status != Status::Cancelled, "cancelled");
    Ok(Verdict::of(&trace.findings))
}
