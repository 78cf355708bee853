//! What each function of a build cost, and what became of it.

mod build;
mod figures;
#[cfg(feature = "gui")]
pub mod line;
mod read;
mod rows;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;

use crate::analysis::verdicts::Verdict;
use crate::ir::demangle::{before_promotion, demangle};
use crate::ir::instruction::Instruction;
use crate::model::trace::Phase;
pub use crate::model::trace::light::Results;
pub use build::Build;
pub use figures::Figures;
pub use read::{Detail, Reading, read};
#[cfg(feature = "gui")]
pub use rows::Heading;
pub use rows::{Order, Row, rows};

/// A run of the optimiser with its back end, or a back end alone.
#[derive(Debug, Default, PartialEq)]
pub struct Module {
    /// Its trace's name in a folder.
    pub trace: Option<String>,
    /// Indices of runs.
    pub run: usize,
    pub back_end: Option<usize>,
    pub name: String,
    /// Its name without a codegen unit, from the folder that its command ran in.
    pub path: PathBuf,
    /// The `source_filename`, which a ThinLTO task shares with its compile.
    pub source: String,
    pub phase: Phase,
    /// The version of LLVM, and the pipeline's text.
    pub optimiser: (String, String),
    /// Whether its trace has no steps yet.
    pub is_light: bool,
}

/// A function in one module.
#[derive(Clone, Debug, PartialEq)]
pub struct Stage {
    pub module: Arc<Module>,
    pub symbol: String,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    /// Its compile, then the link if one has it.
    pub stages: Vec<Stage>,
    pub nanoseconds: u64,
    pub instructions_before: u32,
    pub instructions_after: u32,
    pub bytes: Option<u64>,
    /// Of the program's run. Absent without a profile.
    pub share: Option<f64>,
    /// These two are absent unless its back end was recorded.
    pub spills: Option<u64>,
    pub frame_bytes: Option<u64>,
    /// Absent if its IR was not recorded. The callees go by [`lasting_name`].
    pub results: Option<Results>,
    /// Symbols.
    pub inlined_into: BTreeSet<String>,
    /// The names of modules.
    pub imported_into: BTreeSet<String>,
}

impl Results {
    /// `name` turns a callee's symbol into its key. Without one, the inlined callees are not counted.
    pub fn count(&mut self, verdict: Verdict<'_>, name: Option<fn(&str) -> String>) {
        match (verdict, name) {
            (Verdict::Inlined(callee), Some(name)) => *self.inlined.entry(name(callee)).or_default() += 1,
            (Verdict::LoopVectorized, _) => self.loops_vectorized += 1,
            (Verdict::LoopMissed, _) => self.loops_missed += 1,
            (Verdict::SlpVectorized, _) => self.slp_vectorized += 1,
            (Verdict::Inlined(_) | Verdict::NotInlined(_), _) => {}
        }
    }

    pub fn count_calls<'a>(&mut self, items: impl Iterator<Item = &'a str>, name: fn(&str) -> String) {
        for (callee, times) in items.filter_map(|item| Instruction(item).callee()).counts() {
            *self.calls.entry(name(&callee)).or_default() += times as u32;
        }
    }
}

impl Function {
    /// Of several instances, the largest stands for all.
    pub fn size(&self) -> (u32, u32) {
        (self.instructions_after, self.instructions_before)
    }

    pub fn first(&self) -> &Stage {
        &self.stages[0]
    }

    pub fn last(&self) -> &Stage {
        &self.stages[self.stages.len() - 1]
    }
}

impl Module {
    pub fn runs(&self) -> impl Iterator<Item = usize> + use<> {
        [self.run].into_iter().chain(self.back_end)
    }

    /// `lvm.c`, or a crate's name.
    pub fn unit(&self) -> &str {
        self.path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }
}

/// A name that other flags and other compilers leave as it is, unlike a Rust symbol's hash.
pub fn lasting_name(symbol: &str) -> String {
    let symbol = before_promotion(symbol);
    demangle(symbol).unwrap_or_else(|| symbol.into())
}
