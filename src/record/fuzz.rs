//! Damage to what a trace is made from: pipeline text, the probe's stream and logs.

use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use proptest::prelude::*;

use super::run_builder::RunBuilder;
use super::{refusal, shape};
use crate::analysis::graph::export::{Format, export};
use crate::base::job::Job;
use crate::fuzz::damage::{self, Damage};
use crate::fuzz::{config, read_all_ir, test_file};
use crate::import;
use crate::llvm::probe::{self, Streams};
use crate::llvm::toolchain::invocation::{Invocation, OptRequest, Output, loadable};
use crate::llvm::toolchain::{self, Toolchain};
use crate::model::blob::Spool;
use crate::model::pipeline::{NodeKind, Origin, UnitKind};
use crate::model::recipe::{Recipe, Target};
use crate::model::trace::{Run, Trace};

const PASSES: &str = "cgscc(inline),function(sroa<modify-cfg>,loop-mssa(loop-rotate),simplifycfg),globaldce";

static LLVM: LazyLock<Toolchain> = LazyLock::new(|| toolchain::named("22").unwrap());

/// Returns what it wrote to standard error.
fn run(command: Invocation) -> String {
    let mut child = Command::new(&command.arguments[0]);
    let output = child.args(&command.arguments[1..]).envs(command.environment).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

fn opt(options: &[&str], probe: Option<&std::path::Path>) -> Invocation {
    let input = test_file("inputs/small.ll");
    let request = OptRequest { input: &input, target: None, passes: PASSES, output: Output::Nothing };
    LLVM.opt(&Recipe::default(), request, probe).unwrap().args(options.iter().copied())
}

fn llc(options: &[&str]) -> Invocation {
    let command = Invocation::new(LLVM.tool("llc").unwrap()).path(&test_file("inputs/small.ll"));
    command.args(["-O0", "-o", "/dev/null"]).args(options.iter().copied())
}

/// The events of opt and of llc, each without its length.
static STREAMS: LazyLock<[Vec<Vec<u8>>; 2]> = LazyLock::new(|| {
    let probe = probe::Needs { legacy_passes: true, ..probe::Needs::default() }
        .library(&LLVM, &Job::silent())
        .unwrap();
    let commands = [(opt(&[], Some(&probe)), false), (llc(&["-load", &loadable(&probe)]), true)];
    commands.map(|(command, codegen)| {
        let streams = Streams::new().unwrap();
        let shapes = if codegen { Vec::new() } else { vec![PASSES.into()] };
        run(streams.attach(command, &Recipe { codegen, ..Recipe::default() }, &shapes));
        let bytes = streams.unread();
        let mut rest = &bytes[..];
        let next = || {
            let length = u32::from_ne_bytes(rest.split_off(..4)?.try_into().ok()?);
            rest.split_off(..length as usize).map(Vec::from)
        };
        std::iter::from_fn(next).collect()
    })
});

static LOGS: LazyLock<[String; 4]> = LazyLock::new(|| {
    let crash = "PLEASE submit a bug report\nStack dump:\n0.\tProgram arguments: opt\n\
                 1.\tRunning pass \"sroa<modify-cfg>\" on function \"sum\"\n";
    [
        run(opt(&["-print-before-all", "-print-after-all"], None)),
        run(opt(&["-print-changed"], None)) + crash,
        run(opt(&["-print-changed=quiet", "-print-module-scope"], None)),
        run(llc(&[
            "-print-after=verify,finalize-isel,regallocfast,prologepilog",
            "-print-before=regallocfast",
        ])),
    ]
});

/// It goes on after an error, to get more out of each case.
fn build_run(events: &[Vec<u8>]) -> Run {
    let framed = |event: &Vec<u8>| [&(event.len() as u32).to_ne_bytes()[..], event].concat();
    let mut builder = RunBuilder::new(Run::default(), false, Spool::new().unwrap());
    for event in events {
        let _ = probe::decode(&framed(event), |event| builder.handle(event));
    }
    builder.fraction();
    Trace { runs: vec![builder.snapshot().unwrap()], ..Trace::default() }.validate().unwrap();
    builder.finish().unwrap()
}

fn import(log: &str) -> Option<Trace> {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    fs::write(&path, log).unwrap();
    import::import(&path, false, &Job::silent()).ok()
}

#[test]
fn the_undamaged_streams_and_logs_have_changes() {
    let imported = LOGS.iter().flat_map(|log| import(log).unwrap().runs);
    for run in STREAMS.iter().map(|events| build_run(events)).chain(imported) {
        assert!(run.steps.iter().any(|step| !step.versions.is_empty()), "{}", run.title());
    }
}

proptest! {
    #![proptest_config(config(12))]

    #[test]
    fn damaged_streams(stream in 0..2_usize, damage in damage::some(12)) {
        let mut events = STREAMS[stream].clone();
        damage.iter().for_each(|damage| damage.to_items(&mut events, Damage::to_bytes));
        let trace = Trace { runs: vec![build_run(&events)], ..Trace::default() };
        export(&trace.runs, Format::Svg, false);
        read_all_ir(&trace);
    }

    #[test]
    fn damaged_logs(log in 0..4_usize, damage in damage::some(30)) {
        let mut lines: Vec<String> = LOGS[log].split_inclusive('\n').map(String::from).collect();
        damage.iter().for_each(|damage| damage.to_items(&mut lines, Damage::to_text));
        import(&lines.concat()).inspect(read_all_ir);
    }
}

proptest! {
    #![proptest_config(config(256))]

    #[test]
    fn damaged_pipeline_text(
        text in proptest::sample::select(&[PASSES, "default<O2>,gvn", "Pass<a::b>(x;y)", "riscv32,cpu=e,abi=i,+f"][..]),
        damage in damage::some(4),
    ) {
        let mut text = text.to_owned();
        damage.iter().for_each(|damage| damage.to_text(&mut text));
        let recipe = Recipe { passes: Some(text.clone()), ..Recipe::default() };
        let _ = (refusal::check_recipe(&recipe), recipe.link_passes());
        let legacy = Toolchain { major: 14, ..LLVM.clone() }.legacy_options(&text).unwrap_or_default();
        prop_assert!(legacy.iter().all(|option| option.starts_with('-') && !option.contains(' ')));
        let node = shape::node(NodeKind::Pass, "Pass<a::b>".into(), &text, UnitKind::Module, &Origin::llvm());
        prop_assert!(text.is_empty() || text.starts_with(&node.name) && text.contains(&node.parameters));
        if let Ok(target) = text.parse::<Target>() {
            prop_assert_eq!(target.to_string().parse(), Ok(target));
        }
    }
}
