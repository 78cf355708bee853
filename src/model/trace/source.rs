//! The user's source files, as they were when the trace was recorded.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::blob::Blob;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Source {
    /// As the locations name it, joined to their folder. passlens never reads it when it opens a trace.
    pub path: String,
    pub state: SourceState,
    /// Empty unless it is embedded.
    pub contents: Blob,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SourceState {
    Embedded,
    /// `--no-source` left it out.
    #[default]
    LeftOut,
    /// It was no file that could be read.
    Missing,
    /// It differed from the file that was compiled.
    Changed,
    TooLarge,
    /// Only IR named it, with no checksum, and its name is not that of source code.
    Unconfirmed,
}

/// A file that a run's debug info names.
#[derive(Clone, Debug, Default)]
pub struct NamedFile {
    pub path: String,
    /// With any `..` that its name has.
    pub spelled: Option<std::path::PathBuf>,
    pub md5: Option<String>,
    /// Of its metadata node.
    pub number: Option<u32>,
}
