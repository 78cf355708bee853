//! IR and its diffs as text for a terminal or a file.

use clap::builder::styling::{AnsiColor, Style};

use crate::analysis::step_diff::{EntityDiff, Fate};
use crate::base::text::{one_line, printable};
use crate::ir::Class;
use crate::ir::diff::{Layout, Pair, Row};
use crate::ir::highlight::{Segment, highlight};
use crate::ir::side::Side;

#[derive(Clone, Copy)]
pub struct Printer {
    pub colour: bool,
    pub demangle: bool,
    pub context: usize,
}

impl Printer {
    fn is_plain(self) -> bool {
        !self.colour && !self.demangle
    }

    pub fn listing(self, text: &str) -> String {
        if self.is_plain() {
            return printable(text).into();
        }
        text.lines().map(|line| self.line(&highlight(line), None)).collect()
    }

    /// A unified diff in which the function, global or table is one file.
    pub fn patch(self, change: &EntityDiff) -> String {
        let name = change.title().replace(['\n', '\t', ' '], "_");
        let file = |folder, absent| {
            if change.fate == absent { "/dev/null".into() } else { format!("{folder}/{name}") }
        };
        let files = format!("--- {}\n+++ {}", file("a", Fate::Added), file("b", Fate::Deleted));
        let mut text = self.paint(&files, Style::new().bold()) + "\n";
        let demangled = change.demangled().map(|name| format!(" {}", one_line(&name))).unwrap_or_default();
        let diff = &change.diff;
        for hunk in diff.hunks(change.context(self.context)) {
            let [old, new] = Side::BOTH.map(|side| span(&diff.pairs()[..hunk.end], hunk.start, side));
            text += &(self.paint(&format!("@@ -{old} +{new} @@{demangled}"), AnsiColor::Cyan.on_default())
                + "\n");
            for row in diff.unfolded(hunk, Layout::Unified) {
                let (pair, side, sign, colour) = match row {
                    Row::Both(pair) => (pair, Side::After, " ", None),
                    Row::One(pair, Side::Before) => (pair, Side::Before, "-", Some(AnsiColor::Red)),
                    Row::One(pair, Side::After) => (pair, Side::After, "+", Some(AnsiColor::Green)),
                    #[cfg(feature = "gui")]
                    Row::Fold(_) => continue,
                };
                text += &self.paint(sign, colour.map(AnsiColor::on_default).unwrap_or_default());
                text += &match pair.line(side).filter(|_| self.is_plain()) {
                    Some(line) => format!("{}\n", printable(diff.shown(side).line(line))),
                    None => self.line(&diff.segments(pair, side), colour),
                };
            }
        }
        text
    }

    /// In one colour with its changed words marked, or else highlighted.
    fn line(self, segments: &[Segment], colour: Option<AnsiColor>) -> String {
        let style = |segment: &Segment| match colour {
            Some(colour) if segment.changed => colour.on_default().invert(),
            Some(colour) => colour.on_default(),
            None => syntax(segment.class),
        };
        let spell = |segment: &Segment| {
            if self.demangle { segment.demangled().into_owned() } else { segment.text.into() }
        };
        let stretches = segments.chunk_by(|a, b| style(a) == style(b));
        let painted =
            stretches.map(|same| self.paint(&same.iter().map(spell).collect::<String>(), style(&same[0])));
        painted.collect::<String>() + "\n"
    }

    fn paint(self, text: &str, style: Style) -> String {
        let text = printable(text);
        if self.colour { format!("{style}{text}{style:#}") } else { text.into() }
    }
}

/// `start,length` of the hunk that begins at `first` and ends with `pairs`. An empty one is placed
/// by the line before it.
fn span(pairs: &[Pair], first: usize, side: Side) -> String {
    let length = pairs[first..].iter().filter(|pair| pair.line(side).is_some()).count();
    let last = pairs.iter().rev().find_map(|pair| pair.line(side)).map_or(0, |index| index + 1);
    format!("{},{length}", last - length.saturating_sub(1))
}

/// Red and green are kept for changes.
fn syntax(class: Class) -> Style {
    match class {
        Class::Plain | Class::Keyword | Class::Constant | Class::String => Style::new(),
        Class::Comment | Class::Metadata => Style::new().dimmed(),
        Class::Opcode => Style::new().bold(),
        Class::Type => AnsiColor::Cyan.on_default(),
        Class::Local => AnsiColor::BrightBlue.on_default(),
        Class::Global => AnsiColor::Yellow.on_default(),
        Class::Label => AnsiColor::Magenta.on_default(),
    }
}
