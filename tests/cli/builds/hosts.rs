//! The programs besides clang and lld that run LLVM's passes.

use serde_json::json;

use super::{Build, codes, has_sites, phases, ways};
use crate::support::{field, list, plugin, source_path};

#[test]
fn each_linker_that_uses_llvmgold_shows_its_lto() {
    let build = Build::new();
    for (linker, mode, links) in
        [("bfd", "full", 1), ("gold", "thin", 2), ("mold", "full", 1), ("mold", "thin", 2)]
    {
        let trace =
            build.trace("", &format!("clang -O2 -flto={mode} -fuse-ld={linker} a.c b.c -o out/program"));
        assert_eq!(phases(&trace), [vec!["pre-link"; 2], vec!["link"; links]].concat(), "{linker}");
        assert!(
            codes(&trace).is_empty() && list(&trace["runs"]).iter().all(has_sites),
            "{}",
            trace["findings"]
        );
        let inlined = build.passlens("steps t.json --pass inline --function main --changed --json").ok();
        assert_eq!(field(&inlined.json_lines(), "phase"), ["link"], "{linker}");
    }
}

#[test]
fn llc_shows_the_passes_that_it_says_it_runs() {
    let build = Build::new();
    let trace = build.trace("", "llc -O2 loops.ll -o out/loops.s");
    assert_eq!(phases(&trace), ["codegen"]);
    let log = build.shell("llc -O2 loops.ll -o /dev/null -debug-pass=Executions").ok().stderr;
    let selections = build.passlens("steps t.json --pass x86-isel --json").ok().json_lines();
    assert_eq!(selections.len(), log.matches("Executing Pass 'X86 DAG->DAG Instruction Selection'").count());
}

#[test]
fn flang_is_a_host() {
    let build = Build::new();
    build
        .sandbox
        .write("f.f90", "integer function twice(x)\n  integer :: x\n  twice = x + x\nend function\n");
    let trace = build.trace("", "flang -O2 -c f.f90 -o out/f.o");
    assert!(has_sites(&trace["runs"][1]) && codes(&trace).is_empty(), "{}", trace["findings"]);
    assert!(
        !build.passlens("steps t.json --pass instcombine --function twice_ --changed").ok().stdout.is_empty()
    );
}

#[test]
fn a_compile_that_a_cache_has_is_recorded_all_the_same() {
    let build = Build::new();
    let cache = build.sandbox.path("cache").display().to_string();
    let build = build.with("CCACHE_DIR", &cache);
    // The unwatched run comes first, and fills the cache.
    let trace = build.trace("", "ccache clang -O2 -c b.c -o out/b.o");
    assert_eq!((phases(&trace), codes(&trace)), (vec!["compile"], vec![]));

    let entry =
        json!({"directory": build.sandbox.path("."), "file": "b.c", "command": "ccache clang -O2 -c b.c"});
    build.sandbox.write("compile_commands.json", json!([entry]).to_string());
    build.passlens("record --compile-commands compile_commands.json b.c -o u.json").ok();
    assert_eq!(list(&build.read("u.json")["runs"][0]["steps"]).len(), list(&trace["runs"][0]["steps"]).len());
}

#[test]
fn a_task_of_distributed_thin_lto_is_recorded() {
    let build = Build::new();
    build
        .shell("clang -O2 -flto=thin -c a.c b.c && ld.lld -shared a.o b.o --thinlto-index-only -o /dev/null")
        .ok();
    let trace = build.trace("", "clang -O2 -c -x ir a.o -fthinlto-index=a.o.thinlto.bc -o out/a.o");
    assert_eq!((phases(&trace), codes(&trace)), (vec!["link"], vec![]));
    assert!(!build.passlens("steps t.json --pass inline --changed").ok().stdout.is_empty());
}

#[test]
fn hip_and_cuda_have_a_run_for_each_side() {
    let build = Build::new();
    let kernel = "struct dim3 { unsigned x, y, z; };\n\
                  extern \"C\" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);\n\
                  extern \"C\" int cudaSetupArgument(const void *, unsigned long, unsigned long);\n\
                  extern \"C\" int cudaLaunch(const void *);\n\
                  __attribute__((global)) void kernel(int *p) { *p = 1; }\n";
    build.sandbox.write("k.cc", kernel);
    let hip = "clang -Werror -x hip --offload-arch=gfx90a -nogpulib -nogpuinc -O2 -c k.cc -o out/k.o";
    // This stands in for NVIDIA's packer, which runs no passes.
    build.shell("printf '#!/bin/sh\\necho code >$4' >fatbinary && chmod +x fatbinary").ok();
    let cuda = "clang -x cuda --offload-arch=sm_70 --cuda-feature=+ptx70 -nogpulib -nogpuinc -O2 -S -emit-llvm ../k.cc";
    build.sandbox.write("cuda.sh", format!("PATH=$PWD:$PATH && cd out && {cuda}"));
    for (command, device) in [(hip, "amdgcn"), ("sh cuda.sh", "nvptx64")] {
        let trace = build.trace("", command);
        let triples = field(list(&trace["runs"]), "target");
        assert!(
            triples[0].starts_with(device) && triples.last().unwrap().starts_with("x86_64"),
            "{triples:?}"
        );
        assert_eq!((codes(&trace), ways(&trace)), (vec![], ["preload"].into()));
    }
}

#[test]
fn a_plugin_can_be_added_to_a_linker_that_loads_none() {
    let build = Build::new();
    build.shell("clang -O2 -flto=thin -c a.c b.c").ok();
    let link = "clang -O2 -flto=thin -fuse-ld=gold a.o b.o -o out/program";
    build.passlens(&format!("record -o t.json --load-pass-plugin {} -- {link}", plugin("22", "tally"))).ok();
    let steps = build.passlens("steps t.json --origin plugin --json").ok().json_lines();
    assert_eq!(field(&steps, "phase")[0], "link");
    assert!(codes(&build.read("t.json")).contains(&"plugin-added"));
}

/// A host of the user's own. Its function passes get no callbacks, or it has the legacy pass manager.
#[test]
fn a_host_that_hides_passes_from_the_probe_is_named_for_it() {
    let build = Build::new();
    let flags = "$(llvm-config --cxxflags --ldflags --libs | sed 's/-I/-isystem /') -Wl,-rpath,$(llvm-config --libdir)";
    build
        .shell(&format!("c++ -Wall -Wextra -Werror {} -o host {flags}", source_path("tests/inputs/host.cpp")))
        .ok();
    let findings = |mode: &str| {
        build.passlens(&format!("record -o t.json --json -- ./host {mode}")).ok().json()["findings"]
            .to_string()
    };
    assert_eq!(findings("whole"), "[]");
    assert!(findings("partial").contains("lacks the steps of sroa and instcombine"));
    assert!(findings("legacy").contains("host uses LLVM's legacy pass manager"));
}
