//! Objects that cannot be linked with each other, or with lld.

use super::{NAME_LIMIT, header_line, inputs, subject};
use crate::diagnose::{Finding, Place, Severity};
use crate::elf::Object;
use crate::elf::abi::link::{Link, Mismatch, Side};
use crate::elf::abi::{Rule, rules};
use crate::lists::distinct;
use crate::text;

pub fn mismatches(link: &Link<'_>, objects: &[Object]) -> Vec<Finding> {
    link.mismatches.iter().map(|mismatch| finding(mismatch, objects)).collect()
}

fn finding(mismatch: &Mismatch, objects: &[Object]) -> Finding {
    let Mismatch { rule, sides } = mismatch;
    let names =
        |side: &Side| -> Vec<&str> { side.objects.iter().flat_map(|&i| inputs(&objects[i])).collect() };
    let claim = |side: &Side| {
        let causes = distinct(side.objects.iter().map(|&i| rule.cause(&objects[i]).map(|cause| cause.text)));
        let cause = match &causes[..] {
            [Some(cause)] => format!(" (from {cause})"),
            _ => String::new(),
        };
        format!("{} \"{}\"{cause}", subject(&names(side), "has", "have"), side.value)
    };
    let claims = sides.iter().map(claim).collect::<Vec<_>>().join("; ");
    let odd: Vec<&str> = sides.iter().filter(|side| side.is_odd).flat_map(names).collect();
    let (field, options) = (rule.field, rule.options);
    let (opening, fix) = if mismatch.is_tie() {
        (
            format!("The objects of one link disagree in their {field}"),
            format!("Decide which is right, and build all of them with the same {options}."),
        )
    } else {
        (
            format!("{} out in {field}", subject(&odd, "is the odd one", "are the odd ones")),
            format!("Build {} with the same {options} as the others.", text::list_some(&odd, NAME_LIMIT)),
        )
    };
    let first = sides[0].objects[0];
    let fix = if objects[first].is_empty_module() { super::lto::EMPTY_OBJECT_FIX.into() } else { fix };
    let line = |side: &Side, object: &Object| {
        let cause = rule.cause(object).map(|cause| format!(", from {}", cause.text)).unwrap_or_default();
        format!("{}; {field}: {}{cause}", header_line(object), side.value)
    };
    let evidence =
        sides.iter().flat_map(|side| side.objects.iter().take(NAME_LIMIT).map(|&i| line(side, &objects[i])));
    Finding::new("abi-mismatch", Severity::Error, format!("{opening}: {claims}. {}", rule.effect), fix)
        .with_evidence(evidence)
        .at(Place::Object(first))
}

/// Objects that agree with each other, in an ABI that lld lacks.
pub fn unsupported(link: &Link<'_>, objects: &[Object]) -> Vec<Finding> {
    let Some(first) = link.members.iter().map(|&i| &objects[i]).find(|object| object.header.is_some()) else {
        return Vec::new();
    };
    if link.members.len() < 2 || !link.mismatches.is_empty() {
        return Vec::new();
    }
    let of_rule = |rule: &Rule| {
        let lacking =
            |&index: &usize| Some((index, rule.read(&objects[index]).filter(|s| rule.lld_lacks(s))?));
        let found: Vec<_> = link.members.iter().filter_map(lacking).collect();
        let (index, setting) = found.first()?;
        let names: Vec<&str> = found.iter().flat_map(|(index, _)| inputs(&objects[*index])).collect();
        let subject = subject(&names, "has", "have");
        let message =
            format!("{subject} the {} \"{}\", which lld does not support.", rule.field, setting.text);
        Some(
            Finding::new("abi-unsupported", Severity::Note, message, "Link with GNU ld.")
                .at(Place::Object(*index)),
        )
    };
    rules(first).filter_map(of_rule).collect()
}
