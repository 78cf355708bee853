//! A bundled example's share of the recipe, which follows the chosen LLVM and leaves with the example.

use crate::model::recipe::Recipe;

pub struct ExampleInUse {
    /// An index into the examples.
    pub index: usize,
    /// What the example put into the recipe, and the LLVM that was chosen when its plugin was built.
    brought: Option<(Recipe, Option<String>)>,
}

impl ExampleInUse {
    pub fn new(index: usize) -> Self {
        Self { index, brought: None }
    }

    /// A plugin works only with the LLVM that it was built for.
    pub fn needs_building(&self, recipe: &Recipe) -> bool {
        self.brought.as_ref().is_none_or(|(_, llvm)| *llvm != recipe.llvm)
    }

    /// Puts a newly built example into the recipe, keeping what the user chose.
    pub fn merge(&mut self, mut example: Recipe, recipe: &mut Recipe) {
        if let Some((old, _)) = &self.brought {
            for (old, new) in old.plugins.iter().zip(&example.plugins) {
                recipe
                    .plugins
                    .iter_mut()
                    .filter(|plugin| *plugin == old)
                    .for_each(|plugin| plugin.clone_from(new));
            }
            example.targets.clone_from(&old.targets);
        } else {
            recipe.inputs.splice(..0, example.inputs.clone());
            recipe.plugins.splice(..0, example.plugins.clone());
            recipe.mllvm.splice(..0, example.mllvm.clone());
            recipe.cflags.splice(..0, example.cflags.clone());
            recipe.site_passes.splice(..0, example.site_passes.clone());
            recipe.passes = recipe.passes.take().or(example.passes.clone());
            if !example.lto.is_empty() {
                recipe.lto.clone_from(&example.lto);
            }
            if recipe.targets.is_empty() {
                recipe.targets.clone_from(&example.targets);
            } else {
                example.targets.clear();
            }
        }
        self.brought = Some((example, recipe.llvm.clone()));
    }

    pub fn remove_from(self, recipe: &mut Recipe) {
        let Some((example, _)) = self.brought else { return };
        recipe.inputs.retain(|input| !example.inputs.contains(input));
        recipe.plugins.retain(|plugin| !example.plugins.contains(plugin));
        recipe.mllvm.retain(|option| !example.mllvm.contains(option));
        recipe.cflags.retain(|flag| !example.cflags.contains(flag));
        recipe.site_passes.retain(|passes| !example.site_passes.contains(passes));
        recipe.targets.retain(|target| !example.targets.contains(target));
        if !example.lto.is_empty() {
            recipe.lto.clear();
        }
        recipe.passes.take_if(|passes| Some(&*passes) == example.passes.as_ref());
    }
}
