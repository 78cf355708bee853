//! Decides which traces of a folder are outdated, at the end of a recording.

use std::collections::HashMap;

use super::listing::Listing;
use super::versions::change_of;
use super::{Extent, Saved};
use crate::model::file::outdated::{Outdated, Reason};
use crate::model::trace::build_step::BuildStep;

/// `before` is the last recording's verdict. A file that is as it was again makes its traces current again.
pub fn decide(listing: &Listing, before: Outdated, saved: &[Saved], extent: Extent) -> Outdated {
    let order: HashMap<&str, usize> = saved.iter().map(|it| it.name.as_str()).zip(0..).collect();
    let mut outdated = before.clone();
    outdated
        .retain(|name, reason| matches!(reason, Reason::Replaced(_)) && !order.contains_key(name.as_str()));
    for (index, new) in saved.iter().enumerate() {
        // What stood beside its earlier trace still does.
        if new.is_update && !matches!(before.get(&new.name), Some(Reason::Replaced(_))) {
            continue;
        }
        let is_replaced = |(name, old): &(&String, &BuildStep)| match order.get(name.as_str()) {
            Some(&own) => own < index && old.inputs == new.step.inputs && writes_over(&new.step, old, extent),
            None => replaces(&new.step, old, extent),
        };
        let replaced = listing.iter().filter(is_replaced);
        outdated.extend(replaced.map(|(name, _)| (name.clone(), Reason::Replaced(new.name.clone()))));
    }
    // Most headers are in many traces.
    let mut changes = HashMap::new();
    for (name, step) in listing {
        let objects = step.objects.iter().filter(|object| object.path.exists());
        let change = step.files.iter().chain(objects).find_map(|file| {
            changes.entry((&file.path, &file.hash)).or_insert_with(|| change_of(file)).clone()
        });
        outdated.extend(change.filter(|_| !outdated.contains_key(name)).map(|change| (name.clone(), change)));
    }
    outdated
}

pub fn share_input(one: &BuildStep, other: &BuildStep) -> bool {
    one.inputs.iter().any(|input| other.inputs.contains(input))
}

/// `old` is from an earlier recording.
fn replaces(new: &BuildStep, old: &BuildStep, extent: Extent) -> bool {
    if new.rust_crate.is_some() {
        return new.rust_crate == old.rust_crate;
    }
    // The file's object has got another name. To a single command, a build that moves its objects looks the same.
    let has_moved = || {
        old.output.as_ref().is_some_and(|output| match extent {
            Extent::WholeBuild => !output.exists(),
            Extent::OneCommand { .. } => output.parent().is_some_and(|folder| !folder.exists()),
        })
    };
    writes_over(new, old, extent) || share_input(new, old) && has_moved()
}

/// An output that the build then moves away is only temporary.
fn writes_over(new: &BuildStep, old: &BuildStep, extent: Extent) -> bool {
    let shared = new.output.as_ref().filter(|_| new.output == old.output);
    shared.is_some_and(|output| match extent {
        Extent::WholeBuild => output.exists(),
        Extent::OneCommand { overwrites_output } => overwrites_output,
    })
}
