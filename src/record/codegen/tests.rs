//! The back end's run against llc: its passes, its machine IR after each, its assembly and its object.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use crate::analysis::tables::Tables;
use crate::base::job::Job;
use crate::ir::references::Sigil;
use crate::ir::side::Side;
use crate::llvm::probe::event::Event;
use crate::llvm::probe::{Needs, Streams};
use crate::llvm::toolchain::invocation::Invocation;
use crate::llvm::toolchain::{self};
use crate::model::pipeline::UnitKind;
use crate::model::recipe::Recipe;
use crate::model::trace::{StepRef, Trace};
use crate::record::tests::{LLVMS, input, recorded, run};

/// An LLVM, a triple and an option.
fn cases() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    let others = [
        ("22", "aarch64", "-global-isel"),
        ("22", "aarch64", "-enable-machine-outliner=always"),
        ("22", "hexagon", "-verify-machineinstrs=0"),
        ("19", "riscv32", "-mattr=+m"),
        ("14", "armv7", "-frame-pointer=all"),
    ];
    LLVMS.map(|llvm| (llvm, "x86_64", "-relocation-model=pic")).into_iter().chain(others)
}

/// Without slot indexes, which only some dumps have. llc numbers metadata anew for each dump, so a
/// node goes by the order of its first use.
fn canonical(text: &str) -> Vec<String> {
    let mut ranks = HashMap::new();
    let ranked = |line: &str| {
        let (mut out, mut done) = (String::new(), 0);
        for node in Sigil::Node.find(line) {
            let next = ranks.len();
            out += &format!("{}!{}", &line[done..node.start], ranks.entry(node.number).or_insert(next));
            done = node.end;
        }
        out + &line[done..]
    };
    let lines = text.lines().map(|line| line.split_once('\t').map_or(line, |(_, rest)| rest));
    lines.filter(|line| !line.trim().is_empty()).map(ranked).collect()
}

/// LLVM's comment spells out the location that each number must stand for. Returns how many there are.
fn check_locations(step: StepRef, text: &str) -> usize {
    let mut tables = Tables::new(&step.run.ir, Side::After.moment(&step.versions));
    let locations = text.lines().filter_map(|line| line.split_once(" debug-location !"));
    let check = |(_, rest): (&str, &str)| {
        let number = rest.split([';', ' ']).next().unwrap().parse().ok()?;
        let line = rest.split_once("; back-end.c:").unwrap().1.split([':', ' ']).next().unwrap();
        let node = tables.node(number).unwrap().unwrap_or_default();
        assert!(
            node.contains(&format!("!DILocation(line: {line},")),
            "step {}: {rest} is {node}",
            step.number
        );
        Some(())
    };
    locations.filter_map(check).count()
}

/// Each dump's pass, function and text.
fn dumps(log: &str) -> impl Iterator<Item = (&str, &str, &str)> {
    log.split("# *** IR Dump After ").skip(1).map(|dump| {
        let (title, text) = dump.split_once('\n').unwrap();
        let end = text.find("# End machine code").unwrap();
        let text = &text[..end + text[end..].find('\n').unwrap()];
        let function = text.strip_prefix("# Machine code for function ").unwrap().split(':').next().unwrap();
        (title.rsplit_once(" (").unwrap().0, function, text)
    })
}

fn check_machine_ir(trace: &Trace, log: &str, case: &str) {
    let mut steps = trace.steps_of(1);
    let (mut count, mut locations) = (0, 0);
    for (pass, function, expected) in dumps(log) {
        let is_it = |step: &StepRef| step.pass().class == pass && step.unit().functions == [function];
        let step = steps.find(is_it).unwrap_or_else(|| panic!("{case}: no step for {pass} on {function}"));
        assert_eq!(step.unit().kind, UnitKind::MachineFunction);
        let text = step.text(&[], Side::After).unwrap();
        assert_eq!(canonical(&text), canonical(expected), "{case}: {pass} on {function}");
        count += 1;
        locations += check_locations(step, &text);
    }
    assert!(count > 100 && locations > 100, "{case}: {count} dumps, {locations} locations");
}

#[test]
fn machine_ir_and_assembly_are_llcs() {
    let folder = tempfile::tempdir().unwrap();
    let (module, written) = (input("back-end.ll"), folder.path().join("out"));
    for (llvm, triple, option) in cases() {
        let case = format!("{llvm} {triple} {option}");
        let trace = recorded(&Recipe {
            inputs: vec![module.clone()],
            llvm: Some(llvm.into()),
            passes: Some("no-op-module".into()),
            targets: vec![triple.parse().unwrap()],
            mllvm: vec![option.into()],
            codegen: true,
            ..Recipe::default()
        });
        let triple = format!("-mtriple={triple}");
        let llc = |more: &[&str]| {
            let arguments = [&triple, option, "-O2", "-o", written.to_str().unwrap()];
            run(llvm, "llc", &[&arguments, more].concat(), &module)
        };
        check_machine_ir(&trace, &llc(&["-filetype=obj", "-print-after-all"]), &case);
        llc(&["-filetype=asm"]);
        let store = &trace.runs[1].ir;
        assert_eq!(store.assembly(&[]).unwrap(), fs::read_to_string(&written).unwrap(), "{case}");
        let unexplained = store.versions().find(|(_, made)| {
            made.step.is_none()
                && made.instructions > 0
                && store.entities()[made.entity as usize].is_of_back_end()
        });
        assert_eq!(unexplained, None, "{case}: machine IR changed outside any step");
    }
}

/// The objects that the probe reports while llc writes `object`.
fn watch_llc(llvm: &str, arguments: &[&str], module: &Path) -> Vec<(String, Vec<u8>)> {
    let (toolchain, job) = (toolchain::named(llvm).unwrap(), Job::silent());
    let probe = Needs { legacy_passes: true, ..Needs::default() }.library(&toolchain, &job).unwrap();
    let command =
        Invocation::new(toolchain.tool("llc").unwrap()).args(arguments.iter().copied()).path(module);
    let command = Streams::asking_for_objects(command.arg(format!("-load={}", probe.display())));
    let (mut streams, recipe) = (Streams::new().unwrap(), Recipe { codegen: true, ..Recipe::default() });
    let child = streams.attach(command, &recipe, &[]).spawn().unwrap();
    let mut objects = Vec::new();
    let mut poll = || {
        streams.poll(|_, event| {
            if let Event::Emitted { module, object } = event {
                objects.push((module, object));
            }
            Ok(())
        })
    };
    assert!(child.wait(recipe.timeout(), &job, |_| poll()).unwrap().ending.is_success());
    poll().unwrap();
    objects
}

#[test]
fn a_watched_back_end_writes_the_same_object_and_reports_it() {
    let folder = tempfile::tempdir().unwrap();
    let (module, object) = (input("back-end.ll"), folder.path().join("out.o"));
    for (llvm, triple, option) in cases() {
        let triple = format!("-mtriple={triple}");
        let arguments = [&triple, option, "-filetype=obj", "-o", object.to_str().unwrap()];
        run(llvm, "llc", &arguments, &module);
        let plain = fs::read(&object).unwrap();
        fs::remove_file(&object).unwrap();
        let reported = watch_llc(llvm, &arguments, &module);
        assert!(fs::read(&object).unwrap() == plain, "{llvm} {triple}");
        assert!(reported == [(module.display().to_string(), plain)], "{llvm} {triple}");
    }
}
