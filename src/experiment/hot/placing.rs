//! Puts the samples of linked files on the recorded functions and instructions.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use super::disassembly::disassemble;
use super::keeping::{Keeper, Name, Update, WORTH_RETAKING};
use super::{Placed, check_count};
use crate::analysis::phases::own_objects;
use crate::base::cores;
use crate::base::job::Job;
use crate::base::text::{list_some, percent};
use crate::elf::code::{Code, LinkedFunction};
use crate::ir::assembly::linked::{Pairing, disassembled};
use crate::ir::demangle::{before_promotion, brief_name};
use crate::model::store::{Entity, EntityKind};
use crate::model::trace::samples::{Outside, SampledFunction, Samples};
use crate::model::trace::{Phase, Trace};
use crate::project::Runs;
use crate::record::folder::versions::change_since;
use crate::record::samples::{Profile, SampledFile};

/// A linker rewrites a few instructions, and rustc orders a few otherwise with line tables.
const LEAST_AGREEMENT: f64 = 0.85;
/// A larger share in functions that differ means another build, and not a namesake in some library.
const MOST_DIFFERING: f64 = 0.05;
const NAMED_OUTSIDE: usize = 20;
const RECORD_AGAIN: &str = "Record the build that made it, from clean";

/// A function of a linked file that has samples.
struct Sampled<'a> {
    file: &'a Path,
    linked: &'a LinkedFunction,
    share: f64,
    /// By address.
    shares: Vec<(u64, f64)>,
}

/// A function at the end of a run.
#[derive(Clone)]
struct Definition {
    run: usize,
    symbol: String,
    phase: Phase,
    /// Of its objects' symbols of that name. Empty if unknown, or if a linker may shorten the code.
    sizes: Vec<u64>,
}

impl Definition {
    fn has_size_of(&self, linked: &LinkedFunction) -> bool {
        self.sizes.is_empty() || self.sizes.contains(&(linked.addresses.end - linked.addresses.start))
    }
}

/// By their names before ThinLTO's promotion. Those of the last phase come first.
fn definitions(trace: &Trace) -> HashMap<String, Vec<Definition>> {
    let symbols = own_objects(trace).flat_map(|(_, object)| &object.symbols).filter(|symbol| symbol.defined);
    let sizes = symbols.map(|symbol| (before_promotion(&symbol.name), symbol.size)).into_group_map();
    let mut all = HashMap::<String, Vec<Definition>>::new();
    for (index, run) in trace.runs.iter().enumerate().sorted_by_key(|(_, run)| std::cmp::Reverse(run.phase)) {
        let is_relaxed = ["riscv", "loongarch"].iter().any(|start| run.target.starts_with(start));
        let has_body =
            |symbol: &&str| run.ir.history(&Entity::function(symbol)).instructions(u32::MAX) > Some(0);
        for symbol in run.ir.function_symbols().filter(has_body) {
            let sizes =
                sizes.get(before_promotion(symbol)).filter(|_| !is_relaxed).cloned().unwrap_or_default();
            let known = all.entry(before_promotion(symbol).into()).or_default();
            if known.first().is_none_or(|first| first.phase == run.phase) {
                known.push(Definition { run: index, symbol: symbol.into(), phase: run.phase, sizes });
            }
        }
    }
    all
}

fn defining<'a>(
    all: &'a HashMap<String, Vec<Definition>>,
    linked: &LinkedFunction,
) -> impl Iterator<Item = &'a Definition> {
    linked.symbols.iter().filter_map(|symbol| all.get(before_promotion(symbol))).flatten()
}

/// `origin` names the program or the profile.
pub(super) fn place(runs: &Runs, profile: &Profile, origin: &str, agrees: bool, job: &Job) -> Result<Placed> {
    let mut not_covered: Vec<String> =
        profile.not_covered.iter().cloned().chain(check_count(profile)?).collect();
    let files = profile.files.iter().filter(|file| !file.weights.is_empty());
    let files = files.map(|file| (file, code_of(file, profile))).collect_vec();
    let total: f64 = profile.files.iter().flat_map(|file| file.weights.values()).sum();
    ensure!(total > 0.0, "its samples have no weight");
    let sampled = files
        .iter()
        .filter_map(|(file, code)| Some(functions_in(file, code.as_ref().ok()?, total)))
        .flatten()
        .collect_vec();

    let answers = runs.ask_outcomes(job, |trace, name| {
        let all = definitions(trace);
        let best = |it: &Sampled| {
            defining(&all, it.linked)
                .map(|own| (own.phase == Phase::PreLink, !own.has_size_of(it.linked)))
                .min()
        };
        let found =
            sampled.iter().enumerate().filter_map(|(index, it)| Some((index, best(it)?))).collect_vec();
        Ok((name.map(String::from), trace.samples.is_some(), found))
    })?;
    not_covered.extend(answers.not_covered);
    // Many files may have one inline function. The hottest of them has to be recorded again anyway.
    let mut homes = HashMap::<usize, ((bool, bool), f64, &Name)>::new();
    for (name, _, found) in &answers.all {
        let share: f64 = found.iter().map(|(index, _)| sampled[*index].share).sum();
        for &(index, faults) in found {
            if homes.get(&index).is_none_or(|known| (faults, -share) < (known.0, -known.1)) {
                homes.insert(index, (faults, share, name));
            }
        }
    }
    let by_trace = homes
        .into_iter()
        .map(|(index, (.., name))| (name, index))
        .sorted()
        .into_group_map()
        .into_iter()
        .sorted()
        .collect_vec();
    let keeper = Keeper::new(runs, agrees, job);
    let of_trace = |_, (name, indices): &(&Name, Vec<usize>)| {
        place_in(
            &*runs.trace_as_recorded(name.as_deref())?,
            &indices.iter().map(|&index| &sampled[index]).collect_vec(),
            &keeper,
        )
    };
    let outcomes: Vec<_> = cores::map(&by_trace, Result::is_err, of_trace).into_iter().try_collect()?;

    let (mut updates, mut is_placed, mut differing) =
        (BTreeMap::new(), vec![false; sampled.len()], Vec::new());
    for ((name, indices), (update, reasons)) in by_trace.iter().zip(outcomes) {
        for (&index, reason) in indices.iter().zip(reasons) {
            is_placed[index] = reason.is_none();
            differing.extend(reason.map(|reason| (&sampled[index], reason)));
        }
        updates.insert((*name).clone(), update);
    }
    let placed = || sampled.iter().zip(&is_placed).filter(|it| *it.1).map(|it| it.0);
    let programs = placed().map(|it| it.file.to_path_buf()).unique().collect_vec();
    differing.retain(|(it, _)| programs.is_empty() || programs.iter().any(|path| path == it.file));
    differing.sort_by(|a, b| b.0.share.total_cmp(&a.0.share));
    let lost: f64 = differing.iter().map(|(it, _)| it.share).sum();
    if let Some((worst, reason)) = differing.first().filter(|_| !programs.is_empty() || lost > MOST_DIFFERING)
    {
        ensure!(
            lost <= MOST_DIFFERING,
            "{} is not the recorded build: {reason}. {RECORD_AGAIN}",
            worst.file.display()
        );
        let names =
            differing.iter().map(|(it, _)| format!("`{}`", brief_name(&it.linked.symbols[0]))).collect_vec();
        not_covered.push(format!(
            "The code of {} is not as recorded, so its {} counts as outside.",
            list_some(&names, 3),
            percent(lost)
        ));
    }
    if programs.is_empty() {
        bail!("no sample is in recorded code: {}", why_none(&files));
    }
    let outside = outside(&files, sampled.iter().zip(&is_placed), total);
    let whole = Samples { origin: origin.into(), count: Some(profile.count), functions: Vec::new(), outside };
    let stale = answers.all.iter().filter(|it| it.1).map(|it| it.0.clone()).collect();
    let (runs, retaken, gaps) = keeper.keep(updates, stale, &whole)?;
    Ok(Placed { runs, programs, retaken, not_covered: [not_covered, gaps].concat() })
}

/// An error says why the file on disk tells nothing of the samples.
fn code_of(file: &SampledFile, profile: &Profile) -> Result<Code> {
    let code = Code::read(&file.path)?;
    let is_same = match (&file.build_id, &code.build_id) {
        // perf pads a short id with zeros, and the crate trims them.
        (Some(then), Some(now)) => then.iter().zip(now).all(|(a, b)| a == b),
        _ => profile.written.is_none_or(|written| {
            file.path.metadata().and_then(|it| it.modified()).is_ok_and(|time| time <= written)
        }),
    };
    ensure!(is_same, "it has changed since the profile was taken");
    Ok(code)
}

fn functions_in<'a>(file: &'a SampledFile, code: &'a Code, total: f64) -> Vec<Sampled<'a>> {
    let placed = file.weights.iter().filter_map(|(&offset, weight)| {
        code.function_at(offset).map(|(function, address)| (function, (address, weight / total)))
    });
    let function = |(index, shares): (usize, Vec<(u64, f64)>)| Sampled {
        file: &file.path,
        linked: &code.functions[index],
        share: shares.iter().map(|(_, share)| share).sum(),
        shares,
    };
    placed.into_group_map().into_iter().sorted_by_key(|(index, _)| *index).map(function).collect()
}

/// Also tells for each function why it is not the trace's, if it is not.
fn place_in(old: &Trace, functions: &[&Sampled], keeper: &Keeper) -> Result<(Update, Vec<Option<String>>)> {
    let change = change_since(old);
    let (before, mut update) = (definitions(old), Update::default());
    let has_size = |it: &Sampled| defining(&before, it.linked).any(|own| own.has_size_of(it.linked));
    let is_unlinked =
        functions.iter().flat_map(|it| defining(&before, it.linked)).all(|it| it.phase == Phase::PreLink);
    if functions.iter().map(|it| it.share).sum::<f64>() >= WORTH_RETAKING {
        match keeper.complete(old) {
            Ok(new) => update.retaken = new,
            Err(error) => update.gap = Some(format!("{error:#}")),
        }
    }
    let trace = update.retaken.as_ref().unwrap_or(old);
    let has_back_end = trace.runs.iter().any(|run| run.phase == Phase::Codegen) && !trace.recipe.no_ir;
    if is_unlinked && !has_back_end {
        update.gap = Some("its code is made in an LTO link, which was not recorded".into());
    }
    let mut printed = HashMap::new();
    for (file, functions) in functions.iter().filter(|_| has_back_end).into_group_map_by(|it| it.file) {
        printed.insert(
            file,
            disassemble(trace, file, functions.iter().flat_map(|it| &it.linked.symbols), keeper.job)?,
        );
    }
    let read: HashMap<_, _> = printed.iter().map(|(file, text)| (*file, disassembled(text))).collect();
    let (after, mut reasons) = (definitions(trace), Vec::new());
    for &function in functions {
        let (all, addresses) =
            (read.get(function.file).map_or(&[][..], |all| all), &function.linked.addresses);
        let linked = &all[all.partition_point(|it| it.0 < addresses.start)
            ..all.partition_point(|it| it.0 < addresses.end)];
        let mut candidates = Vec::new();
        for definition in defining(&after, function.linked) {
            let entity = Entity { kind: EntityKind::Assembly, name: definition.symbol.clone() };
            let history = trace.runs[definition.run].ir.history(&entity);
            let lines = if history.lacks_text() { Default::default() } else { history.items(u32::MAX)? };
            let pairing = (!lines.is_empty()).then(|| Pairing::new(lines.iter().map(|line| &**line), linked));
            candidates.push((
                pairing
                    .as_ref()
                    .map_or(f64::from(u8::from(definition.has_size_of(function.linked))), |it| it.agreement),
                definition,
                pairing,
            ));
        }
        let best = candidates.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
        let is_same = |it: &(f64, _, _)| {
            it.0 == 1.0 || it.0 >= LEAST_AGREEMENT && change.is_none() && has_size(function)
        };
        let Some((_, definition, pairing)) = best.filter(is_same) else {
            let cause = change.as_ref().map(|change| format!(", and {}", change.text())).unwrap_or_default();
            reasons.push(Some(format!(
                "its `{}` has other code than that of {}{cause}",
                brief_name(&function.linked.symbols[0]),
                old.title()
            )));
            continue;
        };
        let on_lines = function
            .shares
            .iter()
            .filter_map(|(address, share)| Some((pairing.as_ref()?.line_at(*address)?, *share as f32)));
        let instructions =
            on_lines.into_grouping_map().sum().into_iter().sorted_by_key(|(line, _)| *line).collect();
        let (run, symbol) = (definition.run, definition.symbol.clone());
        update.functions.push(SampledFunction {
            run,
            symbol,
            share: function.share,
            instructions,
            lines: Vec::new(),
        });
        reasons.push(None);
    }
    Ok((update, reasons))
}

fn weight_of(file: &SampledFile) -> f64 {
    file.weights.values().sum()
}

fn why_none(files: &[(&SampledFile, Result<Code>)]) -> String {
    let is_system = |file: &SampledFile| {
        !file.path.is_absolute() || ["/usr/lib", "/lib"].iter().any(|it| file.path.starts_with(it))
    };
    let by_weight = files.iter().sorted_by(|a, b| weight_of(b.0).total_cmp(&weight_of(a.0)));
    let Some((file, code)) = by_weight.min_by_key(|(file, _)| is_system(file)) else {
        return "it has none".into();
    };
    let path = file.path.display();
    match code {
        Err(error) => format!("the samples are in {path}, and {error:#}"),
        Ok(code) if code.is_stripped => format!(
            "the samples are in {path}, which is stripped. If it is the recorded program, link it without -s, or with `strip = \"debuginfo\"` in Cargo.toml"
        ),
        Ok(_) => {
            format!("{path} is not the recorded build, since no trace has its functions. {RECORD_AGAIN}")
        }
    }
}

fn outside<'a>(
    files: &[(&SampledFile, Result<Code>)],
    sampled: impl Iterator<Item = (&'a Sampled<'a>, &'a bool)>,
    total: f64,
) -> Vec<Outside> {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let mut rest: HashMap<&Path, f64> =
        files.iter().map(|(file, _)| (&*file.path, weight_of(file) / total)).collect();
    let mut all = Vec::new();
    for (function, &is_placed) in sampled.sorted_by(|a, b| b.0.share.total_cmp(&a.0.share)) {
        if is_placed || all.len() < NAMED_OUTSIDE {
            *rest.entry(function.file).or_default() -= function.share;
            let symbol = function.linked.symbols.iter().min_by_key(|it| it.len()).cloned();
            all.extend((!is_placed).then(|| Outside {
                file: name(function.file),
                function: symbol,
                share: function.share,
            }));
        }
    }
    all.extend(rest.into_iter().filter(|it| it.1 > 1e-9).map(|(path, share)| Outside {
        file: name(path),
        function: None,
        share,
    }));
    all.sort_by(|a, b| b.share.total_cmp(&a.share).then_with(|| a.file.cmp(&b.file)));
    all
}
