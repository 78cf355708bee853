//! Inspects a plugin library: what its file says, whether it loads in a toolchain, and what it registers.

mod blame;
mod case;
pub mod check;
pub mod child;
pub mod commands;
pub mod fault;
mod host;
pub mod library;
mod memory;
pub mod report;
pub mod symbols;
mod trial;

/// LLVM 22's hook before code generation, which counts as an extension point.
pub const PRE_CODEGEN: &str = "pre-codegen";
