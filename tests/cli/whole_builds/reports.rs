//! `report`, and `extract --function`.

use std::net::TcpListener;
use std::sync::mpsc;

use super::*;
use crate::support::Outcome;

/// The page as headless Chromium has built it.
fn document(sandbox: &Sandbox, page: &str) -> String {
    let mut chromium = sandbox.command("chromium");
    chromium.args(
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking".split(' '),
    );
    chromium.args("--disable-component-update --disable-sync --dump-dom".split(' '));
    chromium.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    chromium.arg(format!("--user-data-dir={}", sandbox.path("profile").display())).arg(sandbox.path(page));
    Outcome::of(&mut chromium).ok().stdout
}

#[test]
fn a_page_keeps_users_text_as_text_and_makes_no_request() {
    let (sandbox, server) = (Sandbox::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let markup = format!(
        "</pre></summary><img src=http://{}/><script>document.title=1+1</script>",
        server.local_addr().unwrap()
    );
    let (sender, requests) = mpsc::channel();
    std::thread::spawn(move || server.incoming().try_for_each(|_| sender.send(())));
    sandbox.write(
        "a<b>.c",
        format!(
            "int f(int x) __asm__(\"{markup}\");\nint f(int x) {{\n  return x * 8; // ``` {markup}\n}}\n"
        ),
    );
    run(&sandbox, "record a<b>.c --llvm 22 --locations -o t.passlens").ok();
    for name in ["r.html", "r.md"] {
        sandbox.passlens(&["report", "t.passlens", "--function", &markup, "-o", name]).ok();
    }
    // Escaping must hold without the policy, which is only a second guard.
    sandbox.write("bare.html", sandbox.read("r.html").replace("Content-Security-Policy", "none"));
    let page = document(&sandbox, "bare.html");
    assert!(
        page.contains("<title>passlens report on a&lt;b&gt;.c</title>")
            && page.contains("<svg")
            && page.contains("<ins>")
    );
    assert!(
        page.contains("return x * 8; // ``` &lt;/pre&gt;")
            && !page.contains("<img")
            && !page.contains("<script")
    );
    assert!(requests.try_recv().is_err());
    sandbox.write("raw.html", &markup);
    assert!(document(&sandbox, "raw.html").contains("<title>2</title>") && requests.try_recv().is_ok());

    let text = sandbox.read("r.md");
    assert!(text.contains("````\n  line") && text.contains("## The source of \\</pre\\>"), "{text}");
    run(&sandbox, "report t.passlens -o r.pdf").refuses(&[".html", ".md"]);
}

#[test]
fn a_reports_reproducer_runs_and_has_one_function() {
    let sandbox = two_files("-g");
    run(&sandbox, "record b.c --llvm 22 --locations -o t.passlens").ok();
    run(&sandbox, "record b.c --llvm 22 -O0 -o slow.passlens").ok();
    let step =
        run(&sandbox, "steps t.passlens --function twice --pass sroa --first --json").ok().json()["step"]
            .to_string();
    for (flags, functions) in
        [(format!("t.passlens --step {step} --baseline slow.passlens"), 1), ("t --function twice".into(), 2)]
    {
        run(&sandbox, &format!("report {flags} -o r.md")).ok();
        let text = sandbox.read("r.md");
        let block = |language: &str| {
            text.rsplit(&format!("```{language}\n")).next().unwrap().split("\n```").next().unwrap().to_owned()
        };
        assert!(text.contains("| LLVM | 22.") && text.contains("return own(x) + x;"), "{text}");
        assert_eq!(
            (text.contains("shrank"), block("llvm").matches("\ndefine ").count()),
            (functions == 1, functions)
        );
        sandbox.write("reproducer.ll", block("llvm"));
        let result = Outcome::of(sandbox.command("sh").args(["-c", &block("sh")])).ok().stdout;
        assert!(
            block("llvm").contains("alloca") && result.contains("@twice(") && !result.contains("alloca"),
            "{result}"
        );
    }
    run(&sandbox, "report t --function twice --no-source -o r.md").ok();
    assert!(!sandbox.read("r.md").contains("return own"));

    run(&sandbox, &format!("extract t.passlens --step {step} --function unused -o one.ll")).ok();
    assert_eq!(sandbox.read("one.ll").matches("\ndefine ").count(), 1);
    sandbox.llvm("22", "opt", &["-passes=verify", "-disable-output", "one.ll"]).ok();
}

fn secrets(text: &str) -> Vec<&str> {
    let words = text.split(|c: char| !c.is_ascii_alphabetic() && c != '_');
    itertools::Itertools::unique(words.filter(|word| word.ends_with("_secret"))).collect()
}

#[test]
fn a_report_on_a_function_has_nothing_else_of_its_file() {
    let sandbox = Sandbox::new();
    let source = "#define KEY \"macro_secret\"\nconst char *const key = \"global_secret\";\nenum { enum_secret };\n\
                  __asm__(\"# assembly_secret\");\nconst char *name_secret(void) { return \"string_secret\"; } /* comment_secret */\n\
                  const char *next(int v) { int unused; /* warning_secret */ return v ? \"needed\" : 0; }\nint used = enum_secret;\n";
    sandbox.write("a.c", source);
    for llvm in ["22", "14"] {
        let flags = "-O2 -Wall -gdwarf-5 -gembed-source -fdebug-macro -grecord-command-line -DTOKEN=flag_secret -Wp,-DKEY=flag_secret";
        run(&sandbox, &format!("record -o t.json -- clang-{llvm} {flags} -c a.c")).ok();
        run(&sandbox, "report t.json --function next --no-source -o r.md").ok();
        let report = sandbox.read("r.md");
        assert!(secrets(&report).is_empty() && report.contains("What this report holds"), "{report}");
        sandbox.write("m.ll", report.rsplit("```llvm\n").next().unwrap().split("\n```").next().unwrap());
        let optimised = sandbox.llvm(llvm, "opt", &["-O2", "-S", "m.ll"]).ok();
        assert!(
            optimised.stderr.is_empty()
                && optimised.stdout.contains("needed")
                && optimised.stdout.contains("!dbg")
        );

        run(&sandbox, &format!("record -o t.json --no-source --codegen -- clang-{llvm} {flags} -c a.c")).ok();
        let trace = sandbox.read("t.json");
        assert!(
            trace.contains("unused variable")
                && !trace.contains("comment_secret")
                && !trace.contains("warning_secret")
        );
    }
    sandbox.write("build.sh", "clang-22 -O2 -c a.c\necho output_secret >&2\nexit 1\n");
    run(&sandbox, "record -o t.json -- sh build.sh").exits(1);
    run(&sandbox, "report t.json -o r.md").ok();
    assert!(
        sandbox.read("r.md").contains("command-failed") && !sandbox.read("r.md").contains("output_secret")
    );
}

#[test]
fn a_report_cuts_a_long_diff_and_takes_any_file_name() {
    let sandbox = Sandbox::new();
    let name = "x".repeat(900);
    let lines: String = (0..200).map(|n| format!("  {name}(s + {n});\n")).collect();
    sandbox.write("a\nb.c", format!("void {name}(int);\nvoid f(int s) {{\n{lines}}}\n"));
    sandbox
        .passlens(&["record", "-o", "t.passlens", "--", "clang-22", "-O1", "-g", "-c", "a\nb.c", "-o", "a.o"])
        .ok();
    for file in ["r.md", "r.html"] {
        run(&sandbox, &format!("report t.passlens --function f -o {file}")).ok();
        assert!(sandbox.read(file).contains("lines left out") && sandbox.read(file).len() < 2 << 20);
    }
}
