//! A pipeline as a picture: its labels, layout and shapes as pure geometry, and its exports.

pub mod export;
pub mod figure;
pub mod geometry;
pub mod label;
pub mod layout;
