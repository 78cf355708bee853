//! The IR store against `opt -print-changed -print-module-scope`: which steps change the module, and to what.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Goal, record};
use crate::job::Job;
use crate::pipeline::UnitKind;
use crate::recipe::Recipe;
use crate::trace::store::Side;
use crate::trace::{Outcome, Trace};

pub(super) const LLVMS: [&str; 3] = ["22", "19", "14"];

pub(super) fn input(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/inputs").join(name)
}

pub(super) fn recorded(recipe: &Recipe) -> Trace {
    record(recipe, Goal { steps: true, ..Goal::default() }, &Job::silent()).unwrap()
}

pub(super) fn run(llvm: &str, tool: &str, arguments: &[&str], input: &Path) -> String {
    let output =
        Command::new(format!("/usr/lib/llvm-{llvm}/bin/{tool}")).args(arguments).arg(input).output().unwrap();
    let messages = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{messages}");
    messages
}

/// The module's lines with attribute groups and metadata numbered in the order of their first use,
/// which is all that passlens and LLVM may differ in. Unused types are left out.
fn canonical(module: &str) -> Vec<String> {
    let is_definition = |line: &str| {
        line.starts_with("attributes #")
            || line.strip_prefix('!').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    let definitions: HashMap<&str, &str> = module
        .lines()
        .filter(|line| is_definition(line))
        .map(|line| (line.trim_start_matches("attributes ").split(' ').next().unwrap(), line))
        .collect();
    let is_type = |line: &&str| line.starts_with('%') && line.contains(" = type ");
    let mut lines: Vec<&str> =
        module.lines().filter(|line| !line.is_empty() && !is_definition(line) && !is_type(line)).collect();
    let mut numbers: HashMap<&str, usize> = HashMap::new();
    let mut renumbered = Vec::new();
    while let Some(&line) = lines.get(renumbered.len()) {
        let (mut text, mut done) = (String::new(), 0);
        for (at, _) in line.match_indices(['#', '!']) {
            let end = at + 1 + line[at + 1..].bytes().take_while(u8::is_ascii_digit).count();
            if let Some(definition) =
                definitions.get(&line[at..end]).filter(|_| line[..at].matches('"').count() % 2 == 0)
            {
                let next = numbers.len();
                let number = *numbers.entry(&line[at..end]).or_insert_with(|| {
                    lines.push(definition);
                    next
                });
                text += &format!("{}{number}", &line[done..=at]);
                done = end;
            }
        }
        renumbered.push(text + &line[done..]);
    }
    renumbered
}

fn types(module: &str) -> BTreeSet<&str> {
    module.lines().filter(|line| line.starts_with('%') && line.contains(" = type ")).collect()
}

/// The class of each pass that changed the module, and the module after it.
fn dumps(log: &str) -> Vec<(&str, &str)> {
    let dump = |part| {
        let (title, rest) = str::split_once(part, '\n').unwrap();
        (title.split(" on ").next().unwrap(), &rest[rest.find("; ModuleID").unwrap()..])
    };
    log.split("*** IR Dump After ").skip(1).map(dump).collect()
}

fn check_every_step(llvm: &str, module: &Path, passes: &str) {
    let (inputs, passes) = (vec![module.into()], passes.to_owned());
    let flags =
        [&format!("-passes={passes}"), "-print-changed=quiet", "-print-module-scope", "-disable-output"];
    let log = run(llvm, "opt", &flags, module);
    let trace =
        recorded(&Recipe { inputs, llvm: Some(llvm.into()), passes: Some(passes), ..Recipe::default() });
    let mut dumps = dumps(&log).into_iter().peekable();
    assert!(dumps.len() > 5);
    for step in trace.steps().filter(|step| step.outcome == Outcome::Changed) {
        let context = format!("LLVM {llvm}, step {}, {}", step.number, step.pass().name);
        let text = step.module_text(Side::After).unwrap();
        let ours = canonical(&text);
        // LLVM prints nothing after a pass that deleted the loop or the SCC that it ran on.
        let may_be_silent = matches!(step.unit().kind, UnitKind::Loop | UnitKind::Cgscc);
        let Some((class, expected)) =
            dumps.next_if(|(_, module)| !may_be_silent || canonical(module) == ours)
        else {
            assert!(
                may_be_silent && canonical(&step.module_text(Side::Before).unwrap()) != ours,
                "{context}"
            );
            continue;
        };
        let theirs = canonical(expected);
        let difference = ours.iter().zip(&theirs).find(|(ours, theirs)| ours != theirs);
        assert_eq!((&*step.pass().class, difference, ours.len()), (class, None, theirs.len()), "{context}");
        assert!(types(expected).is_subset(&types(&text)), "{context}");
    }
    assert_eq!(dumps.next().map(|(class, _)| class), None, "LLVM {llvm}: a change was missed");
}

fn check_source(llvm: &str, source: &Path, flags: &[&str], passes: &str) {
    let module = tempfile::NamedTempFile::new().unwrap();
    let output =
        ["-O2", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", "-o", module.path().to_str().unwrap()];
    run(llvm, "clang", &[&output, flags].concat(), source);
    check_every_step(llvm, module.path(), passes);
}

#[test]
fn the_module_is_llvms_after_every_step() {
    for llvm in LLVMS {
        check_source(llvm, &input("varied.cpp"), &[], "default<O3>");
    }
}

#[test]
fn debug_info_and_names_are_llvms_after_every_step() {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("assets/examples/loops.c");
    for llvm in LLVMS {
        check_source(llvm, &source, &["-g", "-fno-discard-value-names"], "default<O2>,strip");
    }
}

#[test]
fn unnamed_globals_and_odd_names_are_llvms_after_every_step() {
    for llvm in LLVMS {
        check_every_step(
            llvm,
            &input("unnamed.ll"),
            "default<O2>,name-anon-globals,function(instnamer),metarenamer",
        );
    }
}

#[test]
fn leaving_out_ir_changes_no_outcome() {
    let full = Recipe { inputs: vec![input("varied.cpp")], llvm: Some("22".into()), ..Recipe::default() };
    let verdicts = |trace: &Trace| -> Vec<_> {
        trace
            .steps()
            .map(|step| (step.outcome, step.functions().join(" "), step.instructions_after))
            .collect()
    };
    let expected = verdicts(&recorded(&full));
    assert_eq!(verdicts(&recorded(&Recipe { no_ir: true, ..full.clone() })), expected);

    let partial = recorded(&Recipe { only_functions: vec!["mixed".into()], ..full });
    assert_eq!(verdicts(&partial), expected);
    let last = partial.step(partial.step_count()).unwrap();
    assert!(last.function_text("mixed", Side::After).unwrap().unwrap().contains("@puts"));
    assert!(last.function_text("_Z4daysi", Side::After).unwrap_err().to_string().contains("not recorded"));
}
