//! What became of every line, arranged for drawing. It is read off the window's thread.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use super::Place;
use crate::analysis::locations::NO_LOCATIONS;
use crate::analysis::source::{self, Answer, Kind, Note, Scope, ends_with_path};
use crate::base::job::Job;
use crate::gui::state::wording::for_window;
use crate::model::trace::Trace;

pub const RECORD_AGAIN: &str = "This trace has no source locations.";

pub struct Overview {
    pub answer: Answer,
    /// The indices of each line's notes that are not minor, the weightiest first.
    marks: BTreeMap<Place, Vec<usize>>,
    /// The indices of the notes on what LLVM left undone, the weightiest first.
    pub misses: Vec<usize>,
    /// Of all the marks.
    pub kinds: Vec<Kind>,
}

impl Overview {
    pub fn read(trace: &Trace, run: usize, job: &Job) -> Result<Self> {
        let mut answer = source::read(trace, run, None, &Scope::default(), job)?.finish();
        answer.files.retain(|_, file| !file.lines.is_empty());
        answer.notes.retain(|note| !note.minor);
        let ranked = (0..answer.notes.len()).sorted_by(|&a, &b| {
            let [a, b] = [a, b].map(|index| &answer.notes[index]);
            b.worth().total_cmp(&a.worth()).then((!a.in_loop, a.kind).cmp(&(!b.in_loop, b.kind)))
        });
        let (mut marks, mut misses) = (BTreeMap::<Place, Vec<usize>>::new(), Vec::new());
        for index in ranked {
            marks.entry(place_of(&answer.notes[index])).or_default().push(index);
            misses.extend(answer.notes[index].kind.is_miss().then_some(index));
        }
        let kinds = answer.notes.iter().map(|note| note.kind).sorted().dedup().collect();
        Ok(Self { answer, marks, misses, kinds })
    }

    pub fn why_empty(&self, trace: &Trace) -> String {
        match self.answer.not_covered.iter().any(|gap| gap == NO_LOCATIONS) {
            true if trace.recipe.locations && !trace.recipe.no_ir => {
                "The input has no source locations. Compile it with -g.".into()
            }
            true => RECORD_AGAIN.into(),
            false => for_window(&self.answer.not_covered.join(" ")).into(),
        }
    }

    pub fn notes_at(&self, place: &Place) -> impl Iterator<Item = &Note> + use<'_> {
        self.marks.get(place).into_iter().flatten().map(|&index| &self.answer.notes[index])
    }

    /// The same place, with its whole path.
    pub fn find(&self, (path, line): &Place) -> Option<Place> {
        let mut paths = self
            .answer
            .files
            .get_key_value(path)
            .map(|(whole, _)| whole)
            .into_iter()
            .chain(self.answer.files.keys());
        paths.find(|whole| ends_with_path(whole, path)).map(|whole| (Arc::clone(whole), *line))
    }

    /// The hottest line, else the weightiest miss, else the first line that has code.
    pub fn first_place(&self) -> Option<Place> {
        let first_line = || {
            let lines = self
                .answer
                .files
                .iter()
                .flat_map(|(path, file)| file.lines.iter().map(move |line| (path, line)));
            lines
                .min_by_key(|(_, (_, facts))| facts.instructions == 0)
                .map(|(path, (line, _))| (Arc::clone(path), *line))
        };
        let lines =
            self.answer.heat.lines.iter().filter(|((path, _), _)| self.answer.files.contains_key(path));
        let hottest = lines.max_by(|a, b| a.1.total_cmp(b.1)).map(|(place, _)| place.clone());
        hottest.or(self.misses.first().map(|&index| place_of(&self.answer.notes[index]))).or_else(first_line)
    }

    /// A line in one of `functions`, with that function. It is `place` itself if they have it.
    pub fn place_in(&self, functions: &[String], place: &Place) -> Option<(Place, Arc<str>)> {
        let own = self.answer.files.get_key_value(&place.0);
        let here = own.and_then(|(path, file)| Some((path, file.lines.get_key_value(&place.1)?)));
        let files = own.into_iter().chain(&self.answer.files);
        let lines = files.flat_map(|(path, file)| file.lines.iter().map(move |line| (path, line)));
        let lines = lines.filter(|(_, (_, facts))| facts.instructions > 0);
        here.into_iter().chain(lines).find_map(|(path, (line, facts))| {
            let (function, _) = functions.iter().find_map(|it| facts.holders.get_key_value(it.as_str()))?;
            Some(((Arc::clone(path), *line), Arc::clone(function)))
        })
    }

    /// Those that keep the line come first. A line without code has those of the nearest that has some.
    pub fn functions_at(&self, (path, line): &Place, preferred: Option<&Arc<str>>) -> Vec<Arc<str>> {
        let Some(lines) = self.answer.files.get(path).map(|file| &file.lines) else { return Vec::new() };
        let nearest = lines.range(line..).next().or_else(|| lines.last_key_value());
        let noted = self.notes_at(&(Arc::clone(path), *line)).next().map(|note| note.function.as_str());
        let holders = nearest.into_iter().flat_map(|(_, facts)| &facts.holders);
        let rank = |(name, keeps): &(&Arc<str>, &bool)| {
            let share: f64 =
                self.answer.heat.functions.iter().filter(|it| it.symbol == ***name).map(|it| it.share).sum();
            (Some(*name) != preferred, !**keeps, Reverse((share * 1e6) as u64), Some(&***name) != noted)
        };
        holders.sorted_by_cached_key(rank).map(|(name, _)| Arc::clone(name)).collect()
    }

    pub fn line_beside(&self, (path, line): &Place, is_onward: bool) -> Option<Place> {
        let lines = &self.answer.files.get(path)?.lines;
        let found = if is_onward {
            lines.range(line.saturating_add(1)..).next()
        } else {
            lines.range(..line).next_back()
        };
        found.map(|(line, _)| (Arc::clone(path), *line))
    }

    /// In the order of the source, and round again.
    pub fn miss_beside(&self, place: &Place, is_onward: bool) -> Option<Place> {
        let mut places =
            self.marks.keys().filter(|place| self.notes_at(place).any(|note| note.kind.is_miss()));
        let mut again = places.clone();
        match is_onward {
            true => places.find(|other| *other > place).or_else(|| again.next()),
            false => places.rfind(|other| *other < place).or_else(|| again.next_back()),
        }
        .cloned()
    }
}

pub fn place_of(note: &Note) -> Place {
    (Arc::clone(&note.path), note.line)
}
