//! Who wrote each line of a function: the store's edits, replayed with each item's authors.

mod lineage;
mod source;

use anyhow::{Context, Result, ensure};

use super::author::Author;
use super::tables::Tables;
use crate::job::{Cancelled, Job};
use crate::trace::store::{Edit, Effect, Entity, Side, line_count};
use crate::trace::{StepRef, Trace};
pub use source::Location;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Authors {
    pub introduced: Author,
    /// The last to change more than which values it uses.
    pub changed: Option<Author>,
    /// The last to put other values in its operands, if that came later.
    pub operands_replaced: Option<Author>,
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
        let Authors { introduced, changed, operands_replaced } = self.authors;
        let authors = [
            ("Introduced by", Some(introduced)),
            ("Last changed by", changed),
            ("Operands set by", operands_replaced),
        ];
        let authors =
            authors.into_iter().filter_map(|(name, by)| Some((name, by?.describe(trace), by?.step())));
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

    let (items, authors) = replay(trace, step.run_index, function, moment, job)?;
    let owners = items.iter().zip(authors).enumerate();
    let owners = owners.flat_map(|(index, owner)| std::iter::repeat_n(owner, line_count(index, owner.0)));
    let mut tables = Tables::new(&step.run.ir, moment);
    let lines = (1..).zip(text.lines()).zip(owners);
    let wanted = lines.filter(|&((line, text), _)| only.map_or(!text.is_empty(), |only| only == line));
    let described = wanted.map(|((line, text), (item, authors))| {
        Ok(Line { line, text: text.into(), authors, source: source::locations(item, &mut tables)? })
    });
    described.collect()
}

type Item = std::rc::Rc<str>;

fn replay(
    trace: &Trace,
    run: usize,
    function: &str,
    moment: u32,
    job: &Job,
) -> Result<(Vec<Item>, Vec<Authors>)> {
    let (store, entity) = (&trace.runs[run].ir, Entity::function(function));
    let (mut items, mut authors) = (Vec::<Item>::new(), Vec::<Authors>::new());
    for (number, version) in store.versions_of(&entity).take_while(|&(number, _)| number < moment) {
        ensure!(!job.is_cancelled(), Cancelled);
        let (mut next, mut parents) = (Vec::new(), Vec::new());
        for edit in store.edits_of(number)? {
            match edit {
                Edit::Add(text) => {
                    next.push(text.into());
                    parents.push(None);
                }
                Edit::Keep { start, count } => {
                    let kept = start as usize..start as usize + count as usize;
                    next.extend_from_slice(items.get(kept.clone()).context("the trace's IR is damaged")?);
                    parents.extend(kept.map(Some));
                }
            }
        }
        // Bookkeeping reads the same on both sides.
        if version.effect != Effect::Bookkeeping || next.len() != items.len() {
            lineage::complete(&items, &next, &mut parents);
            let author = Author::of(trace, run, number, version);
            let inherit = |(item, parent): (&Item, Option<usize>)| match parent {
                None => Authors { introduced: author, changed: None, operands_replaced: None },
                Some(old) if Item::ptr_eq(&items[old], item) || items[old] == *item => authors[old],
                Some(old) if lineage::shape(&items[old]) == lineage::shape(item) => {
                    Authors { operands_replaced: Some(author), ..authors[old] }
                }
                Some(old) => Authors { changed: Some(author), operands_replaced: None, ..authors[old] },
            };
            authors = next.iter().zip(parents).map(inherit).collect();
        }
        items = next;
    }
    Ok((items, authors))
}
