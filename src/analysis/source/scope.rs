//! Which part of the source a question is about.

use std::collections::BTreeSet;
use std::path::Path;

use crate::analysis::locations::Location;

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
}

impl Scope {
    pub fn has(&self, at: &Location) -> bool {
        self.line.is_none_or(|line| line == at.line)
            && self.file.as_ref().is_none_or(|end| ends_with_path(&at.file.path, end))
    }
}

pub fn ends_with_path(path: &str, end: &str) -> bool {
    Path::new(path).ends_with(end.trim_start_matches("./"))
}
