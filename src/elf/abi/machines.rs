//! Which rules each machine has, and the rules of the machines that have few.

use object::elf;

use super::cause::Controls;
use super::linker::{Check, Harm, Reaction};
use super::{
    Reader, Rebuild, Rule, Setting, aarch64, abi_name, abi_suffix, arm, flag, mips, riscv, stated_tag,
};
use crate::elf::name_in;
use crate::model::object::abi::Linker;
use crate::model::object::{Header, Object};

pub(super) const CALLS_DIFFER: &str = "The two sides pass arguments differently.";

/// What is known of one machine's links.
pub(super) struct Machine {
    pub rules: &'static [Rule],
    /// The bits of `e_flags` that have a rule, or that may differ.
    pub known_flags: u32,
    /// The same for the tags of `.gnu.attributes`.
    pub known_gnu_tags: &'static [u64],
    /// The linkers whose checks for it are known.
    pub linkers: &'static [Linker],
}

pub(super) fn of(header: &Header) -> Machine {
    let both =
        |rules, known_flags| Machine { rules, known_flags, known_gnu_tags: &[], linkers: &Linker::ALL };
    let lld = |rules, known_flags| Machine { linkers: &[Linker::Lld], ..both(rules, known_flags) };
    match header.machine() {
        elf::EM_386 | elf::EM_IAMCU | elf::EM_X86_64 => both(&[], 0),
        elf::EM_AARCH64 => both(aarch64::RULES, 0),
        elf::EM_RISCV => both(riscv::RULES, 0x1f),
        // Before EABI 4, the low bits have other meanings.
        elf::EM_ARM => both(arm::RULES, if header.flags >> 24 < 4 { 0xff00_0000 } else { 0xff80_0600 }),
        elf::EM_MIPS => Machine { known_gnu_tags: &[4, 8], ..both(mips::RULES, 0xfeff_f727) },
        elf::EM_LOONGARCH => both(LOONGARCH, 0xc7),
        elf::EM_AMDGPU => lld(AMDGPU, 0xff00_0fff),
        elf::EM_HEXAGON => lld(HEXAGON, 0x83ff),
        // What GNU ld takes depends on the emulation that it is given.
        elf::EM_AVR => lld(AVR, 0xff),
        elf::EM_MSP430 => both(MSP430, 0xff),
        elf::EM_PPC => Machine { known_gnu_tags: &[4], ..both(&POWER[1..], 0) },
        elf::EM_PPC64 => Machine { known_gnu_tags: &[4], ..both(POWER, 3) },
        elf::EM_S390 => Machine { known_gnu_tags: &[8], ..both(SYSTEMZ, 1) },
        elf::EM_SPARCV9 => Machine { known_gnu_tags: &[4, 8], ..both(SPARC, 0xe03) },
        elf::EM_SPARC | elf::EM_SPARC32PLUS => {
            Machine { known_gnu_tags: &[4, 8], linkers: &[], ..both(SPARC, 0xf03) }
        }
        _ => Machine { linkers: &[], ..both(&[], 0) },
    }
}

/// V8+ code links with V8's.
pub(super) fn family(header: &Header) -> u16 {
    if header.machine() == elf::EM_SPARC32PLUS { elf::EM_SPARC.0 } else { header.machine }
}

pub(super) static MACHINE: Rule = Rule {
    reader: Reader::Other(|_, header| {
        let text = match header.machine_name().text() {
            "unknown" => header.machine.to_string(),
            name => name.into(),
        };
        Some(Setting::new(family(header), text))
    }),
    ..file_kind("machine", "--target")
};

pub(super) const FORMAT: &[Rule] = &[
    Rule {
        reader: Reader::Other(|_, header| Some(Setting::new(header.class, format!("{}-bit", header.class)))),
        ..file_kind("class", "--target and -mabi")
    },
    Rule {
        reader: Reader::Other(|_, header| Some(Setting::new(header.data as u8, header.byte_order_name()))),
        ..file_kind("byte order", "--target")
    },
];

const fn file_kind(field: &'static str, options: &'static str) -> Rule {
    Rule {
        lld: Check::REFUSES_ANY_FILE,
        gnu: Check::REFUSES_ANY_FILE,
        harm: Harm::Certain,
        flag: target_flag,
        ..Rule::new(field, options)
    }
}

/// The header tells the triple's first part, and neither the system nor the environment.
fn target_flag(it: &Rebuild<'_>) -> Option<String> {
    let header = it.model.header.as_ref()?;
    // 32-bit little-endian, 32-bit big-endian, then the same for 64 bits.
    let names = match header.machine() {
        elf::EM_386 => ["i686", "", "", ""],
        elf::EM_X86_64 => ["", "", "x86_64", ""],
        elf::EM_AARCH64 => ["", "", "aarch64", "aarch64_be"],
        elf::EM_ARM => ["arm", "armeb", "", ""],
        elf::EM_RISCV => ["riscv32", "riscv32be", "riscv64", "riscv64be"],
        elf::EM_MIPS => ["mipsel", "mips", "mips64el", "mips64"],
        elf::EM_LOONGARCH => ["loongarch32", "", "loongarch64", ""],
        elf::EM_PPC | elf::EM_PPC64 => ["powerpcle", "powerpc", "powerpc64le", "powerpc64"],
        elf::EM_SPARC | elf::EM_SPARCV9 => ["sparcel", "sparc", "", "sparcv9"],
        elf::EM_S390 => ["", "", "", "s390x"],
        _ => [""; 4],
    };
    let name = names[usize::from(header.class == 64) * 2 + header.data as usize];
    (!name.is_empty()).then(|| format!("--target={name}"))
}

const LOONGARCH: &[Rule] = &[
    Rule {
        reader: Reader::FlagOfCode,
        gnu: Check::REFUSES_CODE,
        harm: Harm::Certain,
        effect: CALLS_DIFFER,
        flag: |it| Some(format!("-mabi={}", abi_name(it.model)?)),
        controls: Some(Controls {
            abi: |name| {
                ["s", "f", "d"].into_iter().zip(1..).find(|e| Some(e.0) == abi_suffix(name)).map(|e| e.1)
            },
            ..Controls::NONE
        }),
        ..Rule::new("float ABI", "-mabi")
    },
    Rule {
        reader: Reader::FlagOfCode,
        lld: Check { lacks: |version| (version == 0).then_some(Reaction::Refuses), ..Check::REFUSES },
        gnu: Check::LINKS,
        harm: Harm::None,
        ..Rule::new("object ABI", "assembler: version 1 needs binutils 2.40 or LLVM 16")
    },
];

const AMDGPU: &[Rule] = &[
    Rule {
        reader: Reader::Other(|_, header| {
            let text = header.abi_version_name().unwrap_or_else(|| header.abi_version.to_string());
            Some(Setting::new(header.abi_version, text))
        }),
        flag: |it| Some(format!("-mcode-object-version={}", it.wanted.number + 2)),
        ..Rule::new("ABI version", "-mcode-object-version")
    },
    Rule { flag: |it| it.named("-mcpu"), controls: Some(Controls::CPU), ..Rule::new("processor", "-mcpu") },
    // "any" suits "on" and "off", but not "unsupported".
    Rule {
        tolerates: |a, b| a == 0x100 && b > a,
        controls: Some(Controls::features(&[("-xnack", 0x200), ("+xnack", 0x300)])),
        flag: |it| gpu_flag(it, &[(0x200, ":xnack-"), (0x300, ":xnack+")]),
        ..Rule::new("XNACK", "xnack setting in -mcpu")
    },
    Rule {
        tolerates: |a, b| a == 0x400 && b > a,
        controls: Some(Controls::features(&[("-sramecc", 0x800), ("+sramecc", 0xc00)])),
        flag: |it| gpu_flag(it, &[(0x800, ":sramecc-"), (0xc00, ":sramecc+")]),
        ..Rule::new("SRAM ECC", "sramecc setting in -mcpu")
    },
    Rule::new("generic version", "compiler"),
];

fn gpu_flag(it: &Rebuild<'_>, settings: &[(u64, &'static str)]) -> Option<String> {
    let processor = flag(it.model.header.as_ref()?, "processor")?.text;
    Some(format!("-mcpu={processor}{}", it.pick(settings).unwrap_or_default()))
}

/// The link takes the newest processor.
const HEXAGON: &[Rule] = &[Rule::harmless("processor", "-mcpu", Controls::CPU)];

const AVR: &[Rule] = &[Rule {
    flag: |it| it.named("-mmcu"),
    controls: Some(Controls::CPU),
    ..Rule::new("architecture", "-mmcu")
}];

const MSP430: &[Rule] = &[
    Rule {
        reader: Reader::Other(|object, _| msp430_tag(object, 4)),
        lld: Check::LINKS,
        flag: |it| it.pick(&[(1, "-mcpu=msp430"), (2, "-mcpu=msp430x")]),
        ..Rule::new("Tag_ISA", "-mcpu")
    },
    Rule {
        reader: Reader::Other(|object, _| msp430_tag(object, 6)),
        lld: Check::LINKS,
        effect: "Return addresses have different sizes.",
        flag: |it| it.pick(&[(1, "-msmall"), (2, "-mlarge")]),
        ..Rule::new("Tag_Code_Model", "-msmall or -mlarge")
    },
    Rule {
        reader: Reader::Other(|object, _| msp430_tag(object, 8)),
        lld: Check::LINKS,
        effect: "Pointers have different sizes.",
        flag: |it| it.pick(&[(1, "-msmall"), (2, "-mlarge")]),
        ..Rule::new("Tag_Data_Model", "-msmall or -mlarge")
    },
];

/// GNU ld compares these even in an object that has no attributes.
fn msp430_tag(object: &Object, tag: u64) -> Option<Setting> {
    stated_tag(object, tag).or_else(|| object.damage.is_empty().then(|| Setting::new(0u8, "not stated")))
}

/// The bits of a GNU attribute under `mask`. Zero makes no claim.
fn gnu_field(object: &Object, tag: u64, mask: u64, names: &[(u64, &'static str)]) -> Option<Setting> {
    let value = object.gnu_attributes.iter().rfind(|attribute| attribute.tag == tag)?.number? & mask;
    Some(Setting::new(value, name_in(names, value)?))
}

/// ELFv1, in an object whose header does not say so.
const UNSTATED_ELFV1: u64 = 1 << 32 | 1;

/// The first is for 64 bits only.
const POWER: &[Rule] = &[
    Rule {
        reader: Reader::Other(|object, header| match flag(header, "ABI")? {
            stated if stated.number != 0 => Some(stated),
            // LLVM leaves ELFv1 unstated, but only that ABI has function descriptors.
            _ => (object.sections.iter().any(|section| section.name == ".opd"))
                .then(|| Setting::new(UNSTATED_ELFV1, "ELFv1")),
        }),
        tolerates: |a, b| a as u32 == b as u32,
        lld: Check {
            spares: |a, _| a == UNSTATED_ELFV1,
            lacks: |abi| match abi {
                1 => Some(Reaction::Refuses),
                UNSTATED_ELFV1 => Some(Reaction::Links),
                _ => None,
            },
            ..Check::REFUSES
        },
        gnu: Check::REFUSES_ANY_FILE,
        harm: Harm::Certain,
        effect: "The two sides call functions differently.",
        flag: |it| Some(format!("-mabi=elfv{}", it.wanted.number as u32)),
        controls: Some(Controls { abi: |name| name.strip_prefix("elfv")?.parse().ok(), ..Controls::NONE }),
        ..Rule::new("ABI", "-mabi")
    },
    Rule {
        reader: Reader::Other(|object, _| {
            gnu_field(
                object,
                4,
                3,
                &[(1, "hard float"), (2, "soft float"), (3, "single-precision hard float")],
            )
        }),
        lld: Check::LINKS,
        harm: Harm::Certain,
        effect: CALLS_DIFFER,
        flag: |it| it.pick(&[(1, "-mhard-float"), (2, "-msoft-float")]),
        ..Rule::new("float ABI", "-mhard-float or -msoft-float")
    },
    Rule {
        reader: Reader::Other(|object, _| {
            gnu_field(object, 4, 0xc, &[(4, "IBM 128-bit"), (8, "64-bit"), (12, "IEEE 128-bit")])
        }),
        lld: Check::LINKS,
        effect: "A long double that crosses between them is misread.",
        flag: |it| {
            it.pick(&[
                (4, "-mlong-double-128 -mabi=ibmlongdouble"),
                (8, "-mlong-double-64"),
                (12, "-mlong-double-128 -mabi=ieeelongdouble"),
            ])
        },
        ..Rule::new("long double", "format of long double")
    },
];

const SYSTEMZ: &[Rule] = &[Rule {
    reader: Reader::Other(|object, _| gnu_field(object, 8, 3, &[(1, "software"), (2, "hardware")])),
    lld: Check::LINKS,
    gnu: Check { sees: |_| true, ..Check::WARNS },
    effect: "A vector that crosses between them is misread.",
    flag: |it| it.pick(&[(1, "-mno-vx"), (2, "-march=z13 -mvx")]),
    ..Rule::new("vector ABI", "-mvx")
}];

/// The link takes the strictest memory model.
const SPARC: &[Rule] = &[Rule {
    reader: Reader::Other(|_, header| match header.flags & 0xe00 {
        0 => None,
        0x400 => Some(Setting::new(0u8, "HAL R1")),
        _ => Some(Setting::new(1u8, "UltraSPARC")),
    }),
    lld: Check::LINKS,
    effect: "No processor has both.",
    ..Rule::new("vendor extensions", "-mcpu")
}];
