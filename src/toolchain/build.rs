//! Compiles embedded C++ plugins against a toolchain's headers, once, into the user's cache.

use std::env;
use std::fs::{self, File, TryLockError};
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use xxhash_rust::xxh3::Xxh3;

use super::Toolchain;
use super::invocation::Invocation;
use super::scratch::Scratch;
use crate::job::{Cancelled, Job};

/// A plugin whose source is part of passlens.
#[derive(Hash)]
pub struct PluginSource {
    /// The library's name without its extension.
    pub name: &'static str,
    /// Names and contents. The first is compiled; the others are its headers.
    pub files: &'static [(&'static str, &'static str)],
    pub flags: &'static [&'static str],
}

const BUILD_LIMIT: Duration = Duration::from_secs(900);

/// Where passlens keeps what it can make again.
pub fn cache_folder() -> Result<PathBuf> {
    let folders = directories::ProjectDirs::from("", "", "passlens");
    Ok(folders.context("there is no home folder for the cache: set XDG_CACHE_HOME")?.cache_dir().into())
}

/// The library, built now unless the cache has it for this source and this very LLVM.
pub fn library(source: &PluginSource, toolchain: &Toolchain, job: &Job) -> Result<PathBuf> {
    library_by(compiler, source, toolchain, job)
}

/// Inside the user's build, `CXX` may be a cross compiler, or passlens itself.
pub fn library_inside_build(source: &PluginSource, toolchain: &Toolchain, job: &Job) -> Result<PathBuf> {
    library_by(system_compiler, source, toolchain, job)
}

fn library_by(
    compiler: fn(&Toolchain) -> Result<Invocation>,
    source: &PluginSource,
    toolchain: &Toolchain,
    job: &Job,
) -> Result<PathBuf> {
    let folder = cache_folder()?.join(format!("llvm-{}-{:016x}", toolchain.major, key(source, toolchain)?));
    let library = folder.join(format!("{}.so", source.name));
    if library.is_file() {
        return Ok(library);
    }
    ensure!(
        toolchain.has_headers(),
        "{} has no headers, which passlens needs to watch it: install {}",
        toolchain.name(),
        toolchain.package_of("headers")
    );
    job.progress(format!("Building the {} plugin for {}, once", source.name, toolchain.name()), None);
    fs::create_dir_all(&folder)
        .with_context(|| format!("cannot make the cache folder {}", folder.display()))?;
    let _lock = lock(&folder, job)?;
    if !library.is_file() {
        let draft = folder.join("draft");
        compile(compiler(toolchain)?, source, toolchain, &draft, job)?;
        fs::rename(draft, &library)?;
    }
    Ok(library)
}

/// An upgrade in place keeps the prefix and perhaps the version, but not the files' times.
fn key(source: &PluginSource, toolchain: &Toolchain) -> Result<u64> {
    let mut hasher = Xxh3::new();
    let opt = fs::metadata(toolchain.tool("opt")?)?;
    (source, &toolchain.prefix, &toolchain.version, opt.len(), opt.modified()?).hash(&mut hasher);
    Ok(hasher.finish())
}

/// Waits for whoever else is building into the folder.
fn lock(folder: &Path, job: &Job) -> Result<File> {
    let lock = File::open(folder)?;
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(lock),
            Err(TryLockError::WouldBlock) if job.is_cancelled() => return Err(Cancelled.into()),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(50)),
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
    }
}

fn compile(
    compiler: Invocation,
    source: &PluginSource,
    toolchain: &Toolchain,
    output: &Path,
    job: &Job,
) -> Result<()> {
    let scratch = Scratch::new()?;
    for (name, contents) in source.files {
        fs::write(scratch.file(name), contents)?;
    }
    let asked = Invocation::new(toolchain.tool("llvm-config")?).args(["--cxxflags", "--assertion-mode"]);
    let llvm_flags = asked.run(BUILD_LIMIT, job)?.into_output()?;
    // The headers must be read as they were when LLVM was built.
    let no_assertions = llvm_flags.trim_end().ends_with("OFF").then_some("-DNDEBUG");
    // A prefix may hold spaces, which llvm-config does not quote.
    let llvm_flags =
        llvm_flags.split_whitespace().filter(|flag| flag.starts_with('-') && !flag.starts_with("-I"));
    let command = compiler
        .args(llvm_flags.chain(no_assertions))
        .args(["-std=c++17", "-shared", "-fPIC", "-w", "-isystem"])
        .path(&toolchain.prefix.join("include"))
        .args(cfg!(target_os = "macos").then_some("-Wl,-undefined,dynamic_lookup"))
        .args(source.flags.iter().copied())
        .path(&scratch.file(source.files[0].0))
        .arg("-o")
        .path(output)
        .env("TMPDIR", scratch.path().to_string_lossy());
    let built = command.run(BUILD_LIMIT, job)?.into_output();
    built
        .map(drop)
        .with_context(|| format!("cannot build the {} plugin for {}", source.name, toolchain.name()))
}

/// `CXX`, else the system's C++ compiler, which most likely built this LLVM, else its own clang.
pub fn compiler(toolchain: &Toolchain) -> Result<Invocation> {
    let chosen = env::var("CXX").ok().and_then(|line| shlex::split(&line)).unwrap_or_default();
    if let [program, flags @ ..] = &chosen[..] {
        let path = on_path(program).with_context(|| {
            format!(
                "CXX names {program}, which was not found; unset it, and install {}",
                toolchain.package_of("c++")
            )
        })?;
        return Ok(Invocation::new(path).args(flags));
    }
    system_compiler(toolchain)
}

fn system_compiler(toolchain: &Toolchain) -> Result<Invocation> {
    match ["c++", "g++"].into_iter().find_map(on_path).or_else(|| toolchain.tool("clang++").ok()) {
        Some(program) => Ok(Invocation::new(program)),
        None => bail!(
            "passlens needs a C++ compiler to build its probe: install {}, or set CXX",
            toolchain.package_of("c++")
        ),
    }
}

pub fn on_path(program: &str) -> Option<String> {
    let folders = env::var_os("PATH").unwrap_or_default();
    let found = env::split_paths(&folders).map(|folder| folder.join(program)).find(|path| path.is_file());
    found.map(|path| path.to_string_lossy().into_owned())
}
