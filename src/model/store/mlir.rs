//! Reads a store of MLIR, whose items are the printed lines.

use anyhow::{Result, ensure};

use super::{Entity, EntityKind, IrStore};
use crate::base::limits;
use crate::ir::mlir::{Item, indent_of, nested_name};

impl Entity {
    pub fn mlir_root() -> Self {
        Self { kind: EntityKind::Operation, name: String::new() }
    }
}

impl IrStore {
    pub fn is_mlir(&self) -> bool {
        self.index.entities.first().is_some_and(|first| first.kind == EntityKind::Operation)
    }

    /// The entity of this name with all that it holds. The root's name is empty.
    pub fn operation_text(&self, name: &str, moment: u32) -> Result<String> {
        let mut text = String::new();
        self.write_operation(name, moment, 0, &mut |depth, item| {
            text.extend(std::iter::repeat_n("  ", depth).chain([item.text(), "\n"]));
            Ok(limits::MODULE.check(text.len())?)
        })?;
        Ok(text)
    }

    /// As with `--mlir-print-debuginfo`, but for the arguments of blocks.
    pub fn located_module_text(&self, moment: u32) -> Result<String> {
        let (mut text, mut open) = (String::new(), Vec::<(usize, u32)>::new());
        self.write_operation("", moment, 0, &mut |depth, item| {
            // A location follows its operation's last line.
            let indent = 2 * depth + indent_of(item.text());
            while let Some((_, node)) =
                open.pop_if(|(own, _)| *own > indent || *own == indent && item.location().is_some())
            {
                text += &format!(" loc(#at{node})");
            }
            open.extend(item.location().map(|node| (indent, node)));
            text.extend(["\n", item.text()]);
            Ok(limits::MODULE.check(text.len())?)
        })?;
        text.extend(open.last().map(|(_, node)| format!(" loc(#at{node})")));
        for page in self.entities().iter().filter(|entity| entity.kind == EntityKind::Metadata) {
            text.extend(
                self.history(page).items(u32::MAX)?.iter().map(|node| node.replacen('!', "\n#at", 1)),
            );
        }
        Ok(text)
    }

    fn write_operation(
        &self,
        name: &str,
        moment: u32,
        depth: usize,
        out: &mut impl FnMut(usize, Item) -> Result<()>,
    ) -> Result<()> {
        limits::PIPELINE_DEPTH.check(depth)?;
        let kinds = [EntityKind::Operation, EntityKind::Function, EntityKind::Global];
        let living = kinds.into_iter().find_map(|kind| self.latest(self.find(kind, name)?, moment));
        let Some(version) = living else { return Ok(()) };
        ensure!(
            self.is_recorded(self.version(version).entity),
            "the IR was not recorded: see --no-ir and --only-function"
        );
        for item in self.items(version)?.iter().map(|item| Item(item)) {
            match item.held_symbol() {
                Some(symbol) => self.write_operation(&nested_name(name, symbol), moment, depth + 1, out)?,
                None => out(depth, item)?,
            }
        }
        Ok(())
    }
}
