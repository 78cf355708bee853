//! Printed IR as something to read: highlighting, demangling and diffs. Nothing here needs LLVM.

pub mod demangle;
pub mod diff;
pub mod highlight;
mod listing;
pub mod step_diff;
mod token;

pub use listing::Listing;
pub use token::Class;
