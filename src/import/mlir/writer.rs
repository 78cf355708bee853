//! Writes a run of MLIR, from the probe or from a log, once the order of its steps is settled.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use super::module::{Change, Module};
use crate::analysis::tables::PAGE;
use crate::base::limits::PIPELINE_DEPTH;
use crate::base::place::resolve;
use crate::ir::mlir::pipeline::{self, Element, UNNAMED};
use crate::ir::mlir::{is_function, location};
use crate::model::blob::Spool;
use crate::model::pipeline::{Node, NodeId, NodeKind, Origin, UnitKind};
use crate::model::store::{Edit, Effect, Entity, EntityKind, StoreWriter, Version};
use crate::model::trace::log::LogWriter;
use crate::model::trace::source::NamedFile;
use crate::model::trace::{Outcome, Pass, Phase, Run, Step, Unit};

/// Where the next pass of one list is expected in the graph.
#[derive(Clone, Copy)]
pub struct Position {
    pub manager: NodeId,
    pub next: usize,
}

#[derive(Clone)]
pub struct Writer {
    pub run: Run,
    pub log: LogWriter,
    /// The functions whose text is kept. `None` for all, with the rest of the module.
    pub kept: Option<Vec<String>>,
    store: StoreWriter,
    sizes: HashMap<String, u32>,
    total: u32,
    units: HashMap<Unit, u32>,
}

impl Writer {
    pub fn new(spool: &Arc<Spool>) -> Self {
        let mut writer = Self::for_assembly(spool);
        writer.store.entity(Entity::mlir_root());
        writer
    }

    /// Its locations are spelled as MLIR's are.
    pub fn for_assembly(spool: &Arc<Spool>) -> Self {
        let store = StoreWriter::new(Some(Arc::clone(spool)));
        let (run, log) =
            (Run { phase: Phase::Mlir, ..Run::default() }, LogWriter::new(Some(Arc::clone(spool))));
        Self { run, log, kept: None, store, sizes: HashMap::new(), total: 0, units: HashMap::new() }
    }

    /// The next node that fits the element. One that the graph lacks is added, with all that it holds.
    pub fn place(
        &mut self,
        at: &mut Position,
        element: &Element,
        origin: &impl Fn(&str) -> Origin,
    ) -> Result<NodeId> {
        let pipeline = &mut self.run.pipeline;
        PIPELINE_DEPTH.check(pipeline.ancestors(at.manager).count() + 1)?;
        let (kind, unit) = match element.contents {
            None => (NodeKind::Pass, pipeline.node(at.manager).unit),
            Some(_) if is_function(element.name) => (NodeKind::Manager, UnitKind::Function),
            Some(_) => (NodeKind::Manager, UnitKind::Operation),
        };
        let name = element
            .name
            .strip_prefix(UNNAMED)
            .map_or(element.name, |rest| rest.strip_suffix('>').unwrap_or(rest));
        let parameters = pipeline::split(element.options, ' ').join(";");
        let children = pipeline.children(at.manager);
        let fits = |id: &NodeId| matches!(pipeline.node(*id), it if it.kind == kind && it.name == name && it.parameters == parameters);
        if let Some(offset) = children.iter().skip(at.next).position(fits) {
            at.next += offset + 1;
            return Ok(children[at.next - 1]);
        }
        let class = if name == element.name { String::new() } else { name.into() };
        let node = Node { kind, name: name.into(), parameters, class, unit, origin: origin(name) };
        let mut inner = Position { manager: pipeline.append(at.manager, node), next: 0 };
        at.next = children.len() + 1;
        for element in pipeline::elements(element.contents.unwrap_or_default()) {
            self.place(&mut inner, &element, origin)?;
        }
        Ok(inner.manager)
    }

    /// The list for the passes that the pass at `node` runs itself on such operations. It stands behind that pass.
    pub fn place_nested(&mut self, node: NodeId, anchor: &str) -> Position {
        let pipeline = &mut self.run.pipeline;
        let (pass, around) = (pipeline.node(node).clone(), pipeline.parent(node).unwrap_or(NodeId::ROOT));
        let later =
            pipeline.children(around).into_iter().enumerate().skip_while(|(_, id)| *id != node).collect_vec();
        let mut own =
            later.iter().skip(1).map(|(_, id)| *id).take_while(|id| pipeline.node(*id).is_run_by_pass());
        let manager = own.find(|id| pipeline.node(*id).name == anchor).unwrap_or_else(|| {
            let unit = if is_function(anchor) { UnitKind::Function } else { UnitKind::Operation };
            let (name, parameters, class) =
                (anchor.into(), format!("run by {}", pass.name), Node::RUN_BY_PASS.into());
            let position = later.first().map_or(0, |(index, _)| index + 1);
            pipeline.insert(
                around,
                position,
                Node { kind: NodeKind::Manager, name, parameters, class, unit, ..pass },
            )
        });
        Position { manager, next: 0 }
    }

    /// Returns the step's index. It stays as crashed unless it is ended.
    pub fn begin(&mut self, node: NodeId, class: &str, unit: Unit) -> usize {
        let Run { pipeline, passes, units, steps, .. } = &mut self.run;
        pipeline.node_mut(node).class = class.into();
        let pass = Pass { name: pipeline.node(node).name.clone(), class: class.into() };
        let index = passes.iter().position(|known| *known == pass).unwrap_or(passes.len());
        passes.extend((index == passes.len()).then_some(pass));
        let unit = *self.units.entry(unit).or_insert_with_key(|unit| {
            units.push(unit.clone());
            units.len() as u32 - 1
        });
        let (step, version) = (steps.len(), self.store.version_count());
        let size = self.size_of(unit);
        self.run.steps.push(Step {
            pass: index as u32,
            node,
            unit,
            outcome: Outcome::Crashed,
            claims_no_change: false,
            nanoseconds: 0,
            instructions_before: size,
            instructions_after: size,
            module_instructions: self.total,
            versions: version..version,
        });
        step
    }

    fn size_of(&self, unit: u32) -> u32 {
        let unit = &self.run.units[unit as usize];
        if unit.kind == UnitKind::Module {
            self.total
        } else {
            unit.functions.iter().filter_map(|name| self.sizes.get(name)).sum()
        }
    }

    pub fn add(&mut self, changes: &[Change], step: Option<usize>) -> Result<()> {
        // A name may pass from one kind of entity to another.
        for Change { entity, effect, instructions, edits, .. } in
            changes.iter().sorted_by_key(|it| it.effect != Effect::Deleted)
        {
            let old = self.sizes.insert(entity.name.clone(), *instructions).unwrap_or_default();
            self.total = self.total.saturating_add(*instructions).saturating_sub(old);
            let is_kept = self.kept.as_ref().is_none_or(|names| names.contains(&entity.name));
            let (entity, step) = (self.store.entity(entity.clone()), step.map(|it| it as u32));
            self.store.add(
                Version { entity, step, effect: *effect, instructions: *instructions },
                is_kept.then_some(edits),
            )?;
        }
        Ok(())
    }

    pub fn end(&mut self, index: usize) -> &mut Step {
        let size = self.size_of(self.run.steps[index].unit);
        let step = &mut self.run.steps[index];
        step.versions.end = self.store.version_count();
        step.outcome =
            if self.store.has_changes(index, &step.versions) { Outcome::Changed } else { Outcome::Unchanged };
        (step.instructions_after, step.module_instructions) = (size, self.total);
        step
    }

    /// The run so far. The locations follow its last step.
    pub fn run_of(&self, module: &Module, directory: &Path) -> Result<Run> {
        let (mut store, mut run) = (self.store.branch(), self.run.clone());
        let nodes = module.locations.iter().sorted_unstable_by_key(|(_, number)| **number).collect_vec();
        for page in
            nodes.chunks(PAGE as usize).filter(|_| self.kept.as_ref().is_none_or(|names| !names.is_empty()))
        {
            let entity = store.entity(Entity { kind: EntityKind::Metadata, name: page[0].1.to_string() });
            let edits =
                page.iter().map(|(text, number)| Edit::Add(format!("!{number} = {text}"))).collect_vec();
            store.add(
                Version { entity, step: None, effect: Effect::Bookkeeping, instructions: 0 },
                Some(&edits),
            )?;
        }
        let starts =
            nodes.iter().map(|(text, _)| text.as_str()).dedup_by(|a, b| location::is_in_one_file(a, b));
        let files = starts.flat_map(location::chain).map(|(file, ..)| file).unique().collect_vec();
        let root =
            module.known.get("").or(module.known.values().next()).and_then(|known| known.lines.items.first());
        let own = root.and_then(|item| nodes.get(crate::ir::mlir::Item(item).location()? as usize));
        let own = own.and_then(|(text, _)| location::chain(text).pop()).map(|(file, ..)| file);
        run.module = own.or(files.first().cloned()).unwrap_or(run.module);
        let named = |file: &String| NamedFile {
            path: resolve(directory, file).display().to_string(),
            ..NamedFile::default()
        };
        (run.notes.named_files, run.notes.directory) =
            (files.iter().map(named).collect(), directory.display().to_string());
        Ok(Run { ir: store.snapshot()?, log: self.log.clone().snapshot()?, ..run })
    }
}
