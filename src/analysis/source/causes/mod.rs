//! What LLVM's remarks leave out: why it left something undone, read from the IR, and what to change.

pub mod inlining;
mod memory;
pub mod vectorising;

#[derive(Default)]
pub struct Cause {
    pub text: String,
    /// Empty if none is known.
    pub fix: String,
    /// Compiler flags that carry out the fix.
    pub flags: Vec<String>,
    pub is_inferred: bool,
}

impl Cause {
    fn new(text: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { text: text.into(), fix: fix.into(), ..Self::default() }
    }

    fn with_flags(self, flags: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { flags: flags.into_iter().map(Into::into).collect(), ..self }
    }

    fn inferred(self) -> Self {
        Self { is_inferred: true, ..self }
    }
}
