//! LTO in the whole window: its menu, the Phases tab, and the RISC-V examples.

use egui::{Key, Theme};
use egui_kittest::kittest::Queryable;

use super::support::settle;
use super::window::{Window, click, enter, press, says, window};
use crate::gui::shell::app::Environment;
use crate::gui::state::Tab;
use crate::gui::state::action::Action;
use crate::gui::state::session::Source;
use crate::model::code::Code;
use crate::model::recipe::{Driver, LtoMode, Recipe};
use crate::model::trace::Trace;

const PLUGIN_IN_LTO: usize = 1;
const LOST_ABI: usize = 2;
const TWO_ABIS: usize = 3;

fn example(index: usize) -> Window {
    window(Environment::headless(), Theme::Light, |app| {
        app.session.recipe.llvm = Some("22".into());
        app.apply(Action::OpenExample(index));
        app.find_toolchains();
    })
}

fn click_first(window: &mut Window, label: &str) {
    window.get_all_by_label_contains(label).next().unwrap().click();
    settle(window);
}

fn flags(window: &Window) -> Vec<u32> {
    window.state().session.trace.objects.iter().map(|object| object.header.as_ref().unwrap().flags).collect()
}

#[test]
fn the_menu_and_the_sidebar_edit_the_link_and_its_arguments_need_consent() {
    // Consent is for what came with the trace, and so it has to bring an argument.
    let link_args = vec!["--gc-sections".into()];
    let recipe = Recipe { passes: Some("thinlto<O3>".into()), link_args, ..Recipe::default() };
    let trace = Trace { recipe, ..Trace::default() };
    let mut window = window(Environment::headless(), Theme::Light, |app| {
        app.session.open(trace, Source::File("t.json".into()))
    });
    assert!(window.query_by_label("Phases").is_none());
    for label in ["LTO", "thin", "full", "gold"] {
        click(&mut window, label);
    }
    press(&mut window, Default::default(), Key::Escape);
    enter(&mut window, "Add an export", "main");
    enter(&mut window, "Add a link argument", "--load-pass-plugin=x.so");
    let recipe = &window.state().session.recipe;
    assert_eq!(recipe.lto, [LtoMode::Full, LtoMode::Thin]);
    assert_eq!(recipe.lto_drivers, [Driver::LlvmLto2, Driver::Gold]);
    assert_eq!((recipe.pipeline_text().as_str(), recipe.exports.concat().as_str()), ("default<O3>", "main"));
    window.get_by_label("Phases");

    click(&mut window, "▶ Run");
    assert!(says(&window, "LINK ARGUMENTS") && says(&window, "Trust and run"));
    window.get_by_label("--gc-sections\n--load-pass-plugin=x.so");
    assert_eq!(window.state().session.source, Source::File("t.json".into()));
}

#[test]
fn the_phases_lead_to_the_pass_the_run_and_the_object() {
    let mut window = example(PLUGIN_IN_LTO);
    assert!(says(&window, "no site in pre-link; ran"));
    let task = window.state().session.trace.runs[3].title();
    assert!(task.ends_with("thin link by llvm-lto2"), "{task}");

    click_first(&mut window, &format!("×, in {task}"));
    let shown = window.state().session.shown(window.state().tab);
    assert_eq!((shown.tab, shown.selection.run), (Tab::Pipeline, 3));
    assert_eq!(shown.run().unwrap().pipeline.node(shown.selection.node.unwrap()).class, "TallyPass");

    click(&mut window, "Phases");
    let combined = window.state().session.trace.runs[1].title();
    click(&mut window, &combined);
    assert_eq!((window.state().tab, window.state().session.selection.run), (Tab::Pipeline, 1));

    click(&mut window, "Phases");
    click(&mut window, "combined.o, column 2");
    assert_eq!((window.state().tab, window.state().session.selection.object), (Tab::Elf, Some(1)));
}

#[test]
fn llvm_14_loses_the_examples_abi_and_the_finding_leads_to_its_column() {
    let mut window = example(LOST_ABI);
    assert_eq!((window.state().tab, flags(&window)), (Tab::Elf, vec![2; 5]));
    assert_eq!(window.state().session.trace.findings, []);

    click(&mut window, "Compare with");
    click_first(&mut window, "LLVM 14.");
    assert_eq!(flags(&window), [[2; 5], [0; 5]].concat());
    press(&mut window, Default::default(), Key::Escape);
    click(&mut window, "Show the recipe and the findings");
    click_first(&mut window, "warning: abi-flag-ignored");
    assert!(window.state().session.selection.object >= Some(5));
}

#[test]
fn the_second_example_names_both_modules_and_takes_its_lto_with_it() {
    let mut window = example(TWO_ABIS);
    let findings = &window.state().session.trace.findings;
    let conflict = findings.iter().find(|finding| finding.code == Code::AbiFlagConflict).unwrap();
    assert!(conflict.message.contains("area.ll") && conflict.message.contains("square-soft.ll"));
    window.state_mut().session.clear_inputs();
    assert_eq!(window.state().session.recipe.lto, []);
}
