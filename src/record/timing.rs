//! Measures the time of a command in which the probe had no run going on.

use std::ops::Range;
use std::time::Instant;

use super::run_builder::RunBuilder;
use crate::llvm::toolchain::process::Finished;
use crate::model::trace::work::OutsideRuns;

/// A run lasts until its last event has been read, so a slow reader makes the result too small, never too large.
pub fn outside_runs<'a>(finished: &Finished, runs: impl Iterator<Item = &'a RunBuilder>) -> OutsideRuns {
    // An object is reported after its back end has ended.
    let spans = runs.filter(|run| run.emitted.is_none()).filter_map(|run| run.heard.clone());
    gaps(&finished.span, spans.collect())
}

fn gaps(whole: &Range<Instant>, mut spans: Vec<Range<Instant>>) -> OutsideRuns {
    let length =
        |from: Instant, to: Instant| to.min(whole.end).saturating_duration_since(from).as_nanos() as u64;
    spans.sort_by_key(|span| span.start);
    let mut reached = spans.first().map_or(whole.end, |span| span.start);
    let (before, mut between) = (length(whole.start, reached), 0);
    for span in spans {
        between += length(reached, span.start);
        reached = reached.max(span.end);
    }
    OutsideRuns { before, between, after: length(reached, whole.end) }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn runs_that_overlap_or_are_read_late_leave_no_gap() {
        let start = Instant::now();
        let span = |from, to| start + Duration::from_nanos(from)..start + Duration::from_nanos(to);
        let spans = vec![span(60, 70), span(10, 40), span(20, 30)];
        assert_eq!(gaps(&span(0, 100), spans), OutsideRuns { before: 10, between: 20, after: 30 });
        assert_eq!(
            gaps(&span(0, 100), vec![span(90, 150)]),
            OutsideRuns { before: 90, between: 0, after: 0 }
        );
        assert_eq!(gaps(&span(0, 100), Vec::new()), OutsideRuns { before: 100, between: 0, after: 0 });
    }
}
