//! The switch that adds the back end's run to a recording, and the way to its assembly.

use egui::Ui;

use crate::gui::state::action::Action;
use crate::gui::state::session::Session;
use crate::model::pipeline::NodeId;
use crate::model::trace::{Phase, Run};

pub fn show(ui: &mut Ui, session: &Session, actions: &mut Vec<Action>) {
    let mut codegen = session.recipe.codegen;
    ui.add_space(4.0);
    let switch = ui.checkbox(&mut codegen, "Record the back end");
    if switch.on_hover_text("Adds its passes, machine IR and assembly as a run").changed() {
        actions.push(Action::edit(&session.recipe, |recipe| recipe.codegen = codegen));
    }
    // A back end's run follows the run that feeds it.
    let mut runs = session.trace.runs.iter().enumerate().skip(session.selection.run);
    if let Some((run, printer)) = runs.find_map(|(index, run)| Some((index, assembly_printer(run)?)))
        && !session.trace.recipe.no_ir
        && ui.link("Show the assembly").clicked()
    {
        actions.extend([Action::SelectRun(run), Action::ShowStepsOf(printer)]);
    }
}

fn assembly_printer(run: &Run) -> Option<NodeId> {
    let nodes = (run.phase == Phase::Codegen).then(|| run.pipeline.subtree(NodeId::ROOT))?;
    nodes.into_iter().rfind(|&node| run.pipeline.node(node).class.ends_with("Assembly Printer"))
}
