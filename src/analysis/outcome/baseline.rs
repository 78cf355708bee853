//! What a build's functions came to, as a small text that a project commits. It has no line numbers and no folders.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::{Change, Kind, Outcome, Units};
use crate::analysis::functions::{Build, Figures, Function, Module, Results, Stage, lasting_name};
use crate::ir::demangle::is_shared;

const VERSION: u32 = 1;

/// By the name of a file, and then that of a function.
type Table = BTreeMap<String, BTreeMap<String, Entry>>;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct Baseline {
    passlens_baseline: u32,
    pub llvm: BTreeSet<String>,
    /// Whether it has only chosen functions.
    pub is_limited: bool,
    functions: Table,
    /// Those that are not watched. They tell whether a loop or a check has only moved between a callee and its caller.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    callees: Table,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
struct Entry {
    instructions: u32,
    bytes: Option<u64>,
    #[serde(skip_serializing_if = "is_zero")]
    vectorised_loops: u32,
    #[serde(skip_serializing_if = "is_zero")]
    vectorised_straight_line: u32,
    #[serde(skip_serializing_if = "is_zero")]
    checks: u32,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    inlines: BTreeMap<String, u32>,
    /// Only those that have a body somewhere.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    calls: BTreeMap<String, u32>,
}

fn is_zero(number: &u32) -> bool {
    *number == 0
}

fn entries(table: &Table) -> impl Iterator<Item = (&String, &String, &Entry)> {
    table.iter().flat_map(|(file, all)| all.iter().map(move |(name, entry)| (file, name, entry)))
}

impl Baseline {
    /// The build must have been read with its callees. `watched` are lasting names, and `None` stands for all.
    pub fn of(build: &Build, watched: Option<&BTreeSet<String>>) -> Result<Self> {
        if let Some(module) = build.partial.first() {
            bail!("the trace of {} is a log or is not complete, so its figures are not final", module.unit());
        }
        if let Some(function) = build.functions.iter().find(|it| it.results.is_none()) {
            bail!(
                "{} was recorded without its IR, which has the figures. Record with --light or --all-ir",
                function.first().module.unit()
            );
        }
        ensure!(!build.functions.is_empty(), "the recording has no functions");
        let (units, mut table) = (Units::new([build; 2]), Table::new());
        let name = |it: &Function| lasting_name(&it.first().symbol);
        let inlined = build.functions.iter().flat_map(|it| &it.results).flat_map(|it| it.inlined.keys());
        let defined: HashSet<String> = build.functions.iter().map(name).chain(inlined.cloned()).collect();
        let own_unit = |it: &Function| (!is_shared(&it.first().symbol)).then(|| units.of(0, it).to_owned());
        let largest_first =
            build.functions.iter().sorted_by_key(|it| (std::cmp::Reverse(it.size()), units.of(0, it)));
        // The linker keeps one copy of a function that many files have.
        let distinct = largest_first.unique_by(|it| (&it.first().symbol, own_unit(it)));
        for ((name, _), members) in distinct.into_group_map_by(|it| (name(it), own_unit(it))) {
            let file = table.entry(units.of(0, members[0]).into()).or_default();
            file.insert(name, Entry::of(&members, &defined));
        }
        let is_watched = |name: &String, entry: &Entry| {
            entry.instructions > 0 && watched.is_none_or(|it| it.contains(name))
        };
        let (mut functions, mut callees) = (Table::new(), Table::new());
        let by_name = entries(&table).into_group_map_by(|(_, name, _)| *name);
        let mut pending = Vec::new();
        for (file, name, entry) in entries(&table).filter(|(_, name, entry)| is_watched(name, entry)) {
            functions.entry(file.clone()).or_default().insert(name.clone(), entry.clone());
            pending.extend(entry.inlines.keys().chain(entry.calls.keys()));
        }
        let mut seen = HashSet::new();
        while let Some(name) = pending.pop() {
            let new = by_name.get(name).filter(|_| seen.insert(name)).into_iter().flatten();
            for (file, name, entry) in
                new.filter(|(_, name, entry)| !is_watched(name, entry) && entry.tells())
            {
                callees.entry((*file).clone()).or_default().insert((*name).clone(), (*entry).clone());
                pending.extend(entry.inlines.keys());
            }
        }
        let llvm =
            build.modules.iter().map(|it| it.optimiser.0.clone()).filter(|it| !it.is_empty()).collect();
        Ok(Self { passlens_baseline: VERSION, llvm, is_limited: watched.is_some(), functions, callees })
    }

    pub fn parse(text: &str) -> Result<Self> {
        let table: toml::Table = text.parse()?;
        let version = table.get("passlens-baseline").and_then(toml::Value::as_integer);
        ensure!(
            version == Some(VERSION.into()),
            "its version is not {VERSION}, so it needs another passlens"
        );
        Ok(toml::from_str(text)?)
    }

    pub fn text(&self) -> Result<String> {
        Ok(toml::to_string(self)?)
    }

    fn watches(&self, name: &str) -> bool {
        self.functions.values().any(|file| file.contains_key(name))
    }

    /// `now` must have all its functions.
    pub fn outcome(&self, now: &Self) -> Outcome {
        let mut outcome = Outcome::new([self.build(), now.build()].each_ref());
        outcome.functions = entries(&self.functions).count();
        outcome.changes.retain_mut(|change| {
            match change.figures.map(|it| it.instructions_after > 0) {
                [true, false] => change.kinds = self.kinds_of_vanished(change, now),
                [false, _] => change.kinds = vec![Kind::Added],
                [true, true] => {}
            }
            match change.kinds[0] {
                Kind::Added => !self.is_limited && change.figures[1].instructions_after > 0,
                _ => self.watches(&change.demangled),
            }
        });
        outcome.sort();
        outcome
    }

    /// Its vectorised loops are lost with it, unless it has a new name, or a caller has inlined it and gained as many.
    fn kinds_of_vanished(&self, change: &Change, now: &Self) -> Vec<Kind> {
        let loops = change.figures[0].loops_vectorized.unwrap_or_default();
        let had = |name: &str| {
            let all = entries(&self.functions).chain(entries(&self.callees));
            all.filter(|it| it.1 == name).map(|it| u64::from(it.2.vectorised_loops)).sum::<u64>()
        };
        let has_them = entries(&now.functions).any(|(_, name, entry)| {
            let is_renamed =
                had(name) == 0 && u64::from(entry.instructions) == change.figures[0].instructions_after;
            (is_renamed || entry.inlines.contains_key(&change.demangled))
                && u64::from(entry.vectorised_loops) >= had(name) + loops
        });
        (loops > 0 && !has_them)
            .then_some(Kind::LostVectorization)
            .into_iter()
            .chain([Kind::Missing])
            .collect()
    }

    fn build(&self) -> Build {
        let mut build = Build::default();
        for (file, all) in self.functions.iter().chain(&self.callees) {
            let module = Arc::new(Module { path: file.into(), ..Module::default() });
            build.functions.extend(all.iter().map(|(name, entry)| entry.function(name, &module)));
        }
        build
    }
}

impl Entry {
    fn of(members: &[&Function], defined: &HashSet<String>) -> Self {
        let results = || members.iter().flat_map(|it| &it.results);
        let sum = |part: fn(&Results) -> &BTreeMap<String, u32>| {
            let counts = results().flat_map(part).filter(|(name, _)| defined.contains(*name));
            counts.map(|(name, &times)| (name.clone(), times)).into_grouping_map().sum().into_iter().collect()
        };
        Self {
            instructions: members.iter().map(|it| it.instructions_after).sum(),
            bytes: Figures::of(members).bytes,
            vectorised_loops: results().map(|it| it.loops_vectorized).sum(),
            vectorised_straight_line: results().map(|it| it.slp_vectorized).sum(),
            checks: results().map(|it| it.checks).sum(),
            inlines: sum(|it| &it.inlined),
            calls: sum(|it| &it.calls),
        }
    }

    /// Whether it is of any use as a callee.
    fn tells(&self) -> bool {
        self.vectorised_loops + self.vectorised_straight_line + self.checks > 0 || !self.inlines.is_empty()
    }

    fn function(&self, name: &str, module: &Arc<Module>) -> Function {
        let results = Results {
            loops_vectorized: self.vectorised_loops,
            loops_missed: 0,
            slp_vectorized: self.vectorised_straight_line,
            checks: self.checks,
            inlined: self.inlines.clone(),
            calls: self.calls.clone(),
        };
        Function {
            stages: vec![Stage { module: Arc::clone(module), symbol: name.into() }],
            instructions_after: self.instructions,
            bytes: self.bytes,
            results: Some(results),
            ..Function::default()
        }
    }
}
