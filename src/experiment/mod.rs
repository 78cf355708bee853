//! Questions that take another run of LLVM: which step broke the module, and what would make it optimise a line?

pub mod ask;
mod bisect;
mod check;
pub mod comparing;
pub mod debug;
#[cfg(feature = "gui")]
pub mod draft;
mod every_site;
mod extract;
pub mod hot;
mod lit;
mod machine;
mod mca;
pub mod mlir;
pub mod reduce;
mod reproduce;
pub mod resume;
pub mod rewrites;
pub mod trials;

#[cfg(feature = "gui")]
pub use bisect::build::journal::folder as results_folder;
pub use bisect::build::{Request as BuildRequest, bisect_build};
pub use bisect::{Bisection, bisect, check_test};
pub use check::{can_check, check, check_modules};
pub use every_site::{Trials, try_every_site};
#[cfg(feature = "gui")]
pub use extract::unit_before;
pub use extract::{CUTTING, Extracted, extract, one_function};
pub use reproduce::{command, pipeline_command};
