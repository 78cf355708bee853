//! A command's arguments as LLVM's tools read them: response files, quoting and option spellings.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::base::limits::{self, Budget};
use crate::base::text;

struct Expansion<'a> {
    directory: &'a Path,
    bytes: Budget,
    files: Budget,
    words: Vec<String>,
}

impl Expansion<'_> {
    fn add(&mut self, arguments: &[String], depth: usize) -> Result<()> {
        limits::RESPONSE_DEPTH.check(depth)?;
        for word in arguments {
            match word.strip_prefix('@').map(|name| self.directory.join(name)).filter(|path| path.exists()) {
                Some(path) => {
                    ensure!(path.is_file(), "its response file {} can be read only once", path.display());
                    let bytes = limits::RESPONSE_BYTES.read(&path)?;
                    self.bytes.spend(bytes.len())?;
                    self.files.spend(1)?;
                    let text = String::from_utf8_lossy(text::without_bom(&bytes));
                    self.add(&lines(&text).concat(), depth + 1)?;
                }
                None => self.words.push(word.clone()),
            }
        }
        Ok(())
    }
}

#[derive(Clone, Debug, Default)]
pub struct Words(pub Vec<String>);

impl Words {
    /// `arguments`, with the words of each `@file` in its place.
    pub fn expand(arguments: &[String], directory: &Path) -> Result<Self> {
        let (bytes, files) = (Budget::new(limits::RESPONSE_BYTES), Budget::new(limits::RESPONSE_FILES));
        let mut expansion = Expansion { directory, bytes, files, words: Vec::new() };
        expansion.add(arguments, 0)?;
        Ok(Self(expansion.words))
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &str> + Clone {
        self.0.iter().map(String::as_str)
    }

    /// Whether there is such an option, with one dash or two, and with a value or none.
    pub fn has(&self, name: &str) -> bool {
        self.iter().filter_map(undashed).any(|option| option.split('=').next() == Some(name))
    }

    /// Each value of an option, given after `=` or as the next word.
    pub fn values(&self, name: &str) -> Vec<&str> {
        let value = |(index, word)| match undashed(word)?.strip_prefix(name)? {
            "" => self.0.get(index + 1).map(String::as_str),
            rest => rest.strip_prefix('='),
        };
        self.iter().enumerate().filter_map(value).collect()
    }

    /// The last one counts.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.values(name).pop()
    }

    /// The file that `-o` names.
    pub fn output(&self) -> Option<&str> {
        // Other options start with -o too.
        let glued = || self.suffix(&["o"]).filter(|name| name.ends_with(".o"));
        self.value("o").or(self.value("output")).or_else(glued)
    }

    /// What follows the last option that starts with one of `prefixes`: `2` of `-O2`.
    pub fn suffix(&self, prefixes: &[&str]) -> Option<&str> {
        let mut options = self.iter().rev().filter_map(undashed);
        options.find_map(|option| prefixes.iter().find_map(|prefix| option.strip_prefix(prefix)))
    }

    /// The same words without this option and its value.
    pub fn without(&self, name: &str) -> Self {
        let (mut kept, mut words) = (Vec::new(), self.iter());
        while let Some(word) = words.next() {
            match undashed(word).and_then(|option| option.strip_prefix(name)) {
                Some("") => drop(words.next()),
                Some(rest) if rest.starts_with('=') => {}
                _ => kept.push(word.into()),
            }
        }
        Self(kept)
    }
}

fn undashed(word: &str) -> Option<&str> {
    word.strip_prefix("--").or_else(|| word.strip_prefix('-'))
}

/// The words of each line. Unlike a shell, LLVM has no comments, and heeds a backslash inside any quotes.
pub fn lines(text: &str) -> Vec<Vec<String>> {
    let (mut lines, mut line) = (Vec::new(), Vec::new());
    let (mut word, mut quote): (Option<String>, Option<char>) = (None, None);
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => word.get_or_insert_default().push(characters.next().unwrap_or('\\')),
            _ if quote == Some(character) => quote = None,
            '"' | '\'' if quote.is_none() => {
                word.get_or_insert_default();
                quote = Some(character);
            }
            ' ' | '\t' | '\r' | '\n' if quote.is_none() => {
                line.extend(word.take());
                if character == '\n' {
                    lines.push(std::mem::take(&mut line));
                }
            }
            _ => word.get_or_insert_default().push(character),
        }
    }
    line.extend(word);
    lines.push(line);
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_backslashes_are_llvms() {
        assert_eq!(
            lines("-DX=\"a b\" 'it\\'s' #c\r\n \"two\nlines\" \"\" a\\ b"),
            [vec!["-DX=a b", "it's", "#c"], vec!["two\nlines", "", "a b"]]
        );
    }

    #[test]
    fn options_have_four_spellings() {
        let words = Words(lines("-load a --load=b -load-pass-plugin c -o=d -O1 -O3").concat());
        assert_eq!(words.values("load"), ["a", "b"]);
        assert_eq!(words.suffix(&["O"]), Some("3"));
        assert_eq!(words.without("load").without("o").0, ["-load-pass-plugin", "c", "-O1", "-O3"]);
    }

    #[test]
    fn a_response_file_that_names_itself_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("r"), "-c @r").unwrap();
        let error = Words::expand(&["@r".into()], folder.path()).unwrap_err();
        assert!(error.to_string().contains("limit of 16 levels"), "{error}");
    }
}
