//! Which part of the source a question is about.

use std::collections::BTreeSet;

use anyhow::Result;

pub use crate::analysis::locations::ends_with_path;
use crate::analysis::locations::{Location, Locations};
use crate::ir::instruction::Instruction;
use crate::model::store::Entity;
use crate::model::trace::Run;

/// The default is all of it.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// A path, or its end.
    pub file: Option<String>,
    /// With one line, the answer has its whole story.
    pub line: Option<u32>,
    /// Symbols.
    pub functions: Option<BTreeSet<String>>,
    /// The functions that ever had the line, if an earlier answer has told.
    pub holders: Option<BTreeSet<String>>,
    /// Whether the file, or else those of the functions, count as the user's even if they are a library's.
    pub adopts_files: bool,
    /// Whether the answer has each line's machine instructions.
    pub wants_assembly: bool,
}

impl Scope {
    /// The ends of the paths that it adopts.
    pub(super) fn files_of(&self, run: &Run) -> Result<Vec<String>> {
        if !self.adopts_files {
            return Ok(Vec::new());
        }
        if let Some(file) = &self.file {
            return Ok(vec![file.clone()]);
        }
        let (mut files, mut locations) = (Vec::new(), Locations::of(run));
        for function in self.functions.iter().flatten() {
            let history = run.ir.history(&Entity::function(function));
            let defined =
                history.versions().find(|(_, version)| version.instructions > 0 && !history.lacks_text());
            let items = defined.map(|(number, _)| history.items(number + 1)).transpose()?.unwrap_or_default();
            if let Some(node) = items.first().and_then(|header| Instruction(header).location()) {
                files.extend(locations.numbered(node)?.map(|at| at.file.path.to_string()));
            }
        }
        Ok(files)
    }

    pub fn has(&self, at: &Location) -> bool {
        self.line.is_none_or(|line| line == at.line)
            && self.file.as_ref().is_none_or(|end| ends_with_path(&at.file.path, end))
    }
}
