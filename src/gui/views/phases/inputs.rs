//! What went into a link: the compiles, which in a folder are other traces, and what ThinLTO imported.

use anyhow::Result;
use egui::{Label, RichText, Ui};
use itertools::Itertools;

use crate::analysis::functions::Detail;
use crate::base::job::Job;
use crate::base::text::{count, list_some, printable};
use crate::gui::state::action::Action;
use crate::gui::widgets;
use crate::ir::demangle::brief_name;
use crate::model::trace::{Phase, Trace};
use crate::project::{Runs, functions};

const LISTED: usize = 200;
const NAMED_IMPORTS: usize = 12;

pub struct Inputs {
    runs: Runs,
    /// Each module's name, and its trace's.
    compiles: Vec<(String, String)>,
    /// Each task's name, and what it imported in words.
    imports: Vec<(String, String)>,
}

impl Inputs {
    /// `link` is among `runs`.
    pub fn read(runs: Runs, link: &Trace, chosen: usize, job: &Job) -> Result<Self> {
        let name = match &runs {
            Runs::Trace(_) => None,
            Runs::Folder(_) => {
                let is_it = |trace: &Trace, name: Option<&str>| {
                    Ok(name.filter(|_| trace.recipe == link.recipe).map(String::from))
                };
                runs.ask_outcomes(job, is_it)?.all.into_iter().flatten().next()
            }
        };
        let build = functions::build(&runs, if runs.is_folder() { 0 } else { chosen }, Detail::Table, job)?;
        let linked =
            build.functions.iter().filter(|it| it.stages.len() > 1 && it.last().module.trace == name);
        let compiles = linked
            .map(|function| &function.first().module)
            .filter(|module| module.trace != name && module.phase == Phase::PreLink);
        let compiles = compiles
            .filter_map(|module| Some((module.name.clone(), module.trace.clone()?)))
            .unique()
            .collect();
        let of_tasks = build
            .imports
            .iter()
            .filter(|(task, _)| task.trace == name)
            .map(|(task, index)| (&task.name, build.functions[*index].first()));
        let imports =
            of_tasks.into_group_map().into_iter().sorted_by_key(|(task, _)| *task).map(|(task, all)| {
                let names = all
                    .iter()
                    .map(|stage| format!("{} from {}", brief_name(&stage.symbol), stage.module.unit()))
                    .collect_vec();
                (
                    task.clone(),
                    format!("{}: {}", count(names.len(), "function"), list_some(&names, NAMED_IMPORTS)),
                )
            });
        Ok(Self { imports: imports.collect(), compiles, runs })
    }

    pub fn show(&self, ui: &mut Ui) -> Option<Action> {
        let mut action = None;
        if !self.compiles.is_empty() {
            widgets::section(ui, &format!("{} in this folder", count(self.compiles.len(), "compile")));
            ui.horizontal_wrapped(|ui| {
                for (module, trace) in self.compiles.iter().take(LISTED) {
                    let name = module.rsplit('/').next().unwrap_or_default();
                    if ui.button(printable(name)).on_hover_text(printable(trace)).clicked() {
                        action = Some(Action::OpenRun(0).inside(&self.runs, Some(trace)));
                    }
                }
            });
        }
        if !self.imports.is_empty() {
            egui::CollapsingHeader::new(format!(
                "What ThinLTO imported into {}",
                count(self.imports.len(), "task")
            ))
            .show(ui, |ui| {
                for (task, names) in self.imports.iter().take(LISTED) {
                    ui.label(RichText::new(printable(task)).strong());
                    ui.add(Label::new(RichText::new(printable(names)).weak()).wrap());
                }
            });
        }
        action
    }
}
