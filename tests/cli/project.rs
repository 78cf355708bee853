//! Whole builds: passlens as CMake's launcher, `explain` on the folder, and `compile_commands.json`.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Outcome, Sandbox, field, list, plugin, tool};

const LISTS: &str = "\
cmake_minimum_required(VERSION 3.21)
project(sums C)
add_library(parts STATIC up/part.c down/part.c)
add_executable(app main.c)
target_link_libraries(app parts)
target_compile_options(parts PRIVATE ${PLUGIN_FLAGS})
target_link_options(app PRIVATE -fuse-ld=lld ${LINK_FLAGS})
";

/// The library's two members have one name, which is all that an archive keeps of them.
fn sources() -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, step) in [("up", "+="), ("down", "-=")] {
        fs::create_dir(sandbox.path(name)).unwrap();
        let body = format!("int s = 0; for (int i = 0; v[i]; i++) s {step} v[i]; return s;");
        sandbox.write(
            &format!("{name}/part.c"),
            format!("__attribute__((noinline)) int {name}(char *v) {{ {body} }}\n"),
        );
    }
    sandbox.write(
        "main.c",
        "int up(char *), down(char *);\nint main(int n, char **v) { return up(*v) + down(*v); }\n",
    );
    sandbox.write("CMakeLists.txt", LISTS);
    sandbox
}

/// Configures `build`, builds all of it anew, and returns the executable.
fn build(sandbox: &Sandbox, settings: &[String]) -> Vec<u8> {
    let fixed = [
        format!("-DCMAKE_C_COMPILER={}", tool("22", "clang")),
        format!("-DCMAKE_AR={}", tool("22", "llvm-ar")),
        format!("-DCMAKE_RANLIB={}", tool("22", "llvm-ranlib")),
        "-DCMAKE_C_FLAGS=-O3 -flto=thin".into(),
        "-DCMAKE_EXE_LINKER_FLAGS=-fuse-ld=lld".into(),
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON".into(),
    ];
    Outcome::of(sandbox.command("cmake").args(["-GNinja", "-Bbuild"]).args(fixed).args(settings)).ok();
    Outcome::of(sandbox.command("cmake").args(["--build", "build", "--clean-first", "-j2"])).ok();
    fs::read(sandbox.path("build/app")).unwrap()
}

fn explain(sandbox: &Sandbox) -> Value {
    sandbox.passlens(&["explain", "traces", "--json"]).ok().json()
}

fn with<'a>(values: &'a Value, key: &str, wanted: &str) -> Vec<&'a Value> {
    list(values).iter().filter(|value| value[key] == wanted).collect()
}

/// The outputs of the traces that `value` names.
fn outputs<'a>(report: &'a Value, value: &Value) -> Vec<&'a str> {
    let traces = list(&value["traces"]).iter();
    field(traces.flat_map(|file| with(&report["traces"], "file", file.as_str().unwrap())), "output")
}

#[test]
fn a_cmake_build_is_unchanged_and_explained() {
    let (sandbox, [tally, picky]) = (sources(), ["tally", "picky"].map(|name| plugin("22", name)));
    let (down, up) = ("CMakeFiles/parts.dir/down/part.c.o", "CMakeFiles/parts.dir/up/part.c.o");
    let compiling = format!("-DPLUGIN_FLAGS=-fpass-plugin={tally};-fpass-plugin={picky}");
    let linking = |plugins: &[&str]| {
        let flags: Vec<_> = plugins.iter().map(|path| format!("-Wl,--load-pass-plugin={path}")).collect();
        format!("-DLINK_FLAGS={}", flags.join(";"))
    };
    let plain = build(&sandbox, &[compiling, linking(&[&tally, &picky])]);
    let launcher =
        format!("{};record;-o;{}/;--", env!("CARGO_BIN_EXE_passlens"), sandbox.path("traces").display());
    let launchers = ["COMPILER", "LINKER"].map(|kind| format!("-DCMAKE_C_{kind}_LAUNCHER={launcher}"));
    assert!(build(&sandbox, &launchers) == plain);
    let has_counter = || sandbox.llvm("22", "llvm-nm", &["build/app"]).ok().stdout.contains("tally.calls");
    assert!(has_counter());

    let report = explain(&sandbox);
    assert_eq!(field(list(&report["traces"]), "output"), ["CMakeFiles/app.dir/main.c.o", down, up, "app"]);
    assert_eq!(field(list(&report["traces"]), "kind"), ["pre-link", "pre-link", "pre-link", "link"]);
    let coverage = |report: &Value, name| {
        let plugin = with(&report["plugins"], "name", name)[0];
        json!([plugin["compiles"]["ran"], plugin["compiles"]["total"], plugin["links"]["ran"]])
    };
    assert_eq!(
        [coverage(&report, "tally"), coverage(&report, "picky")],
        [json!([0, 3, 1]), json!([2, 3, 1])]
    );
    let absence = &with(&report["plugins"], "name", "picky")[0]["did_not_run"][0];
    assert_eq!(outputs(&report, absence), ["CMakeFiles/app.dir/main.c.o"]);
    let [no_site] = with(&report["findings"], "code", "plugin-no-site")[..] else { panic!("{report:#}") };
    assert_eq!((outputs(&report, no_site), &no_site["count"]), (vec![down, up], &json!(2)));
    let [twice] = with(&report["findings"], "code", "plugin-ran-twice")[..] else { panic!("{report:#}") };
    assert!(
        twice["message"]
            .as_str()
            .unwrap()
            .contains("(plugin picky), added at scalar-optimizer-late, ran on down and up ")
    );
    assert_eq!(outputs(&report, twice), [down, up, "app"]);
    assert!(with(&report["findings"], "code", "plugin-not-in-link").is_empty());

    build(&sandbox, &[linking(&[])]);
    assert!(!has_counter());
    let report = explain(&sandbox);
    assert_eq!((list(&report["traces"]).len(), coverage(&report, "tally")), (4, json!([0, 3, 0])));
    let missing = with(&report["findings"], "code", "plugin-not-in-link");
    assert_eq!((missing.len(), outputs(&report, missing[1])), (2, vec!["app"]));
    let fixes = field(missing, "fix").concat();
    for library in [tally, picky] {
        assert!(fixes.contains(&format!("-Wl,--load-pass-plugin={library}")), "{fixes}");
    }
    assert!(with(&report["findings"], "code", "plugin-ran-twice").is_empty());

    let object = fs::metadata(sandbox.path("build").join(up)).unwrap().modified().unwrap();
    let record = |source| {
        sandbox.passlens(&["record", "--compile-commands", "build", source, "-o", "up.json", "--json"])
    };
    record("part.c").refuses(&["2 commands", "up/part.c", "down/part.c"]);
    assert_eq!(record("up/part.c").ok().json()["steps"], with(&report["traces"], "output", up)[0]["steps"]);
    assert_eq!(fs::metadata(sandbox.path("build").join(up)).unwrap().modified().unwrap(), object);
}

#[test]
fn full_lto_repeats_a_pass_only_on_what_the_link_took_and_one_commands_finding_is_not_repeated() {
    let (sandbox, tally) = (sources(), plugin("22", "tally"));
    let (clang, loading) = (tool("22", "clang"), format!("-fpass-plugin={tally}"));
    let run = |words: &[&str]| {
        sandbox.passlens(&[&["record", "-o", "traces/", "--", &clang, "-O2", "-flto"], words].concat()).ok()
    };
    run(&["-c", "up/part.c", "-o", "up.o", &loading]);
    assert_eq!(field(list(&explain(&sandbox)["findings"]), "code"), ["link-not-recorded"]);
    run(&["-shared", "-fuse-ld=lld", "up.o", "-o", "up.so", &loading]);
    let report = explain(&sandbox);
    assert_eq!(field(list(&report["findings"]), "code"), ["plugin-not-in-link"]);
    assert!(with(&report["plugins"], "name", "tally.so").is_empty(), "{}", report["plugins"]);
    assert_eq!(with(&report["plugins"], "name", "tally")[0]["loaded"], true);

    run(&["-c", "up/part.c", "-o", "again.o", &loading]);
    run(&[
        "-shared",
        "-fuse-ld=lld",
        "./again.o",
        "-o",
        "again.so",
        &format!("-Wl,--load-pass-plugin={tally}"),
    ]);
    let report = explain(&sandbox);
    assert_eq!(
        outputs(&report, with(&report["findings"], "code", "plugin-ran-twice")[0]),
        ["again.o", "again.so"]
    );
}

#[test]
fn a_damaged_trace_stops_nothing_and_an_error_sets_the_status() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("traces")).unwrap();
    sandbox.passlens(&["explain", "traces"]).refuses(&["no .passlens files", "record -o FOLDER"]);
    sandbox.write("traces/.draft.passlens", "");
    sandbox.write("traces/cut\x1b.passlens", "");
    sandbox.passlens(&["explain", "traces"]).refuses(&["no trace", "not a passlens trace"]);
    let record = ["record", "loops.ll", "--llvm=22", "--passes=sroa", "-o", "traces/a.passlens"];
    sandbox.passlens(&[&record[..], &["--load-pass-plugin=absent.so"]].concat()).exits(1);
    let text = sandbox.passlens(&["explain", "traces"]).exits(1).stdout;
    for part in ["1 compile and 1 unreadable trace", "Cannot read cut\\1B.passlens", "error[plugin-missing]"]
    {
        assert!(text.contains(part), "{text}");
    }
    sandbox.passlens(&["steps", "traces"]).refuses(&["is a folder", "passlens explain FOLDER"]);
}

#[test]
fn recording_from_compile_commands_leaves_the_builds_side_files_alone() {
    let (sandbox, side_files) = (Sandbox::new(), ["a.d", "a.json", "a.dia", "a.map", "link.d", "a.o"]);
    sandbox.write("a.c", "int twice(int x) { return x + x; }\n");
    side_files.iter().for_each(|name| sandbox.write(name, "kept"));
    for flags in [
        "-c -MD -MF a.d -MJ a.json --serialize-diagnostics a.dia",
        "-c -MD -MFa.d -MJa.json",
        "-c -Wp,-MD,a.d -fno-integrated-as",
        "-shared -nostdlib -flto -fuse-ld=lld -Wl,-Map=a.map -Xlinker --dependency-file -Xlinker link.d",
    ] {
        let command = format!("{} -O1 {flags} a.c -o a.o", tool("22", "clang"));
        let entries = json!([{"directory": ".", "file": "a.c", "command": command}]);
        sandbox.write("compile_commands.json", entries.to_string());
        sandbox.passlens(&["record", "--compile-commands=.", "a.c", "-o", "t.passlens"]).ok();
        assert_eq!(side_files.map(|name| sandbox.read(name)), ["kept"; 6], "{flags}");
        let report = sandbox.passlens(&["elf", "t.passlens", "--json"]).ok().json();
        assert!(report["objects"][0]["header"].is_object(), "{flags}");
    }
}

#[test]
fn compile_commands_are_read_in_both_forms_and_their_faults_are_named() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("db")).unwrap();
    sandbox.write("a b.c", "int NAME(int x) { return x + x; }\n");
    let clang = tool("22", "clang");
    let entries = json!([
        {"directory": "..", "file": "a b.c", "command": format!("{clang} -O1 \"-DNAME=one\" -c a\\ b.c -o one.o")},
        {"directory": ".", "file": "../a b.c", "arguments": [clang, "-O1", "-DNAME=two", "-c", "../a b.c", "-otwo.o"]},
        {"directory": ".", "file": "quote.c", "command": "cc \"quote.c"},
        {"directory": ".", "file": "bare.c"},
    ]);
    sandbox.write("db/compile_commands.json", format!("\u{feff}{entries:#}").replace('\n', "\r\n"));
    let record =
        |source| sandbox.passlens(&["record", "--compile-commands", "db", source, "-o", "t.passlens"]);
    for (object, function) in [("one.o", "one"), ("two.o", "two")] {
        record(object).ok();
        assert!(!sandbox.passlens(&["steps", "t.passlens", "--function", function]).ok().stdout.is_empty());
    }
    record("a b.c").refuses(&["2 commands", "one.o", "db/two.o"]);
    record("quote.c").refuses(&["unclosed quote"]);
    for own in ["a b.c", "db/compile_commands.json"] {
        sandbox
            .passlens(&["record", "--compile-commands=db", "one.o", "-o", own])
            .refuses(&["would destroy"]);
    }
    record("bare.c").refuses(&["no command"]);
    record("bore.c").refuses(&["did you mean bare.c"]);
    for (text, reason) in
        [("[]", "lists none"), ("[{\"file\":", "line 1"), ("[3]", "an entry with a directory")]
    {
        sandbox.write("db/compile_commands.json", text);
        record("a.c").refuses(&["compile_commands.json", reason]);
    }
}
