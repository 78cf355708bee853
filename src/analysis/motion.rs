//! Moves among the steps that pass a filter.

use super::navigate::Matches;
use crate::model::pipeline::{NodeId, NodeKind, Pipeline};
use crate::model::trace::{StepRef, Trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    First,
    Last,
    Previous,
    Next,
    PreviousChange,
    NextChange,
    /// To the next step that is not in a manager nested in this step's.
    Over,
    /// To the next step outside this step's manager.
    Out,
}

impl Matches {
    /// Where a motion leads from the step `from`, which need not match. `None` if nowhere.
    pub fn go(&self, trace: &Trace, from: Option<u32>, motion: Motion) -> Option<u32> {
        let from = from.unwrap_or(0);
        let before = |steps: &[u32]| steps[..steps.partition_point(|&step| step < from)].last().copied();
        let later = |steps: &[u32]| steps.partition_point(|&step| step <= from);
        let to = match motion {
            Motion::First => self.steps.first().copied(),
            Motion::Last => self.steps.last().copied(),
            Motion::Previous => before(&self.steps),
            Motion::PreviousChange => before(&self.changes),
            Motion::Next => self.steps.get(later(&self.steps)).copied(),
            Motion::NextChange => self.changes.get(later(&self.changes)).copied(),
            Motion::Over | Motion::Out => {
                leave(trace, trace.step(from)?, &self.steps[later(&self.steps)..], motion)
            }
        };
        to.filter(|&to| to != from)
    }

    /// The matching step that is closest to `number`.
    pub fn nearest(&self, number: u32) -> Option<u32> {
        let at = self.steps.partition_point(|&step| step < number);
        self.steps.iter().skip(at.saturating_sub(1)).take(2).copied().min_by_key(|step| step.abs_diff(number))
    }
}

/// The first of the `later` steps that is not passed over by `Over` or `Out`.
pub fn leave(trace: &Trace, from: StepRef, later: &[u32], motion: Motion) -> Option<u32> {
    let pipeline = &from.run.pipeline;
    let manager = manager_of(pipeline, from.node);
    let first = trace.first_step_of(from.run_index);
    // The window asks in every frame, and this answer lies beyond the whole run.
    if motion == Motion::Out && manager == NodeId::ROOT {
        let end = first + from.run.steps.len() as u32;
        return later.get(later.partition_point(|&number| number < end)).copied();
    }
    let mut passed = pipeline.below(manager);
    if motion == Motion::Over {
        for node in pipeline.subtree(manager) {
            passed[node.index()] = manager_of(pipeline, node) != manager;
        }
    }
    let is_passed = |number: u32| {
        from.run.steps.get((number - first) as usize).is_some_and(|step| passed[step.node.index()])
    };
    later.iter().copied().find(|&number| !is_passed(number))
}

/// The innermost manager at or above `node`.
pub fn manager_of(pipeline: &Pipeline, node: NodeId) -> NodeId {
    let mut path = std::iter::once(node).chain(pipeline.ancestors(node));
    path.find(|&node| pipeline.node(node).kind == NodeKind::Manager).unwrap_or(NodeId::ROOT)
}
