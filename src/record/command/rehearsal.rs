//! A command with its results sent elsewhere, so that the user's build stays as it is.

use std::path::Path;

use anyhow::{Result, ensure};

use super::host::HostCommand;
use super::plan::{Plan, insert_option};
use super::tool;
use super::words::Words;
use crate::llvm::toolchain::invocation::Invocation;
use crate::model::recipe::Recipe;

/// The name of the output in a rehearsal's folder.
pub const OUTPUT: &str = "output";
/// The options with which a compiler or a linker writes a file beside its output, and heeds the last one.
const SIDE_FILES: [&str; 9] = [
    "dependency-file",
    "serialize-diagnostic-file",
    "opt-record-file",
    "split-dwarf-output",
    "stack-usage-file",
    "header-include-file",
    "Map",
    "reproduce",
    "opt-remarks-filename",
];
/// The same, of those that take their value after `=`.
const JOINED_SIDE_FILES: [&str; 18] = [
    "fmodule-output=",
    "fthin-link-bitcode=",
    "ftime-trace=",
    "fproc-stat-report=",
    "coverage-notes-file=",
    "stats-file=",
    "pass-remarks-output=",
    "lto-obj-path=",
    "time-trace=",
    "why-extract=",
    "thinlto-cache-dir=",
    "print-archive-stats=",
    "out-implib=",
    "plugin-opt=dwo_dir=",
    "plugin-opt=stats-file=",
    "plugin-opt=obj-path=",
    "plugin-opt=cache-dir=",
    "plugin-opt=opt-remarks-filename=",
];

impl Plan {
    /// An error says why the command cannot run a second time.
    pub fn check_repeatable(&self) -> Result<()> {
        let words = self.words.without("o");
        let is_stream = |word: &&str| {
            let file = self.command.directory.join(word).metadata();
            ["-", "/dev/stdin"].contains(word)
                || word.starts_with("/dev/fd/")
                || word.starts_with("/proc/self/fd/")
                || file.is_ok_and(|file| std::os::unix::fs::FileTypeExt::is_fifo(&file.file_type()))
        };
        words
            .iter()
            .find(is_stream)
            .map_or(Ok(()), |word| Err(anyhow::anyhow!("{word} can be read only once")))
    }

    /// Whether a replay is to make the host's steps. What a plugin does is the point of its trace, and the plugin
    /// may be rebuilt before anyone asks.
    pub fn is_light(&self, host: &HostCommand, recipe: &Recipe) -> bool {
        let is_known = [&tool::CLANG, &tool::FLANG, &tool::RUSTC].contains(&host.tool)
            || host.driver().is_some() && (self.has_driver || host.is_lld());
        recipe.light
            && is_known
            && recipe.plugins.is_empty()
            && !host.names_libraries()
            && self.check_repeatable().is_ok()
    }

    pub fn has_one_output(&self) -> bool {
        self.link.is_some() || self.compiles.len() <= 1 || self.words.has("o")
    }

    pub fn rehearsal(&self, folder: &Path) -> Result<Invocation> {
        let mut command =
            Invocation { arguments: vec![self.command.arguments[0].clone()], ..self.invocation() };
        if self.is_of_rustc() {
            return Ok(command.args(for_rustc(&self.words)).arg("--out-dir").path(folder));
        }
        ensure!(self.has_one_output(), "it writes several objects; give one source file at a time");
        let file = |name: &str| folder.join(name.replace('=', "")).to_string_lossy().into_owned();
        let dropped = ["o", "output", "cache-dir", "gen-cdb-fragment-path"].into_iter();
        let words = dropped.fold(self.words.clone(), |words, name| words.without(name));
        // These go to the current folder, unless they are told to follow the output.
        command = command.args(words.iter().map(|word| match word.trim_start_matches('-') {
            "save-temps" | "save-temps=cwd" if self.has_driver => "-save-temps=obj",
            "save-stats" | "save-stats=cwd" if self.has_driver => "-save-stats=obj",
            _ => word,
        }));
        insert_option(&mut command, ["-o".into(), file(OUTPUT)]);
        if self.hosts().any(|host| *host.tool == tool::FLANG) {
            // It looks for modules where it writes them.
            let modules =
                command.arguments.iter_mut().filter(|word| ["-module-dir", "-J"].contains(&word.as_str()));
            modules.for_each(|option| *option = "-I".into());
            insert_option(&mut command, ["-module-dir".into(), file("")]);
        }
        for option in self.driver_file_options() {
            insert_option(&mut command, [option.into(), file(option)]);
        }
        // However the user spelled an option for a side file, the host has it.
        for host in self.hosts() {
            let dashes = host.tool.dashes;
            for name in SIDE_FILES.into_iter().filter(|name| host.words.has(name)) {
                command = self.handing(command, host, format!("{dashes}{name}"));
                command = self.handing(command, host, file(name));
            }
            for name in JOINED_SIDE_FILES.into_iter().filter(|name| host.words.suffix(&[name]).is_some()) {
                command = self.handing(command, host, format!("{dashes}{name}{}", file(name)));
            }
        }
        // The driver precompiles a module in a job of its own.
        for word in command.arguments.iter_mut().filter(|word| word.starts_with("-fmodule-output=")) {
            *word = format!("-fmodule-output={}", file("fmodule-output"));
        }
        command.within_limits(&folder.join("arguments"))
    }
}

/// Without what names an output. The incremental cache would answer for the units that have not changed.
fn for_rustc(words: &Words) -> Vec<String> {
    let kinds = words.values("emit").join(",");
    let kinds: Vec<&str> = kinds.split(',').filter_map(|kind| kind.split('=').next()).collect();
    let words = ["o", "out-dir", "emit", "error-format", "json"]
        .iter()
        .fold(words.clone(), |all, name| all.without(name));
    let mut kept: Vec<String> = Vec::new();
    for word in words.0 {
        match word.trim_start_matches("-C").starts_with("incremental=") {
            true => drop(kept.pop_if(|flag| flag == "-C")),
            false => kept.push(word),
        }
    }
    kept.extend((kinds != [""]).then(|| format!("--emit={}", kinds.join(","))));
    kept
}
