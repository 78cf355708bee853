//! What each step said and used: its remarks, and the analyses that it computed and invalidated.
//! A large run has hundreds of thousands, so they lie in compressed pages on disk.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use anyhow::{Context, Result};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{self, SeqAccess, Visitor};
use serde::ser::{self, SerializeSeq};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::model::blob::{Blob, Spool};

const DAMAGED: &str = "the trace's remarks are damaged";
const PAGE_BYTES: usize = 256 << 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct StepLog {
    /// An index into the run's steps.
    pub step: u32,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<Remark>,
    /// The classes of analyses.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub computed: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub invalidated: Vec<String>,
    /// For a step that wrote a function's assembly.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub assembly_locations: Vec<AssemblyLocation>,
    /// For a step of MLIR, in the order in which they were applied.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub patterns: Vec<AppliedPattern>,
}

/// An operation is its line on that side of the step. One that lived only within the step is its bare name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct AppliedPattern {
    /// Its C++ class, as a rule. It may be empty.
    pub name: String,
    /// The symbol that it changed, if any operation tells.
    pub function: String,
    /// The number of the node with the operation's location.
    pub location_node: u32,
    pub before: String,
    /// What it made, or else what it modified.
    pub after: Vec<String>,
}

impl AppliedPattern {
    /// A pattern's name without the namespaces that all have.
    pub fn title_of(name: &str) -> String {
        let bare = ["(anonymous namespace)::", "{anonymous}::", "mlir::"]
            .iter()
            .fold(name.to_owned(), |name, it| name.replace(it, ""));
        if bare.is_empty() { "a pattern without a name".into() } else { bare }
    }
}

impl Remark {
    pub fn of_kind(kind: RemarkKind) -> Self {
        let [pass, name, function, location, message, block] = Default::default();
        let (location_node, arguments, hotness) = Default::default();
        Self {
            kind,
            pass,
            name,
            function,
            location,
            message,
            location_node,
            ambiguous: false,
            block,
            arguments,
            hotness,
            step_inferred: false,
        }
    }
}

/// The index of a line of assembly, and the numbers of two metadata nodes that hold from there on: the one
/// that has the source line, and the call that this is inlined at.
pub type AssemblyLocation = (u32, Option<u32>, Option<u32>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Remark {
    pub kind: RemarkKind,
    /// As `-pass-remarks` names it.
    pub pass: String,
    pub name: String,
    pub function: String,
    /// `file:line:column`. Empty without debug information.
    pub location: String,
    pub message: String,
    /// The number of the metadata node that has the location, with the calls at which it was inlined.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location_node: Option<u32>,
    /// Whether another inlined copy of that location would fit as well.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ambiguous: bool,
    /// The stored name of the block that it is about, if it has a location.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub block: String,
    /// LLVM's named values, such as `Callee` and `Cost`. A log and an older trace have them only within the message.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<Argument>,
    /// How often the code ran in the profile, if the compiler was asked to tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hotness: Option<u64>,
    /// Whether a log leaves open which step made it. It then stands with the nearest.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub step_inferred: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Argument {
    pub key: String,
    pub value: String,
    /// `file:line:column` of a function or an instruction.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub location: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RemarkKind {
    Passed,
    Missed,
    Analysis,
}

/// Entries in the order of their steps. A step that ran other passes may have several.
#[derive(Clone, Debug, Default)]
pub struct Log {
    /// The lowest and highest step of each page, and its entries as lines of JSON.
    pub pages: Vec<(u32, u32, Blob)>,
}

impl Log {
    pub fn is_empty(&self) -> bool {
        self.pages.is_empty()
    }

    /// Empty if the step said and used nothing.
    pub fn of(&self, step: usize) -> Result<StepLog> {
        let mut all = StepLog { step: step as u32, ..StepLog::default() };
        for (_, _, page) in self.pages.iter().filter(|(first, last, _)| (*first..=*last).contains(&all.step))
        {
            for entry in read_page(page)?.into_iter().filter(|entry| entry.step as usize == step) {
                all.remarks.extend(entry.remarks);
                all.computed.extend(entry.computed);
                all.invalidated.extend(entry.invalidated);
                all.assembly_locations.extend(entry.assembly_locations);
                all.patterns.extend(entry.patterns);
            }
        }
        Ok(all)
    }

    pub fn page(&self, index: usize) -> Result<Vec<StepLog>> {
        read_page(&self.pages.get(index).context("the trace has no such remarks")?.2)
    }

    /// The entries of the wanted steps. The others are not parsed, which saves most of the time.
    pub fn entries_of(&self, is_wanted: impl Fn(u32) -> bool) -> Result<Vec<StepLog>> {
        let mut entries = Vec::new();
        for (_, _, page) in &self.pages {
            let text = String::from_utf8(page.read()?).context(DAMAGED)?;
            for line in text.lines() {
                let step = line
                    .strip_prefix("{\"step\":")
                    .and_then(|rest| rest.split([',', '}']).next()?.parse().ok());
                if is_wanted(step.context(DAMAGED)?) {
                    entries.push(serde_json::from_str(line).context(DAMAGED)?);
                }
            }
        }
        Ok(entries)
    }

    pub fn entries(&self) -> impl Iterator<Item = Result<StepLog>> + '_ {
        self.pages.iter().flat_map(|(_, _, page)| match read_page(page) {
            Ok(entries) => entries.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error)],
        })
    }
}

fn read_page(page: &Blob) -> Result<Vec<StepLog>> {
    let bytes = page.read()?;
    serde_json::Deserializer::from_slice(&bytes).into_iter().collect::<Result<_, _>>().context(DAMAGED)
}

#[derive(Clone)]
pub struct LogWriter {
    log: Log,
    current: Option<StepLog>,
    page: Vec<u8>,
    page_steps: Option<(u32, u32)>,
    /// Without one, pages stay in memory.
    spool: Option<Arc<Spool>>,
}

impl LogWriter {
    pub fn new(spool: Option<Arc<Spool>>) -> Self {
        Self { log: Log::default(), current: None, page: Vec::new(), page_steps: None, spool }
    }

    /// The entry to add to for this step.
    pub fn at(&mut self, step: u32) -> Result<&mut StepLog> {
        if self.current.as_ref().is_some_and(|current| current.step != step) {
            self.close_entry()?;
            if self.page.len() >= PAGE_BYTES {
                self.close_page()?;
            }
        }
        Ok(self.current.get_or_insert_with(|| StepLog { step, ..StepLog::default() }))
    }

    pub fn snapshot(&mut self) -> Result<Log> {
        self.close_entry()?;
        self.close_page()?;
        Ok(self.log.clone())
    }

    fn close_entry(&mut self) -> Result<()> {
        if let Some(entry) = self.current.take() {
            serde_json::to_writer(&mut self.page, &entry)?;
            self.page.push(b'\n');
            let (first, last) = self.page_steps.unwrap_or((entry.step, entry.step));
            self.page_steps = Some((first.min(entry.step), last.max(entry.step)));
        }
        Ok(())
    }

    fn close_page(&mut self) -> Result<()> {
        if let Some((first, last)) = self.page_steps.take() {
            self.log.pages.push((first, last, Blob::kept(&self.page, self.spool.as_deref())?));
            self.page.clear();
        }
        Ok(())
    }
}

impl Serialize for Log {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        for entry in self.entries() {
            list.serialize_element(&entry.map_err(ser::Error::custom)?)?;
        }
        list.end()
    }
}

impl<'de> Deserialize<'de> for Log {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(LogWriter::new(None))
    }
}

impl<'de> Visitor<'de> for LogWriter {
    type Value = Log;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a list of steps' remarks and analyses")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Log, A::Error> {
        while let Some(entry) = list.next_element::<StepLog>()? {
            self.close_entry().map_err(de::Error::custom)?;
            if self.page.len() >= PAGE_BYTES {
                self.close_page().map_err(de::Error::custom)?;
            }
            self.current = Some(entry);
        }
        self.snapshot().map_err(de::Error::custom)
    }
}

impl JsonSchema for Log {
    fn schema_name() -> Cow<'static, str> {
        "Log".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        Vec::<StepLog>::json_schema(generator)
    }
}
