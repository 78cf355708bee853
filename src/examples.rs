//! The examples that are part of the program, so that a first run needs no files.

use std::fs;
use std::io::Write;

use anyhow::Result;

use crate::job::Job;
use crate::recipe::Recipe;
use crate::toolchain::build::{self, PluginSource};
use crate::trace::{Trace, file};

pub struct Example {
    pub title: &'static str,
    /// Names and contents.
    inputs: &'static [(&'static str, &'static str)],
    plugins: &'static [PluginSource],
    targets: &'static [&'static str],
}

const TALLY: PluginSource = PluginSource {
    name: "tally",
    files: &[
        ("tally.cpp", include_str!("../assets/plugins/tally.cpp")),
        ("example.h", include_str!("../assets/plugins/example.h")),
    ],
    flags: &[],
};

pub const EXAMPLES: &[Example] = &[Example {
    title: "Loops with a plugin, for four targets",
    inputs: &[("loops.ll", include_str!("../assets/examples/loops.ll"))],
    plugins: &[TALLY],
    targets: &["x86_64-pc-linux-gnu", "hexagon", "riscv32,abi=ilp32f,+f,+c", "mips64el-linux-gnuabi64"],
}];

impl Example {
    /// Unpacks the inputs into the cache, and builds the plugins for the toolchain that `llvm` names.
    pub fn recipe(&self, llvm: Option<&str>, job: &Job) -> Result<Recipe> {
        let mut recipe = Recipe { llvm: llvm.map(str::to_owned), ..Recipe::default() };
        let toolchain = crate::record::choose_toolchain(&recipe, false)?;
        let folder = build::cache_folder()?.join("examples");
        fs::create_dir_all(&folder)?;
        for (name, contents) in self.inputs {
            let path = folder.join(name);
            if !fs::read_to_string(&path).is_ok_and(|old| old == *contents) {
                file::write_atomically(&path, |out| Ok(out.write_all(contents.as_bytes())?))?;
            }
            recipe.inputs.push(path);
        }
        recipe.plugins = self
            .plugins
            .iter()
            .map(|plugin| build::library(plugin, &toolchain, job))
            .collect::<Result<_>>()?;
        recipe.targets = self
            .targets
            .iter()
            .map(|target| target.parse().map_err(anyhow::Error::msg))
            .collect::<Result<_>>()?;
        Ok(recipe)
    }
}

/// A real recording of the first example, for a machine without LLVM.
pub fn bundled_trace() -> Result<Trace> {
    let mut copy = tempfile::tempfile()?;
    copy.write_all(include_bytes!("../assets/examples/loops.passlens"))?;
    file::read(copy)
}
