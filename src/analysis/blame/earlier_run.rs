//! Carries authors over from the run that made a link's or a back end's input.

use anyhow::Result;

use super::Authors;
use super::replay::replay;
use crate::base::job::Job;
use crate::ir::demangle::before_promotion;
use crate::ir::instruction::Instruction;
use crate::model::store::Entity;
use crate::model::trace::{Phase, Trace};

/// `items` are the function as the run got it. Their authors stay as they are unless an earlier run ended
/// with the same opcodes in the same order.
pub fn inherit(
    trace: &Trace,
    run: usize,
    function: &str,
    items: &[&str],
    authors: &mut [Authors],
    job: &Job,
) -> Result<()> {
    let own = &trace.runs[run];
    let names = [function, before_promotion(function)];
    let mut earlier = trace.runs_beside(run);
    earlier.retain(|&index| {
        index < run
            && own.phase >= Phase::Link
            && !trace.runs[index].is_mlir()
            && trace.runs[index].phase < own.phase
    });
    earlier.sort_by_key(|&index| (trace.runs[index].phase, trace.runs[index].module == own.module, index));
    for index in earlier.into_iter().rev() {
        let is_defined = |entity: &Entity| {
            let history = trace.runs[index].ir.history(entity);
            !history.lacks_text() && history.instructions(u32::MAX).is_some_and(|count| count > 0)
        };
        let Some(entity) = names.map(Entity::function).into_iter().find(is_defined) else { continue };
        let (old, old_authors) = replay(trace, index, &entity, u32::MAX, job)?;
        if outline(&old).map(|(_, opcode)| opcode).eq(outline(items).map(|(_, opcode)| opcode)) {
            outline(&old)
                .zip(outline(items))
                .for_each(|((from, _), (to, _))| authors[to].clone_from(&old_authors[from]));
            break;
        }
    }
    Ok(())
}

/// The index and the opcode of each instruction, with the labels between them.
fn outline(items: &[impl AsRef<str>]) -> impl Iterator<Item = (usize, &str)> {
    items.iter().enumerate().filter_map(|(index, item)| match Instruction(item.as_ref()) {
        instruction if instruction.is_code() => Some((index, instruction.opcode_name())),
        other => (!other.is_in_block()).then_some((index, "")),
    })
}
