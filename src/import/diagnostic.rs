//! Recognises the first line of a compiler's remark, warning or error, as each tool prints it.

use crate::model::trace::log::{Remark, RemarkKind};

const SEVERITIES: [&str; 4] = ["remark", "warning", "error", "note"];

pub enum Start {
    /// rustc's `note: x.rs:3:5 inline (missed): ...`. Indented lines may follow, and a blank one ends it.
    RustRemark(Remark),
    /// clang's `x.c:3:5: remark: ... [-Rpass=inline]`. The option ends its last line.
    ClangRemark(Remark),
    /// opt's and llc's `remark: x.c:3:5: ...`, and the same from lld, which leaves out the first word.
    PlainRemark(Remark),
    Other,
}

/// The index of the first word like `warning: ` that is no part of the IR.
pub fn severity_in(line: &str) -> Option<usize> {
    let is_diagnostic = |at: &usize| {
        let (before, rest) = line.split_at(*at);
        let quotes = |text: &str| text.bytes().filter(|&byte| byte == b'"').count();
        let is_in_string = !quotes(before).is_multiple_of(2) && !quotes(rest).is_multiple_of(2);
        // A label may end in such a word, and so may a machine function's name.
        let text = rest.split_once(' ').map_or("", |(_, text)| text.trim_start());
        let ends_name =
            text.is_empty() || text.starts_with("; ") || before.starts_with("# Machine code for ");
        !is_in_string && (!ends_name || rust_remark(rest).is_some())
    };
    // Every line is searched, and a search for one character is the fastest.
    let word_before = |(colon, _)| {
        let (before, rest) = line.split_at(colon);
        match before.as_bytes().last().filter(|_| rest.starts_with(": "))? {
            // rustc's `error[E0308]`.
            b']' => before.rfind('[').and_then(|at| before[..at].strip_suffix("error")).map(str::len),
            _ => SEVERITIES.iter().find_map(|word| before.strip_suffix(word)).map(str::len),
        }
    };
    line.match_indices(':').filter_map(word_before).find(is_diagnostic)
}

/// The diagnostic that the line starts with, given where [`severity_in`] found a word.
pub fn start(line: &str, severity: Option<usize>) -> Option<Start> {
    let Some(at) = severity else {
        return located(line).map(|(location, message)| Start::PlainRemark(remark(location, message)));
    };
    let (before, rest) = line.split_at(at);
    let origin = before.strip_suffix("fatal ").unwrap_or(before);
    // A place or a program's name stands first, if anything does.
    let origin = if origin.is_empty() { origin } else { origin.strip_suffix(": ")? };
    let is_ir = origin.starts_with([' ', '\t', ';', '#', '*', '!', '@', '%', '}'])
        || ["define ", "declare ", "attributes "].iter().any(|start| origin.starts_with(start));
    // rustc puts nothing before a remark, so that is the start of another line, such as a label.
    if is_ir || !origin.is_empty() && rust_remark(rest).is_some() {
        return None;
    }
    Some(match rest.strip_prefix("remark: ") {
        Some(text) => match located(text).filter(|_| origin.is_empty()) {
            Some((location, message)) => Start::PlainRemark(remark(location, message)),
            None => Start::ClangRemark(remark(origin, text)),
        },
        None if origin.is_empty() => rust_remark(rest).map_or(Start::Other, Start::RustRemark),
        None if rest.contains(" [-Wpass-failed") => {
            Start::ClangRemark(remark(origin, rest.split_once(": ").map_or(rest, |(_, text)| text)))
        }
        None => Start::Other,
    })
}

/// The tools print no name, no function, and not always the kind or the pass.
fn remark(location: &str, message: &str) -> Remark {
    let location = if location.starts_with("<unknown") { "" } else { location };
    let [pass, name, function] = [const { String::new() }; 3];
    Remark {
        location_node: None,
        ambiguous: false,
        block: String::new(),
        arguments: Vec::new(),
        hotness: None,
        step_inferred: false,
        kind: RemarkKind::Analysis,
        pass,
        name,
        function,
        location: location.into(),
        message: message.into(),
    }
}

fn is_location(text: &str) -> bool {
    let mut parts = text.rsplitn(3, ':');
    parts.by_ref().take(2).all(|number| number.parse::<u32>().is_ok()) && parts.next().is_some()
}

/// The two parts of `x.c:3:5: message`.
fn located(text: &str) -> Option<(&str, &str)> {
    let (location, message) = text.split_once(": ").or_else(|| Some((text.strip_suffix(':')?, "")))?;
    (is_location(location) && !location.starts_with([' ', '\t', ';', '!', '@']))
        .then_some((location, message))
}

pub fn rust_remark(text: &str) -> Option<Remark> {
    let (heading, message) = text.strip_prefix("note: ")?.split_once("):")?;
    let (heading, kind) = heading.rsplit_once(" (")?;
    // A remark that is always printed has no pass.
    let (location, pass) = heading.rsplit_once(' ').filter(|(location, _)| is_location(location))?;
    let kind = match kind {
        "success" => RemarkKind::Passed,
        "missed" | "failure" => RemarkKind::Missed,
        _ => RemarkKind::Analysis,
    };
    Some(Remark { kind, pass: pass.into(), ..remark(location, message.trim_start()) })
}

/// The text before clang's `[-Rpass-missed=inline]`, and the kind and pass that this gives.
pub fn clang_option(line: &str) -> Option<(&str, RemarkKind, &str)> {
    let (text, option) = line.strip_suffix(']')?.rsplit_once(" [-")?;
    let (option, pass) = option.split_once('=').unwrap_or((option, ""));
    let kind = match option {
        "Rpass" => RemarkKind::Passed,
        "Rpass-missed" | "Wpass-failed" => RemarkKind::Missed,
        "Rpass-analysis" => RemarkKind::Analysis,
        _ => return None,
    };
    Some((text, kind, pass))
}

/// A line that follows a diagnostic's first: an excerpt of the source with its margin, or a further note.
pub fn is_detail(line: &str) -> bool {
    let after_number = line.trim_start().trim_start_matches(|c: char| c.is_ascii_digit()).trim_start();
    let is_suggestion = line.trim_start() != after_number && after_number.starts_with(['+', '-', '~']);
    is_suggestion
        || ["|", "--> ", "::: ", "= ", "...", "help: "].iter().any(|start| after_number.starts_with(start))
}
