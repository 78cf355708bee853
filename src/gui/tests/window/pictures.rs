//! Pictures of the whole window. They show the bundled trace, which is the same on every machine.

use super::*;
use crate::gui::state::action::Action;
use crate::gui::state::session::Source;
use crate::gui::state::{Tab, examples};
use crate::gui::tests::support::snapshot;
use crate::model::trace::Outcome;

fn recorded(theme: Theme) -> Window {
    let mut trace = examples::bundled_trace().unwrap();
    trace.runs.iter_mut().flat_map(|run| &mut run.steps).for_each(|step| step.nanoseconds = 0);
    window(Environment::headless(), theme, |app| {
        app.session.open(trace, Source::File("example.passlens".into()))
    })
}

#[test]
fn the_first_screen() {
    snapshot(&mut recorded(Theme::Light), "window-pipeline");
}

#[test]
fn a_diff_in_the_dark_theme() {
    let mut window = recorded(Theme::Dark);
    let trace = window.state().session.trace.clone();
    let step =
        trace.steps().find(|step| step.pass().name == "instcombine" && step.outcome == Outcome::Changed);
    window.state_mut().apply(Action::SelectStep(step.unwrap().number));
    window.state_mut().apply(Action::OpenTab(Tab::Steps));
    snapshot(&mut window, "window-steps");
}
