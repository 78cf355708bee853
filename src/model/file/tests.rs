//! Damage to the compact form is never taken for data.

use std::os::unix::fs::FileExt;

use super::*;
use crate::base::job::Job;
use crate::ir::side::Side;
use crate::model::code::Code;
use crate::model::finding::{Finding, Remedy, Severity};
use crate::model::object::Object;
use crate::model::recipe::{LtoMode, Recipe};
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
    let contents = || bytes_of(&read(file.try_clone()?, Trace::decode_all)?, Form::Json);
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

fn fixture(name: &str) -> Trace {
    open(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)).unwrap()
}

/// The compact form of `trace`, with an edit to its directory.
fn with_directory(trace: &Trace, edit: impl FnOnce(&mut serde_json::Value)) -> File {
    let bytes = bytes_of(trace, Form::Compact).unwrap();
    let (frames, offset) = bytes.split_last_chunk::<8>().unwrap();
    let (frames, directory) = frames.split_at(u64::from_le_bytes(*offset) as usize);
    let mut directory = serde_json::from_slice(&zstd::decode_all(directory).unwrap()).unwrap();
    edit(&mut directory);
    let directory = zstd::bulk::compress(directory.to_string().as_bytes(), 1).unwrap();
    let file = tempfile::tempfile().unwrap();
    file.write_all_at(&[frames, &directory, offset].concat(), 0).unwrap();
    file
}

#[test]
fn a_run_is_decoded_only_when_it_is_asked_for() {
    let whole = fixture("v1.passlens");
    let last = whole.step_count();
    // The first run's steps are a frame that holds something else.
    let broken =
        || with_directory(&whole, |all| all["runs"][0]["index"] = all["runs"][0]["blocks"][0].clone());
    let trace = read(broken(), |trace| trace.decode_step(last)).unwrap();
    assert_eq!((trace.step_count(), trace.runs[0].totals()), (last, whole.runs[0].totals()));
    let text = |trace: &Trace| trace.step(last).unwrap().module_text(Side::After).unwrap();
    assert_eq!(text(&trace), text(&whole));
    assert!(format!("{:#}", read(broken(), |trace| trace.decode_step(1)).unwrap_err()).contains("damaged"));

    let miscounted = with_directory(&whole, |all| all["runs"][0]["totals"]["steps"] = 1000.into());
    assert!(format!("{:#}", read(miscounted, Trace::decode_all).unwrap_err()).contains("summary"));
}

#[test]
fn a_later_release_s_frames_are_passed_over() {
    let trace = fixture("v1-codegen.passlens");
    let later = with_directory(&trace, |all| all["runs"][0]["future"] = all["runs"][0]["index"].clone());
    let opened = read(later, Trace::decode_all).unwrap();
    assert!(bytes_of(&opened, Form::Json).unwrap() == bytes_of(&trace, Form::Json).unwrap());
}

#[test]
fn the_frozen_parts_are_written_as_the_first_release_wrote_them() {
    for name in ["v1", "v1-codegen", "v1-command", "v1-log"] {
        let path = format!("{}/tests/fixtures/{name}.passlens", env!("CARGO_MANIFEST_DIR"));
        let bytes = std::fs::read(path).unwrap();
        let frames = zstd::decode_all(&bytes[12..bytes.len() - 8]).unwrap();
        let was_written = |part: &[u8]| frames.windows(part.len()).any(|window| window == part);
        for run in fixture(&format!("{name}.passlens")).runs {
            for (number, _) in run.ir.versions() {
                let mut block = Vec::new();
                v1::write_edits(&run.ir.edits_of(number).unwrap(), &mut block).unwrap();
                assert!(was_written(&block), "{name}: version {number}");
            }
            assert!(was_written(&v1::write_index(&run.steps, &run.ir.into_parts().0).unwrap()), "{name}");
        }
    }
}

#[test]
fn an_older_trace_gains_the_facts_that_only_its_wording_held() {
    let mut trace = fixture("v1.json");
    trace.runs[0].pipeline_text = "default<O2> (legacy)".into();
    let link = trace.runs.iter().position(|run| run.driver.is_some()).unwrap();
    trace.runs[link].module = "combined module".into();
    let object = |name: &str| Object { name: name.into(), lto: Some(LtoMode::Mixed), ..Object::default() };
    trace.objects = ["combined.1.o", "combined.thin.o"].map(object).into();
    let skipped = |fix| Finding::new(Code::PluginSkipped, Severity::Warning, "", fix);
    trace.findings = ["Run with --strip-optnone.", "Drop -opt-bisect-limit."].map(skipped).into();

    let trace = read(with_directory(&trace, |_| ()), Trace::decode_all).unwrap();
    assert_eq!((trace.runs[0].is_legacy(), trace.runs[0].passes_text()), (true, "default<O2>"));
    assert!(!trace.runs[link].is_legacy() && trace.runs[link].is_of_combined_module());
    assert_eq!([0, 1].map(|at| trace.objects[at].combined_module), [true, false]);
    assert_eq!([0, 1].map(|at| trace.findings[at].remedy), [Some(Remedy::StripOptnone), None]);
}
