//! Both forms of a trace.

use std::fs;

use serde_json::Value;

use crate::support::{Outcome, Sandbox, field, fixture, plugin, source_path};

fn record_example(sandbox: &Sandbox, trace: &str) {
    let targets = ["--target=x86_64-pc-linux-gnu", "--target=riscv32", "--target=nvptx64"];
    sandbox
        .passlens(
            &[
                &["elf", "loops.ll", "--llvm=22", "--load-pass-plugin", &plugin("22", "tally"), "-o", trace],
                &targets[..],
            ]
            .concat(),
        )
        .ok();
}

#[test]
fn both_forms_hold_the_same_trace_and_open_without_llvm() {
    let sandbox = Sandbox::new();
    record_example(&sandbox, "first.passlens");
    fs::remove_file(sandbox.path("loops.ll")).unwrap();
    let without_llvm = |arguments: &[&str]| {
        Outcome::of(sandbox.passlens_command(arguments).env("PASSLENS_LLVM_PATH", "").env("PATH", ""))
            .ok()
            .stdout
    };
    without_llvm(&["export", "first.passlens", "-o", "first.json"]);
    sandbox.write("saved again.txt", format!("\u{feff}{}", sandbox.read("first.json").replace('\n', "\r\n")));
    without_llvm(&["export", "saved again.txt", "-o", "second.passlens"]);
    without_llvm(&["export", "second.passlens", "-o", "second", "--format", "json"]);
    assert!(sandbox.read("first.json") == sandbox.read("second"));
    let shown = without_llvm(&["show", "first.passlens", "--step=700", "--function=dot", "--after"]);
    assert!(shown.contains("define"));
    assert_eq!(without_llvm(&["show", "first.json", "--step=700", "--function=dot", "--after"]), shown);
}

#[test]
fn the_json_form_follows_the_published_schema() {
    let sandbox = Sandbox::new();
    record_example(&sandbox, "t.json");
    let schema: Value =
        serde_json::from_str(&fs::read_to_string(source_path("docs/trace.schema.json")).unwrap()).unwrap();
    assert!(
        sandbox.passlens(&["schema"]).ok().json() == schema,
        "./dev generate renews docs/trace.schema.json"
    );
    let mut trace: Value = serde_json::from_str(&sandbox.read("t.json")).unwrap();
    let validate = || {
        let arguments = ["-i", "t.json", &source_path("docs/trace.schema.json")];
        Outcome::of(sandbox.command("/usr/bin/jsonschema").args(arguments))
    };
    validate().ok();
    trace["runs"][0]["steps"][0]["outcome"] = "perhaps".into();
    sandbox.write("t.json", trace.to_string());
    assert!(validate().exits(1).stderr.contains("perhaps"));
}

/// The fixtures are never recorded again: every later release has to open them.
#[test]
fn traces_of_the_first_format_open_whole() {
    let sandbox = Sandbox::new();
    for name in ["v1.json", "v1.passlens"] {
        let trace = source_path(&format!("tests/fixtures/{name}"));
        let steps =
            sandbox.passlens(&["steps", &trace, "--pass=sroa", "--changed", "--json"]).ok().json_lines();
        assert_eq!(field(&steps, "phase"), ["pre-link"], "{name}");
        let diff = sandbox.passlens(&["show", &trace, "--step", &steps[0]["step"].to_string()]).ok().stdout;
        assert!(diff.contains("\n-  %slot = alloca float, align 4\n"), "{diff}");
        let report = sandbox.passlens(&["elf", &trace, "--json"]).ok().json();
        assert_eq!(report["objects"][1]["flag_names"][0], "single-float ABI");
        assert_eq!(report["objects"][1]["driver"], "llvm-lto2");
    }
}

/// Later releases may add fields.
fn holds(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Object(_), Value::Object(members)) => {
            members.iter().all(|(name, part)| holds(&whole[name], part))
        }
        (Value::Array(all), Value::Array(items)) => {
            all.len() == items.len() && all.iter().zip(items).all(|(whole, part)| holds(whole, part))
        }
        _ => whole == part,
    }
}

#[test]
fn every_fixture_gives_back_all_that_it_was_written_with() {
    let sandbox = Sandbox::new();
    let cases = [
        ("v1", "steps", "pre-link"),
        ("v1-command", "explain", "Plugin tally"),
        ("v1-codegen", "show --assembly", "sum:"),
        ("v1-log", "explain", "log-imported"),
        ("v1-source", "source", "return twice(x) + 1;"),
    ];
    for (name, command, expected) in cases {
        let forms = ["json", "passlens"].map(|form| source_path(&format!("tests/fixtures/{name}.{form}")));
        let written = fixture(name);
        for trace in &forms {
            sandbox.passlens(&["export", trace, "-o", "t.json"]).ok();
            assert!(holds(&serde_json::from_str(&sandbox.read("t.json")).unwrap(), &written), "{trace}");
            let printed = Outcome::of(sandbox.passlens_command(&[]).args(command.split(' ')).arg(trace)).ok();
            assert!(printed.stdout.contains(expected), "{printed:?}");
        }
    }
}

#[test]
fn damaged_and_newer_traces_get_a_reason() {
    let sandbox = Sandbox::new();
    sandbox.passlens(&["record", "loops.ll", "--llvm=22", "--passes=sroa", "-o", "t.json"]).ok();
    sandbox.passlens(&["export", "t.json", "-o", "t.passlens"]).ok();
    let (json, compact) = (sandbox.read("t.json"), fs::read(sandbox.path("t.passlens")).unwrap());
    let cases: [(&[u8], &str); 8] = [
        (b"", "not a passlens trace"),
        (b"{\"name\": \"something else\"}", "not a passlens trace"),
        (&json.as_bytes()[..json.len() / 2], "damaged"),
        (&compact[..compact.len() - 20], "damaged"),
        (&json.replacen("\"pass\":0", "\"pass\":99", 1).into_bytes(), "missing"),
        (b"{\"format\": \"passlens-trace\", \"version\": 99, \"runs\": 7}", "newer passlens"),
        (b"{\"version\": 3, \"format\": \"passlens-trace\"}\n\xff not JSON", "newer passlens"),
        (b"PASSLENS\x63\0\0\0", "newer passlens"),
    ];
    for (bytes, reason) in cases {
        sandbox.write("bad", bytes);
        sandbox.passlens(&["steps", "bad"]).refuses(&[reason]);
    }
}
