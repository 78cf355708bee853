//! The Source tab: the user's source beside the IR at the selected step and the final assembly.

mod code;
mod marks;
mod overview;
mod scrolling;
mod story;
mod syntax;
mod text;
mod toolbar;
pub mod trials;

use std::sync::Arc;

use egui::{Frame, Key, Margin, Modifiers, Panel, Rect, Ui, UiBuilder};

use crate::analysis::source::{Answer, listing};
use crate::base::text::{number, printable};
use crate::experiment::draft::Draft;
use crate::gui::state::Shown;
use crate::gui::state::action::Action;
use crate::gui::views::experiments::EditingPage;
use crate::gui::widgets;
use crate::gui::widgets::async_query::AsyncQuery;
use crate::model::recipe::Recipe;
use crate::model::trace::{Phase, Trace};
use code::CodePane;
pub use marks::mark;
use overview::Overview;
use story::Story;
pub use story::{card_frame, fix};
use text::TextPane;

/// A path and a line.
pub type Place = (Arc<str>, u32);

/// A trace's revision, and the first of the runs that are read.
type Subject = (u64, usize);

/// The functions to choose from, and whether to show all their lines.
type Wanted = (Subject, Vec<Arc<str>>, bool);

#[derive(Default)]
pub struct SourceView {
    overview: AsyncQuery<Subject, Arc<Overview>>,
    /// It outlasts a new recording. Its path may be only the end of one.
    selected: Option<Place>,
    /// The function that the user chose among those that have the line.
    function: Option<Arc<str>>,
    /// The step for which the line was last chosen.
    followed_step: Option<u32>,
    options: toolbar::Options,
    text: TextPane,
    ir: CodePane<(Wanted, Option<u32>)>,
    assembly: CodePane<Wanted>,
    story: Story,
    /// Of a file and a function. It takes the place of the panes while `is_editing`.
    editor: EditingPage<(Subject, Arc<str>, Arc<str>)>,
    is_editing: bool,
}

/// What one frame shows.
struct Sight<'a> {
    shown: &'a Shown<'a>,
    subject: Subject,
    overview: Arc<Overview>,
    place: Place,
    /// Those that had the line, the one to show first.
    functions: Vec<Arc<str>>,
}

impl SourceView {
    pub fn select(&mut self, path: &str, line: u32) {
        self.selected = Some((path.into(), line));
    }

    /// Fills the tab, which has no margin.
    pub fn show(&mut self, ui: &mut Ui, shown: &Shown) -> Option<Action> {
        let sight = match self.sight(ui, shown) {
            Ok(sight) => sight,
            Err((headline, advice)) => return without_source(ui, shown, headline, &advice),
        };
        let changes = self.story.answer(ui, &sight).cloned();
        let mut action = self.keys(ui, &sight, changes.as_deref());
        let bar = Frame::new().fill(shown.palette.panel).inner_margin(Margin::symmetric(8, 4));
        let tools = Panel::top("source tools").frame(bar).resizable(false);
        action = tools.show(ui, |ui| self.toolbar(ui, &sight, changes.as_deref())).inner.or(action);
        if let Some(function) = sight.functions.first().filter(|_| self.is_editing).cloned() {
            let (trace, (path, line), run) = (Arc::clone(shown.trace), sight.place.clone(), sight.subject.1);
            let key = (sight.subject, Arc::clone(&path), Arc::clone(&function));
            let draft = move |job: &_| Draft::of_source(&trace, run, &path, &function, job);
            return self.editor.show(ui, shown, (key, line.saturating_sub(1) as usize), draft).or(action);
        }
        Panel::bottom("source legend")
            .frame(bar)
            .resizable(false)
            .show(ui, |ui| marks::legend(ui, &sight.overview.kinds));
        action = self.panes(ui, &sight).or(action);
        // Opening a trace runs no command, so trials wait for the user's own choice of a line.
        if self.selected.as_ref() != Some(&sight.place) {
            self.story.tried_at = self.selected.clone();
        }
        action
    }

    /// The selected line's story, inside the scroll area of the Details panel.
    pub fn details(&mut self, ui: &mut Ui, shown: &Shown) -> Option<Action> {
        let sight = self.sight(ui, shown).ok()?;
        self.story.show(ui, &sight)
    }

    /// Or else a headline and advice.
    fn sight<'a>(&mut self, ui: &Ui, shown: &'a Shown) -> Result<Sight<'a>, (&'static str, String)> {
        if shown.is_growing() {
            return Err(("Recording", "The source appears when the run has ended.".into()));
        }
        let first_run = shown.trace.runs_beside(shown.selection.run).first().copied().unwrap_or_default();
        let (subject, trace) = ((shown.revision, first_run), Arc::clone(shown.trace));
        let overview = match self
            .overview
            .get(ui.ctx(), subject, move |job| Overview::read(&trace, first_run, job).map(Arc::new))
        {
            Some(Ok(overview)) => Arc::clone(overview),
            Some(Err(error)) => return Err(("The source cannot be read", error.clone())),
            None => return Err(("Following every line", "This reads all the steps once.".into())),
        };
        let place =
            self.selected.as_ref().and_then(|place| overview.find(place)).or_else(|| overview.first_place());
        let place =
            place.ok_or_else(|| ("No line of your source has code here", overview.why_empty(shown.trace)))?;
        let is_new_step =
            std::mem::replace(&mut self.followed_step, shown.selection.step) != shown.selection.step;
        let step = shown.step().filter(|_| is_new_step);
        let followed = step.and_then(|step| overview.place_in(&step.unit().functions, &place));
        self.function = followed.as_ref().map(|(_, function)| Arc::clone(function)).or(self.function.take());
        let place = followed.map_or(place, |(place, _)| place);
        self.selected = Some(place.clone());
        let functions = overview.functions_at(&place, self.function.as_ref());
        Ok(Sight { shown, subject, overview, place, functions })
    }

    fn keys(&mut self, ui: &Ui, sight: &Sight, story: Option<&Answer>) -> Option<Action> {
        if !ui.is_enabled() || ui.ctx().text_edit_focused() || ui.ctx().any_popup_open() {
            return None;
        }
        let direction = |back: (Modifiers, Key), onward: Key| {
            ui.input_mut(|input| match input.consume_key(back.0, back.1) {
                true => Some(false),
                false => input.consume_key(Modifiers::NONE, onward).then_some(true),
            })
        };
        if let Some(is_onward) = direction((Modifiers::NONE, Key::ArrowUp), Key::ArrowDown) {
            self.selected = sight.overview.line_beside(&sight.place, is_onward).or(self.selected.take());
        }
        if let Some(is_onward) = direction((Modifiers::SHIFT, Key::M), Key::M) {
            self.selected = sight.overview.miss_beside(&sight.place, is_onward).or(self.selected.take());
        }
        let is_onward = direction((Modifiers::SHIFT, Key::N), Key::N)?;
        change_beside(story?, sight.shown, is_onward).map(Action::SelectStep)
    }

    fn panes(&mut self, ui: &mut Ui, sight: &Sight) -> Option<Action> {
        let (whole, shown) = (ui.available_rect_before_wrap(), sight.shown);
        let mut weights = self.options.weights();
        if !has_back_end(shown.trace) {
            weights[2] *= if shown.trace.is_only_mlir() { 0.0 } else { 0.65 };
        }
        let (mut left, mut action, mut chosen) = (whole.left(), None, None);
        for (pane, weight) in weights.into_iter().enumerate().filter(|(_, weight)| *weight > 0.0) {
            let right =
                (left + whole.width() * weight / weights.iter().sum::<f32>()).round().min(whole.right());
            let place = Rect::from_x_y_ranges(left..=right, whole.y_range());
            let ui = &mut ui.new_child(UiBuilder::new().id_salt(pane).max_rect(place));
            ui.shrink_clip_rect(place);
            chosen = match pane {
                0 => self.text.show(ui, sight),
                1 => self.ir_pane(ui, sight),
                _ => self.assembly_pane(ui, sight, &mut action),
            }
            .or(chosen);
            if left > whole.left() {
                ui.painter().vline(left + 0.5, whole.y_range(), (1.0, shown.palette.border));
            }
            left = right;
        }
        // A click in the code stays in the function that it is in.
        if let Some((place, function)) = chosen {
            self.story.tried_at = Some(place.clone());
            (self.selected, self.function) =
                (Some(place), function.or_else(|| sight.functions.first().cloned()));
        }
        action
    }

    fn ir_pane(&mut self, ui: &mut Ui, sight: &Sight) -> Option<code::Chosen> {
        let (trace, functions) = (Arc::clone(sight.shown.trace), sight.functions.clone());
        let (step, first_run, has_records) =
            (sight.shown.selection.step, sight.subject.1, self.options.has_records);
        let key = ((sight.subject, functions.clone(), has_records), step);
        self.ir.load(ui, key, move || read_ir(&trace, first_run, step, &functions, has_records));
        let title = match (sight.shown.step(), self.ir.is_machine_ir()) {
            (None, _) => "Optimised IR".into(),
            (Some(step), is_machine_ir) => {
                let (form, number) = (if is_machine_ir { "Machine IR" } else { "IR" }, number(step.number));
                format!("{form} after step {number}, {}", step.pass().name)
            }
        };
        self.ir.show(ui, sight, &title, "No function that has this line exists at this step.")
    }

    fn assembly_pane(
        &mut self,
        ui: &mut Ui,
        sight: &Sight,
        action: &mut Option<Action>,
    ) -> Option<code::Chosen> {
        let (trace, functions) = (Arc::clone(sight.shown.trace), sight.functions.clone());
        let (first_run, is_whole) = (sight.subject.1, self.options.has_directives);
        if !has_back_end(&trace) {
            code::heading(ui, "Assembly", "");
            if trace.runs.iter().all(|run| run.phase == Phase::PreLink) {
                widgets::empty_state(ui, "No assembly", "Under LTO, the link makes it.");
                return None;
            }
            widgets::empty_state(ui, "No assembly", "The back end was not recorded.");
            let button = ui.vertical_centered(|ui| {
                ui.add_enabled(!sight.shown.is_log(), egui::Button::new("Record it too"))
            });
            *action = button
                .inner
                .clicked()
                .then(|| Action::RunWith(Box::new(Recipe { codegen: true, ..sight.shown.recipe.clone() })));
            return None;
        }
        self.assembly.load(ui, (sight.subject, functions.clone(), is_whole), move || {
            listing::assembly(&trace, first_run, &functions, is_whole)
        });
        self.assembly.show(ui, sight, "Assembly", "No function that had this line reached the back end.")
    }
}

fn has_back_end(trace: &Trace) -> bool {
    trace.runs.iter().any(|run| run.phase == Phase::Codegen)
}

/// With no step, it is the last optimiser's result.
fn read_ir(
    trace: &Trace,
    first_run: usize,
    step: Option<u32>,
    functions: &[Arc<str>],
    has_records: bool,
) -> anyhow::Result<listing::Code> {
    if let Some(step) = step.and_then(|number| trace.step(number)) {
        return listing::ir(step.run, step.versions.clone(), functions, has_records);
    }
    let mut runs: Vec<_> = trace.runs_beside(first_run).into_iter().map(|run| &trace.runs[run]).collect();
    runs.sort_by_key(|run| (run.phase == Phase::Codegen, std::cmp::Reverse(run.phase)));
    let mut all = runs.into_iter().map(|run| listing::ir(run, u32::MAX..u32::MAX, functions, has_records));
    all.find(|code| !code.as_ref().is_ok_and(|code| code.rows.is_empty()))
        .unwrap_or_else(|| Ok(listing::Code::default()))
}

/// The next or the previous step that changed the line.
fn change_beside(story: &Answer, shown: &Shown, is_onward: bool) -> Option<u32> {
    let (steps, current) = (&story.changing_steps, shown.selection.step);
    match is_onward {
        true => steps.range(current.map_or(0, |step| step + 1)..).next().copied(),
        false => steps.range(..current.unwrap_or(u32::MAX)).next_back().copied(),
    }
}

fn without_source(ui: &mut Ui, shown: &Shown, headline: &str, advice: &str) -> Option<Action> {
    widgets::empty_state(ui, headline, &printable(advice));
    let has_front_end = shown.trace.has_front_end();
    let can_mend = advice == overview::RECORD_AGAIN && has_front_end;
    let is_clicked = can_mend
        && ui
            .vertical_centered(|ui| widgets::primary_button(ui, "Record again with locations"))
            .inner
            .clicked();
    is_clicked.then_some(Action::Run)
}

/// The view's keys and what they do, for the list under Help.
pub const KEYS: &[(&str, &str)] = &[
    ("↑ ↓", "Previous and next line that had code"),
    ("Ctrl+F", "Search in the source"),
    ("Shift+N N", "Previous and next step that changed the line"),
    ("Shift+M M", "Previous and next line with something missed"),
];
