//! Puts the probe into each of a command's hosts, and listens to them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::host::HostCommand;
use super::plan::Plan;
use crate::base::job::Job;
use crate::base::text;
use crate::llvm::plugin::library::{Library, Provider};
use crate::llvm::probe;
use crate::llvm::toolchain::invocation::Invocation;
use crate::llvm::toolchain::{self, Toolchain, build};
use crate::model::blob::Spool;
use crate::model::recipe::{Level, LtoMode, Recipe};
use crate::model::trace::Run;
use crate::record::run_builder::LINK_PREFIX;
use crate::record::self_test;
use crate::record::watch::Listener;

/// A compiler and its linker need not come from one LLVM, so each has its own probe and streams.
pub struct Probed {
    /// The first of the compiles stands for all, as they share their options.
    pub host: HostCommand,
    pub toolchain: Toolchain,
    pub listener: Listener,
    probe: PathBuf,
}

impl Probed {
    /// An error completes "Nothing was recorded: ".
    pub fn new(host: &HostCommand, spool: &Arc<Spool>, job: &Job) -> Result<Self> {
        let toolchain = toolchain::holding(&host.program).with_context(|| {
            format!("{} is not part of an LLVM that passlens can use", host.program.display())
        })?;
        let loads_plugins = host.driver().is_none_or(|driver| toolchain.loads_plugins(driver));
        ensure!(loads_plugins, "the lld of {} loads no plugins", toolchain.name());
        let probe = build::library_inside_build(&probe::SOURCE, &toolchain, job)?;
        self_test::check(&probe, &toolchain, job)?;
        check_exports(&host.program, &probe)?;
        let listener = Listener::new(Run::default(), false, Arc::clone(spool))?;
        Ok(Self { host: host.clone(), toolchain, listener, probe })
    }

    /// The probe is loaded last, so the user's arguments and response files stay as they are.
    /// `lasting` must stay until the command ends, even if the recording does not.
    pub fn attach(
        &self,
        command: Invocation,
        plan: &Plan,
        recipe: &Recipe,
        lasting: &Path,
    ) -> Result<Invocation> {
        let plugins: Vec<PathBuf> = self.host.plugins().into_iter().map(PathBuf::from).collect();
        let is_linker = self.host.driver().is_some();
        let mut shapes = self.host.shapes();
        shapes.extend(self.alternatives().filter(|_| !plugins.is_empty() && !is_linker));
        let recipe = Recipe { plugins, ..recipe.clone() };
        let alias = is_linker.then(|| lasting.join("link-probe.so"));
        let (command, probe) =
            self.listener.streams.attach_last(command, &recipe, &shapes, &self.probe, alias)?;
        Ok(plan.handing(command, &self.host, format!("{}{}", self.host.tool.plugin_option, probe.display())))
    }

    /// Pipelines that it does not run, and that show where a plugin without a site here would have one.
    fn alternatives(&self) -> impl Iterator<Item = String> {
        let level = self.host.level();
        let at_link = self.host.lto().map(|mode| {
            let kind = if mode == LtoMode::Thin { "thinlto" } else { "lto" };
            format!("{LINK_PREFIX}{kind}<{}>", level.speed().name())
        });
        let plain = !self.host.is_compiler() || at_link.is_some() || level != Level::O2;
        at_link.into_iter().chain(plain.then(|| "default<O2>".into()))
    }
}

/// A program with LLVM linked in may lack what the probe calls, and the user's command must not fail of that.
pub fn check_exports(program: &Path, probe: &Path) -> Result<()> {
    let Ok(provider) = Provider::read(program) else { return Ok(()) };
    if provider.needed.iter().any(|library| library.starts_with("libLLVM")) {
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
