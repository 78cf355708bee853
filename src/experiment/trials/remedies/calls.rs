//! Edits that let a call be inlined.

use anyhow::Result;
use tree_sitter::Node;

use super::edit::Edit;
use super::{Proposer, Remedy};
use crate::analysis::language::Language;
use crate::analysis::source::Note;
use crate::experiment::trials::syntax::File;
use crate::ir::demangle::brief_name;

/// What keeps a function from being inlined, with what its removal changes.
const MARKS: [(&str, &str); 5] = [
    ("noinline", ""),
    ("inline(never)", ""),
    ("optnone", ""),
    ("cold", ""),
    ("weak", "No other file can replace it then."),
];

impl<'a> Proposer<'a> {
    /// `call` is a note on one that was not inlined.
    pub fn inlining(&self, call: &Note) -> Result<Vec<Remedy<'a>>> {
        let name = brief_name(&call.subject);
        let flags = Proposer { note: call, calls: &[], ..*self }.own_flags();
        let flags = flags.map(|Remedy { actions, promises, flags, .. }| Remedy {
            actions,
            promises,
            flags,
            ..Remedy::default()
        });
        if !call.attribute.is_empty() {
            let caller = self.definition_of(&call.function)?;
            let marked = caller.and_then(|at| self.files.definition(&at)).map(|(file, node)| {
                let action = format!("mark `{}` as `{}`", brief_name(&call.function), call.attribute);
                Remedy::editing(
                    vec![marking(file, node, &call.attribute)],
                    action,
                    match file.language {
                        Language::Rust => "Only CPUs with that feature can run the function, so a caller without it needs `unsafe`.",
                        _ => "Only CPUs with that feature can run the function.",
                    },
                )
            });
            return Ok(marked.into_iter().chain(flags).collect());
        }
        let definition = self.definition_of(&call.subject)?;
        let Some((file, node)) = definition.and_then(|at| self.files.definition(&at)) else {
            return Ok(Vec::from_iter(flags));
        };
        let mut unmarked = Remedy::default();
        for (mark, promise) in MARKS {
            if let Some(edit) = removing(file, node, mark) {
                unmarked = unmarked.and(&Remedy::editing(
                    vec![edit],
                    format!("remove `{mark}` from `{name}`"),
                    promise,
                ));
            }
        }
        let always = file.language.table().always_inline;
        // rustc heeds only the first of two such attributes.
        let edits = removing(file, node, "inline")
            .filter(|_| file.language == Language::Rust)
            .into_iter()
            .chain([marking(file, node, always)]);
        let forced = unmarked.clone().and(&Remedy::editing(
            edits.collect(),
            format!("mark `{name}` as `{always}`"),
            "Each of its callers grows.",
        ));
        // A function that can be replaced must not be inlined on the quiet.
        Ok(if flags.is_some() {
            Vec::from_iter(flags)
        } else {
            [unmarked, forced].into_iter().filter(|it| !it.edits.is_empty()).collect()
        })
    }
}

fn marking<'a>(file: &'a File, function: Node, attribute: &str) -> Edit<'a> {
    match file.language {
        Language::Rust => file.line_before(function.start_byte(), attribute),
        _ => file.replacing(function.start_byte()..function.start_byte(), format!("{attribute} ")),
    }
}

/// Takes an attribute from the text before a function's body.
fn removing<'a>(file: &'a File, function: Node, mark: &str) -> Option<Edit<'a>> {
    let attributes = std::iter::successors(Some(function), |it| {
        it.prev_named_sibling().filter(|it| it.kind() == "attribute_item")
    });
    let start = attributes.last()?.start_byte();
    let header = &file.text[start..function.child_by_field_name("body")?.start_byte()];
    let whole = |word: &str| {
        [
            format!("__attribute__(({word}))"),
            format!("[[gnu::{word}]]"),
            format!("[[clang::{word}]]"),
            format!("#[{word}]"),
        ]
    };
    let among_others = [format!("(({mark},"), format!(", {mark}"), format!(",{mark}")];
    let found = |text: String| header.find(&text).map(|at| start + at..start + at + text.len());
    if let Some(range) = whole(mark).into_iter().chain(whole(&format!("__{mark}__"))).find_map(found) {
        let rest = &file.text[range.end..];
        return Some(file.replacing(range.start..range.end + rest.len() - rest.trim_start().len(), ""));
    }
    let range = among_others.into_iter().filter(|_| header.contains("__attribute__")).find_map(found)?;
    Some(file.replacing(range.clone(), if file.text[range].starts_with('(') { "((" } else { "" }))
}
