//! Puts a PGO profile on the recorded functions and lines. Only the compiler knows what each counter stands for, so it
//! compiles the hot files with the profile.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::Placed;
use super::keeping::{Keeper, Name, Update, WORTH_RETAKING};
use crate::analysis::language::Language;
use crate::analysis::locations::Locations;
use crate::analysis::source::counted_line;
use crate::base::cores;
use crate::base::job::Job;
use crate::ir::function::Body;
use crate::ir::instruction::Instruction;
use crate::ir::metadata::Node;
use crate::llvm::toolchain::invocation::Invocation;
use crate::llvm::trust;
use crate::model::store::Entity;
use crate::model::trace::samples::{CountedLine, Outside, SampledFunction, Samples};
use crate::model::trace::{Phase, Run, Trace};
use crate::project::Runs;

/// By symbol: the instructions that ran on each line.
type Counts = BTreeMap<String, Vec<CountedLine>>;

pub(super) fn place(runs: &Runs, path: &Path, agrees: bool, job: &Job) -> Result<Placed> {
    let path = &std::path::absolute(path)?;
    ensure!(path.is_file(), "there is no file {}", path.display());
    let name_of =
        |trace: &Trace, name: Option<&str>| Ok(trace.llvm.is_some().then(|| name.map(String::from)));
    let first =
        runs.ask_outcomes(job, name_of)?.all.into_iter().flatten().next().context("no trace has any code")?;
    let sums = sums_of_counters(&*runs.trace_as_recorded(first.as_deref())?, path, job)?;
    let total: f64 = sums.values().sum();
    let answers = runs.ask_outcomes(job, |trace, name| {
        let compiles = trace.runs.iter().filter(|run| run.phase <= Phase::PreLink);
        let symbols = compiles.flat_map(|run| run.ir.function_symbols().filter(|it| ever_defines(run, it)));
        let counted = symbols.filter(|symbol| sums.contains_key(*symbol)).map(String::from).collect_vec();
        Ok((name.map(String::from), trace.samples.is_some(), counted, !trace.links.is_empty()))
    })?;
    // An inline function is in many files, and counts once.
    let sum = |symbols: &[String]| symbols.iter().map(|symbol| sums[symbol]).sum::<f64>();
    let hottest = answers.all.iter().sorted_by(|a, b| sum(&b.2).total_cmp(&sum(&a.2)));
    let homes = hottest.flat_map(|(name, _, symbols, _)| symbols.iter().map(move |it| (name, it.clone())));
    let mut by_trace = homes.unique_by(|it| it.1.clone()).into_group_map().into_iter().sorted().collect_vec();
    by_trace.retain(|(_, symbols)| sum(symbols) / total >= WORTH_RETAKING);
    ensure!(
        !by_trace.is_empty(),
        "{} is not a profile of the recorded code: no trace has its functions",
        path.display()
    );
    let covered: f64 = by_trace.iter().map(|(_, symbols)| sum(symbols) / total).sum();

    let keeper = Keeper::new(runs, agrees, job);
    let of_trace = |_, (name, _): &(&Name, Vec<String>)| {
        let trace = runs.trace_as_recorded(name.as_deref())?;
        let language =
            if trace.commands.iter().flat_map(|it| &it.arguments).any(|word| word.ends_with("rustc")) {
                Language::Rust
            } else {
                Language::C
            };
        let flags = [language.table().use_profile.replace("{}", &path.to_string_lossy())];
        let counts = count_lines(
            &keeper.retaker.retake(&trace, false, &flags).context("the compiler has to read the profile")?,
        )?;
        Ok((keeper.complete(&trace)?, trace, counts))
    };
    let outcomes: Vec<(Option<Trace>, _, Counts)> =
        cores::map(&by_trace, Result::is_err, of_trace).into_iter().collect::<Result<_>>()?;
    let mut seen = std::collections::HashSet::new();
    let mut updates = BTreeMap::new();
    for ((name, _), (retaken, old, counts)) in by_trace.iter().zip(outcomes) {
        let trace = retaken.as_ref().unwrap_or(&old);
        let function = |(symbol, lines): (String, Vec<CountedLine>)| {
            let run = trace.runs.iter().rposition(|run| ever_defines(run, &symbol))?;
            let share = lines.iter().map(|it| it.share).sum();
            let is_new = seen.insert((symbol.clone(), lines.first()?.path.clone()));
            is_new.then_some(SampledFunction { run, symbol, share, instructions: Vec::new(), lines })
        };
        let functions = counts.into_iter().filter_map(function).collect();
        updates.insert((*name).clone(), Update { retaken, functions, gap: None });
    }
    let instructions: f64 = updates.values().flat_map(|it| &it.functions).map(|it| it.share).sum();
    ensure!(
        instructions > 0.0,
        "the compiler finds no use for {}: it is of other source, flags or compiler than the recording",
        path.display()
    );
    for function in updates.values_mut().flat_map(|it| &mut it.functions) {
        function.share *= covered / instructions;
        function.lines.iter_mut().for_each(|line| line.share *= covered / instructions);
    }
    // What LLVM missed is in the link.
    for (name, ..) in answers.all.iter().filter(|it| it.3 && !by_trace.iter().any(|(name, _)| **name == it.0))
    {
        let retaken = keeper.complete(&*runs.trace_as_recorded(name.as_deref())?).ok().flatten();
        updates.insert(name.clone(), Update { retaken, ..Update::default() });
    }
    let rest = Outside { file: "other files".into(), function: None, share: 1.0 - covered };
    let origin = path.file_name().unwrap_or_default().to_string_lossy().into();
    let whole = Samples {
        origin,
        count: None,
        functions: Vec::new(),
        outside: Vec::from_iter(Some(rest).filter(|it| it.share > 1e-6)),
    };
    let stale = answers.all.iter().filter(|it| it.1).map(|it| it.0.clone()).collect();
    let (runs, retaken, _) = keeper.keep(updates, stale, &whole)?;
    Ok(Placed { runs, programs: Vec::new(), retaken, not_covered: answers.not_covered })
}

fn ever_defines(run: &Run, symbol: &str) -> bool {
    run.ir.history(&Entity::function(symbol)).versions().any(|(_, version)| version.instructions > 0)
}

/// By symbol, for those that ran. The user's own LLVM reads each version of the format that it writes.
fn sums_of_counters(trace: &Trace, path: &Path, job: &Job) -> Result<HashMap<String, f64>> {
    let command = Invocation::new(trust::toolchain(trace)?.tool("llvm-profdata")?).args([
        "show",
        "--all-functions",
        "--counts",
    ]);
    let printed = command.path(path).run(Duration::MAX, job)?.into_output();
    let printed = printed.with_context(|| {
        format!("{} is no .profdata of an instrumented program, or is damaged", path.display())
    })?;
    let (mut sums, mut symbol) = (HashMap::<String, f64>::new(), "");
    for line in printed.lines() {
        if let Some(counts) =
            ["    Block counts: ", "    Function count: "].iter().find_map(|it| line.strip_prefix(it))
        {
            let counts =
                counts.split(|c: char| !c.is_ascii_digit()).filter_map(|count| count.parse::<f64>().ok());
            *sums.entry(symbol.into()).or_default() += counts.sum::<f64>();
        } else if let Some(name) = line.strip_prefix("  ").and_then(|rest| rest.strip_suffix(':')) {
            // A local function has its file's name before its own.
            symbol = name.rsplit([';', ':']).next().unwrap_or(name);
        }
    }
    sums.retain(|_, sum| *sum > 0.0);
    ensure!(!sums.is_empty(), "{} counts nothing", path.display());
    Ok(sums)
}

/// Reads each function as it is when it first has its counts.
fn count_lines(trace: &Trace) -> Result<Counts> {
    let mut all = Counts::new();
    for run in trace.runs.iter().filter(|run| run.phase <= Phase::PreLink) {
        let mut locations = Locations::of(run);
        let first_use =
            run.steps.iter().find(|step| run.passes[step.pass as usize].class == "PGOInstrumentationUse");
        let moment = first_use
            .map(|step| step.versions.end)
            .or(run.steps.first().map(|step| step.versions.start))
            .unwrap_or(u32::MAX);
        for symbol in run.ir.function_symbols() {
            let items = run.ir.history(&Entity::function(symbol)).items(moment)?;
            let mut counts_of =
                |item: &str| Node::new(&locations.tables.node(Instruction(item).profile()?).ok()??).counts();
            let Some(&entry) =
                items.first().and_then(|header| counts_of(header)).as_ref().and_then(|it| it.first())
            else {
                continue;
            };
            let body = Body::new(items.iter());
            let (counts, nesting, mut lines) =
                (body.counts(entry, |item| counts_of(item)), body.nesting(), BTreeMap::new());
            for (block, item) in body
                .instructions()
                .filter(|it| counts[it.0.index()] > 0 && !Instruction(it.1).is_scaffolding())
            {
                if let Some(at) = locations.of_item(item)?.as_deref().and_then(counted_line) {
                    let in_loop =
                        nesting.loop_of[block.index()].is_some_and(|index| !nesting.loops[index].has_inner);
                    let key = (
                        at.file.path.to_string(),
                        at.line,
                        in_loop,
                        Instruction(item).callee().map(String::from),
                    );
                    *lines.entry(key).or_default() += counts[block.index()] as f64;
                }
            }
            let lines = lines.into_iter().map(|((path, line, in_loop, callee), share)| CountedLine {
                path,
                line,
                in_loop,
                callee,
                share,
            });
            all.entry(symbol.into()).or_default().extend(lines);
        }
    }
    Ok(all)
}
