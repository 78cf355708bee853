//! What a plugin is, and its options, which edit the recipe.

use egui::{CollapsingHeader, Label, RichText, Ui};

use crate::base::text;
use crate::gui::state::Shown;
use crate::gui::state::action::Action;
use crate::gui::widgets::{self, fact};
use crate::model::recipe::Recipe;
use crate::model::trace::{Linkage, Plugin};

/// A longer list of options starts folded, but for those that are set.
const UNFOLDED_OPTIONS: usize = 8;

#[derive(Default)]
pub struct OptionEditor {
    /// The option that is being typed into, and its text.
    draft: Option<(String, String)>,
}

pub fn show(ui: &mut Ui, plugin: &Plugin, options: &mut OptionEditor, shown: &Shown) -> Option<Action> {
    let linkage = match plugin.linkage {
        Linkage::Dynamic if shown.recipe.command.is_some() => "named in the command",
        Linkage::Dynamic => "named in the recipe",
        Linkage::Static => "linked into LLVM",
        Linkage::Autoload => "autoloaded",
    };
    fact(ui, "Linkage", linkage);
    if plugin.loaded {
        let points = &plugin.extension_points;
        fact(ui, "Version", if plugin.version.is_empty() { "none" } else { &plugin.version });
        fact(ui, "Registers at", if points.is_empty() { "no point".into() } else { points.join("\n") });
    }
    let copied = widgets::copy_button(ui, "Copy the path", || plugin.path.display().to_string());
    let copied = passes(ui, plugin, shown).or(copied);
    if plugin.options.is_empty() {
        return copied;
    }
    widgets::section(ui, "Options");
    let is_in_sight = |(index, name): &(usize, &String)| {
        plugin.options.len() <= UNFOLDED_OPTIONS || *index == 0 || value_of(shown.recipe, name).is_some()
    };
    let (in_sight, folded): (Vec<_>, Vec<_>) = plugin.options.iter().enumerate().partition(is_in_sight);
    let mut edited = options.fields(ui, &in_sight, shown.recipe);
    if !folded.is_empty() {
        let more = CollapsingHeader::new(text::count(folded.len(), "more option")).id_salt("options");
        let inside = more.show_unindented(ui, |ui| options.fields(ui, &folded, shown.recipe));
        edited = edited.or(inside.body_returned.flatten());
    }
    edited.or(copied)
}

fn passes(ui: &mut Ui, plugin: &Plugin, shown: &Shown) -> Option<Action> {
    let offered = shown.run().filter(|run| shown.can_edit(run))?.notes.offered_passes();
    let mut own = offered.filter(|(owner, _)| *owner == plugin.name).peekable();
    own.peek()?;
    widgets::section(ui, "Passes");
    let mut clicked =
        own.filter(|(_, pass)| ui.button(format!("Place {}…", text::printable(&pass.name))).clicked());
    clicked.next().map(|(_, pass)| Action::Hold(pass))
}

impl OptionEditor {
    fn fields(&mut self, ui: &mut Ui, options: &[(usize, &String)], recipe: &Recipe) -> Option<Action> {
        if recipe.command.is_some() {
            options.iter().for_each(|(_, name)| drop(ui.monospace(format!("-{name}"))));
            return None;
        }
        options.iter().fold(None, |action, (_, name)| action.or(self.field(ui, name, recipe)))
    }

    fn field(&mut self, ui: &mut Ui, name: &str, recipe: &Recipe) -> Option<Action> {
        let draft = self.draft.take_if(|(edited, _)| edited == name).map(|(_, text)| text);
        let mut value = draft.unwrap_or_else(|| value_of(recipe, name).unwrap_or_default().into());
        ui.add(Label::new(RichText::new(format!("-{name}")).monospace()).truncate());
        let width = ui.available_width().min(320.0) - 12.0;
        let field =
            widgets::text_field(ui, &mut value, &format!("Value of -{name}"), "a value, or true", width);
        if widgets::submitted(ui, &field) {
            return Some(Action::edit(recipe, |recipe| {
                recipe.mllvm.retain(|option| split(option).0 != name);
                recipe.mllvm.extend((!value.is_empty()).then(|| format!("-{name}={value}")));
            }));
        }
        if field.has_focus() {
            self.draft = Some((name.into(), value));
        }
        None
    }
}

fn value_of<'a>(recipe: &'a Recipe, name: &str) -> Option<&'a str> {
    recipe.mllvm.iter().map(|option| split(option)).rfind(|(own, _)| *own == name).map(|(_, value)| value)
}

/// An option's name and value. A bare flag is true.
fn split(option: &str) -> (&str, &str) {
    let option = option.trim_start_matches('-');
    option.split_once('=').unwrap_or((option, "true"))
}
