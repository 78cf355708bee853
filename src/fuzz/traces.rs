//! Damaged traces: each is refused, or survives every command.

use std::fs;
use std::io::Write;
use std::path::Path;

use proptest::prelude::*;
use serde::Deserialize;
use serde_json::Value;

use super::damage::{self, Damage};
use super::{config, read_all_ir, test_file};
use crate::model::file::{self, Form};
use crate::model::trace::{Outcome, StepRef, Trace};

pub const FIXTURES: [&str; 5] = ["v1", "v1-command", "v1-codegen", "v1-log", "v1-source"];
/// They need only the directory and the steps, which are checked as a trace opens.
const NEVER_REFUSING: [&str; 5] =
    ["steps TRACE [", "explain", "profile", "export TRACE -o FOLDER/out --format=json", "remarks"];

pub fn fixture() -> impl Strategy<Value = &'static str> {
    proptest::sample::select(&FIXTURES[..])
}

fn bytes_of(fixture: &str, extension: &str) -> Vec<u8> {
    fs::read(test_file(&format!("fixtures/{fixture}.{extension}"))).unwrap()
}

include!("../../tests/inputs/with_samples.rs");

/// With all of the damage that does not keep it from opening.
pub fn damaged(fixture: &str, damage: &[Damage]) -> Trace {
    let mut document: Value = serde_json::from_slice(&bytes_of(fixture, "json")).unwrap();
    add_samples(&mut document);
    let mut trace = Trace::deserialize(&document).unwrap();
    for damage in damage {
        let mut worse = document.clone();
        damage.to_json(&mut worse);
        if let Some(opened) = Trace::deserialize(&worse).ok().filter(|trace| trace.validate().is_ok()) {
            (document, trace) = (worse, opened);
        }
    }
    trace
}

/// One that changed something, if any did.
pub fn some_step(trace: &Trace, choice: usize) -> Option<StepRef<'_>> {
    let changed: Vec<_> = trace.steps().filter(|step| step.outcome == Outcome::Changed).collect();
    choice.checked_rem(changed.len()).map(|at| changed[at]).or(trace.step(1))
}

/// Returns the lines that were refused, each with its error.
fn run_every_command(trace: &Trace, fixture: &str, choice: usize) -> Vec<(String, String)> {
    let folder = tempfile::tempdir().unwrap();
    let (path, original) =
        (folder.path().join("t.passlens"), test_file(&format!("fixtures/{fixture}.passlens")));
    file::save(trace, &path, Form::Compact).unwrap();
    let step = some_step(trace, choice);
    let symbol = step.and_then(|step| step.functions().first().copied()).unwrap_or("f");
    let number = step.map_or(1, |step| step.number).to_string();
    let fill = |word: &str| {
        let paths = [("TRACE", &*path), ("ORIGINAL", &original), ("FOLDER", folder.path())];
        let values = paths.map(|(name, path)| (name, path.to_str().unwrap()));
        let values = values.into_iter().chain([("STEP", &*number), ("SYMBOL", symbol)]);
        values.fold(word.to_owned(), |word, (name, value)| word.replace(name, value))
    };
    let refusal = |line: &str| {
        let chosen = line.replace("[--json]", if choice.is_multiple_of(3) { "--json" } else { "" });
        let error = crate::cli::run_unseen(chosen.split_whitespace().map(fill)).err()?;
        Some((line.to_owned(), format!("{error:#}")))
    };
    fs::read_to_string(test_file("inputs/trace-commands.txt")).unwrap().lines().filter_map(refusal).collect()
}

/// The same file, with damage inside one of its zstd frames.
fn with_damaged_frame(bytes: &[u8], choice: usize, damage: &[Damage]) -> Vec<u8> {
    let end = bytes.len() - 8;
    let start = u64::from_le_bytes(bytes[end..].try_into().unwrap()) as usize;
    let mut directory: Value =
        serde_json::from_slice(&zstd::decode_all(&bytes[start..end]).unwrap()).unwrap();
    let runs = directory["runs"].as_array().unwrap().len();
    let part = ["index", "blocks/0", "log/0/2"][choice % 3];
    let mut file = bytes[..start].to_vec();
    if let Some(frame) = directory.pointer_mut(&format!("/runs/{}/{part}", choice / 3 % runs)) {
        let (offset, length) = <(usize, usize)>::deserialize(&*frame).unwrap();
        let mut contents = zstd::decode_all(&bytes[offset..offset + length]).unwrap();
        damage.iter().for_each(|damage| damage.to_bytes(&mut contents));
        file.extend(zstd::bulk::compress(&contents, 1).unwrap());
        *frame = serde_json::json!([start, file.len() - start]);
    } else {
        damage.iter().for_each(|damage| damage.to_json(&mut directory["runs"]));
    }
    let offset = file.len() as u64;
    file.extend(zstd::bulk::compress(directory.to_string().as_bytes(), 1).unwrap());
    [file, offset.to_le_bytes().into()].concat()
}

fn open_and_read(bytes: &[u8]) {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    fs::write(&path, bytes).unwrap();
    match file::open(&path) {
        Ok(trace) => {
            read_all_ir(&trace);
            let _ = file::save(&trace, Path::new("/dev/null"), Form::Json);
        }
        Err(error) => {
            let causes = ["damaged", "not a passlens trace", "format version", "limit", "is missing"];
            assert!(causes.iter().any(|cause| format!("{error:#}").contains(cause)), "{error:#}");
        }
    }
}

/// Without this, damage could pass unnoticed behind commands that always fail.
#[test]
fn a_sound_trace_is_refused_only_for_what_it_lacks() {
    let lacks = [
        ("v1: show TRACE --assembly", "no back end"),
        ("v1-command: show TRACE --assembly", "no back end"),
        ("v1-command: elf TRACE --all-rows", "no objects"),
        ("v1-command: elf TRACE TRACE", "no objects"),
        ("v1-command: reduce", "--trust"),
        ("v1-codegen: reduce", "in the back end"),
        ("v1-codegen: try", "only a recorded step of the optimiser"),
        ("v1-log: show TRACE --assembly", "no back end"),
        ("v1-log: elf TRACE --all-rows", "no objects"),
        ("v1-log: elf TRACE TRACE", "no objects"),
        ("v1-log: extract", "lacks the whole module"),
        ("v1-log: bisect", "lacks the whole module"),
        ("v1-log: reduce", "record the compile"),
        ("v1-log: check", "a log does not hold"),
        ("v1-log: try", "only a recorded step of the optimiser"),
    ];
    let mut refusals = Vec::new();
    for fixture in FIXTURES {
        let refused = run_every_command(&damaged(fixture, &[]), fixture, 1);
        refusals.extend(refused.into_iter().map(|(line, error)| format!("{fixture}: {line}: {error}")));
        let compact = with_damaged_frame(&bytes_of(fixture, "passlens"), 0, &[]);
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(&compact).unwrap();
        file::read(file, Trace::decode_all).unwrap();
    }
    assert_eq!(refusals.len(), lacks.len(), "{refusals:#?}");
    for (refusal, (command, lack)) in refusals.iter().zip(lacks) {
        assert!(refusal.starts_with(command) && refusal.contains(lack), "{refusal}");
    }
}

proptest! {
    #![proptest_config(config(4))]

    #[test]
    fn a_trace_that_opens_survives_every_command(fixture in fixture(), damage in damage::some(24), choice: usize) {
        for (line, error) in run_every_command(&damaged(fixture, &damage), fixture, choice) {
            prop_assert!(!NEVER_REFUSING.iter().any(|start| line.starts_with(start)), "{line}: {error}");
        }
    }
}

proptest! {
    #![proptest_config(config(12))]

    #[test]
    fn damaged_files_of_both_forms(fixture in fixture(), is_json: bool, damage in damage::some(2)) {
        let mut bytes = bytes_of(fixture, if is_json { "json" } else { "passlens" });
        damage.iter().for_each(|damage| damage.to_bytes(&mut bytes));
        open_and_read(&bytes);
    }

    #[test]
    fn damage_within_the_compact_form(fixture in fixture(), damage in damage::some(3), choice: usize) {
        open_and_read(&with_damaged_frame(&bytes_of(fixture, "passlens"), choice, &damage));
    }
}
