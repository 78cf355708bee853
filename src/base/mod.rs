//! What knows nothing of LLVM: jobs, cores, signals, temporary files, limits, a search and text.

pub mod cores;
pub mod draft;
pub mod job;
pub mod leftovers;
pub mod limits;
pub mod place;
pub mod scratch;
pub mod search;
pub mod signals;
pub mod table;
pub mod text;
pub mod uri;
