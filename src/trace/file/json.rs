//! The complete, documented JSON form.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufReader, Seek, SeekFrom, Write};

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{FORMAT_VERSION, check_version};
use crate::trace::Trace;

const FORMAT_NAME: &str = "passlens-trace";

/// What passlens observed in one recording.
#[derive(Serialize, JsonSchema)]
#[schemars(title = "passlens trace")]
struct Document<'a> {
    #[serde(flatten)]
    label: Label,
    #[serde(flatten)]
    trace: Cow<'a, Trace>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Label {
    /// Always `passlens-trace`.
    format: String,
    /// The version of the format.
    version: u32,
}

pub fn schema() -> serde_json::Value {
    schemars::schema_for!(Document<'_>).to_value()
}

pub(super) fn write(trace: &Trace, out: &mut dyn Write) -> Result<()> {
    let label = Label { format: FORMAT_NAME.into(), version: FORMAT_VERSION };
    serde_json::to_writer(&mut *out, &Document { label, trace: Cow::Borrowed(trace) })?;
    Ok(out.write_all(b"\n")?)
}

/// Reads the label first, so that a newer format is named as such whatever else has changed.
pub(super) fn read(file: &File, start: usize) -> Result<Trace> {
    let label: Label = parse(file, start).context("it is not a passlens trace, or is damaged")?;
    ensure!(label.format == FORMAT_NAME, "it is not a passlens trace");
    check_version(label.version)?;
    parse(file, start).context("it is damaged")
}

fn parse<T: DeserializeOwned>(mut file: &File, start: usize) -> Result<T> {
    file.seek(SeekFrom::Start(start as u64))?;
    Ok(serde_json::from_reader(BufReader::new(file))?)
}
