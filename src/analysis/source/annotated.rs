//! A source file as text, with its counts and its notes. The terminal and reports both show this.

use anyhow::Result;
use itertools::Itertools;

use super::{Answer, FileFacts, Note};
use crate::base::text::{number, percent};

pub struct Annotated<'a> {
    pub heading: String,
    /// What stands before a note.
    pub indent: String,
    pub lines: Vec<(String, Vec<&'a Note>)>,
}

/// A stretch of more than `shown_gap` lines without code is left out.
pub fn annotate<'a>(
    answer: &'a Answer,
    path: &str,
    file: &FileFacts,
    shown_gap: u32,
) -> Result<Annotated<'a>> {
    let notes = answer.notes.iter().filter(|note| *note.path == *path && !note.minor);
    let mut notes = notes.sorted_by_key(|note| note.kind).into_group_map_by(|note| note.line);
    let row = |[line, share, ir, machine, text]: [&str; 5]| {
        let share = if answer.heat.profile.is_some() { format!(" {share:>5}") } else { String::new() };
        let machine = if answer.has_machine_code { format!(" {machine:>5}") } else { String::new() };
        format!("{line:>6}{share} {ir:>5}{machine}  {text}")
    };
    let (text, mut lines, mut last) = (file.text()?, Vec::new(), None::<u32>);
    for wanted in file.lines.keys().chain(notes.keys()).copied().sorted().dedup() {
        let first =
            last.map(|last| last + 1).filter(|next| wanted - next <= shown_gap && text.line_count() > 0);
        if first.is_none() && last.is_some() && text.line_count() > 0 {
            lines.push((row(["⋮", "", "", "", ""]).trim_end().into(), Vec::new()));
        }
        for line in first.unwrap_or(wanted)..=wanted {
            let counts = file
                .lines
                .get(&line)
                .map(|facts| [facts.instructions, facts.machine_instructions].map(number));
            let ([ir, machine], code) =
                (counts.unwrap_or_default(), text.get((line as usize).wrapping_sub(1)));
            let share = Some(answer.heat.of_line(&path.into(), line)).filter(|it| *it >= 0.0005).map(percent);
            let shown =
                row([&line.to_string(), &share.unwrap_or_default(), &ir, &machine, code.unwrap_or_default()]);
            lines.push((shown.trim_end().into(), notes.remove(&line).unwrap_or_default()));
        }
        last = Some(wanted);
    }
    Ok(Annotated {
        heading: row(["line", "run", "IR", "asm", &file.name]),
        indent: row(["", "", "", "", "  "]),
        lines,
    })
}
