//! What resolving plugins takes besides for legacy ones.

use anyhow::{Result, ensure};

use super::plugins::ResolvedPlugins;
use crate::base::job::{Cancelled, Job};
use crate::llvm::plugin::check::Checker;
use crate::llvm::plugin::fault::Fault;
use crate::llvm::plugin::library::Library;
use crate::llvm::plugin::porting;
use crate::llvm::probe::event::Role;
use crate::llvm::toolchain::Toolchain;
use crate::llvm::toolchain::legacy::{LAST_AT_LINK, LAST_WITH_POINTS};
use crate::model::code::Code;
use crate::model::finding::Place;
use crate::model::recipe::Recipe;
use crate::record::plugin_report::register;

/// How much of what the recipe asks of the legacy pass manager the toolchain lacks.
pub fn shortfall(recipe: &Recipe, toolchain: &Toolchain) -> usize {
    let lacks =
        [toolchain.major > LAST_WITH_POINTS, toolchain.major > LAST_AT_LINK && !recipe.lto.is_empty()];
    lacks.into_iter().filter(|&lacks| lacks && !recipe.legacy_plugins.is_empty()).count()
}

impl ResolvedPlugins {
    /// Refuses what the legacy pass manager cannot do.
    pub(super) fn fit_to_legacy(mut self) -> Result<Self> {
        if !self.is_legacy() {
            return Ok(self);
        }
        let recipe = &mut self.recipe;
        ensure!(
            recipe.site_passes.is_empty(),
            "--passes-ep-* is for the new pass manager, and a legacy plugin needs the legacy one"
        );
        ensure!(
            recipe.skip_passes.is_empty() && recipe.skip_steps.is_empty(),
            "passlens cannot skip the legacy pass manager's passes; try --mllvm=-opt-bisect-limit=N"
        );
        ensure!(
            recipe.lto.is_empty() || recipe.link_passes().is_none(),
            "a link with a legacy plugin takes no --passes; choose its level with -O"
        );
        if self.toolchain.major > LAST_WITH_POINTS && recipe.passes.is_none() && recipe.lto.is_empty() {
            recipe.passes = Some("verify".into());
            self.findings.push(porting::no_levels(&self.toolchain));
        }
        Ok(self)
    }

    /// Tells what to port in each legacy plugin that this LLVM is too new for. An older one shows what it uses.
    pub(super) fn advise_on_porting(&mut self, checker: &Checker<'_>, job: &Job) -> Result<()> {
        for finding in self.findings.iter_mut().filter(|finding| finding.code == Code::PluginLegacy) {
            let Some(Place::Plugin(index)) = finding.place else { continue };
            let path = &self.left_out[index].path;
            let library = Library::read(path).unwrap_or_default();
            let points = match checker.for_legacy().check(path, &[], &self.toolchain)? {
                Err(Fault::Legacy(found)) if library.has_legacy_points() => {
                    let recipe = Recipe { legacy_plugins: vec![path.clone()], ..Recipe::default() };
                    let mut older = found.suits.iter().filter_map(|(_, prefix)| checker.installed(prefix));
                    older.find_map(|toolchain| points_of(&recipe, toolchain, job))
                }
                _ => Some(Vec::new()),
            };
            ensure!(!job.is_cancelled(), Cancelled);
            porting::add_ports(finding, points.as_deref(), library.has_legacy_names());
        }
        Ok(())
    }
}

fn points_of(recipe: &Recipe, toolchain: &Toolchain, job: &Job) -> Option<Vec<String>> {
    let registrants = register(toolchain, recipe, job).ok()?.0.registrants;
    Some(registrants.into_iter().find(|registrant| registrant.role == Role::Plugin)?.extension_points)
}
