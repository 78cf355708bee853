//! Baselines, and the formats for editors and CI services.

use std::fs;

use crate::support::{Outcome, Sandbox, field, list, target_folder, tool};

const TWICE: &str = "static int twice(int x) { return 2 * x; }\n";
const SUM: &str = "int sum(int *v, int n) { int s = 0; for (int i = 0; i < n; i++) s += v[i]; return s; }\n";
const USER: &str = "int user(int *v, int n) { if (n < 0) __builtin_trap(); return twice(v[n]); }\n";
const LOSSES: &str = "--fail-on=lost-vectorization,lost-inlining,new-check";

/// Builds the files in a new folder, into `runs`.
fn record(sandbox: &Sandbox, files: &[(&str, &str)]) {
    ["runs", "src"].iter().for_each(|folder| _ = fs::remove_dir_all(sandbox.path(folder)));
    fs::create_dir(sandbox.path("src")).unwrap();
    files.iter().for_each(|(name, text)| sandbox.write(&format!("src/{name}"), text));
    let build =
        format!("for file in src/*.c; do {} -O2 -c \"$file\" -o \"$file.o\"; done", tool("22", "clang"));
    sandbox.passlens(&["record", "-o", "runs/", "--", "sh", "-c", &build]).ok();
}

fn export(sandbox: &Sandbox, name: &str, flags: &[&str]) -> Outcome {
    sandbox.passlens(&[&["export", "runs", "--format=baseline", "-o", name], flags].concat())
}

fn compare(sandbox: &Sandbox, name: &str, flags: &[&str]) -> Outcome {
    sandbox.passlens(&[&["compare", name, "runs"], flags].concat())
}

#[test]
fn only_a_loss_of_a_named_kind_in_a_watched_function_fails() {
    let sandbox = Sandbox::new();
    record(&sandbox, &[("a.c", &[TWICE, SUM, USER].concat())]);
    export(&sandbox, "all.toml", &[]).ok();
    export(&sandbox, "sum.toml", &["--function=sum"]).ok();
    export(&sandbox, "user.toml", &["--function=user"]).ok();
    export(&sandbox, "x.toml", &["--function=twice"]).refuses(&["name its caller"]);
    export(&sandbox, "x.toml", &["--hot"]).refuses(&["no samples"]);
    export(&sandbox, "src/a.c", &[]).refuses(&["is no baseline"]);
    assert!(!sandbox.read("sum.toml").contains("user"));

    // Comments, moved code, and the line ends of another system.
    record(&sandbox, &[("b.c", &["// Moved.\n", TWICE, USER].concat()), ("c.c", SUM)]);
    sandbox.write("saved", format!("\u{feff}# Ours.\r\n{}", sandbox.read("all.toml").replace('\n', "\r\n")));
    assert!(
        compare(&sandbox, "saved", &[]).ok().stdout.contains("Nothing got worse or better in 2 functions")
    );
    sandbox.write("merged", sandbox.read("all.toml") + "<<<<<<< HEAD\n");
    compare(&sandbox, "merged", &[]).refuses(&["cannot read the baseline merged", "line"]);

    record(&sandbox, &[("a.c", &["__attribute__((noinline)) ", TWICE, SUM, USER].concat())]);
    compare(&sandbox, "sum.toml", &[LOSSES]).ok();
    compare(&sandbox, "all.toml", &["--fail-on=new-check"]).ok();
    let answer = compare(&sandbox, "user.toml", &[LOSSES, "--json"]).exits(1).json();
    let change = &answer["changes"][0];
    assert_eq!(field(list(&answer["changes"]), "function"), ["user"]);
    assert!(change["notes"][0].to_string().contains("src/a.c:3: `twice` was not inlined"), "{answer:#}");
    assert!(
        change["fixes"][0].to_string().contains("Remove `noinline` from `twice`. (tested)"),
        "{answer:#}"
    );

    record(&sandbox, &[("a.c", &[TWICE, USER].concat())]);
    let answer = compare(&sandbox, "all.toml", &[LOSSES, "--json"]).exits(1).json();
    assert_eq!(list(&answer["changes"][0]["kinds"]), ["lost-vectorization", "missing"]);
    compare(&sandbox, "sum.toml", &["--fail-on=new-check"]).exits(1);

    // The loop lives on in a caller.
    let caller = "int caller(int *v, int n) { return sum(v, n); }\n";
    record(&sandbox, &[("a.c", &[TWICE, USER, "static ", SUM, caller].concat())]);
    compare(&sandbox, "all.toml", &[LOSSES]).ok();

    // Or under another name.
    record(&sandbox, &[("a.c", &[TWICE, USER, &SUM.replace("sum", "total")].concat())]);
    compare(&sandbox, "all.toml", &[LOSSES]).ok();
}

#[test]
fn sarif_fits_its_schema_and_counts_columns_in_utf16() {
    let (sandbox, name) = (Sandbox::new(), "ä #1.c");
    let before = "/* \u{1f600}é */ float f(float *v, int n) { float s = 0; ";
    record(&sandbox, &[(name, &format!("{before}for (int i = 0; i < n; i++) v[i] += 1; return s; }}\r\n"))]);
    export(&sandbox, "b.toml", &[]).ok();
    sandbox.write(
        &format!("src/{name}"),
        sandbox.read(&format!("src/{name}")).replace("v[i] += 1", "s += v[i]"),
    );
    let compile = [&tool("22", "clang"), "-O2", "-c", &format!("src/{name}"), "-o", &format!("src/{name}.o")];
    sandbox.passlens(&[&["record", "--locations", "-o", "runs/", "--"][..], &compile].concat()).ok();
    let schema = target_folder().join("sources/sarif.schema.json");
    let of_source = sandbox.passlens(&["source", "runs", "--format=sarif"]).ok();
    let of_gate = compare(&sandbox, "b.toml", &["--format=sarif"]).exits(1);
    for (printed, rule) in [(of_source, "not-vectorized"), (of_gate, "lost-vectorization")] {
        let validate = |text: &str| {
            sandbox.write("out.sarif", text);
            Outcome::of(sandbox.command("/usr/bin/jsonschema").args(["-i", "out.sarif"]).arg(&schema))
        };
        validate(&printed.stdout).ok();
        validate(&printed.stdout.replace("\"warning\"", "\"grave\"")).exits(1);
        let result = &printed.json()["runs"][0]["results"][0];
        let place = &result["locations"][0]["physicalLocation"];
        assert_eq!(
            (&result["ruleId"], &place["artifactLocation"]["uri"]),
            (&rule.into(), &"src/%C3%A4%20%231.c".into())
        );
        assert_eq!(place["region"]["startColumn"], before.encode_utf16().count() + 1);
    }
}
