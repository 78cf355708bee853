//! Plain functions of a trace. The command line and the window both show their results.

pub mod author;
pub mod blame;
pub mod breakpoints;
pub mod cfg;
pub mod chrome;
pub mod compare;
pub mod describe;
pub mod diagnose;
pub mod display_filter;
pub mod find;
pub mod graph;
pub mod history;
pub mod matrix;
#[cfg(feature = "gui")]
pub mod motion;
pub mod navigate;
pub mod node_stats;
pub mod phases;
pub mod profile;
pub mod remarks;
pub mod renumbering;
pub mod span;
pub mod step_diff;
pub mod tables;
