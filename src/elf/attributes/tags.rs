//! Each vendor's tags, and the meanings of their values.

use object::elf;

use super::{Tag, Vendor};

pub(super) const VENDORS: &[Vendor] = &[
    Vendor { title: "RISC-V attributes", name: b"riscv", machine: elf::EM_RISCV, tags: RISCV },
    Vendor { title: "ARM attributes", name: b"aeabi", machine: elf::EM_ARM, tags: ARM },
    Vendor { title: "Hexagon attributes", name: b"hexagon", machine: elf::EM_HEXAGON, tags: HEXAGON },
    Vendor { title: "MSP430 attributes", name: b"mspabi", machine: elf::EM_MSP430, tags: MSP430 },
];

type Meanings = &'static [(u64, &'static str)];

const NO_YES: Meanings = &[(0, "no"), (1, "yes")];

const fn optional(number: u64, name: &'static str, values: Meanings) -> Tag {
    Tag { number, name, values, defaults_to_zero: false, always_shown: false }
}

const fn zero_if_absent(number: u64, name: &'static str, values: Meanings) -> Tag {
    Tag { defaults_to_zero: true, ..optional(number, name, values) }
}

const fn decisive(number: u64, name: &'static str, values: Meanings) -> Tag {
    Tag { always_shown: true, ..zero_if_absent(number, name, values) }
}

#[rustfmt::skip]
const RISCV: &[Tag] = &[
    optional(4, "RISCV_stack_align", &[(4, "4 bytes"), (8, "8 bytes"), (16, "16 bytes")]),
    optional(5, "RISCV_arch", &[]),
    zero_if_absent(6, "RISCV_unaligned_access", NO_YES),
    optional(8, "RISCV_priv_spec", &[]),
    optional(10, "RISCV_priv_spec_minor", &[]),
    optional(12, "RISCV_priv_spec_revision", &[]),
    zero_if_absent(14, "RISCV_atomic_abi", &[(0, "unknown"), (1, "A6C"), (2, "A6S"), (3, "A7")]),
    zero_if_absent(16, "RISCV_x3_reg_usage", &[
        (0, "unknown"), (1, "global pointer"), (2, "shadow stack"), (3, "temporary"),
    ]),
];

#[rustfmt::skip]
const ARM: &[Tag] = &[
    optional(4, "CPU_raw_name", &[]),
    optional(5, "CPU_name", &[]),
    zero_if_absent(6, "CPU_arch", &[
        (0, "before v4"), (1, "v4"), (2, "v4T"), (3, "v5T"), (4, "v5TE"), (5, "v5TEJ"), (6, "v6"),
        (7, "v6KZ"), (8, "v6T2"), (9, "v6K"), (10, "v7"), (11, "v6-M"), (12, "v6S-M"), (13, "v7E-M"),
        (14, "v8-A"), (15, "v8-R"), (16, "v8-M baseline"), (17, "v8-M mainline"), (18, "v8.1-A"),
        (19, "v8.2-A"), (20, "v8.3-A"), (21, "v8.1-M mainline"), (22, "v9-A"),
    ]),
    zero_if_absent(7, "CPU_arch_profile", &[
        (0, "none"), (65, "application"), (77, "microcontroller"), (82, "real-time"),
        (83, "application or real-time"),
    ]),
    zero_if_absent(8, "ARM_ISA_use", NO_YES),
    zero_if_absent(9, "THUMB_ISA_use", &[
        (0, "no"), (1, "Thumb-1"), (2, "Thumb-2"), (3, "as the architecture has"),
    ]),
    zero_if_absent(10, "FP_arch", &[
        (0, "none"), (1, "VFPv1"), (2, "VFPv2"), (3, "VFPv3"), (4, "VFPv3-D16"), (5, "VFPv4"),
        (6, "VFPv4-D16"), (7, "ARMv8 FP"), (8, "ARMv8 FP-D16"),
    ]),
    zero_if_absent(11, "WMMX_arch", &[(0, "none"), (1, "WMMXv1"), (2, "WMMXv2")]),
    zero_if_absent(12, "Advanced_SIMD_arch", &[
        (0, "none"), (1, "NEONv1"), (2, "NEONv2 with FMA"), (3, "ARMv8 NEON"), (4, "ARMv8.1 NEON"),
    ]),
    zero_if_absent(13, "PCS_config", &[
        (0, "none"), (1, "bare platform"), (2, "Linux application"), (3, "Linux DSO"), (4, "Palm OS 2004"),
        (6, "Symbian OS 2004"),
    ]),
    zero_if_absent(14, "ABI_PCS_R9_use", &[
        (0, "callee-saved"), (1, "static base"), (2, "TLS pointer"), (3, "unused"),
    ]),
    zero_if_absent(15, "ABI_PCS_RW_data", &[
        (0, "absolute"), (1, "PC-relative"), (2, "SB-relative"), (3, "none"),
    ]),
    zero_if_absent(16, "ABI_PCS_RO_data", &[(0, "absolute"), (1, "PC-relative"), (2, "none")]),
    zero_if_absent(17, "ABI_PCS_GOT_use", &[(0, "no imports"), (1, "direct"), (2, "through the GOT")]),
    zero_if_absent(18, "ABI_PCS_wchar_t", &[(0, "unused"), (2, "2 bytes"), (4, "4 bytes")]),
    zero_if_absent(19, "ABI_FP_rounding", &[(0, "to nearest"), (1, "chosen at run time")]),
    zero_if_absent(20, "ABI_FP_denormal", &[
        (0, "may flush to zero"), (1, "IEEE 754"), (2, "flush keeps the sign"),
    ]),
    zero_if_absent(21, "ABI_FP_exceptions", &[(0, "unchecked"), (1, "IEEE 754")]),
    zero_if_absent(22, "ABI_FP_user_exceptions", &[(0, "unused"), (1, "IEEE 754")]),
    zero_if_absent(23, "ABI_FP_number_model", &[
        (0, "no floating point"), (1, "finite only"), (2, "RTABI"), (3, "IEEE 754"),
    ]),
    zero_if_absent(24, "ABI_align_needed", &[(0, "none"), (1, "8 bytes"), (2, "4 bytes")]),
    zero_if_absent(25, "ABI_align_preserved", &[(0, "none"), (1, "8 bytes at calls"), (2, "8 bytes always")]),
    zero_if_absent(26, "ABI_enum_size", &[
        (0, "unused"), (1, "smallest"), (2, "32 bits"), (3, "32 bits at interfaces"),
    ]),
    zero_if_absent(27, "ABI_HardFP_use", &[
        (0, "as Tag_FP_arch"), (1, "single precision"), (3, "single and double"),
    ]),
    decisive(28, "ABI_VFP_args", &[
        (0, "core registers"), (1, "VFP registers"), (2, "toolchain-specific"), (3, "no FP arguments"),
    ]),
    zero_if_absent(29, "ABI_WMMX_args", &[
        (0, "core registers"), (1, "WMMX registers"), (2, "toolchain-specific"),
    ]),
    zero_if_absent(30, "ABI_optimization_goals", &[
        (0, "none"), (1, "speed"), (2, "speed above all"), (3, "size"), (4, "size above all"),
        (5, "debugging"), (6, "debugging above all"),
    ]),
    zero_if_absent(31, "ABI_FP_optimization_goals", &[
        (0, "none"), (1, "speed"), (2, "speed above all"), (3, "size"), (4, "size above all"),
        (5, "accuracy"), (6, "accuracy above all"),
    ]),
    zero_if_absent(32, "compatibility", &[(0, "any toolchain"), (1, "conforms")]),
    zero_if_absent(34, "CPU_unaligned_access", NO_YES),
    zero_if_absent(36, "FP_HP_extension", &[(0, "if the FPU has it"), (1, "yes")]),
    zero_if_absent(38, "ABI_FP_16bit_format", &[(0, "unused"), (1, "IEEE 754"), (2, "alternative")]),
    zero_if_absent(42, "MPextension_use", NO_YES),
    zero_if_absent(44, "DIV_use", &[(0, "if the CPU has it"), (1, "no"), (2, "yes")]),
    zero_if_absent(46, "DSP_extension", &[(0, "if the CPU has it"), (1, "yes")]),
    zero_if_absent(48, "MVE_arch", &[(0, "none"), (1, "integer"), (2, "integer and float")]),
    zero_if_absent(50, "PAC_extension", &[(0, "no"), (1, "in NOP space"), (2, "yes")]),
    zero_if_absent(52, "BTI_extension", &[(0, "no"), (1, "in NOP space"), (2, "yes")]),
    optional(64, "nodefaults", &[]),
    optional(65, "also_compatible_with", &[]),
    zero_if_absent(66, "T2EE_use", NO_YES),
    optional(67, "conformance", &[]),
    zero_if_absent(68, "Virtualization_use", &[
        (0, "none"), (1, "TrustZone"), (2, "virtualization"), (3, "both"),
    ]),
    zero_if_absent(70, "MPextension_use_old", NO_YES),
    zero_if_absent(74, "BTI_use", NO_YES),
    zero_if_absent(76, "PACRET_use", NO_YES),
];

#[rustfmt::skip]
const HEXAGON: &[Tag] = &[
    optional(4, "arch", &[]),
    optional(5, "hvx_arch", &[]),
    zero_if_absent(6, "hvx_ieeefp", NO_YES),
    zero_if_absent(7, "hvx_qfloat", NO_YES),
    zero_if_absent(8, "zreg", NO_YES),
    zero_if_absent(9, "audio", NO_YES),
    zero_if_absent(10, "cabac", NO_YES),
];

#[rustfmt::skip]
const MSP430: &[Tag] = &[
    optional(4, "ISA", &[(1, "MSP430"), (2, "MSP430X")]),
    optional(6, "Code_Model", &[(1, "small"), (2, "large")]),
    optional(8, "Data_Model", &[(1, "small"), (2, "large"), (3, "restricted")]),
    optional(10, "Enum_Size", &[(1, "small"), (2, "integer"), (3, "any")]),
];
