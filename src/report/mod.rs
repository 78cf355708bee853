//! One file about a trace or a build, for someone who has no passlens.

mod advice;
mod comparison;
mod fault;
mod function;
mod html;
mod markdown;
mod overview;
mod size;

use std::path::Path;

use anyhow::{Result, bail, ensure};

use crate::analysis::step_diff::EntityDiff;
use crate::base::job::Job;
use crate::base::table::{Column, Table};
use crate::base::text::{count, number};
use crate::model::file::REPORT_TITLE;
use crate::project::Runs;

const MODULE_LINES: usize = 5000;

#[derive(Clone, Copy)]
pub enum Format {
    Html,
    Markdown,
}

impl Format {
    pub fn of_name(path: &Path) -> Result<Self> {
        match path.extension().map(|extension| extension.to_string_lossy().to_lowercase()).as_deref() {
            Some("html" | "htm") => Ok(Self::Html),
            Some("md" | "markdown") => Ok(Self::Markdown),
            _ => bail!("cannot write a report to {}: end the name with .html or .md", path.display()),
        }
    }
}

pub struct Request {
    pub runs: Runs,
    /// As the user named it.
    pub function: Option<String>,
    pub step: Option<u32>,
    /// The left side of a comparison.
    pub baseline: Option<Runs>,
    pub shows_source: bool,
    /// Whether a fault of a stranger's trace may be reduced, which runs its plugins.
    pub trusted: bool,
}

/// All text is plain. Only the writers know their formats' escapes.
enum Block {
    Heading(String),
    Paragraph(String),
    Table(Table),
    Code {
        language: &'static str,
        text: String,
    },
    /// IR that is to be run.
    Module(String),
    Diff(Box<EntityDiff>),
    /// A picture, and the same as text.
    Figure {
        svg: String,
        text: String,
    },
    /// It starts out closed.
    Fold(String, Vec<Block>),
}

impl Block {
    fn code(language: &'static str, text: impl Into<String>) -> Self {
        Self::Code { language, text: text.into() }
    }

    /// Fails if it is too large. `command` is the one that writes it to a file.
    fn module(text: String, command: &str) -> Result<Self> {
        let lines = text.lines().count();
        let size = format!("{} and {}", count(lines, "line"), count(text.len(), "byte"));
        ensure!(
            lines <= MODULE_LINES && text.len() <= size::MODULE,
            "it has {size}. `passlens {command}` writes it to a file"
        );
        Ok(Self::Module(text))
    }

    fn diff(diff: EntityDiff) -> Self {
        diff.why_empty().map_or(Self::Diff(diff.into()), |reason| Self::Paragraph(reason.into()))
    }

    /// What a list that is cut after `shown` items leaves out.
    fn rest(all: usize, shown: usize, nouns: &str) -> Option<Self> {
        (all > shown).then(|| {
            Self::Paragraph(format!("This shows the first {} of {} {nouns}.", number(shown), number(all)))
        })
    }
}

pub fn write(request: &Request, format: Format, job: &Job) -> Result<String> {
    let overview = overview::Overview::read(request, job)?;
    let chosen = function::choose(request, &overview.build)?;
    let fault = fault::blocks(request, job)?;
    let mut blocks = advice::blocks(request, job)?;
    blocks.extend(contents(request, chosen.is_some(), !fault.is_empty(), !blocks.is_empty()));
    blocks.extend(overview.blocks(request, chosen, job)?);
    blocks.extend(fault);
    if let Some(baseline) = &request.baseline {
        blocks.extend(comparison::blocks(request, baseline, job)?);
    }
    blocks.extend(function::blocks(request, chosen, job)?);
    let (title, share) = (format!("{REPORT_TITLE} {}", overview.subject(chosen)), size::share(&blocks));
    Ok(match format {
        Format::Html => html::page(&title, &blocks, share),
        Format::Markdown => markdown::page(&title, &blocks, share),
    })
}

/// What the sender hands on with it.
fn contents(request: &Request, has_function: bool, has_fault: bool, has_advice: bool) -> Vec<Block> {
    let parts = [
        (has_advice, "Missed optimisations", "Their files, lines and causes, with the names of functions"),
        (true, "Commands", "Their flags and paths. Of a -D option, it has only the name or a number"),
        (true, "Findings", "With what passes and the verifier said, but not the output of a failed command"),
        (true, "Pipeline", "The names of passes and plugins"),
        (!has_function, "Functions", "The names and sizes of those that took the most time"),
        (has_fault, "Reduced module", "The IR that the fault needs"),
        (
            request.baseline.is_some(),
            "Comparison",
            "The names of changed functions, and remarks and final IR of up to three",
        ),
        (request.step.is_some(), "Step", "The IR that it changed"),
        (has_function && request.shows_source, "Source", "The lines that the function has code of"),
        (has_function, "Function", "Its IR at each change, with the code that was inlined into it"),
        (
            has_function,
            "Reproducer",
            "The IR of the function and its callees, with the constants and debug info that those use",
        ),
    ];
    let rows =
        parts.into_iter().filter(|(has, ..)| *has).map(|(_, part, what)| vec![part.into(), what.into()]);
    vec![
        Block::Heading("What this report holds".into()),
        Block::Table(Table::new(["Part", "Holds"].map(Column::text), rows)),
    ]
}
