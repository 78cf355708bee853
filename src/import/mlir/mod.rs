//! From MLIR's dumps to runs. The probe's runs are written by the same code.

mod dump;
pub mod module;
mod reader;
pub mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use itertools::Itertools;

use crate::model::blob::Spool;
use crate::model::trace::Run;
pub use dump::Banner;
use dump::Dump;
use reader::Reader;

pub struct Importer {
    runs: Vec<Run>,
    reader: Reader,
    current: Option<(Banner, Dump)>,
    /// The entity that the dumps are of, where a folder tells it.
    pub path: Option<String>,
    /// The folder that the locations start from, if that is known.
    pub directory: PathBuf,
    /// How many dumps did not come to their end.
    pub torn: usize,
    pub has_guessed: bool,
    spool: Arc<Spool>,
}

impl Importer {
    pub fn new(is_partial: bool, spool: Arc<Spool>) -> Self {
        let (mut reader, directory) = (Reader::default(), PathBuf::new());
        reader.is_partial = is_partial;
        Self {
            runs: Vec::new(),
            reader,
            current: None,
            path: None,
            directory,
            torn: 0,
            has_guessed: false,
            spool,
        }
    }

    pub fn step_count(&self) -> usize {
        self.runs.iter().map(Run::step_count).sum::<usize>() + self.reader.step_count()
    }

    pub fn has_dump(&self) -> bool {
        self.current.is_some()
    }

    /// Returns whether the line was MLIR's.
    pub fn take_line(&mut self, line: &str) -> Result<bool> {
        if let Some(banner) = Banner::parse(line) {
            self.end_dump()?;
            self.current = Some((banner, Dump::default()));
            return Ok(true);
        }
        Ok(self.current.as_mut().is_some_and(|(_, dump)| dump.take(line)))
    }

    pub fn end_dump(&mut self) -> Result<()> {
        let Some((banner, dump)) = self.current.take() else { return Ok(()) };
        if !dump.is_closed {
            // Later dumps of the same operation would be blamed for this pass's changes.
            self.torn += 1;
            return self.end_run(false);
        }
        let mut piece = dump.piece(&mut self.reader.module);
        if self.path.is_none() && self.reader.is_of_next_run(&banner, &piece) {
            self.end_run(false)?;
            piece = dump.piece(&mut self.reader.module);
        }
        self.reader.take(banner, piece, self.path.as_deref());
        Ok(())
    }

    fn end_run(&mut self, has_crashed: bool) -> Result<()> {
        let reader = std::mem::take(&mut self.reader);
        self.reader.is_partial = reader.is_partial;
        self.has_guessed |= reader.has_guessed;
        if reader.step_count() > 0 {
            self.runs.push(reader.finish(has_crashed, &self.directory, &self.spool)?);
        }
        Ok(())
    }

    pub fn finish(&mut self, has_crashed: bool) -> Result<Vec<Run>> {
        self.end_dump()?;
        self.end_run(has_crashed)?;
        Ok(std::mem::take(&mut self.runs))
    }
}

/// The files that `--mlir-print-ir-tree-dir` wrote, in the order of their passes, each with its entity's name.
pub fn files_of_tree(folder: &Path) -> Result<Vec<(PathBuf, Option<String>)>> {
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(folder) {
        let path = entry?.into_path();
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        // A name has a count for each operation around the dump's, and for that itself.
        let counts = name.split('_').map_while(|part| part.parse::<u64>().ok()).collect_vec();
        let folders = path.ancestors().skip(1).take(counts.len()).map(PathBuf::from).collect_vec();
        if path.is_file() && name.ends_with(".mlir") && !counts.is_empty() {
            files.push((folders.into_iter().rev().zip(counts).collect_vec(), path));
        }
    }
    ensure!(!files.is_empty(), "it is a folder, and not one that --mlir-print-ir-tree-dir wrote");
    let root = |places: &[(PathBuf, u64)]| (places.len() == 1).then(String::new);
    Ok(files.into_iter().sorted().map(|(places, path)| (path, root(&places))).collect())
}
