//! The recipe, the trace on screen, and the recording that leads from one to the other.

mod bookmark;
mod check;
mod example;
mod log;
mod recording;
mod select;
mod watch;

use std::path::PathBuf;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use anyhow::Result;

use super::action::Suspects;
use super::examples::EXAMPLES;
use super::theme::Palette;
use super::{Selection, Shown, Tab};
use crate::llvm::trust::{self, Risk};
use crate::model::recipe::Recipe;
use crate::model::trace::{Status, Trace};
use crate::record::{self, Goal};
use bookmark::Bookmark;
use example::ExampleInUse;
use recording::Product;
pub use recording::Recording;
pub use select::Focus;
pub use watch::Watch;

/// A run that ends sooner than this replaces the old picture at once, and not bit by bit.
const SNAPSHOT_DELAY: Duration = Duration::from_millis(1500);

/// Where the recipe came from.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Source {
    /// The user chose it or agreed to it, so it runs whenever it changes.
    #[default]
    User,
    /// It came with this trace, and runs only on request.
    File(PathBuf),
    /// It came with the trace that stands in when there is no LLVM.
    Bundled,
}

#[derive(Default)]
pub struct Session {
    ctx: egui::Context,
    pub recipe: Recipe,
    pub source: Source,
    pub trace: Arc<Trace>,
    pub generation: u64,
    pub revision: u64,
    pub selection: Selection,
    pub focus: Option<Focus>,
    pub recording: Option<Recording>,
    /// Why the last run gave no trace.
    pub failure: Option<String>,
    /// Whether the recipe has changed since the trace was made.
    pub is_stale: bool,
    /// What the example in use suggests, until the user closes it.
    pub hint: Option<(&'static str, &'static str)>,
    /// What came with a trace that needs consent before it runs.
    pub brought_risks: Vec<Risk>,
    /// Whether the trace is the bundled one, and only stands in for the result of the recipe.
    pub is_stand_in: bool,
    /// What the last check found, until it has been told.
    pub check_news: Option<Result<String>>,
    /// Whether the trace is of a build's command, and is nowhere but in this window.
    pub is_unsaved: bool,
    pub is_in_project: bool,
    /// Whether the trace was recorded in this window.
    is_trace_own: bool,
    /// What the last check was of.
    checked: Option<Suspects>,
    example: Option<ExampleInUse>,
    /// The selection to restore as a recording's snapshots arrive, until the user makes another.
    bookmark: Option<Bookmark>,
}

fn has_content(trace: &Trace) -> bool {
    !trace.runs.is_empty() || !trace.objects.is_empty()
}

impl Session {
    pub fn new(ctx: &egui::Context) -> Self {
        Self { ctx: ctx.clone(), ..Self::default() }
    }

    pub fn shown(&self, tab: Tab) -> Shown<'_> {
        let Self { trace, recipe, selection, generation, revision, .. } = self;
        let palette = Palette::of_theme(self.ctx.theme());
        Shown {
            trace,
            recipe,
            file: if let Source::File(path) = &self.source { Some(path) } else { None },
            is_in_project: self.is_in_project,
            installed: &[],
            may_run: self.source == Source::User && !self.is_stand_in,
            is_busy: self.recording.is_some(),
            selection: *selection,
            tab,
            palette,
            generation: *generation,
            revision: *revision,
        }
    }

    pub fn has_picture(&self) -> bool {
        has_content(&self.trace)
    }

    /// Shows a trace that was recorded earlier. Nothing runs.
    pub fn open(&mut self, trace: Trace, source: Source) {
        let mut recipe = trace.recipe.clone();
        for path in recipe.inputs.iter_mut().chain(&mut recipe.plugins).chain(&mut recipe.legacy_plugins) {
            *path = trace.directory.join(&*path);
        }
        let (generation, revision) = (self.generation + 1, self.revision + 1);
        let (trace, brought_risks) = (Arc::new(trace), trust::risks(&recipe));
        *self = Self { recipe, source, trace, brought_risks, generation, revision, ..Self::new(&self.ctx) };
    }

    /// Shows a trace until the first run has ended. The recipe stays the user's.
    pub fn show_meanwhile(&mut self, trace: Trace) {
        (self.trace, self.generation, self.revision) =
            (Arc::new(trace), self.generation + 1, self.revision + 1);
        self.is_stand_in = true;
    }

    /// Stops any run, and leaves nothing to show.
    pub fn close(&mut self) {
        self.open(Trace::default(), Source::User);
    }

    /// What a run needs consent for. An edit may have changed a risk that came with the trace, so
    /// all of its kind count.
    pub fn unaccepted_risks(&self) -> Vec<Risk> {
        let mut risks = trust::risks(&self.recipe);
        risks.retain(|risk| self.brought_risks.iter().any(|brought| brought.title == risk.title));
        risks
    }

    /// Makes way for other inputs: whatever came with a trace or an example leaves the recipe.
    pub fn clear_inputs(&mut self) {
        if std::mem::take(&mut self.source) != Source::User || self.recipe.command.is_some() {
            self.recipe = Recipe::default();
        }
        self.brought_risks.clear();
        if let Some(example) = self.example.take() {
            example.remove_from(&mut self.recipe);
        }
        self.hint = None;
        self.recipe.inputs.clear();
        self.recipe.skip_steps.clear();
        self.select(|selection, _| *selection = Selection::default());
    }

    pub fn is_example(&self) -> bool {
        self.example.is_some() || self.is_stand_in
    }

    /// Whether the picture is of the first example, which the window opens on by itself.
    pub fn shows_first_example(&self) -> bool {
        let is_in_use = self.example.as_ref().is_some_and(|example| example.index == 0);
        is_in_use || self.is_stand_in || self.source == Source::Bundled
    }

    /// The user's own files are not to be waited for under the example's picture.
    pub fn drop_stand_in(&mut self) {
        if self.is_stand_in {
            self.show_meanwhile(Trace::default());
            (self.is_stand_in, self.selection) = Default::default();
        }
    }

    pub fn open_example(&mut self, index: usize) {
        self.clear_inputs();
        self.example = Some(ExampleInUse::new(index));
        self.hint = EXAMPLES[index].hint.map(|hint| (EXAMPLES[index].title, hint));
        // A hint holds for the example as it is, and not with the choices made before it.
        if self.hint.is_some() {
            self.recipe = Recipe { llvm: self.recipe.llvm.take(), ..Recipe::default() };
        }
        self.set_recipe(self.recipe.clone());
    }

    /// Beside a build command, only the choices of what to record can change.
    pub fn allows(&self, edited: &Recipe) -> bool {
        self.recipe.command.is_none() || *edited == self.recipe.clone().recording_as(edited)
    }

    pub fn set_recipe(&mut self, recipe: Recipe) {
        self.recipe = recipe;
        self.is_stale = true;
        if self.source == Source::User {
            self.run();
        }
    }

    /// Starts a run in place of any that goes on. The caller has got the user's consent.
    pub fn run(&mut self) {
        self.source = Source::User;
        self.brought_risks.clear();
        self.failure = None;
        self.recording = None;
        self.recipe.locations = true;
        let recipe = self.recipe.clone();
        let example = self.example.as_ref().filter(|example| example.needs_building(&recipe));
        let example = example.map(|example| &EXAMPLES[example.index]);
        self.recording = Some(Recording::start(&self.ctx, move |job, snapshots| match example {
            Some(example) => Ok(Product::Example(example.recipe(recipe.llvm.as_deref(), job)?.into())),
            None => {
                let has_inputs = !recipe.inputs.is_empty() || recipe.command.is_some();
                let goal = Goal {
                    steps: has_inputs,
                    objects: has_inputs,
                    emit_ir: None,
                    snapshots: Some(snapshots),
                };
                Ok(Product::Trace(record::record(&recipe, goal, job)?.into()))
            }
        }));
    }

    /// Takes in what the recording has sent since the last frame.
    pub fn poll(&mut self) {
        let Some(mut recording) = self.recording.take() else { return };
        if let Poll::Ready(product) = recording.poll() {
            return self.finish(&recording, product);
        }
        let wants_snapshot = !self.has_picture()
            || recording.is_shown
            || (!recording.is_quiet && !self.is_stand_in && recording.elapsed() > SNAPSHOT_DELAY);
        if wants_snapshot && let Some(snapshot) = recording.take_snapshot().filter(|trace| has_content(trace))
        {
            self.show(*snapshot, recording.is_shown);
            recording.is_shown = true;
        }
        self.recording = Some(recording);
    }

    fn finish(&mut self, recording: &Recording, product: Result<Product>) {
        match product {
            Ok(Product::Trace(trace)) if trace.status != Status::Cancelled || has_content(&trace) => {
                self.show(*trace, recording.is_shown);
                self.check_again(recording.is_quiet);
            }
            Ok(Product::Example(built)) if !recording.is_cancelled => {
                if let Some(example) = &mut self.example {
                    example.merge(*built, &mut self.recipe);
                }
                self.run();
            }
            Ok(Product::Checked(result)) if !recording.is_cancelled => self.show_checked(result),
            Err(error) if !recording.is_cancelled => self.failure = Some(format!("{error:#}")),
            _ => {}
        }
    }

    fn show(&mut self, trace: Trace, continues: bool) {
        if !continues {
            self.generation += 1;
            self.focus.take_if(|focus| *focus != Focus::Summary);
            let current = Bookmark::of(&self.trace, self.selection);
            self.bookmark.get_or_insert(current);
        }
        if let Some(bookmark) = &self.bookmark {
            self.selection = bookmark.find(&trace);
        }
        self.is_unsaved = self.recipe.command.is_some();
        self.trace = Arc::new(trace);
        self.revision += 1;
        (self.is_stale, self.is_trace_own, self.is_stand_in) = (false, true, false);
        self.drop_missing_selection();
    }
}
