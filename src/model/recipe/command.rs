//! A command of the user's own build, which takes the place of inputs and options.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::text;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BuildCommand {
    /// Where it runs.
    pub directory: PathBuf,
    /// The program, then its arguments.
    pub arguments: Vec<String>,
}

impl BuildCommand {
    /// Ready to paste into a shell.
    pub fn line(&self) -> String {
        text::shell_line(&self.arguments)
    }
}
