//! A module or a source file that the user named, made ready for LLVM's tools.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

use super::lto::BitcodeKind;
use super::run_builder::PLACEHOLDER_PASS;
use super::watch::Watch;
use super::{RecordContext, refusal};
use crate::base::cores;
use crate::base::job::Cancelled;
use crate::base::scratch::Scratch;
use crate::base::text::without_bom;
use crate::llvm::toolchain::invocation::{Invocation, OptRequest, Output};
use crate::llvm::toolchain::process::{Ending, Finished};
use crate::model::object::provenance::ModuleFacts;
use crate::model::recipe::{LtoMode, Recipe};
use crate::model::trace::Run;
use crate::record::file_kind::FileKind;

pub struct Input {
    /// As the user named it.
    pub named: PathBuf,
    pub kind: FileKind,
    /// What the tools read: the file itself, a copy without its byte-order mark, or a split unit's first module.
    pub path: PathBuf,
    /// What the files made from it are named after. No other input has the same.
    pub stem: String,
    /// Looked up for IR, if a target or LTO needs it.
    pub facts: Option<ModuleFacts>,
    /// Looked up for bitcode, if there is LTO.
    pub bitcode_kind: Option<BitcodeKind>,
}

/// Copies go into `scratch`. A link's pipeline can be seen only in a link, so it gets stand-ins if there is no input.
pub fn open_all(
    files: &[(&PathBuf, FileKind)],
    scratch: &Scratch,
    context: &RecordContext<'_>,
) -> Result<Vec<Input>> {
    let mut stems: Vec<String> = Vec::new();
    for (path, _) in files {
        // A comma would end the file's name in a symbol's resolution.
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().replace(',', "_");
        let mut stem: String = stem.trim_start_matches(['-', '@']).chars().take(40).collect();
        while stems.contains(&stem) {
            stem += &format!("-{}", stems.len() + 1);
        }
        stems.push(stem);
    }
    let opened = cores::map(files, Result::is_err, |index, &(path, kind)| {
        Input::open(path, kind, stems[index].clone(), scratch, context)
    });
    let mut inputs: Vec<Input> = opened.into_iter().collect::<Result<_>>()?;
    let lto = &context.recipe.lto;
    if files.is_empty() && !lto.is_empty() {
        for stem in ["first", "second"].into_iter().take(1 + usize::from(lto.contains(&LtoMode::Mixed))) {
            let path = scratch.file(&format!("{stem}.ll"));
            fs::write(&path, format!("define void @{stem}() {{\n  ret void\n}}\n"))?;
            let input = Input::open(&path, FileKind::Ir, stem.into(), scratch, context)?;
            inputs.push(Input { named: input.name().into(), ..input });
        }
    }
    Ok(inputs)
}

impl Input {
    fn open(
        named: &Path,
        kind: FileKind,
        stem: String,
        scratch: &Scratch,
        context: &RecordContext<'_>,
    ) -> Result<Self> {
        let RecordContext { recipe, toolchain, job, .. } = context;
        let copy = scratch.file(&format!("{stem}.copy"));
        let mut input =
            Self { named: named.into(), kind, path: named.into(), stem, facts: None, bitcode_kind: None };
        if kind == FileKind::Ir {
            let text = fs::read(named).with_context(|| format!("cannot read {}", named.display()))?;
            if without_bom(&text).len() < text.len() {
                fs::write(&copy, without_bom(&text))?;
                input.path = copy;
            }
        } else if kind == FileKind::Bitcode && !recipe.lto.is_empty() {
            input.bitcode_kind =
                Some(BitcodeKind::of(named, &context.toolchain, context.recipe, context.job)?);
            if input.bitcode_kind == Some(BitcodeKind::Split) {
                let extract =
                    Invocation::new(toolchain.tool("llvm-modextract")?).args(["-b", "-n=0"]).path(named);
                extract.arg("-o").path(&copy).run(recipe.timeout(), job)?.into_output()?;
                input.path = copy;
            }
        }
        if kind != FileKind::Source && !(recipe.targets.is_empty() && recipe.lto.is_empty()) {
            job.progress(format!("Reading {}", input.name()), None);
            let facts =
                read_facts(&input.path, context)?.map_err(|finished| input.refusal(&finished, context))?;
            input.facts = Some(ModuleFacts { name: input.name(), ..facts });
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
    pub fn refusal(&self, finished: &Finished, context: &RecordContext<'_>) -> anyhow::Error {
        let failure = self.as_named(&finished.failure());
        match finished.ending {
            Ending::TimedOut(_) => anyhow!("cannot read {}: {failure}", self.named.display()),
            _ => refusal::of_module(&self.named, &self.path, failure, context),
        }
    }
}

/// The inner error is the opt that refused the module.
pub fn read_facts(module: &Path, context: &RecordContext<'_>) -> Result<Result<ModuleFacts, Finished>> {
    let recipe = Recipe { no_ir: true, timeout_seconds: context.recipe.timeout_seconds, ..Recipe::default() };
    let request =
        OptRequest { input: module, target: None, passes: PLACEHOLDER_PASS, output: Output::Nothing };
    let command = context.toolchain.opt(&recipe, request, Some(&context.probe))?;
    let watch = Watch { command, recipe: &recipe, shapes: &[], labels: Run::default(), shape_only: true };
    let mut watched = watch.run(context, |_, _| Ok(()))?;
    match (watched.runs.pop().and_then(|run| run.module), watched.finished.ending) {
        (_, Ending::Cancelled) => Err(Cancelled.into()),
        (Some(facts), _) => Ok(Ok(facts)),
        (None, Ending::Exited(0)) => bail!(refusal::SILENT_PROBE),
        (None, _) => Ok(Err(watched.finished)),
    }
}
