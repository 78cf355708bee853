//! An LLVM option that a host rejected. Each fix ends with a command line.

use crate::base::text::list;
use crate::model::code::Code;
use crate::model::finding::{Finding, Severity};

/// `added` is what the command line `line` has more.
pub fn loaded_late(host: &str, options: &[&str], library: &str, added: &str, line: &str) -> Finding {
    let message = format!(
        "{host} rejected {}, which the plugin {library} defines: it read its LLVM options before it had loaded \
         the plugin.",
        list(options)
    );
    Finding::new(
        Code::PluginOptionUnknown,
        Severity::Error,
        message,
        format!("Load it sooner, with {added}. Run: {line}"),
    )
}

pub fn for_other_host(host: &str, options: &[&str], library: &str, other: &str, line: &str) -> Finding {
    let message = format!(
        "{host} rejected {}, which the plugin {library} defines: only {other} was given that plugin.",
        list(options)
    );
    let fix = format!("Give the option to {other}, and have it load the plugin first. Run: {line}");
    Finding::new(Code::PluginOptionUnknown, Severity::Error, message, fix)
}

pub fn misspelt(host: &str, option: &str, library: &str, meant: &str, line: &str) -> Finding {
    let message = format!("{host} rejected {option}, which neither LLVM nor a plugin defines.");
    Finding::new(
        Code::OptionUnknown,
        Severity::Error,
        message,
        format!("{library} has the option {meant}. Run: {line}"),
    )
}

/// A linker was given opt's `-passes`.
pub fn passes_in_linker(host: &str, option: &str, own: &str, line: &str) -> Finding {
    let message = format!("{host} has no -passes, so it rejected {option}. That option is opt's.");
    let fix = format!("{host} takes pipeline text as {own}, in place of its whole pipeline. Run: {line}");
    Finding::new(Code::OptionUnknown, Severity::Error, message, fix)
}

/// `idle` are the plugins that register at no extension point. `through_opt` tells whether `line`
/// runs the text in opt, or only leaves the option out.
pub fn passes_in_clang(option: &str, idle: &[&str], through_opt: bool, line: &str) -> Finding {
    let message = format!(
        "clang has no -passes, so it rejected {option}. That option is opt's: clang takes no pipeline text, and \
         runs a plugin's pass only at an extension point."
    );
    let register = match idle {
        [] => String::new(),
        _ => format!(
            "To run in clang, {} must register at an extension point, as with \
             PassBuilder::registerOptimizerLastEPCallback. ",
            list(idle)
        ),
    };
    let way =
        if through_opt { "opt can run the text after clang's optimiser" } else { "Leave the option out" };
    Finding::new(Code::OptionUnknown, Severity::Error, message, format!("{register}{way}. Run: {line}"))
}
