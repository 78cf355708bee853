//! A kernel's assembly as a run of one step, for a compiler whose log stops before that.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use itertools::Itertools;

use super::mlir::module::{Change, Module};
use super::mlir::writer::{Position, Writer};
use crate::base::limits;
use crate::ir::assembly::directives::{self, Directive};
use crate::ir::mlir::pipeline::Element;
use crate::model::blob::Spool;
use crate::model::pipeline::{NodeId, Origin, UnitKind};
use crate::model::store::{Edit, Effect, Entity, EntityKind};
use crate::model::trace::coverage::{Coverage, Sight};
use crate::model::trace::{Phase, Run, Unit};

/// The file is named after its kernel.
pub fn run_of(path: &Path) -> Result<Run> {
    let text = String::from_utf8_lossy(&limits::MODULE.read(path)?).into_owned();
    let [kernel, file] = [path.file_stem(), path.file_name()]
        .map(|name| name.unwrap_or_default().to_string_lossy().into_owned());
    let directives = text.lines().map(directives::read).collect_vec();
    let files: HashMap<u32, &String> = directives
        .iter()
        .filter_map(
            |it| if let Some(Directive::File(number, path)) = it { Some((*number, path)) } else { None },
        )
        .collect();
    let (mut module, mut calls, mut starts) = (Module::default(), HashMap::new(), Vec::new());
    for (line, directive) in (0..).zip(&directives) {
        let Some(Directive::Location(place, call)) = directive else { continue };
        // A call has had a directive of its own, which tells where that was inlined.
        calls.insert(*place, *call);
        let chain = std::iter::successors(Some(*place), |place| *calls.get(place)?).take(calls.len() + 1);
        let chain =
            chain.filter_map(|(file, line, column)| Some((files.get(&file)?.to_string(), line, column)));
        let chain = chain.collect_vec();
        let mut node = |places: &[_]| {
            let number = module.add_location(places);
            module.node_of(number)
        };
        let own = node(&chain);
        starts.push((line, Some(own), chain.get(1..).filter(|calls| !calls.is_empty()).map(node)));
    }
    let mut writer = Writer::for_assembly(&Spool::new()?);
    let pass = Element { name: "assembly", options: "", contents: None };
    let node =
        writer.place(&mut Position { manager: NodeId::ROOT, next: 0 }, &pass, &|_| Origin::unknown())?;
    let unit =
        Unit { kind: UnitKind::MachineFunction, functions: vec![kernel.clone()], detail: String::new() };
    let step = writer.begin(node, "the compiler's output", unit);
    for (name, text) in [(kernel, &*text), ("#end".into(), "")] {
        let (entity, edits) = (
            Entity { kind: EntityKind::Assembly, name },
            text.lines().map(|line| Edit::Add(line.into())).collect(),
        );
        writer.add(
            &[Change { entity, effect: Effect::Changed, instructions: 0, edits, is_new: true }],
            Some(step),
        )?;
    }
    writer.end(step);
    writer.log.at(0)?.assembly_locations = starts;
    writer.run.notes.coverage.get_or_insert_with(Coverage::default).add(0, Sight::Unit, Sight::Unit);
    Ok(Run { module: file, phase: Phase::Codegen, ..writer.run_of(&module, Path::new(""))? })
}
