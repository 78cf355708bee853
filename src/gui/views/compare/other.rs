//! The side that the run on screen is compared with, and the ways to get one.

use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use anyhow::Result;
use egui::Ui;

use crate::base::job::Job;
use crate::base::place::file_name;
use crate::base::text::printable;
use crate::gui::state::Shown;
use crate::gui::state::action::{Action, Purpose};
use crate::gui::state::edits::{is_rust, set_level};
use crate::gui::state::jobs::Task;
use crate::gui::state::session::{Session, Source};
use crate::gui::state::toolchains::Installed;
use crate::model::recipe::{Level, Recipe};
use crate::model::trace::{Status, Trace};
use crate::record::{Goal, record};

/// An edit of the live recipe.
#[derive(Clone, PartialEq)]
enum Variant {
    Without(std::path::PathBuf),
    /// Without the passes that the user put at sites.
    WithoutAdded,
    Level(Level),
    /// As a recipe names it.
    Llvm(String),
}

impl Variant {
    fn all(shown: &Shown) -> Vec<Self> {
        let Shown { recipe, installed, trace, .. } = shown;
        // A plugin is built for one LLVM, and rustc brings its own.
        let is_free = recipe.libraries().next().is_none() && !is_rust(recipe);
        let is_other = |&index: &usize| {
            is_free
                && trace.llvm.as_ref().is_some_and(|llvm| llvm.prefix != installed[index].toolchain.prefix)
        };
        let llvms = (0..installed.len())
            .filter(is_other)
            .map(|index| Self::Llvm(Installed::choice(installed, index)));
        let levels = Level::ALL.into_iter().map(Self::Level);
        let plugins = recipe.libraries().cloned().map(Self::Without);
        let all = [Self::WithoutAdded].into_iter().chain(plugins).chain(levels).chain(llvms);
        all.filter(|variant| variant.of(recipe) != **recipe).collect()
    }

    fn title(&self) -> String {
        match self {
            Self::Without(plugin) => format!("Without {}", printable(&file_name(plugin))),
            Self::WithoutAdded => "Without the added passes".into(),
            Self::Llvm(choice) => format!("With LLVM {}", printable(choice)),
            Self::Level(level) => format!("At -{}", level.name()),
        }
    }

    fn of(&self, recipe: &Recipe) -> Recipe {
        let mut edited = recipe.clone();
        match self {
            Self::Without(plugin) => {
                edited.plugins.retain(|other| other != plugin);
                edited.legacy_plugins.retain(|other| other != plugin);
            }
            Self::WithoutAdded => edited.avoids_clang = !std::mem::take(&mut edited.site_passes).is_empty(),
            Self::Llvm(choice) => edited.llvm = Some(choice.clone()),
            Self::Level(level) => {
                set_level(&mut edited, *level);
                if edited.pipeline_text() == recipe.pipeline_text() {
                    edited.level = recipe.level;
                }
            }
        }
        edited
    }
}

#[derive(Clone, Default, PartialEq)]
enum Choice {
    #[default]
    Nothing,
    Run(usize),
    Previous,
    Baseline,
    File(String),
    Variant(Variant),
}

/// Dropping it kills the job's children.
struct Work(Job, Task<Result<Trace>>);

impl Drop for Work {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

#[derive(Default)]
pub struct Other {
    choice: Choice,
    /// The file's or the variant's.
    loaded: Option<Arc<Trace>>,
    /// The generation of the trace whose variant was started.
    varied: Option<u64>,
    work: Option<Work>,
    pub failure: Option<String>,
    latest: (u64, Arc<Trace>),
    previous: Option<Arc<Trace>>,
    baseline: Option<Arc<Trace>>,
    /// Whether the recipe is the user's own and gives the trace on screen, so that its variants may run.
    may_run: bool,
    /// Counts the changes of the other side.
    pub revision: u64,
}

impl Other {
    /// Call it in every frame.
    pub fn update(&mut self, ctx: &egui::Context, session: &Session, is_shown: bool) {
        self.may_run = session.source == Source::User
            && session.recipe.command.is_none()
            && (!session.is_stale || session.recording.is_some());
        let (generation, trace) =
            std::mem::replace(&mut self.latest, (session.generation, session.trace.clone()));
        if generation != session.generation && !trace.runs.is_empty() && trace.status != Status::Running {
            self.previous = Some(trace);
        }
        let Choice::Variant(variant) = &self.choice else { return };
        let recipe = variant.of(&session.recipe);
        // A trace from a file waits for the user's consent to run.
        if session.is_stale && session.source != Source::User && *variant == Variant::WithoutAdded {
            return;
        }
        if !self.may_run || recipe == session.recipe {
            return self.choose(Choice::Nothing);
        }
        if is_shown && session.recording.is_none() && self.varied != Some(session.generation) {
            self.choose(self.choice.clone());
            let (job, has_inputs) = (Job::silent(), !recipe.inputs.is_empty());
            let (worker, goal) =
                (job.clone(), Goal { steps: has_inputs, objects: has_inputs, ..Goal::default() });
            self.work = Some(Work(job, Task::spawn(ctx, move || record(&recipe, goal, &worker))));
            self.varied = Some(session.generation);
        }
        if let Some(Poll::Ready(result)) = self.work.as_ref().map(|work| work.1.result()) {
            self.work = None;
            match result {
                Ok(trace) => self.loaded = Some(Arc::new(trace)),
                Err(error) => self.failure = Some(format!("{error:#}")),
            }
        }
    }

    /// Gives a variant's job a moment to remove its temporary files.
    pub fn shut_down(&mut self) {
        if let Some(work) = self.work.take() {
            work.0.cancel();
            work.1.wait(Duration::from_secs(2));
        }
    }

    fn choose(&mut self, choice: Choice) {
        (self.choice, self.loaded, self.varied, self.work, self.failure) = (choice, None, None, None, None);
        self.revision += 1;
    }

    pub fn open(&mut self, trace: Trace, name: String) {
        self.choose(Choice::File(name));
        self.loaded = Some(Arc::new(trace));
    }

    pub fn leave_out_added_passes(&mut self) {
        self.choose(Choice::Variant(Variant::WithoutAdded));
    }

    pub fn is_awaited(&self) -> bool {
        matches!(self.choice, Choice::Variant(_)) && self.failure.is_none()
    }

    /// The other trace, and its run if the choice names one.
    pub fn side(&self, shown: &Shown) -> Option<(Arc<Trace>, Option<usize>)> {
        match self.choice {
            Choice::Nothing => None,
            Choice::Run(run) => (run < shown.trace.runs.len()).then(|| (shown.trace.clone(), Some(run))),
            Choice::Baseline => Some((self.baseline.clone()?, None)),
            Choice::Previous => Some((self.previous.clone()?, None)),
            Choice::Variant(_) if self.varied != Some(shown.generation) => None,
            Choice::File(_) | Choice::Variant(_) => Some((self.loaded.clone()?, None)),
        }
    }

    pub fn title(&self) -> String {
        match &self.choice {
            Choice::Nothing | Choice::Run(_) => "The other run".into(),
            Choice::Previous => "The previous recording".into(),
            Choice::Baseline => "The baseline".into(),
            Choice::File(name) => printable(name).into(),
            Choice::Variant(variant) => variant.title(),
        }
    }

    pub fn chooser(&mut self, ui: &mut Ui, shown: &Shown) -> Option<Action> {
        let mut choice = self.choice.clone();
        ui.weak("Compare with");
        ui.add_enabled_ui(self.previous.is_some(), |ui| {
            ui.selectable_value(&mut choice, Choice::Previous, "The previous recording")
                .on_disabled_hover_text(
                    "Change the recipe or run it again, and the recording before is kept",
                );
        });
        if self.baseline.is_some() {
            ui.selectable_value(&mut choice, Choice::Baseline, "The baseline");
        }
        for variant in Variant::all(shown).into_iter().filter(|_| self.may_run) {
            let title = variant.title();
            ui.selectable_value(&mut choice, Choice::Variant(variant), title);
        }
        if shown.trace.runs.len() > 1 {
            ui.menu_button("Another run ▾", |ui| {
                ui.style_mut().wrap_mode = Some(egui::TextWrapMode::Extend);
                for (index, run) in
                    shown.trace.runs.iter().enumerate().filter(|(at, _)| *at != shown.selection.run)
                {
                    ui.selectable_value(&mut choice, Choice::Run(index), printable(&run.title()));
                }
            });
        }
        if choice != self.choice {
            self.choose(choice);
            ui.ctx().request_repaint();
        }
        let file = if let Choice::File(name) = &self.choice { Some(printable(name)) } else { None };
        let button = egui::Button::new(file.as_deref().unwrap_or("A trace file…")).selected(file.is_some());
        let asked = ui.add(button).clicked().then_some(Action::Ask(Purpose::CompareTrace));
        let can_pin = !shown.is_growing()
            && self.baseline.as_ref().is_none_or(|pinned| !Arc::ptr_eq(pinned, shown.trace));
        let pin = ui.add_enabled(can_pin, egui::Button::new("Pin as baseline"));
        if pin.on_hover_text("Keeps this recording, to compare later ones with it").clicked() {
            self.baseline = Some(Arc::clone(shown.trace));
            self.choose(Choice::Baseline);
        }
        asked
    }
}
