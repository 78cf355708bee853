//! Gets into every process of a command that uses a shared libLLVM, and leaves its command line alone.
//! `Preload.cpp` states the protocol.

mod process;

use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixListener;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use super::toolchain::build::{self, PluginSource};
use super::toolchain::invocation::Invocation;
use crate::base::job::Job;
use crate::base::scratch::{Scratch, cannot_write};
pub use process::{Call, HostProcess, ProcessFacts};

/// Names the folder with the server's socket. Without it the library does nothing.
pub const FOLDER_VARIABLE: &str = "PASSLENS_PRELOAD";
const OFF_VARIABLE: &str = "PASSLENS_NO_PRELOAD";

const SOURCE: PluginSource<'_> = PluginSource {
    name: "preload",
    files: &[("Preload.cpp", include_str!("Preload.cpp"))],
    flags: &["-O2", "-fno-exceptions", "-fno-rtti", "-fvisibility=hidden", "-nodefaultlibs"],
    parts: &[],
};

/// Where a command's processes ask for the probe. Once it is dropped, they go on unwatched.
pub struct Server {
    listener: UnixListener,
    library: PathBuf,
    folder: Scratch,
}

impl Server {
    /// An error says why nothing can be preloaded.
    pub fn start(job: &Job) -> Result<Self> {
        ensure!(std::env::var_os(OFF_VARIABLE).is_none_or(|value| value.is_empty()), "{OFF_VARIABLE} is set");
        ensure!(cfg!(target_os = "linux"), "passlens preloads its library only on Linux");
        let (built, folder) = (build::plain_library(&SOURCE, job)?, Scratch::new()?);
        // A daemon that the command starts keeps the path, so the lasting one is better.
        let library = preloadable(built, &folder)?;
        // The folder's own path may be too long for a socket's address.
        let opened = File::open(folder.path())?;
        let listener = UnixListener::bind(format!("/proc/self/fd/{}/socket", opened.as_raw_fd()))
            .with_context(|| cannot_write(folder.path()))?;
        listener.set_nonblocking(true)?;
        Ok(Self { listener, library, folder })
    }

    pub fn attach(&self, command: Invocation) -> Invocation {
        let inherited = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
        let libraries = inherited("LD_PRELOAD").into_iter().chain([self.library.to_string_lossy().into()]);
        // This serves where a program has default options of its own, which hide the library's.
        let options = ["verify_asan_link_order=0".into()].into_iter().chain(inherited("ASAN_OPTIONS"));
        command
            .env("LD_PRELOAD", libraries.collect::<Vec<_>>().join(":"))
            .env("ASAN_OPTIONS", options.collect::<Vec<_>>().join(":"))
            .env(FOLDER_VARIABLE, self.folder.path().to_string_lossy())
    }

    /// The next process that waits for an answer. One that has ended meanwhile is passed over.
    pub fn accept(&self) -> Option<HostProcess> {
        self.listener.incoming().map_while(Result::ok).find_map(|socket| HostProcess::new(socket).ok())
    }
}

/// The library's path, or a link to it in `folder`. LD_PRELOAD has no way to quote a space or a colon.
pub fn preloadable(library: PathBuf, folder: &Scratch) -> Result<PathBuf> {
    let is_plain = |path: &PathBuf| !path.to_string_lossy().contains([' ', ':']);
    if is_plain(&library) {
        return Ok(library);
    }
    let link = folder.path().join(library.file_name().unwrap_or_default());
    ensure!(is_plain(&link), "both the cache folder and TMPDIR have a space or a colon in their names");
    std::os::unix::fs::symlink(library, &link)?;
    Ok(link)
}
