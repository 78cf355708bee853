//! Audits the probe on a small module, in an LLVM that is newer than any that was tested or that lacks headers.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use xxhash_rust::xxh3::xxh3_64;

use super::watch::Listener;
use crate::base::job::Job;
use crate::base::scratch::Scratch;
use crate::llvm::preload::preloadable;
use crate::llvm::toolchain::Toolchain;
use crate::llvm::toolchain::invocation::{Invocation, OptRequest, Output};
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
        let opt = |recipe: &Recipe, input: &Path| {
            let request =
                OptRequest { input, target: None, passes: &recipe.pipeline_text(), output: Output::Nothing };
            toolchain.opt(recipe, request, Some(probe))
        };
        toolchain.blame_if_too_new(audit(opt, job).context("the probe failed its self-test"))?;
        // With a cache that is only readable, the test runs each time.
        let _ = fs::write(mark, "\n");
    }
    Ok(())
}

/// For a probe that was built with another installation's headers. `library` comes without opt, so the
/// probe itself optimises the module, in a shell that has both preloaded.
pub fn check_in_library(probe: &Path, library: &Path, job: &Job) -> Result<()> {
    let file = library.metadata()?;
    let key = xxh3_64(format!("{library:?} {} {:?}", file.len(), file.modified().ok()).as_bytes());
    let mark = probe.with_file_name(format!("{PASSED_MARK}-{key:016x}"));
    if !mark.exists() {
        let links = Scratch::new()?;
        // The last is initialised first.
        let libraries = [preloadable(probe.into(), &links)?, preloadable(library.into(), &links)?];
        let preloaded = libraries.map(|path| path.to_string_lossy().into_owned()).join(":");
        let shell =
            Invocation::new("/bin/sh").args(["-c", ":"]).env("LD_PRELOAD", preloaded).env("LD_BIND_NOW", "1");
        let command = |_: &Recipe, input: &Path| {
            Ok(shell.env("PASSLENS_PROBE_SELF_TEST", input.to_string_lossy()).env("PASSLENS_PROBE_ONCE", "1"))
        };
        audit(command, job)
            .with_context(|| format!("the probe failed its self-test in {}", library.display()))?;
        let _ = fs::write(mark, "\n");
    }
    Ok(())
}

/// `command` gives what optimises an input with the probe.
fn audit(command: impl FnOnce(&Recipe, &Path) -> Result<Invocation>, job: &Job) -> Result<()> {
    let (scratch, recipe) = (Scratch::new()?, Recipe { audit: true, ..Recipe::default() });
    let (input, passes) = (scratch.file("self-test.ll"), recipe.pipeline_text());
    fs::write(&input, MODULE)?;
    let opt = command(&recipe, &input)?;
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
