//! What an object states of its ABI outside its header, and the link that it went into.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A tag has a number or a text. ARM's `Tag_compatibility` has both.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "BuildAttribute")]
pub struct Attribute {
    pub tag: u64,
    pub number: Option<u64>,
    pub text: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "MipsAbiFlags")]
pub struct AbiFlags {
    pub version: u16,
    pub isa_level: u8,
    pub isa_revision: u8,
    pub gpr_size: u8,
    pub cpr1_size: u8,
    pub cpr2_size: u8,
    pub fp_abi: u8,
    pub isa_extension: u32,
    pub ases: u32,
    pub flags1: u32,
    pub flags2: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PauthAbi {
    pub platform: u64,
    /// The signing schema, whose meaning the platform gives.
    pub version: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Linker {
    Lld,
    GnuLd,
}

/// How a recorded command's link ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LinkResult {
    /// Absent for a linker whose checks are not known, such as gold or mold.
    pub linker: Option<Linker>,
    pub succeeded: bool,
}
