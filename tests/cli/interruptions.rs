//! Signals, full disks and closed pipes cost no older file, and leave nothing behind.

use std::fs;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use crate::support::{Outcome, Sandbox, plugin, tool, wait_until};

const PASSLENS: &str = env!("CARGO_BIN_EXE_passlens");
const OLDER: &str = include_str!("../fixtures/v1.json");
const QUICK: [&str; 6] = ["record", "loops.ll", "--llvm=22", "-O0", "-o", "t.json"];

/// `t.json` stands for an older trace, and `tmp` is for TMPDIR.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("t.json", OLDER);
    sandbox.write("a.c", "int dot(int x) { return x; }\n");
    fs::create_dir(sandbox.path("tmp")).unwrap();
    sandbox
}

/// Calls `stop` once the command hangs, and waits until all that it started has ended.
fn interrupt(sandbox: &Sandbox, command: &mut Command, stop: impl FnOnce(Pid)) -> ExitStatus {
    command.env("TMPDIR", sandbox.path("tmp")).process_group(0);
    let mut passlens = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| fs::remove_file(sandbox.path("hanging")).is_ok());
    stop(Pid::from_child(&passlens));
    let status = passlens.wait().unwrap();
    wait_until(|| sandbox.processes().is_empty());
    status
}

#[track_caller]
fn assert_unharmed(sandbox: &Sandbox) {
    assert!(sandbox.read("t.json") == OLDER);
    assert_eq!(sandbox.path("tmp").read_dir().unwrap().count(), 0);
    let mut names = sandbox.path("").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(names.find(|name| name.as_encoded_bytes().starts_with(b".")), None);
}

#[track_caller]
fn assert_hang_was_saved(sandbox: &Sandbox) {
    let last = sandbox.passlens(&["steps", "t.partial.json", "--last", "--json"]).ok().json();
    assert_eq!(last["class"], "MeddlePass");
    fs::remove_file(sandbox.path("t.partial.json")).unwrap();
}

#[test]
fn a_signal_stops_opt_and_saves_the_steps_beside_an_older_trace() {
    let sandbox = sandbox();
    let hang = ["--load-pass-plugin", &plugin("22", "meddle"), "--mllvm=-meddle=hang"];
    for signal in [Signal::INT, Signal::TERM] {
        let mut command = sandbox.passlens_command(&QUICK);
        let status =
            interrupt(&sandbox, command.args(hang), |passlens| kill_process(passlens, signal).unwrap());
        assert_eq!(status.code(), Some(2));
        assert_hang_was_saved(&sandbox);
        assert_unharmed(&sandbox);
    }
}

#[test]
fn sigkill_ends_children_and_theirs_and_the_next_run_clears_up() {
    let sandbox = sandbox();
    let script = ": >hanging; sleep 1000; : {}";
    let mut recording = sandbox.passlens_command(&QUICK);
    recording.args(["--load-pass-plugin", &plugin("22", "meddle"), "--mllvm=-meddle=hang"]);
    let mut building = sandbox.passlens_command(&QUICK);
    building.env("XDG_CACHE_HOME", sandbox.path("cache")).env("CXX", format!("sh -c '{script}'"));
    let bisecting =
        sandbox.passlens_command(&["bisect", "loops.ll", "--llvm=22", "-O0", "--", "sh", "-c", script]);
    for mut command in [recording, building, bisecting] {
        interrupt(&sandbox, &mut command, |passlens| kill_process(passlens, Signal::KILL).unwrap());
        assert!(sandbox.path("tmp").read_dir().unwrap().count() > 0);
    }
    sandbox.write(".passlens-draft-Ab12Cd", "what a kill leaves of a trace");
    Outcome::of(sandbox.passlens_command(&QUICK[..5]).arg("next.json").env("TMPDIR", sandbox.path("tmp")))
        .ok();
    assert_unharmed(&sandbox);
}

#[test]
fn signals_reach_a_wrapped_command_and_end_passlens_as_they_end_it() {
    let sandbox = sandbox();
    let load = format!("-load-pass-plugin={}", plugin("22", "meddle"));
    let opt = [&tool("22", "opt"), &load, "-meddle=hang", "-O0", "loops.ll", "-o", "out.bc"];
    // A terminal's Ctrl-C goes to the whole group.
    let to_group: fn(Pid, Signal) -> _ = kill_process_group;
    for (send, signal) in [(to_group, Signal::INT), (kill_process, Signal::TERM), (kill_process, Signal::HUP)]
    {
        let mut command = sandbox.command("env");
        command.args(["--default-signal", PASSLENS, "record", "-o", "t.json", "--"]).args(opt);
        let status = interrupt(&sandbox, &mut command, |passlens| send(passlens, signal).unwrap());
        assert_eq!(status.signal(), Some(signal.as_raw()));
        assert!(!sandbox.path("out.bc").exists(), "opt had no chance to remove its output");
        assert_hang_was_saved(&sandbox);
        assert_unharmed(&sandbox);
    }
}

#[test]
fn a_hangup_under_nohup_cancels_nothing() {
    let sandbox = sandbox();
    let test = ["sh", "-c", "kill -HUP $PPID; sleep 0.1; : {}"];
    let bisect = [PASSLENS, "bisect", "loops.ll", "--llvm=22", "-O0", "--"];
    assert!(Outcome::of(sandbox.command("nohup").args(bisect).args(test)).ok().stdout.contains("passes"));
}

/// As on a disk with room for files of so many KiB.
fn with_room(sandbox: &Sandbox, kib: u32, arguments: &[&str]) -> Outcome {
    let script = format!("ulimit -f {kib}; exec \"$0\" \"$@\"");
    Outcome::of(sandbox.command("bash").args(["-c", &script, PASSLENS]).args(arguments).env("TMPDIR", "tmp"))
}

#[test]
fn a_full_disk_is_named_and_costs_no_older_file() {
    let sandbox = sandbox();
    sandbox.passlens(&[&QUICK[..5], &["whole.passlens"]].concat()).ok();
    with_room(&sandbox, 1, &["export", "whole.passlens", "-o", "t.json"]).refuses(&["cannot write t.json"]);
    // A cache that has the versions would answer.
    let uncached = ["-c", "ulimit -f 0; XDG_CACHE_HOME=$PWD/empty exec \"$0\" toolchains", PASSLENS];
    Outcome::of(sandbox.command("bash").args(uncached).env("TMPDIR", "tmp")).refuses(&["temporary folder"]);
    for kib in [0, 100] {
        with_room(&sandbox, kib, &QUICK).refuses(&["temporary folder", "TMPDIR"]);
    }
    sandbox
        .passlens(&["export", "whole.passlens", "--format=chrome", "-o", "whole.passlens"])
        .refuses(&["input"]);
    assert_unharmed(&sandbox);
}

#[test]
fn a_wrapped_command_keeps_its_result_when_the_trace_cannot_be_written() {
    let (sandbox, clang) = (sandbox(), tool("22", "clang"));
    sandbox.llvm("22", "clang", &["-c", "a.c", "-o", "plain.o"]).ok();
    let wrap = |trace, source| ["record", "-o", trace, "--", &clang, "-c", source];
    for (trace, kib, cause) in [
        ("missing/t.json", 9999, "no folder missing"),
        ("a.c/traces/", 9999, "cannot make the folder"),
        ("/dev/full", 9999, "No space left"),
        ("t.json", 100, "temporary folder"),
    ] {
        let outcome = with_room(&sandbox, kib, &wrap(trace, "a.c")).ok();
        assert!(
            outcome.stderr.contains("nothing was recorded") && outcome.stderr.contains(cause),
            "{outcome:?}"
        );
        assert!(fs::read(sandbox.path("a.o")).unwrap() == fs::read(sandbox.path("plain.o")).unwrap());
        fs::remove_file(sandbox.path("a.o")).unwrap();
    }
    sandbox.write("bad.c", "int f( {");
    sandbox.passlens(&wrap("/dev/full", "bad.c")).exits(1);
    assert_unharmed(&sandbox);
}

#[test]
fn a_closed_standard_output_is_no_error_and_hides_no_failure() {
    let sandbox = sandbox();
    sandbox.write("bad.c", "#error no");
    let closed = |arguments: &[&str]| {
        let (_, writer) = std::io::pipe().unwrap();
        Outcome::of(sandbox.passlens_command(arguments).stdout(writer))
    };
    let export = ["export", "t.json", "--format=json", "-o", "/dev/stdout"];
    for arguments in
        [&QUICK[..], &["steps", "t.json"], &export, &["schema"], &["completions", "zsh"], &["--help"]]
    {
        assert_eq!(closed(arguments).ok().stderr, "");
    }
    closed(&["record", "-o", "t.json", "--json", "--", &tool("22", "clang"), "-c", "bad.c"]).exits(1);
}
