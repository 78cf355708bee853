//! Asks clang's front end which of the user's flags it puts into the IR, since only those reach opt and llc.

use std::fs;

use anyhow::Result;

use super::flags;
use crate::analysis::diagnose::input;
use crate::base::cores;
use crate::model::finding::Finding;
use crate::model::recipe::Recipe;
use crate::record::input::Input;
use crate::record::task::Task;

impl Task<'_> {
    /// The flags without which the IR is the same.
    pub(super) fn flags_without_trace(&self, source: &Input) -> Result<Option<Finding>> {
        let (context, all) = (self.context, flags::grouped(self.context.recipe));
        let doubtful: Vec<usize> =
            (0..all.len()).filter(|&index| flags::is_doubtful(&all[index], context.recipe)).collect();
        if doubtful.is_empty() {
            return Ok(None);
        }
        let ir_without = |number: usize, left_out: &Option<usize>| -> Result<Option<Vec<u8>>> {
            // A flag that is given twice would stand in for itself.
            let kept = all.iter().filter(|flag| left_out.is_none_or(|index| **flag != all[index]));
            // The trials run side by side, and would read each other's temporary files.
            let kept = kept.filter(|flag| !flag[0].trim_start_matches('-').starts_with("save-temps"));
            let recipe =
                Recipe { cflags: kept.flatten().cloned().collect(), ..Recipe::clone(context.recipe) };
            let made = self.scratch.file(&self.file_name(&format!("{number}.bc")));
            let command = context.toolchain.clang_to_ir(&recipe, self.target, None, &source.path, &made)?;
            command.run(recipe.timeout(), context.job)?;
            Ok(fs::read(made).ok())
        };
        let trials: Vec<_> = [None].into_iter().chain(doubtful.iter().copied().map(Some)).collect();
        let made = cores::map(&trials, Result::is_err, ir_without).into_iter().collect::<Result<Vec<_>>>()?;
        let lost = doubtful.iter().zip(&made[1..]).filter(|(_, ir)| ir.is_some() && **ir == made[0]);
        let lost: Vec<String> = lost.map(|(&index, _)| all[index].join(" ")).collect();
        Ok((!lost.is_empty()).then(|| input::flags_without_trace(&lost)))
    }
}
