//! Decides which pass manager each library named with `--load` is for.

use std::path::{Path, PathBuf};

use super::is_same_file;
use super::library::{EntryPoint, Library};
use crate::llvm::toolchain::Toolchain;
use crate::llvm::toolchain::legacy::LAST_WITH_POINTS;
use crate::model::recipe::Recipe;

/// A recipe's libraries, by the pass manager that is to get them.
#[derive(Default)]
pub struct ByManager {
    pub legacy: Vec<PathBuf>,
    pub new: Vec<PathBuf>,
    /// Those of `new` that only `--load` named, although they have the new entry point.
    pub misnamed: Vec<PathBuf>,
}

impl ByManager {
    pub fn of(recipe: &Recipe, toolchain: &Toolchain) -> Self {
        let read = |path| (path, Library::read(path).unwrap_or_default());
        let loaded: Vec<(&Path, Library)> =
            recipe.legacy_plugins.iter().map(|path| read(path.as_path())).collect();
        // A library for both pass managers is a legacy one only where nothing speaks against that.
        let favours_legacy = recipe.plugins.is_empty() && toolchain.major <= LAST_WITH_POINTS;
        let is_legacy = |library: &Library| {
            library.entry_point == EntryPoint::Legacy || library.registers_legacy && favours_legacy
        };
        let has_legacy = loaded.iter().any(|(_, library)| is_legacy(library));
        let mut division = Self { new: recipe.plugins.clone(), ..Self::default() };
        for (path, library) in &loaded {
            let has_entry = library.entry_point == EntryPoint::Exported;
            // One that registers nothing may be there for the others' sake.
            if is_legacy(library) || has_legacy && !has_entry {
                division.new.retain(|other| !is_same_file(other, path));
                division.legacy.push(path.into());
            } else if !division.new.iter().any(|other| is_same_file(other, path)) {
                division.new.push(path.into());
                division.misnamed.extend(has_entry.then(|| path.into()));
            }
        }
        division
    }
}

/// Whether only the legacy pass manager can use the library.
pub fn is_legacy_only(path: &Path) -> bool {
    Library::read(path).is_ok_and(|library| library.entry_point == EntryPoint::Legacy)
}
