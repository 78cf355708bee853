//! The rules for 32-bit ARM. GNU ld merges every build attribute, and lld checks only `Tag_ABI_VFP_args`.

use super::cause::Controls;
use super::linker::{Check, Harm, Reaction};
use super::{Reader, Rebuild, Rule, Setting, stated_tag, tag_or_default};
use crate::elf::name_in;
use crate::model::object::{Header, Object};

const VFP_ARGS_STATED: u64 = 1 << 32;
const USES_FLOATS: u64 = 1 << 33;

// Values of Tag_CPU_arch.
const V4T: u64 = 2;
const V6KZ: u64 = 7;
const V6T2: u64 = 8;
const V6K: u64 = 9;
const V7: u64 = 10;
const V6_M: u64 = 11;
const V6S_M: u64 = 12;
const V7E_M: u64 = 13;
const V8_A: u64 = 14;
const V8_R: u64 = 15;
const V8_M_BASELINE: u64 = 16;
const V8_M_MAINLINE: u64 = 17;
const V8_1_M: u64 = 21;
const V9_A: u64 = 22;

const fn gnu_only(field: &'static str, options: &'static str, reader: Reader) -> Rule {
    Rule { reader, lld: Check::LINKS, ..Rule::new(field, options) }
}

pub(super) const RULES: &[Rule] = &[
    Rule {
        tolerates: |a, b| (a >> 24, b >> 24) == (4, 5),
        gnu: Check { sees_first: |_| true, ..Check::REFUSES_CODE },
        flag: |it| it.pick(&[(4 << 24, "-meabi 4"), (5 << 24, "-meabi 5")]),
        ..gnu_only("EABI", "-mabi and -meabi", Reader::Flag)
    },
    Rule {
        tolerates: |_, _| true,
        gnu: Check { lacks: |_| Some(Reaction::Refuses), ..Check::LINKS },
        ..gnu_only("code format", "--be8", Reader::Other(swapped_code))
    },
    Rule {
        reader: Reader::Other(vfp_arguments),
        tolerates: |a, b| a as u32 == b as u32 || a & b & (VFP_ARGS_STATED | USES_FLOATS) == 0,
        lld: Check { spares: |a, b| a & b & VFP_ARGS_STATED == 0, ..Check::REFUSES },
        gnu: Check { spares: |a, b| a & b & USES_FLOATS == 0, ..Check::REFUSES },
        harm: Harm::Certain,
        effect: "Hard-float code passes floats in VFP registers, and soft or softfp code in core registers.",
        flag: |it| match it.wanted.number as u32 {
            0 if number(it.model, 10) == 0 => Some("-mfloat-abi=soft".into()),
            0 => Some("-mfloat-abi=softfp".into()),
            1 => Some("-mfloat-abi=hard".into()),
            _ => None,
        },
        controls: Some(Controls {
            abi: |name| match name {
                "hard" | "aapcs-vfp" => Some(1),
                "soft" | "softfp" => Some(0),
                _ => None,
            },
            ..Controls::NONE
        }),
        ..Rule::new("Tag_ABI_VFP_args", "-mfloat-abi")
    },
    Rule {
        tolerates: |a, b| merge_architectures(a, b).is_some(),
        merge: Some(merge_architectures),
        effect: "Neither architecture includes the other.",
        flag: architecture_flag,
        ..gnu_only("Tag_CPU_arch", "-march or -mcpu", Reader::TagOrDefault(6))
    },
    Rule {
        tolerates: |a, b| a == 0 || matches!((a as u8, b as u8), (b'S', b'A' | b'R')),
        effect: "Code for one profile may not run on a processor of the other.",
        flag: architecture_flag,
        ..gnu_only("Tag_CPU_arch_profile", "-march or -mcpu", Reader::Tag(7))
    },
    Rule {
        tolerates: |a, _| a == 0,
        gnu: Check::WARNS,
        harm: Harm::None,
        ..gnu_only("Tag_PCS_config", "platform", Reader::Tag(13))
    },
    Rule {
        tolerates: |a, _| a == 3,
        effect: "One side may change R9 while the other relies on it.",
        flag: |it| it.pick(&[(0, "-fno-rwpi"), (1, "-frwpi")]),
        ..gnu_only("Tag_ABI_PCS_R9_use", "-frwpi and -ffixed-r9", Reader::TagOrDefault(14))
    },
    Rule {
        tolerates: |a, _| a == 0,
        gnu: Check::WARNS,
        effect: "A wchar_t that crosses between them is misread.",
        flag: |it| it.pick(&[(2, "-fshort-wchar"), (4, "-fno-short-wchar")]),
        ..gnu_only("Tag_ABI_PCS_wchar_t", "-fshort-wchar setting", Reader::Tag(18))
    },
    Rule {
        tolerates: |a, _| a == 0 || a == 3,
        gnu: Check::WARNS,
        effect: "An enum that crosses between them in memory is misread.",
        flag: |it| it.pick(&[(1, "-fshort-enums"), (2, "-fno-short-enums")]),
        ..gnu_only("Tag_ABI_enum_size", "-fshort-enums setting", Reader::Tag(26))
    },
    gnu_only("Tag_ABI_WMMX_args", "-mabi", Reader::TagOrDefault(29)),
    Rule {
        tolerates: |a, _| a == 0,
        effect: "A half-precision float that crosses between them is misread.",
        flag: |it| it.pick(&[(1, "-mfp16-format=ieee"), (2, "-mfp16-format=alternative")]),
        ..gnu_only("Tag_ABI_FP_16bit_format", "-mfp16-format", Reader::Tag(38))
    },
];

fn number(object: &Object, tag: u64) -> u64 {
    stated_tag(object, tag).map_or(0, |setting| setting.number)
}

/// Code whose bytes an earlier link has already swapped.
fn swapped_code(_: &Object, header: &Header) -> Option<Setting> {
    const BE8: u32 = 0x80_0000;
    (header.flags >> 24 >= 4 && header.flags & BE8 != 0).then(|| Setting::new(BE8, "BE8"))
}

/// Whether its data is relative to a static base, for which it does not claim R9. No compiler writes that.
pub(super) fn lacks_static_base(object: &Object) -> bool {
    number(object, 15) == 2 && number(object, 14) != 1
}

fn vfp_arguments(object: &Object, _: &Header) -> Option<Setting> {
    const SUITS_BOTH: u64 = 3;
    let mut setting = tag_or_default(object, 28).filter(|setting| setting.number != SUITS_BOTH)?;
    if object.attribute(28).is_some() {
        setting.number |= VFP_ARGS_STATED;
    }
    if number(object, 23) != 0 {
        setting.number |= USES_FLOATS;
    }
    Some(setting)
}

/// The architecture that GNU ld gives a link of these two.
fn merge_architectures(a: u64, b: u64) -> Option<u64> {
    let (old, new) = (a.min(b), a.max(b));
    match (old, new) {
        _ if old == new => Some(new),
        (V6KZ, V6T2) | (V6T2, V6K | V6_M | V6S_M) | (V7, V6_M | V6S_M) => Some(V7),
        (V6KZ, V6K | V6_M | V6S_M) | (V8_A, V8_R) => Some(old),
        // These have only Thumb, which came with v4T.
        (..V4T, V6_M..=V7E_M) => None,
        (..=V6K, V6_M | V6S_M) => Some(V6K),
        (_, ..=V8_R | V9_A)
        | (V6_M | V6S_M, V8_M_BASELINE)
        | (V7..=V7E_M | V8_M_BASELINE | V8_M_MAINLINE, V8_M_MAINLINE | V8_1_M) => Some(new),
        _ => None,
    }
}

fn architecture_flag(it: &Rebuild<'_>) -> Option<String> {
    #[rustfmt::skip]
    const NAMES: &[(u64, &str)] = &[
        (1, "4"), (V4T, "4t"), (3, "5t"), (4, "5te"), (5, "5tej"), (6, "6"), (V6KZ, "6kz"), (V6T2, "6t2"),
        (V6K, "6k"), (V6_M, "6-m"), (V6S_M, "6-m"), (V7E_M, "7e-m"), (V8_A, "8-a"), (V8_R, "8-r"),
        (V8_M_BASELINE, "8-m.base"), (V8_M_MAINLINE, "8-m.main"), (V8_1_M, "8.1-m.main"), (V9_A, "9-a"),
    ];
    let name = match (number(it.model, 6), number(it.model, 7) as u8) {
        (V7, b'M') => "7-m",
        (V7, b'R') => "7-r",
        (V7, _) => "7-a",
        (architecture, _) => name_in(NAMES, architecture)?,
    };
    Some(format!("-march=armv{name}"))
}
