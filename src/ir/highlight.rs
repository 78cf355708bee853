//! A line as coloured segments: the one form that the window, the terminal and tests all take.

use std::borrow::Cow;

use super::demangle::demangle;
use super::token::{Class, Token, tokens};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment<'a> {
    pub class: Class,
    /// LLVM's own text.
    pub text: &'a str,
    /// Whether a diff marks it as a changed word.
    pub changed: bool,
}

impl<'a> Segment<'a> {
    pub(super) fn new(token: Token<'a>, changed: bool) -> Self {
        Self { class: token.class, text: token.text, changed }
    }

    /// The text, with a mangled symbol spelled out: `@"geo::area(int, int)"`.
    pub fn demangled(&self) -> Cow<'a, str> {
        let symbol = self.text.strip_prefix('@').filter(|_| self.class == Class::Global);
        let name = symbol.and_then(|symbol| demangle(symbol.trim_matches('"')));
        name.map_or(self.text.into(), |name| format!("@\"{name}\"").into())
    }
}

/// The segments' texts, joined, are the line.
pub fn highlight(line: &str) -> Vec<Segment<'_>> {
    tokens(line).map(|token| Segment::new(token, false)).collect()
}
