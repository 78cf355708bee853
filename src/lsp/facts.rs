//! All that the editor may ask about one file, ready before it asks.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use itertools::Itertools;

use super::lines::{self, LineMap};
use crate::analysis::source::{Answer, Note, Remains};
use crate::base::place::is_same_place;
use crate::experiment::trials::FileChange;

/// So many of a file's notes are tried.
const CANDIDATES: usize = 8;

/// Lines count from 0, in the text that was compiled.
#[derive(Clone, Default)]
pub struct Facts {
    pub lines: Vec<String>,
    pub notes: Vec<Entry>,
    /// Indices into the notes, the best first.
    pub ranked: Vec<usize>,
    /// For each line, its instructions in each function.
    pub assembly: BTreeMap<usize, Vec<(String, Vec<String>)>>,
    pub shares: BTreeMap<usize, f64>,
    pub not_covered: Vec<String>,
}

#[derive(Clone)]
pub struct Entry {
    pub note: Note,
    /// In UTF-16, from 0.
    pub column: Option<usize>,
    /// Those of its tested fix.
    pub changes: Vec<FileChange>,
}

impl Facts {
    /// `None` if the answer lacks the file, or its text.
    pub fn of(answer: &Answer, file: &Path) -> Result<Option<Self>> {
        let now = lines::split(&String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()));
        let mut candidates = Vec::new();
        for (path, facts) in
            answer.files.iter().filter(|(path, _)| Path::new(&***path).file_name() == file.file_name())
        {
            let lines = lines::split(&String::from_utf8_lossy(
                &facts.source.as_ref().map(|it| it.contents.read()).transpose()?.unwrap_or_default(),
            ));
            // A trace from another checkout has other paths.
            let is_here = is_same_place(Path::new(&**path), file);
            candidates.extend(
                (facts.absence().is_none() && (is_here || lines == now)).then_some((!is_here, path, lines)),
            );
        }
        let Some((_, path, lines)) = candidates.into_iter().min() else { return Ok(None) };
        let own = answer.notes.iter().filter(|note| note.path == *path && note.line > 0).collect_vec();
        let ranked =
            answer.worth_reading().filter_map(|best| own.iter().position(|note| std::ptr::eq(*note, best)));
        let entries = own.iter().zip(answer.diagnostics(own.iter().copied())?).map(|(note, placed)| Entry {
            note: (*note).clone(),
            column: placed.utf16_column.map(|column| column as usize - 1),
            changes: Vec::new(),
        });
        let of_line = |left: &Remains| (left.line as usize - 1, (left.function.clone(), left.text.clone()));
        let assembly = answer.remains.iter().filter(|left| left.path == *path && left.line > 0).map(of_line);
        let shares = answer.heat.lines.iter().filter(|((own, line), _)| own == path && *line > 0);
        Ok(Some(Self {
            lines,
            ranked: ranked.take(CANDIDATES).collect(),
            notes: entries.collect(),
            assembly: assembly.into_group_map().into_iter().collect(),
            shares: shares.map(|((_, line), share)| (*line as usize - 1, *share)).collect(),
            not_covered: answer.not_covered.clone(),
        }))
    }

    /// A file that is recorded again has no samples. Its unchanged lines keep theirs.
    pub fn inherit_shares(&mut self, earlier: &Self) {
        if self.shares.is_empty() && !earlier.shares.is_empty() {
            let map = LineMap::new(&earlier.lines, &self.lines);
            self.shares =
                earlier.shares.iter().filter_map(|(line, share)| Some((map.now(*line)?, *share))).collect();
        }
    }
}

impl Entry {
    /// Its line now. A note on a loop is withdrawn once any line of that loop has changed.
    pub fn line_now(&self, map: &LineMap) -> Option<usize> {
        let Note { extent, path, line, .. } = &self.note;
        let own = extent.iter().filter(|(start, _)| start.file.path == *path);
        let mut loops = own.map(|(_, lines)| {
            lines.start().saturating_sub(1) as usize..=lines.end().saturating_sub(1) as usize
        });
        loops.all(|lines| map.stretch(lines).is_some()).then(|| map.now(*line as usize - 1))?
    }
}
