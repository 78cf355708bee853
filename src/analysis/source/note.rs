//! One thing that happened to a line.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::causes::Cause;
use crate::analysis::locations::Location;

/// What a reader wants to know first comes first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, strum::IntoStaticStr, clap::ValueEnum,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    NotVectorized,
    CheckRemains,
    NotInlined,
    Vectorized,
    Unrolled,
    Inlined,
    Removed,
    VariableLost,
    Moved,
    Added,
    LocationLost,
    Remark,
}

impl Kind {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether it tells of something that LLVM left undone, which a later run may still do.
    pub fn is_miss(self) -> bool {
        matches!(self, Self::NotVectorized | Self::CheckRemains | Self::NotInlined)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Note {
    pub kind: Kind,
    /// The path as seen from the trace's folder, if it is below that.
    pub file: String,
    pub path: Arc<str>,
    pub line: u32,
    pub column: u32,
    /// The first of `functions`.
    pub function: String,
    /// The symbols of all those in which it happened.
    pub functions: Vec<String>,
    /// The first, if it happened in several.
    pub step: Option<u32>,
    pub pass: String,
    pub message: String,
    pub fix: String,
    /// Compiler flags that carry out the fix.
    pub flags: Vec<String>,
    /// LLVM's own words, or the instructions that it is about.
    pub details: Vec<String>,
    /// The innermost location first.
    #[serde(rename = "chain", serialize_with = "serialize_chain")]
    pub location: Arc<Location>,
    /// How often it happened.
    pub count: u32,
    pub inferred: bool,
    pub in_loop: bool,
    /// Whether overviews leave it out.
    pub minor: bool,
    /// Its trace's name in a folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<String>,
    /// Whether it is a part of one line's story, in which each step stands alone.
    #[serde(skip)]
    pub is_of_story: bool,
    /// `bounds check at column 9`, if it is about one.
    #[serde(skip)]
    pub check: String,
}

impl Note {
    /// `None` if no line of the chain is the user's.
    pub fn new(kind: Kind, location: &Arc<Location>, function: &str, message: String) -> Option<Self> {
        let own = location.own()?;
        Some(Self {
            kind,
            file: String::new(),
            path: Arc::clone(&own.file.path),
            line: own.line,
            column: own.column,
            function: function.into(),
            functions: vec![function.into()],
            step: None,
            pass: String::new(),
            message,
            fix: String::new(),
            flags: Vec::new(),
            details: Vec::new(),
            location: Arc::clone(location),
            count: 1,
            inferred: false,
            in_loop: false,
            minor: false,
            trace: None,
            is_of_story: false,
            check: String::new(),
        })
    }

    pub fn explain(&mut self, cause: &Cause) {
        self.message = format!("{} {}", self.message, cause.text);
        self.fix = format!("{} {}", self.fix, cause.fix).trim().into();
        self.flags.extend_from_slice(&cause.flags);
        self.inferred |= cause.is_inferred;
    }

    /// Whether it tells how the line ended up, and not just of a step on the way.
    pub fn is_verdict(&self) -> bool {
        self.kind.is_miss() || !self.minor && self.kind != Kind::Inlined
    }

    /// The places inside inlined code that lead to its line, innermost first.
    pub fn inner_places(&self) -> impl Iterator<Item = &Location> {
        self.location.chain().take_while(|at| !(at.file.is_own && at.line > 0))
    }
}

fn serialize_chain<S: Serializer>(location: &Arc<Location>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(location.chain())
}
