//! Runs the user's test on a module.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::base::job::{Cancelled, Job};
use crate::base::scratch::Scratch;
use crate::experiment::mlir;
use crate::ir::side::Side;
use crate::llvm::toolchain::invocation::{CLANG_EDITS, Invocation};
use crate::llvm::toolchain::process::{Ending, Finished};
use crate::model::trace::StepRef;

/// Stands for the module in the test's arguments.
pub const PLACEHOLDER: &str = "{}";

pub struct Tester<'a> {
    test: &'a [String],
    timeout: Duration,
    pub job: &'a Job,
    scratch: Scratch,
    extension: &'static str,
    pub trials: usize,
    pub environment: Vec<(String, String)>,
    /// Whether the latest failure was one of time.
    pub has_hung: bool,
}

impl<'a> Tester<'a> {
    pub fn new(test: &'a [String], timeout: Duration, job: &'a Job) -> Result<Self> {
        Ok(Self {
            test,
            timeout,
            job,
            scratch: Scratch::new()?,
            extension: "ll",
            trials: 0,
            environment: Vec::new(),
            has_hung: false,
        })
    }

    /// How the test failed on the module on this side of the step, if it did.
    pub fn failure(&mut self, step: StepRef<'_>, side: Side, done: f32) -> Result<Option<String>> {
        self.job.progress(format!("Testing the module at step {}", step.number), Some(done));
        self.extension = step.run.extension();
        let text = if step.run.is_mlir() { mlir::module_text(step, side) } else { step.module_text(side) };
        let finished = self.run(&text?, None)?;
        Ok((!finished.ending.is_success()).then(|| finished.failure()))
    }

    pub fn passes(&mut self, module: &str) -> Result<bool> {
        Ok(self.run(module, None)?.ending.is_success())
    }

    /// `llvm_option` reaches the test itself if that is lli or llc, and else any clang that it starts.
    pub fn run(&mut self, module: &str, llvm_option: Option<&str>) -> Result<Finished> {
        self.trials += 1;
        let file = self.scratch.file(&format!("module.{}", self.extension));
        std::fs::write(&file, module)?;
        let arguments = self.test.iter().map(|word| word.replace(PLACEHOLDER, &file.to_string_lossy()));
        let mut command = Invocation {
            arguments: arguments.collect(),
            environment: self.environment.clone(),
            folder: None,
            input: None,
        };
        if let Some(option) = llvm_option {
            let program = Path::new(&self.test[0]).file_name().unwrap_or_default().to_string_lossy();
            if matches!(program.split('-').next(), Some("lli" | "llc")) {
                command.arguments.insert(1, option.into());
            } else {
                // A first `#` keeps the driver from reporting its edits.
                let own = std::env::var(CLANG_EDITS).unwrap_or_else(|_| "#".into());
                command = command.env(CLANG_EDITS, format!("{own} ^{option} ^-mllvm"));
            }
        }
        let finished = command.run_guarded(self.timeout, self.job)?;
        ensure!(finished.ending != Ending::Cancelled, Cancelled);
        self.has_hung =
            matches!(finished.ending, Ending::TimedOut(_)) || self.has_hung && finished.ending.is_success();
        Ok(finished)
    }
}

/// The first index in `0..count` that `holds` for, given that it holds for the last.
pub fn first_where(count: usize, mut holds: impl FnMut(usize, f32) -> Result<bool>) -> Result<usize> {
    let (mut low, mut high) = (0, count.saturating_sub(1));
    while low < high {
        let middle = low.midpoint(high);
        let done = 1.0 - ((high - low + 1) as f32).ln() / (count as f32).ln();
        if holds(middle, done)? { high = middle } else { low = middle + 1 }
    }
    Ok(low)
}
