//! What goes wrong in a command of the user's own build, most of it with exit status 0.

pub mod options;
pub mod unseen;

use std::path::Path;

use super::presence::{Presence, passes_in};
use crate::analysis::matrix::Matrix;
use crate::base::text::{count, list_some};
use crate::llvm::toolchain::process::Finished;
use crate::model::code::Code;
use crate::model::finding::{Finding, Severity};
use crate::model::trace::Phase;

const EVIDENCE_LINES: usize = 12;
const NAMED_MODULES: usize = 4;

pub fn failed(finished: &Finished, others: &[Finding]) -> Finding {
    let message = format!("{} {}, outside any pass.", finished.program, finished.ending);
    let fix = match others.iter().find(|finding| finding.is_cause_of_failed_link()) {
        Some(cause) => format!("See {} for the cause.", cause.code),
        None => "Mend what its messages name.".into(),
    };
    Finding::new(Code::CommandFailed, Severity::Error, message, fix)
        .with_evidence(finished.plain_messages().lines().take(EVIDENCE_LINES).map(String::from))
}

/// `spelling` is the argument that would load it as a pass plugin, and `line` the user's command with it.
pub fn wrong_flag(library: &str, host: &str, spelling: &str, line: &str) -> Finding {
    let message = format!(
        "{library} is a pass plugin, but -load and -fplugin only open a library: {host} never asked it for its passes."
    );
    let fix = format!(
        "Add {spelling}. The other flag is needed only if the plugin has options of its own. Run: {line}"
    );
    Finding::new(Code::PluginWrongFlag, Severity::Warning, message, fix)
}

pub fn legacy_ignored(library: &str, host: &str) -> Finding {
    let message = format!(
        "{library} registers with the legacy pass manager, which {host} does not use to optimise here."
    );
    let fix = format!("`passlens plugin {library}` tells which LLVM still runs it, and what to port.");
    Finding::new(Code::PluginWrongFlag, Severity::Warning, message, fix)
}

pub fn nothing_to_optimise(library: &str) -> Finding {
    let message = format!("The linker was given {library}, but no bitcode, so it never loaded it.");
    let fix = format!("Compile with -flto or -flto=thin, or give the compiler -fpass-plugin={library}.");
    Finding::new(Code::PluginWrongFlag, Severity::Warning, message, fix)
}

pub fn bare_name(library: &str, line: &str) -> Finding {
    let message = format!(
        "{library} is named without a folder, so the dynamic loader sought it among the system's libraries, and not here."
    );
    Finding::new(
        Code::PluginMissing,
        Severity::Error,
        message,
        format!("Write ./{library}, or its whole path. Run: {line}"),
    )
}

pub fn named_twice(library: &str, host: &str, times: usize) -> Finding {
    let message = format!(
        "{host} was given {library} {times} times. It registers each time, so each of its passes runs {times} times on the same code."
    );
    Finding::new(
        Code::PluginRanTwice,
        Severity::Warning,
        message,
        "Name it once: look in CFLAGS, toolchain files and response files.",
    )
}

pub fn not_in_link(library: &str, is_lld: bool) -> Finding {
    let message = format!(
        "clang does not hand -fpass-plugin={library} to the linker, so it had no part in the LTO link."
    );
    let lld = if is_lld { "" } else { "-fuse-ld=lld " };
    let fix = format!(
        "If its passes belong in the link, add {lld}-Wl,--load-pass-plugin={library}. If they belong before it, nothing is wrong."
    );
    Finding::new(Code::PluginNotInLink, Severity::Warning, message, fix)
}

pub fn added_plugin(library: &Path) -> Finding {
    let message = format!(
        "passlens added {} to this command, so what it built may differ from the unwatched build.",
        library.display()
    );
    let fix = "Build again from clean before you use the results. make and cargo do not know of the plugin, and keep them.";
    Finding::new(Code::PluginAdded, Severity::Note, message, fix)
}

pub fn incremental(name: &str) -> Finding {
    let message = format!("{name} was built incrementally, so units that had not changed have no runs.");
    Finding::new(
        Code::IncrementalBuild,
        Severity::Note,
        message,
        "For all of them, run `cargo passlens`, which cleans first.",
    )
}

/// `missing` are sentences on what the dumps lack.
pub fn from_dumps(reason: &str, fix: &str, is_second_run: bool, missing: &[String]) -> Finding {
    let mut lines = reason.lines();
    let message = format!(
        "{} because {}. {}",
        if is_second_run {
            "The passes come from LLVM's own dumps, in a second run of the command,"
        } else {
            "Passes come from the compiler's own dumps,"
        },
        lines.next().unwrap_or_default().trim_end_matches(['.', ':']),
        missing.join(" ")
    );
    Finding::new(Code::RecordedFromDumps, Severity::Note, message, fix)
        .with_evidence(lines.take(EVIDENCE_LINES).map(String::from))
}

pub fn link_unwatched(reason: &str) -> Finding {
    let message = format!("The LTO link has no graph, sites or steps: {reason}.");
    Finding::new(
        Code::LtoLinkUnwatched,
        Severity::Note,
        message,
        "Link with -fuse-ld=lld, from LLVM 15 or later and with its headers installed.",
    )
}

pub fn warm_cache(folder: &str, modules: &[String], has_plugins: bool) -> Finding {
    let effect = if has_plugins { ", not even a plugin's: the cache's key ignores plugins" } else { "" };
    let message = format!(
        "The ThinLTO cache in {folder} had the code of {} ({}), so no pass ran there{effect}.",
        count(modules.len(), "module"),
        list_some(modules, NAMED_MODULES)
    );
    let severity = if has_plugins { Severity::Warning } else { Severity::Note };
    Finding::new(
        Code::LtoCacheWarm,
        severity,
        message,
        format!("Empty {folder} whenever a plugin is added or rebuilt, or link without the cache."),
    )
}

/// How the command would have to change for a plugin without a site to run. `matrix` has the pipelines
/// that the compiler built beside its own.
pub fn way_to_run(presence: &Presence, matrix: &Matrix) -> Option<String> {
    let has_pass = |pipeline| !passes_in(pipeline, presence.plugin).is_empty();
    let column = matrix.columns.iter().find(|column| column.pipeline.as_ref().is_ok_and(has_pass))?;
    let change = if column.name != "default" {
        format!(
            ", which runs at link time: link with -fuse-ld=lld -Wl,--load-pass-plugin={}",
            presence.plugin.path.display()
        )
    } else if presence.trace.runs.iter().any(|run| run.phase == Phase::PreLink) {
        ": compile with -O2 and without LTO".into()
    } else {
        ": run that pipeline, with -O2".into()
    };
    Some(format!("Its pass is in {}{change}.", column.text()))
}
