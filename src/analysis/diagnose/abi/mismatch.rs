//! Objects that cannot be linked with each other, or by one of the linkers.

use std::collections::HashMap;

use itertools::Itertools;

use super::{NAME_LIMIT, header_line, inputs, subject};
use crate::base::text;
use crate::elf::abi::link::Link;
use crate::elf::abi::linker::{Harm, Reaction};
use crate::elf::abi::mismatch::{Mismatch, Side};
use crate::model::code::Code;
use crate::model::finding::{Finding, Place, Severity};
use crate::model::object::Object;
use crate::model::object::abi::Linker;

pub fn mismatches(link: &Link<'_>, objects: &[Object]) -> Vec<Finding> {
    link.mismatches.iter().map(|mismatch| Report { mismatch, link, objects }.finding()).collect()
}

struct Report<'a> {
    mismatch: &'a Mismatch,
    link: &'a Link<'a>,
    objects: &'a [Object],
}

impl Report<'_> {
    fn finding(&self) -> Finding {
        let (Mismatch { rule, sides, .. }, objects) = (self.mismatch, self.objects);
        let field = rule.field;
        let claim = |side: &Side| {
            let causes = side
                .objects
                .iter()
                .map(|&i| rule.cause(&objects[i]).map(|cause| cause.text))
                .unique()
                .collect_vec();
            let cause = match &causes[..] {
                [Some(cause)] => format!(" (from {cause})"),
                _ => String::new(),
            };
            format!("{} \"{}\"{cause}", subject(&self.names(&side.objects), "has", "have"), side.setting.text)
        };
        let claims = sides.iter().map(claim).collect::<Vec<_>>().join("; ");
        let opening = if self.mismatch.is_tie() {
            format!("The objects of one link disagree in their {field}")
        } else {
            let odd = self.names(&self.mismatch.odd().collect::<Vec<_>>());
            format!("{} out in {field}", subject(&odd, "is the odd one", "are the odd ones"))
        };
        let line = |side: &Side, object: &Object| {
            let cause = rule.cause(object).map(|cause| format!(", from {}", cause.text)).unwrap_or_default();
            format!("{}; {field}: {}{cause}", header_line(object), side.setting.text)
        };
        let evidence = sides
            .iter()
            .flat_map(|side| side.objects.iter().take(NAME_LIMIT).map(|&i| line(side, &objects[i])));
        let message = format!("{opening}: {claims}. {}", self.consequences().join(" "));
        Finding::new(Code::AbiMismatch, self.mismatch.severity, message, self.fix())
            .with_evidence(evidence)
            .at(Place::Object(sides[0].objects[0]))
    }

    /// An archive stands for its members if all of them are meant.
    fn names(&self, indices: &[usize]) -> Vec<&str> {
        let members_in = |indices: &[usize]| {
            let mut counts = HashMap::<&str, usize>::new();
            let judged = indices.iter().map(|&index| &self.objects[index]).filter(|it| it.header.is_some());
            judged
                .filter_map(|it| it.archive.as_deref())
                .for_each(|name| *counts.entry(name).or_default() += 1);
            counts
        };
        let (meant, all) = (members_in(indices), members_in(&self.link.members));
        let (mut names, mut archives) = (Vec::new(), Vec::new());
        for object in indices.iter().map(|&index| &self.objects[index]) {
            match object.archive.as_deref().filter(|name| meant[name] > 1 && meant[name] == all[name]) {
                Some(archive) if archives.contains(&archive) => {}
                Some(archive) => {
                    archives.push(archive);
                    names.push(archive);
                }
                None => names.extend(inputs(object)),
            }
        }
        names
    }

    fn linkers_that(&self, reaction: Reaction) -> Vec<&'static str> {
        // One that lets this field pass may refuse the link for another.
        let holds = |linker| {
            reaction != Reaction::Links || self.link.predicted(linker, self.objects) != Reaction::Refuses
        };
        let linkers =
            Linker::ALL.into_iter().filter(|&it| self.mismatch.reaction(it) == reaction && holds(it));
        linkers.map(Linker::name).collect()
    }

    /// What the linkers do, and what becomes of the program.
    fn consequences(&self) -> Vec<String> {
        let (mismatch, mut sentences) = (self.mismatch, Vec::new());
        if let Some(result) = self.link.result.filter(|result| result.succeeded) {
            sentences.push(match result.linker {
                Some(linker) if mismatch.reaction(linker) == Reaction::Warns => {
                    format!("{} linked them, and warns of that.", linker.name())
                }
                linker => format!("{} linked them.", linker.map_or("The linker", Linker::name)),
            });
        } else {
            let is_member = |index: usize| self.objects[index].archive.is_some();
            let is_lazy = self.link.result.is_none() && mismatch.odd().all(is_member);
            let when = if is_lazy { " once the link takes such a member" } else { "" };
            let mut say = |reaction, singular, plural, rest: &str| {
                let linkers = self.linkers_that(reaction);
                sentences.extend(
                    (!linkers.is_empty()).then(|| format!("{} {rest}.", subject(&linkers, singular, plural))),
                );
            };
            say(Reaction::Refuses, "refuses", "refuse", &format!("that{when}"));
            say(Reaction::Warns, "warns", "warn", &format!("of that{when}"));
            if mismatch.harm > Harm::None {
                say(Reaction::Links, "links", "link", "them all the same");
            }
            let first = mismatch.minded_as_first.map(|index| &self.objects[index].name);
            sentences.extend(first.map(|name| format!("GNU ld minds {name} only because it comes first.")));
        }
        let has_effect = mismatch.harm > Harm::None && !mismatch.rule.effect.is_empty();
        sentences.extend(has_effect.then(|| mismatch.rule.effect.into()));
        sentences
    }

    fn fix(&self) -> String {
        let Mismatch { rule, sides, harm, .. } = self.mismatch;
        let first = |side: &Side| &self.objects[side.objects[0]];
        if first(&sides[0]).is_empty_module() {
            return super::lto::empty_object_fix(first(self.mismatch.rival_of(&sides[0])));
        }
        let order = |side: &Side| {
            let (rival, names) = (self.mismatch.rival_of(side), self.names(&side.objects));
            let names = text::list_some(&names, NAME_LIMIT);
            let flag = rule.flag(first(side), first(rival), &rival.setting);
            let flag =
                flag.unwrap_or_else(|| format!("the {} that gives \"{}\"", rule.options, rival.setting.text));
            match side.objects.iter().any(|&index| self.objects[index].has_code()) {
                true => format!("build {names} with {flag}"),
                false => {
                    format!("make {names} from an assembly file that has the data in .incbin, with {flag}")
                }
            }
        };
        let orders: Vec<String> =
            sides.iter().filter(|side| side.is_odd).take(NAME_LIMIT).map(order).collect();
        let mut fix = match self.mismatch.is_tie() {
            true => format!("Decide which is right: {}.", orders.join(", or ")),
            false => format!("{}.", orders.join(", and ")),
        };
        fix[..1].make_ascii_uppercase();
        if let (Some(index), Harm::None) = (self.mismatch.minded_as_first, harm) {
            fix += &format!(" For GNU ld it is enough to name {} last.", self.objects[index].name);
        }
        if let ([linker], Harm::None) = (&self.linkers_that(Reaction::Links)[..], harm) {
            fix += &format!(" Or link with {linker}.");
        }
        fix
    }
}

/// Objects that agree with each other, in an ABI that a linker lacks.
pub fn unsupported(link: &Link<'_>, objects: &[Object]) -> Vec<Finding> {
    if link.members.len() < 2 {
        return Vec::new();
    }
    let mut findings = Vec::new();
    // A linker that refuses a mismatch has its finding already.
    let has_refused =
        |&linker: &Linker| link.mismatches.iter().any(|it| it.reaction(linker) == Reaction::Refuses);
    for linker in Linker::ALL.into_iter().filter(|linker| !has_refused(linker)) {
        let mut found = link.unsupported(linker, objects);
        // A linker that warns says so itself, and one that linked them has not refused.
        found.retain(|it| match link.result {
            Some(result) if result.linker != Some(linker) => false,
            Some(result) if result.succeeded => it.reaction == Reaction::Links,
            _ => it.reaction != Reaction::Warns,
        });
        for (field, value) in found.iter().map(|it| (it.rule.field, &it.setting.text)).unique() {
            let alike = found.iter().filter(|it| (it.rule.field, &it.setting.text) == (field, value));
            let indices: Vec<usize> = alike.map(|it| it.object).collect();
            let names: Vec<&str> = indices.iter().flat_map(|&index| inputs(&objects[index])).collect();
            let name = if linker == Linker::GnuLd { "GNU ld 2.40" } else { linker.name() };
            let subject = subject(&names, "has", "have");
            let message = format!("{subject} the {field} \"{value}\", which {name} does not support.");
            let other = linker.other();
            let fix = match link.predicted(other, objects) {
                Reaction::Refuses => format!("Mend what {} refuses, and link with it.", other.name()),
                _ => format!("Link with {}.", other.name()),
            };
            findings.push(
                Finding::new(Code::AbiUnsupported, Severity::Note, message, fix)
                    .at(Place::Object(indices[0])),
            );
        }
    }
    findings
}
