//! The watched command runs once, with its own arguments, and its other programs notice nothing.

use std::os::unix::process::CommandExt;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process_group};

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

#[test]
fn an_interrupt_ends_a_trial_run_too() {
    let build = Build::new();
    // Only the trial run has this flag.
    let hook = "#include <stdio.h>\n#include <string.h>\n#include <unistd.h>\n\
                __attribute__((constructor)) static void linger(int count, char **words) {\n\
                while (count--) if (strstr(words[count], \"passlens-locations\")) fclose(fopen(\"began\", \"w\")), sleep(1000);\n}\n";
    build.sandbox.write("hook.c", hook);
    build.shell("cc -shared -fPIC hook.c -o hook.so").ok();
    let arguments = ["record", "-o", "traces/", "--locations", "--", "sh", "-c", "clang -O2 -c b.c"];
    let mut command = build.sandbox.passlens_command(&arguments);
    command.envs(build.environment.clone()).env("LD_PRELOAD", build.sandbox.path("hook.so"));
    let mut passlens = command.process_group(0).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| build.sandbox.path("began").exists());
    kill_process_group(Pid::from_child(&passlens), Signal::TERM).unwrap();
    wait_until(|| build.sandbox.processes().is_empty());
    assert!(!passlens.wait().unwrap().success() && build.traces().is_empty());
}

#[test]
fn a_terminal_gets_the_compilers_colours_and_the_trace_its_words() {
    let build = Build::new().with("TERM", "xterm");
    build.sandbox.write("w.c", "int f(void) { int unused; return 0; }\n");
    for command in ["clang -Wall -c w.c", "env clang -Wall -c w.c"] {
        let line = format!("{} record -o t.json -- {command}", env!("CARGO_BIN_EXE_passlens"));
        let [plain, watched] =
            [command, &line].map(|line| build.run(&["script", "-qec", line, "/dev/null"]).ok().stdout);
        assert!(plain.contains("\x1b[") && watched.contains(&plain), "{watched}");
        let messages = build.read("t.json")["commands"][0]["messages"].to_string();
        assert!(messages.contains("w.c:1:19: warning: unused variable"), "{messages}");
    }
}
