//! One module of a trace, for the judgement. opt runs its pipeline again, with the gate.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use anyhow::{Result, ensure};

use super::judgement::Subject;
use super::tester::Tester;
use crate::base::job::Job;
use crate::base::scratch::Scratch;
use crate::experiment::reproduce;
use crate::ir::side::Side;
use crate::llvm::gate::{Gate, Report, Site, Watcher};
use crate::llvm::probe::GATE;
use crate::llvm::toolchain::build;
use crate::llvm::toolchain::invocation::Invocation;
use crate::llvm::trust::Consent;
use crate::model::trace::{StepRef, Trace};

pub struct ModuleSubject<'a, 'b> {
    trace: &'a Trace,
    opt: Invocation,
    scratch: Scratch,
    tester: Mutex<&'b mut Tester<'a>>,
    job: &'a Job,
}

impl<'a, 'b> ModuleSubject<'a, 'b> {
    /// `first` is the first step of the run. An error says why nothing can be tried.
    pub fn new(
        trace: &'a Trace,
        first: StepRef<'_>,
        trusted: bool,
        tester: &'b mut Tester<'a>,
    ) -> Result<Self> {
        ensure!(!first.run.is_imported() && !first.run.is_legacy(), "its passes cannot be run again");
        let (consent, job) = (Consent::new(trace, trusted, "its passes have to run again"), tester.job);
        let (toolchain, scratch) = (consent.toolchain()?, Scratch::new()?);
        let input = scratch.file("input.ll");
        std::fs::write(&input, first.module_text(Side::Before)?)?;
        let mut arguments =
            reproduce::opt_arguments(trace, first, toolchain, &input, first.run.passes_text());
        consent.allow(&arguments, &[&input.to_string_lossy()], job)?;
        arguments
            .insert(1, format!("-load-pass-plugin={}", build::library(&GATE, toolchain, job)?.display()));
        let opt = Invocation { arguments, ..Invocation::new("") };
        let subject = Self { trace, opt, scratch, tester: Mutex::new(tester), job };
        ensure!(!subject.passes(&Gate::default(), None)?, "the test passes when opt runs the pipeline again");
        Ok(subject)
    }

    fn passes(&self, gate: &Gate, watcher: Option<&Watcher>) -> Result<bool> {
        let mut opt = self.opt.clone();
        opt.environment = gate.settings(&self.scratch.file("report"))?.0;
        let module = opt.run(self.trace.recipe.timeout(), self.job)?.into_output()?;
        let mut tester = self.tester.lock().unwrap_or_else(PoisonError::into_inner);
        tester.environment = watcher.map(|it| it.attach(Invocation::new("")).environment).unwrap_or_default();
        tester.passes(&module)
    }
}

impl Subject for ModuleSubject<'_, '_> {
    fn watch(&self, watcher: &Watcher) -> Result<Vec<Site>> {
        self.passes(&Gate::watching(), Some(watcher))?;
        Ok(Report::read(&self.scratch.file("report")).sites)
    }

    fn passes_without(&self, promises: &[String]) -> Result<bool> {
        self.passes(&Gate { withdrawn: promises.into(), ..Gate::default() }, None)
    }

    fn passes_without_pass(&self, class: &str) -> Result<bool> {
        self.passes(&Gate { skipped_class: class.into(), ..Gate::default() }, None)
    }

    fn passes_with_flags(&self, _: &[String], _: &[Site]) -> Result<Option<bool>> {
        Ok(None)
    }

    fn locate(&self, _: &mut [&mut Site]) -> Result<()> {
        Ok(())
    }

    fn directory(&self) -> PathBuf {
        self.trace.directory.clone()
    }
}
