//! What a profile leaves out.

use std::ops::Range;

use crate::base::text::{duration, list};
use crate::model::trace::work::{OutsideRuns, Work};
use crate::model::trace::{Phase, Run, Trace};

pub const OF_FOLDER: &str = "Front ends and linkers are in no step, and back ends only with --codegen. The profile of one \
    trace tells how much of its command's time that leaves out.";

/// Sentences on the time that is in no step of the runs with these indices.
pub fn not_covered(trace: &Trace, runs: Range<usize>) -> Vec<String> {
    if trace.log.is_some() {
        return vec![
            "A log holds no times, neither its passes' nor its command's. To measure them, record the command \
             with `passlens record -o TRACE -- COMMAND`."
                .into(),
        ];
    }
    let is_all = runs.len() == trace.runs.len();
    let is_chosen =
        |index: usize| is_all || trace.runs[runs.clone()].iter().any(|run| run.command == Some(index));
    let commands: Vec<(usize, Work)> = (trace.commands.iter().enumerate())
        .filter_map(|(index, command)| Some((index, command.work.filter(|_| is_chosen(index))?)))
        .collect();
    // An older trace does not say what its commands did.
    let is_known = trace.commands.iter().any(|command| command.work.is_some());
    let is_build = trace.recipe.command.is_some();
    let does = |part: fn(&Work) -> bool| commands.iter().any(|(_, work)| part(work));
    let has_back_end = trace.runs.iter().any(|run| run.phase == Phase::Codegen);

    let mut sentences = vec![time_outside(trace, &commands).unwrap_or_else(|| {
        "The trace lacks the command's own time, so it cannot tell how much of that is in no step. Shares \
         are of the listed steps' time alone."
            .into()
    })];
    if trace.runs[runs.clone()].iter().any(Run::is_mlir) {
        sentences.push(
            "A step of MLIR includes the verifier's run after it. Among threads, its time is processor time."
                .into(),
        );
    }
    if !has_back_end && !trace.is_only_mlir() && (does(|work| work.back_end) || !is_build || !is_known) {
        sentences.push(
            "The back end (instruction selection, register allocation and emission) was not recorded. Add \
             --codegen to record it."
                .into(),
        );
    }
    if does(|work| work.front_end) || is_build && !is_known {
        sentences.push("The front end is in no step. For clang, -ftime-trace times it.".into());
    }
    if does(|work| work.linker) {
        sentences.push("The linker's own work is in no step. lld's --time-trace times it.".into());
    }
    if !is_all {
        sentences.push("The trace's other runs are not in this table.".into());
    }
    sentences
}

fn time_outside(trace: &Trace, commands: &[(usize, Work)]) -> Option<String> {
    let times: Vec<(usize, OutsideRuns)> =
        commands.iter().filter_map(|(index, work)| Some((*index, work.outside_runs?))).collect();
    let whose = match times.len() {
        0 => return None,
        1 => "command's",
        _ => "commands'",
    };
    let sum =
        |part: fn(&OutsideRuns) -> u64| times.iter().map(|(_, time)| part(time)).fold(0, u64::saturating_add);
    let (before, between, after) =
        (sum(|time| time.before), sum(|time| time.between), sum(|time| time.after));
    let outside = before.saturating_add(between).saturating_add(after);
    let is_timed = |run: &&Run| times.iter().any(|(index, _)| run.command == Some(*index));
    let steps = trace.runs.iter().filter(is_timed).flat_map(|run| &run.steps);
    let inside = steps.map(|step| step.nanoseconds).fold(0, u64::saturating_add);
    let percent = 100.0 * outside as f64 / outside.saturating_add(inside).max(1) as f64;
    let parts =
        [(before, "before the first pass"), (between, "between runs"), (after, "after the last pass")];
    let parts =
        parts.iter().filter(|(time, _)| *time > 0).map(|(time, when)| format!("{} {when}", duration(*time)));
    let parts = if inside == 0 { String::new() } else { format!(": {}", list(parts)) };
    Some(format!(
        "About {percent:.0}% of the {whose} time ({} against {} in steps) is in no recorded step{parts}. Shares \
         are of the listed steps' time alone. The time between one run's steps is counted nowhere, as passlens \
         records then.",
        duration(outside),
        duration(inside),
    ))
}
