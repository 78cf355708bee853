//! Pairs the functions of two builds by their names.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use itertools::Itertools;

use super::Units;
use crate::analysis::compare::SIDES;
use crate::analysis::functions::{Build, Figures, Function, Results, lasting_name};
use crate::base::text::list_some;
use crate::ir::demangle::is_shared;

/// The functions of one build that have one name, such as a generic's instances.
pub struct Group<'a> {
    pub name: String,
    members: Vec<&'a Function>,
}

/// A name, and the file for a static function whose name several files use.
type Key<'a> = (String, &'a str);

pub struct Groups<'a> {
    all: BTreeMap<Key<'a>, [Option<Group<'a>>; 2]>,
    units: &'a Units,
    pub has_unpaired: [bool; 2],
    pub not_covered: Vec<String>,
}

impl<'a> Groups<'a> {
    pub fn new(builds: [&'a Build; 2], units: &'a Units) -> Self {
        let mut groups =
            Self { all: BTreeMap::new(), units, has_unpaired: [false; 2], not_covered: Vec::new() };
        let left_out = groups.leave_out(builds);
        let functions = [0, 1].map(|side| {
            builds[side].functions.iter().filter(|it| !left_out.contains(units.of(side, it))).collect_vec()
        });
        let repeated: HashSet<&str> = functions
            .iter()
            .flat_map(|side| side.iter().map(|it| &*it.first().symbol).duplicates())
            .collect();
        for (side, function) in
            [0, 1].into_iter().flat_map(|side| functions[side].iter().map(move |&it| (side, it)))
        {
            let (symbol, unit) = (&*function.first().symbol, units.of(side, function));
            let (name, is_per_file) = (lasting_name(symbol), !is_shared(symbol) && repeated.contains(symbol));
            let pair = groups.all.entry((name.clone(), if is_per_file { unit } else { "" })).or_default();
            pair[side].get_or_insert(Group { name, members: Vec::new() }).members.push(function);
        }
        groups
    }

    /// The files whose functions would seem to have changed only because a side lacks them.
    fn leave_out(&mut self, builds: [&'a Build; 2]) -> HashSet<&'a str> {
        let names = self.units;
        let units = [0, 1]
            .map(|side| builds[side].functions.iter().map(|it| names.of(side, it)).collect::<BTreeSet<_>>());
        let has_folder = builds.iter().any(|build| build.modules.iter().any(|module| module.trace.is_some()));
        // Builds that have no file's name in common can only be meant to be compared as wholes.
        let are_by_file =
            has_folder && (units.iter().any(BTreeSet::is_empty) || !units[0].is_disjoint(&units[1]));
        let mut left_out = HashSet::new();
        for (side, build) in builds.iter().enumerate() {
            self.not_covered.extend(
                build.not_covered.iter().map(|sentence| format!("On the {}: {sentence}", SIDES[side])),
            );
            let lone =
                units[side].difference(&units[1 - side]).copied().filter(|_| are_by_file).collect_vec();
            if !lone.is_empty() {
                self.has_unpaired[side] = true;
                self.not_covered.push(format!("Only the {} has {}.", SIDES[side], list_some(&lone, 6)));
            }
            left_out.extend(lone);
            // Two traces need not agree on their files' names, and a link has the code of many.
            if build
                .partial
                .iter()
                .any(|module| !are_by_file || !units[side].contains(names.of_module(side, module)))
            {
                left_out.extend(units.iter().flatten());
            }
            left_out.extend(build.partial.iter().map(|module| names.of_module(side, module)));
        }
        left_out
    }

    pub fn pairs(&self) -> impl Iterator<Item = [Option<&Group<'a>>; 2]> {
        self.all.values().map(|pair| pair.each_ref().map(Option::as_ref))
    }

    pub fn unit(&self, side: usize, group: &Group<'a>) -> &'a str {
        self.units.of(side, group.largest())
    }

    pub fn callee(&self, side: usize, name: &str, caller: &Group<'a>) -> Option<&Group<'a>> {
        let units = [self.unit(side, caller), ""];
        units.into_iter().find_map(|unit| self.all.get(&(name.into(), unit))?[side].as_ref())
    }

    /// For each side, the callees that it calls more often and has inlined less often.
    pub fn callees_left_uninlined(&self, pair: [Option<&Group<'a>>; 2]) -> [Vec<String>; 2] {
        let [Some(left), Some(right)] = pair else { return Default::default() };
        let is_known =
            |group: &Group| group.figures().instructions_after > 0 && group.figures().checks.is_some();
        let calls = [left, right].map(|group| group.sum(|results| &results.calls));
        if calls[0] == calls[1] || !is_known(left) || !is_known(right) {
            return Default::default();
        }
        let inlined = [self.inlined_into(0, left), self.inlined_into(1, right)];
        let more = |counts: &[HashMap<&str, u32>; 2], side: usize, name: &str| {
            counts[side].get(name) > counts[1 - side].get(name)
        };
        [0, 1].map(|side| {
            let names =
                calls[side].keys().filter(|name| more(&calls, side, name) && more(&inlined, 1 - side, name));
            names.map(|name| name.to_string()).sorted().collect()
        })
    }

    /// How often each callee was inlined into the function, or into one that was inlined there.
    fn inlined_into(&self, side: usize, caller: &Group<'a>) -> HashMap<&'a str, u32> {
        let (mut all, mut pending) = (HashMap::new(), vec![caller]);
        while let Some(group) = pending.pop() {
            for (name, times) in group.sum(|results| &results.inlined) {
                if !all.contains_key(name) && name != caller.name {
                    pending.extend(self.callee(side, name, group));
                }
                *all.entry(name).or_default() += times;
            }
        }
        all
    }
}

impl<'a> Group<'a> {
    pub fn largest(&self) -> &'a Function {
        self.members.iter().max_by_key(|function| function.size()).expect("a group starts with a member")
    }

    pub fn figures(&self) -> Figures {
        Figures::of(&self.members)
    }

    fn sum(&self, part: fn(&Results) -> &BTreeMap<String, u32>) -> HashMap<&'a str, u32> {
        let counts = self.members.iter().filter_map(|function| function.results.as_ref()).flat_map(part);
        counts.map(|(name, &times)| (name.as_str(), times)).into_grouping_map().sum()
    }
}
