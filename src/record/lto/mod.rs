//! One kind of LTO for one target: a pre-link run for each input, then each driver's link.

mod link;
mod options;
mod outputs;
mod pre_link;
mod symbols;
mod watched;

use anyhow::Result;

use super::input::Input;
use super::task::Task;
use crate::analysis::diagnose;
use crate::model::recipe::LtoMode;
pub use pre_link::BitcodeKind;

impl<'a> Task<'a> {
    pub fn lto(&mut self, mode: LtoMode, inputs: &'a [Input]) -> Result<()> {
        let recipe = self.context.recipe;
        if !recipe.site_passes.is_empty() {
            self.part.findings.push(diagnose::lto::site_passes_before_link());
        }
        let units = self.pre_link_all(mode, inputs)?;
        recipe.drivers().into_iter().try_for_each(|driver| self.link(mode, driver, &units))
    }
}
