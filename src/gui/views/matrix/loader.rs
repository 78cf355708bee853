//! Keeps the tables up to date with the recipe, off the window's thread, while their tab is open.

use std::task::Poll;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::analysis::matrix::Table;
use crate::base::job::Job;
use crate::gui::state::jobs::Task;
use crate::gui::state::session::{Session, Source};
use crate::model::recipe::Recipe;
use crate::record::file_kind::FileKind;
use crate::record::survey::{Survey, survey};

#[derive(Default)]
pub enum Status {
    #[default]
    Busy,
    Done,
    /// The recipe came with a trace, and the user has yet to ask for a run.
    Unasked,
    NoLlvm,
    /// Trying again would not help.
    Impossible(&'static str),
    Failed(String),
}

#[derive(Default)]
pub struct MatrixLoader {
    pub status: Status,
    /// One for each target. While it is busy, those of the recipe before.
    pub tables: Vec<Table>,
    /// The trace's generation, as each run reads the plugins anew, and the recipe.
    surveyed: Option<(u64, Recipe)>,
    work: Option<Work>,
}

/// Dropping it kills the job's children.
struct Work {
    job: Job,
    task: Task<Result<Vec<Table>>>,
}

impl Drop for Work {
    fn drop(&mut self) {
        self.job.cancel();
    }
}

impl MatrixLoader {
    /// Call it in every frame.
    pub fn update(&mut self, ctx: &egui::Context, session: &Session, is_shown: bool, lacks_llvm: bool) {
        if let Some(reason) = obstacle(session) {
            *self = Self { status: Status::Impossible(reason), ..Self::default() };
            return;
        }
        if lacks_llvm || session.source != Source::User {
            *self =
                Self { status: if lacks_llvm { Status::NoLlvm } else { Status::Unasked }, ..Self::default() };
            return;
        }
        let is_current = |(generation, recipe): &(u64, Recipe)| {
            (*generation, recipe) == (session.generation, &session.recipe)
        };
        if !self.surveyed.as_ref().is_some_and(is_current) {
            self.restart();
            // Until the run shows something, an example's plugin may be one for another LLVM.
            let is_settled = !session.is_stale || session.recording.is_none();
            if is_shown && is_settled && session.has_picture() {
                let (job, recipe) = (Job::silent(), session.recipe.clone());
                self.surveyed = Some((session.generation, recipe.clone()));
                self.work =
                    Some(Work { job: job.clone(), task: Task::spawn(ctx, move || tables(recipe, &job)) });
            }
        }
        if let Some(Poll::Ready(result)) = self.work.as_ref().map(|work| work.task.result()) {
            match result {
                Ok(tables) => (self.work, self.tables, self.status) = (None, tables, Status::Done),
                Err(error) => self.fail(format!("{error:#}")),
            }
        }
    }

    pub fn restart(&mut self) {
        (self.work, self.surveyed, self.status) = (None, None, Status::Busy);
    }

    /// Stops the work, if any goes on.
    pub fn fail(&mut self, reason: String) {
        (self.work, self.tables, self.status) = (None, Vec::new(), Status::Failed(reason));
    }

    pub fn is_working(&self) -> bool {
        self.work.is_some()
    }

    /// Cancels, and gives the job a moment to remove its temporary files.
    pub fn shut_down(&mut self) {
        if let Some(work) = self.work.take() {
            work.job.cancel();
            work.task.wait(Duration::from_secs(2));
        }
    }
}

fn obstacle(session: &Session) -> Option<&'static str> {
    if session.recipe.command.is_some() {
        Some("A build command has only its own pipeline. Open its plugin to see the others.")
    } else if session.log().is_some() {
        Some("A log tells nothing of extension points.")
    } else {
        session.trace.is_legacy().then_some("A legacy pipeline shows its sites in the Pipeline tab.")
    }
}

fn tables(mut recipe: Recipe, job: &Job) -> Result<Vec<Table>> {
    // The matrix needs neither the recipe's own pipeline, which may be mistyped, nor its objects.
    recipe.passes = None;
    recipe.lto.clear();
    recipe
        .inputs
        .retain(|path| matches!(FileKind::of(path), Ok(FileKind::Ir | FileKind::Bitcode | FileKind::Source)));
    let Survey { trace, matrices } = survey(&recipe, job)?;
    let reasons: Vec<&str> = trace.findings.iter().map(|finding| finding.message.as_str()).collect();
    ensure!(!matrices.is_empty(), "{}", reasons.join("\n"));
    Ok(matrices.iter().map(Table::new).collect())
}
