//! The IR store against `opt -print-after-all -print-module-scope`: the whole module, after every step.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Goal, record};
use crate::job::Job;
use crate::recipe::Recipe;
use crate::trace::store::Side;
use crate::trace::{Outcome, Trace};

const LLVMS: [&str; 3] = ["22", "19", "14"];

fn input(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/inputs").join(name)
}

fn recorded(recipe: &Recipe) -> Trace {
    record(recipe, Goal { steps: true, ..Goal::default() }, &Job::silent()).unwrap()
}

fn run(llvm: &str, tool: &str, arguments: &[&str], input: &Path) -> String {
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

/// Each dump's class, and its module unless the pass deleted its unit.
fn dumps(log: &str) -> Vec<(&str, Option<&str>)> {
    let dump = |part| {
        let (title, module) = str::split_once(part, '\n').unwrap();
        let module = module.find("; ModuleID").map(|start| module[start..].trim_end_matches([';', ' ']));
        (title.split(" on ").next().unwrap(), module)
    };
    log.split("*** IR Dump After ").skip(1).map(dump).collect()
}

fn check_every_step(llvm: &str, module: &Path, passes: &str) {
    let trace = recorded(&Recipe {
        inputs: vec![module.into()],
        llvm: Some(llvm.into()),
        passes: Some(passes.into()),
        ..Recipe::default()
    });
    let log = run(
        llvm,
        "opt",
        &[&format!("-passes={passes}"), "-print-after-all", "-print-module-scope", "-disable-output"],
        module,
    );
    let mut dumps = dumps(&log).into_iter().peekable();
    let (mut compared, mut previous) = (0, "");
    for step in trace.steps() {
        while dumps.next_if(|(class, _)| class.contains("Wrapper") || class.contains("Repeated")).is_some() {}
        // LLVM prints nothing after its verifier, and nested passes come before the one that ran them.
        let Some((_, expected)) = dumps.next_if(|(class, _)| *class == step.pass().class) else { continue };
        let Some(expected) = expected else { continue };
        let context = format!("LLVM {llvm}, step {}, {}", step.number, step.pass().name);
        compared += 1;
        if std::mem::replace(&mut previous, expected) == expected && step.versions.is_empty() {
            continue;
        }
        let text = step.module_text(Side::After).unwrap();
        let (after, wanted) = (canonical(&text), canonical(expected));
        let difference = after.iter().zip(&wanted).find(|(ours, theirs)| ours != theirs);
        assert_eq!((difference, after.len()), (None, wanted.len()), "{context}");
        assert!(types(expected).is_subset(&types(&text)), "{context}");
        let has_changed = step.versions.start < step.versions.end
            && canonical(&step.module_text(Side::Before).unwrap()) != after;
        assert_eq!(step.outcome == Outcome::Changed, has_changed, "{context}");
    }
    assert!(
        compared + 10 > trace.step_count(),
        "LLVM {llvm}: only {compared} of {} steps were compared",
        trace.step_count()
    );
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
