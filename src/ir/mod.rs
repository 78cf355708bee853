//! Printed IR as text: its tokens, highlighting, demangling and line diffs. Nothing here knows a trace.

pub mod debug_info;
pub mod demangle;
pub mod diff;
pub mod escapes;
pub mod highlight;
pub mod instruction;
mod listing;
pub mod metadata;
pub mod private;
pub mod references;
pub mod shorten;
pub mod side;
pub mod token;

pub use listing::Listing;
pub use token::{Class, Token, tokens};
