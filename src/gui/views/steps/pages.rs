//! What can take the diff's place: a step's rewrites, what it printed, and the editors.

use std::sync::Arc;

use egui::{Frame, Key, Label, Margin, Modifiers, Panel, RichText, ScrollArea, Sides, Ui};

use crate::base::text::{count, printable};
use crate::experiment::draft::Draft;
use crate::experiment::rewrites::{Rewrite, Rewrites, rewrites};
use crate::gui::state::action::Action;
use crate::gui::state::{Shown, Tab, theme};
use crate::gui::views::experiments::EditingPage;
use crate::gui::widgets;
use crate::gui::widgets::async_query::{AsyncQuery, answered};
use crate::gui::widgets::ir_line::{self, Line, Pen};
use crate::gui::widgets::rows::name_label;
use crate::gui::widgets::scroll::Rows;
use crate::ir::highlight::highlight;
use crate::ir::side::Side;
use crate::model::trace::{Outcome, StepRef};

const ROW_HEIGHT: f32 = 18.0;

#[derive(Clone, Copy, PartialEq)]
enum Page {
    Rewrites,
    Printed,
    Retry,
}

/// A function at a step.
#[derive(Clone, PartialEq)]
struct Subject {
    revision: u64,
    step: u32,
    function: String,
}

#[derive(Default)]
pub struct Pages {
    open: Option<Page>,
    rewrites: AsyncQuery<Subject, Rewrites>,
    /// The row at which each rewrite ends, and the longest row.
    rewrite_rows: Option<(Subject, Vec<usize>, usize)>,
    retry: EditingPage<Subject>,
    search: String,
}

impl Page {
    fn title(self) -> &'static str {
        match self {
            Self::Rewrites => "Rewrites",
            Self::Printed => "What it printed",
            Self::Retry => "Try from here",
        }
    }

    fn suits(self, shown: &Shown, step: StepRef) -> bool {
        let can_run =
            step.run.is_optimiser() && !step.run.is_legacy() && !shown.is_log() && !shown.is_growing();
        match self {
            Self::Rewrites if step.run.is_mlir() => {
                !step.run.is_imported() && step.outcome == Outcome::Changed
            }
            Self::Rewrites => can_run && step.outcome == Outcome::Changed,
            Self::Printed => step.output().is_some(),
            Self::Retry => can_run,
        }
    }
}

impl Pages {
    pub fn hides_diff(&self, shown: &Shown, step: StepRef) -> bool {
        self.open.is_some_and(|page| page.suits(shown, step))
    }

    /// For a row of the Details panel.
    pub fn buttons(&mut self, ui: &mut Ui, shown: &Shown, step: StepRef) -> Option<Action> {
        let mut action = None;
        for page in
            [Page::Rewrites, Page::Retry, Page::Printed].into_iter().filter(|it| it.suits(shown, step))
        {
            let is_open = self.open == Some(page) && shown.tab == Tab::Steps;
            if ui.add(egui::Button::new(page.title()).selected(is_open)).clicked() {
                (self.open, action) = (Some(page).filter(|_| !is_open), Some(Action::OpenTab(Tab::Steps)));
            }
        }
        action
    }

    /// Whether the page wants the list's room too.
    pub fn is_editing(&self, shown: &Shown) -> bool {
        self.open == Some(Page::Retry) && shown.step().is_some_and(|step| Page::Retry.suits(shown, step))
    }

    /// `None` if the diff is to show. `functions` are those that the filter names.
    pub fn show(
        &mut self,
        ui: &mut Ui,
        shown: &Shown,
        step: StepRef,
        functions: &[String],
    ) -> Option<Option<Action>> {
        let page = self.open.filter(|page| page.suits(shown, step))?;
        let title = format!("{}: step {}, {}", page.title(), step.number, step.title());
        let title = |ui: &mut Ui| name_label(ui, &title, theme::bold(theme::BODY_SIZE), shown.palette.text);
        let controls = |ui: &mut Ui| {
            self.open.take_if(|_| ui.button("Back to the diff").clicked());
            if page == Page::Printed {
                let field = widgets::text_field(
                    ui,
                    &mut self.search,
                    "Search in what it printed",
                    "Only lines with",
                    180.0,
                );
                ui.input_mut(|input| input.consume_key(Modifiers::COMMAND, Key::F))
                    .then(|| field.request_focus());
            }
        };
        Panel::top("page bar")
            .frame(widgets::panel_frame(ui, 8, 4))
            .show(ui, |ui| Sides::new().shrink_left().truncate().show(ui, title, controls));
        let function = step.only_function().ok().or(functions.first().map(String::as_str));
        // MLIR's patterns are recorded, so they need no choice of a function.
        let function =
            if step.run.is_mlir() { Some(functions.first().map_or("", String::as_str)) } else { function };
        let subject =
            function.map(|it| Subject { revision: shown.revision, step: step.number, function: it.into() });
        match (page, subject) {
            (Page::Printed, _) => {
                let lines = step
                    .output()
                    .unwrap_or_default()
                    .lines()
                    .enumerate()
                    .filter(|(_, line)| line.contains(&self.search));
                let lines = Vec::from_iter(lines.map(|(index, line)| (Some(index), None, line)));
                list(ui, shown, lines.len(), lines.iter().map(|row| row.2.len()).max().unwrap_or(0), |row| {
                    lines[row]
                });
            }
            (_, None) => widgets::empty_state(
                ui,
                "Which function?",
                "This step ran on several. Choose one in the filter above.",
            ),
            (Page::Rewrites, Some(subject)) => self.rewrites(ui, shown, subject),
            (Page::Retry, Some(subject)) => {
                let (trace, Subject { step, function, .. }) = (Arc::clone(shown.trace), subject.clone());
                let draft = move |job: &_| Draft::of_step(&trace, trace.numbered_step(step)?, &function, job);
                return Some(self.retry.show(ui, shown, (subject, 0), draft));
            }
        }
        Some(None)
    }

    fn rewrites(&mut self, ui: &mut Ui, shown: &Shown, subject: Subject) {
        let (trace, checks, Subject { step, function, .. }) =
            (Arc::clone(shown.trace), shown.is_wrong(subject.step), subject.clone());
        let key = subject.clone();
        let answer = self.rewrites.get(ui.ctx(), subject, move |job| {
            rewrites(&trace, trace.numbered_step(step)?, &function, checks, false, job)
        });
        let summary = Frame::new().inner_margin(Margin::symmetric(12, 6)).show(ui, |ui| {
            let found = answered(ui, answer)?;
            let wrong =
                (1..).zip(&found.rewrites).find_map(|(number, it)| Some((number, it.wrong.as_ref()?)));
            wrong.inspect(|(number, headline)| {
                _ = ui.colored_label(
                    shown.palette.error,
                    printable(&format!("Rewrite {number} is wrong: {headline}")),
                )
            });
            let sentence = format!(
                "{}, in order. {}",
                count(found.rewrites.len(), "rewrite"),
                found.not_covered.join(" ")
            );
            ui.add(Label::new(RichText::new(sentence).weak()).wrap());
            Some(found)
        });
        let Some(found) = summary.inner else { return };
        let has_names = shown.step().is_some_and(|step| step.run.is_mlir());
        // A conversion of a whole module has tens of thousands, so only those in sight become rows.
        let height =
            |it: &Rewrite| usize::from(has_names) + it.before.lines().count() + it.after.lines().count() + 1;
        if self.rewrite_rows.as_ref().is_none_or(|(of, ..)| *of != key) {
            let ends = found.rewrites.iter().scan(0, |end, it| {
                *end += height(it);
                Some(*end)
            });
            let texts = found
                .rewrites
                .iter()
                .flat_map(|it| it.before.lines().chain(it.after.lines()).chain(it.name.as_deref()));
            self.rewrite_rows = Some((key, ends.collect(), texts.map(str::len).max().unwrap_or(0)));
        }
        let Some((_, ends, columns)) = &self.rewrite_rows else { return };
        list(ui, shown, ends.last().copied().unwrap_or(0), *columns, |row| {
            let index = ends.partition_point(|&end| end <= row);
            let (it, at) =
                (&found.rewrites[index], row - index.checked_sub(1).map_or(0, |earlier| ends[earlier]));
            let sides = [(Side::Before, &it.before), (Side::After, &it.after)];
            let lines =
                sides.into_iter().flat_map(|(side, text)| text.lines().map(move |line| (Some(side), line)));
            let name = it.name.as_deref().filter(|_| has_names).map(|name| (None, name));
            let (side, line) = name.into_iter().chain(lines).nth(at).unwrap_or((None, ""));
            ((at == 0).then_some(index), side, line)
        });
    }
}

/// Each row has an index to show, the side of a diff that it is on, and its text.
fn list<'a>(
    ui: &mut Ui,
    shown: &Shown,
    count: usize,
    columns: usize,
    row: impl Fn(usize) -> (Option<usize>, Option<Side>, &'a str),
) {
    let advance = ui.fonts_mut(|fonts| fonts.glyph_width(&ir_line::font(), '0'));
    let pen = Pen {
        palette: shown.palette,
        demangle: false,
        advance,
        digits: count.to_string().len().max(4),
        location_columns: 0,
        part: None,
    };
    let overflow = ((columns + 2) as f32 * advance + pen.gutter(1) - ui.available_width()).max(0.0);
    ui.spacing_mut().item_spacing.y = 0.0;
    Rows { count, height: ROW_HEIGHT, overflow }.show(
        ui,
        ScrollArea::both().id_salt("page"),
        |ui, index, place, offset| {
            let (number, change, text) = row(index);
            pen.paint(
                ui,
                place,
                offset,
                &Line { numbers: &[number], segments: &highlight(text), change, is_selected: false },
            );
            let row = ui.interact(place, ui.scope_id().with(index), egui::Sense::hover());
            row.widget_info(|| egui::WidgetInfo::labeled(egui::Role::ListItem, true, text));
        },
    );
}
