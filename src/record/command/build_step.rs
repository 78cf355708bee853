//! What a command makes of which files, and whether it belongs to its build at all.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::plan::Plan;
use crate::base::place::destination;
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
