//! Printed IR as something to read: highlighting, diffs, history and blame. Nothing here needs LLVM.

pub mod author;
pub mod blame;
pub mod cfg;
pub mod demangle;
pub mod diff;
pub mod find;
pub mod highlight;
pub mod history;
pub mod lens;
mod listing;
mod renumbering;
pub mod span;
pub mod step_diff;
mod tables;
mod token;

pub use listing::Listing;
pub use token::{Class, Token, tokens};
