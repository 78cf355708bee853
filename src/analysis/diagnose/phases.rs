//! A plugin under LTO: its pass ran in both phases, or would run in one that it never got into.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;

use super::presence::{Presence, passes_in};
use crate::analysis::matrix::Matrix;
use crate::base::text::{count, list, list_some, list_with, shell_line};
use crate::ir::demangle::short_name;
use crate::model::code::Code;
use crate::model::finding::{Finding, Severity};
use crate::model::pipeline::{NodeId, NodeKind};
use crate::model::recipe::{Driver, Level, LtoMode};
use crate::model::trace::{Outcome, Phase, Run, StepRef, Trace};

const NAMED: usize = 3;
const FAT_FLAG: &str = "-ffat-lto-objects";
pub const EVIDENCE_LINES: usize = 5;

/// One function that a pass ran on before the link and in it.
struct Repeat<'a> {
    function: &'a str,
    first: StepRef<'a>,
    second: StepRef<'a>,
}

/// What a `plugin-ran-twice` finding says, whether one trace shows it or a compile's and a link's together.
pub struct Twice<'a> {
    pub plugin: &'a str,
    pub point: &'a str,
    pub passes: Vec<&'a str>,
    /// The first of `total`.
    pub functions: Vec<String>,
    pub total: usize,
    pub modes: Vec<LtoMode>,
    pub llvm_major: u32,
    /// The extension points that have sites before the link, and in it.
    pub points: [Vec<&'a str>; 2],
}

/// One for each of the plugin's extension points whose passes did.
pub fn ran_twice(presence: &Presence) -> Vec<Finding> {
    let of_point = |point: &str| {
        let repeats = repeats(presence, point);
        let Repeat { first, second, .. } = repeats.first()?;
        let twice = Twice {
            plugin: &presence.plugin.name,
            point,
            passes: repeats.iter().map(|repeat| repeat.first.pass().name.as_str()).unique().collect_vec(),
            functions: repeats
                .iter()
                .take(1000)
                .map(|repeat| short_name(repeat.function).to_string())
                .unique()
                .collect_vec(),
            total: repeats.iter().map(|repeat| repeat.function).collect::<HashSet<_>>().len(),
            modes: repeats.iter().filter_map(|repeat| repeat.first.run.lto).unique().collect_vec(),
            llvm_major: presence.trace.llvm_major(),
            points: [first, second].map(|step| points_of(step.run)),
        };
        let evidence = repeats.iter().take(EVIDENCE_LINES).map(|Repeat { function, first, second }| {
            let [first, second] =
                [first, second].map(|step| format!("step {} ({})", step.number, step.run.stage()));
            format!("{}: {first} and {second}", short_name(function))
        });
        Some(twice.finding().with_evidence(evidence))
    };
    let in_fat_object = |point| ran_twice_for_fat_object(presence, point);
    presence
        .points()
        .into_iter()
        .flat_map(|point| [of_point(point), in_fat_object(point)])
        .flatten()
        .collect()
}

/// For each run, the index of the step that embeds a fat object's bitcode. Later steps work on the native code.
fn embedding_steps(trace: &Trace) -> Vec<Option<usize>> {
    let of_run = |run: &Run| {
        let pass = run.passes.iter().position(|pass| pass.class == "EmbedBitcodePass")?;
        run.steps.iter().position(|step| step.pass as usize == pass)
    };
    trace.runs.iter().map(of_run).collect()
}

fn ran_twice_for_fat_object(presence: &Presence, point: &str) -> Option<Finding> {
    let embeddings = embedding_steps(presence.trace);
    let (mut before, mut repeats) = (HashMap::new(), Vec::new());
    for &step in presence.steps.iter().filter(|step| site_name(step) == Some(point)) {
        let Some(embedding) = embeddings[step.run_index] else { continue };
        for function in step.given_functions() {
            let key = (step.run_index, &step.pass().class, function);
            if step.index < embedding {
                before.entry(key).or_insert(step);
            } else if let Some(first) = before.remove(&key) {
                repeats.push(Repeat { function, first, second: step });
            }
        }
    }
    let functions = repeats
        .iter()
        .take(1000)
        .map(|repeat| short_name(repeat.function).to_string())
        .unique()
        .collect_vec();
    let total = repeats.iter().map(|repeat| repeat.function).collect::<HashSet<_>>().len();
    let message = format!(
        "{} (plugin {}), added at {point}, ran twice on {} in one compile: {FAT_FLAG} runs the pre-link \
         pipeline, embeds its bitcode, and then optimises the same code again for the native object.",
        list_some(
            &repeats.iter().map(|repeat| repeat.first.pass().name.as_str()).unique().collect_vec(),
            NAMED
        ),
        presence.plugin.name,
        if total <= NAMED { list(&functions) } else { count(total, "function") },
    );
    let mut fix = format!(
        "If once is enough, {}. Or do without the native code: leave out {FAT_FLAG}.",
        test_for_repeat(point, presence.trace.llvm_major())
    );
    // After the flag, -fno-fat-lto-objects makes clang write the native code alone.
    let arguments = presence.trace.recipe.command.iter().flat_map(|command| &command.arguments).cloned();
    let (fat, others): (Vec<_>, Vec<_>) = arguments.partition(|word| word == FAT_FLAG);
    if !fat.is_empty() {
        fix += &format!(" Run: {}", shell_line(&others));
    }
    let evidence = repeats.iter().take(EVIDENCE_LINES).map(|Repeat { function, first, second }| {
        format!("{}: step {} and step {}", short_name(function), first.number, second.number)
    });
    (total > 0)
        .then(|| Finding::new(Code::PluginRanTwice, Severity::Warning, message, fix).with_evidence(evidence))
}

/// How a plugin can keep a pass at this point from doing its work again.
fn test_for_repeat(point: &str, llvm_major: u32) -> &'static str {
    const TOLD_THE_PHASE: [&str; 3] = ["pipeline-early-simplification", "optimizer-early", "optimizer-last"];
    if TOLD_THE_PHASE.contains(&point) && llvm_major >= 20 {
        "test the ThinOrFullLTOPhase that the callback is given"
    } else {
        "have the pass mark what it has done and test for that, as this callback is not told the phase"
    }
}

/// The extension point at which a pass ran under LTO.
pub fn point_of<'a>(step: &StepRef<'a>) -> Option<&'a str> {
    site_name(step).filter(|_| step.run.lto.is_some())
}

/// `None` for a step that was skipped.
fn site_name<'a>(step: &StepRef<'a>) -> Option<&'a str> {
    let (pipeline, has_run) = (&step.run.pipeline, step.outcome != Outcome::Skipped);
    pipeline.site_of(step.node).filter(|_| has_run).map(|site| pipeline.node(site).name.as_str())
}

fn repeats<'a>(presence: &Presence<'a>, point: &str) -> Vec<Repeat<'a>> {
    // For each pass and function, its first step in each run.
    let mut seen = HashMap::<(&str, &str), Vec<StepRef>>::new();
    let mut repeats = Vec::new();
    let embeddings = embedding_steps(presence.trace);
    let reaches_link =
        |step: &StepRef| embeddings[step.run_index].is_none_or(|embedding| step.index < embedding);
    for &step in presence.steps.iter().filter(|step| point_of(step) == Some(point) && reaches_link(step)) {
        for function in step.given_functions() {
            let earlier = seen.entry((&step.pass().class, function)).or_default();
            if earlier.last().is_none_or(|last| last.run_index != step.run_index) {
                let first = earlier.iter().find(|first| presence.trace.feeds(first.run, step.run));
                repeats.extend(first.map(|&first| Repeat { function, first, second: step }));
                earlier.push(step);
            }
        }
    }
    repeats
}

impl Twice<'_> {
    pub fn finding(&self) -> Finding {
        let message = format!(
            "{} (plugin {}), added at {}, ran on {} both before the link and in it, in {} LTO.",
            list_some(&self.passes, NAMED),
            self.plugin,
            self.point,
            if self.total <= NAMED { list(&self.functions) } else { count(self.total, "function") },
            list(self.modes.iter().map(|mode| mode.name())),
        );
        Finding::new(Code::PluginRanTwice, Severity::Warning, message, self.once_only())
    }

    fn once_only(&self) -> String {
        let test = test_for_repeat(self.point, self.llvm_major);
        let only_in = |own: &[&str], others: &[&str], phase: &str| {
            let points: Vec<_> = own.iter().filter(|point| !others.contains(point)).collect();
            (!points.is_empty()).then(|| format!(" Only {phase} has a site for {}.", list(points)))
        };
        let [before, link] = &self.points;
        let places: String = [only_in(before, link, "pre-link"), only_in(link, before, "the link")]
            .into_iter()
            .flatten()
            .collect();
        let choice = if places.is_empty() { "" } else { " Or register at a point that only one phase has." };
        format!("If once is enough, {test}.{choice}{places}")
    }
}

pub fn points_of(run: &Run) -> Vec<&str> {
    let sites = run.pipeline.find(NodeId::ROOT, NodeKind::Site);
    sites.into_iter().map(|site| run.pipeline.node(site).name.as_str()).unique().collect_vec()
}

/// ` llvm-lto loads no plugins, so it took no part in that link.`, or nothing.
pub fn missed_links(trace: &Trace) -> String {
    let drivers = if trace.recipe.lto.is_empty() { Vec::new() } else { trace.recipe.drivers() };
    let closed: Vec<_> = drivers.into_iter().filter(|&driver| !trace.loads_plugins(driver)).collect();
    match &closed[..] {
        [] => String::new(),
        [one] => format!(" It had no part in the link, as {} loads no plugins.", one.program()),
        _ => format!(
            " It had no part in the links by {}, which load no plugins.",
            list(closed.into_iter().map(Driver::program))
        ),
    }
}

/// The smallest change to an LTO recipe that would bring in the plugin's pass. With LTO, `--passes` is
/// only the link's pipeline, so naming another pipeline is no advice.
pub fn way_to_run(presence: &Presence, matrix: &Matrix) -> Option<String> {
    let recipe = &presence.trace.recipe;
    let level = recipe.effective_level();
    let holding = |name: &str, level: Level| {
        let level = if name.ends_with("pre-link") { level } else { level.speed() };
        let column = matrix.columns.iter().find(|column| (column.name, column.level) == (name, level))?;
        (!passes_in(column.pipeline.as_ref().ok()?, presence.plugin).is_empty()).then(|| column.text())
    };
    let kinds = [(LtoMode::Full, "lto-pre-link", "lto"), (LtoMode::Thin, "thinlto-pre-link", "thinlto")];
    let (used, unused): (Vec<_>, Vec<_>) = kinds
        .into_iter()
        .partition(|(mode, ..)| recipe.lto.contains(mode) || recipe.lto.contains(&LtoMode::Mixed));
    if let Some(text) = used.iter().find_map(|(.., link)| holding(link, level)) {
        let is_watched = presence.trace.runs.iter().any(|run| run.phase == Phase::Link);
        let change = if is_watched { "drop the link's own pipeline" } else { "use --lto-driver llvm-lto2" };
        return Some(format!("Its pass is in {text}, which runs at link time: {change}."));
    }
    let in_either =
        |&(_, before, link): &(LtoMode, &str, &str), level| holding(before, level).or(holding(link, level));
    let by_kind =
        unused.iter().find_map(|kind| Some((in_either(kind, level)?, format!("--lto {}", kind.0.name()))));
    let by_level =
        [Level::O2].into_iter().chain(Level::ALL).filter(|&other| other != level).find_map(|level| {
            Some((used.iter().find_map(|kind| in_either(kind, level))?, format!("-{}", level.name())))
        });
    let (texts, changes): (Vec<_>, Vec<_>) = by_kind.into_iter().chain(by_level).unzip();
    (!texts.is_empty()).then(|| format!("Its pass is in {}: try {}.", list(texts), list_with(changes, "or")))
}
