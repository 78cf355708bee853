//! Objects and their ELF headers. An [`Object`] holds raw facts, which the other modules decode.

pub mod abi;
mod attributes;
pub mod code;
pub mod extraction;
mod files;
pub mod flags;
mod header;
mod mips;
mod pauth;
mod read;
pub mod script;
pub mod table;

use crate::model::object::Object;
use crate::model::object::abi::Attribute;
pub use files::{Entry, find_library, indexed_symbols, read_file, read_input};

impl Object {
    pub fn read(name: String, target: Option<String>, bytes: &[u8]) -> Self {
        match read::parse(bytes) {
            Ok(object) => Self { name, target, ..object },
            Err(reason) => Self::failed(name, target, reason.to_string()),
        }
    }

    pub fn failed(name: String, target: Option<String>, error: String) -> Self {
        // llc's two ways to say this, neither of them plain.
        let signs = ["createMCCodeEmitter failed", "does not support generation of this file type"];
        let error = match signs.iter().any(|sign| error.contains(sign)) {
            true => format!("LLVM writes only assembly for this target, and no objects (llc: {error})"),
            false => error,
        };
        Self { name, target, error: Some(error), ..Self::default() }
    }

    /// What tells it from other objects, and where it is from: its target and input, or its file's
    /// name and its archive or folder.
    pub fn title(&self) -> (&str, &str) {
        let name = self.name.as_str();
        if let Some(target) = &self.target {
            return (target, name);
        }
        let member = name.strip_suffix(')').and_then(|name| name.rsplit_once('('));
        let (container, file) = member.or(name.rsplit_once('/')).unwrap_or(("", name));
        (file, container)
    }

    /// The size of its executable sections. Absent without a header.
    pub fn code_bytes(&self) -> Option<u64> {
        let code = self.sections.iter().filter(|section| section.executable);
        self.header.as_ref().map(|_| code.fold(0, |sum: u64, section| sum.saturating_add(section.size)))
    }

    /// The sizes of the functions that it defines. Absent without a header.
    pub fn function_bytes(&self) -> Option<u64> {
        let is_function = |info: u8| info & 0xf == object::elf::STT_FUNC.0;
        let functions = self.symbols.iter().filter(|symbol| symbol.defined && is_function(symbol.info));
        self.header.as_ref().map(|_| functions.fold(0, |sum: u64, symbol| sum.saturating_add(symbol.size)))
    }

    /// `thin LTO, lld`, or `no LTO`.
    pub fn build_name(&self) -> String {
        match self.lto.zip(self.driver) {
            Some((mode, driver)) => format!("{} LTO, {}", mode.name(), driver.name()),
            None => "no LTO".into(),
        }
    }

    /// Whether the user brought it, so that passlens did not compile it.
    pub fn is_brought(&self) -> bool {
        self.target.is_none() && self.provenance.is_none() && self.lto.is_none() && self.llvm.is_none()
    }

    /// Whether it is the object of a combined module that no input went into.
    pub fn is_empty_module(&self) -> bool {
        self.provenance.as_ref().is_some_and(|made| made.modules.is_empty())
    }

    /// For two compiled objects.
    fn shares_link_with(&self, other: &Self) -> bool {
        self.shares_recording_with(other)
            && (&self.target, self.lto, self.driver) == (&other.target, other.lto, other.driver)
    }

    /// Whether both come from one LLVM and one trace.
    pub fn shares_recording_with(&self, other: &Self) -> bool {
        (&self.llvm, &self.trace) == (&other.llvm, &other.trace)
    }

    /// As linkers see it: an empty executable section counts.
    pub fn has_code(&self) -> bool {
        self.sections.iter().any(|section| section.executable)
    }

    fn has_instructions(&self) -> bool {
        self.sections.iter().any(|section| section.executable && section.size > 0)
    }

    /// Whether a section may hold GNU attributes or a PAuth ABI.
    fn has_properties(&self) -> bool {
        let is_aarch64 = self.header.as_ref().is_some_and(|it| it.machine() == object::elf::EM_AARCH64);
        self.sections.iter().any(|section| match section.name.as_str() {
            ".note.gnu.property" | ".ARM.attributes" => is_aarch64,
            name => name == ".gnu.attributes",
        })
    }

    pub fn is_shared(&self) -> bool {
        self.header.as_ref().is_some_and(|header| header.file_type == object::elf::ET_DYN.0)
    }

    /// The archive that holds it, or itself if it is a shared library.
    pub fn library(&self) -> Option<&str> {
        self.archive.as_deref().or(self.is_shared().then_some(&self.name))
    }

    fn attribute(&self, tag: u64) -> Option<&Attribute> {
        self.attributes.iter().rfind(|attribute| attribute.tag == tag)
    }

    /// What `e_flags` says, in llvm-readelf's words where it has some.
    pub fn flag_names(&self) -> Vec<String> {
        self.header.as_ref().map(flags::names).unwrap_or_default()
    }
}

/// The name of `value` in a list of values and names.
fn name_in<T: PartialEq>(names: &[(T, &'static str)], value: T) -> Option<&'static str> {
    names.iter().find(|(known, _)| *known == value).map(|(_, name)| *name)
}
