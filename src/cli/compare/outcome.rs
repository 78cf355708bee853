//! What got worse or better, as text and as JSON.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use clap::builder::styling::{AnsiColor, Style};
use itertools::Itertools;
use serde_json::{Value, json};

use super::Args;
use crate::analysis::compare::SIDES;
use crate::analysis::outcome::{Change, Difference, Outcome};
use crate::analysis::source::Diagnostic;
use crate::base::job::Job;
use crate::base::text::{list_some, number, percent};
use crate::cli::diagnostics::{self, Format};
use crate::cli::output::Terminal;
use crate::cli::steps::step_json;
use crate::project::functions::Compared;

const LISTED_CHANGES: usize = 20;
const LISTED_DIFFERENCES: usize = 8;
const LISTED_REMARKS: usize = 20;

pub fn json(compared: &Compared, args: &Args, job: &Job) -> Result<Value> {
    let changes = &compared.outcome.changes;
    let mut steps: HashMap<usize, Value> = HashMap::new();
    for (side, runs) in compared.runs.iter().enumerate() {
        let causes = changes.iter().enumerate().filter_map(|(index, change)| {
            let (_, visit) = change.cause.step.as_ref().filter(|(own, _)| *own == side)?;
            Some((visit.module.trace.as_deref(), (index, visit.number)))
        });
        let causes = causes.into_group_map();
        let names: HashSet<&str> = causes.keys().flatten().copied().collect();
        if causes.is_empty() {
            continue;
        }
        let answers = runs.ask_some(
            |name| names.contains(name),
            job,
            |trace, name| {
                let own = causes.get(&name).into_iter().flatten();
                Ok(own
                    .map(|&(index, number)| (index, json!(trace.step(number).map(step_json))))
                    .collect_vec())
            },
        )?;
        steps.extend(answers.all.into_iter().flatten());
    }
    let with_causes = |(index, change): (usize, &Change)| {
        let (step, mut value) = (change.cause.step.as_ref(), change_json(change));
        let causes = [
            ("cause", json!(steps.remove(&index))),
            ("cause_side", json!(step.map(|(side, _)| SIDES[*side]))),
            ("cause_trace", json!(step.and_then(|(_, visit)| visit.module.trace.as_ref()))),
            ("reason", json!(change.cause.text())),
            ("inferred", json!(true)),
            ("because", json!(change.because)),
            ("tested", json!(change.tested)),
            ("stage", json!(change.stage)),
        ];
        causes.into_iter().for_each(|(key, part)| value[key] = part);
        if args.function.is_some() {
            let remarks = compared.evidence(change, args.display)?.remarks;
            let of = |side: usize| remarks.iter().filter(|remark| remark.side == side).collect_vec();
            value["remarks"] = json!({"left": of(0), "right": of(1)});
        }
        Ok(value)
    };
    changes.iter().enumerate().map(with_causes).collect()
}

/// What a change against a baseline has too.
pub fn change_json(change: &Change) -> Value {
    json!({
        "function": change.function,
        "demangled": change.demangled,
        "module": change.unit,
        "kinds": change.kinds,
        "share": change.share(),
        "notes": change.notes.iter().map(Diagnostic::sentence).collect_vec(),
        "fixes": change.notes.iter().map(|it| &it.fix).collect_vec(),
        "left": change.figures[0],
        "right": change.figures[1],
        "lost_callees": change.callees[1],
        "gained_callees": change.callees[0],
    })
}

/// One for each kind of each change, at each of its lines, or else at its file. What fails the command is a warning.
pub fn print_diagnostics(outcome: &Outcome, args: &Args, format: Format, out: &mut Terminal) -> Result<()> {
    let mut all = Vec::new();
    for change in &outcome.changes {
        let module = change.sides.iter().rev().flatten().map(|it| &it.first().module).next();
        let file = Diagnostic {
            path: module.map(|it| it.path.clone()).unwrap_or_default(),
            ..Diagnostic::default()
        };
        let because = change.because_text().map(|it| format!(" Because {it}.")).unwrap_or_default();
        for (kind, phrase) in change.phrases() {
            let own =
                change.notes.iter().filter(|it| kind.note_kind().is_some_and(|kind| kind.name() == it.rule));
            all.extend(own.pad_using(1, |_| &file).map(|at| Diagnostic {
                rule: kind.into(),
                is_warning: if args.fail_on.is_empty() {
                    kind.is_loss()
                } else {
                    args.fail_on.contains(&kind)
                },
                function: change.function.clone(),
                message: format!("{}: {phrase}.{because} {}", change.demangled, at.message).trim_end().into(),
                ..at.clone()
            }));
        }
    }
    diagnostics::print(&all, &outcome.not_covered, format, out)
}

pub fn print(compared: &Compared, args: &Args, out: &mut Terminal) -> Result<()> {
    let changes = &compared.outcome.changes;
    let differences = compared.outcome.differences.iter().map(Difference::text).collect_vec();
    if !differences.is_empty() {
        out.line(&format!("The builds differ: {}.", list_some(&differences, LISTED_DIFFERENCES)))?;
    }
    out.heading(&compared.outcome.summary())?;
    print_changes(&compared.outcome, out, |change, out| {
        out.line(&format!("  likely cause: {}", change.cause.text()))?;
        args.function.iter().try_for_each(|_| print_evidence(compared, change, args, out))
    })?;
    if args.function.is_none() && !changes.is_empty() {
        out.line("\n--function F shows one function's final code and the remarks that differ.")?;
        if changes.iter().any(|change| !change.notes.is_empty()) {
            out.line("`passlens why` on one of these lines looks for a fix.")?;
        }
    }
    Ok(())
}

/// `more` goes on with each.
pub fn print_changes(
    Outcome { changes, .. }: &Outcome,
    out: &mut Terminal,
    more: impl Fn(&Change, &mut Terminal) -> Result<()>,
) -> Result<()> {
    for change in changes.iter().take(LISTED_CHANGES) {
        let phrases = change.phrases().into_iter().map(|(kind, phrase)| {
            out.paint(&phrase, if kind.is_loss() { AnsiColor::Red } else { AnsiColor::Green }.on_default())
        });
        let (name, phrases) =
            (out.paint(&change.demangled, Style::new().bold()), phrases.collect_vec().join("; "));
        let share = change
            .share()
            .filter(|it| *it > 0.0)
            .map(|it| format!(", {} of the run", percent(it)))
            .unwrap_or_default();
        out.raw(&format!(
            "\n{name} {}: {phrases}\n",
            out.paint(&format!("({}{share})", change.unit), Style::new().dimmed())
        ))?;
        change.because_text().map_or(Ok(()), |text| out.line(&format!("  because: {text}")))?;
        for note in &change.notes {
            out.line(&format!("  {}", note.sentence()))?;
            note.fix.iter().try_for_each(|fix| out.line(&format!("    fix: {fix}")))?;
        }
        more(change, out)?;
    }
    if changes.len() > LISTED_CHANGES {
        out.line(&format!("\nand {} more, which --json lists", number(changes.len() - LISTED_CHANGES)))?;
    }
    Ok(())
}

fn print_evidence(compared: &Compared, change: &Change, args: &Args, out: &mut Terminal) -> Result<()> {
    let evidence = compared.evidence(change, args.display)?;
    if !evidence.remarks.is_empty() {
        out.heading("\nRemarks that differ:")?;
    }
    for remark in evidence.remarks.iter().take(LISTED_REMARKS) {
        out.line(&format!("  {:<5}  {}", SIDES[remark.side], remark.text()))?;
    }
    if evidence.remarks.len() > LISTED_REMARKS {
        out.line(&format!(
            "  and {} more, which --json lists",
            number(evidence.remarks.len() - LISTED_REMARKS)
        ))?;
    }
    out.heading("\nThe final code:")?;
    args.print_diff(&evidence.code, out)
}
