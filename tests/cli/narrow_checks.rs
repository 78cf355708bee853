//! Where checking everything around each step would be quadratic, a change still gets its right step.

use serde_json::Value;

use crate::exactness::audit;
use crate::support::{LLVMS, Sandbox, field, list, plugin, tool};

/// Far more than the probe checks as a whole around each pass of a plugin. `dot` comes last.
fn large_module(sandbox: &Sandbox) {
    let names = ["clear".into()].into_iter().chain((0..700).map(|n| format!("f{n}"))).chain(["dot".into()]);
    let function =
        |name: String| format!("define i32 @{name}(i32 %x) {{\n  %y = mul i32 %x, 7\n  ret i32 %y\n}}\n");
    sandbox.write("m.ll", names.map(function).collect::<String>());
}

fn changes_of_clear(sandbox: &Sandbox) -> Vec<Value> {
    let history = sandbox.passlens(&[
        "steps",
        "t.passlens",
        "--changed",
        "--function=clear",
        "--origin=plugin",
        "--json",
    ]);
    history.ok().json_lines()
}

fn show(sandbox: &Sandbox, step: &Value) -> String {
    sandbox.passlens(&["show", "t.passlens", &format!("--step={}", step["step"])]).ok().stdout
}

#[test]
fn a_plugin_that_edits_another_function_of_a_large_module_is_named() {
    let sandbox = Sandbox::new();
    large_module(&sandbox);
    for llvm in LLVMS {
        let library = plugin(llvm, "meddle");
        let recipe = [
            "record",
            "m.ll",
            "-O1",
            "--llvm",
            llvm,
            "--load-pass-plugin",
            &library,
            "--mllvm=-meddle=neighbour",
        ];
        sandbox.passlens(&[&recipe[..], &["-o", "t.passlens", "--emit-ir", "out.ll"]].concat()).ok();
        let steps = changes_of_clear(&sandbox);
        assert_eq!(steps.len(), 1, "LLVM {llvm}");
        let diff = show(&sandbox, &steps[0]);
        assert!(diff.contains("MeddlePass on dot") && diff.contains("+meddled:"), "{diff}");
        assert_eq!(sandbox.read("out.ll").matches("meddled:").count(), 1);
        let all = sandbox.passlens(&["steps", "t.passlens", "--origin=plugin", "--json"]).ok().json_lines();
        assert_eq!(all.len(), 702);
    }
}

#[test]
fn the_second_run_changes_no_output_of_a_command() {
    let sandbox = Sandbox::new();
    large_module(&sandbox);
    let (opt, load) = (tool("22", "opt"), format!("-load-pass-plugin={}", plugin("22", "meddle")));
    let arguments = [&load, "-meddle=neighbour", "-O1", "-S", "m.ll"];
    let plain = sandbox.llvm("22", "opt", &arguments).ok();
    let watched =
        sandbox.passlens(&[&["record", "-o", "t.passlens", "--", &opt], &arguments[..]].concat()).ok();
    assert_eq!(watched.stdout, plain.stdout);
    assert_eq!(changes_of_clear(&sandbox).len(), 1);
    assert_eq!(sandbox.processes(), [""; 0]);
}

/// opt's verifier ends the process, and with it the first run.
#[test]
fn invalid_ir_in_another_function_of_a_large_module_is_blamed_on_its_step() {
    let sandbox = Sandbox::new();
    large_module(&sandbox);
    let library = plugin("22", "wayward");
    let recipe = ["record", "m.ll", "--llvm=22", "--passes=stray", "--load-pass-plugin", &library];
    let report = sandbox.passlens(
        &[&recipe[..], &["--mllvm=-wayward=break-neighbour", "-o", "t.passlens", "--json"]].concat(),
    );
    let report = report.exits(1).json();
    assert!(field(list(&report["findings"]), "code").contains(&"pass-broke-ir"), "{report}");
    let steps = changes_of_clear(&sandbox);
    assert!(show(&sandbox, steps.last().unwrap()).contains("stray on dot"));
}

/// The results of the loops are used at the far end, where indvars replaces them.
#[test]
fn a_function_of_many_loops_passes_the_audit() {
    let sandbox = Sandbox::new();
    let one = |n| format!("  int i{n} = 0; for (; i{n} < n; i{n}++) use(x ^ {n});\n");
    let loops: String = (0..190).map(one).collect();
    sandbox.write("m.c", format!("void use(int);\nint f(int n, int x) {{\n{loops}  return i0 + i180;\n}}\n"));
    let flags = ["-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "m.c"];
    sandbox.llvm("22", "clang", &flags).ok();
    audit(&sandbox, &["m.ll", "--llvm=22", "--passes=sroa,loop-mssa(licm,loop-rotate),loop(indvars)"]);
}

#[test]
fn no_fork_repeats_what_a_plugin_does_to_files() {
    let sandbox = Sandbox::new();
    large_module(&sandbox);
    sandbox.write("still.txt", "");
    let (opt, load) = (tool("22", "opt"), format!("-load-pass-plugin={}", plugin("22", "journal")));
    sandbox
        .passlens(&["record", "-o", "t.passlens", "--", &opt, &load, "-O1", "-disable-output", "m.ll"])
        .ok();
    assert!(show(&sandbox, &changes_of_clear(&sandbox)[0]).contains("JournalPass on dot"));
    assert_eq!(
        (sandbox.read("passes.txt").lines().count(), sandbox.read("callbacks.txt")),
        (702, "called\n".into())
    );
    assert!(sandbox.path("moved.txt").exists() && !sandbox.path("moved-twice.txt").exists());
}
