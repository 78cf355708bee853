//! The examples that are part of the program, so that a first run needs no files.

use std::fs;
use std::io::Write;

use anyhow::Result;

use crate::base::draft;
use crate::base::job::Job;
use crate::llvm::toolchain::build::{self, PluginSource};
use crate::llvm::toolchain::cache;
use crate::model::file;
use crate::model::recipe::{LtoMode, Recipe};
use crate::model::trace::Trace;

pub struct Example {
    pub title: &'static str,
    pub subject: Subject,
    /// What to look at, and what to try.
    pub hint: Option<&'static str>,
    /// Names and contents.
    inputs: &'static [(&'static str, &'static str)],
    plugins: &'static [PluginSource<'static>],
    targets: &'static [&'static str],
    lto: &'static [LtoMode],
}

/// What an example is best opened on.
#[derive(Clone, Copy)]
pub enum Subject {
    Pipeline,
    Phases,
    Objects,
}

const TALLY: PluginSource<'_> = PluginSource {
    name: "tally",
    files: &[
        ("tally.cpp", include_str!("../../../assets/plugins/tally.cpp")),
        ("example.h", include_str!("../../../assets/plugins/example.h")),
    ],
    flags: &[],
    parts: &[],
};

const LOOPS: (&str, &str) = ("loops.ll", include_str!("../../../assets/examples/loops.ll"));
const AREA: (&str, &str) = ("area.ll", include_str!("../../../assets/examples/area.ll"));
const FULL_AND_THIN: &[LtoMode] = &[LtoMode::Full, LtoMode::Thin];

pub const EXAMPLES: &[Example] = &[
    Example {
        title: "Loops with a plugin, for four targets",
        subject: Subject::Pipeline,
        hint: None,
        inputs: &[LOOPS],
        plugins: &[TALLY],
        targets: &["x86_64-pc-linux-gnu", "hexagon", "riscv32,abi=ilp32f,+f,+c", "mips64el-linux-gnuabi64"],
        lto: &[],
    },
    Example {
        title: "A plugin in full and thin LTO",
        subject: Subject::Phases,
        hint: Some(
            "A filled bar marks each run in which the pass ran. Try LLVM 19, or more drivers in the LTO menu.",
        ),
        inputs: &[LOOPS],
        plugins: &[TALLY],
        targets: &[],
        lto: FULL_AND_THIN,
    },
    Example {
        title: "RISC-V: the float ABI that LLVM 14 loses",
        subject: Subject::Objects,
        hint: Some(
            "Both modules ask for ilp32f, which is e_flags 0x2. Choose LLVM 14 in the toolbar or under “Compare with”.",
        ),
        inputs: &[AREA, ("square.ll", include_str!("../../../assets/examples/square.ll"))],
        plugins: &[],
        targets: &[],
        lto: FULL_AND_THIN,
    },
    Example {
        title: "RISC-V: two modules that disagree on the ABI",
        subject: Subject::Objects,
        hint: Some(
            "One asks for ilp32f, the other for ilp32. Tick mixed in the LTO menu to see LLVM accept them in silence.",
        ),
        inputs: &[AREA, ("square-soft.ll", include_str!("../../../assets/examples/square-soft.ll"))],
        plugins: &[],
        targets: &[],
        lto: FULL_AND_THIN,
    },
];

impl Example {
    /// Unpacks the inputs into the cache, and builds the plugins for the toolchain that `llvm` names.
    pub fn recipe(&self, llvm: Option<&str>, job: &Job) -> Result<Recipe> {
        let mut recipe = Recipe { llvm: llvm.map(str::to_owned), lto: self.lto.into(), ..Recipe::default() };
        let toolchain = crate::record::choose_toolchain(&recipe, false)?;
        let folder = cache::cache_folder()?.join("examples");
        fs::create_dir_all(&folder)?;
        for (name, contents) in self.inputs {
            let path = folder.join(name);
            if !fs::read_to_string(&path).is_ok_and(|old| old == *contents) {
                draft::write_atomically(&path, |out| Ok(out.write_all(contents.as_bytes())?))?;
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

/// A real recording of the first example, for a machine without LLVM and for the first seconds.
pub fn bundled_trace() -> Result<Trace> {
    let mut copy = tempfile::tempfile()?;
    copy.write_all(include_bytes!("../../../assets/examples/loops.passlens"))?;
    file::read(copy, Trace::decode_all)
}
