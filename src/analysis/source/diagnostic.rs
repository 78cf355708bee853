//! A note or a change at its place, as editors and CI services take it.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;

use anyhow::Result;

use super::answer::Answer;
use super::note::Note;
use crate::analysis::language::Language;

#[derive(Clone, Default)]
pub struct Diagnostic {
    /// The name of a note's kind, or of a change's.
    pub rule: &'static str,
    pub is_warning: bool,
    /// As a note's.
    pub file: String,
    pub path: PathBuf,
    /// These two are 0 if they are unknown.
    pub line: u32,
    pub column: u32,
    /// Absent if the trace lacks the line's text.
    pub utf16_column: Option<u32>,
    pub function: String,
    pub message: String,
    pub fix: Option<String>,
}

impl Diagnostic {
    pub fn sentence(&self) -> String {
        if self.line == 0 {
            self.message.clone()
        } else {
            format!("{}:{}: {}", self.file, self.line, self.message)
        }
    }
}

impl Answer {
    pub fn diagnostics<'a>(&self, notes: impl IntoIterator<Item = &'a Note>) -> Result<Vec<Diagnostic>> {
        let (mut all, mut texts) = (Vec::new(), HashMap::new());
        for note in notes {
            let text = match texts.entry(&note.path) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => new.insert(self.files.get(&note.path).map(|it| it.text()).transpose()?),
            };
            let line = text.as_ref().and_then(|text| text.get((note.line as usize).checked_sub(1)?));
            all.push(Diagnostic {
                rule: note.kind.name(),
                is_warning: note.kind.is_miss(),
                file: note.file.clone(),
                path: (*note.path).into(),
                line: note.line,
                column: note.column,
                utf16_column: line.and_then(|line| utf16_column(line, note.column, note.location.language)),
                function: note.function.clone(),
                message: note.message.clone(),
                fix: note.marked_fix(),
            });
        }
        Ok(all)
    }
}

/// rustc counts characters, and clang bytes. All three count from 1.
fn utf16_column(line: &str, column: u32, language: Language) -> Option<u32> {
    let before = (column as usize).checked_sub(1)?;
    let end = if language == Language::Rust { line.char_indices().nth(before)?.0 } else { before };
    Some(line.get(..end)?.encode_utf16().count() as u32 + 1)
}
