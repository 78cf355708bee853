//! The missed optimisations that are most worth reading.

use anyhow::Result;

use super::{Block, Request};
use crate::analysis::source::{Note, Scope};
use crate::base::job::Job;
use crate::base::table::{Column, Table};
use crate::base::text::percent;

const LISTED: usize = 10;

/// Empty without locations. A note may quote a name or two, so it counts as source.
pub fn blocks(request: &Request, job: &Job) -> Result<Vec<Block>> {
    if !request.shows_source || request.function.is_some() || request.step.is_some() {
        return Ok(Vec::new());
    }
    let answer = request
        .runs
        .source(None, false, job, |trace| Ok((!trace.recipe.no_source).then(|| (0, Scope::default()))))?;
    let row = |note: &Note| {
        let share = note.share.map(percent).into_iter();
        [format!("{}:{}", note.file, note.line)]
            .into_iter()
            .chain(share)
            .chain([note.message.clone(), note.marked_fix().unwrap_or_default()])
    };
    let share = answer.heat.profile.is_some().then(|| Column::numbers("Share"));
    let columns =
        [Column::text("Line")].into_iter().chain(share).chain(["What LLVM missed", "Fix"].map(Column::text));
    let table = Table::new(columns, answer.worth_reading().take(LISTED).map(row));
    Ok(if table.rows.is_empty() {
        Vec::new()
    } else {
        vec![Block::Heading(answer.ranking_title().into()), Block::Table(table)]
    })
}
