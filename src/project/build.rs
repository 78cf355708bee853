//! What a path holds of a build.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::model::file::traces_in;
use crate::project::HOW_TO_RECORD;

#[derive(Clone, Debug, PartialEq)]
pub enum Build {
    Traces(PathBuf),
    Database(PathBuf),
}

impl Build {
    /// `None` for a file of another kind.
    pub fn at(path: &Path) -> Result<Option<Self>> {
        if !path.is_dir() {
            return Ok(super::database::is_one(path).then(|| Self::Database(path.into())));
        }
        if !traces_in(path)?.is_empty() {
            return Ok(Some(Self::Traces(path.into())));
        }
        let database = path.join(super::database::FILE_NAME);
        ensure!(
            database.is_file(),
            "{} has no .passlens files and no {}. {HOW_TO_RECORD}",
            path.display(),
            super::database::FILE_NAME
        );
        Ok(Some(Self::Database(database)))
    }

    pub fn path(&self) -> &Path {
        let (Self::Traces(path) | Self::Database(path)) = self;
        path
    }
}
