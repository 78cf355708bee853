//! What a symbol's name tells of how a plugin was built.

use std::collections::HashSet;

use crate::ir::demangle::{demangle, short_name};

pub const WITH_ASSERTIONS: &str = "_ZN4llvm23EnableABIBreakingChecksE";
pub const WITHOUT_ASSERTIONS: &str = "_ZN4llvm24DisableABIBreakingChecksE";

/// Why a toolchain may lack a symbol. The earlier causes explain more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    NeedsAssertions,
    NeedsNoAssertions,
    /// It has a type of libc++ in its name.
    Libcxx,
    /// The toolchain has it for another `std::string`, or another C++ library.
    OtherStrings,
    Rtti,
    /// Only builds for debugging have it.
    DebugOnly,
    Clang,
    /// The toolchain has a function of this name, with other parameters.
    OtherSignature,
    Llvm,
    Own,
}

impl Cause {
    pub fn of(symbol: &str, exports: &HashSet<String>) -> Self {
        let name = short_name(symbol);
        let is_llvm = is_llvm(symbol);
        match symbol {
            WITH_ASSERTIONS => Self::NeedsAssertions,
            WITHOUT_ASSERTIONS => Self::NeedsNoAssertions,
            _ if symbol.contains("5clang") => Self::Clang,
            _ if symbol.contains("St3__1") => Self::Libcxx,
            _ if !is_llvm => Self::Own,
            _ if symbol.starts_with("_ZTI") => Self::Rtti,
            _ if ["::dump", "::DebugFlag", "::isCurrentDebugType"].iter().any(|end| name.ends_with(end)) => {
                Self::DebugOnly
            }
            _ => match overloads(symbol, exports).map(|other| strings_differ(symbol, other)).max() {
                Some(true) => Self::OtherStrings,
                Some(false) => Self::OtherSignature,
                None => Self::Llvm,
            },
        }
    }

    /// Whether the cause is a build setting, which the same version of LLVM may have otherwise.
    pub fn is_setting(self) -> bool {
        self <= Self::DebugOnly
    }
}

/// Whether the symbol belongs to the namespace `llvm`, or to LLVM's C interface.
pub fn is_llvm(symbol: &str) -> bool {
    let starts = ["_ZN4llvm", "_ZNK4llvm", "_ZNO4llvm", "_ZTVN4llvm", "_ZTIN4llvm", "LLVM"];
    starts.iter().any(|start| symbol.starts_with(start))
}

pub fn readable(symbol: &str) -> String {
    demangle(symbol).unwrap_or_else(|| symbol.into())
}

/// The exported functions that have this symbol's name.
fn overloads<'a>(symbol: &str, exports: &'a HashSet<String>) -> impl Iterator<Item = &'a String> {
    let untagged = |symbol: &str| short_name(symbol).replace("[abi:cxx11]", "");
    let name = untagged(symbol);
    // Demangling all of LLVM would take a second.
    let last = name.rsplit("::").find(|part| !part.starts_with("operator")).unwrap_or_default();
    let mangled = format!("{}{last}", last.len());
    exports.iter().filter(move |other| other.contains(&mangled) && untagged(other) == name)
}

fn strings_differ(symbol: &str, export: &str) -> bool {
    let is_tag_only = export.replace("B5cxx11", "") == symbol;
    let has_old_string = readable(symbol).contains("std::string") && export.contains("__cxx11");
    is_tag_only || has_old_string || export.contains("St3__1")
}

/// The form of the template that wraps every pass. Its parameters changed between LLVM 16 and 19,
/// so it dates a library that names no version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PassModel {
    WithResultType,
    WithoutResultType,
}

impl PassModel {
    pub fn among<'a>(symbols: impl Iterator<Item = &'a str>) -> Option<Self> {
        let tables = symbols.filter(|symbol| symbol.starts_with("_ZTVN4llvm6detail9PassModelI"));
        // Adaptors and managers have further types in their names.
        let plainest = tables.min_by_key(|symbol| (symbol.len(), *symbol))?;
        let has_result = plainest.contains("17PreservedAnalyses");
        Some(if has_result { Self::WithResultType } else { Self::WithoutResultType })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_symbol_is_explained_by_what_the_toolchain_has_instead() {
        let exports =
            ["_ZNK4llvm5Twine3strB5cxx11Ev", "_ZN4llvm5Value7setNameERKNS_5TwineE"].map(String::from).into();
        for (symbol, cause) in [
            ("_ZNK4llvm5Twine3strEv", Cause::OtherStrings),
            ("_ZN4llvm5Value7setNameEi", Cause::OtherSignature),
            ("_ZN4llvm5Value6renameEi", Cause::Llvm),
            ("_ZNK4llvm5Value4dumpEv", Cause::DebugOnly),
            ("_ZTIN4llvm4PassE", Cause::Rtti),
            ("_ZN4llvm1fERKNSt3__16vectorIiEE", Cause::Libcxx),
            ("_Z6helperRN4llvm6ModuleE", Cause::Own),
        ] {
            assert_eq!(Cause::of(symbol, &exports), cause, "{symbol}");
        }
    }
}
