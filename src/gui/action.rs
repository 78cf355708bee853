//! What a view asks the app to do.

use super::state::Tab;
use crate::pipeline::NodeId;
use crate::recipe::Recipe;

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// A node of the selected run's pipeline, or none.
    SelectNode(Option<NodeId>),
    /// Selects a step by its number, with its run and its node. The tab stays.
    SelectStep(u32),
    SelectObject(Option<usize>),
    /// Opens the Steps tab on the steps at or below a node of the selected run.
    ShowStepsOf(NodeId),
    /// Replaces the recipe, which then runs.
    SetRecipe(Box<Recipe>),
    OpenTab(Tab),
    /// Puts text on the clipboard.
    Copy(String),
}

impl Action {
    /// Sets a recipe that differs from `recipe` by `edit`.
    pub fn edit(recipe: &Recipe, edit: impl FnOnce(&mut Recipe)) -> Self {
        let mut recipe = recipe.clone();
        edit(&mut recipe);
        Self::SetRecipe(Box::new(recipe))
    }
}
