//! The ABI of objects: the fields that bear on it, why each is as it is, and which objects may be linked.

pub mod cause;
pub mod link;
mod machines;
mod mips;

use super::{Header, Object, attributes, flags};

/// One field that bears on the ABI, and what linkers make of its values.
pub struct Rule {
    pub field: &'static str,
    reader: Reader,
    /// Whether two different values may meet in a link. It is tried in both orders.
    tolerates: fn(u64, u64) -> bool,
    /// A value that lld refuses even alone, although GNU ld takes it.
    unsupported: Option<u64>,
    /// What becomes of a link whose objects disagree.
    pub effect: &'static str,
    /// The compiler options that choose it.
    pub options: &'static str,
    levers: Option<cause::Levers>,
}

enum Reader {
    /// The field of `e_flags` that has the rule's name.
    Flag,
    /// The same, in an object that has an executable section.
    FlagOfCode,
    /// A build attribute, if it is stated.
    Tag(u64),
    /// A build attribute or its default, in an object that has any attributes.
    TagOrDefault(u64),
    Other(fn(&Object, &Header) -> Option<Setting>),
}

/// An object's value for one rule.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    number: u64,
    pub text: String,
}

/// The rules for the object's machine, after those for all machines.
pub fn rules(object: &Object) -> impl Iterator<Item = &'static Rule> + use<> {
    let own = object.header.as_ref().map(machines::rules).unwrap_or_default();
    [&machines::MACHINE].into_iter().chain(machines::FORMAT).chain(own)
}

impl Rule {
    /// A field of `e_flags` whose values must be equal.
    const fn new(field: &'static str, options: &'static str) -> Self {
        Self {
            field,
            reader: Reader::Flag,
            tolerates: |_, _| false,
            unsupported: None,
            effect: "Linkers refuse that.",
            options,
            levers: None,
        }
    }

    /// Nothing for an object that makes no claim, and so suits any other.
    pub fn read(&self, object: &Object) -> Option<Setting> {
        let header = object.header.as_ref()?;
        match self.reader {
            Reader::Flag => flag(header, self.field),
            Reader::FlagOfCode => flag(header, self.field).filter(|_| object.has_code()),
            Reader::Tag(tag) => stated_tag(object, tag),
            Reader::TagOrDefault(tag) => tag_or_default(object, tag),
            Reader::Other(read) => read(object, header),
        }
    }

    pub fn agree(&self, a: &Setting, b: &Setting) -> bool {
        a.number == b.number || (self.tolerates)(a.number, b.number) || (self.tolerates)(b.number, a.number)
    }

    pub fn lld_lacks(&self, setting: &Setting) -> bool {
        self.unsupported == Some(setting.number)
    }
}

impl Setting {
    fn new(number: impl Into<u64>, text: impl Into<String>) -> Self {
        Self { number: number.into(), text: text.into() }
    }
}

fn flag(header: &Header, name: &str) -> Option<Setting> {
    let field = flags::fields(header).into_iter().find(|field| field.name == name)?;
    Some(Setting::new(field.value, field.meaning))
}

fn stated_tag(object: &Object, tag: u64) -> Option<Setting> {
    describe_tag(object, object.attribute(tag)?)
}

fn tag_or_default(object: &Object, tag: u64) -> Option<Setting> {
    let default = attributes::Attribute { tag, number: Some(0), text: None };
    describe_tag(object, object.attribute(tag).or((!object.attributes.is_empty()).then_some(&default))?)
}

fn describe_tag(object: &Object, attribute: &attributes::Attribute) -> Option<Setting> {
    let header = object.header.as_ref()?;
    let vendor = attributes::vendors().iter().find(|vendor| vendor.covers(header))?;
    Some(Setting::new(attribute.number?, vendor.meaning(attribute)))
}

/// `c` and `zicsr` among those of `rv32i2p1_c2p0_zicsr2p0`.
fn riscv_extensions(isa: &str) -> impl Iterator<Item = &str> {
    fn without_digits(text: &str) -> &str {
        text.trim_end_matches(|c: char| c.is_ascii_digit())
    }
    isa.split(['_', ',']).map(|part| without_digits(part).strip_suffix('p').map_or(part, without_digits))
}
