//! The program as users run it, against real LLVM with its own tools as the oracle.

mod abi;
mod autoload;
mod back_end;
mod bisecting;
mod cfg;
mod comparing;
mod debug_info;
mod elf;
mod experiments;
mod fate;
mod history;
mod import;
mod install;
mod interruptions;
mod legacy;
mod limits;
mod long_work;
mod lto;
mod matrix;
mod odd_files;
mod outputs;
mod phases;
mod pipeline_export;
mod plugin_loading;
mod profile;
mod project;
mod recording;
mod refusals;
#[cfg(feature = "gui")]
mod render;
#[cfg(feature = "gui")]
mod sites;
mod stepping;
mod strangers;
mod support;
mod traces;
mod wrapping;
