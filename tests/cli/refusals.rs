//! Bad input and missing tools get a reason, and exit status 2.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::{LLVMS, Outcome, Sandbox, field, list, lua_parser, plugin, tool};

fn record(sandbox: &Sandbox, llvm: &str, flags: &[&str]) -> Outcome {
    sandbox.passlens(&[&["record", "--llvm", llvm, "-o", "t.json"], flags].concat())
}

#[test]
fn invalid_ir_gets_llvms_message_and_costs_no_older_trace() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.ll", "\u{feff}define i32 @f() {\n  ret i32 %missing\n}\n");
    sandbox.write("unsound.ll", "define i32 @f() {\n  %x = add i32 %x, 1\n  ret i32 %x\n}\n");
    let older = include_str!("../fixtures/v1.json");
    sandbox.write("t.json", older);
    for llvm in LLVMS {
        record(&sandbox, llvm, &["bad.ll"])
            .refuses(&["\nbad.ll:2:11: error: use of undefined value '%missing'"]);
        record(&sandbox, llvm, &["unsound.ll"])
            .refuses(&["not valid IR", "Only PHI nodes may reference their own value"]);
        sandbox
            .passlens(&["pipeline", "bad.ll", "--llvm", llvm, "--target=hexagon"])
            .refuses(&["bad.ll:2:11"]);
    }
    record(&sandbox, "22", &["absent.ll"]).refuses(&["absent.ll", "No such file"]);
    sandbox.passlens(&["record", "loops.ll", "-o", "./loops.ll"]).refuses(&["is an input"]);
    sandbox.passlens(&["record", "loops.ll", "-o", "absent/t.json"]).refuses(&["no folder absent"]);
    assert!(sandbox.read("t.json") == older);
}

#[test]
fn ir_that_is_too_new_says_so() {
    let sandbox = Sandbox::new();
    lua_parser(&sandbox, "22");
    sandbox.llvm("22", "llvm-as", &["lparser.ll"]).ok();
    for (llvm, file) in
        [("14", "lparser.ll"), ("14", "lparser.bc"), ("19", "lparser.ll"), ("19", "lparser.bc")]
    {
        record(&sandbox, llvm, &[file]).refuses(&["too new", "--llvm 22"]);
        let mut alone = sandbox.passlens_command(&["record", file, "-o", "t.json"]);
        Outcome::of(alone.env("PASSLENS_LLVM_PATH", format!("/usr/lib/llvm-{llvm}")))
            .refuses(&["LLVM 22", "too new"]);
    }
}

#[test]
fn bad_pipeline_text_gets_a_suggestion() {
    let sandbox = Sandbox::new();
    for llvm in LLVMS {
        for command in [&["record", "-o", "t.json"][..], &["pipeline"]] {
            let run = |flag| sandbox.passlens(&[command, &["loops.ll", "--llvm", llvm, flag]].concat());
            run("--passes=sroa,instcombin").refuses(&["'instcombin'", "Did you mean 'instcombine'"]);
            run("--passes-ep-peephole=instcombin").refuses(&["'instcombin'", "Did you mean 'instcombine'"]);
        }
        record(&sandbox, llvm, &["loops.ll", "--passes-ep-peephole=globaldce"])
            .refuses(&["'globaldce' is a module pass"]);
        record(&sandbox, llvm, &["loops.ll", "--passes-ep-peephol=dce"])
            .refuses(&["Did you mean 'peephole'"]);
        record(&sandbox, llvm, &["loops.ll", "--passes=function(sroa"]).refuses(&["not valid"]);
        let own = [
            "loops.ll",
            "--load-pass-plugin",
            &plugin(llvm, "tally"),
            "--passes-ep-loop-optimizer-end=tally",
        ];
        record(&sandbox, llvm, &own).refuses(&["'tally' is a function pass"]);
        record(&sandbox, llvm, &[&own[..3], &["--passes-ep-peephole=taly"]].concat())
            .refuses(&["Did you mean 'tally'"]);
    }
    assert!(!sandbox.path("t.json").exists());
}

#[test]
fn bad_targets_and_options_are_named() {
    let sandbox = Sandbox::new();
    for llvm in LLVMS {
        record(&sandbox, llvm, &["loops.ll", "--target=riscv46"])
            .refuses(&["no target", "did you mean 'riscv64'"]);
        sandbox
            .passlens(&["pipeline", "--llvm", llvm, "--target=x86-64"])
            .refuses(&["did you mean 'x86_64'"]);
    }
    record(&sandbox, "22", &["loops.ll", "-opt-bisect-limit=3"]).refuses(&["--mllvm=-opt-bisect-limit"]);
    record(&sandbox, "22", &["loops.ll", "--mllvm=-inline-treshold=3"]).refuses(&["inline-threshold"]);
    record(&sandbox, "13", &["loops.ll"]).refuses(&["LLVM 13 was not found", "22."]);
    sandbox.passlens(&["recrod"]).refuses(&["did you mean 'record'"]);
}

#[test]
fn toolchains_are_found_and_what_they_lack_is_named() {
    let sandbox = Sandbox::new();
    let report = sandbox.passlens(&["toolchains", "--json"]).ok().json();
    for llvm in LLVMS {
        let version = sandbox.llvm(llvm, "llvm-config", &["--version"]).ok().stdout;
        assert!(field(list(&report["toolchains"]), "version").contains(&version.trim()));
    }

    // An installation with programs and no headers.
    fs::create_dir_all(sandbox.path("bare/bin")).unwrap();
    sandbox.write("bare/bin/opt", format!("#!/bin/sh\nexec {} \"$@\"\n", tool("19", "opt")));
    fs::set_permissions(sandbox.path("bare/bin/opt"), PermissionsExt::from_mode(0o755)).unwrap();
    let run = |search: &str, arguments: &[&str]| {
        let mut command = sandbox.passlens_command(arguments);
        Outcome::of(
            command
                .env("PASSLENS_LLVM_PATH", search)
                .env("XDG_CACHE_HOME", sandbox.path("cache"))
                .env("CXX", "")
                .env("PATH", "/nowhere"),
        )
    };
    assert!(run("bare", &["toolchains"]).ok().stdout.contains("install llvm-19-dev"));
    run("", &["pipeline", "--llvm", "bare"]).refuses(&["no headers", "llvm-19-dev"]);
    run("", &["pipeline"]).refuses(&["no LLVM was found", "apt install"]);
    let mut without_compiler = sandbox.passlens_command(&["pipeline"]);
    Outcome::of(without_compiler.env("XDG_CACHE_HOME", sandbox.path("cache")).env("CXX", "no-such-c++"))
        .refuses(&["no-such-c++", "g++"]);
}
