//! The extension-point matrix, against what opt prints.

use serde_json::Value;

use crate::support::{LLVMS, Sandbox, field, list, plugin};

fn matrix(sandbox: &Sandbox, llvm: &str, flags: &[&str]) -> Value {
    sandbox.passlens(&[&["matrix", "--json", "--llvm", llvm], flags].concat()).ok().json()
}

fn sites<'a>(pipeline: &'a Value, point: &str) -> Vec<&'a Value> {
    list(&pipeline["sites"]).iter().filter(|site| site["extension_point"] == point).collect()
}

/// `pass (kind owner)` for each pass at a point's sites.
fn added(matrix: &Value, text: &str, point: &str) -> Vec<String> {
    let pipeline = list(&matrix["pipelines"]).iter().find(|pipeline| pipeline["text"] == text).unwrap();
    let passes = sites(pipeline, point).into_iter().flat_map(|site| list(&site["passes"]));
    let describe =
        |pass: &Value| format!("{} ({} {})", pass["name"], pass["origin"]["kind"], pass["origin"]["name"]);
    passes.map(|pass| describe(pass).replace('"', "")).collect()
}

/// The words of the line of the table that starts with `label`, after the label.
fn row(table: &str, label: &str) -> String {
    let rest = table.lines().find_map(|line| line.trim_start().strip_prefix(label));
    rest.unwrap_or_else(|| panic!("no {label} in:\n{table}")).split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A run of no-op passes that no other point's contains.
fn marker(llvm: &str, index: usize, point: &str) -> String {
    let unit = match point {
        "cgscc-optimizer-late" => "cgscc",
        "late-loop-optimizations" | "loop-optimizer-end" => "loop",
        "peephole" | "scalar-optimizer-late" | "vectorizer-start" | "vectorizer-end" => "function",
        // opt 14 checks the text for this point as function passes.
        "optimizer-last" if llvm == "14" => "function",
        _ => "module",
    };
    format!("require<no-op-{unit}>,{}require<no-op-{unit}>", format!("no-op-{unit},").repeat(index + 1))
}

#[test]
fn every_cell_counts_the_sites_that_opt_fills() {
    let sandbox = Sandbox::new();
    for llvm in LLVMS {
        let report = matrix(&sandbox, llvm, &[]);
        let matrix = &report["matrices"][0];
        let mut points: Vec<&str> =
            list(&matrix["extension_points"]).iter().flat_map(Value::as_str).collect();
        points.sort_unstable();
        let help = sandbox.llvm(llvm, "opt", &["--help-hidden"]).ok().stdout;
        let options =
            help.lines().filter_map(|line| line.trim().strip_prefix("--passes-ep-")?.split('=').next());
        assert_eq!(points, options.collect::<Vec<_>>(), "LLVM {llvm}");

        let pipelines = list(&matrix["pipelines"]);
        assert_eq!(pipelines.len(), 30);
        let texts = field(pipelines, "text");
        let markers = || points.iter().enumerate().map(|(index, point)| (point, marker(llvm, index, point)));
        let mut flags: Vec<String> =
            markers().map(|(point, text)| format!("-passes-ep-{point}={text}")).collect();
        flags.push(format!("-passes={}", texts.join(",print-callgraph,")));
        flags.extend(["loops.ll", "-print-pipeline-passes", "-disable-output"].map(String::from));
        let printed = sandbox.llvm(llvm, "opt", &flags.iter().map(String::as_str).collect::<Vec<_>>()).stdout;
        let printed: Vec<&str> = printed.split("print-callgraph").collect();
        assert_eq!(printed.len(), pipelines.len());
        for (pipeline, printed) in pipelines.iter().zip(printed) {
            for (point, marker) in markers() {
                let place = format!("LLVM {llvm}, {}, {point}", pipeline["text"]);
                assert_eq!(sites(pipeline, point).len(), printed.matches(&marker).count(), "{place}");
            }
        }
    }
}

#[test]
fn each_target_has_a_matrix_with_everyones_passes() {
    let sandbox = Sandbox::new();
    for llvm in LLVMS {
        let tally = format!("--load-pass-plugin={}", plugin(llvm, "tally"));
        let flags =
            [&tally, "--passes-ep-peephole=dce", "--mllvm=-polly", "--target=hexagon", "--target=x86_64"];
        let report = matrix(&sandbox, llvm, &flags);
        let [hexagon, x86] = list(&report["matrices"]) else { panic!("{report}") };
        assert_eq!(field([hexagon, x86], "target"), ["hexagon", "x86_64"]);
        let idiom = added(hexagon, "thinlto<O3>", "late-loop-optimizations");
        assert!(idiom.len() == 1 && idiom[0].ends_with("(target hexagon)"), "{idiom:?}");
        assert_eq!(added(x86, "thinlto<O3>", "late-loop-optimizations"), [""; 0]);
        assert_eq!(added(x86, "lto<O2>", "peephole"), ["dce (option passes-ep-peephole)"; 3]);
        let start = added(x86, "default<O3>", "vectorizer-start");
        assert_eq!(start[0], "tally (plugin tally)");
        assert!(
            start.len() > 2 && start[1..].iter().all(|pass| pass.ends_with("(static Polly)")),
            "{start:?}"
        );
        assert_eq!(added(x86, "lto<O2>", "vectorizer-start").is_empty(), llvm != "22");
    }
}

#[test]
fn the_table_merges_equal_levels_and_fits_80_columns() {
    let tally = plugin("22", "tally");
    let sandbox = Sandbox::new();
    sandbox.write("a.ll", "target triple = \"riscv64\"\n");
    let table =
        sandbox.passlens(&["matrix", "a.ll", "a.ll", "--llvm=22", "-load-pass-plugin", &tally]).ok().stdout;
    assert_eq!(table.matches("for riscv64").count(), 1);
    assert!(table.lines().all(|line| line.chars().count() <= 80), "{table}");
    assert_eq!(row(&table, "O0"), "O1+ O0 O1+ O0 O1+ O0 O1+ O0-1 O2+");
    assert_eq!(row(&table, "peephole"), "· ◇4 · ◇4 · ◇4 · ◇4 · ◇3");
    assert_eq!(row(&table, "vectorizer-start"), "◆1 ◆1 ◆1 · · ◆1 ◆1 ◆1 · ◆1");
    assert_eq!(row(&table, "tally [plugin]"), "+1 +1 +1 · · +1 +1 +1 · +1");
    assert_eq!(row(&table, "loop-idiom-vectorize [target]"), "· +1 · +1 · +1 · +1 · ·");
}

#[test]
fn a_pipeline_that_kills_llvm_leaves_the_others() {
    let (sandbox, brittle) = (Sandbox::new(), format!("--load-pass-plugin={}", plugin("14", "brittle")));
    let report = matrix(&sandbox, "14", &[&brittle]);
    let lost =
        list(&report["matrices"][0]["pipelines"]).iter().filter(|pipeline| !pipeline["error"].is_null());
    assert_eq!(field(lost, "text"), ["default<O3>", "thinlto-pre-link<O3>", "lto-pre-link<O3>"]);
    let table = sandbox.passlens(&["matrix", "--llvm=14", &brittle]).ok().stdout;
    assert!(row(&table, "peephole").starts_with("· ◇4 ! ◇4 "), "{table}");
    assert!(row(&table, "! default<O3>:").starts_with("LLVM died"));
}

#[test]
fn a_wrong_recipe_is_refused_as_for_a_recording() {
    let sandbox = Sandbox::new();
    sandbox.passlens(&["matrix", "--passes-ep-peephole=instcombin"]).refuses(&["instcombine"]);
    sandbox.passlens(&["matrix", "--target=hexagn"]).refuses(&["hexagon"]);
}
