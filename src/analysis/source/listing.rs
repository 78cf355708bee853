//! A function's IR or assembly, with the location of each row.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;

use super::assembly;
use crate::analysis::display_filter::DisplayFilter;
use crate::analysis::locations::{Location, Locations};
use crate::analysis::source_lines;
use crate::ir::debug_info::is_debug_instruction;
use crate::ir::instruction::Instruction;
use crate::model::store::{Entity, EntityKind, line_count};
use crate::model::trace::Run;

pub struct Row {
    pub text: String,
    pub location: Option<Arc<Location>>,
    /// Whether the step that is shown wrote it.
    pub is_new: bool,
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
    let (history, is_machine_ir, mut locations) =
        (run.ir.history(&entity), entity.is_of_back_end(), Locations::of(run));
    let (before, items) = (history.items(step.start)?, history.items(step.end)?);
    let before: HashSet<&str> = if Arc::ptr_eq(&before, &items) {
        HashSet::new()
    } else {
        before.iter().map(|item| &**item).collect()
    };
    let filter = DisplayFilter { hide_metadata: true, source_lines: true, ..DisplayFilter::default() };
    let mut lines = filter.lines(&history.text(step.end)?.unwrap_or_default(), &mut locations)?.into_iter();
    let mut rows = Vec::new();
    for (index, item) in items.iter().enumerate() {
        let is_record = item.starts_with(' ') && !Instruction(item).is_code() || is_debug_instruction(item);
        let location = if item.starts_with(' ') && !is_record { locations.of_item(item)? } else { None };
        let is_new = !before.is_empty() && !before.contains(&**item);
        let own = lines.by_ref().take(if is_machine_ir { 1 } else { line_count(index, item) }).flatten();
        let shown = own.filter(|line| (has_records || !is_record) && !line.starts_with("; Function Attrs"));
        rows.extend(shown.map(|line| Row {
            text: without_comment(&line).into(),
            location: location.clone(),
            is_new,
        }));
    }
    Ok(Code { function: entity.name, is_machine_ir, rows })
}

/// That of the first of `functions` that one of `runs` wrote. Without `is_whole`, only instructions and the
/// labels that they name are left.
pub fn assembly(runs: &[&Run], functions: &[Arc<str>], is_whole: bool) -> Result<Code> {
    for (function, run) in functions.iter().flat_map(|function| runs.iter().map(move |run| (function, run))) {
        let lines = assembly::of(run, function, &mut Locations::of(run))?;
        if lines.is_empty() {
            continue;
        }
        let is_in_name = |c: char| c.is_alphanumeric() || "_.$".contains(c);
        let operands = lines.iter().filter(|line| {
            line.is_instruction || line.text.starts_with("\t.long") || line.text.starts_with("\t.quad")
        });
        let named: HashSet<&str> =
            operands.flat_map(|line| line.text.split(|c| !is_in_name(c))).chain([&**function]).collect();
        let row = |line: &assembly::Line| {
            let label =
                line.text.split_once(':').map(|(label, _)| label).filter(|label| named.contains(label));
            let text = match label {
                _ if is_whole => line.text.to_string(),
                _ if line.is_instruction => aligned(&line.text),
                _ => format!("{}:", label?),
            };
            Some(Row { text, location: line.location.clone(), is_new: false })
        };
        return Ok(Code {
            function: function.to_string(),
            is_machine_ir: false,
            rows: lines.iter().filter_map(row).collect(),
        });
    }
    Ok(Code::default())
}

/// LLVM pads a comment far to the right.
fn aligned(instruction: &str) -> String {
    let (opcode, operands) = instruction.trim().split_once(['\t', ' ']).unwrap_or((instruction.trim(), ""));
    format!("\t{opcode:<9} {}", operands.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// The location has a gutter, and a label's predecessors would stand out of sight.
fn without_comment(line: &str) -> &str {
    let code = source_lines::split(line).0;
    code.split_once(" ; preds = ")
        .filter(|_| !line.starts_with(' '))
        .map_or(code, |(label, _)| label.trim_end())
}
