//! Estimates how far a run has come, from its place in the pipeline.

use std::collections::HashSet;

use crate::model::pipeline::{NodeId, NodeKind, UnitKind};
use crate::model::trace::Run;

/// Each pass counts the same. A manager that goes through the functions is done in proportion to
/// the functions that it has reached.
pub fn fraction(run: &Run, function_count: usize) -> Option<f32> {
    let pipeline = &run.pipeline;
    let current = run.steps.last()?.node;
    let over_functions = |&node: &NodeId| pipeline.node(node).unit != UnitKind::Module;
    let stage = pipeline.ancestors(current).filter(over_functions).last().unwrap_or(current);
    let inside = pipeline.below(stage);

    let stage_steps = run.steps.iter().rev().take_while(|step| inside[step.node.index()]);
    let mut units: Vec<u32> = stage_steps.map(|step| step.unit).collect();
    units.dedup();
    let reached: HashSet<&String> =
        units.iter().flat_map(|&unit| &run.units[unit as usize].functions).collect();
    let passes = pipeline.find(NodeId::ROOT, NodeKind::Pass);
    let before = passes.iter().take_while(|pass| !inside[pass.index()]).count() as f32;
    let within = passes.iter().filter(|pass| inside[pass.index()]).count() as f32;
    let share = (reached.len() as f32 / function_count.max(1) as f32).min(1.0);
    Some(((before + within * share) / passes.len().max(1) as f32).min(1.0))
}
