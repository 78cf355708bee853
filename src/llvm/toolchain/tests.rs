//! The cache of built libraries, with a source that compiles at once.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use tempfile::TempDir;

use super::build::{PluginSource, compiler, library_in};
use super::invocation::Invocation;
use super::{Toolchain, cache};
use crate::base::job::Job;

const SOURCE: PluginSource<'_> =
    PluginSource { name: "tiny", files: &[("tiny.cpp", "int tiny;")], flags: &["-nostdlib"], parts: &[] };

/// An empty cache, and an LLVM whose library can be replaced.
struct Machine {
    folder: TempDir,
    toolchain: Toolchain,
}

impl Machine {
    fn new() -> Self {
        let (folder, real) = (tempfile::tempdir().unwrap(), super::named("22").unwrap());
        let prefix = folder.path().join("my llvm");
        fs::create_dir_all(prefix.join("lib")).unwrap();
        for name in ["bin", "include"] {
            symlink(real.prefix.join(name), prefix.join(name)).unwrap();
        }
        fs::write(prefix.join("lib/libLLVM.so"), "old").unwrap();
        Self { folder, toolchain: Toolchain { prefix, ..real } }
    }

    fn cache(&self) -> PathBuf {
        self.folder.path().join("it's \"é\", cached")
    }

    fn build_with(&self, compiler: fn(&Toolchain) -> Result<Invocation>) -> Result<PathBuf> {
        library_in(&self.cache(), compiler, &SOURCE, &self.toolchain, &Job::silent())
    }

    fn build(&self) -> PathBuf {
        self.build_with(compiler).unwrap()
    }

    fn is_cached(&self) -> bool {
        self.build_with(|_| anyhow::bail!("no compiler")).is_ok()
    }
}

fn make_old(path: &Path) {
    File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(61 * 24 * 3600)).unwrap();
}

#[test]
fn first_runs_at_once_share_one_build() {
    let machine = Machine::new();
    let file_number = || machine.build().metadata().unwrap().ino();
    let numbers =
        std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(file_number)).map(|run| run.join().unwrap()));
    assert_eq!(numbers, [file_number(); 4]);
}

#[test]
fn a_killed_or_damaged_build_is_not_used() {
    let machine = Machine::new();
    let dying = |_: &Toolchain| {
        Ok(Invocation::new("sh").args(["-c", r#"for last; do :; done; echo half >"$last"; kill -9 $$"#]))
    };
    assert!(format!("{:#}", machine.build_with(dying).unwrap_err()).contains("SIGKILL"));
    assert!(!machine.is_cached());

    let library = machine.build();
    let whole = fs::read(&library).unwrap();
    for damaged in [whole[..whole.len() / 2].to_vec(), vec![0; whole.len()]] {
        assert!(machine.is_cached());
        fs::write(&library, damaged).unwrap();
        assert!(fs::read(machine.build()).unwrap() == whole);
    }
}

#[test]
fn an_upgraded_llvm_gets_a_new_build() {
    let mut machine = Machine::new();
    machine.build();
    fs::write(machine.toolchain.prefix.join("lib/libLLVM.so"), "patched").unwrap();
    assert!(!machine.is_cached());
    machine.build();
    assert!(machine.is_cached());
    machine.toolchain.version.push('1');
    assert!(!machine.is_cached());
}

#[test]
fn what_is_long_unused_is_dropped() {
    let machine = Machine::new();
    let (used, cache) = (machine.build(), machine.cache());
    let [stale, fresh, receipt, foreign] =
        ["llvm-21-stale", "llvm-21-fresh", "recorded/stale", "other"].map(|name| cache.join(name));
    [&stale, &fresh, &receipt, &foreign].iter().for_each(|path| fs::create_dir_all(path).unwrap());
    [&stale, &receipt, &foreign, used.parent().unwrap()].into_iter().for_each(make_old);
    cache::prune(&cache);
    assert!(stale.exists(), "it looks only once a day");
    make_old(&cache.join("pruned"));
    assert!(machine.is_cached());
    assert_eq!(
        [used, fresh, foreign, stale, receipt].map(|path| path.exists()),
        [true, true, true, false, false]
    );
}
