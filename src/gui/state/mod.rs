//! The state that all views share, the read-only form in which they get it, and what they ask of it.

pub mod action;
pub mod edits;
pub mod examples;
pub mod files;
pub mod jobs;
pub mod preferences;
pub mod session;
pub mod theme;
pub mod toolchains;
pub mod visits;
pub mod wording;

use std::path::Path;
use std::sync::Arc;

use crate::model::pipeline::NodeId;
use crate::model::recipe::Recipe;
use crate::model::trace::check::Check;
use crate::model::trace::{Run, Status, StepRef, Trace};
use theme::Palette;
use toolchains::Installed;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Tab {
    #[default]
    Pipeline,
    Source,
    Steps,
    Cfg,
    Functions,
    Hot,
    Profile,
    Elf,
    /// It needs a run of LLVM, so it cannot be drawn from a trace.
    #[value(skip)]
    Matrix,
    Plugins,
    Phases,
    Compare,
}

/// The app keeps every index valid for the trace that is shown.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Selection {
    /// An index into the trace's runs, if it has any.
    pub run: usize,
    /// A node of that run's pipeline. Selecting a step selects its node too.
    pub node: Option<NodeId>,
    /// The number of a step of that run. It stays when another node is selected.
    pub step: Option<u32>,
    /// An index into the trace's objects.
    pub object: Option<usize>,
    /// An index into the trace's plugins.
    pub plugin: Option<usize>,
}

/// What a view may read.
#[derive(Clone, Copy)]
pub struct Shown<'a> {
    pub trace: &'a Arc<Trace>,
    /// The recipe as the user has edited it, which may be ahead of the trace's own.
    pub recipe: &'a Recipe,
    /// The file that the trace was opened from.
    pub file: Option<&'a Path>,
    /// Whether it is one of an open folder's.
    pub is_in_project: bool,
    /// The LLVMs of this machine.
    pub installed: &'a [Installed],
    /// Whether the user chose the recipe or agreed to it, so that experiments may run it.
    pub may_run: bool,
    /// Whether a recording or a check goes on.
    pub is_busy: bool,
    pub selection: Selection,
    pub tab: Tab,
    pub palette: &'static Palette,
    /// Changes when a different trace is loaded, but not for a longer snapshot of the same recording.
    pub generation: u64,
    /// Changes whenever `trace` does, snapshots included.
    pub revision: u64,
}

impl<'a> Shown<'a> {
    pub fn is_growing(&self) -> bool {
        self.trace.status == Status::Running
    }

    /// Whether a later snapshot may bring back the step that was selected before this recording.
    pub fn awaits_step(&self) -> bool {
        self.is_growing() && self.selection.node.is_some()
    }

    /// The selected run. A trace of objects alone has none.
    pub fn run(&self) -> Option<&'a Run> {
        self.trace.runs.get(self.selection.run)
    }

    pub fn step(&self) -> Option<StepRef<'a>> {
        self.trace.step(self.selection.step?)
    }

    pub fn is_log(&self) -> bool {
        self.trace.log.is_some()
    }

    pub fn can_check(&self) -> bool {
        !self.is_busy && !self.is_log() && !self.trace.is_only_mlir() && self.trace.recipe.keeps_all_ir()
    }

    pub fn is_wrong(&self, step: u32) -> bool {
        self.trace.checks.get(&step).is_some_and(Check::is_wrong)
    }

    /// Whether the user chooses plugins and targets. A build command and a log bring their own.
    pub fn has_choices(&self) -> bool {
        self.recipe.command.is_none() && !self.is_log()
    }

    /// Whether passes can be added to this run and switched off, which takes the new pass manager.
    pub fn can_edit(&self, run: &Run) -> bool {
        self.has_choices() && !edits::is_rust(self.recipe) && run.is_optimiser() && !run.is_legacy()
    }
}

impl Selection {
    pub fn select_step(&mut self, trace: &Trace, number: u32) {
        if let Some(step) = trace.step(number) {
            *self = Self { run: step.run_index, node: Some(step.node), step: Some(number), ..*self };
        }
    }
}
