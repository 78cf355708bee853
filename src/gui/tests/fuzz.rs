//! A damaged trace that opens has to survive every view.

use egui::Theme;
use proptest::prelude::*;

use super::support::settle;
use super::window::window;
use crate::fuzz::traces::{damaged, fixture, some_step};
use crate::fuzz::{config, damage};
use crate::gui::shell::app::Host;
use crate::gui::shell::tabs::TABS;
use crate::gui::state::action::Action;
use crate::gui::state::files::Handled;
use crate::gui::state::session::{Focus, Source};

proptest! {
    #![proptest_config(config(1))]

    #[test]
    fn a_trace_that_opens_survives_every_view(fixture in fixture(), damage in damage::some(60), choice: usize) {
        let trace = damaged(fixture, &damage);
        let step = some_step(&trace, choice).map_or(1, |step| step.number);
        let finding = Focus::Finding(choice % trace.findings.len().max(1));
        let mut window = window(Host::headless(), Theme::Light, |app| {
            app.session.open(trace, Source::File("t.passlens".into()));
            app.take_in(Handled::TraceToCompare(damaged(fixture, &[]).into(), "other".into()));
            app.apply(Action::SelectStep(step));
            app.apply(Action::SelectObject(Some(0)));
            app.apply(Action::Focus(Some(if choice % 2 == 0 { finding } else { Focus::Summary })));
        });
        for entry in TABS {
            window.state_mut().apply(Action::OpenTab(entry.tab));
            settle(&mut window);
            let app = window.state();
            prop_assert!(app.session.recording.is_none() && !app.views.matrix.surveyor.is_working());
        }
    }
}
