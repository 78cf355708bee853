//! The rules for MIPS, whose instruction sets form a tree.

use super::cause::Levers;
use super::machines::GNU_ONLY;
use super::{Reader, Rule, Setting, flag};
use crate::elf::{Header, Object, name_in};

const MICROMIPS: u32 = 0x200_0000;
const MIPS16: u32 = 0x400_0000;
const MICROMIPS_64: u64 = 1;

#[rustfmt::skip]
const ABIS: &[(u32, &str)] =
    &[(0, "n64"), (0x20, "n32"), (0x1000, "o32"), (0x2000, "o64"), (0x3000, "eabi32"), (0x4000, "eabi64")];

pub(super) const RULES: &[Rule] = &[
    Rule {
        reader: Reader::Other(abi),
        levers: Some(Levers {
            abi: |name| {
                let name = name_in(&[("32", "o32"), ("64", "n64")], name).unwrap_or(name);
                ABIS.iter().find(|abi| abi.1 == name).map(|abi| abi.0.into())
            },
            ..Levers::NONE
        }),
        ..Rule::new("ABI", "-mabi")
    },
    Rule { levers: Some(Levers::features(&[("+nan2008", 0x400)])), ..Rule::new("NaN encoding", "-mnan") },
    Rule { effect: "lld refuses that.", ..Rule::new("64-bit FPRs", "-mfp32, -mfpxx or -mfp64") },
    Rule {
        reader: Reader::Other(|object, _| {
            let flags = object.mips_abi.as_ref()?;
            Some(Setting::new(flags.fp_abi, flags.fp_abi_name()))
        }),
        // Code without floats suits all; fpxx suits double, fp64 and fp64a; fp64a suits fp64.
        tolerates: |a, b| matches!((a, b), (0, _) | (5, 1 | 6 | 7) | (7, 6)),
        effect: "lld refuses that, and GNU ld warns.",
        levers: Some(Levers::features(&[
            ("+single-float", 2),
            ("+soft-float", 3),
            ("+fpxx", 5),
            ("+fp64", 6),
            ("+fp64", 7),
        ])),
        ..Rule::new("FP ABI", "-msoft-float, -msingle-float, -mfpxx or -mfp64")
    },
    Rule {
        reader: Reader::Other(isa),
        tolerates: includes,
        effect: "Neither includes the other, so lld refuses that.",
        levers: Some(Levers::CPU),
        ..Rule::new("ISA", "-march")
    },
    Rule {
        reader: Reader::Other(compression),
        unsupported: Some(MICROMIPS_64),
        effect: GNU_ONLY,
        ..Rule::new("compressed ISA", "-mmicromips or -mips16")
    },
];

fn abi(_: &Object, header: &Header) -> Option<Setting> {
    let number = header.flags & 0xf020;
    let text = match name_in(ABIS, number) {
        Some("n64") if header.class == 32 => "not stated".into(),
        Some(name) => name.into(),
        None => format!("unknown ({number:#x})"),
    };
    Some(Setting::new(number, text))
}

/// Either links with plain MIPS code.
fn compression(_: &Object, header: &Header) -> Option<Setting> {
    match header.flags & (MICROMIPS | MIPS16) {
        0 => None,
        MIPS16 => Some(Setting::new(MIPS16, "MIPS16")),
        _ if header.class == 64 => Some(Setting::new(MICROMIPS_64, "64-bit microMIPS")),
        _ => Some(Setting::new(MICROMIPS, "microMIPS")),
    }
}

/// The number is the upper half of `e_flags`, with only the ISA and the processor.
fn isa(_: &Object, header: &Header) -> Option<Setting> {
    let processor = flag(header, "processor").filter(|processor| processor.number != 0);
    Some(Setting::new(header.flags >> 16 & 0xf0ff, processor.or_else(|| flag(header, "ISA"))?.text))
}

/// Whether code for `narrow` runs on `wide`.
fn includes(wide: u64, narrow: u64) -> bool {
    let bases: &[u64] = match wide {
        0x1000 => &[0],               // mips2: mips1
        0x2000 | 0x5000 => &[0x1000], // mips3, mips32: mips2
        0x3000 => &[0x2000],          // mips4: mips3
        0x4000 => &[0x3000],          // mips5: mips4
        0x6000 => &[0x4000, 0x5000],  // mips64: mips5, mips32
        0x7000 => &[0x5000],          // mips32r2: mips32
        0x8000 => &[0x6000, 0x7000],  // mips64r2: mips64, mips32r2
        0x2087 | 0x2088 => &[0x2083], // VR4120, VR4111: VR4100
        0x3098 => &[0x3091],          // VR5500: VR5400
        _ if wide & 0xff != 0 => &[wide & 0xf000],
        _ => &[],
    };
    wide == narrow || bases.iter().any(|&base| includes(base, narrow))
}
