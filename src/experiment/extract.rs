//! The whole module before a step, as a file that opt reads.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::{lit, machine, mlir, reproduce};
use crate::base::draft::write_atomically;
use crate::base::job::Job;
use crate::base::scratch::Scratch;
use crate::ir::module::without_identifier;
use crate::ir::side::Side;
use crate::llvm::toolchain::Toolchain;
use crate::llvm::toolchain::invocation::{ClangRequest, Invocation, OptRequest, Output};
use crate::llvm::trust::{self, Consent};
use crate::model::file::{Contents, check_not_input};
use crate::model::pipeline::UnitKind;
use crate::model::recipe::Recipe;
use crate::model::trace::{Phase, StepRef, Trace};
use crate::record::{self, Goal};

/// Why `one_function` needs consent, if it ever does.
pub const CUTTING: &str = "a tool has to run on this trace's module";

pub struct Extracted {
    /// Runs the step's pass on the file.
    pub command: String,
    /// How that differs from the step.
    pub note: Option<String>,
}

/// A trace with all of its IR has the module, and nothing is run. Any other is replayed from the
/// module that it embeds; `trusted` consents to that.
pub fn extract(
    trace: &Trace,
    number: u32,
    function: Option<&str>,
    path: &Path,
    as_test: bool,
    trusted: bool,
    job: &Job,
) -> Result<Extracted> {
    let step = trace.numbered_step(number)?;
    Contents::Ir.check_replaceable(path).and_then(|()| check_not_input(path, trace))?;
    if step.run.is_mlir() {
        ensure!(
            function.is_none() && !as_test,
            "--function and --lit need LLVM IR, and step {number} is a pass of MLIR"
        );
        let text = mlir::module_text(step, Side::Before)?;
        write_atomically(path, |out| Ok(out.write_all(text.as_bytes())?))?;
        return Ok(mlir::command(trace, step, path, false));
    }
    let consent = Consent::new(trace, trusted, CUTTING);
    let is_in_back_end = step.run.phase == Phase::Codegen;
    ensure!(
        !is_in_back_end || trace.recipe.keeps_all_ir(),
        "the back end's input was not recorded: see --no-ir and --only-function"
    );
    let start = if is_in_back_end { trace.numbered_step(trace.first_step_of(step.run_index))? } else { step };
    let mut text = module_before(trace, start, trusted, job)?;
    let is_on_one =
        matches!(step.unit().kind, UnitKind::Function | UnitKind::Loop | UnitKind::MachineFunction);
    // A test is for reading, so it has only the step's function.
    let function =
        function.or(step.unit().functions.first().map(String::as_str).filter(|_| as_test && is_on_one));
    if let Some(function) = function {
        text = one_function(start, &text, function, !is_on_one, &consent, job)?;
    }
    let mut extracted = match step.run.phase {
        Phase::Codegen if step.index == 0 && !as_test => reproduce::back_end_command(trace, step, path),
        Phase::Codegen => {
            let extracted;
            (text, extracted) = machine::before(trace, step, &text, path, &consent, job)?;
            extracted
        }
        _ => reproduce::command(trace, step, path),
    };
    if as_test {
        let command = |toolchain: &Toolchain, file: &Path, runs_pass: bool| match is_in_back_end {
            true => machine::command(trace, step, toolchain, file, runs_pass).arguments,
            false => {
                let passes = if runs_pass { reproduce::passes_of(step).0 } else { "verify".into() };
                reproduce::opt_arguments(trace, step, toolchain, file, &passes)
            }
        };
        let (test, verdict) = lit::test(&text, &command, None, &consent, job)?;
        (text, extracted.note) = (test, Some(verdict));
    }
    write_atomically(path, |out| Ok(out.write_all(text.as_bytes())?))?;
    Ok(extracted)
}

/// The step's function as a module of its own, or else the whole module.
#[cfg(feature = "gui")]
pub fn unit_before(trace: &Trace, step: StepRef<'_>, job: &Job) -> Result<String> {
    let whole = module_before(trace, step, false, job)?;
    match &step.unit().functions[..] {
        [only] if !step.run.is_mlir() => one_function(
            step,
            &whole,
            only,
            step.unit().kind == UnitKind::Cgscc,
            &Consent::new(trace, false, CUTTING),
            job,
        ),
        _ => Ok(whole),
    }
}

pub(super) fn module_before(trace: &Trace, step: StepRef<'_>, trusted: bool, job: &Job) -> Result<String> {
    if step.run.is_mlir() {
        mlir::module_text(step, Side::Before)
    } else if trace.recipe.keeps_all_ir() {
        step.module_text(Side::Before)
    } else {
        replay(trace, step, trusted, job)
    }
}

/// `module` is the one before the step. Other functions become declarations, unless they are callees that are kept.
pub fn one_function(
    step: StepRef<'_>,
    module: &str,
    function: &str,
    keeps_callees: bool,
    consent: &Consent,
    job: &Job,
) -> Result<String> {
    const LIMIT: Duration = Duration::from_secs(600);
    let is_defined = step.run.ir.is_defined(function, &step.versions, Side::Before);
    ensure!(is_defined, "{function} has no body before step {}", step.number);
    let program = consent.toolchain()?.tool("llvm-extract")?;
    let scratch = Scratch::new()?;
    let input = scratch.file("module.ll");
    std::fs::write(&input, module)?;
    let extraction = Invocation::new(program)
        .args(["-S", "--keep-const-init", "-o", "-"])
        .arg(format!("--func={function}"));
    let extraction = extraction.args(keeps_callees.then_some("--recursive")).path(&input);
    consent.allow(&extraction.arguments, &[&input.to_string_lossy()], job)?;
    let finished = extraction.run(LIMIT, job)?;
    ensure!(finished.ending.is_success(), "{}", finished.failure());
    Ok(without_identifier(&finished.into_output()?).into())
}

fn replay(trace: &Trace, step: StepRef<'_>, trusted: bool, job: &Job) -> Result<String> {
    let Some(module) =
        step.run.input.filter(|_| step.run.phase != Phase::Link).map(|index| &trace.modules[index])
    else {
        bail!(
            "the IR before step {} was not recorded, and a link or a build command cannot be replayed: \
             record it again without --no-ir and --only-function",
            step.number
        );
    };
    let consent = Consent::new(trace, trusted, "this trace lacks some IR, so it has to be replayed");
    let scratch = Scratch::new()?;
    let input = scratch.file("module");
    std::fs::write(&input, module.contents.read()?)?;
    let first = trace.first_step_of(step.run_index);
    let original = &trace.recipe;
    let is_in_run =
        |name: &&String| step.run.passes.iter().any(|pass| pass.name == **name || pass.class == **name);
    let by_clang = trace.is_by_clang(step.run);
    let mut recipe = Recipe {
        inputs: vec![input],
        // Never the trace's own prefix, whose programs could be anything.
        llvm: trace.llvm.as_ref().map(|_| trace.llvm_major().to_string()),
        passes: Some(step.run.passes_text().into()),
        no_autoload: true,
        site_passes: original.site_passes.clone(),
        mllvm: original.mllvm.clone(),
        // The replay is given every plugin that loaded, so a flag would load one a second time.
        cflags: if by_clang { record::flags_without_plugins(original) } else { Vec::new() },
        resumes_clang: by_clang,
        targets: reproduce::target(trace, step.run).into_iter().collect(),
        skip_passes: original.skip_passes.iter().filter(is_in_run).cloned().collect(),
        skip_steps: original
            .skip_steps
            .iter()
            .filter(|&&number| number >= first)
            .map(|number| number - first + 1)
            .collect(),
        timeout_seconds: original.timeout_seconds,
        ..Recipe::default()
    };
    *recipe.plugins_mut(step.run.is_legacy()) = trust::libraries(trace);
    allow_recording(&recipe, trace, &consent, job)?;
    let again = record::record(&recipe, Goal { steps: true, ..Goal::default() }, job)?;
    let same = again
        .step(step.index as u32 + 1)
        .filter(|same| same.pass() == step.pass() && same.unit() == step.unit());
    let causes: Vec<&str> = again.findings.iter().map(|finding| finding.message.as_str()).collect();
    let same = same.with_context(|| {
        format!(
            "the replay did not come to the same step; LLVM or a plugin may have changed. {}",
            causes.join(" ")
        )
    })?;
    Ok(scratch.shorten(&same.module_text(Side::Before)?))
}

/// Asks about what recording this recipe runs, but for the probe. It opens the same plugins once before, to check them.
pub(super) fn allow_recording(recipe: &Recipe, trace: &Trace, consent: &Consent, job: &Job) -> Result<()> {
    let (input, target, passes) = (&recipe.inputs[0], recipe.targets.first(), &recipe.pipeline_text());
    let allow = |command: Invocation| consent.allow(&command.arguments, &[&input.to_string_lossy()], job);
    let request = OptRequest { input, target, passes, output: Output::Nothing };
    allow(reproduce::as_named(trace).opt_named("opt".into(), recipe, request, None))?;
    if recipe.resumes_clang {
        let request = ClangRequest { input, is_ir: true, target, lto: None };
        allow(consent.toolchain()?.clang_to_optimised(recipe, request, Output::Nothing)?)?;
    }
    Ok(())
}
