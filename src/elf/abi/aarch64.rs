//! The rules for AArch64. Objects with and without BTI, PAC or GCS link, and the program loses the feature.

use xxhash_rust::xxh3::xxh3_64;

use super::linker::{Check, Harm, Reaction};
use super::{Reader, Rebuild, Rule, Setting};

const LLVM_LINUX: u64 = 0x1000_0002;

/// What follows `-fptrauth-` for each bit of that platform's version, from the lowest.
#[rustfmt::skip]
const SCHEMA_OPTIONS: [&str; 12] = [
    "intrinsics", "calls", "returns", "auth-traps", "vtable-pointer-address-discrimination",
    "vtable-pointer-type-discrimination", "init-fini", "init-fini-address-discrimination", "elf-got",
    "indirect-gotos", "type-info-vtable-pointer-discrimination", "function-pointer-type-discrimination",
];

pub(super) const RULES: &[Rule] = &[Rule {
    reader: Reader::Other(|object, _| {
        let abi = object.pauth?;
        // A setting has room for only one of the two numbers.
        let number = xxh3_64([abi.platform, abi.version].map(u64::to_le_bytes).as_flattened());
        Some(Setting::new(number, format!("platform {:#x}, version {:#x}", abi.platform, abi.version)))
    }),
    // GNU ld 2.40 warns of the property itself, whatever its value.
    gnu: Check { sees: |_| true, lacks: |_| Some(Reaction::Warns), ..Check::LINKS },
    harm: Harm::Possible,
    effect: "A pointer that one side signs can fail the other's check.",
    flag: schema_flags,
    ..Rule::new("PAuth ABI", "-fptrauth options")
}];

fn schema_flags(it: &Rebuild<'_>) -> Option<String> {
    let (own, wanted) = (it.odd.pauth?, it.model.pauth?);
    let differing = own.version ^ wanted.version;
    if [own.platform, wanted.platform] != [LLVM_LINUX; 2] || differing >> SCHEMA_OPTIONS.len() != 0 {
        return None;
    }
    let flag = |(bit, name): (usize, &&str)| {
        format!("-f{}ptrauth-{name}", if wanted.version >> bit & 1 == 1 { "" } else { "no-" })
    };
    let changed = SCHEMA_OPTIONS.iter().enumerate().filter(|(bit, _)| differing >> bit & 1 == 1);
    Some(changed.map(flag).collect::<Vec<_>>().join(" "))
}
