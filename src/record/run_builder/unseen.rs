//! Holds the passes that were seen against the pipeline. A host may run some where the probe cannot see them.

use itertools::Itertools;

use super::RunBuilder;
use crate::base::text::list_some;
use crate::llvm::probe::Loss;
use crate::model::pipeline::{NodeId, NodeKind, UnitKind};

/// It runs its contents on any module that has code. Other managers may have nothing to do.
const FUNCTION_ADAPTOR: &str = "ModuleToFunctionPassAdaptor";

impl RunBuilder {
    /// For a run that came to its end.
    pub(super) fn unseen_passes(&self) -> Option<Loss> {
        let pipeline = &self.run.pipeline;
        let is_seen = |node: &NodeId| self.seen.contains_key(node);
        let mut unseen = Vec::new();
        for (&manager, &had_code) in self.seen.iter().sorted() {
            let (node, children) = (pipeline.node(manager), pipeline.runnable(manager));
            // A loop or an SCC may be deleted before its last pass.
            let is_due = match children.iter().any(is_seen) {
                true => matches!(node.unit, UnitKind::Module | UnitKind::Function),
                false => had_code && node.class == FUNCTION_ADAPTOR,
            };
            let missed = children.into_iter().filter(|child| is_due && !is_seen(child));
            let passes = missed.flat_map(|child| pipeline.find(child, NodeKind::Pass));
            unseen.extend(passes.map(|pass| pipeline.node(pass).name.as_str()));
            // Without a shape, an adaptor has only the passes that were seen.
            if is_due
                && self.shapes.iter().all(|(text, _)| text.is_empty())
                && pipeline.children(manager).is_empty()
            {
                unseen.push("function passes");
            }
        }
        let names = unseen.iter().unique().collect_vec();
        (!unseen.is_empty()).then(|| Loss {
            missing: format!("the steps of {}", list_some(&names, 3)),
            cause: "the program did not report them to the probe".into(),
        })
    }
}
