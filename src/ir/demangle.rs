//! Rust and C++ symbols as their authors wrote them.

use std::borrow::Cow;

use cpp_demangle::{DemangleOptions, Symbol};

use super::shorten::with_arguments;

/// `ns::f(int)`, or `None` if the symbol is not mangled.
pub fn demangle(symbol: &str) -> Option<String> {
    demangle_with(symbol, &DemangleOptions::new())
}

/// `ns::f`, or the symbol itself if it is not mangled.
pub fn short_name(symbol: &str) -> Cow<'_, str> {
    let options = DemangleOptions::new().no_params().no_return_type();
    demangle_with(symbol, &options).map_or(symbol.into(), Cow::Owned)
}

/// As [`short_name`], but a long one loses its template arguments: `std::vector<…>::at`.
pub fn brief_name(symbol: &str) -> String {
    const LONG: usize = 32;
    let name = short_name(before_promotion(symbol));
    if name.len() <= LONG { name.into() } else { with_arguments(&name, 0, false) }
}

/// What all instances of a template or of a Rust function share. `None` for any other function.
pub fn generic_name(symbol: &str) -> Option<String> {
    rust_path(symbol).or_else(|| {
        let name = short_name(symbol);
        Some(with_arguments(&name, 0, false)).filter(|generic| *generic != name)
    })
}

pub fn is_mangled(symbol: &str) -> bool {
    symbol.starts_with("_Z") || symbol.starts_with("_R")
}

/// Whether all the files that define the symbol define one function, as with a C++ inline function.
pub fn is_shared(symbol: &str) -> bool {
    let is_local = symbol.starts_with("_ZL") || symbol.contains("_GLOBAL__N_");
    symbol.starts_with("_R") || symbol.starts_with("_Z") && !is_local
}

/// ThinLTO adds `.llvm.` and a number to a local symbol that it exports.
pub fn before_promotion(symbol: &str) -> &str {
    symbol
        .rsplit_once(".llvm.")
        .filter(|(_, number)| number.bytes().all(|byte| byte.is_ascii_digit()))
        .map_or(symbol, |(own, _)| own)
}

/// `text` with the [`brief_name`] of each symbol in it.
pub fn with_brief_names(text: &str) -> String {
    let ends_symbol = |c: char| !c.is_ascii_alphanumeric() && !"_$.".contains(c);
    let word = |piece: &str| {
        let symbol = piece.trim_end_matches(ends_symbol).trim_end_matches('.');
        brief_name(symbol) + &piece[symbol.len()..]
    };
    text.split_inclusive(ends_symbol).map(word).collect()
}

/// A line of IR with the [`brief_name`] of each mangled global.
#[cfg(feature = "gui")]
pub fn with_brief_symbols(line: &str) -> String {
    let brief = |token: super::token::Token| match token
        .text
        .strip_prefix('@')
        .map(|symbol| symbol.trim_matches('"'))
    {
        Some(symbol) if demangle(symbol).is_some() => format!("@\"{}\"", brief_name(symbol)),
        _ => token.text.into(),
    };
    if line.contains("_Z") || line.contains("_R") {
        super::token::tokens(line).map(brief).collect()
    } else {
        line.into()
    }
}

/// `a::f` of `a::f::<u8>`, and `<a::V>::len` of `<a::V<u8>>::len`: what all of a Rust function's instances share.
pub fn rust_path(symbol: &str) -> Option<String> {
    let (name, mut path) = (format!("{:#}", rustc_demangle::try_demangle(symbol).ok()?), String::new());
    let (mut depth, mut previous) = (0, ' ');
    for character in name.chars() {
        // A bracket that follows no name opens a type's own path.
        let opens = character == '<' && (depth > 0 || previous.is_alphanumeric() || previous == '_');
        let opens = opens || character == '<' && path.ends_with("::") && !name.contains("::<impl ");
        match character {
            _ if opens => depth += 1,
            '>' if depth > 0 && previous != '-' => depth -= 1,
            _ if depth == 0 => path.push(character),
            _ => {}
        }
        previous = character;
    }
    Some(path.replace("::::", "::").trim_end_matches("::").into())
}

fn demangle_with(symbol: &str, options: &DemangleOptions) -> Option<String> {
    // Both crates also take bare types and unprefixed names: `f` would become `float`.
    if !is_mangled(symbol) {
        return None;
    }
    // Rust's legacy symbols are valid C++ ones too, which would keep their hashes and escapes.
    match rustc_demangle::try_demangle(symbol) {
        Ok(rust) => Some(format!("{rust:#}")),
        Err(_) if symbol.starts_with("_Z") => Symbol::new(symbol).ok()?.demangle_with_options(options).ok(),
        Err(_) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rust_and_cpp_are_demangled_and_c_is_not() {
        assert_eq!(demangle("_ZN3geo4areaEii").unwrap(), "geo::area(int, int)");
        assert_eq!(short_name("_ZN3geo4areaEii"), "geo::area");
        assert_eq!(demangle("_ZN4core3fmt5write17h0123456789abcdefE").unwrap(), "core::fmt::write");
        assert_eq!(demangle("_RNvCs1234_4demo3run").unwrap(), "demo::run");
        assert_eq!(rust_path("_RINvCs1234_4demo3runhEB2_").unwrap(), "demo::run");
        assert_eq!(rust_path("_ZN4demo10V$LT$T$GT$3len17h0123456789abcdefE").unwrap(), "demo::V::len");
        let message = with_brief_names("'_ZNKSt6vectorIiSaIiEE2atEm' is in é _ZN3geo4areaEii.");
        assert_eq!(message, "'std::vector<…>::at' is in é geo::area.");
        for plain in ["f", "i", "main", "_Z", "ZN1aE"] {
            assert_eq!(demangle(plain), None);
        }
    }
}
