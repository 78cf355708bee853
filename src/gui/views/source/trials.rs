//! What trials add to a note's card: the patch, what was tried, and the assembly before and after.

use egui::text::LayoutJob;
use egui::{CollapsingHeader, FontId, Label, RichText, TextFormat, Ui};

use crate::base::text::{count, printable};
use crate::experiment::trials::Conclusion;
use crate::gui::state::action::Action;
use crate::gui::state::theme::{self, Palette};
use crate::gui::widgets;

/// A longer diff of the assembly is cut.
const MOST_LINES: usize = 300;

pub fn show(ui: &mut Ui, conclusion: &Conclusion, starts_open: bool) -> Option<Action> {
    let mut action = None;
    if let Some(patch) = &conclusion.tried.patch {
        widgets::patch(ui, patch);
        ui.horizontal(|ui| {
            let is_asked = widgets::primary_button(ui, "Apply…").clicked();
            let copied = widgets::copy_button(ui, "Copy the patch", || patch.clone());
            action =
                is_asked.then(|| Action::AskToEdit(conclusion.changes.clone(), patch.clone())).or(copied);
        });
    }
    let trials = &conclusion.tried.trials;
    let heading = CollapsingHeader::new(RichText::new(count(trials.len(), "trial")).small());
    heading.default_open(starts_open).show_unindented(ui, |ui| {
        for trial in trials {
            let (palette, mut job) = (Palette::of(ui), LayoutJob::default());
            let (word, colour) =
                if trial.worked { ("Works: ", palette.good) } else { ("No effect: ", palette.weak) };
            for (text, colour) in [(word, colour), (&printable(&trial.change.replace('`', "")), palette.text)]
            {
                job.append(text, 0.0, TextFormat::simple(FontId::proportional(theme::SMALL_SIZE), colour));
            }
            ui.add(Label::new(job).wrap());
        }
    });
    let [before, after] = &conclusion.assembly;
    if !after.is_empty() {
        CollapsingHeader::new(RichText::new("The assembly before and after").small()).show_unindented(
            ui,
            |ui| {
                for (title, text) in [("Before", before), ("After", after)] {
                    let lines: Vec<&str> = text.lines().take(MOST_LINES).collect();
                    ui.weak(format!("{title}: {}", count(text.lines().count(), "line")));
                    let area = egui::ScrollArea::vertical()
                        .id_salt(title)
                        .max_height(180.0)
                        .min_scrolled_height(180.0);
                    area.show(ui, |ui| {
                        widgets::unwrapped_code(ui, &printable(&lines.join("\n").replace('\t', "  ")))
                    });
                }
            },
        );
    }
    action
}
