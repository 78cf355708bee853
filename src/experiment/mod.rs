//! Questions to ask of a recording: what was the module before this step, and which step broke it?

mod bisect;
mod check;
mod every_site;
mod extract;
pub mod reduce;
mod reproduce;

pub use bisect::{Bisection, bisect, check_test};
pub use check::{can_check, check, check_modules};
pub use every_site::{Trials, try_every_site};
pub use extract::{CUTTING, Extracted, extract, one_function};
pub use reproduce::{command, pipeline_command};
