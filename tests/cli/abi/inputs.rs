//! What counts in a link: archives, linker scripts, data, and the links that recorded commands ran.

use serde_json::{Value, json};

use super::{codes, only, report};
use crate::support::{Outcome, Sandbox, field, list, tool};

const RISCV: [&str; 3] = ["--target=riscv64-linux-gnu", "-march=rv64gc", "-O1"];
const GNU_LD: &str = "--ld-path=/usr/bin/riscv64-linux-gnu-ld";

fn compile(sandbox: &Sandbox, name: &str, flags: &[&str], source: &str) {
    let file = format!("{name}.c");
    sandbox.write(&file, source);
    sandbox.llvm("22", "clang", &[flags, &["-c", &file]].concat()).ok();
}

/// A double-float `main.o` that calls `needed`, which `good.o` has. `libodd.a` has it in soft-float, and more.
fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    compile(&sandbox, "main", &RISCV, "int needed(void); int _start(void) { return needed(); }");
    compile(&sandbox, "good", &RISCV, "int needed(void) { return 7; }");
    for name in ["needed", "spare", "extra"] {
        compile(
            &sandbox,
            name,
            &[&RISCV[..], &["-mabi=lp64"]].concat(),
            &format!("int {name}(void) {{ return 7; }}"),
        );
    }
    sandbox.llvm("22", "llvm-ar", &["rc", "libodd.a", "needed.o", "spare.o", "extra.o"]).ok();
    sandbox
}

/// Whether the command succeeded, and what `elf` makes of its trace.
fn recorded(sandbox: &Sandbox, llvm_tool: &str, arguments: &[&str]) -> (bool, Value) {
    let program = tool("22", llvm_tool);
    let outcome =
        sandbox.passlens(&[&["record", "-o", "t.passlens", "--", &program, "-o", "out"], arguments].concat());
    (outcome.status == Some(0), report(sandbox, &[&["t.passlens"]]))
}

fn names(report: &Value) -> Vec<&str> {
    field(list(&report["objects"]), "name")
}

#[test]
fn an_archive_does_not_outvote_an_object() {
    let judged = report(&project(), &[&["main.o", "libodd.a"]]);
    only(&judged, "abi-mismatch", &["libodd.a is the odd one", "lld and GNU ld refuse that once"]);
    assert_eq!(judged["findings"][0]["fix"], "Build libodd.a with -mabi=lp64d.");
    assert_eq!(judged["links"][0]["mismatches"][0]["odd"], json!([1, 2, 3]));
}

#[test]
fn a_recorded_link_holds_the_members_that_it_took() {
    let sandbox = project();
    sandbox.llvm("22", "llvm-ar", &["rc", "libgood.a", "good.o"]).ok();
    sandbox.write("libscript.so", "INPUT(-lodd)");
    let driver = [&RISCV[..], &["-nostdlib", "-static", GNU_LD]].concat();
    #[rustfmt::skip]
    let cases: [(&str, &[&str], &[&str]); 8] = [
        ("ld.lld", &["main.o", "good.o", "libodd.a"], &[]),
        ("ld.lld", &["main.o", "-L.", "-lgood", "libodd.a"], &[]),
        ("ld.lld", &["main.o", "good.o", "--start-lib", "spare.o", "--end-lib"], &[]),
        ("ld.lld", &["libodd.a", "main.o", "libgood.a"], &["needed.o"]),
        ("ld.lld", &["main.o", "good.o", "-u", "spare", "-L", ".", "-lscript"], &["spare.o"]),
        ("ld.lld", &["main.o", "--whole-archive", "libodd.a"], &["needed.o", "spare.o", "extra.o"]),
        // GNU ld does not go back to an archive, but for a group.
        ("clang", &["libodd.a", "main.o", "libgood.a"], &[]),
        ("clang", &["-Wl,--start-group", "libodd.a", "main.o", "-Wl,--end-group"], &["needed.o"]),
    ];
    for (program, arguments, taken) in cases {
        let flags = if program == "clang" { &driver[..] } else { &[] };
        let (has_linked, judged) = recorded(&sandbox, program, &[flags, arguments].concat());
        let members =
            names(&judged).into_iter().filter_map(|name| name.split_once("libodd.a(")?.1.strip_suffix(')'));
        assert_eq!(members.collect::<Vec<_>>(), taken, "{arguments:?}");
        assert_eq!(
            (has_linked, codes(&judged).is_empty()),
            (taken.is_empty(), taken.is_empty()),
            "{arguments:?}"
        );
    }
}

#[test]
fn data_without_an_abi_fails_only_in_lld_and_the_fix_works() {
    let sandbox = project();
    sandbox.write("logo", "picture");
    Outcome::of(sandbox.command("riscv64-linux-gnu-ld").args(["-r", "-b", "binary", "logo", "-o", "logo.o"]))
        .ok();
    let judged = report(&sandbox, &[&["logo.o", "good.o"]]);
    only(&judged, "abi-mismatch", &["logo.o is the odd one", "lld refuses that."]);
    let fix = judged["findings"][0]["fix"].as_str().unwrap();
    assert!(fix.contains(".incbin, with -mabi=lp64d") && fix.ends_with("Or link with GNU ld."), "{fix}");

    let (has_linked, judged) = recorded(
        &sandbox,
        "clang",
        &[&RISCV[..], &["-nostdlib", GNU_LD, "main.c", "good.o", "logo.o"]].concat(),
    );
    assert_eq!((has_linked, codes(&judged), names(&judged).len()), (true, vec![], 3));

    sandbox.write("logo.s", ".data\n.incbin \"logo\"");
    sandbox.llvm("22", "clang", &[RISCV[0], "-mabi=lp64d", "-c", "logo.s"]).ok();
    sandbox.llvm("22", "ld.lld", &["-r", "logo.o", "good.o", "-o", "out"]).ok();
}

#[test]
fn a_link_that_succeeded_is_an_error_only_if_the_program_is_wrong() {
    let sandbox = Sandbox::new();
    for (name, flag) in [("hard", "-O1"), ("soft", "-mfloat-abi=softfp"), ("enums", "-fshort-enums")] {
        let source = format!("float {name}(float x) {{ return x; }}");
        compile(&sandbox, name, &["--target=armv7a-none-eabihf", "-fno-unwind-tables", flag], &source);
    }
    for (other, severity) in [("soft.o", "error"), ("enums.o", "warning")] {
        let (has_linked, judged) = recorded(&sandbox, "ld.lld", &["-r", "hard.o", other]);
        only(&judged, "abi-mismatch", &["lld linked them."]);
        assert!(has_linked && !judged["findings"].to_string().contains("refuse"), "{judged}");
        assert_eq!(field(list(&judged["findings"]), "severity"), [severity]);
    }
}

#[test]
fn scripts_are_followed_and_text_members_are_skipped() {
    let sandbox = project();
    std::fs::create_dir_all(sandbox.path("root/usr/lib")).unwrap();
    sandbox.write("notes.txt", "built on Tuesday");
    Outcome::of(sandbox.command("ar").args([
        "rc",
        "--record-libdeps=-lz",
        "root/usr/lib/libv2.a",
        "good.o",
        "notes.txt",
    ]))
    .ok();
    for script in ["root/usr/lib/libv.a", "root/usr/lib/libv.so", "root/usr/lib/v.lds"] {
        sandbox.write(script, "/* The real one\r\n */\r\nOUTPUT_ARCH(riscv)\r\nGROUP(/usr/lib/libv2.a)\r\n");
        sandbox.llvm("22", "ld.lld", &["--sysroot=root", "main.o", script, "-o", "out"]).ok();
        let judged = report(&sandbox, &[&["main.o", script]]);
        assert!(names(&judged).iter().any(|name| name.ends_with("libv2.a(good.o)")), "{judged}");
        assert_eq!((&judged["findings"], &judged["links"][0]["verdict"]), (&json!([]), &json!("compatible")));
    }
    let (has_linked, judged) =
        recorded(&sandbox, "ld.lld", &["--sysroot=root", "main.o", "root/usr/lib/libv.a"]);
    assert_eq!((has_linked, &judged["findings"]), (true, &json!([])));
    assert_eq!(names(&judged), ["main.o", "root/usr/lib/libv2.a(good.o)"]);

    sandbox.write("loop.a", "INPUT(loop.a libodd.a)");
    only(&report(&sandbox, &[&["main.o", "loop.a"]]), "abi-mismatch", &["libodd.a is the odd one"]);
    sandbox.write("page.a", "<html>Not found</html>");
    assert_eq!(report(&sandbox, &[&["page.a"]])["findings"][0]["code"], "object-unreadable");
}

#[test]
fn what_no_rule_judges_is_not_called_compatible() {
    let sandbox = project();
    sandbox.write("lost.a", "GROUP(libnowhere.a)");
    compile(&sandbox, "lto", &[&RISCV[..], &["-flto"]].concat(), "int lto;");
    sandbox.llvm("22", "llvm-ar", &["rc", "liblto.a", "lto.o"]).ok();
    super::assemble(&sandbox, "riscv64 = 0x10004", "bit.o");
    super::assemble(&sandbox, "riscv64 = 0x4\n.attribute 40, 1", "tag.o");
    super::assemble(&sandbox, "m68k", "m68k.o");
    super::assemble(&sandbox, "armv7\n.eabi_attribute 15, 2", "base.o");
    for (files, words) in [
        (["main.o", "lost.a"], "lost.a"),
        (["main.o", "liblto.a"], "liblto.a(lto.o)"),
        (["main.o", "bit.o"], "0x10000"),
        (["main.o", "tag.o"], "attribute 40"),
        (["base.o", "base.o"], "SB-relative"),
        (["m68k.o", "m68k.o"], "Motorola 68000"),
    ] {
        let judged = report(&sandbox, &[&files]);
        let link = &judged["links"][0];
        assert_eq!(
            (&link["compatible"], &link["verdict"]),
            (&json!(false), &json!("unchecked")),
            "{files:?}"
        );
        let gap = judged["not_covered"][0].as_str().unwrap();
        let table = sandbox.passlens(&["elf", files[0], files[1]]).ok().stdout;
        assert!(gap.contains(words) && table.contains(gap) && !table.contains("compatible"), "{table}");
    }
}

#[test]
fn a_trace_from_before_pauth_was_read_is_not_called_compatible() {
    let sandbox = Sandbox::new();
    for name in ["a", "b"] {
        compile(&sandbox, name, &["--target=aarch64-linux-pauthtest"], &format!("void {name}(void) {{}}"));
    }
    sandbox.passlens(&["elf", "a.o", "b.o", "-o", "t.json"]).ok();
    let verdict = || report(&sandbox, &[&["t.json"]])["links"][0]["verdict"].clone();
    assert_eq!(verdict(), "compatible");
    let mut trace: Value = serde_json::from_str(&sandbox.read("t.json")).unwrap();
    for object in trace["objects"].as_array_mut().unwrap() {
        object
            .as_object_mut()
            .unwrap()
            .retain(|key, _| !["pauth", "properties_read"].contains(&key.as_str()));
    }
    sandbox.write("t.json", trace.to_string());
    assert_eq!(verdict(), "unchecked");
}

/// Debian has no GNU ld for MSP430. The rule is that of `elf32-msp430.c` in binutils 2.40.
#[test]
fn msp430_and_msp430x_link_only_in_lld() {
    let sandbox = Sandbox::new();
    for cpu in ["msp430", "msp430x"] {
        sandbox.write("f.ll", format!("define void @{cpu}() {{\n  ret void\n}}"));
        sandbox
            .llvm("22", "llc", &["-mtriple=msp430", "-mcpu", cpu, "-filetype=obj", "f.ll", "-o", cpu])
            .ok();
    }
    sandbox.llvm("22", "ld.lld", &["-e0", "msp430", "msp430x", "-o", "out"]).ok();
    let judged = report(&sandbox, &[&["msp430", "msp430x"]]);
    only(&judged, "abi-mismatch", &["Tag_ISA", "GNU ld refuses that. lld links them"]);
    assert!(judged["findings"][0]["fix"].as_str().unwrap().contains("build msp430 with -mcpu=msp430x"));
}

#[test]
fn lto_of_old_bitcode_loses_rvc_until_the_link_is_told() {
    let sandbox = Sandbox::new();
    sandbox.write("old.c", "long _start(long n) { return n - 1; }");
    for mode in ["-flto=full", "-flto=thin"] {
        sandbox.llvm("14", "clang", &[&RISCV[..], &[mode, "-c", "old.c"]].concat()).ok();
        let (_, lost) = recorded(&sandbox, "ld.lld", &["old.o"]);
        assert_eq!(only(&lost, "lto-header-drift", &["loses RVC", "_start"])["header"]["flags"], 4);
        assert!(lost["findings"].to_string().contains("-mllvm -mattr=+c for lld"));
    }
    let (_, mended) = recorded(&sandbox, "ld.lld", &["old.o", "-mllvm", "-mattr=+c"]);
    assert_eq!((codes(&mended), &mended["objects"][0]["header"]["flags"]), (vec![], &json!(5)));
}
