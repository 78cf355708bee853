//! Each machine's rules: all that lld refuses, and what the psABI or GNU ld forbids besides.

use object::elf;

use super::cause::Levers;
use super::{Reader, Rule, Setting, flag, mips, riscv_extensions, stated_tag, tag_or_default};
use crate::elf::{Header, Object};

pub(super) fn rules(header: &Header) -> &'static [Rule] {
    match header.machine() {
        elf::EM_RISCV => RISCV,
        elf::EM_ARM => ARM,
        elf::EM_MIPS => mips::RULES,
        elf::EM_LOONGARCH => LOONGARCH,
        elf::EM_AMDGPU => AMDGPU,
        elf::EM_HEXAGON => HEXAGON,
        elf::EM_AVR => AVR,
        elf::EM_PPC64 => PPC64,
        elf::EM_SPARC | elf::EM_SPARC32PLUS | elf::EM_SPARCV9 => SPARC,
        _ => &[],
    }
}

pub(super) const GNU_ONLY: &str = "GNU ld refuses that, and lld may link it without a word.";

/// V8+ code links with V8's.
pub(super) fn family(header: &Header) -> u16 {
    if header.machine() == elf::EM_SPARC32PLUS { elf::EM_SPARC.0 } else { header.machine }
}

pub(super) static MACHINE: Rule = Rule {
    reader: Reader::Other(|_, header| {
        let text = match header.machine_name() {
            "unknown" => header.machine.to_string(),
            name => name.into(),
        };
        Some(Setting::new(family(header), text))
    }),
    ..Rule::new("machine", "--target")
};

pub(super) const FORMAT: &[Rule] = &[
    Rule {
        reader: Reader::Other(|_, header| Some(Setting::new(header.class, format!("{}-bit", header.class)))),
        ..Rule::new("class", "--target and -mabi")
    },
    Rule {
        reader: Reader::Other(|_, header| Some(Setting::new(header.data as u8, header.byte_order_name()))),
        ..Rule::new("byte order", "--target")
    },
];

/// A field whose values all link, but whose cause is worth showing.
const fn harmless(field: &'static str, options: &'static str, levers: Levers) -> Rule {
    Rule { tolerates: |_, _| true, levers: Some(levers), ..Rule::new(field, options) }
}

/// `f` in `ilp32f`.
fn abi_suffix(name: &str) -> Option<&str> {
    name.strip_prefix("ilp32").or(name.strip_prefix("lp64"))
}

const RISCV: &[Rule] = &[
    Rule {
        levers: Some(Levers {
            abi: |name| match abi_suffix(name)? {
                "" | "e" => Some(0),
                "f" => Some(2),
                "d" => Some(4),
                "q" => Some(6),
                _ => None,
            },
            ..Levers::features(&[("+f", 2), ("+d", 4)])
        }),
        ..Rule::new("float ABI", "-mabi")
    },
    Rule {
        levers: Some(Levers {
            abi: |name| Some(if abi_suffix(name)? == "e" { 8 } else { 0 }),
            ..Levers::features(&[("+e", 8)])
        }),
        ..Rule::new("embedded ABI", "-mabi")
    },
    harmless("compressed", "-march", Levers::extensions(&[("+c", 1), ("+zca", 1)])),
    harmless("total store order", "-march", Levers::extensions(&[("+ztso", 0x10)])),
    Rule { reader: Reader::Tag(4), ..Rule::new("Tag_RISCV_stack_align", "-mabi") },
    Rule {
        reader: Reader::Tag(14),
        // A6S is the common subset of A6C and A7.
        tolerates: |a, b| a == 0 || a == 2 && b <= 3,
        ..Rule::new("Tag_RISCV_atomic_abi", "mapping of atomics")
    },
    Rule {
        reader: Reader::Tag(16),
        tolerates: |a, b| a == 0 && b <= 2,
        effect: "The psABI forbids that.",
        ..Rule::new("Tag_RISCV_x3_reg_usage", "use of gp")
    },
    Rule {
        reader: Reader::Other(|object, _| rival_extension(object, [&["f"], &["zfinx"]])),
        ..Rule::new("floating-point extension", "-march")
    },
    Rule {
        reader: Reader::Other(|object, _| rival_extension(object, [&["zcd"], &["zcmp", "zcmt"]])),
        effect: "They share encodings, so lld refuses that.",
        ..Rule::new("compressed extension", "-march")
    },
];

/// Which of two sets of extensions, which exclude each other, `Tag_RISCV_arch` draws on.
fn rival_extension(object: &Object, rivals: [&[&str]; 2]) -> Option<Setting> {
    let isa = object.attribute(5)?.text.as_ref()?;
    let has = |wanted: &str| riscv_extensions(isa).any(|name| name == wanted);
    let uses = |name: &&&str| has(name) || **name == "zcd" && has("c") && has("d");
    rivals.iter().zip(0u8..).find_map(|(names, side)| Some(Setting::new(side, *names.iter().find(uses)?)))
}

const VFP_ARGS_STATED: u64 = 1 << 32;
const USES_FLOATS: u64 = 1 << 33;

const ARM: &[Rule] = &[
    Rule {
        reader: Reader::FlagOfCode,
        tolerates: |a, b| (a >> 24, b >> 24) == (4, 5),
        effect: GNU_ONLY,
        ..Rule::new("EABI", "-mabi and -meabi")
    },
    Rule {
        reader: Reader::Other(vfp_arguments),
        // lld compares the objects that state the tag, and GNU ld those that use floating point.
        tolerates: |a, b| a as u32 == b as u32 || a & b & (VFP_ARGS_STATED | USES_FLOATS) == 0,
        effect: "Hard-float code passes floats in VFP registers, and soft or softfp code in core registers. \
                 GNU ld refuses the mix; lld refuses it only if both state the tag, and else links wrong calls.",
        levers: Some(Levers {
            abi: |name| match name {
                "hard" | "aapcs-vfp" => Some(1),
                "soft" | "softfp" => Some(0),
                _ => None,
            },
            ..Levers::NONE
        }),
        ..Rule::new("Tag_ABI_VFP_args", "-mfloat-abi")
    },
    Rule {
        reader: Reader::Tag(7),
        tolerates: |a, b| a == 0 || matches!((a as u8, b as u8), (b'S', b'A' | b'R')),
        effect: GNU_ONLY,
        ..Rule::new("Tag_CPU_arch_profile", "-march or -mcpu")
    },
    Rule {
        reader: Reader::TagOrDefault(14),
        tolerates: |a, _| a == 3,
        effect: GNU_ONLY,
        ..Rule::new("Tag_ABI_PCS_R9_use", "-frwpi and -ffixed-r9")
    },
    Rule { reader: Reader::TagOrDefault(29), effect: GNU_ONLY, ..Rule::new("Tag_ABI_WMMX_args", "-mabi") },
    Rule {
        reader: Reader::Tag(38),
        tolerates: |a, _| a == 0,
        effect: GNU_ONLY,
        ..Rule::new("Tag_ABI_FP_16bit_format", "-mfp16-format")
    },
];

fn vfp_arguments(object: &Object, _: &Header) -> Option<Setting> {
    const SUITS_BOTH: u64 = 3;
    let mut setting = tag_or_default(object, 28).filter(|setting| setting.number != SUITS_BOTH)?;
    if object.attribute(28).is_some() {
        setting.number |= VFP_ARGS_STATED;
    }
    if stated_tag(object, 23).is_some_and(|number_model| number_model.number != 0) {
        setting.number |= USES_FLOATS;
    }
    Some(setting)
}

const LOONGARCH: &[Rule] = &[
    Rule {
        reader: Reader::FlagOfCode,
        levers: Some(Levers {
            abi: |name| {
                ["s", "f", "d"].into_iter().zip(1..).find(|e| Some(e.0) == abi_suffix(name)).map(|e| e.1)
            },
            ..Levers::NONE
        }),
        ..Rule::new("float ABI", "-mabi")
    },
    Rule {
        reader: Reader::FlagOfCode,
        unsupported: Some(0),
        effect: "lld takes only version 1.",
        ..Rule::new("object ABI", "assembler: version 1 needs binutils 2.40 or LLVM 16")
    },
];

const AMDGPU: &[Rule] = &[
    Rule {
        reader: Reader::Other(|_, header| {
            let text = header.abi_version_name().unwrap_or_else(|| header.abi_version.to_string());
            Some(Setting::new(header.abi_version, text))
        }),
        ..Rule::new("ABI version", "-mcode-object-version")
    },
    Rule { levers: Some(Levers::CPU), ..Rule::new("processor", "-mcpu") },
    // "any" suits "on" and "off", but not "unsupported".
    Rule {
        tolerates: |a, b| a == 0x100 && b > a,
        levers: Some(Levers::features(&[("-xnack", 0x200), ("+xnack", 0x300)])),
        ..Rule::new("XNACK", "xnack setting in -mcpu")
    },
    Rule {
        tolerates: |a, b| a == 0x400 && b > a,
        levers: Some(Levers::features(&[("-sramecc", 0x800), ("+sramecc", 0xc00)])),
        ..Rule::new("SRAM ECC", "sramecc setting in -mcpu")
    },
    Rule::new("generic version", "compiler"),
];

/// The link takes the newest processor.
const HEXAGON: &[Rule] = &[harmless("processor", "-mcpu", Levers::CPU)];

const AVR: &[Rule] =
    &[Rule { effect: "lld refuses that.", levers: Some(Levers::CPU), ..Rule::new("architecture", "-mmcu") }];

const PPC64: &[Rule] = &[Rule {
    reader: Reader::Other(|object, header| match flag(header, "ABI")? {
        stated if stated.number != 0 => Some(stated),
        // LLVM leaves ELFv1 unstated, but only that ABI has function descriptors.
        _ => object.sections.iter().any(|section| section.name == ".opd").then(|| Setting::new(1u8, "ELFv1")),
    }),
    unsupported: Some(1),
    effect: "They call functions differently. GNU ld refuses the mix, and lld supports only ELFv2.",
    levers: Some(Levers { abi: |name| name.strip_prefix("elfv")?.parse().ok(), ..Levers::NONE }),
    ..Rule::new("ABI", "-mabi")
}];

/// The link takes the strictest memory model.
const SPARC: &[Rule] = &[Rule {
    reader: Reader::Other(|_, header| match header.flags & 0xe00 {
        0 => None,
        0x400 => Some(Setting::new(0u8, "HAL R1")),
        _ => Some(Setting::new(1u8, "UltraSPARC")),
    }),
    effect: GNU_ONLY,
    ..Rule::new("vendor extensions", "-mcpu")
}];
