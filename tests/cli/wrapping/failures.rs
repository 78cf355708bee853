//! What `explain` says of a command that fails, exits in a pass, or never calls the probe.

use std::os::unix::fs::PermissionsExt;

use serde_json::Value;

use super::{THIN, codes, sources, trace, wrap};
use crate::support::{Outcome, Sandbox, list, plugin, tool};

#[track_caller]
fn finding(sandbox: &Sandbox, code: &str) -> Value {
    let trace = trace(sandbox);
    let found = list(&trace["findings"]).iter().find(|finding| finding["code"] == code);
    found.unwrap_or_else(|| panic!("no {code} in {:#}", trace["findings"])).clone()
}

fn text<'a>(finding: &'a Value, part: &str) -> &'a str {
    finding[part].as_str().unwrap()
}

/// Runs the command line with which the finding's fix ends.
#[track_caller]
fn follow_fix(sandbox: &Sandbox, code: &str) -> Outcome {
    let finding = finding(sandbox, code);
    let line = text(&finding, "fix").split_once("Run: ").unwrap().1;
    Outcome::of(sandbox.command("sh").args(["-c", line])).ok()
}

fn words(line: &str) -> Vec<&str> {
    line.split_whitespace().collect()
}

/// With `l.c`, its bitcode `l.bc`, and the plugin as `p.so`.
fn with_plugin(llvm: &str, name: &str) -> Sandbox {
    let sandbox = sources();
    std::fs::copy(plugin(llvm, name), sandbox.path("p.so")).unwrap();
    sandbox.write("l.c", "volatile int v; int main(int n, char **a) { for (int i = 0; i < n; i++) v = i; }");
    sandbox.llvm(llvm, "clang", &words("-O2 -fPIC -flto=thin -c l.c -o l.bc")).ok();
    sandbox
}

#[test]
fn every_host_that_rejects_a_plugins_option_gets_a_command_that_works() {
    let link = "-O2 -flto=thin -fuse-ld=lld l.c -o out";
    let lto2 = "l.bc -r=l.bc,main,px -r=l.bc,v,px -o out";
    let cases = [
        ("19", "clang", "-O2 -fpass-plugin=./p.so -mllvm -tally-tag=seen -c l.c -o out".into(), "out"),
        ("14", "clang", "-cc1 -O2 -emit-obj -fpass-plugin=./p.so @option l.c -o out".into(), "out"),
        ("14", "opt", "-load-pass-plugin=./p.so -tally-tag=seen -passes=tally l.bc -o out".into(), "out"),
        ("22", "opt", "-tally-tag=seen -load-pass-plugin=./p.so -passes=tally l.bc -o out".into(), "out"),
        ("22", "ld.lld", "--load-pass-plugin=./p.so @option -shared l.bc -o out".into(), "out"),
        (
            "19",
            "ld.lld",
            "--load-pass-plugin=./p.so -plugin-opt=-tally-tag=seen -shared l.bc -o out".into(),
            "out",
        ),
        ("22", "llvm-lto2", format!("run -load-pass-plugin=./p.so -tally-tag=seen {lto2}"), "out.1"),
        ("22", "clang", format!("{link} -Wl,--load-pass-plugin=./p.so,-mllvm,-tally-tag=seen"), "out"),
        ("22", "clang", format!("{link} -Wl,--load-pass-plugin=./p.so -mllvm -tally-tag=seen"), "out"),
    ];
    for (llvm, host, arguments, output) in cases {
        let sandbox = with_plugin(llvm, "tally");
        sandbox.write("option", "-mllvm -tally-tag=seen");
        wrap(&sandbox, llvm, host, &words(&arguments)).exits(1);
        assert!(text(&finding(&sandbox, "plugin-option-unknown"), "message").contains("-tally-tag=seen"));
        follow_fix(&sandbox, "plugin-option-unknown");
        let symbols = sandbox.llvm(llvm, "llvm-nm", &[output]).ok().stdout;
        assert!(symbols.contains("seen.calls"), "{host} {arguments}: {symbols}");
    }
}

#[test]
fn an_option_that_no_plugin_defines_is_not_called_a_plugins() {
    let sandbox = with_plugin("19", "tally");
    let compile = |option: &str| {
        wrap(&sandbox, "19", "clang", &["-O2", "-fpass-plugin=./p.so", "-c", "l.c", "-mllvm", option])
            .exits(1);
    };
    compile("-nobody-has-this");
    assert_eq!(codes(&trace(&sandbox)), ["command-failed"]);
    compile("-taly-tag=seen");
    assert_eq!(codes(&trace(&sandbox)), ["command-failed", "option-unknown"]);
    assert!(sandbox.passlens(&["explain", "t.json"]).stdout.contains("rejected an option first"));
    follow_fix(&sandbox, "option-unknown");
    assert!(sandbox.llvm("19", "llvm-nm", &["l.o"]).stdout.contains("seen.calls"));
}

#[test]
fn pipeline_text_goes_to_a_tool_that_takes_it() {
    let sandbox = with_plugin("22", "by-name");
    for (host, arguments) in [
        ("clang", "-O1 -fpass-plugin=./p.so -mllvm -passes=greet -c l.c"),
        ("clang", "-O1 -fpass-plugin=./p.so -mllvm -passes=greet l.c -o out"),
        ("ld.lld", "--load-pass-plugin=./p.so -mllvm -passes=greet -shared l.bc -o out"),
    ] {
        wrap(&sandbox, "22", host, &words(arguments)).exits(1);
        let fix = finding(&sandbox, "option-unknown");
        assert_eq!(text(&fix, "fix").contains("register at an extension point"), host == "clang");
        assert!(follow_fix(&sandbox, "option-unknown").stderr.contains("greetings from main"));
    }
    assert!(sandbox.llvm("22", "llvm-nm", &["l.o"]).ok().stdout.contains("T main"));
}

#[test]
fn a_library_that_is_only_opened_is_checked_too() {
    let sandbox = with_plugin("22", "tally");
    sandbox.write("odd.c", "extern int absent; int *use = &absent; void llvmGetPassPluginInfo(void) {}");
    sandbox.llvm("22", "clang", &words("-shared -fPIC odd.c -o odd.so")).ok();
    for (flags, code) in [
        ("-fplugin=./odd.so", "plugin-undefined-symbol"),
        ("-Xclang -load -Xclang ./gone.so", "plugin-missing"),
        ("-fplugin=./l.c", "plugin-load-failed"),
    ] {
        wrap(&sandbox, "22", "clang", &words(&format!("{flags} -c l.c"))).exits(1);
        assert_eq!(codes(&trace(&sandbox)), ["command-failed", code]);
    }
}

#[test]
fn a_plugin_that_is_named_in_the_wrong_way_gets_a_command_that_works() {
    let sandbox = with_plugin("22", "tally");
    for (host, arguments, code) in [
        ("clang", "-O2 -fpass-plugin=p.so -c l.c", "plugin-missing"),
        ("clang", "-O2 -Xclang -load -Xclang p.so -fpass-plugin=p.so -c l.c", "plugin-missing"),
        ("clang", "-O2 -fuse-ld=lld -flto=thin -Wl,--load-pass-plugin,p.so,-O1 l.c", "plugin-missing"),
        ("opt", "-load ./p.so -passes=tally l.bc", "plugin-wrong-flag"),
    ] {
        assert_ne!(wrap(&sandbox, "22", host, &words(&format!("{arguments} -o out"))).status, Some(0));
        follow_fix(&sandbox, code);
        assert!(sandbox.llvm("22", "llvm-nm", &["out"]).ok().stdout.contains("tally.calls"), "{arguments}");
        std::fs::remove_file(sandbox.path("out")).unwrap();
    }
}

#[test]
fn a_fat_object_runs_a_pass_twice() {
    let sandbox = with_plugin("22", "tally");
    let compile = |lto: &str| {
        wrap(
            &sandbox,
            "22",
            "clang",
            &["-O2", lto, "-ffat-lto-objects", "-fpass-plugin=./p.so", "-c", "l.c"],
        )
        .ok();
    };
    // ThinLTO's pre-link pipeline has no site for it.
    compile("-flto=thin");
    assert_eq!(codes(&trace(&sandbox)), [""; 0]);
    compile("-flto=full");
    assert!(text(&finding(&sandbox, "plugin-ran-twice"), "message").contains("twice on main in one compile"));
    follow_fix(&sandbox, "plugin-ran-twice");
    assert!(std::fs::read(sandbox.path("l.o")).unwrap().starts_with(b"BC"));
}

#[test]
fn a_host_that_never_calls_the_probe_is_reported() {
    let sandbox = with_plugin("22", "tally");
    let incomplete = |part: &str| {
        let finding = finding(&sandbox, "recording-incomplete");
        assert!(finding["severity"] == "warning" && text(&finding, "message").contains(part), "{finding}");
    };
    // The first is recorded, and the second stands for a host with LLVM linked in.
    let both_ways = |arguments: &[&str]| {
        wrap(&sandbox, "22", "clang", arguments).ok();
        let recorded = trace(&sandbox);
        assert_eq!(list(&recorded["runs"]).last().unwrap()["phase"], "link");
        assert_eq!(
            codes(&recorded),
            Vec::from_iter(arguments.contains(&"-fpass-plugin=./p.so").then_some("plugin-wrong-flag"))
        );
        let mut passlens = sandbox.passlens_command(&["record", "-o", "t.json", "--", &tool("22", "clang")]);
        Outcome::of(passlens.args(arguments).env("PASSLENS_NO_PRELOAD", "1")).ok();
    };
    wrap(&sandbox, "22", "ld.lld", &words("-shared l.bc --thinlto-index-only -o out")).ok();
    assert_eq!(codes(&trace(&sandbox)), ["lto-index-only"]);
    let task = "-O2 -c -x ir l.bc -fthinlto-index=l.bc.thinlto.bc -o l.o";
    for more in ["", "-fpass-plugin=./p.so"] {
        both_ways(&words(&format!("{task} {more}")));
        incomplete("loads no plugins");
    }
    assert!(!sandbox.llvm("22", "llvm-nm", &["l.o"]).ok().stdout.contains("tally"));
    assert!(sandbox.passlens(&["explain", "t.json"]).stdout.contains("the tool runs no plugins"));

    let script = "#!/usr/bin/env python3\nimport json, subprocess, sys\nplan = json.load(open(sys.argv[-1]))\n\
        [subprocess.run(plan['common']['args'] + job['args'], check=True) for job in plan['jobs']]\n";
    sandbox.write("spread", script);
    std::fs::set_permissions(sandbox.path("spread"), PermissionsExt::from_mode(0o755)).unwrap();
    let distributor = format!("-fthinlto-distributor={}", sandbox.path("spread").display());
    both_ways(&[&THIN[..], &["l.c", &distributor]].concat());
    incomplete("distributor");

    both_ways(&words("--target=wasm32 -O2 -flto -nostdlib -Wl,--no-entry l.c"));
    incomplete("wasm-ld");
    wrap(&sandbox, "14", "opt", &words("-codegenprepare -mtriple=x86_64 /dev/null -o out")).ok();
    incomplete("legacy pass manager");
}

#[test]
fn the_last_flag_for_lto_counts() {
    let sandbox = with_plugin("22", "tally");
    wrap(&sandbox, "22", "clang", &words("-O2 -flto=thin -fno-lto -fpass-plugin=./p.so l.c")).ok();
    assert_eq!(codes(&trace(&sandbox)), [""; 0]);
}

#[test]
fn a_pass_that_exits_with_status_0_has_crashed() {
    let sandbox = with_plugin("22", "quitter");
    let has_crashed = || {
        assert_eq!(trace(&sandbox)["status"], "failed");
        assert!(text(&finding(&sandbox, "pass-crashed"), "message").contains("exited with status 0"));
    };
    sandbox.write("out.ll", "; older");
    for recipe in ["loops.ll --emit-ir out.ll", "l.c --emit-ir out.ll", "l.c --lto thin"] {
        sandbox
            .passlens(&words(&format!("record {recipe} --llvm 22 --load-pass-plugin ./p.so -o t.json")))
            .exits(1);
        has_crashed();
    }
    assert_eq!(sandbox.read("out.ll"), "; older");
    let clang = tool("22", "clang");
    sandbox
        .passlens(&["record", "-o", "t.json", "--", &clang, "-O2", "-fpass-plugin=./p.so", "-c", "l.c"])
        .ok();
    has_crashed();
}
