//! passlens shows what a real LLVM does. Its interface is the `passlens` program and its JSON;
//! the library only holds that program.

// Some of the model serves only the window. The build with the window finds what is really unused.
#![cfg_attr(not(feature = "gui"), allow(dead_code, unused_imports))]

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
mod model;
mod project;
mod record;

pub use cli::main;
