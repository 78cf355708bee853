//! The `.MIPS.abiflags` section.

use anyhow::{Context, Result};
use object::{Endian, Endianness};

use crate::model::object::abi::AbiFlags;

pub const SECTION_TYPE: u32 = 0x7000_002a;

const REGISTER_SIZES: &[&str] = &["none", "32 bits", "64 bits", "128 bits"];
#[rustfmt::skip]
const FP_ABIS: &[&str] = &[
    "hard or soft float", "hard float, double", "hard float, single", "soft float", "hard float, old fp64",
    "hard float, fpxx", "hard float, fp64", "hard float, fp64a",
];
#[rustfmt::skip]
const EXTENSIONS: &[&str] = &[
    "none", "XLR", "Octeon2", "OcteonP", "Loongson 3A", "Octeon", "R5900", "R4650", "R4010", "VR4100",
    "R3900", "R10000", "SB-1", "VR4111", "VR4120", "VR5400", "VR5500", "Loongson 2E", "Loongson 2F", "Octeon3",
];
#[rustfmt::skip]
const ASE_BITS: &[(u32, &str)] = &[
    (0, "DSP"), (1, "DSPR2"), (2, "EVA"), (3, "MCU"), (4, "MDMX"), (5, "MIPS-3D"), (6, "MT"), (7, "SmartMIPS"),
    (8, "VZ"), (9, "MSA"), (10, "MIPS16"), (11, "microMIPS"), (12, "XPA"), (15, "CRC"), (17, "GINV"),
];

impl AbiFlags {
    pub(super) fn parse(data: &[u8], endian: Endianness) -> Result<Self> {
        let data: &[u8; 24] = data.first_chunk().context("it is shorter than 24 bytes")?;
        let word = |index: usize| endian.read_u32(data.as_chunks().0[index]);
        Ok(Self {
            version: endian.read_u16([data[0], data[1]]),
            isa_level: data[2],
            isa_revision: data[3],
            gpr_size: data[4],
            cpr1_size: data[5],
            cpr2_size: data[6],
            fp_abi: data[7],
            isa_extension: word(2),
            ases: word(3),
            flags1: word(4),
            flags2: word(5),
        })
    }

    pub(super) fn fp_abi_name(&self) -> String {
        nth(FP_ABIS, self.fp_abi.into())
    }

    /// Each field's name and meaning.
    pub(super) fn decode(&self) -> Vec<(&'static str, String)> {
        let revision = if self.isa_revision > 1 { format!("r{}", self.isa_revision) } else { String::new() };
        vec![
            ("ISA", format!("MIPS{}{revision}", self.isa_level)),
            ("FP ABI", self.fp_abi_name()),
            ("GPR size", nth(REGISTER_SIZES, self.gpr_size.into())),
            ("CPR1 size", nth(REGISTER_SIZES, self.cpr1_size.into())),
            ("CPR2 size", nth(REGISTER_SIZES, self.cpr2_size.into())),
            ("ISA extension", nth(EXTENSIONS, self.isa_extension)),
            ("ASEs", bit_names(ASE_BITS, self.ases)),
            ("Flags 1", bit_names(&[(0, "odd single registers")], self.flags1)),
            ("Flags 2", bit_names(&[], self.flags2)),
            ("Version", self.version.to_string()),
        ]
    }
}

fn nth(names: &[&str], value: u32) -> String {
    names.get(value as usize).map_or_else(|| format!("unknown ({value})"), |name| name.to_string())
}

fn bit_names(names: &[(u32, &'static str)], value: u32) -> String {
    let name = |bit| super::name_in(names, bit).map_or_else(|| format!("unknown bit {bit}"), String::from);
    let set: Vec<_> = (0..32).filter(|bit| value >> bit & 1 == 1).map(name).collect();
    if set.is_empty() { "none".into() } else { set.join(", ") }
}
