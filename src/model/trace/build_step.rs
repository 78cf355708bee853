//! A command's place in a build, by which a later recording tells whether its trace is outdated.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BuildStep {
    /// The file that it writes.
    pub output: Option<PathBuf>,
    /// What all builds of one Rust crate share.
    pub rust_crate: Option<String>,
    /// The source files that it names.
    pub inputs: Vec<PathBuf>,
    /// Those and the user's other files that have code in the trace, without the build's temporary ones.
    pub files: Vec<FileVersion>,
    /// The objects and archives that an LTO link names. A build may remove them and still be current.
    #[serde(default)]
    pub objects: Vec<FileVersion>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileVersion {
    pub path: PathBuf,
    /// In microseconds since 1970.
    pub modified: u64,
    /// XXH3 of its contents.
    pub hash: String,
}
