//! Settles which plugins a recording loads, and with which toolchain.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::analysis::diagnose::has_error;
use crate::base::job::{Cancelled, Job};
use crate::llvm::autoload::Autoload;
use crate::llvm::plugin::check::{Checker, Loadable};
use crate::llvm::plugin::fault::{Fault, undefined_symbol};
use crate::llvm::plugin::manager::ByManager;
use crate::llvm::plugin::{findings, is_same_file, porting};
use crate::llvm::toolchain::Toolchain;
use crate::llvm::toolchain::invocation::loadable;
use crate::model::finding::{Finding, Place};
use crate::model::recipe::Recipe;
use crate::model::trace::{Linkage, Llvm, Plugin, Status, Trace};

pub struct ResolvedPlugins {
    pub toolchain: Toolchain,
    /// The user's recipe as the tools get it: with the plugins that load, named or autoloaded,
    /// and without the options of those that do not.
    pub recipe: Recipe,
    /// In the order of the recipe's plugins.
    pub members: Vec<NamedPlugin>,
    pub(super) left_out: Vec<Plugin>,
    /// Their places count in `left_out`.
    pub findings: Vec<Finding>,
    /// The prefixes of the toolchains that would suit the plugins that were left out.
    alternatives: Vec<PathBuf>,
}

pub struct NamedPlugin {
    pub path: PathBuf,
    linkage: Linkage,
    pub loadable: Loadable,
}

/// Does `work` with the plugins that load. It gets a trace that lists the others, with their findings.
pub fn with_plugins(
    base: &Trace,
    needs_clang: bool,
    job: &Job,
    mut work: impl FnMut(&ResolvedPlugins, Trace) -> Result<Trace>,
) -> Result<Trace> {
    let choose = |recalls| ResolvedPlugins::choose(&base.recipe, needs_clang, recalls, job)?.fit_to_legacy();
    let resolved = choose(true)?;
    match resolved.attempt(base, &mut work) {
        // A remembered verdict no longer holds if, say, one of the plugin's own libraries has gone.
        Err(error) if !error.is::<Cancelled>() && !resolved.members.is_empty() => {
            let fresh = choose(false)?;
            if fresh.recipe == resolved.recipe { Err(error) } else { fresh.attempt(base, work) }
        }
        result => result,
    }
}

impl ResolvedPlugins {
    /// With the toolchain that the recipe names, else the newest that loads most of its plugins.
    /// Autoloaded plugins have no say in that.
    pub fn choose(recipe: &Recipe, needs_clang: bool, recalls: bool, job: &Job) -> Result<Self> {
        let checker = Checker::new(recipe, recalls, job);
        let mut best = Self::named(recipe, super::choose_toolchain(recipe, needs_clang)?, &checker)?;
        let alternatives = if recipe.llvm.is_none() { &best.alternatives[..] } else { &[] };
        let mut alternatives: Vec<_> =
            alternatives.iter().filter_map(|prefix| checker.installed(prefix)).collect();
        alternatives.sort_by_key(|toolchain| super::legacy::shortfall(recipe, toolchain));
        for toolchain in alternatives {
            let can_record = toolchain.has_headers() && (!needs_clang || toolchain.tool("clang").is_ok());
            if can_record && !best.left_out.is_empty() {
                let other = Self::named(recipe, toolchain.clone(), &checker)?;
                best = if other.merit() > best.merit() { other } else { best };
            }
        }
        if !recipe.no_autoload {
            let Autoload { entries, problems } = Autoload::for_llvm(best.toolchain.major);
            best.findings.extend(problems);
            entries.iter().try_for_each(|entry| best.admit(&entry.path, Some(&entry.source), &checker))?;
        }
        best.advise_on_porting(&checker, job)?;
        if !best.left_out.is_empty() {
            let checker = if best.is_legacy() { checker.for_legacy() } else { checker };
            let libraries: Vec<PathBuf> = best.recipe.libraries().cloned().collect();
            best.recipe.mllvm = checker.known_options(&libraries, &best.toolchain)?;
            let mut dropped = recipe.mllvm.clone();
            dropped.retain(|option| !best.recipe.mllvm.contains(option));
            best.findings.extend((!dropped.is_empty()).then(|| findings::options_dropped(&dropped)));
        }
        Ok(best)
    }

    /// Whether the tools are to use the legacy pass manager.
    pub fn is_legacy(&self) -> bool {
        !self.recipe.legacy_plugins.is_empty()
    }

    /// Only `--load` can ask for the legacy pass manager, so that wish comes first.
    fn merit(&self) -> (bool, usize) {
        (self.is_legacy(), self.members.len())
    }

    fn named(recipe: &Recipe, toolchain: Toolchain, checker: &Checker<'_>) -> Result<Self> {
        let ByManager { legacy, new, misnamed } = ByManager::of(recipe, &toolchain);
        let mut resolved = Self {
            toolchain,
            recipe: Recipe { plugins: Vec::new(), legacy_plugins: Vec::new(), ..recipe.clone() },
            members: Vec::new(),
            left_out: Vec::new(),
            findings: Vec::new(),
            alternatives: Vec::new(),
        };
        let for_legacy = checker.for_legacy();
        legacy.iter().try_for_each(|path| resolved.admit(path, None, &for_legacy))?;
        new.iter().try_for_each(|path| resolved.admit(path, None, checker))?;
        let has_loaded = misnamed.iter().filter(|path| resolved.recipe.plugins.contains(path));
        resolved.findings.extend(has_loaded.map(|path| porting::misnamed(path)));
        Ok(resolved)
    }

    /// `source` is what autoloads it.
    fn admit(&mut self, path: &Path, source: Option<&str>, checker: &Checker<'_>) -> Result<()> {
        if self.left_out.iter().any(|plugin| is_same_file(&plugin.path, path)) {
            return Ok(());
        }
        if self.members.iter().any(|member| is_same_file(&member.path, path)) {
            self.findings.extend(source.is_none().then(|| findings::named_twice(path)));
            return Ok(());
        }
        let linkage = if source.is_some() { Linkage::Autoload } else { Linkage::Dynamic };
        let place = Place::Plugin(self.left_out.len());
        if let Some(first) =
            self.recipe.legacy_plugins.first().filter(|_| !checker.is_legacy && path.exists())
        {
            self.findings.push(porting::other_manager(path, first, source.is_some()).at(place));
            self.left_out.push(left_out(path, linkage));
            return Ok(());
        }
        let earlier = self.recipe.plugins_mut(checker.is_legacy);
        match checker.check(path, earlier, &self.toolchain)? {
            Ok(loadable) => {
                earlier.push(path.into());
                self.members.push(NamedPlugin { path: path.into(), linkage, loadable });
            }
            Err(fault) => {
                let finding = findings::finding(path, &fault, &self.toolchain).at(place);
                self.findings.push(source.into_iter().fold(finding, findings::as_autoloaded));
                self.left_out.push(left_out(path, linkage));
                if let Fault::Mismatch(mismatch) | Fault::Legacy(mismatch) = fault {
                    self.alternatives.extend(mismatch.suits.into_iter().map(|(_, prefix)| prefix));
                }
            }
        }
        Ok(())
    }

    /// The probe cannot tell an autoloaded plugin from a named one.
    pub fn mark_if_autoloaded(&self, plugin: &mut Plugin) {
        if let Some(member) = self.members.iter().find(|member| member.is(plugin)) {
            plugin.linkage = member.linkage;
        }
    }

    fn attempt(&self, base: &Trace, work: impl FnOnce(&Self, Trace) -> Result<Trace>) -> Result<Trace> {
        let Toolchain { version, prefix, .. } = self.toolchain.clone();
        let (plugins, findings) = (self.left_out.clone(), self.findings.clone());
        let mut base = Trace { llvm: Some(Llvm { version, prefix }), plugins, findings, ..base.clone() };
        let mut trace = match work(self, base.clone()) {
            Err(error) if !self.left_out.is_empty() && super::refusal::is_unknown_pass(&error) => {
                if !has_error(&self.findings) {
                    return Err(
                        error.context(format!("{} was not autoloaded", self.left_out[0].path.display()))
                    );
                }
                base.findings.push(findings::pipeline_needs_plugin(&error.to_string()));
                Trace { status: Status::Failed, ..base }
            }
            result => result?,
        };
        self.note_unbound(&mut trace);
        Ok(trace)
    }

    fn note_unbound(&self, trace: &mut Trace) {
        for member in self.members.iter().filter(|member| !member.loadable.unbound.is_empty()) {
            let unbound = &member.loadable.unbound;
            let mut missed = trace.commands.iter().filter_map(|command| undefined_symbol(&command.messages));
            let was_called = missed.any(|symbol| unbound.iter().any(|own| own == symbol));
            let place = trace.plugins.iter().position(|plugin| member.is(plugin)).map(Place::Plugin);
            trace.findings.push(Finding { place, ..findings::unbound(&member.path, unbound, was_called) });
        }
    }
}

impl NamedPlugin {
    fn is(&self, plugin: &Plugin) -> bool {
        plugin.loaded && plugin.path == Path::new(&loadable(&self.path))
    }
}

pub(super) fn left_out(path: &Path, linkage: Linkage) -> Plugin {
    Plugin {
        name: path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into(),
        version: String::new(),
        path: path.to_string_lossy().into_owned().into(),
        linkage,
        extension_points: Vec::new(),
        options: Vec::new(),
        loaded: false,
        mlir_entry_points: Vec::new(),
    }
}
