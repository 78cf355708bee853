//! Where a function is in the source.

use anyhow::Result;

use super::Stage;
use crate::analysis::locations::Locations;
use crate::model::store::Entity;
use crate::model::trace::Trace;

/// The path and the line at which the function's code starts, if it has locations in the user's files.
pub fn source_line(trace: &Trace, stage: &Stage) -> Result<Option<(String, u32)>> {
    let Some(run) = trace.runs.get(stage.module.run) else { return Ok(None) };
    let history = run.ir.history(&Entity::function(&stage.symbol));
    let defined = history.versions().find(|(_, version)| version.instructions > 0);
    let Some((number, _)) = defined.filter(|_| !history.lacks_text()) else { return Ok(None) };
    let mut locations = Locations::of(run);
    for item in history.items(number + 1)?.iter().skip(1) {
        let location = locations.of_item(item)?;
        if let Some(at) =
            location.as_ref().and_then(|at| at.chain().last()).filter(|at| at.line > 0 && at.file.is_own)
        {
            return Ok(Some((at.file.path.to_string(), at.line)));
        }
    }
    Ok(None)
}
