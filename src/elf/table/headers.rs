//! The rows that come from the file header.

use super::{Cell, Group, Header, Row, RowKind, Source, Topic};
use crate::base::text;
use crate::elf::flags::{self, Field};
use crate::elf::header::Name;

fn row(label: &str, note: &str, sources: &[Source], cell: impl Fn(&Header) -> Cell) -> Row {
    Row::new(label, note, sources, |source| Some(cell(source.header)))
}

/// A name that several numbers share keeps its number in the text, which is what gets compared.
fn named(name: Name, number: impl std::fmt::Display) -> Cell {
    match name {
        Name::Own(name) => Cell::noted(name, number),
        Name::Shared(name) => Cell::new(format!("{name} ({number})")),
    }
}

pub(super) fn identity(sources: &[Source]) -> Group {
    let abi_version = |h: &Header| Cell::noted(h.abi_version, h.abi_version_name().unwrap_or_default());
    let damage = |source: &Source| Some(source.object.damage.join("; ")).filter(|text| !text.is_empty());
    let damage = Row::new("Damage", "", sources, |source| damage(source).map(Cell::new));
    let rows = vec![
        Row { absent: Some(Cell::new("none")), ..damage },
        row("Machine", "e_machine", sources, |h| named(h.machine_name(), h.machine)),
        row("Class", "EI_CLASS", sources, |h| Cell::new(format!("{}-bit", h.class))),
        row("Byte order", "EI_DATA", sources, |h| Cell::new(h.byte_order_name())),
        row("OS/ABI", "EI_OSABI", sources, |h| named(h.osabi_name(), h.osabi)),
        row("ABI version", "EI_ABIVERSION", sources, abi_version),
        row("Type", "e_type", sources, |h| named(h.type_name(), h.file_type)),
    ];
    Group { topic: Topic::Header, title: "Header", rows }
}

pub(super) fn layout(sources: &[Source]) -> Group {
    let bytes = |size: u16| Cell::new(text::count(size, "byte"));
    let hex = |value: u64| Cell::new(format!("{value:#x}"));
    let extended =
        |value: u16, is_extended| Cell::noted(value, if is_extended { "see section 0" } else { "" });
    let rows = vec![
        row("Ident version", "EI_VERSION", sources, |h| Cell::new(h.ident_version)),
        row("File version", "e_version", sources, |h| Cell::new(h.version)),
        row("Entry point", "e_entry", sources, |h| hex(h.entry)),
        row("Header size", "e_ehsize", sources, |h| bytes(h.header_size)),
        row("Program headers at", "e_phoff", sources, |h| hex(h.program_header_offset)),
        row("Program entry size", "e_phentsize", sources, |h| bytes(h.program_header_size)),
        row("Program headers", "e_phnum", sources, |h| {
            extended(h.program_header_count, h.program_header_count == u16::MAX)
        }),
        row("Section headers at", "e_shoff", sources, |h| hex(h.section_header_offset)),
        row("Section entry size", "e_shentsize", sources, |h| bytes(h.section_header_size)),
        row("Section headers", "e_shnum", sources, |h| {
            extended(h.section_header_count, h.section_header_count == 0 && h.section_header_offset != 0)
        }),
        row("Section names in", "e_shstrndx", sources, |h| {
            extended(h.section_names_index, h.section_names_index == u16::MAX)
        }),
    ];
    Group { topic: Topic::Layout, title: "Rest of the header", rows }
}

pub(super) fn flags(sources: &[Source]) -> Group {
    let binary = |h: &Header| Cell::new(h.flags.to_be_bytes().map(|byte| format!("{byte:08b}")).join(" "));
    let names = |h: &Header| match flags::names(h) {
        names if names.is_empty() => Cell::new("none"),
        names => Cell::new(names.join(", ")),
    };
    let mut rows = vec![
        row("Value", "e_flags", sources, |h| Cell::new(format!("{:#x}", h.flags))),
        row("Names", "", sources, names),
        Row { kind: RowKind::Bits, ..row("Bits", "31 to 0", sources, binary) },
    ];
    rows.extend(field_rows(sources));
    Group { topic: Topic::Flags, title: "Flags", rows }
}

/// Row n holds each column's field n, so that different machines' fields stand side by side.
fn field_rows(sources: &[Source]) -> Vec<Row> {
    let fields: Vec<_> = sources.iter().map(|source| flags::fields(source.header)).collect();
    let count = fields.iter().map(Vec::len).max().unwrap_or_default();
    let row = |index: usize| {
        let present: Vec<(&Source, &Field)> =
            sources.iter().zip(&fields).filter_map(|(source, all)| Some((source, all.get(index)?))).collect();
        let (first_source, first) = present[0];
        let is_uniform = sources.iter().all(|source| source.header.machine == first_source.header.machine)
            && present.iter().all(|(_, field)| (field.name, field.mask) == (first.name, first.mask));
        let cell = |(source, field): &(&Source, &Field)| {
            let mut cell = Cell::new(&field.meaning);
            cell.family = u64::from(source.header.machine) << 32 | u64::from(field.mask);
            if !is_uniform {
                cell.label = format!("[{}] {}", field.bit_range(), field.name);
            }
            (source.column, cell)
        };
        let (label, note) = match (is_uniform, index) {
            (true, _) => (first.name.into(), format!("[{}]", first.bit_range())),
            (false, 0) => ("Fields".into(), String::new()),
            (false, _) => Default::default(),
        };
        let cells = present.iter().map(cell).collect();
        Row { label, note, kind: RowKind::Field(index), cells, ..Row::default() }
    };
    (0..count).map(row).collect()
}
