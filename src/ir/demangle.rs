//! Rust and C++ symbols as their authors wrote them.

use std::borrow::Cow;

use cpp_demangle::{DemangleOptions, Symbol};

/// `ns::f(int)`, or `None` if the symbol is not mangled.
pub fn demangle(symbol: &str) -> Option<String> {
    demangle_with(symbol, &DemangleOptions::new())
}

/// `ns::f`, or the symbol itself if it is not mangled.
pub fn short_name(symbol: &str) -> Cow<'_, str> {
    let options = DemangleOptions::new().no_params().no_return_type();
    demangle_with(symbol, &options).map_or(symbol.into(), Cow::Owned)
}

fn demangle_with(symbol: &str, options: &DemangleOptions) -> Option<String> {
    // Both crates also take bare types and unprefixed names: `f` would become `float`.
    if !symbol.starts_with("_Z") && !symbol.starts_with("_R") {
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
        for plain in ["f", "i", "main", "_Z", "ZN1aE"] {
            assert_eq!(demangle(plain), None);
        }
    }
}
