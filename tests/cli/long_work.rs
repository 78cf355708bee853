//! Work on several cores, and its progress bar.

use std::fs;
use std::process::Stdio;

use serde_json::Value;

use crate::support::{Outcome, Sandbox, field, list, plugin, riscv_pair, tool, wait_until};

const PASSLENS: &str = env!("CARGO_BIN_EXE_passlens");

#[test]
fn the_pre_links_of_one_link_run_at_once() {
    let sandbox = Sandbox::new();
    fs::copy(sandbox.path("loops.ll"), sandbox.path("more.ll")).unwrap();
    let mut command =
        sandbox.passlens_command(&["record", "loops.ll", "more.ll", "--llvm=22", "-O0", "--lto=full"]);
    command.args(["--load-pass-plugin", &plugin("22", "meddle"), "--mllvm=-meddle=hang", "-o", "t.json"]);
    let mut passlens = command.stdout(Stdio::null()).spawn().unwrap();
    let inputs =
        ["loops.ll", "more.ll"].into_iter().take(std::thread::available_parallelism().unwrap().get());
    wait_until(|| {
        let running = sandbox.processes();
        inputs
            .clone()
            .all(|input| running.iter().any(|line| line.contains("pre-link") && line.contains(input)))
    });
    passlens.kill().unwrap();
    passlens.wait().unwrap();
}

#[test]
fn the_trace_has_the_order_of_targets_and_inputs_whichever_ends_first() {
    let sandbox = Sandbox::new();
    riscv_pair(&sandbox, ["ilp32f"; 2]);
    let flags = ["--llvm=22", "-O1", "--lto=thin", "--target=riscv32,+f,abi=ilp32f", "-o", "t.json"];
    // The first input takes longest.
    sandbox.passlens(&[&["record", "loops.ll", "a.ll", "b.ll"], &flags[..]].concat()).ok();
    let trace: Value = serde_json::from_str(&sandbox.read("t.json")).unwrap();
    let pre_links: Vec<_> = list(&trace["runs"]).iter().filter(|run| run["phase"] == "pre-link").collect();
    assert_eq!(field(pre_links.iter().copied(), "module"), ["loops.ll", "a.ll", "b.ll"]);
    for run in pre_links {
        let (name, index) =
            (run["module"].as_str().unwrap(), |key: &str| run[key].as_u64().unwrap() as usize);
        assert_eq!(trace["modules"][index("input")]["name"], name);
        assert!(trace["commands"][index("command")]["purpose"].as_str().unwrap().contains(name));
    }
}

#[test]
fn make_runs_passlens_as_its_compiler_in_parallel() {
    let sandbox = Sandbox::new();
    for name in ["a", "b", "c"] {
        sandbox.write(&format!("{name}.c"), format!("int {name}(int x) {{ return x * 3; }}\n"));
    }
    sandbox.write("Makefile", "all.so: a.o b.o c.o\n\t$(CC) -shared -fuse-ld=lld $^ -o $@\n");
    let make = |launcher: &str| {
        let compiler = format!("CC={launcher} {} -O1 -flto=thin", tool("22", "clang"));
        assert_eq!(Outcome::of(sandbox.command("make").args(["-sB", "-j2", &compiler])).ok().stderr, "");
        fs::read(sandbox.path("all.so")).unwrap()
    };
    assert!(make("") == make(&format!("'{PASSLENS}' record -o traces/ --")));
    let report = sandbox.passlens(&["explain", "traces", "--json"]).ok().json();
    let mut outputs = field(list(&report["traces"]), "output");
    outputs.sort_unstable();
    assert_eq!(outputs, ["a.o", "all.so", "b.o", "c.o"]);
    assert_eq!(sandbox.path("traces").read_dir().unwrap().count(), 4);
}

#[test]
fn progress_shows_on_a_terminal_and_nowhere_else() {
    let sandbox = Sandbox::new();
    let log =
        sandbox.llvm("22", "opt", &["-O2", "-print-after-all", "-disable-output", "loops.ll"]).ok().stderr;
    sandbox.write("a.log", log);
    for (arguments, stage) in [
        ("record loops.ll --llvm=22 -O0 -o t.passlens", "Optimising loops.ll"),
        ("elf loops.ll --llvm=22 -O0", "Generating loops.o"),
        ("matrix --llvm=22", "Assembling every pipeline"),
        ("import a.log -o log.passlens", "Importing a.log"),
        ("bisect t.passlens -- test -s {}", "Testing the module"),
        ("export t.passlens -o t.json", "Writing t.json"),
    ] {
        assert_eq!(sandbox.passlens(&Vec::from_iter(arguments.split(' '))).ok().stderr, "");
        let line = format!("stty cols 120 rows 40; '{PASSLENS}' {arguments} >/dev/null");
        let mut script = sandbox.command("script");
        let shown = Outcome::of(script.args(["-qec", &line, "/dev/null"]).env("TERM", "xterm")).ok().stdout;
        assert!(shown.contains(stage) && shown.ends_with("\x1b[2K"), "{arguments}: {shown:?}");
    }
}
