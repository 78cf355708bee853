//! A damaged trace that opens has to survive every view.

use egui::Theme;
use proptest::prelude::*;

use super::support::settle;
use super::window::window;
use crate::fuzz::config;
use crate::fuzz::damage::{self, Damage};
use crate::fuzz::traces::{FIXTURES, damaged, some_step};
use crate::gui::shell::app::Environment;
use crate::gui::shell::tabs::TABS;
use crate::gui::state::action::Action;
use crate::gui::state::files::Handled;
use crate::gui::state::session::{Focus, Source};

proptest! {
    #![proptest_config(config(2))]

    #[test]
    fn a_trace_that_opens_survives_every_view(damage in damage::some(60), choice: usize) {
        for fixture in FIXTURES {
            open_every_view(fixture, &damage, choice);
        }
    }
}

fn open_every_view(fixture: &str, damage: &[Damage], choice: usize) {
    let trace = damaged(fixture, damage);
    let steps = trace.step_count();
    let step = some_step(&trace, choice).map_or(1, |step| step.number);
    let finding = Focus::Finding(choice % trace.findings.len().max(1));
    let mut window = window(Environment::headless(), Theme::Light, |app| {
        app.session.open(trace, Source::File("t.passlens".into()));
        app.take_in(Handled::TraceToCompare(damaged(fixture, &[]).into(), "other".into()));
        app.apply(Action::SelectStep(step));
        app.apply(Action::SelectObject(Some(0)));
        app.apply(Action::Focus(Some(if choice.is_multiple_of(2) { finding } else { Focus::Summary })));
    });
    for entry in TABS {
        window.state_mut().apply(Action::OpenTab(entry.tab));
        settle(&mut window);
        let app = window.state();
        assert_eq!((app.tab, app.session.trace.step_count()), (entry.tab, steps));
        assert!(app.session.recording.is_none() && !app.views.matrix.loader.is_working());
    }
}
