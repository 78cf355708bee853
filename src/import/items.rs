//! Turns printed text into the store's items, and two lists of items into edits.
//!
//! A log has only LLVM's numbers, which shift. Lines are paired by their shape, and a value keeps
//! the lasting number of the line that its definition is paired with.

use std::fmt::Write;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp};
use xxhash_rust::xxh3::xxh3_64;

use super::line::{hash_without, is_continuation, shape, split_label};
use crate::ir::references::Sigil;
use crate::model::store::Edit;

/// After this the pairing gets coarser. The text stays exact.
const PAIRING_TIME: Duration = Duration::from_millis(500);

#[derive(Clone, Default)]
pub struct Items {
    texts: Vec<String>,
    shapes: Vec<u64>,
    /// The lasting number that each item defines.
    defined: Vec<Option<usize>>,
    arguments: Vec<usize>,
    next_number: usize,
}

/// New items, and for each the old one that it stands for.
pub struct Successor {
    pub items: Items,
    partners: Vec<Option<usize>>,
}

impl Items {
    pub fn followed_by_lines(&self, text: &str) -> Successor {
        let texts: Vec<String> = text.lines().map(Into::into).collect();
        let shapes: Vec<u64> = texts.iter().map(|line| xxh3_64(line.as_bytes())).collect();
        Successor { partners: pair(&self.shapes, &shapes), items: Self { texts, shapes, ..Self::default() } }
    }

    pub fn followed_by_function(&self, text: &str) -> Successor {
        let mut parts = split_function(text);
        let header = parts.first().copied().unwrap_or_default();
        let arguments = unnamed_arguments(header);
        let entry = format!("{}:", arguments.len());
        if parts.get(1).is_some_and(|first| split_label(first).is_none()) {
            parts.insert(1, &entry);
        }
        let shapes: Vec<u64> = parts.iter().map(|part| shape(part)).collect();
        let partners = pair(&self.shapes, &shapes);

        let mut next_number = self.next_number;
        let mut inherit = |old: Option<usize>| {
            next_number += usize::from(old.is_none());
            old.unwrap_or(next_number.saturating_sub(1))
        };
        let mut lasting: Vec<usize> =
            (0..arguments.len()).map(|at| inherit(self.arguments.get(at).copied())).collect();
        let mut defined = Vec::with_capacity(parts.len());
        for (part, partner) in parts.iter().zip(&partners) {
            let old = partner.and_then(|old| self.defined.get(old).copied().flatten());
            let number = (defined_number(part) == Some(lasting.len())).then(|| inherit(old));
            lasting.extend(number);
            defined.push(number);
        }

        let item = |(index, part): (usize, &&str)| match split_label(part) {
            _ if index == 0 => with_lasting(part, &lasting, |at| arguments.contains(&at)),
            Some((name, "")) => with_lasting(&format!("%{name}:"), &lasting, |_| true),
            Some((name, comment)) => with_lasting(&format!("%{name}:\t{comment}"), &lasting, |_| true),
            // The block in such a constant may be another function's.
            None if part.contains("blockaddress(") => with_lasting(part, &lasting, |at| at == 3),
            None => with_lasting(part, &lasting, |_| true),
        };
        let texts = parts.iter().enumerate().map(item).collect();
        lasting.truncate(arguments.len());
        Successor { items: Self { texts, shapes, defined, arguments: lasting, next_number }, partners }
    }

    /// Takes over the successor's `#N` and `!N` in lines that differ in nothing else, so that a diff
    /// shows only what a pass did. Returns the edits, if there are any.
    pub fn renumber_like(&mut self, successor: &Successor) -> Option<Vec<Edit>> {
        let mut is_new = vec![false; self.texts.len()];
        for (new, old) in successor.items.texts.iter().zip(&successor.partners) {
            let Some(old) = *old else { continue };
            let text = &mut self.texts[old];
            if text != new && loose(text) == loose(new) {
                text.clone_from(new);
                is_new[old] = true;
            }
        }
        let kept = is_new.iter().enumerate().map(|(at, is_new)| (!is_new).then_some(at));
        is_new.contains(&true).then(|| edits(&self.texts, kept))
    }

    pub fn edits_to(&self, Successor { items, partners }: &Successor) -> Vec<Edit> {
        let kept =
            items.texts.iter().zip(partners).map(|(new, old)| old.filter(|&old| self.texts[old] == *new));
        edits(&items.texts, kept)
    }
}

/// An item's hash without `#N` and `!N`, but with its lasting numbers.
fn loose(item: &str) -> u64 {
    hash_without(&item.replace("%#", "%"), &[Sigil::Group, Sigil::Node])
}

fn edits(texts: &[String], kept: impl Iterator<Item = Option<usize>>) -> Vec<Edit> {
    let mut edits = Vec::new();
    texts.iter().zip(kept).for_each(|(text, old)| push_edit(&mut edits, text, old));
    edits
}

/// They also say which old item each rewritten one is.
pub fn edits_in_place(old: &[String], new: &[String], partners: &[Option<usize>]) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (text, partner) in new.iter().zip(partners) {
        let kept = partner.filter(|&at| old[at] == *text);
        edits.extend(partner.filter(|_| kept.is_none()).map(|at| Edit::Keep { start: at as u32, count: 0 }));
        push_edit(&mut edits, text, kept);
    }
    edits
}

fn push_edit(edits: &mut Vec<Edit>, text: &str, kept: Option<usize>) {
    match (kept, edits.last_mut()) {
        (Some(old), Some(Edit::Keep { start, count })) if (*start + *count) as usize == old => *count += 1,
        (Some(old), _) => edits.push(Edit::Keep { start: old as u32, count: 1 }),
        (None, _) => edits.push(Edit::Add(text.into())),
    }
}

fn pair(old: &[u64], new: &[u64]) -> Vec<Option<usize>> {
    let mut partners = vec![None; new.len()];
    let deadline = Some(Instant::now() + PAIRING_TIME);
    for operation in similar::capture_diff_slices_deadline(Algorithm::Myers, old, new, deadline) {
        if let DiffOp::Equal { old_index, new_index, len } = operation {
            (0..len).for_each(|at| partners[new_index + at] = Some(old_index + at));
        }
    }
    partners
}

/// The header with its comment, then each label, each instruction with all its lines, and the brace.
fn split_function(text: &str) -> Vec<&str> {
    let (mut parts, mut start, mut end, mut is_in_header) = (Vec::new(), 0, 0, true);
    for line in text.split_inclusive('\n') {
        if !is_in_header && !is_continuation(line) {
            parts.push(text[start..end].trim_end_matches('\n'));
            start = end;
        }
        is_in_header &= line.starts_with(';');
        end += line.len();
    }
    parts.push(text[start..].trim_end_matches('\n'));
    parts
}

/// Where they start. An unnamed type looks the same, but no comma or bracket follows it.
fn unnamed_arguments(header: &str) -> Vec<usize> {
    let mut starts = Vec::new();
    for local in Sigil::Local.find(header).filter(|_| header.ends_with('{')) {
        let is_argument = header[..local.start].ends_with(' ') && header[local.end..].starts_with([',', ')']);
        if is_argument && local.number == starts.len() as u64 {
            starts.push(local.start);
        }
    }
    starts
}

fn defined_number(part: &str) -> Option<usize> {
    let name = part.strip_prefix("  %").and_then(|rest| rest.split_once(' ')).or_else(|| split_label(part));
    name?.0.parse().ok()
}

/// `is_local` is asked with the place of a reference.
fn with_lasting(text: &str, lasting: &[usize], is_local: impl Fn(usize) -> bool) -> String {
    let (mut item, mut done) = (String::with_capacity(text.len() + 8), 0);
    for local in Sigil::Local.find(text).filter(|local| is_local(local.start)) {
        if let Some(lasting) = lasting.get(local.number as usize) {
            item.push_str(&text[done..local.start]);
            write!(item, "%#{lasting}").ok();
            done = local.end;
        }
    }
    item + &text[done..]
}
