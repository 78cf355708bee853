//! Opens and closes a run's steps, and finds each one's node, pass and unit.

use anyhow::{Context, Result};

use super::{RunBuilder, UNKNOWN_NUMBER};
use crate::llvm::probe::event::{PassEvent, UnitEvent};
use crate::model::pipeline::{Node, NodeId, NodeKind, UnitKind};
use crate::model::trace::{Outcome, Pass, Step, Unit};
use crate::record::cursor::Arrival;
use crate::record::shape;

const PLACEHOLDER_CLASS: &str = "NoOpModulePass";
/// A tool writes its result with one of these, after the pipeline.
const WRITER_CLASSES: [&str; 3] = ["BitcodeWriterPass", "PrintModulePass", "ThinLTOBitcodeWriterPass"];

impl RunBuilder {
    /// Returns the node of the pass or manager, if the graph has one.
    pub(super) fn enter(
        &mut self,
        PassEvent { class, unit, instructions }: PassEvent,
    ) -> Result<Option<NodeId>> {
        self.keep_output();
        self.just_left = None;
        let is_manager = self.classes.get(class as usize).context(UNKNOWN_NUMBER)?.1;
        let found = self.announced.take().or_else(|| self.move_cursor(class, unit.kind));
        if let Some(node) = found.filter(|_| self.legacy_passes.is_empty()) {
            *self.seen.entry(node).or_default() |= instructions > 0;
        }
        let Some(node) = found.filter(|_| !is_manager) else {
            self.open.push(None);
            return Ok(found);
        };
        let pass = self.pass(class, node);
        let (unit, version) = (self.unit(unit)?, self.store.version_count());
        self.open.push(Some(self.run.steps.len()));
        self.run.steps.push(Step {
            pass,
            node,
            unit,
            outcome: Outcome::Crashed,
            claims_no_change: false,
            nanoseconds: 0,
            instructions_before: instructions,
            instructions_after: instructions,
            module_instructions: self.module_instructions,
            versions: version..version,
        });
        Ok(found)
    }

    pub(super) fn leave(&mut self) -> Option<usize> {
        self.keep_output();
        self.cursor.leave();
        self.just_left = self.open.pop().flatten();
        self.just_left
    }

    fn move_cursor(&mut self, class_number: u32, unit: UnitKind) -> Option<NodeId> {
        let (class, is_manager) = &self.classes[class_number as usize];
        let is_placeholder = self.shape_only && class == PLACEHOLDER_CLASS;
        if is_placeholder {
            self.cursor.skip_rest(&self.run.pipeline);
        }
        let is_the_tools =
            self.cursor.is_at_top_level() && (is_placeholder || WRITER_CLASSES.contains(&class.as_str()));
        let describe = |parent: &Node| {
            let kind = if *is_manager { NodeKind::Manager } else { NodeKind::Pass };
            let name = self.pass_names.get(class).unwrap_or(class);
            (!is_the_tools).then(|| shape::node(kind, class.clone(), name, unit, &parent.origin))
        };
        self.cursor.enter(&mut self.run.pipeline, Arrival { class, is_manager: *is_manager, unit }, describe)
    }

    fn pass(&mut self, class_number: u32, node: NodeId) -> u32 {
        let class = &self.classes[class_number as usize].0;
        *self.passes.entry((class_number, node)).or_insert_with(|| {
            let own = self.run.pipeline.node(node);
            let name = if own.class == *class {
                own.name.clone()
            } else {
                let text = self.pass_names.get(class).unwrap_or(class);
                shape::node(own.kind, class.clone(), text, own.unit, &own.origin).name
            };
            let pass = Pass { name, class: class.clone() };
            self.run.passes.iter().position(|known| *known == pass).unwrap_or_else(|| {
                // Only the new pass manager lists its classes.
                if self.legacy_passes.is_empty() && !self.pass_names.contains_key(class) {
                    self.run.notes.foreign_passes.push(self.run.passes.len() as u32);
                }
                self.run.passes.push(pass);
                self.run.passes.len() - 1
            }) as u32
        })
    }

    fn unit(&mut self, unit: UnitEvent) -> Result<u32> {
        if let Some(&known) = self.units.get(&unit) {
            return Ok(known);
        }
        let name =
            |&number: &u32| Ok(self.entities.get(number as usize).context(UNKNOWN_NUMBER)?.1.name.clone());
        let functions = unit.functions.iter().map(name).collect::<Result<_>>()?;
        let index = self.run.units.len() as u32;
        self.run.units.push(Unit { kind: unit.kind, functions, detail: unit.detail.clone() });
        self.units.insert(unit, index);
        Ok(index)
    }
}
