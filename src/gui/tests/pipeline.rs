//! The pipeline graph, on the bundled recording.

use egui::{Key, Modifiers, Panel, Rect, Role, Theme};
use egui_kittest::Harness;
use egui_kittest::kittest::{NodeT, Queryable};

use super::support::{ViewHarness, bench, settle, snapshot};
use crate::base::text;
use crate::gui::state::Tab;
use crate::gui::state::action::Action;
use crate::gui::state::examples::bundled_trace;
use crate::gui::views::pipeline::PipelineView;
use crate::model::pipeline::{NodeId, NodeKind};
use crate::model::recipe::SitePasses;
use crate::model::trace::{Outcome, Trace};

type Graph = Harness<'static, ViewHarness<PipelineView>>;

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
    let ViewHarness { trace, selection, .. } = graph.state();
    &trace.runs[selection.run].pipeline.node(selection.node.unwrap()).name
}

fn in_sight(graph: &Graph) -> Vec<Rect> {
    graph.query_all_by_role(Role::TreeItem).map(|node| node.rect()).collect()
}

#[test]
fn heat_colours_the_passes_and_has_a_legend() {
    let mut graph = example();
    click(&mut graph, "Heat");
    click(&mut graph, "Heat: changes");
    let run = &graph.state().trace.runs[0];
    let most = |counts: &dyn Fn(Outcome) -> bool| {
        let at = |node| run.steps.iter().filter(|step| step.node == node && counts(step.outcome)).count();
        run.pipeline.find(NodeId::ROOT, NodeKind::Pass).into_iter().map(at).max().unwrap()
    };
    let (changes, steps) = (most(&|outcome| outcome == Outcome::Changed), most(&|_| true));
    graph.get_by_label(&format!("{changes} changes"));
    assert!(graph.query_by_label("changed nothing").is_none());
    snapshot(&mut graph, "pipeline-heat");
    click(&mut graph, "Heat");
    click(&mut graph, "Heat: time");
    graph.get_by_label(&text::duration(steps as u64 * 20_000));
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
    for (fact, count) in [("Runs", steps().count()), ("Changed", changed)] {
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
    assert_eq!(edited(&graph), [at_peephole("loop(licm,indvars),dce"), at_peephole("gvn")].concat());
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
    let ViewHarness { trace, selection, .. } = graph.state_mut();
    selection.select_step(trace, tally);
    settle(&mut graph);
    snapshot(&mut graph, "pipeline-compact");
    click(&mut graph, "tally pass");
    assert!(graph.state().selection.step > Some(tally) && selected(&graph) == "tally");
}

/// Zoomed in until the graph is taller than its canvas, and scrolled to the top.
fn enlarged() -> Graph {
    let mut graph = example();
    (0..3).for_each(|_| click(&mut graph, "Zoom in"));
    let middle = graph.get_by_label("Pipeline graph").rect().center();
    drag(&mut graph, middle, middle + egui::vec2(2000.0, 2000.0));
    graph
}

fn drag(graph: &mut Graph, from: egui::Pos2, to: egui::Pos2) {
    graph.hover_at(from);
    graph.step();
    graph.drag_at(from);
    graph.step();
    graph.hover_at(to);
    graph.step();
    graph.drop_at(to);
    settle(graph);
}

fn landmark(graph: &Graph) -> Rect {
    graph.get_by_label_contains("inliner-wrapper").rect()
}

#[test]
fn dragging_pans_and_selects_nothing() {
    let mut graph = enlarged();
    let (before, start) = (landmark(&graph), graph.get_by_label("Pipeline graph").rect().center());
    drag(&mut graph, start, start - egui::vec2(0.0, 30.0));
    assert_eq!(landmark(&graph), before.translate(egui::vec2(0.0, -30.0)));
    assert_eq!(graph.state().selection.node, None);
}

#[test]
fn the_wheel_scrolls_and_with_ctrl_zooms_about_the_pointer() {
    let mut graph = enlarged();
    let turn = |graph: &mut Graph, modifiers, points: f32| {
        let (before, delta) = (landmark(graph), egui::vec2(0.0, points));
        graph.hover_at(before.center());
        let (unit, phase) = (egui::MouseWheelUnit::Point, egui::TouchPhase::Move);
        graph.event(egui::Event::MouseWheel {
            unit,
            delta,
            modifiers,
            phase,
            source: egui::MouseWheelSource::Wheel,
        });
        settle(graph);
        (before, landmark(graph))
    };
    let (before, after) = turn(&mut graph, Modifiers::NONE, -20.0);
    assert_eq!(after, before.translate(egui::vec2(0.0, -20.0)));
    let (before, after) = turn(&mut graph, Modifiers::COMMAND, 40.0);
    assert!(after.width() > before.width() && after.center().distance(before.center()) < 2.0);
}

#[test]
fn the_scroll_bar_drags_from_end_to_end() {
    assert!(example().query_by_label("Graph scroll bar").is_none());
    let mut graph = enlarged();
    let (start, track) = (landmark(&graph), graph.get_by_label("Graph scroll bar").rect());
    let grip = track.center_top() + egui::vec2(0.0, 5.0);
    drag(&mut graph, grip, grip + egui::vec2(0.0, 10.0));
    assert!(landmark(&graph).top() < start.top() - 10.0, "the graph moves further than the bar");
    drag(&mut graph, track.center(), track.center_bottom());
    assert!(graph.query_by_label_contains("inliner-wrapper").is_none());
    drag(&mut graph, track.center(), track.center_top());
    assert_eq!(landmark(&graph), start);
}

#[test]
fn a_click_on_a_manager_s_arrow_folds_it() {
    let mut graph = example();
    let all = in_sight(&graph).len();
    let click_at = |graph: &mut Graph, x: f32| {
        let label = graph.get_all_by_label_contains("cgscc manager").next().unwrap().rect();
        let at = label.left_center() + egui::vec2(x, 0.0);
        drag(graph, at, at);
        in_sight(graph).len()
    };
    assert_eq!(click_at(&mut graph, 30.0), all, "a click on the name only selects");
    assert!(click_at(&mut graph, 8.0) < all - 30);
    assert_eq!(click_at(&mut graph, 8.0), all);
}

#[test]
fn zooming_out_stops_soon_after_all_is_in_sight() {
    let mut graph = example();
    let before = landmark(&graph).height();
    (0..6).for_each(|_| click(&mut graph, "Zoom out"));
    assert!((0.5..0.8).contains(&(landmark(&graph).height() / before)));
}
