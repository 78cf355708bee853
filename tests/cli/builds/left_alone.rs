//! The watched command runs once, with its own arguments, and its other programs notice nothing.

use std::process::Stdio;

use super::{Build, codes, phases};
use crate::support::wait_until;

/// The second stands for a host with LLVM linked in.
fn both_ways() -> [Build; 2] {
    [Build::new(), Build::new().with("PASSLENS_NO_PRELOAD", "1")]
}

#[test]
fn a_source_from_a_pipe_is_read_once() {
    for build in both_ways() {
        let passlens = env!("CARGO_BIN_EXE_passlens");
        build
            .shell(&format!("cat b.c | {passlens} record -o t.json -- clang -O2 -xc -c - -o watched.o"))
            .ok();
        build.shell("cat b.c | clang -O2 -xc -c - -o plain.o && cmp plain.o watched.o").ok();
        assert_eq!(phases(&build.read("t.json")), ["compile"]);
    }
}

#[test]
fn a_response_file_may_end_its_options() {
    for build in both_ways() {
        build.sandbox.write("arguments", "-O2 -c -o out/b.o -- b.c");
        assert_eq!(phases(&build.trace("", "clang @arguments")), ["compile"]);
    }
}

#[test]
fn side_files_name_only_the_users_arguments() {
    let command =
        "clang -O2 -g -grecord-command-line -frecord-command-line -MD -MJ out/b.json -c b.c -o out/b.o";
    assert_eq!(codes(&Build::new().trace("", command)), [""; 0]);
}

#[test]
fn a_program_with_the_address_sanitizer_runs_below_the_build() {
    let build = Build::new();
    build.sandbox.write(
        "build.sh",
        "gcc -fsanitize=address a.c b.c -o checked\n./checked\nclang -O2 -c b.c -o out/b.o",
    );
    assert_eq!(phases(&build.trace("", "sh -e build.sh")), ["compile"]);
}

#[test]
fn a_helper_that_holds_standard_error_is_not_waited_for() {
    let build = Build::new();
    build.sandbox.write("build.sh", "mkfifo gate\ncat gate >/dev/null &\nclang -O2 -c b.c");
    let mut passlens = build.sandbox.passlens_command(&["record", "-o", "t.json", "--", "sh", "build.sh"]);
    assert!(passlens.envs(build.environment.clone()).stderr(Stdio::null()).status().unwrap().success());
    assert!(build.sandbox.processes().iter().any(|line| line.starts_with("cat")));
    build.sandbox.write("gate", "");
}

#[test]
fn everything_ends_on_a_timeout_or_a_kill() {
    for timeout in ["1", "1000"] {
        let build = Build::new();
        build.sandbox.write("build.sh", "setsid sleep 1001 &\nsleep 1002");
        let arguments = ["record", "-o", "traces/", "--timeout", timeout, "--", "sh", "build.sh"];
        let mut passlens = build.sandbox.passlens_command(&arguments).stderr(Stdio::null()).spawn().unwrap();
        let sleepers = || build.sandbox.processes().iter().filter(|line| line.starts_with("sleep")).count();
        if timeout != "1" {
            wait_until(|| sleepers() == 2);
            passlens.kill().unwrap();
        }
        assert!(!passlens.wait().unwrap().success());
        wait_until(|| sleepers() == 0);
    }
}
