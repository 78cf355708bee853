//! The ELF file header, and the names of its values.

use object::elf;

use super::name_in;
use crate::model::object::{ByteOrder, Header};

const MACHINES: &[(elf::Machine, &str)] = &[
    (elf::EM_SPARC, "SPARC"),
    (elf::EM_386, "x86"),
    (elf::EM_68K, "Motorola 68000"),
    (elf::EM_IAMCU, "Intel MCU"),
    (elf::EM_MIPS, "MIPS"),
    (elf::EM_SPARC32PLUS, "SPARC V8+"),
    (elf::EM_PPC, "PowerPC"),
    (elf::EM_PPC64, "PowerPC64"),
    (elf::EM_S390, "SystemZ"),
    (elf::EM_ARM, "ARM"),
    (elf::EM_SPARCV9, "SPARC V9"),
    (elf::EM_X86_64, "x86-64"),
    (elf::EM_AVR, "AVR"),
    (elf::EM_XTENSA, "Xtensa"),
    (elf::EM_MSP430, "MSP430"),
    (elf::EM_HEXAGON, "Hexagon"),
    (elf::EM_AARCH64, "AArch64"),
    (elf::EM_CUDA, "NVIDIA CUDA"),
    (elf::EM_AMDGPU, "AMDGPU"),
    (elf::EM_RISCV, "RISC-V"),
    (elf::Machine(244), "Lanai"),
    (elf::EM_BPF, "BPF"),
    (elf::Machine(251), "NEC VE"),
    (elf::EM_CSKY, "C-SKY"),
    (elf::EM_LOONGARCH, "LoongArch"),
];

const OPERATING_SYSTEMS: &[(u8, &str)] = &[
    (0, "System V"),
    (1, "HP-UX"),
    (2, "NetBSD"),
    (3, "GNU/Linux"),
    (4, "GNU/Hurd"),
    (6, "Solaris"),
    (7, "AIX"),
    (8, "IRIX"),
    (9, "FreeBSD"),
    (10, "Tru64"),
    (11, "Modesto"),
    (12, "OpenBSD"),
    (13, "OpenVMS"),
    (14, "NonStop"),
    (15, "AROS"),
    (16, "FenixOS"),
    (17, "CloudABI"),
    (41, "CUDA v2"),
    (51, "CUDA"),
    (97, "ARM"),
    (255, "standalone"),
];

/// What a field's value is called.
#[derive(Clone, Copy)]
pub enum Name {
    Own(&'static str),
    /// Other values have this name too.
    Shared(&'static str),
}

impl Name {
    fn or_unknown(name: Option<&'static str>) -> Self {
        name.map_or(Self::Shared("unknown"), Self::Own)
    }

    pub fn text(self) -> &'static str {
        let (Self::Own(text) | Self::Shared(text)) = self;
        text
    }
}

impl Header {
    pub(super) fn machine(&self) -> elf::Machine {
        elf::Machine(self.machine)
    }

    pub fn machine_name(&self) -> Name {
        Name::or_unknown(name_in(MACHINES, self.machine()).or(self.machine().name()))
    }

    pub fn byte_order_name(&self) -> &'static str {
        match self.data {
            ByteOrder::Little => "little-endian",
            ByteOrder::Big => "big-endian",
        }
    }

    pub fn osabi_name(&self) -> Name {
        match (self.machine(), self.osabi) {
            (elf::EM_AMDGPU, 64) => Name::Own("AMD HSA"),
            (elf::EM_AMDGPU, 65) => Name::Own("AMD PAL"),
            (elf::EM_AMDGPU, 66) => Name::Own("AMD Mesa3D"),
            (elf::EM_ARM, 65) => Name::Own("ARM FDPIC"),
            (_, osabi) => Name::or_unknown(name_in(OPERATING_SYSTEMS, osabi)),
        }
    }

    /// What the ABI version means, where the OS/ABI gives it a meaning.
    pub fn abi_version_name(&self) -> Option<String> {
        let is_hsa = self.machine() == elf::EM_AMDGPU && self.osabi == 64;
        is_hsa.then(|| format!("code object v{}", u32::from(self.abi_version) + 2))
    }

    pub fn type_name(&self) -> Name {
        match self.file_type {
            0 => Name::Own("none"),
            1 => Name::Own("relocatable"),
            2 => Name::Own("executable"),
            3 => Name::Own("shared or PIE"),
            4 => Name::Own("core dump"),
            0xfe00..=0xfeff => Name::Shared("OS-specific"),
            0xff00.. => Name::Shared("processor-specific"),
            _ => Name::Shared("unknown"),
        }
    }
}
