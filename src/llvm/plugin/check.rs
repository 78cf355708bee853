//! Decides whether a plugin loads in a toolchain: from its file, a child that opens it, and trials of opt.

use std::cell::LazyCell;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::child::Identity;
use super::fault::Fault;
use super::library::Library;
use super::load_check::LoadCheck;
use super::opt_interface::OptInterface;
use super::trial::Trial;
use super::verdict_cache::VerdictCache;
use crate::base::job::Job;
use crate::llvm::toolchain::{self, Toolchain};
use crate::model::recipe::Recipe;

/// How long a library may take to load, unless the recipe sets a limit.
const LOAD_SECONDS: u64 = 30;

pub type Verdict = Result<Loadable, Fault>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Loadable {
    /// Absent if only opt itself could load it, as when LLVM has no shared library.
    pub identity: Option<Identity>,
    /// Functions that nothing defines, and that a trial did not call.
    pub unbound: Vec<String>,
}

pub struct Checker<'a> {
    recipe: &'a Recipe,
    pub(super) job: &'a Job,
    /// Whether earlier verdicts count.
    recalls: bool,
    /// Whether the libraries are to be loaded as legacy plugins.
    pub is_legacy: bool,
    pub(super) installed: LazyCell<Vec<Toolchain>>,
}

impl<'a> Checker<'a> {
    pub fn new(recipe: &'a Recipe, recalls: bool, job: &'a Job) -> Self {
        Self { recipe, job, recalls, is_legacy: false, installed: LazyCell::new(toolchain::discover) }
    }

    pub fn for_legacy(&self) -> Self {
        Self { is_legacy: true, ..Self::new(self.recipe, self.recalls, self.job) }
    }

    /// The verdict on `path`, when the toolchain has loaded the `earlier` plugins.
    pub fn check(&self, path: &Path, earlier: &[PathBuf], toolchain: &Toolchain) -> Result<Verdict> {
        let plugins = [earlier, &[path.into()]].concat();
        let memory = VerdictCache::of(toolchain, &plugins, self.is_legacy).ok();
        if let Some(verdict) = memory.as_ref().filter(|_| self.recalls).and_then(VerdictCache::recall) {
            return Ok(verdict);
        }
        self.job.progress(format!("Checking {} with {}", path.display(), toolchain.name()), None);
        let verdict = match (path.metadata(), Library::read(path)) {
            (Err(error), _) if error.kind() != ErrorKind::PermissionDenied => Err(Fault::Missing),
            (_, Err(error)) => Err(Fault::NotLibrary(error.to_string())),
            (_, Ok(library)) => {
                let host = OptInterface::new(toolchain);
                LoadCheck { checker: self, library: &library, path, earlier, host: &host }.judge()?
            }
        };
        // Without the cache it is only slower.
        let _ = memory.map(|memory| memory.keep(&verdict));
        Ok(verdict)
    }

    /// The recipe's options that opt knows when it has only these plugins.
    pub fn known_options(&self, plugins: &[PathBuf], toolchain: &Toolchain) -> Result<Vec<String>> {
        Trial { options: &self.recipe.mllvm, ..self.trial(plugins, toolchain) }.known_options()
    }

    pub fn installed(&self, prefix: &Path) -> Option<&Toolchain> {
        self.installed.iter().find(|toolchain| toolchain.prefix == prefix)
    }

    pub(super) fn limit(&self) -> Duration {
        Duration::from_secs(self.recipe.timeout_seconds.unwrap_or(LOAD_SECONDS))
    }

    pub(super) fn trial<'b>(&'b self, plugins: &'b [PathBuf], toolchain: &'b Toolchain) -> Trial<'b> {
        Trial {
            toolchain,
            plugins,
            is_legacy: self.is_legacy,
            options: &[],
            limit: self.limit(),
            job: self.job,
        }
    }
}
