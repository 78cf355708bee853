//! The short list: the hottest things that LLVM missed, each with its tested fix, and what bounds the other hot code.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::Serialize;

use super::bounds::Part;
use super::measure::Gain;
use crate::analysis::language::Language;
use crate::analysis::source::{Answer, HotFunction, Kind, Note, Scope, Shares};
use crate::base::job::Job;
use crate::base::text::{count, list_some, percent};
use crate::experiment::trials::{self, Conclusion};
use crate::ir::demangle::{before_promotion, brief_name};
use crate::project::Runs;

/// A function with less is not read.
const LEAST_FUNCTION: f64 = 0.003;
/// Code with nothing to mend is listed from this share on.
const LEAST_HOT_CODE: f64 = 0.04;
/// For each entry that is asked for, so many notes are tried.
const TRIED_FOR_EACH: usize = 2;

pub struct Advice {
    /// Of the hot functions.
    pub answer: Answer,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub note: Note,
    #[serde(skip)]
    pub conclusion: Option<Conclusion>,
    /// Present after a measurement.
    #[serde(flatten)]
    pub gain: Option<Gain>,
}

impl Entry {
    /// Those that its share is of.
    pub fn holders(&self) -> String {
        let names = self.note.functions.iter().map(|it| brief_name(it)).unique().collect_vec();
        list_some(&names, 1)
    }
}

impl Advice {
    pub fn headline(&self) -> String {
        let profile = self.answer.heat.profile.clone().unwrap_or_default();
        let samples =
            profile.count.map(|samples| format!(", from {}", count(samples, "sample"))).unwrap_or_default();
        format!("Shares of {} in {}{samples}", profile.whole(), profile.origin)
    }

    /// The hottest first.
    pub fn functions(&self) -> impl Iterator<Item = &HotFunction> {
        self.answer.heat.functions.iter().sorted_by(|a, b| b.share.total_cmp(&a.share))
    }

    /// The share of the code that is not recorded, and its largest parts in words.
    pub fn outside(&self) -> Option<(f64, String)> {
        let all = &self.answer.heat.profile.as_ref()?.outside;
        let named = all.iter().filter(|it| it.share >= 0.005).take(4).map(|it| match &it.function {
            Some(symbol) => format!("{} {}", brief_name(symbol), percent(it.share)),
            None => format!("{} {}", it.file, percent(it.share)),
        });
        Some((all.iter().map(|it| it.share).sum(), named.format(", ").to_string()))
            .filter(|it| !it.1.is_empty())
    }
}

/// Without `trials`, it only reads the traces and runs llvm-mca.
pub fn advise(runs: &Runs, most: usize, trials: Option<trials::Options>, job: &Job) -> Result<Advice> {
    let mut answer = read(runs, if most == 0 { f64::INFINITY } else { LEAST_FUNCTION }, job)?;
    let is_call = |note: &Note| note.kind == Kind::NotInlined;
    let notes = answer.worth_reading().filter(|note| note.kind != Kind::Spills);
    let notes = notes
        .enumerate()
        .unique_by(|(index, note)| if is_call(note) { Ok(&note.subject) } else { Err(*index) });
    let shares = Shares::new(&answer.heat);
    let notes = notes
        .map(|(_, note)| shares.in_hot_functions(note))
        .take(most.saturating_mul(TRIED_FOR_EACH))
        .collect_vec();
    let mut entries =
        notes.iter().map(|note| Entry { note: note.clone(), conclusion: None, gain: None }).collect_vec();
    let outcome = match trials {
        Some(options) => trials::try_notes(runs, &notes, |_| true, options, job)?,
        None => trials::known(runs, &notes)?,
    };
    answer.not_covered.extend(outcome.not_covered);
    for (index, mut conclusion) in outcome.conclusions {
        let note = &mut entries[index].note;
        let lacks_body =
            note.fix == Language::Rust.table().for_missing_body.replace("{}", &brief_name(&note.subject));
        let is_callee = |it: &&HotFunction| before_promotion(&it.symbol) == before_promotion(&note.subject);
        if let Some(callee) =
            answer.heat.functions.iter().find(is_callee).filter(|_| lacks_body && !conclusion.tried.tested)
        {
            trials::propose_inlining(
                &*runs.trace(callee.trace.as_deref(), job)?,
                callee.run,
                note,
                &mut conclusion,
            )?;
        }
        conclusion.write_to(note);
        entries[index].conclusion = Some(conclusion);
    }
    entries.sort_by(|a, b| b.note.worth().total_cmp(&a.note.worth()));
    // Advice that the trials could not confirm is a guess, and few loops are one step from vectors.
    let has_fix = |it: &Entry| {
        it.note.tried.tested
            || !it.note.fix.is_empty() && (it.conclusion.is_none() || it.note.kind != Kind::NotVectorized)
    };
    let (mut entries, unmended): (Vec<_>, Vec<_>) = entries.into_iter().partition(has_fix);
    let (mut fixes, mut mended) = (BTreeSet::new(), BTreeSet::new());
    let loops_of = |note: &Note| {
        shares
            .loops_of(note)
            .into_iter()
            .map(|(function, index)| (&function.symbol, Some(index)))
            .collect_vec()
    };
    entries.retain(|Entry { note, .. }| {
        let is_new = note.tried.patch.as_ref().is_none_or(|patch| fixes.insert(patch.clone()));
        // One loop's other troubles mostly go with its first.
        let loops = loops_of(note);
        let is_settled = !is_call(note) && !loops.is_empty() && loops.iter().all(|it| mended.contains(it));
        mended.extend(loops.into_iter().filter(|_| note.kind == Kind::NotVectorized && note.tried.tested));
        is_new && !is_settled
    });
    let parts = answer.heat.functions.iter().flat_map(|function| {
        let loops = function.instructions.iter().map(|it| it.in_loop).unique();
        loops.map(move |in_loop| Part { function, in_loop, share: function.share_of(in_loop) })
    });
    let parts =
        parts.filter(|it| it.share >= LEAST_HOT_CODE && !mended.contains(&(&it.function.symbol, it.in_loop)));
    let (known, mut gaps) =
        (unmended.iter().map(|it| &it.note).chain(&answer.notes).collect_vec(), Vec::new());
    for part in parts.sorted_by(|a, b| b.share.total_cmp(&a.share)).take(most.saturating_mul(TRIED_FOR_EACH))
    {
        let is_about = |note: &&&Note| {
            matches!(note.kind, Kind::Vectorized | Kind::NotVectorized)
                && note.in_loop
                && loops_of(note).contains(&(&part.function.symbol, part.in_loop))
        };
        let note = part.note(runs, known.iter().find(is_about).copied(), &mut gaps, job)?;
        let is_told = |new: &Note| {
            entries
                .iter()
                .any(|it| (it.note.kind, &it.note.path, it.note.line) == (new.kind, &new.path, new.line))
        };
        entries.extend(note.filter(|it| !is_told(it)).map(|note| Entry {
            note,
            conclusion: None,
            gain: None,
        }));
    }
    // Without instructions, the causes are all that there is to tell.
    entries.extend(unmended.into_iter().filter(|it| {
        !matches!(it.note.kind, Kind::NotVectorized | Kind::LoadRemains | Kind::NotInlined)
            || answer.heat.functions.iter().all(|it| it.instructions.is_empty())
    }));
    entries.sort_by(|a, b| b.note.worth().total_cmp(&a.note.worth()));
    entries.truncate(most);
    entries.iter_mut().for_each(|it| it.note.file = answer.name_of(&it.note.path));
    drop(shares);
    answer.not_covered.extend(gaps.into_iter().unique());
    Ok(Advice { answer, entries })
}

/// It has notes on the functions from the `least` share on.
fn read(runs: &Runs, least: f64, job: &Job) -> Result<Answer> {
    let mut answer = runs.source(None, false, job, |trace| {
        let Some(samples) = trace.samples.as_ref().filter(|it| it.count.is_some()) else {
            // PGO counts functions before they are inlined, and the link has the last word on them.
            return Ok((trace.samples.is_some() || !trace.links.is_empty()).then(|| (0, Scope::default())));
        };
        let hot = samples.functions.iter().filter(|it| it.share >= least);
        let holders = hot.flat_map(|it| [it.symbol.clone(), before_promotion(&it.symbol).into()]).collect();
        Ok(Some((0, Scope { holders: Some(holders), ..Scope::default() })))
    })?;
    let profile = answer.heat.profile.as_ref().context(
        "there are no samples yet: name a program after --, or a profile with --perf or --profdata",
    )?;
    let of_counts = profile
        .count
        .is_none()
        .then(|| "A PGO profile counts what ran, and not how long that took or what libraries did.".into());
    // The others are of cold traces, or were told as the samples were taken.
    answer.not_covered = Vec::from_iter(of_counts);
    Ok(answer)
}
