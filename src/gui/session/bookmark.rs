//! Finds the selected run and node again in the trace of an edited recipe.

use crate::gui::state::Selection;
use crate::pipeline::{NodeId, NodeKind, Pipeline};
use crate::trace::Trace;

pub struct Bookmark {
    pub run: usize,
    /// The node's kind and name, and how many such nodes come before it.
    node: Option<(NodeKind, String, usize)>,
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
        Self { run: selection.run, node }
    }

    pub fn site(run: usize, extension_point: String) -> Self {
        Self { run, node: Some((NodeKind::Site, extension_point, 0)) }
    }

    pub fn find(&self, trace: &Trace) -> Selection {
        let run = self.run.min(trace.runs.len().saturating_sub(1));
        let node = trace.runs.get(run).zip(self.node.as_ref());
        let node =
            node.and_then(|(run, (kind, name, earlier))| namesakes(&run.pipeline, *kind, name).nth(*earlier));
        Selection { run, node, ..Selection::default() }
    }
}
