//! Changes to the recipe that several controls make.

use crate::model::recipe::{Level, LtoMode, NAMED_PIPELINES, Recipe};

/// The name in a text such as `thinlto<O2>`, if that is all that the text holds.
pub fn pipeline_name(recipe: &Recipe) -> Option<&'static str> {
    let (text, level) = (recipe.pipeline_text(), recipe.effective_level().name());
    NAMED_PIPELINES.into_iter().find(|name| text == format!("{name}<{level}>"))
}

pub fn set_named(recipe: &mut Recipe, name: &str, level: Level) {
    recipe.level = level;
    recipe.passes = (name != NAMED_PIPELINES[0]).then(|| format!("{name}<{}>", level.name()));
}

/// Changes the level within the pipeline text too.
pub fn set_level(recipe: &mut Recipe, level: Level) {
    let [old, new] = [recipe.effective_level(), level].map(|level| format!("<{}>", level.name()));
    recipe.level = level;
    if let Some(passes) = &mut recipe.passes {
        for name in NAMED_PIPELINES {
            *passes = passes.replace(&format!("{name}{old}"), &format!("{name}{new}"));
        }
    }
}

/// With LTO the pipeline text is the link's, so a named pipeline gives way to its level.
pub fn set_modes(recipe: &mut Recipe, modes: Vec<LtoMode>) {
    if recipe.lto.is_empty() && pipeline_name(recipe).is_some() {
        (recipe.level, recipe.passes) = (recipe.effective_level(), None);
    }
    recipe.lto = modes;
}

/// rustc builds the pipeline of a Rust file, with its own LLVM.
pub fn is_rust(recipe: &Recipe) -> bool {
    recipe.inputs.iter().any(|input| input.extension().is_some_and(|extension| extension == "rs"))
}
