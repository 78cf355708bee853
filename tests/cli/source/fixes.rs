//! Each cause is named, and its fix makes the optimisation happen.

use serde_json::Value;

use super::{notes, record};
use crate::support::{Sandbox, list};

struct Case {
    /// The body of one function, or several on lines of their own. It becomes one line of the file.
    code: &'static str,
    kind: &'static str,
    cause: &'static str,
    /// What the fix has to say.
    fix: &'static str,
    /// Carries out the fix. Without it, the note's flags do.
    edit: Option<(&'static str, &'static str)>,
}

const fn flags(kind: &'static str, code: &'static str, cause: &'static str, fix: &'static str) -> Case {
    Case { code, kind, cause, fix, edit: None }
}

const fn edit(case: Case, old: &'static str, new: &'static str) -> Case {
    Case { edit: Some((old, new)), ..case }
}

const LOOP: &str = "not-vectorized";
const CALL: &str = "not-inlined";
const SUM: &str =
    "float f(float *v, int n) { float s = 0; for (int i = 0; i < n; i++) s += v[i]; return s; }";
const FEATURES: &str = "__attribute__((target(\"avx2,bmi2\"))) static unsigned g(unsigned v) { return v & 7; } \
    __attribute__((target(\"avx2\"))) unsigned f(unsigned v) { return g(v); }";

const IN_CPP: [Case; 16] = [
    flags(
        LOOP,
        "void f(float *v, int n) { for (int i = 0; i < n; i++) v[i] = powf(v[i], 0.45f); }",
        "`powf` at x.cpp:3, which may set errno",
        "-fno-math-errno",
    ),
    flags(
        LOOP,
        "void f(float *v, int n) { for (int i = 0; i < n; i++) v[i] = sqrtf(v[i]); }",
        "`sqrtf`",
        "-fno-math-errno",
    ),
    flags(LOOP, SUM, "needs reassociation", "-fassociative-math"),
    edit(
        flags(LOOP, SUM, "floating-point sum", "#pragma clang loop vectorize(enable)"),
        "for",
        "_Pragma(\"clang loop vectorize(enable)\") for",
    ),
    flags(
        LOOP,
        "float f(float *v, int n) { float s = 0; for (int i = 0; i < n; i++) s = v[i] > s ? v[i] : s; return s; }",
        "minimum or maximum",
        "-ffast-math",
    ),
    edit(
        flags(
            LOOP,
            "void f(float *o, float *t, int *k, int n) { for (int i = 0; i < n; i++) o[i] = 1 / (1 + 1 / (2 + 1 / t[k[i]])); }",
            "the load at x.cpp:3:",
            "`__restrict`",
        ),
        "float *o",
        "float *__restrict o",
    ),
    edit(
        flags(
            LOOP,
            "struct B { int n, *p; }; void f(B *b) { for (int i = 0; i < b->n; i++) b->p[i] = i; }",
            "may alias the load",
            "local variables",
        ),
        "int i = 0; i < b->n",
        "int i = 0, n = b->n; i < n",
    ),
    edit(
        flags(
            LOOP,
            "void f(std::vector<char> &v) { for (std::size_t i = 0; i < v.size(); i++) v[i]++; }",
            "bound is read again",
            "local variables",
        ),
        "for (std::size_t i = 0; i < v.size(); i++) v[i]++",
        "char *p = v.data(); for (std::size_t i = 0, n = v.size(); i < n; i++) p[i]++",
    ),
    edit(
        flags(
            LOOP,
            "int f(std::vector<int> &v, int n) { int s = 0; for (int i = 0; i < n; i++) s += v.at(i * 2) * v.at(i); return s; }",
            "range check",
            "`[]`",
        ),
        "v.at(i * 2) * v.at(i)",
        "v[i * 2] * v[i]",
    ),
    edit(
        flags(
            LOOP,
            "int g(int); void f(int *v, int n) { for (int i = 0; i < n; i++) v[i] = g(v[i]); }",
            "calls `g`",
            "define it in a header",
        ),
        "int g(int);",
        "inline int g(int x) { return x + 1; }",
    ),
    flags(CALL, FEATURES, "the target feature +bmi2, which `f` lacks", "-mbmi2"),
    edit(flags(CALL, FEATURES, "+bmi2", "target(\"bmi2\")"), "\"avx2\"", "\"avx2,bmi2\""),
    edit(
        flags(
            CALL,
            "__attribute__((weak)) int g(int x) { return x; } int f(int x) { return g(x); }",
            "interposable",
            "Remove `__attribute__((weak))`",
        ),
        "__attribute__((weak))",
        "",
    ),
    edit(
        flags(
            CALL,
            "__attribute__((noinline)) int g(int x) { return x * x; } int f(int x) { return g(x); }",
            "noinline",
            "Remove",
        ),
        "__attribute__((noinline))",
        "",
    ),
    edit(
        flags(
            CALL,
            "void h(int); void g(int x) { MANY MANY MANY } void f(int x) { g(x); }",
            "too large",
            "always_inline",
        ),
        "void g",
        "__attribute__((always_inline)) inline void g",
    ),
    edit(
        flags(
            "check-remains",
            "int f(std::vector<int> &v, int i) { return v.at(i); }",
            "range check",
            "`[]`",
        ),
        "v.at(i)",
        "v[i]",
    ),
];

const IN_RUST: [Case; 6] = [
    edit(
        flags(
            "check-remains",
            "pub fn f(a: &mut [u32], b: &[u32]) { for i in 0..a.len() { a[i] = b[i] * 3; } }",
            "bounds check",
            "zip",
        ),
        "for i in 0..a.len() { a[i] = b[i] * 3; }",
        "for (x, y) in a.iter_mut().zip(b) { *x = y * 3; }",
    ),
    edit(
        flags(
            "check-remains",
            "pub fn f(a: &mut [u32], n: usize) { for i in 0..n { a[i] ^= 3; } }",
            "bounds check",
            "&a[..n]",
        ),
        "for i",
        "let a = &mut a[..n]; for i",
    ),
    edit(
        flags("check-remains", "pub fn f(a: u32, b: u32) -> u32 { a + b }", "overflow check", "wrapping_add"),
        "a + b",
        "a.wrapping_add(b)",
    ),
    edit(
        flags(LOOP, "pub fn f(v: &[f32]) -> f32 { v.iter().sum() }", "reassociation", "chunks_exact(8)"),
        "v.iter().sum()",
        "let mut s = [0.0; 8]; for c in v.chunks_exact(8) { for k in 0..8 { s[k] += c[k]; } } s.iter().sum()",
    ),
    edit(
        flags(
            CALL,
            "#[inline(never)] fn g(x: u32) -> u32 { x ^ 5 } pub fn f(x: u32) -> u32 { g(x) }",
            "noinline",
            "#[inline(never)]",
        ),
        "#[inline(never)]",
        "",
    ),
    flags(
        CALL,
        "#[target_feature(enable = \"bmi2\")] fn g(x: u32) -> u32 { x ^ 5 } pub fn f(x: u32) -> u32 { unsafe { g(x) } }",
        "+bmi2",
        "-Ctarget-feature=+bmi2",
    ),
];

fn text_of<'a>(note: &'a Value, name: &str) -> &'a str {
    note[name].as_str().unwrap()
}

fn check(case: &Case, name: &str, prelude: &str, given: &[&str]) {
    let (sandbox, passing) =
        (Sandbox::new(), if name.ends_with(".rs") { "--rustc-flag=" } else { "--cflag=" });
    // Reading a header takes most of the time.
    let header = if case.code.contains("vector") { "#include <vector>" } else { "#include <math.h>" };
    let file = |code: &str| format!("{}{code}\n", prelude.replace("HEADER", header));
    record(&sandbox, name, &file(case.code), given);
    let missed = notes(&sandbox, case.kind);
    let note = missed.iter().find(|note| text_of(note, "message").contains(case.cause));
    let note = note.unwrap_or_else(|| panic!("{}: no {:?} in {missed:#?}", case.code, case.cause));
    assert!(text_of(note, "fix").contains(case.fix), "{note:#}");

    let mut flags = Vec::from_iter(given.iter().map(|flag| flag.to_string()));
    let code = case.edit.map_or(case.code.into(), |(old, new)| case.code.replace(old, new));
    if case.edit.is_none() {
        flags.extend(list(&note["flags"]).iter().map(|flag| format!("{passing}{}", flag.as_str().unwrap())));
    }
    record(&sandbox, name, &file(&code), &Vec::from_iter(flags.iter().map(String::as_str)));
    let after = sandbox.passlens(&["source", "t.passlens", "--json"]).ok().json();
    let has = |kind: &str, words: &str| {
        list(&after["notes"]).iter().any(|it| it["kind"] == kind && text_of(it, "message").contains(words))
    };
    let is_done = case.kind.strip_prefix("not-").is_none_or(|done| has(done, ""));
    assert!(is_done && !has(case.kind, case.cause), "{code} {flags:?}: {:#}", after["notes"]);
}

const PRELUDE: &str = "HEADER\n#define MANY h(x); h(x + 1); h(x + 2); h(x + 3); h(x + 4); h(x + 5);\n";

#[test]
fn fixes_for_c_and_cpp() {
    IN_CPP.iter().for_each(|case| check(case, "x.cpp", PRELUDE, &[]));
    let shared = flags(
        CALL,
        "int g(int x) { return x; } int f(int x) { return g(x); }",
        "interposable",
        "-fno-semantic-interposition",
    );
    check(&shared, "x.c", "", &["--cflag=-fPIC", "--cflag=-fsemantic-interposition"]);
    let unasked = flags(
        LOOP,
        "void f(int *v, int n) { for (int i = 0; i < n; i++) v[i]++; }",
        "only loops that ask",
        "-fvectorize",
    );
    check(&unasked, "x.c", "", &["-O1"]);
}

#[test]
fn causes_are_found_in_older_versions() {
    for llvm in ["--llvm=19", "--llvm=14"] {
        [1, 2, 6, 10].into_iter().for_each(|case| check(&IN_CPP[case], "x.cpp", PRELUDE, &[llvm]));
    }
}

#[test]
fn fixes_for_rust() {
    for case in &IN_RUST {
        let checked = format!("--rustc-flag=-Coverflow-checks={}", case.cause == "overflow check");
        check(case, "x.rs", "", &[&checked, "-O3"]);
    }
}

#[test]
fn without_a_known_cause_there_are_llvms_words_and_no_fix() {
    let sandbox = Sandbox::new();
    record(&sandbox, "x.c", "int f(int *v) { int i = 0; while (v[i]) i = v[i]; return i; }\n", &[]);
    let [note] = &notes(&sandbox, LOOP)[..] else { panic!() };
    let stock =
        sandbox.llvm("22", "clang", &["-O2", "-c", "x.c", "-Rpass-analysis=loop-vectorize"]).ok().stderr;
    let words = text_of(note, "message").split_once("LLVM: ").unwrap().1.trim_end_matches('.').to_lowercase();
    assert!(stock.to_lowercase().contains(&words) && note["fix"] == "", "{note:#}\n{stock}");
}
