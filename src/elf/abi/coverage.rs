//! What a link has that no rule judges. Such a link is not called compatible.

use std::collections::{BTreeMap, BTreeSet};

use object::elf;

use super::{arm, machines, riscv};
use crate::base::text;
use crate::elf::attributes;
use crate::model::object::abi::Attribute;
use crate::model::object::{Header, Object};

const NAME_LIMIT: usize = 3;
/// Values of OS/ABI from here on belong to the machine, and change its ABI.
const FIRST_MACHINE_OSABI: u8 = 64;

pub(super) fn gaps(members: &[&Object]) -> Vec<String> {
    let members: Vec<&Object> = members.iter().copied().filter(|object| !object.inert).collect();
    if members.len() < 2 && members.iter().all(|object| object.lto.is_none() || object.header.is_some()) {
        return Vec::new();
    }
    let mut by_reason = BTreeMap::<String, Vec<&str>>::new();
    let mut by_machine = BTreeMap::<u16, Vec<(&Object, &Header)>>::new();
    let has_pauth = members.iter().any(|object| object.pauth.is_some());
    for object in members {
        if let Some(reason) = unjudged(object, has_pauth) {
            by_reason.entry(reason).or_default().push(&object.name);
        }
        if let Some(header) = &object.header {
            by_machine.entry(machines::family(header)).or_default().push((object, header));
        }
    }
    let alone =
        by_reason.iter().map(|(reason, names)| format!("{reason}: {}.", text::list_some(names, NAME_LIMIT)));
    alone.chain(by_machine.values().flat_map(|group| differences(group))).collect()
}

/// Why one object cannot be judged in full. Its name follows.
fn unjudged(object: &Object, link_has_pauth: bool) -> Option<String> {
    let Some(header) = &object.header else {
        return Some("Files without an ELF header are not judged".into());
    };
    let vendor = attributes::vendors().iter().find(|vendor| vendor.covers(header));
    let is_arm = header.machine() == elf::EM_ARM;
    // Tag_compatibility ties an object to one toolchain, and Tag_also_compatible_with widens its architecture.
    let has_no_rule = |attribute: &&Attribute| match attribute.tag {
        32 if is_arm => attribute.number != Some(0),
        65 if is_arm => true,
        tag => vendor.is_some_and(|vendor| !vendor.knows(tag)),
    };
    let is_read = |name: &str| match name {
        ".gnu.attributes" => true,
        _ => vendor.is_some() || header.machine() == elf::EM_AARCH64,
    };
    let mut sections = object.sections.iter().map(|section| section.name.as_str());
    let reason = if !object.damage.is_empty() {
        "Damaged attributes are not judged".into()
    } else if ![elf::ET_REL.0, elf::ET_DYN.0].contains(&header.file_type) {
        "Only objects and libraries can be linked, so other files are merely compared".into()
    } else if object.has_properties() && !object.properties_read {
        "The trace is too old to hold GNU attributes or a PAuth ABI".into()
    } else if let Some(attribute) = object.attributes.iter().find(has_no_rule) {
        format!("Build attribute {} has no rule", attribute.tag)
    } else if let Some(name) = object.unread.first() {
        format!("The required attributes {name} are not read")
    } else if let Some(name) = sections.find(|name| name.ends_with(".attributes") && !is_read(name)) {
        format!("The section {name} is not read")
    } else if header.machine() == elf::EM_RISCV && !riscv::has_normal_isa(object) {
        "A Tag_RISCV_arch that does not give each extension with its version is not judged".into()
    } else if is_arm && arm::lacks_static_base(object) {
        "SB-relative data in an object that does not use R9 as SB is not judged".into()
    } else if header.machine() == elf::EM_MIPS && object.mips_abi.is_none() && object.has_instructions() {
        "The FP ABI of code without .MIPS.abiflags is not judged".into()
    } else if link_has_pauth && object.pauth.is_none() && object.has_instructions() {
        "Linkers take code that states no PAuth ABI, but whether it suits signed pointers is not known".into()
    } else {
        return None;
    };
    Some(reason)
}

/// What differs among one machine's objects and has no rule.
fn differences(group: &[(&Object, &Header)]) -> Vec<String> {
    let first = group[0].1;
    let (name, machine) = (first.machine_name().text(), machines::of(first));
    let mut gaps = Vec::new();
    if group.len() > 1 && machine.linkers.is_empty() {
        gaps.push(format!("The checks that linkers make for {name} objects are not known."));
    }
    let with_code = || group.iter().filter(|(object, _)| object.has_code() || first.machine() != elf::EM_ARM);
    let unknown = with_code().map(|(_, header)| header.flags & !machines::of(header).known_flags);
    let (some, every) = unknown.fold((0, u32::MAX), |(some, every), flags| (some | flags, every & flags));
    if some & !every != 0 {
        gaps.push(format!(
            "The {name} objects differ in bits of e_flags that have no rule: {:#x}.",
            some & !every
        ));
    }
    let systems: BTreeSet<u8> = with_code().map(|(_, header)| header.osabi).collect();
    if systems.len() > 1 && systems.last() >= Some(&FIRST_MACHINE_OSABI) {
        gaps.push(format!("The {name} objects differ in an OS/ABI that has no rule."));
    }
    let mut values = BTreeMap::<u64, BTreeSet<_>>::new();
    for attribute in group.iter().flat_map(|(object, _)| &object.gnu_attributes) {
        values.entry(attribute.tag).or_default().insert((attribute.number, &attribute.text));
    }
    values.retain(|tag, values| values.len() > 1 && !machine.known_gnu_tags.contains(tag));
    gaps.extend(
        values
            .keys()
            .map(|tag| format!("The {name} objects differ in GNU attribute {tag}, which has no rule.")),
    );
    gaps
}
