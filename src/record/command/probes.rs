//! Finds or builds the probe for each libLLVM that a command's processes use.

use std::collections::hash_map::{Entry, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result, ensure};

use crate::base::job::{Cancelled, Job};
use crate::llvm::plugin::is_same_file;
use crate::llvm::preload::HostProcess;
use crate::llvm::probe::Needs;
use crate::llvm::toolchain::{self, Toolchain};
use crate::record::self_test;

#[derive(Clone)]
pub struct HostLlvm {
    /// With the library's version. Where headers are borrowed, the prefix is theirs.
    pub toolchain: Toolchain,
    /// Or why there is none.
    pub probe: Result<PathBuf, String>,
}

/// It remembers failures too, so that a build does not try to compile the probe for each of its files.
#[derive(Default)]
pub struct Probes(Mutex<HashMap<(PathBuf, Needs), HostLlvm>>);

impl Probes {
    pub fn of(&self, process: &HostProcess, needs: Needs, job: &Job) -> Result<HostLlvm> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(match known.entry((process.library.clone(), needs)) {
            Entry::Occupied(entry) => entry.get().clone(),
            Entry::Vacant(entry) => {
                let found = find(process, needs, job);
                ensure!(!job.is_cancelled(), Cancelled);
                entry.insert(found).clone()
            }
        })
    }
}

/// The process's own LLVM, the one whose headers serve for it, and whether that is another.
pub fn llvm_of(process: &HostProcess) -> (Toolchain, Option<Toolchain>, bool) {
    let library = &process.library;
    let prefix = library.ancestors().nth(2).unwrap_or(library);
    let nearby =
        [&process.facts.program, prefix].into_iter().filter_map(|place| toolchain::holding(place).ok());
    let owner =
        nearby.chain(std::iter::once_with(toolchain::discover).flatten()).find(|it| owns(it, library));
    let own = owner.clone().unwrap_or_else(|| {
        let version = process.version.clone().or_else(|| version_in_name(library)).unwrap_or_default();
        let major = version.split('.').next().and_then(|major| major.parse().ok()).unwrap_or_default();
        Toolchain { version, major, prefix: prefix.into() }
    });
    // rustup ships libLLVM without headers. Those of the same major version serve, if the self-test agrees.
    let has_headers = |other: &Toolchain| other.major == own.major && other.has_headers();
    let owner = owner.filter(has_headers);
    let is_borrowed = owner.is_none();
    let headers = owner.or_else(|| toolchain::discover().into_iter().find(has_headers));
    (own, headers, is_borrowed)
}

fn find(process: &HostProcess, needs: Needs, job: &Job) -> HostLlvm {
    let (library, (own, headers, is_borrowed)) = (&process.library, llvm_of(process));
    let build = || -> Result<PathBuf> {
        let name = library.file_name().unwrap_or_default().to_string_lossy();
        ensure!(name.starts_with("libLLVM"), "LLVM is linked into {}", library.display());
        let headers = headers.as_ref().with_context(|| format!("{} has no headers here", own.name()))?;
        // The light probe has no self-test of its own, and relies on less of LLVM than the full one.
        if !needs.light || is_borrowed || headers.is_newer_than_tested() {
            let probe =
                Needs { self_test: is_borrowed, light: false, ..needs }.library_inside_build(headers, job)?;
            self_test::check(&probe, headers, job)?;
            if is_borrowed {
                self_test::check_in_library(&probe, library, job)?;
            }
        }
        Needs { self_test: is_borrowed && !needs.light, ..needs }.library_inside_build(headers, job)
    };
    let probe = build().map_err(|error| format!("{error:#}"));
    let prefix = headers.map_or(own.prefix.clone(), |headers| headers.prefix);
    HostLlvm { toolchain: Toolchain { prefix, ..own }, probe }
}

/// Debian keeps the library elsewhere, and links to it from the prefix.
fn owns(toolchain: &Toolchain, library: &Path) -> bool {
    let names = ["libLLVM.so".into(), format!("libLLVM-{}.so", toolchain.major)];
    let files =
        ["lib", "lib64"].map(|folder| names.clone().map(|name| toolchain.prefix.join(folder).join(name)));
    files.as_flattened().iter().any(|file| is_same_file(file, library))
}

/// `14` of `libLLVM-14.so.1`.
fn version_in_name(library: &Path) -> Option<String> {
    let name = library.file_name()?.to_str()?;
    name.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty()).map(String::from)
}
