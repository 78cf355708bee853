//! LTO from pre-link to object, through each driver.

use serde_json::{Value, json};

use crate::support::{LLVMS, Outcome, Sandbox, field, list, plugin, riscv_pair};

const MODES: [&str; 3] = ["--lto=full", "--lto=thin", "--lto=mixed"];

fn pair() -> Sandbox {
    let sandbox = Sandbox::new();
    riscv_pair(&sandbox, ["ilp32f"; 2]);
    sandbox
}

fn record(sandbox: &Sandbox, flags: &[&str]) -> Value {
    let outcome = sandbox.passlens(&[&["record", "-o", "t.json"], flags].concat());
    assert!(matches!(outcome.status, Some(0 | 1)), "{outcome:?}");
    serde_json::from_str(&sandbox.read("t.json")).unwrap()
}

/// `phase module pipeline` for each run.
fn runs(trace: &Value) -> Vec<String> {
    let describe =
        |run: &Value| ["phase", "module", "pipeline_text"].map(|name| run[name].as_str().unwrap()).join(" ");
    list(&trace["runs"]).iter().map(describe).collect()
}

fn defined_symbols(trace: &Value) -> Vec<&str> {
    let linked = list(&trace["objects"]).iter().filter(|object| !object["lto"].is_null());
    let symbols = linked.flat_map(|object| list(&object["symbols"]));
    let mut names = field(
        symbols.filter(|symbol| symbol["defined"] == true && symbol["info"].as_u64() >= Some(16)),
        "name",
    );
    names.sort();
    names
}

#[test]
fn the_float_abi_survives_every_driver_and_mode_from_llvm_19() {
    let sandbox = pair();
    for llvm in LLVMS {
        let drivers = ["llvm-lto2", "llvm-lto", "gold", "lld"];
        let drivers = &drivers[..if llvm == "14" { 3 } else { 4 }];
        let flags: Vec<String> = drivers.iter().map(|driver| format!("--lto-driver={driver}")).collect();
        let flags: Vec<&str> = flags.iter().map(String::as_str).chain(MODES).collect();
        let report = sandbox
            .passlens(&[&["elf", "a.ll", "b.ll", "--json", "--llvm", llvm], &flags[..]].concat())
            .ok()
            .json();

        let mut expected = vec![json!(["a.o", null, null]), json!(["b.o", null, null])];
        for (mode, names) in [
            ("full", &["combined.o"][..]),
            ("thin", &["a.thin.o", "b.thin.o"]),
            ("mixed", &["combined.o", "b.thin.o"]),
        ] {
            expected.extend(
                drivers.iter().flat_map(|driver| names.iter().map(move |name| json!([name, mode, driver]))),
            );
        }
        let objects = list(&report["objects"]);
        assert_eq!(
            objects
                .iter()
                .map(|object| json!([object["name"], object["lto"], object["driver"]]))
                .collect::<Vec<_>>(),
            expected
        );
        for object in objects {
            assert_eq!(object["header"]["flags"], if llvm == "14" { 0 } else { 2 }, "LLVM {llvm}: {object}");
            assert_eq!(list(&object["flag_names"]).contains(&json!("single-float ABI")), llvm != "14");
        }
        assert_eq!(
            field(list(&report["findings"]), "code")
                .iter()
                .filter(|code| **code == "lto-link-unwatched")
                .count(),
            2
        );
    }
}

#[test]
fn link_steps_equal_the_linkers_own_log_and_fit_their_graph() {
    let sandbox = pair();
    for (llvm, driver) in
        [("22", "llvm-lto2"), ("19", "llvm-lto2"), ("14", "llvm-lto2"), ("22", "lld"), ("19", "lld")]
    {
        let flags = [
            "a.ll",
            "loops.ll",
            "b.ll",
            "--target=riscv32,+m",
            "--llvm",
            llvm,
            "--lto=mixed",
            "--lto-driver",
            driver,
        ];
        sandbox.write("loops.ll", sandbox.read("loops.ll").replace("!llvm.module.flags", "!unused.flags"));
        let trace = record(&sandbox, &flags);
        let expected = [
            "pre-link a.ll lto-pre-link<O2>",
            "pre-link loops.ll thinlto-pre-link<O2>",
            "pre-link b.ll thinlto-pre-link<O2>",
            "link combined module lto<O2>",
            "link loops.ll thinlto<O2>",
            "link b.ll thinlto<O2>",
        ];
        assert_eq!(runs(&trace), expected, "LLVM {llvm}, {driver}");

        // The printed commands, pasted in turn, with the linker's own log on one thread.
        let logging = if driver == "lld" {
            " --lto-debug-pass-manager --thinlto-jobs=1"
        } else {
            " -debug-pass-manager -thinlto-threads=1"
        };
        let mut log = String::new();
        for command in list(&trace["commands"]) {
            let words = field_texts(&command["arguments"]);
            let extra =
                if command["purpose"].as_str().unwrap().starts_with("Linking") { logging } else { "" };
            log = Outcome::of(sandbox.command(words[0]).args(&words[1..]).args(extra.split_whitespace()))
                .stderr;
        }
        let ran = log
            .lines()
            .filter_map(|line| line.trim_start().strip_prefix("Running pass: ")?.split(" on ").next());
        let mut theirs: Vec<&str> =
            ran.filter(|class| !class.contains("Wrapper") && !class.contains("Repeated")).collect();
        let links = list(&trace["runs"]).iter().filter(|run| run["phase"] == "link");
        let mut ours = Vec::new();
        for run in links {
            for step in list(&run["steps"]) {
                let class = run["passes"][step["pass"].as_u64().unwrap() as usize]["class"].as_str().unwrap();
                let node = &run["pipeline"][step["node"].as_u64().unwrap() as usize];
                assert!(
                    node["class"] == class || node["class"] == "FunctionToLoopPassAdaptor",
                    "{class} in {node}"
                );
                ours.push(class);
            }
        }
        // The linker takes the largest module first.
        ours.sort();
        theirs.sort();
        assert!(ours == theirs, "LLVM {llvm}, {driver}: {} steps against {}", ours.len(), theirs.len());

        let shapes = sandbox.passlens(&[&["pipeline", "--json"], &flags[..]].concat()).json();
        let passes =
            |run: &Value| list(&run["pipeline"]).iter().filter(|node| node["kind"] == "pass").count();
        let shown: Vec<usize> =
            list(&shapes["pipelines"]).iter().map(|pipeline| list(&pipeline["passes"]).len()).collect();
        assert_eq!(
            shown,
            list(&trace["runs"]).iter().map(passes).collect::<Vec<_>>(),
            "LLVM {llvm}, {driver}"
        );
    }
}

fn field_texts(texts: &Value) -> Vec<&str> {
    list(texts).iter().map(|text| text.as_str().unwrap()).collect()
}

#[test]
fn plugins_and_their_options_work_at_link_time() {
    let sandbox = Sandbox::new();
    for (llvm, driver) in [("22", "lld"), ("19", "llvm-lto2"), ("14", "llvm-lto2")] {
        let flags =
            ["--load-pass-plugin", &plugin(llvm, "tally"), "--mllvm=-tally-tag=mine", "--mllvm=-polly"];
        let trace = record(
            &sandbox,
            &[&["loops.ll", "--llvm", llvm, "--lto=thin", "--lto-driver", driver], &flags[..]].concat(),
        );
        let steps = sandbox.passlens(&["steps", "t.json", "--json"]).ok().json_lines();
        for (kind, name) in [("plugin", "tally"), ("static", "Polly")] {
            let own = steps.iter().filter(|step| step["origin"] == json!({"kind": kind, "name": name}));
            assert!(field(own, "phase").contains(&"link"), "LLVM {llvm}: {name}");
        }
        assert!(field(list(&trace["objects"][1]["symbols"]), "name").contains(&"mine.calls"), "LLVM {llvm}");
        assert_eq!(field(list(&trace["plugins"]), "name"), ["tally", "Polly"]);
    }
}

#[test]
fn the_link_takes_its_own_pipeline() {
    let sandbox = Sandbox::new();
    let flags = ["loops.ll", "--llvm=22", "--lto=full", "-O1", "--load-pass-plugin", &plugin("22", "tally")];
    for own in [
        &["--passes=function(tally)"][..],
        &["--link-arg=-opt-pipeline=function(tally)"],
        &["--passes=function(tally)", "--lto-driver=lld"],
    ] {
        let trace = record(&sandbox, &[&flags[..], own].concat());
        assert_eq!(
            runs(&trace),
            ["pre-link loops.ll lto-pre-link<O1>", "link combined module function(tally)"]
        );
        assert!(field(list(&trace["runs"][1]["passes"]), "name").contains(&"tally"));
    }
    sandbox
        .passlens(&[&["record", "-o", "t.json", "--passes=globaldc"], &flags[..]].concat())
        .refuses(&["Did you mean 'globaldce'"]);
}

#[test]
fn only_what_is_exported_stays_visible() {
    let sandbox = pair();
    for driver in ["llvm-lto2", "llvm-lto", "lld", "gold"] {
        let flags = ["a.ll", "b.ll", "--llvm=22", "--lto=full", "--lto-driver", driver];
        assert_eq!(defined_symbols(&record(&sandbox, &flags)), ["scale", "twice"], "{driver}");
        assert_eq!(
            defined_symbols(&record(&sandbox, &[&flags[..], &["--export=scale"]].concat())),
            ["scale"],
            "{driver}"
        );
    }
    sandbox.passlens(&["elf", "a.ll", "--lto=thin", "--export=scael"]).refuses(&["did you mean 'scale'"]);
}

#[test]
fn symbols_resolve_as_a_linker_resolves_them() {
    let sandbox = Sandbox::new();
    let module = |linkage: &str, value: u32| format!("define {linkage} i32 @f() {{\n  ret i32 {value}\n}}\n");
    std::fs::create_dir(sandbox.path("other")).unwrap();
    sandbox.write("m,1.ll", module("weak", 1));
    sandbox.write("other/m,1.ll", module("", 2));
    for llvm in ["22", "14"] {
        let trace = record(&sandbox, &["m,1.ll", "other/m,1.ll", "--lto=full", "--llvm", llvm]);
        let last =
            list(&trace["runs"]).iter().map(|run| list(&run["steps"]).len()).sum::<usize>().to_string();
        assert!(
            sandbox
                .passlens(&["show", "t.json", "--step", &last, "--function=f", "--after"])
                .ok()
                .stdout
                .contains("ret i32 2")
        );
    }
    sandbox.write("again.ll", module("", 3));
    sandbox
        .passlens(&["elf", "other/m,1.ll", "again.ll", "--lto=full"])
        .refuses(&["f is defined in both m,1.ll and again.ll"]);
}

#[test]
fn a_link_may_have_more_symbols_than_a_command_line_holds() {
    let sandbox = Sandbox::new();
    let name = |index: usize| format!("{} {index}", "x".repeat(1000));
    sandbox.write(
        "many.ll",
        (0..3000).map(|index| format!("@\"{}\" = global i32 1\n", name(index))).collect::<String>(),
    );
    let report = sandbox.passlens(&[
        "elf",
        "many.ll",
        "--llvm=22",
        "--lto=full",
        "--lto-driver=llvm-lto2",
        "--lto-driver=llvm-lto",
        "--json",
    ]);
    assert_eq!(defined_symbols(&report.ok().json()).len(), 2 * 3000);
}

#[test]
fn bitcode_keeps_its_kind_only_in_mixed_lto() {
    let sandbox = Sandbox::new();
    for (name, kind) in [("one", "-flto=thin"), ("two", "-flto=full")] {
        sandbox.write(&format!("{name}.c"), format!("int {name}(void) {{ return 1; }}"));
        sandbox.llvm("22", "clang", &["-O2", "-c", kind, &format!("{name}.c")]).ok();
    }
    let links = |mode| runs(&record(&sandbox, &["one.o", "two.o", "--llvm=22", mode])).split_off(2);
    assert_eq!(links("--lto=mixed"), ["link combined module lto<O2>", "link one.o thinlto<O2>"]);
    assert_eq!(links("--lto=thin"), ["link one.o thinlto<O2>", "link two.o thinlto<O2>"]);
    assert_eq!(links("--lto=full"), ["link combined module lto<O2>"]);
}

#[test]
fn a_split_unit_gives_a_thin_task_and_a_combined_one() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "v.cpp",
        "struct A { virtual int f(); };\nint A::f() { return 1; }\nint call(A *a) { return a->f(); }",
    );
    let cflags = ["-fwhole-program-vtables", "-fsplit-lto-unit", "-fvisibility=hidden"];
    sandbox.llvm("22", "clang", &[&["-O2", "-c", "-flto=thin", "v.cpp"], &cflags[..]].concat()).ok();
    let trace = record(&sandbox, &["v.o", "--llvm=22", "--lto=thin"]);
    assert_eq!(runs(&trace), ["link combined module lto<O2>", "link v.o thinlto<O2>"]);
    assert_eq!(field(list(&trace["findings"]), "code"), ["lto-split-unit"]);
    assert!(defined_symbols(&trace).contains(&"_ZTV1A"));

    let trace = record(
        &sandbox,
        &[
            "v.cpp",
            "--llvm=22",
            "--lto=thin",
            "--cflag=-fsplit-lto-unit",
            "--cflag=-fwhole-program-vtables",
            "--cflag=-fvisibility=hidden",
        ],
    );
    assert_eq!(
        runs(&trace),
        ["pre-link v.cpp thinlto-pre-link<O2>", "link combined module lto<O2>", "link v.cpp thinlto<O2>"]
    );
}

#[test]
fn a_crash_on_one_thread_is_blamed_on_that_threads_pass() {
    let sandbox = Sandbox::new();
    crate::support::lua_parser(&sandbox, "22");
    let meddle = ["--load-pass-plugin", &plugin("22", "meddle"), "--mllvm=-meddle=crash"];
    let trace = record(
        &sandbox,
        &[&["lparser.ll", "loops.ll", "--llvm=22", "--lto=thin", "--no-ir"], &meddle[..]].concat(),
    );
    let steps = sandbox.passlens(&["steps", "t.json", "--json"]).ok().json_lines();
    let crashed: Vec<_> = steps.iter().filter(|step| step["outcome"] == "crashed").collect();
    assert_eq!(
        crashed
            .iter()
            .map(|step| json!([step["phase"], step["class"], step["functions"]]))
            .collect::<Vec<_>>(),
        [json!(["link", "MeddlePass", ["dot"]])]
    );
    assert!(field(list(&trace["findings"]), "code").contains(&"pass-crashed"));
}

#[test]
fn a_source_loses_at_link_time_what_a_real_build_loses() {
    let sandbox = Sandbox::new();
    sandbox.write("f.c", "double twice(double x) { return x + x; }");
    for target in [
        &["--target=loongarch64-linux-gnu,abi=lp64s"][..],
        &["--target=loongarch64-linux-gnu", "--cflag=-mabi=lp64s"],
    ] {
        let report =
            sandbox.passlens(&[&["elf", "f.c", "--llvm=19", "--lto=full", "--json"], target].concat()).json();
        let objects = list(&report["objects"]);
        assert_eq!(
            objects.iter().map(|object| object["header"]["flags"].clone()).collect::<Vec<_>>(),
            [0x41, 0x43]
        );
        assert_eq!(field(objects.iter().map(|object| &object["provenance"]), "tool"), ["clang", "llvm-lto2"]);
    }
}
