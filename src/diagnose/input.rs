//! What the user should know of an input module.

use super::{Finding, Severity};
use crate::lists::distinct;
use crate::recipe::Level;
use crate::text::count;
use crate::trace::notes::Restraints;
use crate::trace::{Phase, Trace};

pub fn retargeted(module: &str, own_triple: &str) -> Finding {
    Finding::new(
        "input-retargeted",
        Severity::Note,
        format!(
            "{module} was made for {own_triple}. For other architectures its triple and data layout are replaced \
             and its CPU attributes dropped, but its type sizes and calling conventions stay."
        ),
        "For code that is right for each target, give the C or C++ source, or IR made for that target.",
    )
}

pub fn target_missing(triple: &str, llvm: &str) -> Finding {
    Finding::new(
        "target-missing",
        Severity::Warning,
        format!("{llvm} has no target for the module's triple, {triple}, so opt used the generic pipeline."),
        "Choose an LLVM that has this target with --llvm, or another target with --target.",
    )
}

const UNOPTIMISABLE: &str = "input-unoptimisable";

/// One for each input that is -O0 output, unless the pipeline is -O0 too.
pub fn unoptimisable(trace: &Trace) -> Vec<Finding> {
    let optimises = trace.recipe.effective_level() != Level::O0;
    let inputs =
        trace.runs.iter().filter(|run| optimises && matches!(run.phase, Phase::Compile | Phase::PreLink));
    let fix = match trace.recipe.command {
        Some(_) => "Compile its source with -O1 or more, and without -fno-inline.",
        None => {
            "Run with --strip-optnone, or make the IR with `clang -O2 -Xclang -disable-llvm-passes -emit-llvm`."
        }
    };
    distinct(inputs.filter_map(|run| of_restraints(&run.module, run.notes.restraints, fix)))
}

fn of_restraints(
    module: &str,
    Restraints { functions, optnone, noinline }: Restraints,
    fix: &str,
) -> Option<Finding> {
    // clang -O0 leaves optnone off a few of its own functions, such as C++ initialisers, but not noinline.
    let is_nearly_all = u64::from(noinline) * 10 >= u64::from(functions) * 9;
    let message = if optnone > 0 && is_nearly_all {
        format!(
            "{module} is -O0 output: its functions are optnone, so LLVM skips every optional pass on them."
        )
    } else if functions > 1 && noinline == functions {
        format!(
            "{module} is -O0 output, or was made with -fno-inline: every function is noinline, so none is inlined."
        )
    } else {
        return None;
    };
    let evidence = format!("{}: {optnone} optnone, {noinline} noinline", count(functions, "function"));
    Some(Finding::new(UNOPTIMISABLE, Severity::Warning, message, fix).with_evidence([evidence]))
}

/// Whether `--strip-optnone` would mend what this finding reports.
pub fn is_mended_by_stripping(finding: &Finding) -> bool {
    [UNOPTIMISABLE, super::passes::SKIPPED].contains(&finding.code.as_str())
        && finding.fix.contains("--strip-optnone")
}
