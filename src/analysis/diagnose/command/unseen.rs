//! Passes that a command ran where the probe could not be.

use crate::base::text::{list, list_some};
use crate::model::code::Code;
use crate::model::finding::{Finding, Severity};

const NAMED_MODULES: usize = 4;
const IN_PROCESS: &str =
    "link the same bitcode with lld alone, which then runs the same passes in its own process";
const BY_LOG: &str = "give it -print-changed (clang and lld: -mllvm -print-changed), save its standard error, \
                      and run `passlens import LOG -o TRACE`";

pub fn thin_back_end(modules: &[&str], plugins: &[&str], llvm: &str) -> Finding {
    let message = format!(
        "The trace lacks the optimiser's passes on {}: beside -fthinlto-index, the clang of {llvm} loads no \
         plugins, and so not passlens's probe.{}",
        list_some(modules, NAMED_MODULES),
        nor_these(plugins)
    );
    let fix = format!(
        "To record them, or to run a plugin there, {IN_PROCESS}; name the plugin with --load-pass-plugin. For a \
         log of this command, {BY_LOG}."
    );
    Finding::new(Code::RecordingIncomplete, Severity::Warning, message, fix)
}

/// For a task of ThinLTO that the probe did watch.
pub fn thin_back_end_plugins(plugins: &[&str], llvm: &str) -> Finding {
    let message =
        format!("Beside -fthinlto-index, the clang of {llvm} loads no plugins.{}", nor_these(plugins));
    let fix = "To run a plugin there, give --load-pass-plugin to passlens, before the `--`.";
    Finding::new(Code::PluginWrongFlag, Severity::Warning, message, fix)
}

pub fn not_loaded(program: &str, cause: &str) -> Finding {
    let message =
        format!("The trace lacks the passes of {program}, which could not load passlens's probe: {cause}.");
    Finding::new(
        Code::RecordingIncomplete,
        Severity::Warning,
        message,
        format!("For a log of its passes, {BY_LOG}."),
    )
}

pub fn distributed(host: &str, plugins: &[&str]) -> Finding {
    let message = format!(
        "The trace lacks the ThinLTO tasks: {host} handed them to a distributor, which runs each in a clang with \
         -fthinlto-index. This mode loads no plugins, and so not passlens's probe.{}",
        nor_these(plugins)
    );
    let fix =
        format!("To record them, or to run a plugin there, leave the distributor out, and {IN_PROCESS}.");
    Finding::new(Code::RecordingIncomplete, Severity::Warning, message, fix)
}

pub fn index_only(host: &str) -> Finding {
    let message = format!(
        "{host} only wrote ThinLTO's index files, so no pass and no plugin ran on the thin modules. Later \
         commands optimise them, with clang -fthinlto-index."
    );
    Finding::new(Code::LtoIndexOnly, Severity::Note, message, format!("To see their passes, {IN_PROCESS}."))
}

pub fn other_linker(program: &str) -> Finding {
    let message = format!(
        "The trace lacks the passes of the LTO link: {program} ran them, and passlens loads its probe into no \
         linker but ld.lld for ELF."
    );
    Finding::new(
        Code::RecordingIncomplete,
        Severity::Warning,
        message,
        format!("For a log of the link, {BY_LOG}."),
    )
}

/// `legacy` tells whether the host may have chosen the legacy pass manager by itself.
pub fn silent(host: &str, legacy: bool, plugins: &[&str]) -> Finding {
    let cause = match legacy {
        true => {
            "For a pass of the back end, opt uses the legacy pass manager, and that mode loads no plugins"
        }
        false => "Either this mode loads no plugins, or an option ended it before its passes",
    };
    let message = format!(
        "{host} ended without calling passlens's probe, so the trace lacks the passes that it ran. {cause}.{}",
        nor_these(plugins)
    );
    Finding::new(
        Code::RecordingIncomplete,
        Severity::Warning,
        message,
        format!("For a log of its passes, {BY_LOG}."),
    )
}

fn nor_these(plugins: &[&str]) -> String {
    if plugins.is_empty() { String::new() } else { format!(" No pass of {} ran there.", list(plugins)) }
}
