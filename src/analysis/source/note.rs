//! One thing that happened to a line.

use std::ops::RangeInclusive;
use std::sync::Arc;

use serde::{Deserialize, Serialize, Serializer};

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
    Scalarized,
    LibraryCall,
    IndirectCall,
    LoadRemains,
    CopyRemains,
    Spills,
    Vectorized,
    Unrolled,
    Inlined,
    Removed,
    VariableLost,
    Moved,
    Added,
    LocationLost,
    Remark,
    /// Only `hot` has it
    #[value(skip)]
    HotCode,
}

impl Kind {
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether it tells of something that LLVM left undone, which a later run may still do.
    pub fn is_miss(self) -> bool {
        self < Self::Vectorized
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
    /// A callee's symbol, the width of a loop's vectors, or `bounds check at column 9`.
    #[serde(skip)]
    pub subject: String,
    /// The message without its cause.
    #[serde(skip)]
    pub headline: String,
    /// An attribute for the function, which carries out the fix.
    #[serde(skip)]
    pub attribute: String,
    /// Where its loop starts, and the lines of that file which the loop covers.
    #[serde(skip)]
    pub extent: Option<(Arc<Location>, RangeInclusive<u32>)>,
    /// The index of its run.
    #[serde(skip)]
    pub run: usize,
    /// The part of a profile's samples that it has.
    pub share: Option<f64>,
    /// How much of the run a fix could touch: by the profile, or else a guess.
    #[serde(skip)]
    pub weight: f64,
    #[serde(flatten)]
    pub tried: Tried,
}

/// What trials have added to a note.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tried {
    /// Whether the flags and the patch, together, were seen to have the effect.
    pub tested: bool,
    pub patch: Option<String>,
    pub blocked_by: Vec<Place>,
    pub trials: Vec<Trial>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    pub line: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    pub change: String,
    pub worked: bool,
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
            headline: message.clone(),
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
            subject: String::new(),
            attribute: String::new(),
            extent: None,
            run: 0,
            share: None,
            weight: 0.0,
            tried: Tried::default(),
        })
    }

    pub fn explain(&mut self, cause: &Cause) {
        self.message = format!("{} {}", self.message, cause.text);
        self.fix = format!("{} {}", self.fix, cause.fix).trim().into();
        self.flags.extend_from_slice(&cause.flags);
        self.inferred |= cause.is_inferred;
        self.attribute.clone_from(&cause.attribute);
    }

    /// The fix, and whether anything has shown that it works. `None` if there is none.
    pub fn marked_fix(&self) -> Option<String> {
        (!self.fix.is_empty())
            .then(|| format!("{} ({})", self.fix, if self.tried.tested { "tested" } else { "untested" }))
    }

    /// Whether it tells how the line ended up, and not just of a step on the way.
    pub fn is_verdict(&self) -> bool {
        self.kind.is_miss() || !self.minor && self.kind != Kind::Inlined
    }

    /// Among one line's verdicts, the smallest comes first. A loop that only holds the line comes after the line's own misses.
    pub fn rank(&self) -> impl Ord + use<> {
        let is_around = self
            .extent
            .as_ref()
            .and_then(|(start, _)| start.own())
            .is_some_and(|start| start.line != self.line);
        (
            self.minor,
            !self.kind.is_miss(),
            self.kind == Kind::CheckRemains && !self.in_loop,
            is_around || self.kind == Kind::LoadRemains,
            self.kind,
        )
    }

    /// The places inside inlined code that lead to its line, innermost first.
    pub fn inner_places(&self) -> impl Iterator<Item = &Location> {
        self.location.chain().take_while(|at| !(at.file.is_own && at.line > 0))
    }
}

fn serialize_chain<S: Serializer>(location: &Arc<Location>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(location.chain())
}
