//! The options that a link gets for its target.

use anyhow::Result;

use super::pre_link::LinkUnit;
use crate::model::recipe::Level;
use crate::record::refusal;
use crate::record::task::Task;

pub struct LinkOptions {
    pub cpu: Option<String>,
    pub llvm: Vec<String>,
    pub level: Level,
}

impl Task<'_> {
    /// IR's link gets all of the target. That of C and C++ gets only what clang's driver would pass
    /// on, so that what a real build loses is lost here too.
    pub(super) fn link_options(&self, units: &[LinkUnit], loads_plugins: bool) -> Result<LinkOptions> {
        let target = self.target.cloned().unwrap_or_default();
        let recipe = self.context.recipe;
        let mut options = LinkOptions { cpu: None, llvm: Vec::new(), level: recipe.effective_level() };
        if let Some(source) = units.iter().find(|unit| unit.is_source) {
            let asked =
                self.context.toolchain.clang_link_plan(self.context.recipe, self.target, source.path())?;
            let plan = asked.run(self.context.recipe.timeout(), self.context.job)?.messages;
            let words = plan.lines().last().and_then(shlex::split).unwrap_or_default();
            for option in words.iter().filter_map(|word| word.strip_prefix("-plugin-opt=")) {
                options.cpu = option.strip_prefix("mcpu=").map(str::to_owned).or(options.cpu);
                // The user's flags for clang may hold another level.
                let level = Level::ALL.into_iter().find(|level| level.name() == option);
                options.level = level.filter(|_| recipe.passes.is_none()).unwrap_or(options.level);
                options.llvm.extend(option.starts_with('-').then(|| option.into()));
            }
        } else {
            options.llvm.extend(
                (!target.features.is_empty()).then(|| format!("-mattr={}", target.features.join(","))),
            );
            options.llvm.extend(target.abi.map(|abi| format!("-target-abi={abi}")));
        }
        options.cpu = target.cpu.or(options.cpu);

        options.llvm.extend(if loads_plugins {
            self.options_with_plugins()?
        } else {
            refusal::known_to_llc(self.context)?
        });
        Ok(options)
    }
}
