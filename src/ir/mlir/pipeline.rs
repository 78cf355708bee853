//! MLIR's pipeline text: `builtin.module(func.func(cse,canonicalize{top-down=true}))`.

/// A pass, or a list of passes with the name of the operation that it runs on.
#[derive(Debug, PartialEq)]
pub struct Element<'a> {
    pub name: &'a str,
    /// What stands between a pass's braces.
    pub options: &'a str,
    /// What stands between a list's brackets.
    pub contents: Option<&'a str>,
}

/// The parts between those separators that are outside brackets and strings.
pub fn split(text: &str, separator: char) -> impl Iterator<Item = &str> {
    let (mut depth, mut quote) = (0_i32, None);
    let separates = move |letter: char| {
        match (quote, letter) {
            (Some(open), _) => quote = quote.filter(|_| open != letter),
            (None, '"' | '\'') => quote = Some(letter),
            (None, '(' | '{' | '[') => depth += 1,
            (None, ')' | '}' | ']') => depth -= 1,
            _ => {}
        }
        letter == separator && depth == 0 && quote.is_none()
    };
    text.split(separates).map(str::trim).filter(|part| !part.is_empty())
}

/// Those at the top of the text.
pub fn elements(text: &str) -> impl Iterator<Item = Element<'_>> {
    split(text, ',').map(|part| {
        // A pass that pipeline text cannot name has its class there, which may hold anything.
        let start = part.find(['(', '{']).filter(|_| !part.starts_with(UNNAMED)).unwrap_or(part.len());
        let (name, rest) = part.split_at(start);
        let inside = |open: char, close: char| rest.strip_prefix(open)?.strip_suffix(close);
        Element {
            name: name.trim(),
            options: inside('{', '}').unwrap_or_default().trim(),
            contents: inside('(', ')'),
        }
    })
}

/// It starts what MLIR prints for a pass that has no name: `unknown<MyPass>`.
pub const UNNAMED: &str = "unknown<";
