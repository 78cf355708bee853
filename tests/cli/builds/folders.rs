//! A folder of traces is the build as it is now.

use serde_json::Value;

use super::{Build, codes};
use crate::support::{field, list};

fn record(build: &Build, script: &str) {
    build.run(&[env!("CARGO_BIN_EXE_passlens"), "record", "-o", "traces/", "--", "sh", "-ec", script]).ok();
}

/// The functions that answers know, and how many traces they leave out.
#[track_caller]
fn assert_has(build: &Build, functions: &[&str], outdated: usize) {
    let table = build.passlens("functions traces --json").ok().json();
    let mut names = field(list(&table["functions"]), "demangled");
    names.sort();
    let summary = build.passlens("explain traces --json").ok().json();
    let left_out: Vec<&Value> =
        list(&summary["traces"]).iter().filter(|it| it["kind"] == "outdated").collect();
    assert_eq!((&names[..], left_out.len()), (functions, outdated), "{summary}");
    assert_eq!(codes(&summary).contains(&"trace-outdated"), outdated > 0);
    for trace in left_out {
        let file = trace["file"].as_str().unwrap();
        assert!(table["not_covered"].to_string().contains(file), "{table}");
        let alone = build.passlens(&format!("explain traces/{file} --json")).ok().json();
        assert!(codes(&alone).contains(&"trace-outdated"));
    }
}

fn with_functions(names: &[&str]) -> Build {
    let build = Build::new();
    for name in names {
        build.sandbox.write(&format!("{name}.c"), format!("int {name}(int v) {{ return v + 1; }}\n"));
    }
    build
}

#[test]
fn a_trace_whose_source_has_changed_or_gone_is_left_out_until_it_is_back() {
    let build = with_functions(&["p", "q"]);
    let header = "static inline int less(int v) { return v - 1; }\n";
    build.sandbox.write("h.h", header);
    build.sandbox.write("r.c", "#include \"h.h\"\nint r(int v) { return less(v); }\n");
    record(&build, "clang -O2 -c p.c; clang -O2 -c q.c; clang -O2 -g -c r.c");
    build.shell("mv p.c p.old && touch q.c && sed -i '1i // new' h.h").ok();
    // Opening reads no source.
    assert_has(&build, &["less", "p", "q", "r"], 0);
    record(&build, "true");
    assert_has(&build, &["q"], 2);
    build.sandbox.write("h.h", header);
    build.shell("mv p.old p.c").ok();
    build.passlens("record -o traces/ -- clang -O2 -c q.c").ok();
    assert_has(&build, &["less", "p", "q", "r"], 0);
    assert_eq!(build.traces().len(), 3);
}

#[test]
fn compiles_with_one_temporary_output_keep_their_traces_but_a_new_source_of_an_output_replaces_the_old() {
    let build = with_functions(&["p", "q", "r"]);
    for verb in ["mv", "cp"] {
        record(&build, &format!("for f in p q; do clang -O2 -c $f.c -o tmp.o; {verb} tmp.o $f.o; done"));
        assert_has(&build, &["p", "q"], 0);
    }
    record(&build, "clang -O2 -c r.c -o tmp.o");
    assert_has(&build, &["r"], 2);
}

#[test]
fn a_generated_source_is_part_of_the_build_and_a_test_of_the_compiler_is_not() {
    let build = with_functions(&["conftest"]);
    let project = "cmake_minimum_required(VERSION 3.16)\nproject(p C)\ninclude(CheckIncludeFile)\n\
                   check_include_file(stdio.h HAS)\nadd_library(b b.c)\n";
    build.sandbox.write("CMakeLists.txt", project);
    let generate = "for f in x y; do echo \"int $f(void) { return 1; }\" >gen.c; clang -O2 -c gen.c; mv gen.o $f.o; done";
    record(
        &build,
        &format!(
            "cmake -B built -DCMAKE_C_COMPILER=clang; make -C built; clang -c conftest.c; {generate}; rm gen.c"
        ),
    );
    record(&build, "true");
    assert_has(&build, &["twice", "x", "y"], 0);
}

#[test]
fn a_launcher_keeps_the_trace_of_a_source_that_make_generates_and_removes() {
    let build = Build::new();
    let rules = "app: gen.o a.o\n\tclang $^ -o $@\n%.o: %.c\n\t$(CC) -O2 -c $<\ngen.c: b.c\n\tsleep 0.1; cp $< $@\n.INTERMEDIATE: gen.c\n";
    build.sandbox.write("Makefile", rules);
    let launcher = format!("CC={} record -o traces/ -- clang", env!("CARGO_BIN_EXE_passlens"));
    build.run(&["make", &launcher]).ok();
    assert!(!build.sandbox.path("gen.c").exists());
    build.run(&["make", "-W", "a.c", &launcher]).ok();
    assert_has(&build, &["main", "twice"], 0);
}

#[test]
fn a_build_may_make_and_delete_the_folder_around_its_traces() {
    let build = with_functions(&["p", "q"]);
    let wait = "until ls traces/*.passlens; do sleep 0.05; done; sleep 0.2";
    record(&build, &format!("mkdir traces; clang -O2 -c p.c; {wait}; rm -r traces; clang -O2 -c q.c"));
    assert_has(&build, &["p", "q"], 0);
}

#[test]
fn a_newer_build_of_a_crate_replaces_its_trace() {
    let build = Build::new();
    build.shell("cargo new -q --vcs none --lib k && echo '[workspace]' >>k/Cargo.toml").ok();
    build.sandbox.write("k/src/lib.rs", "#[inline(never)]\npub fn at(a: &[u32]) -> u32 { a[1] }\n");
    record(&build, "cd k; cargo build --release");
    record(&build, "cd k; sed -i s/0.1.0/0.1.1/ Cargo.toml; cargo build --release");
    assert_has(&build, &["k::at"], 1);
}

#[test]
fn a_link_is_outdated_once_an_object_of_it_is_made_anew_but_not_once_it_is_removed() {
    let build = with_functions(&["p"]);
    build.sandbox.write("q.c", "__attribute__((visibility(\"hidden\"))) int q(void) { return 1; }\n");
    record(
        &build,
        "clang -O2 -fPIC -flto=thin -c p.c q.c; clang -flto=thin -fuse-ld=lld -shared p.o q.o -o p.so",
    );
    record(&build, "rm p.o");
    assert_has(&build, &["p", "q"], 0);
    assert!(!build.passlens("functions traces --json").ok().json().to_string().contains("No recorded link"));
    record(&build, "clang -O2 -fPIC -c p.c q.c; clang -shared p.o q.o -o p.so");
    assert_has(&build, &["p", "q"], 1);
}

#[test]
fn a_compile_replaces_the_same_files_in_a_build_folder_that_is_gone() {
    let build = with_functions(&["p"]);
    for folder in ["debug", "release"] {
        build.shell(&format!("rm -rf debug; mkdir {folder}")).ok();
        build.passlens(&format!("record -o traces/ -- clang -O2 -c p.c -o {folder}/p.o")).ok();
    }
    assert_has(&build, &["p"], 1);
}
