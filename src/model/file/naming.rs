//! What a file's name leads people to expect of its contents.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::Form;

/// What passlens writes into a file.
#[derive(Clone, Copy, PartialEq)]
pub enum Contents {
    Trace(Form),
    ChromeTimes,
    Ir,
    Picture,
}

const SOURCE: &str = "source code";
const OTHER_FORMATS: [(&str, &[&str]); 12] = [
    ("HTML", &["html", "htm", "xhtml"]),
    ("Markdown", &["md", "markdown"]),
    ("plain text", &["txt", "log", "diff", "patch"]),
    ("another format of data", &["csv", "tsv", "xml", "yaml", "yml", "toml", "jsonl", "ndjson"]),
    ("a Graphviz graph", &["dot", "gv"]),
    ("another format of picture", &["svg", "pdf", "jpg", "jpeg", "gif", "webp", "bmp"]),
    ("a compressed file or an archive", &["gz", "tgz", "xz", "bz2", "zst", "zip", "tar"]),
    ("bitcode", &["bc"]),
    ("machine IR", &["mir"]),
    ("assembly", &["s", "asm"]),
    ("an object or a library", &["o", "obj", "a", "so", "dylib", "rlib", "elf", "exe", "wasm"]),
    (SOURCE, &["c", "i", "cc", "cpp", "cxx", "c++", "ii", "h", "hh", "hpp", "hxx", "inc", "rs"]),
];

impl Contents {
    fn title(self) -> &'static str {
        match self {
            Self::Trace(Form::Compact) => "a binary passlens trace",
            Self::Trace(Form::Json) => "a passlens trace in JSON",
            Self::ChromeTimes => "Chrome's trace events in JSON",
            Self::Ir => "IR as text",
            Self::Picture => "a PNG picture",
        }
    }

    /// The format that the name suggests, if it is not this one.
    fn other_format(self, path: &Path) -> Option<&'static str> {
        let extension = path.extension()?.to_str()?.to_lowercase();
        let (format, fits) = match (extension.as_str(), self) {
            ("json", _) => ("JSON", matches!(self, Self::Trace(Form::Json) | Self::ChromeTimes)),
            ("passlens", _) => ("a compact trace", self == Self::Trace(Form::Compact)),
            ("ll", _) => ("IR as text", self == Self::Ir),
            ("png", _) => ("a PNG picture", self == Self::Picture),
            ("txt", Self::Ir | Self::ChromeTimes | Self::Trace(Form::Json)) => return None,
            (other, _) => (OTHER_FORMATS.iter().find(|(_, endings)| endings.contains(&other))?.0, false),
        };
        (!fits).then_some(format)
    }

    /// A sentence for a file whose name suggests another format.
    pub fn name_warning(self, path: &Path) -> Option<String> {
        let ending = match self {
            Self::Trace(Form::Compact) => ".passlens",
            Self::Trace(Form::Json) | Self::ChromeTimes => ".json",
            Self::Ir => ".ll",
            Self::Picture => ".png",
        };
        let (name, format, title) = (path.display(), self.other_format(path)?, self.title());
        Some(format!(
            "the name {name} suggests {format}, but the file holds {title}. End the name with {ending}."
        ))
    }
}

/// Fails if a trace would replace a file that is named like another format, and is no trace.
/// A header or an autoloaded plugin is such a file: an input that no argument names.
pub fn check_replaceable(path: &Path) -> Result<()> {
    match Contents::Trace(Form::of_name(path)).other_format(path) {
        Some(format) if is_filled(path) && super::open(path).is_err() => bail!(
            "{} is no trace, and its name suggests {format}: writing there would destroy it",
            path.display()
        ),
        _ => Ok(()),
    }
}

/// Fails if IR would replace source code, which may be a header that the input includes.
pub fn check_not_source(path: &Path) -> Result<()> {
    let is_source = is_filled(path) && Contents::Ir.other_format(path) == Some(SOURCE);
    ensure!(!is_source, "the name {} suggests {SOURCE}: writing there would destroy it", path.display());
    Ok(())
}

fn is_filled(path: &Path) -> bool {
    path.metadata().is_ok_and(|old| old.is_file() && old.len() > 0)
}
