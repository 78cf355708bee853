//! What the command line and the window say about a run and a step.

use anyhow::{Context, Result, bail, ensure};

use crate::base::text::{number, signed};
use crate::ir::demangle::short_name;
use crate::ir::side::Side;
use crate::model::pipeline::UnitKind;
use crate::model::store::EntityKind;
use crate::model::trace::{Outcome, Phase, Run, StepRef, Trace};

/// An SCC with more functions is named by its first ones.
const NAMED_FUNCTIONS: usize = 3;

impl Run {
    /// `compile`, `thin pre-link`, `full link by lld`.
    pub fn stage(&self) -> String {
        let lto = self.lto.map(|mode| format!("{} ", mode.name())).unwrap_or_default();
        let driver = self.driver.map(|driver| format!(" by {}", driver.name())).unwrap_or_default();
        format!("{lto}{}{driver}", if self.is_mlir() { "MLIR" } else { self.phase.name() })
    }

    /// What its sizes count.
    #[cfg(feature = "gui")]
    pub fn size_title(&self) -> &'static str {
        if self.is_mlir() { "Operations" } else { "Instructions" }
    }

    /// What tells it from the other runs of a trace: `a.ll, riscv32, thin pre-link`.
    pub fn title(&self) -> String {
        let parts = [self.module.clone(), self.target.clone(), self.stage()];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ")
    }
}

impl Trace {
    /// The indices of the runs that make one program together with the run `chosen`.
    pub fn runs_beside(&self, chosen: usize) -> Vec<usize> {
        let Some(own) = self.runs.get(chosen) else { return Vec::new() };
        let architecture = |run: &Run| run.target.split('-').next().map(String::from);
        let is_of_same_build = |run: &Run| run.target == own.target && run.lto == own.lto;
        let driver = own
            .driver
            .or_else(|| self.runs.iter().filter(|run| is_of_same_build(run)).find_map(|run| run.driver));
        let belongs = |run: &Run| match self.recipe.command {
            Some(_) => {
                architecture(run) == architecture(own) || run.target.is_empty() || own.target.is_empty()
            }
            None if self.recipe.targets.len() <= 1 && self.recipe.lto.is_empty() => true,
            None => is_of_same_build(run) && (run.driver.is_none() || run.driver == driver),
        };
        (0..self.runs.len()).filter(|&index| belongs(&self.runs[index])).collect()
    }

    /// The back end's run that holds or follows `step`; without a step, the only one.
    pub fn back_end_run(&self, step: Option<StepRef<'_>>) -> Result<&Run> {
        let from = step.map_or(0, |step| step.run_index);
        // Dumps have no assembly, but a host's own files may.
        let has_assembly = |run: &Run| run.ir.entities().iter().any(|it| it.kind == EntityKind::Assembly);
        let wants_any = !self.runs.iter().any(has_assembly);
        let suits =
            |run: &Run| run.phase == Phase::Codegen && (wants_any || !run.is_imported() || has_assembly(run));
        let mut found = self.runs.iter().enumerate().skip(from).filter(|(_, run)| suits(run));
        let first = found.next().context("this trace has no back end there: record it with --codegen")?;
        if step.is_none() && found.clone().next().is_some() {
            let choice = |(index, run): (usize, &Run)| {
                format!("--step {}: {}", self.first_step_of(index), run.title())
            };
            let choices: Vec<String> = std::iter::once(first).chain(found).map(choice).collect();
            bail!("this trace has several back ends; choose one:\n  {}", choices.join("\n  "));
        }
        Ok(first.1)
    }
}

impl StepRef<'_> {
    /// `parse`, `a loop of parse (for.cond, depth 1)`, `the SCC of f, g`, `the module`.
    pub fn unit_name(&self) -> String {
        let unit = self.unit();
        let named = unit.functions.iter().take(NAMED_FUNCTIONS).map(|symbol| short_name(symbol));
        let mut names = named.collect::<Vec<_>>().join(", ");
        if unit.functions.len() > NAMED_FUNCTIONS {
            names += &format!(" and {} more", number(unit.functions.len() - NAMED_FUNCTIONS));
        }
        match unit.kind {
            UnitKind::Module => "the module".into(),
            UnitKind::Function | UnitKind::MachineFunction => names,
            UnitKind::Operation => unit.detail.clone(),
            UnitKind::Cgscc => format!("the SCC of {names}"),
            UnitKind::Loop if unit.detail.is_empty() => format!("a loop of {names}"),
            UnitKind::Loop => format!("a loop of {names} ({})", unit.detail),
        }
    }

    /// `instcombine on parse`.
    pub fn title(&self) -> String {
        let node = self.run.pipeline.node(self.node);
        // These say nothing without their parameter.
        let is_generic = ["print", "verify", "require", "invalidate"].contains(&node.name.as_str())
            && node.name == self.pass().name;
        format!("{} on {}", if is_generic { node.text() } else { self.pass().name.clone() }, self.unit_name())
    }

    pub fn instruction_delta(&self) -> i64 {
        i64::from(self.instructions_after) - i64::from(self.instructions_before)
    }

    /// `+1,204`, `-3`, or nothing.
    pub fn delta_text(&self) -> String {
        signed(self.instruction_delta())
    }

    /// Why there is no diff to show, of the whole step or of the functions that were asked for.
    pub fn why_no_diff(&self, for_functions: bool) -> &'static str {
        if let Some(gap) = self.gap() {
            return gap;
        }
        match self.outcome {
            Outcome::Unchanged if self.pass().class == "Free MachineFunction" => {
                "This step only frees the function's machine IR, which the printer has turned into assembly."
            }
            Outcome::Unchanged => "This step changed nothing.",
            Outcome::Skipped => "This step was skipped, so it changed nothing.",
            Outcome::Crashed => "The process ended during this step, so there is no IR after it.",
            Outcome::Changed if for_functions => "This step changed other code, and not this function.",
            Outcome::Changed | Outcome::Unknown => {
                "This step changed the IR, but the text reads the same on both sides."
            }
        }
    }

    /// These functions as LLVM prints them. With none named, the unit's, or the whole module.
    /// Functions that do not exist on that side are left out, and those that have machine IR show
    /// that. This reads the store.
    pub fn text(&self, functions: &[String], side: Side) -> Result<String> {
        self.join_texts(functions, side, |name| self.run.ir.lowest_text(name, &self.versions, side))
    }

    /// As [`Self::text`], but never machine IR.
    pub fn ir_text(&self, functions: &[String], side: Side) -> Result<String> {
        self.join_texts(functions, side, |name| self.function_text(name, side))
    }

    /// The function that the step ran on, or else the one that it changed.
    pub fn only_function(&self) -> Result<&str> {
        let functions =
            if self.unit().functions.len() == 1 { self.given_functions() } else { self.functions() };
        let [only] = functions[..] else {
            anyhow::bail!("step {} is not about one function: name one with --function", self.number)
        };
        Ok(only)
    }

    pub fn ensure_reached(&self, side: Side) -> Result<()> {
        ensure!(
            side == Side::Before || self.outcome != Outcome::Crashed,
            "the process ended during step {}, so there is no IR after it",
            self.number
        );
        Ok(())
    }

    fn join_texts(
        &self,
        functions: &[String],
        side: Side,
        text_of: impl Fn(&str) -> Result<Option<String>>,
    ) -> Result<String> {
        self.ensure_reached(side)?;
        if let Some(text) = self.logged_text(functions, side)? {
            return Ok(text);
        }
        let functions = match functions {
            [] if self.unit().kind == UnitKind::Module => return self.module_text(side),
            [] if self.unit().kind == UnitKind::Operation => {
                return self.run.ir.operation_text(&self.unit().detail, side.moment(&self.versions));
            }
            [] => &self.unit().functions,
            named => named,
        };
        let texts = functions.iter().filter_map(|name| text_of(name).transpose());
        Ok(texts.collect::<Result<Vec<_>>>()?.join("\n"))
    }
}

pub const LOG_LIMITS: &str = "Imported from a log, which has no sites, origins or times.";

pub const LOGGED_REMARKS: &str = "A logged remark's step and function are inferred from its place in the log and \
    its pass's name. A remark that does not tell its kind is listed as an analysis.";
