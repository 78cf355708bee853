//! The stored IR is LLVM's: `--audit` on varied input, and changes that are easy to miss.

use serde_json::Value;

use crate::support::{LLVMS, Outcome, Sandbox, field, list, plugin, prefix, source_path};

/// Records with `--audit`, into `t.passlens`.
#[track_caller]
pub fn audit(sandbox: &Sandbox, arguments: &[&str]) {
    let record = ["record", "--audit", "--json", "-o", "t.passlens"];
    let report = sandbox.passlens(&[&record, arguments].concat()).ok().json();
    let codes = field(list(&report["findings"]), "code");
    assert!(codes.contains(&"audit-passed"), "{arguments:?}: {}", report["findings"]);
}

pub fn audit_random_modules(llvm: &str, seeds: std::ops::Range<u32>) {
    let sandbox = Sandbox::new();
    for seed in seeds {
        sandbox.llvm(llvm, "llvm-stress", &["-size=150", &format!("-seed={seed}"), "-o", "random.ll"]).ok();
        audit(&sandbox, &["random.ll", "-O3", "--llvm", &prefix(llvm)]);
    }
}

fn audit_clang(llvm: &str, input: &str, flags: &[&str]) {
    let (sandbox, source) = (Sandbox::new(), source_path(&format!("tests/inputs/{input}")));
    let clang = format!("{}/bin/clang", prefix(llvm));
    audit(&sandbox, &[&["--", &clang, "-O2", "-c", "-emit-llvm", &source], flags].concat());
}

fn plugin_steps(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.passlens(&["steps", "t.passlens", "--origin=plugin", "--json"]).ok().json_lines()
}

#[test]
fn coroutines_and_exceptions_pass_the_audit() {
    for llvm in LLVMS {
        audit_clang(llvm, "coroutine.cpp", &["-std=c++20", "-g"]);
    }
}

#[test]
fn sanitizers_pass_the_audit() {
    for (llvm, sanitizers) in
        [("22", "address,undefined"), ("22", "dataflow"), ("19", "hwaddress"), ("14", "memory")]
    {
        audit_clang(llvm, "jumps.c", &[&format!("-fsanitize={sanitizers}"), "-fno-sanitize-ignorelist"]);
    }
}

#[test]
fn gpu_targets_pass_the_audit() {
    for target in [["--target=amdgcn-amd-amdhsa", "-mcpu=gfx900"], ["--target=nvptx64", "-g"]] {
        audit_clang("22", "kernel.cl", &[&target[..], &["-nogpulib", "-cl-no-stdinc"]].concat());
    }
}

/// instcombine turns each call into one of `puts`, with a new string.
#[test]
fn globals_that_function_passes_add_pass_the_audit() {
    let sandbox = Sandbox::new();
    let function = |number| format!("void f{number}(void) {{ printf(\"line {number}\\n\"); }}\n");
    let functions: String = (0..4).map(function).collect();
    sandbox.write(
        "m.c",
        format!("int printf(const char *, ...);\n{functions}void g(void) __attribute__((alias(\"f0\")));\n"),
    );
    for llvm in LLVMS {
        audit(&sandbox, &["m.c", "--llvm", &prefix(llvm), "--emit-ir", "m.ll"]);
        assert_eq!(sandbox.read("m.ll").matches("call i32 @puts").count(), 4);
    }
}

#[test]
fn random_modules_pass_the_audit() {
    LLVMS.iter().for_each(|llvm| audit_random_modules(llvm, 0..3));
}

#[test]
fn a_table_of_block_addresses_follows_its_function() {
    for llvm in LLVMS {
        audit_clang(llvm, "jumps.c", &[]);
        audit_clang(llvm, "jumps.c", &["-O3", "-g", "-fno-discard-value-names"]);
    }
}

#[test]
fn a_relocation_names_the_pointers_of_its_statepoint() {
    let sandbox = Sandbox::new();
    let body = "  %2 = getelementptr i8, ptr addrspace(1) %0, i64 8\n  call void @collect()\n  ret ptr addrspace(1) %2";
    let header = "define ptr addrspace(1) @f(ptr addrspace(1) %0) gc \"statepoint-example\"";
    sandbox.write("m.ll", format!("declare void @collect()\n{header} {{\n{body}\n}}\n"));
    audit(&sandbox, &["m.ll", "--llvm=22", "--passes=rewrite-statepoints-for-gc,function(instnamer)"]);
    assert!(sandbox.passlens(&["find", "t.passlens", "gc.relocate"]).ok().stdout.contains("appears"));
}

#[test]
fn symbols_named_like_unnamed_ones_stay_apart() {
    let sandbox = Sandbox::new();
    let globals = "@0 = global i8 1\n@\"#0\" = global i8 2\n@\"\\\\230\" = global i8 3\n@p = global ptr @0\n";
    let functions = "define void @1() {\n  ret void\n}\ndefine void @\"#1\"() {\n  ret void\n}\n\
                     define void @\"#end\"() {\n  ret void\n}\n";
    sandbox.write("m.ll", format!("{globals}{functions}"));
    audit(&sandbox, &["m.ll", "--llvm=22", "-O0", "--target=x86_64", "--codegen"]);
    let assembly = sandbox.passlens(&["show", "t.passlens", "--assembly"]).ok().stdout;
    assert_eq!(assembly.matches("retq").count(), 3, "{assembly}");
}

#[test]
fn every_part_of_a_constant_expression_counts() {
    let address = "ptrtoint (i32* @g to i64)";
    let cases = [
        ("14", format!("i1 icmp X (i64 {address}, i64 5)"), ["ult", "sgt"]),
        (
            "14",
            "i32* getelementptr ([4 x i32], [4 x i32]* @t, X)".into(),
            ["i32 0, inrange i32 1", "i32 0, i32 1"],
        ),
        ("22", "ptr getelementptr inrange(0, X) (i8, ptr @t, i64 4)".into(), ["4", "8"]),
        ("19", "ptr getelementptr inrange(X, 8) (i8, ptr @t, i64 4)".into(), ["-4", "0"]),
    ];
    let sandbox = Sandbox::new();
    for (llvm, pattern, values) in &cases {
        let [a, b] = values.map(|value| pattern.replace('X', value));
        let others = "@g = external global i32\n@t = external global [4 x i32]";
        sandbox.write("m.ll", format!("{others}\n@a = global {a}\n@b = global {b}\n"));
        audit(
            &sandbox,
            &["m.ll", "--llvm", llvm, "--load-pass-plugin", &plugin(llvm, "subtle"), "--passes=copy"],
        );
        assert_eq!(field(&plugin_steps(&sandbox), "outcome"), ["changed"], "{pattern}");
    }
}

#[test]
fn sanitizer_flags_and_a_pass_named_like_a_manager_count() {
    let sandbox = Sandbox::new();
    sandbox.write("m.ll", "@a = global i8 0\ndefine void @f() {\n  ret void\n}\n");
    for llvm in ["22", "19"] {
        let flags = ["--load-pass-plugin", &plugin(llvm, "subtle"), "--passes=unsanitize,function(tag)"];
        audit(&sandbox, &[&["m.ll", "--llvm", llvm], &flags[..]].concat());
        let steps = plugin_steps(&sandbox);
        assert_eq!(field(&steps, "class"), ["UnsanitizePass", "TagPassManager"]);
        assert_eq!(field(&steps, "outcome"), ["changed"; 2]);
    }
}

/// In a large module, a plugin's function pass is trusted to keep to its function.
#[test]
fn the_audit_finds_a_change_that_the_probe_does_not_look_for() {
    let sandbox = Sandbox::new();
    let filler = "  fence acquire\n".repeat(50_001);
    // The first four use up the checks of the whole module, and the last takes the change back.
    let small =
        ["a", "b", "c", "d", "dot", "undo"].map(|name| format!("define void @{name}() {{\n  ret void\n}}\n"));
    sandbox.write("m.ll", format!("{}define void @clear() {{\n{filler}  ret void\n}}\n", small.concat()));
    let record = ["record", "m.ll", "--llvm=22", "-O0", "--audit", "--json", "-o", "t.passlens"];
    let meddle = ["--load-pass-plugin", &plugin("22", "meddle"), "--mllvm=-meddle=neighbour"];
    let report = sandbox.passlens(&[&record[..], &meddle].concat()).exits(1).json();
    let [finding] = list(&report["findings"]) else { panic!("{report}") };
    assert_eq!(finding["code"], "audit-failed");
    assert!(finding["message"].as_str().unwrap().contains("MeddlePass"), "{finding}");
    assert_eq!(finding["evidence"][1], "LLVM:   meddled:");
}

/// Makes the probe's calls of one function fail. `FAIL` names it.
const FAILING_CALLS: &str = r#"
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
static int fails(const char *name, void *caller) {
  Dl_info file;
  errno = EPERM;
  return !strcmp(getenv("FAIL"), name) && dladdr(caller, &file) && strstr(file.dli_fname, "probe.so");
}
int fork(void) {
  return fails("fork", __builtin_return_address(0)) ? -1 : ((int (*)(void))dlsym(RTLD_NEXT, "fork"))();
}
int mprotect(void *page, size_t size, int access) {
  if (fails("mprotect", __builtin_return_address(0))) return -1;
  return ((int (*)(void *, size_t, int))dlsym(RTLD_NEXT, "mprotect"))(page, size, access);
}
"#;

#[test]
fn a_failed_system_call_is_named_with_what_it_cost() {
    let sandbox = Sandbox::new();
    sandbox.write("fail.c", FAILING_CALLS);
    Outcome::of(sandbox.command("cc").args(["-shared", "-fPIC", "fail.c", "-o", "fail.so", "-ldl"])).ok();
    let clang = format!("{}/bin/clang", prefix("22"));
    let ways = [&["loops.ll", "--llvm=22"][..], &["--", &clang, "-O1", "-c", "loops.ll"]];
    for (call, missing) in [("fork", &["sites and origins", "assembly"][..]), ("mprotect", &["back end"])] {
        for way in ways {
            let mut command = sandbox
                .passlens_command(&[&["record", "--codegen", "--json", "-o", "t.passlens"], way].concat());
            let report =
                Outcome::of(command.env("LD_PRELOAD", sandbox.path("fail.so")).env("FAIL", call)).json();
            let losses =
                list(&report["findings"]).iter().filter(|found| found["code"] == "recording-incomplete");
            let messages = field(losses, "message").join("\n");
            assert!(
                missing.iter().all(|part| messages.contains(part)) && messages.contains(call),
                "{way:?}: {report}"
            );
        }
    }
}
