//! Why a plugin's pass for MLIR did not run.

use super::presence::Presence;
use crate::base::text::list;
use crate::model::code::Code;
use crate::model::finding::{Finding, Severity};
use crate::model::pipeline::NodeId;
use crate::model::trace::Status;

pub fn unused_plugin(presence: &Presence) -> Option<Finding> {
    let name = &presence.plugin.name;
    let (message, fix) = match (presence.passes.first(), presence.offers()?) {
        _ if presence.trace.status != Status::Complete || !presence.steps.is_empty() => return None,
        (Some(pass), _) => {
            let pipeline = &presence.trace.runs[pass.run].pipeline;
            let mut lists = pipeline.ancestors(pass.id).map(|id| &pipeline.node(id).name);
            let (anchor, outer) = (lists.next()?, lists.next().unwrap_or(&pipeline.node(NodeId::ROOT).name));
            (
                format!("{} (plugin {name}) never ran: it is listed for {anchor}, and {outer} held no such operation at its turn.", pass.node.name),
                "A list runs only on the operations directly inside. Nest it as the IR is nested, or put it before the pass that lowers them.".into(),
            )
        }
        (None, []) => (
            format!("{name} registers no pass."),
            "In the callback that mlirGetPassPluginInfo returns, make a PassRegistration for each pass."
                .into(),
        ),
        (None, offers) => (
            format!("{name} offers {}, and the pipeline names none of its passes.", list(offers)),
            format!("MLIR has no extension points, so add {} to the pipeline text.", offers[0]),
        ),
    };
    Some(Finding::new(Code::PluginNoSite, Severity::Warning, message, fix))
}
