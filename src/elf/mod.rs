//! Objects and their ELF headers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Object {
    pub name: String,
    /// As `--target` spelled it, else the module's triple. Absent for an object that the user brought.
    pub target: Option<String>,
    /// Why there is no header.
    pub error: Option<String>,
}

impl Object {
    pub fn read(name: String, target: Option<String>, _bytes: &[u8]) -> Self {
        Self { name, target, error: None }
    }

    pub fn failed(name: String, target: Option<String>, error: String) -> Self {
        Self { name, target, error: Some(error) }
    }
}
