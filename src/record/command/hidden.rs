//! The hosts that hide their LLVM, and how each is asked for its dumps.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::dumps::{Dumped, LOG_NAME};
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
    /// How the name of the file that has its LLVM starts.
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
    file: "libllvmlite.so",
    has_shared_llvm: false,
    switch: None,
    cache: None,
    has_locations: false,
};

const HOSTS: [HiddenHost; 4] = [
    NUMBA,
    HiddenHost {
        name: "Triton",
        file: "libtriton.so",
        switch: Some("LLVM_IR_ENABLE_DUMP"),
        cache: Some(("TRITON_CACHE_DIR", "TRITON_ALWAYS_COMPILE")),
        has_locations: true,
        ..NUMBA
    },
    HiddenHost { name: "Julia", file: "libLLVM", has_shared_llvm: true, ..NUMBA },
    // It is a static program, so its command runs a second time, as `tool::ZIG` says.
    HiddenHost { name: "zig", file: "zig", ..NUMBA },
];

/// What the preloaded library is to tell of.
pub fn files() -> impl Iterator<Item = &'static str> {
    HOSTS.iter().filter(|host| !host.has_shared_llvm).map(|host| host.file)
}

impl HiddenHost {
    pub fn of(process: &HostProcess) -> Option<&'static Self> {
        let [file, program] = [&process.library, &process.facts.program]
            .map(|path| path.file_name().unwrap_or_default().to_string_lossy());
        HOSTS.iter().find(|host| {
            file.starts_with(host.file) && (!host.has_shared_llvm || program.eq_ignore_ascii_case(host.name))
        })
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

    pub fn is_of(&self, host: &HiddenHost) -> bool {
        self.host.is_some_and(|own| own.name == host.name)
    }

    pub fn host_name(&self) -> Option<&'static str> {
        self.host.map(|host| host.name)
    }

    /// `None` if it ran no pass.
    pub fn read(&self, job: &Job) -> Result<Option<Dumped>> {
        let files = |folder: &Path| {
            walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten().map(|it| it.into_path())
        };
        let mut trace = Trace { log: Some(LOG_NAME.into()), status: Status::Complete, ..Trace::default() };
        for path in files(self.folder.path()).sorted_by_key(|path| path.components().count()) {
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
