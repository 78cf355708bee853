//! Tests that drive the window. `UPDATE_SNAPSHOTS=1 cargo test` renews the pictures.

mod elf;
mod fuzz;
mod lto;
mod matrix;
mod pipeline;
mod plugins;
mod profile;
mod steps;
mod support;
mod window;
