//! Reads functions out of a linked file with the user's llvm-objdump.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use itertools::Itertools;

use crate::base::job::Job;
use crate::base::scratch::Scratch;
use crate::llvm::toolchain::invocation::Invocation;
use crate::llvm::trust;
use crate::model::trace::Trace;

/// In the syntax that the compiler writes. Of the symbols at one address, it knows only one, so name them all.
pub fn disassemble<'a>(
    trace: &Trace,
    file: &Path,
    symbols: impl Iterator<Item = &'a String>,
    job: &Job,
) -> Result<String> {
    let (scratch, objdump) = (Scratch::new()?, trust::toolchain(trace)?.tool("llvm-objdump")?);
    let lists = symbols
        .chunks(100)
        .into_iter()
        .map(|mut some| format!("--disassemble-symbols={}", some.join(",")))
        .collect_vec();
    let has_intel = trace
        .commands
        .iter()
        .flat_map(|it| &it.arguments)
        .any(|it| it.ends_with("asm=intel") || it.ends_with("syntax=intel"));
    let command = Invocation::new(objdump)
        .args(["--no-show-raw-insn", "--no-print-imm-hex"])
        .args(has_intel.then_some("-Mintel"));
    command
        .args(lists)
        .path(file)
        .within_limits(&scratch.file("arguments"))?
        .run(Duration::MAX, job)?
        .into_output()
}
