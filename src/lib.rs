//! passlens shows what a real LLVM does. Its interface is the `passlens` program and its JSON;
//! the library only holds that program.

mod analysis;
mod base;
mod cli;
mod elf;
mod experiment;
#[cfg(test)]
mod fuzz;
#[cfg(feature = "gui")]
mod gui;
mod import;
mod ir;
mod llvm;
mod lsp;
mod model;
mod project;
mod record;
mod report;

pub use cli::main;
