//! A file of MLIR as input. mlir-opt runs its pipeline, as a command that is recorded.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use crate::base::draft::write_atomically;
use crate::base::job::Job;
use crate::base::limits;
use crate::base::text::without_bom;
use crate::ir::mlir::pipeline::elements;
use crate::llvm::toolchain;
use crate::llvm::toolchain::invocation::{Invocation, loadable};
use crate::model::recipe::{BuildCommand, MLIR_PASSES, Recipe};
use crate::model::trace::{Status, Trace};
use crate::record::{Goal, command, current_folder};

const ROOT: &str = "builtin.module";

pub fn record(recipe: &Recipe, source: &Path, goal: Goal, job: &Job) -> Result<Trace> {
    let Recipe { inputs, llvm, passes, plugins, dialect_plugins, mllvm, no_autoload, .. } = recipe.clone();
    let plain =
        Recipe { light: false, audit: false, codegen: false, ..Recipe::default().recording_as(recipe) };
    ensure!(inputs.len() == 1, "MLIR is recorded one file at a time");
    ensure!(
        *recipe
            == Recipe { inputs, llvm, passes, plugins, dialect_plugins, mllvm, no_autoload, ..plain.clone() }
            && (goal.steps || !goal.objects),
        "for MLIR, only these count: --passes, --load-pass-plugin, --load-dialect-plugin, --mllvm, --llvm, \
         --only-function, --no-ir, --no-source and --timeout. mlir-translate turns the result into LLVM IR"
    );
    let toolchain = match &recipe.llvm {
        Some(choice) => toolchain::named(choice),
        None => toolchain::newest(|toolchain| toolchain.tool("mlir-opt").is_ok()),
    }?;
    let text = limits::MODULE.read(source)?;
    if without_bom(&text).len() < text.len() {
        bail!(
            "{} starts with a byte-order mark, which MLIR does not read; save it without",
            source.display()
        );
    }
    let passes = recipe.passes.as_deref().unwrap_or(MLIR_PASSES);
    // As in MLIR's own tests, such a line stands between modules.
    let is_split = text.split(|&byte| byte == b'\n').any(|line| line.trim_ascii_end() == b"// -----");
    let command = mlir_opt(toolchain.tool("mlir-opt")?, recipe, passes, source);
    let arguments = command.args(is_split.then_some("--split-input-file")).arguments;
    let mut trace = command::record(
        &plain,
        &BuildCommand { directory: current_folder()?, arguments },
        goal.snapshots,
        job,
    )?;
    if let Some((path, last)) =
        goal.emit_ir.zip(trace.step(trace.step_count())).filter(|_| trace.status == Status::Complete)
    {
        let module = last.run.ir.operation_text("", u32::MAX)?;
        write_atomically(&path, |out| Ok(out.write_all(module.as_bytes())?))?;
    }
    trace.recipe = recipe.clone();
    crate::llvm::trust::remember(&trace);
    Ok(trace)
}

/// `passes` may leave out the module around them.
pub fn mlir_opt(program: String, recipe: &Recipe, passes: &str, input: &Path) -> Invocation {
    let is_anchored = matches!(elements(passes).collect::<Vec<_>>()[..], [ref only] if only.contents.is_some() && [ROOT, "any"].contains(&only.name));
    Invocation::new(program)
        .args(recipe.dialect_plugins.iter().map(|path| format!("--load-dialect-plugin={}", loadable(path))))
        .args(recipe.plugins.iter().map(|path| format!("--load-pass-plugin={}", loadable(path))))
        .args(&recipe.mllvm)
        .arg(if is_anchored {
            format!("--pass-pipeline={passes}")
        } else {
            format!("--pass-pipeline={ROOT}({passes})")
        })
        .path(input)
}
