//! Reads the functions of one trace.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, ensure};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Function, Module, Results, Stage, lasting_name};
use crate::analysis::describe::LOG_LIMITS;
use crate::analysis::failures::Failures;
use crate::analysis::phases::own_objects;
use crate::analysis::verdicts::{Verdict, remarks_of_roles};
use crate::base::job::{Cancelled, Job};
use crate::base::place::resolve;
use crate::ir::demangle::before_promotion;
use crate::ir::function::Body;
use crate::ir::module;
use crate::model::object::Object;
use crate::model::store::{Entity, EntityKind};
use crate::model::trace::light::{FunctionOutcome, Light};
use crate::model::trace::{Phase, Run, Status, Trace};

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Table,
    /// With each function's callees, which takes all the final IR.
    Callees,
}

#[derive(Default)]
pub struct Reading {
    pub modules: Vec<Arc<Module>>,
    pub functions: Vec<Function>,
    /// The time of the steps that ran on no one function.
    pub shared_nanoseconds: u64,
    /// Whether the figures are not those of a whole run, so that a comparison would mislead.
    pub is_partial: bool,
    pub not_covered: Vec<String>,
}

/// Of several targets or kinds of LTO, it takes those of the run `chosen`. `name` is that of the trace in a folder.
pub fn read(trace: &Trace, chosen: usize, name: Option<&str>, detail: Detail, job: &Job) -> Result<Reading> {
    let (runs, mut reading) = (trace.runs_beside(chosen), Reading::default());
    reading.is_partial = trace.log.is_some() || trace.status != Status::Complete;
    let subject = name.unwrap_or("The recording");
    let gaps = [
        trace.log.as_ref().map(|_| LOG_LIMITS.into()),
        (trace.status != Status::Complete)
            .then(|| format!("{subject} is not complete, so its figures may not be final.")),
        trace.runs.iter().any(Run::is_mlir).then(|| match trace.is_only_mlir() {
            true => {
                "For MLIR, sizes count operations, and inlining, loops and checks are not counted.".into()
            }
            false => "The passes of MLIR are left out.".into(),
        }),
        (runs.len() < trace.runs.len())
            .then(|| format!("{subject} has other targets or kinds of LTO, which are left out.")),
    ];
    reading.not_covered.extend(gaps.into_iter().flatten());
    for module in modules(trace, &runs, name)?.into_iter().map(Arc::new) {
        let mut reader = ModuleReader::new(&trace.runs[module.run], &module);
        let shared = match &trace.runs[module.run].light {
            Some(light) => reader.add_outcomes(light, detail)?,
            None => {
                reader.add_verdicts(detail)?;
                reader.add_final_code(detail, job)?;
                module.runs().fold(0, |sum, run| reader.add_times(&trace.runs[run]).saturating_add(sum))
            }
        };
        reading.shared_nanoseconds = reading.shared_nanoseconds.saturating_add(shared);
        reader.add_bytes(trace);
        module.runs().try_for_each(|run| reader.add_frames(&trace.runs[run]))?;
        for sampled in trace.samples.iter().flat_map(|it| &it.functions) {
            if let Some(function) =
                reader.named(&sampled.symbol).filter(|_| module.runs().contains(&sampled.run))
            {
                *function.share.get_or_insert_default() += sampled.share;
            }
        }
        reading.functions.append(&mut reader.functions);
        reading.modules.push(module);
    }
    Ok(reading)
}

fn modules(trace: &Trace, runs: &[usize], name: Option<&str>) -> Result<Vec<Module>> {
    let mut modules: Vec<Module> = Vec::new();
    // Where LLVM takes over, its figures are the final ones.
    for &index in runs.iter().filter(|&&index| !trace.runs[index].is_mlir() || trace.is_only_mlir()) {
        let run = &trace.runs[index];
        let is_before = |module: &&mut Module| {
            run.phase == Phase::Codegen && module.name == run.module && module.back_end.is_none()
        };
        if let Some(module) = modules.iter_mut().rfind(is_before) {
            module.back_end = Some(index);
            continue;
        }
        let version = trace.llvm.as_ref().map(|llvm| llvm.version.clone()).unwrap_or_default();
        modules.push(Module {
            trace: name.map(String::from),
            run: index,
            back_end: None,
            name: run.module.clone(),
            path: resolve(&trace.directory, run.module.split(", cgu ").next().unwrap_or_default()),
            source: source_filename(run)?.unwrap_or_else(|| run.module.clone()),
            phase: run.phase,
            optimiser: (version, run.pipeline_text.clone()),
            is_light: trace.is_light(),
        });
    }
    Ok(modules)
}

fn source_filename(run: &Run) -> Result<Option<String>> {
    let header = run.ir.history(&Entity { kind: EntityKind::Header, name: String::new() });
    if let Some(light) = run.light.as_ref().filter(|_| run.lto.is_some()) {
        return Ok(Some(light.source_filename.clone()));
    }
    if header.lacks_text() || run.lto.is_none() {
        return Ok(None);
    }
    Ok(header.items(u32::MAX)?.iter().find_map(|item| module::source_filename(item)))
}

struct ModuleReader<'a> {
    run: &'a Run,
    functions: Vec<Function>,
    by_symbol: FxHashMap<&'a str, usize>,
}

impl<'a> ModuleReader<'a> {
    fn new(run: &'a Run, module: &Arc<Module>) -> Self {
        let mut reader = Self { run, functions: Vec::new(), by_symbol: FxHashMap::default() };
        let start = run.steps.first().map_or(u32::MAX, |step| step.versions.start);
        for (index, entity) in (0..).zip(run.ir.entities()).filter(|(_, it)| it.kind == EntityKind::Function)
        {
            let history = run.ir.history_at(index);
            if history.versions().any(|(_, version)| version.instructions > 0) {
                reader.by_symbol.insert(&entity.name, reader.functions.len());
                reader.functions.push(Function {
                    stages: vec![Stage { module: Arc::clone(module), symbol: entity.name.clone() }],
                    nanoseconds: 0,
                    instructions_before: history.instructions(start).unwrap_or(0),
                    instructions_after: history.instructions(u32::MAX).unwrap_or(0),
                    bytes: None,
                    share: None,
                    spills: None,
                    frame_bytes: None,
                    results: (!history.lacks_text() && !run.is_imported() && !run.is_mlir())
                        .then(Results::default),
                    inlined_into: BTreeSet::new(),
                    imported_into: BTreeSet::new(),
                });
            }
        }
        reader
    }

    fn named(&mut self, symbol: &str) -> Option<&mut Function> {
        Some(&mut self.functions[*self.by_symbol.get(symbol)?])
    }

    /// The functions of an SCC share its time equally. Returns the time that is no function's.
    fn add_times(&mut self, run: &Run) -> u64 {
        let (mut by_unit, mut shared) = (vec![0_u64; run.units.len()], 0_u64);
        for step in &run.steps {
            by_unit[step.unit as usize] = by_unit[step.unit as usize].saturating_add(step.nanoseconds);
        }
        for (unit, mut left) in run.units.iter().zip(by_unit) {
            for (index, symbol) in unit.functions.iter().enumerate() {
                let share = left / (unit.functions.len() - index) as u64;
                if let Some(function) = self.named(symbol) {
                    (function.nanoseconds, left) = (function.nanoseconds.saturating_add(share), left - share);
                }
            }
            shared = shared.saturating_add(left);
        }
        shared
    }

    fn add_verdicts(&mut self, detail: Detail) -> Result<()> {
        for (_, remark) in remarks_of_roles(self.run)? {
            let verdict = remark.verdict();
            if let Some(Verdict::Inlined(callee)) = verdict
                && let Some(callee) = self.named(callee)
            {
                callee.inlined_into.insert(before_promotion(&remark.function).into());
            }
            let results = self.named(&remark.function).and_then(|it| it.results.as_mut());
            if let Some((results, verdict)) = results.zip(verdict) {
                results.count(verdict, (detail == Detail::Callees).then_some(lasting_name));
            }
        }
        Ok(())
    }

    /// Returns the time that is no function's.
    fn add_outcomes(&mut self, light: &Light, detail: Detail) -> Result<u64> {
        let mut shared = light.nanoseconds;
        for FunctionOutcome { symbol, nanoseconds, instructions_before, mut results, .. } in
            light.functions()?
        {
            for callee in results.inlined.keys() {
                self.named(callee).map(|callee| callee.inlined_into.insert(before_promotion(&symbol).into()));
            }
            for counts in [&mut results.inlined, &mut results.calls] {
                for (callee, times) in
                    std::mem::take(counts).into_iter().filter(|_| detail == Detail::Callees)
                {
                    let count = counts.entry(lasting_name(&callee)).or_default();
                    *count = count.saturating_add(times);
                }
            }
            if let Some(function) = self.named(&symbol) {
                (function.nanoseconds, function.instructions_before) = (nanoseconds, instructions_before);
                (function.results, shared) = (Some(results), shared.saturating_sub(nanoseconds));
            }
        }
        Ok(shared)
    }

    fn add_final_code(&mut self, detail: Detail, job: &Job) -> Result<()> {
        let failures = Failures::of(&self.run.ir)?;
        let may_fail = failures.may_be_in(&self.run.ir);
        if detail == Detail::Table && !may_fail {
            return Ok(());
        }
        for function in self.functions.iter_mut().filter(|function| function.instructions_after > 0) {
            ensure!(!job.is_cancelled(), Cancelled);
            let Some(results) = &mut function.results else { continue };
            let items = self.run.ir.history(&Entity::function(&function.stages[0].symbol)).items(u32::MAX)?;
            results.checks = if may_fail { failures.count(&Body::new(items.iter())) } else { 0 };
            if detail == Detail::Callees {
                results.count_calls(items.iter().map(AsRef::as_ref), lasting_name);
            }
        }
        Ok(())
    }

    fn add_frames(&mut self, run: &Run) -> Result<()> {
        let tells =
            run.passes.iter().map(|pass| ["greedy", "prologepilog"].contains(&&*pass.name)).collect_vec();
        let is_wanted =
            |step: u32| run.steps.get(step as usize).is_some_and(|step| tells[step.pass as usize]);
        for remark in run.log.entries_of(is_wanted)?.into_iter().flat_map(|entry| entry.remarks) {
            let Some(function) = self.named(&remark.function) else { continue };
            let figure = |key: &str| remark.argument(key).and_then(|value| value.parse::<u64>().ok());
            if remark.name == "StackSize" {
                (function.frame_bytes, function.spills) =
                    (figure("NumStackBytes"), function.spills.or(Some(0)));
            } else if remark.name == "SpillReloadCopies" {
                let spills = ["NumSpills", "NumFoldedSpills"].map(figure).into_iter().flatten();
                function.spills = Some(spills.fold(function.spills.unwrap_or(0), u64::saturating_add));
            }
        }
        Ok(())
    }

    fn add_bytes(&mut self, trace: &Trace) {
        let run = self.run;
        let is_made_from_run = |object: &&Object| {
            let modules = object.provenance.iter().flat_map(|made| &made.modules);
            run.phase != Phase::PreLink
                && (trace.recipe.targets.len() <= 1 || object.target.as_ref() == Some(&run.target))
                && (object.lto, object.driver) == (run.lto, run.driver)
                && object.combined_module == run.is_of_combined_module()
                && (object.combined_module || modules.into_iter().any(|module| module.name == run.module))
        };
        let symbols = own_objects(trace)
            .map(|(_, object)| object)
            .filter(is_made_from_run)
            .flat_map(|object| &object.symbols);
        // The number that ThinLTO adds to a symbol is another one in a replay with locations.
        let promoted = self.by_symbol.iter().filter(|(symbol, _)| before_promotion(symbol) != **symbol);
        let promoted: FxHashMap<&str, usize> =
            promoted.map(|(symbol, index)| (before_promotion(symbol), *index)).collect();
        for symbol in symbols.filter(|symbol| symbol.defined) {
            let index = self.by_symbol.get(&*symbol.name).or(promoted.get(before_promotion(&symbol.name)));
            index.into_iter().for_each(|&index| self.functions[index].bytes = Some(symbol.size));
        }
    }
}
