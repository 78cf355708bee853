//! One function on both sides, without what differs only because each run numbers things in its own way.

use anyhow::Result;

use crate::analysis::display_filter::DisplayFilter;
use crate::analysis::functions::Stage;
use crate::analysis::locations::Locations;
use crate::analysis::step_diff::{EntityDiff, Fate};
use crate::ir::assembly::plain_assembly;
use crate::ir::canonical::without_numbers;
use crate::ir::diff::{Diff, Mode};
use crate::ir::hiding::without_flags;
use crate::model::store::{Entity, EntityKind};
use crate::model::trace::{Run, Trace};

/// How a comparison's diff is shown. None of it alters a verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::Args)]
pub struct Display {
    /// Show debug info in the diff, with source lines for locations
    #[arg(long)]
    pub debug_info: bool,
    /// Leave other metadata out of the diff
    #[arg(long)]
    pub hide_metadata: bool,
    /// Leave flags such as nuw, inbounds and nnan out of the diff
    #[arg(long)]
    pub ignore_flags: bool,
    /// Show a function's final assembly in place of its final IR; this needs --codegen on both sides
    #[arg(long)]
    pub assembly: bool,
}

impl Display {
    fn filter(self, spell_attributes: bool) -> DisplayFilter {
        let Self { debug_info, hide_metadata, .. } = self;
        DisplayFilter {
            hide_debug_info: !debug_info,
            hide_metadata,
            spell_attributes,
            source_lines: debug_info,
        }
    }

    pub(super) fn text(self, text: &str, run: &Run, moment: u32, spell_attributes: bool) -> Result<String> {
        let lines = self.filter(spell_attributes).lines(text, &mut Locations::at(run, moment))?;
        let shown = lines
            .into_iter()
            .flatten()
            .map(|line| if self.ignore_flags { without_flags(&line) } else { line });
        Ok(shown.map(|line| line + "\n").collect())
    }
}

/// The function as each side leaves it.
pub fn final_code(sides: [Option<(&Trace, &Stage)>; 2], display: Display) -> Result<EntityDiff> {
    let kind = if display.assembly { EntityKind::Assembly } else { EntityKind::Function };
    let (mut texts, mut entity) = ([None, None], Entity { kind, name: String::new() });
    for (text, (trace, stage)) in texts.iter_mut().zip(sides).filter_map(|(text, side)| Some((text, side?))) {
        entity.name.clone_from(&stage.symbol);
        let run = if display.assembly { stage.module.back_end } else { Some(stage.module.run) };
        let Some(run) =
            run.and_then(|run| trace.runs.get(run)).filter(|run| !run.ir.history(&entity).lacks_text())
        else {
            return Ok(EntityDiff::not_recorded(entity));
        };
        *text = match run.ir.history(&entity).text(u32::MAX)? {
            Some(own) if run.is_mlir() => Some(own),
            Some(own) if display.assembly => Some(plain_assembly(&display.filter(false).assembly(&own))),
            Some(own) => {
                Some(display.text(&own, run, u32::MAX, true)?.lines().map(without_numbers).collect())
            }
            None => None,
        };
    }
    Ok(EntityDiff::of_sides(entity, texts))
}

impl EntityDiff {
    pub(super) fn not_recorded(entity: Entity) -> Self {
        Self { fate: Fate::NotRecorded, ..Self::of_sides(entity, [None, None]) }
    }

    pub(super) fn of_sides(entity: Entity, texts: [Option<String>; 2]) -> Self {
        let fate = match &texts {
            [None, _] => Fate::Added,
            [_, None] => Fate::Deleted,
            _ => Fate::Changed,
        };
        let [left, right] = texts.map(Option::unwrap_or_default);
        Self { entity, fate, diff: Diff::new(left, right, Mode::Quiet) }
    }

    /// What to say in place of a comparison's diff that has no changed line.
    pub fn why_empty(&self) -> Option<&'static str> {
        match self.fate {
            Fate::NotRecorded if self.entity.kind == EntityKind::Assembly => {
                Some("The assembly was not recorded on both sides: see --codegen.")
            }
            Fate::NotRecorded => {
                Some("The IR was not recorded on both sides: see --no-ir and --only-function.")
            }
            _ if self.has_news() => None,
            _ => Some("Both sides read the same here, apart from what the display leaves out."),
        }
    }
}
