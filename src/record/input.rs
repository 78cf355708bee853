//! A module or a source file that the user named, made ready for LLVM's tools.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

use super::run_builder::PLACEHOLDER_PASS;
use super::watch::Watch;
use super::{Workshop, refusal};
use crate::job::Cancelled;
use crate::recipe::{FileKind, Recipe};
use crate::text::without_bom;
use crate::toolchain::invocation::{OptRequest, Output};
use crate::toolchain::process::{Ending, Finished};
use crate::toolchain::scratch::Scratch;
use crate::trace::Run;

pub struct Input {
    /// As the user named it.
    pub named: PathBuf,
    pub kind: FileKind,
    /// What the tools read: the file itself, or a copy without its byte-order mark.
    pub path: PathBuf,
    /// The module's own triple, looked up only if a target may differ from it.
    pub triple: Option<String>,
    _copy: Option<Scratch>,
}

impl Input {
    pub fn open(named: &Path, kind: FileKind, workshop: &Workshop<'_>) -> Result<Self> {
        let mut input = Self { named: named.into(), kind, path: named.into(), triple: None, _copy: None };
        if kind == FileKind::Ir {
            let text = fs::read(named).with_context(|| format!("cannot read {}", named.display()))?;
            if without_bom(&text).len() < text.len() {
                let scratch = Scratch::new()?;
                input.path = scratch.file(&input.name());
                fs::write(&input.path, without_bom(&text))?;
                input._copy = Some(scratch);
            }
        }
        if kind != FileKind::Source && !workshop.recipe.targets.is_empty() {
            input.triple = Some(input.read_triple(workshop)?);
        }
        Ok(input)
    }

    pub fn name(&self) -> String {
        self.named.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// `text` with the user's file in place of the copy.
    pub fn as_named(&self, text: &str) -> String {
        text.replace(&*self.path.to_string_lossy(), &self.named.to_string_lossy())
    }

    /// The error for a module that opt did not accept.
    pub fn refusal(&self, finished: &Finished, workshop: &Workshop<'_>) -> anyhow::Error {
        let failure = self.as_named(&finished.failure());
        match finished.ending {
            Ending::Cancelled => Cancelled.into(),
            Ending::TimedOut(_) => anyhow!("cannot read {}: {failure}", self.named.display()),
            _ => refusal::of_module(&self.named, &self.path, failure, workshop),
        }
    }

    fn read_triple(&self, workshop: &Workshop<'_>) -> Result<String> {
        workshop.job.progress(format!("Reading {}", self.name()), None);
        let recipe =
            Recipe { no_ir: true, timeout_seconds: workshop.recipe.timeout_seconds, ..Recipe::default() };
        let request =
            OptRequest { input: &self.path, target: None, passes: PLACEHOLDER_PASS, output: Output::Nothing };
        let command = workshop.toolchain.opt(&recipe, request, Some(&workshop.probe))?;
        let watch = Watch { command, recipe: &recipe, shapes: &[], labels: Run::default(), shape_only: true };
        let mut watched = watch.run(workshop, |_, _| Ok(()))?;
        match watched.runs.pop().and_then(|run| run.module) {
            Some((_, triple)) => Ok(triple),
            None if watched.finished.ending.is_success() => bail!(refusal::SILENT_PROBE),
            None => Err(self.refusal(&watched.finished, workshop)),
        }
    }
}
