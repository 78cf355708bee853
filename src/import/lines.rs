//! A log's lines, without what terminals, editors and CI systems put around them.

use std::io::{BufRead, Read};

use anyhow::{Context, Result, ensure};

use crate::base::limits::LOG_LINE;
use crate::base::text::{number, without_bom};

const ESCAPE: u8 = 0x1b;

pub struct Lines<R> {
    source: R,
    raw: Vec<u8>,
    text: String,
    pub count: u64,
    pub bytes: u64,
    /// Whether the latest line had no end.
    pub is_cut: bool,
}

impl<R: BufRead> Lines<R> {
    pub fn new(source: R) -> Self {
        Self { source, raw: Vec::new(), text: String::new(), count: 0, bytes: 0, is_cut: false }
    }

    pub fn next(&mut self) -> Result<Option<&str>> {
        self.raw.clear();
        let length = self.source.by_ref().take(LOG_LINE.most + 1).read_until(b'\n', &mut self.raw)? as u64;
        if length == 0 {
            return Ok(None);
        }
        self.count += 1;
        self.bytes += length;
        LOG_LINE.check(length).with_context(|| format!("line {}", number(self.count)))?;
        self.is_cut = self.raw.last() != Some(&b'\n');
        if self.raw.contains(&ESCAPE) {
            self.raw = without_escapes(&self.raw);
        }
        let mut line = &self.raw[..];
        if self.count == 1 {
            let is_wide = line.starts_with(b"\xFF\xFE") || line.starts_with(b"\xFE\xFF");
            ensure!(!is_wide, "it is UTF-16 text; save it as UTF-8");
            line = without_bom(line);
        }
        let end = line.iter().rposition(|byte| !b"\r\n".contains(byte)).map_or(0, |last| last + 1);
        line = without_timestamp(&line[..end]);
        // A copy from a web page has no-break spaces. In a string, one is the program's own, unless the line has no others.
        Ok(Some(match str::from_utf8(line) {
            Ok(text) if text.is_ascii() => text,
            _ => {
                let (mut is_quoted, has_spaces) = (false, line.trim_ascii().contains(&b' '));
                let plain = |character: char| {
                    is_quoted ^= character == '"';
                    if character == '\u{a0}' && !(is_quoted && has_spaces) { ' ' } else { character }
                };
                self.text = String::from_utf8_lossy(line).chars().map(plain).collect();
                &self.text
            }
        }))
    }
}

/// Drops `ESC [ ... m` and its like.
fn without_escapes(line: &[u8]) -> Vec<u8> {
    let mut parts = line.split(|&byte| byte == ESCAPE);
    let mut plain = parts.next().unwrap_or_default().to_vec();
    for part in parts {
        let end = part.iter().position(u8::is_ascii_alphabetic).filter(|_| part.starts_with(b"["));
        plain.extend_from_slice(&part[end.map_or(0, |end| end + 1)..]);
    }
    plain
}

/// Drops `2025-01-31T12:00:00.123Z `, with or without brackets.
fn without_timestamp(line: &[u8]) -> &[u8] {
    let ([b'[', stamp @ ..] | stamp) = line;
    match stamp {
        [b'2', _, _, _, b'-', _, _, b'-', _, _, b'T', ..] => {
            stamp.iter().position(|&byte| byte == b' ').map_or(&[], |space| &stamp[space + 1..])
        }
        _ => line,
    }
}
