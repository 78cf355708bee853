//! Finds the hosts that ran passes while the probe stayed silent.

use itertools::Itertools;

use super::assemble::TraceBuilder;
use super::host::HostCommand;
use super::probing::Probed;
use super::tool::Role;
use crate::analysis::diagnose::command::unseen;
use crate::model::finding::Finding;
use crate::model::trace::work::Way;
use crate::model::trace::{Phase, Status, Trace};

impl TraceBuilder<'_> {
    pub(super) fn review_silence(&self, trace: &mut Trace) {
        if trace.status == Status::Cancelled {
            return;
        }
        for probed in self.probed() {
            let plugins = probed.host.plugins().into_iter().unique().collect_vec();
            let finding = match probed.host.driver() {
                None if probed.host.is_thin_back_end() && probed.way == Some(Way::Preload) => (!plugins
                    .is_empty())
                .then(|| unseen::thin_back_end_plugins(&plugins, &probed.toolchain.name())),
                None => self.silent_compiles(probed, &plugins, trace),
                Some(_) => self.silent_link(&probed.host, &plugins, trace),
            };
            match plugins[..] {
                [] => trace.findings.extend(finding),
                _ => plugins.iter().for_each(|name| self.note(trace, name, finding.clone())),
            }
        }
        if let Some(program) =
            self.plan.foreign_linker.as_ref().filter(|_| self.has_lto(trace) && self.link().is_none())
        {
            trace.findings.extend((trace.status == Status::Complete).then(|| unseen::other_linker(program)));
        }
    }

    fn silent_compiles(&self, probed: &Probed, plugins: &[&str], trace: &Trace) -> Option<Finding> {
        let Probed { host, toolchain, .. } = probed;
        // The back end and the objects have streams of their own.
        let back_ends = trace.runs.iter().filter(|run| run.driver.is_none() && run.phase == Phase::Codegen);
        let compiles = self.probed().filter(|probed| probed.host.driver().is_none());
        let streams =
            compiles.flat_map(|probed| &probed.listener.runs).filter(|run| run.emitted.is_none()).count();
        // Only the arguments of clang and opt tell how many runs there should be.
        if matches!(host.tool.role, Role::Rustc | Role::Other) {
            return None;
        }
        // A failed command may not have come to its passes.
        if streams.saturating_sub(back_ends.count()) + self.dumped.len() >= self.plan.compiles.len()
            || trace.status == Status::Failed
        {
            return None;
        }
        let thin = self.plan.compiles.iter().filter(|compile| compile.is_thin_back_end());
        let modules: Vec<&str> = thin.filter_map(HostCommand::input).collect();
        if !modules.is_empty() {
            return Some(unseen::thin_back_end(&modules, plugins, &toolchain.name()));
        }
        let is_opt = host.tool.role == Role::Optimiser;
        let only_lists = is_opt && host.words.has("print-passes");
        (!only_lists)
            .then(|| unseen::silent(host.tool.name, is_opt && host.pipeline_text().is_none(), plugins))
    }

    fn silent_link(&self, host: &HostCommand, plugins: &[&str], trace: &Trace) -> Option<Finding> {
        let has = |names: [&str; 2]| names.iter().any(|name| host.words.has(name));
        let only_indexes = has(["thinlto-index-only", "thinlto-distributed-indexes"])
            || host.words.suffix(&["plugin-opt=thinlto-index-only"]).is_some();
        let is_distributed = has(["thinlto-distributor", "dtlto-distributor"]);
        let finding = match () {
            () if trace.status != Status::Complete => return None,
            () if only_indexes => unseen::index_only(host.tool.name),
            () if is_distributed && let Some(task) = self.probed().find(|it| it.host.is_thin_back_end()) => {
                return (!plugins.is_empty())
                    .then(|| unseen::thin_back_end_plugins(plugins, &task.toolchain.name()));
            }
            () if is_distributed => unseen::distributed(host.tool.name, plugins),
            () => return None,
        };
        // Archives are not opened, so a link that shows no run at all is taken to have thin modules.
        let has_run = trace.runs.iter().any(|run| run.driver.is_some());
        (!has_run || !self.modules_without_task(trace).is_empty()).then_some(finding)
    }
}
