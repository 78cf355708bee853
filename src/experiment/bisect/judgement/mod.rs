//! Whose fault a failing test is: the program's, floating-point arithmetic's, or a pass's.
//!
//! A run without optimisation watches which promises the program breaks. Then trials take promises away, until the smallest
//! set is left without which the test passes.

mod edits;
mod suspects;
mod words;

use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use crate::base::job::{Cancelled, Job};
use crate::base::search::smallest;
use crate::experiment::check;
use crate::llvm::gate::{Sighting, Site, Watcher};
use crate::model::rule::{Rule, SourcePlace};
use crate::model::trace::check::Check;
use crate::model::trace::{StepRef, Trace};
use suspects::Suspect;

const FLOATING_POINT: &str = "floating-point";
/// The kinds of site that can be taken back everywhere without harm, the likeliest first.
pub const KINDS: [&str; 16] = [
    FLOATING_POINT,
    "strict-aliasing",
    "restrict",
    "false-attribute",
    "endless-loop",
    "missing-return",
    "uninitialized",
    "lifetime",
    "signed-overflow",
    "shift",
    "alignment",
    "null",
    "conversion",
    "out-of-bounds",
    "zero-count",
    "setjmp",
];
/// So many of the steps that may have made a false promise are checked.
const CHECKED_STEPS: usize = 400;

/// Something that can be built again with a change, and tested.
pub trait Subject: Sync {
    /// Runs the test without optimisation, and returns all sites.
    fn watch(&self, watcher: &Watcher) -> Result<Vec<Site>>;
    /// `promises` are names of sites or of kinds.
    fn passes_without(&self, promises: &[String]) -> Result<bool>;
    fn passes_without_pass(&self, class: &str) -> Result<bool>;
    /// With more flags for the clang that compiles these sites. `None` if that cannot be tried.
    fn passes_with_flags(&self, flags: &[String], sites: &[Site]) -> Result<Option<bool>>;
    /// Gives source locations to those that lack them.
    fn locate(&self, sites: &mut [&mut Site]) -> Result<()>;
    /// Where the user's paths start.
    fn directory(&self) -> PathBuf;
}

pub struct Suspicion<'a> {
    pub trace: Option<&'a Trace>,
    /// The step after which the test first fails.
    pub step: Option<StepRef<'a>>,
    /// Whether no pass has run on the input. Passes may compute poison that nothing uses.
    pub is_front_end: bool,
    pub hangs: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    UndefinedBehavior,
    FloatingPoint,
    CompilerBug,
    #[default]
    Unknown,
}

impl Verdict {
    pub fn spares_compiler(self) -> bool {
        matches!(self, Self::UndefinedBehavior | Self::FloatingPoint)
    }
}

#[derive(Default, Serialize)]
pub struct Judgement {
    pub verdict: Verdict,
    pub rule: Option<Rule>,
    pub places: Vec<SourcePlace>,
    /// The verdict, and how it is known.
    pub explanation: String,
    /// What each place does, with its source.
    pub evidence: Vec<String>,
    /// Whether the fault itself was seen as the test ran, or by the interpreter.
    pub confirmed: bool,
    pub fix: Option<String>,
    pub flags: Vec<String>,
    pub patch: Option<String>,
    /// Whether the test passed with the flags, and with the patch.
    pub tested: bool,
    /// For a bug of the compiler: the step, which may be before the one that breaks the test.
    #[serde(skip)]
    pub wrong_step: Option<(u32, Check)>,
}

pub fn judge(subject: &dyn Subject, suspicion: &Suspicion<'_>, job: &Job) -> Result<Judgement> {
    let of_compiler = || match wrong_step(subject, suspicion, job) {
        Err(error) if !error.is::<Cancelled>() => Ok(None),
        found => found,
    };
    if !suspicion.is_front_end
        && let Some(judgement) = of_compiler()?
    {
        return Ok(judgement);
    }
    let watcher = Watcher::new(job)?;
    let (sites, sightings) = (subject.watch(&watcher)?, watcher.sightings());
    let mends =
        |some: &[Suspect]| subject.passes_without(&some.iter().map(|it| it.site.name.clone()).collect_vec());
    let seen = suspects::seen(&sites, &sightings);
    if !seen.is_empty() && mends(&seen)? {
        return words::of_program(smallest(&seen, &mends)?, true, subject);
    }
    if suspicion.is_front_end
        && let Some(judgement) = of_compiler()?
    {
        return Ok(judgement);
    }
    let was_watched = sightings.contains(&Sighting::Started);
    let others = suspects::unseen(&sites, was_watched);
    let of_kinds = |kinds: &[&str]| {
        seen.iter().chain(others.iter().filter(|it| kinds.contains(&&*it.site.kind))).cloned().collect_vec()
    };
    // Some assembly cannot be moved, and would spoil the trial of all the rest.
    let harmless = KINDS.into_iter().chain(suspicion.hangs.then_some("data-race")).collect_vec();
    for mut kinds in [harmless, vec!["assembly"]] {
        kinds.retain(|kind| others.iter().any(|it| it.site.kind == *kind));
        if kinds.is_empty() || !mends(&of_kinds(&kinds))? {
            continue;
        }
        let mut candidates = of_kinds(&smallest(&kinds, &|some| mends(&of_kinds(some)))?);
        let mut needed = smallest(&candidates, &mends)?;
        // These rules are about two places, and the promise of either is enough to take back.
        candidates.retain(|it| needed.iter().all(|other| other.site.id != it.site.id));
        if matches!(&*needed[0].site.kind, "strict-aliasing" | "lifetime")
            && !candidates.is_empty()
            && mends(&candidates)?
        {
            needed.extend(smallest(&candidates, &mends)?);
        }
        return words::of_program(needed, was_watched, subject);
    }
    // Nothing makes such an access harmless, but it is certain.
    match seen.iter().find(|it| it.site.kind == "out-of-bounds" && it.site.subject.contains("outside")) {
        Some(first) => words::of_unmended(first.clone(), subject),
        None => words::without_cause(&sites, was_watched, subject),
    }
}

/// The step itself, if the interpreter finds it wrong. Else an earlier one that may have made a false promise for it.
fn wrong_step(subject: &dyn Subject, suspicion: &Suspicion<'_>, job: &Job) -> Result<Option<Judgement>> {
    let Some((trace, step)) = suspicion.trace.zip(suspicion.step) else { return Ok(None) };
    let may_promise = |it: &StepRef| {
        it.run.is_optimiser()
            && (it.origin().kind.is_added() || it.pass().class.contains("Attr"))
            && crate::experiment::can_check(*it)
    };
    let earlier = trace
        .steps()
        .take(step.number as usize - 1)
        .filter(may_promise)
        .map(|it| it.number)
        .tail(CHECKED_STEPS)
        .collect_vec();
    for numbers in [vec![step.number], earlier] {
        for (number, found) in
            check(trace, &numbers, None, job)?.into_iter().filter(|(_, found)| found.is_wrong())
        {
            let wrong = trace.numbered_step(number)?;
            if number == step.number || subject.passes_without_pass(&wrong.pass().class)? {
                return words::with_workaround(words::of_compiler(wrong, step, found), subject).map(Some);
            }
        }
    }
    Ok(None)
}
