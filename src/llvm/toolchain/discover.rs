//! Finds LLVM on PATH and where Debian, Fedora, Homebrew and conda put it.

use std::cmp::Reverse;
use std::env;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use xxhash_rust::xxh3::xxh3_64;

use super::cache::{cache_folder, write_note};
use super::invocation::Invocation;
use super::{SUPPORTED, Toolchain};
use crate::base::job::Job;

/// A path list that takes the place of the whole search.
const SEARCH_VARIABLE: &str = "PASSLENS_LLVM_PATH";

/// How far past the tested versions names such as `opt-23` are looked for on PATH.
const NEWER_VERSIONS_SOUGHT: u32 = 8;

/// Folders whose children named `llvm*` are installations.
const PARENTS: [&str; 7] = [
    "/usr/lib",
    "/usr/lib64",
    "/usr/local",
    "/opt",
    "/opt/homebrew/opt",
    "/usr/local/opt",
    "/home/linuxbrew/.linuxbrew/opt",
];
const CONDA_HOMES: [&str; 6] =
    ["miniforge3", "mambaforge", "micromamba", "miniconda3", "anaconda3", ".conda"];

/// Every supported LLVM, newest first, then those that are newer than the tested ones. Of equal versions, those on PATH come first.
pub fn discover() -> Vec<Toolchain> {
    let candidates = match env::var_os(SEARCH_VARIABLE) {
        Some(list) => env::split_paths(&list).collect(),
        None => usual_places(),
    };
    let mut prefixes = Vec::new();
    for prefix in candidates.iter().filter_map(|candidate| prefix_of(candidate)) {
        if !prefixes.contains(&prefix) {
            prefixes.push(prefix);
        }
    }
    let mut found: Vec<Toolchain> = prefixes.iter().filter_map(|prefix| at(prefix).ok()).collect();
    found.sort_by_key(|found| (found.is_newer_than_tested(), Reverse(version_numbers(&found.version))));
    found
}

/// The LLVM at a prefix. Its `bin` folder, or a program in that, will do as well.
pub fn at(place: &Path) -> Result<Toolchain> {
    let prefix = prefix_of(place).context("there is no bin/opt in it")?;
    // llvm-config starts much faster, but is not always installed.
    let programs = ["llvm-config", "opt"].map(|name| prefix.join("bin").join(name));
    let program = programs.iter().find(|program| program.is_file()).unwrap_or(&programs[1]);
    let version = version_of(program)?;
    let major = version_numbers(&version)[0];
    ensure!(
        major >= *SUPPORTED.start(),
        "it is LLVM {version}, and passlens works with {} to {}",
        SUPPORTED.start(),
        SUPPORTED.end()
    );
    Ok(Toolchain { version, major, prefix })
}

/// A start of the program would be a fifth of a wrapped command's fixed cost, so the cache keeps its answer.
fn version_of(program: &Path) -> Result<String> {
    let file = program.metadata()?;
    let key =
        xxh3_64(format!("{program:?} {} {} {}", file.len(), file.ctime(), file.ctime_nsec()).as_bytes());
    // Another program may get its version from a library.
    let note = cache_folder()
        .ok()
        .filter(|_| program.ends_with("llvm-config"))
        .map(|it| it.join(format!("versions/{key:016x}")));
    let kept = note.as_ref().and_then(|path| std::fs::read_to_string(path).ok());
    if let Some(version) = kept.as_deref().and_then(|text| version_in(text.strip_suffix('\n')?)) {
        return Ok(version.into());
    }
    let asked = Invocation::new(program.to_string_lossy()).arg("--version");
    let answer = asked.run(Duration::from_secs(20), &Job::silent())?.into_output()?;
    let version = version_in(&answer).context("it does not tell its version")?;
    note.inspect(|path| write_note(path, format!("{version}\n")));
    Ok(version.into())
}

pub(super) fn version_in(answer: &str) -> Option<&str> {
    answer.split_whitespace().find(|word| version_numbers(word).len() == 3)
}

fn version_numbers(version: &str) -> Vec<u32> {
    let numeric = version.split(|c: char| !c.is_ascii_digit() && c != '.').next().unwrap_or_default();
    numeric.split('.').map_while(|number| number.parse().ok()).collect()
}

/// Follows links, as `/usr/bin/opt-22` leads to the real installation.
fn prefix_of(place: &Path) -> Option<PathBuf> {
    let program =
        [place.join("bin/opt"), place.join("opt"), place.into()].into_iter().find(|path| path.is_file())?;
    let prefix = program.canonicalize().ok()?.parent()?.parent()?.to_owned();
    prefix.join("bin/opt").is_file().then_some(prefix)
}

fn usual_places() -> Vec<PathBuf> {
    let mut places = Vec::new();
    for folder in
        env::split_paths(&env::var_os("PATH").unwrap_or_default()).filter(|folder| folder.is_absolute())
    {
        places.push(folder.join("opt"));
        let majors = *SUPPORTED.start()..=SUPPORTED.end() + NEWER_VERSIONS_SOUGHT;
        places.extend(majors.map(|major| folder.join(format!("opt-{major}"))));
    }
    places.extend(PARENTS.iter().flat_map(|parent| children(Path::new(parent), "llvm")));
    places.extend(env::var_os("CONDA_PREFIX").map(PathBuf::from));
    let homes = env::home_dir().into_iter().flat_map(|home| CONDA_HOMES.map(|name| home.join(name)));
    for conda in homes.chain([PathBuf::from("/opt/conda")]) {
        places.extend(children(&conda.join("envs"), ""));
        places.push(conda);
    }
    places
}

fn children(folder: &Path, prefix: &str) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let mut named: Vec<_> = entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix))
        .map(|entry| entry.path())
        .collect();
    named.sort();
    named
}
