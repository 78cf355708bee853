//! Which objects are meant for one link, and which of them do not fit it.

use itertools::Itertools;
use serde::Serialize;

use super::linker::Reaction;
use super::mismatch::{self, Mismatch};
use super::{Rule, Setting, coverage, machines, rules};
use crate::model::finding::Severity;
use crate::model::object::Object;
use crate::model::object::abi::{LinkResult, Linker};

pub struct Link<'a> {
    /// Its first object, whose target, LTO mode and driver are the link's.
    pub first: &'a Object,
    /// Indices of its objects, those without a header too.
    pub members: Vec<usize>,
    pub mismatches: Vec<Mismatch>,
    /// How it ended, if a recorded command ran it.
    pub result: Option<LinkResult>,
    /// What the rules leave out, in sentences.
    pub not_covered: Vec<String>,
}

/// An object's value that a linker does not support.
pub struct Unsupported {
    pub object: usize,
    pub rule: &'static Rule,
    pub setting: Setting,
    pub reaction: Reaction,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Compatible,
    /// No rule is broken, but something that may matter has no rule.
    Unchecked,
    /// It links, but a linker warns or the program may be wrong.
    Doubtful,
    Incompatible,
}

impl Link<'_> {
    pub fn verdict(&self) -> Verdict {
        match self.mismatches.iter().map(|mismatch| mismatch.severity).max() {
            Some(Severity::Error) => Verdict::Incompatible,
            Some(_) => Verdict::Doubtful,
            None if self.not_covered.is_empty() => Verdict::Compatible,
            None => Verdict::Unchecked,
        }
    }

    pub fn unsupported(&self, linker: Linker, objects: &[Object]) -> Vec<Unsupported> {
        let members = || self.members.iter().map(|&index| (index, &objects[index]));
        let merges = members().filter(|(_, it)| !it.is_shared() && !it.attributes.is_empty()).count() > 1;
        let of_object = |(index, object)| {
            rules(object).filter_map(move |rule| {
                let check = rule.check(linker);
                let is_met = (check.sees)(object) && (merges || !check.lacks_in_merge);
                let setting = rule.read(object).filter(|_| is_met)?;
                Some(Unsupported { object: index, rule, reaction: (check.lacks)(setting.number)?, setting })
            })
        };
        members().flat_map(of_object).collect()
    }

    /// The worst that the rules say of this linker, however a recorded link ended.
    pub fn predicted(&self, linker: Linker, objects: &[Object]) -> Reaction {
        let found = self.mismatches.iter().map(|mismatch| mismatch.reaction(linker));
        found.chain(self.unsupported(linker, objects).iter().map(|it| it.reaction)).max().unwrap_or_default()
    }

    /// What this linker does about the objects' ABIs. Of a recorded link, only its own linker is judged.
    pub fn reaction(&self, linker: Linker, objects: &[Object]) -> Reaction {
        let worst = self.predicted(linker, objects);
        let mut headers = self.members.iter().filter_map(|&index| objects[index].header.as_ref());
        let is_known = self.not_covered.is_empty()
            && headers.all(|header| machines::of(header).linkers.contains(&linker));
        match self.result {
            Some(result) if result.linker != Some(linker) => Reaction::Unchecked,
            Some(result) if result.succeeded && worst != Reaction::Warns => Reaction::Links,
            Some(result) if result.succeeded => worst,
            None if is_known => worst,
            _ => worst.max(Reaction::Unchecked),
        }
    }
}

/// What the verdicts of all these links leave out.
pub fn not_covered(links: &[Link<'_>]) -> Vec<String> {
    links.iter().flat_map(|link| link.not_covered.clone()).unique().collect_vec()
}

/// Each trace that objects were taken from keeps its own links.
pub fn links(objects: &[Object]) -> Vec<Link<'_>> {
    let all: Vec<usize> = (0..objects.len()).collect();
    let traces = all.chunk_by(|&a, &b| objects[a].trace == objects[b].trace);
    traces.flat_map(|indices| links_among(objects, indices)).collect()
}

/// Objects that the user brought join each compiled link if all are for one target. Else they are a
/// link of their own.
fn links_among<'a>(objects: &'a [Object], indices: &[usize]) -> Vec<Link<'a>> {
    let (brought, compiled): (Vec<usize>, Vec<usize>) =
        indices.iter().partition(|&&index| objects[index].is_brought());
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for &index in &compiled {
        match groups.iter_mut().find(|group| objects[group[0]].shares_link_with(&objects[index])) {
            Some(group) => group.push(index),
            None => groups.push(vec![index]),
        }
    }
    let has_one_target = groups.iter().all(|group| objects[group[0]].target == objects[compiled[0]].target);
    if has_one_target && !groups.is_empty() {
        groups.iter_mut().for_each(|group| group.extend(&brought));
    } else if !brought.is_empty() {
        groups.push(brought);
    }
    let link = |members: Vec<usize>| {
        // Beside other objects, those of a recorded link are no longer that link.
        let result = objects[members[0]].link.filter(|_| members.iter().all(|&i| objects[i].link.is_some()));
        Link {
            first: &objects[members[0]],
            mismatches: mismatch::all(objects, &members, result),
            not_covered: coverage::gaps(&members.iter().map(|&index| &objects[index]).collect::<Vec<_>>()),
            result,
            members,
        }
    };
    groups.into_iter().map(link).collect()
}
