//! Compiles embedded C++ plugins against a toolchain's headers, once, into the user's cache.

use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use xxhash_rust::xxh3::Xxh3;

use super::Toolchain;
use super::cache::{BUILT_PREFIX, Entry, cache_folder, prune};
use super::invocation::Invocation;
use crate::base::cores;
use crate::base::job::Job;
use crate::base::scratch::Scratch;
use crate::llvm::preload;

/// A plugin whose source is part of passlens.
#[derive(Hash)]
pub struct PluginSource<'a> {
    /// The library's name without its extension.
    pub name: &'static str,
    /// Names and contents. Without `parts`, the first is compiled, and the others are its headers.
    pub files: &'static [(&'static str, &'static str)],
    pub flags: &'static [&'static str],
    /// These are compiled side by side, kept in the cache each by itself, and linked in this order.
    pub parts: &'a [Part],
}

/// The `files` of a [`PluginSource`], from the folder `cpp` beside the caller.
macro_rules! embed {
    ($($name:literal),*) => { &[$(($name, include_str!(concat!("cpp/", $name)))),*] };
}
pub(crate) use embed;

#[derive(Clone, Copy, Hash)]
pub struct Part {
    pub file: &'static str,
    /// Its option for optimisation.
    pub level: &'static str,
}

/// Beside a built library: what its compiler said. The tests want it empty.
const WARNINGS_FILE: &str = "warnings";
const BUILD_LIMIT: Duration = Duration::from_secs(900);

/// The library, built now unless the cache has it for this source and this very LLVM.
pub fn library(source: &PluginSource<'_>, toolchain: &Toolchain, job: &Job) -> Result<PathBuf> {
    toolchain.blame_if_too_new(library_in(&cache_folder()?, compiler, source, toolchain, job))
}

/// Inside the user's build, `CXX` may be a cross compiler, or passlens itself.
pub fn library_inside_build(source: &PluginSource<'_>, toolchain: &Toolchain, job: &Job) -> Result<PathBuf> {
    toolchain.blame_if_too_new(library_in(&cache_folder()?, system_compiler, source, toolchain, job))
}

/// A library that needs nothing of LLVM.
pub fn plain_library(source: &PluginSource<'_>, job: &Job) -> Result<PathBuf> {
    let mut hasher = Xxh3::new();
    source.hash(&mut hasher);
    let folder = cache_folder()?.join(format!("{BUILT_PREFIX}any-{:016x}", hasher.finish()));
    let entry = Entry::new(folder, &format!("{}.so", source.name));
    if !entry.is_sound() {
        let compiler = ["c++", "g++", "clang++"].into_iter().find_map(on_path);
        let compiler = Invocation::new(compiler.context("there is no C++ compiler: install g++")?);
        entry.fill(job, |draft| {
            compile(compiler, source, source.files[0].0, &["-shared", "-lgcc"], draft, job)
        })?;
    }
    Ok(entry.file)
}

/// A library that only loads `probe` and `host`. So the probe finds the host's symbols, and no other library does.
pub fn bound_to(probe: &Path, host: &Path, toolchain: &Toolchain, job: &Job) -> Result<PathBuf> {
    let (mut hasher, file) = (Xxh3::new(), host.metadata()?);
    (probe, host, file.len(), file.modified().ok()).hash(&mut hasher);
    let entry =
        Entry::new(cache_folder()?.join(format!("{BUILT_PREFIX}bound-{:016x}", hasher.finish())), "bound.so");
    if !entry.is_sound() {
        let link = system_compiler(toolchain)?.args(["-shared", "-Wl,--no-as-needed"]).path(probe).path(host);
        entry.fill(job, |draft| run_compiler(link, draft, &Scratch::new()?, job))?;
    }
    Ok(entry.file)
}

pub(super) fn library_in(
    cache: &Path,
    compiler: fn(&Toolchain) -> Result<Invocation>,
    source: &PluginSource<'_>,
    toolchain: &Toolchain,
    job: &Job,
) -> Result<PathBuf> {
    let entry = entry_for(source, "so", cache, toolchain);
    if !entry.is_sound() {
        ensure!(
            toolchain.has_headers(),
            "{} has no headers, which passlens needs to watch it: install {}",
            toolchain.name(),
            toolchain.package_of("headers")
        );
        job.first_use(format!("Building the {} plugin for {}, once", source.name, toolchain.name()));
        entry.fill(job, |draft| {
            let compiler = with_headers(compiler(toolchain)?, toolchain, job)?;
            if source.parts.is_empty() {
                compile(compiler, source, source.files[0].0, &["-shared"], draft, job)
            } else {
                build_in_parts(&compiler, source, cache, toolchain, draft, job)
            }
            .with_context(|| format!("cannot build the {} plugin for {}", source.name, toolchain.name()))
        })?;
    }
    prune(cache);
    Ok(entry.file)
}

fn entry_for(source: &PluginSource<'_>, extension: &str, cache: &Path, toolchain: &Toolchain) -> Entry {
    let folder = cache.join(format!("{BUILT_PREFIX}{}-{:016x}", toolchain.major, key(source, toolchain)));
    Entry::new(folder, &format!("{}.{extension}", source.name))
}

fn build_in_parts(
    compiler: &Invocation,
    source: &PluginSource<'_>,
    cache: &Path,
    toolchain: &Toolchain,
    output: &Path,
    job: &Job,
) -> Result<()> {
    let object_of = |_, part: &Part| {
        let entry = entry_for(&PluginSource { parts: &[*part], ..*source }, "o", cache, toolchain);
        if !entry.is_sound() {
            entry.fill(job, |draft| {
                compile(compiler.clone(), source, part.file, &["-c", part.level], draft, job)
            })?;
        }
        Ok(entry.file)
    };
    let objects: Vec<PathBuf> =
        cores::map(source.parts, Result::is_err, object_of).into_iter().collect::<Result<_>>()?;
    let link =
        objects.iter().fold(compiler.clone().args(["-shared", "-w"]), |link, object| link.path(object));
    run_compiler(link, output, &Scratch::new()?, job)?;
    let warnings = objects.iter().map(|object| fs::read_to_string(object.with_file_name(WARNINGS_FILE)));
    Ok(fs::write(output.with_file_name(WARNINGS_FILE), warnings.collect::<Result<String, _>>()?)?)
}

/// An upgrade in place keeps the prefix, and perhaps the version and opt, but not the library's time.
fn key(source: &PluginSource<'_>, toolchain: &Toolchain) -> u64 {
    let mut hasher = Xxh3::new();
    (source, &toolchain.prefix, &toolchain.version).hash(&mut hasher);
    for name in ["bin/opt", "lib/libLLVM.so", "lib64/libLLVM.so", "lib/libLLVM.dylib"] {
        let file = toolchain.prefix.join(name).metadata().ok();
        file.map(|file| (file.len(), file.modified().ok())).hash(&mut hasher);
    }
    hasher.finish()
}

fn with_headers(compiler: Invocation, toolchain: &Toolchain, job: &Job) -> Result<Invocation> {
    let asked = Invocation::new(toolchain.tool("llvm-config")?).args(["--cxxflags", "--assertion-mode"]);
    let llvm_flags = asked.run(BUILD_LIMIT, job)?.into_output()?;
    // The headers must be read as they were when LLVM was built.
    let no_assertions = llvm_flags.trim_end().ends_with("OFF").then_some("-DNDEBUG");
    // A prefix may hold spaces, which llvm-config does not quote.
    let llvm_flags =
        llvm_flags.split_whitespace().filter(|flag| flag.starts_with('-') && !flag.starts_with("-I"));
    Ok(compiler.args(llvm_flags.chain(no_assertions)).arg("-isystem").path(&toolchain.prefix.join("include")))
}

fn compile(
    compiler: Invocation,
    source: &PluginSource<'_>,
    file: &str,
    last_flags: &[&str],
    output: &Path,
    job: &Job,
) -> Result<()> {
    let scratch = Scratch::new()?;
    for (name, contents) in source.files {
        let file = scratch.file(name);
        file.parent().map(fs::create_dir_all).transpose()?;
        fs::write(file, contents)?;
    }
    let command = compiler
        .args(["-std=c++17", "-fPIC", "-Wall", "-Wextra"])
        .args(source.flags.iter().copied())
        .path(&scratch.file(file))
        .args(last_flags.iter().copied());
    run_compiler(command, output, &scratch, job)
}

fn run_compiler(command: Invocation, output: &Path, scratch: &Scratch, job: &Job) -> Result<()> {
    let command = command
        .args(cfg!(target_os = "macos").then_some("-Wl,-undefined,dynamic_lookup"))
        .arg("-o")
        .path(output)
        .env("TMPDIR", scratch.path().to_string_lossy())
        // A passlens that watches this one would wait for the very library that is being built.
        .env(preload::FOLDER_VARIABLE, "");
    let finished = command.run_guarded(BUILD_LIMIT, job)?;
    let warnings = scratch.shorten(&finished.messages);
    finished.into_output()?;
    Ok(fs::write(output.with_file_name(WARNINGS_FILE), warnings)?)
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
    which::which(program).ok().map(|path| path.to_string_lossy().into_owned())
}
