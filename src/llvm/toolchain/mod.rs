//! The user's LLVM: finding it, each tool's command line, child processes, and what is built for it.

pub mod build;
pub mod cache;
mod console;
mod discover;
mod finished;
mod guard;
pub mod invocation;
pub mod legacy;
pub mod link;
mod passes;
pub mod process;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde::Serialize;

use crate::base::job::{Cancelled, Job};
use crate::base::scratch;
use crate::base::text::shell_line;
pub use discover::{at as holding, discover};
use invocation::Invocation;

/// The versions that the tests run. A newer one is used if the probe passes its self-test there.
pub const SUPPORTED: RangeInclusive<u32> = 14..=22;

#[derive(Clone, Debug, PartialEq)]
pub struct Toolchain {
    /// In full: `22.1.8`.
    pub version: String,
    pub major: u32,
    /// The folder that holds `bin/opt`.
    pub prefix: PathBuf,
}

/// Something that a toolchain does not have.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Lack {
    pub what: String,
    /// The package that has it, on this system.
    pub package: String,
    /// Whether passlens can record nothing without it.
    pub essential: bool,
}

enum Packaging {
    Conda,
    Homebrew,
    Fedora,
    Debian,
}

impl Toolchain {
    pub fn name(&self) -> String {
        format!("LLVM {}", self.version)
    }

    /// As much as a program tells of its LLVM, where that has no opt.
    pub fn around(program: &Path, job: &Job) -> Self {
        Self::asked(program, &["--version"], job)
    }

    /// The same of an lld, whatever its file is called.
    pub fn around_linker(program: &Path, job: &Job) -> Self {
        Self::asked(program, &["-flavor", "gnu", "--version"], job)
    }

    fn asked(program: &Path, question: &[&str], job: &Job) -> Self {
        let asked = Invocation::new(program.to_string_lossy()).args(question.iter().copied());
        let asked = asked.run(Duration::from_secs(20), job);
        let answer = asked.and_then(|finished| finished.into_output()).unwrap_or_default();
        let version = discover::version_in(&answer).unwrap_or_default().to_owned();
        let major = version.split('.').next().and_then(|major| major.parse().ok()).unwrap_or_default();
        Self { version, major, prefix: program.ancestors().nth(2).unwrap_or(program).into() }
    }

    /// The one command that installs what the probe is built with.
    pub fn headers_command(&self) -> String {
        let packages = format!("{} {}", self.package_of("headers"), self.package_of("c++"));
        match self.packaging() {
            Packaging::Conda => {
                format!("conda install -p {} {packages}", shell_line(&[self.prefix.display().to_string()]))
            }
            Packaging::Homebrew => format!("brew install {}", self.package_of("headers")),
            Packaging::Fedora => format!("dnf install {packages}"),
            Packaging::Debian => format!("apt install {packages}"),
        }
    }

    fn packaging(&self) -> Packaging {
        match () {
            () if self.prefix.join("conda-meta").is_dir() => Packaging::Conda,
            () if self.prefix.components().any(|folder| folder.as_os_str() == "Cellar") => {
                Packaging::Homebrew
            }
            () if Path::new("/etc/redhat-release").exists() => Packaging::Fedora,
            () => Packaging::Debian,
        }
    }

    pub fn is_newer_than_tested(&self) -> bool {
        self.major > *SUPPORTED.end()
    }

    /// For the result of building or testing the probe. An error then says what to install instead.
    pub fn blame_if_too_new<T>(&self, result: Result<T>) -> Result<T> {
        result.map_err(|error| match self.is_newer_than_tested() && !error.is::<Cancelled>() {
            true => anyhow!(
                "{} was found in {}, but it is newer than passlens was tested with, and could not be used. {}\nThe cause: {error:#}",
                self.name(),
                self.prefix.display(),
                install_advice()
            ),
            false => error,
        })
    }

    /// The path of one of the toolchain's programs, or an error that names its package.
    pub fn tool(&self, name: &str) -> Result<String> {
        let path = self.prefix.join("bin").join(name);
        if !path.is_file() {
            bail!("{} has no {name}: install {}", self.name(), self.package_of(name));
        }
        Ok(path.to_string_lossy().into_owned())
    }

    pub fn has_headers(&self) -> bool {
        self.prefix.join("include/llvm/Passes/PassBuilder.h").is_file() && self.tool("llvm-config").is_ok()
    }

    pub fn has_mlir_headers(&self) -> bool {
        self.has_headers() && self.prefix.join("include/mlir/Pass/PassManager.h").is_file()
    }

    pub fn lacks(&self) -> Vec<Lack> {
        let lack = |what: &str, package: String, essential| Lack { what: what.into(), package, essential };
        let mut lacks = Vec::new();
        if !self.has_headers() {
            lacks.push(lack("headers", self.package_of("headers"), true));
        }
        if build::compiler(self).is_err() {
            lacks.push(lack("C++ compiler", self.package_of("c++"), true));
        }
        for tool in ["llc", "llvm-lto2", "clang", "ld.lld"] {
            if self.tool(tool).is_err() {
                lacks.push(lack(tool, self.package_of(tool), false));
            }
        }
        lacks
    }

    /// The package with a program, the `headers` or a `c++` compiler, as this installation names it.
    pub fn package_of(&self, part: &str) -> String {
        let major = self.major;
        let [debian, fedora, conda] = match part {
            "headers" => {
                [format!("llvm-{major}-dev"), format!("llvm{major}-devel"), format!("llvmdev={major}")]
            }
            "mlir-opt" => [format!("mlir-{major}-tools"), "mlir".into(), format!("mlir={major}")],
            "mlir headers" => [format!("libmlir-{major}-dev"), "mlir-devel".into(), format!("mlir={major}")],
            "c++" => ["g++", "gcc-c++", "cxx-compiler"].map(String::from),
            "clang" | "clang++" => {
                [format!("clang-{major}"), format!("clang{major}"), format!("clang={major}")]
            }
            "ld.lld" => [format!("lld-{major}"), format!("lld{major}"), format!("lld={major}")],
            _ => [format!("llvm-{major}"), format!("llvm{major}"), format!("llvm-tools={major}")],
        };
        match self.packaging() {
            Packaging::Conda => conda,
            Packaging::Homebrew => format!("{}@{major}", if part == "ld.lld" { "lld" } else { "llvm" }),
            Packaging::Fedora => fedora,
            Packaging::Debian => debian,
        }
    }
}

/// What to tell someone who has no LLVM.
pub fn install_advice() -> String {
    let (oldest, newest) = (SUPPORTED.start(), SUPPORTED.end());
    format!(
        "Install LLVM {oldest} to {newest} with its headers, and a C++ compiler. \
         Debian or Ubuntu: apt install llvm-{newest} llvm-{newest}-dev g++. Fedora: dnf install llvm{newest}-devel gcc-c++. \
         Homebrew: brew install llvm@{newest}. conda: conda install llvmdev={newest} cxx-compiler."
    )
}

/// The toolchain that `--llvm` names: a version, such as `22` or `22.1`, or a prefix.
pub fn named(choice: &str) -> Result<Toolchain> {
    if !is_version(choice) {
        return discover::at(Path::new(choice))
            .with_context(|| format!("--llvm {choice} is not a usable LLVM"));
    }
    let all = try_discover()?;
    let matches =
        |toolchain: &&Toolchain| format!("{}.", toolchain.version).starts_with(&format!("{choice}."));
    let best = all.iter().filter(matches).min_by_key(|toolchain| !toolchain.has_headers());
    best.cloned().with_context(|| match all.iter().map(|found| found.version.as_str()).collect::<Vec<_>>() {
        found if found.is_empty() => format!("LLVM {choice} was not found. {}", install_advice()),
        found => format!(
            "LLVM {choice} was not found; there are {}. --llvm also takes an installation's folder",
            found.join(", ")
        ),
    })
}

/// Any other choice is a folder, whose programs [`named`] runs.
pub fn is_version(choice: &str) -> bool {
    choice.starts_with(|c: char| c.is_ascii_digit()) && choice.chars().all(|c| c.is_ascii_digit() || c == '.')
}

/// The first toolchain that can record and that `suits`, else the first that can record.
pub fn newest(suits: impl Fn(&Toolchain) -> bool) -> Result<Toolchain> {
    let best =
        try_discover()?.into_iter().min_by_key(|toolchain| (!toolchain.has_headers(), !suits(toolchain)));
    best.with_context(|| format!("no LLVM was found. {}", install_advice()))
}

/// No LLVM can tell its version while the temporary folder is unusable, and then that is the error.
pub fn try_discover() -> Result<Vec<Toolchain>> {
    let found = discover();
    if found.is_empty() {
        scratch::check_room()?;
    }
    Ok(found)
}
