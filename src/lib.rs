//! passlens shows what a real LLVM does. Its interface is the `passlens` program and its JSON;
//! the library only holds that program.

// Some of the model serves only the window. The build with the window finds what is really unused.
#![cfg_attr(not(feature = "gui"), allow(dead_code, unused_imports))]

mod cli;
mod compare;
mod cores;
mod diagnose;
mod elf;
#[cfg(feature = "gui")]
mod examples;
mod experiment;
#[cfg(test)]
mod fuzz;
#[cfg(feature = "gui")]
mod gui;
mod ir;
mod job;
mod leftovers;
mod limits;
mod lists;
mod pipeline;
mod plugin;
mod probe;
mod project;
mod recipe;
mod record;
mod signals;
mod text;
mod toolchain;
mod trace;

pub use cli::main;
