//! A function's IR or assembly, with the location of each row.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use super::assembly;
use crate::analysis::display_filter::DisplayFilter;
use crate::analysis::locations::{Location, Locations};
use crate::analysis::source_lines;
use crate::ir::assembly::essentials;
use crate::ir::debug_info::is_debug_instruction;
use crate::ir::hiding::without_comment;
use crate::ir::instruction::Instruction;
use crate::ir::mlir::Item;
use crate::ir::mlir::names::shape;
use crate::model::store::{Entity, EntityKind, line_count};
use crate::model::trace::{Run, Trace};

pub struct Row {
    pub text: String,
    pub location: Option<Arc<Location>>,
    /// Whether the step that is shown wrote it.
    pub is_new: bool,
    /// That of an instruction of the assembly, if there is a profile.
    pub share: Option<f64>,
}

#[derive(Default)]
pub struct Code {
    /// Empty if there is no code to show.
    pub function: String,
    pub is_machine_ir: bool,
    pub rows: Vec<Row>,
}

impl Row {
    pub fn has_line(&self, path: &str, line: u32) -> bool {
        self.location.iter().flat_map(|at| at.chain()).any(|at| at.line == line && *at.file.path == *path)
    }
}

/// That of the first of `functions` that has a body once the versions of `step` are made.
pub fn ir(run: &Run, step: std::ops::Range<u32>, functions: &[Arc<str>], has_records: bool) -> Result<Code> {
    let forms = |name: &Arc<str>| {
        [EntityKind::MachineFunction, EntityKind::Function]
            .map(|kind| Entity { kind, name: name.to_string() })
    };
    let has_body = |entity: &Entity| {
        let history = run.ir.history(entity);
        !history.lacks_text() && history.instructions(step.end).is_some_and(|count| count > 0)
    };
    let Some(entity) = functions.iter().flat_map(forms).find(has_body) else { return Ok(Code::default()) };
    let (history, is_machine_ir, mut locations) = (
        run.ir.history(&entity),
        entity.is_of_back_end(),
        Locations::at(run, if run.is_imported() { step.end } else { u32::MAX }),
    );
    let (before, items) = (history.items(step.start)?, history.items(step.end)?);
    let before: HashSet<&str> = if Arc::ptr_eq(&before, &items) {
        HashSet::new()
    } else {
        before.iter().map(|item| &**item).collect()
    };
    if run.is_mlir() {
        let key = |item: &str| (Item(item).location(), shape(Item(item).text()).join(" "));
        let before: HashSet<_> = before.into_iter().map(key).collect();
        let row = |item: &Arc<str>| {
            let is_new = !before.is_empty() && !before.contains(&key(item));
            Ok(Row {
                text: Item(item).text().into(),
                location: locations.of_item(item)?,
                is_new,
                share: None,
            })
        };
        return Ok(Code {
            function: entity.name,
            is_machine_ir,
            rows: items.iter().map(row).collect::<Result<_>>()?,
        });
    }
    let filter = DisplayFilter { hide_metadata: true, source_lines: true, ..DisplayFilter::default() };
    let mut lines = filter.lines(&history.text(step.end)?.unwrap_or_default(), &mut locations)?.into_iter();
    let mut rows = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let is_record = Instruction(item).is_for_debugger() || is_debug_instruction(item);
        let location =
            if Instruction(item).is_in_block() && !is_record { locations.of_item(item)? } else { None };
        let is_new = !before.is_empty() && !before.contains(&**item);
        let own = lines.by_ref().take(if is_machine_ir { 1 } else { line_count(index, item) }).flatten();
        // The location has a gutter, and a label's predecessors would stand out of sight.
        let shown = own.filter(|_| has_records || !is_record);
        let shown = shown.filter_map(|line| without_comment(source_lines::split(&line).0).map(String::from));
        rows.extend(shown.map(|text| Row { text, location: location.clone(), is_new, share: None }));
    }
    Ok(Code { function: entity.name, is_machine_ir, rows })
}

/// That of the first of `functions` that a run beside `first_run` wrote. Without `is_whole`, only instructions and the
/// labels that they name are left.
pub fn assembly(trace: &Trace, first_run: usize, functions: &[Arc<str>], is_whole: bool) -> Result<Code> {
    for (function, index) in functions.iter().cartesian_product(trace.runs_beside(first_run)) {
        let run = &trace.runs[index];
        let lines = assembly::of(run, function, &mut Locations::of(run))?;
        if lines.is_empty() {
            continue;
        }
        let texts: Vec<&str> = lines.iter().map(|line| &*line.text).collect();
        let shown = match is_whole {
            true => texts.iter().map(|&text| Some(text.into())).collect(),
            false => essentials(function, &texts),
        };
        let sampled = trace
            .samples
            .iter()
            .flat_map(|it| &it.functions)
            .filter(|it| it.run == index && it.symbol == **function);
        let shares = sampled.flat_map(|it| it.instructions.iter().copied()).into_grouping_map().sum();
        let has_shares = trace.samples.as_ref().is_some_and(|it| it.count.is_some());
        let row = |((text, line), index): ((Option<String>, assembly::Line), u32)| {
            let share = has_shares.then(|| shares.get(&index).copied().unwrap_or_default().into());
            Some(Row { text: text?, location: line.location, is_new: false, share })
        };
        let rows = shown.into_iter().zip(lines).zip(0..).filter_map(row).collect();
        return Ok(Code { function: function.to_string(), is_machine_ir: false, rows });
    }
    Ok(Code::default())
}
