//! What `source`, `report` and `functions` put first without a profile.

use crate::support::{Sandbox, field, list, tool};

const PROGRAM: &str = r#"#include "vendor/sum.h"
void *operator new(unsigned long);
struct Owner { int *value; ~Owner() { delete value; } };
__attribute__((noinline)) int apart(int x) { return x * x; }
void destroy(Owner *all, int n) { for (int i = 0; i < n; i++) all[i].~Owner(); }
void fill(int **all, int n) { for (int i = 0; i < n; i++) all[i] = new int(i); }
int call(int x) { return apart(x) + 1; }
float flat(float *a, int n) { float s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }
void nested(float *a, float *out, int n) {
  for (int row = 0; row < n; row++) { float s = 0;
    for (int i = 0; i < n; i++) s += a[row * n + i];
    out[row] = s; }
}
template <int N> [[gnu::used]] int times(int x) { return x * N; }
int use(int x) { return times<3>(x) + times<5>(x) + times<7>(x); }
void take(char *), any();
double wide(double x, double y) { char buffer[200]; take(buffer); any(); return x + y; }
"#;

#[test]
fn the_deepest_loop_leads_and_routine_notes_are_left_out() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("vendor")).unwrap();
    sandbox.write(
        "vendor/sum.h",
        "float theirs(float *a, int n) { float s = 0; while (n--) s += *a++; return s; }\n",
    );
    sandbox.write("a.cpp", PROGRAM);
    let compile = [&*tool("22", "clang++"), "-O2", "-g", "-fstack-usage", "-c", "a.cpp"].map(String::from);
    sandbox
        .passlens(
            &[
                &["record", "--codegen", "-o", "a.passlens", "--"][..],
                &compile.each_ref().map(String::as_str),
            ]
            .concat(),
        )
        .ok();
    let answer = sandbox.passlens(&["source", "a.passlens", "--json"]).ok().json();
    assert_eq!(
        Vec::from_iter(list(&answer["ranked"]).iter().map(|note| note["line"].as_u64().unwrap())),
        [11, 8]
    );
    let text = sandbox.passlens(&["source", "a.passlens"]).ok().stdout;
    assert!(text.lines().nth(1).unwrap().starts_with("  a.cpp:11: The loop was not vectorised."), "{text}");
    sandbox.passlens(&["report", "a.passlens", "-o", "a.md"]).ok();
    assert!(sandbox.read("a.md").lines().take(8).any(|line| line.contains("a.cpp:11")));

    let first = |order: &str| {
        sandbox.passlens(&["functions", "a.passlens", "--json", "--sort", order]).ok().json()["functions"][0]
            .clone()
    };
    assert_eq!(
        (&first("instances")["instances"], field([&first("input")], "demangled")[0]),
        (&3.into(), "nested(float*, float*, int)")
    );
    let (widest, usage) = (first("frame"), sandbox.read("a.su"));
    let by_clang = usage.lines().find(|line| line.contains("wide")).unwrap().split('\t').nth(1).unwrap();
    assert_eq!((widest["frame_bytes"].to_string().as_str(), &widest["spills"]), (by_clang, &2.into()));
    sandbox.passlens(&["functions", "a.passlens", "--sort=hot"]).refuses(&["no samples"]);
}
