//! Whether two builds of a program write the same. A word that the unchanged build varies, such as a time, does not count.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::base::text::{count, list_some, one_line};
use crate::llvm::toolchain::process::Ending;

pub const PRINTED: &str = "the output";

/// How a run ended, and by name what it wrote.
pub struct Written {
    pub ending: Ending,
    pub streams: BTreeMap<String, Vec<u8>>,
}

#[derive(Default)]
pub struct Outputs {
    first: Option<Written>,
    /// By stream, the indices of the words that vary.
    varying: BTreeMap<String, BTreeSet<usize>>,
    /// The streams that vary in their number of words, or are not always there.
    incomparable: BTreeSet<String>,
}

fn words(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    bytes.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty())
}

impl Outputs {
    /// Takes in a run of the unchanged build.
    pub fn learn(&mut self, run: Written) {
        let Some(first) = &self.first else { return self.first = Some(run) };
        for (name, old) in first.streams.iter().filter(|(name, old)| run.streams.get(*name) != Some(old)) {
            match run.streams.get(name).filter(|new| words(new).count() == words(old).count()) {
                Some(new) => self
                    .varying
                    .entry(name.clone())
                    .or_default()
                    .extend(words(old).zip(words(new)).positions(|(a, b)| a != b)),
                None => _ = self.incomparable.insert(name.clone()),
            }
        }
    }

    /// The first, as the end of a sentence.
    pub fn difference(&self, run: &Written) -> Option<String> {
        let first = self.first.as_ref()?;
        if run.ending != first.ending {
            return Some(format!("the program {}", run.ending));
        }
        let mut compared = first.streams.iter().filter(|(name, _)| !self.incomparable.contains(*name));
        compared.find_map(|(name, old)| {
            let (new, varying) = (run.streams.get(name).map_or(&[][..], |new| new), self.varying.get(name));
            let pairs = words(old).zip_longest(words(new)).map(|pair| pair.or_default()).enumerate();
            let mut counted = pairs.filter(|(index, _)| varying.is_none_or(|it| !it.contains(index)));
            let shown = |word: &[u8]| {
                str::from_utf8(word).ok().filter(|it| it.len() <= 40).map(|it| one_line(it).into_owned())
            };
            match counted.find(|(_, (old, new))| old != new).map(|(_, (old, new))| (shown(old), shown(new))) {
                Some((Some(old), Some(new))) => Some(format!("{name} has '{new}' for '{old}'")),
                Some(_) => Some(format!("{name} differs")),
                None => (varying.is_none() && old != new).then(|| format!("{name} differs in its spaces")),
            }
        })
    }

    pub fn gaps(&self) -> Vec<String> {
        let varying = self.varying.iter().filter(|(name, _)| !self.incomparable.contains(*name));
        let varying =
            varying.map(|(name, words)| format!("{} of {name}", count(words.len(), "word"))).collect_vec();
        let unread =
            [varying, self.incomparable.iter().map(|name| format!("all of {name}")).collect()].concat();
        let sentence =
            || format!("What changes from run to run was not compared: {}.", list_some(&unread, 3));
        Vec::from_iter((!unread.is_empty()).then(sentence))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_may_vary_but_the_result_beside_it_may_not() {
        let run = |text: &str| Written {
            ending: Ending::Exited(0),
            streams: [(PRINTED.into(), text.into())].into(),
        };
        let mut outputs = Outputs::default();
        ["sum 42 in 1.31 s", "sum 42 in 1.28 s"].into_iter().for_each(|text| outputs.learn(run(text)));
        assert_eq!(outputs.difference(&run("sum 42 in 0.50 s")), None);
        assert_eq!(outputs.difference(&run("sum 43 in 0.50 s")).unwrap(), "the output has '43' for '42'");
        assert_eq!(outputs.difference(&run("sum 42 in 0.50")).unwrap(), "the output has '' for 's'");
        let failed = Written { ending: Ending::Exited(1), ..run("sum 42 in 1.31 s") };
        assert_eq!(outputs.difference(&failed).unwrap(), "the program exited with status 1");
    }
}
