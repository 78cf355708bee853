//! One input for one target, without LTO: the optimiser's run, and the object.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::optimise::Stage;
use super::source::flags;
use super::task::Task;
use super::{Goal, RecordContext};
use crate::base::draft::write_atomically;
use crate::llvm::toolchain::invocation::{ClangRequest, Output};
use crate::model::object::Object;
use crate::model::object::provenance::{ModuleFacts, Provenance};
use crate::model::trace::Run;
use crate::record::file_kind::FileKind;

impl Task<'_> {
    pub fn compile(&mut self) -> Result<()> {
        let RecordContext { goal, recipe, .. } = self.context;
        let optimised =
            self.scratch.file(&self.file_name(if goal.emit_ir.is_some() { "opt.ll" } else { "opt.bc" }));
        let output = match goal {
            Goal { emit_ir: Some(_), .. } => Output::Text(&optimised),
            Goal { objects: true, .. } => Output::Bitcode(&optimised),
            _ => Output::Nothing,
        };
        let passes = &recipe.pipeline_text();
        let stage = |module| Stage { lto: None, passes, module, output };
        let by_clang = self.input.map(|input| self.optimise_in_clang(input, stage(&input.path)));
        let (by_clang, mut module) = (by_clang.transpose()?.flatten(), None);
        let facts = match by_clang {
            Some(facts) => facts,
            None => {
                let module = module.insert(self.module()?);
                self.optimise(Stage { lto: None, passes, module, output })?
            }
        };
        if let Some(path) = &goal.emit_ir {
            self.emit(&optimised, path)?;
        }
        if goal.objects {
            self.generate_object(&optimised, facts, module.is_none())
        } else if recipe.codegen {
            // The back end is put together without a look at the module's code.
            let module = module.map_or_else(|| self.module(), Ok)?;
            let command = self.llc(&module, &self.scratch.file(&self.file_name("o")))?;
            self.run_back_end("Assembling the back end's pipeline", "llc", &command).map(drop)
        } else {
            Ok(())
        }
    }

    /// The first line names the file that opt read, which may be a temporary one.
    fn emit(&self, optimised: &Path, path: &Path) -> Result<()> {
        let text = fs::read(optimised)?;
        let (title, rest) = text.split_at(text.iter().position(|&byte| byte == b'\n').unwrap_or_default());
        let title = self.shorten(&String::from_utf8_lossy(title));
        write_atomically(path, |out| {
            Ok(out.write_all(title.as_bytes()).and_then(|()| out.write_all(rest))?)
        })
    }

    /// IR does not carry all that clang was told, so only clang's own object shows what a build
    /// gets. It cannot run a pipeline of the user's, though.
    fn generate_object(&mut self, optimised: &Path, facts: ModuleFacts, by_clang: bool) -> Result<()> {
        let RecordContext { recipe, toolchain, goal, .. } = self.context;
        let name = self.file_name("o");
        let object = self.scratch.file(&name);
        let records = self.context.records_back_end();
        let is_stock = recipe.passes.is_none()
            && recipe.legacy_plugins.is_empty()
            && !recipe.needs_opt_for_sites()
            && !recipe.strip_optnone;
        let has_skips = !self.context.skips.is_empty();
        let request = |input, is_ir| ClangRequest { input, is_ir, target: self.target, lto: None };
        let (tool, command) = match self.input.filter(|input| input.kind == FileKind::Source) {
            Some(_) if by_clang && has_skips => {
                let options = self.options_with_plugins()?;
                let command =
                    toolchain.clang_to_object(recipe, &options, request(optimised, true), &object)?;
                ("clang", command.args(["-Xclang", "-disable-llvm-passes"]))
            }
            Some(source) if (by_clang || is_stock) && !has_skips => {
                let options = self.options_with_plugins()?;
                ("clang", toolchain.clang_to_object(recipe, &options, request(&source.path, false), &object)?)
            }
            source => {
                self.part.findings.extend(source.and_then(|_| flags::lost_in_llc(recipe)));
                ("llc", self.llc(optimised, &object)?)
            }
        };
        if goal.snapshots.is_some() && goal.steps {
            self.handle.show(self.part.clone());
        }
        let purpose = format!("Generating {name}");
        let outcome = match records {
            true => self.run_back_end(&purpose, tool, &command)?,
            false => self.run_tool(purpose, &command)?,
        };
        // A pass may call exit(0).
        let has_crashed = self.part.runs.last().is_some_and(Run::has_crashed);
        let made = match outcome {
            Ok(()) if has_crashed => {
                Object::failed(name, self.target_label(), format!("{tool} exited in a pass"))
            }
            Ok(()) => {
                Object::read(name, self.target_label(), &fs::read(&object).context("no object was written")?)
            }
            Err(failure) => Object::failed(name, self.target_label(), failure),
        };
        let provenance = Some(Provenance::new(tool, vec![facts], &command.arguments));
        self.part.objects.push(Object { provenance, ..made });
        Ok(())
    }
}
