//! Plugins for the legacy pass manager, against opt's own account of it.

use serde_json::Value;

use crate::support::{Outcome, Sandbox, field, list, plugin};

const PASS: &str = "Count the loops";

fn stock(sandbox: &Sandbox, llvm: &str, library: &str, arguments: &[&str]) -> Outcome {
    let start = ["-enable-new-pm=0", "-load", library, "loops.ll", "-S"];
    sandbox.llvm(llvm, "opt", &[&start, arguments].concat()).ok()
}

fn record(sandbox: &Sandbox, arguments: &[&str]) -> Outcome {
    sandbox.passlens(&[&["record", "loops.ll", "-o", "t.passlens", "--json"], arguments].concat())
}

fn steps(sandbox: &Sandbox, filters: &[&str]) -> Vec<Value> {
    sandbox.passlens(&[&["steps", "t.passlens", "--json"], filters].concat()).ok().json_lines()
}

fn only_finding(outcome: &Outcome, code: &str) -> String {
    let report = outcome.json();
    assert_eq!(field(list(&report["findings"]), "code"), [code], "{report}");
    report["findings"][0].to_string()
}

/// Each site's point, and the names and origins of its passes.
fn sites(pipeline: &Value) -> Vec<String> {
    let describe = |site: &Value| {
        let held =
            list(&pipeline["passes"]).iter().filter(|pass| list(&site["passes"]).contains(&pass["id"]));
        let held =
            held.map(|pass| format!(" {}:{}", field([pass], "name")[0], field([&pass["origin"]], "kind")[0]));
        field([site], "extension_point")[0].to_owned() + &held.collect::<String>()
    };
    list(&pipeline["sites"]).iter().map(describe).collect()
}

#[test]
fn the_graph_has_opts_passes_with_every_site_and_origin() {
    let (sandbox, veteran) = (Sandbox::new(), plugin("14", "veteran"));
    let report =
        sandbox.passlens(&["pipeline", "--load", &veteran, "--target", "hexagon", "--json"]).ok().json();
    let pipeline = &report["pipelines"][0];
    assert_eq!(
        sites(pipeline),
        [
            "early-as-possible veteran:plugin",
            "module-optimizer-early",
            "peephole",
            "cgscc-optimizer-late",
            "peephole",
            "late-loop-optimizations hexagon-loop-idiom:target",
            "loop-optimizer-end hexagon-vlcr:target",
            "peephole",
            "scalar-optimizer-late",
            "peephole",
            "vectorizer-start veteran:plugin",
            "peephole",
            "optimizer-last"
        ]
    );
    assert_eq!(report["plugins"][0]["options"][0], "veteran-tag");

    // The graph leaves out the analyses, so only the passes that it names are compared.
    let names = field(list(&pipeline["passes"]), "name");
    let arguments = ["-O2", "-mtriple=hexagon", "-debug-pass=Arguments", "-disable-output"];
    let listed = stock(&sandbox, "14", &veteran, &arguments).stderr;
    let listed = listed.split_whitespace().filter_map(|word| word.strip_prefix('-'));
    assert_eq!(listed.filter(|name| names.contains(name)).collect::<Vec<_>>(), names);
    assert!(names.len() > 80, "{names:?}");
}

#[test]
fn the_steps_are_opts_executions_and_the_output_is_opts() {
    let (sandbox, veteran) = (Sandbox::new(), plugin("14", "veteran"));
    let report =
        record(&sandbox, &["--load", &veteran, "--mllvm=-veteran-tag=old", "--emit-ir", "out.ll"]).ok();
    assert_eq!(report.json()["findings"], serde_json::json!([]));
    let opt = stock(&sandbox, "14", &veteran, &["-veteran-tag=old", "-O2", "-debug-pass=Executions"]);
    assert_eq!(sandbox.read("out.ll"), opt.stdout);

    // opt also runs each SCC's passes on the call graph's external node, which holds no IR.
    let executions =
        opt.stderr.lines().filter_map(|line| line.split_once("Executing Pass '")?.1.split_once("' on "));
    let (on_sccs, others): (Vec<_>, Vec<_>) =
        executions.partition(|(_, unit)| unit.starts_with("Call Graph"));
    let all = steps(&sandbox, &[]);
    let mut classes = field(&all, "class");
    classes.retain(|class| on_sccs.iter().all(|(other, _)| other != class));
    let executed = others.iter().map(|(class, _)| *class).filter(|class| classes.contains(class));
    assert_eq!(executed.collect::<Vec<_>>(), classes);
    let inlinings = on_sccs.iter().filter(|(class, _)| *class == "Function Integration/Inlining").count();
    assert_eq!(steps(&sandbox, &["--pass=inline"]).len(), inlinings - 1);

    let own = steps(&sandbox, &["--origin", "veteran"]);
    assert_eq!(own.len(), opt.stderr.matches(&format!("Executing Pass '{PASS}'")).count());
    let number = own[0]["step"].to_string();
    let diff = sandbox.passlens(&["show", "t.passlens", "--step", &number]).ok().stdout;
    assert!(diff.contains("\"old\"="), "{diff}");

    // Without IR it has to be replayed, and the printed command must run.
    record(&sandbox, &["--load", &veteran, "--no-ir"]).ok();
    let extracted = sandbox.passlens(&["extract", "t.passlens", "--step", &number, "-o", "x.ll"]).ok().stdout;
    let line = extracted.lines().find(|line| line.contains("-enable-new-pm=0")).expect(&extracted);
    let again = Outcome::of(sandbox.command("sh").args(["-c", line])).ok().stdout;
    assert!(again.contains("\"veteran\"=") && !sandbox.read("x.ll").contains("\"veteran\"="));
}

#[test]
fn a_pass_that_is_only_registered_runs_by_name() {
    let (sandbox, relic) = (Sandbox::new(), plugin("14", "relic"));
    let load = ["--llvm", "14", "--load", &relic];
    let idle = only_finding(&record(&sandbox, &load).ok(), "plugin-no-site");
    assert!(idle.contains("--passes='default<O2>,relic'"), "{idle}");

    for (own, opts) in
        [("--passes=mem2reg,relic", ["-mem2reg", "-relic"]), ("--mllvm=-relic", ["-relic", "-O2"])]
    {
        let outcome = record(&sandbox, &[&load[..], &[own, "--emit-ir=out.ll"]].concat()).ok();
        assert!(only_finding(&outcome, "pass-unreported-change").contains("return true"));
        assert_eq!(sandbox.read("out.ll"), stock(&sandbox, "14", &relic, &opts).stdout);
        assert_eq!(field(&steps(&sandbox, &["--origin", "plugin"]), "outcome"), ["changed"]);
    }
    for (flag, reason) in [
        ("--passes=function(gvn)", "flat list"),
        ("--passes=relik", "relic"),
        ("--skip-pass=gvn", "opt-bisect-limit"),
        ("--passes-ep-peephole=dce", "new pass manager"),
    ] {
        record(&sandbox, &[&load[..], &[flag]].concat()).refuses(&[reason]);
    }
}

#[test]
fn early_as_possible_never_fires_in_a_link() {
    let (sandbox, veteran) = (Sandbox::new(), plugin("14", "veteran"));
    let in_link =
        || steps(&sandbox, &["--origin=veteran"]).iter().filter(|step| step["phase"] == "link").count();
    record(&sandbox, &["--load", &veteran, "--lto", "full"]).ok();
    let finding =
        only_finding(&sandbox.passlens(&["explain", "t.passlens", "--json"]).ok(), "plugin-no-site");
    assert!(
        finding.contains("never fires at link time") && finding.contains("full-link-time-optimization-early")
    );
    assert_eq!(in_link(), 0);

    record(&sandbox, &["--load", &veteran, "--lto", "thin"]).ok();
    sandbox.passlens(&["export", "t.passlens", "-o", "t.json"]).ok();
    let trace: Value = serde_json::from_str(&sandbox.read("t.json")).unwrap();
    let mut messages = String::new();
    for command in list(&trace["commands"]) {
        let words: Vec<&str> = list(&command["arguments"]).iter().filter_map(Value::as_str).collect();
        let debug = words[0].ends_with("llvm-lto2").then_some("-debug-pass=Executions");
        messages += &Outcome::of(sandbox.command(words[0]).args(&words[1..]).args(debug)).ok().stderr;
    }
    assert!(in_link() > 0);
    assert_eq!(in_link(), messages.matches(&format!("Executing Pass '{PASS}'")).count());

    let shapes =
        sandbox.passlens(&["pipeline", "loops.ll", "--load", &veteran, "--lto=full", "--json"]).ok().json();
    let link = sites(&shapes["pipelines"][1]);
    assert_eq!(link[0], "full-link-time-optimization-early");
    assert!(link.iter().all(|site| !site.contains("early-as-possible")), "{link:?}");
}

#[test]
fn a_newer_llvm_says_what_to_port() {
    let (sandbox, veteran) = (Sandbox::new(), plugin("14", "veteran"));
    let outcome = record(&sandbox, &["--llvm", "22", "--load", &veteran]).exits(1);
    let finding = only_finding(&outcome, "plugin-legacy");
    for words in
        ["--llvm 14", "early-as-possible becomes pipeline-start", "registerVectorizerStartEPCallback"]
    {
        assert!(finding.contains(words), "{finding}");
    }
    assert!(!finding.contains("peephole"), "{finding}");
}

#[test]
fn the_report_has_its_points_and_command_lines_that_work() {
    let (sandbox, veteran) = (Sandbox::new(), plugin("14", "veteran"));
    let report = sandbox.passlens(&["plugin", &veteran, "--mllvm=-veteran-tag=old", "--json"]).ok().json();
    assert_eq!(
        report["plugin"]["extension_points"],
        serde_json::json!(["early-as-possible", "vectorizer-start"])
    );
    assert_eq!(report["pass_names"], serde_json::json!(["veteran"]));
    sandbox.write("input.ll", sandbox.read("loops.ll"));
    sandbox.write("input.c", "int f(void) { return 1; }");
    let lines = field(list(&report["commands"]), "line");
    for (line, output) in
        [(lines[0].to_owned(), "output.ll"), (format!("{} -S -emit-llvm", lines[1]), "output.o")]
    {
        Outcome::of(sandbox.command("sh").args(["-c", &line])).ok();
        assert!(sandbox.read(output).contains("\"old\"="), "{line}");
    }
}

#[test]
fn each_library_goes_to_its_own_pass_manager() {
    let (sandbox, veteran, tally) = (Sandbox::new(), plugin("14", "veteran"), plugin("14", "tally"));
    let ran = || steps(&sandbox, &["--origin=plugin", "--first"])[0]["origin"]["name"].clone();
    let pasted = record(&sandbox, &["-load", &tally, "-load-pass-plugin", &tally]).ok();
    assert_eq!((pasted.json()["findings"].to_string(), ran()), ("[]".into(), "tally".into()));

    only_finding(&record(&sandbox, &["--load", &tally]).ok(), "plugin-wrong-flag");
    assert_eq!(ran(), "tally");
    only_finding(
        &record(&sandbox, &["--load", &veteran, "--load-pass-plugin", &tally]).exits(1),
        "plugin-other-manager",
    );
    assert_eq!(ran(), "veteran");

    let mistaken = record(&sandbox, &["--llvm=14", "--load-pass-plugin", &veteran]).exits(1);
    assert!(only_finding(&mistaken, "plugin-no-entry-point").contains("--load,"));
    only_finding(&record(&sandbox, &["--load", "absent.so"]).exits(1), "plugin-missing");
}

#[test]
fn llvm_15_is_chosen_for_its_plugin() {
    let (sandbox, veteran) = (Sandbox::new(), plugin("15", "veteran"));
    record(&sandbox, &["--load", &veteran, "--emit-ir", "out.ll"]).ok();
    assert_eq!(sandbox.read("out.ll"), stock(&sandbox, "15", &veteran, &["-O2"]).stdout);
    assert!(!steps(&sandbox, &["--site=vectorizer-start"]).is_empty());
}
