//! A source file's text, from the trace.

use anyhow::Result;

use super::answer::FileFacts;
use crate::base::limits;
use crate::base::text::without_bom;
use crate::ir::Listing;
use crate::model::trace::source::SourceState;

impl FileFacts {
    /// Empty if the trace does not have it.
    pub fn text(&self) -> Result<Listing> {
        let bytes =
            self.source.as_ref().map(|source| source.contents.read()).transpose()?.unwrap_or_default();
        let text = String::from_utf8_lossy(without_bom(&bytes)).replace("\r\n", "\n");
        // clang takes a lone CR for a line's end, and rustc does not.
        Ok(Listing::new(if self.name.ends_with(".rs") { text } else { text.replace('\r', "\n") }))
    }

    /// Why the trace does not have its text.
    pub fn absence(&self) -> Option<String> {
        let reason = match self.source.as_ref().map(|source| source.state) {
            Some(SourceState::Embedded) => return None,
            Some(SourceState::LeftOut) => "it was recorded with --no-source".into(),
            Some(SourceState::Missing) => "the file was missing when the trace was recorded".into(),
            Some(SourceState::Changed) => "the file had changed since it was compiled".into(),
            Some(SourceState::TooLarge) => format!("the file is {}", limits::SOURCE),
            Some(SourceState::Unconfirmed) => {
                "only IR names it, with no checksum, and its name is not that of source code".into()
            }
            None => {
                "it is a library's, the trace is older than embedded source, or its recording has not ended"
                    .into()
            }
        };
        Some(format!("The trace lacks the text of {}: {reason}.", self.name))
    }
}
