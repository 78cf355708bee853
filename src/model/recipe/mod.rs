//! Everything that the user chose. The command line and the window only edit one of these.

mod command;
mod lto;
mod target;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use command::BuildCommand;
pub use lto::{Driver, LtoMode};
pub use target::Target;

/// MLIR has no default pipeline, and these suit every dialect.
pub const MLIR_PASSES: &str = "canonicalize,cse";
/// The time limit of each child process, unless the recipe sets another.
pub const DEFAULT_TIMEOUT_SECONDS: u64 = 600;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Recipe {
    /// IR as text or bitcode, C or C++ source, or objects, as the user named them.
    pub inputs: Vec<PathBuf>,
    /// A major version or an installation prefix. Without it passlens chooses.
    pub llvm: Option<String>,
    /// Further toolchains, which only add their objects to be compared.
    pub compared_llvms: Vec<String>,
    pub level: Level,
    /// Pipeline text, which takes the place of `default<level>`; with LTO, that of the link's pipeline.
    pub passes: Option<String>,
    /// Those that the user named. Autoloaded ones are never part of a recipe.
    pub plugins: Vec<PathBuf>,
    /// Those named with `--load`. Once they have been checked, any here choose the legacy pass manager.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub legacy_plugins: Vec<PathBuf>,
    /// Libraries with dialects of MLIR.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dialect_plugins: Vec<PathBuf>,
    pub no_autoload: bool,
    /// What `--passes-ep-*` options insert.
    pub site_passes: Vec<SitePasses>,
    /// Removes optnone from the inputs, with the noinline that came with it.
    pub strip_optnone: bool,
    pub cflags: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rustc_flags: Vec<String>,
    /// Options for LLVM or for a plugin.
    pub mllvm: Vec<String>,
    /// Empty for the module's own triple.
    pub targets: Vec<Target>,
    /// The kinds of LTO to do. Empty for none.
    pub lto: Vec<LtoMode>,
    /// Empty for llvm-lto2.
    pub lto_drivers: Vec<Driver>,
    pub link_args: Vec<String>,
    /// What LTO keeps visible. Empty for every defined symbol that is not local.
    pub exports: Vec<String>,
    pub timeout_seconds: Option<u64>,
    /// The names or classes of optional passes to leave out.
    pub skip_passes: Vec<String>,
    /// The numbers of optional steps to leave out.
    pub skip_steps: Vec<u32>,
    /// The functions whose IR is kept. Empty for all of them.
    pub only_functions: Vec<String>,
    pub no_ir: bool,
    /// Keeps the IR of a cargo build's dependencies too.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub all_ir: bool,
    /// With this, only the plugins, the time limit and the choices of what to record count besides.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<BuildCommand>,
    /// Records the back end's passes too.
    pub codegen: bool,
    /// Compares the stored IR with LLVM's own print after every step.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub audit: bool,
    /// Has the front end give source locations where the flags ask for none.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub locations: bool,
    /// Leaves the user's source files out of the trace.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub no_source: bool,
    /// Keeps each command's input and outcome, and leaves the steps to a replay.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub light: bool,
    /// For the replay of a light trace, which is checked by them.
    #[serde(skip)]
    pub wants_digests: bool,
    /// For a replay: the inputs are what clang's front end made, and clang is to optimise them.
    #[serde(skip)]
    pub resumes_clang: bool,
    /// Whether the probe adds `site_passes`, since opt would not know a plugin's name yet.
    #[serde(skip)]
    pub probe_adds_site_passes: bool,
    /// For a recording that is compared with one that has `site_passes`, which only opt takes.
    #[serde(skip)]
    pub avoids_clang: bool,
}

impl Recipe {
    /// The text that opt gets as `-passes`.
    pub fn pipeline_text(&self) -> String {
        let default = || {
            if self.has_mlir_input() { MLIR_PASSES.into() } else { format!("default<{}>", self.level.name()) }
        };
        self.passes.clone().unwrap_or_else(default)
    }

    /// As far as its name tells.
    pub fn has_mlir_input(&self) -> bool {
        self.inputs.iter().any(|input| {
            input.extension().is_some_and(|extension| extension == "mlir" || extension == "mlirbc")
        })
    }

    /// The level of the pipeline: the one that its text names, else the `-O` flag's.
    pub fn effective_level(&self) -> Level {
        let text = self.pipeline_text();
        let names = |level: &Level| {
            ["default", "lto", "pre-link"]
                .iter()
                .any(|kind| text.contains(&format!("{kind}<{}>", level.name())))
        };
        Level::ALL.into_iter().find(names).unwrap_or(self.level)
    }

    /// The text for each extension point. opt takes each `-passes-ep-*` option only once.
    pub fn site_texts(&self) -> BTreeMap<&str, String> {
        let mut texts = BTreeMap::<&str, String>::new();
        for SitePasses { extension_point, text } in &self.site_passes {
            texts
                .entry(extension_point)
                .and_modify(|all| *all = format!("{all},{text}"))
                .or_insert(text.clone());
        }
        texts
    }

    /// Whether opt and llc stand in for clang, for the sake of passes at sites.
    pub fn needs_opt_for_sites(&self) -> bool {
        self.avoids_clang || !self.site_passes.is_empty()
    }

    /// The plugins of every kind.
    pub fn libraries(&self) -> impl Iterator<Item = &PathBuf> {
        self.plugins.iter().chain(&self.legacy_plugins).chain(&self.dialect_plugins)
    }

    pub fn plugins_mut(&mut self, is_legacy: bool) -> &mut Vec<PathBuf> {
        if is_legacy { &mut self.legacy_plugins } else { &mut self.plugins }
    }

    /// With `other`'s choices of what to record, and its time limit. None of them changes what LLVM does.
    pub fn recording_as(self, other: &Self) -> Self {
        let Self { no_ir, all_ir, codegen, audit, locations, no_source, light, timeout_seconds, .. } = *other;
        let only_functions = other.only_functions.clone();
        Self {
            only_functions,
            no_ir,
            all_ir,
            codegen,
            audit,
            locations,
            no_source,
            light,
            timeout_seconds,
            ..self
        }
    }

    pub fn keeps_all_ir(&self) -> bool {
        !self.no_ir && self.only_functions.is_empty()
    }

    pub fn drivers(&self) -> Vec<Driver> {
        if self.lto_drivers.is_empty() { vec![Driver::default()] } else { self.lto_drivers.clone() }
    }

    /// The link's own pipeline text. `default<O3>` only chooses a level.
    pub fn link_passes(&self) -> Option<&str> {
        self.passes.as_deref().filter(|text| *text != format!("default<{}>", self.effective_level().name()))
    }

    /// The user's own command has no limit unless one is given.
    pub fn command_timeout(&self) -> Duration {
        self.timeout_seconds.map_or(Duration::MAX, Duration::from_secs)
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS))
    }
}

/// Passes that the user inserts at an extension point.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SitePasses {
    /// As opt names it: `peephole`.
    pub extension_point: String,
    pub text: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub enum Level {
    O0,
    O1,
    #[default]
    O2,
    O3,
    Os,
    Oz,
}

impl Level {
    pub const ALL: [Self; 6] = [Self::O0, Self::O1, Self::O2, Self::O3, Self::Os, Self::Oz];

    pub fn name(self) -> &'static str {
        match self {
            Self::O0 => "O0",
            Self::O1 => "O1",
            Self::O2 => "O2",
            Self::O3 => "O3",
            Self::Os => "Os",
            Self::Oz => "Oz",
        }
    }

    /// `thinlto` and `O2` of `thinlto<O2>`.
    pub fn split(text: &str) -> Option<(&str, Self)> {
        let (name, level) = text.strip_suffix('>')?.split_once('<')?;
        Some((name, Self::ALL.into_iter().find(|known| known.name() == level)?))
    }

    /// The level for back ends and linkers, which have no size levels.
    pub fn speed(self) -> Self {
        match self {
            Self::Os | Self::Oz => Self::O2,
            level => level,
        }
    }
}

/// LLVM's named pipelines, each of which takes a level: `thinlto<O2>`.
pub const NAMED_PIPELINES: [&str; 5] = ["default", "thinlto-pre-link", "thinlto", "lto-pre-link", "lto"];
