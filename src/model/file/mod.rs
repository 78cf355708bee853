//! Traces as files: `*.json` and the compact `*.passlens`. Both hold the same trace.

mod compact;
mod json;
mod naming;
mod on_demand;
pub mod outdated;
#[cfg(test)]
mod tests;
mod upgrade;
pub mod v1;

use std::fs::File;
use std::io::{Read, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::trace::Trace;
use crate::base::draft::write_atomically;
use crate::base::{limits, text};
use crate::model::trace::Run;
pub use json::schema;
pub use naming::{Contents, REPORT_TITLE, check_not_input, is_baseline, is_stream};
pub use on_demand::EncodedRun;

/// Raised only for a change that older releases cannot read past. New fields need no new version.
pub const FORMAT_VERSION: u32 = 2;

/// Only MLIR needs version 2, so older releases go on reading all other traces.
fn version_of(trace: &Trace) -> u32 {
    if trace.runs.iter().any(Run::is_mlir) { FORMAT_VERSION } else { 1 }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Json,
    Compact,
}

impl Form {
    /// The form that a file of this name is written in.
    pub fn of_name(path: &Path) -> Self {
        match path.extension() {
            Some(extension) if extension.eq_ignore_ascii_case("json") => Self::Json,
            _ => Self::Compact,
        }
    }

    /// The form of a file that starts with these bytes, if it looks like a trace at all.
    pub fn of_contents(start: &[u8]) -> Option<Self> {
        if start.starts_with(compact::MAGIC) {
            Some(Self::Compact)
        } else {
            text::without_bom(start).trim_ascii_start().starts_with(b"{").then_some(Self::Json)
        }
    }
}

/// Reads a trace of either form, whatever its name. It runs nothing and needs no LLVM.
pub fn open(path: &Path) -> Result<Trace> {
    open_with(path, Trace::decode_all)
}

/// As [`open`], but only the runs that `decode` decodes have their steps and their IR.
pub fn open_with(path: &Path, decode: impl FnOnce(&mut Trace) -> Result<()>) -> Result<Trace> {
    let advice = "name one of the traces in it. `passlens explain FOLDER` sums them up";
    ensure!(!path.is_dir(), "{} is a folder: {advice}", path.display());
    File::open(path)
        .map_err(Into::into)
        .and_then(|file| read(file, decode))
        .with_context(|| format!("cannot open the trace {}", path.display()))
}

pub fn read(mut file: File, decode: impl FnOnce(&mut Trace) -> Result<()>) -> Result<Trace> {
    limits::TRACE.check(file.metadata()?.len())?;
    let mut start = Vec::new();
    file.rewind()?;
    (&file).take(256).read_to_end(&mut start)?;
    let mut trace = match Form::of_contents(&start) {
        Some(Form::Compact) => compact::read(file)?,
        Some(Form::Json) => json::read(&file, start.len() - text::without_bom(&start).len())?,
        None => bail!("it is not a passlens trace; `passlens record` makes one"),
    };
    upgrade::upgrade(&mut trace);
    let lacks_totals = |run: &&mut Run| run.encoded.as_ref().is_some_and(|it| it.totals.is_none());
    trace.runs.iter_mut().filter(lacks_totals).try_for_each(Run::decode)?;
    trace.validate()?;
    decode(&mut trace)?;
    Ok(trace)
}

/// With their names, and in their order. The name of a draft starts with a dot.
pub fn traces_in(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let listed = || folder.read_dir()?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>();
    let files = listed().with_context(|| format!("cannot read {}", folder.display()))?.into_iter();
    let named = files.map(|path| (path.file_name().unwrap_or_default().to_string_lossy().into_owned(), path));
    let is_trace = |(name, path): &(String, PathBuf)| {
        name.ends_with(".passlens") && !name.starts_with('.') && path.is_file()
    };
    Ok(itertools::sorted(named.filter(is_trace)).collect())
}

pub fn save(trace: &Trace, path: &Path, form: Form) -> Result<()> {
    write_atomically(path, |out| write(trace, form, out))
}

/// In the place of the trace at `path`, and in its form.
pub fn save_again(trace: &Trace, path: &Path) -> Result<()> {
    save(trace, path, Form::of_contents(&naming::start_of(path)?).context("it is no longer a trace")?)
}

pub fn write(trace: &Trace, form: Form, out: &mut dyn Write) -> Result<()> {
    match form {
        Form::Json => json::write(trace, out),
        Form::Compact => compact::write(trace, out),
    }
}

fn check_version(version: u32) -> Result<()> {
    ensure!(version > 0, "it is damaged: there is no format version 0");
    ensure!(
        version <= FORMAT_VERSION,
        "it has format version {version}, and this passlens reads up to {FORMAT_VERSION}: install a newer passlens"
    );
    Ok(())
}
