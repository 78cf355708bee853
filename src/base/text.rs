//! Small pieces of wording that the command line and the window share.

use std::borrow::Cow;
use std::time::Duration;

/// Controls, the marks that reorder text, and Unicode's own line breaks.
fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// `text` with `spell`'s words for the unprintable characters that are not `kept`.
fn respell<'a>(text: &'a str, kept: &[char], spell: impl Fn(char) -> String) -> Cow<'a, str> {
    let is_spelled = |c: char| is_unprintable(c) && !kept.contains(&c);
    if !text.contains(is_spelled) {
        return text.into();
    }
    text.chars().map(|c| if is_spelled(c) { spell(c) } else { c.into() }).collect::<String>().into()
}

fn escape(c: char) -> String {
    u8::try_from(c).map_or_else(|_| c.escape_unicode().to_string(), |byte| format!("\\{byte:02X}"))
}

/// Makes users' text safe for a terminal. Newlines and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    respell(text, &['\n', '\t'], escape)
}

/// As [`printable`], for text that must not pass itself off as several lines.
pub fn one_line(text: &str) -> Cow<'_, str> {
    respell(text, &['\t'], escape)
}

/// The same JSON, safe for a terminal. JSON itself escapes only the first 32 controls.
pub fn printable_json(json: &str) -> Cow<'_, str> {
    respell(json, &['\n'], |c| format!("\\u{:04x}", u32::from(c)))
}

/// Some editors start a UTF-8 file with a byte-order mark, which neither LLVM nor JSON accepts.
pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}

/// What clang 16 and earlier put below an excerpt, which has no margin there.
pub fn is_caret(line: &str) -> bool {
    line.contains('^') && line.chars().all(|c| matches!(c, ' ' | '\t' | '^' | '~'))
}

/// A compiler's messages without the lines of source that they quote. Those have a numbered margin, or a line of
/// carets below them, after which a suggested text may follow. rustc's JSON has them in every message.
pub fn without_quoted_source(messages: &str) -> String {
    let lines: Vec<&str> = messages.split_inclusive('\n').collect();
    let is_carets = |line: &&str| is_caret(line.trim());
    let has_margin = |line: &str| {
        let (number, rest) =
            line.trim_start().split_at(line.trim_start().bytes().take_while(u8::is_ascii_digit).count());
        rest.trim_start().starts_with('|')
            || !number.is_empty() && [" + ", " - ", " ~ "].iter().any(|sign| rest.starts_with(sign))
    };
    let is_quoted = |at: usize| {
        let is_suggestion = at > 0 && is_carets(&lines[at - 1]) && lines[at].starts_with([' ', '\t']);
        has_margin(lines[at])
            || lines[at..].iter().take(2).any(is_carets)
            || is_suggestion
            || lines[at].starts_with("{\"$message_type\"")
    };
    (0..lines.len()).filter(|&at| !is_quoted(at)).map(|at| lines[at]).collect()
}

/// A command as a POSIX shell reads it, on one printable line.
pub fn shell_line(arguments: &[String]) -> String {
    let quote = |word: &str| {
        if !word.contains(is_unprintable) {
            return shlex::try_quote(word).unwrap_or_default().into_owned();
        }
        // In plain quotes, a pasted control character would still act on the shell's line editor.
        let octal = |c: char| c.to_string().bytes().map(|byte| format!("\\{byte:03o}")).collect();
        format!("$'{}'", respell(&word.replace('\\', "\\\\").replace('\'', "\\047"), &[], octal))
    };
    // Quoting only an option's value keeps `-passes='default<O2>'` and `-Wl,-z=x` as people write it.
    let word = |argument: &String| match argument.split_once('=') {
        Some((option, value)) if option.starts_with('-') => {
            format!("{}={}", option.split(',').map(quote).collect::<Vec<_>>().join(","), quote(value))
        }
        None if argument.starts_with("-Wl,") => argument.split(',').map(quote).collect::<Vec<_>>().join(","),
        _ => quote(argument),
    };
    arguments.iter().map(word).collect::<Vec<_>>().join(" ")
}

/// `tag` of `--tag=x`.
pub fn option_name(option: &str) -> &str {
    option.trim_start_matches('-').split('=').next().unwrap_or_default()
}

/// `6,116`.
pub fn number(value: impl TryInto<u64>) -> String {
    indicatif::HumanCount(value.try_into().unwrap_or_default()).to_string()
}

/// `+1,204`, `-3`, or nothing for 0.
pub fn signed(value: i64) -> String {
    match value {
        0 => String::new(),
        _ => format!("{}{}", if value > 0 { '+' } else { '-' }, number(value.unsigned_abs())),
    }
}

/// `1 step`, `6,116 steps`, `2 passes`.
pub fn count(value: impl TryInto<u64>, noun: &str) -> String {
    match value.try_into().unwrap_or_default() {
        1 => format!("1 {noun}"),
        value if noun.ends_with('s') => format!("{} {noun}es", number(value)),
        value => format!("{} {noun}s", number(value)),
    }
}

/// `a`, `a and b`, `a, b and c`.
pub fn list(items: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    list_with(items, "and")
}

pub fn list_with(items: impl IntoIterator<Item = impl AsRef<str>>, last_word: &str) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.as_ref().to_owned()).collect();
    match items.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} {last_word} {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// `a, b and 40 more`.
pub fn list_some(items: &[impl AsRef<str>], limit: usize) -> String {
    let more = (items.len() > limit).then(|| format!("{} more", number(items.len() - limit)));
    list(items.iter().take(limit).map(|item| item.as_ref().to_owned()).chain(more))
}

/// `42%`, `3.1%`, of a share from 0 to 1.
pub fn percent(share: f64) -> String {
    format!("{:.*}%", usize::from(share < 0.0995), share * 100.0)
}

/// `412 µs`, `1.3 ms`.
pub fn duration(nanoseconds: u64) -> String {
    let seconds = Duration::from_nanos(nanoseconds).as_secs_f64();
    let (value, unit) = match seconds {
        1.0.. => (seconds, "s"),
        0.001.. => (seconds * 1e3, "ms"),
        _ => (seconds * 1e6, "µs"),
    };
    format!("{value:.*} {unit}", usize::from(value < 100.0))
}

/// The candidate that `word` is most likely a misspelling of.
pub fn closest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let scored = candidates
        .into_iter()
        .map(|candidate| (strsim::normalized_damerau_levenshtein(word, candidate), candidate));
    let best = scored.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1)));
    best.filter(|(score, _)| *score >= 0.5).map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_back_the_same_words() {
        let words =
            ["opt", "-passes=default<O2>", "a b'c\".ll", "$(x)", "-tag=é; rm", "", "-x="].map(String::from);
        assert_eq!(shlex::split(&shell_line(&words)).unwrap(), words);
        assert!(shell_line(&words).starts_with("opt -passes='default<O2>' "));
    }

    #[test]
    fn escape_sequences_are_spelled_out() {
        assert_eq!(printable("a\x1b[2J\r\n\tb"), "a\\1B[2J\\0D\n\tb");
        assert_eq!(one_line("é\u{9b}\u{202e}\n"), "é\\9B\\u{202e}\\0A");
    }

    #[test]
    fn a_command_with_controls_is_printable_and_still_exact() {
        let word = "-x=a\n'; echo \\ $HOME\x1b1\u{202e}é";
        let line = shell_line(&["printf", "%s", word].map(String::from));
        assert!(!line.contains(is_unprintable), "{line}");
        let shell = std::process::Command::new("bash").args(["-c", &line]).output().unwrap();
        assert_eq!(String::from_utf8(shell.stdout).unwrap(), word);
    }
}
