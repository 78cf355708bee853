//! The steps at which some text appears in the IR or disappears from it.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::author::Author;
use super::step_diff::title;
use crate::base::job::{Cancelled, Job};
use crate::base::text::count;
use crate::ir::mlir::Item;
use crate::model::store::{Effect, Entity, EntityKind, IrStore, Replay, Version};
use crate::model::trace::Trace;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    /// The run's input has it.
    Present,
    Appears,
    Disappears,
}

/// A function, global or table gained its first line with the text, or lost its last.
#[derive(Debug, Serialize)]
pub struct Occurrence {
    pub event: Event,
    pub run: usize,
    #[serde(flatten)]
    pub author: Author,
    #[serde(flatten)]
    pub entity: Entity,
    /// How many lines have the text; or had, if it disappears.
    pub lines: usize,
}

impl Occurrence {
    /// `appears in @parse (2 lines)`.
    pub fn describe(&self) -> String {
        let verb = match self.event {
            Event::Present => "is in",
            Event::Appears => "appears in",
            Event::Disappears => "disappears from",
        };
        format!("{verb} {} ({})", title(&self.entity), count(self.lines, "line"))
    }
}

pub fn check_text(text: &str) -> Result<&str> {
    let text = text.trim();
    ensure!(!text.is_empty(), "there is no text to find");
    ensure!(!text.contains('\n'), "the text to find must be on one line");
    Ok(text)
}

/// In the order of the steps. With `functions`, only in those. This reads the store.
pub fn find(trace: &Trace, text: &str, functions: &[String], job: &Job) -> Result<Vec<Occurrence>> {
    let pattern = Pattern::new(check_text(text)?);
    let is_wanted = |entity: &Entity| match functions {
        [] => entity.kind != EntityKind::Order,
        named => entity.is_code() && named.contains(&entity.name),
    };
    let has_text =
        |store: &IrStore| store.entities().iter().any(|it| is_wanted(it) && !store.history(it).lacks_text());
    ensure!(
        trace.runs.iter().any(|run| has_text(&run.ir)),
        "the IR to search was not recorded: see --no-ir and --only-function"
    );
    let mut sightings = Vec::new();
    for (run, store) in trace.runs.iter().map(|run| &run.ir).enumerate() {
        let matches = |item: &str| match store.is_mlir() {
            true => Item(item).held_symbol().is_none() && pattern.is_in(Item(item).text(), ""),
            false => pattern.is_in(item, "#"),
        };
        let is_wanted =
            |entity: &Entity| is_wanted(entity) && !(store.is_mlir() && entity.kind == EntityKind::Metadata);
        for change in count_changes(store, is_wanted, matches, job)? {
            let author = Author::of(trace, run, change.number, &change.version);
            let (event, lines) = match (change.before, change.after) {
                // Another loop, or the tables of another dump, have only come into a log's view.
                _ if matches!(author, Author::Unseen(_)) && change.version.effect == Effect::Bookkeeping => {
                    continue;
                }
                (0, lines) if author == Author::Input => (Event::Present, lines),
                (0, lines) => (Event::Appears, lines),
                (lines, 0) => (Event::Disappears, lines),
                _ => continue,
            };
            sightings.push(Occurrence { event, run, author, entity: change.entity.clone(), lines });
        }
    }
    Ok(sightings)
}

/// A version that has more or fewer matching items than the one before it.
pub(super) struct CountChange<'a> {
    pub number: u32,
    pub version: Version,
    pub entity: &'a Entity,
    pub before: usize,
    pub after: usize,
}

pub(super) fn count_changes<'a>(
    store: &'a IrStore,
    is_wanted: impl Fn(&Entity) -> bool,
    matches: impl Fn(&str) -> bool,
    job: &Job,
) -> Result<Vec<CountChange<'a>>> {
    let start = |entity| (is_wanted(entity) && !store.history(entity).lacks_text()).then(Default::default);
    let mut replays: Vec<Option<(Replay<bool>, usize)>> = store.entities().iter().map(start).collect();
    let mut changes = Vec::new();
    for (number, &version) in store.versions() {
        let Some((replay, count)) = &mut replays[version.entity as usize] else { continue };
        ensure!(!job.is_cancelled(), Cancelled);
        replay.apply(store.edits_of(number)?, |item| Ok(matches(&item)))?;
        let (change, before) = (replay.change(), *count);
        *count = before + change.gained().filter(|it| **it).count() - change.lost().filter(|it| **it).count();
        if *count != before {
            let entity = &store.entities()[version.entity as usize];
            changes.push(CountChange { number, version, entity, before, after: *count });
        }
    }
    Ok(changes)
}

/// Text in which `%5` and `@5` stand for any unnamed value, since those numbers shift at each step.
struct Pattern<'a> {
    text: &'a str,
    general: String,
    /// What every matching item holds as it is.
    longest_piece: String,
}

const ANY_NUMBER: char = '\0';

impl<'a> Pattern<'a> {
    fn new(text: &'a str) -> Self {
        let general = without_numbers(text, "");
        let longest_piece =
            general.split(ANY_NUMBER).max_by_key(|piece| piece.len()).unwrap_or_default().into();
        Self { text, general, longest_piece }
    }

    fn is_in(&self, item: &str, mark: &str) -> bool {
        item.contains(&self.longest_piece) && {
            let item = without_numbers(item, mark);
            item.contains(&self.general) || item.contains(self.text)
        }
    }
}

/// `mark` stands between the sigil and the digits.
fn without_numbers(text: &str, mark: &str) -> String {
    let mut pieces = text.split_inclusive(['%', '@']);
    let mut general = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.strip_prefix(mark).filter(|rest| rest.starts_with(|c: char| c.is_ascii_digit())) {
            Some(rest) => {
                general.push(ANY_NUMBER);
                general += rest.trim_start_matches(|c: char| c.is_ascii_digit());
            }
            None => general += piece,
        }
    }
    general
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_stands_for_any_unnamed_value_and_lasting_numbers_are_not_text() {
        let item = "  %#71 = shl i32 %#2, 3";
        for (text, expected) in
            [("%9 = shl i32 %0, 3", true), ("i32 %0, 4", false), ("71", false), ("%x", false)]
        {
            assert_eq!(Pattern::new(text).is_in(item, "#"), expected, "{text}");
        }
        assert!(Pattern::new("%5d").is_in("@s = constant c\"%5d\"", "#"));
    }

    #[test]
    #[cfg(feature = "gui")]
    fn a_cancelled_search_stops() {
        let job = Job::silent();
        let trace = crate::gui::state::examples::bundled_trace().unwrap();
        assert!(!find(&trace, "phi", &[], &job).unwrap().is_empty());
        job.cancel();
        assert!(find(&trace, "phi", &[], &job).unwrap_err().is::<Cancelled>());
    }
}
