//! Runs a step of MLIR again, or all that follows it.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::Extracted;
use crate::base::job::Job;
use crate::base::place::file_name;
use crate::base::text::shell_line;
use crate::ir::mlir::lacks_data;
use crate::ir::side::Side;
use crate::llvm::trust::Consent;
use crate::model::pipeline::{Node, NodeId, UnitKind};
use crate::model::recipe::Recipe;
use crate::model::trace::{StepRef, Trace};
use crate::record::command::family;
use crate::record::mlir::input::mlir_opt;

/// The one option of a recorded command that only lets the module be read.
const UNREGISTERED: &str = "--allow-unregistered-dialect";

/// As pipeline text spells a pass. `None` if it has no name there.
pub fn pass_text(node: &Node) -> Option<String> {
    let options = if node.parameters.is_empty() {
        String::new()
    } else {
        format!("{{{}}}", node.parameters.replace(';', " "))
    };
    (node.name != node.class).then(|| format!("{}{options}", node.name))
}

pub fn module_text(step: StepRef, side: Side) -> Result<String> {
    let text = step.module_text(side)?;
    ensure!(
        !lacks_data(&text),
        "the module has resources or huge constants, whose data a trace does not keep"
    );
    Ok(text)
}

/// The same with each operation's location, so that another recording knows the user's lines.
pub fn located_module_before(step: StepRef) -> Result<String> {
    module_text(step, Side::Before)?;
    step.run.ir.located_module_text(Side::Before.moment(&step.versions))
}

/// The program that ran the step.
fn host<'a>(trace: &'a Trace, step: StepRef) -> Option<&'a String> {
    trace.commands.get(step.run.command?)?.arguments.first()
}

/// The trace's plugins and options.
fn settings(trace: &Trace) -> Recipe {
    let loaded_by = |kind: &str| {
        let all = trace
            .plugins
            .iter()
            .filter(|it| it.loaded && it.mlir_entry_points.iter().any(|name| name.contains(kind)));
        all.map(|plugin| trace.directory.join(&plugin.path).components().collect()).collect()
    };
    let mut words = trace.commands.iter().flat_map(|command| &command.arguments);
    let is_lenient = words.any(|word| word.ends_with(&UNREGISTERED[1..])) && trace.recipe.command.is_some();
    let mllvm = trace.recipe.mllvm.iter().cloned().chain(is_lenient.then(|| UNREGISTERED.into())).collect();
    Recipe { plugins: loaded_by("Pass"), dialect_plugins: loaded_by("Dialect"), mllvm, ..Recipe::default() }
}

/// It runs the step's pass on the file, or else the whole pipeline.
pub fn command(trace: &Trace, step: StepRef, module: &Path, is_whole: bool) -> Extracted {
    let (pipeline, host) =
        (&step.run.pipeline, host(trace, step).filter(|name| family(Path::new(name)).ends_with("opt")));
    let named = pass_text(pipeline.node(step.node));
    let nest = |text: String, list: NodeId| format!("{}({text})", pipeline.node(list).name);
    let alone = pipeline.ancestors(step.node).fold(named.clone().unwrap_or("PASS".into()), nest);
    let passes = if is_whole { &step.run.pipeline_text } else { &alone };
    let notes = [
        (
            host.is_none(),
            "Passes and dialects that mlir-opt lacks need the compiler's own tool, such as fir-opt, triton-opt or iree-opt.",
        ),
        (named.is_none() && !is_whole, "Pipeline text has no name for this pass."),
        (
            step.unit().kind != UnitKind::Module && !is_whole,
            "The pass runs on every such operation, not only on this step's.",
        ),
    ];
    let note = notes.iter().filter(|(holds, _)| *holds).map(|(_, sentence)| sentence).join(" ");
    let arguments =
        mlir_opt(host.cloned().unwrap_or("mlir-opt".into()), &settings(trace), passes, module).arguments;
    Extracted { command: shell_line(&arguments), note: Some(note).filter(|note| !note.is_empty()) }
}

/// Records `module` with the passes that the user gave, or else with the trace's `own`.
pub fn recipe(
    trace: &Trace,
    step: StepRef,
    module: &Path,
    passes: Option<String>,
    own: String,
    trusted: bool,
    job: &Job,
) -> Result<Recipe> {
    let is_mlir_opt =
        host(trace, step).is_some_and(|name| file_name(Path::new(name)).starts_with("mlir-opt"));
    ensure!(
        is_mlir_opt,
        "only mlir-opt's steps can be run again; `passlens extract` writes the module for the compiler's own tool"
    );
    let (consent, recipe) =
        (Consent::new(trace, trusted, "this trace's passes have to run again"), settings(trace));
    let mut arguments = mlir_opt("mlir-opt".into(), &recipe, &own, module).arguments;
    arguments.retain(|word| passes.is_none() || !word.starts_with("--pass-pipeline="));
    consent.allow(&arguments, &[&module.to_string_lossy(), UNREGISTERED], job)?;
    Ok(Recipe {
        inputs: vec![PathBuf::from(module)],
        llvm: Some(consent.toolchain()?.prefix.display().to_string()),
        passes: Some(passes.unwrap_or(own)),
        timeout_seconds: trace.recipe.timeout_seconds,
        ..recipe
    })
}
