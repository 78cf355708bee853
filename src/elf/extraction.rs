//! Which archive members a link takes. It is worked out from their symbols, as a linker does.

use std::collections::{HashMap, HashSet};

use object::elf::{STB_LOCAL, STB_WEAK};

use crate::model::object::{Object, Symbol};

/// A link's symbols, after the inputs so far. Each input goes by a key of the caller's.
#[derive(Default)]
pub struct Extraction<'a> {
    defined: HashSet<&'a str>,
    /// The symbols that were referred to while nothing defined them.
    wanted: HashSet<&'a str>,
    /// The first member on offer that defines each symbol.
    offered: HashMap<&'a str, (usize, &'a Object)>,
    taken: HashSet<usize>,
}

impl<'a> Extraction<'a> {
    /// A reference that no object makes, such as the entry point.
    pub fn want(&mut self, symbol: &'a str) {
        self.wanted.insert(symbol);
    }

    /// Adds an input, and the members on offer that it needs.
    pub fn take(&mut self, key: usize, object: &'a Object) {
        let mut pending = vec![(key, object)];
        while let Some((key, object)) = pending.pop() {
            if !self.taken.insert(key) {
                continue;
            }
            self.defined.extend(definitions(object));
            // A weak reference takes no member.
            let references = object.symbols.iter().filter(|it| !it.defined && it.info >> 4 != STB_WEAK.0);
            for name in references.map(unversioned).filter(|name| !self.defined.contains(name)) {
                self.wanted.insert(name);
                pending.extend(self.offered.get(name));
            }
        }
    }

    /// Adds a member, which is taken once something needs it.
    pub fn offer(&mut self, key: usize, member: &'a Object) {
        for name in definitions(member) {
            self.offered.entry(name).or_insert((key, member));
        }
        if definitions(member).any(|name| self.wanted.contains(name) && !self.defined.contains(name)) {
            self.take(key, member);
        }
    }

    /// GNU ld does not go back to an archive that it has left.
    pub fn withdraw_offers(&mut self) {
        self.offered.clear();
    }

    pub fn into_taken(self) -> HashSet<usize> {
        self.taken
    }
}

fn definitions(object: &Object) -> impl Iterator<Item = &str> {
    object.symbols.iter().filter(|symbol| symbol.defined && symbol.info >> 4 != STB_LOCAL.0).map(unversioned)
}

fn unversioned(symbol: &Symbol) -> &str {
    symbol.name.split_once("@@").map_or(&symbol.name, |(name, _)| name)
}
