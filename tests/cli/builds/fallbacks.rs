//! What passlens cannot do never fails the build.

use super::{Build, codes, has_sites, phases, ways};
use crate::support::target_folder;

const COMPILE: &str = "clang -O2 -c b.c -o out/b.o";

#[test]
fn a_host_that_the_preload_does_not_reach_gets_the_probe_by_a_flag() {
    let build = Build::new().with("PASSLENS_NO_PRELOAD", "1");
    let trace = build.trace("", "clang -O2 -flto=thin -fuse-ld=lld a.c b.c -o out/program");
    assert_eq!((ways(&trace), codes(&trace)), (["flag"].into(), vec![]));
    assert_eq!(phases(&trace), ["pre-link", "pre-link", "link", "link"]);
    assert!(has_sites(&trace["runs"][3]));
}

#[test]
fn without_a_working_compiler_for_the_probe_the_build_succeeds() {
    let build = Build::new();
    build.shell("mkdir broken && ln -s /bin/false broken/c++").ok();
    let [cache, broken] = ["cache", "broken"].map(|name| build.sandbox.path(name).display().to_string());
    let path = format!("{broken}:{}", build.environment[0].1);
    let build = build.with("XDG_CACHE_HOME", &cache).with("PATH", &path);
    build.sandbox.write("build.sh", COMPILE);
    let outcome = build.passlens("record -o traces/ -- sh build.sh").ok();
    assert!(outcome.stderr.contains("c++"), "{}", outcome.stderr);
    build.shell("clang -O2 -c b.c && cmp b.o out/b.o").ok();

    let trace = build.trace("", COMPILE);
    assert_eq!((ways(&trace), codes(&trace)), (["dumps"].into(), vec!["recorded-from-dumps"]));
}

#[test]
fn a_trace_that_cannot_be_written_does_not_fail_the_build() {
    let build = Build::new();
    build.sandbox.write("build.sh", format!("{COMPILE}\n"));
    build.passlens("record -o traces/ -- sh build.sh").ok();
    // The limit on a file's size stands for a full disk: the object fits, and the trace does not.
    let passlens = env!("CARGO_BIN_EXE_passlens");
    let script =
        format!("rm -r traces out/*; trap '' XFSZ; ulimit -f 4; {passlens} record -o traces/ -- sh build.sh");
    assert!(build.shell(&script).ok().stderr.contains("not recorded"));
    build.shell("clang -O2 -c b.c && cmp b.o out/b.o").ok();
}

#[test]
#[ignore = "./dev test-llvms installs this clang"]
fn versions_without_headers_are_recorded_from_dumps() {
    let build = Build::new();
    let clang = target_folder().join("llvm/clang-23/bin/clang").display().to_string();
    build
        .sandbox
        .write("build.sh", format!("{clang} -O2 -c a.c -o out/a.o &\n{clang} -O2 -c b.c -o out/b.o\nwait"));
    for command in [&format!("{clang} -O2 -c b.c -o out/b.o"), "sh build.sh"] {
        let trace = build.trace("", command);
        assert_eq!((ways(&trace), codes(&trace)[0]), (["dumps"].into(), "recorded-from-dumps"));
        assert!(
            trace["findings"][0]["fix"].as_str().unwrap().contains("llvmdev=23"),
            "{}",
            trace["findings"]
        );
        assert!(
            !build
                .passlens("steps t.json --pass instcombine --function twice --changed")
                .ok()
                .stdout
                .is_empty()
        );
    }
}
