//! The Plugins tab, in the whole window.

use egui::{Key, Theme};
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;

use super::support::settle;
use crate::base::job::Job;
use crate::gui::shell::app::{App, Environment};
use crate::gui::state::Tab;
use crate::gui::state::examples::EXAMPLES;
use crate::model::recipe::Recipe;

type Window = Harness<'static, App>;

/// The example's module and plugin, for the module's own target.
fn open(edit: impl FnOnce(&mut Recipe)) -> Window {
    let mut recipe = EXAMPLES[0].recipe(Some("22"), &Job::new(|_| ())).unwrap();
    recipe.targets.clear();
    edit(&mut recipe);
    let builder = Harness::builder().with_size([1280.0, 800.0]).with_theme(Theme::Light);
    let mut window = builder.build_eframe(|creation| App::new(creation, Environment::headless()));
    window.state_mut().session.set_recipe(recipe);
    settle(&mut window);
    window
}

fn click(window: &mut Window, label: &str) {
    window.get_all_by_label_contains(label).next().unwrap().click();
    settle(window);
}

fn says(window: &Window, text: &str) -> bool {
    window.query_all_by_label_contains(text).next().is_some()
}

fn open_tab(window: &mut Window) {
    window.state_mut().tab = Tab::Plugins;
    settle(window);
}

#[test]
fn rungs_lead_to_the_graph_and_the_steps() {
    let mut window = open(|_| ());
    click(&mut window, "tally");
    assert_eq!(window.state().tab, Tab::Plugins);
    click(&mut window, "Show in the graph");
    let shown = window.state().session.shown(window.state().tab);
    assert_eq!(shown.tab, Tab::Pipeline);
    assert_eq!(shown.run().unwrap().pipeline.node(shown.selection.node.unwrap()).class, "TallyPass");

    open_tab(&mut window);
    click(&mut window, "Go to step");
    let shown = window.state().session.shown(window.state().tab);
    assert_eq!((shown.tab, shown.step().unwrap().pass().class.as_str()), (Tab::Steps, "TallyPass"));
}

#[test]
fn an_option_is_set_and_cleared_through_the_recipe() {
    let mut window = open(|_| ());
    open_tab(&mut window);
    for (typed, options) in [(Some("x"), &["-tally-tag=x"][..]), (None, &[])] {
        window.get_by_label("Value of -tally-tag").focus();
        window.run_steps(2);
        match typed {
            Some(text) => window.get_by_label("Value of -tally-tag").type_text(text),
            None => [Key::End, Key::Backspace].into_iter().for_each(|key| window.key_press(key)),
        }
        window.key_press(Key::Enter);
        settle(&mut window);
        assert_eq!(window.state().session.trace.recipe.mllvm, options);
    }
}

#[test]
fn a_finding_leads_to_the_ladder_whose_button_runs_without_optnone() {
    let folder = tempfile::tempdir().unwrap();
    let mut window = open(|recipe| {
        let text = std::fs::read_to_string(&recipe.inputs[0]).unwrap();
        recipe.inputs = vec![folder.path().join("slow.ll")];
        let slow = text.replace("attributes #0 = {", "attributes #0 = { noinline optnone");
        std::fs::write(&recipe.inputs[0], slow).unwrap();
    });
    click(&mut window, "warning: plugin-skipped");
    assert_eq!(window.state().tab, Tab::Plugins);
    assert!(says(&window, "never ran: skipped"));
    window.get_all_by_label("Run without optnone").next().unwrap().click();
    settle(&mut window);
    assert_eq!(window.state().session.trace.findings, []);
    assert!(says(&window, "and changed the IR"));
}
