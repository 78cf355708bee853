//! The rules for RISC-V. lld checks the union of all ISA strings, and GNU ld compares their base ISAs.

use itertools::Itertools;

use super::cause::Controls;
use super::linker::{Check, Harm, Reaction};
use super::machines::CALLS_DIFFER;
use super::{Reader, Rebuild, Rule, Setting, abi_name, abi_suffix, stated_tag};
use crate::model::object::{Header, Object};

const RV64E: u64 = 2;
/// Marks a clash of extensions that is complete before the last object.
const FOLLOWED: u64 = 1 << 32;

/// GNU ld 2.40 crashes on a tag that it does not know, unless the value is 0.
const GNU_LACKS_TAG: Check =
    Check { lacks: |value| (value != 0).then_some(Reaction::Refuses), lacks_in_merge: true, ..Check::LINKS };

pub(super) const RULES: &[Rule] = &[
    Rule {
        controls: Some(Controls {
            abi: |name| match abi_suffix(name)? {
                "" | "e" => Some(0),
                "f" => Some(2),
                "d" => Some(4),
                "q" => Some(6),
                _ => None,
            },
            ..Controls::features(&[("+f", 2), ("+d", 4)])
        }),
        ..calling_convention("float ABI")
    },
    Rule {
        controls: Some(Controls {
            abi: |name| Some(if abi_suffix(name)? == "e" { 8 } else { 0 }),
            ..Controls::features(&[("+e", 8)])
        }),
        ..calling_convention("embedded ABI")
    },
    Rule::harmless("compressed", "-march", Controls::extensions(&[("+c", 1), ("+zca", 1)])),
    Rule::harmless("total store order", "-march", Controls::extensions(&[("+ztso", 0x10)])),
    Rule {
        reader: Reader::Tag(4),
        gnu: Check { spares: |a, _| a == 0, ..Check::REFUSES },
        effect: "One side may get a stack that is less aligned than it expects.",
        flag: |it| abi_flags(it).filter(|_| abi_name(it.odd) != abi_name(it.model)),
        ..Rule::new("Tag_RISCV_stack_align", "-mabi")
    },
    Rule {
        reader: Reader::Other(|object, header| {
            let base = isa(object).next()?;
            let number = if base == "e" && header.class == 64 { RV64E } else { (base == "e").into() };
            Some(Setting::new(number, base.to_uppercase()))
        }),
        lld: Check::LINKS,
        gnu: Check {
            lacks: |base| (base == RV64E).then_some(Reaction::Refuses),
            lacks_in_merge: true,
            ..Check::REFUSES
        },
        effect: "Code for I may use registers that a processor with E lacks.",
        flag: |it| march(it.model),
        ..Rule::new("base ISA", "-march")
    },
    Rule {
        reader: Reader::Other(privileged_specification),
        lld: Check::LINKS,
        gnu: Check::WARNS,
        harm: Harm::None,
        flag: |it| Some(format!("-Wa,-mpriv-spec={}", it.wanted.text)),
        ..Rule::new("Tag_RISCV_priv_spec", "-mpriv-spec")
    },
    Rule {
        reader: Reader::Tag(14),
        // A6S is the common subset of A6C and A7.
        tolerates: |a, b| a == 0 || a == 2 && b <= 3,
        gnu: GNU_LACKS_TAG,
        effect: "Their atomic operations are not ordered against each other.",
        ..Rule::new("Tag_RISCV_atomic_abi", "mapping of atomics")
    },
    Rule {
        reader: Reader::Tag(16),
        tolerates: |a, b| a == 0 && b <= 2,
        // lld warns of the tag itself.
        lld: Check { lacks: |_| Some(Reaction::Warns), ..Check::LINKS },
        gnu: GNU_LACKS_TAG,
        effect: "The psABI forbids that, since one side may change gp while the other relies on it.",
        ..Rule::new("Tag_RISCV_x3_reg_usage", "use of gp")
    },
    Rule {
        // GNU ld checks the union only when it reads it back, to merge the next object.
        gnu: Check { spares: |a, _| a & FOLLOWED == 0, ..Check::REFUSES },
        ..merged_isa("floating-point extension", |all| rivals(all, &[("zfinx", &["f"])]))
    },
    merged_isa("compressed extension", |all| rivals(all, COMPRESSED_RIVALS)),
];

/// An extension, and extensions that it cannot have all of. C brings Zcd with D, and Zcf with F.
#[rustfmt::skip]
const COMPRESSED_RIVALS: &[(&str, &[&str])] = &[
    ("zcmp", &["zcd"]), ("zcmp", &["d", "c"]), ("zcmt", &["zcd"]), ("zcmt", &["d", "c"]),
    ("xqccmp", &["zcd"]), ("xqccmp", &["d", "c"]), ("xqccmp", &["zcmp"]),
    ("xqciac", &["zcd"]), ("xqciac", &["d", "c"]), ("xqcicm", &["zcd"]), ("xqcicm", &["d", "c"]),
    ("zclsd", &["zcf"]), ("zclsd", &["f", "c"]), ("zclsd", &["f", "zce"]),
    ("xwchc", &["d"]), ("xwchc", &["zcb"]),
];

const fn calling_convention(field: &'static str) -> Rule {
    Rule {
        gnu: Check::REFUSES_CODE,
        harm: Harm::Certain,
        effect: CALLS_DIFFER,
        flag: abi_flags,
        ..Rule::new(field, "-mabi")
    }
}

const fn merged_isa(field: &'static str, read: fn(&[&Object]) -> Vec<Option<Setting>>) -> Rule {
    Rule {
        reader: Reader::Together(read),
        gnu: Check::LINKS,
        effect: "The link has the extensions of all its objects, and no processor can have those together.",
        flag: |it| march(it.model),
        ..Rule::new(field, "-march")
    }
}

/// The two sides of the first clash in the union of the objects' extensions.
fn rivals(objects: &[&Object], table: &[(&'static str, &[&'static str])]) -> Vec<Option<Setting>> {
    let first_with = |name: &str| objects.iter().position(|object| has(object, name));
    let clash = table.iter().find_map(|&(extension, rivals)| {
        let holder = first_with(extension)?;
        let places: Vec<usize> = rivals.iter().map(|rival| first_with(rival)).collect::<Option<_>>()?;
        let rival = *rivals.iter().find(|rival| !has(objects[holder], rival))?;
        Some((extension, rival, places.into_iter().fold(holder, usize::max)))
    });
    let Some((extension, rival, last)) = clash else { return Vec::new() };
    let is_followed =
        objects[last + 1..].iter().any(|object| !object.is_shared() && isa(object).next().is_some());
    let side = |object: &&Object| {
        let (name, number) = [(rival, 0), (extension, 1)].into_iter().find(|(name, _)| has(object, name))?;
        Some(Setting::new(if is_followed { number | FOLLOWED } else { number }, name))
    };
    objects.iter().map(side).collect()
}

/// Only the versions that GNU ld 2.40 knows, since it ignores the others.
fn privileged_specification(object: &Object, _: &Header) -> Option<Setting> {
    let part = |tag| stated_tag(object, tag).map_or(0, |setting| setting.number);
    match [8, 10, 12].map(part) {
        [1, 9, 1] => Some(Setting::new(9u8, "1.9.1")),
        [1, minor @ 10..=12, 0] => Some(Setting::new(minor, format!("1.{minor}"))),
        _ => None,
    }
}

/// `-mabi`, and `-march` if the object's own ISA cannot have that ABI.
fn abi_flags(it: &Rebuild<'_>) -> Option<String> {
    let abi = abi_name(it.model)?;
    let suits = match abi_suffix(&abi)? {
        "e" => !has(it.odd, "d"),
        "" => !has(it.odd, "e"),
        extension => has(it.odd, extension),
    };
    // An object lacks the extensions that only its functions have.
    let needed: &[&str] = match abi_suffix(&abi)? {
        "f" => &["f"],
        "d" => &["f", "d"],
        "q" => &["f", "d", "q"],
        _ => &[],
    };
    let march = march_with(it.model, needed).filter(|_| !suits).map(|flag| format!(" {flag}"));
    Some(format!("-mabi={abi}{}", march.unwrap_or_default()))
}

/// The object's ISA, without versions, and without the parts of M, A and C, which older compilers do not know.
fn march(object: &Object) -> Option<String> {
    march_with(object, &[])
}

fn march_with(object: &Object, more: &[&str]) -> Option<String> {
    /// Older compilers take the single letters only in this order.
    const ORDER: &str = "iemafdqlcbkjtpvnh";
    const PARTS: [(&str, &str); 6] =
        [("zmmul", "m"), ("zaamo", "a"), ("zalrsc", "a"), ("zca", "c"), ("zcd", "c"), ("zcf", "c")];
    let mut flag = format!("-march=rv{}", object.header.as_ref()?.class);
    isa(object).next()?;
    let own =
        isa(object).filter(|name| !PARTS.iter().any(|(part, whole)| part == name && has(object, whole)));
    let rank = |name: &&str| ORDER.find(name).filter(|_| name.len() == 1).unwrap_or(ORDER.len());
    for name in own.chain(more.iter().copied()).unique().sorted_by_key(rank) {
        flag += if name.len() > 1 { "_" } else { "" };
        flag += name;
    }
    Some(flag)
}

fn has(object: &Object, extension: &str) -> bool {
    isa(object).any(|name| name == extension)
}

/// The base ISA of `Tag_RISCV_arch`, then its extensions.
fn isa(object: &Object) -> impl Iterator<Item = &str> {
    object.attribute(5).and_then(|attribute| attribute.text.as_deref()).into_iter().flat_map(extensions)
}

/// `i`, `c` and `zicsr` of `rv32i2p1_c2p0_zicsr2p0`.
pub(super) fn extensions(isa: &str) -> impl Iterator<Item = &str> {
    let parts = isa.split(['_', ',']).map(|part| part.trim_start_matches("rv32").trim_start_matches("rv64"));
    parts.map(|part| without_version(part).unwrap_or(part))
}

/// Nothing unless it ends like `2p1`.
fn without_version(part: &str) -> Option<&str> {
    fn without_number(text: &str) -> Option<&str> {
        Some(text.trim_end_matches(|c: char| c.is_ascii_digit())).filter(|rest| rest.len() < text.len())
    }
    without_number(without_number(part)?.strip_suffix('p')?)
}

/// Whether `Tag_RISCV_arch` is absent, or spelled as compilers do: each extension apart, with its version.
pub(super) fn has_normal_isa(object: &Object) -> bool {
    let text = object.attribute(5).and_then(|attribute| attribute.text.as_deref());
    text.is_none_or(|text| {
        text.split('_').all(|part| without_version(part).is_some())
            && matches!(isa(object).next(), Some("i" | "e"))
    })
}
