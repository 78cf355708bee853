//! What a command makes of which files, and whether it belongs to its build at all.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::plan::Plan;
use super::rustc::codegen_option;
use crate::base::limits;
use crate::base::place::{destination, resolve};
use crate::llvm::preload::ProcessFacts;
use crate::model::trace::build_step::BuildStep;
use crate::record::embed::is_named_as_source;
use crate::record::folder::versions::{microseconds, version_of};

/// CMake and Meson try what the compiler can do below these folders, and build nothing there.
const TEST_FOLDERS: [&str; 2] = ["CMakeFiles", "meson-private"];
/// autoconf gives each of its tests this name.
const TEST_STEM: &str = "conftest";
const BUILD_TOOLS: [&str; 4] = ["make", "gmake", "ninja", "samu"];

impl Plan {
    /// The files are as they are now, so call this before the command has ended.
    pub fn build_step(&self) -> BuildStep {
        let inputs = self.inputs().map(|name| self.place_of(name)).unique().collect_vec();
        BuildStep {
            output: self.output().filter(|_| self.of_crate.is_none()).map(|name| self.place_of(name)),
            rust_crate: self.of_crate.as_ref().map(|it| it.lineage.clone()),
            files: inputs.iter().filter_map(|path| version_of(path)).collect(),
            inputs,
            objects: Vec::new(),
        }
    }

    /// The files that a light trace keeps, so that an edit costs no answer. Headers would outweigh all else.
    /// A crate's files are known once rustc has listed them.
    pub fn own_sources(&self) -> Vec<PathBuf> {
        if self.of_crate.as_ref().is_some_and(|it| it.is_dependency) {
            return Vec::new();
        }
        let listing = self.of_crate.as_ref().and_then(|_| {
            let extra = codegen_option(&self.words, "extra-filename").unwrap_or_default();
            let name =
                format!("{}/{}{extra}.d", self.words.value("out-dir")?, self.words.value("crate-name")?);
            limits::SOURCE.read(&self.command.directory.join(name)).ok()
        });
        // Each has a rule of its own, with nothing after the colon.
        let listing = String::from_utf8_lossy(listing.as_deref().unwrap_or_default());
        let listed =
            listing.lines().filter_map(|line| line.strip_suffix(':')).map(|it| it.replace("\\ ", " "));
        let names = self.inputs().map(String::from).chain(listed).filter(|name| is_named_as_source(name));
        names.map(|name| resolve(&self.command.directory, name)).unique().collect()
    }

    pub fn is_test_of_compiler(&self) -> bool {
        self.command.directory.iter().any(|part| TEST_FOLDERS.iter().any(|folder| part == *folder))
            || self.inputs().any(|name| Path::new(name).file_stem().is_some_and(|stem| stem == TEST_STEM))
    }

    fn place_of(&self, name: &str) -> PathBuf {
        destination(&self.command.directory.join(name))
    }

    fn inputs(&self) -> impl Iterator<Item = &str> {
        let of_host = self.compiles.iter().flat_map(|host| {
            let is_code =
                |word: &&str| is_named_as_source(word) || word.ends_with(".ll") || word.ends_with(".bc");
            let is_input =
                move |word: &&str| !host.is_compiler() && is_code(word) && host.words.output() != Some(word);
            host.input().into_iter().chain(host.words.iter().filter(is_input))
        });
        of_host.filter(|name| !name.starts_with('-') && !name.starts_with("/dev/"))
    }
}

/// A launcher does not see its build's end, so it takes any file that the build has written for a temporary one.
pub fn forget_generated_files(step: &mut BuildStep) {
    let is_build_tool =
        |process: &ProcessFacts| BUILD_TOOLS.iter().any(|name| process.program.ends_with(name));
    let ancestors = std::iter::successors(ProcessFacts::own().ok(), ProcessFacts::parent);
    if let Some(started) = ancestors.filter(is_build_tool).last().and_then(|tool| tool.started()) {
        step.files.retain(|file| file.modified < microseconds(started));
    }
}
