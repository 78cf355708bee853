//! Damage to the compact form is never taken for data.

use std::os::unix::fs::FileExt;

use super::*;
use crate::base::job::Job;
use crate::model::recipe::Recipe;
use crate::record::{Goal, record};

fn bytes_of(trace: &Trace, form: Form) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    write(trace, form, &mut bytes).map(|()| bytes)
}

/// Flips these bits of the trace's file, one at a time. Returns how many flips were noticed.
fn noticed_flips(trace: &Trace, bits: impl Fn(usize) -> Vec<usize>) -> (usize, usize) {
    let (compact, truth) = (bytes_of(trace, Form::Compact).unwrap(), bytes_of(trace, Form::Json).unwrap());
    let file = tempfile::tempfile().unwrap();
    file.write_all_at(&compact, 0).unwrap();
    // The JSON form holds every part, so writing it reads them all.
    let contents = || bytes_of(&read(file.try_clone()?)?, Form::Json);
    assert!(contents().unwrap() == truth);
    let bits = bits(compact.len() * 8);
    let is_noticed = |&&bit: &&usize| {
        let at = bit / 8;
        file.write_all_at(&[compact[at] ^ 1 << (bit % 8)], at as u64).unwrap();
        let found = contents();
        file.write_all_at(&compact[at..=at], at as u64).unwrap();
        // zstd has bits that say nothing about the contents.
        assert!(found.as_ref().ok().is_none_or(|found| *found == truth), "bit {bit} gives other data");
        found.is_err()
    };
    (bits.iter().filter(is_noticed).count(), bits.len())
}

#[test]
fn no_flipped_bit_gives_other_data() {
    let folder = tempfile::tempdir().unwrap();
    let input = folder.path().join("m.ll");
    std::fs::write(&input, "define i8 @f(i8 %x) {\n  %y = add i8 %x, 0\n  ret i8 %y\n}\n").unwrap();
    let recipe = Recipe { inputs: vec![input], passes: Some("instsimplify".into()), ..Recipe::default() };
    let trace = record(&recipe, Goal { steps: true, ..Goal::default() }, &Job::silent()).unwrap();
    let has_each_part = !trace.modules.is_empty() && !trace.runs[0].log.is_empty();
    assert!(has_each_part && trace.runs[0].ir.versions().count() > 1);

    let (noticed, flips) = noticed_flips(&trace, |all| (0..all).collect());
    println!("{noticed} of {flips} flips were noticed");
    assert!(noticed * 100 > flips * 95, "{noticed} of {flips}");
}

#[test]
fn an_older_trace_gains_checksums_when_it_is_saved() {
    let older = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1-command.passlens");
    let (noticed, flips) = noticed_flips(&open(&older).unwrap(), |all| (0..all).step_by(199).collect());
    assert!(noticed * 100 > flips * 95, "{noticed} of {flips}");
}
