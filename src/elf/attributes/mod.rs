//! Build attributes, where ARM, RISC-V, Hexagon and MSP430 keep what `e_flags` has no room for.

mod tags;

use anyhow::Result;
use object::elf;
use object::read::elf::{AttributeReader, AttributesSection, FileHeader};

use super::name_in;
use crate::model::object::Header;
use crate::model::object::abi::Attribute;

/// The same for all four machines.
pub const SECTION_TYPE: u32 = 0x7000_0003;
pub const GNU_SECTION_TYPE: u32 = 0x6fff_fff5;

/// One machine's attributes.
pub struct Vendor {
    pub title: &'static str,
    name: &'static [u8],
    machine: elf::Machine,
    tags: &'static [Tag],
}

struct Tag {
    number: u64,
    name: &'static str,
    /// The meanings of its numbers.
    values: &'static [(u64, &'static str)],
    /// Whether leaving the tag out says 0, rather than nothing.
    defaults_to_zero: bool,
    /// Whether it is shown even if no object has it, because its absence decides the ABI.
    always_shown: bool,
}

pub fn vendors() -> &'static [Vendor] {
    tags::VENDORS
}

pub fn parse<Elf: FileHeader>(
    machine: elf::Machine,
    data: &[u8],
    endian: Elf::Endian,
) -> Result<Vec<Attribute>> {
    match vendors().iter().find(|vendor| vendor.machine == machine) {
        Some(vendor) => parse_vendor::<Elf>(vendor, data, endian),
        None => Ok(Vec::new()),
    }
}

pub fn parse_gnu<Elf: FileHeader>(data: &[u8], endian: Elf::Endian) -> Result<Vec<Attribute>> {
    parse_vendor::<Elf>(&Vendor { title: "", name: b"gnu", machine: elf::EM_NONE, tags: &[] }, data, endian)
}

fn parse_vendor<Elf: FileHeader>(
    vendor: &Vendor,
    data: &[u8],
    endian: Elf::Endian,
) -> Result<Vec<Attribute>> {
    let mut attributes = Vec::new();
    if data.is_empty() {
        return Ok(attributes);
    }
    for subsection in AttributesSection::<Elf>::new(endian, data)?.subsections()? {
        let subsection = subsection?;
        for scope in subsection.subsubsections().take_while(|_| subsection.vendor() == vendor.name) {
            let scope = scope?;
            let mut reader = scope.attributes();
            while let Some(tag) = reader.read_tag()?.filter(|_| scope.tag() == elf::Tag_File) {
                attributes.push(vendor.read(tag, &mut reader)?);
            }
        }
    }
    Ok(attributes)
}

impl Vendor {
    fn read(&self, tag: u64, reader: &mut AttributeReader<'_>) -> Result<Attribute> {
        let (has_number, has_text) = match (self.machine, tag) {
            (elf::EM_ARM, 4 | 5) => (false, true),
            (elf::EM_ARM | elf::EM_NONE, 32) => (true, true),
            (elf::EM_ARM | elf::EM_HEXAGON, ..32) => (true, false),
            _ => (tag.is_multiple_of(2), !tag.is_multiple_of(2)),
        };
        let number = has_number.then(|| reader.read_integer()).transpose()?;
        let text = has_text.then(|| reader.read_string()).transpose()?;
        Ok(Attribute { tag, number, text: text.map(|text| String::from_utf8_lossy(text).into_owned()) })
    }

    pub fn covers(&self, header: &Header) -> bool {
        self.machine == header.machine()
    }

    pub fn always_shown(&self) -> impl Iterator<Item = u64> {
        self.tags.iter().filter(|tag| tag.always_shown).map(|tag| tag.number)
    }

    fn tag(&self, number: u64) -> Option<&Tag> {
        self.tags.iter().find(|tag| tag.number == number)
    }

    pub fn knows(&self, number: u64) -> bool {
        self.tag(number).is_some()
    }

    pub fn tag_name(&self, number: u64) -> String {
        self.tag(number).map_or_else(|| format!("unknown tag {number}"), |tag| format!("Tag_{}", tag.name))
    }

    pub fn meaning(&self, attribute: &Attribute) -> String {
        let values = self.tag(attribute.tag).map_or(&[][..], |tag| tag.values);
        let name = |number: u64| name_in(values, number).map_or_else(|| number.to_string(), String::from);
        attribute.number.map(name).into_iter().chain(attribute.text.clone()).collect::<Vec<_>>().join(", ")
    }

    /// What an object says by leaving the tag out.
    pub fn default_of(&self, tag: u64) -> Option<Attribute> {
        self.tag(tag)?.defaults_to_zero.then_some(Attribute { tag, number: Some(0), text: None })
    }
}
