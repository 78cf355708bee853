//! Inspects a plugin library: what its file says, whether it loads in a toolchain, and what it registers.

mod blame;
pub mod check;
pub mod child;
pub mod commands;
pub mod fault;
pub mod findings;
pub mod library;
mod load_check;
pub mod manager;
mod opt_interface;
pub mod porting;
pub mod symbols;
mod trial;
mod verdict_cache;

use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// LLVM 22's hook before code generation, which counts as an extension point.
pub const PRE_CODEGEN: &str = "pre-codegen";

pub fn is_same_file(one: &Path, other: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
    one == other || identity(one).is_some_and(|file| Some(file) == identity(other))
}
