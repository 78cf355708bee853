//! Gives an older trace the facts that it holds only in its wording. No other code reads them from there.

use crate::model::code::Code;
use crate::model::finding::Remedy;
use crate::model::trace::{Run, Trace};

/// It changes nothing in a trace that has the facts.
pub(super) fn upgrade(trace: &mut Trace) {
    for run in &mut trace.runs {
        if let Some(passes) = run.pipeline_text.strip_suffix(Run::LEGACY_MARK) {
            run.notes.legacy_passes.get_or_insert_with(|| passes.into());
        }
        run.notes.combined_module |= run.driver.is_some() && run.module == Run::COMBINED_MODULE;
    }
    for object in trace.objects.iter_mut().filter(|object| object.lto.is_some()) {
        object.combined_module |= object.name.starts_with("combined.") && !object.name.ends_with(".thin.o");
    }
    for finding in &mut trace.findings {
        let may_strip = matches!(finding.code, Code::InputUnoptimisable | Code::PluginSkipped);
        if may_strip && finding.fix.contains("--strip-optnone") {
            finding.remedy.get_or_insert(Remedy::StripOptnone);
        }
    }
}
