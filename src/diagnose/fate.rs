//! What became of each plugin and each run, counted from the steps.

use crate::pipeline::{NodeId, NodeKind, OriginKind};
use crate::text::{count, number};
use crate::trace::{Linkage, Outcome, Plugin, Run, Step, Trace};

pub struct Tally {
    /// In the order of the trace's runs.
    pub runs: Vec<Totals>,
    /// In the order of the trace's plugins.
    pub plugins: Vec<Fate>,
}

#[derive(Default)]
pub struct Totals {
    pub steps: usize,
    pub changed: usize,
    pub skipped: usize,
    pub crashed: usize,
    pub nanoseconds: u64,
    /// In the module, after the last step.
    pub instructions: u32,
}

pub struct Fate {
    pub linkage: Linkage,
    /// How often its passes stand in the trace's pipelines.
    pub passes: usize,
    pub totals: Totals,
}

impl Tally {
    pub fn of(trace: &Trace) -> Self {
        Self {
            runs: trace.runs.iter().map(|run| Totals::of(&run.steps)).collect(),
            plugins: trace.plugins.iter().map(|plugin| Fate::of(trace, plugin)).collect(),
        }
    }
}

impl Totals {
    fn of<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Self {
        let mut totals = Self::default();
        for step in steps {
            totals.steps += 1;
            totals.changed += usize::from(step.outcome == Outcome::Changed);
            totals.skipped += usize::from(step.outcome == Outcome::Skipped);
            totals.crashed += usize::from(step.outcome == Outcome::Crashed);
            totals.nanoseconds = totals.nanoseconds.saturating_add(step.nanoseconds);
            totals.instructions = step.module_instructions;
        }
        totals
    }
}

impl Fate {
    fn of(trace: &Trace, plugin: &Plugin) -> Self {
        let owns = |run: &Run, node: NodeId| {
            let origin = &run.pipeline.node(node).origin;
            matches!(origin.kind, OriginKind::Plugin | OriginKind::Static) && origin.name == plugin.name
        };
        let passes = trace.runs.iter().flat_map(|run| {
            run.pipeline.find(NodeId::ROOT, NodeKind::Pass).into_iter().filter(move |&node| owns(run, node))
        });
        let steps =
            trace.runs.iter().flat_map(|run| run.steps.iter().filter(move |step| owns(run, step.node)));
        Self { linkage: plugin.linkage, passes: passes.count(), totals: Totals::of(steps) }
    }

    pub fn runs(&self) -> usize {
        self.totals.steps - self.totals.skipped
    }

    /// A word or two: `ran 3×`.
    pub fn label(&self) -> String {
        match self.runs() {
            _ if self.totals.crashed > 0 => "stopped".into(),
            0 if self.totals.skipped > 0 => "skipped".into(),
            0 if self.passes > 0 => "did not run".into(),
            0 if self.linkage == Linkage::Static => "static".into(),
            0 => "no pass".into(),
            runs => format!("ran {}×", number(runs)),
        }
    }

    pub fn sentence(&self) -> String {
        let Totals { changed, skipped, crashed, .. } = self.totals;
        if self.passes == 0 {
            return "None of its passes is in this pipeline.".into();
        }
        let mut text =
            format!("It ran {} and changed IR {}.", count(self.runs(), "time"), count(changed, "time"));
        if skipped > 0 {
            text += &format!(" It was skipped {}.", count(skipped, "time"));
        }
        if crashed > 0 {
            text += " The process ended inside one of its passes.";
        }
        text
    }
}
