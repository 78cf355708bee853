//! The pipeline graph, on the bundled recording.

use egui::{Key, Modifiers, Panel, Rect, Role, Theme};
use egui_kittest::Harness;
use egui_kittest::kittest::{NodeT, Queryable};

use super::support::{Bench, bench, settle, snapshot};
use crate::examples::bundled_trace;
use crate::gui::action::Action;
use crate::gui::pipeline::PipelineView;
use crate::gui::state::Tab;
use crate::recipe::SitePasses;
use crate::trace::{Outcome, Trace};

type Graph = Harness<'static, Bench<PipelineView>>;

/// The graph gets the room that it has in a 1600 by 1000 window.
fn graph(mut trace: Trace, theme: Theme) -> Graph {
    // The pictures must outlast a new recording of the example.
    trace.runs[0].steps.iter_mut().for_each(|step| step.nanoseconds = 20_000);
    bench(trace, Tab::Pipeline, theme, [1350.0, 840.0], |view: &mut PipelineView, ui, shown| {
        let details = Panel::right("details").exact_size(290.0).show(ui, |ui| view.details(ui, shown));
        view.show(ui, shown).or(details.inner)
    })
}

fn example() -> Graph {
    graph(bundled_trace().unwrap(), Theme::Light)
}

fn click(graph: &mut Graph, label: &str) {
    graph.get_all_by_label(label).next().unwrap().click();
    settle(graph);
}

fn press(graph: &mut Graph, modifiers: Modifiers, key: Key) {
    graph.key_press_modifiers(modifiers, key);
    settle(graph);
}

fn type_into(graph: &mut Graph, label: &str, text: &str) {
    click(graph, label);
    graph.get_by_label(label).type_text(text);
    settle(graph);
}

fn selected(graph: &Graph) -> &str {
    let Bench { trace, selection, .. } = graph.state();
    &trace.runs[selection.run].pipeline.node(selection.node.unwrap()).name
}

fn in_sight(graph: &Graph) -> Vec<Rect> {
    graph.query_all_by_role(Role::TreeItem).map(|node| node.rect()).collect()
}

#[test]
fn a_whole_o2_pipeline_is_in_sight() {
    let mut graph = example();
    let nodes = in_sight(&graph);
    assert_eq!(nodes.len(), graph.state().trace.runs[0].pipeline.node_count());
    assert!(nodes.len() > 130 && nodes.iter().all(|node| node.height() > 16.5));
    click(&mut graph, "tally pass");
    snapshot(&mut graph, "pipeline-light");
}

#[test]
fn details_count_a_pass_s_steps_and_lead_to_them() {
    let mut graph = example();
    click(&mut graph, "sroa pass");
    let (trace, node) = (graph.state().trace.clone(), graph.state().selection.node.unwrap());
    let steps = || trace.steps_of(0).filter(|step| step.node == node);
    let changed = steps().filter(|step| step.outcome == Outcome::Changed).count();
    for (fact, count) in [("Runs", steps().count()), ("Changed", changed), ("Skipped", 0)] {
        let (row, count) = (graph.get_by_label(fact).rect().y_range(), count.to_string());
        assert!(graph.get_all_by_label(&count).any(|value| value.rect().y_range() == row), "{fact}");
    }
    click(&mut graph, "Show its steps");
    assert_eq!(graph.state().actions.last(), Some(&Action::ShowStepsOf(node)));
}

#[test]
fn passes_are_added_to_a_site_and_removed() {
    let mut trace = bundled_trace().unwrap();
    let at_peephole = |text: &str| vec![SitePasses { extension_point: "peephole".into(), text: text.into() }];
    trace.recipe.site_passes = at_peephole("loop(licm,indvars),dce");
    let mut graph = graph(trace, Theme::Dark);
    let edited = |graph: &Graph| match graph.state().actions.last() {
        Some(Action::SetRecipe(recipe)) => recipe.site_passes.clone(),
        other => panic!("{other:?}"),
    };
    click(&mut graph, "peephole site");
    type_into(&mut graph, "Passes to add", "gvn");
    press(&mut graph, Modifiers::NONE, Key::Enter);
    assert_eq!(edited(&graph), at_peephole("loop(licm,indvars),dce,gvn"));
    click(&mut graph, "Remove loop(licm,indvars)");
    assert_eq!(edited(&graph), at_peephole("dce"));
    snapshot(&mut graph, "pipeline-dark");
}

#[test]
fn search_unfolds_its_matches_and_goes_round_them() {
    let mut graph = example();
    click(&mut graph, "cgscc manager");
    press(&mut graph, Modifiers::NONE, Key::Space);
    assert!(graph.query_by_label("gvn pass").is_none());
    type_into(&mut graph, "Search the pipeline", "LICMPass");
    assert_eq!(selected(&graph), "licm");
    assert!(graph.query_by_label("gvn pass").is_some());
    press(&mut graph, Modifiers::NONE, Key::Enter);
    assert!(graph.query_by_label("2 of 4").is_some());
    click(&mut graph, "Previous match");
    click(&mut graph, "Previous match");
    assert!(graph.query_by_label("4 of 4").is_some());
}

#[test]
fn keys_move_zoom_and_fit() {
    let mut graph = example();
    let everything = in_sight(&graph).len();
    click(&mut graph, "forceattrs pass");
    press(&mut graph, Modifiers::COMMAND, Key::ArrowRight);
    assert_eq!(selected(&graph), "pipeline-start");
    let top = |graph: &Graph| {
        let mut nodes = graph.get_all_by_role(Role::TreeItem);
        nodes.find(|node| node.accesskit_node().toggled() == Some(true.into())).unwrap().rect().top()
    };
    let before = top(&graph);
    press(&mut graph, Modifiers::NONE, Key::ArrowDown);
    assert!((18.0..50.0).contains(&(top(&graph) - before)));
    click(&mut graph, "Zoom in");
    click(&mut graph, "Parameters");
    assert!(in_sight(&graph).len() < everything);
    click(&mut graph, "Fit");
    assert_eq!(in_sight(&graph).len(), everything);
}

#[test]
fn the_compact_graph_follows_the_step() {
    let trace = bundled_trace().unwrap();
    let tally = trace.steps().find(|step| step.pass().name == "tally").unwrap().number;
    let mut graph = bench(trace, Tab::Steps, Theme::Light, [300.0, 420.0], PipelineView::compact);
    assert!(graph.query_by_label("tally pass").is_none());
    let Bench { trace, selection, .. } = graph.state_mut();
    selection.select_step(trace, tally);
    settle(&mut graph);
    snapshot(&mut graph, "pipeline-compact");
    click(&mut graph, "tally pass");
    assert!(graph.state().selection.step > Some(tally) && selected(&graph) == "tally");
}
