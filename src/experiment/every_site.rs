//! Runs a recipe with one pass at each extension point in turn.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde::Serialize;

use crate::analysis::node_stats::NodeStats;
use crate::analysis::placement;
use crate::base::cores;
use crate::base::job::{Cancelled, Job};
use crate::base::text::{closest, list, number, signed};
use crate::llvm::toolchain;
use crate::model::finding::Severity;
use crate::model::pipeline::{NamedPass, NodeId, NodeKind, OriginKind, Pipeline, UnitKind};
use crate::model::recipe::Recipe;
use crate::model::trace::{Run, Status, Trace};
use crate::record::{Goal, record};

#[derive(Serialize)]
pub struct Trials {
    pub pass: NamedPass,
    pub without: FinalSize,
    pub points: Vec<Trial>,
    pub not_covered: Vec<String>,
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct FinalSize {
    pub instructions: u32,
    /// Of the objects' functions, without the padding between them. Absent unless each is ELF.
    pub bytes: Option<u64>,
}

#[derive(Default, Serialize)]
pub struct Trial {
    pub extension_point: String,
    /// As `--passes-ep-*` takes it. Absent if the pass does not fit.
    pub text: Option<String>,
    /// Why there are no figures.
    pub problem: Option<String>,
    pub runs: u32,
    pub changed: u32,
    /// What the pass's own steps added to the module.
    pub instruction_delta: i64,
    #[serde(rename = "final")]
    pub final_size: Option<FinalSize>,
    pub registration: Option<String>,
}

impl Trials {
    pub const HEADINGS: [&str; 6] =
        ["Extension point", "Runs", "Changed", "Its own effect", "Final IR", "Final code"];

    pub const UNITS: &str =
        "The effect and the IR count instructions, and the code counts the functions' bytes.";

    /// The first row is of the run without the pass. A row with a problem has only its name.
    pub fn cells(&self) -> Vec<[String; 6]> {
        let sizes = |size: FinalSize| {
            let beside = |own: u64, other: u64| match signed(own as i64 - other as i64) {
                delta if delta.is_empty() => number(own),
                delta => format!("{} ({delta})", number(own)),
            };
            let bytes = size.bytes.zip(self.without.bytes).map(|(own, other)| beside(own, other));
            (beside(size.instructions.into(), self.without.instructions.into()), bytes.unwrap_or_default())
        };
        let row = |name: &str, [runs, changed, effect]: [String; 3], size: Option<FinalSize>| {
            let (instructions, bytes) = size.map(sizes).unwrap_or_default();
            [name.into(), runs, changed, effect, instructions, bytes]
        };
        let trials = self.points.iter().map(|trial| {
            let own = [number(trial.runs), number(trial.changed), signed(trial.instruction_delta)];
            row(&trial.extension_point, trial.final_size.map(|_| own).unwrap_or_default(), trial.final_size)
        });
        [row("without it", Default::default(), Some(self.without))].into_iter().chain(trials).collect()
    }
}

/// Without a unit, the name is looked up among the plugins' passes and then LLVM's.
pub fn try_every_site(recipe: &Recipe, name: &str, unit: Option<UnitKind>, job: &Job) -> Result<Trials> {
    ensure!(recipe.lto.is_empty(), "a link takes no passes at its sites, so try them without LTO");
    ensure!(recipe.targets.len() <= 1, "sites are tried for one target at a time");
    let mut recipe =
        Recipe { no_ir: true, codegen: false, audit: false, avoids_clang: true, ..recipe.clone() };
    (recipe.only_functions, recipe.compared_llvms, recipe.skip_steps) = Default::default();
    recipe.remove_pass(name);
    let base = run(&recipe, job)?;
    let first = base.runs.first().context("there is no module to run the pass on")?;
    let pass =
        unit.map_or_else(|| look_up(name, &base, job), |unit| Ok(NamedPass { name: name.into(), unit }))?;
    let (sites, done) = (placement::points(&first.pipeline), AtomicUsize::new(0));
    ensure!(!sites.is_empty(), "this pipeline has no sites: only a named one such as default<O2> has");
    let points = cores::map(
        &sites,
        |_| false,
        |_, &site| {
            let node = first.pipeline.node(site);
            let share = done.load(Ordering::Relaxed) as f32 / sites.len() as f32;
            job.progress(format!("Trying {name} at {}", node.name), Some(share));
            let text = placement::text_at(&pass, node);
            let tried = text.clone().and_then(|text| {
                attempt(&base, &recipe, &node.name, text, &job.without_progress())
                    .map_err(|error| format!("{error:#}"))
            });
            done.fetch_add(1, Ordering::Relaxed);
            let trial = tried.unwrap_or_else(|problem| Trial { problem: Some(problem), ..Trial::default() });
            Trial { extension_point: node.name.clone(), text: text.ok(), ..trial }
        },
    );
    ensure!(!job.is_cancelled(), Cancelled);
    Ok(Trials { not_covered: not_covered(&base, &pass), pass, without: final_size(&base), points })
}

fn run(recipe: &Recipe, job: &Job) -> Result<Trace> {
    let trace = record(recipe, Goal { steps: true, objects: true, ..Goal::default() }, job)?;
    ensure!(trace.status != Status::Cancelled, Cancelled);
    let error = trace.findings.iter().find(|finding| finding.severity == Severity::Error);
    ensure!(trace.status != Status::Failed, "{}", error.map_or("the run failed", |finding| &finding.message));
    Ok(trace)
}

fn look_up(name: &str, base: &Trace, job: &Job) -> Result<NamedPass> {
    let prefix = &base.llvm.as_ref().context("no LLVM took part")?.prefix;
    let offered = base.runs[0].notes.offered_passes().map(|(_, pass)| pass);
    let known = offered.chain(toolchain::holding(prefix)?.passes(job)?).collect_vec();
    let found = known.iter().find(|pass| pass.name == name || Some(&*pass.name) == name.split('<').next());
    found.map(|pass| NamedPass { name: name.into(), unit: pass.unit }).with_context(|| {
        let near = closest(name, known.iter().map(|pass| pass.name.as_str()));
        let guess = near.map(|near| format!("; did you mean '{near}'?")).unwrap_or_default();
        format!("neither LLVM nor a loaded plugin has a pass named '{name}'{guess}")
    })
}

fn attempt(base: &Trace, recipe: &Recipe, point: &str, text: String, job: &Job) -> Result<Trial> {
    let mut recipe = recipe.clone();
    recipe.add_at(point, text.clone());
    let trace = run(&recipe, job)?;
    let (mut own, mut instruction_delta) = (NodeStats::default(), 0);
    for (index, (run, before)) in trace.runs.iter().zip(&base.runs).enumerate() {
        let added = added_nodes(&run.pipeline, &before.pipeline, point);
        for step in trace.steps_of(index).filter(|step| added.contains(&step.node)) {
            own.add(NodeStats::of(&step));
            instruction_delta += step.instruction_delta();
        }
    }
    let pipeline = &trace.runs[0].pipeline;
    let registration =
        sites_of(pipeline, point).next().map(|site| placement::registration(pipeline, site, &text));
    let (runs, changed, final_size) = (own.runs, own.changed, Some(final_size(&trace)));
    Ok(Trial { runs, changed, instruction_delta, final_size, registration, ..Trial::default() })
}

fn sites_of(pipeline: &Pipeline, point: &str) -> impl Iterator<Item = NodeId> {
    pipeline
        .find(NodeId::ROOT, NodeKind::Site)
        .into_iter()
        .filter(move |&site| pipeline.node(site).name == point)
}

/// The new passes stand before those of the plugins' own callbacks, which may be of the same class.
fn added_nodes(new: &Pipeline, old: &Pipeline, point: &str) -> Vec<NodeId> {
    let at_site = |(new_site, old_site)| {
        let (all, known) = (new.find(new_site, NodeKind::Pass), old.find(old_site, NodeKind::Pass));
        let from_callbacks =
            |id: &&NodeId| !matches!(old.node(**id).origin.kind, OriginKind::Target | OriginKind::Option);
        let end = all.len().saturating_sub(known.iter().rev().take_while(from_callbacks).count());
        all[end.saturating_sub(all.len().saturating_sub(known.len()))..end].to_vec()
    };
    sites_of(new, point).zip(sites_of(old, point)).flat_map(at_site).collect()
}

fn final_size(trace: &Trace) -> FinalSize {
    let bytes = trace
        .objects
        .iter()
        .filter(|object| !object.is_brought())
        .map(|object| object.function_bytes())
        .sum();
    FinalSize {
        instructions: trace.runs.iter().map(Run::totals).map(|totals| totals.instructions).sum(),
        bytes,
    }
}

fn not_covered(base: &Trace, pass: &NamedPass) -> Vec<String> {
    let pipeline = &base.runs[0].pipeline;
    let same = pipeline
        .find(NodeId::ROOT, NodeKind::Pass)
        .into_iter()
        .filter(|&id| pipeline.node(id).name == pass.name);
    let places =
        same.map(|id| pipeline.site_of(id).map_or("its usual places", |site| &pipeline.node(site).name));
    let places = list(places.unique());
    let stays = (!places.is_empty())
        .then(|| format!("In every row, the pipeline also has {} at {places}.", pass.name));
    let tools = base
        .has_front_end()
        .then(|| "opt and llc stand in for clang, so sizes may differ from a build's.".into());
    stays.into_iter().chain(tools).collect()
}
