//! Names and strings as LLVM keeps them, from how it prints them.

use std::borrow::Cow;

/// LLVM writes a backslash twice, and other awkward bytes as `\C3`.
pub fn unescape(mut rest: &str) -> Cow<'_, str> {
    if !rest.contains('\\') {
        return rest.into();
    }
    let mut bytes = Vec::new();
    while let Some((plain, escaped)) = rest.split_once('\\') {
        let byte = escaped.get(..2).and_then(|digits| u8::from_str_radix(digits, 16).ok());
        bytes.extend(plain.bytes().chain([byte.unwrap_or(b'\\')]));
        rest = if byte.is_some() { &escaped[2..] } else { escaped.strip_prefix('\\').unwrap_or(escaped) };
    }
    bytes.extend(rest.bytes());
    String::from_utf8_lossy(&bytes).into_owned().into()
}

/// `délai` of `@"d\C3\A9lai"`, which starts with a sigil. As in a trace, a name that is not UTF-8 keeps its escapes.
pub fn plain_name(printed: &str) -> Cow<'_, str> {
    let name = printed[1..].trim_matches('"');
    Some(unescape(name)).filter(|plain| !plain.contains(char::REPLACEMENT_CHARACTER)).unwrap_or(name.into())
}
