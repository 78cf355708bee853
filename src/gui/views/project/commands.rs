//! The files of a `compile_commands.json`, and the command that would record the selected one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use egui::Ui;

use crate::base::place::file_name;
use crate::base::text::printable;
use crate::gui::state::action::Action;
use crate::gui::state::theme::{self, Palette};
use crate::gui::widgets::list::{List, path_cell};
use crate::gui::widgets::table::{self, Width};
use crate::gui::widgets::{self, command};
use crate::project::database::Database;

const WIDTHS: [Width; 2] = [Width::Share(1.0); 2];

#[derive(Default)]
pub struct CommandList {
    pub list: List<()>,
}

impl CommandList {
    pub fn show(&mut self, ui: &mut Ui, database: &Arc<Database>) -> Option<Action> {
        let (entries, shared, palette) = (&database.entries, database.clone(), Palette::of(ui));
        // They are sorted, so what the first and the last share, all do.
        let last = &entries.last()?.file;
        let root: PathBuf =
            entries[0].file.ancestors().skip(1).find(|folder| last.starts_with(folder))?.into();
        let short = move |file: &Path| file.strip_prefix(&root).unwrap_or(file).display().to_string();
        let listed = short.clone();
        self.list.update(ui, (), move |words| {
            let all = 0..shared.entries.len();
            all.filter(|&index| words.are_in(|| listed(&shared.entries[index].file))).collect()
        });
        let entered = self.list.bar(ui, "Filter by file", entries.len(), |_| ());
        for (cell, title) in table::cells(table::heading_row(ui), WIDTHS).into_iter().zip(["File", "Output"])
        {
            cell.text_in(ui, title, theme::bold(theme::SMALL_SIZE), palette.weak);
        }
        // A double click would run a command that the user has had no time to read.
        self.list.rows(
            ui,
            |index| short(&entries[index].file),
            |ui, index, place| {
                let [file, output] = table::cells(place, WIDTHS);
                path_cell(ui, file, Path::new(&short(&entries[index].file)));
                output.text(ui, &entries[index].output().unwrap_or_default(), palette.weak);
            },
        );
        entries[entered?].command().ok().map(Action::RecordCommand)
    }

    pub fn details(&self, ui: &mut Ui, database: &Database) -> Option<Action> {
        widgets::section(ui, "File");
        let Some(entry) = self.list.selected.map(|index| &database.entries[index]) else {
            ui.weak("Select a file to see its command. Nothing runs until you ask.");
            return None;
        };
        widgets::title(ui, &printable(&file_name(&entry.file)));
        match entry.command() {
            Ok(command) => {
                let is_asked = widgets::primary_button(ui, "Run and record").clicked();
                ui.weak("Runs the command below with your rights. The object goes to a temporary folder.");
                command::text(ui, &command).or(is_asked.then_some(Action::RecordCommand(command)))
            }
            Err(error) => {
                ui.colored_label(Palette::of(ui).error, printable(&error.to_string()));
                None
            }
        }
    }
}
