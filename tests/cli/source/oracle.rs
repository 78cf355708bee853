//! Each line has the machine instructions that `llvm-symbolizer --inlines` gives it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::Value;

use super::LIBRARY_CALLS;
use crate::support::{Outcome, Sandbox, list, source_path, target_folder, tool};

type Counts = BTreeMap<(String, u64), u64>;

fn name_of(path: &Value) -> String {
    Path::new(path.as_str().unwrap()).file_name().unwrap_or_default().display().to_string()
}

/// Returns the names of the user's files too.
fn recorded(sandbox: &Sandbox, flags: &[&str], command: &[&str]) -> (Counts, BTreeSet<String>) {
    sandbox
        .passlens(
            &[&["record", "--codegen", "-o", "t.passlens"], flags, &["--"], command, &["-o", "x.o"]].concat(),
        )
        .ok();
    let answer = sandbox.passlens(&["source", "t.passlens", "--json"]).ok().json();
    let mut counts = Counts::new();
    for file in list(&answer["files"]) {
        let count = |line: &Value| {
            (
                (name_of(&file["path"]), line["line"].as_u64().unwrap()),
                line["machine_instructions"].as_u64().unwrap(),
            )
        };
        counts.extend(list(&file["lines"]).iter().map(count).filter(|(_, count)| *count > 0));
    }
    (counts, list(&answer["files"]).iter().map(|file| name_of(&file["path"])).collect())
}

/// A link gives each section's instructions addresses of their own.
fn symbolised(sandbox: &Sandbox, files: &BTreeSet<String>) -> Counts {
    sandbox.llvm("22", "ld.lld", &["-shared", "--noinhibit-exec", "x.o", "-o", "x.so"]).ok();
    let listing =
        sandbox.llvm("22", "llvm-objdump", &["-d", "-j", ".text", "--no-show-raw-insn", "x.so"]).ok().stdout;
    let is_padding = |text: &str| {
        text.split_whitespace().take(2).any(|word| word.starts_with("nop") || word == "int3")
            || text.trim() == "lock"
    };
    let code = listing
        .lines()
        .filter_map(|line| line.strip_prefix(' ')?.split_once(':'))
        .filter(|(_, text)| !is_padding(text));
    sandbox
        .write("addresses", code.map(|(address, _)| format!("0x{}\n", address.trim())).collect::<String>());
    let mut symbolizer = sandbox.command(&tool("22", "llvm-symbolizer"));
    symbolizer
        .args(["--inlines", "--output-style=JSON", "--obj=x.so"])
        .stdin(std::fs::File::open(sandbox.path("addresses")).unwrap());
    let mut counts = Counts::new();
    for instruction in Outcome::of(&mut symbolizer).ok().json_lines() {
        let chain = list(&instruction["Symbol"])
            .iter()
            .map(|frame| (name_of(&frame["FileName"]), frame["Line"].as_u64().unwrap()));
        for line in
            BTreeSet::from_iter(chain).into_iter().filter(|(file, line)| *line > 0 && files.contains(file))
        {
            *counts.entry(line).or_default() += 1;
        }
    }
    counts
}

/// Returns how often an instruction counted for a line.
#[track_caller]
fn check(sandbox: &Sandbox, command: &[&str]) -> u64 {
    let (ours, files) = recorded(sandbox, &[], command);
    let theirs = symbolised(sandbox, &files);
    let differing = BTreeSet::from_iter(
        ours.keys().chain(theirs.keys()).filter(|line| ours.get(line) != theirs.get(line)),
    );
    let shown = Vec::from_iter(differing.iter().take(9).map(|line| (line, ours.get(line), theirs.get(line))));
    assert!(differing.is_empty(), "{command:?}: {shown:?}");
    ours.values().sum()
}

fn check_lua(llvm: &str, is_chosen: impl Fn(&str) -> bool) -> u64 {
    let (sandbox, clang) = (Sandbox::new(), tool(llvm, "clang"));
    let paths = target_folder()
        .join("sources/lua")
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path().display().to_string());
    let chosen = paths.filter(|path| path.ends_with(".c") && is_chosen(path));
    chosen.map(|path| check(&sandbox, &[&clang, "-O2", "-g", "-fPIC", "-c", &path])).sum()
}

#[test]
fn lua() {
    assert!(check_lua("22", |path| path.ends_with("/lcode.c")) > 5000);
    for llvm in ["19", "14"] {
        assert!(check_lua(llvm, |path| path.ends_with("/lstring.c")) > 300);
    }
}

#[test]
#[ignore = "it takes minutes; `./dev test all_of_lua -- --ignored` runs it"]
fn all_of_lua() {
    println!("{} counts", check_lua("22", |_| true));
}

#[test]
fn cpp_with_and_without_debug_info() {
    let (sandbox, clang) = (Sandbox::new(), tool("22", "clang"));
    assert!(
        check(
            &sandbox,
            &[
                &clang,
                "-O2",
                "-g",
                "-fPIC",
                "-std=c++17",
                "-w",
                "-c",
                &source_path("tests/inputs/varied.cpp")
            ]
        ) > 100
    );
    sandbox.write("v.cpp", LIBRARY_CALLS);
    let command = [&clang, "-O2", "-fPIC", "-c", "v.cpp"];
    check(&sandbox, &[&command[..], &["-gline-tables-only"]].concat());
    let with_table = recorded(&sandbox, &[], &[&command[..], &["-gline-tables-only"]].concat());
    assert_eq!(recorded(&sandbox, &["--locations"], &command), with_table);
}

#[test]
fn rust() {
    let sandbox = Sandbox::new();
    let text = "fn weight(x: u32) -> u32 {\n    x / 3 + 1\n}\npub fn total(v: &[u32], k: &[usize]) -> Vec<u32> {\n    k.iter()\n        \
                .map(|&i| weight(v[i]))\n        .filter(|w| w % 2 == 0)\n        .collect()\n}\n";
    sandbox.write("r.rs", text);
    assert!(check(&sandbox, &["rustc", "-O", "-g", "--crate-type=lib", "--emit=obj", "r.rs"]) > 50);
}
