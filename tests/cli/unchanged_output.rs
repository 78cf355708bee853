//! A watched command writes the same bytes as an unwatched one: objects, IR, messages and remarks.

use std::collections::BTreeMap;
use std::fs;

use crate::support::{LLVMS, Outcome, Sandbox, plugin, source_path, target_folder, tool};

/// Debug info would name the folder of each run.
const SAME_FOLDER: &str = "-fdebug-compilation-dir=.";

/// Runs the command plainly and watched, each in a folder that starts with `inputs`. Returns the watched one's.
#[track_caller]
fn check(inputs: &[(&str, &str)], flags: &[&str], command: &[&str]) -> Sandbox {
    let [plain, watched] = [Sandbox::new(), Sandbox::new()];
    for (name, text) in inputs {
        plain.write(name, text);
        watched.write(name, text);
    }
    let expected = Outcome::of(plain.command(command[0]).args(&command[1..]));
    let got = watched.passlens(&[&["record", "-o", "t.passlens"], flags, &["--"], command].concat());
    assert_eq!((got.status, &got.stdout, &got.stderr), (expected.status, &expected.stdout, &expected.stderr));
    let (expected, got) = (files(&plain), files(&watched));
    assert_eq!(Vec::from_iter(got.keys()), Vec::from_iter(expected.keys()));
    let differing = Vec::from_iter(expected.keys().filter(|name| got[*name] != expected[*name]));
    assert!(differing.is_empty(), "{command:?} wrote other bytes to {differing:?}");
    assert!(!watched.passlens(&["steps", "t.passlens", "--last"]).ok().stdout.is_empty());
    watched
}

fn files(sandbox: &Sandbox) -> BTreeMap<String, Vec<u8>> {
    let names =
        sandbox.path(".").read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let contents = |name: String| {
        let bytes = fs::read(sandbox.path(&name)).unwrap();
        let mut lines = Vec::from_iter(bytes.split_inclusive(|&byte| byte == b'\n'));
        // Even unwatched, gvn orders a load's remarks by addresses, which differ from run to run.
        if name.ends_with(".yaml") {
            lines.sort();
        }
        (name, lines.concat())
    };
    names.filter(|name| name != "t.passlens").map(contents).collect()
}

fn check_lua(flag: &str) {
    let files = target_folder().join("sources/lua").read_dir().unwrap();
    let names = files.map(|entry| entry.unwrap().path().to_str().unwrap().to_owned());
    let sources = Vec::from_iter(names.filter(|name| name.ends_with(".c")));
    assert!(sources.len() > 30);
    let clang = [&tool("22", "clang"), "-O2", "-c", SAME_FOLDER, flag];
    check(&[], &[], &Vec::from_iter(clang.into_iter().chain(sources.iter().map(String::as_str))));
}

#[test]
fn all_of_lua_compiles_to_the_same_objects() {
    check_lua("-g0");
}

#[test]
fn all_of_lua_gives_the_same_remarks_files() {
    check_lua("-fsave-optimization-record");
}

#[test]
fn cxx_gives_the_same_object_messages_and_remarks_file() {
    let source = source_path("tests/inputs/varied.cpp");
    for llvm in LLVMS {
        let clang = [&tool(llvm, "clang"), "-O3", "-g", SAME_FOLDER, "-c", &source];
        for flag in ["-Rpass-analysis=.", "-Rpass=inline", "-fsave-optimization-record"] {
            check(&[], &["--codegen"], &[&clang[..], &[flag]].concat());
        }
    }
}

/// The early calls take `wide` over the threshold. An inliner that went on would then find the bonus for
/// each call through `each`, and inline it after all.
#[test]
fn the_inliner_stops_counting_where_it_would_unwatched() {
    let (early, late) = ("  note(x);\n".repeat(25), "  x = each(x);\n".repeat(10));
    let source = format!(
        "void note(int);\nstatic int next(int x) {{ return x + 1; }}\n\
         int wide(int (*each)(int), int x) {{\n{early}{late}  return x;\n}}\nint top(int x) {{ return wide(next, x) + 2; }}\n"
    );
    for llvm in LLVMS {
        let clang = [&tool(llvm, "clang"), "-O2", "-S", "m.c"];
        let sandbox = check(&[("m.c", &source)], &[], &clang);
        let missed =
            sandbox.passlens(&["remarks", "t.passlens", "--kind=missed", "--pass=inline"]).ok().stdout;
        assert!(missed.contains("'wide' not inlined into 'top'"), "{missed}");
        // The input is one on which asking for the remark does change the code.
        let asked = sandbox.llvm(llvm, "clang", &["-O2", "-S", "m.c", "-o-", "-Rpass-missed=inline"]).ok();
        assert_ne!(asked.stdout, sandbox.read("m.s"), "{llvm}");
    }
}

#[test]
fn a_loop_that_must_be_vectorised_gets_no_further_reasons() {
    let source = "int get(int);\nvoid f(int *a, int n) {\n#pragma clang loop vectorize(enable)\n  \
                  for (int i = 0; a[i] != n; i++)\n    a[i] = get(i);\n}\n";
    for llvm in LLVMS {
        check(&[("m.c", source)], &[], &[&tool(llvm, "clang"), "-O2", "-c", "m.c"]);
    }
}

#[test]
fn annotations_stay_out_of_the_ir() {
    let source = "__attribute__((annotate(\"hot\"))) int f(int x) { return x + 1; }\n";
    for llvm in LLVMS {
        check(&[("m.c", source)], &[], &[&tool(llvm, "clang"), "-O2", "-S", "-emit-llvm", "m.c"]);
    }
}

#[test]
fn a_link_gives_the_same_remarks_file() {
    let source =
        "void fill(int *);\nint entry(int at) {\n  int local[9];\n  fill(local);\n  return local[at];\n}\n";
    let link = [
        "-O2",
        "-flto",
        "-fuse-ld=lld",
        "-shared",
        "-nostdlib",
        SAME_FOLDER,
        "-fsave-optimization-record",
        "m.c",
    ];
    let sandbox = check(&[("m.c", source)], &["--codegen"], &[&[&*tool("22", "clang")], &link[..]].concat());
    assert!(files(&sandbox).keys().any(|name| name.ends_with("ld.yaml")));
}

#[test]
fn a_plugins_callback_writes_to_its_open_file_once() {
    let load = format!("-load-pass-plugin={}", plugin("22", "subtle"));
    let opt = [&tool("22", "opt"), &load, "-O2", "m.ll", "-o", "m.bc"];
    let sandbox = check(&[("m.ll", "define void @f() {\n  ret void\n}\n")], &[], &opt);
    assert_eq!(sandbox.read("callbacks.log"), "called\n");
}
