//! The hosts that hide their LLVM, and how each is asked for its dumps.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::dumps::{self, Dumped, LOG_NAME};
use super::probes::llvm_of;
use super::words::Words;
use crate::base::job::Job;
use crate::base::scratch::Scratch;
use crate::import;
use crate::llvm::preload::{DUMPS, HostProcess};
use crate::llvm::toolchain::build::plain_library;
use crate::model::recipe::Recipe;
use crate::model::trace::{Status, Trace};

pub struct HiddenHost {
    pub name: &'static str,
    /// The name, up to its first dot, of the file that has or loads its LLVM.
    file: &'static str,
    /// Whether the probe can enter it, given the headers.
    has_shared_llvm: bool,
    /// What makes it heed LLVM's options for dumps.
    switch: Option<&'static str>,
    /// The variable that names its cache, and the one with which it compiles anyway.
    cache: Option<(&'static str, &'static str)>,
    /// Whether its IR has locations, though nobody asks for them.
    has_locations: bool,
}

const NUMBA: HiddenHost = HiddenHost {
    name: "numba",
    file: "libllvmlite",
    has_shared_llvm: false,
    switch: None,
    cache: None,
    has_locations: false,
};

const HOSTS: [HiddenHost; 4] = [
    NUMBA,
    HiddenHost {
        name: "Triton",
        file: "libtriton",
        switch: Some("LLVM_IR_ENABLE_DUMP"),
        cache: Some(("TRITON_CACHE_DIR", "TRITON_ALWAYS_COMPILE")),
        has_locations: true,
        ..NUMBA
    },
    HiddenHost { name: "Julia", file: "libjulia-codegen", has_shared_llvm: true, ..NUMBA },
    // It is a static program, so its command runs a second time, as `tool::ZIG` says.
    HiddenHost { name: "zig", file: "zig", ..NUMBA },
];

/// What the preloaded library is to tell of.
pub fn files() -> impl Iterator<Item = &'static str> {
    HOSTS.iter().map(|host| host.file)
}

impl HiddenHost {
    pub fn of(process: &HostProcess) -> Option<&'static Self> {
        let file = process.library.file_name()?.to_str()?;
        HOSTS.iter().find(|host| file.split('.').next() == Some(host.file))
    }

    /// Why the probe cannot watch the process, and what would let it. `None` if it can.
    pub fn obstacle(&self, process: &HostProcess) -> Option<(String, String)> {
        if !self.has_shared_llvm {
            return Some((
                format!("{} has an LLVM of its own that the probe cannot enter", self.name),
                dumps::NO_WAY_IN.into(),
            ));
        }
        let (own, headers, _) = llvm_of(process);
        headers.is_none().then(|| (format!("{} has no headers here", own.name()), dumps::way_in(&own)))
    }
}

/// An error if zig is to compile, and cannot be asked for dumps.
pub fn check_zig(words: &Words) -> Result<()> {
    let compiles =
        words.iter().next().is_some_and(|word| word.starts_with("build") || ["run", "test"].contains(&word));
    ensure!(!compiles, "zig has LLVM linked in, and only `zig cc` and `zig c++` take LLVM's options");
    Ok(())
}

/// The dumps that a process writes into files as it runs.
pub struct Logs {
    folder: Scratch,
    host: Option<&'static HiddenHost>,
    /// Why the probe could not watch, and what would let it.
    why: (String, String),
    directory: PathBuf,
}

impl Logs {
    /// Of LLVM in this host, or without one of MLIR. After an error the process still waits.
    pub fn start(
        process: &mut HostProcess,
        host: Option<&'static HiddenHost>,
        why: (String, String),
        recipe: &Recipe,
        job: &Job,
    ) -> Result<Self> {
        let folder = Scratch::new()?;
        let mut settings = vec![("FOLDER", folder.path().display().to_string())];
        if let Some(host) = host {
            let options = ["-print-changed"].into_iter().filter(|_| host.switch.is_none());
            let options =
                options.chain((host.has_locations || recipe.locations).then_some("-print-module-scope"));
            settings.extend(options.map(|option| ("OPTION", option.into())));
            let cache = host.cache.iter().flat_map(|(place, anyway)| {
                [format!("{place}={}", folder.file("cache").display()), format!("{anyway}=1")]
            });
            settings.extend(
                host.switch
                    .map(|name| format!("{name}=1"))
                    .into_iter()
                    .chain(cache)
                    .map(|it| ("VARIABLE", it)),
            );
            let is_asked =
                host.switch.and_then(|name| process.facts.variable(name)).is_some_and(|value| value != "0")
                    || process
                        .facts
                        .variable("JULIA_LLVM_ARGS")
                        .is_some_and(|options| options.contains("-print-"));
            settings.extend(is_asked.then(|| ("SHOWS_DUMPS", "1".into())));
        }
        let settings = settings.into_iter().map(|(name, value)| (name.into(), value)).collect_vec();
        process
            .try_with(&plain_library(&DUMPS, job)?, &settings)
            .with_context(|| format!("{}, and it could not be asked for its dumps", why.0))?;
        Ok(Self { folder, host, why, directory: process.facts.command.directory.clone() })
    }

    /// Whether they have the passes that the process is about to run.
    pub fn covers(&self, process: &HostProcess) -> bool {
        self.host.is_some_and(|own| {
            own.has_shared_llvm || HiddenHost::of(process).is_some_and(|it| it.name == own.name)
        })
    }

    pub fn host_name(&self) -> Option<&'static str> {
        self.host.map(|host| host.name)
    }

    /// `None` if it ran no pass.
    pub fn read(&self, job: &Job) -> Result<Option<Dumped>> {
        let files = |folder: &Path| {
            walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten().map(|it| it.into_path())
        };
        // The logs are in the order of their names. A cache's files follow, in the order of their kernels.
        let place = |path: &PathBuf| {
            (path.parent() != Some(self.folder.path()))
                .then(|| path.metadata().and_then(|it| it.modified()).ok())
        };
        let mut trace = Trace { log: Some(LOG_NAME.into()), status: Status::Complete, ..Trace::default() };
        for path in files(self.folder.path()).sorted_by_cached_key(place) {
            match path.extension().and_then(|it| it.to_str()) {
                Some("llvm" | "mlir")
                    if path.parent() == Some(self.folder.path()) && path.metadata()?.len() > 0 =>
                {
                    trace.append(import::import_from(File::open(&path)?, LOG_NAME, &self.directory, job)?);
                }
                Some("ptx" | "amdgcn") => trace.runs.push(import::assembly::run_of(&path)?),
                _ => {}
            }
        }
        // Every module that comes from MLIR has this name.
        for run in trace.runs.iter_mut().filter(|run| run.module == "LLVMDialectModule") {
            run.module = run.first_function().unwrap_or(&run.module).into();
        }
        let (reason, fix) = self.why.clone();
        Ok((!trace.runs.is_empty()).then_some(Dumped {
            trace,
            toolchain: None,
            reason,
            fix,
            is_second_run: false,
        }))
    }
}
