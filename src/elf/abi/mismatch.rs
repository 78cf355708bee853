//! The fields in which a link's objects disagree, what each linker does about it, and which side is odd.

use std::collections::{BTreeMap, BTreeSet};

use super::linker::{Harm, Reaction};
use super::{Rule, Setting, machines, rules};
use crate::model::finding::Severity;
use crate::model::object::Object;
use crate::model::object::abi::{LinkResult, Linker};

/// One field in which a link's objects disagree.
pub struct Mismatch {
    pub rule: &'static Rule,
    /// The odd ones first.
    pub sides: Vec<Side>,
    pub harm: Harm,
    /// An error if the link fails or the program is wrong, else a warning.
    pub severity: Severity,
    /// The link's first object, if GNU ld minds it only because it comes first.
    pub minded_as_first: Option<usize>,
    reactions: [Reaction; Linker::ALL.len()],
}

/// The objects that have one value.
pub struct Side {
    pub setting: Setting,
    pub objects: Vec<usize>,
    /// Whether it disagrees with a side that weighs at least as much.
    pub is_odd: bool,
}

/// Whether each linker looks at an object.
type Seen = [bool; Linker::ALL.len()];

/// Objects that have one value, and that the linkers treat alike.
struct ValueGroup {
    setting: Setting,
    seen: Seen,
    /// The most harm that they can do. Data calls no function.
    stake: Harm,
    objects: Vec<usize>,
}

/// What comes of two parties meeting.
#[derive(Default, PartialEq)]
struct Clash {
    reactions: [Reaction; Linker::ALL.len()],
    harm: Harm,
}

/// All fields but the machine are compared only within one machine.
pub(super) fn all(objects: &[Object], members: &[usize], result: Option<LinkResult>) -> Vec<Mismatch> {
    let mut by_machine = BTreeMap::<u16, Vec<usize>>::new();
    for &index in members {
        if let Some(header) = &objects[index].header {
            by_machine.entry(machines::family(header)).or_default().push(index);
        }
    }
    let within = by_machine.values().flat_map(|group| {
        let known = objects[group[0]].header.as_ref().map_or(&[][..], |header| machines::of(header).linkers);
        rules(&objects[group[0]]).enumerate().skip(1).filter_map(move |(place, rule)| {
            let linkers = if place <= machines::FORMAT.len() { &Linker::ALL[..] } else { known };
            RuleCheck { rule, objects, linkers, result }.mismatch(group)
        })
    });
    let machine = RuleCheck { rule: &machines::MACHINE, objects, linkers: &Linker::ALL, result };
    machine.mismatch(members).into_iter().chain(within).collect()
}

struct RuleCheck<'a> {
    rule: &'static Rule,
    objects: &'a [Object],
    /// Those whose check is known.
    linkers: &'a [Linker],
    result: Option<LinkResult>,
}

impl RuleCheck<'_> {
    fn mismatch(&self, members: &[usize]) -> Option<Mismatch> {
        let all: Vec<&Object> = members.iter().map(|&index| &self.objects[index]).collect();
        let settings = self.rule.read_all(&all);
        // No link starts with an archive's member.
        let seen = self.seen(&all, &settings, all[0].archive.is_none());
        if self.merges(settings.iter()) && !seen.as_flattened().contains(&true) {
            return None;
        }
        let groups = self.groups(members, &settings, seen);
        let (mut worst, mut sides) = (Clash::default(), Vec::<Side>::new());
        // What suits every side has no vote.
        let contenders = groups.iter().filter(|a| groups.iter().any(|b| self.clash(a, b).is_some()));
        let weights = weights(contenders, self.objects);
        for group in &groups {
            let mut is_odd = None;
            for (rival, clash) in groups.iter().filter_map(|rival| Some((rival, self.clash(group, rival)?))) {
                worst.harm = worst.harm.max(clash.harm);
                worst.reactions = [0, 1].map(|linker| worst.reactions[linker].max(clash.reactions[linker]));
                is_odd =
                    is_odd.max(Some(!weights[&*group.setting.text].exceeds(&weights[&*rival.setting.text])));
            }
            let Some(is_odd) = is_odd else { continue };
            match sides
                .iter_mut()
                .find(|side| side.setting.text == group.setting.text && side.is_odd == is_odd)
            {
                Some(side) => side.objects.extend(&group.objects),
                None => sides.push(Side {
                    setting: group.setting.clone(),
                    objects: group.objects.clone(),
                    is_odd,
                }),
            }
        }
        sides.iter_mut().for_each(|side| side.objects.sort_unstable());
        sides.sort_by_key(|side| !side.is_odd);
        let severity = self.severity(&worst)?;
        let gnu = Linker::GnuLd as usize;
        let is_only_first = worst.reactions[gnu] == Reaction::Refuses && {
            let later = self.groups(members, &settings, self.seen(&all, &settings, false));
            let mut clashes = later.iter().flat_map(|a| later.iter().filter_map(|b| self.clash(a, b)));
            clashes.all(|clash| clash.reactions[gnu] != Reaction::Refuses)
        };
        let minded_as_first = is_only_first.then_some(members[0]);
        Some(Mismatch {
            rule: self.rule,
            sides,
            harm: worst.harm,
            severity,
            minded_as_first,
            reactions: worst.reactions,
        })
    }

    /// Whether these values, in this order, merge into one.
    fn merges<'s>(&self, settings: impl Iterator<Item = &'s Option<Setting>>) -> bool {
        let mut numbers = settings.flatten().map(|setting| setting.number);
        let Some(first) = numbers.next() else { return true };
        self.rule.merge.is_some_and(|merge| numbers.try_fold(first, merge).is_some())
    }

    /// For each object, whether each linker holds its value against the others.
    fn seen(&self, all: &[&Object], settings: &[Option<Setting>], first_counts: bool) -> Vec<Seen> {
        let by_linker = Linker::ALL.map(|linker| {
            let check = self.rule.check(linker);
            let mut seen: Vec<bool> = all.iter().map(|object| (check.sees)(object)).collect();
            seen[0] |= first_counts && (check.sees_first)(all);
            if self.merges(settings.iter().zip(&seen).filter(|(_, seen)| **seen).map(|(it, _)| it)) {
                seen.fill(false);
            }
            seen
        });
        (0..all.len()).map(|place| by_linker.each_ref().map(|seen| seen[place])).collect()
    }

    fn groups(&self, members: &[usize], settings: &[Option<Setting>], seen: Vec<Seen>) -> Vec<ValueGroup> {
        let mut groups: Vec<ValueGroup> = Vec::new();
        for ((&index, setting), seen) in members.iter().zip(settings).zip(seen) {
            let (Some(setting), object) = (setting.clone(), &self.objects[index]) else { continue };
            let stake = match () {
                () if object.is_shared() || object.has_instructions() => Harm::Certain,
                () if object.has_code() => Harm::Possible,
                () => Harm::None,
            };
            let is_alike = |group: &&mut ValueGroup| {
                (&group.setting, group.seen, group.stake) == (&setting, seen, stake)
            };
            match groups.iter_mut().find(is_alike) {
                Some(group) => group.objects.push(index),
                None => groups.push(ValueGroup { setting, seen, stake, objects: vec![index] }),
            }
        }
        groups
    }

    /// Nothing if they may meet in this link.
    fn clash(&self, a: &ValueGroup, b: &ValueGroup) -> Option<Clash> {
        if self.rule.agree(&a.setting, &b.setting) {
            return None;
        }
        let (x, y) = (a.setting.number, b.setting.number);
        let reaction = |linker: Linker| {
            let check = self.rule.check(linker);
            let is_seen = a.seen[linker as usize] && b.seen[linker as usize] || (check.is_file_kind)(x, y);
            match self.linkers.contains(&linker) {
                false => Reaction::Unchecked,
                true if is_seen && !(check.spares)(x, y) && !(check.spares)(y, x) => check.reaction,
                true => Reaction::Links,
            }
        };
        let clash =
            Clash { reactions: Linker::ALL.map(reaction), harm: self.rule.harm.min(a.stake).min(b.stake) };
        self.severity(&clash).map(|_| clash)
    }

    /// In a recorded link, only its own linker counts, and one that succeeded has refused nothing.
    fn severity(&self, clash: &Clash) -> Option<Severity> {
        let own = self.result.and_then(|result| result.linker);
        let succeeded = self.result.is_some_and(|result| result.succeeded);
        let counts = |linker: Linker| own.map_or(!succeeded, |own| own == linker);
        let any = |reaction| {
            Linker::ALL.into_iter().any(|it| counts(it) && clash.reactions[it as usize] == reaction)
        };
        if clash.harm == Harm::Certain || any(Reaction::Refuses) && !succeeded {
            Some(Severity::Error)
        } else {
            (clash.harm == Harm::Possible || any(Reaction::Warns)).then_some(Severity::Warning)
        }
    }
}

/// How much speaks for one value.
#[derive(Default)]
struct Weight<'a> {
    /// Counting inputs gives the same verdict however LTO groups them, and an empty module no vote.
    inputs: usize,
    libraries: BTreeSet<&'a str>,
    members: usize,
}

impl Weight<'_> {
    /// The user's own inputs decide, then the libraries. Members count only against the same libraries.
    fn exceeds(&self, other: &Self) -> bool {
        let members = |it: &Self| if self.libraries == other.libraries { it.members } else { 0 };
        (self.inputs, self.libraries.len(), members(self))
            > (other.inputs, other.libraries.len(), members(other))
    }
}

fn weights<'a>(
    groups: impl Iterator<Item = &'a ValueGroup>,
    objects: &'a [Object],
) -> BTreeMap<&'a str, Weight<'a>> {
    let mut weights = BTreeMap::<&str, Weight<'_>>::new();
    for group in groups {
        let weight = weights.entry(&group.setting.text).or_default();
        // An object that holds only data follows the code.
        for object in group.objects.iter().filter(|_| group.stake > Harm::None).map(|&index| &objects[index])
        {
            match object.library() {
                Some(library) => {
                    weight.libraries.insert(library);
                    weight.members += 1;
                }
                None => weight.inputs += object.provenance.as_ref().map_or(1, |made| made.modules.len()),
            }
        }
    }
    weights
}

impl Mismatch {
    pub fn odd(&self) -> impl Iterator<Item = usize> {
        self.sides.iter().filter(|side| side.is_odd).flat_map(|side| side.objects.iter().copied())
    }

    /// Whether no side has the majority.
    pub fn is_tie(&self) -> bool {
        self.sides.iter().all(|side| side.is_odd)
    }

    /// What the linker does about it, unless options or another version make it do otherwise.
    pub fn reaction(&self, linker: Linker) -> Reaction {
        self.reactions[linker as usize]
    }

    /// The side that an odd one should follow.
    pub fn rival_of<'a>(&'a self, side: &'a Side) -> &'a Side {
        self.sides.iter().rfind(|other| !self.rule.agree(&other.setting, &side.setting)).unwrap_or(side)
    }
}
