//! Where each machine keeps which field of `e_flags`. Fields are in llvm-readelf's order.

use object::elf;

use super::Values::{self, Explained, Named, Number, Switch};
use super::{Header, Layout};

pub(super) fn of(header: &Header) -> &'static [Layout] {
    match header.machine() {
        elf::EM_RISCV => RISCV,
        elf::EM_ARM if header.flags >> 24 == 0 => ARM_BEFORE_EABI,
        elf::EM_ARM => ARM,
        elf::EM_MIPS => MIPS,
        elf::EM_LOONGARCH => LOONGARCH,
        elf::EM_AMDGPU if header.abi_version < 2 => AMDGPU_V3,
        elf::EM_AMDGPU => AMDGPU_V4,
        elf::EM_HEXAGON => HEXAGON,
        elf::EM_AVR => AVR,
        elf::EM_PPC => PPC,
        elf::EM_PPC64 => PPC64,
        elf::EM_SPARC | elf::EM_SPARC32PLUS | elf::EM_SPARCV9 => SPARC,
        elf::EM_XTENSA => XTENSA,
        elf::EM_MSP430 => MSP430,
        elf::EM_CSKY => CSKY,
        elf::EM_S390 => SYSTEMZ,
        _ => &[],
    }
}

const fn field(name: &'static str, mask: u32, values: Values) -> Layout {
    Layout { name, mask, values }
}

#[rustfmt::skip]
const RISCV: &[Layout] = &[
    field("compressed", 0x1, Switch("RVC")),
    field("float ABI", 0x6, Explained(&[
        (0, "", "soft-float"), (1, "single-float ABI", "single-float"), (2, "double-float ABI", "double-float"),
        (3, "quad-float ABI", "quad-float"),
    ])),
    field("embedded ABI", 0x8, Switch("RVE")),
    field("total store order", 0x10, Switch("TSO")),
];

#[rustfmt::skip]
const ARM: &[Layout] = &[
    field("EABI", 0xff00_0000, Explained(&[
        (1, "Version1 EABI", "version 1"), (2, "Version2 EABI", "version 2"), (3, "Version3 EABI", "version 3"),
        (4, "Version4 EABI", "version 4"), (5, "Version5 EABI", "version 5"),
    ])),
    field("float ABI", 0x600, Explained(&[
        (0, "", "not stated"), (1, "soft-float ABI", "soft-float"), (2, "hard-float ABI", "hard-float"),
    ])),
    field("BE8 code", 0x80_0000, Switch("BE8")),
];

const ARM_BEFORE_EABI: &[Layout] = &[
    field("EABI", 0xff00_0000, Named(&[(0, "none")])),
    field("interworking", 0x4, Switch("interworking")),
    field("software FP", 0x200, Switch("software FP")),
    field("VFP format", 0x400, Switch("VFP")),
];

#[rustfmt::skip]
const MIPS: &[Layout] = &[
    field("no reordering", 0x1, Switch("noreorder")),
    field("PIC", 0x2, Switch("pic")),
    field("calls PIC", 0x4, Switch("cpic")),
    field("n32 ABI", 0x20, Switch("abi2")),
    field("32-bit mode", 0x100, Switch("32bitmode")),
    field("64-bit FPRs", 0x200, Switch("fp64")),
    field("NaN encoding", 0x400, Named(&[(0, "legacy"), (1, "nan2008")])),
    field("ABI", 0xf000, Named(&[(1, "o32"), (2, "o64"), (3, "eabi32"), (4, "eabi64")])),
    field("processor", 0xff_0000, Named(&[
        (0, "generic"), (0x81, "3900"), (0x82, "4010"), (0x83, "4100"), (0x85, "4650"), (0x87, "4120"),
        (0x88, "4111"), (0x8a, "sb1"), (0x8b, "octeon"), (0x8c, "xlr"), (0x8d, "octeon2"), (0x8e, "octeon3"),
        (0x91, "5400"), (0x92, "5900"), (0x98, "5500"), (0x99, "9000"), (0xa0, "loongson-2e"),
        (0xa1, "loongson-2f"), (0xa2, "loongson-3a"),
    ])),
    field("microMIPS", 0x200_0000, Switch("micromips")),
    field("MIPS16", 0x400_0000, Switch("mips16")),
    field("MDMX", 0x800_0000, Switch("mdmx")),
    field("ISA", 0xf000_0000, Named(&[
        (0, "mips1"), (1, "mips2"), (2, "mips3"), (3, "mips4"), (4, "mips5"), (5, "mips32"), (6, "mips64"),
        (7, "mips32r2"), (8, "mips64r2"), (9, "mips32r6"), (10, "mips64r6"),
    ])),
];

#[rustfmt::skip]
const LOONGARCH: &[Layout] = &[
    field("float ABI", 0x7, Explained(&[
        (1, "SOFT-FLOAT", "soft-float"), (2, "SINGLE-FLOAT", "single-float"), (3, "DOUBLE-FLOAT", "double-float"),
    ])),
    field("object ABI", 0xc0, Explained(&[(0, "", "version 0"), (1, "OBJ-v1", "version 1")])),
];

/// gfx940 and gfx941 exist only in older LLVMs.
#[rustfmt::skip]
const AMD_PROCESSORS: Values = Named(&[
    (0x1, "r600"), (0x2, "r630"), (0x3, "rs880"), (0x4, "rv670"), (0x5, "rv710"), (0x6, "rv730"),
    (0x7, "rv770"), (0x8, "cedar"), (0x9, "cypress"), (0xa, "juniper"), (0xb, "redwood"), (0xc, "sumo"),
    (0xd, "barts"), (0xe, "caicos"), (0xf, "cayman"), (0x10, "turks"), (0x20, "gfx600"), (0x21, "gfx601"),
    (0x22, "gfx700"), (0x23, "gfx701"), (0x24, "gfx702"), (0x25, "gfx703"), (0x26, "gfx704"),
    (0x28, "gfx801"), (0x29, "gfx802"), (0x2a, "gfx803"), (0x2b, "gfx810"), (0x2c, "gfx900"),
    (0x2d, "gfx902"), (0x2e, "gfx904"), (0x2f, "gfx906"), (0x30, "gfx908"), (0x31, "gfx909"),
    (0x32, "gfx90c"), (0x33, "gfx1010"), (0x34, "gfx1011"), (0x35, "gfx1012"), (0x36, "gfx1030"),
    (0x37, "gfx1031"), (0x38, "gfx1032"), (0x39, "gfx1033"), (0x3a, "gfx602"), (0x3b, "gfx705"),
    (0x3c, "gfx805"), (0x3d, "gfx1035"), (0x3e, "gfx1034"), (0x3f, "gfx90a"), (0x40, "gfx940"),
    (0x41, "gfx1100"), (0x42, "gfx1013"), (0x43, "gfx1150"), (0x44, "gfx1103"), (0x45, "gfx1036"),
    (0x46, "gfx1101"), (0x47, "gfx1102"), (0x48, "gfx1200"), (0x49, "gfx1250"), (0x4a, "gfx1151"),
    (0x4b, "gfx941"), (0x4c, "gfx942"), (0x4e, "gfx1201"), (0x4f, "gfx950"), (0x51, "gfx9-generic"),
    (0x52, "gfx10-1-generic"), (0x53, "gfx10-3-generic"), (0x54, "gfx11-generic"), (0x55, "gfx1152"),
    (0x58, "gfx1153"), (0x59, "gfx12-generic"), (0x5a, "gfx1251"), (0x5f, "gfx9-4-generic"),
]);

const AMDGPU_V3: &[Layout] = &[
    field("processor", 0xff, AMD_PROCESSORS),
    field("XNACK", 0x100, Switch("xnack")),
    field("SRAM ECC", 0x200, Switch("sramecc")),
];

#[rustfmt::skip]
const AMDGPU_V4: &[Layout] = &[
    field("processor", 0xff, AMD_PROCESSORS),
    field("XNACK", 0x300, Explained(&[
        (0, "", "unsupported"), (1, "xnack", "any"), (2, "xnack-", "off"), (3, "xnack+", "on"),
    ])),
    field("SRAM ECC", 0xc00, Explained(&[
        (0, "", "unsupported"), (1, "sramecc", "any"), (2, "sramecc-", "off"), (3, "sramecc+", "on"),
    ])),
    field("generic version", 0xff00_0000, Number("generic_v")),
];

#[rustfmt::skip]
const HEXAGON: &[Layout] = &[
    field("processor", 0x3ff, Named(&[
        (0x1, "V2"), (0x2, "V3"), (0x3, "V4"), (0x4, "V5"), (0x5, "V55"), (0x60, "V60"), (0x61, "V61"),
        (0x62, "V62"), (0x65, "V65"), (0x66, "V66"), (0x67, "V67"), (0x68, "V68"), (0x69, "V69"),
        (0x71, "V71"), (0x73, "V73"), (0x75, "V75"), (0x77, "V77"), (0x79, "V79"), (0x81, "V81"),
        (0x83, "V83"), (0x85, "V85"), (0x87, "V87"), (0x89, "V89"), (0x91, "V91"),
    ])),
    field("tiny core", 0x8000, Switch("tiny core")),
];

#[rustfmt::skip]
const AVR: &[Layout] = &[
    field("architecture", 0x7f, Explained(&[
        (1, "EF_AVR_ARCH_AVR1", "avr1"), (2, "EF_AVR_ARCH_AVR2", "avr2"), (25, "EF_AVR_ARCH_AVR25", "avr25"),
        (3, "EF_AVR_ARCH_AVR3", "avr3"), (31, "EF_AVR_ARCH_AVR31", "avr31"),
        (35, "EF_AVR_ARCH_AVR35", "avr35"), (4, "EF_AVR_ARCH_AVR4", "avr4"), (5, "EF_AVR_ARCH_AVR5", "avr5"),
        (51, "EF_AVR_ARCH_AVR51", "avr51"), (6, "EF_AVR_ARCH_AVR6", "avr6"),
        (100, "EF_AVR_ARCH_AVRTINY", "avrtiny"), (101, "EF_AVR_ARCH_XMEGA1", "avrxmega1"),
        (102, "EF_AVR_ARCH_XMEGA2", "avrxmega2"), (103, "EF_AVR_ARCH_XMEGA3", "avrxmega3"),
        (104, "EF_AVR_ARCH_XMEGA4", "avrxmega4"), (105, "EF_AVR_ARCH_XMEGA5", "avrxmega5"),
        (106, "EF_AVR_ARCH_XMEGA6", "avrxmega6"), (107, "EF_AVR_ARCH_XMEGA7", "avrxmega7"),
    ])),
    field("relaxable", 0x80, Switch("relaxable")),
];

const PPC: &[Layout] = &[
    field("relocatable library", 0x8000, Switch("relocatable-lib")),
    field("relocatable", 0x1_0000, Switch("relocatable")),
    field("embedded", 0x8000_0000, Switch("emb")),
];

const PPC64: &[Layout] =
    &[field("ABI", 0x3, Explained(&[(0, "", "not stated"), (1, "abiv1", "ELFv1"), (2, "abiv2", "ELFv2")]))];

#[rustfmt::skip]
const SPARC: &[Layout] = &[
    field("V8+ ABI", 0x100, Switch("V8+ ABI")),
    field("UltraSPARC I", 0x200, Switch("Sun UltraSPARC I extensions")),
    field("HAL R1", 0x400, Switch("HAL/Fujitsu R1 extensions")),
    field("UltraSPARC III", 0x800, Switch("Sun UltraSPARC III extensions")),
    field("memory model", 0x3, Explained(&[
        (0, "", "TSO"), (1, "Partial Store Ordering", "PSO"), (2, "Relaxed Memory Ordering", "RMO"),
    ])),
];

const XTENSA: &[Layout] = &[
    field("processor", 0xf, Named(&[(0, "base")])),
    field("instruction tables", 0x100, Switch("EF_XTENSA_XT_INSN")),
    field("literal tables", 0x200, Switch("EF_XTENSA_XT_LIT")),
];

#[rustfmt::skip]
const MSP430: &[Layout] = &[
    field("processor", 0xff, Named(&[
        (11, "MSP430x11"), (110, "MSP430x11x1"), (12, "MSP430x12"), (13, "MSP430x13"), (14, "MSP430x14"),
        (15, "MSP430x15"), (16, "MSP430x16"), (20, "MSP430x20"), (22, "MSP430x22"), (23, "MSP430x23"),
        (24, "MSP430x24"), (26, "MSP430x26"), (31, "MSP430x31"), (32, "MSP430x32"), (33, "MSP430x33"),
        (41, "MSP430x41"), (42, "MSP430x42"), (43, "MSP430x43"), (44, "MSP430x44"), (45, "MSP430X"),
        (46, "MSP430x46"), (47, "MSP430x47"), (54, "MSP430x54"),
    ])),
];

#[rustfmt::skip]
const CSKY: &[Layout] = &[
    field("processor", 0x1f, Named(&[
        (0x6, "ck807"), (0x8, "ck810"), (0x9, "ck803"), (0xa, "ck801"), (0xb, "ck860"), (0x10, "ck802"),
        (0x11, "ck805"), (0x1f, "ck800"),
    ])),
    field("hardware float", 0x2000, Switch("float")),
    field("DSP", 0x4000, Switch("dsp")),
    field("flags version", 0xf00_0000, Number("efv")),
    field("ABI version", 0xf000_0000, Number("abiv")),
];

const SYSTEMZ: &[Layout] = &[field("high GPRs", 0x1, Switch("highgprs"))];
