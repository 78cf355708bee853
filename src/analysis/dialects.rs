//! How many operations of each dialect a run of MLIR has after each step.

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::Serialize;

use crate::base::job::{Cancelled, Job};
use crate::ir::mlir::{Item, dialect_of};
use crate::model::store::{EntityKind, Replay};
use crate::model::trace::Run;

pub const AS_PRINTED: &str =
    "Only printed operations count. A custom form may leave out a terminator or a region.";

#[derive(Default, Serialize)]
pub struct Census {
    /// In the order in which they appear.
    pub dialects: Vec<String>,
    /// For the input and then for each step, a count for each dialect.
    pub counts: Vec<Vec<u32>>,
}

impl Census {
    /// This reads the store.
    pub fn of(run: &Run, job: &Job) -> Result<Self> {
        let mut census = Self { dialects: Vec::new(), counts: vec![Vec::new(); run.steps.len() + 1] };
        let start = run.steps.first().map_or(u32::MAX, |step| step.versions.start);
        let moments = std::iter::once(start).chain(run.steps.iter().map(|step| step.versions.end));
        // Each entity has the name of its own operation, and the dialect of each line.
        let mut replays = run
            .ir
            .entities()
            .iter()
            .map(|_| (String::new(), Replay::<Option<usize>>::default()))
            .collect_vec();
        let (mut versions, mut counts) = (run.ir.versions().peekable(), Vec::<u32>::new());
        for (index, moment) in moments.enumerate().sorted_by_key(|(_, moment)| *moment) {
            ensure!(!job.is_cancelled(), Cancelled);
            while let Some((number, version)) = versions.next_if(|(number, _)| *number < moment) {
                if run.ir.entities()[version.entity as usize].kind == EntityKind::Metadata {
                    continue;
                }
                let (around, replay) = &mut replays[version.entity as usize];
                replay.apply(run.ir.edits_of(number)?, |item| {
                    let Some(name) = Item(&item).operation(around) else { return Ok(None) };
                    let known = census
                        .dialects
                        .iter()
                        .position(|it| it == dialect_of(&name))
                        .unwrap_or(census.dialects.len());
                    census
                        .dialects
                        .extend((known == census.dialects.len()).then(|| dialect_of(&name).into()));
                    if !item.starts_with(' ') {
                        *around = name.into();
                    }
                    Ok(Some(known))
                })?;
                counts.resize(census.dialects.len(), 0);
                let change = replay.change();
                change.gained().flatten().for_each(|&dialect| counts[dialect] += 1);
                change.lost().flatten().for_each(|&dialect| counts[dialect] -= 1);
            }
            census.counts[index].clone_from(&counts);
        }
        census.counts.iter_mut().for_each(|row| row.resize(census.dialects.len(), 0));
        Ok(census)
    }
}
