//! Sorts a run's remarks by what they are evidence for, and puts each on the user's line.

use std::sync::Arc;

use anyhow::{Result, ensure};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::note::{Kind, Note};
use super::reader::Reader;
use super::run::Chosen;
use crate::analysis::locations::{Location, Locations};
use crate::analysis::verdicts::Verdict;
use crate::base::job::{Cancelled, Job};
use crate::base::text::count;
use crate::ir::demangle::{brief_name, with_brief_names};
use crate::ir::instruction::{Instruction, Opcode};
use crate::ir::side::Side;
use crate::model::pipeline::UnitKind;
use crate::model::store::BodyBlock;
use crate::model::trace::log::{AssemblyLocation, Remark, RemarkKind};
use crate::model::trace::{StepRef, Unit};

/// A line's story tells these from the IR.
const OBSERVED: [&str; 3] = ["Hoisted", "InstSunk", "LoadElim"];
const COSTLY_SPILLS: f64 = 64.0;
const LIBRARY_PREFIXES: [&str; 7] =
    ["std::", "__gnu_cxx::", "core::", "alloc::", "<core::", "<alloc::", "<std::"];

#[derive(Default)]
pub struct Remarks<'a> {
    /// In order. None of the lists is empty.
    pub of_vectoriser: Vec<(StepRef<'a>, Vec<Remark>)>,
    /// The inliner's last word on a call, by caller, callee and location.
    refusals: FxHashMap<(String, String, String), (StepRef<'a>, Remark)>,
    /// By function, the blocks in which straight-line code was vectorised.
    pub with_vectors: FxHashMap<String, Vec<String>>,
    /// By the index of the step that wrote the assembly.
    pub assembly_locations: FxHashMap<u32, Vec<AssemblyLocation>>,
    /// Their files are known by name only once the IR has been read.
    unplaced: Vec<(StepRef<'a>, Remark)>,
}

impl<'a> Remarks<'a> {
    pub fn read(reader: &mut Reader<'a>, chosen: &Chosen, job: &Job) -> Result<Self> {
        let (run, mut remarks) = (reader.run, Self::default());
        let is_chosen = |unit: &Unit| {
            unit.kind == UnitKind::Module
                || unit.functions.iter().any(|name| chosen.contains_key(name.as_str()))
        };
        let units: Vec<bool> = run.units.iter().map(is_chosen).collect();
        for (page, (first, last, _)) in run.log.pages.iter().enumerate() {
            ensure!(!job.is_cancelled(), Cancelled);
            let mut steps = run.steps.iter().take(*last as usize + 1).skip(*first as usize);
            if chosen.is_empty() || !steps.any(|step| units[step.unit as usize]) {
                continue;
            }
            for mut entry in run.log.page(page)? {
                let Some(step) = reader.step(Some(entry.step)) else { continue };
                if !entry.assembly_locations.is_empty() {
                    remarks.assembly_locations.insert(entry.step, entry.assembly_locations);
                }
                entry.remarks.retain(|remark| chosen.contains_key(remark.function.as_str()));
                if step.pass().class == "LoopVectorizePass" && !entry.remarks.is_empty() {
                    remarks.of_vectoriser.push((step, entry.remarks));
                    continue;
                }
                entry.remarks.into_iter().try_for_each(|remark| remarks.sort(step, remark, reader))?;
            }
        }
        Ok(remarks)
    }

    fn sort(&mut self, step: StepRef<'a>, mut remark: Remark, reader: &mut Reader) -> Result<()> {
        if remark.verdict() == Some(Verdict::SlpVectorized) {
            place_at_new_phi(step, &mut remark)?;
            self.with_vectors.entry(remark.function.clone()).or_default().push(remark.block.clone());
        }
        if let Some(Verdict::NotInlined(callee)) = remark.verdict() {
            let call = (remark.function.clone(), callee.into(), remark.location.clone());
            self.refusals.insert(call, (step, remark));
        } else if remark.location_node.is_some() {
            add(reader, step, &remark)?;
        } else if reader.scope.line.is_none_or(|line| place_in(&remark).is_some_and(|place| place.1 == line))
        {
            self.unplaced.push((step, remark));
        }
        Ok(())
    }

    pub fn refusal(&self, caller: &str, callee: &str, at: &Location) -> Option<&(StepRef<'a>, Remark)> {
        self.refusals.get(&(caller.into(), callee.into(), at.spelled()))
    }

    pub fn add_others(&self, reader: &mut Reader) -> Result<()> {
        self.unplaced.iter().try_for_each(|(step, remark)| add(reader, *step, remark))
    }
}

/// A phi has no location, so a remark on vectorised phis gets that of their block's vector code.
fn place_at_new_phi(step: StepRef, remark: &mut Remark) -> Result<()> {
    if !remark.location.is_empty() {
        return Ok(());
    }
    let [before, after] =
        Side::BOTH.map(|side| step.run.ir.blocks_of(&remark.function, &step.versions, side));
    let is_vector_phi = |line: Instruction| line.opcode() == Opcode::Phi && line.has_vectors();
    let has_vectors =
        |block: &BodyBlock| block.lines.iter().any(|line| is_vector_phi(Instruction(&line.lasting)));
    let old: Vec<String> = before?.into_iter().filter(has_vectors).map(|block| block.key).collect();
    if let Some(block) = after?.into_iter().find(|block| has_vectors(block) && !old.contains(&block.key)) {
        let vector_code = block.lines.iter().rev().filter(|line| Instruction(&line.lasting).has_vectors());
        remark.location_node = vector_code.into_iter().find_map(|line| Instruction(&line.lasting).location());
        remark.block = block.key;
    }
    Ok(())
}

/// The file's name, the line and the column.
fn place_in(remark: &Remark) -> Option<(&str, u32, u32)> {
    let mut parts = remark.location.rsplitn(3, ':');
    let (column, line) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    Some((parts.next()?, line, column))
}

/// With its chain, if the probe found that.
pub fn locate(remark: &Remark, locations: &mut Locations) -> Result<Option<Arc<Location>>> {
    if let Some(node) = remark.location_node {
        return locations.numbered(node);
    }
    let place =
        place_in(remark).and_then(|(name, line, column)| Some((locations.file_named(name)?, line, column)));
    let function = brief_name(&remark.function).into();
    Ok(place.map(|(file, line, column)| {
        Arc::new(Location { file, line, column, function, ..Location::default() })
    }))
}

/// `hot.cpp:20:7`, for a remark that itself points into inlined code of a library.
pub fn users_line(remark: &Remark, locations: &mut Locations) -> Result<Option<String>> {
    let location = remark.location_node.map(|node| locations.numbered(node)).transpose()?.flatten();
    Ok(location.filter(|at| !at.file.is_own).and_then(|at| at.own().map(Location::spelled)))
}

pub fn is_of_library(symbol: &str) -> bool {
    let name = brief_name(symbol);
    LIBRARY_PREFIXES.iter().any(|start| name.starts_with(start))
}

/// LLVM's words as a sentence.
pub fn sentence(words: &str) -> String {
    let words =
        with_brief_names(&words.trim().lines().map(|line| line.trim_end_matches(['.', ';'])).join(". "));
    let mut characters = words.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).chain(['.']).collect()
}

/// The sentence, and how often LLVM expects those instructions to run for each call of the function.
fn spills(remark: &Remark) -> Option<(String, f64)> {
    let sum = |keys: [&str; 2]| {
        keys.iter().filter_map(|key| remark.argument(key)?.parse::<f64>().ok()).sum::<f64>()
    };
    let [stores, loads] = [["NumSpills", "NumFoldedSpills"], ["NumReloads", "NumFoldedReloads"]].map(sum);
    let cost = sum(["TotalSpillsCost", "TotalFoldedSpillsCost"])
        + sum(["TotalReloadsCost", "TotalFoldedReloadsCost"]);
    let (stores, loads) = (count(stores as u64, "spill"), count(loads as u64, "reload"));
    let said = format!(
        "The loop has {stores} and {loads}: it keeps more values, or more across its calls, than the registers hold."
    );
    (cost > 0.0).then_some((said, cost))
}

fn add(reader: &mut Reader, step: StepRef, remark: &Remark) -> Result<()> {
    let is_told = |at: &Arc<Location>| {
        at.own().is_some_and(|own| reader.scope.has(own)) && !OBSERVED.contains(&&*remark.name)
    };
    let location = locate(remark, &mut reader.locations)?;
    let Some(at) = location.filter(is_told) else { return Ok(()) };
    let is_done = remark.kind == RemarkKind::Passed;
    let (mut message, mut details, mut subject) = (sentence(&remark.message), Vec::new(), String::new());
    let (kind, minor) = match &*remark.pass {
        _ if let Some(Verdict::Inlined(callee)) = remark.verdict() => {
            subject = callee.into();
            let (is_minor, callee) = (!at.file.is_own || is_of_library(callee), brief_name(callee));
            let said = std::mem::replace(&mut message, format!("`{callee}` was inlined."));
            details.push(format!(
                "LLVM: {}.",
                said.split(" at callsite ").next().unwrap_or_default().trim_end_matches('.')
            ));
            (Kind::Inlined, is_minor)
        }
        "regalloc"
            if remark.name == "LoopSpillReloadCopies"
                && let Some((said, cost)) = spills(remark) =>
        {
            details.push(format!("LLVM: {}", std::mem::replace(&mut message, said)));
            (Kind::Spills, cost < COSTLY_SPILLS)
        }
        "loop-unroll" | "loop-unroll-and-jam" if is_done => (Kind::Unrolled, false),
        "slp-vectorizer" if is_done => (Kind::Vectorized, false),
        "loop-delete" if is_done => (Kind::Removed, false),
        "loop-idiom" | "loop-interchange" | "loop-distribute" | "tailcallelim" if is_done => {
            (Kind::Remark, false)
        }
        _ => (Kind::Remark, true),
    };
    let inferred = remark.ambiguous && !at.file.is_own;
    let note = Note::new(kind, &at, &remark.function, message);
    reader.add(
        note.map(|note| Note { minor, inferred, details, subject, in_loop: kind == Kind::Spills, ..note }),
        Some(step),
    );
    Ok(())
}
