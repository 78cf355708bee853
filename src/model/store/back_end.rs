//! Reads what a back end made: machine IR and assembly.

use std::ops::Range;

use anyhow::{Result, ensure};

use super::{EntityKind, IrStore};
use crate::base::limits;
use crate::ir::side::Side;

/// The name of the assembly that follows the last function's.
const ASSEMBLY_END: &str = "#end";

impl IrStore {
    /// Whether instruction selection has reached the function on that side.
    pub fn has_machine_ir(&self, function: &str, versions: &Range<u32>, side: Side) -> bool {
        let entity = self.find(EntityKind::MachineFunction, function);
        entity.and_then(|entity| self.latest(entity, side.moment(versions))).is_some()
    }

    /// A function's machine IR if it has any on that side, else its IR.
    pub fn lowest_text(&self, function: &str, versions: &Range<u32>, side: Side) -> Result<Option<String>> {
        match self.find(EntityKind::MachineFunction, function) {
            Some(entity) if self.has_machine_ir(function, versions, side) => {
                self.code_text(entity, side.moment(versions))
            }
            _ => self.function_text(function, versions, side),
        }
    }

    /// That of these functions, or with none named the whole file. Empty if none of them has any.
    pub fn assembly(&self, functions: &[String]) -> Result<String> {
        let is_whole = self.find(EntityKind::Assembly, ASSEMBLY_END).is_some();
        ensure!(
            is_whole || !functions.is_empty(),
            "there is no whole assembly: the back end did not finish, or --no-ir left it out"
        );
        let pieces = (0..).zip(&self.index.entities).filter(|(_, entity)| {
            entity.kind == EntityKind::Assembly && (functions.is_empty() || functions.contains(&entity.name))
        });
        let mut text = String::new();
        for (entity, _) in pieces {
            text.extend(self.code_text(entity, u32::MAX)?);
            limits::MODULE.check(text.len())?;
        }
        Ok(text)
    }
}
