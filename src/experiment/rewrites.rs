//! The single rewrites inside a step. Its pass runs again, alone, on one function and its callees.

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::check::THOROUGH_BUDGET;
use super::extract::{module_before, one_function};
use super::reproduce;
use crate::base::job::Job;
use crate::base::scratch::Scratch;
use crate::ir::canonical::same_code;
use crate::ir::diff::{Diff, Mode};
use crate::ir::instruction::Instruction;
use crate::ir::module::definition_in;
use crate::ir::side::Side;
use crate::llvm::inspector::inspect;
use crate::llvm::interpreter::{Answer, Case, Interpreter};
use crate::llvm::probe::Settings;
use crate::llvm::toolchain::invocation::Invocation;
use crate::llvm::trust::Consent;
use crate::model::pipeline::UnitKind;
use crate::model::trace::log::AppliedPattern;
use crate::model::trace::{Outcome, StepRef, Trace};

/// The first LLVM whose release builds have debug counters.
pub const FIRST_WITH_COUNTERS: u32 = 22;
/// The inspector puts this before the number of a value without a name.
const NUMBERED: &str = "passlens.";

#[derive(Clone, Serialize, Deserialize)]
pub struct Rewrite {
    /// The name of a pattern of MLIR; else `replaced` or `deleted`. A release build of LLVM does not tell the name of a rule.
    pub name: Option<String>,
    pub before: String,
    pub after: String,
    /// What it changed, if it was checked and is the first wrong one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wrong: Option<String>,
}

#[derive(Clone, Default, Serialize)]
pub struct Rewrites {
    pub rewrites: Vec<Rewrite>,
    pub not_covered: Vec<String>,
}

#[derive(Deserialize)]
struct Observed {
    /// The IR before the pass, at each question to a debug counter that follows a change, and after the pass.
    states: Vec<String>,
    events: Vec<Rewrite>,
}

/// The patterns that a step of MLIR applied, in these functions or in all.
pub fn patterns(step: StepRef, functions: &[String]) -> Result<Rewrites> {
    ensure!(!step.run.is_imported(), "MLIR's dumps do not tell which patterns a pass applied");
    step.ensure_reached(Side::After)?;
    let applied = step.run.log.of(step.index)?.patterns.into_iter();
    let rewrites =
        applied.filter(|it| functions.is_empty() || functions.contains(&it.function)).map(|it| Rewrite {
            name: Some(AppliedPattern::title_of(&it.name)),
            before: it.before,
            after: it.after.join("\n"),
            wrong: None,
        });
    let gaps = [
        "Folding, the removal of dead code and a pass's direct edits are no patterns. They show only in the diff.",
        "An operation is shown as it is before or after the whole step. One that lived only within the step has just its name.",
    ];
    Ok(Rewrites { rewrites: rewrites.collect(), not_covered: gaps.map(String::from).into() })
}

/// With `checks`, the interpreter looks for the first wrong one.
pub fn rewrites(
    trace: &Trace,
    step: StepRef,
    function: &str,
    checks: bool,
    trusted: bool,
    job: &Job,
) -> Result<Rewrites> {
    if step.run.is_mlir() {
        return patterns(step, Some(function.into()).filter(|it: &String| !it.is_empty()).as_slice());
    }
    ensure!(
        step.run.is_optimiser() && !step.run.is_legacy() && trace.log.is_none(),
        "only a recorded step of the optimiser's new pass manager can be run again"
    );
    step.ensure_reached(Side::After)?;
    let passes = reproduce::pass_text(step).with_context(|| {
        format!("pipeline text has no name for {}, so it cannot run alone", step.pass().name)
    })?;
    let (consent, scratch) =
        (Consent::new(trace, trusted, "the step's pass has to run again"), Scratch::new()?);
    let (file, whole) = (scratch.file("module.ll"), module_before(trace, step, trusted, job)?);
    let module = match step.unit().kind {
        UnitKind::Module => whole,
        unit => one_function(step, &whole, function, unit == UnitKind::Cgscc, &consent, job)?,
    };
    std::fs::write(&file, module)?;
    let arguments = reproduce::opt_arguments(trace, step, consent.toolchain()?, &file, &passes);
    consent.allow(&arguments, &[&file.to_string_lossy()], job)?;
    let settings =
        Settings::default().with_value("REWRITING_CLASS", &step.pass().class).with("WHOLE_STATES", checks);
    let opt = Invocation { arguments, ..Invocation::new("") };
    let Observed { states, events } = inspect(opt, function, settings, &consent, job)?;

    let mut found = Rewrites::default();
    let bodies = states.iter().map(|state| body_of(state, function).replace(NUMBERED, "")).collect_vec();
    let recorded = step.function_text(function, Side::After)?.unwrap_or_default();
    if step.unit().kind == UnitKind::Loop {
        found
            .not_covered
            .push("The pass ran again on every loop of the function, and not only on this step's.".into());
    } else if !bodies.last().is_some_and(|last| same_code(last, &recorded)) {
        found.not_covered.push("Run alone, the pass makes other code than in the trace, so these are not exactly the step's rewrites.".into());
    }
    if states.len() <= 2 && !events.is_empty() {
        let plain = |it: Rewrite| Rewrite {
            before: it.before.replace(NUMBERED, ""),
            after: it.after.replace(NUMBERED, ""),
            ..it
        };
        found.rewrites = events.into_iter().map(plain).collect();
        found.not_covered.push("This lists what the pass replaced and deleted. The step's diff also has what it added, moved or changed in place.".into());
        return Ok(found);
    }
    let wrong = if checks { first_wrong(&states, function, &consent, job)? } else { None };
    for (index, (before, after)) in bodies.into_iter().tuple_windows().enumerate() {
        let diff = Diff::new(before, after, Mode::Exact);
        let [before, after] = Side::BOTH.map(|side| {
            let changed = diff.pairs().iter().filter(|pair| pair.changed).filter_map(|pair| pair.line(side));
            let lines = changed
                .map(|line| diff.listing(side).line(line))
                .filter(|line| !Instruction(line).is_for_debugger());
            lines.map(|line| Instruction(line).bare()).filter(|line| !line.is_empty()).join("\n")
        });
        let wrong = wrong.clone().filter(|(at, _)| *at == index).map(|(_, headline)| headline);
        found.rewrites.extend((before != after).then_some(Rewrite { name: None, before, after, wrong }));
    }
    ensure!(
        !found.rewrites.is_empty() || step.outcome != Outcome::Changed,
        "run alone, the pass changes no instruction of {function}"
    );
    Ok(found)
}

fn first_wrong(
    states: &[String],
    function: &str,
    consent: &Consent,
    job: &Job,
) -> Result<Option<(usize, String)>> {
    let interpreter = Interpreter::new(consent.toolchain()?, job)?;
    for (index, (before, after)) in states.iter().cloned().tuple_windows().enumerate() {
        let case = Case {
            before,
            after,
            root: Some(function.into()),
            budget: THOROUGH_BUDGET / 10,
            ..Case::default()
        };
        if let Answer::Functions(tried) = interpreter.answer(&case, job)?
            && let Some(wrong) = tried.into_iter().find_map(|it| it.wrong)
        {
            return Ok(Some((index, wrong.headline())));
        }
    }
    Ok(None)
}

fn body_of<'a>(module: &'a str, function: &str) -> &'a str {
    definition_in(module, function).map_or("", |range| &module[range])
}
