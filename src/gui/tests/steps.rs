//! The Steps tab and the timeline, on the bundled trace.

use std::sync::Arc;

use egui::{Key, Modifiers, Panel, Theme, Ui};
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;

use super::support::{ViewHarness, bench, settle, snapshot};
use crate::base::text;
use crate::gui::state::action::Action;
use crate::gui::state::{Shown, Tab, examples};
use crate::gui::views::steps::StepsView;
use crate::ir::side::Side;
use crate::model::pipeline::UnitKind;
use crate::model::trace::{Outcome, StepRef, Trace};

type Window = Harness<'static, ViewHarness<StepsView>>;

fn draw(view: &mut StepsView, ui: &mut Ui, shown: &Shown) -> Option<Action> {
    // A test stands in for a recording by changing the number of steps.
    let shown = &Shown { revision: shown.trace.step_count().into(), ..*shown };
    let key = if ui.ctx().egui_wants_keyboard_input() { None } else { view.keys(ui, shown) };
    let timeline = Panel::bottom("timeline").show(ui, |ui| view.timeline(ui, shown)).inner;
    let details = Panel::right("details").exact_size(260.0).show(ui, |ui| view.details(ui, shown)).inner;
    view.show(ui, shown).or(details).or(timeline).or(key)
}

/// Times differ each time that the example is recorded, and pictures must not.
fn example() -> Trace {
    let mut trace = examples::bundled_trace().unwrap();
    trace.runs.iter_mut().flat_map(|run| &mut run.steps).for_each(|step| step.nanoseconds = 25_000);
    trace
}

fn open(theme: Theme) -> Window {
    bench(example(), Tab::Steps, theme, [1280.0, 800.0], draw)
}

fn current(window: &Window) -> StepRef<'_> {
    window.state().trace.step(window.state().selection.step.unwrap()).unwrap()
}

/// Selects the first step of this class, on this function, with this outcome.
fn select(window: &mut Window, class: &str, function: &str, outcome: Outcome) {
    let ViewHarness { trace, selection, .. } = window.state_mut();
    let is_wanted = |step: &StepRef| step.pass().class == class && step.unit().functions == [function];
    let step = trace.steps().filter(is_wanted).find(|step| step.outcome == outcome).unwrap();
    selection.select_step(trace, step.number);
    settle(window);
}

fn click(window: &mut Window, label: &str) {
    window.get_by_label(label).click();
    settle(window);
}

fn press(window: &mut Window, modifiers: Modifiers, key: Key) -> u32 {
    window.key_press_modifiers(modifiers, key);
    settle(window);
    current(window).number
}

#[test]
fn keys_and_buttons_step_from_the_first_change() {
    let mut window = open(Theme::Dark);
    let trace = Arc::clone(&window.state().trace);
    let changes: Vec<u32> =
        trace.steps().filter(|step| step.outcome == Outcome::Changed).map(|step| step.number).collect();
    assert_eq!(current(&window).number, changes[0]);
    assert_eq!(press(&mut window, Modifiers::SHIFT, Key::ArrowRight), changes[1]);
    assert_eq!(press(&mut window, Modifiers::NONE, Key::ArrowLeft), changes[1] - 1);
    assert_eq!(press(&mut window, Modifiers::NONE, Key::End), trace.step_count());
    click(&mut window, "Previous change");
    assert_eq!(Some(&current(&window).number), changes.last());
    window.get_by_label_contains(&format!("Step {}: ", current(&window).number));
    click(&mut window, "Timeline");
    assert!(current(&window).number.abs_diff(trace.step_count() / 2) <= 2);
}

#[test]
fn over_passes_a_nested_manager_and_out_leaves_this_one() {
    let mut window = open(Theme::Dark);
    let trace = Arc::clone(&window.state().trace);
    let is_loop_pass = |step: &StepRef| step.unit().kind == UnitKind::Loop;
    let inside = trace.steps().find(is_loop_pass).unwrap();
    let is_outside = |step: &StepRef| {
        !is_loop_pass(step) && !["LoopSimplifyPass", "LCSSAPass"].contains(&&*step.pass().class)
    };
    let before =
        trace.steps().filter(is_outside).take_while(|step| step.number < inside.number).last().unwrap();
    let after = trace.steps().filter(is_outside).find(|step| step.number > inside.number).unwrap();

    window.state_mut().selection.select_step(&trace, before.number);
    assert_eq!(press(&mut window, Modifiers::NONE, Key::O), after.number);
    window.state_mut().selection.select_step(&trace, inside.number);
    let out = press(&mut window, Modifiers::NONE, Key::U);
    assert!(
        trace.steps().skip(inside.index).take((out - inside.number) as usize).all(|step| is_loop_pass(&step))
    );
    assert!(!is_loop_pass(&current(&window)));
}

#[test]
fn stepping_keeps_to_the_filter() {
    let mut window = open(Theme::Dark);
    for (field, text) in [("Filter by function", "BRIGHT"), ("Filter by pass", "instcomb")] {
        click(&mut window, field);
        window.get_by_label(field).type_text(text);
        settle(&mut window);
    }
    click(&mut window, "Changed only");
    let first = current(&window).number;
    click(&mut window, "Next step");
    let step = current(&window);
    assert!(step.number > first + 1);
    assert_eq!((&*step.pass().class, step.changed_functions()), ("InstCombinePass", vec!["brighten"]));

    window.get_by_label("Filter by pass").focus();
    window.get_by_label("Filter by pass").type_text("?");
    settle(&mut window);
    window.get_by_label("No step matches the filter.");
}

#[test]
fn the_list_narrows_to_one_place_in_the_pipeline() {
    let mut window = open(Theme::Dark);
    select(&mut window, "SROAPass", "brighten", Outcome::Changed);
    let (node, unit) = (current(&window).node, current(&window).unit);
    click(&mut window, "Its other steps");
    press(&mut window, Modifiers::NONE, Key::End);
    let step = current(&window);
    assert_eq!((step.run_index, step.node), (0, node));
    assert_ne!(step.unit, unit);
}

#[test]
fn a_fold_opens_and_copies_are_llvms_own_text() {
    let mut window = open(Theme::Dark);
    select(&mut window, "SROAPass", "brighten", Outcome::Unchanged);
    window.get_by_label("This step changed nothing.");
    window.get_by_label_contains("@brighten(");

    select(&mut window, "GVNPass", "dot", Outcome::Changed);
    assert!(window.query_by_label_contains("@dot(").is_none());
    window.get_all_by_label_contains("unchanged lines").next().unwrap().click();
    settle(&mut window);
    window.get_all_by_label_contains("@dot(").next().unwrap().click();
    window.event(egui::Event::Copy);
    settle(&mut window);
    let before = current(&window).function_text("dot", Side::Before).unwrap().unwrap();
    let header = before.split_inclusive('\n').find(|line| line.starts_with("define")).unwrap();
    assert_eq!(window.state().actions.last(), Some(&Action::Copy(header.into())));

    click(&mut window, "Copy ▾");
    click(&mut window, "IR before the step");
    assert!(matches!(window.state().actions.last(), Some(Action::Copy(text)) if text.starts_with(&before)));
}

#[test]
fn a_clicked_line_is_forgotten_with_its_diff() {
    let mut window = open(Theme::Dark);
    select(&mut window, "SROAPass", "dot", Outcome::Changed);
    window.get_all_by_label_contains("alloca").next().unwrap().click();
    settle(&mut window);
    select(&mut window, "SROAPass", "brighten", Outcome::Unchanged);
    window.event(egui::Event::Copy);
    settle(&mut window);
    assert!(!window.state().actions.iter().any(|action| matches!(action, Action::Copy(_))));
}

#[test]
fn a_growing_recording_keeps_the_place_in_every_frame() {
    let mut start = example();
    start.runs.truncate(1);
    start.runs[0].steps.truncate(150);
    let mut window = bench(start, Tab::Steps, Theme::Dark, [1280.0, 800.0], draw);
    select(&mut window, "SROAPass", "dot", Outcome::Changed);
    let row = format!("Step {}: {}, changed", current(&window).number, current(&window).title());
    let places = |window: &Window| [row.as_str(), "@dot"].map(|label| window.get_by_label(label).rect());
    let before = places(&window);

    window.state_mut().trace = Arc::new(example());
    window.step();
    assert_eq!(places(&window), before);
    settle(&mut window);
    assert_eq!(places(&window), before);
    assert!(press(&mut window, Modifiers::NONE, Key::End) > 150);
}

#[test]
fn pictures() {
    let mut window = open(Theme::Dark);
    select(&mut window, "IndVarSimplifyPass", "brighten", Outcome::Changed);
    click(&mut window, "Side by side");
    snapshot(&mut window, "steps-side-by-side");
    let mut results = window.take_snapshot_results();

    let mut window = open(Theme::Light);
    select(&mut window, "InlinerPass", "brighten", Outcome::Changed);
    click(&mut window, "Unified");
    snapshot(&mut window, "steps-unified");
    results.extend_harness(&mut window);
}

fn type_into(window: &mut Window, field: &str, text: &str) {
    window.get_by_label(field).focus();
    settle(window);
    window.get_by_label(field).type_text(text);
    settle(window);
}

#[test]
fn a_history_leads_into_the_caller_and_a_pin_spans_steps() {
    let mut window = open(Theme::Dark);
    select(&mut window, "SROAPass", "luma", Outcome::Changed);
    click(&mut window, "History");
    window.get_by_label_contains("early-cse: changed");
    select(&mut window, "InlinerPass", "brighten", Outcome::Changed);
    window.get_by_label_contains("inlined into brighten");
    click(&mut window, "Follow →");
    let inliner = current(&window).number;
    assert_eq!(window.get_by_label("Filter by function").value().as_deref(), Some("brighten"));
    click(&mut window, "Pin");
    click(&mut window, "Size plot");
    assert!(current(&window).number > inliner);
    window.get_by_label_contains(&format!("Steps {inliner} to {}", text::number(current(&window).number)));
    snapshot(&mut window, "steps-history");
}

#[test]
fn found_text_leads_to_its_step_and_a_line_to_its_writer() {
    let mut window = open(Theme::Light);
    click(&mut window, "Find text");
    type_into(&mut window, "Text to find", "%vec.phi");
    click(&mut window, "Find in all steps");
    window.get_all_by_label_contains("appears in @dot").next().unwrap().click();
    settle(&mut window);
    assert_eq!(current(&window).pass().class, "LoopVectorizePass");
    let writer = format!("step {}, {}", current(&window).number, current(&window).pass().name);
    click(&mut window, "Next match");
    window.get_by_label_contains("match 2 of");

    let line = window.get_by_label_contains("+  %index = phi").rect();
    let name = line.left_center() + egui::vec2(80.0, 0.0);
    window.hover_at(name);
    window.drag_at(name);
    window.drop_at(name);
    settle(&mut window);
    window.get_by_label(&writer);
    snapshot(&mut window, "steps-find-and-blame");
    click(&mut window, "Close the search");
    assert!(window.query_by_label_contains("match 2 of").is_none());
}
