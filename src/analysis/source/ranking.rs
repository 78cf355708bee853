//! Which notes are most worth reading: by a profile, or else by how deep in loops they are.

use std::path::Path;

use itertools::Itertools;

use super::answer::Answer;
use super::changes::Loop;
use super::note::{Kind, Note};
use super::shares::Shares;
use crate::analysis::locations::Location;
use crate::ir::demangle::brief_name;

/// Without a profile, a loop is taken to run so many rounds.
const ROUNDS: f64 = 8.0;
/// With one, a smaller share is not worth a reader's time.
const LEAST_SHARE: f64 = 0.01;
const VENDORED: [&str; 9] = [
    "vendor",
    "vendored",
    "third_party",
    "third-party",
    "thirdparty",
    "3rdparty",
    "external",
    "extern",
    "_deps",
];
/// What the name of a function that destroys a value holds.
const DESTROYING: [&str; 5] = ["~", "_Destroy", "__destroy", "drop_in_place", "Drop>::drop"];
/// The same for one that allocates or frees.
const ALLOCATING: [&str; 9] = [
    "malloc",
    "calloc",
    "realloc",
    "operator new",
    "operator delete",
    "__rust_alloc",
    "__rust_dealloc",
    "grow_one",
    "::reserve",
];

pub fn is_in_destructor(at: &Location) -> bool {
    at.chain().any(|at| DESTROYING.iter().any(|part| at.function.contains(part)))
}

/// Such a loop is never vectorised, and nobody expects that.
pub fn manages_memory(inside: &Loop) -> bool {
    let mut callees =
        inside.instructions.iter().filter_map(|item| item.instruction().callee()).map(|it| brief_name(&it));
    callees.any(|name| name == "free" || DESTROYING.iter().chain(&ALLOCATING).any(|part| name.contains(part)))
}

/// The part of its code's time that mending such a thing tends to save.
fn saving(kind: Kind) -> f64 {
    match kind {
        Kind::NotVectorized | Kind::Scalarized | Kind::CopyRemains => 0.7,
        Kind::NotInlined | Kind::LibraryCall => 0.4,
        Kind::CheckRemains | Kind::LoadRemains | Kind::IndirectCall => 0.25,
        Kind::Spills | Kind::HotCode => 0.1,
        _ => 0.0,
    }
}

impl Note {
    /// It orders notes, and means nothing else.
    pub fn worth(&self) -> f64 {
        let trust = match (self.tried.tested, self.fix.is_empty()) {
            (true, _) => 1.0,
            (false, false) => 0.6,
            (false, true) => 0.3,
        };
        self.weight * saving(self.kind) * if self.kind == Kind::HotCode { 1.0 } else { trust }
    }
}

impl Answer {
    pub(super) fn weigh_notes(&mut self) {
        let shares = Shares::new(&self.heat);
        for note in &mut self.notes {
            if self.heat.profile.is_some() {
                let (share, touched) = shares.of(note);
                (note.share, note.weight) = (Some(share.min(1.0)), share * touched);
            } else {
                let facts = self.files.get(&note.path).and_then(|file| file.lines.get(&note.line));
                let depth = facts.map_or(0, |facts| facts.depth).max(note.in_loop.into());
                note.weight = if note.in_loop { ROUNDS.powi(depth.min(4) as i32) } else { 1.0 };
            }
        }
    }

    pub fn ranking_title(&self) -> &'static str {
        match self.heat.profile {
            Some(_) => "Most worth reading, by the profile",
            None => "Most worth reading, as guessed from the depth of loops",
        }
    }

    /// The best note of each line. Without a profile, it leaves other people's code out.
    pub fn worth_reading(&self) -> impl Iterator<Item = &Note> {
        let is_vendored =
            |note: &Note| Path::new(&note.file).iter().any(|part| VENDORED.iter().any(|it| part == *it));
        let matters = move |note: &&Note| match note.share {
            Some(_) => note.weight >= LEAST_SHARE && (!note.minor || note.kind == Kind::NotInlined),
            None => !note.minor && !is_vendored(note),
        };
        let misses = self.notes.iter().filter(|note| note.kind.is_miss()).filter(matters);
        misses.sorted_by(|a, b| b.worth().total_cmp(&a.worth())).unique_by(|note| (&note.path, note.line))
    }
}
