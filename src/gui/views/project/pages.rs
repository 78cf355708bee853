//! The pages that treat a folder as one build: its functions, a search, and a comparison with another.

use std::path::PathBuf;
use std::sync::Arc;

use egui::{Frame, Label, Margin, Panel, RichText, Sides, Ui};

use super::search::SearchPage;
use crate::base::text::printable;
use crate::experiment::comparing;
use crate::gui::state::action::{Action, Purpose};
use crate::gui::state::theme::{self, Palette};
use crate::gui::views::compare::OutcomePane;
use crate::gui::views::functions::FunctionsView;
use crate::gui::views::hot::HotView;
use crate::gui::widgets;
use crate::gui::widgets::async_query::AsyncQuery;
use crate::project::functions::Compared;
use crate::project::{Project, Runs};
use crate::report::Request;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Page {
    #[default]
    Commands,
    Functions,
    Hot,
    Search,
    Compare,
}

#[derive(Default)]
pub struct Pages {
    pub page: Page,
    pub functions: FunctionsView,
    /// The left side of the comparison.
    pub baseline: Option<PathBuf>,
    hot: HotView,
    /// How often the traces have got new samples.
    profiles: u64,
    search: SearchPage,
    compared: AsyncQuery<PathBuf, Arc<Compared>>,
    outcomes: OutcomePane,
}

impl Pages {
    pub fn chooser(&mut self, ui: &mut Ui) {
        let titles = [
            (Page::Commands, "Commands"),
            (Page::Functions, "Functions"),
            (Page::Hot, "Hot code"),
            (Page::Search, "Find text"),
            (Page::Compare, "Compare"),
        ];
        for (page, title) in titles {
            ui.selectable_value(&mut self.page, page, title);
        }
        ui.separator();
    }

    pub fn compare_with(&mut self, folder: PathBuf) {
        self.compared.cancel();
        (self.page, self.baseline, self.outcomes) = (Page::Compare, Some(folder), OutcomePane::default());
    }

    pub fn report(&self, runs: Runs) -> Request {
        let function = self.functions.selected().filter(|_| self.page == Page::Functions);
        let baseline = self.baseline.clone().filter(|_| self.page == Page::Compare).map(Runs::Folder);
        Request { runs, function, step: None, baseline, shows_source: true, trusted: false }
    }

    /// Any page but that of the commands.
    pub fn show(&mut self, ui: &mut Ui, project: &Project) -> Option<Action> {
        let runs = Runs::Folder(project.folder.clone());
        match self.page {
            Page::Commands => None,
            Page::Functions => self.functions.show(ui, runs, (self.profiles, 0)),
            Page::Hot => {
                let directory = project.folder.parent().unwrap_or(&project.folder);
                let (action, has_new_samples) = self.hot.show(ui, &project.folder, directory);
                self.profiles += u64::from(has_new_samples);
                action
            }
            Page::Search => self.search.show(ui, &runs),
            Page::Compare => self.comparison(ui, runs),
        }
    }

    fn comparison(&mut self, ui: &mut Ui, runs: Runs) -> Option<Action> {
        let ask = Action::Ask(Purpose::CompareFolder);
        let Some(baseline) = self.baseline.clone() else {
            widgets::empty_state(
                ui,
                "Compare with another build",
                "You see which functions got worse or better since that build, and why.",
            );
            return ui
                .vertical_centered(|ui| widgets::primary_button(ui, "Choose its folder…"))
                .inner
                .clicked()
                .then_some(ask);
        };
        let sides = [Runs::Folder(baseline.clone()), runs];
        let answer = self.compared.get(ui.ctx(), baseline.clone(), move |job| {
            let mut compared = Compared::new(sides, [0; 2], None, false, job)?;
            comparing::explain(&mut compared, None, job).map(|()| compared.into())
        });
        let verdict = |ui: &mut Ui| {
            if let Some(Ok(compared)) = answer {
                ui.label(RichText::new(compared.outcome.summary()).font(theme::bold(theme::BODY_SIZE)));
            }
            let name = |ui: &mut Ui| {
                ui.add(Label::new(
                    RichText::new(printable(&format!("The left side is {}", baseline.display()))).weak(),
                ))
            };
            Sides::new()
                .shrink_left()
                .truncate()
                .show(ui, name, |ui| ui.button("Another folder…").clicked())
                .1
        };
        let bar = Frame::new().fill(Palette::of(ui).panel).inner_margin(Margin::symmetric(10, 5));
        let asked = Panel::top("builds").frame(bar).show(ui, verdict).inner.then_some(ask);
        match answer {
            Some(Ok(compared)) => return self.outcomes.show(ui, compared).or(asked),
            Some(Err(error)) => widgets::empty_state(ui, "These cannot be compared", &printable(error)),
            None => widgets::empty_state(ui, "Comparing…", ""),
        }
        asked
    }
}
