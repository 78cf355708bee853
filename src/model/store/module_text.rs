//! Puts a whole module together from its entities, in LLVM's layout.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::numbering::Numbering;
use super::{EntityKind, IrStore};
use crate::base::limits::ENTITY_LINES;
use crate::ir::references::Sigil;
use crate::ir::side::Side;

impl IrStore {
    pub(crate) fn module_text(&self, versions: &Range<u32>, side: Side) -> Result<String> {
        if self.is_mlir() {
            return self.operation_text("", side.moment(versions));
        }
        let recorded = self.find(EntityKind::Header, "").is_some_and(|header| self.is_recorded(header));
        ensure!(recorded, "this trace holds no IR: it was recorded with --no-ir");
        let moment = side.moment(versions);
        let mut numbering = Numbering::new(self, moment);
        let mut section = |kind: EntityKind, items: &[Arc<str>], out: &mut String| {
            if !items.is_empty() && !matches!(kind, EntityKind::Header | EntityKind::Global) {
                out.push('\n');
            }
            numbering.write(kind, items, out)
        };

        let mut body = String::new();
        section(EntityKind::Comdats, &self.table(EntityKind::Comdats, moment)?, &mut body)?;
        let (order, mut written) = (self.table(EntityKind::Order, moment)?, HashSet::new());
        for (position, symbol) in order.iter().filter(|symbol| written.insert(*symbol)).enumerate() {
            let name = symbol.get(1..).unwrap_or_default();
            let living = |kind| Some((kind, self.latest(self.find(kind, name)?, moment)?));
            if let Some((kind, version)) = living(EntityKind::Function).or_else(|| living(EntityKind::Global))
            {
                if position == 0 && kind == EntityKind::Global {
                    body.push('\n');
                }
                section(kind, &self.items(version)?, &mut body)?;
            }
        }
        let attributes = reachable(&body, &self.table(EntityKind::Attributes, moment)?, Sigil::Group);
        section(EntityKind::Attributes, &attributes, &mut body)?;
        section(EntityKind::NamedMetadata, &self.table(EntityKind::NamedMetadata, moment)?, &mut body)?;
        let metadata = reachable(&body, &self.metadata(moment)?, Sigil::Node);
        section(EntityKind::Metadata, &metadata, &mut body)?;

        let mut text = String::new();
        section(EntityKind::Header, &self.table(EntityKind::Header, moment)?, &mut text)?;
        section(EntityKind::Types, &self.table(EntityKind::Types, moment)?, &mut text)?;
        Ok(text + &body)
    }

    /// Every metadata node that the run has used up to `moment`.
    fn metadata(&self, moment: u32) -> Result<Vec<Arc<str>>> {
        let mut nodes = Vec::new();
        for (entity, _) in
            (0..).zip(&self.index.entities).filter(|(_, entity)| entity.kind == EntityKind::Metadata)
        {
            if let Some(version) = self.latest(entity, moment) {
                nodes.extend_from_slice(&self.items(version)?);
                ENTITY_LINES.check(nodes.len())?;
            }
        }
        Ok(nodes)
    }
}

/// The definitions that `text` refers to, directly or through other definitions. A table keeps
/// entries that are no longer used, and they may name globals that are gone.
fn reachable(text: &str, definitions: &[Arc<str>], sigil: Sigil) -> Vec<Arc<str>> {
    let numbered =
        |definition: &Arc<str>| Some((sigil.find(definition).next()?.number, Arc::clone(definition)));
    let by_number: BTreeMap<u64, Arc<str>> = definitions.iter().filter_map(numbered).collect();
    let mut pending: Vec<u64> =
        text.lines().flat_map(|line| sigil.find(line)).map(|found| found.number).collect();
    let mut reached = BTreeSet::new();
    while let Some(number) = pending.pop() {
        if let Some(definition) = by_number.get(&number).filter(|_| reached.insert(number)) {
            pending.extend(sigil.find(definition).map(|found| found.number));
        }
    }
    reached.iter().map(|number| Arc::clone(&by_number[number])).collect()
}
