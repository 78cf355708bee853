//! The hosts that `./dev test-hosts` installs.

use itertools::Itertools;
use serde_json::Value;

use super::{Build, codes, has_sites, phases, ways};
use crate::support::{field, list, prefix, source_path, target_folder};

fn with_hosts() -> Build {
    let build = Build::new();
    let hosts = target_folder().join("hosts").display().to_string();
    let path = format!("{}:{hosts}/python/bin:{hosts}/julia/bin:{hosts}", build.environment[0].1);
    build.shell(&format!("cp {}/* .", source_path("tests/inputs/hosts"))).ok();
    build.sandbox.write("python", format!("#!/bin/sh\nexec {hosts}/python/bin/python -W ignore \"$@\""));
    build.shell("chmod +x python").ok();
    let cache = build.sandbox.path("cache").display().to_string();
    let variables = ["TRITON_HOME", "ZIG_GLOBAL_CACHE_DIR", "JULIA_DEPOT_PATH"];
    variables.into_iter().fold(build.with("PATH", &path), |build, name| build.with(name, &cache))
}

fn changing_steps(build: &Build, pass: &str) -> usize {
    build.passlens(&format!("steps t.json --pass {pass} --changed --json")).ok().json_lines().len()
}

#[test]
#[ignore = "./dev test-hosts"]
fn triton_goes_from_the_python_line_to_ptx_though_its_cache_is_full() {
    let build = with_hosts();
    let trace = build.trace("", "./python kernel.py");
    assert_eq!(phases(&trace).into_iter().dedup().collect_vec(), ["mlir", "compile", "codegen"]);
    assert!(!trace["findings"].to_string().contains("self-test"), "{}", trace["findings"]);
    let story = build.passlens("why t.json kernel.py:10 --story").ok().stdout;
    for part in ["`tt.load`", "LoadOpConversion", "ld.global"] {
        assert!(story.contains(part), "no {part} in {story}");
    }

    assert!(build.passlens("why t.json kernel.py:11").ok().stdout.contains("shfl.sync"));
    assert_eq!(build.passlens("show t.json --assembly").ok().stdout, build.sandbox.read("out/add.ptx"));

    build.shell("TRITON_ALWAYS_COMPILE=1 MLIR_ENABLE_DUMP=1 ./python kernel.py 2>log").ok();
    build.passlens("import log -o l.json").ok();
    // The log lacks the two passes that gluon-inline runs with a manager of its own.
    // And it names values after the variables of Python.
    let unnamed = |text: String| {
        let is_name = |letter: char| letter.is_alphanumeric() || "_-.".contains(letter);
        text.replace(" \n", "\n").split('%').map(|part| part.trim_start_matches(is_name)).join("%")
    };
    let inputs = |trace: &str| {
        let all = build.passlens(&format!("steps {trace} --json")).ok().json_lines();
        let inner = field(&all, "name").iter().position(|name| *name == "gluon-inline").unwrap() + 1;
        let is_logged = |(at, step): &(usize, &Value)| {
            step["phase"] == "mlir" && (trace == "l.json" || !(inner..inner + 2).contains(at))
        };
        let before = |step: &Value| {
            build.passlens(&format!("show {trace} --step {} --before", step["step"])).ok().stdout
        };
        all.iter()
            .enumerate()
            .filter(is_logged)
            .map(|(_, step)| (step["class"].to_string(), unnamed(before(step))))
            .collect_vec()
    };
    let (recorded, logged) = (inputs("t.json"), inputs("l.json"));
    assert!(logged.len() > 50);
    recorded.iter().zip_eq(&logged).for_each(|(recorded, logged)| assert_eq!(recorded, logged));
}

#[test]
#[ignore = "./dev test-hosts"]
fn numba_and_zig_are_asked_for_their_dumps() {
    let build = with_hosts();
    assert_eq!(codes(&build.trace("", "./python total.py")), ["recorded-from-dumps"]);
    assert!(changing_steps(&build, "LoopVectorizePass") > 0);

    let trace = build.trace("--locations", "./python -m ziglang cc -O2 -g -c b.c -o out/b.o");
    assert_eq!(codes(&trace), ["recorded-from-dumps"]);
    assert!(build.passlens("why t.json b.c:1 --story").ok().stdout.contains("Replaced `add` with `shl`"));
}

#[test]
#[ignore = "./dev test-hosts"]
fn julia_is_recorded_in_full_where_its_headers_are() {
    let build = with_hosts();
    let log = build.shell("JULIA_LLVM_ARGS=-print-changed julia total.jl").ok().stderr;
    assert_eq!(codes(&build.trace("", "julia total.jl")), ["recorded-from-dumps"]);
    let runs = |build: &Build| {
        let steps = build.passlens("steps t.json --json").ok().json_lines();
        steps.iter().filter(|step| step["class"] == "InstCombinePass" && step["outcome"] != "skipped").count()
    };
    let expected = log.matches("IR Dump After InstCombinePass").count();
    assert!(expected > 0 && runs(&build) == expected, "{} of {expected}", runs(&build));

    let build = build.with("PASSLENS_LLVM_PATH", &prefix("18"));
    assert_eq!(codes(&build.trace("", "julia total.jl")), [""; 0]);
    assert_eq!(runs(&build), expected);
}

#[test]
#[ignore = "./dev test-hosts"]
fn the_logs_of_iree_and_jax_are_read() {
    let build = with_hosts();
    let iree = "iree-compile model.mlir --iree-hal-target-backends=llvm-cpu -o out/model.vmfb --mlir-print-ir-after-all";
    for command in [&format!("{iree} --mlir-disable-threading 2>log"), "./python traced.py 2>log"] {
        build.shell(command).ok();
        let findings = build.passlens("import log -o t.json --json").ok().json()["findings"].to_string();
        let steps = build.passlens("steps t.json --json").ok().json_lines();
        assert_eq!(steps.len(), build.sandbox.read("log").matches("// IR Dump After").count(), "{findings}");
        assert!(steps.iter().any(|step| step["outcome"] == "changed"), "{command}");
    }
    let outcome = build.passlens(&format!("record -o u.json -- {}", iree.rsplit_once(' ').unwrap().0));
    assert!(outcome.stderr.contains("--mlir-print-ir-after-all"), "{}", outcome.stderr);
}

#[test]
#[ignore = "./dev test-hosts"]
fn an_opt_with_mlir_linked_in_is_asked_for_its_dumps() {
    let build = with_hosts();
    build.sandbox.write(
        "model.mlir",
        format!("// The first part is empty.\n// -----\n{}", build.sandbox.read("model.mlir")),
    );
    for tool in ["iree-opt", "mlir-opt-19"] {
        let trace = build.trace(
            "",
            &format!(
                "{tool} model.mlir --split-input-file --convert-elementwise-to-linalg -o out/model.mlir"
            ),
        );
        assert_eq!((phases(&trace), codes(&trace)), (vec!["mlir"], vec!["recorded-from-dumps"]));
        assert!(build.passlens("why t.json model.mlir:4").ok().stdout.contains("`linalg.generic`"));
    }
}

#[test]
#[ignore = "./dev test-hosts"]
fn a_clang_with_llvm_linked_in_gets_the_probe_by_a_flag_or_else_is_asked_for_dumps() {
    let build = with_hosts();
    // One is part of an installation with headers, and exports LLVM's symbols. The other is not, and does not.
    let parts = "for part in include lib bin/opt bin/llvm-config; do ln -s $(llvm-config --prefix)/$part open/$part; done";
    build.shell(&format!("mkdir -p open/bin closed && {parts}")).ok();
    let link = "clang++ -Wall -Wextra -Werror -fuse-ld=lld $(llvm-config --cxxflags | sed 's/-I/-isystem /') linked-clang.cpp \
                $(llvm-config --libdir)/libclang[A-Z]*.a $(llvm-config --link-static --ldflags --libs --system-libs)";
    build.shell(&format!("{link} -rdynamic -o open/bin/clang && {link} -o closed/clang")).ok();
    assert!(!build.shell("ldd open/bin/clang").ok().stdout.contains("LLVM"));

    let trace = build.trace("", "open/bin/clang -O2 -c b.c -o out/b.o");
    assert_eq!((ways(&trace), codes(&trace)), (["flag"].into(), vec![]));
    assert!(has_sites(&list(&trace["runs"])[0]) && changing_steps(&build, "instcombine") > 0);

    let trace = build.trace("", "closed/clang -O2 -c b.c -o out/b.o");
    assert_eq!((ways(&trace), codes(&trace)), (["dumps"].into(), vec!["recorded-from-dumps"]));
    assert!(changing_steps(&build, "InstCombinePass") > 0);
}
