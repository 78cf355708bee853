//! AArch64's pointer authentication ABI, which an object states in a GNU property, in build attributes, or in both.

use anyhow::{Context, Result, anyhow, ensure};
use object::read::Bytes;
use object::read::elf::{FileHeader, SectionHeader};
use object::{Endian, Endianness};

use crate::model::object::abi::PauthAbi;

const PROPERTY_TYPE: u32 = 0xc000_0001;

pub(super) fn from_notes<Elf: FileHeader<Endian = Endianness>>(
    section: &Elf::SectionHeader,
    bytes: &[u8],
    endian: Endianness,
) -> Result<Option<PauthAbi>> {
    for note in section.notes(endian, bytes)?.into_iter().flatten() {
        for property in note?.gnu_properties(endian).into_iter().flatten() {
            let property = property?;
            if property.pr_type().0 == PROPERTY_TYPE {
                let (&[platform, version], []) = property.pr_data().as_chunks::<8>() else {
                    anyhow::bail!("its PAuth property is not 16 bytes long");
                };
                return Ok(Some(PauthAbi {
                    platform: endian.read_u64(platform),
                    version: endian.read_u64(version),
                }));
            }
        }
    }
    Ok(None)
}

/// Also the names of the other subsections that a linker is required to understand.
pub(super) fn from_attributes(data: &[u8], endian: Endianness) -> Result<(Option<PauthAbi>, Vec<String>)> {
    let (mut abi, mut unread) = (PauthAbi::default(), Vec::new());
    let (version, mut rest) = data.split_first().unwrap_or((&b'A', &[]));
    ensure!(*version == b'A', "its format version is {version}");
    let cut = |()| anyhow!("a subsection ends early");
    while let Some(length) = rest.first_chunk() {
        let length = endian.read_u32(*length) as usize;
        let mut subsection = Bytes(rest.get(4..length).context("a subsection has a wrong length")?);
        rest = &rest[length..];
        let name = subsection.read_string().map_err(cut)?;
        let is_optional = subsection.read_bytes(2).map_err(cut)?.0[0] != 0;
        if name != b"aeabi_pauthabi" {
            unread.extend((!is_optional).then(|| String::from_utf8_lossy(name).into_owned()));
            continue;
        }
        while !subsection.is_empty() {
            match (subsection.read_uleb128().map_err(cut)?, subsection.read_uleb128().map_err(cut)?) {
                (1, platform) => abi.platform = platform,
                (2, version) => abi.version = version,
                _ => {}
            }
        }
    }
    // Attributes say nothing with two zeros, so they spell the property's two zeros as 0 and 1.
    let abi = match (abi.platform, abi.version) {
        (0, 0) => None,
        (0, 1) => Some(PauthAbi::default()),
        _ => Some(abi),
    };
    Ok((abi, unread))
}
