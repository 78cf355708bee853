//! A folder for each view. A view reads a `Shown` and returns an `Action`.

pub mod cfg;
pub mod compare;
pub mod elf;
pub mod experiments;
pub mod functions;
pub mod hot;
pub mod matrix;
pub mod phases;
pub mod pipeline;
pub mod plugins;
pub mod profile;
pub mod project;
pub mod source;
pub mod steps;
