//! Which cells count as different.

use super::*;
use crate::model::object::Section;
use crate::model::object::abi::Attribute;

const RISCV: u16 = 243;
const ARM: u16 = 40;
const X86_64: u16 = 62;

fn object(machine: u16, flags: u32) -> Object {
    Object { header: Some(Header { machine, flags, ..Header::default() }), ..Object::default() }
}

/// The cells of the first row that `wanted` accepts, with `*` before those that differ.
fn cells(table: &Table, wanted: impl Fn(&Row) -> bool) -> Vec<String> {
    let row = table.groups.iter().flat_map(|group| &group.rows).find(|row| wanted(row)).unwrap();
    let show = |cell: &Cell| format!("{}{}", if cell.differs_from.is_some() { "*" } else { "" }, cell.line());
    (0..table.columns.len()).map(|column| table.cell(row, column).map(show).unwrap_or_default()).collect()
}

#[test]
fn differences_follow_the_baseline_and_skip_columns_without_a_header() {
    let failed = Object::failed("a".into(), None, "no".into());
    let objects = [failed, object(RISCV, 2), object(RISCV, 0), object(RISCV, 2)];
    let float_abi = |baseline| cells(&Table::new(&objects, baseline), |row| row.label == "float ABI");
    assert_eq!(float_abi(Some(0)), ["", "single-float", "*soft-float", "single-float"]);
    assert_eq!(float_abi(Some(2)), ["", "*single-float", "soft-float", "*single-float"]);
    let table = Table::new(&objects, None);
    let rows = table.groups.iter().flat_map(|group| group.differing_rows());
    assert_eq!(
        rows.map(|row| &row.label).collect::<Vec<_>>(),
        ["Verdict", "Value", "Names", "Bits", "float ABI"]
    );
}

#[test]
fn fields_are_compared_within_one_machine() {
    let objects = [object(X86_64, 0), object(RISCV, 2), object(ARM, 0x500_0400), object(RISCV, 4)];
    assert_eq!(
        cells(&Table::new(&objects, None), |row| row.kind == RowKind::Field(1)),
        [
            "",
            "[2:1] float ABI: single-float",
            "[10:9] float ABI: hard-float",
            "*[2:1] float ABI: double-float"
        ]
    );
}

#[test]
fn an_absent_tag_equals_its_default() {
    let with = |number| Object {
        attributes: vec![Attribute { tag: 28, number: Some(number), text: None }],
        ..object(ARM, 0)
    };
    let table = Table::new(&[object(ARM, 0), with(0), with(1)], None);
    assert_eq!(
        cells(&table, |row| row.label == "Tag_ABI_VFP_args"),
        ["core registers (default)", "core registers", "*VFP registers"]
    );
}

#[test]
fn a_missing_section_is_a_difference() {
    let text = Section { name: ".text".into(), size: 4, executable: true };
    let objects = [Object { sections: vec![text.clone(), text], ..object(ARM, 0) }, object(ARM, 0)];
    let sizes = |baseline| cells(&Table::new(&objects, Some(baseline)), |row| row.label == ".text");
    assert_eq!(sizes(0), ["8 bytes (2 sections)", "*absent"]);
    assert_eq!(sizes(1), ["*8 bytes (2 sections)", "absent"]);
}
