//! Legacy plugins that an LLVM cannot run, and what to port.

use std::path::Path;

use super::fault::Mismatch;
use super::library::ENTRY_POINT;
use crate::base::text::list;
use crate::llvm::toolchain::Toolchain;
use crate::llvm::toolchain::legacy::{LAST_AT_LINK, LAST_BY_NAME, LAST_WITH_POINTS};
use crate::model::code::Code;
use crate::model::finding::{Finding, Severity};

pub const EARLY: &str = "early-as-possible";

/// Each legacy extension point, the nearest new one, and the name of that in `register…EPCallback`.
pub const PORTS: [(&str, &str, &str); 12] = [
    (EARLY, "pipeline-start", "PipelineStart"),
    ("module-optimizer-early", "pipeline-early-simplification", "PipelineEarlySimplification"),
    ("peephole", "peephole", "Peephole"),
    ("cgscc-optimizer-late", "cgscc-optimizer-late", "CGSCCOptimizerLate"),
    ("late-loop-optimizations", "late-loop-optimizations", "LateLoopOptimizations"),
    ("loop-optimizer-end", "loop-optimizer-end", "LoopOptimizerEnd"),
    ("scalar-optimizer-late", "scalar-optimizer-late", "ScalarOptimizerLate"),
    ("vectorizer-start", "vectorizer-start", "VectorizerStart"),
    ("optimizer-last", "optimizer-last", "OptimizerLast"),
    ("enabled-on-opt-level0", "optimizer-last", "OptimizerLast"),
    (
        "full-link-time-optimization-early",
        "full-link-time-optimization-early",
        "FullLinkTimeOptimizationEarly",
    ),
    ("full-link-time-optimization-last", "full-link-time-optimization-last", "FullLinkTimeOptimizationLast"),
];

/// `found` has the toolchains that do run it. [`add_ports`] completes the fix.
pub fn unsupported(name: &str, found: &Mismatch, toolchain: &Toolchain) -> Finding {
    let llvm = toolchain.name();
    let why = match toolchain.major > LAST_BY_NAME {
        true => format!("{llvm} optimises only with the new one"),
        false => format!("it registers at extension points, which {llvm} has only in the new one"),
    };
    let way_back = match (found.suits.first().map(|(major, _)| *major), found.built_for) {
        (Some(major), _) => format!("Use --llvm {major}"),
        (None, Some(major)) if major <= LAST_BY_NAME => format!("Install LLVM {major}"),
        (None, _) => format!("Build it for LLVM {LAST_AT_LINK} or {LAST_WITH_POINTS}"),
    };
    let message = format!("{name} is a plugin for the legacy pass manager, and cannot run: {why}.");
    let fix = format!(
        "{way_back}, or port it: derive each pass from PassInfoMixin, define {ENTRY_POINT}, and load it with \
         --load-pass-plugin."
    );
    Finding::new(Code::PluginLegacy, Severity::Error, message, fix).with_evidence(found.evidence.clone())
}

/// `points` are those at which it registers, if an installed LLVM could tell.
pub fn add_ports(finding: &mut Finding, points: Option<&[String]>, has_names: bool) {
    let ports =
        PORTS.iter().filter(|(old, ..)| points.is_none_or(|points| points.iter().any(|point| point == old)));
    let describe = |(old, new, callback): &(&str, &str, &str)| {
        format!("{old} becomes {new} (register{callback}EPCallback)")
    };
    let mut ports: Vec<String> = ports.map(describe).collect();
    if points.is_none() {
        finding.fix += " No installed LLVM can tell which extension points it uses, so all are listed.";
        finding.evidence.append(&mut ports);
    }
    ports.extend(has_names.then(|| "RegisterPass becomes registerPipelineParsingCallback".into()));
    if !ports.is_empty() {
        finding.fix += &format!(" In it, {}.", list(ports));
    }
}

/// A new-style plugin beside a legacy one.
pub fn other_manager(path: &Path, legacy: &Path, is_autoloaded: bool) -> Finding {
    let (name, legacy) = (path.display(), legacy.display());
    let message = format!(
        "{name} is for the new pass manager, and was left out: {legacy} needs the legacy one, and opt uses only one."
    );
    let (severity, fix) = match is_autoloaded {
        true => (Severity::Note, "Record without --load to run it. --no-autoload silences this note."),
        false => (Severity::Error, "Record the two apart. `passlens compare` sets the traces side by side."),
    };
    Finding::new(Code::PluginOtherManager, severity, message, fix)
}

/// A new-style plugin that only `--load` named.
pub fn misnamed(path: &Path) -> Finding {
    let message = format!(
        "{} is for the new pass manager, so passlens loaded it with -load-pass-plugin. With -load alone, opt \
         would run none of its passes, and not say so.",
        path.display()
    );
    Finding::new(Code::PluginWrongFlag, Severity::Warning, message, "Name it with --load-pass-plugin.")
}

pub fn no_levels(toolchain: &Toolchain) -> Finding {
    let message = format!(
        "The legacy pass manager of {} has no -O levels, so only the passes that were named ran.",
        toolchain.name()
    );
    let fix = format!("Name the passes with --passes, or build the plugin for LLVM {LAST_WITH_POINTS}.");
    Finding::new(Code::LegacyNoLevels, Severity::Note, message, fix)
}
