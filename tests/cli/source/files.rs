//! The source files that a trace holds.

use std::fs;

use serde_json::Value;

use super::{STORY, record, why};
use crate::support::{Sandbox, field, list};

fn listing(sandbox: &Sandbox) -> String {
    sandbox.passlens(&["source", "t.passlens"]).ok().stdout
}

fn sources(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.passlens(&["export", "t.passlens", "-o", "t.json"]).ok();
    list(&serde_json::from_str::<Value>(&sandbox.read("t.json")).unwrap()["sources"]).to_vec()
}

#[test]
fn a_trace_shows_the_source_as_it_was_however_that_was_saved() {
    let sandbox = Sandbox::new();
    record(&sandbox, "s.c", STORY, &[]);
    let clean = listing(&sandbox);
    record(&sandbox, "s.c", &format!("\u{feff}{}", STORY.replace('\n', "\r\n")), &[]);
    sandbox.write("s.c", "// another file\n");
    assert_eq!(listing(&sandbox), clean);
    sources(&sandbox);
    assert_eq!(sandbox.passlens(&["source", "t.json"]).ok().stdout, clean);

    record(&sandbox, "é b.c", "int f(int x) { return x + 1; } // \u{1b}[2J\n", &[]);
    assert!(listing(&sandbox).contains("// \\1B[2J"));
    assert_eq!(why(&sandbox, "é b.c:1")["instructions"], 2);
    record(&sandbox, "s.c", STORY, &["--no-source"]);
    let bare = listing(&sandbox);
    assert!(
        !bare.contains("out[n]") && bare.contains("with --no-source") && bare.contains("vectorized"),
        "{bare}"
    );
    assert_eq!(field(&sources(&sandbox), "contents"), [""]);
}

#[test]
fn only_the_users_headers_are_held() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("vendor")).unwrap();
    sandbox.write("vendor/lib.h", "static inline int lib(int x) { return x * 5; }\n");
    sandbox.write("limit.h", "#define LIMIT 9\n");
    let text = "#include <stdlib.h>\n#include <lib.h>\n#include \"limit.h\"\nint f(int x) { return lib(x) + LIMIT; }\n";
    record(&sandbox, "a.c", text, &["--cflag=-isystem", "--cflag=vendor"]);
    let held = sources(&sandbox);
    assert_eq!(
        Vec::from_iter(field(&held, "path").iter().map(|path| path.rsplit('/').next().unwrap())),
        ["a.c", "limit.h"]
    );
    assert_eq!(why(&sandbox, "a.c:4")["instructions"], 3);
}

#[test]
fn a_file_that_is_missing_changed_or_no_source_is_said_to_be_so() {
    let sandbox = Sandbox::new();
    sandbox.write("s.c", STORY);
    let state_after = |flag: &str, change: &dyn Fn()| {
        sandbox.write("s.c", STORY);
        sandbox
            .llvm("22", "clang", &["-O2", flag, "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "s.c"])
            .ok();
        change();
        sandbox.passlens(&["record", "s.ll", "--llvm=22", "-o", "t.passlens"]).ok();
        listing(&sandbox)
    };
    assert!(state_after("-g", &|| {}).contains("int unused"));
    assert!(state_after("-g", &|| sandbox.write("s.c", "\n")).contains("had changed since it was compiled"));
    assert!(state_after("-g", &|| fs::remove_file(sandbox.path("s.c")).unwrap()).contains("was missing"));
    let name_secret = || {
        sandbox.write("secret", "password\n".repeat(20));
        sandbox.write("s.ll", sandbox.read("s.ll").replace("filename: \"s.c\"", "filename: \"secret\""));
    };
    let answer = state_after("-gdwarf-4", &name_secret);
    assert!(answer.contains("not that of source code") && !answer.contains("password"), "{answer}");
}
