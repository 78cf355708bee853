//! Seeded mutation tests of the parsers; `record` and `gui` have more. docs/limits.md says how to run them long.

pub mod damage;
mod objects;
mod printed_ir;
pub mod traces;

use std::path::{Path, PathBuf};

use proptest::test_runner::{Config, RngSeed};

use crate::analysis::blame::blame;
use crate::analysis::cfg::{Graph, export};
use crate::analysis::display_filter::DisplayFilter;
use crate::analysis::find;
use crate::analysis::span::Span;
use crate::base::job::Job;
use crate::ir::diff::Mode;
use crate::ir::side::Side;
use crate::model::trace::{Outcome, StepRef, Trace};

/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` overrule it.
pub fn config(cases: u32) -> Config {
    let rng_seed = RngSeed::Fixed(1);
    Config { cases, rng_seed, failure_persistence: None, max_shrink_time: 5_000, ..Config::default() }
}

pub fn test_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(path)
}

/// Puts the IR of a trace that passlens has made through all that reads IR. Errors are fine.
pub fn read_all_ir(trace: &Trace) {
    trace.validate().unwrap();
    trace.steps().filter(|step| step.outcome != Outcome::Unchanged).for_each(|step| read_step(trace, step));
    let _ = find::find(trace, "%1 = ", &[], &Job::silent());
}

fn read_step(trace: &Trace, step: StepRef<'_>) {
    let span = Span::new(step, step);
    let filters = DisplayFilter {
        hide_debug_info: true,
        hide_metadata: true,
        spell_attributes: true,
        source_lines: true,
    };
    for entity in span.entities(&[]) {
        for (mode, filter) in [(Mode::Exact, DisplayFilter::default()), (Mode::Quiet, filters)] {
            let Ok(change) = span.diff(entity, mode, filter) else { continue };
            for &pair in change.diff.pairs() {
                let sides = Side::BOTH.map(|side| change.diff.segments(pair, side));
                sides.iter().flatten().for_each(|segment| drop(segment.demangled()));
            }
        }
    }
    let _ = step.module_text(Side::After);
    for function in step.functions() {
        let _ = blame(trace, (step, Side::After), function, None, &Job::silent());
        if let Ok(graph) = Graph::read(step, function, None) {
            roxmltree::Document::parse(&export::svg(&graph, function)).unwrap();
        }
    }
}
