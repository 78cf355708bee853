//! Plugins that load without being named.

use std::fs;

use serde_json::{Value, json};

use crate::plugin_loading::small_plugin;
use crate::support::{LLVMS, Outcome, Sandbox, field, list, plugin};

fn record(sandbox: &Sandbox, variable: &str, flags: &[&str]) -> Outcome {
    let mut command = sandbox.passlens_command(&["record", "loops.ll", "-o", "t.json", "--json"]);
    Outcome::of(command.args(flags).env("PASSLENS_AUTOLOAD", variable))
}

fn configure(sandbox: &Sandbox, folder: &str, text: &str) {
    fs::create_dir_all(sandbox.path(&format!("{folder}/passlens"))).unwrap();
    sandbox.write(&format!("{folder}/passlens/config.toml"), text);
}

fn autoloaded(report: &Value) -> Vec<&str> {
    let is_autoloaded = |plugin: &&Value| plugin["linkage"] == "autoload" && plugin["loaded"] == true;
    field(list(&report["plugins"]).iter().filter(is_autoloaded), "name")
}

#[test]
fn each_llvm_gets_its_own_entry_and_the_trace_shows_it() {
    let sandbox = Sandbox::new();
    let entries =
        LLVMS.map(|llvm| format!("[[autoload]]\npath = {:?}\nllvm = {llvm}\n", plugin(llvm, "tally")));
    configure(&sandbox, "config", &entries.concat());
    for llvm in LLVMS {
        let report = record(&sandbox, "", &["--llvm", llvm, "--mllvm=-tally-tag=x"]).ok().json();
        assert_eq!((autoloaded(&report), &report["findings"]), (vec!["tally"], &json!([])));
        assert!(report["commands"][0].as_str().unwrap().contains(&plugin(llvm, "tally")));
        assert!(
            !sandbox.passlens(&["steps", "t.json", "--pass=tally", "--json"]).ok().json_lines().is_empty()
        );
        let trace: Value = serde_json::from_str(&sandbox.read("t.json")).unwrap();
        assert_eq!(trace["recipe"]["plugins"], json!([]));
    }
    let clean = record(&sandbox, "/absent.so", &["--no-autoload"]).ok();
    assert!(!clean.stdout.contains("tally") && !clean.stdout.contains("absent"), "{clean:?}");

    let named =
        record(&sandbox, "", &["--llvm=22", "--load-pass-plugin", &plugin("22", "tally")]).ok().json();
    assert_eq!(field(list(&named["plugins"]), "linkage"), ["dynamic", "static"]);
    assert_eq!(named["findings"], json!([]));
}

#[test]
fn all_three_sources_count_and_none_starts_from_the_current_folder() {
    let sandbox = Sandbox::new();
    let [first, second, third, _] =
        ["first", "second", "third", "here"].map(|name| small_plugin(&sandbox, name, "ENTRY", &[]));
    configure(&sandbox, "config", "autoload = [{path = 'second.so'}, {path = 'here.so'}]");
    fs::rename(second, sandbox.path("config/passlens/second.so")).unwrap();
    configure(&sandbox, "system", &format!("autoload = [{{path = {third:?}, llvm = '22'}}]"));
    let report = record(&sandbox, &format!("22={first}::./here.so:19=/other.so"), &["--llvm=22"]).ok().json();
    assert_eq!(autoloaded(&report), ["first", "second", "third"]);
    assert_eq!(field(&list(&report["findings"])[..2], "code"), ["autoload-invalid", "plugin-missing"]);

    let mut relative = sandbox.passlens_command(&["pipeline", "--llvm=22", "--json"]);
    relative
        .env("XDG_CONFIG_HOME", "config")
        .env("XDG_CONFIG_DIRS", "system")
        .env("HOME", sandbox.path("home"));
    assert!(autoloaded(&Outcome::of(&mut relative).ok().json()).is_empty());
}

#[test]
fn failures_are_reported_and_the_run_goes_on() {
    let sandbox = Sandbox::new();
    configure(&sandbox, "config", "[[autoload]]\npth = 'x.so'\n");
    let report = record(&sandbox, "/absent.so", &["--llvm=22"]).ok().json();
    assert_eq!(field(list(&report["findings"]), "code"), ["autoload-invalid", "plugin-missing"]);
    assert_eq!(field(list(&report["findings"]), "severity"), ["warning", "warning"]);
    assert!(report["findings"][0]["evidence"].to_string().contains("pth"));

    let report = record(&sandbox, &plugin("19", "tally"), &["--llvm=22"]).exits(1).json();
    assert_eq!(report["findings"][1]["code"], "plugin-llvm-mismatch");
    assert!(report["findings"][1]["evidence"].to_string().contains("PASSLENS_AUTOLOAD"));
    assert!(autoloaded(&report).is_empty() && report["steps"].as_u64().unwrap() > 100);
}
