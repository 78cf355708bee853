//! The dialog that runs a build or a cargo project under passlens, and opens what it recorded.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use egui::{ScrollArea, Ui};

use crate::base::job::Job;
use crate::gui::state::action::Action;
use crate::gui::state::files::expand;
use crate::gui::state::session::{Session, Source};
use crate::gui::views::experiments::Work;
use crate::gui::widgets;
use crate::gui::widgets::modal::{Reply, button_row, modal};
use crate::model::recipe::{BuildCommand, Recipe};
use crate::project::to_open;
use crate::record::command::{Words, cargo, record_into};

const TRACES_FOLDER: &str = "passlens-traces";

pub struct BuildDialog {
    is_cargo: bool,
    folder: String,
    /// A command, or cargo's flags.
    words: String,
    /// Empty for the usual folder.
    traces: String,
    plugin: String,
    work: Work<Action>,
    is_new: bool,
}

impl BuildDialog {
    pub fn new(is_cargo: bool, session: &Session) -> Self {
        let folder = std::env::current_dir().unwrap_or_default().display().to_string();
        let words = if is_cargo { "--release" } else { "" }.into();
        let plugin = session
            .recipe
            .plugins
            .first()
            .filter(|_| session.source == Source::User && !session.is_example());
        let plugin = plugin
            .and_then(|it| std::path::absolute(it).ok())
            .map(|it| it.display().to_string())
            .unwrap_or_default();
        Self { is_cargo, folder, words, traces: String::new(), plugin, work: Work::Idle, is_new: true }
    }

    pub fn show(&mut self, ui: &Ui) -> Reply {
        if let Some(action) = self.work.poll() {
            return Reply::Chose(action.clone());
        }
        modal(ui, if self.is_cargo { "Record a cargo project" } else { "Record a build command" }, |ui| {
            self.form(ui)
        })
    }

    fn form(&mut self, ui: &mut Ui) -> Reply {
        ui.label(match self.is_cargo {
            true => "This cleans your packages and builds them again.",
            false => "The command runs without a shell, and writes its usual files.",
        });
        let is_running = self.work.is_running();
        let is_entered = ui.add_enabled_ui(!is_running, |ui| self.fields(ui)).inner;
        ScrollArea::vertical().max_height(220.0).show(ui, |ui| self.work.status(ui));
        let (starts, closes) = button_row(ui, "Cancel", (!is_running).then_some("Record"));
        if starts || is_entered {
            let (is_cargo, folder, words) = (self.is_cargo, expand(self.folder.trim()), self.words.clone());
            let (plugins, traces) = (Vec::from_iter(expand(self.plugin.trim())), expand(self.traces.trim()));
            let recipe = Recipe { plugins, light: true, codegen: true, locations: true, ..Recipe::default() };
            self.work = Work::start(ui.ctx(), move |job| {
                record(is_cargo, folder.context("name a folder")?, &words, traces, recipe, job)
            });
        }
        if closes { Reply::Closed } else { Reply::Waiting }
    }

    /// Returns whether Enter was pressed.
    fn fields(&mut self, ui: &mut Ui) -> bool {
        let (name, hint) = if self.is_cargo {
            ("Flags of cargo build", "-p NAME")
        } else {
            ("Command to record", "make -j8")
        };
        widgets::section(ui, "In this folder");
        let folder =
            widgets::text_field(ui, &mut self.folder, "Folder of the build", "", ui.available_width());
        widgets::section(ui, if self.is_cargo { "cargo build" } else { "Run" });
        let words = widgets::text_field(ui, &mut self.words, name, hint, ui.available_width());
        if !ui.is_sizing_pass() && std::mem::take(&mut self.is_new) {
            let (field, text) = if self.is_cargo { (&folder, &self.folder) } else { (&words, &self.words) };
            widgets::focus_at_end(ui, field, text);
        }
        widgets::section(ui, "Add this plugin");
        let plugin = widgets::text_field(ui, &mut self.plugin, "Plugin to add", "None", ui.available_width());
        widgets::section(ui, "Put the traces into");
        let usual = if self.is_cargo {
            "passlens, in cargo's target folder".into()
        } else {
            format!("{TRACES_FOLDER}, in the build's folder")
        };
        let traces =
            widgets::text_field(ui, &mut self.traces, "Folder of the traces", &usual, ui.available_width());
        [folder, words, plugin, traces].iter().any(|field| widgets::submitted(ui, field))
    }
}

fn record(
    is_cargo: bool,
    directory: PathBuf,
    typed: &str,
    traces: Option<PathBuf>,
    recipe: Recipe,
    job: &Job,
) -> Result<Action> {
    let words = shlex::split(typed).context("a quotation mark is not closed")?;
    let (arguments, folder) =
        if is_cargo { for_cargo(&directory, words)? } else { (words, directory.join(TRACES_FOLDER)) };
    let folder = traces.unwrap_or(folder);
    let trouble = record_into(&folder, &BuildCommand { directory, arguments }, recipe, job)?;
    Ok(Action::OpenBuilt(to_open(folder)?, trouble))
}

fn for_cargo(directory: &Path, flags: Vec<String>) -> Result<(Vec<String>, PathBuf)> {
    ensure!(directory.is_dir(), "there is no folder {}", directory.display());
    cargo::prepare(&Words(flags), None, directory)
}
