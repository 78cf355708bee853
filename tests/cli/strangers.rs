//! A trace from someone else runs nothing, writes nothing, and its text stays text.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::{Outcome, Sandbox, fixture, list, source_path};

/// For a terminal, a shell, DOT and SVG.
const POISON: &str = "\x1b[2J\x07\r\x7f\u{9b}\u{202e}\u{2066}\u{2028}'\"$(touch pwned)`touch pwned`\\\"]; forged [\"</text><script/>&\u{ffff}";
/// The fields that take only certain words, or base64.
const CLOSED: &str = "format status contents level lto lto_drivers driver phase kind unit outcome effect linkage severity data before after";

/// Equal names stay equal, so the trace still makes sense.
fn poison(value: &mut Value, field: &str) {
    match value {
        Value::String(text) if !text.is_empty() && !CLOSED.split(' ').any(|closed| closed == field) => {
            // IR is many lines in any case, but the list of symbols has to match their names.
            let is_ir = field == "add" && (!text.starts_with('@') || text.contains(' '));
            *text += &format!("{POISON}{}", if is_ir { "" } else { "\nFORGED" });
        }
        Value::Array(items) => items.iter_mut().for_each(|item| poison(item, field)),
        Value::Object(members) => members.iter_mut().for_each(|(name, member)| poison(member, name)),
        _ => {}
    }
}

#[track_caller]
fn assert_harmless(outcome: &Outcome) {
    let is_harmful =
        |c: char| c.is_control() && !"\n\t".contains(c) || "\u{202e}\u{2066}\u{2028}".contains(c);
    assert!(!outcome.stdout.contains(is_harmful) && !outcome.stderr.contains(is_harmful), "{outcome:?}");
    assert!(!outcome.stdout.contains("\nFORGED"), "{outcome:?}");
    if outcome.stdout.starts_with("<?xml") {
        let picture = roxmltree::Document::parse(&outcome.stdout).unwrap();
        assert!(!picture.descendants().any(|node| node.has_tag_name("script")));
    } else if outcome.stdout.starts_with("digraph") {
        let plain = outcome.stdout.replace("\\\\", "").replace("\\\"", "");
        assert!(plain.split('"').step_by(2).all(|unquoted| !unquoted.contains("forged")), "{plain}");
    }
}

include!("../inputs/with_samples.rs");

/// One trace with a build command, a plugin, remarks, LTO, a back end and a log's run.
fn of_every_kind() -> Value {
    let mut trace = fixture("v1-command");
    for other in ["v1-codegen", "v1-log", "v1"].map(fixture) {
        for part in ["runs", "objects", "findings"] {
            trace[part].as_array_mut().unwrap().extend_from_slice(list(&other[part]));
        }
    }
    for run in trace["runs"].as_array_mut().unwrap() {
        (run["command"], run["input"]) = (json!(0), Value::Null);
    }
    add_samples(&mut trace);
    trace
}

#[test]
fn no_command_lets_a_poisoned_trace_reach_a_terminal_a_picture_or_a_shell() {
    let (sandbox, mut trace) = (Sandbox::new(), of_every_kind());
    poison(&mut trace, "");
    sandbox.write("t.json", trace.to_string());
    fs::create_dir(sandbox.path("d")).unwrap();
    sandbox.passlens(&["export", "t.json", "-o", "d/t.passlens"]).ok();
    let changes = sandbox.passlens(&["steps", "d/t.passlens", "--changed", "--json"]).ok().json_lines();
    let change = changes.iter().find(|step| step["class"].as_str().unwrap().starts_with("SROA")).unwrap();
    let (step, symbol) = (change["step"].to_string(), change["functions"][0].as_str().unwrap());
    assert!(symbol.contains(POISON));

    let original = source_path("tests/fixtures/v1-command.passlens");
    let values = [
        ("TRACE", "d/t.passlens"),
        ("ORIGINAL", &original),
        ("FOLDER", "d"),
        ("STEP", &step),
        ("SYMBOL", symbol),
    ];
    let fill =
        |word: &str| values.iter().fold(word.to_owned(), |word, (name, value)| word.replace(name, value));
    let commands = fs::read_to_string(source_path("tests/inputs/trace-commands.txt")).unwrap();
    let mut lines: Vec<_> =
        commands.lines().flat_map(|line| ["", "--json"].map(|flag| line.replace("[--json]", flag))).collect();
    lines.dedup();
    for line in lines {
        let outcome = Outcome::of(sandbox.passlens_command(&[]).args(line.split_whitespace().map(fill)));
        // The name that ends the assembly is poisoned too.
        assert!(
            matches!(outcome.status, Some(0 | 1))
                || line.contains("--assembly")
                || outcome.stderr.contains("--trust"),
            "{outcome:?}"
        );
        assert_harmless(&outcome);
    }
    // These run LLVM, which this trace names wrongly.
    let running =
        "ask TRACE --step=STEP scev\nshow TRACE --step=STEP --rewrites\ndebug TRACE --step=STEP -- false\n";
    for line in running.lines() {
        assert_harmless(&Outcome::of(sandbox.passlens_command(&[]).args(line.split(' ').map(fill))).exits(2));
    }
    let commands = commands + running;
    if cfg!(feature = "gui") {
        assert_harmless(
            &sandbox
                .passlens(&["render", "d/t.passlens", "--view=steps", "--step", &step, "-o", "d/out.png"])
                .ok(),
        );
    }
    let help = sandbox.passlens(&["--help"]).ok().stdout;
    let listed = help.split("Without a command:").next().unwrap().split_once("Start here:").unwrap().1;
    // These read no trace, but for `render` above and `lsp`, which writes only JSON.
    let others = "cargo toolchains matrix place record import plugin render lsp schema completions install-desktop help";
    for name in listed.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next()) {
        assert!(others.contains(name) || commands.contains(&format!("{name} TRACE")), "{name} is not tried");
    }

    let printed = sandbox.passlens(&["extract", "d/t.passlens", "--step", &step, "-o", "m.ll"]).ok();
    assert_harmless(&printed);
    let echo = format!("printf '%s\\0' {}", printed.stdout);
    let words = Outcome::of(sandbox.command("bash").args(["-c", &echo])).ok().stdout;
    let prefix = trace["llvm"]["prefix"].as_str().unwrap();
    assert_eq!(words.split('\0').next().unwrap(), format!("{prefix}/bin/opt"));
    let names = |folder| fs::read_dir(sandbox.path(folder)).unwrap().map(|entry| entry.unwrap().file_name());
    let mut files: Vec<_> = names(".").chain(names("d")).collect();
    files.sort();
    assert_eq!(
        files,
        ["d", "loops.ll", "m.ll", "out", "out.html", "out.ll", "out.png", "t.json", "t.passlens", "times"]
    );
}

#[test]
fn a_replay_uses_no_program_and_no_path_that_came_with_the_trace() {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("bin")).unwrap();
    sandbox.write("bin/opt", "#!/bin/sh\ntouch pwned\n");
    fs::set_permissions(sandbox.path("bin/opt"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut trace = fixture("v1");
    (trace["recipe"]["no_ir"], trace["plugins"]) = (json!(true), json!([]));
    (trace["recipe"]["llvm"], trace["llvm"]["prefix"]) = (json!("."), json!("."));
    trace["runs"][0]["pipeline_text"] = json!("default<O0>");
    trace["modules"][0]["name"] = json!(sandbox.path("pwned"));
    let extract = |trace: &Value| {
        sandbox.write("t.json", trace.to_string());
        let outcome = sandbox.passlens(&["extract", "t.json", "--step=1", "-o", "m.ll"]);
        assert!(!sandbox.path("pwned").exists(), "{outcome:?}");
        outcome
    };
    assert!(!extract(&trace).stderr.contains("--trust"));
    // Without its digits, the version would be a folder: this one.
    trace["llvm"]["version"] = json!("x");
    extract(&trace).refuses(&["was not found"]);
    trace["recipe"]["mllvm"] = json!(["-pass-remarks-output=pwned"]);
    extract(&trace).refuses(&["-pass-remarks-output=pwned", "--trust"]);
}

#[test]
fn no_text_of_a_trace_becomes_a_pass_without_consent() {
    let sandbox = Sandbox::new();
    sandbox.passlens(&["record", "loops.ll", "--llvm=22", "-O1", "-o", "own.json"]).ok();
    let mut own: Value = serde_json::from_str(&sandbox.read("own.json")).unwrap();
    let run = &mut own["runs"][0];
    let pass = list(&run["passes"]).iter().position(|pass| pass["name"] == "instcombine").unwrap();
    let step = run["steps"].as_array_mut().unwrap().iter_mut().find(|step| step["pass"] == pass).unwrap();
    step["outcome"] = json!("crashed");
    let node = format!("/runs/0/pipeline/{}", step["node"]);
    let forgeries = [
        vec![(format!("{node}/name"), json!("dot-cfg")), (format!("{node}/parameters"), json!(""))],
        vec![(format!("{node}/parameters"), json!("max-iterations=1>,dot-cfg,instcombine<max-iterations=1"))],
        vec![
            (format!("{node}/class"), json!("Other")),
            (format!("/runs/0/passes/{pass}/name"), json!("dot-cfg")),
        ],
        vec![("/runs/0/pipeline_text".into(), json!("dot-cfg")), ("/runs/0/input".into(), Value::Null)],
    ];
    let has_graph = || sandbox.path(".clear.dot").exists();
    for edits in forgeries {
        let mut trace = own.clone();
        edits.into_iter().for_each(|(place, value)| *trace.pointer_mut(&place).unwrap() = value);
        sandbox.write("t.json", trace.to_string());
        sandbox.passlens(&["reduce", "t.json", "-o", "m.ll"]).refuses(&["dot-cfg", "--trust"]);
        sandbox.passlens(&["report", "t.json", "-o", "r.md"]).ok();
        assert!(sandbox.read("r.md").contains("--trust") && !has_graph());
    }
    sandbox.passlens(&["reduce", "t.json", "-o", "m.ll", "--trust"]).refuses(&["does not show the fault"]);
    assert!(has_graph());
}
