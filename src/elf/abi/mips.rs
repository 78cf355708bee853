//! The rules for MIPS, whose instruction sets form a tree.

use super::cause::Controls;
use super::linker::{Check, Harm, Reaction, is_dynamic};
use super::machines::CALLS_DIFFER;
use super::{Reader, Rule, Setting, flag};
use crate::elf::name_in;
use crate::model::object::{Header, Object, Section};

const MICROMIPS: u32 = 0x200_0000;
const MIPS16: u32 = 0x400_0000;
const MICROMIPS_64: u64 = 1;
const N32: u64 = 0x20;

/// GNU ld skips an object that has none but the sections which every object gets.
const GNU: Check = Check {
    sees: |object| {
        let is_usual = |section: &Section| match section.name.as_str() {
            ".text" | ".data" | ".bss" => section.size == 0,
            name => [".reginfo", ".mdebug", ".symtab", ".strtab", ".shstrtab"].contains(&name),
        };
        !object.is_shared() && !object.sections.iter().all(is_usual)
    },
    sees_first: is_dynamic,
    ..Check::REFUSES
};

#[rustfmt::skip]
const ABIS: &[(u32, &str)] =
    &[(0, "n64"), (0x20, "n32"), (0x1000, "o32"), (0x2000, "o64"), (0x3000, "eabi32"), (0x4000, "eabi64")];

pub(super) const RULES: &[Rule] = &[
    Rule {
        reader: Reader::Other(abi),
        controls: Some(Controls {
            abi: |name| {
                let name = name_in(&[("32", "o32"), ("64", "n64")], name).unwrap_or(name);
                ABIS.iter().find(|abi| abi.1 == name).map(|abi| abi.0.into())
            },
            ..Controls::NONE
        }),
        lld: Check { is_file_kind: |a, b| (a ^ b) & N32 != 0, ..Check::REFUSES },
        gnu: Check { is_file_kind: |a, b| (a ^ b) & N32 != 0, spares: |a, b| a == 0 && b >= 0x1000, ..GNU },
        harm: Harm::Certain,
        effect: CALLS_DIFFER,
        flag: |it| {
            it.pick(&[(0, "-mabi=64"), (0x20, "-mabi=n32"), (0x1000, "-mabi=32"), (0x2000, "-mabi=o64")])
        },
        ..Rule::new("ABI", "-mabi")
    },
    Rule {
        gnu: GNU,
        effect: "Each side takes the other's quiet NaNs for signalling ones.",
        flag: |it| it.pick(&[(0, "-mnan=legacy"), (0x400, "-mnan=2008")]),
        controls: Some(Controls::features(&[("+nan2008", 0x400)])),
        ..Rule::new("NaN encoding", "-mnan")
    },
    Rule {
        gnu: GNU,
        flag: |it| it.pick(&[(0, "-mfp32"), (0x200, "-mfp64")]),
        ..Rule::new("64-bit FPRs", "-mfp32, -mfpxx or -mfp64")
    },
    Rule {
        reader: Reader::Other(|_, header| {
            let is_on = header.flags & 6 != 0;
            Some(Setting::new(is_on, if is_on { "yes" } else { "no" }))
        }),
        lld: Check::WARNS,
        gnu: Check { reaction: Reaction::Warns, ..GNU },
        harm: Harm::None,
        flag: |it| it.pick(&[(0, "-mno-abicalls -fno-pic"), (1, "-mabicalls")]),
        ..Rule::new("abicalls", "-mabicalls")
    },
    Rule {
        reader: Reader::Other(|object, _| {
            let flags = object.mips_abi.as_ref()?;
            Some(Setting::new(flags.fp_abi, flags.fp_abi_name()))
        }),
        // Code without floats suits all; fpxx suits double, fp64 and fp64a; fp64a suits fp64.
        tolerates: |a, b| matches!((a, b), (0, _) | (5, 1 | 6 | 7) | (7, 6)),
        gnu: Check { reaction: Reaction::Warns, ..GNU },
        harm: Harm::Certain,
        effect: "The two sides keep floats in different registers.",
        flag: |it| {
            let is_o32 = it.model.header.as_ref()?.flags & 0xf000 == 0x1000;
            it.pick(&[
                (
                    1,
                    if is_o32 { "-mhard-float -mdouble-float -mfp32" } else { "-mhard-float -mdouble-float" },
                ),
                (2, "-mhard-float -msingle-float"),
                (3, "-msoft-float"),
                (5, "-mhard-float -mdouble-float -mfpxx"),
                (6, "-mhard-float -mdouble-float -mfp64"),
                (7, "-mhard-float -mdouble-float -mfp64 -mno-odd-spreg"),
            ])
        },
        controls: Some(Controls::features(&[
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
        merge: Some(|a, b| [(a, b), (b, a)].into_iter().find(|&(a, b)| includes(a, b)).map(|pair| pair.0)),
        // To GNU ld, each Octeon includes the earlier ones.
        gnu: Check { spares: |a, b| [a, b].iter().all(|isa| matches!(isa, 0x808b | 0x808d | 0x808e)), ..GNU },
        effect: "Neither includes the other.",
        flag: |it| it.named("-march"),
        controls: Some(Controls::CPU),
        ..Rule::new("ISA", "-march")
    },
    Rule {
        reader: Reader::Other(compression),
        lld: Check { lacks: |value| (value == MICROMIPS_64).then_some(Reaction::Refuses), ..Check::LINKS },
        gnu: GNU,
        effect: "No processor runs both.",
        flag: |it| {
            let is_mips16 = it.wanted.number == u64::from(MIPS16);
            Some(if is_mips16 { "-mno-micromips -mips16" } else { "-mno-mips16 -mmicromips" }.into())
        },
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
