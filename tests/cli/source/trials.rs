//! Trials name each cause, and the stock compiler shows that each tested fix works as it is given.

use serde_json::Value;

use super::{record, told, why};
use crate::support::{Outcome, Sandbox, field, list, tool};

/// A case is the last line of a file. The kind of its note, what the cause says, what the fix says, and the code.
type Case = (&'static str, &'static str, &'static str, &'static str);

const LOOP: &str = "not-vectorized";
const CALL: &str = "not-inlined";
const CHECK: &str = "check-remains";

const IN_C: [Case; 17] = [
    (
        LOOP,
        "store to `b->p[i]` on line 1 may change `b->n`",
        "local variable",
        "struct B { int n, *p; }; void f(struct B *b) { for (int i = 0; i < b->n; i++) b->p[i] = i; }",
    ),
    (
        LOOP,
        "`sqrtf` on line 1 may set errno; and the floating-point sum",
        "-fno-math-errno",
        "float sqrtf(float); float f(float *v, int n) { float s = 0; for (int i = 0; i < n; i++) s += sqrtf(v[i]); return s; }",
    ),
    (
        CALL,
        "marked noinline",
        "Remove `noinline`",
        "__attribute__((noinline)) int g(int x) { return x * x; } int f(int x) { return g(x); }",
    ),
    (
        LOOP,
        "may change `t[k[i]]`",
        "`__restrict`",
        "void f(float *o, float *t, int *k, int n) { for (int i = 0; i < n; i++) o[i] = 1 / (1 + 1 / (2 + 1 / t[k[i]])); }",
    ),
    (
        LOOP,
        "NaNs",
        "-ffinite-math-only",
        "float f(float *v, int n) { float s = 0; for (int i = 0; i < n; i++) s = v[i] > s ? v[i] : s; return s; }",
    ),
    (
        LOOP,
        "`i += 2` on line 1 may wrap",
        "`unsigned long`",
        "void f(int *a, int *b, unsigned n, unsigned k) { for (unsigned i = 0; i <= n; i += 2) a[i / 2] = k; }",
    ),
    (
        LOOP,
        "`powf`",
        "-fveclib=libmvec",
        "float powf(float, float); void f(float *v, int n) { for (int i = 0; i < n; i++) v[i] = powf(v[i], .45f); }",
    ),
    (
        LOOP,
        "call of `g` on line 1 is not inlined. It is marked noinline",
        "Remove",
        "__attribute__((noinline)) int g(int x) { return x * 3; } void f(int *v, int n) { for (int i = 0; i < n; i++) v[i] = g(v[i]); }",
    ),
    (
        LOOP,
        "`strlen(s)`",
        "local variable",
        "unsigned long strlen(const char *); void f(char *s) { for (unsigned long i = 0; i < strlen(s); i++) s[i] ^= 32; }",
    ),
    (
        LOOP,
        "`a[6 * i]`",
        "assume_safety",
        "void f(float *a, long n) { for (long i = 0; i < n; i++) a[3 * i + 1] = 1 / a[6 * i]; }",
    ),
    (
        LOOP,
        "`k + i * 2`",
        "as a `long`",
        "void f(int *a, unsigned k, int n) { int i = 0; while (i < n) { a[k + i * 2] += 1; a[k + i * 2 + 1] += 2; i++; } }",
    ),
    (
        CALL,
        "weak",
        "Remove `weak`",
        "__attribute__((weak)) int g(int x) { return x; } int f(int x) { return g(x); }",
    ),
    (
        CALL,
        "+bmi2",
        "target(\"bmi2\")",
        "__attribute__((target(\"bmi2\"))) static unsigned g(unsigned v) { return v & 7; } unsigned f(unsigned v) { return g(v); }",
    ),
    (
        CALL,
        "branch on line 1 is marked as unlikely",
        "always_inline",
        "void h(int); void g(int x) { h(x); h(x + 1); h(x + 2); } void f(int x) { if (__builtin_expect(x, 0)) g(x); }",
    ),
    (
        "load-remains",
        "store to `now->on`",
        "local variable",
        "struct P { long on : 1; long n; long mode : 3; } *now; void f(void) { now->on = -1; now->mode = 2; }",
    ),
    (
        "library-call",
        "errno",
        "-fno-math-errno",
        "double sqrt(double); double f(double x) { return sqrt(x); }",
    ),
    (
        "scalarized",
        "`floorf` is called once for each element",
        "-msse4.1",
        "void f(float *v) { for (int i = 0; i < 4; i++) v[i] = __builtin_floorf(v[i]); }",
    ),
];

const IN_RUST: [Case; 11] = [
    (
        CHECK,
        "`k + 2`",
        "[k..][..3]",
        "pub fn f(v: &[u8], k: usize) -> u8 { if k + 2 >= v.len() { return 0; }\r\nv[k] ^ v[k + 1] ^ v[k + 2] }",
    ),
    (
        LOOP,
        "`t.n`",
        "local variable",
        "#[repr(C)] pub struct T { v: [u32; 999], n: usize } pub fn f(t: &mut T) { while t.n < 999 { let k = t.n; t.n += 1; t.v[k] ^= 3; } }",
    ),
    ("copy-remains", "to the heap", "`vec!`", "pub fn f(x: u32) -> Box<[u32; 9999]> { Box::new([x; 9999]) }"),
    (
        CHECK,
        "`i < b.len()`",
        "assert!(a.len() <= b.len())",
        "pub fn f(a: &mut [u32], b: &[u32]) { for i in 0..a.len() { a[i] = b[i] * 3; } }",
    ),
    (
        CHECK,
        "`k + i < b.len()`",
        "a slice of",
        "pub fn f(a: &mut [f32; 64], b: &[f32], k: usize) { for i in 0..64 { a[i] += b[k + i]; } }",
    ),
    (
        CHECK,
        "test for equality",
        "`>=`",
        "pub fn f(v: &[u16], o: &mut [u16; 99]) { let mut n = 0; for &s in v { if n == 99 { break; } if s > 7 { o[n] = s; n += 1; } } }",
    ),
    (
        LOOP,
        "vector is full inside `o.push(",
        "`extend`",
        "pub fn f(v: &[u8], o: &mut Vec<u8>) { for x in v { o.push(x ^ 3); } }",
    ),
    (
        LOOP,
        "the iterator `a.iter().chain(b)`",
        "`for_each`",
        "pub fn f(a: &[u32], b: &[u32]) -> u32 { let mut s = 0; for x in a.iter().chain(b) { s ^= x; } s }",
    ),
    (
        CALL,
        "marked noinline",
        "Remove `inline(never)`",
        "#[inline(never)] fn g(x: u32) -> u32 { x ^ 5 } pub fn f(x: u32) -> u32 { g(x) }",
    ),
    (
        "copy-remains",
        "call of `x::g`",
        "Remove",
        "#[inline(never)] fn g(p: &mut [u8]) { p.fill(3) } pub fn f() { let mut a = [0; 999]; g(&mut a); let b = a; std::hint::black_box(&b); }",
    ),
    (
        "scalarized",
        "`roundf`",
        "+sse4.1",
        "pub fn f(v: &mut [u8], k: f32) { for p in v { *p = (*p as f32 * k).round() as u8; } }",
    ),
];

/// Applies the note's patch, and returns its flags.
fn apply<'a>(sandbox: &Sandbox, note: &'a Value) -> Vec<&'a str> {
    assert_eq!(note["tested"], true, "{note:#}");
    if let Some(patch) = note["patch"].as_str() {
        sandbox.write("fix.patch", patch);
        Outcome::of(sandbox.command("patch").args(["-p1", "--binary", "-i", "fix.patch"])).ok();
    }
    list(&note["flags"]).iter().map(|flag| flag.as_str().unwrap()).collect()
}

/// How often the stock compiler's assembly shows what is missed. A loop that is not vectorised counts once.
fn missed(kind: &str, assembly: &str) -> usize {
    let count = |words: &[&str]| {
        assembly
            .lines()
            .filter(|line| {
                line.starts_with('\t') && !line.starts_with("\t.") && words.iter().any(|it| line.contains(it))
            })
            .count()
    };
    match kind {
        LOOP => usize::from(count(&["ps\t", "movdq", "pd\t", "pxor", "_ZGV"]) <= count(&["xorps", "movaps"])),
        CALL => count(&["\tg", "1x1g"]),
        CHECK => count(&["panic_bounds_check", "assert_fail"]),
        "load-remains" => count(&["now(%rip)"]) - 1,
        "copy-remains" => assembly
            .split("\n.Lfunc_end")
            .filter(|it| ["1f:", "1fv:", "\n_ZN1x1f17h"].iter().any(|label| it.contains(label)))
            .map(|it| it.matches("memcpy").count())
            .sum(),
        _ => count(&["sqrt@", "floorf", "roundf"]),
    }
}

fn check((kind, cause, fix, code): Case, name: &str, compiler: &[&str]) {
    let sandbox = Sandbox::new();
    sandbox.write(name, format!("{code}\r\n"));
    sandbox
        .passlens(
            &[&["record", "-o", "t.passlens", "--locations", "--"], compiler, &[name, "-o", "x.s"]].concat(),
        )
        .ok();
    let (before, answer) = (sandbox.read("x.s"), why(&sandbox, &format!("{name}:{}", code.lines().count())));
    assert_eq!(sandbox.read("x.s"), before);
    let note = told(&answer, kind, cause);
    assert!(field([note], "fix")[0].contains(fix), "{note:#}");
    let flags = apply(&sandbox, note);
    Outcome::of(sandbox.command(compiler[0]).args(&compiler[1..]).args(flags).args([name, "-o", "x.s"])).ok();
    assert!(
        missed(kind, &sandbox.read("x.s")) < missed(kind, &before),
        "{note:#}\n{before}\n{}",
        sandbox.read("x.s")
    );
    assert!(!sandbox.read(name).replace("\r\n", "").contains('\n'));
}

#[test]
fn fixes_for_c() {
    IN_C.into_iter().for_each(|case| check(case, "x.c", &[&tool("22", "clang"), "-O2", "-S"]));
}

#[test]
fn fixes_for_cpp() {
    let cases = [
        (
            "copy-remains",
            "the function's result",
            "in place of `auto`",
            "struct P { char b[999]; }; void g(P &); template <class T> auto h(T) { P p; g(p); g(p); return p; } P f() { return h(1); }",
        ),
        (
            CHECK,
            "test for equality",
            "`<`",
            "#include <vector>\r\nvoid g(const long &); void f(std::vector<long> v) { for (auto k = 0UL; k != v.size(); ++k) g(v[k]); }",
        ),
    ];
    cases.into_iter().for_each(|case| {
        check(case, "x.cpp", &[&tool("22", "clang++"), "-O2", "-D_GLIBCXX_ASSERTIONS", "-S"])
    });
}

#[test]
fn a_line_tells_what_its_inlined_code_misses_or_that_nothing_is_missed() {
    let sandbox = Sandbox::new();
    let text = "__attribute__((target_clones(\"avx2\", \"default\"))) int g(int v) { return 2 * v; }\n\
                static int h(int *v) { int s = 0; while (*v) s += g(*v++); return s; }\nint f(int *v) { return h(v); }\nint k(int v) { return v / 3; }\n";
    record(&sandbox, "x.c", text, &[]);
    let text = |place| sandbox.passlens(&["why", "t.passlens", place, "--no-trials"]).ok().stdout;
    assert!(text("x.c:3").contains("at x.c:2: not-inlined: `g` was not inlined. It is an ifunc"));
    assert!(text("x.c:4").contains("No missed optimisation"));
}

#[test]
fn fixes_with_older_versions() {
    for llvm in ["19", "14"] {
        IN_C[..3].iter().for_each(|case| check(*case, "x.c", &[&tool(llvm, "clang"), "-O2", "-S"]));
    }
}

#[test]
fn fixes_for_rust() {
    let rustc =
        ["rustc", "--edition=2024", "--crate-type=lib", "-Copt-level=3", "-Clink-dead-code", "--emit=asm"];
    IN_RUST.into_iter().for_each(|case| check(case, "x.rs", &rustc));
}

#[test]
fn a_fix_for_fortran_has_flags_that_flang_takes() {
    let sandbox = Sandbox::new();
    sandbox.write("a.f90", "module m\ncontains\nreal function total(a, n)\nreal a(n)\ntotal = 0\ndo i = 1, n\ntotal = total + a(i) * 2\nend do\nend function\nend module\n");
    let compile = [&tool("22", "flang"), "-O2", "-g", "-c", "a.f90"];
    sandbox.passlens(&[&["record", "-o", "t.passlens", "--"], &compile[..]].concat()).ok();
    std::fs::remove_file(sandbox.path("m.mod")).unwrap();
    let answer = why(&sandbox, "a.f90:7");
    assert!(!sandbox.path("m.mod").exists());
    let flags = apply(&sandbox, told(&answer, LOOP, "sum on line 7"));
    let stock =
        sandbox.llvm("22", "flang", &[&compile[1..], &flags, &["-Rpass=loop-vectorize"]].concat()).ok();
    assert!(stock.stderr.contains("vectorized loop"));
}

#[test]
fn where_no_assumption_helps_llvms_analyses_name_the_obstacle() {
    let sandbox = Sandbox::new();
    let text = "\
void a(int *v, int n) { for (int i = 1; i < n; i++) v[i] += v[i - 1] * v[i - 2]; }
void b(int *bins, unsigned char *k, int n) { for (int i = 0; i < n; i++) bins[k[i]]++; }
int c(int *v, int n, int x) { for (int i = 0; i < n; i++) if (v[i] == x) return i; return -1; }
int d(int *v, int n) { int h = 0; for (int i = 0; i < n; i++) h = h * 31 + v[i]; return h; }
void e(int (*g)(int), int *v, int n) { for (int i = 0; i < n; i++) v[i] = g(v[i]); }
";
    record(&sandbox, "x.c", text, &[]);
    let answer =
        sandbox.passlens(&["source", "t.passlens", "--trials", "--kind", LOOP, "--json"]).ok().json();
    let causes = [
        "round",
        "same element, through `bins[k[i]]`",
        "leave the loop early",
        "no plain sum",
        "through a pointer",
    ];
    assert_eq!(list(&answer["notes"]).len(), causes.len());
    for (note, cause) in list(&answer["notes"]).iter().zip(causes) {
        let is_honest = note["fix"] == ""
            && note["tested"] == false
            && list(&note["trials"]).iter().all(|it| it["worked"] == false);
        assert!(field([note], "message")[0].contains(cause) && is_honest, "{note:#}");
        assert_eq!(note["blocked_by"][0]["line"], note["line"]);
    }
    told(&why(&sandbox, "x.c:5"), "indirect-call", "through a pointer");
}

const BOUND: &str =
    "#include \"b.h\"\nvoid f(struct B *b) {\n  for (int i = 0; i < b->n; i++)\n    b->p[i] = i * STEP;\n}\n";
const HEADER: &str = "struct B { int n, *p; };\n#define STEP 3\n";

#[test]
fn trials_use_the_recorded_text_and_say_why_when_they_cannot_run() {
    let sandbox = Sandbox::new();
    sandbox.write("b.h", HEADER);
    let recording = || {
        sandbox.write("b.c", BOUND);
        let compile = [
            &tool("22", "clang"),
            "-O2",
            "-gline-tables-only",
            "-MD",
            "-c",
            &sandbox.path("b.c").display().to_string(),
        ];
        sandbox.passlens(&[&["record", "-o", "t.passlens", "--"], &compile[..]].concat()).ok();
    };
    let gaps = |flags: &[&str], cache: Option<&str>| {
        let mut command =
            sandbox.passlens_command(&[&["why", "t.passlens", "b.c:3", "--json"], flags].concat());
        command.envs(cache.map(|name| ("XDG_CACHE_HOME", sandbox.path(name))));
        let answer = Outcome::of(&mut command).ok().json();
        (told(&answer, LOOP, "")["tested"] == true, answer["not_covered"].to_string())
    };
    recording();
    assert!(matches!(gaps(&["--no-trials"], None), (false, text) if !text.contains("Only the trace")));
    assert!(matches!(gaps(&[], Some("stranger")), (false, text) if text.contains("--trust")));
    assert!(matches!(gaps(&["--budget=0"], None), (false, text) if text.contains("ran out of")));
    sandbox.write("b.c", "edited");
    std::fs::remove_file(sandbox.path("b.d")).unwrap();
    assert!(matches!(gaps(&[], None), (true, text) if text.contains("b.c has changed")));
    assert!(
        sandbox.read("b.c") == "edited" && !sandbox.path("b.d").exists() && sandbox.processes().is_empty()
    );

    recording();
    sandbox.write("b.h", HEADER.replace('3', "7"));
    assert!(matches!(gaps(&[], None), (false, text) if text.contains("makes other code than the trace has")));
}

#[test]
fn a_loop_that_a_link_optimises_is_tried_through_its_compile() {
    let sandbox = Sandbox::new();
    sandbox.write("b.h", HEADER);
    sandbox.write("b.c", BOUND);
    let clang = tool("22", "clang");
    let build = format!(
        "{clang} -O2 -g -flto=thin -fPIC -c b.c && {clang} -O2 -flto=thin -fuse-ld=lld -shared b.o -o b.so"
    );
    sandbox.passlens(&["record", "-o", "runs/", "--", "sh", "-c", &build]).ok();
    sandbox.passlens(&["record", "b.c", "--llvm=22", "--locations", "--lto=full", "-o", "t.passlens"]).ok();
    let object = std::fs::read(sandbox.path("b.o")).unwrap();
    for runs in ["runs", "t.passlens"] {
        let answer = sandbox.passlens(&["why", runs, "b.c:3", "--json"]).ok().json();
        assert_eq!(told(&answer, LOOP, "may change `b->n`")["tested"], true, "{answer:#}");
    }
    assert_eq!(std::fs::read(sandbox.path("b.o")).unwrap(), object);
}

#[test]
fn a_cargo_build_is_tried_with_the_variables_that_cargo_set() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("src")).unwrap();
    sandbox.write("Cargo.toml", "[package]\nname = \"p\"\nedition = \"2024\"\n[workspace]\n");
    sandbox
        .write("src/lib.rs", "pub mod m;\npub fn name() -> String { env!(\"CARGO_PKG_NAME\").repeat(2) }\n");
    sandbox.write(
        "src/m.rs",
        "pub fn f(v: &[u8], o: &mut Vec<u8>) {\n    for x in v {\n        o.push(x ^ 3);\n    }\n}\n",
    );
    let mut build = sandbox.passlens_command(&[
        "record",
        "-o",
        "runs/",
        "--locations",
        "--",
        "cargo",
        "build",
        "--release",
        "--offline",
    ]);
    Outcome::of(build.env_remove("CARGO_TARGET_DIR")).ok();
    let mut asking = sandbox.passlens_command(&["why", "runs", "m.rs:2", "--json"]);
    let answer = Outcome::of(asking.env_remove("CARGO_PKG_NAME")).ok().json();
    apply(&sandbox, told(&answer, LOOP, "o.push"));
    assert!(sandbox.read("src/m.rs").contains("o.extend("));
}

fn compared(sandbox: &Sandbox, sides: [(&str, &str, &str); 2]) -> Value {
    for (name, (llvm, flags, text)) in ["old", "new"].into_iter().zip(sides) {
        sandbox.write("r.c", text);
        let command = format!(
            "record -o {name}.passlens --locations --codegen -- {} {flags} -c r.c",
            tool(llvm, "clang")
        );
        sandbox.passlens(&Vec::from_iter(command.split(' '))).ok();
    }
    sandbox.passlens(&["compare", "old.passlens", "new.passlens", "--json"]).exits(1).json()
}

#[test]
fn compare_finds_the_one_difference_behind_each_change() {
    let text = "float sqrtf(float);\nvoid roots(float *restrict a, int n) { for (int i = 0; i < n; i++) a[i] = sqrtf(a[i]); }\n\
                struct B { int n, *p; };\nvoid fill(struct B *restrict b) { for (int i = 0; i < b->n; i++) b->p[i] = i; }\n// A remark.\n\nint unused;\n";
    let edited = text.replace("*restrict b", "*b").replace("unused", "idle");
    let answer = compared(
        &Sandbox::new(),
        [("22", "-O2 -fno-math-errno -DA=1", text), ("22", "-O2 -DA=2 -Wall", &edited)],
    );
    assert_eq!(field(list(&answer["differences"]), "kind"), ["flag", "flag", "flag", "source", "source"]);
    for (function, difference, place) in
        [("roots", "-fno-math-errno", "r.c:2"), ("fill", "*restrict b", "r.c:4")]
    {
        let change = list(&answer["changes"]).iter().find(|it| it["function"] == function).unwrap();
        let [because] = &field(list(&change["because"]), "left")[..] else { panic!("{change:#}") };
        assert!(
            because.contains(difference)
                && change["tested"] == true
                && change["notes"].to_string().contains(place),
            "{change:#}"
        );
    }
}

#[test]
fn compare_looks_into_inlined_callees_and_times_loops() {
    let sandbox = Sandbox::new();
    let text = "void put(int);\nstatic void row(int *v) { for (int i = 0; i < 6; i++) put(v[i]); }\nvoid all(int *v) { row(v); put(0); }\n";
    let answer = compared(&sandbox, [("22", "-O3 -fno-unroll-loops", text), ("22", "-O3", text)]);
    assert!(
        field(list(&answer["changes"]), "reason")[0]
            .contains("loop-unroll-full added more instructions than on the other side, in the inlined row")
    );

    let text = "void line(float *y, int n, float at, float rise) {\n  for (int x = 0; x < n; x++) y[x] = at + rise * x;\n}\n";
    let change = &compared(&sandbox, [("14", "-O2", text), ("19", "-O2", text)])["changes"][0];
    assert_eq!(
        (&change["kinds"][0], &change["because"][0]["kind"], &change["stage"]),
        (&"slower-loop".into(), &"llvm".into(), &"the optimiser".into())
    );
    assert!(change["notes"].to_string().contains("`uitofp`, from"), "{change:#}");
}

#[test]
fn what_keeps_a_call_or_a_variable_in_place_is_named() {
    let sandbox = Sandbox::new();
    let text = "float rintf(float); void show(long *);\nfloat f(float x) { return rintf(x); }\nvoid g(long a) { long t = a * a;\n  show(&t); }\n";
    record(&sandbox, "x.c", text, &["--cflag=-ffreestanding", "--cflag=-msse4.1"]);
    let answer = why(&sandbox, "x.c:2");
    assert_eq!(
        apply(&sandbox, told(&answer, "library-call", "-ffreestanding keeps")),
        ["-fhosted", "-fbuiltin"]
    );
    told(&why(&sandbox, "x.c:3"), "copy-remains", "the call of `show` at x.c:4 takes its address");
}

#[test]
fn a_fix_may_act_in_the_front_end_or_remove_the_loop() {
    let sandbox = Sandbox::new();
    let arm = ["--target=armv7em-none-eabihf", "-mcpu=cortex-m4", "-O2", "-S", "x.c", "-o", "x.s"];
    sandbox.write("x.c", "float f(float a, float b) { return __builtin_fmaf(a, b, a); }\n");
    let recording = ["record", "-o", "t.passlens", "--locations", "--codegen", "--", &tool("22", "clang")];
    sandbox.passlens(&[&recording[..], &arm].concat()).ok();
    let answer = why(&sandbox, "x.c:1");
    let flags = apply(&sandbox, told(&answer, "library-call", "may set errno"));
    sandbox.llvm("22", "clang", &[&arm[..], &flags].concat()).ok();
    assert!(sandbox.read("x.s").contains("vfma"));

    record(
        &sandbox,
        "x.rs",
        "pub fn f(n: u64) -> u64 { let mut k = 0; for _ in 0..=n { k += 1; } k }",
        &["-O3"],
    );
    let answer = why(&sandbox, "x.rs:1");
    let note = told(&answer, LOOP, "second test");
    assert!(note["tested"] == true && field([note], "fix")[0].contains("disappears"), "{note:#}");

    let code = "struct S { volatile int n; long v[99]; }; void f(struct S *s) { *s = (struct S){0}; }";
    record(&sandbox, "x.c", code, &[]);
    told(&why(&sandbox, "x.c:1"), "copy-remains", "It is volatile");
}

#[test]
fn vectors_in_another_loop_on_an_early_exit_are_no_success() {
    let (sandbox, code) = (
        Sandbox::new(),
        "int f(int *all, int n, float *v, int m) {
  float sum = 0;
  for (int i = 0; i < n; i++) {
    if (all[all[i]] < 0) {
      for (int j = 0; j < m; j++)
        sum += v[j];
      return sum;
    }
    all[i] = 0;
  }
  return 0;
}",
    );
    record(&sandbox, "x.c", code, &[]);
    let works = |place: &str| {
        list(&told(&why(&sandbox, place), LOOP, "not vectorised")["trials"])
            .iter()
            .any(|it| it["worked"] == true)
    };
    assert!(works("x.c:5") && !works("x.c:3"));
}
