//! The kinds of file that passlens writes: what their names suggest, and which files they may replace.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::Form;
use crate::base::place::is_same_place;
use crate::base::text::without_bom;
use crate::ir::module::{is_ir, is_mir};
use crate::model::trace::Trace;

/// What passlens writes into a file.
#[derive(Clone, Copy, PartialEq)]
pub enum Contents {
    Trace(Form),
    ChromeTimes,
    Ir,
    Picture,
    Report,
    Baseline,
}

/// Starts a report's title.
pub const REPORT_TITLE: &str = "passlens report on";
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
    ("source code", &["c", "i", "cc", "cpp", "cxx", "c++", "ii", "h", "hh", "hpp", "hxx", "inc", "rs"]),
];

impl Contents {
    pub fn trace_named(path: &Path) -> Self {
        Self::Trace(Form::of_name(path))
    }

    /// Fails if writing there would destroy a file of another kind.
    pub fn check_replaceable(self, path: &Path) -> Result<()> {
        let start = start_of(path).with_context(|| format!("cannot tell what {} holds", path.display()))?;
        let text = String::from_utf8_lossy(without_bom(&start));
        let has_key = |key: &str| text.trim_start().starts_with('{') && text.contains(&format!("\"{key}\""));
        let (kind, is_same) = match self {
            Self::Trace(_) => {
                let is_trace = Form::of_contents(&start) == Some(Form::Compact) || has_key("passlens-trace");
                ("trace", is_trace || text.trim_start().starts_with('{') && super::open(path).is_ok())
            }
            Self::ChromeTimes => ("file of Chrome's trace events", has_key("traceEvents")),
            Self::Baseline => ("baseline", is_baseline(path)),
            Self::Ir => (
                "IR",
                is_ir(&text) || is_mir(&text) || text.lines().next().is_some_and(crate::ir::mlir::is_mlir),
            ),
            Self::Picture => ("PNG picture", start.starts_with(b"\x89PNG")),
            Self::Report => {
                ("report", ["<title>", "# "].iter().any(|tag| text.contains(&format!("{tag}{REPORT_TITLE}"))))
            }
        };
        let named = self
            .other_format(path)
            .map(|format| format!(", and its name suggests {format}"))
            .unwrap_or_default();
        ensure!(
            start.is_empty() || is_same,
            "{} is no {kind}{named}: writing there would destroy it",
            path.display()
        );
        Ok(())
    }

    fn title(self) -> &'static str {
        match self {
            Self::Trace(Form::Compact) => "a binary passlens trace",
            Self::Trace(Form::Json) => "a passlens trace in JSON",
            Self::ChromeTimes => "Chrome's trace events in JSON",
            Self::Ir => "IR as text",
            Self::Picture => "a PNG picture",
            Self::Report => "a report",
            Self::Baseline => "a baseline in TOML",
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
            ("toml" | "txt", Self::Baseline) => return None,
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
            Self::Baseline => ".toml",
            // Its name chooses its format.
            Self::Report => return None,
        };
        let (name, format, title) = (path.display(), self.other_format(path)?, self.title());
        Some(format!(
            "the name {name} suggests {format}, but the file holds {title}. End the name with {ending}."
        ))
    }
}

/// Empty for what is no plain file.
pub(super) fn start_of(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut start = Vec::new();
    if path.is_file() && !is_stream(path) {
        File::open(path)?.take(64 << 10).read_to_end(&mut start)?;
    }
    Ok(start)
}

pub fn is_baseline(path: &Path) -> bool {
    let start = start_of(path).unwrap_or_default();
    let text = String::from_utf8_lossy(without_bom(&start));
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.next().is_some_and(|line| line.starts_with("passlens-baseline"))
}

/// Whether the shell has opened the file, as for `-o /dev/stdout >>FILE`.
pub fn is_stream(path: &Path) -> bool {
    ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|to| path.starts_with(to))
}

/// Fails if the trace was made from that file.
pub fn check_not_input(path: &Path, trace: &Trace) -> Result<()> {
    let Trace { recipe, build_step, log, .. } = trace;
    let words =
        trace.commands.iter().filter(|_| recipe.command.is_some()).flat_map(|command| &command.arguments);
    let named =
        recipe.inputs.iter().chain(build_step.iter().flat_map(|step| &step.inputs)).map(PathBuf::as_path);
    let mut inputs = named.chain(words.chain(log).map(Path::new));
    let is_input = path.is_file() && inputs.any(|input| is_same_place(path, &trace.directory.join(input)));
    ensure!(!is_input, "{} is an input of the trace: writing there would destroy it", path.display());
    Ok(())
}
