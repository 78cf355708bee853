//! What the user has to know about a log.

use super::crash::Report;
use crate::analysis::describe::LOGGED_REMARKS;
use crate::base::text::{count, number};
use crate::model::code::Code;
use crate::model::finding::{Finding, Place, Severity};
use crate::model::trace::{Outcome, Run, StepRef, Trace};

/// LLVM's own pipelines have more different passes than this.
const FEW_PASSES: usize = 8;

pub const HOW_TO_LOG: &str = "LLVM writes its dumps to standard error. Make a log with one of these:
  opt -O2 -print-after-all x.ll -disable-output 2> x.log
  llc -print-after-all x.ll 2> x.log
  clang -O2 -mllvm -print-after-all -c x.c 2> x.log
  clang -flto -fuse-ld=lld -Wl,-mllvm,-print-after-all -Wl,--thinlto-jobs=1 x.o 2> x.log
  rustc -O -Ccodegen-units=1 -Cllvm-args=-print-after-all x.rs 2> x.log
  mlir-opt --canonicalize --mlir-print-ir-after-all x.mlir 2> x.log";

pub const DIFF_MODE: &str = "it was made with -print-changed=diff or =cdiff, which leave out globals, attributes \
    and each function's first line. Make it again with plain -print-changed";

/// What every log lacks, and what this one does.
pub fn not_covered(trace: &Trace) -> Vec<String> {
    let mut sentences = vec![
        "This trace was imported from a log, which has no extension-point sites, origins or times.".into(),
    ];
    let unknown = trace.steps().filter(|step| step.outcome == Outcome::Unknown).count();
    if unknown > 0 {
        let (unknown, all) = (number(unknown), count(trace.step_count(), "step"));
        sentences.push(format!("For {unknown} of its {all} it does not show whether the IR changed."));
    }
    if trace.runs.iter().all(|run| !run.is_mlir() && (2..FEW_PASSES).contains(&run.passes.len())) {
        sentences.push("It names few passes: if others ran between them, import it with --partial.".into());
    }
    if trace.runs.iter().any(Run::is_mlir) {
        sentences.push(
            "MLIR's dumps show no patterns. Unless they come both before and after each pass, a pass that runs other \
             passes, as the inliner does, shares its changes with those.".into(),
        );
    }
    if trace.runs.iter().any(|run| !run.log.is_empty()) {
        sentences.push(LOGGED_REMARKS.into());
    }
    sentences
}

pub fn limits(trace: &Trace) -> Finding {
    let message = not_covered(trace).join(" ");
    let options = match trace.runs.iter().all(Run::is_mlir) {
        true => "--mlir-print-ir-before-all and --mlir-print-ir-after-all",
        false => "-print-before-all, -print-after-all and -print-module-scope",
    };
    let fix =
        format!("`passlens record` sees all of that. The most exact log comes from {options} together.");
    Finding::new(Code::LogImported, Severity::Note, message, fix)
}

pub fn cut_off(lines: u64) -> Finding {
    let message =
        format!("The log is cut off at line {}. The trace has the steps before that.", number(lines));
    let fix = "Let the compiler finish, or shorten the log with -print-changed or -filter-print-funcs.";
    Finding::new(Code::LogCutOff, Severity::Note, message, fix)
}

pub fn torn(dumps: usize, first_line: u64) -> Finding {
    let message = format!(
        "The log has {} that other output interrupts, first near line {}. Such a dump is left out, and steps may be mixed up.",
        count(dumps, "dump"),
        number(first_line)
    );
    let fix = "Let one thread write the log: make -j1, rustc -Ccodegen-units=1, lld --thinlto-jobs=1.";
    Finding::new(Code::LogInterleaved, Severity::Warning, message, fix)
}

pub fn crashed(report: Report, step: Option<StepRef>) -> Finding {
    let finding = match step {
        Some(step) => {
            let message = format!("The compiler died in {}.", step.title());
            let fix = "`passlens show --before` prints the IR that the pass was given, if the log has it.";
            Finding::new(Code::PassCrashed, Severity::Error, message, fix).at(Place::Step(step.number))
        }
        None => {
            let message = "The compiler died, and the log does not show in which pass.";
            let fix = "Make the log with both -print-before-all and -print-after-all.";
            Finding::new(Code::ToolFailed, Severity::Error, message, fix)
        }
    };
    finding.with_evidence(report.evidence)
}

pub fn torn_mlir(dumps: usize) -> Finding {
    let message = format!(
        "The log has {} of MLIR without an end. A run stops there, and the next one starts after it.",
        count(dumps, "dump")
    );
    Finding::new(Code::LogCutOff, Severity::Note, message, "Let the compiler finish, with a log of its own.")
}

pub fn guessed_operation() -> Finding {
    let message = "Several operations have one name, so some dumps were matched by their text. Those steps are inferred.";
    Finding::new(
        Code::LogInterleaved,
        Severity::Note,
        message,
        "Where the compiler's MLIR is not hidden, `passlens record` tells them apart.",
    )
}
