//! `e_flags`, field by field.

mod layouts;

use serde::Serialize;

use super::name_in;
use crate::model::object::Header;

/// One field of a header's `e_flags`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Field {
    pub name: &'static str,
    pub mask: u32,
    /// The bits under the mask, where they stand in `e_flags`.
    pub value: u32,
    pub meaning: String,
    /// False for bits that no field covers, and for a value that its field does not define.
    pub known: bool,
    /// Whether it is a single bit that is not set.
    #[serde(skip)]
    pub is_off: bool,
    /// What the field adds to the list of flag names.
    #[serde(skip)]
    word: Option<String>,
}

impl Field {
    /// `2:1`, or `31, 7:5` for bits that lie apart.
    pub fn bit_range(&self) -> String {
        let (mut rest, mut ranges) = (self.mask, Vec::new());
        while rest != 0 {
            let high = rest.ilog2();
            let low = high + 1 - (rest << (31 - high)).leading_ones();
            ranges.push(if high == low { high.to_string() } else { format!("{high}:{low}") });
            rest &= (1 << low) - 1;
        }
        ranges.join(", ")
    }
}

struct Layout {
    name: &'static str,
    mask: u32,
    values: Values,
}

/// Values count from the field's lowest bit. As in llvm-readelf, zero adds no flag name.
enum Values {
    /// One bit, and its flag name.
    Switch(&'static str),
    /// The meaning is the flag name.
    Named(&'static [(u32, &'static str)]),
    /// The flag name, then the meaning.
    Explained(&'static [(u32, &'static str, &'static str)]),
    /// The flag name is this prefix and the number.
    Number(&'static str),
}

impl Layout {
    fn decode(&self, flags: u32) -> Field {
        let value = flags & self.mask;
        let number = value >> self.mask.trailing_zeros();
        let found: Option<(String, String)> = match self.values {
            Values::Switch(word) => Some((word.into(), if number == 0 { "no" } else { "yes" }.into())),
            Values::Named(names) => name_in(names, number).map(|name| (name.into(), name.into())),
            Values::Explained(names) => {
                names.iter().find(|entry| entry.0 == number).map(|entry| (entry.1.into(), entry.2.into()))
            }
            Values::Number(prefix) => Some((format!("{prefix}{number}"), number.to_string())),
        };
        let known = found.is_some() || number == 0;
        let (word, meaning) = match found {
            Some(found) => found,
            None if known => (String::new(), "not set".into()),
            None => (format!("unknown {} {number:#x}", self.name), format!("unknown ({number:#x})")),
        };
        let is_off = number == 0 && matches!(self.values, Values::Switch(_));
        Field {
            name: self.name,
            mask: self.mask,
            value,
            meaning,
            known,
            is_off,
            word: (number != 0).then_some(word),
        }
    }
}

/// Every field that the machine defines, then any set bits that none covers.
pub fn fields(header: &Header) -> Vec<Field> {
    let mut fields: Vec<_> = layouts::of(header).iter().map(|layout| layout.decode(header.flags)).collect();
    let rest = fields.iter().fold(header.flags, |rest, field| rest & !field.mask);
    if rest != 0 {
        fields.push(Field {
            is_off: false,
            name: "unknown bits",
            mask: rest,
            value: rest,
            meaning: format!("{rest:#x}"),
            known: false,
            word: Some(format!("unknown bits {rest:#x}")),
        });
    }
    fields
}

pub fn names(header: &Header) -> Vec<String> {
    fields(header).into_iter().filter_map(|field| field.word).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn header(machine: u16, flags: u32) -> Header {
        Header { machine, flags, ..Header::default() }
    }

    #[test]
    fn unknown_bits_and_values_are_named_as_such() {
        let riscv = header(243, 0x8000_00e3);
        assert_eq!(names(&riscv), ["RVC", "single-float ABI", "unknown bits 0x800000e0"]);
        assert_eq!(fields(&riscv).last().unwrap().bit_range(), "31, 7:5");
        assert_eq!(names(&header(258, 0x47)), ["unknown float ABI 0x7", "OBJ-v1"]);
        assert_eq!(fields(&header(62, u32::MAX))[0].bit_range(), "31:0");
    }

    #[test]
    fn every_set_bit_is_in_exactly_one_field() {
        for (machine, abi_version) in (0..300).flat_map(|machine| (0..5).map(move |abi| (machine, abi))) {
            for flags in [u32::MAX, 0x00ff_ffff] {
                let fields = fields(&Header { abi_version, ..header(machine, flags) });
                let sum: u64 = fields.iter().map(|field| u64::from(field.value)).sum();
                assert_eq!(sum, u64::from(flags), "machine {machine}");
            }
        }
    }
}
