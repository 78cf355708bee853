//! Edits of the user's files, and the patch that they make.

use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;
use tree_sitter::Node;

use crate::experiment::trials::goal::Span;
use crate::experiment::trials::syntax::{BLOCKS, File};

#[derive(Clone)]
pub struct Edit<'a> {
    pub file: &'a File,
    pub range: Range<usize>,
    pub text: String,
}

impl PartialEq for Edit<'_> {
    fn eq(&self, other: &Self) -> bool {
        (&self.file.path, &self.range, &self.text) == (&other.file.path, &other.range, &other.text)
    }
}

impl File {
    pub fn replacing(&self, range: Range<usize>, text: impl Into<String>) -> Edit<'_> {
        Edit { file: self, range, text: text.into() }
    }

    /// Puts a line before the text at `offset`.
    pub fn line_before(&self, offset: usize, line: &str) -> Edit<'_> {
        let start = &self.text[self.text[..offset].rfind('\n').map_or(0, |at| at + 1)..offset];
        let lead = if start.trim().is_empty() { String::new() } else { self.new_line(offset) };
        let spaces = if lead.is_empty() { 0 } else { start.len() - start.trim_end().len() };
        self.replacing(offset - spaces..offset, format!("{lead}{line}{}", self.new_line(offset)))
    }

    /// A line's end as the file has them, and the indentation of the line at `offset`.
    fn new_line(&self, offset: usize) -> String {
        let line = &self.text[self.text[..offset].rfind('\n').map_or(0, |at| at + 1)..];
        let indent = &line[..line.len() - line.trim_start_matches([' ', '\t']).len()];
        format!("{}{indent}", if self.text.contains("\r\n") { "\r\n" } else { "\n" })
    }

    /// Puts statements before the first node and after the last. A lone statement gets braces.
    pub fn around(&self, [first, last]: [Node; 2], before: &[String], after: &[String]) -> Vec<Edit<'_>> {
        let is_hint = |node: &Node| matches!(node.kind(), "preproc_call" | "attribute_item");
        let first = first.parent().filter(|it| it.kind() == "expression_statement").unwrap_or(first);
        let needs_braces = !first.parent().is_some_and(|parent| BLOCKS.contains(&parent.kind()));
        let start = std::iter::successors(Some(first), |it| it.prev_named_sibling().filter(is_hint))
            .last()
            .unwrap_or(first)
            .start_byte();
        let [open, close] = ["{", "}"].map(|brace| needs_braces.then(|| brace.to_owned()));
        let mut edits = vec![self.line_before(start, &open.iter().chain(before).join(&self.new_line(start)))];
        let ending = after.iter().chain(&close).map(|line| self.new_line(start) + line).join("");
        edits.extend((!ending.is_empty()).then(|| self.replacing(last.end_byte()..last.end_byte(), ending)));
        edits
    }
}

/// Edits that do not overlap, by file and in the order of the text.
#[derive(Default)]
pub struct Patch<'a>(BTreeMap<&'a str, Vec<Edit<'a>>>);

impl<'a> Patch<'a> {
    /// `None` if two edits overlap.
    pub fn new(edits: impl IntoIterator<Item = Edit<'a>>) -> Option<Self> {
        let mut patch = Self::default();
        // A pragma has to stand right before its loop.
        let order = |edit: &Edit| (edit.range.end, edit.range.start, edit.text.trim_start().starts_with('#'));
        for edit in edits.into_iter().sorted_by_key(order) {
            let of_file = patch.0.entry(&edit.file.path).or_default();
            if !of_file.contains(&edit) {
                match of_file.last_mut() {
                    // Two new lines before one statement.
                    Some(last) if last.range == edit.range && edit.text.contains('\n') => {
                        last.text += edit.text.trim_start()
                    }
                    Some(last) if last.range.end > edit.range.start => return None,
                    _ => of_file.push(edit),
                }
            }
        }
        Some(patch)
    }

    /// Each file with its new text.
    pub fn texts(&self) -> impl Iterator<Item = (&'a File, String)> {
        self.0.values().map(|edits| {
            let mut text = edits[0].file.text.clone();
            edits.iter().rev().for_each(|edit| text.replace_range(edit.range.clone(), &edit.text));
            (edits[0].file, text)
        })
    }

    /// Where lines of a file are once it is patched.
    pub fn moved(&self, path: &str, span: &Span) -> Span {
        let Some(edits) = self.0.get(path) else { return span.clone() };
        let (file, (first, last)) = (edits[0].file, span.lines.clone().into_inner());
        let [start, end] =
            [file.line(first).map_or(0, |it| it.start), file.line(last).map_or(0, |it| it.end)];
        let shifted = |line: u32, is_before: &dyn Fn(&Edit) -> bool| {
            let growth = |edit: &Edit| {
                edit.text.matches('\n').count() as i32
                    - file.text[edit.range.clone()].matches('\n').count() as i32
            };
            line.saturating_add_signed(edits.iter().filter(|edit| is_before(edit)).map(growth).sum())
        };
        let is_untouched = edits.iter().all(|edit| {
            edit.range.end <= start && (edit.range.end < start || edit.text.contains('\n'))
                || edit.range.start >= end
        });
        Span {
            lines: shifted(first, &|edit| edit.range.end <= start)..=shifted(last, &|edit| {
                edit.range.start < end
            }),
            column: span.column.filter(|_| is_untouched),
            head: span.head.clone().map(|head| self.moved(path, &Span::of(head)).lines),
        }
    }
}
