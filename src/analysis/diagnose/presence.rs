//! Where a plugin stands in a trace's pipelines and what its passes did there, over all runs.

use itertools::Itertools;

use crate::base::text;
use crate::llvm::plugin::PRE_CODEGEN;
use crate::model::finding::Place;
use crate::model::pipeline::{Node, NodeId, NodeKind, Origin, OriginKind, Pipeline};
use crate::model::trace::{Linkage, Outcome, Phase, Plugin, Run, StepRef, Totals, Trace};

const STOCK_MANAGERS: [&str; 5] = [
    "PassManager<",
    "ModuleToFunctionPassAdaptor",
    "ModuleToPostOrderCGSCCPassAdaptor",
    "CGSCCToFunctionPassAdaptor",
    "FunctionToLoopPassAdaptor",
];

/// A node of one run's pipeline.
#[derive(Clone, Copy)]
pub struct Spot<'a> {
    pub run: usize,
    pub id: NodeId,
    pub node: &'a Node,
}

impl Spot<'_> {
    pub fn place(&self) -> Place {
        Place::Node { run: self.run, node: self.id }
    }
}

/// How often a pass, or a manager around it, was skipped.
#[derive(Clone, Copy, Default)]
pub struct SkipCounts {
    pub optnone: u64,
    pub requested: u64,
}

pub struct Presence<'a> {
    pub trace: &'a Trace,
    pub plugin: &'a Plugin,
    /// The sites of the points at which it registered.
    pub sites: Vec<Spot<'a>>,
    pub passes: Vec<Spot<'a>>,
    /// Of its passes, without what they or their adaptors ran in turn.
    pub steps: Vec<StepRef<'a>>,
    pub totals: Totals,
    /// The first step at one of its passes that changed IR, itself or through a pass that it ran.
    pub first_change: Option<u32>,
}

impl<'a> Presence<'a> {
    pub fn of(trace: &'a Trace, plugin: &'a Plugin) -> Self {
        let (mut sites, mut passes, mut steps, mut first_change) = (Vec::new(), Vec::new(), Vec::new(), None);
        for (index, run) in trace.runs.iter().enumerate().filter(|(_, run)| is_loaded_in(run, plugin)) {
            let spot = |id| Spot { run: index, id, node: run.pipeline.node(id) };
            let all_sites = run.pipeline.find(NodeId::ROOT, NodeKind::Site).into_iter().map(spot);
            sites.extend(all_sites.filter(|site| plugin.extension_points.contains(&site.node.name)));
            let own = passes_in(&run.pipeline, plugin);
            if own.is_empty() {
                continue;
            }
            let mut is_own = vec![false; run.pipeline.node_count()];
            own.iter().for_each(|id| is_own[id.index()] = true);
            passes.extend(own.into_iter().map(spot));
            for step in trace.steps_of(index).filter(|step| is_own[step.node.index()]) {
                first_change = first_change.or((step.outcome == Outcome::Changed).then_some(step.number));
                if step.pass().class == run.pipeline.node(step.node).class {
                    steps.push(step);
                }
            }
        }
        let totals = Totals::of(steps.iter().map(|step| &**step));
        Self { trace, plugin, sites, passes, steps, totals, first_change }
    }

    /// The points at which its callbacks can add passes.
    pub fn points(&self) -> Vec<&'a str> {
        self.plugin
            .extension_points
            .iter()
            .map(String::as_str)
            .filter(|point| *point != PRE_CODEGEN)
            .collect()
    }

    pub fn has_only_hook(&self) -> bool {
        self.plugin.extension_points == [PRE_CODEGEN]
    }

    /// The passes that it was seen to accept in pipeline text; `None` if it parses none.
    pub fn offers(&self) -> Option<&'a [String]> {
        self.trace.runs.iter().find_map(|run| run.notes.offers.get(&self.plugin.name)).map(Vec::as_slice)
    }

    pub fn pass_names(&self) -> Vec<&'a str> {
        self.passes.iter().map(|pass| pass.node.name.as_str()).unique().collect_vec()
    }

    /// Of the pass with this name, or of all its passes.
    pub fn skips(&self, name: Option<&str>) -> SkipCounts {
        let mut counts = SkipCounts::default();
        for pass in self.passes.iter().filter(|pass| name.is_none_or(|name| pass.node.name == name)) {
            let run = &self.trace.runs[pass.run];
            let around: Vec<_> = run.pipeline.ancestors(pass.id).collect();
            for skips in &run.notes.skips {
                // A loop adaptor's count is of its own LoopSimplify and LCSSA.
                let is_around = around.contains(&skips.node)
                    && !run.pipeline.node(skips.node).class.starts_with("FunctionToLoop");
                if skips.node == pass.id || is_around {
                    counts.optnone += u64::from(skips.optnone);
                    counts.requested += u64::from(skips.requested);
                }
            }
        }
        counts
    }

    /// The optimiser's runs in which it was loaded.
    pub fn runs(&self) -> impl Iterator<Item = &'a Run> {
        let optimising = self.trace.runs.iter().filter(|run| run.phase != Phase::Codegen);
        optimising.filter(|run| is_loaded_in(run, self.plugin))
    }

    /// `default<O2>`, or `thinlto-pre-link<O2> and thinlto<O2>`.
    pub fn pipelines(&self) -> String {
        text::list(self.runs().map(|run| run.pipeline_text.as_str()).unique())
    }
}

pub fn is_loaded_in(run: &Run, plugin: &Plugin) -> bool {
    !run.notes.absent_plugins.contains(&plugin.name)
}

pub fn owns(plugin: &Plugin, origin: &Origin) -> bool {
    plugin.loaded
        && matches!(origin.kind, OriginKind::Plugin | OriginKind::Static)
        && origin.name == plugin.name
}

/// A manager of the plugin's own counts as a pass until it has run and shown what it holds.
pub fn passes_in(pipeline: &Pipeline, plugin: &Plugin) -> Vec<NodeId> {
    let mut nodes = pipeline.subtree(NodeId::ROOT);
    nodes.retain(|&id| {
        let node = pipeline.node(id);
        let is_closed_box = || {
            node.kind == NodeKind::Manager
                && pipeline.children(id).is_empty()
                && !STOCK_MANAGERS.iter().any(|class| node.class.starts_with(class))
        };
        owns(plugin, &node.origin) && (node.kind == NodeKind::Pass || is_closed_box())
    });
    nodes
}

impl Trace {
    /// With their indices. One that is linked into LLVM counts only if it added a pass, or an option names it.
    pub fn plugins_of_note(&self) -> impl Iterator<Item = (usize, &Plugin)> {
        let has_pass = |plugin: &Plugin| {
            self.runs
                .iter()
                .unique_by(|run| run.phase as u8)
                .any(|run| !passes_in(&run.pipeline, plugin).is_empty())
        };
        let is_named = |plugin: &Plugin| {
            let (name, command) = (plugin.name.to_lowercase(), self.recipe.command.iter());
            let mut words = self.recipe.mllvm.iter().chain(command.flat_map(|command| &command.arguments));
            words.any(|word| word.starts_with('-') && word.trim_start_matches('-').starts_with(&name))
        };
        let all = self.plugins.iter().enumerate();
        all.filter(move |(_, plugin)| {
            plugin.linkage != Linkage::Static || is_named(plugin) || has_pass(plugin)
        })
    }
}
