//! Opens a library in a child of passlens itself, which may crash, hang or exit at no cost.

use std::error::Error;
use std::ffi::{CStr, c_char};
use std::fs;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};
use serde::{Deserialize, Serialize};
use signal_hook::consts::{SIGBUS, SIGSEGV};

use super::library::ENTRY_POINT;
use crate::base::job::Job;
use crate::base::scratch::Scratch;
use crate::llvm::toolchain::invocation::Invocation;
use crate::llvm::toolchain::process::Finished;

/// The hidden subcommand that calls [`serve`].
pub const COMMAND: &str = "open-library";
/// Names the folder of the two files below. The child's output is the plugin's to write to.
const FOLDER_VARIABLE: &str = "PASSLENS_OPEN_LIBRARY";
const REQUEST: &str = "request.json";
const ANSWER: &str = "answer.json";

#[derive(Serialize, Deserialize)]
pub struct Request {
    /// LLVM's libraries, then the plugins that a tool would load before this one.
    pub first: Vec<String>,
    pub library: String,
    pub imports: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub enum Answer {
    /// The dynamic loader's message.
    Refused(String),
    Opened {
        /// Absent without an entry point.
        identity: Option<Identity>,
        /// The imports that nothing defines. The loader looks for a function only at its first call.
        unbound: Vec<String>,
    },
}

/// What the entry point returns.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Identity {
    pub api_version: u32,
    pub name: String,
    pub version: String,
}

/// There is no answer if the library ended the child, or kept it past the limit.
pub fn open(request: &Request, limit: Duration, job: &Job) -> Result<(Option<Answer>, Finished)> {
    let folder = Scratch::new()?;
    fs::write(folder.file(REQUEST), serde_json::to_vec(request)?)?;
    let command = Invocation::new(own_program()?).arg(COMMAND);
    let finished = command.env(FOLDER_VARIABLE, folder.path().to_string_lossy()).run(limit, job)?;
    let answer = fs::read(folder.file(ANSWER)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    Ok((answer, finished))
}

pub fn own_program() -> Result<String> {
    // This name still works after an upgrade has replaced the file, and in any process.
    let running = PathBuf::from(format!("/proc/{}/exe", std::process::id()));
    let program = if running.exists() { running } else { std::env::current_exe()? };
    Ok(program.to_string_lossy().into_owned())
}

/// Unit and window tests are a program with no subcommands, which serves before its `main`.
#[cfg(test)]
#[used]
#[unsafe(link_section = ".init_array")]
static SERVE_IN_TESTS: extern "C" fn() = {
    extern "C" fn serve_if_asked() {
        if std::env::var_os(FOLDER_VARIABLE).is_some() {
            serve().unwrap();
        }
    }
    serve_if_asked
};

/// The child's side. It returns only with an error.
pub fn serve() -> Result<()> {
    let folder = PathBuf::from(std::env::var_os(FOLDER_VARIABLE).context("only passlens runs this command")?);
    let request = serde_json::from_slice(&fs::read(folder.join(REQUEST))?)?;
    die_of_faults();
    let answer = answer(&request).unwrap_or_else(|error| {
        Answer::Refused(error.source().map_or_else(|| error.to_string(), ToString::to_string))
    });
    fs::write(folder.join(ANSWER), serde_json::to_vec(&answer)?)?;
    // A plugin's destructors may expect that a tool has run.
    signal_hook::low_level::exit(0)
}

/// Rust's handler for stack overflows returns from these signals, so a library could survive raising one.
fn die_of_faults() {
    for number in [SIGSEGV, SIGBUS] {
        // SAFETY: the default action runs no code of this process.
        unsafe { libc::signal(number, libc::SIG_DFL) };
    }
}

/// `llvm::PassPluginLibraryInfo`. Later versions of the interface add callbacks at its end.
#[repr(C)]
struct LibraryInfo {
    api_version: u32,
    name: *const c_char,
    version: *const c_char,
    _callbacks: [MaybeUninit<usize>; 16],
}

fn answer(request: &Request) -> Result<Answer, libloading::Error> {
    // SAFETY: none can be had, which is why this is a process of its own. The flags are LLVM's.
    let open =
        |path: &str| unsafe { Library::open(Some(path), RTLD_LAZY | RTLD_GLOBAL) }.map(ManuallyDrop::new);
    request.first.iter().try_for_each(|path| open(path).map(drop))?;
    let library = open(&request.library)?;
    let everything = Library::this();
    // SAFETY: the address is not used.
    let is_unbound = |symbol: &&String| unsafe { everything.get::<*const ()>(symbol.as_str()) }.is_err();
    let unbound = request.imports.iter().filter(is_unbound).cloned().collect();
    // SAFETY: this is the entry point's type in every LLVM.
    let entry = unsafe { library.get::<unsafe extern "C" fn() -> LibraryInfo>(ENTRY_POINT) };
    Ok(Answer::Opened { identity: entry.ok().map(|entry| unsafe { identify(&entry()) }), unbound })
}

/// # Safety
/// `info` must come from a plugin's entry point.
unsafe fn identify(info: &LibraryInfo) -> Identity {
    let text = |text: *const c_char| match text.is_null() {
        true => String::new(),
        false => unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned(),
    };
    Identity { api_version: info.api_version, name: text(info.name), version: text(info.version) }
}
