//! Turns each input into the bitcode that a compiler would hand to the linker.

use std::fs;
use std::mem::take;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::symbols::SymbolTable;
use crate::analysis::diagnose;
use crate::base::job::Job;
use crate::llvm::toolchain::Toolchain;
use crate::llvm::toolchain::invocation::{Invocation, Output};
use crate::model::object::provenance::ModuleFacts;
use crate::model::recipe::{LtoMode, Recipe};
use crate::model::trace::Trace;
use crate::record::file_kind::FileKind;
use crate::record::input::Input;
use crate::record::optimise::Stage;
use crate::record::task::Task;

/// Of an LTO task's time. The link also makes the objects.
const PRE_LINK_SHARE: f32 = 0.4;

/// What a bitcode file was made for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BitcodeKind {
    Full,
    Thin,
    /// A thin module and a full one in one file, which opt cannot read.
    Split,
}

impl BitcodeKind {
    pub fn of(path: &Path, toolchain: &Toolchain, recipe: &Recipe, job: &Job) -> Result<Self> {
        let survey = Invocation::new(toolchain.tool("llvm-bcanalyzer")?).path(path);
        // opt has the better message for a damaged file.
        let blocks = survey.run(recipe.timeout(), job)?.into_output().unwrap_or_default();
        let modules =
            blocks.split_once("(MODULE_BLOCK):").and_then(|(_, rest)| rest.split_whitespace().nth(2));
        Ok(match modules {
            Some(count) if count != "1" => Self::Split,
            _ if blocks.contains("(GLOBALVAL_SUMMARY_BLOCK)") => Self::Thin,
            _ => Self::Full,
        })
    }
}

/// One input, ready for the link.
pub struct LinkUnit {
    pub kind: BitcodeKind,
    pub is_source: bool,
    pub facts: ModuleFacts,
    pub symbols: SymbolTable,
}

impl LinkUnit {
    pub fn path(&self) -> &Path {
        &self.symbols.path
    }
}

impl<'a> Task<'a> {
    pub(super) fn pre_link_all(&mut self, mode: LtoMode, inputs: &'a [Input]) -> Result<Vec<LinkUnit>> {
        let first_text = inputs.iter().position(|input| input.bitcode_kind.is_none());
        let kind_of = |index, input: &Input| match (mode, input.bitcode_kind) {
            (_, Some(BitcodeKind::Split)) => BitcodeKind::Split,
            (LtoMode::Mixed, Some(own)) => own,
            (LtoMode::Mixed, None) if Some(index) == first_text => BitcodeKind::Full,
            (LtoMode::Full, _) => BitcodeKind::Full,
            _ => BitcodeKind::Thin,
        };
        let parts: Vec<_> =
            inputs.iter().enumerate().map(|(at, input)| (input, kind_of(at, input))).collect();
        self.handle.focus(0.0, PRE_LINK_SHARE);
        let (part, units) = self.handle.divide(take(&mut self.part), &parts, |&(input, kind), handle| {
            let (scratch, part) = (Arc::clone(&self.scratch), Trace::default());
            let mut task = Task {
                context: self.context,
                input: Some(input),
                target: self.target,
                handle,
                scratch,
                part,
            };
            let unit = task.pre_link(input, mode, kind);
            (task.part, unit)
        });
        self.part = part;
        self.handle.focus(PRE_LINK_SHARE, 1.0);
        units
    }

    fn pre_link(&mut self, input: &Input, mode: LtoMode, kind: BitcodeKind) -> Result<LinkUnit> {
        let bitcode =
            self.scratch.file(&self.file_name(if kind == BitcodeKind::Full { "full.bc" } else { "thin.bc" }));
        let facts = if kind == BitcodeKind::Split {
            fs::copy(&input.named, &bitcode)?;
            self.part.findings.push(diagnose::lto::split_unit(&input.name()));
            input.facts.clone().unwrap_or_default()
        } else {
            self.run_pre_link(input, mode, kind == BitcodeKind::Thin, &bitcode)?
        };
        let symbols = self.read_symbols(input.name(), bitcode)?;
        Ok(LinkUnit { kind, is_source: input.kind == FileKind::Source, facts, symbols })
    }

    fn run_pre_link(
        &mut self,
        input: &Input,
        mode: LtoMode,
        is_thin: bool,
        bitcode: &Path,
    ) -> Result<ModuleFacts> {
        let level = self.context.recipe.effective_level().name();
        let passes = &format!("{}-pre-link<{level}>", if is_thin { "thinlto" } else { "lto" });
        let stage = Stage { lto: Some(mode), passes, module: &input.path, output: Output::Bitcode(bitcode) };
        if let Some(facts) = self.optimise_in_clang(input, stage)? {
            return Ok(facts);
        }
        let (module, facts) = self.module_for_lto(input, is_thin)?;
        let asks_for_split = |flag: &String| flag == "-fsplit-lto-unit" || flag.starts_with("-fsanitize=cfi");
        let splits = match input.kind {
            FileKind::Source => self.context.recipe.cflags.iter().any(asks_for_split),
            _ => facts.flags.get("EnableSplitLTOUnit").is_some_and(|flag| flag == "1"),
        };
        let output = if is_thin { Output::Thin { path: bitcode, splits } } else { stage.output };
        self.optimise(Stage { module: &module, output, ..stage })
    }

    fn read_symbols(&self, name: String, path: PathBuf) -> Result<SymbolTable> {
        let dump = Invocation::new(self.context.toolchain.tool("llvm-lto2")?).arg("dump-symtab").path(&path);
        let listing = dump.run(self.context.recipe.timeout(), self.context.job)?.into_output();
        let listing = listing.with_context(|| format!("cannot list the symbols of {name}"))?;
        Ok(SymbolTable::parse(name, path, &listing))
    }
}
