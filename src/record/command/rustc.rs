//! What rustc's command line and cargo's variables tell of a crate, and how its runs are named.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::host::HostCommand;
use super::tool::Role;
use super::words::Words;
use crate::base::place::resolve;
use crate::llvm::preload::ProcessFacts;
use crate::model::recipe::{Driver, LtoMode};
use crate::model::trace::{Phase, Run};

#[derive(Clone, Debug)]
pub struct Crate {
    /// The crate's name; for a build script, with its package's.
    pub title: String,
    /// What tells it from the other builds of the same crate.
    pub identity: String,
    /// What it shares with the builds that it replaces, whatever their version, features or profile.
    pub lineage: String,
    /// Whether it has units from an earlier build, on which it runs no passes.
    pub has_incremental_cache: bool,
    /// Whether it comes from a registry or a repository, and not from the user's own folders.
    pub is_dependency: bool,
    /// Whether it is a build script or a procedural macro.
    pub runs_in_build: bool,
}

impl Crate {
    pub fn of(host: &HostCommand, process: &ProcessFacts) -> Option<Self> {
        let words = Some(&host.words).filter(|_| host.tool.role == Role::Rustc)?;
        let source = || Path::new(words.iter().find(|word| word.ends_with(".rs"))?).file_stem()?.to_str();
        let name = words.value("crate-name").or_else(source).unwrap_or("rust_out");
        let package = process.variable("CARGO_PKG_NAME");
        let script_of = package.filter(|_| name.starts_with("build_script_"));
        let places = [words.value("out-dir"), words.value("o"), codegen_option(words, "extra-filename")];
        // Cargo silences the lints of such crates, and of no others.
        let is_dependency = package.is_some() && words.has("cap-lints");
        let root = words.iter().find(|word| word.ends_with(".rs")).unwrap_or_default();
        let origin = match package.filter(|_| is_dependency) {
            Some(package) => format!("{package} {}", compatible_version(process)),
            None => resolve(&process.command.directory, root).display().to_string(),
        };
        let kind = if words.has("test") { "test" } else { "" };
        let cache = codegen_option(words, "incremental").map(|folder| process.command.directory.join(folder));
        Some(Self {
            lineage: [name, &origin, kind, words.value("target").unwrap_or_default()]
                .join(" ")
                .trim_end()
                .into(),
            has_incremental_cache: cache.is_some_and(|folder| has_finished_session(&folder, name)),
            title: script_of.map_or(name.into(), |package| format!("{package}-build-script")),
            identity: places.into_iter().flatten().chain([name]).collect::<Vec<_>>().join("\0"),
            is_dependency,
            runs_in_build: script_of.is_some() || words.values("crate-type").contains(&"proc-macro"),
        })
    }

    /// `parser, cgu 3` for `parser.8f1c0e9a-cgu.3`. The units of an incremental build have only a hash.
    pub fn unit_name(&self, identifier: &str) -> String {
        let identifier = identifier.trim_end_matches(".rcgu.o");
        let Some((start, number)) = identifier.rsplit_once("-cgu.") else {
            return format!("{}, cgu {:.8}", self.title, identifier.rsplit('.').next().unwrap_or(identifier));
        };
        // LTO takes in other crates' units too.
        let name = start.rsplit('.').nth(1).filter(|name| !name.starts_with("build_script_"));
        format!("{}, cgu {number}", name.unwrap_or(&self.title))
    }
}

/// The value of `-C NAME=VALUE`, in any of its spellings.
pub fn codegen_option<'a>(words: &'a Words, name: &str) -> Option<&'a str> {
    let options = words.iter().map(|word| word.trim_start_matches("-C").trim_start_matches("--codegen="));
    options.filter_map(|option| option.strip_prefix(name)?.strip_prefix('=')).next_back()
}

/// A build has at most one version of a package for each of these: `2`, `0.8` or `0.0.3`.
fn compatible_version(process: &ProcessFacts) -> String {
    let parts = process.variable("CARGO_PKG_VERSION").unwrap_or_default().split('.');
    parts.take_while_inclusive(|part| *part == "0").join(".")
}

/// Each build of a crate has `NAME-ID/s-…` in the cache. The one that runs ends its name with `-working`, and starts
/// as a copy of the last.
fn has_finished_session(cache: &Path, name: &str) -> bool {
    let entries = |folder: &Path| folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let is_of_crate = |path: &PathBuf| {
        path.file_name().and_then(|it| it.to_str()?.rsplit_once('-')).is_some_and(|it| it.0 == name)
    };
    let is_working = |session: &PathBuf| session.to_string_lossy().ends_with("-working");
    entries(cache).filter(is_of_crate).any(|of_crate| {
        let sessions = entries(&of_crate).filter(|path| path.is_dir()).collect_vec();
        sessions.iter().any(is_working) && !sessions.iter().all(is_working)
    })
}

/// A build script tries small programs, to learn what its compiler can do. Cargo gives only scripts the target's
/// configuration, and names each crate that it compiles itself.
pub fn is_test_of_build_script(process: &ProcessFacts) -> bool {
    let words = Words(process.command.arguments.clone());
    let is_by_cargo =
        process.variable("CARGO_CRATE_NAME").is_some_and(|name| words.value("crate-name") == Some(name));
    process.program.ends_with("rustc") && process.variable("CARGO_CFG_TARGET_ARCH").is_some() && !is_by_cargo
}

/// rustc does LTO by itself, so only all its runs together tell which were before the link.
pub fn join_phases(runs: &mut [Run]) {
    let Some(link) = runs.iter().find(|run| run.phase == Phase::Link) else {
        // Bitcode for a later link gets a pre-link pipeline, and is compiled as well.
        return;
    };
    let (lto, merged_into) = (link.lto, link.module.clone());
    for run in runs {
        run.lto = lto;
        if matches!(run.phase, Phase::Compile | Phase::PreLink) {
            run.phase = Phase::PreLink;
            continue;
        }
        run.driver = Some(Driver::Rustc);
        // Fat LTO merges the others into one of the units.
        if lto == Some(LtoMode::Full) && run.module == merged_into {
            (run.module, run.notes.combined_module) = (Run::COMBINED_MODULE.into(), true);
        }
    }
}
