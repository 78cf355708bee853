//! The rows that judge: each link's verdict, and the cause of each field that bears on the ABI.

use std::collections::{BTreeMap, HashSet};

use super::{Cell, Group, Row, Source, Topic};
use crate::base::text;
use crate::elf::abi::cause::causes;
use crate::elf::abi::link::{Link, Verdict};
use crate::elf::abi::linker::Reaction;
use crate::model::finding::Severity;
use crate::model::object::Object;
use crate::model::object::abi::Linker;

/// The marked cells are the odd ones, whichever column is the baseline.
pub(super) fn verdicts(links: &[Link<'_>], objects: &[Object]) -> Group {
    let mut cells = BTreeMap::<usize, (ColumnVerdict, Cell)>::new();
    for (column, standing, cell) in links.iter().flat_map(|link| verdicts_in(link, objects)) {
        // An object that the user brought may be in several links, and shows its worst.
        if cells.get(&column).is_none_or(|(known, _)| *known < standing) {
            cells.insert(column, (standing, cell));
        }
    }
    let differs = cells.values().any(|(standing, _)| *standing >= ColumnVerdict::Doubtful);
    let is_judged = cells.values().any(|(standing, _)| *standing != ColumnVerdict::Alone);
    let cells = cells.into_iter().map(|(column, (_, cell))| (column, cell)).collect();
    let row = Row { label: "Verdict".into(), differs, cells, ..Row::default() };
    Group { topic: Topic::Link, title: "Link", rows: is_judged.then_some(row).into_iter().collect() }
}

#[derive(PartialEq, PartialOrd)]
enum ColumnVerdict {
    Alone,
    Compatible,
    Unchecked,
    Majority,
    Doubtful,
    Odd,
}

/// How one column differs from the others.
#[derive(Default)]
struct Oddness<'a> {
    fields: Vec<&'a str>,
    /// A column that it disagrees with.
    rival: usize,
    is_outvoted: bool,
    is_error: bool,
}

fn verdicts_in(link: &Link<'_>, objects: &[Object]) -> Vec<(usize, ColumnVerdict, Cell)> {
    let columns: Vec<usize> = link.members.iter().copied().filter(|&i| objects[i].header.is_some()).collect();
    let mut odd = BTreeMap::<usize, Oddness<'_>>::new();
    for mismatch in &link.mismatches {
        for side in mismatch.sides.iter().filter(|side| side.is_odd) {
            let rival = mismatch.rival_of(side).objects[0];
            for &column in &side.objects {
                let entry = odd.entry(column).or_insert(Oddness { rival, ..Oddness::default() });
                entry.fields.push(mismatch.rule.field);
                entry.is_outvoted |= !mismatch.is_tie();
                entry.is_error |= mismatch.severity == Severity::Error;
            }
        }
    }
    let numbers: Vec<String> = odd.keys().map(|column| (column + 1).to_string()).collect();
    let refusing =
        Linker::ALL.into_iter().filter(|&linker| link.reaction(linker, objects) == Reaction::Refuses);
    let limits = refusing.map(|linker| format!("not for {}", linker.name()));
    let agreement =
        [text::count(columns.len(), "object")].into_iter().chain(limits).collect::<Vec<_>>().join(", ");
    let verdict = |column: usize| match odd.get(&column) {
        Some(Oddness { fields, rival, is_outvoted, is_error }) => {
            let (standing, text) = match (is_error, is_outvoted) {
                (false, _) => (ColumnVerdict::Doubtful, "doubtful"),
                (true, true) => (ColumnVerdict::Odd, "odd one out"),
                (true, false) => (ColumnVerdict::Odd, "incompatible"),
            };
            let cell = Cell::noted(text, fields.join(", "));
            (standing, Cell { differs_from: Some(*rival), is_warning: !is_error, ..cell })
        }
        None if link.verdict() == Verdict::Unchecked => (ColumnVerdict::Unchecked, Cell::new("unchecked")),
        None if columns.len() == 1 => (ColumnVerdict::Alone, Cell::new("alone in its link")),
        None if odd.is_empty() => (ColumnVerdict::Compatible, Cell::noted("compatible", &agreement)),
        None => {
            let noun = if numbers.len() == 1 { "column" } else { "columns" };
            let text = if link.not_covered.is_empty() { "fits" } else { "unchecked" };
            (
                ColumnVerdict::Majority,
                Cell::noted(text, format!("odd: {noun} {}", text::list_some(&numbers, 3))),
            )
        }
    };
    columns.iter().map(|&column| (column, verdict(column))).map(|(c, (s, cell))| (c, s, cell)).collect()
}

pub(super) fn field_causes(sources: &[Source]) -> Group {
    let (mut rows, mut set): (Vec<Row>, HashSet<String>) = Default::default();
    for source in sources {
        for cause in causes(source.object) {
            let label = format!("Cause of {}", cause.field);
            set.extend((!cause.is_off).then(|| label.clone()));
            let index = rows.iter().position(|row| row.label == label).unwrap_or_else(|| {
                rows.push(Row { label, ..Row::default() });
                rows.len() - 1
            });
            let cell = Cell::noted(cause.value, format!("from {}", cause.text));
            rows[index].cells.push((source.column, Cell { family: source.header.machine.into(), ..cell }));
        }
    }
    // Most of a machine's flags are off everywhere, and would bury the few that are in question.
    rows.retain(|row| set.contains(&row.label));
    Group { topic: Topic::Causes, title: "Causes", rows }
}
