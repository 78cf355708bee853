//! A function's assembly, with the location of each instruction.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use super::answer::Remains;
use super::reader::Reader;
use super::remarks::Remarks;
use super::run::Chosen;
use crate::analysis::locations::{Location, Locations};
use crate::ir::assembly::{Blocks, is_instruction};
use crate::model::store::{Entity, EntityKind};
use crate::model::trace::Run;
use crate::model::trace::log::AssemblyLocation;

pub struct Line {
    pub text: Arc<str>,
    /// Only an instruction has one.
    pub location: Option<Arc<Location>>,
}

/// Empty if the run wrote none for the function.
pub fn of(run: &Run, function: &str, locations: &mut Locations) -> Result<Vec<Line>> {
    let Some(step) = writing_step(run, function) else { return Ok(Vec::new()) };
    lines(run, function, &run.log.of(step as usize)?.assembly_locations, locations)
}

pub fn with_blocks(run: &Run, function: &str, locations: &mut Locations) -> Result<(Vec<Line>, Blocks)> {
    let lines = of(run, function, locations)?;
    let history = run.ir.history(&Entity { kind: EntityKind::MachineFunction, name: function.into() });
    let blocks =
        Blocks::new(lines.iter().map(|line| &*line.text), &history.text(u32::MAX)?.unwrap_or_default());
    Ok((lines, blocks))
}

fn entity(function: &str) -> Entity {
    Entity { kind: EntityKind::Assembly, name: function.into() }
}

fn writing_step(run: &Run, function: &str) -> Option<u32> {
    let history = run.ir.history(&entity(function));
    history.versions().last().filter(|_| !history.lacks_text())?.1.step
}

fn lines(
    run: &Run,
    function: &str,
    starts: &[AssemblyLocation],
    locations: &mut Locations,
) -> Result<Vec<Line>> {
    let (mut starts, mut location) = (starts.iter().peekable(), None);
    let line = |(index, text): (u32, &Arc<str>)| {
        while let Some(&(_, node, call)) = starts.next_if(|(first, ..)| *first <= index) {
            let [own, inlined_at] =
                [node, call].map(|node| node.map(|number| locations.numbered(number)).transpose());
            location = match (own?.flatten(), inlined_at?.flatten()) {
                (Some(own), inlined_at) => Some(Arc::new(Location { inlined_at, ..Location::clone(&own) })),
                (None, call) => call,
            };
        }
        Ok(Line { text: Arc::clone(text), location: location.clone().filter(|_| is_instruction(text)) })
    };
    (0..).zip(run.ir.history(&entity(function)).items(u32::MAX)?.iter()).map(line).collect()
}

pub(super) fn count(reader: &mut Reader, chosen: &Chosen, remarks: &Remarks) -> Result<()> {
    for function in chosen.keys() {
        let starts =
            writing_step(reader.run, function).and_then(|step| remarks.assembly_locations.get(&step));
        let Some(starts) = starts else { continue };
        reader.part.has_machine_code = true;
        let mut texts = BTreeMap::<_, Vec<String>>::new();
        for line in lines(reader.run, function, starts, &mut reader.locations)? {
            for at in line.location.iter().flat_map(|at| at.own_lines()).filter(|at| reader.scope.has(at)) {
                reader
                    .part
                    .lines
                    .entry((Arc::clone(&at.file.path), at.line))
                    .or_default()
                    .machine_instructions += 1;
                if reader.scope.line.is_some() || reader.scope.wants_assembly {
                    texts
                        .entry((Arc::clone(&at.file.path), at.line))
                        .or_default()
                        .push(line.text.trim().replace('\t', " "));
                }
            }
        }
        let remains = |((path, line), text)| Remains {
            function: function.to_string(),
            is_machine_code: true,
            text,
            path,
            line,
        };
        reader.part.remains.extend(texts.into_iter().map(remains));
    }
    Ok(())
}
