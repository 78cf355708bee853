//! Gets into every process of a command that uses a shared libLLVM, and leaves its command line alone.
//! `cpp/Connection.h` states the protocol.

mod process;

use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::event::{PollFd, PollFlags, poll};

use super::toolchain::build::{self, PluginSource, embed};
use super::toolchain::invocation::Invocation;
use crate::base::job::Job;
use crate::base::scratch::{Scratch, cannot_write};
pub use process::{Call, HostProcess, ProcessFacts};

/// Names the folder with the server's socket. Without it the library does nothing.
pub const FOLDER_VARIABLE: &str = "PASSLENS_PRELOAD";
const OFF_VARIABLE: &str = "PASSLENS_NO_PRELOAD";
/// A shared AddressSanitizer refuses to start behind any library whose name lacks this runtime's. It needs
/// to come first only for `malloc`, which the library leaves alone. The static one objects to a mapped file
/// of such a name, so this is the name of a link.
const LINK_NAME: &str = "preload-before-libclang_rt.asan.so";

const SOURCE: PluginSource<'_> = PluginSource {
    name: "preload",
    files: embed!["Preload.cpp", "Connection.h", "Libc.h", "Programs.h"],
    flags: &[
        "-O2",
        "-fno-exceptions",
        "-fno-rtti",
        "-fvisibility=hidden",
        "-ffreestanding",
        "-fno-stack-protector",
        "-Wno-vla",
        "-nostdlib",
    ],
    parts: &[],
};

pub const SAMPLER: PluginSource<'_> = PluginSource {
    name: "sampler",
    files: embed!["Sampler.cpp"],
    flags: &["-O2", "-fno-exceptions", "-Wl,--as-needed"],
    parts: &[],
};

pub const DUMPS: PluginSource<'_> = PluginSource {
    name: "dumps",
    files: embed!["Dumps.cpp"],
    flags: &["-O1", "-fvisibility=hidden"],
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
        let lasting = built.with_file_name(LINK_NAME);
        // Another run may have made it, or the cache may be only readable.
        let _ = symlink(built.file_name().unwrap_or_default(), &lasting);
        let library = match lasting.exists() && is_plain(&lasting) {
            true => lasting,
            false => link_in(&folder, &built, LINK_NAME.as_ref())?,
        };
        // The folder's own path may be too long for a socket's address.
        let opened = File::open(folder.path())?;
        let listener = UnixListener::bind(format!("/proc/self/fd/{}/socket", opened.as_raw_fd()))
            .with_context(|| cannot_write(folder.path()))?;
        listener.set_nonblocking(true)?;
        Ok(Self { listener, library, folder })
    }

    /// Makes the processes also tell of MLIR, and of the libraries and programs with these names.
    pub fn with_hosts<'a>(self, names: impl Iterator<Item = &'a str>) -> Result<Self> {
        for name in names.chain(["mlir"]) {
            File::create(self.folder.file(&format!("host-{name}")))?;
        }
        Ok(self)
    }

    pub fn attach(&self, command: Invocation) -> Invocation {
        with_preloaded(command, &self.library).env(FOLDER_VARIABLE, self.folder.path().to_string_lossy())
    }

    /// Returns as soon as a process connects.
    pub fn wait(&self, limit: Duration) {
        // A signal only ends the wait early.
        let _ = poll(&mut [PollFd::new(&self.listener, PollFlags::IN)], limit.try_into().ok().as_ref());
    }

    /// The next process that waits for an answer. One that has ended meanwhile is passed over. An error
    /// stands for one that goes on unwatched.
    pub fn accept(&self) -> Option<Result<HostProcess>> {
        let is_out_of_files = |error: &anyhow::Error| {
            error.downcast_ref().and_then(std::io::Error::raw_os_error) == Some(libc::EMFILE)
        };
        let mut processes = self.listener.incoming().map_while(Result::ok).map(HostProcess::new);
        processes.find(|process| process.as_ref().map_or_else(is_out_of_files, |_| true))
    }

    /// The programs that ran LLVM's legacy pass manager, and nothing that the probe can enter.
    pub fn legacy_hosts(&self) -> Vec<String> {
        let names = std::fs::read_to_string(self.folder.file("legacy")).unwrap_or_default();
        names.lines().map(String::from).collect()
    }
}

/// The library comes after those that the command has already.
pub fn with_preloaded(command: Invocation, library: &Path) -> Invocation {
    let own =
        command.environment.iter().rfind(|(name, _)| name == "LD_PRELOAD").map(|(_, value)| value.clone());
    let earlier = own.or(std::env::var("LD_PRELOAD").ok()).filter(|value| !value.is_empty());
    let libraries: Vec<String> = earlier.into_iter().chain([library.to_string_lossy().into()]).collect();
    command.env("LD_PRELOAD", libraries.join(":"))
}

/// The library's path, or a link to it in `folder`.
pub fn preloadable(library: PathBuf, folder: &Scratch) -> Result<PathBuf> {
    match is_plain(&library) {
        true => Ok(library),
        false => link_in(folder, &library, library.file_name().unwrap_or_default()),
    }
}

/// LD_PRELOAD has no way to quote a space or a colon.
fn is_plain(path: &Path) -> bool {
    !path.to_string_lossy().contains([' ', ':'])
}

fn link_in(folder: &Scratch, library: &Path, name: &OsStr) -> Result<PathBuf> {
    let link = folder.path().join(name);
    ensure!(is_plain(&link), "both the cache folder and TMPDIR have a space or a colon in their names");
    symlink(library, &link)?;
    Ok(link)
}
