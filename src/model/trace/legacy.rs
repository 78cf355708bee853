//! Tells the runs of the legacy pass manager from the others.

use super::{Run, Trace};

/// The probe ends the pipeline text of such a run with this.
const MARK: &str = " (legacy)";

impl Run {
    pub fn is_legacy(&self) -> bool {
        self.pipeline_text.ends_with(MARK)
    }

    /// The pipeline text as `--passes` takes it.
    pub fn passes_text(&self) -> &str {
        self.pipeline_text.trim_end_matches(MARK)
    }
}

impl Trace {
    /// Whether the plugins that it loaded are legacy ones.
    pub fn is_legacy(&self) -> bool {
        self.runs.iter().any(Run::is_legacy)
    }
}
