//! An open file, and the answers about it, at the places that its lines have now.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use itertools::Itertools;
use serde_json::{Value, json};

use super::facts::{Entry, Facts};
use super::lines::{self, LineMap, utf16_length};
use super::origin::Origin;
use crate::analysis::source::{Kind, Note};
use crate::base::job::Job;
use crate::base::text::{count, percent, printable};
use crate::ir::demangle::{brief_name, with_brief_names};

const DIAGNOSTICS: usize = 5;
const LEAST_SHOWN_SHARE: f64 = 0.005;
const HOVER_NOTES: usize = 5;
const HOVER_FUNCTIONS: usize = 2;
const HOVER_INSTRUCTIONS: usize = 16;
const INFORMATION: u32 = 3;

pub struct Document {
    pub uri: String,
    pub origin: Option<Origin>,
    /// Of the latest task for it.
    pub job: Job,
    pub lines: Vec<String>,
    facts: Facts,
    map: LineMap,
}

impl Document {
    pub fn new(uri: String, text: &str, origin: Option<Origin>) -> Self {
        Self {
            uri,
            origin,
            job: Job::silent(),
            lines: lines::split(text),
            facts: Facts::default(),
            map: LineMap::default(),
        }
    }

    pub fn set_text(&mut self, text: &str) {
        self.lines = lines::split(text);
        self.map = LineMap::new(&self.facts.lines, &self.lines);
    }

    pub fn set_facts(&mut self, mut facts: Facts) {
        facts.inherit_shares(&self.facts);
        (self.map, self.facts) = (LineMap::new(&facts.lines, &self.lines), facts);
    }

    /// Those that still hold, each with its line.
    pub fn notes_in(&self, lines: RangeInclusive<usize>) -> impl Iterator<Item = (usize, &Entry)> {
        let placed = self.facts.notes.iter().filter_map(|entry| Some((entry.line_now(&self.map)?, entry)));
        placed.filter(move |(line, _)| lines.contains(line))
    }

    /// One for each line, at its end.
    pub fn hints(&self, lines: RangeInclusive<usize>) -> Value {
        let mut labels = BTreeMap::<usize, Vec<String>>::new();
        for (line, Entry { note, .. }) in self.notes_in(lines.clone()).sorted_by_key(|it| it.1.note.kind) {
            labels.entry(line).or_default().extend(label(note));
        }
        let shares =
            self.facts.shares.iter().filter_map(|(line, share)| Some((self.map.now(*line)?, *share)));
        for (line, share) in
            shares.filter(|(line, share)| lines.contains(line) && *share >= LEAST_SHOWN_SHARE)
        {
            labels.entry(line).or_default().push(format!("{} of the time", percent(share)));
        }
        let hint = |(line, labels): (usize, Vec<String>)| {
            let position = json!({"line": line, "character": utf16_length(&self.lines[line])});
            let (inlined, others): (Vec<_>, Vec<_>) =
                labels.iter().unique().partition(|label| label.starts_with("inlined "));
            let more = (inlined.len() > 1).then(|| format!(" and {} more", inlined.len() - 1));
            let inlined = inlined.first().map(|first| format!("{first}{}", more.unwrap_or_default()));
            let text = inlined.iter().chain(others).join(", ");
            json!({"position": position, "label": text, "paddingLeft": true})
        };
        labels.into_iter().filter(|(_, labels)| !labels.is_empty()).map(hint).collect()
    }

    /// Only what has a fix is worth an interruption, unless a profile shows that it costs.
    pub fn diagnostics(&self) -> Value {
        let ranked = self.facts.ranked.iter().map(|&at| &self.facts.notes[at]);
        let worthy = ranked.filter(|it| {
            it.note.tried.tested
                || it.note.share.is_some()
                || !it.note.fix.is_empty() && it.note.in_loop && it.note.tried.trials.is_empty()
        });
        let distinct = worthy.unique_by(|Entry { note, .. }| {
            (&note.function, &note.fix, note.flags.is_empty().then_some(note.line))
        });
        let best = distinct.sorted_by_key(|it| !it.note.tried.tested).take(DIAGNOSTICS);
        best.filter_map(|entry| Some(self.diagnostic(entry.line_now(&self.map)?, entry))).collect()
    }

    /// It marks the word or the sign at the note's column.
    pub fn diagnostic(&self, line: usize, Entry { note, column, .. }: &Entry) -> Value {
        let units = self.lines[line].encode_utf16().collect_vec();
        let is = |unit: &u16, test: fn(char) -> bool| char::from_u32((*unit).into()).is_none_or(test);
        let indent = || units.iter().take_while(|unit| is(unit, char::is_whitespace)).count();
        let start = column.filter(|at| *at < units.len()).unwrap_or_else(indent);
        let word =
            units[start..].iter().take_while(|unit| is(unit, |c| c.is_alphanumeric() || c == '_')).count();
        let fix = note.marked_fix().map(|fix| format!("\nFix: {fix}")).unwrap_or_default();
        json!({
            "range": {"start": {"line": line, "character": start}, "end": {"line": line, "character": units.len().min(start + word.max(1))}},
            "severity": INFORMATION,
            "source": "passlens",
            "code": note.kind.name(),
            "message": printable(&format!("{}{fix}", note.message)),
        })
    }

    /// Null where there is nothing to say, so that another server's hover stands alone.
    pub fn hover(&self, line: usize) -> Value {
        let Some(then) = self.map.then(line) else { return Value::Null };
        let notes = self
            .notes_in(line..=line)
            .map(|it| &it.1.note)
            .filter(|it| it.is_verdict() || label(it).is_some());
        let tell = |note: &Note| {
            let inferred = if note.inferred { " (inferred)" } else { "" };
            let fix = note.marked_fix().map(|fix| format!("\n\nFix: {}", markdown(&fix))).unwrap_or_default();
            format!("**{}**: {}{inferred}{fix}", note.kind.name(), markdown(&note.message))
        };
        let mut parts =
            notes.sorted_by_key(|note| note.rank()).map(tell).unique().take(HOVER_NOTES).collect_vec();
        parts.extend(
            self.facts
                .shares
                .get(&then)
                .map(|share| format!("{} of the time, when it was sampled.", percent(*share))),
        );
        let functions = self.facts.assembly.get(&then).map_or(&[][..], |all| all);
        for (function, text) in functions.iter().take(HOVER_FUNCTIONS) {
            let shown = text
                .iter()
                .take(HOVER_INSTRUCTIONS)
                .map(|it| printable(&with_brief_names(it)).replace("```", "` ` `"))
                .join("\n");
            let cut = if text.len() > HOVER_INSTRUCTIONS {
                format!(", the first {HOVER_INSTRUCTIONS}")
            } else {
                String::new()
            };
            let heading = markdown(&format!(
                "{} in `{}`{cut}:",
                count(text.len(), "machine instruction"),
                brief_name(function)
            ));
            parts.push(format!("{heading}\n```asm\n{shown}\n```"));
        }
        let more = functions.len().saturating_sub(HOVER_FUNCTIONS);
        parts.extend(
            (more > 0).then(|| format!("The line also has code in {}.", count(more, "other function"))),
        );
        if parts.is_empty() {
            return Value::Null;
        }
        parts.extend(
            (self.facts.lines != self.lines).then(|| "The file has changed since this was compiled.".into()),
        );
        parts.extend(
            self.facts.not_covered.iter().map(|sentence| format!("Not covered: {}", markdown(sentence))),
        );
        json!({"contents": {"kind": "markdown", "value": parts.join("\n\n")}})
    }
}

fn label(note: &Note) -> Option<String> {
    Some(match note.kind {
        _ if note.minor => return None,
        Kind::Vectorized if note.subject.is_empty() => "statements packed into vectors".into(),
        Kind::Vectorized => format!("vectorised ×{}", note.subject),
        Kind::Inlined => format!("inlined {}", last_name(&note.subject)),
        Kind::CheckRemains => "check remains".into(),
        _ => return None,
    })
}

/// `push` of `Vec<…>::push`.
fn last_name(symbol: &str) -> String {
    let name = brief_name(symbol).replace("<…>", "");
    printable(name.rsplit("::").next().unwrap_or_default()).into()
}

/// A sentence keeps its code spans. Nothing else in it may become a link, a picture or HTML.
fn markdown(sentence: &str) -> String {
    let sentence = printable(sentence).replace('\n', " ");
    let has_spans = sentence.matches('`').count().is_multiple_of(2) && !sentence.contains("``");
    let escaped = |text: &str| {
        text.chars()
            .flat_map(|c| "\\`*_[<&".contains(c).then_some('\\').into_iter().chain([c]))
            .collect::<String>()
    };
    match has_spans {
        true => sentence
            .split('`')
            .enumerate()
            .map(|(at, part)| if at % 2 == 0 { escaped(part) } else { part.into() })
            .join("`"),
        false => escaped(&sentence),
    }
}
