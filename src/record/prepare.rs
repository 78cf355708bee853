//! Makes the module that the optimiser reads: from source, or from IR that was made for another target.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::input::{self, Input};
use super::refusal::{self, TargetProblem};
use super::task::Task;
use crate::analysis::diagnose;
use crate::llvm::toolchain::invocation::{Invocation, OptRequest, Output};
use crate::model::object::provenance::ModuleFacts;
use crate::model::recipe::{Recipe, Target};
use crate::model::trace::work::Work;
use crate::record::file_kind::FileKind;

impl Task<'_> {
    pub fn module(&mut self) -> Result<PathBuf> {
        // A pipeline depends on the target, not on the module.
        let Some(input) = self.input.filter(|_| !(self.is_shape_only() && self.chosen_target().is_some()))
        else {
            let empty = self.scratch.file("empty.ll");
            let triple = self
                .chosen_target()
                .map_or_else(|| self.host_triple(), |target| Ok(target.triple.clone()))?;
            fs::write(&empty, format!("target triple = \"{triple}\"\n"))?;
            return Ok(empty);
        };
        let own = input.facts.as_ref().map_or("", |facts| &facts.triple);
        let module = match self.chosen_target() {
            _ if input.kind == FileKind::Source => self.compile_source(input, None)?,
            Some(target) if own != target.triple && (!own.is_empty() || self.context.goal.objects) => {
                self.retarget(input, own, target)?
            }
            _ => input.path.clone(),
        };
        self.without_optnone(module)
    }

    /// A linker also needs a triple and a data layout, and no flags of an earlier pre-link.
    pub fn module_for_lto(&mut self, input: &Input, is_thin: bool) -> Result<(PathBuf, ModuleFacts)> {
        let (mut module, facts) = match &input.facts {
            Some(facts) => (input.path.clone(), facts.clone()),
            None => {
                let module = self.compile_source(input, Some(is_thin))?;
                let facts = input::read_facts(&module, self.context)?;
                (module, facts.map_err(|finished| TargetProblem(self.shorten(&finished.failure())))?)
            }
        };
        let mut target = self.target.cloned().unwrap_or_default();
        if target.triple.is_empty() {
            target.triple = if facts.triple.is_empty() { self.host_triple()? } else { facts.triple.clone() };
        }
        if input.kind != FileKind::Source && (target.triple != facts.triple || facts.data_layout.is_empty()) {
            module = self.retarget(input, &facts.triple, &target)?;
        }
        if ["ThinLTO", "EnableSplitLTOUnit"].iter().any(|flag| facts.flags.contains_key(*flag)) {
            let made = self.scratch.file(&self.file_name("unmarked.bc"));
            let command = self.preparation("passlens-forget-lto", &module, None, &made)?;
            self.run_tool(format!("Removing earlier LTO flags from {}", input.name()), &command)?
                .map_err(TargetProblem)?;
            module = made;
        }
        Ok((self.without_optnone(module)?, facts))
    }

    /// `lto` says whether it is for ThinLTO, if it is for LTO at all.
    pub fn compile_source(&mut self, input: &Input, lto: Option<bool>) -> Result<PathBuf> {
        // Text, since clang would split a unit that it writes as ThinLTO's bitcode.
        let made = self.scratch.file(&self.file_name(if lto.is_some() { "ll" } else { "bc" }));
        let command =
            self.context.toolchain.clang_to_ir(self.context.recipe, self.target, lto, &input.path, &made)?;
        self.run_front_end(input, &command)?;
        if !made.exists() {
            bail!(
                "clang wrote no IR for {}: leave out a --cflag such as -fsyntax-only",
                input.named.display()
            );
        }
        Ok(made)
    }

    pub fn run_front_end(&mut self, input: &Input, command: &Invocation) -> Result<()> {
        let outcome = self.run_tool(format!("Compiling {} to IR", input.name()), command)?;
        self.note_work(Work { front_end: true, ..Work::default() });
        match outcome {
            Ok(()) => Ok(()),
            Err(failure) if self.chosen_target().is_some() => Err(TargetProblem(failure).into()),
            Err(failure) => bail!("clang cannot compile {}:\n{failure}", input.named.display()),
        }
    }

    fn retarget(&mut self, input: &Input, own: &str, target: &Target) -> Result<PathBuf> {
        let architecture = |triple: &'_ str| triple.split('-').next().unwrap_or_default().to_owned();
        let keeps_cpu = own.is_empty() || architecture(own) == architecture(&target.triple);
        let passes = if keeps_cpu { "passlens-retarget<keep-cpu>" } else { "passlens-retarget" };
        let made = self.scratch.file(&self.file_name("bc"));
        // The module is valid for neither target until the pass has run. The next run verifies it.
        let command = self.preparation(passes, &input.path, Some(target), &made)?.arg("-disable-verify");
        self.run_tool(format!("Retargeting {} to {}", input.name(), target.triple), &command)?
            .map_err(|failure| refusal::of_target(&target.triple, &failure, self.context))?;
        if !keeps_cpu {
            self.part.findings.push(diagnose::input::retargeted(&input.name(), own));
        }
        Ok(made)
    }

    fn without_optnone(&mut self, module: PathBuf) -> Result<PathBuf> {
        let Some(input) = self.input.filter(|_| self.context.recipe.strip_optnone) else {
            return Ok(module);
        };
        let made = self.scratch.file(&self.file_name("stripped.bc"));
        let command = self.preparation("passlens-strip-optnone", &module, self.target, &made)?;
        let stripped = self.run_tool(format!("Removing optnone from {}", input.name()), &command)?;
        // If opt refuses the module or the target here, the run itself says why.
        Ok(if stripped.is_ok() { made } else { module })
    }

    /// Runs one of the probe's own passes, without the user's plugins and options.
    fn preparation(
        &self,
        passes: &str,
        input: &Path,
        target: Option<&Target>,
        made: &Path,
    ) -> Result<Invocation> {
        let request = OptRequest { input, target, passes, output: Output::Bitcode(made) };
        self.context.toolchain.opt(&Recipe::default(), request, Some(&self.context.probe))
    }
}
