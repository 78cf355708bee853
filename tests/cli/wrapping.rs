//! `record -- COMMAND`, with the unwatched command as the oracle.

mod failures;
mod source_inputs;

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::Stdio;

use serde_json::Value;

use crate::support::{LLVMS, Outcome, Sandbox, field, list, plugin, riscv_pair, tool};

const THIN: [&str; 3] = ["-O2", "-flto=thin", "-fuse-ld=lld"];

fn sources() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "a.c",
        "int g(int);\nint f(int n) { int unused, s = 0; for (int i = 0; i < n; i++) s += g(i); return s; }\n\
         int main(int c, char **v) { return f(c); }\n",
    );
    sandbox.write(
        "b.c",
        "volatile int v;\n__attribute__((used)) int calls __asm__(\"tally.calls\");\n\
        int g(int x) { for (int i = 0; i < x; i++) v = i; return x; }\n",
    );
    sandbox
}

fn wrap(sandbox: &Sandbox, llvm: &str, name: &str, arguments: &[&str]) -> Outcome {
    sandbox.passlens(&[&["record", "-o", "t.json", "--", &tool(llvm, name)], arguments].concat())
}

fn trace(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read("t.json")).unwrap()
}

/// Checks that watching changes neither the streams, the status nor `output`.
#[track_caller]
fn record(sandbox: &Sandbox, llvm: &str, name: &str, arguments: &[&str], output: &str) -> Value {
    let plain = sandbox.llvm(llvm, name, arguments).ok();
    let expected = fs::read(sandbox.path(output)).unwrap();
    fs::remove_file(sandbox.path(output)).unwrap();
    let watched = wrap(sandbox, llvm, name, arguments).ok();
    assert_eq!((&watched.stdout, &watched.stderr), (&plain.stdout, &plain.stderr));
    assert!(fs::read(sandbox.path(output)).unwrap() == expected, "{output} differs: {}", watched.command);
    trace(sandbox)
}

fn runs(trace: &Value) -> Vec<String> {
    let describe =
        |run: &Value| ["phase", "module", "pipeline_text"].map(|name| run[name].as_str().unwrap()).join(" ");
    list(&trace["runs"]).iter().map(describe).collect()
}

fn codes(trace: &Value) -> Vec<&str> {
    field(list(&trace["findings"]), "code")
}

fn steps_of(sandbox: &Sandbox, filter: &[&str]) -> Vec<Value> {
    sandbox.passlens(&[&["steps", "t.json", "--json"], filter].concat()).ok().json_lines()
}

#[test]
fn a_compile_has_the_steps_that_clang_itself_reports() {
    for llvm in LLVMS {
        let sandbox = sources();
        let load = format!("-fpass-plugin={}", plugin(llvm, "tally"));
        sandbox.write("inner options", format!("\u{feff}'{load}'\r\n-fno-vectorize -Wall\r\n"));
        sandbox.write("options", "-O2 \"@inner options\" -c a.c");
        let trace = record(&sandbox, llvm, "clang", &["@options", "-g", "-o", "a.o"], "a.o");
        assert_eq!(runs(&trace), ["compile a.c default<O2>"]);
        assert_eq!(field(list(&trace["objects"]), "name"), ["a.o"]);
        assert_eq!(codes(&trace), [""; 0]);
        assert!(trace["commands"][0]["messages"].as_str().unwrap().contains("unused variable"));

        let steps = steps_of(&sandbox, &[]);
        let log =
            sandbox.llvm(llvm, "clang", &["@options", "-g", "-Xclang", "-fdebug-pass-manager"]).ok().stderr;
        let ran = log
            .lines()
            .filter_map(|line| Some(line.trim().strip_prefix("Running pass: ")?.split_once(" on ")?.0));
        let leaves: Vec<&str> =
            ran.filter(|class| !class.contains("Wrapper") && !class.contains("Repeated")).collect();
        assert_eq!(field(&steps, "class"), leaves, "LLVM {llvm}");
        let own = steps_of(&sandbox, &["--origin", "tally", "--site", "vectorizer-start"]);
        assert_eq!(field(&own, "class"), ["TallyPass"; 2]);
        assert!(sandbox.read("t.json").contains(";vectorize-forced-only"), "clang's tuning is lost");
    }
}

#[test]
fn each_of_two_plugins_gets_its_own_passes_and_a_sanitizer_stays_llvms() {
    let sandbox = sources();
    let [first, second] = ["tally", "quiet"].map(|name| format!("-fpass-plugin={}", plugin("22", name)));
    let arguments = ["-O1", "-fsanitize=address", "-Xclang", &first, &second, "-c", "a.c"];
    record(&sandbox, "22", "clang++", &[&["-x", "c"], &arguments[..]].concat(), "a.o");
    let steps = steps_of(&sandbox, &[]);
    let origin = |part: &str| {
        steps.iter().find(|step| step["class"].as_str().unwrap().contains(part)).unwrap()["origin"].clone()
    };
    assert_eq!(origin("TallyPass")["name"], "tally");
    assert_eq!(origin("AddressSanitizer")["kind"], "llvm");
    assert_eq!(origin("QuietPass")["name"], "quiet");
}

#[test]
fn a_link_that_the_driver_starts_is_recorded_with_its_compiles() {
    for llvm in ["22", "19"] {
        let sandbox = sources();
        let load = format!("-Wl,--load-pass-plugin={}", plugin(llvm, "tally"));
        let trace = record(&sandbox, llvm, "clang", &[&THIN[..], &[&load, "a.c", "b.c"]].concat(), "a.out");
        let expected = [
            "pre-link a.c thinlto-pre-link<O2>",
            "pre-link b.c thinlto-pre-link<O2>",
            "link a.c thinlto<O2>",
            "link b.c thinlto<O2>",
        ];
        assert_eq!(runs(&trace), expected);
        assert_eq!(field(list(&trace["objects"]), "name"), ["a.thin.o", "b.thin.o"]);
        assert_eq!(codes(&trace), [""; 0]);
        let own = steps_of(&sandbox, &["--origin", "tally"]);
        assert!(!own.is_empty() && own.iter().all(|step| step["phase"] == "link"), "{own:?}");
    }
}

#[test]
fn opt_and_the_linkers_are_recorded_when_run_directly() {
    for llvm in LLVMS {
        let sandbox = sources();
        let load = format!("-load-pass-plugin={}", plugin(llvm, "tally"));
        sandbox.llvm(llvm, "clang", &["-O2", "-fPIC", "-flto", "-c", "b.c"]).ok();
        let trace = record(&sandbox, llvm, "opt", &[&load, "-O3", "b.o", "-o", "b.bc"], "b.bc");
        assert_eq!(runs(&trace), ["compile b.o default<O3>"]);
        assert_eq!(steps_of(&sandbox, &["--origin", "tally"]).len(), 1);

        let arguments =
            ["run", "b.o", "-r=b.o,g,px", "-r=b.o,v,px", "-r=b.o,tally.calls,px", "-O1", "-o", "out"];
        let trace = record(&sandbox, llvm, "llvm-lto2", &arguments, "out.0");
        assert_eq!(runs(&trace), ["link combined module lto<O1>"]);
        assert_eq!(trace["objects"][0]["header"]["machine"], 62);
        if llvm != "14" {
            let trace =
                record(&sandbox, llvm, "ld.lld", &["-shared", "--lto-O3", "b.o", "-o", "b.so"], "b.so");
            assert_eq!(runs(&trace), ["link combined module lto<O3>"]);
        }
    }
}

#[test]
fn a_command_line_that_the_output_embeds_stays_the_users() {
    let sandbox = sources();
    for (flags, output) in [(["-g", "-grecord-command-line"], "a.o"), (["-MJ", "entry.json"], "entry.json")] {
        let trace = record(
            &sandbox,
            "22",
            "clang",
            &[&flags[..], &["-O1", "-c", "a.c", "-o", "a.o"]].concat(),
            output,
        );
        assert_eq!(runs(&trace), ["compile a.c default<O1>"]);
    }
}

#[test]
fn standard_input_output_and_failure_pass_through() {
    let sandbox = sources();
    let clang = tool("22", "clang");
    let arguments = [&clang, "-O1", "-x", "c", "-", "-S", "-o", "-"];
    let source = || fs::File::open(sandbox.path("b.c")).unwrap();
    let plain = Outcome::of(sandbox.command(&clang).args(&arguments[1..]).stdin(source())).ok();
    let mut watched = sandbox.passlens_command(&[&["record", "-o", "t.json", "--"], &arguments[..]].concat());
    assert_eq!(Outcome::of(watched.stdin(source())).ok().stdout, plain.stdout);
    assert_eq!(runs(&trace(&sandbox)), ["compile - default<O1>"]);

    sandbox.write("bad.c", "int f( {");
    let plain = sandbox.llvm("22", "clang", &["-c", "bad.c"]).exits(1);
    assert_eq!(wrap(&sandbox, "22", "clang", &["-c", "bad.c"]).exits(1).stderr, plain.stderr);
    assert_eq!(codes(&trace(&sandbox)), ["command-failed"]);
}

#[test]
fn a_crash_is_blamed_on_its_step_and_ends_passlens_alike() {
    let sandbox = sources();
    let load = format!("-load-pass-plugin={}", plugin("22", "meddle"));
    let arguments = [&load, "-meddle=crash", "-O2", "loops.ll", "-disable-output"];
    let status = |command: &mut std::process::Command| {
        command.env("LLVM_DISABLE_SYMBOLIZATION", "1").stderr(Stdio::null()).status().unwrap().signal()
    };
    let plain = status(sandbox.command(&tool("22", "opt")).args(arguments));
    let watched = status(
        sandbox.passlens_command(&["record", "-o", "t.json", "--", &tool("22", "opt")]).args(arguments),
    );
    assert!(plain.is_some() && watched == plain, "{watched:?} against {plain:?}");
    assert!(codes(&trace(&sandbox)).contains(&"pass-crashed"));
}

#[test]
fn whatever_silently_disarms_a_plugin_is_reported() {
    let sandbox = sources();
    let library = plugin("22", "tally");
    let [opened, compiled, linked, link_opened] =
        ["-fplugin=", "-fpass-plugin=", "-Wl,--load-pass-plugin=", "-Wl,-mllvm,-load="]
            .map(|flag| format!("{flag}{library}"));
    let check = |arguments: &[&str], expected: &[&str], advice: &str| {
        wrap(&sandbox, "22", "clang", arguments).ok();
        let trace = trace(&sandbox);
        assert_eq!(codes(&trace), expected, "{arguments:?}");
        assert!(trace["findings"].to_string().contains(advice), "no {advice:?} in {}", trace["findings"]);
    };
    let link = |flags: &[&'_ str]| {
        [&THIN[..], flags, &["a.c", "b.c"]].concat().into_iter().map(String::from).collect::<Vec<_>>()
    };
    let check_link = |flags: &[&str], expected: &[&str], advice: &str| {
        check(&link(flags).iter().map(String::as_str).collect::<Vec<_>>(), expected, advice);
    };
    check(&["-O2", &opened, "-c", "a.c"], &["plugin-wrong-flag"], &compiled);
    let explained = || sandbox.passlens(&["explain", "t.json"]).ok().stdout;
    assert!(explained().contains("never asks for its passes"), "{}", explained());
    check(&["-O2", &compiled, &compiled, "-c", "a.c"], &["plugin-ran-twice"], "2 times");
    assert_eq!(steps_of(&sandbox, &["--origin", "tally", "--function", "f"]).len(), 2);
    check(&["-O2", "-fuse-ld=lld", &linked, "a.c", "b.c"], &["plugin-wrong-flag"], "no bitcode");
    check_link(&[&link_opened], &["plugin-wrong-flag"], &linked);
    check_link(
        &[&compiled],
        &["plugin-not-in-link", "plugin-no-site"],
        "thinlto<O2>, which runs at link time",
    );
    assert!(explained().contains("no site in pre-link; not loaded in the link"), "{}", explained());
    assert!(explained().contains("optimizer-early or optimizer-last."), "{}", explained());
    check_link(&["-flto=full", &compiled, &linked], &["plugin-ran-twice"], "both before the link and in it");
}

#[test]
fn a_warm_cache_is_reported_for_the_modules_that_it_holds() {
    let sandbox = sources();
    sandbox.llvm("22", "clang", &["-O2", "-flto=thin", "-c", "a.c", "b.c"]).ok();
    sandbox.llvm("22", "llvm-ar", &["rc", "libb.a", "b.o"]).ok();
    let load = format!("-Wl,--load-pass-plugin={}", plugin("22", "tally"));
    let arguments = [&THIN[..], &[&load, "-Wl,--thinlto-cache-dir=cache", "a.o", "-L.", "-lb"]].concat();
    wrap(&sandbox, "22", "clang", &arguments).ok();
    let cold = trace(&sandbox);
    assert_eq!((runs(&cold).len(), codes(&cold)), (2, vec![]));
    let warm = record(&sandbox, "22", "clang", &arguments, "a.out");
    assert_eq!((runs(&warm).len(), codes(&warm)), (0, vec!["lto-cache-warm"]));
    assert!(
        warm["findings"][0]["message"].as_str().unwrap().contains("(a.o and ./libb.a(b.o))"),
        "{}",
        warm["findings"]
    );
}

#[test]
fn a_plugin_that_does_not_load_is_explained() {
    let sandbox = sources();
    fs::copy(plugin("22", "tally"), sandbox.path("tally.so")).unwrap();
    for (library, code, advice) in
        [("tally.so", "plugin-missing", "./tally.so"), (&plugin("19", "tally"), "plugin-llvm-mismatch", "19")]
    {
        let outcome = wrap(
            &sandbox,
            "22",
            "opt",
            &["-load-pass-plugin", library, "-O2", "loops.ll", "-disable-output"],
        );
        assert_ne!(outcome.status, Some(0));
        let trace = trace(&sandbox);
        let finding = list(&trace["findings"]).iter().find(|finding| finding["code"] == code);
        assert!(finding.is_some_and(|finding| finding.to_string().contains(advice)), "{}", trace["findings"]);
    }
}

#[test]
fn a_failed_link_shows_the_objects_that_lld_kept_in_memory() {
    let sandbox = Sandbox::new();
    riscv_pair(&sandbox, ["ilp32f", "ilp32"]);
    sandbox.llvm("22", "opt", &["-thinlto-bc", "a.ll", "-o", "a.o"]).ok();
    sandbox.llvm("22", "llc", &["-filetype=obj", "b.ll", "-o", "b.o"]).ok();
    let outcome = wrap(&sandbox, "22", "ld.lld", &["-r", "a.o", "b.o", "-o", "out"]).exits(1);
    assert!(outcome.stderr.contains("different floating-point ABI"), "{outcome:?}");
    let trace = trace(&sandbox);
    let flags: Vec<_> = list(&trace["objects"])
        .iter()
        .map(|object| (object["name"].as_str().unwrap(), object["header"]["flags"].as_u64().unwrap()))
        .collect();
    assert_eq!(flags, [("a.thin.o", 2), ("b.o", 0)]);
    assert_eq!(codes(&trace), ["command-failed", "abi-mismatch"]);

    wrap(&sandbox, "22", "ld.lld", &["-r", "a.o", "--lto-obj-path=kept", "-o", "out"]).exits(1);
    assert!(
        codes(&self::trace(&sandbox)).contains(&"lto-empty-object"),
        "{}",
        self::trace(&sandbox)["findings"]
    );
}

#[test]
fn what_cannot_be_watched_runs_unchanged_with_the_reason() {
    let sandbox = sources();
    let outcome =
        sandbox.passlens(&["record", "-o", "t.json", "--", "sh", "-c", "echo hello; exit 7"]).exits(7);
    assert_eq!(outcome.stdout, "hello\n");
    assert!(outcome.stderr.contains("failed before passlens saw a pass"), "{outcome:?}");

    fs::create_dir_all(sandbox.path("bare/bin")).unwrap();
    sandbox.write("bare/bin/opt", "#!/bin/sh\necho LLVM version 22.1.0\n");
    Outcome::of(sandbox.command("chmod").args(["+x", "bare/bin/opt"])).ok();
    let outcome = sandbox.passlens(&["record", "-o", "t.json", "--json", "--", "bare/bin/opt", "-O2"]).ok();
    assert!(
        outcome.stderr.contains("has no headers") && outcome.stderr.contains("version 22.1.0"),
        "{outcome:?}"
    );
    assert_eq!(outcome.json()["findings"][0]["code"], "command-not-recorded");

    let quiet = sandbox.passlens(&["record", "-o", "traces/", "--", &tool("22", "clang"), "-E", "b.c"]).ok();
    assert!(quiet.stdout.contains("volatile") && quiet.stderr.is_empty(), "{quiet:?}");
    assert!(!sandbox.path("t.json").exists() && !sandbox.path("traces").exists());

    let clang = tool("22", "clang");
    sandbox.passlens(&["record", "-o", "a.c", "--", &clang, "-c", "a.c"]).refuses(&["a.c", "own files"]);
    sandbox
        .passlens(&["record", "-o", "t.json", "-O3", "--", &clang, "-c", "a.c"])
        .refuses(&["chooses its own"]);
    sandbox
        .passlens(&["record", "-o", "t.json", "--", "no-such-compiler"])
        .refuses(&["cannot run no-such-compiler"]);
}
