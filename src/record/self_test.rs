//! Audits the probe on a small module, in an LLVM that is newer than any that was tested.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::watch::Listener;
use crate::base::job::Job;
use crate::base::scratch::Scratch;
use crate::llvm::toolchain::Toolchain;
use crate::llvm::toolchain::invocation::{OptRequest, Output};
use crate::model::blob::Spool;
use crate::model::recipe::Recipe;
use crate::model::trace::Run;

const MODULE: &str = include_str!("../../assets/examples/loops.ll");
/// Beside a probe that has passed, so it goes when the probe goes.
const PASSED_MARK: &str = "self-test-passed";

pub fn check(probe: &Path, toolchain: &Toolchain, job: &Job) -> Result<()> {
    let mark = probe.with_file_name(PASSED_MARK);
    if toolchain.is_newer_than_tested() && !mark.exists() {
        job.progress(format!("Testing the probe in {}, once", toolchain.name()), None);
        toolchain.blame_if_too_new(audit(probe, toolchain, job).context("the probe failed its self-test"))?;
        // With a cache that is only readable, the test runs each time.
        let _ = fs::write(mark, "\n");
    }
    Ok(())
}

fn audit(probe: &Path, toolchain: &Toolchain, job: &Job) -> Result<()> {
    let (scratch, recipe) = (Scratch::new()?, Recipe { audit: true, ..Recipe::default() });
    let (input, passes) = (scratch.file("self-test.ll"), recipe.pipeline_text());
    fs::write(&input, MODULE)?;
    let request = OptRequest { input: &input, target: None, passes: &passes, output: Output::Nothing };
    let opt = toolchain.opt(&recipe, request, Some(probe))?;
    let mut listener = Listener::new(Run::default(), false, Spool::new()?)?;
    let child = listener.streams.attach(opt, &recipe, &[passes]).spawn()?;
    child.wait(recipe.timeout(), job, |_| listener.poll())?.into_output()?;
    listener.poll()?;

    let builder = listener.runs.first_mut().context("it saw no pass")?;
    ensure!(matches!(builder.shapes[..], [(_, Ok(_))]), "it could not read the pipeline");
    let audit = builder.finish()?.notes.audit.context("it saw no step")?;
    if let Some(difference) = audit.difference {
        bail!("it stored `{}` where LLVM prints `{}`", difference.stored, difference.printed);
    }
    Ok(())
}
