//! Who wrote each line of a function: the store's edits, replayed with each item's authors.

mod lineage;
mod replay;
mod source;

use anyhow::{Context, Result, ensure};

use super::author::Author;
use super::tables::Tables;
use crate::base::job::Job;
use crate::ir::side::Side;
use crate::model::store::{Entity, line_count};
use crate::model::trace::{StepRef, Trace};
pub use source::Location;

#[derive(Clone, Debug, PartialEq)]
pub struct Authors {
    pub introduced: Author,
    /// The last to change more than which values it uses.
    pub changed: Option<Author>,
    /// The last to put other values in its operands, if that came later.
    pub operands_replaced: Option<Author>,
    /// Each that put it into another block, in order.
    pub moves: Vec<Author>,
}

impl Authors {
    fn introduced_by(author: Author) -> Self {
        Self { introduced: author, changed: None, operands_replaced: None, moves: Vec::new() }
    }
}

#[derive(Debug)]
pub struct Line {
    /// Counted from 1.
    pub line: usize,
    pub text: String,
    pub authors: Authors,
    /// Its place in the source, then each call at which that was inlined.
    pub source: Vec<Location>,
}

impl Line {
    /// A name, a value, and the step that it leads to.
    pub fn facts(&self, trace: &Trace) -> Vec<(&'static str, String, Option<u32>)> {
        let Authors { introduced, changed, operands_replaced, ref moves } = self.authors;
        let authors = [
            ("Introduced by", Some(introduced)),
            ("Last changed by", changed),
            ("Operands set by", operands_replaced),
        ];
        let authors = authors.into_iter().chain(moves.iter().map(|&by| ("Moved by", Some(by))));
        let authors = authors.filter_map(|(name, by)| Some((name, by?.describe(trace), by?.step())));
        let names = std::iter::once("Source").chain(std::iter::repeat("Inlined at"));
        authors.chain(names.zip(&self.source).map(|(name, at)| (name, at.to_string(), None))).collect()
    }
}

/// One line of a function on one side of a step, or all but the blank ones. This reads the store.
pub fn blame(
    trace: &Trace,
    (step, side): (StepRef, Side),
    function: &str,
    only: Option<usize>,
    job: &Job,
) -> Result<Vec<Line>> {
    let (when, moment) = (side.name(), side.moment(&step.versions));
    step.ensure_reached(side)?;
    ensure!(
        !step.run.ir.has_machine_ir(function, &step.versions, side),
        "{function} is machine IR {when} step {}, and blame follows only IR; `find` and `history` follow both",
        step.number
    );
    let text = step.function_text(function, side)?;
    let text = text.with_context(|| format!("{function} does not exist {when} step {}", step.number))?;
    let length = text.lines().count();
    ensure!(
        only.is_none_or(|line| (1..=length).contains(&line)),
        "there is no such line: {function} has lines 1 to {length} {when} step {}",
        step.number
    );

    let (items, authors) = replay::replay(trace, step.run_index, function, moment, job)?;
    let mut tables = Tables::new(&step.run.ir, moment);
    let (mut lines, mut described) = ((1..).zip(text.lines()), Vec::new());
    for (index, (item, authors)) in items.iter().zip(&authors).enumerate() {
        let own = lines.by_ref().take(line_count(index, item));
        let wanted: Vec<_> =
            own.filter(|&(line, text)| only.map_or(!text.is_empty(), |only| only == line)).collect();
        if wanted.is_empty() {
            continue;
        }
        // A switch has a line for each case, so its place is looked up only once.
        let source = source::locations(item, &mut tables)?;
        for (line, text) in wanted {
            described.push(Line {
                line,
                text: text.into(),
                authors: authors.clone(),
                source: source.clone(),
            });
        }
    }
    Ok(described)
}

/// What `lines` of this function cannot tell, or tell only by inference.
pub fn not_covered(trace: &Trace, step: StepRef, function: &str, lines: &[Line]) -> Vec<String> {
    let mut gaps = Vec::new();
    if !step.run.notes.exact_identity {
        gaps.push(
            "This trace does not say which instruction is which, so a changed line is matched by its name, form and \
             neighbours. Its authors are inferred."
                .into(),
        );
    } else if lines.iter().any(|line| replay::is_debug_record(&line.text)) {
        gaps.push(
            "A changed debug record is matched by its form and neighbours. Its authors are inferred.".into(),
        );
    }
    let first = step.run.ir.history(&Entity::function(function)).versions().next();
    let maker = first.map(|(number, version)| Author::of(trace, step.run_index, number, version));
    if let Some(maker) = maker.filter(|&maker| maker != Author::Input) {
        gaps.push(format!(
            "The function's name dates from {}. Lines that it took over from another function count as introduced there.",
            maker.describe(trace)
        ));
    }
    gaps
}
