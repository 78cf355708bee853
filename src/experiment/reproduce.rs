//! The opt command that runs one step's pass alone.

use std::path::Path;

use super::Extracted;
use crate::base::text::shell_line;
use crate::llvm::toolchain::Toolchain;
use crate::llvm::toolchain::invocation::{Invocation, OptRequest, Output};
use crate::llvm::trust;
use crate::model::pipeline::{NodeKind, UnitKind};
use crate::model::recipe::{Level, Recipe, Target};
use crate::model::trace::{Run, StepRef, Trace};

/// The recipe's target that the run was for.
pub fn target(trace: &Trace, run: &Run) -> Option<Target> {
    trace
        .recipe
        .targets
        .iter()
        .find(|target| target.triple.is_empty() || target.to_string() == run.target)
        .cloned()
}

pub fn command(trace: &Trace, step: StepRef<'_>, module: &Path) -> Extracted {
    if step.run.is_imported() {
        let words = ["opt", "-passes=PASS", &module.to_string_lossy(), "-S"].map(String::from);
        let note =
            format!("A log has no pipeline text: put opt's name for {} in place of PASS.", step.pass().name);
        return Extracted { command: shell_line(&words), note: Some(note) };
    }
    let (passes, note) = passes_of(step);
    opt_command(trace, step, module, &passes, note)
}

/// The pipeline text that comes closest to the step's pass alone, and how it differs.
pub fn passes_of(step: StepRef<'_>) -> (String, Option<String>) {
    match pass_text(step) {
        Some(text) => {
            let is_wider = step.unit().kind != UnitKind::Module;
            (text, is_wider.then(|| "The pass runs on every function, not only on this step's.".into()))
        }
        None => {
            let name = &step.pass().name;
            let has_site = !step.run.is_legacy() && step.run.pipeline.site_of(step.node).is_some();
            let (text, what) = if has_site {
                ("default<O0>", "little but the extension points")
            } else {
                (step.run.passes_text(), "the whole pipeline")
            };
            (text.into(), Some(format!("Pipeline text has no name for {name}, so this runs {what}.")))
        }
    }
}

/// Runs the whole pipeline of the step's run.
pub fn pipeline_command(trace: &Trace, step: StepRef<'_>, module: &Path) -> Extracted {
    opt_command(trace, step, module, step.run.passes_text(), None)
}

fn opt_command(
    trace: &Trace,
    step: StepRef<'_>,
    module: &Path,
    passes: &str,
    mut note: Option<String>,
) -> Extracted {
    let advice = match trace.recipe.command {
        Some(_) => Some("Add any LLVM options of the recorded command."),
        None => (trace.is_by_clang(step.run) && !trace.recipe.cflags.is_empty()).then_some(
            "The step ran in clang, and opt lacks what a --cflag such as -fveclib tells the passes.",
        ),
    };
    if let Some(advice) = advice {
        note = Some(note.map_or(advice.into(), |note: String| format!("{note} {advice}")));
    }
    Extracted { command: shell_line(&opt_arguments(trace, step, &as_named(trace), module, passes)), note }
}

/// The trace's own LLVM, only for spelling commands: its programs could be anything.
pub fn as_named(trace: &Trace) -> Toolchain {
    let (version, prefix) = trace.llvm.clone().map(|llvm| (llvm.version, llvm.prefix)).unwrap_or_default();
    Toolchain { version, major: trace.llvm_major(), prefix }
}

/// With the trace's plugins, options and target. It writes text to standard output.
pub fn opt_arguments(
    trace: &Trace,
    step: StepRef<'_>,
    toolchain: &Toolchain,
    module: &Path,
    passes: &str,
) -> Vec<String> {
    let mut recipe = Recipe { mllvm: trace.recipe.mllvm.clone(), ..Recipe::default() };
    if step.run.is_legacy() || !trace.is_legacy() {
        *recipe.plugins_mut(step.run.is_legacy()) = trust::libraries(trace);
    }
    let target = target(trace, step.run);
    let request = OptRequest {
        input: module,
        target: target.as_ref(),
        passes,
        output: Output::Text(Path::new("/dev/stdout")),
    };
    let program = toolchain.prefix.join("bin/opt").display().to_string();
    let mut arguments = toolchain.opt_named(program, &recipe, request, None).arguments;
    // opt writes text to standard output unless it is told otherwise.
    arguments.truncate(arguments.len() - 2);
    arguments
}

/// Without its input and output.
pub fn llc(trace: &Trace, step: StepRef<'_>, toolchain: &Toolchain) -> Invocation {
    // A flag for clang may have chosen another level than the recipe's.
    let optimiser = trace.runs[..step.run_index].iter().rfind(|run| run.is_optimiser());
    let of_clang =
        optimiser.filter(|run| trace.is_by_clang(run)).and_then(|run| Level::split(&run.pipeline_text));
    let level =
        format!("-{}", of_clang.map_or(trace.recipe.effective_level(), |(_, level)| level).speed().name());
    let program = toolchain.prefix.join("bin/llc").display().to_string();
    Invocation::new(if trace.llvm.is_some() { program } else { "llc".into() })
        .target(target(trace, step.run).as_ref())
        .arg(level)
}

pub fn back_end_command(trace: &Trace, step: StepRef<'_>, module: &Path) -> Extracted {
    let command = llc(trace, step, &as_named(trace)).path(module).args(["-o", "-"]);
    let note = "This runs the whole back end. Add any LLVM options that the recording had. \
        Text does not keep the order of each value's uses, so the code may differ slightly from the recording's.";
    Extracted { command: shell_line(&command.arguments), note: Some(note.into()) }
}

/// The pass inside the adaptors that it needs, if pipeline text can name it.
pub fn pass_text(step: StepRef<'_>) -> Option<String> {
    let (pipeline, pass) = (&step.run.pipeline, step.pass());
    let (node, offered) = (pipeline.node(step.node), step.run.notes.offered_names.get(&pass.class));
    if pass.name == pass.class && offered.is_none() {
        let offers = step.run.notes.offers.get(&step.origin().name)?;
        let fitting: Vec<&String> =
            offers.iter().filter(|offer| offer.starts_with(step.unit().kind.name())).collect();
        return if let [only] = fitting[..] { Some(only.clone()) } else { None };
    }
    if step.run.is_legacy() {
        return Some(pass.name.clone());
    }
    let text = match offered.filter(|_| pass.name == pass.class) {
        Some(name) => name.clone(),
        None if node.kind == NodeKind::Pass && node.class == pass.class => node.text(),
        None => pass.name.clone(),
    };
    let needs_memory_ssa =
        pipeline.ancestors(step.node).any(|above| pipeline.node(above).name == "loop-mssa");
    Some(match step.unit().kind {
        UnitKind::Module => format!("module({text})"),
        UnitKind::Cgscc => format!("cgscc({text})"),
        UnitKind::Function => format!("function({text})"),
        UnitKind::MachineFunction | UnitKind::Operation => return None,
        UnitKind::Loop => {
            format!("function({}({text}))", if needs_memory_ssa { "loop-mssa" } else { "loop" })
        }
    })
}
