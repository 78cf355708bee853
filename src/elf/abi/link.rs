//! Which objects are meant for one link, and which of them do not fit it.

use std::collections::BTreeMap;

use super::{Rule, Setting, machines, rules};
use crate::elf::Object;

pub struct Link<'a> {
    /// Its first object, whose target, LTO mode and driver are the link's.
    pub first: &'a Object,
    /// Indices of its objects, those without a header too.
    pub members: Vec<usize>,
    pub mismatches: Vec<Mismatch>,
}

/// One field in which a link's objects disagree.
pub struct Mismatch {
    pub rule: &'static Rule,
    /// The odd ones first.
    pub sides: Vec<Side>,
}

/// The objects that have one value.
pub struct Side {
    pub value: String,
    pub objects: Vec<usize>,
    /// Whether it disagrees with a side that holds at least as many inputs.
    pub is_odd: bool,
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
    let link = |members: Vec<usize>| Link {
        first: &objects[members[0]],
        mismatches: mismatches(objects, &members),
        members,
    };
    groups.into_iter().map(link).collect()
}

/// All other fields are compared only within one machine.
fn mismatches(objects: &[Object], members: &[usize]) -> Vec<Mismatch> {
    let mut by_machine = BTreeMap::<u16, Vec<usize>>::new();
    for &index in members {
        if let Some(header) = &objects[index].header {
            by_machine.entry(machines::family(header)).or_default().push(index);
        }
    }
    let within = by_machine.values().flat_map(|group| {
        rules(&objects[group[0]]).skip(1).filter_map(move |rule| judge(rule, objects, group))
    });
    judge(&machines::MACHINE, objects, members).into_iter().chain(within).collect()
}

fn judge(rule: &'static Rule, objects: &[Object], members: &[usize]) -> Option<Mismatch> {
    let mut values: Vec<(Setting, Vec<usize>)> = Vec::new();
    for (index, setting) in members.iter().filter_map(|&index| Some((index, rule.read(&objects[index])?))) {
        match values.iter_mut().find(|(known, _)| known.number == setting.number) {
            Some((_, holders)) => holders.push(index),
            None => values.push((setting, vec![index])),
        }
    }
    let settings: Vec<Setting> = values.iter().map(|(setting, _)| setting.clone()).collect();
    values.retain(|(setting, _)| settings.iter().any(|other| !rule.agree(setting, other)));
    // Counting inputs gives the same verdict however LTO groups them, and an empty module no vote.
    let inputs = |&index: &usize| objects[index].provenance.as_ref().map_or(1, |made| made.modules.len());
    let votes = |setting: &Setting| -> usize {
        let alike = values.iter().filter(|(other, _)| other.text == setting.text);
        alike.flat_map(|(_, holders)| holders).map(inputs).sum()
    };
    let mut sides: Vec<Side> = Vec::new();
    for (setting, holders) in &values {
        let rivals = values.iter().filter(|(other, _)| !rule.agree(setting, other));
        let Some(strongest) = rivals.map(|(other, _)| votes(other)).max() else { continue };
        let is_odd = strongest >= votes(setting);
        match sides.iter_mut().find(|side| side.value == setting.text && side.is_odd == is_odd) {
            Some(side) => side.objects.extend(holders),
            None => sides.push(Side { value: setting.text.clone(), objects: holders.clone(), is_odd }),
        }
    }
    sides.sort_by_key(|side| !side.is_odd);
    (!sides.is_empty()).then_some(Mismatch { rule, sides })
}

impl Mismatch {
    pub fn odd(&self) -> impl Iterator<Item = usize> {
        self.sides.iter().filter(|side| side.is_odd).flat_map(|side| side.objects.iter().copied())
    }

    /// Whether no side has the majority.
    pub fn is_tie(&self) -> bool {
        self.sides.iter().all(|side| side.is_odd)
    }
}
