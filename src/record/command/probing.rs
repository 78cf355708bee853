//! Puts the probe into one of a command's hosts, and listens to it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::host::HostCommand;
use super::plan::Plan;
use super::tool::Role;
use crate::base::job::Job;
use crate::base::text;
use crate::llvm::plugin::library::{Library, Provider};
use crate::llvm::preload::{Call, HostProcess};
use crate::llvm::probe::{self, Settings};
use crate::llvm::toolchain::Toolchain;
use crate::llvm::toolchain::invocation::Invocation;
use crate::model::blob::Spool;
use crate::model::recipe::{Level, LtoMode, Recipe};
use crate::model::trace::Run;
use crate::model::trace::work::Way;
use crate::record::run_builder::LINK_PREFIX;
use crate::record::self_test;
use crate::record::watch::Listener;

/// The name under which a linker gets the probe on its command line.
pub const LINK_PROBE: &str = "link-probe.so";

/// A compiler and its linker need not come from one LLVM, so each has its own probe and streams.
pub struct Probed {
    /// With a flag, the first of the compiles stands for all, as they share their options.
    pub host: HostCommand,
    pub toolchain: Toolchain,
    pub listener: Listener,
    /// Absent for a host that has not asked for the probe yet. Its plugins can be checked all the same.
    pub way: Option<Way>,
}

impl Probed {
    pub fn new(host: HostCommand, toolchain: Toolchain, recipe: &Recipe, spool: &Arc<Spool>) -> Result<Self> {
        let mut listener = Listener::new(Run::default(), false, Arc::clone(spool))?;
        listener.hides_source = recipe.no_source;
        Ok(Self { host, toolchain, listener, way: None })
    }

    /// The probe for a host that has to be given it on the command line. An error says why there is none.
    pub fn probe_for_flag(&self, recipe: &Recipe, job: &Job) -> Result<PathBuf> {
        let Self { host, toolchain, .. } = self;
        let loads_plugins = host.driver().is_none_or(|driver| toolchain.loads_plugins(driver));
        ensure!(loads_plugins, "the lld of {} loads no plugins", toolchain.name());
        let probe = probe::Needs::of(recipe).library_inside_build(toolchain, job)?;
        self_test::check(&probe, toolchain, job)?;
        check_exports(&host.program, &probe)?;
        Ok(probe)
    }

    /// `lasting` must stay until the command ends, even if the recording does not.
    pub fn attach_by_flag(
        &self,
        mut command: Invocation,
        plan: &Plan,
        recipe: &Recipe,
        probe: &Path,
        lasting: &Path,
    ) -> Result<Invocation> {
        let (mut settings, mut probe) =
            (self.settings(recipe, &self.shapes()).with("OBJECTS", true), probe.to_owned());
        // The compiler sees the same environment, so a linker's probe has a name and settings of its own.
        if self.host.driver().is_some() {
            let alias = lasting.join(LINK_PROBE);
            std::os::unix::fs::symlink(probe, &alias)?;
            (settings, probe) = (settings.for_linker(), alias);
        }
        command.environment.extend(settings.0);
        let loading = |library: &PathBuf| format!("{}{}", self.host.tool.plugin_option, library.display());
        let options = recipe.plugins.iter().chain([&probe]).map(loading);
        Ok(options.fold(command, |command, option| plan.handing(command, &self.host, option)))
    }

    /// `recipe.plugins` are added to the host's own.
    pub fn admit(&mut self, process: &mut HostProcess, recipe: &Recipe, probe: &Path, wants_objects: bool) {
        // The probe finds the other hosts' pipelines by itself.
        let names_pipeline = matches!(self.host.tool.role, Role::Compiler | Role::Optimiser);
        let shapes = if names_pipeline { self.shapes() } else { Vec::new() };
        let recipe = Recipe { codegen: recipe.codegen || process.call == Call::BackEnd, ..recipe.clone() };
        let added: Vec<String> = recipe.plugins.iter().map(|path| path.display().to_string()).collect();
        let settings = self.settings(&recipe, &shapes).with_list("ADDED_PLUGIN", &added);
        let has_same_shapes = matches!(self.host.tool.role, Role::Rustc | Role::Linker(_));
        // Only clang takes the module again as it was. Debug info may hold the source.
        let keeps_input = recipe.light
            && self.host.is_compiler()
            && !self.host.is_thin_back_end()
            && !(recipe.no_source && self.host.words.has("gembed-source"));
        let settings = settings.with("KEEP_INPUT", keeps_input);
        process.admit(probe, &settings.with("SAME_SHAPES", has_same_shapes).with("OBJECTS", wants_objects).0);
        self.way = Some(Way::Preload);
    }

    fn settings(&self, recipe: &Recipe, shapes: &[String]) -> Settings {
        // As the user named them: the dynamic loader looks for a bare name in its own folders.
        let own = self.host.plugins().into_iter().map(String::from);
        // A task of ThinLTO may open its plugins, but never registers them.
        let own = own.filter(|_| !self.host.is_thin_back_end());
        let plugins: Vec<String> =
            own.chain(recipe.plugins.iter().map(|path| path.display().to_string())).collect();
        let settings = self.listener.streams.settings(recipe, shapes).with_list("PLUGIN", &plugins);
        settings.with("ONCE", true).with("SITE_OPTIONS", self.host.tool.role == Role::Optimiser)
    }

    /// Its own pipelines, then those that show where a plugin without a site here would have one.
    fn shapes(&self) -> Vec<String> {
        let (mut shapes, level) = (self.host.shapes(), self.host.level());
        if !self.host.plugins().is_empty() && self.host.driver().is_none() {
            let at_link = self.host.lto().map(|mode| {
                let kind = if mode == LtoMode::Thin { "thinlto" } else { "lto" };
                format!("{LINK_PREFIX}{kind}<{}>", level.speed().name())
            });
            let plain = !self.host.is_compiler() || at_link.is_some() || level != Level::O2;
            shapes.extend(at_link.into_iter().chain(plain.then(|| "default<O2>".into())));
        }
        shapes
    }
}

/// Whether the preloaded library can stand in for its calls of LLVM.
pub fn uses_shared_llvm(program: &Path) -> bool {
    needs_library(program, "libLLVM")
}

pub fn needs_library(program: &Path, start: &str) -> bool {
    Provider::read(program).is_ok_and(|it| it.needed.iter().any(|library| library.starts_with(start)))
}

/// A program with LLVM linked in may lack what the probe calls, and the user's command must not fail of that.
pub fn check_exports(program: &Path, probe: &Path) -> Result<()> {
    if Provider::read(program).is_err() || uses_shared_llvm(program) {
        return Ok(());
    }
    let exports: HashSet<String> = Provider::exports(program)?;
    let imports = Library::read(probe)?.imports;
    let missing =
        imports.iter().filter(|symbol| symbol.contains("4llvm") && !exports.contains(*symbol)).count();
    ensure!(
        missing == 0,
        "{} has LLVM linked in, and does not export {} that the probe needs",
        program.display(),
        text::count(missing, "symbol")
    );
    Ok(())
}
