//! Finds the selected run, node and step again in the trace of an edited recipe.

use crate::gui::state::Selection;
use crate::model::pipeline::{NodeId, NodeKind, Pipeline};
use crate::model::trace::{StepRef, Trace};

pub struct Bookmark {
    pub run: usize,
    /// The node's kind and name, and how many such nodes come before it.
    node: Option<(NodeKind, String, usize)>,
    /// The step's pass and functions, and how many such steps of the node come before it.
    pub step: Option<(String, Vec<String>, usize)>,
}

fn is_like(step: &StepRef, node: NodeId, pass: &str, functions: &[String]) -> bool {
    step.node == node && step.pass().name == pass && step.unit().functions == functions
}

fn namesakes<'a>(pipeline: &'a Pipeline, kind: NodeKind, name: &'a str) -> impl Iterator<Item = NodeId> + 'a {
    pipeline.find(NodeId::ROOT, kind).into_iter().filter(move |&id| pipeline.node(id).name == name)
}

impl Bookmark {
    pub fn of(trace: &Trace, selection: Selection) -> Self {
        let node = trace.runs.get(selection.run).zip(selection.node).and_then(|(run, id)| {
            let node = run.pipeline.node(id);
            let earlier = namesakes(&run.pipeline, node.kind, &node.name).position(|other| other == id)?;
            Some((node.kind, node.name.clone(), earlier))
        });
        let step = selection.step.and_then(|number| trace.step(number));
        let step = step.filter(|step| Some(step.node) == selection.node).map(|step| {
            let (pass, functions) = (step.pass().name.clone(), step.unit().functions.clone());
            let before = trace.steps_of(step.run_index).take(step.index);
            let earlier = before.filter(|other| is_like(other, step.node, &pass, &functions)).count();
            (pass, functions, earlier)
        });
        Self { run: selection.run, node, step }
    }

    pub fn site(run: usize, extension_point: String) -> Self {
        Self { run, node: Some((NodeKind::Site, extension_point, 0)), step: None }
    }

    pub fn find(&self, trace: &Trace) -> Selection {
        let run = self.run.min(trace.runs.len().saturating_sub(1));
        let node = trace.runs.get(run).zip(self.node.as_ref());
        let node =
            node.and_then(|(run, (kind, name, earlier))| namesakes(&run.pipeline, *kind, name).nth(*earlier));
        let step = node.zip(self.step.as_ref()).and_then(|(node, (pass, functions, earlier))| {
            trace.steps_of(run).filter(|step| is_like(step, node, pass, functions)).take(earlier + 1).last()
        });
        Selection { run, node, step: step.map(|step| step.number), ..Selection::default() }
    }
}
