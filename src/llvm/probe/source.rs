//! The probe's source, and which of its parts a recording has to compile.

use std::path::PathBuf;

use anyhow::Result;

use crate::base::job::Job;
use crate::llvm::toolchain::Toolchain;
use crate::llvm::toolchain::build::{self, Part, PluginSource, embed};
use crate::model::recipe::Recipe;

const FILES: &[(&str, &str)] = embed![
    "BackEnd.cpp",
    "Light.cpp",
    "Probe.cpp",
    "SelfTest.cpp",
    "Tally.cpp",
    "Watcher.cpp",
    "back_end/Assembly.h",
    "back_end/AssemblyLines.h",
    "back_end/AssemblyLocations.h",
    "back_end/Backend.h",
    "back_end/BackendRun.h",
    "back_end/MachineTracker.h",
    "back_end/TargetPasses.h",
    "ir/Definitions.h",
    "ir/Digests.h",
    "ir/Entity.h",
    "ir/Facts.h",
    "ir/Fingerprint.h",
    "ir/Locals.h",
    "ir/LoopSurroundings.h",
    "ir/Prefetch.h",
    "ir/Printer.h",
    "ir/Succession.h",
    "ir/Symbols.h",
    "ir/Tables.h",
    "ir/Tracker.h",
    "legacy/Bookends.h",
    "legacy/LegacyExtensions.h",
    "legacy/LegacyPasses.h",
    "legacy/LegacyRegistrants.h",
    "legacy/LegacyRun.h",
    "legacy/LegacyShape.h",
    "legacy/LegacyWatcher.h",
    "light/Outline.h",
    "light/Tally.h",
    "pipeline/Kinds.h",
    "pipeline/Offers.h",
    "pipeline/Registrants.h",
    "pipeline/Shape.h",
    "pipeline/Shapes.h",
    "pipeline/Wanted.h",
    "requests/Builders.h",
    "requests/LinkInput.h",
    "requests/OptNone.h",
    "requests/Preloaded.h",
    "requests/Retarget.h",
    "requests/SitePasses.h",
    "requests/Skipper.h",
    "steps/Attach.h",
    "steps/Audit.h",
    "steps/Checks.h",
    "steps/Claims.h",
    "steps/Printing.h",
    "steps/RemarkFilter.h",
    "steps/RemarkPlace.h",
    "steps/Remarks.h",
    "steps/SecondRun.h",
    "steps/Session.h",
    "steps/Subject.h",
    "steps/Validity.h",
    "steps/Watcher.h",
    "support/BuilderCompat.h",
    "support/Compat.h",
    "support/Confinement.h",
    "support/Fork.h",
    "support/Hook.h",
    "support/Libraries.h",
    "support/Losses.h",
    "support/Machines.h",
    "support/Settings.h",
    "support/Stream.h"
];

const FLAGS: &[&str] = &[
    // rustc's LLVM has no RTTI, and its probe is built with the headers of one that has.
    "-fno-rtti",
    "-fno-access-control",
    "-fno-semantic-interposition",
    "-fvisibility-inlines-hidden",
    // g++ would spend a fifth of its time collecting garbage. clang ignores this.
    "--param=ggc-min-heapsize=1500000",
    "-Wno-unused-command-line-argument",
    "-pipe",
];

/// What a recording needs besides the new pass manager's steps and the objects.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Needs {
    /// The steps of a back end, or of an optimiser with the legacy pass manager.
    pub legacy_passes: bool,
    /// The self-test for a libLLVM that comes without opt.
    pub self_test: bool,
    /// No steps at all, but only each run's input and outcome.
    pub light: bool,
}

impl Needs {
    pub fn of(recipe: &Recipe) -> Self {
        Self { legacy_passes: recipe.codegen || !recipe.legacy_plugins.is_empty(), ..Self::default() }
    }

    pub fn library(self, toolchain: &Toolchain, job: &Job) -> Result<PathBuf> {
        build::library(&source(&self.parts()), toolchain, job)
    }

    pub fn library_inside_build(self, toolchain: &Toolchain, job: &Job) -> Result<PathBuf> {
        build::library_inside_build(&source(&self.parts()), toolchain, job)
    }

    /// The optimised come first, since the linker keeps the first copy of an inline function.
    fn parts(self) -> Vec<Part> {
        let all = [
            (self.light, "Tally.cpp", "-O2"),
            (self.light, "Light.cpp", "-O0"),
            (!self.light, "Watcher.cpp", "-O2"),
            (self.legacy_passes, "BackEnd.cpp", "-O2"),
            (!self.light, "Probe.cpp", "-O0"),
            (self.self_test, "SelfTest.cpp", "-O0"),
        ];
        all.into_iter()
            .filter(|(is_needed, ..)| *is_needed)
            .map(|(_, file, level)| Part { file, level })
            .collect()
    }
}

fn source(parts: &[Part]) -> PluginSource<'_> {
    PluginSource { name: "probe", files: FILES, flags: FLAGS, parts }
}

/// The library for trials shares the probe's ways into a host.
pub const TRIALS: PluginSource<'_> = PluginSource {
    name: "trial",
    files: embed![
        "Trial.cpp",
        "pipeline/Kinds.h",
        "requests/Builders.h",
        "support/BuilderCompat.h",
        "support/Compat.h",
        "support/Hook.h",
        "support/Losses.h",
        "support/Machines.h",
        "support/Settings.h",
        "trial/Assumptions.h",
        "trial/Debugging.h",
        "trial/Ending.h",
        "trial/Evidence.h",
        "trial/Overlap.h",
        "trial/Trial.h"
    ],
    flags: FLAGS,
    parts: &[],
};

pub const MLIR: PluginSource<'_> = PluginSource {
    name: "mlir",
    files: embed![
        "Mlir.cpp",
        "mlir/Events.h",
        "mlir/Patterns.h",
        "mlir/Pieces.h",
        "mlir/Run.h",
        "mlir/SelfTest.h",
        "support/Compat.h",
        "support/Libraries.h",
        "support/Losses.h",
        "support/Settings.h",
        "support/Stream.h"
    ],
    flags: &[
        "-O2",
        "-fno-rtti",
        "-fno-access-control",
        "-fno-semantic-interposition",
        "-fvisibility-inlines-hidden",
        "-pipe",
    ],
    parts: &[],
};

pub const INSPECTOR: PluginSource<'_> = PluginSource {
    name: "inspector",
    files: embed![
        "Inspector.cpp",
        "inspect/Answers.h",
        "inspect/Reply.h",
        "inspect/Rewrites.h",
        "support/BuilderCompat.h",
        "support/Compat.h",
        "support/Settings.h"
    ],
    flags: FLAGS,
    parts: &[],
};

pub const GATE: PluginSource<'_> = PluginSource {
    name: "gate",
    files: embed![
        "Gate.cpp",
        "gate/Events.h",
        "gate/MemoryPromises.h",
        "gate/Plan.h",
        "gate/Promises.h",
        "gate/Sites.h",
        "pipeline/Kinds.h",
        "requests/Builders.h",
        "support/BuilderCompat.h",
        "support/Compat.h",
        "support/Hook.h",
        "support/Losses.h",
        "support/Machines.h",
        "support/Settings.h",
        "trial/Trial.h"
    ],
    flags: FLAGS,
    parts: &[],
};

/// It goes into the user's test, and needs nothing of LLVM.
pub const WATCH: PluginSource<'_> = PluginSource {
    name: "watch",
    files: embed!["Watch.cpp", "gate/Events.h"],
    flags: &["-O2", "-Wl,--as-needed"],
    parts: &[],
};
