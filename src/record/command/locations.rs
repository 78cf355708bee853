//! Source locations for a command that asks for none. They come from a rehearsal, so that the
//! command's own outputs stay as they are.

use super::host::HostCommand;
use super::plan::{Plan, insert_option};
use super::rustc::codegen_option;
use super::tool::{FLANG, Role};
use crate::llvm::toolchain::invocation::{CLANG_LOCATIONS, Invocation, RUSTC_LOCATIONS};
use crate::model::recipe::Recipe;

impl Plan {
    /// The flag that gives this command the locations that the recipe wants, and that it lacks.
    fn locations_flag(&self, recipe: &Recipe) -> Option<&'static str> {
        let host = self.compiles.first().filter(|_| recipe.locations)?;
        match host.tool.role {
            Role::Compiler if reads_source(host) && !clang_has_locations(host) => Some(CLANG_LOCATIONS),
            Role::Rustc if !rustc_has_locations(host) => Some(RUSTC_LOCATIONS),
            _ if *host.tool == FLANG && !flang_has_locations(host) => Some(if host.words.has("fc1") {
                "-debug-info-kind=line-tables-only"
            } else {
                CLANG_LOCATIONS
            }),
            _ => None,
        }
    }

    pub fn has_locations(&self) -> bool {
        self.locations_flag(&Recipe { locations: true, ..Recipe::default() }).is_none()
    }

    /// Whether the command is to be recorded in a rehearsal, and then run unwatched.
    pub fn is_rehearsed_for_locations(&self, recipe: &Recipe) -> bool {
        let is_dependency = self.of_crate.as_ref().is_some_and(|it| it.is_dependency) && !recipe.all_ir;
        self.locations_flag(recipe).is_some()
            && !(recipe.no_ir || is_dependency || self.is_light(&self.compiles[0], recipe))
            // Added plugins are to change the real build.
            && recipe.plugins.is_empty()
            && self.has_one_output()
            && self.check_repeatable().is_ok()
    }

    pub fn with_locations(&self, mut rehearsal: Invocation, recipe: &Recipe) -> Invocation {
        insert_option(&mut rehearsal, self.locations_flag(recipe).map(String::from));
        rehearsal
    }
}

fn reads_source(clang: &HostCommand) -> bool {
    clang.words.value("x") != Some("ir")
}

fn clang_has_locations(clang: &HostCommand) -> bool {
    let is_remark = |word: &str| word.starts_with("-Rpass") && word.contains('=');
    clang.words.has("debug-info-kind")
        || clang.words.has("opt-record-file")
        || clang.words.iter().any(is_remark)
}

fn rustc_has_locations(rustc: &HostCommand) -> bool {
    let level = codegen_option(&rustc.words, "debuginfo");
    rustc.words.has("g") || level.is_some_and(|level| !["0", "none"].contains(&level))
}

fn flang_has_locations(flang: &HostCommand) -> bool {
    flang.words.has("debug-info-kind")
        || flang.words.iter().any(|word| word.starts_with("-g") && word != "-g0")
}
