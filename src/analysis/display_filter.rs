//! Display filters: IR without its debug info or metadata, and with attribute groups spelled out.

use anyhow::Result;

use super::locations::Locations;
use super::source_lines::spelled;
use super::tables::Tables;
use crate::base::text::{self, list};
use crate::ir::attributes::Attributes;
use crate::ir::debug_info::{Sections, without_debug_operands};
use crate::ir::diff::Diff;
use crate::ir::hiding::{self, Extra};
use crate::ir::references::Sigil;
use crate::ir::side::Side;
use crate::ir::token::{first_symbol, tokens};
use crate::model::trace::StepRef;

/// The default shows LLVM's own text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DisplayFilter {
    pub hide_debug_info: bool,
    pub hide_metadata: bool,
    /// `#3` becomes `#3{ nounwind }`.
    pub spell_attributes: bool,
    /// `!dbg !2206` becomes `; at hot.c:20`.
    pub source_lines: bool,
}

impl DisplayFilter {
    /// Each line of `text` as it is shown, or `None` if it is hidden.
    pub fn lines(self, text: &str, locations: &mut Locations) -> Result<Vec<Option<String>>> {
        let line = |line: &str| match self.hides_line(line) {
            _ if locations.is_mlir => Ok(Some(line.into())),
            true => Ok(None),
            false if self.source_lines => {
                // The name of a file or a variable may hold a newline.
                self.line(&text::one_line(&spelled(line, locations)?), &mut locations.tables).map(Some)
            }
            false => self.line(line, &mut locations.tables).map(Some),
        };
        text.split_terminator('\n').map(line).collect()
    }

    /// The text of one side of a step, as it is shown.
    pub fn text(self, text: String, step: StepRef, side: Side) -> Result<String> {
        if self == Self::default() {
            return Ok(text);
        }
        let lines = self.lines(&text, &mut Locations::at(step.run, side.moment(&step.versions)))?;
        Ok(lines.iter().flatten().flat_map(|line| [line, "\n"]).collect())
    }

    /// As [`Self::lines`], for a back end's assembly.
    pub fn assembly_lines(self, text: &str) -> Vec<Option<String>> {
        let mut sections = Sections::default();
        let line =
            |line: &str| (!(self.hide_debug_info && sections.is_debug_info(line))).then(|| line.into());
        text.split_terminator('\n').map(line).collect()
    }

    /// As [`Self::text`], for a back end's assembly.
    pub fn assembly(self, text: &str) -> String {
        self.assembly_lines(text).iter().flatten().flat_map(|line| [line, "\n"]).collect()
    }

    fn hides_line(self, line: &str) -> bool {
        hiding::extra_in(line).is_some_and(|extra| self.hides(extra))
    }

    fn hides(self, extra: Extra) -> bool {
        if extra == Extra::DebugInfo { self.hide_debug_info } else { self.hide_metadata }
    }

    fn line(self, line: &str, tables: &mut Tables) -> Result<String> {
        let bare = self.hide_debug_info.then(|| without_debug_operands(line)).flatten();
        let spell = |number| if self.spell_attributes { tables.group(number) } else { Ok(None) };
        hiding::shown(bare.as_deref().unwrap_or(line), |extra| self.hides(extra), spell)
    }

    /// Says that the filters hide the changes to these entities, or all that there are.
    pub fn hidden_note(self, titles: &[String], is_all: bool) -> String {
        let hidden = [
            (self.hide_debug_info || self.source_lines, "debug info"),
            (self.hide_metadata, "metadata"),
            (true, "numbering"),
        ];
        let hidden = text::list_with(hidden.iter().filter(|kind| kind.0).map(|kind| kind.1), "or");
        let titles = text::list_some(titles, 3);
        if is_all {
            format!(
                "The IR changed, but the display filters hide all of it: only {hidden} differs, in {titles}."
            )
        } else {
            format!("The display filters hide the changes to {titles}: only {hidden} differs.")
        }
    }
}

/// A sentence for each group that gave way to another: `#3 → #7 adds nofree and nosync`.
pub(super) fn attribute_changes(diff: &Diff, old: &mut Tables, new: &mut Tables) -> Result<Vec<String>> {
    let group = |line: &str| tokens(line).find_map(|token| Sigil::Group.number_of(token.text));
    let (mut seen, mut sentences) = (Vec::new(), Vec::new());
    for pair in diff.pairs().iter().filter(|pair| pair.changed) {
        let lines = Side::BOTH.map(|side| Some(diff.listing(side).line(pair.line(side)?)));
        let [Some(before), Some(after)] = lines else { continue };
        let (Some(from), Some(to)) = (group(before), group(after)) else { continue };
        // Unrelated calls can stand side by side.
        if first_symbol(before) != first_symbol(after) || seen.contains(&(from, to)) {
            continue;
        }
        seen.push((from, to));
        let (Some(before), Some(after)) = (old.group(from)?, new.group(to)?) else { continue };
        let (before, after) = (Attributes(before).all(), Attributes(after).all());
        let clause = |verb: &str, these: &[String], others: &[String]| {
            let only = list(these.iter().filter(|attribute| !others.contains(attribute)));
            (!only.is_empty()).then(|| format!("{verb} {only}"))
        };
        let clauses: Vec<String> = [clause("adds", &after, &before), clause("drops", &before, &after)]
            .into_iter()
            .flatten()
            .collect();
        if !clauses.is_empty() {
            // In a log, a group can change and keep its number.
            let successor = if from == to { String::new() } else { format!(" → #{to}") };
            sentences.push(format!("#{from}{successor} {}", clauses.join("; ")));
        }
    }
    Ok(sentences)
}
