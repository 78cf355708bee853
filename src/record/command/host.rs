//! One program that runs LLVM's passes for a command, and what its arguments ask of it.

use std::path::PathBuf;

use itertools::Itertools;

use super::tool::{Role, Tool};
use super::words::Words;
use crate::model::recipe::{Driver, Level, LtoMode};
use crate::record::run_builder::LINK_PREFIX;

/// Makes the probe build a named pipeline with the host's own tuning, which opt's text would reset.
pub const TUNED_PREFIX: &str = "passlens-tuned-";
/// What the compiler proper can be asked to do that runs passes.
const PASS_ACTIONS: [&str; 6] =
    ["-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc", "-emit-llvm-only", "-emit-codegen-only"];

#[derive(Clone, Debug)]
pub struct HostCommand {
    pub tool: &'static Tool,
    /// With links followed.
    pub program: PathBuf,
    /// Without the program, and with response files read.
    pub words: Words,
}

impl HostCommand {
    pub fn driver(&self) -> Option<Driver> {
        match self.tool.role {
            Role::Linker(driver) => Some(driver),
            Role::Compiler | Role::Optimiser | Role::Rustc | Role::Other => None,
        }
    }

    /// As [`Self::driver`], but also for a compile that is one task of a link.
    pub fn task_driver(&self) -> Option<Driver> {
        self.driver().or(self.is_thin_back_end().then_some(Driver::Clang))
    }

    pub fn name(&self) -> &str {
        let file = || self.program.file_name()?.to_str();
        Some(self.tool.name).filter(|name| !name.is_empty()).or_else(file).unwrap_or_default()
    }

    pub fn is_compiler(&self) -> bool {
        self.tool.role == Role::Compiler
    }

    pub fn is_lld(&self) -> bool {
        self.driver() == Some(Driver::Lld)
    }

    /// Whether LLVM's own parser reads any of its arguments.
    pub fn has_llvm_options(&self) -> bool {
        self.tool.llvm_option_flag.is_none() || self.words.has("mllvm") || self.words.has("plugin-opt")
    }

    /// Whether it turns IR into machine code.
    pub fn generates_code(&self) -> bool {
        let has_action = ["-emit-obj", "-S", "-emit-codegen-only"]
            .iter()
            .any(|action| self.words.iter().any(|word| word == *action));
        self.is_compiler() && has_action
    }

    /// In order, and as often as they are named.
    pub fn plugins(&self) -> Vec<&str> {
        self.words.values(self.tool.plugin_option.trim_matches(['-', '=']))
    }

    /// The libraries that it only opens: those of `-load`, `-fplugin` and `-mllvm -load`.
    pub fn opened_libraries(&self) -> Vec<&str> {
        let handed_on = self.words.values("mllvm").into_iter().chain(self.words.values("plugin-opt"));
        let through = handed_on.filter_map(|option| option.trim_start_matches('-').strip_prefix("load="));
        // `-mllvm -load -mllvm P` would give an option as the value.
        self.words
            .values("load")
            .into_iter()
            .filter(|name| !name.starts_with('-'))
            .chain(through)
            .unique()
            .collect_vec()
    }

    /// Whether it loads a plugin of any kind. rustc takes one as `-Zllvm-plugins`.
    pub fn names_libraries(&self) -> bool {
        !self.plugins().is_empty()
            || !self.opened_libraries().is_empty()
            || self.words.iter().any(|word| word.trim_start_matches("-Z").starts_with("llvm-plugins="))
    }

    pub fn runs_passes(&self) -> bool {
        !self.is_compiler()
            || self.words.iter().any(|word| PASS_ACTIONS.contains(&word))
                && !["disable-llvm-passes", "disable-llvm-optzns"].iter().any(|name| self.words.has(name))
    }

    pub fn uses_legacy_manager(&self) -> bool {
        let is_off = |name| matches!(self.words.value(name), Some("0" | "false"));
        self.words.has("flegacy-pass-manager") || is_off("enable-new-pm") || is_off("use-new-pm")
    }

    pub fn level(&self) -> Level {
        match self.words.suffix(self.tool.level_prefixes).map(|level| level.trim_start_matches('=')) {
            None => self.tool.default_level,
            Some("0") => Level::O0,
            Some("" | "1" | "g") => Level::O1,
            Some("2") => Level::O2,
            Some("s") => Level::Os,
            Some("z") => Level::Oz,
            Some(_) => Level::O3,
        }
    }

    /// The kind of LTO that a compile prepares for.
    pub fn lto(&self) -> Option<LtoMode> {
        let kind = self.words.suffix(&["flto="]).filter(|_| self.is_compiler());
        kind.map(|kind| if kind == "thin" { LtoMode::Thin } else { LtoMode::Full })
    }

    /// Whether this compile is one task of a distributed ThinLTO link.
    pub fn is_thin_back_end(&self) -> bool {
        self.is_compiler() && self.words.has("fthinlto-index")
    }

    /// The pipeline that the user spelled out.
    pub fn pipeline_text(&self) -> Option<&str> {
        self.tool.pipeline_options.iter().find_map(|option| self.words.value(option.trim_start_matches('-')))
    }

    /// The pipelines that it may run, as the probe takes them.
    pub fn shapes(&self) -> Vec<String> {
        let level = self.level().name();
        let at_link = |kind: &str| format!("{LINK_PREFIX}{kind}<{}>", self.level().speed().name());
        match (self.tool.role, self.pipeline_text()) {
            (_, Some(text)) => vec![text.into()],
            (Role::Optimiser, _) if self.words.suffix(&["O"]).is_some() => vec![format!("default<{level}>")],
            // Passes named as options show as they run.
            (Role::Optimiser, _) => vec![String::new()],
            (Role::Compiler, _) if self.is_thin_back_end() => vec![at_link("thinlto")],
            (Role::Compiler, _) => vec![format!("{TUNED_PREFIX}{}<{level}>", self.compile_pipeline())],
            (Role::Rustc | Role::Other, _) => Vec::new(),
            (Role::Linker(_), _) => vec![at_link("lto"), at_link("thinlto")],
        }
    }

    fn compile_pipeline(&self) -> &'static str {
        let is_fat = self.words.has("ffat-lto-objects");
        let lto = self.lto().map(|mode| if self.words.has("funified-lto") { LtoMode::Thin } else { mode });
        match lto {
            None => "default",
            Some(LtoMode::Thin) if is_fat => "fat-thinlto-pre-link",
            Some(LtoMode::Thin) => "thinlto-pre-link",
            Some(_) if is_fat => "fat-lto-pre-link",
            Some(_) => "lto-pre-link",
        }
    }

    /// A compile's module has this name.
    pub fn input(&self) -> Option<&str> {
        self.words.iter().next_back().filter(|_| self.is_compiler())
    }

    /// Whether `file` is its output, but for the random part of a temporary file's name.
    pub fn writes_like(&self, file: &str) -> bool {
        let before_random =
            |name: &str| name.rsplit_once('-').map(|(start, end)| (start.to_owned(), end.len()));
        self.words.output().is_some_and(|own| {
            own == file || before_random(own).is_some_and(|own| Some(own) == before_random(file))
        })
    }

    /// Whether its output, or a file beside it, holds the command line, to which passlens adds an argument.
    pub fn records_its_arguments(&self) -> bool {
        let embeds =
            self.words.suffix(&["fembed-bitcode="]).is_some_and(|what| ["all", "marker"].contains(&what));
        embeds
            || ["dwarf-debug-flags", "record-command-line", "gcodeview", "cuid", "reproduce"]
                .iter()
                .any(|name| self.words.has(name))
    }
}
