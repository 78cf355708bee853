//! What each LLVM keeps of the legacy pass manager, and the options that choose it.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::Toolchain;
use super::invocation::{Invocation, loadable};
use crate::model::recipe::{Driver, Level};

/// The last version whose opt runs a legacy pass by name.
pub const LAST_BY_NAME: u32 = 16;
/// The last with `PassManagerBuilder`'s pipelines and extension points.
pub const LAST_WITH_POINTS: u32 = 15;
/// The last that can link with them.
pub const LAST_AT_LINK: u32 = 14;

const PIPELINES: [&str; 3] = ["default", THIN_PRE_LINK, "lto-pre-link"];
const THIN_PRE_LINK: &str = "thinlto-pre-link";

impl Toolchain {
    /// Whether passlens can make this driver link with the legacy pass manager.
    pub fn links_legacy(&self, driver: Driver) -> bool {
        self.major <= LAST_AT_LINK && driver == Driver::LlvmLto2
    }

    /// opt's options for pipeline text, of which the legacy pass manager takes only a flat list.
    pub fn legacy_options(&self, text: &str) -> Result<Vec<String>> {
        let mut options = Vec::new();
        for item in text.split(',').map(str::trim) {
            if let Some((name, level)) = named_pipeline(item) {
                ensure!(
                    self.major <= LAST_WITH_POINTS,
                    "the legacy pass manager of {} has no {item}: name the passes with --passes, without --lto",
                    self.name()
                );
                options.push(format!("-{}", level.name()));
                let prepares = name == THIN_PRE_LINK && self.major <= LAST_AT_LINK;
                options.extend(prepares.then(|| "-prepare-for-thinlto".into()));
            } else if is_pass_name(item) {
                options.push(format!("-{item}"));
            } else {
                bail!(
                    "the legacy pass manager cannot run '{item}': with --load, --passes is a flat list of \
                     pass names and levels, as in 'mem2reg,gvn' or 'default<O2>,gvn'"
                );
            }
        }
        Ok(options)
    }
}

fn named_pipeline(item: &str) -> Option<(&str, Level)> {
    Level::split(item).filter(|(name, _)| PIPELINES.contains(name))
}

fn is_pass_name(item: &str) -> bool {
    item.starts_with(char::is_alphanumeric) && item.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
}

impl Invocation {
    /// Has the probe keep a legacy pass manager's passes from running, where only its shape is wanted.
    pub fn idle_if(self, is_idle: bool) -> Self {
        if is_idle { self.env("PASSLENS_PROBE_LEGACY_IDLE", "1") } else { self }
    }

    /// The probe comes first, and itself opens the plugins in turn to see what each registers.
    pub(super) fn load_legacy(self, plugins: &[PathBuf], probe: Option<&Path>) -> Self {
        let libraries = probe.into_iter().chain(plugins.iter().map(PathBuf::as_path));
        let command = self.args(libraries.map(|library| format!("-load={}", loadable(library))));
        plugins.iter().enumerate().filter(|_| probe.is_some()).fold(command, |command, (index, plugin)| {
            command.env(format!("PASSLENS_PROBE_LEGACY_{index}"), loadable(plugin))
        })
    }
}
