//! What bounds hot code for which no fix was found.

use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use crate::analysis::locations::{File, Location};
use crate::analysis::source::{HotFunction, HotInstruction, Kind, Note, counted_line, sentence};
use crate::base::job::Job;
use crate::base::text::{count, list_some, percent};
use crate::experiment::mca::{self, Estimate};
use crate::ir::assembly::{is_call, is_division, is_jump, is_load, named_symbols, operation, without_move};
use crate::ir::demangle::brief_name;
use crate::project::Runs;

/// So much of a part's samples at one instruction is worth a word.
const STRIKING: f64 = 0.35;
/// Likewise, of its instructions on the stack.
const MANY_ON_STACK: f64 = 0.2;
/// Code of which nothing is known but its place is listed from this share on.
const LEAST_UNEXPLAINED: f64 = 0.1;
const NEARLY_ALL: f64 = 0.9;
const FOR_DIVISION: &str =
    "Divide less often, or by a constant. A floating-point divisor that stays the same can become a factor.";
const FOR_CHAIN: &str =
    "Work on several independent results in each round, or shorten the way from one to the next.";

/// A loop without its inner ones, or all of a function that is in no loop.
pub struct Part<'a> {
    pub function: &'a HotFunction,
    pub in_loop: Option<usize>,
    pub share: f64,
}

/// A sentence, and advice.
type Finding = (String, &'static str);

impl Part<'_> {
    /// `verdict` is the vectoriser's note on it. `None` if there is too little to say.
    pub fn note(
        &self,
        runs: &Runs,
        verdict: Option<&Note>,
        gaps: &mut Vec<String>,
        job: &Job,
    ) -> Result<Option<Note>> {
        let (function, all) = (self.function, self.function.part(self.in_loop).collect_vec());
        let of_block = all.iter().map(|it| (it.block, it.share)).into_grouping_map().sum();
        let is_innermost = self.in_loop.is_some_and(|index| !function.blocks.nesting.loops[index].has_inner);
        let hottest_block = all.iter().map(|it| it.block).max_by(|a, b| of_block[a].total_cmp(&of_block[b]));
        let round = hottest_block
            .filter(|_| is_innermost)
            .and_then(|start| function.blocks.round(start, |it| of_block[&it]));
        // One round stands for the loop only if it has most of its samples.
        let round =
            round.filter(|blocks| blocks.iter().map(|it| of_block[it]).sum::<f64>() > self.share * 0.8);
        let running = match &round {
            Some(blocks) => blocks
                .iter()
                .flat_map(|&block| all.iter().filter(move |it| it.block == block))
                .copied()
                .collect_vec(),
            None => all.iter().filter(|it| of_block[&it.block] > self.share / 200.0).copied().collect_vec(),
        };
        let mut estimate = None;
        if round.is_some() && !running.iter().any(|it| is_call(&it.text)) {
            let texts = running.iter().map(|it| &*it.text).collect_vec();
            // After llvm-mca has eliminated a move, a write to that register's lowest byte waits for the round before.
            let without_moves = texts.iter().map(|it| without_move(it)).collect_vec();
            let (trace, both) = (
                runs.trace(function.trace.as_deref(), job)?,
                [texts, without_moves.iter().map(|it| &**it).collect()],
            );
            match mca::estimate(&trace, &trace.runs[function.run].target, Some("native"), &both, job) {
                Ok(both) => {
                    let whole = both.into_iter().filter(|it| it.instructions == running.len());
                    estimate = whole.reduce(|a, b| if b.cycles < a.cycles * 0.9 { b } else { a });
                }
                Err(error) => gaps.push(format!("llvm-mca did not serve: {error:#}.")),
            }
        }
        let has_branches = running.iter().filter(|it| is_jump(&it.text)).count() > 1;
        let waiting = self.waiting(&running, round.is_some());
        let bound = estimate.as_ref().and_then(|it| self.bound(it, &running, has_branches, waiting));
        gaps.extend(
            estimate
                .filter(|_| bound.is_some())
                .map(|it| format!("Cycles are llvm-mca's estimate for {}.", it.cpu)),
        );
        let waiting = waiting
            .filter(|(slow, _)| bound.is_none() || is_load(&slow.text) && running.len() > 8)
            .map(|(slow, part)| {
                let start = format!("{} of its samples wait for {}", percent(part), named(slow));
                match () {
                    () if is_division(&slow.text) => (format!("{start}."), FOR_DIVISION),
                    () if is_load(&slow.text) && has_branches => (
                        format!("{start}, a load. It may miss the cache, or decide a mispredicted branch."),
                        "",
                    ),
                    () if is_load(&slow.text) => (format!("{start}, a load that may miss the cache."), ""),
                    () => (format!("{start}."), ""),
                }
            });
        let findings = [bound, waiting, self.on_stack(&running)].into_iter().flatten().collect_vec();

        let (depth, head) = self.frame(&all);
        let lines = shares_of_lines(&all, |at| {
            let in_frame = head.as_ref().and_then(|_| frames(at).into_iter().take(depth + 1).next_back());
            in_frame.or(counted_line(at))
        });
        let Some((hottest, _)) =
            lines.first().filter(|_| !findings.is_empty() || self.share >= LEAST_UNEXPLAINED)
        else {
            return Ok(None);
        };
        let size = count(running.len(), "instruction");
        let start = match (self.in_loop, verdict.map(|it| it.kind)) {
            (None, _) => format!("Outside its loops, {size} run often."),
            (_, Some(Kind::Vectorized)) => format!("A vectorised loop of {size}."),
            _ => format!("A loop of {size}."),
        };
        let rest = match findings.is_empty() {
            // One line that has it all is only the call of inlined code.
            true if lines[0].1 >= self.share * NEARLY_ALL => {
                self.overview(&running, &shares_of_lines(&all, counted_line))
            }
            true => self.overview(&running, &lines),
            false => findings.iter().map(|it| &it.0).join(" "),
        };
        let at = verdict.map_or_else(|| adopted(head.unwrap_or(hottest)), |it| Arc::clone(&it.location));
        Ok(Note::new(Kind::HotCode, &at, &function.symbol, format!("{start} {rest}")).map(|note| Note {
            fix: findings.iter().map(|it| it.1).find(|fix| !fix.is_empty()).unwrap_or_default().into(),
            details: verdict.iter().map(|it| it.message.clone()).collect(),
            inferred: !findings.is_empty(),
            in_loop: self.in_loop.is_some(),
            trace: function.trace.clone(),
            run: function.run,
            share: Some(self.share),
            weight: self.share * if findings.is_empty() { 0.5 } else { 1.0 },
            ..note
        }))
    }

    /// For a loop: how deep its own function is inlined, and its first line there. All its jumps are in that function
    /// or in what that calls.
    fn frame<'a>(&self, all: &[&'a HotInstruction]) -> (usize, Option<&'a Location>) {
        let jumps = all.iter().filter(|it| self.in_loop.is_some() && is_jump(&it.text));
        let chains = jumps
            .filter_map(|it| it.location.as_deref())
            .map(frames)
            .filter(|it| !it.is_empty())
            .collect_vec();
        let is_one_call = |&depth: &usize| {
            chains.iter().all(|it| it.len() > depth + 1)
                && chains.iter().map(|it| it[depth].key()).all_equal()
        };
        let depth = (0..chains.first().map_or(0, Vec::len)).take_while(is_one_call).count();
        (depth, chains.iter().map(|it| it[depth]).min_by_key(|at| at.line))
    }

    /// The instruction that takes a striking part of the samples. They land on the one after it.
    fn waiting<'a>(
        &self,
        running: &[&'a HotInstruction],
        is_round: bool,
    ) -> Option<(&'a HotInstruction, f64)> {
        let pairs = running.iter().circular_tuple_windows().enumerate();
        let pairs = pairs.filter(|(index, (slow, next))| {
            is_round || slow.block == next.block && index + 1 < running.len()
        });
        let (_, (slow, next)) = pairs.max_by(|a, b| a.1.1.share.total_cmp(&b.1.1.share))?;
        (next.share > self.share * STRIKING).then(|| (*slow, next.share / self.share))
    }

    /// `None` where the samples speak against llvm-mca.
    fn bound(
        &self,
        estimate: &Estimate,
        round: &[&HotInstruction],
        has_branches: bool,
        waiting: Option<(&HotInstruction, f64)>,
    ) -> Option<Finding> {
        let Estimate { cycles, throughput, dispatch, port: (port, busy, user), .. } = estimate;
        let conditions = [
            round.iter().any(|it| is_load(&it.text)).then_some("its data is in the cache"),
            has_branches.then_some("its branches are predicted"),
        ];
        let conditions = conditions.into_iter().flatten().join(" and ");
        let supposing = |rest: String| {
            sentence(&if conditions.is_empty() { rest } else { format!("if {conditions}, {rest}") })
        };
        let after = |index: usize| (1..3).map(|step| round[(index + step) % round.len()].share).sum::<f64>();
        let divisions = round.iter().positions(|it| is_division(&it.text)).collect_vec();
        let is_chain = *cycles > throughput * 1.3 + 0.5;
        let is_slow = divisions.iter().map(|&index| after(index)).sum::<f64>() > self.share * STRIKING;
        Some(match is_slow || divisions.contains(user) && *busy >= cycles / 2.0 {
            true => (
                format!(
                    "A division bounds it: {}, in a round of {cycles:.1} cycles.",
                    named(round[divisions[0]])
                ),
                FOR_DIVISION,
            ),
            _ if is_chain => (
                supposing(format!(
                    "a chain of dependencies bounds it: a round takes {cycles:.1} cycles, and {throughput:.1} without the chain"
                )),
                FOR_CHAIN,
            ),
            _ if waiting.is_some_and(|(slow, _)| is_load(&slow.text)) => return None,
            _ if *busy > dispatch * 1.15 => (
                supposing(format!(
                    "the port {port} bounds it: that is busy for {busy:.1} of a round's {cycles:.1} cycles, as with {}",
                    named(round[*user])
                )),
                "",
            ),
            _ => (
                supposing(format!(
                    "the number of instructions bounds it: just to start them takes {dispatch:.1} of a round's {cycles:.1} cycles"
                )),
                "",
            ),
        })
    }

    fn on_stack(&self, running: &[&HotInstruction]) -> Option<Finding> {
        let found: usize = running
            .iter()
            .map(|it| it.block)
            .unique()
            .map(|block| self.function.blocks.stack_accesses[block])
            .sum();
        let sentence = format!(
            "{found} of its instructions spill or reload a register, or use a variable on the stack."
        );
        (self.in_loop.is_some() && found as f64 >= running.len() as f64 * MANY_ON_STACK)
            .then_some((sentence, ""))
    }

    /// Where no one thing stands out.
    fn overview(&self, running: &[&HotInstruction], lines: &[(Location, f64)]) -> String {
        let lines = lines
            .iter()
            .take(3)
            .map(|(at, share)| format!("{} ({})", at.brief(), percent(*share)))
            .collect_vec();
        let calls =
            running.iter().filter(|it| is_call(&it.text)).filter_map(|it| named_symbols(&it.text).next());
        let callees = calls.map(|symbol| format!("`{}`", brief_name(symbol))).unique().collect_vec();
        let calls =
            if callees.is_empty() { String::new() } else { format!(" It calls {}.", list_some(&callees, 3)) };
        format!("No one instruction stands out. Most time is at {}.{calls}", list_some(&lines, 3))
    }
}

/// The hottest first.
fn shares_of_lines(
    all: &[&HotInstruction],
    line_of: impl Fn(&Location) -> Option<&Location>,
) -> Vec<(Location, f64)> {
    let placed = all.iter().filter_map(|it| Some((line_of(it.location.as_deref()?)?, it.share)));
    let lines = placed.into_group_map_by(|it| it.0.key()).into_iter().sorted_by_key(|it| it.0);
    let lines = lines.map(|(_, line)| (line[0].0.clone(), line.iter().map(|it| it.1).sum::<f64>()));
    lines.sorted_by(|a, b| b.1.total_cmp(&a.1)).collect()
}

/// `` `divl` at hash.c:12 ``.
fn named(instruction: &HotInstruction) -> String {
    let place =
        instruction.location.as_deref().and_then(counted_line).map(|at| format!(" at {}", at.brief()));
    format!("`{}`{}", operation(&instruction.text), place.unwrap_or_default())
}

/// A note needs a line of the user's, and a library's function has none.
fn adopted(at: &Location) -> Arc<Location> {
    Arc::new(Location { file: File { is_own: true, ..File::clone(&at.file) }.into(), ..at.clone() })
}

/// The user's lines that it is in, the outermost first.
fn frames(at: &Location) -> Vec<&Location> {
    let mut lines = at.own_lines().collect_vec();
    lines.reverse();
    lines
}
