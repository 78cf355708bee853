//! Why a plugin's pass did not run, and what it did wrong when it did.

use serde_json::Value;

use crate::support::{LLVMS, Outcome, Sandbox, field, list, plugin};

const STRAIGHT: &str = "define i32 @same(i32 %x) {\n  ret i32 %x\n}\n";

struct Case {
    sandbox: Sandbox,
    llvm: &'static str,
    name: &'static str,
    library: String,
}

impl Case {
    fn new(llvm: &'static str, name: &'static str) -> Self {
        Self { sandbox: Sandbox::new(), llvm, name, library: plugin(llvm, name) }
    }

    fn on_each_llvm() -> impl Iterator<Item = Self> {
        LLVMS.into_iter().map(|llvm| Self::new(llvm, "wayward"))
    }

    fn run(&self, command: &[&str], flags: &[&str]) -> Outcome {
        let recipe = ["--llvm", self.llvm, "--load-pass-plugin", &self.library];
        self.sandbox.passlens(&[command, &recipe, flags].concat())
    }

    /// Records, and explains the trace with no LLVM in reach.
    fn explain(&self, flags: &[&str]) -> Report {
        let recorded = self.run(&["record", "-o", "t.passlens", "--json"], flags);
        let mut explain = self.sandbox.passlens_command(&["explain", "t.passlens", "--json"]);
        let explained = Outcome::of(explain.env("PASSLENS_LLVM_PATH", self.sandbox.path("none")));
        assert_eq!(explained.status, recorded.status, "{recorded:?}\n{explained:?}");
        assert_eq!(explained.json()["findings"], recorded.json()["findings"]);
        Report { json: explained.json(), name: self.name, status: explained.status }
    }

    fn opt(&self, flags: &[&str]) -> Outcome {
        let loads = ["load", "load-pass-plugin"].map(|option| format!("-{option}={}", self.library));
        self.sandbox.llvm(self.llvm, "opt", &[&[&*loads[0], &loads[1]], flags].concat())
    }

    fn step(&self, number: &Value) -> Value {
        let steps = self.sandbox.passlens(&["steps", "t.passlens", "--json"]).json_lines();
        steps.into_iter().find(|step| step["step"] == *number).unwrap()
    }

    /// Writes the example module with these attributes on every function.
    fn restrain(&self, name: &str, attributes: &str) {
        let text = self.sandbox.read("loops.ll");
        self.sandbox
            .write(name, text.replace("attributes #0 = {", &format!("attributes #0 = {{ {attributes}")));
    }
}

struct Report {
    json: Value,
    name: &'static str,
    status: Option<i32>,
}

impl Report {
    fn codes(&self) -> Vec<&str> {
        field(list(&self.json["findings"]), "code")
    }

    fn says(&self, finding: usize, part: &str) -> &str {
        self.json["findings"][finding][part].as_str().unwrap()
    }

    fn ladder_of(&self, name: &str) -> &[Value] {
        list(&list(&self.json["plugins"]).iter().find(|plugin| plugin["name"] == name).unwrap()["ladder"])
    }

    /// Checks the codes, and that the plugin passed every rung before this one. Returns its detail.
    #[track_caller]
    fn ends(&self, rung: &str, state: &str, codes: &[&str]) -> &str {
        assert_eq!(self.codes(), codes, "{:#}", self.json);
        let (last, before) = self.ladder_of(self.name).split_last().unwrap();
        assert!(last["rung"] == rung && last["state"] == state, "{last:#}");
        assert!(before.iter().all(|rung| rung["state"] == "passed"), "{before:#?}");
        last["detail"].as_str().unwrap()
    }

    /// Each `--passes` flag that the first finding's fix suggests.
    fn suggestions(&self) -> Vec<String> {
        let texts = self.says(0, "fix").split("--passes='").skip(1);
        texts.map(|rest| format!("--passes={}", rest.split('\'').next().unwrap())).collect()
    }
}

#[track_caller]
fn has(text: &str, words: &str) {
    assert!(text.contains(words), "no {words:?} in: {text}");
}

#[test]
fn a_healthy_plugin_climbs_every_rung_and_an_idle_static_one_is_no_warning() {
    for case in Case::on_each_llvm() {
        let report = case.explain(&["loops.ll"]);
        report.ends("ir-changed", "passed", &[]);
        assert_eq!(report.ladder_of("wayward").len(), 9);
        assert_eq!(report.ladder_of("Polly").last().unwrap()["state"], "idle");
        let log =
            case.opt(&["-passes=default<O2>", "-debug-pass-manager", "-disable-output", "loops.ll"]).ok();
        let runs = log.stderr.matches("Running pass: WaywardPass").count();
        has(
            &case.run(&["record", "loops.ll", "-o", "t.json"], &[]).ok().stdout,
            &format!("wayward: ran {runs} times"),
        );
        case.explain(&["loops.ll", "--mllvm=-wayward=look"]).ends("ir-changed", "idle", &[]);
    }
    let case = Case::new("22", "wayward");
    case.explain(&["loops.ll", "--mllvm=-wayward=borrow"]).ends("ir-changed", "passed", &[]);
    let report = case.explain(&["loops.ll", "--mllvm=-polly"]);
    assert_eq!(report.ladder_of("Polly")[7]["state"], "passed");
    report.ends("ir-changed", "passed", &[]);
}

#[test]
fn every_way_to_have_no_site_is_told_apart_and_its_fix_works() {
    let ways = [
        (["--passes=thinlto-pre-link<O2>", "--no-ir"], "site-exists", "no site in thinlto-pre-link<O2>", 2),
        (["--mllvm=-wayward-at=O3", "--no-ir"], "pass-inserted", "added no pass", 2),
        (["--passes=sroa,gvn", "--no-ir"], "site-exists", "spelled out pass by pass", 2),
        (["--mllvm=-wayward-at=name", "--no-ir"], "site-exists", "only offers passes by name", 1),
        (["--mllvm=-wayward-at=nowhere", "--no-ir"], "callbacks-registered", "no extension point", 0),
    ];
    for case in Case::on_each_llvm() {
        case.sandbox.write("same.ll", STRAIGHT);
        for (flags, rung, words, fixes) in ways {
            let report = case.explain(&[&["same.ll"], &flags[..]].concat());
            has(report.ends(rung, "failed", &["plugin-no-site"]), words);
            assert_eq!(report.suggestions().len(), fixes, "{}", report.says(0, "fix"));
            let option = flags[0].strip_prefix("--mllvm=");
            for passes in report.suggestions() {
                let flags: Vec<&str> = option.into_iter().chain([&passes, "-S", "same.ll"]).collect();
                has(&case.opt(&flags).ok().stdout, "\"wayward\"");
            }
        }
    }
}

#[test]
fn the_pipeline_command_warns_without_running_a_pass() {
    let case = Case::new("19", "wayward");
    case.restrain("slow.ll", "noinline optnone");
    let report = case.run(&["pipeline", "slow.ll", "--json"], &["--passes=lto<O2>"]).ok().json();
    assert_eq!(field(list(&report["findings"]), "code"), ["input-unoptimisable", "plugin-no-site"]);
    let fix = report["findings"][1]["fix"].as_str().unwrap();
    has(fix, "default and lto-pre-link at every level");
    has(fix, "thinlto at O1, O2, O3, Os and Oz");
    has(fix, "register at full-link-time-optimization-early, peephole or full-link-time-optimization-last");
}

#[test]
fn a_hook_before_code_generation_needs_no_site() {
    let case = Case::new("22", "wayward");
    // passlens remembers what a file held, so this one has to differ.
    case.sandbox.write("hook.so", [std::fs::read(&case.library).unwrap(), vec![0]].concat());
    let flags =
        ["record", "loops.ll", "--llvm=22", "--load-pass-plugin", "hook.so", "-o", "t.json", "--json"];
    let mut record = case.sandbox.passlens_command(&flags);
    let json = Outcome::of(record.arg("--mllvm=-wayward-at=nowhere").env("WAYWARD_HOOK", "1")).ok().json();
    has(
        Report { json, name: "wayward", status: None }.ends("site-exists", "idle", &[]),
        "before code generation",
    );
}

#[test]
fn a_skipped_pass_says_who_skipped_it() {
    for case in Case::on_each_llvm() {
        case.restrain("slow.ll", "noinline optnone");
        let report = case.explain(&["slow.ll", "--mllvm=-wayward-at=peephole"]);
        let detail = report.ends("pass-ran", "failed", &["input-unoptimisable", "plugin-skipped"]);
        let flags = [
            "-wayward-at=peephole",
            "-passes=default<O2>",
            "-debug-pass-manager",
            "-disable-output",
            "slow.ll",
        ];
        let skips = case.opt(&flags).ok().stderr.matches("Skipping pass: WaywardPass").count();
        has(detail, &format!("{skips} times because of optnone"));
        // At a peephole site it goes with the whole inliner, and has no step of its own.
        for at in ["--mllvm=-wayward-at=vectorizer", "--mllvm=-wayward-at=peephole"] {
            let report = case.explain(&["loops.ll", at, "--mllvm=-opt-bisect-limit=3"]);
            has(report.ends("pass-ran", "failed", &["plugin-skipped"]), "on request, by -opt-bisect-limit=3");
            assert!(!report.says(0, "fix").contains("optnone"));
        }
    }
}

#[test]
fn unoptimisable_input_is_mended_by_stripping() {
    for case in Case::on_each_llvm() {
        case.opt(&["-passes=default<O2>", "-S", "loops.ll", "-o", "plain.ll"]).ok();
        let code = |name| case.sandbox.read(name).split_once("\ndefine").unwrap().1.to_owned();
        for attributes in ["noinline optnone", "noinline"] {
            case.restrain("slow.ll", attributes);
            assert_eq!(case.explain(&["slow.ll"]).codes()[0], "input-unoptimisable");
            case.explain(&["slow.ll", "--strip-optnone", "--emit-ir=out.ll"]).ends(
                "ir-changed",
                "passed",
                &[],
            );
            assert_eq!(code("out.ll"), code("plain.ll"));
        }
    }
}

#[test]
fn a_few_restrained_functions_do_not_make_a_module_unoptimisable() {
    let case = Case::new("22", "wayward");
    let more =
        "define void @slow() noinline optnone { ret void }\ndefine void @apart() noinline { ret void }\n";
    case.sandbox.write("mixed.ll", case.sandbox.read("loops.ll") + more);
    case.explain(&["mixed.ll"]).ends("ir-changed", "passed", &["plugin-skipped"]);
    case.explain(&["mixed.ll", "--strip-optnone", "--emit-ir=out.ll"]).ends("ir-changed", "passed", &[]);
    assert_eq!(
        case.sandbox
            .read("out.ll")
            .lines()
            .filter(|line| line.starts_with("; Function Attrs") && line.contains("noinline"))
            .count(),
        1
    );

    case.sandbox.write("a.cpp", "int f(); int x = f(); int main() { return x; }");
    case.sandbox.llvm("22", "clang", &["-O0", "-S", "-emit-llvm", "a.cpp"]).ok();
    assert_eq!(case.explain(&["a.ll"]).codes()[0], "input-unoptimisable");
}

#[test]
fn a_pass_with_nothing_to_run_on_is_explained() {
    for case in Case::on_each_llvm() {
        case.sandbox.write("same.ll", STRAIGHT);
        has(
            case.explain(&["same.ll", "--mllvm=-wayward-at=loop"]).ends("pass-ran", "failed", &[]),
            "runs on loops",
        );
        case.sandbox.write("unused.ll", STRAIGHT.replace("define", "define internal"));
        has(case.explain(&["unused.ll"]).ends("pass-ran", "failed", &[]), "none had a body");
    }
}

#[test]
fn an_unreported_change_is_one_finding_over_all_steps_and_targets() {
    for case in Case::on_each_llvm() {
        let report = case.explain(&[
            "loops.ll",
            "--mllvm=-wayward=lie",
            "--mcpu=x86-64",
            "--target=x86_64",
            "--target=x86_64-linux",
        ]);
        report.ends("ir-changed", "passed", &["pass-unreported-change"]);
        has(report.says(0, "message"), "(plugin wayward) changed the IR in 8 steps");
        assert_eq!(case.step(&report.json["findings"][0]["place"]["step"])["class"], "WaywardPass");
    }
}

#[test]
fn broken_ir_leads_and_names_its_step() {
    for case in Case::on_each_llvm() {
        for deed in ["--mllvm=-wayward=break", "--mllvm=-wayward=break-neighbour"] {
            let report = case.explain(&["loops.ll", deed, "--passes=function(sroa,stray)"]);
            has(
                report.ends("ir-changed", "failed", &["pass-broke-ir", "pass-crashed"]),
                "does not dominate all uses",
            );
            let step = case.step(&report.json["findings"][0]["place"]["step"]);
            assert_eq!(step["class"], "WaywardPass");
            has(report.says(0, "message"), "on dot");
            has(report.says(1, "fix"), "(plugin wayward) first");
        }
        // Here opt never notices, and watching must not make it.
        let passes = "-passes=function(stray,dce,instcombine)";
        let report = case.explain(&["loops.ll", "--mllvm=-wayward=break", passes, "--emit-ir=out.ll"]);
        assert_eq!((report.codes(), report.status), (vec!["pass-broke-ir"], Some(1)));
        assert_eq!(
            case.sandbox.read("out.ll"),
            case.opt(&["-wayward=break", passes, "-S", "loops.ll"]).ok().stdout
        );
    }
}

#[test]
fn a_crash_names_the_plugin() {
    for case in Case::on_each_llvm() {
        let report = case.explain(&["loops.ll", "--mllvm=-wayward=crash"]);
        has(report.ends("pass-ran", "failed", &["pass-crashed"]), "(plugin wayward) on ");
    }
}

#[test]
fn each_faulty_example_shows_its_fault() {
    for (name, code) in
        [("picky", "plugin-no-site"), ("quiet", "pass-unreported-change"), ("careless", "pass-broke-ir")]
    {
        let case = Case::new("19", name);
        assert_eq!(case.explain(&["loops.ll"]).codes()[0], code);
        has(&case.sandbox.passlens(&["explain", "t.passlens"]).stdout, &format!("[{code}]: {name}"));
    }
}
