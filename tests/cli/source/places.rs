//! The text that a trace shows is the text that was compiled.

use crate::support::{Outcome, Sandbox};

const NEXT: &str = "int next(int v) {\n  return v + 1; // one more\n}\n";

/// `script` has `record` for recording a compile, and runs in a folder with `src/a.c`. Returns the text of a line of it.
fn line_after(script: &str, line: u32) -> String {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("src")).unwrap();
    sandbox.write("src/a.c", NEXT);
    let passlens = env!("CARGO_BIN_EXE_passlens");
    let start = format!(
        "top=$PWD; record() {{ {passlens} record -o $top/t.passlens --locations -- clang-22 -O2 -c \"$@\"; }}"
    );
    Outcome::of(sandbox.command("bash").args(["-ec", &format!("{start}\n{script}")])).ok();
    let answer = sandbox.passlens(&["why", "t.passlens", &format!("a.c:{line}"), "--json"]).ok().json();
    assert!(answer["instructions"].as_u64() > Some(0), "{script}: {answer}");
    answer["text"].as_str().unwrap_or_default().trim().into()
}

#[test]
fn a_file_is_found_under_any_name_that_its_compiler_gives_it() {
    for script in [
        "record -g -ffile-prefix-map=$PWD=/usr/src/pkg src/a.c",
        "record -g -ffile-prefix-map=$PWD=/usr/lib/pkg src/a.c",
        "mkdir build; cd build; record -fdebug-prefix-map=$top=. $top/src/a.c",
        "record -g -fdebug-compilation-dir=/nowhere src/a.c",
        "mkdir -p build home/src; ln -s ../build home/build; seq 9 >home/src/a.c; cd home/build; record ../src/a.c",
        "seq 9 >a.c; record -ffile-prefix-map=src=. src/a.c",
        "seq 9 >a.c; record -gdwarf-4 -ffile-prefix-map=src/= src/a.c",
        "mv src/a.c .; seq 9 >src/a.c; record -gdwarf-4 -ffile-prefix-map=src=. a.c",
        "record -g -isystem src src/a.c",
        "mkdir registry; mv src registry; record -g registry/src/a.c",
        "clang-22 -E src/a.c -o a.i; record -g a.i",
    ] {
        assert_eq!(line_after(script, 2), "return v + 1; // one more", "{script}");
    }
}

#[test]
fn a_lone_carriage_return_ends_a_line() {
    assert_eq!(
        line_after("sed -i '1i /* one\\rtwo */' src/a.c; record src/a.c", 4),
        "return v + 1; // one more"
    );
}

#[test]
fn a_preprocessed_file_shows_its_own_lines_once_its_source_has_changed_or_gone() {
    for change in ["sed -i s/1/2/ src/a.c", "sed -i '1i // new' src/a.c", "rm src/a.c"] {
        assert_eq!(
            line_after(&format!("clang-22 -E src/a.c -o a.i; {change}; record -g a.i"), 2),
            "return v + 1;"
        );
    }
}

#[test]
fn a_file_that_is_newer_than_its_bitcode_is_not_shown() {
    let script = "clang-22 -gdwarf-4 -O2 -c -emit-llvm src/a.c; touch -d '1 hour ago' a.bc; seq 9 >src/a.c; record a.bc";
    assert_eq!(line_after(script, 2), "");
}
