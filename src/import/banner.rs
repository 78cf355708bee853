//! The line that LLVM prints above a dump, or in place of one.

use crate::model::pipeline::UnitKind;
use crate::model::trace::{Pass, Unit};

/// Parts of the names of classes that only run other passes, or that write the result.
const NOT_STEPS: [&str; 9] = [
    "PassManager",
    "PassAdaptor",
    "AnalysisManagerProxy",
    "RepeatedPass",
    "ModuleInlinerWrapperPass",
    "CoroConditionalWrapper",
    "BitcodeWriterPass",
    "PrintModulePass",
    "PrintFunctionPass",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BannerKind {
    Start,
    Before,
    After,
    Unchanged,
    Filtered,
    /// The pass removed its loop or its SCC.
    Invalidated,
    /// The pass removed all that the filter lets through.
    Deleted,
    Ignored,
    /// A part of a `-print-changed=diff` log.
    Diff,
}

#[derive(Clone, Debug)]
pub struct Banner {
    pub kind: BannerKind,
    pub pass: Pass,
    /// The legacy pass manager's banners mostly name none.
    pub unit: Option<Unit>,
    /// The unit as printed. A function's name can look like any other unit.
    pub unit_text: String,
    pub is_legacy: bool,
    /// Whether it starts with `; ` or `# `, which `-print-changed` never writes.
    pub is_comment: bool,
    /// The legacy pass manager puts no line break between a banner and an SCC.
    pub is_of_scc: bool,
}

impl Banner {
    /// Also returns the rest of the line, where the legacy pass manager starts an SCC's dump.
    pub fn parse(line: &str) -> Option<(Self, &str)> {
        if let [] | [b' ' | b'@' | b'!', ..] = line.as_bytes() {
            return None;
        }
        let (prefix, line) = line.split_at(line.find('*')?);
        let line = line.strip_prefix("*** IR ")?;
        // A function's name may hold the closing stars too.
        let is_closed = line.trim_end_matches(':').ends_with(" ***");
        let (body, rest) = if is_closed { line.rsplit_once(" ***") } else { line.split_once(" ***") }?;
        let (kind, subject) = sentence(body)?;
        let (pass, unit) = split_subject(subject);
        let (pass, is_legacy) = pass_of(pass);
        let unit_text = unit.unwrap_or_default().into();
        let unit = unit.map(unit_of).or_else(|| scoped_unit(rest));
        let is_comment = prefix.ends_with("; ") || prefix.ends_with("# ");
        let is_of_scc = rest.starts_with([';', 'd']);
        Some((Self { kind, pass, unit, unit_text, is_legacy, is_comment, is_of_scc }, rest))
    }

    pub fn is_step(&self) -> bool {
        !matches!(self.kind, BannerKind::Start | BannerKind::Ignored | BannerKind::Diff)
            && !NOT_STEPS.iter().any(|part| self.pass.class.contains(part))
    }
}

fn sentence(body: &str) -> Option<(BannerKind, &str)> {
    const FORMS: [(&str, &str, BannerKind); 10] = [
        ("Dump After ", " omitted because no change", BannerKind::Unchanged),
        ("Dump After ", " filtered out", BannerKind::Filtered),
        ("Dump After ", " (invalidated)", BannerKind::Invalidated),
        ("Dump After ", "", BannerKind::After),
        ("Dump Before ", "", BannerKind::Before),
        ("Dump At Start", "", BannerKind::Start),
        ("Deleted After ", "", BannerKind::Deleted),
        ("Pass ", " invalidated", BannerKind::Invalidated),
        ("Pass ", " ignored", BannerKind::Ignored),
        ("for function ", "", BannerKind::Diff),
    ];
    FORMS.iter().find_map(|&(start, end, kind)| Some((kind, body.strip_prefix(start)?.strip_suffix(end)?)))
}

/// The pass and its unit. A legacy pass's description may hold ` on `, and so may a function's name.
fn split_subject(subject: &str) -> (&str, Option<&str>) {
    let mut splits =
        subject.match_indices(" on ").map(|(at, on)| (&subject[..at], Some(&subject[at + on.len()..])));
    let first = splits.clone().next().filter(|_| described(subject).is_none());
    splits.find(|(pass, _)| is_class(pass) || described(pass).is_some()).or(first).unwrap_or((subject, None))
}

/// A C++ class has spaces only within brackets.
fn is_class(text: &str) -> bool {
    let mut depth = 0;
    let is_word = text.chars().all(|c| {
        depth += i32::from("<({".contains(c)) - i32::from(">)}".contains(c));
        c != ' ' || depth > 0
    });
    is_word && depth == 0
}

/// `Rotate Loops (loop-rotate)`.
fn described(text: &str) -> Option<(&str, &str)> {
    text.strip_suffix(')')?.rsplit_once(" (").filter(|(_, name)| !name.contains(' '))
}

fn pass_of(text: &str) -> (Pass, bool) {
    if let Some((class, name)) = described(text) {
        let name = if name.is_empty() { class } else { name };
        return (Pass { name: name.into(), class: class.into() }, true);
    }
    let numbered = text.split_once('-').filter(|(number, _)| number.parse::<u64>().is_ok());
    let class = numbered.map_or(text, |(_, class)| class);
    let is_legacy = class.contains(' ') && !class.contains(['<', ':']);
    (Pass { name: class.into(), class: class.into() }, is_legacy)
}

pub fn unit(kind: UnitKind, functions: impl IntoIterator<Item = impl Into<String>>) -> Unit {
    Unit { kind, functions: functions.into_iter().map(Into::into).collect(), detail: String::new() }
}

/// LLVM 15 and 16 name a loop by its header alone, which looks like a function until its dump is read.
fn unit_of(text: &str) -> Unit {
    let in_function = text.strip_prefix("loop %").and_then(|rest| rest.split_once(" in function "));
    if let Some((header, function)) = in_function {
        let detail = if header.starts_with('<') { "" } else { header };
        Unit { detail: detail.into(), ..unit(UnitKind::Loop, [function]) }
    } else if let Some(members) = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
        unit(UnitKind::Cgscc, members.split(", ").filter(|member| *member != "..."))
    } else if text == "[module]" {
        unit(UnitKind::Module, None::<&str>)
    } else if text == "<unnamed loop>" || text.contains("Loop at depth ") {
        unit(UnitKind::Loop, None::<&str>)
    } else {
        unit(UnitKind::Function, [text])
    }
}

/// What the legacy pass manager adds under `-print-module-scope`.
fn scoped_unit(rest: &str) -> Option<Unit> {
    match rest.strip_prefix(" (")?.strip_suffix(')')?.split_once(": ")? {
        ("function", name) => Some(unit(UnitKind::Function, [name])),
        ("loop", _) => Some(unit(UnitKind::Loop, None::<&str>)),
        _ => None,
    }
}
