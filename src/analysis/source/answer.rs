//! Joins what each run tells of the source into one answer.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::heat::Heat;
use super::note::{Kind, Note};
use crate::analysis::locations::{NO_LOCATIONS, without_registry};
use crate::model::trace::source::Source;
use crate::model::trace::{Phase, Trace};

#[derive(Clone, Debug, Default)]
pub struct LineFacts {
    /// In the optimised IR.
    pub instructions: u32,
    pub machine_instructions: u32,
    /// The functions that ever had one of its instructions, and whether each has one at the end.
    pub holders: BTreeMap<Arc<str>, bool>,
    /// How many loops are around its innermost instruction.
    pub(super) depth: u32,
    /// Those of `instructions` that are no scaffolding.
    pub(super) working: u32,
}

#[derive(Debug, Default)]
pub struct FileFacts {
    /// As a note's `file`.
    pub name: String,
    pub source: Option<Source>,
    /// Those that ever had an instruction.
    pub lines: BTreeMap<u32, LineFacts>,
}

/// What is left of one line in one function.
#[derive(Debug, Serialize)]
pub struct Remains {
    pub function: String,
    pub is_machine_code: bool,
    pub text: Vec<String>,
    #[serde(skip)]
    pub path: Arc<str>,
    #[serde(skip)]
    pub line: u32,
}

#[derive(Debug, Default)]
pub struct Answer {
    /// By path.
    pub files: BTreeMap<Arc<str>, FileFacts>,
    /// By file and line; for one line, in the order in which they happened.
    pub notes: Vec<Note>,
    pub has_machine_code: bool,
    pub heat: Heat,
    /// The folder that files are named from.
    directory: PathBuf,
    /// Whether `not_covered` tells of missing locations.
    pub lacks_locations: bool,
    pub is_only_story: bool,
    /// Whether any trace was read for it.
    pub has_traces: bool,
    pub not_covered: Vec<String>,
    /// These two are only for one line, unless the scope wants all assembly.
    pub remains: Vec<Remains>,
    pub changing_steps: BTreeSet<u32>,
}

/// The step after which a function had no instruction of a line any more.
pub struct Disappearance {
    pub note: Note,
    pub is_with_function: bool,
    /// Whether the line's work is known to go on under another location, or in registers.
    pub lives_on: bool,
}

/// What one run tells.
#[derive(Default)]
pub struct Part {
    pub phase: Phase,
    pub lines: BTreeMap<(Arc<str>, u32), LineFacts>,
    pub notes: Notes,
    pub disappearances: Vec<Disappearance>,
    pub remains: Vec<Remains>,
    pub changing_steps: BTreeSet<u32>,
    pub has_locations: bool,
    /// As for MLIR and logs, where nothing is known of misses.
    pub is_only_story: bool,
    pub has_machine_code: bool,
}

/// Notes that say the same of one line become one.
#[derive(Default)]
pub struct Notes {
    all: Vec<Note>,
    indices: HashMap<NoteKey, usize>,
}

type NoteKey = (Kind, Arc<str>, u32, String, Option<(Option<u32>, String)>);

impl Notes {
    pub fn add(&mut self, note: Note) {
        let alone = note.is_of_story.then(|| (note.step, note.function.clone()));
        match self.indices.entry((note.kind, Arc::clone(&note.path), note.line, note.message.clone(), alone))
        {
            Entry::Vacant(new) => {
                new.insert(self.all.len());
                self.all.push(note);
            }
            Entry::Occupied(known) => {
                let known = &mut self.all[*known.get()];
                known.count = known.count.saturating_add(note.count);
                (known.minor, known.in_loop) = (known.minor && note.minor, known.in_loop || note.in_loop);
                known.functions.extend(note.functions);
            }
        }
    }
}

#[derive(Default)]
pub struct Parts {
    parts: Vec<Part>,
    answer: Answer,
}

impl Parts {
    pub(super) fn of(
        trace: &Trace,
        name: Option<&str>,
        mut parts: Vec<Part>,
        heat: Heat,
        not_covered: Vec<String>,
    ) -> Self {
        let mut answer = Answer {
            not_covered,
            heat,
            has_traces: true,
            directory: trace.directory.clone(),
            ..Answer::default()
        };
        let located = parts.iter().flat_map(|part| part.lines.keys()).map(|(path, _)| &**path).dedup();
        for path in located.chain(trace.sources.iter().map(|source| source.path.as_str())) {
            answer.files.entry(path.into()).or_insert_with(|| FileFacts {
                name: Path::new(path)
                    .strip_prefix(&trace.directory)
                    .map_or(path.into(), |it| it.display().to_string()),
                source: trace.sources.iter().find(|source| source.path == path).cloned(),
                lines: BTreeMap::new(),
            });
        }
        for part in &mut parts {
            let notes =
                part.notes.all.iter_mut().chain(part.disappearances.iter_mut().map(|gone| &mut gone.note));
            notes.for_each(|note| note.trace = name.map(String::from));
            part.notes.indices = HashMap::new();
        }
        Self { parts, answer }
    }

    pub fn add_gap(&mut self, sentence: String) {
        self.answer.not_covered.push(sentence);
    }

    /// Adds another trace's.
    pub fn append(&mut self, other: Self) {
        self.parts.extend(other.parts);
        self.answer.has_traces |= other.answer.has_traces;
        self.answer.heat.append(other.answer.heat);
        if self.answer.directory.as_os_str().is_empty() {
            self.answer.directory = other.answer.directory;
        }
        self.answer.not_covered.extend(other.answer.not_covered);
        for (path, file) in other.answer.files {
            self.answer.files.entry(path).or_insert(file);
        }
    }

    /// Copies the source out of the trace's file, so that a folder of thousands keeps none open.
    pub fn detach(&mut self) -> Result<()> {
        let mut sources = self.answer.files.values_mut().filter_map(|file| file.source.as_mut());
        sources.try_for_each(|source| source.contents.detach())
    }

    pub fn finish(self) -> Answer {
        let Self { parts, mut answer } = self;
        let of_links =
            parts.iter().filter(|part| part.phase == Phase::Link).flat_map(|part| part.lines.keys());
        let linked: BTreeSet<Arc<str>> = of_links.map(|(path, _)| Arc::clone(path)).collect();
        let is_lowered = parts
            .iter()
            .any(|part| !matches!(part.phase, Phase::Mlir | Phase::Codegen) && part.has_locations);
        let missing = missing_locations(&parts);
        answer.is_only_story = parts.iter().all(|part| part.is_only_story);
        answer.lacks_locations = missing.is_some();
        answer.not_covered.splice(..0, missing);
        let (mut notes, mut disappearances) = (Notes::default(), Vec::new());
        for part in parts {
            // A link has the last word on the files that it has locations for.
            let is_final = |path: &Arc<str>| match part.phase {
                Phase::Mlir => !is_lowered,
                Phase::PreLink => !linked.contains(path),
                _ => true,
            };
            for ((path, line), facts) in part.lines {
                let is_final = is_final(&path);
                answer.files.entry(path).or_default().lines.entry(line).or_default().add(facts, is_final);
            }
            let kept = part.notes.all.into_iter().filter(|note| !note.kind.is_miss() || is_final(&note.path));
            kept.for_each(|note| notes.add(note));
            answer.remains.extend(part.remains.into_iter().filter(|left| is_final(&left.path)));
            disappearances.extend(part.disappearances);
            answer.changing_steps.extend(part.changing_steps);
            answer.has_machine_code |= part.has_machine_code;
        }
        answer.notes = notes.all;
        answer.add_removed_lines(disappearances);
        answer.tidy();
        answer.weigh_notes();
        answer
    }
}

fn missing_locations(parts: &[Part]) -> Option<String> {
    let has_some = |phase: Phase| parts.iter().any(|part| part.phase == phase && part.has_locations);
    let has_bare = |phase: Phase| parts.iter().any(|part| part.phase == phase) && !has_some(phase);
    if has_bare(Phase::Link) && (has_some(Phase::PreLink) || !has_some(Phase::Compile)) {
        return Some(
            "The link has no source locations, since its bitcode has none. Compile that with -gline-tables-only, \
             or compile and link in one command with --locations."
                .into(),
        );
    }
    if has_some(Phase::Mlir) && has_bare(Phase::Compile) {
        return Some("Only MLIR has source locations here, so each line ends there. Record with --locations, or compile with -g.".into());
    }
    (!parts.is_empty() && parts.iter().all(|part| !part.has_locations)).then(|| NO_LOCATIONS.into())
}

impl LineFacts {
    fn add(&mut self, other: Self, is_final: bool) {
        for (function, has_some) in other.holders {
            *self.holders.entry(function).or_default() |= has_some && is_final;
        }
        if is_final {
            self.instructions = self.instructions.saturating_add(other.instructions);
            self.depth = self.depth.max(other.depth);
            self.working = self.working.saturating_add(other.working);
            self.machine_instructions = self.machine_instructions.saturating_add(other.machine_instructions);
        }
    }
}

impl Answer {
    pub fn line(&self, path: &str, line: u32) -> Option<&LineFacts> {
        self.files.get(path)?.lines.get(&line)
    }

    /// As a note's `file`, but a dependency's has its package's name.
    pub fn name_of(&self, path: &str) -> String {
        let short = || {
            Path::new(path).strip_prefix(&self.directory).map_or(path.into(), |it| it.display().to_string())
        };
        let own = self.files.get(path).map(|file| file.name.clone()).filter(|it| !it.is_empty());
        if without_registry(path) == path { own.unwrap_or_else(short) } else { without_registry(path).into() }
    }

    /// A function's deletion counts only if nothing else took the line away, and then shows once.
    fn add_removed_lines(&mut self, all: Vec<Disappearance>) {
        let by_line = all.into_iter().into_group_map_by(|gone| (Arc::clone(&gone.note.path), gone.note.line));
        let mut deleted = BTreeSet::new();
        for ((path, line), all) in by_line.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
            let is_gone = self.line(&path, line).is_some_and(|facts| facts.working == 0);
            let is_gone = is_gone && !all.iter().any(|gone| gone.lives_on);
            let last = all.into_iter().max_by_key(|gone| !gone.is_with_function).filter(|_| is_gone);
            if let Some(Disappearance { mut note, is_with_function, .. }) = last {
                note.minor |= is_with_function && !deleted.insert(note.function.clone());
                self.notes.push(note);
            }
        }
    }

    fn tidy(&mut self) {
        let vectorised = self.notes.iter().filter(|note| note.kind == Kind::Vectorized && note.in_loop);
        let vectorised =
            vectorised.map(|note| ((Arc::clone(&note.path), note.line, note.column), note.clone()));
        let vectorised = vectorised.into_group_map();
        // What a later step says of a vectorised loop is about the loop that does its last rounds.
        self.notes.retain(|note| {
            let same_loop = vectorised.get(&(Arc::clone(&note.path), note.line, note.column));
            let is_remainder = |done: &Note| {
                done.step != note.step && note.functions.iter().all(|it| done.functions.contains(it))
            };
            note.kind != Kind::NotVectorized || !same_loop.is_some_and(|all| all.iter().any(is_remainder))
        });
        let site = |note: &Note| (Arc::clone(&note.path), note.line, note.subject.clone());
        let split: BTreeSet<_> =
            self.notes.iter().filter(|note| note.kind == Kind::Scalarized).map(site).collect();
        self.notes.retain(|note| note.kind != Kind::LibraryCall || !split.contains(&site(note)));
        let remaining: BTreeSet<_> =
            self.notes.iter().filter(|note| note.kind == Kind::CheckRemains).map(site).collect();
        for note in &mut self.notes {
            if note.kind == Kind::Removed && remaining.contains(&site(note)) {
                (note.message, note.minor) =
                    (format!("Another copy of the {} was removed.", note.subject), true);
            }
            note.file = self.files.get(&note.path).map_or(note.path.to_string(), |file| file.name.clone());
            note.functions = note.functions.drain(..).unique().collect();
        }
        self.notes.sort_by(|a, b| {
            let when = |note: &Note| note.step.unwrap_or(if note.kind.is_miss() { u32::MAX } else { 0 });
            (&a.path, a.line, &a.trace, when(a), a.kind).cmp(&(&b.path, b.line, &b.trace, when(b), b.kind))
        });
        self.not_covered = self.not_covered.drain(..).unique().collect();
    }
}
