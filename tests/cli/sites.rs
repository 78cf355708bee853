//! Sites and origins, against what opt prints.

use serde_json::{Value, json};

use crate::support::{LLVMS, Sandbox, field, list, plugin, prefix};

fn pipeline(sandbox: &Sandbox, llvm: &str, flags: &[&str]) -> Value {
    sandbox
        .passlens(&[&["pipeline", "loops.ll", "--json", "--llvm", &prefix(llvm)], flags].concat())
        .ok()
        .json()
}

fn printed_by_opt(sandbox: &Sandbox, llvm: &str, flags: &[&str]) -> String {
    sandbox
        .llvm(llvm, "opt", &[&["loops.ll", "-print-pipeline-passes", "-disable-output"], flags].concat())
        .stdout
}

/// `point: pass (origin)` for each pass at a site, in order.
fn placed(report: &Value) -> Vec<String> {
    let pipeline = &report["pipelines"][0];
    let mut lines = Vec::new();
    for site in list(&pipeline["sites"]) {
        for pass in
            list(&pipeline["passes"]).iter().filter(|pass| list(&site["passes"]).contains(&pass["id"]))
        {
            let [point, name, kind, owner] =
                [&site["extension_point"], &pass["name"], &pass["origin"]["kind"], &pass["origin"]["name"]]
                    .map(|text| text.as_str().unwrap());
            lines.push(format!("{point}: {name} ({kind} {owner})"));
        }
    }
    lines
}

#[test]
fn site_counts_equal_opts() {
    LLVMS.iter().for_each(|llvm| check_site_counts(llvm, &["O0", "O1", "O2", "Oz"]));
}

pub fn check_site_counts(llvm: &str, levels: &[&str]) {
    let sandbox = Sandbox::new();
    let help = sandbox.llvm(llvm, "opt", &["--help-hidden"]).ok().stdout;
    let options = help.lines().filter_map(|line| line.trim().strip_prefix("--passes-ep-"));
    let points: Vec<&str> = options.map(|line| line.split('=').next().unwrap()).collect();
    assert!(points.len() >= 9);
    // Each point gets its no-op pass a different number of times, between two that mark the ends.
    let markers: Vec<String> = (points.iter().enumerate())
        .map(|(index, point)| {
            let unit = match *point {
                "cgscc-optimizer-late" => "cgscc",
                "late-loop-optimizations" | "loop-optimizer-end" => "loop",
                "peephole" | "scalar-optimizer-late" | "vectorizer-start" | "vectorizer-end" => "function",
                // opt 14 takes only function passes there.
                "optimizer-last" if llvm == "14" => "function",
                _ => "module",
            };
            let end = format!("require<no-op-{unit}>");
            format!("{end},{}{end}", format!("no-op-{unit},").repeat(index + 1))
        })
        .collect();
    for kind in ["default", "thinlto-pre-link", "thinlto", "lto-pre-link", "lto"] {
        for level in levels {
            let passes = format!("-passes={kind}<{level}>");
            let options: Vec<String> = points
                .iter()
                .zip(&markers)
                .map(|(point, text)| format!("-passes-ep-{point}={text}"))
                .collect();
            let flags: Vec<&str> = options.iter().chain([&passes]).map(String::as_str).collect();
            let printed = printed_by_opt(&sandbox, llvm, &flags);
            let report = pipeline(&sandbox, llvm, &[&passes]);
            let sites = field(list(&report["pipelines"][0]["sites"]), "extension_point");
            for (point, marker) in points.iter().zip(&markers) {
                let ours = sites.iter().filter(|site| *site == point).count();
                assert_eq!(ours, printed.matches(marker).count(), "LLVM {llvm}, {passes}, {point}");
            }
        }
    }
}

#[test]
fn passes_equal_opts_printed_pipeline() {
    let sandbox = Sandbox::new();
    for llvm in LLVMS {
        for passes in ["default<O0>", "default<O2>", "lto<O2>", "sroa,loop-mssa(licm),gvn"] {
            let passes = format!("-passes={passes}");
            let printed = printed_by_opt(&sandbox, llvm, &[&passes]);
            let leaves = printed.trim().split_inclusive(['(', ')', ',']).filter(|word| !word.ends_with('('));
            let expected: Vec<&str> = leaves
                .map(|word| word.split(['<', ')', ',']).next().unwrap())
                .filter(|name| !name.is_empty() && !name.starts_with("extra-"))
                .collect();
            let report = pipeline(&sandbox, llvm, &[&passes]);
            // opt does not print what a manager of extra passes holds.
            let mut ours = field(list(&report["pipelines"][0]["passes"]), "name").into_iter().peekable();
            let mut unprinted = Vec::new();
            for name in expected {
                unprinted.extend(std::iter::from_fn(|| ours.next_if(|ours| *ours != name)));
                assert_eq!(ours.next(), Some(name), "LLVM {llvm}, {passes}");
            }
            unprinted.extend(ours);
            // Nor does 19 print what the inliner's wrapper runs last.
            unprinted.retain(|name| llvm != "19" || *name != "invalidate");
            assert!(
                unprinted.len() <= 2 * printed.matches("extra-").count(),
                "LLVM {llvm}, {passes}: {unprinted:?}"
            );
        }
    }
}

#[test]
fn each_origin_is_told_apart_within_one_site() {
    let sandbox = Sandbox::new();
    for llvm in LLVMS {
        let (tally, meddle) = (plugin(llvm, "tally"), plugin(llvm, "meddle"));
        let flags = [
            "--load-pass-plugin",
            &meddle,
            "-load-pass-plugin",
            &tally,
            "-passes-ep-vectorizer-start",
            "dce",
            "--passes-ep-late-loop-optimizations=licm",
            "--mllvm=-polly",
            "--mllvm",
            "-tally-tag=x",
            "-mtriple=hexagon",
        ];
        let report = pipeline(&sandbox, llvm, &flags);
        let placed = placed(&report);
        let expected = [
            "late-loop-optimizations: hexagon-loop-idiom (target hexagon)",
            "late-loop-optimizations: licm (option passes-ep-late-loop-optimizations)",
            "loop-optimizer-end: hexagon-vlcr (target hexagon)",
            "vectorizer-start: dce (option passes-ep-vectorizer-start)",
            "vectorizer-start: MeddlePass (plugin meddle)",
            "vectorizer-start: tally (plugin tally)",
        ];
        // LLVM 14 knows Hexagon's passes only by their classes.
        let expected = expected.map(|line| match llvm {
            "14" => line
                .replace("hexagon-loop-idiom", "HexagonLoopIdiomRecognitionPass")
                .replace("hexagon-vlcr", "HexagonVectorLoopCarriedReusePass"),
            _ => line.into(),
        });
        assert_eq!(placed[..6], expected, "LLVM {llvm}");
        assert!(
            placed.len() > 12 && placed[6..].iter().all(|line| line.ends_with("(static Polly)")),
            "{placed:?}"
        );

        assert_eq!(field(list(&report["plugins"]), "name"), ["meddle", "tally", "Polly"]);
        assert_eq!(field(list(&report["plugins"]), "linkage"), ["dynamic", "dynamic", "static"]);
        assert_eq!(report["plugins"][0]["version"], "2.5");
        assert_eq!(report["plugins"][0]["options"], json!(["meddle", "meddle-on"]));
        assert_eq!(report["plugins"][1]["extension_points"], json!(["vectorizer-start"]));
    }
}

#[test]
fn a_targets_ordinary_passes_are_the_targets() {
    let sandbox = Sandbox::new();
    let count = |printed: String| printed.matches("simplifycfg").count();
    for llvm in LLVMS {
        let added = count(printed_by_opt(&sandbox, llvm, &["-O2", "-mtriple=bpfel"]))
            - count(printed_by_opt(&sandbox, llvm, &["-O2"]));
        let bpf = placed(&pipeline(&sandbox, llvm, &["--target=bpfel"]));
        assert!(added > 0);
        assert_eq!(bpf.iter().filter(|line| *line == "peephole: simplifycfg (target bpfel)").count(), added);
        assert_eq!(placed(&pipeline(&sandbox, llvm, &[])), [""; 0]);
        for target in ["amdgcn", "nvptx64"] {
            let placed = placed(&pipeline(&sandbox, llvm, &["--target", target]));
            assert!(
                !placed.is_empty() && placed.iter().all(|line| line.ends_with(&format!("(target {target})"))),
                "{placed:?}"
            );
        }
    }
    let riscv = placed(&pipeline(&sandbox, "22", &["--target=riscv64"]));
    assert_eq!(riscv, ["late-loop-optimizations: loop-idiom-vectorize (target riscv64)"]);
}

#[test]
fn a_pass_named_in_the_text_keeps_its_plugin() {
    let sandbox = Sandbox::new();
    for llvm in LLVMS {
        let report = pipeline(
            &sandbox,
            llvm,
            &["--load-pass-plugin", &plugin(llvm, "tally"), "--passes=sroa,tally,gvn"],
        );
        let pipeline = &report["pipelines"][0];
        let passes: Vec<_> =
            list(&pipeline["passes"]).iter().filter(|pass| pass["name"] != "verify").collect();
        assert_eq!(field(passes.iter().copied(), "name"), ["sroa", "tally", "gvn"]);
        assert_eq!(field(passes.iter().map(|pass| &pass["origin"]), "kind"), ["llvm", "plugin", "llvm"]);
        assert_eq!(pipeline["sites"], json!([]));
    }
}
