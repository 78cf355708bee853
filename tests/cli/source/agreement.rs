//! The commands agree with each other, and with LLVM's own record, on inlinings, loops and checks.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{lines, notes, record};
use crate::support::{LLVMS, Sandbox, field, list, tool};

fn ask(sandbox: &Sandbox, command: &str, flags: &[&str]) -> Value {
    sandbox.passlens(&[&[command, "t.passlens", "--json"], flags].concat()).ok().json()
}

/// By the names of the functions that start with `f_`.
fn figures(sandbox: &Sandbox, name: &str) -> Vec<u64> {
    let table = ask(sandbox, "functions", &[]);
    let mut rows = Vec::from_iter(
        list(&table["functions"]).iter().filter(|it| it["demangled"].as_str().unwrap().starts_with("f_")),
    );
    rows.sort_by_key(|row| row["demangled"].as_str());
    rows.iter().map(|row| row[name].as_u64().unwrap()).collect()
}

const CALLS: &str = r#"
static int größe(int v) { return v + 9; }
static int spaced(int v) __asm__("two words");
static int spaced(int v) { return v ^ 5; }
static int through(int (*f)(int), int v) { return f(v) + 1; }
__attribute__((noinline)) int zurück(int v) { return v / 3; }
int open_ended(int (*f)(int)) { return through(f, 4); }
int outer(int v) { return through(größe, v) + spaced(v) * zurück(v); }
"#;

#[test]
fn history_functions_and_remarks_have_the_inlinings_of_clangs_record() {
    let sandbox = Sandbox::new();
    sandbox.write("c.c", CALLS);
    // The newest comes last, since LLVM 14 gives an inlined callee no location.
    for llvm in LLVMS.into_iter().rev() {
        let compile = ["-O2", "-g", "-c", "c.c"];
        sandbox.llvm(llvm, "clang", &[&compile[..], &["-fsave-optimization-record"]].concat()).ok();
        let value = |entry: &str, key: &str| {
            entry
                .split_once(key)
                .unwrap()
                .1
                .lines()
                .next()
                .unwrap()
                .trim()
                .trim_matches(['\'', '"'])
                .to_owned()
        };
        let saved = sandbox.read("c.opt.yaml");
        let inlined =
            saved.split("--- !").filter(|it| it.starts_with("Passed") && value(it, "Pass:") == "inline");
        let expected =
            BTreeSet::from_iter(inlined.map(|it| (value(it, "- Callee:"), value(it, "- Caller:"))));
        assert_eq!(expected.len(), 4, "{saved}");

        sandbox
            .passlens(&[&["record", "-o", "t.passlens", "--", &tool(llvm, "clang")], &compile[..]].concat())
            .ok();
        let (mut of_table, mut of_history) = (BTreeSet::new(), BTreeSet::new());
        for row in list(&ask(&sandbox, "functions", &[])["functions"]) {
            let callee = row["function"].as_str().unwrap();
            let pair = |caller: &Value| (callee.to_owned(), caller.as_str().unwrap().to_owned());
            of_table.extend(list(&row["inlined_into"]).iter().map(pair));
            let history = ask(&sandbox, "history", &["--function", callee]);
            let inlinings = list(&history["history"]).iter().filter(|entry| entry["event"] == "inlined");
            of_history.extend(inlinings.map(|entry| pair(&entry["caller"])));
        }
        assert_eq!((&of_table, &of_history), (&expected, &expected), "LLVM {llvm}");
        assert_eq!(
            field(&notes(&sandbox, "not-inlined"), "message"),
            ["`zurück` was not inlined. It is marked noinline."]
        );
    }
    let remarks = sandbox.passlens(&["remarks", "t.passlens", "--pass=inline", "--json"]).ok().json_lines();
    let arguments = remarks.iter().flat_map(|remark| list(&remark["arguments"]));
    assert!(
        arguments
            .into_iter()
            .any(|it| it["key"] == "Callee" && it["value"] == "größe" && it["location"] == "c.c:2:0")
    );
    assert_eq!(ask(&sandbox, "check", &[])["inconclusive"], 0);
}

const LOOPS: &str = "\
double f_mixed(long *a, const double *x, int n) {
#pragma clang loop vectorize(disable) interleave(disable)
  for (int i = 0; i < n; i++) a[i] -= i;
  double product = 1;
  for (int i = 0; i < n; i++) product *= x[i];
  for (int i = 0; i < n; i++) a[i] += 11;
  return product;
}
";

#[test]
fn each_loop_gets_its_own_reason_though_a_link_sees_it_again() {
    let sandbox = Sandbox::new();
    record(&sandbox, "l.c", &LOOPS.replace(" interleave(disable)", ""), &[]);
    assert!(field(&notes(&sandbox, "not-vectorized"), "message")[0].contains("switches the vectoriser off"));
    sandbox.write("l.c", LOOPS);
    for (llvm, flags) in [("14", "-c"), ("19", "-c"), ("22", "-c"), ("22", "-flto -fuse-ld=lld -shared")] {
        let command = format!("record -o t.passlens -- {} -O2 -g l.c {flags}", tool(llvm, "clang"));
        sandbox.passlens(&Vec::from_iter(command.split(' '))).ok();
        let mut missed = notes(&sandbox, "not-vectorized");
        // The compile has unrolled the loops, so the link also sees their remainders.
        missed.dedup_by_key(|note| note["line"].clone());
        assert_eq!(lines(&missed), [3, 5], "LLVM {llvm} {flags}: {missed:#?}");
        let messages = field(&missed, "message");
        assert!(
            messages[0].contains("switches the vectoriser off") && messages[1].contains("product"),
            "{messages:?}"
        );
        let done =
            Vec::from_iter(notes(&sandbox, "vectorized").into_iter().filter(|it| it["in_loop"] == true));
        assert_eq!((lines(&done), figures(&sandbox, "loops_vectorized")), (vec![6], vec![1]));
    }
}

#[test]
fn a_branch_to_any_panic_or_throw_is_a_check_in_the_table_and_on_its_line() {
    let sandbox = Sandbox::new();
    let rust = "\
#[unsafe(no_mangle)] pub fn f_a(v: &mut Vec<u8>, at: usize) -> u8 { v.swap_remove(at) }
#[unsafe(no_mangle)] pub fn f_b(n: u64) -> u32 { n.ilog10() }
#[unsafe(no_mangle)] pub fn f_c(n: u64) -> u64 { if n == 7 { fail() } n }
#[unsafe(no_mangle)] pub fn f_d(n: u64) -> Box<u64> { if n == 7 { std::process::exit(1) } Box::new(n) }
#[inline(never)] fn fail() -> ! { panic!() }
";
    // LLVM rotates the last function's loop, which then checks before it and at its end.
    let cpp = "\
#include <optional>
struct Failure { Failure(int); };
void log(bool);
extern \"C\" int f_a(std::optional<int> &o) { return o.value(); }
extern \"C\" int f_b(int n) { if (n < 0) throw Failure(n); return n; }
extern \"C\" int f_c(int n) { if (n) log(n > 2); if (n > 9) throw 0.5; throw n; }
extern \"C\" int f_d(int n) { if (n > 4) { while (n--) log(n & 1); throw n; } return n; }
extern \"C\" void f_e(std::optional<int> &o) { for (;;) log(o.value()); }
";
    for (name, text, flags, counts, places) in [
        ("c.rs", rust, &[][..], &[1, 1, 1, 0][..], &[1, 2, 3][..]),
        ("c.cpp", cpp, &["--cflag=-std=c++17"], &[1, 1, 0, 1, 2], &[4, 5, 7, 8, 8]),
    ] {
        record(&sandbox, name, text, flags);
        assert_eq!(figures(&sandbox, "checks"), counts, "{name}");
        let mut found = lines(&notes(&sandbox, "check-remains"));
        found.sort();
        assert_eq!(found, places, "{name}");
    }
    let in_loops = notes(&sandbox, "check-remains").into_iter().filter(|note| note["in_loop"] == true);
    assert_eq!(lines(&Vec::from_iter(in_loops)), [8]);
}

#[test]
fn a_check_that_remains_in_one_copy_is_not_called_removed() {
    let sandbox = Sandbox::new();
    let text = "\
#include <vector>
static int at(const std::vector<int> &v, unsigned long i) { return v.at(i); }
int any(const std::vector<int> &v, unsigned long i) { return at(v, i); }
int safe(const std::vector<int> &v, unsigned long i) { return i < v.size() ? at(v, i) : 0; }
";
    record(&sandbox, "c.cpp", text, &[]);
    assert_eq!(lines(&notes(&sandbox, "check-remains")), [2]);
    let alone = ask(&sandbox, "source", &["--function=at"]);
    assert!(alone["not_covered"].to_string().contains("inlined into any and safe"), "{alone}");
    let removed = notes(&sandbox, "removed");
    let of_checks =
        Vec::from_iter(field(&removed, "message").into_iter().filter(|it| it.contains("range check")));
    assert!(matches!(of_checks[..], [only] if only.starts_with("Another copy")), "{removed:#?}");
}

#[test]
fn a_noalias_result_says_nothing_of_the_parameters() {
    let sandbox = Sandbox::new();
    let text = "void *calloc(unsigned long, unsigned long);\nvoid *gather(short *to, short *from, int *picks) {\n\
                for (int k = 0; k < 999; k++) to[k] = from[picks[k]];\nreturn calloc(1, 4); }\n";
    record(&sandbox, "g.c", text, &[]);
    assert!(field(&notes(&sandbox, "not-vectorized"), "fix")[0].contains("__restrict"));
}

#[test]
fn a_librarys_file_or_function_can_be_asked_about_and_an_unknown_name_gets_the_nearest() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("lib")).unwrap();
    let header = "namespace lib { __attribute__((noinline)) float total(float *x, int n) {\n\
                  float s = 0; for (int i = 0; i < n; i++) s += x[i]; return s; } }\n";
    sandbox.write("lib/sum.h", header);
    record(&sandbox, "u.cpp", "#include <sum.h>\n", &["--cflag=-isystemlib"]);
    assert!(
        ask(&sandbox, "source", &[])["not_covered"][0]
            .as_str()
            .unwrap()
            .contains("name its file or its function")
    );
    for named in ["sum.h", "--function=lib::total"] {
        assert_eq!(
            lines(list(&ask(&sandbox, "source", &[named, "--kind=not-vectorized"])["notes"])),
            [2],
            "{named}"
        );
    }
    assert_eq!(super::why(&sandbox, "sum.h:9")["instructions"], 0);
    for (command, runs) in [("source", "."), ("history", "."), ("functions", "."), ("source", "t.passlens")] {
        sandbox.passlens(&[command, runs, "--function=total"]).refuses(&["did you mean 'lib::total'?"]);
    }
}
