//! `functions`, and the commands that take a folder as one build.

mod outcomes;
mod reports;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::{LLVMS, Sandbox, field, list, tool};

const A: &str = "int twice(int);\n__attribute__((noinline)) static int own(int x) { return x * x + 1; }\n\
    int main(int count, char **words) { return twice(count) + own(count); }\n";
const B: &str = "__attribute__((noinline)) static int own(int x) { return x * x * x - x / 7; }\n\
    int twice(int x) { return own(x) + x; }\nint unused(int x) { return x + 1; }\n";

fn run(sandbox: &Sandbox, line: &str) -> crate::support::Outcome {
    sandbox.passlens(&Vec::from_iter(line.split_whitespace()))
}

fn clang(sandbox: &Sandbox, folder: &str, flags: &str) {
    run(sandbox, &format!("record -o {folder}/ -- {} -O2 {flags}", tool("22", "clang"))).ok();
}

fn two_files(flags: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for (name, text) in [("a.c", A), ("b.c", B)] {
        sandbox.write(name, text);
        clang(&sandbox, "t", &format!("-c {name} {flags}"));
    }
    sandbox
}

fn row<'a>(answer: &'a Value, name: &str) -> &'a Value {
    list(&answer["functions"])
        .iter()
        .find(|row| row["demangled"] == name)
        .unwrap_or_else(|| panic!("no {name}: {answer:#}"))
}

/// By symbol, as llvm-nm has them.
fn sizes_in(sandbox: &Sandbox, object: &str) -> BTreeMap<String, u64> {
    let listing = sandbox.llvm("22", "llvm-nm", &["-S", "--defined-only", "--radix=d", object]).ok().stdout;
    let words = listing.lines().map(|line| Vec::from_iter(line.split_whitespace()));
    words
        .filter(|words| "tTW".contains(words[2]))
        .map(|words| (words[3].into(), words[1].parse().unwrap()))
        .collect()
}

fn sizes_of(answer: &Value, module: &str) -> BTreeMap<String, u64> {
    let own =
        list(&answer["functions"]).iter().filter(|row| row["module"].as_str().unwrap().ends_with(module));
    own.filter_map(|row| Some((row["function"].as_str().unwrap().into(), row["bytes"].as_u64()?))).collect()
}

#[test]
fn a_folder_is_one_build_and_a_damaged_trace_is_named() {
    let sandbox = two_files("");
    sandbox.write("t/cut.passlens", "");
    let ask = |line: &str| {
        let answer = run(&sandbox, &format!("{line} --json")).ok().json();
        assert!(answer["not_covered"].to_string().contains("cut.passlens is left out"), "{answer}");
        answer
    };
    let functions = ask("functions t --sort size");
    for stem in ["a", "b"] {
        assert_eq!(sizes_of(&functions, &format!("{stem}.c")), sizes_in(&sandbox, &format!("{stem}.o")));
    }
    assert!(list(&functions["functions"]).is_sorted_by_key(|row| -row["bytes"].as_i64().unwrap()));

    let found = ask("find t sdiv");
    let trace = found["sightings"][0]["trace"].as_str().unwrap();
    assert!(trace.starts_with("b.o") && found["sightings"][0]["name"] == "own");
    assert_eq!(ask("history t --function twice")["history"][0]["trace"], trace);
    let (whole, part) = (ask("profile t"), run(&sandbox, &format!("profile t/{trace} --json")).ok().json());
    let runs = |profile: &Value| {
        list(&profile["passes"]).iter().find(|row| row["name"] == "sroa").unwrap()["runs"].as_u64().unwrap()
    };
    assert_eq!(runs(&whole) * 3, runs(&part) * 5);
    let remarks = run(&sandbox, "remarks t --function twice --json").ok();
    assert!(
        remarks.stderr.contains("cut.passlens") && field(&remarks.json_lines(), "trace").contains(&trace)
    );
    for command in ["functions t", "remarks t", "history t"] {
        run(&sandbox, &format!("{command} --function absent")).refuses(&["absent"]);
    }

    run(&sandbox, "export t --format chrome -o times.json").ok();
    let times: Value = serde_json::from_str(&sandbox.read("times.json")).unwrap();
    let of = |process: u64| {
        list(&times["traceEvents"])
            .iter()
            .filter(move |event| event["pid"] == process)
            .filter_map(|event| event["ts"].as_f64())
    };
    assert!(of(1).next() == Some(0.0) && of(1).next_back() < of(2).next());
}

#[test]
fn a_function_is_followed_through_the_link() {
    for lto in ["thin", "full"] {
        let sandbox = two_files(&format!("-flto={lto}"));
        assert!(run(&sandbox, "functions t").ok().stdout.contains("from before the link"));
        clang(&sandbox, "t", &format!("-flto={lto} -fuse-ld=lld a.o b.o -o program"));
        let answer = run(&sandbox, "functions t --json").ok().json();
        assert_eq!(list(&answer["functions"]).len(), 5, "{answer:#}");
        let twice = row(&answer, "twice");
        assert_eq!((&twice["module"], &twice["inlined_into"]), (&json!("b.c"), &json!(["main"])));
        assert_eq!(twice["imported_into"], if lto == "thin" { json!(["a.o"]) } else { json!([]) });
        assert_eq!(row(&answer, "unused")["instructions_after"], 0);
        let linked = sizes_in(&sandbox, "program");
        let mut owns =
            Vec::from_iter(linked.iter().filter(|(name, _)| name.starts_with("own")).map(|(_, size)| *size));
        owns.sort();
        assert_eq!(owns, ["a.c", "b.c"].map(|module| sizes_of(&answer, module)["own"]));
        assert_eq!(row(&answer, "main")["bytes"], linked["main"]);

        let history = run(&sandbox, "history t --function twice --json").ok().json();
        let inlined = list(&history["history"]).iter().find(|entry| entry["event"] == "inlined").unwrap();
        assert!(inlined["caller"] == "main" && inlined["trace"].as_str().unwrap().starts_with("program"));
        assert!(history["history"][0]["trace"].as_str().unwrap().starts_with("b.o"));
    }
}

#[test]
fn a_task_that_the_linkers_cache_answers_keeps_its_figures_from_before_the_link() {
    let (sandbox, link) =
        (two_files("-flto=thin"), "-flto=thin -fuse-ld=lld -Wl,--thinlto-cache-dir=kept a.o b.o");
    clang(&sandbox, "earlier", link);
    sandbox.write("a.c", A.replace("x + 1", "x + 2"));
    clang(&sandbox, "t", "-flto=thin -c a.c");
    clang(&sandbox, "t", link);
    let answer = run(&sandbox, "functions t --json").ok().json();
    let own =
        list(&answer["functions"]).iter().find(|row| row["function"] == "own" && row["module"] == "b.c");
    assert!(own.unwrap()["instructions_after"].as_u64() > Some(0), "{answer:#}");
}

#[test]
fn instances_fold_and_loops_and_checks_are_counted() {
    let sandbox = Sandbox::new();
    let source = "template <class T> __attribute__((noinline)) T sum(T *a, int n) { T s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }\n\
        static int checked(int x) { if (x < 0) __builtin_trap(); return x; }\n\
        int all(int *a, long *b, float *c, int n) { return sum(a, n) + sum(b, n) + sum(c, n) + checked(*a); }\n";
    sandbox.write("s.cpp", source);
    for llvm in LLVMS {
        run(&sandbox, &format!("record s.cpp --llvm {llvm} --codegen -o t.passlens")).ok();
        let (folded, apart) = (
            run(&sandbox, "functions t.passlens --json").ok().json(),
            run(&sandbox, "functions t.passlens --json --instances --function sum").ok().json(),
        );
        let sum = row(&folded, "sum<…>");
        for figure in ["nanoseconds", "instructions_before", "instructions_after", "bytes"] {
            assert_eq!(
                sum[figure],
                list(&apart["functions"]).iter().map(|row| row[figure].as_u64().unwrap()).sum::<u64>()
            );
        }
        assert_eq!([&sum["instances"], &sum["loops_vectorized"], &sum["loops_missed"]], [3, 2, 1], "{llvm}");
        let (checked, all) = (row(&folded, "checked(int)"), row(&folded, "all(int*, long*, float*, int)"));
        assert_eq!(
            (&checked["inlined_into"][0], &checked["bytes"], &all["checks"]),
            (&all["function"], &Value::Null, &json!(1))
        );
    }
    run(&sandbox, "record s.cpp --llvm 22 --no-ir -o t.passlens").ok();
    let blind = run(&sandbox, "functions t.passlens --json").ok().json();
    assert!(
        row(&blind, "sum<…>")["loops_missed"].is_null() && blind["not_covered"].to_string().contains("No IR")
    );

    sandbox.write("g.rs", "#[inline(never)] fn first<T: Copy>(v: &[T]) -> T { v[0] }\npub fn both(a: &[u8], b: &[u64]) -> u64 { first(a) as u64 + first(b) }\n");
    run(&sandbox, "record g.rs -o t.passlens").ok();
    let answer = run(&sandbox, "functions t.passlens --json").ok().json();
    assert_eq!([&row(&answer, "g::first")["instances"], &row(&answer, "g::first")["checks"]], [2, 2]);
}
