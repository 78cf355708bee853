//! What the user should know of an input module.

use super::{Finding, Severity};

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
