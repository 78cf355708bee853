//! Steps to stop at. They are chosen by name, so the same breakpoints suit the next recording.

use std::collections::BTreeSet;

#[cfg(feature = "gui")]
use super::navigate::{Filter, Matches, Search, find_functions, find_passes};
use crate::model::pipeline::{NodeId, NodeKind};
use crate::model::trace::Trace;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Pass,
    /// Whatever was added at an extension point.
    Site,
    /// A plugin's, target's or option's name, or a kind of origin such as `plugin`.
    Origin,
    #[cfg(feature = "gui")]
    Function,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Site => "site",
            Self::Origin => "origin",
            #[cfg(feature = "gui")]
            Self::Function => "function",
        }
    }
}

#[cfg(feature = "gui")]
#[derive(Clone, Debug, PartialEq)]
pub struct Breakpoint {
    pub kind: Kind,
    pub name: String,
    /// Only steps that changed something; for a function, that function.
    pub changed_only: bool,
}

#[cfg(feature = "gui")]
impl Breakpoint {
    /// The numbers of the steps that it stops at, in order.
    pub fn hits(&self, trace: &Trace) -> Vec<u32> {
        let filter = Filter {
            functions: (self.kind == Kind::Function)
                .then(|| find_functions(trace, &self.name, Search::Whole)),
            passes: (self.kind == Kind::Pass).then(|| find_passes(trace, &self.name, Search::Whole)),
            changed_only: self.changed_only,
            ..Filter::default()
        };
        let mut steps = Matches::new(trace, &filter).steps;
        if matches!(self.kind, Kind::Site | Kind::Origin) {
            retain_at(trace, &mut steps, self.kind, &self.name);
        }
        steps
    }
}

/// For each node of each run, the names of its site or of its origin.
fn node_names(trace: &Trace, kind: Kind) -> Vec<Vec<Vec<&str>>> {
    let pipelines = trace.runs.iter().map(|run| &run.pipeline);
    let of_run = pipelines.map(|pipeline| {
        let names = |id: NodeId| match (kind, &pipeline.node(id).origin) {
            (Kind::Origin, origin) => vec![origin.name.as_str(), origin.kind.name()],
            _ => {
                let around = std::iter::once(id).chain(pipeline.ancestors(id)).map(|id| pipeline.node(id));
                around.filter(|node| node.kind == NodeKind::Site).map(|site| site.name.as_str()).collect()
            }
        };
        (0..pipeline.node_count() as u32).map(NodeId).map(names).collect()
    });
    of_run.collect()
}

/// Every name of a site, or of an origin, in the trace's pipelines.
pub fn known_names(trace: &Trace, kind: Kind) -> BTreeSet<&str> {
    node_names(trace, kind).into_iter().flatten().flatten().collect()
}

/// Keeps the steps at the site, or of the origin, with this name.
pub fn retain_at(trace: &Trace, steps: &mut Vec<u32>, kind: Kind, name: &str) {
    let names = node_names(trace, kind);
    steps.retain(|&number| {
        trace.step(number).is_some_and(|step| names[step.run_index][step.node.index()].contains(&name))
    });
}
