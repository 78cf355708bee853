//! Plugins that load and plugins that do not, with opt as the judge of which is which.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::{LLVMS, Outcome, Sandbox, field, list, plugin, plugin_with, tool};

/// Builds `NAME.so` from C, which takes no time. `ENTRY` is the entry point of a plugin for LLVM 22,
/// after some statements; `API`, `ON_REGISTER` and `HOOK` can be set with `-D`.
pub fn small_plugin(sandbox: &Sandbox, name: &str, code: &str, flags: &[&str]) -> String {
    let prelude = "#include <signal.h>\n#include <stdio.h>\n#include <stdlib.h>\n#include <unistd.h>\n\
        #ifndef API\n#define API 2\n#endif\n#ifndef HOOK\n#define HOOK 0\n#endif\n\
        #ifndef ON_REGISTER\n#define ON_REGISTER\n#endif\n\
        #define ON_LOAD __attribute__((constructor)) static void on_load(void)\n\
        struct Info { unsigned api; const char *name, *version; void *callback; \n#if API > 1\nvoid *hook;\n#endif\n};\n\
        #define ENTRY static void callback(void) { ON_REGISTER; } \
          struct Info llvmGetPassPluginInfo(void) { return (struct Info){API, NAME, \"3\", callback, HOOK}; }\n";
    let (source, library) = (format!("{name}.c"), format!("{name}.so"));
    sandbox.write(&source, format!("{prelude}{code}\n"));
    let mut compiler = sandbox.command("cc");
    compiler.args(["-shared", "-fPIC", "-w", &format!("-DNAME={name:?}"), &source, "-o", &library]);
    Outcome::of(compiler.args(flags)).ok();
    sandbox.path(&library).to_str().unwrap().into()
}

fn inspect(sandbox: &Sandbox, llvm: &str, library: &str, flags: &[&str]) -> Outcome {
    sandbox.passlens(&[&["plugin", library, "--llvm", llvm, "--json"], flags].concat())
}

fn record(sandbox: &Sandbox, flags: &[&str]) -> Outcome {
    sandbox.passlens(&[&["record", "loops.ll", "-o", "t.json", "--json"], flags].concat())
}

fn errors(report: &Value) -> Vec<&Value> {
    list(&report["findings"]).iter().filter(|finding| finding["severity"] == "error").collect()
}

/// Checks that opt cannot use the library, and that both commands say why with each of `words`.
#[track_caller]
fn check_fault(sandbox: &Sandbox, llvm: &str, library: &str, code: &str, words: &[&str]) {
    let load = format!("-load-pass-plugin={library}");
    let mut opt = sandbox.command(&tool(llvm, "opt"));
    let opt = Outcome::of(opt.args([&load, "-O2", "-S", "loops.ll"]).env("LLVM_DISABLE_SYMBOLIZATION", "1"));
    assert!(!opt.stdout.contains("define") || opt.stderr.contains("Failed to load"), "opt takes {library}");

    let report = inspect(sandbox, llvm, library, &[]).exits(1).json();
    assert_eq!((field(errors(&report), "code"), &report["plugin"]), (vec![code], &Value::Null), "{report:#}");
    let said = report["findings"][0].to_string();
    words.iter().for_each(|word| assert!(said.contains(word), "no {word:?} in {said}"));

    let report = record(sandbox, &["--llvm", llvm, &load, "--no-ir"]).exits(1).json();
    assert_eq!(field(errors(&report), "code"), [code]);
    let listed = &report["plugins"][errors(&report)[0]["place"]["plugin"].as_u64().unwrap() as usize];
    assert_eq!(listed["name"], Path::new(library).file_name().unwrap().to_str().unwrap());
    assert_eq!(listed["loaded"], false);
    assert!(report["steps"].as_u64().unwrap() > 100, "the run goes on");
}

/// Runs the printed lines in a shell, on inputs of the names that they use.
fn run_lines(sandbox: &Sandbox, llvm: &str, report: &Value) -> Vec<(String, Outcome)> {
    sandbox.write("input.c", "int main(int n, char **v) { while (*v[n]) n = *v[n] % 3; return n; }\n");
    let to_ir = ["-O2", "-fPIC", "-Xclang", "-disable-llvm-passes", "input.c", "-emit-llvm", "-S"];
    sandbox.llvm(llvm, "clang", &to_ir).ok();
    sandbox.llvm(llvm, "opt", &["-thinlto-bc", "input.ll", "-o", "input.bc"]).ok();
    let run = |usage: &Value| {
        let outcome = Outcome::of(sandbox.command("sh").args(["-c", usage["line"].as_str()?])).ok();
        Some((usage["tool"].as_str()?.to_owned(), outcome))
    };
    list(&report["commands"]).iter().filter_map(run).collect()
}

#[test]
fn a_healthy_plugin_is_described_and_its_command_lines_work() {
    for llvm in LLVMS {
        let sandbox = Sandbox::new();
        fs::copy(plugin(llvm, "tally"), sandbox.path("my tally.so")).unwrap();
        let report = sandbox.passlens(&["plugin", "my tally.so", "--mllvm=-tally-tag=witness", "--json"]);
        let report = report.ok().json();
        assert!(report["llvm"]["version"].as_str().unwrap().starts_with(llvm), "{report:#}");
        assert_eq!(report["findings"], json!([]));
        assert_eq!(report["plugin"]["name"], "tally");
        assert_eq!(report["plugin"]["extension_points"], json!(["vectorizer-start"]));
        assert_eq!(report["option_help"], json!({"tally-tag": "Name of the counter and the attribute"}));
        assert_eq!(report["api_version"], if llvm == "22" { 2 } else { 1 });

        assert_eq!(run_lines(&sandbox, llvm, &report).len(), if llvm == "14" { 3 } else { 4 });
        for output in
            ["output.ll", "output.o", "output.1", "output.so"].iter().take(if llvm == "14" { 3 } else { 4 })
        {
            let bytes = fs::read(sandbox.path(output)).unwrap();
            assert!(String::from_utf8_lossy(&bytes).contains("witness.calls"), "{llvm} {output}");
        }
    }
}

#[test]
fn a_plugin_with_only_named_passes_or_only_the_codegen_hook_is_healthy() {
    let sandbox = Sandbox::new();
    let report = inspect(&sandbox, "22", &plugin("22", "by-name"), &[]).ok().json();
    assert_eq!((&report["findings"], &report["pass_names"]), (&json!([]), &json!(["greet"])));
    for (tool, outcome) in run_lines(&sandbox, "22", &report) {
        assert_eq!(outcome.stderr.contains("greetings from main"), tool != "clang", "{outcome:?}");
    }

    let code = "static _Bool hook(void) { fputs(\"hooked\", stderr); return 0; } ENTRY";
    let hook = small_plugin(&sandbox, "hook", code, &["-DHOOK=hook"]);
    let report = inspect(&sandbox, "22", &hook, &[]).ok().json();
    assert_eq!(report["plugin"]["extension_points"], json!(["pre-codegen"]));
    for (tool, outcome) in run_lines(&sandbox, "22", &report) {
        assert!(tool != "llc" && tool != "clang" || outcome.stderr.contains("hooked"), "{outcome:?}");
    }
}

#[test]
fn a_plugin_that_is_slow_noisy_or_leans_on_another_is_not_accused() {
    let sandbox = Sandbox::new();
    let code = "int shared = 1; ON_LOAD { puts(\"{ error\"); fputs(\"error: none\", stderr); usleep(300000); } ENTRY";
    let noisy = small_plugin(&sandbox, "noisy", code, &[]);
    assert_eq!(inspect(&sandbox, "22", &noisy, &[]).ok().json()["findings"], json!([]));

    let leaning = small_plugin(&sandbox, "leaning", "extern int shared; int *own = &shared; ENTRY", &[]);
    let both = record(&sandbox, &["--load-pass-plugin", &noisy, "--load-pass-plugin", &leaning]).ok().json();
    assert_eq!(field(list(&both["plugins"]), "name"), ["noisy", "leaning", "Polly"]);
    check_fault(
        &sandbox,
        "22",
        &leaning,
        "plugin-undefined-symbol",
        &["needs shared", "load that one first"],
    );

    // opt binds functions only when they are called.
    let lazy =
        small_plugin(&sandbox, "lazy", "void absent(void); void unused(void) { absent(); } ENTRY", &[]);
    let report = inspect(&sandbox, "22", &lazy, &[]).ok().json();
    assert_eq!(report["plugin"]["name"], "lazy");
    assert_eq!(report["findings"][0]["evidence"], json!(["undefined: absent"]));
}

#[test]
fn the_faulty_examples_are_explained() {
    let sandbox = Sandbox::new();
    for llvm in LLVMS {
        let check = |name, code, words| check_fault(&sandbox, llvm, &plugin(llvm, name), code, words);
        check("namespaced", "plugin-no-entry-point", &["C++ name"]);
        check("unfinished", "plugin-undefined-symbol", &["registerPasses(llvm::PassBuilder&)"]);
        check("clashing", "plugin-duplicate-option", &["-inline-threshold"]);
        check_fault(&sandbox, llvm, "./absent.so", "plugin-missing", &["no file"]);
    }
}

#[test]
fn a_second_copy_of_llvm_is_recognised() {
    let sandbox = Sandbox::new();
    let flags = ["-L/usr/lib/llvm-22/lib", "-lLLVMSupport", "-lLLVMDemangle"];
    let holder = plugin_with("22", "clashing", &flags);
    check_fault(&sandbox, "22", &holder, "plugin-duplicate-option", &["second copy of LLVM"]);
    let polly = "/usr/lib/llvm-22/lib/LLVMPolly.so";
    check_fault(&sandbox, "22", polly, "plugin-duplicate-option", &["built into the toolchain"]);
}

#[test]
fn a_plugin_for_another_llvm_names_the_one_that_suits() {
    let sandbox = Sandbox::new();
    for (built, host) in [("19", "22"), ("22", "19"), ("19", "14"), ("14", "19")] {
        let fix = format!("Use --llvm {built}");
        check_fault(&sandbox, host, &plugin(built, "tally"), "plugin-llvm-mismatch", &[&fix]);
    }
    // Nothing in this one names a version, and its API version is that of 19.
    let mute = plugin_with("14", "tally", &["-DNDEBUG", "-fvisibility-inlines-hidden", "-s"]);
    check_fault(&sandbox, "19", &mute, "plugin-llvm-mismatch", &["Use --llvm 14"]);
    let chosen = record(&sandbox, &["--load-pass-plugin", &mute]).ok();
    assert!(chosen.stderr.contains("Using LLVM 14"), "{chosen:?}");
    assert_eq!(chosen.json()["plugins"][0]["name"], "tally");

    let flags = ["-DAPI=1", "-Wl,--no-as-needed", "-L/usr/lib/llvm-19/lib", "-lLLVM"];
    let linked = small_plugin(&sandbox, "linked", "ENTRY", &flags);
    check_fault(&sandbox, "22", &linked, "plugin-llvm-mismatch", &["libLLVM.so.19", "Use --llvm 19"]);
    let future = small_plugin(&sandbox, "future", "ENTRY", &["-DAPI=9"]);
    check_fault(&sandbox, "22", &future, "plugin-llvm-mismatch", &["API version is 9", "no other installed"]);
}

#[test]
fn undefined_symbols_are_traced_to_build_settings() {
    let sandbox = Sandbox::new();
    for (symbol, words) in [
        ("_ZN4llvm23EnableABIBreakingChecksE", ["llvm::EnableABIBreakingChecks", "with assertions"]),
        ("_ZNSt3__14cerrE", ["std::__1::cerr", "libc++"]),
        ("_ZNK4llvm5Twine3strEv", ["llvm::Twine::str()", "_GLIBCXX_USE_CXX11_ABI"]),
        ("_ZTIN4llvm5TwineE", ["llvm::Twine", "-fno-rtti"]),
    ] {
        let library = small_plugin(
            &sandbox,
            "needy",
            &format!("extern int {symbol}; int *use = &{symbol}; ENTRY"),
            &[],
        );
        check_fault(&sandbox, "22", &library, "plugin-undefined-symbol", &words);
    }
}

#[test]
fn a_library_that_crashes_exits_or_hangs_is_a_finding() {
    let sandbox = Sandbox::new();
    for (code, flag, words) in [
        ("ON_LOAD { raise(SIGSEGV); } ENTRY", "-w", ["SIGSEGV", "static initialisers"]),
        ("ON_LOAD { exit(0); } ENTRY", "-w", ["exited with status 0", "loaded"]),
        ("ENTRY", "-DON_REGISTER=abort()", ["SIGABRT", "registered"]),
    ] {
        check_fault(
            &sandbox,
            "22",
            &small_plugin(&sandbox, "dying", code, &[flag]),
            "plugin-load-failed",
            &words,
        );
    }
    // It dies in every LLVM that takes its API version, so none of them is to blame.
    let older = small_plugin(&sandbox, "older", "ENTRY", &["-DAPI=1", "-DON_REGISTER=abort()"]);
    check_fault(&sandbox, "19", &older, "plugin-load-failed", &["SIGABRT"]);

    let hanging = small_plugin(&sandbox, "hanging", "ON_LOAD { for (;;) pause(); } ENTRY", &[]);
    let report = inspect(&sandbox, "22", &hanging, &["--timeout=1"]).exits(1).json();
    assert!(report["findings"][0]["message"].as_str().unwrap().contains("had not finished after 1 s"));
}

#[test]
fn a_file_that_is_no_plugin_is_a_finding() {
    let sandbox = Sandbox::new();
    let whole = fs::read(small_plugin(&sandbox, "whole", "ENTRY", &[])).unwrap();
    sandbox.write("cut.so", &whole[..whole.len() / 2]);
    check_fault(&sandbox, "22", "./cut.so", "plugin-load-failed", &["truncated"]);
    check_fault(&sandbox, "22", "./loops.ll", "plugin-load-failed", &["not an ELF file"]);
    check_fault(&sandbox, "22", "./hole.so", "plugin-missing", &["Did you mean ./whole.so"]);
    let object = small_plugin(&sandbox, "object", "ENTRY", &["-c"]);
    check_fault(&sandbox, "22", &object, "plugin-load-failed", &["never linked"]);
    let hidden = small_plugin(&sandbox, "hidden", "ENTRY", &["-fvisibility=hidden"]);
    check_fault(&sandbox, "22", &hidden, "plugin-no-entry-point", &["but hidden"]);
}

#[test]
fn a_remembered_verdict_does_not_outlive_a_needed_library() {
    let sandbox = Sandbox::new();
    let helper = small_plugin(&sandbox, "helper", "int help = 1;", &[]);
    let needy = small_plugin(&sandbox, "needy", "extern int help; int *use = &help; ENTRY", &[&helper]);
    record(&sandbox, &["--llvm=22", "--load-pass-plugin", &needy]).ok();
    fs::remove_file(helper).unwrap();
    let report = record(&sandbox, &["--llvm=22", "--load-pass-plugin", &needy]).exits(1).json();
    assert!(errors(&report)[0]["message"].as_str().unwrap().contains("helper.so, which the dynamic loader"));
}

#[test]
fn plugins_that_clash_or_repeat_leave_the_first_running() {
    let sandbox = Sandbox::new();
    for llvm in LLVMS {
        let tally = plugin(llvm, "tally");
        fs::copy(&tally, sandbox.path("copy.so")).unwrap();
        let run = |second| {
            record(&sandbox, &["--llvm", llvm, "--load-pass-plugin", &tally, "--load-pass-plugin", second])
        };
        let clash = run("copy.so").exits(1).json();
        assert_eq!(field(errors(&clash), "code"), ["plugin-duplicate-option"]);
        assert!(errors(&clash)[0]["message"].as_str().unwrap().contains(&format!("the plugin {tally}")));
        assert_eq!(field(list(&clash["plugins"]), "name"), ["copy.so", "tally", "Polly"]);

        let twice = run(&tally).ok().json();
        assert_eq!(field(list(&twice["findings"]), "code"), ["plugin-named-twice"]);
        assert_eq!(twice["steps"], clash["steps"]);
    }
}

#[test]
fn what_only_a_failed_plugin_offers_does_not_stop_the_report() {
    let sandbox = Sandbox::new();
    let flags = ["--llvm=22", "--load-pass-plugin", &plugin("19", "tally")];
    let options = ["--mllvm=-tally-tag=x", "--mllvm=-inline-threshold=1"];
    let report = record(&sandbox, &[&flags[..], &options].concat()).exits(1).json();
    assert_eq!(field(list(&report["findings"]), "code"), ["plugin-llvm-mismatch", "option-dropped"]);
    let command = report["commands"][0].as_str().unwrap();
    assert!(command.contains("-inline-threshold=1") && !command.contains("tally"), "{command}");

    for command in [&["record", "-o", "t.json"][..], &["pipeline"], &["elf"]] {
        for passes in ["--passes=tally", "--passes=sroa"] {
            let report = sandbox
                .passlens(&[command, &["loops.ll"], &flags, &[passes, "--json"]].concat())
                .exits(1)
                .json();
            assert_eq!(report["findings"][0]["code"], "plugin-llvm-mismatch");
        }
    }
}
