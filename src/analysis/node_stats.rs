//! What each node of a pipeline did in a run.

#[cfg(feature = "gui")]
use crate::model::pipeline::NodeId;
#[cfg(feature = "gui")]
use crate::model::trace::Run;
use crate::model::trace::{Outcome, Step};

/// Counts of steps. A manager's and a site's include everything inside.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct NodeStats {
    /// Steps that were not skipped.
    pub runs: u32,
    pub changed: u32,
    pub skipped: u32,
    pub crashed: u32,
    pub nanoseconds: u64,
}

impl NodeStats {
    pub fn of(step: &Step) -> Self {
        Self {
            runs: (step.outcome != Outcome::Skipped).into(),
            changed: (step.outcome == Outcome::Changed).into(),
            skipped: (step.outcome == Outcome::Skipped).into(),
            crashed: (step.outcome == Outcome::Crashed).into(),
            nanoseconds: step.nanoseconds,
        }
    }

    pub fn add(&mut self, other: Self) {
        self.runs += other.runs;
        self.changed += other.changed;
        self.skipped += other.skipped;
        self.crashed += other.crashed;
        self.nanoseconds = self.nanoseconds.saturating_add(other.nanoseconds);
    }
}

/// Indexed by node.
#[cfg(feature = "gui")]
pub fn node_stats(run: &Run) -> Vec<NodeStats> {
    let mut stats = vec![NodeStats::default(); run.pipeline.node_count()];
    for step in &run.steps {
        stats[step.node.index()].add(NodeStats::of(step));
    }
    for node in run.pipeline.subtree(NodeId::ROOT).into_iter().rev() {
        if let Some(parent) = run.pipeline.parent(node) {
            let own = stats[node.index()];
            stats[parent.index()].add(own);
        }
    }
    stats
}
