//! The trials for one note: its cause, then the narrowest fix that works.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::cause::{self, Cause, Obstacle};
use super::change::FileChange;
use super::goal::Goal;
use super::remedies::edit::Patch;
use super::remedies::{Proposer, Remedy};
use super::session::Session;
use super::syntax::{File, Files};
use super::words::{Teller, appends};
use crate::analysis::source::{self, COLD_THRESHOLD, Kind, Note, Place, Scope, Trial, Tried, sentence};
use crate::base::cores;
use crate::ir::assembly::essentials;
use crate::ir::demangle::brief_name;
use crate::llvm::trial::{Assumption, Ending};
use crate::model::trace::Trace;
use crate::record::command::Variant;

/// What a note becomes.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Conclusion {
    pub message: String,
    pub fix: String,
    pub flags: Vec<String>,
    pub details: Vec<String>,
    pub inferred: bool,
    pub tried: Tried,
    pub changes: Vec<FileChange>,
    /// The function's, before and after the fix. Empty unless that is tested.
    pub assembly: [String; 2],
}

impl Conclusion {
    fn of(note: &Note) -> Self {
        let Note { message, fix, flags, details, inferred, .. } = note.clone();
        Self { message, fix, flags, details, inferred, ..Self::default() }
    }

    pub fn write_to(&self, note: &mut Note) {
        let Self { message, fix, flags, details, inferred, tried, .. } = self.clone();
        *note = Note { message, fix, flags, details, inferred, tried, ..note.clone() };
    }
}

pub fn conclude(trace: &Trace, session: &Session, files: &Files, note: &Note) -> Result<Conclusion> {
    let (goal, mut conclusion) = (Goal::new(note, &session.control), Conclusion::of(note));
    if !goal.is_missed() {
        conclusion
            .details
            .push("Nothing was tried, since the final code does not show it at this place.".into());
        return Ok(conclusion);
    }
    let cause = cause::find(session, &goal)?;
    let calls = notes_on_calls(trace, session, note, &cause)?;
    conclusion.tried.trials.clone_from(&cause.trials);
    tell(&mut conclusion, session, files, note, &cause, &calls, trace);

    let of_kind = |kind: &'static str| cause.facts.iter().filter(move |fact| fact.kind == kind);
    let equalities = of_kind("equality")
        .filter_map(|fact| session.location(fact.chains.last()?, note.location.language))
        .collect_vec();
    let may_depend = of_kind("dependence").map(|fact| fact.subject == "Unknown").reduce(|a, b| a && b)
        == Some(true)
        && !conclusion.message.contains("]]");
    let proposer = Proposer { files, note, run: session.run, calls: &calls };
    let remedies =
        proposer.all(&cause.obstacles, &equalities.iter().map(AsRef::as_ref).collect_vec(), may_depend)?;
    let remedies =
        remedies.iter().filter_map(|remedy| Some((remedy, Patch::new(remedy.edits.clone())?))).collect_vec();
    if !session.again.has_front_end() {
        if let Some((remedy, patch)) = remedies.first().filter(|_| !cause.obstacles.is_empty()) {
            propose(&mut conclusion, remedy, patch, session.again.directory());
        }
        conclusion.details.push("No fix was tested, since the recorded command starts from IR.".into());
        return Ok(conclusion);
    }
    let variants = remedies.iter().map(|(remedy, patch)| {
        let files = patch.texts().map(|(file, text)| (file.path.clone(), text.into_bytes())).collect();
        (
            Variant { flags: remedy.flags.clone(), files, ..Variant::default() },
            patch.moved(&note.path, &goal.span),
        )
    });
    let is_last = |result: &Result<Option<(bool, Ending)>>| !matches!(result, Ok(None | Some((false, _))));
    let results = cores::map(&variants.collect_vec(), is_last, |_, (variant, span)| {
        // An edit that did not reach the compiler would seem to have removed the code of the lines that it moved.
        let is_new = |it: &Ending| {
            it.assembly != session.control.assembly || it.code.len() != session.control.code.len()
        };
        let works = |it: &Ending| is_new(it) && (goal.is_met(it, span) || goal.has_lost_its_loop(it, span));
        Ok(session.compile(variant)?.map(|ending| (works(&ending), ending)))
    });
    for ((remedy, patch), result) in remedies.iter().zip(results) {
        let result = result?;
        let change = sentence(&remedy.action()).trim_end_matches('.').to_owned()
            + if result.is_none() { ", which does not compile" } else { "" };
        let ending = result.filter(|(worked, _)| *worked).map(|(_, ending)| ending);
        conclusion.tried.trials.push(Trial { change, worked: ending.is_some() });
        if let Some(ending) = ending {
            propose(&mut conclusion, remedy, patch, session.again.directory());
            if !goal.is_met(&ending, &patch.moved(&note.path, &goal.span)) {
                conclusion.fix += " The loop then disappears.";
            }
            conclusion.message.extend(remedy.cause.iter().map(|sentence| format!(" {sentence}")));
            let plain =
                |text: &str| essentials("", &text.lines().collect_vec()).into_iter().flatten().join("\n");
            (conclusion.tried.tested, conclusion.assembly) =
                (true, [&session.control, &ending].map(|it| plain(&it.assembly)));
        } else if !conclusion.flags.is_empty() && remedy.flags == conclusion.flags {
            (conclusion.fix, conclusion.flags) = Default::default();
        }
    }
    // What the trace suggested has been tried, to no effect.
    if matches!(note.kind, Kind::Scalarized | Kind::LibraryCall)
        && conclusion.tried.trials.iter().all(|it| !it.worked)
    {
        (conclusion.message, conclusion.fix, conclusion.flags) =
            (note.headline.clone(), String::new(), Vec::new());
    }
    Ok(conclusion)
}

/// For a Rust call of a function that `run` compiles. No trial can test it, since it changes two crates or codegen units.
pub fn propose_inlining(trace: &Trace, run: usize, call: &Note, conclusion: &mut Conclusion) -> Result<()> {
    let files = Files::new(&trace.sources.iter().map(|it| (it.path.clone(), it.contents.clone())).collect());
    let remedies =
        Proposer { files: &files, note: call, run: &trace.runs[run], calls: &[] }.inlining(call)?;
    if let Some((remedy, patch)) = remedies.last().and_then(|it| Some((it, Patch::new(it.edits.clone())?))) {
        propose(conclusion, remedy, &patch, &trace.directory);
        conclusion.message = format!("{} Its body is in another crate or codegen unit.", call.headline);
    }
    Ok(())
}

/// The inliner's reasons for the calls that are obstacles.
fn notes_on_calls(trace: &Trace, session: &Session, note: &Note, cause: &Cause) -> Result<Vec<Note>> {
    let mut notes = Vec::new();
    let is_own_call = |it: &&Obstacle| !appends(it.at.as_ref());
    for obstacle in cause
        .obstacles
        .iter()
        .filter(|it| matches!(it.kind, Assumption::Inlined | Assumption::Uncaptured))
        .filter(is_own_call)
    {
        let Some(own) = obstacle.at.as_ref().and_then(|at| at.own()) else { continue };
        let holders = Some([note.function.clone()].into());
        let scope = Scope {
            file: Some(own.file.path.to_string()),
            line: Some(own.line),
            holders,
            ..Scope::default()
        };
        let on_line = source::read(trace, note.run, None, &scope, session.job)?.finish().notes;
        notes.extend(
            on_line.into_iter().find(|it| it.kind == Kind::NotInlined && it.subject == obstacle.subject),
        );
    }
    Ok(notes)
}

/// Puts the cause in the place of what the trace alone suggested.
fn tell(
    conclusion: &mut Conclusion,
    session: &Session,
    files: &Files,
    note: &Note,
    cause: &Cause,
    calls: &[Note],
    trace: &Trace,
) {
    let mut teller = Teller { files, note, places: Vec::new() };
    let is_only =
        |kind: Assumption| !cause.obstacles.is_empty() && cause.obstacles.iter().all(|it| it.kind == kind);
    // The flags have switched the vectoriser off, and the cost model was never asked.
    let is_switched_off = is_only(Assumption::Forced)
        && note.flags == note.location.language.table().vectorize
        && !note.flags.is_empty();
    let obstacles =
        (!cause.obstacles.is_empty() && !is_switched_off).then(|| teller.obstacles(&cause.obstacles));
    let reasons = calls.iter().map(|call| {
        let reason = call.message[call.headline.len()..].trim();
        match reason.strip_prefix("It ").filter(|_| cause.obstacles.len() > 1) {
            Some(rest) => format!("`{}` {rest}", brief_name(&call.subject)),
            None => reason.to_owned(),
        }
    });
    let found = obstacles
        .into_iter()
        .chain(reasons)
        .chain([teller.facts(session, &cause.facts)])
        .filter(|it| !it.is_empty())
        .join(" ");
    let said = cause.facts.iter().filter(|fact| fact.kind == "reason" && note.kind == Kind::NotVectorized);
    let said = said
        .map(|fact| sentence(fact.subject.trim_start_matches("loop not vectorized: ")))
        .unique()
        .join(" ");
    let place = |path: &str| {
        Path::new(path).strip_prefix(&trace.directory).map_or(path.into(), |it| it.display().to_string())
    };
    let places = teller
        .places
        .iter()
        .filter_map(|at| at.own())
        .map(|own| Place { file: place(&own.file.path), line: own.line });
    conclusion.tried.blocked_by = places.unique().collect();
    if matches!(note.kind, Kind::NotInlined | Kind::Scalarized | Kind::LibraryCall) {
        // These have LLVM's own reason already.
        if is_only(Assumption::Likely) {
            conclusion.message = conclusion.message.replace(COLD_THRESHOLD, "");
        }
        conclusion.message += &if note.kind == Kind::NotInlined && !found.is_empty() {
            format!(" {found}")
        } else {
            String::new()
        };
        return;
    }
    if found.is_empty() && said.is_empty() {
        return;
    }
    let table = note.location.language.table();
    let has = |kind: Assumption| cause.obstacles.iter().any(|it| it.kind == kind);
    let of_calls = || calls.iter().map(|call| &call.fix).join(" ");
    let is_about_call = found.contains("has no vector form")
        && note.message.contains("It calls")
        && !note.fix.contains(table.always_inline)
        && !note.fix.starts_with("Remove");
    conclusion.fix = match () {
        () if note.kind == Kind::CheckRemains || is_about_call => note.fix.clone(),
        () if note.extent.is_none() => of_calls(),
        () if has(Assumption::Reordered) => table.for_sums.into(),
        () if has(Assumption::Element) => table.for_overlap.into(),
        () if has(Assumption::Accessed) => table.for_reloads.into(),
        () => of_calls(),
    };
    if !is_about_call {
        conclusion.flags.clear();
    }
    conclusion.message =
        format!("{} {}", note.headline, if found.is_empty() { format!("LLVM: {said}") } else { found });
    conclusion.inferred = false;
    conclusion.details.extend(
        (!said.is_empty() && !conclusion.message.contains(&said))
            .then(|| format!("LLVM, with all those assumptions: {said}")),
    );
}

fn propose(conclusion: &mut Conclusion, remedy: &Remedy, patch: &Patch, directory: &Path) {
    conclusion.fix = [sentence(&remedy.action())].iter().chain(remedy.promises.iter().unique()).join(" ");
    conclusion.flags.clone_from(&remedy.flags);
    let change = |(file, after): (&File, String)| FileChange {
        path: directory.join(&file.path),
        before: file.text.clone(),
        after,
    };
    conclusion.changes = patch.texts().map(change).collect();
    conclusion.tried.patch = (!conclusion.changes.is_empty())
        .then(|| conclusion.changes.iter().map(|it| it.diff(directory)).collect());
}
