//! Decides who adds the user's passes at extension points: opt, or the probe.

use anyhow::Result;

use super::refusal::UNPARSED_SITE;
use crate::base::job::Job;
use crate::llvm::toolchain::Toolchain;
use crate::llvm::toolchain::invocation::Invocation;
use crate::model::recipe::Recipe;

/// opt does it if it can, since the printed command then works without passlens.
pub fn need_probe(recipe: &Recipe, toolchain: &Toolchain, job: &Job) -> Result<bool> {
    if recipe.plugins.is_empty() || recipe.site_passes.is_empty() {
        return Ok(false);
    }
    let trial = Invocation::new(toolchain.tool("opt")?).site_passes(recipe);
    let finished =
        trial.args(["-passes=verify", "-disable-output", "/dev/null"]).run(recipe.timeout(), job)?;
    Ok(finished.messages.contains(UNPARSED_SITE))
}
