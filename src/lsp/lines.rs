//! A text's lines as an editor counts them, and where an older text's lines have gone.

use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, capture_diff_slices_deadline};

/// A diff that takes longer is coarser, which only withdraws more notes.
const DIFF_LIMIT: Duration = Duration::from_millis(30);

/// Without their ends. The last is empty if the text ends a line.
pub fn split(text: &str) -> Vec<String> {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").split(['\n', '\r']).map(String::from).collect()
}

pub fn utf16_length(text: &str) -> usize {
    text.encode_utf16().count()
}

pub fn differences(old: &[String], new: &[String]) -> Vec<DiffOp> {
    capture_diff_slices_deadline(Algorithm::Myers, old, new, Some(Instant::now() + DIFF_LIMIT))
}

/// For each old line that is unchanged, its place in the new text. Lines count from 0.
#[derive(Default)]
pub struct LineMap(Vec<Option<usize>>);

impl LineMap {
    pub fn new(old: &[String], new: &[String]) -> Self {
        let mut places = vec![None; old.len()];
        for stretch in differences(old, new) {
            if let DiffOp::Equal { old_index, new_index, len } = stretch {
                (0..len).for_each(|at| places[old_index + at] = Some(new_index + at));
            }
        }
        Self(places)
    }

    pub fn now(&self, old: usize) -> Option<usize> {
        *self.0.get(old)?
    }

    pub fn then(&self, new: usize) -> Option<usize> {
        self.0.iter().position(|place| *place == Some(new))
    }

    /// Where the lines start now, if none has changed and none has come between them.
    pub fn stretch(&self, old: RangeInclusive<usize>) -> Option<usize> {
        let start = self.now(*old.start())?;
        old.zip(start..).all(|(line, place)| self.now(line) == Some(place)).then_some(start)
    }
}
