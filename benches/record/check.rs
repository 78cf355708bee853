//! `check` and `reduce`: their speed, false alarms, and the share of planted faults that `check` finds.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::cases::sources;
use crate::measure::{LLVM, best_of, llvm, measure, output, passlens};

pub const CHECK: &str = "check";
pub const FAULTS: &str = "faults";
pub const REDUCE: &str = "reduce";
const KINDS: [&str; 10] =
    ["nsw", "predicate", "store", "hoist", "bound", "operands", "constant", "extension", "call", "branch"];
/// A fault in a callee would hide one in its caller, so most functions get none.
const ONE_IN: u32 = 8;

fn lua_files() -> Result<Vec<PathBuf>> {
    let all =
        fs::read_dir(sources().join("lua"))?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    let mut files: Vec<PathBuf> =
        all.into_iter().filter(|path| path.extension().is_some_and(|it| it == "c")).collect();
    files.sort();
    Ok(files)
}

fn build_plugin(folder: &Path) -> Result<PathBuf> {
    let (root, library) = (Path::new(env!("CARGO_MANIFEST_DIR")), folder.join("faulty.so"));
    let mut compiler = Command::new("c++");
    compiler
        .args(output(llvm("llvm-config").arg("--cxxflags"))?.split_whitespace())
        .args(["-w", "-shared", "-fPIC", "-I"]);
    output(
        compiler
            .arg(root.join("assets/plugins"))
            .arg(root.join("tests/plugins/faulty.cpp"))
            .arg("-o")
            .arg(&library),
    )?;
    Ok(library)
}

fn record(input: &Path, trace: &Path) -> Command {
    let mut record = passlens("record");
    record.args(["--llvm", LLVM]).arg(input).arg("-o").arg(trace);
    record
}

fn unoptimised(source: &Path, module: &Path) -> Result<()> {
    let flags = ["-O2", "-w", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o"];
    output(llvm("clang").args(flags).arg(module).arg(source)).map(drop)
}

/// Adds the answer's counts to `totals`. A fault gives status 1, so the status is not looked at.
fn add_check(trace: &Path, flags: &[&str], totals: &mut BTreeMap<&str, u64>) -> Result<()> {
    let answer: Value =
        serde_json::from_slice(&passlens("check").arg(trace).arg("--json").args(flags).output()?.stdout)?;
    *totals.entry("wrong").or_default() += answer["wrong"].as_array().context("no list")?.len() as u64;
    for name in ["checked", "inconclusive", "unsupported"] {
        *totals.entry(name).or_default() += answer[name].as_u64().context("no count")?;
    }
    Ok(())
}

pub fn report_check(folder: &Path) -> Result<()> {
    let (module, trace) = (folder.join("lparser.ll"), folder.join("check.passlens"));
    unoptimised(&sources().join("lua/lparser.c"), &module)?;
    record(&module, &trace).output()?;
    let (mut opt, mut check) = (llvm("opt"), passlens("check"));
    opt.args(["-O2", "-disable-output"]).arg(&module);
    check.arg(&trace);
    let [plain, checking] = best_of(3, [opt, check])?;
    println!(
        "\n{CHECK}:\n  Lua's parser: {:.1} s, {:.1}× opt",
        checking.seconds,
        checking.seconds / plain.seconds
    );
    for level in ["-O2", "-O3"] {
        let mut totals = BTreeMap::new();
        for file in lua_files()? {
            record(&file, &trace).arg(level).output()?;
            add_check(&trace, &[], &mut totals)?;
        }
        println!("  Lua at {level}: {totals:?}");
    }
    Ok(())
}

pub fn report_faults(folder: &Path) -> Result<()> {
    let (plugin, trace) = (build_plugin(folder)?, folder.join("faults.passlens"));
    let mut modules = Vec::new();
    for file in lua_files()? {
        let module = folder.join(file.file_name().context("no name")?).with_extension("ll");
        output(llvm("clang").args(["-O2", "-w", "-S", "-emit-llvm", "-o"]).arg(&module).arg(&file))?;
        modules.push(module);
    }
    println!("\n{FAULTS}:");
    for (seed, kind) in KINDS.into_iter().enumerate() {
        let mut totals = BTreeMap::new();
        let options = [format!("kind={kind}"), format!("seed={seed}"), format!("one-in={ONE_IN}")];
        for module in &modules {
            let mut record = record(module, &trace);
            record.args(["--passes=faulty", "--load-pass-plugin"]).arg(&plugin);
            record.args(options.iter().map(|option| format!("--mllvm=-faulty-{option}"))).output()?;
            add_check(&trace, &[], &mut totals)?;
        }
        println!("  {kind:<10} {} of {} found", totals["wrong"], totals.values().sum::<u64>());
    }
    Ok(())
}

/// The plugin dies at the end of -O2, in the first function that has a urem.
pub fn report_reduce(folder: &Path) -> Result<()> {
    let [source, module, trace, small] =
        ["all.c", "all.ll", "crash.passlens", "small.ll"].map(|name| folder.join(name));
    let includes = ["ltable", "lparser", "lcode", "lvm", "lgc", "lapi", "ldo", "ldebug", "llex"]
        .map(|name| format!("#include \"{}/lua/{name}.c\"\n", sources().display()));
    fs::write(&source, includes.concat())?;
    unoptimised(&source, &module)?;
    let plain = measure(llvm("opt").args(["-O2", "-disable-output"]).arg(&module), Duration::MAX)?.seconds;
    record(&module, &trace)
        .arg("--load-pass-plugin")
        .arg(build_plugin(folder)?)
        .arg("--mllvm=-faulty-kind=urem")
        .output()?;
    let seconds = measure(passlens("reduce").arg(&trace).arg("-o").arg(&small), Duration::MAX)?.seconds;
    let [before, after] =
        [module, small].map(|path| fs::read_to_string(path).map(|text| text.lines().count()));
    println!("\n{REDUCE}: {} lines to {} in {seconds:.1} s, {:.1}× opt", before?, after?, seconds / plain);
    Ok(())
}
