//! The complete, documented JSON form.

use std::borrow::Cow;
use std::fmt;
use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom, Write};

use anyhow::{Context, Result, anyhow, ensure};
use schemars::JsonSchema;
use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::de::IoRead;

use super::{check_version, version_of};
use crate::model::trace::Trace;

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

#[derive(Serialize, JsonSchema)]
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
    ensure!(trace.runs.iter().all(|run| run.encoded.is_none()), "a run has not been decoded");
    let label = Label { format: FORMAT_NAME.into(), version: version_of(trace) };
    serde_json::to_writer(&mut *out, &Document { label, trace: Cow::Borrowed(trace) })?;
    Ok(out.write_all(b"\n")?)
}

/// Reads the label first, so that a newer format is named as such whatever else has changed.
pub(super) fn read(mut file: &File, start: usize) -> Result<Trace> {
    let mut label = LabelReader::default();
    file.seek(SeekFrom::Start(start as u64))?;
    let outcome = parser(file).deserialize_map(&mut label);
    let (Some(format), Some(version)) = (label.format, label.version) else {
        let cause = outcome.map_or_else(anyhow::Error::from, |()| anyhow!("it has no format or no version"));
        return Err(cause.context("it is not a passlens trace, or is damaged"));
    };
    ensure!(format == FORMAT_NAME, "it is not a passlens trace");
    check_version(version)?;
    file.seek(SeekFrom::Start(start as u64))?;
    let mut parser = parser(file);
    Trace::deserialize(&mut parser).and_then(|trace| parser.end().map(|()| trace)).context("it is damaged")
}

fn parser(file: &File) -> serde_json::Deserializer<IoRead<impl Read>> {
    serde_json::Deserializer::from_reader(BufReader::new(file))
}

/// It stops as soon as it has the label, which the parser takes for an error.
#[derive(Default)]
struct LabelReader {
    format: Option<String>,
    version: Option<u32>,
}

impl<'de> Visitor<'de> for &mut LabelReader {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a trace")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<(), A::Error> {
        while (self.format.is_none() || self.version.is_none())
            && let Some(name) = fields.next_key::<String>()?
        {
            match name.as_str() {
                "format" => self.format = Some(fields.next_value()?),
                "version" => self.version = Some(fields.next_value()?),
                _ => _ = fields.next_value::<IgnoredAny>()?,
            }
        }
        Ok(())
    }
}
