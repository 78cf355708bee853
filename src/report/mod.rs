//! One file about a trace or a build, for someone who has no passlens.

mod comparison;
mod fault;
mod function;
mod html;
mod markdown;
mod overview;

use std::path::Path;

use anyhow::{Result, bail};

use crate::analysis::step_diff::EntityDiff;
use crate::base::job::Job;
use crate::base::text::number;
use crate::project::Runs;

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
    /// `numbers` tells the columns that stand at the right.
    Table {
        headings: Vec<&'static str>,
        numbers: std::ops::Range<usize>,
        rows: Vec<Vec<String>>,
    },
    Code {
        language: &'static str,
        text: String,
    },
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
    let mut blocks = overview.blocks(request, chosen.map(|function| function.first()))?;
    blocks.extend(fault::blocks(request, job)?);
    if let Some(baseline) = &request.baseline {
        blocks.extend(comparison::blocks(request, baseline, job)?);
    }
    blocks.extend(function::blocks(request, chosen, job)?);
    let title = format!("passlens report on {}", overview.subject());
    Ok(match format {
        Format::Html => html::page(&title, &blocks),
        Format::Markdown => markdown::page(&title, &blocks),
    })
}
