//! The ABI of objects: the fields that bear on it, why each is as it is, and which objects may be linked.

mod aarch64;
mod arm;
pub mod cause;
mod coverage;
pub mod link;
pub mod linker;
mod machines;
mod mips;
pub mod mismatch;
mod riscv;

use super::{attributes, flags};
use crate::model::object::abi::{Attribute, Linker};
use crate::model::object::{Header, Object};
use linker::{Check, Harm};

/// One field that bears on the ABI, and what linkers make of its values.
pub struct Rule {
    pub field: &'static str,
    reader: Reader,
    /// Whether two different values work together, in every linker. It is tried in both orders.
    tolerates: fn(u64, u64) -> bool,
    /// What a linker makes of the value so far and the next, where a third value can reconcile two.
    merge: Option<fn(u64, u64) -> Option<u64>>,
    lld: Check,
    gnu: Check,
    harm: Harm,
    /// What goes wrong in the program. Empty if nothing does.
    pub effect: &'static str,
    /// The compiler options that choose it.
    pub options: &'static str,
    /// Those options with their values.
    flag: fn(&Rebuild<'_>) -> Option<String>,
    controls: Option<cause::Controls>,
}

/// An object that is to be built again, so that it has the model's value.
struct Rebuild<'a> {
    odd: &'a Object,
    model: &'a Object,
    wanted: &'a Setting,
}

impl Rebuild<'_> {
    /// The flag for the wanted number.
    fn pick(&self, flags: &[(u64, &'static str)]) -> Option<String> {
        super::name_in(flags, self.wanted.number).map(String::from)
    }

    /// An option that takes the wanted value's own name.
    fn named(&self, option: &str) -> Option<String> {
        let is_name = self.wanted.text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        is_name.then(|| format!("{option}={}", self.wanted.text))
    }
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
    /// A value for each object of a link, which depends on what the others have.
    Together(fn(&[&Object]) -> Vec<Option<Setting>>),
}

/// An object's value for one rule.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    number: u64,
    pub text: String,
    /// Whether it is a flag that is not set.
    is_off: bool,
}

/// The rules for the object's machine, after those for all machines.
pub fn rules(object: &Object) -> impl Iterator<Item = &'static Rule> + use<> {
    let own = object.header.as_ref().map_or(&[][..], |header| machines::of(header).rules);
    [&machines::MACHINE].into_iter().chain(machines::FORMAT).chain(own)
}

impl Rule {
    /// A field of `e_flags` whose values both linkers want equal.
    const fn new(field: &'static str, options: &'static str) -> Self {
        Self {
            field,
            reader: Reader::Flag,
            tolerates: |_, _| false,
            merge: None,
            lld: Check::REFUSES,
            gnu: Check::REFUSES,
            harm: Harm::Possible,
            effect: "",
            options,
            flag: |_| None,
            controls: None,
        }
    }

    /// A field whose values all link, but whose cause is worth showing.
    const fn harmless(field: &'static str, options: &'static str, controls: cause::Controls) -> Self {
        Self { tolerates: |_, _| true, controls: Some(controls), ..Self::new(field, options) }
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
            Reader::Together(_) => None,
        }
    }

    fn read_all(&self, objects: &[&Object]) -> Vec<Option<Setting>> {
        match self.reader {
            Reader::Together(read) => read(objects),
            _ => objects.iter().map(|object| self.read(object)).collect(),
        }
    }

    fn check(&self, linker: Linker) -> &Check {
        match linker {
            Linker::Lld => &self.lld,
            Linker::GnuLd => &self.gnu,
        }
    }

    /// The compiler flags that give `odd` the value `wanted`, which `model` has.
    pub fn flag(&self, odd: &Object, model: &Object, wanted: &Setting) -> Option<String> {
        (self.flag)(&Rebuild { odd, model, wanted })
    }

    pub fn agree(&self, a: &Setting, b: &Setting) -> bool {
        a.number == b.number || (self.tolerates)(a.number, b.number) || (self.tolerates)(b.number, a.number)
    }
}

impl Setting {
    fn new(number: impl Into<u64>, text: impl Into<String>) -> Self {
        Self { number: number.into(), text: text.into(), is_off: false }
    }
}

fn flag(header: &Header, name: &str) -> Option<Setting> {
    let field = flags::fields(header).into_iter().find(|field| field.name == name)?;
    Some(Setting { is_off: field.is_off, ..Setting::new(field.value, field.meaning) })
}

fn stated_tag(object: &Object, tag: u64) -> Option<Setting> {
    describe_tag(object, object.attribute(tag)?)
}

fn tag_or_default(object: &Object, tag: u64) -> Option<Setting> {
    let default = Attribute { tag, number: Some(0), text: None };
    describe_tag(object, object.attribute(tag).or((!object.attributes.is_empty()).then_some(&default))?)
}

fn describe_tag(object: &Object, attribute: &Attribute) -> Option<Setting> {
    let header = object.header.as_ref()?;
    let vendor = attributes::vendors().iter().find(|vendor| vendor.covers(header))?;
    Some(Setting::new(attribute.number?, vendor.meaning(attribute)))
}

/// `f` in `ilp32f`.
fn abi_suffix(name: &str) -> Option<&str> {
    name.strip_prefix("ilp32").or(name.strip_prefix("lp64"))
}

/// The name of a RISC-V or LoongArch ABI, up to its suffix.
fn abi_stem(header: &Header) -> &'static str {
    if header.class == 32 { "ilp32" } else { "lp64" }
}

/// What `-mabi` calls the ABI of a RISC-V or LoongArch object.
pub fn abi_name(object: &Object) -> Option<String> {
    let header = object.header.as_ref()?;
    let suffix = match header.machine() {
        object::elf::EM_RISCV if header.flags & 8 != 0 => "e",
        object::elf::EM_RISCV => ["", "f", "d", "q"][header.flags as usize >> 1 & 3],
        object::elf::EM_LOONGARCH => super::name_in(&[(1, "s"), (2, "f"), (3, "d")], header.flags & 7)?,
        _ => return None,
    };
    Some(format!("{}{suffix}", abi_stem(header)))
}
