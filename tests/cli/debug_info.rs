//! Debug info is no code: a compile with `-g` must look and count like one without.

use crate::support::{LLVMS, Sandbox, tool};

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(
        "m.c",
        "int other(int);\nint total = 1;\nconst char *text = \"#DEBUG_VALUE: kept\";\n\
         int sum(int n, int m) {\n  int both = n + m, all = 0;\nagain:\n  all += other(n);\n  \
         if (--n) goto again;\n  return all;\n}\n",
    );
    sandbox
}

#[test]
fn assembly_without_debug_info_is_that_of_a_plain_compile() {
    let sandbox = sandbox();
    // Debug info adds labels, and changes how comments are laid out.
    let code = |text: &str| -> Vec<String> {
        let lines = text.lines().map(|line| line.split_whitespace().take(3).collect::<Vec<_>>().join(" "));
        lines
            .filter(|line| !line.is_empty() && !line.starts_with(".L") && !line.starts_with(['#', '/']))
            .collect()
    };
    for (llvm, target) in [("22", "--target=x86_64-linux"), ("14", "--target=aarch64-linux")] {
        let clang = tool(llvm, "clang");
        let record =
            ["record", "--codegen", "-o", "t.passlens", "--", &clang, target, "-O2", "-g", "-S", "m.c"];
        sandbox.passlens(&record).ok();
        let show = |flags: &[&str]| sandbox.passlens(&[&["show", "t.passlens"], flags].concat()).ok().stdout;
        let steps = sandbox.passlens(&["steps", "t.passlens", "--changed", "--json"]).ok().json_lines();
        let printer = steps.last().unwrap()["step"].to_string();
        for view in [&["--assembly"][..], &["--step", &printer]] {
            let (whole, hidden) = (show(view), show(&[view, &["--hide-debug-info"]].concat()));
            for sign in ["DEBUG_VALUE: sum", "DEBUG_LABEL: sum", ".loc\t"] {
                assert!(whole.contains(sign) && !hidden.contains(sign), "{sign} in {view:?}: {hidden}");
            }
        }
        let plain = sandbox.llvm(llvm, "clang", &[target, "-O2", "-S", "m.c", "-o", "-"]).ok().stdout;
        assert_eq!(code(&show(&["--assembly", "--hide-debug-info"])), code(&plain), "LLVM {llvm}");

        let step = steps[steps.len() - 2]["step"].to_string();
        let hidden = show(&["--step", &step, "--after", "--hide-debug-info"]);
        assert!(show(&["--step", &step, "--after"]).contains("DBG_VALUE"));
        assert!(!["DBG_", "debug-", "m.c:"].iter().any(|sign| hidden.contains(sign)), "{hidden}");
    }
}

#[test]
fn a_log_counts_no_debug_instruction() {
    let sandbox = sandbox();
    for llvm in LLVMS {
        let count = |debug: &str| {
            let flags =
                ["--target=x86_64", "-O2", debug, "-c", "m.c", "-mllvm", "-print-after=virtregrewriter"];
            let log = sandbox.llvm(llvm, "clang", &flags).ok().stderr;
            assert_eq!(log.contains("DBG_VALUE") && log.contains("DBG_LABEL"), debug == "-g");
            sandbox.write("x.log", log);
            sandbox.passlens(&["import", "x.log", "-o", "t.json"]).ok();
            let trace: serde_json::Value = serde_json::from_str(&sandbox.read("t.json")).unwrap();
            trace["runs"][0]["ir"]["versions"][0]["instructions"].as_u64().unwrap()
        };
        let plain = count("-g0");
        assert!(plain > 5);
        assert_eq!(count("-g"), plain, "LLVM {llvm}");
    }
}
