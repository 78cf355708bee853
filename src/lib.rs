//! passlens shows what a real LLVM does. Its interface is the `passlens` program and its JSON;
//! the library only holds that program.

mod diagnose;
mod elf;
#[cfg(feature = "gui")]
mod gui;
mod ir;
mod pipeline;
mod recipe;
mod text;
mod trace;
