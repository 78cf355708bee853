//! What became of each library that a command names.

use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;

use super::amend::Amended;
use super::assemble::TraceBuilder;
use super::host::HostCommand;
use super::probing::Probed;
use crate::analysis::diagnose::command;
use crate::llvm::plugin::check::Checker;
use crate::llvm::plugin::library::{EntryPoint, Library};
use crate::llvm::plugin::{self, findings};
use crate::model::finding::{Finding, Place};
use crate::model::trace::{Linkage, Phase, Plugin, Status, Trace};
use crate::record::plugins::left_out;
use crate::record::watch;

impl Probed {
    /// Those that loaded, once for each time that they registered.
    pub(super) fn plugins(&self) -> impl Iterator<Item = Plugin> {
        let registries = self.listener.runs.iter().filter_map(|run| run.registry.as_ref());
        registries.flat_map(watch::registered).filter(|plugin| !plugin.name.is_empty())
    }
}

impl TraceBuilder<'_> {
    pub(super) fn review_plugins(&self, trace: &mut Trace) -> Result<()> {
        for plugin in self.probed().flat_map(Probed::plugins) {
            // A plugin that is named twice is listed twice, and one entry has all its callbacks.
            let index = trace.add_plugin(plugin.clone());
            let points = &mut trace.plugins[index].extension_points;
            *points = points.iter().cloned().chain(plugin.extension_points).unique().collect_vec();
        }
        for probed in self.probed() {
            self.review_loading(probed, trace)?;
            self.review_flags(probed, trace)?;
        }
        if trace.status == Status::Failed {
            self.review_options(trace)?;
        }
        self.review_silence(trace);
        self.review_link(trace);
        Ok(())
    }

    fn review_loading(&self, probed: &Probed, trace: &mut Trace) -> Result<()> {
        let Probed { host, toolchain, listener, .. } = probed;
        let named = host.plugins();
        let registrants =
            listener.runs.iter().filter_map(|run| run.registry.as_ref()).flat_map(|all| &all.registrants);
        let has_loaded = |name: &str| registrants.clone().any(|one| one.path == name && !one.name.is_empty());
        let (checker, mut earlier) = (Checker::new(self.recipe, true, self.job), Vec::new());
        for name in named.iter().copied().unique() {
            let path = self.path_of(name);
            if has_loaded(name) {
                let times = named.iter().filter(|other| self.is_one_file(other, name)).count();
                self.note(
                    trace,
                    name,
                    (times > 1).then(|| command::named_twice(name, host.tool.name, times)),
                );
            } else if trace.status != Status::Cancelled {
                // The tool may have ended before it came to the plugin, which then has no fault.
                let finding = match checker.check(&path, &earlier, toolchain)? {
                    Err(fault) => Some(findings::finding(Path::new(name), &fault, toolchain)),
                    Ok(_) if !name.contains('/') && trace.status == Status::Failed => {
                        Some(self.bare_name(host, name))
                    }
                    Ok(_) => None,
                };
                if finding.is_some() {
                    self.note(trace, name, finding);
                    continue;
                }
            }
            earlier.push(path);
        }
        Ok(())
    }

    /// Libraries that the tool opens, and whose passes it never asks for.
    fn review_flags(
        &self,
        Probed { host, toolchain, listener, .. }: &Probed,
        trace: &mut Trace,
    ) -> Result<()> {
        let checker = Checker::new(self.recipe, true, self.job);
        let has_stopped = trace.status == Status::Failed && listener.runs.is_empty();
        for name in host.opened_libraries() {
            if host.plugins().iter().any(|plugin| self.is_one_file(plugin, name)) {
                continue;
            }
            let path = self.path_of(name);
            let entry_point = Library::read(&path).map(|library| library.entry_point).ok();
            let may_have_failed =
                has_stopped || !host.tool.needs_every_library && trace.status != Status::Cancelled;
            let fault = match entry_point {
                // The dynamic loader seeks a bare name in its own folders.
                None if !name.contains('/') => None,
                None | Some(EntryPoint::Exported) if may_have_failed => {
                    checker.check(&path, &[], toolchain)?.err()
                }
                Some(EntryPoint::Legacy) if has_stopped => {
                    checker.for_legacy().check(&path, &[], toolchain)?.err()
                }
                _ => None,
            };
            let finding = match (fault, entry_point) {
                (Some(fault), _) => Some(findings::finding(Path::new(name), &fault, toolchain)),
                (None, Some(EntryPoint::Exported)) if has_stopped && !name.contains('/') => {
                    Some(self.bare_name(host, name))
                }
                (None, Some(EntryPoint::Exported)) => {
                    let mut amended = Amended::new(self.plan);
                    amended.add_plugin(host, name);
                    Some(command::wrong_flag(
                        name,
                        host.tool.name,
                        &self.spelling(host, name),
                        &amended.line(),
                    ))
                }
                (None, Some(EntryPoint::Legacy)) => Some(command::legacy_ignored(name, host.tool.name)),
                _ => None,
            };
            self.note(trace, name, finding);
        }
        Ok(())
    }

    fn bare_name(&self, host: &HostCommand, name: &str) -> Finding {
        let mut amended = Amended::new(self.plan);
        amended.add_folder(host, name);
        command::bare_name(name, &amended.line())
    }

    pub(super) fn has_lto(&self, trace: &Trace) -> bool {
        trace.runs.iter().any(|run| matches!(run.phase, Phase::PreLink | Phase::Link))
            || self.plan.may_have_lto()
    }

    fn review_link(&self, trace: &mut Trace) {
        let Some(link) = &self.plan.link else { return };
        if !self.has_lto(trace) {
            let is_sure = trace.status == Status::Complete && self.cache.is_none();
            for name in link.plugins().into_iter().filter(|_| is_sure) {
                self.note(trace, name, Some(command::nothing_to_optimise(name)));
            }
            return;
        }
        trace.findings.extend(self.unwatched.map(command::link_unwatched));
        for name in self.plan.compiler_plugins().into_iter().unique() {
            let added = self.recipe.plugins.iter().filter_map(|path| path.to_str());
            if !link.plugins().into_iter().chain(added).any(|plugin| self.is_one_file(plugin, name)) {
                self.note(trace, name, Some(command::not_in_link(name, link.is_lld())));
            }
        }
    }

    /// Puts the finding at the plugin, which is listed as left out unless it has loaded somewhere.
    pub(super) fn note(&self, trace: &mut Trace, name: &str, finding: Option<Finding>) {
        let Some(finding) = finding else { return };
        let listed =
            trace.plugins.iter().position(|plugin| self.is_one_file(&plugin.path.to_string_lossy(), name));
        let index = listed.unwrap_or_else(|| trace.add_plugin(left_out(Path::new(name), Linkage::Dynamic)));
        let finding = finding.at(Place::Plugin(index));
        if !trace.findings.contains(&finding) {
            trace.findings.push(finding);
        }
    }

    /// How this command would hand the host a pass plugin.
    fn spelling(&self, host: &HostCommand, name: &str) -> String {
        let through = if self.plan.has_driver && host.driver().is_some() { "-Wl," } else { "" };
        format!("{through}{}{name}", host.tool.plugin_option)
    }

    pub(super) fn path_of(&self, name: &str) -> PathBuf {
        self.plan.command.directory.join(name)
    }

    pub(super) fn is_one_file(&self, one: &str, other: &str) -> bool {
        plugin::is_same_file(&self.path_of(one), &self.path_of(other))
    }
}
