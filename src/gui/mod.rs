//! The window. Views read a [`state::Shown`] and return an [`action::Action`]; only the app changes
//! shared state.

mod action;
mod elf;
mod jobs;
mod pipeline;
mod state;
mod steps;
#[cfg(test)]
mod tests;
mod theme;
mod widgets;
