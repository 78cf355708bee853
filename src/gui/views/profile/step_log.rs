//! A step's remarks and analyses, in the Details panel.

use std::sync::Arc;

use anyhow::Result;
use egui::{CollapsingHeader, Color32, Label, RichText, Ui};
use itertools::Itertools;

use crate::analysis::remarks::{counted, pattern_counts};
use crate::base::text::{number, printable};
use crate::gui::state::Shown;
use crate::gui::state::action::Action;
use crate::gui::state::jobs::Computed;
use crate::gui::state::theme::Palette;
use crate::gui::widgets;
use crate::ir::demangle::{short_name, with_brief_names};
use crate::model::trace::StepRef;
use crate::model::trace::log::{Remark, RemarkKind};

const LISTED_REMARKS: usize = 5;
const LISTED_PATTERNS: usize = 10;

/// As much of a step's log as the panel shows.
pub struct LogExcerpt {
    first_remarks: Vec<Remark>,
    remark_count: usize,
    patterns: Vec<String>,
    /// A title, and the lines below it.
    analyses: Vec<(String, Vec<String>)>,
}

#[derive(Default)]
pub struct StepLogView {
    /// Keyed by the trace's generation, the step and the trace's revision.
    digest: Computed<(u64, u32, u64), Result<Arc<LogExcerpt>>>,
}

impl StepLogView {
    /// Absent until it has been read. It shows the reason if it cannot be.
    pub fn digest(&mut self, ui: &mut Ui, shown: &Shown, step: StepRef) -> Option<Arc<LogExcerpt>> {
        let (trace, run, index) = (shown.trace.clone(), step.run_index, step.index);
        let read = move || {
            let mut log = trace.runs[run].log.of(index)?;
            let (remark_count, patterns) = (log.remarks.len(), pattern_counts(&log, &[]));
            log.remarks.truncate(LISTED_REMARKS);
            let lists = [("Computed", log.computed), ("Invalidated", log.invalidated)].into_iter();
            let analyses = lists
                .filter(|(_, names)| !names.is_empty())
                .map(|(verb, names)| (format!("{verb} {}", number(names.len())), counted(&names)))
                .collect();
            Ok(Arc::new(LogExcerpt { first_remarks: log.remarks, remark_count, patterns, analyses }))
        };
        let latest = self.digest.get(ui.ctx(), (shown.generation, step.number, shown.revision), read);
        let (_, digest) = latest.filter(|(key, _)| (key.0, key.1) == (shown.generation, step.number))?;
        let complain =
            |error: &&anyhow::Error| drop(ui.colored_label(shown.palette.error, format!("{error:#}")));
        digest.as_ref().inspect_err(complain).ok().cloned()
    }
}

impl LogExcerpt {
    pub fn remarks(&self, ui: &mut Ui, step: StepRef) -> Option<Action> {
        if !self.patterns.is_empty() {
            widgets::section(ui, "Patterns");
        }
        for pattern in self.patterns.iter().take(LISTED_PATTERNS) {
            // Names often differ only in their last template argument.
            ui.add(Label::new(RichText::new(printable(pattern)).small()).wrap());
        }
        if self.patterns.len() > LISTED_PATTERNS {
            ui.weak(format!("and {} more, under Rewrites", number(self.patterns.len() - LISTED_PATTERNS)));
        }
        if self.remark_count > 0 {
            widgets::section(ui, "Remarks");
        }
        self.first_remarks.iter().for_each(|remark| show_remark(ui, step, remark));
        let all = format!("List all {} remarks", number(self.remark_count));
        (self.remark_count > LISTED_REMARKS && ui.link(all).clicked())
            .then_some(Action::ShowRemarksOf(step.number))
    }

    pub fn analyses(&self, ui: &mut Ui) {
        if !self.analyses.is_empty() {
            widgets::section(ui, "Analyses");
        }
        for (title, lines) in &self.analyses {
            // It stays open or shut from step to step, whatever the count.
            CollapsingHeader::new(title).id_salt(title.split(' ').next()).default_open(true).show(ui, |ui| {
                ui.spacing_mut().item_spacing.y = 2.0;
                for line in lines {
                    ui.add(Label::new(RichText::new(printable(line)).small()).truncate());
                }
            });
        }
    }
}

pub fn kind_colour(kind: RemarkKind, palette: &Palette) -> Color32 {
    match kind {
        RemarkKind::Passed => palette.good,
        RemarkKind::Missed => palette.warning,
        RemarkKind::Analysis => palette.accent,
    }
}

fn show_remark(ui: &mut Ui, step: StepRef, remark: &Remark) {
    let mut about = vec![remark.name.as_str().into()];
    if step.unit().functions != std::slice::from_ref(&remark.function) {
        about.push(short_name(&remark.function));
    }
    ui.horizontal(|ui| {
        widgets::badge(ui, remark.kind.name(), kind_colour(remark.kind, Palette::of(ui)));
        if remark.step_inferred {
            widgets::badge(ui, "step inferred", Palette::of(ui).weak);
        }
        ui.add(
            Label::new(
                RichText::new(printable(&about.iter().filter(|part| !part.is_empty()).join(" in ")))
                    .small()
                    .weak(),
            )
            .truncate(),
        );
    });
    ui.add(Label::new(printable(&with_brief_names(remark.message.trim_end()))).wrap());
    if !remark.location.is_empty() {
        ui.add(Label::new(RichText::new(printable(&remark.location)).small().weak()).wrap());
    }
}
