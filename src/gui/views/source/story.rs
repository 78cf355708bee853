//! The selected line's story in the Details panel: what was missed and what to change, then each step.

use std::sync::Arc;

use egui::{CollapsingHeader, Frame, Label, RichText, Ui};
use itertools::Itertools;

use super::marks::mark;
use super::{Place, Sight, Subject};
use crate::analysis::language::Language;
use crate::analysis::source::{self, Answer, Note, Scope};
use crate::base::text::{count, list_some, number, percent, printable};
use crate::experiment::trials;
use crate::gui::state::action::Action;
use crate::gui::state::wording::for_window;
use crate::gui::state::{Shown, theme};
use crate::gui::widgets::async_query::{AsyncQuery, answered};
use crate::gui::widgets::{self, prose};
use crate::ir::demangle::{brief_name, with_brief_names};
use crate::project::Runs;

/// A line of a much inlined function has thousands. N still steps through them all.
const MOST_NOTES: usize = 40;
const MOST_DETAILS: usize = 12;

#[derive(Default)]
pub struct Story {
    read: AsyncQuery<(Subject, Place), Arc<Answer>>,
    tried: AsyncQuery<(Subject, Place), Arc<trials::Outcome>>,
    /// The line whose trials the user wants.
    pub tried_at: Option<Place>,
}

impl Story {
    fn query(&mut self, ui: &Ui, sight: &Sight) -> Option<&Result<Arc<Answer>, String>> {
        let (trace, overview, run, (path, line)) = (
            Arc::clone(sight.shown.trace),
            Arc::clone(&sight.overview),
            sight.subject.1,
            sight.place.clone(),
        );
        self.read.get(ui.ctx(), (sight.subject, sight.place.clone()), move |job| {
            let holders = overview
                .functions_at(&(Arc::clone(&path), line), None)
                .iter()
                .map(|name| name.to_string())
                .collect();
            let scope = Scope {
                file: Some(path.to_string()),
                line: Some(line),
                functions: None,
                holders: Some(holders),
                adopts_files: false,
                wants_assembly: false,
            };
            Ok(Arc::new(source::read(&trace, run, None, &scope, job)?.finish()))
        })
    }

    pub fn answer(&mut self, ui: &Ui, sight: &Sight) -> Option<&Arc<Answer>> {
        self.query(ui, sight)?.as_ref().ok()
    }

    /// Starts the trials, or offers that. `None` until they have ended.
    fn trials(&mut self, ui: &mut Ui, sight: &Sight, story: &Arc<Answer>) -> Option<Arc<trials::Outcome>> {
        let is_wanted = self.tried_at.as_ref() == Some(&sight.place);
        if !is_wanted || !story.notes.iter().any(trials::can_try) {
            self.tried.cancel();
            if story.notes.iter().any(trials::can_try)
                && widgets::primary_button(ui, "Find the cause by trials").clicked()
            {
                self.tried_at = Some(sight.place.clone());
            }
            return None;
        }
        let (runs, story) = (Runs::Trace(Arc::clone(sight.shown.trace)), Arc::clone(story));
        let work = move |job: &_| {
            trials::try_notes(&runs, &story.notes, |_| true, Default::default(), job).map(Arc::new)
        };
        let answer = self.tried.get(ui.ctx(), (sight.subject, sight.place.clone()), work);
        let mut stops = false;
        let outcome = match answer {
            None => {
                ui.horizontal(|ui| {
                    widgets::busy_dots(ui, 14.0);
                    ui.weak("Trying causes and fixes");
                    stops = ui.small_button("Stop").clicked();
                });
                None
            }
            answer => answered(ui, answer).cloned(),
        };
        self.tried_at.take_if(|_| stops);
        outcome
            .iter()
            .flat_map(|it| &it.not_covered)
            .for_each(|gap| _ = ui.add(Label::new(RichText::new(for_window(gap)).weak()).wrap()));
        outcome
    }

    pub fn show(&mut self, ui: &mut Ui, sight: &Sight) -> Option<Action> {
        let ((path, line), answer) = (&sight.place, &sight.overview.answer);
        widgets::title(ui, &printable(&format!("{}:{line}", path.rsplit('/').next().unwrap_or_default())));
        match answer.line(path, *line) {
            Some(facts) => {
                let in_assembly = format!(", {} in the assembly", number(facts.machine_instructions));
                let in_ir = count(facts.instructions, "instruction");
                ui.weak(format!(
                    "{in_ir} in the IR{}",
                    if answer.has_machine_code { &in_assembly } else { "" }
                ));
            }
            None => _ = ui.weak("No instruction ever had this line."),
        }
        if let Some(profile) = &answer.heat.profile {
            ui.weak(printable(&format!(
                "{} of {} in {}",
                percent(answer.heat.of_line(path, *line)),
                profile.whole(),
                profile.origin
            )));
        }
        let story = self.query(ui, sight);
        let story = Arc::clone(answered(ui, story)?);
        let tried = self.trials(ui, sight, &story);
        let verdicts = story.notes.iter().enumerate().filter(|(_, note)| note.is_verdict());
        let mut action = None;
        for (index, note) in verdicts.sorted_by_key(|(_, note)| note.rank()).take(MOST_NOTES / 4) {
            let conclusion =
                tried.iter().flat_map(|it| &it.conclusions).find(|(own, _)| *own == index).map(|it| &it.1);
            let mut note = note.clone();
            conclusion.inspect(|it| it.write_to(&mut note));
            action = ui
                .push_id(("verdict", index), |ui| card(ui, sight.shown, &note, conclusion))
                .inner
                .or(action);
        }
        let is_shown_here = |note: &&Note| {
            sight.functions.len() < 3 || note.functions.iter().any(|name| **name == *sight.functions[0])
        };
        let events = story.notes.iter().filter(|note| !note.is_verdict()).filter(is_shown_here).collect_vec();
        if !events.is_empty() {
            widgets::section(ui, "Step by step");
        }
        // The selected step stays among those that are listed.
        let current = events
            .iter()
            .position(|note| note.step.is_some() && note.step >= sight.shown.selection.step)
            .unwrap_or_default();
        let skipped = current.saturating_sub(MOST_NOTES / 2).min(events.len().saturating_sub(MOST_NOTES));
        for (index, note) in events.iter().enumerate().skip(skipped).take(MOST_NOTES) {
            ui.add_space(3.0);
            action = ui.push_id(index, |ui| event(ui, sight, note)).inner.or(action);
        }
        if events.len() > MOST_NOTES {
            ui.weak(format!(
                "{MOST_NOTES} of {} are listed. N steps through them all.",
                number(events.len())
            ));
        }
        action
    }
}

pub fn card_frame<R>(ui: &mut Ui, contents: impl FnOnce(&mut Ui) -> R) -> R {
    let palette = theme::Palette::of(ui);
    ui.add_space(4.0);
    let frame =
        Frame::new().fill(palette.canvas).stroke((1.0, palette.border)).corner_radius(6).inner_margin(8);
    let filling = |ui: &mut Ui| {
        ui.set_width(ui.available_width());
        contents(ui)
    };
    frame.show(ui, filling).inner
}

pub fn fix(ui: &mut Ui, note: &Note) {
    if !note.fix.is_empty() {
        ui.horizontal(|ui| {
            ui.label(widgets::section_text(ui, "Fix"));
            let palette = theme::Palette::of(ui);
            let (word, colour) =
                if note.tried.tested { ("tested", palette.good) } else { ("untested", palette.weak) };
            widgets::badge(ui, word, colour);
        });
        ui.add(Label::new(prose(ui, &note.fix)).wrap());
    }
}

fn card(ui: &mut Ui, shown: &Shown, note: &Note, conclusion: Option<&trials::Conclusion>) -> Option<Action> {
    let mark = mark(note.kind, shown.palette);
    let contents = |ui: &mut Ui| {
        let mut action = ui
            .horizontal(|ui| {
                mark.show(ui);
                ui.label(RichText::new(mark.title).font(theme::bold(theme::BODY_SIZE)).color(mark.colour));
                step_link(ui, note, false)
            })
            .inner;
        ui.add(Label::new(prose(ui, &note.message)).wrap());
        let functions = note.functions.iter().map(|symbol| brief_name(symbol)).unique().collect_vec();
        let inferred = if note.inferred { " The cause is inferred." } else { "" };
        ui.add(
            Label::new(
                RichText::new(printable(&format!("In {}.{inferred}", list_some(&functions, 3))))
                    .small()
                    .weak(),
            )
            .wrap(),
        );
        fix(ui, note);
        if !note.fix.is_empty() {
            action = flags_button(ui, shown, note).or(action);
        }
        action = conclusion.and_then(|it| super::trials::show(ui, it, !it.tried.tested)).or(action);
        evidence(ui, note);
        action
    };
    card_frame(ui, contents)
}

fn flags_button(ui: &mut Ui, shown: &Shown, note: &Note) -> Option<Action> {
    if note.flags.is_empty() {
        return None;
    }
    let has_front_end = shown.trace.has_front_end();
    if !shown.has_choices() || !has_front_end {
        return widgets::copy_button(ui, "Copy the flags", || note.flags.join(" "));
    }
    let label = if note.flags.len() == 1 { "Run with this flag" } else { "Run with these flags" };
    widgets::primary_button(ui, label).on_hover_text(note.flags.join(" ")).clicked().then(|| {
        let mut recipe = shown.recipe.clone();
        if note.location.language == Language::Rust { &mut recipe.rustc_flags } else { &mut recipe.cflags }
            .extend_from_slice(&note.flags);
        Action::RunWith(Box::new(recipe))
    })
}

fn event(ui: &mut Ui, sight: &Sight, note: &Note) -> Option<Action> {
    let is_current = note.step.is_some() && note.step == sight.shown.selection.step;
    let fill = if is_current { sight.shown.palette.selected } else { egui::Color32::TRANSPARENT };
    let contents = |ui: &mut Ui| {
        ui.set_width(ui.available_width());
        (ui.spacing_mut().item_spacing.y, ui.spacing_mut().interact_size.y) = (2.0, 16.0);
        let heading = |ui: &mut Ui| {
            mark(note.kind, sight.shown.palette).show(ui);
            let action = step_link(ui, note, true);
            let facts = [
                (sight.functions.len() > 1).then(|| format!("in {}", brief_name(&note.function))),
                (note.count > 1).then(|| count(note.count, "time")),
                note.inferred.then(|| "inferred".into()),
            ];
            ui.add(
                Label::new(RichText::new(printable(&facts.into_iter().flatten().join(", "))).small().weak())
                    .truncate(),
            );
            action
        };
        let action = ui.horizontal(heading).inner;
        ui.add(Label::new(prose(ui, &note.message)).wrap());
        if is_current {
            evidence(ui, note);
        }
        action
    };
    Frame::new().fill(fill).corner_radius(5).inner_margin(3).show(ui, contents).inner
}

fn step_link(ui: &mut Ui, note: &Note, names_pass: bool) -> Option<Action> {
    let step = note.step?;
    let text =
        if names_pass { format!("{} {}", number(step), note.pass) } else { format!("step {}", number(step)) };
    ui.link(printable(&text)).clicked().then_some(Action::SelectStep(step))
}

/// LLVM's words or the instructions, and the way from the line into inlined code.
fn evidence(ui: &mut Ui, note: &Note) {
    let (depth, details) = (note.location.chain().count(), note.details.iter().take(MOST_DETAILS));
    if note.is_of_story && !note.details.is_empty() {
        widgets::code(ui, &printable(&details.map(|line| with_brief_names(line)).join("\n")));
    } else {
        details.for_each(|line| _ = ui.add(Label::new(RichText::new(printable(line)).small().weak()).wrap()));
    }
    if depth > 1 {
        CollapsingHeader::new(RichText::new(format!("Inlined through {}", count(depth - 1, "call"))).small())
            .show_unindented(ui, |ui| {
                for at in note.location.chain() {
                    let text =
                        RichText::new(printable(&format!("{} in {}", at.brief(), at.function))).small();
                    ui.add(Label::new(if at.file.is_own { text } else { text.weak() }).wrap());
                }
            });
    }
}
