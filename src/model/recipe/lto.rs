//! The kinds of LTO, and the programs that do the link.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum LtoMode {
    /// Every module is merged into one
    Full,
    /// Each module is optimised apart, with what it imports from the others
    Thin,
    /// Bitcode keeps its own kind; of the other inputs the first is full and the rest are thin
    Mixed,
}

impl LtoMode {
    #[cfg(feature = "gui")]
    pub const ALL: [Self; 3] = [Self::Full, Self::Thin, Self::Mixed];

    pub fn name(self) -> &'static str {
        match self {
            Self::Full => "full",
            Self::Thin => "thin",
            Self::Mixed => "mixed",
        }
    }
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
pub enum Driver {
    /// The resolution-based API
    #[default]
    LlvmLto2,
    /// The old API, which loads no plugins
    LlvmLto,
    /// LLVM's linker
    Lld,
    /// GNU ld with LLVMgold.so, which loads no plugins
    Gold,
    /// rustc, which does its own LTO
    #[value(skip)]
    Rustc,
    /// clang, which runs one task of a distributed ThinLTO link
    #[value(skip)]
    Clang,
}

impl Driver {
    #[cfg(feature = "gui")]
    pub const ALL: [Self; 4] = [Self::LlvmLto2, Self::LlvmLto, Self::Lld, Self::Gold];

    pub fn name(self) -> &'static str {
        match self {
            Self::LlvmLto2 => "llvm-lto2",
            Self::LlvmLto => "llvm-lto",
            Self::Lld => "lld",
            Self::Gold => "gold",
            Self::Rustc => "rustc",
            Self::Clang => "clang",
        }
    }

    /// What runs LLVM in its link.
    pub fn program(self) -> &'static str {
        if self == Self::Gold { "LLVMgold" } else { self.name() }
    }

    pub fn loads_plugins(self, llvm_major: u32) -> bool {
        matches!(self, Self::LlvmLto2 | Self::Rustc) || self == Self::Lld && llvm_major >= 15
    }
}
