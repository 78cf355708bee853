//! The Compare tab: another run on the left, and the run on screen on the right.

pub mod code;
mod difference;
mod other;
mod outcome;
mod pipelines;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result};
use egui::{Frame, Label, Margin, Panel, RichText, Ui};

use crate::analysis::compare::pairing::counterpart;
use crate::analysis::compare::{Comparison, run_name};
use crate::base::job::Job;
use crate::base::text::printable;
use crate::experiment::comparing;
use crate::gui::state::action::Action;
use crate::gui::state::jobs::Computed;
use crate::gui::state::{Shown, theme};
use crate::gui::widgets;
use crate::model::trace::{Status, Trace};
use crate::project::{Runs, functions};
use difference::DifferencePane;
use other::Other;
pub use outcome::OutcomePane;

struct Compared {
    traces: [Arc<Trace>; 2],
    comparison: Comparison,
    outcomes: Arc<functions::Compared>,
}

impl Compared {
    fn new(traces: [Arc<Trace>; 2], left: Option<usize>, right: usize) -> Result<Arc<Self>> {
        let left = left.or_else(|| counterpart(&traces[1].runs[right], &traces[0]));
        let runs = [left.context("the other trace holds no run of a pipeline")?, right];
        let mut outcomes =
            functions::Compared::new(traces.clone().map(Runs::Trace), runs, None, false, &Job::silent())?;
        comparing::explain(&mut outcomes, None, &Job::silent())?;
        let outcomes = outcomes.into();
        Ok(Arc::new(Self { comparison: Comparison::new([&traces[0], &traces[1]], runs)?, outcomes, traces }))
    }

    fn traces(&self) -> [&Trace; 2] {
        [&self.traces[0], &self.traces[1]]
    }
}

/// The revisions of both sides, and the run on screen.
type Key = (u64, u64, usize);

#[derive(Default)]
pub struct CompareView {
    pub other: Other,
    compared: Computed<Key, Result<Arc<Compared>>>,
    /// The comparison that the folds and the pane belong to.
    key: Key,
    open_folds: BTreeSet<usize>,
    pane: DifferencePane,
    outcomes: OutcomePane,
    /// Whether the user has turned from the outcomes to the steps.
    wants_steps: bool,
}

impl CompareView {
    pub fn show(&mut self, ui: &mut Ui, shown: &Shown) -> Option<Action> {
        if shown.run().is_none() {
            widgets::empty_state(
                ui,
                "Nothing to compare",
                "Add IR or source code, and run a pipeline on it.",
            );
            return None;
        }
        let bar = Frame::new().fill(shown.palette.panel).inner_margin(Margin::symmetric(10, 5));
        let chooser = |ui: &mut Ui| ui.horizontal_wrapped(|ui| self.other.chooser(ui, shown)).inner;
        let asked = Panel::top("other side").frame(bar).show(ui, chooser).inner;
        let Some(compared) = self.compared(ui, shown) else { return asked };
        let has_changes = !compared.outcomes.outcome.changes.is_empty();
        Panel::top("sides").frame(bar).show(ui, |ui| self.headings(ui, &compared, has_changes));
        if has_changes && !self.wants_steps {
            return self.outcomes.show(ui, &compared.outcomes).or(asked);
        }
        let (height, mut selected) = (ui.available_height(), None);
        if compared.comparison.pipelines.differs() {
            let panel = Panel::top("aligned").frame(Frame::new().fill(shown.palette.canvas)).resizable(true);
            let panel =
                panel.default_size((height * 0.36).round()).size_range(60.0..=(height * 0.8).max(60.0));
            selected = panel.show(ui, |ui| pipelines::show(ui, shown, &compared, &mut self.open_folds)).inner;
        }
        self.pane.show(ui, shown, &compared).or(selected).or(asked)
    }

    fn headings(&mut self, ui: &mut Ui, compared: &Compared, has_changes: bool) {
        ui.label(RichText::new(compared.outcomes.outcome.summary()).font(theme::bold(theme::BODY_SIZE)));
        ui.horizontal(|ui| {
            if has_changes {
                ui.selectable_value(&mut self.wants_steps, false, "Outcomes");
                ui.selectable_value(&mut self.wants_steps, true, "Pipelines and steps");
            }
            ui.add(Label::new(compared.comparison.pipelines.summary()).truncate());
        });
        ui.columns(2, |columns| {
            for (side, ui) in columns.iter_mut().enumerate() {
                let name = run_name(&compared.traces[side], compared.comparison.runs[side]);
                let text = format!("{}: {}", [&*self.other.title(), "This run"][side], printable(&name));
                ui.add(Label::new(RichText::new(text).weak()).truncate());
            }
        });
    }

    /// The comparison, or else it says why there is none.
    fn compared(&mut self, ui: &mut Ui, shown: &Shown) -> Option<Arc<Compared>> {
        let key = (self.other.revision, shown.revision, shown.selection.run);
        let (headline, advice) = match (self.other.side(shown), &self.other.failure) {
            (_, Some(failure)) => ("The other side did not run", failure.clone()),
            (None, _) if self.other.is_awaited() => ("Recording the other side…", String::new()),
            (None, _) => (
                "Choose what to compare with",
                "You see which functions got worse or better and why, and where the pipelines and the IR first differ.".into(),
            ),
            _ if shown.trace.status == Status::Running => ("Waiting for the recording…", String::new()),
            (Some((other, run)), _) => {
                let traces = [other, Arc::clone(shown.trace)];
                match self.compared.get(ui.ctx(), key, move || Compared::new(traces, run, key.2)) {
                    Some((made, Ok(compared))) if *made == key => {
                        if std::mem::replace(&mut self.key, key) != key {
                            (self.open_folds, self.pane, self.outcomes) = Default::default();
                        }
                        return Some(Arc::clone(compared));
                    }
                    Some((made, Err(error))) if *made == key => {
                        ("These cannot be compared", format!("{error:#}"))
                    }
                    _ => ("Comparing…", String::new()),
                }
            }
        };
        widgets::empty_state(ui, headline, &printable(&advice));
        None
    }
}
