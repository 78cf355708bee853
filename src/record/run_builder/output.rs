//! Collects what steps print.

use super::RunBuilder;

const STEP_BYTES: usize = 16 << 10;
/// An option such as `-print-after-all` makes every step print.
const RUN_BYTES: usize = 4 << 20;
const CUT: &str = "\n[the rest is not kept]\n";
const CRASH_REPORT: &str = "PLEASE submit a bug report";

#[derive(Clone, Default)]
pub(super) struct Output {
    /// Since a step last started or ended.
    pending: Vec<u8>,
    kept_bytes: usize,
}

impl Output {
    pub fn add(&mut self, bytes: Vec<u8>, replaces: bool) {
        if replaces { self.pending = bytes } else { self.pending.extend(bytes) }
    }
}

impl RunBuilder {
    /// Call it before a step starts or ends.
    pub(super) fn keep_output(&mut self) {
        let bytes = std::mem::take(&mut self.output.pending);
        let text = String::from_utf8_lossy(&bytes);
        let text = text.split(CRASH_REPORT).next().unwrap_or_default();
        let Some(step) = self.running_step().filter(|_| !text.is_empty() && !self.shape_only) else { return };
        let kept = self.run.notes.output.entry(step as u32).or_default();
        if !kept.ends_with(CUT) {
            let room = STEP_BYTES.saturating_sub(kept.len()).min(RUN_BYTES - self.output.kept_bytes);
            let end = text.floor_char_boundary(room);
            kept.extend([&text[..end], if end < text.len() { CUT } else { "" }]);
            self.output.kept_bytes += end;
        }
    }
}
