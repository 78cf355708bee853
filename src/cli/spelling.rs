//! Turns LLVM's spellings of options into the ones that clap reads.

use std::collections::HashMap;
use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};

use crate::base::text;

/// `-passes` becomes `--passes`, `--O2` becomes `-O2`, and `-passes-ep-NAME TEXT` becomes
/// `--passes-ep=NAME=TEXT`. An option's value, and all after `--`, stays as it is.
pub fn normalise(arguments: Vec<OsString>, command: &clap::Command) -> Vec<OsString> {
    // Those are cargo's.
    if arguments.get(1).is_some_and(|subcommand| subcommand == "cargo") {
        return arguments;
    }
    let takes_value = long_options(command);
    let mut arguments = arguments.into_iter();
    let mut normal: Vec<OsString> = arguments.next().into_iter().collect();
    while let Some(argument) = arguments.next() {
        let text = argument.to_str().unwrap_or_default();
        let Some(option) = text.strip_prefix("--").or_else(|| text.strip_prefix('-')) else {
            normal.push(argument);
            continue;
        };
        let (name, value) =
            option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)));
        if text == "--" {
            normal.push(argument);
            normal.extend(arguments.by_ref());
        } else if let Some(point) = name.strip_prefix("passes-ep-") {
            let mut joined = OsString::from(format!("--passes-ep={point}="));
            joined.extend(value.map(OsString::from).or_else(|| arguments.next()));
            normal.push(joined);
        } else if let Some(&takes_value) = takes_value.get(name) {
            normal.push(format!("--{option}").into());
            if takes_value && value.is_none() {
                normal.extend(arguments.next());
            }
        } else if name.len() == 2 && name.starts_with('O') {
            normal.push(format!("-{option}").into());
        } else if name.len() > 2 {
            // Otherwise clap would read `-opt-bisect-limit=3` as `-o pt-bisect-limit=3`.
            normal.push(format!("--{option}").into());
        } else {
            normal.push(argument);
        }
    }
    normal
}

/// Each long option of any command, and whether it takes a value.
fn long_options(command: &clap::Command) -> HashMap<&str, bool> {
    let arguments = command.get_subcommands().chain([command]).flat_map(clap::Command::get_arguments);
    let named = arguments.flat_map(|argument| {
        let names = argument.get_long_and_visible_aliases().unwrap_or_default();
        names.into_iter().map(|name| (name, argument.get_action().takes_values()))
    });
    named.collect()
}

/// An unknown option is most often one for LLVM or for a plugin.
pub fn with_advice(mut error: clap::Error) -> clap::Error {
    if let (ErrorKind::UnknownArgument, Some(ContextValue::String(option))) =
        (error.kind(), error.get(ContextKind::InvalidArg))
        && option.starts_with("--")
    {
        let advice = format!(
            "to give an option to LLVM or to a plugin, write '--mllvm={}'",
            text::printable(&option[1..])
        );
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![advice.into()]));
    }
    error
}
