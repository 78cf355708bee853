//! A plugin's pass at a site of the user's choice, `place`, and what passes print.

use std::process::Command;

use serde_json::Value;

use crate::support::{LLVMS, Outcome, Sandbox, field, list, plugin, source_path, tool};

fn steps(sandbox: &Sandbox, filter: &[&str]) -> Vec<Value> {
    sandbox.passlens(&[&["steps", "t.json", "--json"], filter].concat()).ok().json_lines()
}

#[test]
fn a_plugins_pass_runs_at_the_named_site_and_its_output_stands_on_its_steps() {
    for llvm in LLVMS {
        let (sandbox, greeter) = (Sandbox::new(), plugin(llvm, "by-name"));
        let record = ["record", "loops.ll", "--llvm", llvm, "--load-pass-plugin", &greeter, "-o", "t.json"];
        sandbox.passlens(&[&record[..], &["--passes-ep-vectorizer-start=greet,dce"]].concat()).ok();
        let at_site = steps(&sandbox, &["--site", "vectorizer-start"]);
        assert_eq!(field(&at_site[..2], "name"), ["greet", "dce"]);
        assert_eq!(field(at_site[..2].iter().map(|step| &step["origin"]), "kind"), ["plugin", "option"]);
        for step in steps(&sandbox, &[]) {
            let expected =
                format!("greetings from {}\n", step["unit"]["functions"][0].as_str().unwrap_or_default());
            assert_eq!(step["output"].as_str(), (step["name"] == "greet").then_some(&*expected));
        }
        let trace: Value = serde_json::from_str(&sandbox.read("t.json")).unwrap();
        let words: Vec<&str> =
            list(&trace["commands"][0]["arguments"]).iter().map(|word| word.as_str().unwrap()).collect();
        let pasted = Outcome::of(sandbox.command(words[0]).args(&words[1..])).ok();
        assert_eq!(pasted.stderr, trace["commands"][0]["messages"].as_str().unwrap());
        assert_eq!(pasted.stderr.lines().count(), at_site.len() / 2);
    }
}

#[test]
fn every_way_of_printing_is_kept_up_to_a_limit_and_before_a_crash() {
    let (sandbox, chatty) = (Sandbox::new(), plugin("22", "chatty"));
    sandbox.write(
        "a.ll",
        ["plain", "flood", "crash"].map(|name| format!("define void @{name}() {{\n ret void\n}}\n")).concat(),
    );
    sandbox
        .passlens(&["record", "a.ll", "--llvm", "22", "--load-pass-plugin", &chatty, "-o", "t.json"])
        .exits(1);
    let own = steps(&sandbox, &["--origin", "chatty"]);
    let [plain, flood, crash] = field(&own, "output")[..] else { panic!("{own:?}") };
    assert_eq!((plain, crash), ("errs plain\ncerr\nouts\nprintf\n", "errs crash\n"));
    assert!(flood.len() < 17 << 10 && flood.ends_with("[the rest is not kept]\n"));

    sandbox.write("a.c", "void plain(void) {}\n");
    let compile = [&tool("22", "clang"), "-O2", "-c", "a.c", &format!("-fpass-plugin={chatty}")];
    let watched = sandbox.passlens(&[&["record", "-o", "t.json", "--"], &compile[..]].concat()).ok();
    assert_eq!(field(&steps(&sandbox, &["--origin", "chatty"]), "output"), ["errs plain\nouts\n"]);
    let plain = Outcome::of(sandbox.command(compile[0]).args(&compile[1..])).ok();
    assert_eq!((watched.stdout, watched.stderr), (plain.stdout, plain.stderr));
}

/// The oracle is a plugin built from the printed lines, in plain opt.
#[test]
fn the_printed_cpp_gives_the_code_that_each_site_was_said_to_give() {
    let (sandbox, tally) = (Sandbox::new(), plugin("22", "tally"));
    let place = |pass: &str, plugin: &[&str]| {
        sandbox
            .passlens(&[&["place", "loops.ll", "--llvm", "22", "--json", "--pass", pass], plugin].concat())
            .ok()
            .json()
    };
    let (own, stock) = (place("tally", &["--load-pass-plugin", &tally]), place("licm", &[]));
    let unfit = list(&own["points"]).iter().filter(|point| !point["problem"].is_null());
    assert_eq!(field(unfit, "extension_point"), ["late-loop-optimizations", "loop-optimizer-end"]);
    assert!(own["not_covered"][0].as_str().unwrap().contains("tally at vectorizer-start"));

    let trials: Vec<&Value> = [&own, &stock]
        .iter()
        .flat_map(|all| list(&all["points"]))
        .filter(|it| it["problem"].is_null())
        .collect();
    let own_count = list(&own["points"]).len() - 2;
    let cases = trials
        .iter()
        .enumerate()
        .map(|(index, trial)| format!("if (Site == {index}) {}\n", trial["registration"].as_str().unwrap()));
    let source = std::fs::read_to_string(source_path("assets/plugins/tally.cpp")).unwrap();
    let cases =
        format!("int Site = atoi(getenv(\"SITE\"));\n{}if (Site < {own_count})", cases.collect::<String>());
    sandbox.write("all.cpp", source.replace("registerByName<TallyPass>(Builder, \"tally\");", &cases));
    let flags = Outcome::of(Command::new(tool("22", "llvm-config")).arg("--cxxflags")).ok().stdout;
    let mut compiler = sandbox.command("c++");
    compiler.args(flags.split_whitespace()).args(["-w", "-shared", "-fPIC", "all.cpp", "-o", "all.so", "-I"]);
    Outcome::of(compiler.arg(source_path("assets/plugins"))).ok();
    for (index, trial) in trials.iter().enumerate() {
        let mut opt = sandbox.command(&tool("22", "opt"));
        opt.env("SITE", index.to_string()).args([
            "-load-pass-plugin=./all.so",
            "-O2",
            "-S",
            "-debug-pass-manager",
            "loops.ll",
        ]);
        let Outcome { stdout, stderr, .. } = Outcome::of(&mut opt).ok();
        assert_eq!(
            trial["final"]["instructions"],
            stdout.lines().filter(|line| line.starts_with("  ")).count(),
            "{trial}"
        );
        if index < own_count {
            let usual = list(&own["points"])
                .iter()
                .find(|point| point["extension_point"] == "vectorizer-start")
                .unwrap();
            let runs = trial["runs"].as_u64().unwrap() + usual["runs"].as_u64().unwrap();
            assert_eq!(stderr.matches("Running pass: TallyPass").count() as u64, runs, "{trial}");
        }
    }
    sandbox
        .passlens(&["place", "loops.ll", "--llvm", "22", "--pass", "instcombin"])
        .refuses(&["did you mean 'instcombine'"]);
}
