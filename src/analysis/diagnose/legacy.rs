//! Legacy plugins: where they cannot run, and what to port.

use itertools::Itertools;

use super::presence::Presence;
use crate::base::text::list;
use crate::llvm::plugin::porting::EARLY;
use crate::llvm::toolchain::legacy::LAST_AT_LINK;
use crate::model::code::Code;
use crate::model::finding::{Finding, Severity};
use crate::model::trace::{Phase, Plugin, Trace};

/// Why a plugin whose pass may have run before the link has none in it, where the cause is the legacy pass manager's.
pub fn missed_link(presence: &Presence) -> Option<Finding> {
    let Presence { trace, plugin, .. } = presence;
    let is_link = |run: usize| trace.runs[run].phase == Phase::Link;
    let link = trace.runs.iter().find(|run| run.phase == Phase::Link)?;
    if !trace.is_legacy() || presence.passes.iter().any(|pass| is_link(pass.run)) {
        return None;
    }
    let before =
        if presence.passes.is_empty() { "" } else { " Its pass is only in the runs before the link." };
    let (cause, fix) = match link.is_legacy() {
        true if !registers_early(plugin) => return None,
        true => (
            format!("{} registers at {EARLY}, which never fires at link time.", plugin.name),
            format!(
                "If it must see the linked program, register it at {}. Otherwise give the plugin to each compile; \
                 the linker has no use for it.",
                link_points(trace)
            ),
        ),
        false => (
            format!(
                "{} is a legacy plugin, and this LLVM links only with the new pass manager.",
                plugin.name
            ),
            format!("To run it at link time, build it for LLVM {LAST_AT_LINK}, or port it."),
        ),
    };
    Some(Finding::new(Code::PluginNoSite, Severity::Warning, cause + before, fix))
}

fn registers_early(plugin: &Plugin) -> bool {
    plugin.extension_points.iter().any(|point| point == EARLY)
}

/// The first site of each kind of link in the trace.
fn link_points(trace: &Trace) -> String {
    let links = trace.runs.iter().filter(|run| run.phase == Phase::Link);
    list(
        links
            .filter_map(|run| {
                let kind = if run.is_of_combined_module() { "full" } else { "thin" };
                Some(format!("{} for {kind} LTO", super::phases::points_of(run).first()?))
            })
            .unique(),
    )
}
