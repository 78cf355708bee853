//! LTO's phases side by side, a plugin's findings across them, and `elf` over versions and traces.

use serde_json::{Value, json};

use crate::support::{Sandbox, field, list, plugin, riscv_pair};

fn pair() -> Sandbox {
    let sandbox = Sandbox::new();
    riscv_pair(&sandbox, ["ilp32f"; 2]);
    sandbox
}

/// Records the pair with tally, which registers at vectorizer-start, and explains the trace.
fn explain(sandbox: &Sandbox, llvm: &str, flags: &[&str]) -> Value {
    let tally = plugin(llvm, "tally");
    let record = ["record", "a.ll", "b.ll", "-o", "t.passlens", "--llvm", llvm, "--load-pass-plugin", &tally];
    sandbox.passlens(&[&record, flags].concat()).ok();
    sandbox.passlens(&["explain", "t.passlens", "--json"]).ok().json()
}

/// tally's state and count in each run.
fn shares(runs: &Value) -> Value {
    list(runs).iter().map(|run| json!([run["plugins"][0]["state"], run["plugins"][0]["runs"]])).collect()
}

fn finding<'a>(report: &'a Value, code: &str) -> Option<&'a Value> {
    list(&report["findings"]).iter().find(|finding| finding["code"] == code)
}

#[track_caller]
fn assert_says(text: &Value, words: &str) {
    assert!(text.as_str().is_some_and(|text| text.contains(words)), "no {words:?} in {text}");
}

#[test]
fn the_phases_show_where_a_pass_runs() {
    let sandbox = pair();
    let flags = ["--lto=thin", "--lto=mixed", "--lto-driver=llvm-lto2", "--lto-driver=llvm-lto"];
    let report = explain(&sandbox, "22", &flags);
    let [thin, mixed] = list(&report["phases"]) else { panic!("{report}") };
    assert_eq!(shares(&thin["pre_link"]), json!([["no-site", 0], ["no-site", 0]]));
    assert_eq!(shares(&thin["links"][0]["tasks"]), json!([["ran", 1], ["ran", 1]]));
    assert_eq!(shares(&mixed["pre_link"]), json!([["ran", 1], ["no-site", 0]]));

    // Each input leads to its own task, and that to its own object.
    for flow in [thin, mixed] {
        for index in 0..2 {
            let (task, object) = (&flow["links"][0]["tasks"][index], &flow["links"][0]["objects"][index]);
            assert_eq!(task["inputs"], json!([flow["pre_link"][index]["run"]]));
            assert_eq!((&object["run"], &object["flags"]), (&task["run"], &json!(2)));
        }
        let old = &flow["links"][1];
        assert_eq!((list(&old["tasks"]).len(), list(&old["objects"]).len()), (0, 2));
        assert_says(&old["reason"], "llvm-lto loads no plugins");
    }

    let text = sandbox.passlens(&["explain", "t.passlens"]).ok().stdout;
    let line =
        "tally: no site in pre-link; ran 2× in the link by llvm-lto2; not loaded in the link by llvm-lto.";
    assert!(text.contains(line), "{text}");
    let steps = sandbox.passlens(&["steps", "t.passlens", "--pass", "tally"]).ok().stdout;
    assert!(steps.contains("b.ll, riscv32, thin link by llvm-lto2:"), "{steps}");
}

#[test]
fn a_pass_that_ran_before_the_link_has_run_and_in_both_phases_ran_twice() {
    let sandbox = pair();
    let once = explain(&sandbox, "19", &["--lto=full"]);
    assert_eq!(shares(&once["phases"][0]["links"][0]["tasks"]), json!([["no-site", 0]]));
    assert_eq!(once["findings"], json!([]));
    assert_says(&once["plugins"][0]["fate"], "ran 2 times");

    // Thin LTO beside it runs the pass too, but in another build.
    assert_eq!(explain(&sandbox, "19", &["--lto=full", "--lto=thin"])["findings"], json!([]));

    let twice = explain(&sandbox, "22", &["--lto=full", "--lto=thin", "--no-ir"]);
    assert_eq!(field(list(&twice["findings"]), "code"), ["plugin-ran-twice"]);
    let found = &twice["findings"][0];
    assert_says(&found["message"], "ran on scale and twice both before the link and in it, in full LTO.");
    assert_says(&found["fix"], "Only pre-link has a site for pipeline-start");
    assert_says(&found["fix"], "Only the link has a site for full-link-time-optimization-early");
}

#[test]
fn a_link_time_pass_never_runs_with_a_driver_that_loads_no_plugins() {
    let sandbox = pair();
    for (flags, fix) in [
        (&["--lto-driver=llvm-lto"][..], "--lto-driver llvm-lto2"),
        (&["--lto-driver=gold"], "--lto-driver llvm-lto2"),
        (&["--passes=globaldce"], "drop the link's own pipeline"),
    ] {
        let report = explain(&sandbox, "22", &[&["--lto=thin"], flags].concat());
        let found = finding(&report, "plugin-no-site").unwrap_or_else(|| panic!("{report}"));
        assert_says(&found["fix"], "thinlto<O2>, which runs at link time");
        assert_says(&found["fix"], fix);
    }
}

/// The LLVM's major version and the flags of each object.
fn columns(report: &Value) -> Value {
    let major = |object: &Value| object["llvm"].as_str().map(|version| version[..2].to_owned());
    list(&report["objects"]).iter().map(|object| json!([major(object), object["header"]["flags"]])).collect()
}

#[test]
fn other_llvms_add_only_their_objects() {
    let sandbox = pair();
    let elf = ["elf", "a.ll", "--lto=full", "--llvm=22", "--llvm=14", "--llvm=22", "--json", "-o", "t.json"];
    let report = sandbox.passlens(&elf).ok().json();
    assert_eq!(columns(&report), json!([["22", 2], ["22", 2], ["14", 0], ["14", 0]]));
    let explained = sandbox.passlens(&["explain", "t.json", "--json"]).ok().json();
    let link = &explained["phases"][0]["links"][0];
    assert_eq!((list(&link["tasks"]).len(), list(&link["objects"]).len()), (1, 1));

    sandbox.passlens(&["elf", "a.ll", "--llvm=22", "--llvm=99"]).refuses(&["LLVM 99 was not found"]);
    sandbox.passlens(&["record", "a.ll", "--llvm=22", "--llvm=14", "-o", "u.json"]).refuses(&["repeated"]);
}

#[test]
fn an_llvm_that_cannot_read_the_input_has_the_reason_in_its_column() {
    let sandbox = Sandbox::new();
    sandbox.write("new.ll", "define void @f() memory(none) {\n  ret void\n}\n");
    for (llvms, old) in [(["--llvm=22", "--llvm=14"], 1), (["--llvm=14", "--llvm=22"], 0)] {
        let report = sandbox.passlens(&[&["elf", "new.ll", "--json"], &llvms[..]].concat()).ok().json();
        assert_says(&report["objects"][old]["error"], "new.ll:1:");
        assert_says(&report["objects"][old]["llvm"], "14.");
        assert!(report["objects"][1 - old]["header"].is_object());
    }
    sandbox.write("bad.ll", "no IR");
    sandbox.passlens(&["elf", "bad.ll", "--llvm=22", "--llvm=14"]).refuses(&["bad.ll:1:"]);
}

#[test]
fn traces_stand_beside_each_other_and_beside_objects() {
    let sandbox = pair();
    for (llvm, trace) in [("22", "new.json"), ("14", "old.passlens")] {
        sandbox.passlens(&["elf", "a.ll", "--llvm", llvm, "-o", trace]).ok();
    }
    sandbox.llvm("22", "llc", &["a.ll", "-filetype=obj", "-o", "own.o"]).ok();
    // They are not meant for one link, so their differing ABIs are no error.
    let report = sandbox.passlens(&["elf", "old.passlens", "own.o", "new.json", "--json"]).ok().json();
    assert_eq!(columns(&report), json!([["14", 0], [null, 2], ["22", 2]]));
    assert_eq!(report["objects"][2]["trace"], "new.json");
}
