//! The Profile tab, beside the Details panel, on the bundled recording.

use egui::{Panel, Role, Theme};
use egui_kittest::Harness;
use egui_kittest::kittest::{NodeT, Queryable};

use super::support::{ViewHarness, bench, settle, snapshot};
use crate::analysis::remarks::logs;
use crate::gui::shell::tabs::Views;
use crate::gui::state::Tab;
use crate::gui::state::action::Action;
use crate::gui::state::examples::bundled_trace;
use crate::model::trace::log::RemarkKind;

type Table = Harness<'static, ViewHarness<Views>>;

fn table(theme: Theme) -> Table {
    let mut trace = bundled_trace().unwrap();
    for step in trace.runs.iter_mut().flat_map(|run| &mut run.steps) {
        step.nanoseconds = 1000 * u64::from(1 + step.instructions_before);
    }
    bench(trace, Tab::Profile, theme, [1070.0, 720.0], |views: &mut Views, ui, shown| {
        let details = Panel::right("details").exact_size(260.0).show(ui, |ui| views.steps.details(ui, shown));
        if let Some(Action::ShowRemarksOf(step)) = details.inner {
            views.profile.show_remarks_of(step, shown);
        }
        views.profile.show(ui, shown)
    })
}

fn click(table: &mut Table, label: &str) {
    table.get_all_by_label(label).next().unwrap().click();
    settle(table);
}

fn type_into(table: &mut Table, label: &str, text: &str) {
    click(table, label);
    table.get_by_label(label).type_text(text);
    settle(table);
}

fn rows(table: &Table) -> Vec<String> {
    table.query_all_by_role(Role::ListItem).map(|row| row.accesskit_node().label().unwrap()).collect()
}

#[test]
fn passes_sort_and_lead_to_their_slowest_step() {
    let mut table = table(Theme::Light);
    let trace = table.state().trace.clone();
    let combines = || trace.steps_of(0).filter(|step| step.pass().name == "instcombine");
    let row = format!("instcombine: {} runs", combines().count());
    click(&mut table, &row);
    let selected = trace.step(table.state().selection.step.unwrap()).unwrap();
    assert_eq!(selected.pass().name, "instcombine");
    assert_eq!(Some(selected.nanoseconds), combines().map(|step| step.nanoseconds).max());
    click(&mut table, "By place");
    assert!(!rows(&table).contains(&row));
    snapshot(&mut table, "profile-passes");

    click(&mut table, "By name");
    click(&mut table, "Sort by Pass");
    let names = || trace.steps_of(0).map(|step| step.pass().name.to_lowercase());
    assert!(rows(&table)[0].to_lowercase().starts_with(&names().min().unwrap()));
    click(&mut table, "Sort by Pass");
    assert!(rows(&table)[0].to_lowercase().starts_with(&names().max().unwrap()));

    click(&mut table, "All runs");
    click(&mut table, "Sort by Runs");
    let everywhere = trace.steps().filter(|step| step.pass().name == "instcombine").count();
    assert!(everywhere > combines().count());
    assert!(rows(&table).contains(&format!("instcombine: {everywhere} runs")));
}

#[test]
fn remarks_are_filtered_and_lead_to_their_step() {
    let mut table = table(Theme::Dark);
    click(&mut table, "Remarks");
    let all = rows(&table);
    let inlined = all.iter().find(|row| row.contains("'luma' inlined into 'brighten'")).unwrap();
    click(&mut table, inlined);
    let trace = table.state().trace.clone();
    assert_eq!(trace.step(table.state().selection.step.unwrap()).unwrap().pass().name, "inline");
    table.get_by_label(inlined.split_once(": ").unwrap().1);
    table.get_by_label("ANALYSES");
    snapshot(&mut table, "profile-remarks");

    click(&mut table, "Missed");
    assert!(!rows(&table).contains(inlined));
    click(&mut table, "Passed");
    type_into(&mut table, "Remarks of a pass", "loop-vec");
    type_into(&mut table, "Remarks on a function", "dot");
    let found = rows(&table);
    assert!(matches!(&found[..], [only] if only.contains("vectorized loop")), "{found:?}");
    type_into(&mut table, "Remarks with some text", "WIDTH unheard-of");
    table.get_by_label("No remark matches.");
}

#[test]
fn a_talkative_step_leads_to_all_of_its_remarks() {
    let mut table = table(Theme::Light);
    let trace = table.state().trace.clone();
    let (step, log) = logs(&trace).map(Result::unwrap).max_by_key(|(_, log)| log.remarks.len()).unwrap();
    table.state_mut().selection.select_step(&trace, step.number);
    settle(&mut table);
    table.get_by_label(&format!("List all {} remarks", log.remarks.len())).click_accesskit();
    settle(&mut table);
    assert!(rows(&table).iter().all(|row| row.starts_with(&format!("Step {}: ", step.number))));
    click(&mut table, "Missed");
    let missed = log.remarks.iter().filter(|remark| remark.kind == RemarkKind::Missed).count();
    table.get_by_label_contains(&format!("{missed} of "));
}
