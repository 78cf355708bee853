//! What the probe for MLIR reports. The order of variants and fields is the encoding, which `cpp/mlir` follows.

use serde::Deserialize;

#[derive(Debug, Deserialize)]
pub enum Event {
    Plugin(Plugin),
    /// A pass has been registered.
    Offer {
        library: String,
        name: String,
    },
    /// Introduces the next number: a file, a line and a column, then those of each call at which it was inlined.
    Location(Vec<(String, u32, u32)>),
    /// A pass manager starts, in the library that has MLIR itself.
    Begin {
        library: String,
    },
    Pipeline {
        text: String,
        input: Piece,
    },
    Enter(Enter),
    Leave(Leave),
    /// The host is crashing in this step, and in this pattern unless that is empty.
    Died {
        step: u32,
        pattern: String,
    },
}

#[derive(Clone, Debug, Deserialize)]
pub struct Plugin {
    pub path: String,
    pub entry_point: String,
    /// What the dynamic loader said. Empty if it opened the library.
    pub error: String,
    pub has_entry_point: bool,
    pub api_version: u32,
    pub name: String,
    pub version: String,
}

/// An operation that is printed by itself: the root, or a symbol.
#[derive(Clone, Debug, Default, Deserialize)]
pub struct Piece {
    /// Its address.
    pub key: u64,
    pub operation: String,
    pub symbol: String,
    /// Absent if it is as it was.
    pub text: Option<Text>,
    pub children: Vec<Piece>,
}

#[derive(Clone, Debug, Default, Deserialize)]
pub struct Text {
    /// A line that is only a tab stands for the next of the children.
    pub lines: String,
    /// For each line, the identity and the location of the operation that it starts. One that starts none has 0,
    /// and then a number for its block if it is a label.
    pub operations: Vec<(u64, u32)>,
}

#[derive(Debug, Deserialize)]
pub struct Enter {
    pub step: u32,
    /// 0 at the top.
    pub parent: u32,
    /// One list of passes on one operation.
    pub task: u32,
    /// What that list is for: `func.func` or `any`.
    pub anchor: String,
    /// Whether it runs on another thread than its parent.
    pub is_beside: bool,
    pub key: u64,
    pub operation: String,
    /// As pipeline text has it.
    pub text: String,
    pub class: String,
    pub is_adaptor: bool,
    pub library: String,
    /// What the parent, if that is a pass, has done so far.
    pub before: Option<Piece>,
}

#[derive(Debug, Deserialize)]
pub struct Leave {
    pub step: u32,
    pub nanoseconds: u64,
    pub claims_no_change: bool,
    pub has_failed: bool,
    /// Whether it was the verifier that failed.
    pub is_invalid: bool,
    pub after: Option<Piece>,
    pub rewrites: Vec<Rewrite>,
    pub diagnostics: Vec<Diagnostic>,
}

/// An operation's identity and name.
pub type Touched = (u64, String);

#[derive(Debug, Deserialize)]
pub struct Rewrite {
    pub pattern: String,
    pub root: Touched,
    pub location: u32,
    pub made: Vec<Touched>,
    pub modified: Vec<Touched>,
}

#[derive(Debug, Deserialize)]
pub struct Diagnostic {
    pub is_error: bool,
    pub location: u32,
    pub message: String,
    /// The operations there that a conversion could not convert, each with the patterns tried and their reasons.
    pub refusals: Vec<(String, Vec<(String, String)>)>,
}
