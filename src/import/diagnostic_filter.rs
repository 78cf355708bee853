//! Takes the compiler's diagnostics out of a log, and joins the lines that they interrupt.
//!
//! LLVM writes a dump a few bytes at a time. rustc writes each diagnostic at once, from another
//! thread, so a whole diagnostic may stand between any two bytes of a dump.

use std::collections::VecDeque;
use std::io::BufRead;

use anyhow::Result;

use super::diagnostic::{self, Start, is_detail, severity_in};
use super::lines::Lines;
use super::remarks::LoggedRemark;
use crate::base::limits::LOG_LINE;
use crate::base::text::is_caret;
use crate::model::trace::log::Remark;

/// rustc indents a message's further lines by the length of `note: `.
const RUST_INDENT: &str = "      ";
/// How far the end of a remark, or of a banner with line breaks in a name, is looked for.
const REMARK_LINES: usize = 1000;
const BANNER_LINES: usize = 8;

pub enum Entry<'a> {
    Line(&'a str),
    Remark(LoggedRemark),
    /// Other output ran into a line, and cannot be told from it.
    Tangle(&'a str),
}

pub struct DiagnosticFilter<R> {
    pub lines: Lines<R>,
    ahead: VecDeque<String>,
    /// The line that is being put together.
    line: String,
    /// Whether a diagnostic has interrupted it.
    is_interrupted: bool,
    /// Whether that diagnostic's end is uncertain.
    is_in_doubt: bool,
}

impl<R: BufRead> DiagnosticFilter<R> {
    pub fn new(lines: Lines<R>) -> Self {
        Self { lines, ahead: VecDeque::new(), line: String::new(), is_interrupted: false, is_in_doubt: false }
    }

    pub fn next(&mut self) -> Result<Option<Entry<'_>>> {
        loop {
            if !std::mem::take(&mut self.is_interrupted) {
                self.line.clear();
            }
            let known = self.line.len();
            match self.ahead.pop_front() {
                Some(line) => self.line += &line,
                None => match self.lines.next()? {
                    Some(line) => self.line += line,
                    None => {
                        self.lines.is_cut |= known > 0;
                        return Ok((known > 0).then_some(Entry::Line(&self.line)));
                    }
                },
            }
            LOG_LINE.check(self.line.len())?;
            if std::mem::take(&mut self.is_in_doubt) && self.line[known..].trim().is_empty() {
                return Ok(Some(Entry::Tangle(&self.line)));
            }
            let severity = severity_in(&self.line);
            let is_whole_banner = || self.line.trim_end().trim_end_matches(':').ends_with(" ***");
            if severity.is_some() && is_whole_banner() {
                break;
            }
            if let Some(start) = diagnostic::start(self.line.trim_ascii_end(), severity) {
                match self.finish(start)? {
                    Some(heard) => return Ok(Some(Entry::Remark(heard))),
                    None => continue,
                }
            }
            let Some(at) = severity else {
                let is_begun = self.line.trim_start_matches([';', '#', ' ']).starts_with("*** IR ");
                if is_begun && self.line.matches("***").count() == 1 {
                    // The log's end may cut a banner, which spoils no dump.
                    let is_sound = self.join_banner()? || self.ahead.is_empty() && self.lines.is_cut;
                    let entry = if is_sound { Entry::Line } else { Entry::Tangle };
                    return Ok(Some(entry(&self.line)));
                }
                break;
            };
            let start = diagnostic::rust_remark(self.line[at..].trim_ascii_end()).map(Start::RustRemark);
            // Only rustc's diagnostics start with the severity. Where another starts, nobody can tell.
            if start.is_none() && (self.line[..at].ends_with(": ") || !self.ends_like_rusts()?) {
                self.skip_details()?;
                return Ok(Some(Entry::Tangle(&self.line)));
            }
            self.line.truncate(at);
            self.is_interrupted = true;
            match start {
                Some(start) => return Ok(self.finish(start)?.map(Entry::Remark)),
                None => {
                    self.skip_details()?;
                    self.take_if(is_blank)?;
                }
            }
        }
        // A copy from a terminal has spaces at the end.
        Ok(Some(Entry::Line(self.line.trim_ascii_end())))
    }

    fn peek(&mut self, index: usize) -> Result<Option<&str>> {
        while self.ahead.len() <= index {
            let Some(line) = self.lines.next()? else { break };
            self.ahead.push_back(line.into());
        }
        Ok(self.ahead.get(index).map(String::as_str))
    }

    fn take_if(&mut self, is_wanted: impl Fn(&str) -> bool) -> Result<Option<String>> {
        let is_wanted = self.peek(0)?.is_some_and(is_wanted);
        Ok(self.ahead.pop_front_if(|_| is_wanted))
    }

    /// How many lines there are up to the first that `ends`, unless a banner or a diagnostic comes first.
    fn lines_through(&mut self, most: usize, ends: impl Fn(&str) -> bool) -> Result<Option<usize>> {
        for index in 0..most {
            match self.peek(index)?.filter(|line| !line.contains("*** IR ") && severity_in(line).is_none()) {
                Some(line) if ends(line.trim_ascii_end()) => return Ok(Some(index + 1)),
                Some(_) => {}
                None => break,
            }
        }
        Ok(None)
    }

    /// LLVM prints a function's name into a banner as it is, line breaks too.
    fn join_banner(&mut self) -> Result<bool> {
        let Some(count) = self.lines_through(BANNER_LINES, |line| line.ends_with(" ***"))? else {
            return Ok(false);
        };
        self.ahead.drain(..count).for_each(|line| self.line.extend(["\n", &line]));
        self.line.truncate(self.line.trim_ascii_end().len());
        Ok(true)
    }

    fn ends_like_rusts(&mut self) -> Result<bool> {
        let Some(count) = self.lines_through(REMARK_LINES, is_blank)? else { return Ok(false) };
        Ok(self.ahead.iter().take(count - 1).all(|line| is_detail(line)))
    }

    /// Reads the rest of a diagnostic.
    fn finish(&mut self, start: Start) -> Result<Option<LoggedRemark>> {
        let is_late = matches!(start, Start::RustRemark(_));
        let remark = match start {
            Start::RustRemark(remark) => Some(self.finish_rust_remark(remark)?),
            Start::ClangRemark(remark) => Some(self.finish_clang_remark(remark)?),
            Start::PlainRemark(remark) => Some(self.finish_plain_remark(remark)?),
            Start::Other => None,
        };
        if !is_late {
            self.skip_details()?;
        }
        // rustc ends a diagnostic with a blank line, which would show in machine IR.
        if remark.is_none() && self.line.starts_with(['w', 'e', 'n']) {
            self.take_if(is_blank)?;
        }
        Ok(remark.map(|remark| LoggedRemark { remark, is_late }))
    }

    fn finish_rust_remark(&mut self, mut remark: Remark) -> Result<Remark> {
        let mut has_more_lines = false;
        while let Some(line) = self.take_if(|line| line.starts_with(RUST_INDENT))? {
            add_line(&mut remark, &line[RUST_INDENT.len()..]);
            has_more_lines = !is_blank(&line);
        }
        let is_ended = self.take_if(is_blank)?.is_some();
        // An editor may have emptied a last, indented line, so that the real end is still to come.
        self.is_in_doubt = self.is_interrupted && has_more_lines;
        // Without its blank line, this may be no remark of rustc's, so the line stays in pieces.
        if self.is_interrupted && !is_ended && self.peek(0)?.is_some() {
            self.ahead.push_front(String::new());
            self.is_in_doubt = true;
        }
        Ok(remark)
    }

    fn finish_clang_remark(&mut self, mut remark: Remark) -> Result<Remark> {
        if diagnostic::clang_option(&remark.message).is_none() {
            let count = self.lines_through(REMARK_LINES, |line| diagnostic::clang_option(line).is_some())?;
            for line in self.ahead.drain(..count.unwrap_or_default()) {
                remark.message.extend(["\n", line.trim_ascii_end()]);
            }
        }
        if let Some((text, kind, pass)) = diagnostic::clang_option(&remark.message) {
            (remark.kind, remark.pass, remark.message) = (kind, pass.into(), text.trim().into());
        }
        Ok(remark)
    }

    /// Nothing marks its end, but LLVM's few remarks of several lines start alike.
    fn finish_plain_remark(&mut self, mut remark: Remark) -> Result<Remark> {
        if remark.message.is_empty() || remark.message.starts_with("BasicBlock:") {
            let goes_on = |line: &str| {
                !is_blank(line)
                    && !line.contains("*** IR ")
                    && diagnostic::start(line, severity_in(line)).is_none()
            };
            while let Some(line) = self.take_if(goes_on)? {
                add_line(&mut remark, &line);
            }
        }
        Ok(remark)
    }

    fn skip_details(&mut self) -> Result<()> {
        if !self.peek(0)?.is_some_and(is_detail) && self.peek(1)?.is_some_and(is_caret) {
            self.ahead.drain(..2);
        }
        while self.take_if(is_detail)?.is_some() {}
        Ok(())
    }
}

fn is_blank(line: &str) -> bool {
    line.trim_ascii().is_empty()
}

fn add_line(remark: &mut Remark, line: &str) {
    if !is_blank(line) && LOG_LINE.check(remark.message.len()).is_ok() {
        remark.message.extend([if remark.message.is_empty() { "" } else { "\n" }, line.trim_ascii_end()]);
    }
}
