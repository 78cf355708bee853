//! Who wrote each line of a function: the store's edits, replayed with each item's authors.

mod earlier_run;
mod mlir;
mod replay;

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::author::Author;
use super::locations::{Location, Locations, NO_LOCATIONS};
use crate::base::job::Job;
use crate::ir::instruction::Instruction;
use crate::ir::machine;
use crate::ir::side::Side;
use crate::model::store::{Entity, EntityKind, line_count};
use crate::model::trace::{StepRef, Trace};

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
    pub source: Option<Arc<Location>>,
    /// For machine IR: the instructions of the IR that have its location, and their authors.
    pub lowered_from: Vec<(String, Authors)>,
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
        let places = names.zip(self.chain()).map(|(name, at)| (name, at.to_string(), None));
        let origins = self.lowered_from.iter().map(|(text, Authors { introduced, .. })| {
            (
                "Lowered from",
                format!("{text}, introduced by {}", introduced.describe(trace)),
                introduced.step(),
            )
        });
        authors.chain(origins).chain(places).collect()
    }

    /// Its place in the source, then each call at which that was inlined.
    pub fn chain(&self) -> impl Iterator<Item = &Location> {
        self.source.iter().flat_map(|at| at.chain())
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
    let is_machine = step.run.ir.has_machine_ir(function, &step.versions, side);
    let text = match is_machine {
        true => step.run.ir.lowest_text(function, &step.versions, side)?,
        false => step.function_text(function, side)?,
    };
    let text = text.with_context(|| format!("{function} does not exist {when} step {}", step.number))?;
    let length = text.lines().count();
    ensure!(
        only.is_none_or(|line| (1..=length).contains(&line)),
        "there is no such line: {function} has lines 1 to {length} {when} step {}",
        step.number
    );

    let kind = if is_machine { EntityKind::MachineFunction } else { EntityKind::Function };
    let (items, authors) =
        replay::replay(trace, step.run_index, &Entity { kind, name: function.into() }, moment, job)?;
    let mut locations = Locations::at(step.run, moment);
    let origins = if is_machine { by_location(trace, step, function, moment, job)? } else { HashMap::new() };
    let (mut lines, mut described) = ((1..).zip(text.lines()), Vec::new());
    for (index, (item, authors)) in items.iter().zip(&authors).enumerate() {
        let own =
            lines.by_ref().take(if is_machine || step.run.is_mlir() { 1 } else { line_count(index, item) });
        let wanted: Vec<_> =
            own.filter(|&(line, text)| only.map_or(!text.is_empty(), |only| only == line)).collect();
        if wanted.is_empty() {
            continue;
        }
        // A switch has a line for each case, so its place is looked up only once.
        let source = if Instruction(item).is_in_block() || index == 0 && !is_machine {
            locations.of_item(item)?
        } else {
            None
        };
        let lowered_from = machine::location_number(item).and_then(|node| origins.get(&node));
        for (line, text) in wanted {
            described.push(Line {
                line,
                text: text.into(),
                authors: authors.clone(),
                source: source.clone(),
                lowered_from: lowered_from.cloned().unwrap_or_default(),
            });
        }
    }
    Ok(described)
}

/// The function's instructions in the IR and their authors, by the node of their location.
fn by_location(
    trace: &Trace,
    step: StepRef,
    function: &str,
    moment: u32,
    job: &Job,
) -> Result<HashMap<u32, Vec<(String, Authors)>>> {
    let (items, authors) = replay::replay(trace, step.run_index, &Entity::function(function), moment, job)?;
    let items: Vec<&str> = items.iter().map(|item| &**item).collect();
    let bare: Vec<&str> = items.iter().map(|item| Instruction(item).bare()).collect();
    let mut all = HashMap::<u32, Vec<_>>::new();
    for ((item, text), authors) in items.iter().zip(step.run.ir.printed(&bare, &items, moment)?).zip(authors)
    {
        if let Some(node) = Instruction(item).location().filter(|_| Instruction(item).is_code()) {
            all.entry(node).or_default().push((text, authors));
        }
    }
    Ok(all)
}

/// What `lines` of this function cannot tell, or tell only by inference.
pub fn not_covered(trace: &Trace, step: StepRef, function: &str, lines: &[Line]) -> Vec<String> {
    let mut gaps = Vec::new();
    if step.run.is_mlir() && !step.run.is_imported() {
        gaps.push(
            "An operation is known by its address, name and location, so one that gets another location counts as new. \
             Only a move into or out of a region counts as one.".into(),
        );
    } else if !step.run.notes.exact_identity {
        gaps.push(
            "This trace does not say which instruction is which, so a changed line is matched by its name, form and \
             neighbours. Its authors are inferred."
                .into(),
        );
    } else if step.run.ir.has_machine_ir(function, &step.versions, Side::After) {
        gaps.push(
            "A machine instruction is matched by its text, opcode and neighbours, and with the IR by its location. \
             Its authors are inferred."
                .into(),
        );
    } else if lines.iter().any(|line| Instruction(&line.text).is_debug_record()) {
        gaps.push(
            "A changed debug record is matched by its form and neighbours. Its authors are inferred.".into(),
        );
    }
    let is_earlier =
        |author: Author| author.step().is_some_and(|number| number < trace.first_step_of(step.run_index));
    let mut all =
        lines.iter().flat_map(|line| line.lowered_from.iter().map(|(_, it)| it).chain([&line.authors]));
    if all.any(|authors| is_earlier(authors.introduced) || authors.changed.is_some_and(is_earlier)) {
        gaps.push("From one run to the next, instructions are matched by their order. The earlier run's steps are inferred.".into());
    }
    if lines.len() > 1 && lines.iter().all(|line| line.source.is_none()) && trace.log.is_none() {
        gaps.push(NO_LOCATIONS.into());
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
