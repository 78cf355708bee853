//! What clang's driver makes of a compile that passlens itself has put together.

use std::path::Path;

use anyhow::{Context, Result};

use super::plan::Plan;
use super::probing::check_exports;
use crate::analysis::diagnose::command::named_twice;
use crate::base::job::{Cancelled, Job};
use crate::llvm::plugin::is_same_file;
use crate::llvm::toolchain::invocation::Invocation;
use crate::model::finding::Finding;
use crate::model::recipe::{BuildCommand, Level};

pub struct Compiler {
    /// Its pipeline, as the probe takes it.
    pub shape: String,
    pub level: Level,
    pub triple: String,
    /// Those among the user's flags too.
    plugins: Vec<String>,
}

impl Compiler {
    /// The inner error says why the probe cannot watch it.
    pub fn of(command: &Invocation, probe: &Path, job: &Job) -> Result<Result<Self, String>> {
        let command = BuildCommand { directory: ".".into(), arguments: command.arguments.clone() };
        let describe = |plan: Plan| {
            let [host] = &plan.compiles[..] else {
                anyhow::bail!("with these flags it runs its optimiser {} times", plan.compiles.len());
            };
            anyhow::ensure!(!plan.words.has("save-temps"), "-save-temps splits it into several processes");
            check_exports(&host.program, probe)?;
            Ok(Self {
                shape: host.shapes().concat(),
                level: host.level(),
                triple: host.words.value("triple").unwrap_or_default().into(),
                plugins: host.plugins().into_iter().map(String::from).collect(),
            })
        };
        let found =
            Plan::of(&command, job).and_then(|plan| describe(plan.context("it is not called clang")?));
        anyhow::ensure!(!job.is_cancelled(), Cancelled);
        Ok(found.map_err(|error| format!("{error:#}")))
    }

    /// The user's flags may name a plugin that the recipe has too.
    pub fn repeated_plugin(&self) -> Option<Finding> {
        self.plugins.iter().find_map(|name| {
            let is_it = |other: &&String| is_same_file(Path::new(name), Path::new(other));
            let times = self.plugins.iter().filter(is_it).count();
            (times > 1).then(|| named_twice(name, "clang", times))
        })
    }

    /// Tells a probe that `command` loads once which plugins it has.
    pub fn announce_plugins(&self, command: Invocation) -> Invocation {
        let named = self.plugins.iter().enumerate();
        named.fold(command.env("PASSLENS_PROBE_ONCE", "1"), |command, (index, name)| {
            command.env(format!("PASSLENS_PROBE_PLUGIN_{index}"), name)
        })
    }
}
