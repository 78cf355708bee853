//! What the command line and the window say about a comparison.

use super::{Basis, Comparison, Difference, count_names};
use crate::base::text::{count, list, list_some, number};
use crate::ir::demangle::short_name;
use crate::model::store::{Entity, EntityKind};
use crate::model::trace::{Linkage, Outcome, Status, Trace};

const PIPELINE_COLUMNS: usize = 80;

pub const SIDES: [&str; 2] = ["left", "right"];
const NAMED_INPUTS: usize = 4;

/// `default<O2> with tally, LLVM 22.1.8, loops.ll, x86_64, compile`.
pub fn run_name(trace: &Trace, run: usize) -> String {
    let run = &trace.runs[run];
    let plugins = trace.plugins.iter().filter(|plugin| plugin.loaded && plugin.linkage != Linkage::Static);
    let plugins: Vec<&str> = plugins.map(|plugin| plugin.name.as_str()).collect();
    let with = if plugins.is_empty() { String::new() } else { format!(" with {}", list(plugins)) };
    let llvm = trace.llvm.as_ref().map(|llvm| format!(", LLVM {}", llvm.version)).unwrap_or_default();
    let cut = if run.pipeline_text.chars().count() > PIPELINE_COLUMNS { "…" } else { "" };
    format!("{:.PIPELINE_COLUMNS$}{cut}{with}{llvm}, {}", run.pipeline_text, run.title())
}

pub fn entity_name(entity: &Entity) -> String {
    match entity.kind {
        EntityKind::Function | EntityKind::Loop => short_name(&entity.name).into(),
        EntityKind::Operation if entity.name.is_empty() => "the module".into(),
        EntityKind::Global | EntityKind::Operation => format!("@{}", entity.name),
        EntityKind::MachineFunction => format!("the machine IR of {}", short_name(&entity.name)),
        EntityKind::Assembly => format!("the assembly of {}", short_name(&entity.name)),
        EntityKind::Header => "the module's header".into(),
        EntityKind::Types => "the types".into(),
        EntityKind::Comdats => "the comdats".into(),
        EntityKind::Attributes => "the attribute groups".into(),
        EntityKind::NamedMetadata | EntityKind::Metadata => "the module's metadata".into(),
        EntityKind::Order => "the order of the symbols".into(),
    }
}

impl Comparison {
    /// What limits the comparison.
    pub fn notes(&self, traces: [&Trace; 2]) -> Vec<String> {
        let mut notes = Vec::new();
        if !self.inputs.is_empty() {
            let names: Vec<String> = self.inputs.iter().map(entity_name).collect();
            notes.push(format!("The inputs already differ, in {}.", list_some(&names, NAMED_INPUTS)));
        }
        if self.without_ir > 0 {
            notes.push(format!(
                "No IR was recorded for {} of {}: only outcomes and instruction counts are compared there.",
                number(self.without_ir),
                count(self.functions, "function")
            ));
        }
        for (trace, side) in traces.iter().zip(SIDES) {
            if trace.status != Status::Complete {
                notes.push(format!("The {side} recording is not complete."));
            }
            if trace.log.is_some() {
                notes.push(format!(
                    "The {side} trace is from a log: a step whose outcome is unknown is not compared."
                ));
            }
        }
        notes
    }

    /// The verdict on the IR.
    pub fn summary(&self) -> String {
        let Some(first) = self.differences.first() else {
            return match (self.inputs.is_empty(), self.without_ir) {
                (false, _) => "No step was found that sets them further apart.",
                (true, 0) if self.is_narrowed => "The function's IR is the same after every step.",
                (true, 0) => "The IR is the same after every step.",
                (true, _) => "No step was found after which they differ.",
            }
            .into();
        };
        let lead = if self.inputs.is_empty() {
            "The IR first differs"
        } else {
            "Beyond the inputs, the IR first differs"
        };
        if self.is_narrowed {
            return format!("{lead} in {} here.", entity_name(&first.entity));
        }
        let differing = self.differences.iter().filter(|difference| difference.is_definition);
        let differing = count_names(differing.map(|difference| &difference.entity));
        let verb = if differing == 1 { "differs" } else { "differ" };
        let (name, all) = (entity_name(&first.entity), count(self.functions, "function"));
        format!("{lead} in {name}; {} of {all} {verb} after some step.", number(differing))
    }
}

impl Difference {
    /// The side whose step most likely made the difference.
    pub fn leading_side(&self, traces: [&Trace; 2]) -> usize {
        let acts = |step: u32| {
            traces[1]
                .step(step)
                .is_some_and(|step| matches!(step.outcome, Outcome::Changed | Outcome::Crashed))
        };
        self.only_on.unwrap_or(self.steps[1].is_some_and(acts).into())
    }

    /// `step 412: tally on dot, changed; only this side has it`.
    pub fn step_text(&self, traces: [&Trace; 2], side: usize) -> String {
        let Some(step) = self.steps[side].and_then(|number| traces[side].step(number)) else {
            return "no step on it".into();
        };
        let role = match self.only_on {
            None => step.outcome.name().into(),
            Some(only) if only == side => format!("{}, on this side only", step.outcome.name()),
            Some(_) => "the nearest step".to_owned(),
        };
        format!("step {}: {} ({role})", step.number, step.title())
    }

    pub fn caveat(&self) -> Option<String> {
        (self.basis != Basis::Text).then(|| {
            format!("For {}, the comparison is of {}.", entity_name(&self.entity), self.basis.description())
        })
    }
}
