//! Printed IR as text: its tokens, highlighting, demangling and line diffs. Nothing here knows a trace.

pub mod assembly;
pub mod attributes;
pub mod canonical;
pub mod check_lines;
pub mod debug_info;
pub mod demangle;
pub mod diff;
pub mod escapes;
pub mod function;
pub mod hiding;
pub mod highlight;
pub mod instruction;
pub mod lineage;
mod listing;
pub mod machine;
pub mod metadata;
pub mod mlir;
pub mod module;
pub mod nesting;
pub mod private;
pub mod references;
pub mod restrain;
pub mod shorten;
pub mod side;
pub mod standalone;
pub mod token;

pub use listing::Listing;
pub use token::{Class, Token, tokens};
