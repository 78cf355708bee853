//! passlens shows what a real LLVM does. Its interface is the `passlens` program and its JSON;
//! the library only holds that program.

mod cli;
mod diagnose;
mod elf;
#[cfg(feature = "gui")]
mod examples;
mod experiment;
#[cfg(feature = "gui")]
mod gui;
mod ir;
mod job;
mod pipeline;
mod plugin;
mod probe;
mod recipe;
mod record;
mod text;
mod toolchain;
mod trace;

pub use cli::main;
