//! Reads printed MLIR. It goes by the printer's layout, and knows no dialect.

pub mod aliases;
pub mod location;
pub mod names;
pub mod pipeline;

use std::borrow::Cow;

/// A line as the store has it. After a tab, an operation has `!` and its location's node, and a held symbol nothing.
#[derive(Clone, Copy)]
pub struct Item<'a>(pub &'a str);

impl<'a> Item<'a> {
    pub fn of_operation(text: &str, location: u32) -> String {
        [text, "\t!", itoa::Buffer::new().format(location)].concat()
    }

    pub fn of_held_symbol(name: &str) -> String {
        format!("  @{name}\t")
    }

    pub fn text(self) -> &'a str {
        self.0.rsplit_once('\t').map_or(self.0, |(text, _)| text)
    }

    /// `None` unless it starts an operation.
    pub fn location(self) -> Option<u32> {
        self.0.rsplit_once('\t')?.1.strip_prefix('!')?.parse().ok()
    }

    pub fn held_symbol(self) -> Option<&'a str> {
        self.0.strip_prefix("  @")?.strip_suffix('\t')
    }

    /// With the dialect that the printer leaves out in the operation `around`.
    pub fn operation(self, around: &str) -> Option<Cow<'a, str>> {
        let name = self.location().and(operation_word(self.text()))?;
        Some(match name {
            _ if name.contains('.') => name.into(),
            "module" | "unrealized_conversion_cast" => format!("builtin.{name}").into(),
            _ => format!("{}.{name}", dialect_of(around)).into(),
        })
    }
}

pub fn dialect_of(operation: &str) -> &str {
    operation.split('.').next().unwrap_or_default()
}

/// The name of an entity that another one holds.
pub fn nested_name(outer: &str, own: &str) -> String {
    if outer.is_empty() { own.into() } else { format!("{outer}::{own}") }
}

/// Whether an operation of this name is a function, as far as its name tells.
pub fn is_function(operation: &str) -> bool {
    operation.ends_with("func") || operation.ends_with("function")
}

pub fn indent_of(line: &str) -> usize {
    line.bytes().take_while(|&byte| byte == b' ').count()
}

/// The line from its operation's name on.
fn after_results(line: &str) -> &str {
    let text = &line[indent_of(line)..];
    if text.starts_with('%') { text.split_once(" = ").map_or("", |(_, rest)| rest) } else { text }
}

/// The name with which the line starts, after any results.
pub fn operation_word(line: &str) -> Option<&str> {
    let text = after_results(line);
    let text = text.strip_prefix('"').unwrap_or(text);
    let length =
        text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b"_.$".contains(byte)).count();
    text.starts_with(|first: char| first.is_ascii_alphabetic()).then(|| &text[..length])
}

pub fn callee(line: &str) -> Option<Cow<'_, str>> {
    operation_word(line)
        .filter(|name| name.ends_with("call"))
        .and(super::token::first_symbol(line))
        .map(super::escapes::plain_name)
}

/// Whether the line is MLIR, and neither LLVM's IR nor a back end's.
pub fn is_mlir(line: &str) -> bool {
    let Some(word) = operation_word(line) else { return line.trim_start_matches(' ').starts_with("^bb") };
    let rest = after_results(line).trim_start_matches('"')[word.len()..].trim_start_matches('"');
    match word {
        "return" | "unrealized_conversion_cast" => !rest.starts_with(':'),
        "module" => !rest.starts_with(" asm") && !rest.starts_with(':'),
        "call" => rest.starts_with(" @"),
        _ => {
            word.contains('.')
                && !word.starts_with("bb.")
                && (rest.is_empty() || rest.starts_with([' ', '(', '<']))
        }
    }
}

/// A comment, an alias or an operation.
pub fn may_start_file(line: &str) -> bool {
    line.starts_with("//") || line.starts_with('#') && line.contains(" = ") || is_mlir(line)
}

/// Whether the text stands for data that it does not have.
pub fn lacks_data(module: &str) -> bool {
    module.contains("dense_resource<")
}
