//! A tested fix as edits of the texts that the editor has now.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde_json::{Map, Value, json};
use similar::DiffTag;

use super::document::Document;
use super::facts::Entry;
use super::lines::{self, LineMap, utf16_length};
use crate::base::place::destination;
use crate::base::text::{one_line, shell_line};
use crate::base::uri::uri_of;
use crate::experiment::trials::FileChange;

/// `None` unless the note has a tested patch, and the lines of that patch are as they were.
pub fn action(entry: &Entry, diagnostic: Value, open: &BTreeMap<PathBuf, Document>) -> Option<Value> {
    let (mut changes, mut is_as_tested, note) = (Map::new(), true, &entry.note);
    for change in entry.changes.iter().filter(|_| note.tried.tested) {
        let (uri, now) = match open.get(&destination(&change.path)) {
            Some(document) => (document.uri.clone(), document.lines.clone()),
            None => (uri_of(&change.path), lines::split(&std::fs::read_to_string(&change.path).ok()?)),
        };
        is_as_tested &= now == lines::split(&change.before);
        changes.insert(uri, edits(change, &now)?);
    }
    let state = if is_as_tested { "tested" } else { "tested before your latest edits" };
    let flags = if note.flags.is_empty() {
        String::new()
    } else {
        format!("; add {} yourself", shell_line(&note.flags))
    };
    (!changes.is_empty()).then(|| {
        let title = one_line(&format!("{} ({state}{flags})", note.fix)).into_owned();
        json!({"title": title, "kind": "quickfix", "diagnostics": [diagnostic], "edit": {"changes": changes}})
    })
}

fn edits(change: &FileChange, now: &[String]) -> Option<Value> {
    let (before, after) = (lines::split(&change.before), lines::split(&change.after));
    let (map, line_end) =
        (LineMap::new(&before, now), if change.before.contains("\r\n") { "\r\n" } else { "\n" });
    let stretches = lines::differences(&before, &after).into_iter().filter(|it| it.tag() != DiffTag::Equal);
    let edit = |stretch: similar::DiffOp| {
        let (mut old, mut new) = (stretch.old_range(), stretch.new_range());
        // With a line on both sides, an edit has a place and needs no line's end.
        if old.is_empty() || new.is_empty() {
            match old.end < before.len() {
                true => (old.end, new.end) = (old.end + 1, new.end + 1),
                false => (old.start, new.start) = (old.start.checked_sub(1)?, new.start.checked_sub(1)?),
            }
        }
        let first = map.stretch(old.start..=old.end - 1)?;
        let last = first + old.len() - 1;
        let range = json!({"start": {"line": first, "character": 0}, "end": {"line": last, "character": utf16_length(&now[last])}});
        Some(json!({"range": range, "newText": after.get(new)?.join(line_end)}))
    };
    stretches.map(edit).collect()
}
