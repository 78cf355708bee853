//! Programs that work without optimisation and fail with it. Each is built and tested for real.

use std::process::Stdio;

use serde_json::Value;

use crate::support::{Outcome, Sandbox, field, list, plugin, prefix, wait_until};

const WRAPS: &str = "int wraps(int total, int step) {\n  return total + step < total;\n}\n";
const MAIN: &str =
    "int wraps(int, int), same(int);\nint main(void) { return !wraps(same(2147483647), 100); }\n";
const MAKEFILE: &str = "program: main.o same.o wraps.o\n\t$(CC) $(CFLAGS) $^ -o $@\n";

struct Project(Sandbox);

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let sandbox = Sandbox::new();
        files.iter().for_each(|(name, text)| sandbox.write(name, text));
        Self(sandbox)
    }

    fn with_overflow() -> Self {
        Self::new(&[
            ("main.c", MAIN),
            ("same.c", "int same(int x) { return x; }\n"),
            ("wraps.c", WRAPS),
            ("Makefile", MAKEFILE),
        ])
    }

    fn command(&self, words: &[&str]) -> std::process::Command {
        let mut command = self.0.command(words[0]);
        for (name, _) in
            std::env::vars().filter(|(name, _)| name.starts_with("CARGO") && name != "CARGO_HOME")
        {
            command.env_remove(name);
        }
        command.args(&words[1..]);
        command.env("PATH", format!("{}/bin:{}", prefix("22"), std::env::var("PATH").unwrap()));
        command
    }

    fn shell(&self, line: &str) -> Outcome {
        Outcome::of(&mut self.command(&["sh", "-ec", line]))
    }

    fn bisecting(&self, build: &str, test: &str) -> std::process::Command {
        self.command(&[
            env!("CARGO_BIN_EXE_passlens"),
            "bisect",
            "--json",
            "--timeout=2",
            "--build",
            build,
            "--",
            "sh",
            "-c",
            test,
        ])
    }

    fn bisect(&self, build: &str) -> Value {
        Outcome::of(&mut self.bisecting(build, "./program")).ok().json()
    }
}

fn lines(answer: &Value) -> Vec<u64> {
    list(&answer["places"]).iter().map(|place| place["line"].as_u64().unwrap()).collect()
}

#[test]
fn make_gives_the_file_the_step_the_line_and_a_patch_and_leaves_the_outputs_as_they_were() {
    let (project, build) = (Project::with_overflow(), "make CC=clang CFLAGS=-O2");
    let sums = || project.shell("cksum *.o program").ok().stdout;
    project.shell(build).ok();
    let (before, answer) = (sums(), project.bisect(build));
    let facts = ["verdict", "rule", "file", "function"].map(|name| answer[name].as_str().unwrap());
    assert_eq!(facts, ["undefined-behavior", "signed-overflow", "wraps.c", "wraps"], "{answer:#}");
    assert_eq!(
        (lines(&answer), &answer["culprit"]["name"], &answer["flags"][0]),
        (vec![2], &"instcombine".into(), &"-fwrapv".into())
    );
    assert_eq!((sums(), &answer["confirmed"], &answer["tested"]), (before, &true.into(), &true.into()));
    project.0.write("fix.patch", answer["patch"].as_str().unwrap());
    project.shell(&format!("patch -p1 < fix.patch; {build}; ./program")).ok();
    Outcome::of(&mut project.bisecting(build, "./program")).refuses(&["passes as it is built"]);
    Outcome::of(&mut project.bisecting(build, "echo >> runs; test $(wc -l < runs) = 2")).refuses(&["flaky"]);
    Outcome::of(&mut project.bisecting(build, "false")).refuses(&["fails with optimisation off too"]);
}

/// The rule, the lines, and a program that ends with 0 only without optimisation.
const C_RULES: [(&str, &[u64], &str); 14] = [
    (
        "strict-aliasing",
        &[3, 4],
        "KEEP int mix(int *i, float *f) {\n*i = 1;\n*f = 0;\nreturn *i; }\nint main(void) { int x; return mix(&x, (float *)&x); }",
    ),
    (
        "restrict",
        &[1, 2, 3],
        "KEEP int both(int *restrict a, int *b) {\n*a = 1;\n*b = 0;\nreturn *a; }\nint main(void) { int x; return both(&x, &x); }",
    ),
    (
        "uninitialized",
        &[2, 4],
        "KEEP int pick(int n) {\nint x;\nif (n) x = 77;\nreturn x == 77; }\nint main(int n, char **w) { return pick(n - 1); }",
    ),
    (
        "out-of-bounds",
        &[3],
        "const int t[1] = {7}, after = 9;\nKEEP int at(int i) {\nreturn t[i]; }\nint main(int n, char **w) { return at(n) == 7; }",
    ),
    (
        "null",
        &[2],
        "void keep(char *) __attribute__((nonnull)); KEEP void keep(char *p) { __asm__(\"\" :: \"r\"(p)); }\nKEEP int put(char *to) { keep(to);\nreturn to != 0; }\nint main(int n, char **w) { return put(w[n]); }",
    ),
    (
        "shift",
        &[1],
        "static unsigned up(unsigned x, int n) { return x << n; }\nKEEP int odd(unsigned x) { return up(x, 32) != x; }\nint main(int n, char **w) { return odd(n); }",
    ),
    (
        "alignment",
        &[2],
        "KEEP int low(long *p) {\nreturn *p + ((long)__builtin_assume_aligned(p, 8) & 7) != 1; }\nlong b[2];\nint main(void) { return low((long *)((char *)b + 1)); }",
    ),
    (
        "lifetime",
        &[3, 1],
        "KEEP int get(int *p) { return *p; }\nKEEP int late(int n) { int *p;\n{ int x = n; p = &x; }\nreturn get(p); }\nint main(int n, char **w) { return late(n + 41) != 42; }",
    ),
    (
        "false-attribute",
        &[2],
        "int calls;\nKEEP __attribute__((const)) int next(void) { return ++calls; }\nint main(void) { return next() + next() != 3; }",
    ),
    (
        "conversion",
        &[1],
        "static int cut(double d) { return d; }\nKEEP int odd(int n) { return n ? cut(3e10) : 5; }\nint main(int n, char **w) { return odd(n) != -2147483647 - 1; }",
    ),
    (
        "setjmp",
        &[4],
        "#include <setjmp.h>\njmp_buf back; KEEP void leave(void) { longjmp(back, 1); }\nint main(void) { int mark = 5; if (setjmp(back)) return mark != 6;\nmark = 6; leave(); }",
    ),
    (
        "zero-count",
        &[2],
        "static int none(unsigned x) {\nreturn __builtin_ctz(x) == 32; }\n__attribute__((target(\"bmi\"))) int main(int n, char **w) { return !none(n - 1); }",
    ),
    (
        "assembly",
        &[2],
        "KEEP long third(long a, long b, long c) {\n__asm__ volatile(\"xor %%edx, %%edx\" : \"+r\"(a) :: \"memory\");\nreturn a + c; }\nint main(int n, char **w) { return third(n, n, n + 1) != 3; }",
    ),
    (
        "endless-loop",
        &[3],
        "void _exit(int), *signal(int, void *); int ualarm(int, int);\nvoid done(int s) { _exit(0); }\nKEEP void wait_for(unsigned n) { while (n != 1) n += 2; }\nint main(int n, char **w) { signal(14, done); ualarm(20000, 0); wait_for(n + 1); return 1; }",
    ),
];

#[test]
fn each_rule_of_c_is_named_with_its_lines() {
    for (rule, wanted, source) in C_RULES {
        let project = Project::new(&[("p.c", source)]);
        let answer = project.bisect("clang -w -O2 '-DKEEP=__attribute__((noinline))' p.c -o program");
        assert_eq!(
            (answer["verdict"].as_str(), answer["rule"].as_str(), &lines(&answer)[..]),
            (Some("undefined-behavior"), Some(rule), wanted),
            "{answer:#}"
        );
    }
}

#[test]
fn a_missing_return_in_cpp_and_fast_math() {
    let falls = "int seen;\n__attribute__((noinline)) int note(int n) {\nif (n > 5) return seen = 9;\nseen = n; }\nint main(int n, char **) { note(n); return seen != 1; }\n";
    let sum = "__attribute__((noinline)) float back(float a, float big) {\nreturn (a + big) - big; }\nint main(int n, char **w) { return back(n, 1e20f) != 0; }\n";
    let project = Project::new(&[("falls.cpp", falls), ("sum.c", sum)]);
    let answer = project.bisect("clang -w -O2 falls.cpp -o program");
    assert_eq!(
        (&answer["rule"], &answer["flags"][0]),
        (&"missing-return".into(), &"-fno-strict-return".into()),
        "{answer:#}"
    );
    let answer = project.bisect("clang -O2 -ffast-math sum.c -o program");
    assert_eq!(
        (&answer["verdict"], lines(&answer), &answer["tested"]),
        (&"floating-point".into(), vec![2], &true.into()),
        "{answer:#}"
    );
}

#[test]
fn cmake_with_ninja_and_thin_lto() {
    let project = Project::with_overflow();
    project.0.write(
        "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.20)\nproject(p C)\nadd_executable(program main.c same.c wraps.c)\n",
    );
    project.shell("CC=clang CFLAGS='-O2 -flto=thin' LDFLAGS=-fuse-ld=lld cmake -G Ninja . && ninja && cp program first").ok();
    let answer = project.bisect("cmake --build .");
    assert_eq!(
        (&answer["rule"], field(list(&answer["places"]), "file")),
        (&"signed-overflow".into(), vec!["wraps.c"]),
        "{answer:#}"
    );
    project.shell("cmp program first").ok();
}

#[test]
fn cargo_and_two_mutable_references() {
    let main = "#[inline(never)]\nfn both(a: &mut i32, b: &mut i32) -> i32 {\n    *a = 1;\n    *b = 0;\n    *a\n}\n\
        fn main() {\n    let mut x = 0;\n    let p = std::hint::black_box(&raw mut x);\n    std::process::exit(unsafe { both(&mut *p, &mut *std::hint::black_box(p)) });\n}\n";
    let manifest = "[package]\nname = \"p\"\nedition = \"2024\"\n[[bin]]\nname = \"p\"\npath = \"main.rs\"\n[workspace]\n";
    let project = Project::new(&[("main.rs", main), ("Cargo.toml", manifest)]);
    let answer = Outcome::of(&mut project.bisecting("cargo build --release", "target/release/p")).ok().json();
    assert_eq!(
        (&answer["rule"], &answer["confirmed"], &lines(&answer)[1..]),
        (&"restrict".into(), &true.into(), &[3, 4][..]),
        "{answer:#}"
    );
    project.shell("target/release/p").exits(1);
}

#[test]
fn a_wrong_pass_is_a_bug_of_the_compiler_and_gets_a_small_module() {
    let source = "__attribute__((noinline)) int less(int a, int b) { return a - b; }\nint main(int n, char **w) { return less(n + 4, n) != 4; }\n";
    let project = Project::new(&[("p.c", source)]);
    let faulty = plugin("22", "faulty");
    let answer = project.bisect(&format!(
        "clang -O2 -fplugin={faulty} -fpass-plugin={faulty} -mllvm -faulty-kind=operands p.c -o program"
    ));
    assert_eq!((&answer["verdict"], &answer["rule"]), (&"compiler-bug".into(), &Value::Null), "{answer:#}");
    assert!(std::fs::read_to_string(answer["reduced"].as_str().unwrap()).unwrap().contains("sub"));
}

#[test]
fn an_interrupted_search_restores_the_build_and_a_killed_one_is_repaired_and_resumed() {
    let (project, build) = (Project::with_overflow(), "make CC=clang CFLAGS=-O2");
    // It stops in the search for the file, which is the first to optimise only some.
    let test = "if [ -e hold ] && ! cmp -s wraps.o wraps.first && cmp -s same.o same.first; then touch held; sleep 100; fi; ./program";
    project.shell(&format!("{build}; cp wraps.o wraps.first; cp same.o same.first; cp program first")).ok();
    for signal in ["INT", "KILL"] {
        project.shell("rm -f held; touch hold").ok();
        let mut search =
            project.bisecting(build, test).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        wait_until(|| project.0.path("held").exists());
        project.shell(&format!("kill -{signal} {}; rm hold", search.id())).ok();
        search.wait().unwrap();
        assert_eq!(project.shell("cmp program first").status == Some(0), signal == "INT");
    }
    let last = Outcome::of(&mut project.bisecting(build, test)).ok();
    assert!(last.stderr.contains("to repair the build") && last.json()["file"] == "wraps.c", "{last:?}");
    project.shell("cmp program first").ok();
}

#[test]
fn the_bisect_of_one_module_and_reduce_do_not_blame_a_pass_for_the_program() {
    let source = format!("#define KEEP __attribute__((noinline))\n{}", C_RULES[0].2);
    let project = Project::new(&[("p.c", &source)]);
    project.0.passlens(&["record", "p.c", "--llvm", "22", "--locations", "-o", "t.passlens"]).ok();
    let lli = format!("{}/bin/lli", prefix("22"));
    let answer = project.0.passlens(&["bisect", "t.passlens", "--json", "--", &lli, "-O0", "{}"]).ok().json();
    assert_eq!(
        (&answer["rule"], lines(&answer), &answer["flags"][0]),
        (&"strict-aliasing".into(), vec![4, 5], &"-fno-strict-aliasing".into()),
        "{answer:#}"
    );
    project
        .0
        .passlens(&["reduce", "t.passlens", "-o", "small.ll", "--", &lli, "-O0", "{}"])
        .refuses(&["no pass is at fault", "p.c:5"]);
}
