//! No output replaces an input or another output, and a misleading name gets a warning.

use std::fs::{self, File};
use std::os::unix::fs::symlink;

use crate::support::{Outcome, Sandbox, source_path, tool};

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("one.h", "#define ONE 1\n");
    sandbox.write("a.c", "#include \"one.h\"\nint one(void) { return ONE; }\n");
    sandbox.write("t.passlens", fs::read(source_path("tests/fixtures/v1.passlens")).unwrap());
    fs::create_dir_all(sandbox.path("deep/er")).unwrap();
    symlink(".", sandbox.path("here")).unwrap();
    symlink("deep/er", sandbox.path("down")).unwrap();
    sandbox
}

/// Other paths to a file in the sandbox, which need not exist.
fn spellings(sandbox: &Sandbox, name: &str) -> [String; 6] {
    let link = format!("link-to-{}", name.replace('.', "-"));
    symlink(name, sandbox.path(&link)).unwrap();
    let [dot, parent, here, down] =
        ["./", "deep/../", "here/", "down/../../"].map(|way| format!("{way}{name}"));
    [dot, parent, here, down, link, sandbox.path(name).display().to_string()]
}

fn wrap(sandbox: &Sandbox, trace: &str, flags: &[&str]) -> Outcome {
    sandbox.passlens(&[&["record", "-o", trace, "--", &tool("22", "clang"), "-c", "a.c"], flags].concat())
}

#[test]
fn two_outputs_never_share_a_file() {
    let sandbox = sandbox();
    for path in spellings(&sandbox, "out") {
        wrap(&sandbox, &path, &["-o", "out"]).refuses(&["command's own files"]);
        sandbox
            .passlens(&["record", "loops.ll", "-o", "out", "--emit-ir", &path])
            .refuses(&["the same file"]);
    }
    sandbox.write("flags", "-o here/out");
    for flags in [&[][..], &["-oa.o"]] {
        wrap(&sandbox, "./a.o", flags).refuses(&["command's own files"]);
    }
    for flags in [&["@flags"][..], &["-MD", "-MFout"], &["-foptimization-record-file=./out"]] {
        wrap(&sandbox, "out", flags).refuses(&["command's own files"]);
    }
    for command in ["record", "elf"] {
        sandbox.passlens(&[command, "a.c", "--cflag=-MFout", "-o", "out"]).refuses(&["command's own files"]);
    }
    sandbox.passlens(&["bisect", "a.c", "-o", "out", "--", "cp", "{}", "./out"]).refuses(&["own files"]);
    assert!(!sandbox.path("out").exists() && !sandbox.path("a.o").exists());

    let mut redirected = sandbox.passlens_command(&["record", "loops.ll", "--json", "-o", "here/out"]);
    Outcome::of(redirected.stdout(File::create(sandbox.path("out")).unwrap())).refuses(&["standard output"]);
    sandbox.passlens(&["record", "a.c", "-O0", "-o", "/dev/null", "--emit-ir", "/dev/null"]).ok();
}

#[test]
fn a_file_that_a_command_writes_unnamed_is_kept_and_so_is_the_trace() {
    let sandbox = sandbox();
    let recorded = wrap(&sandbox, "a.d", &["-MD"]).ok();
    assert!(recorded.stderr.contains("the trace is in a.d.passlens"), "{recorded:?}");
    assert_eq!(sandbox.read("a.d"), "a.o: a.c one.h\n");
    sandbox.passlens(&["steps", "a.d.passlens"]).ok();
}

#[test]
fn no_input_is_replaced() {
    let sandbox = sandbox();
    let contents = || ["a.c", "one.h", "t.passlens"].map(|name| fs::read(sandbox.path(name)).unwrap());
    let before = contents();
    fs::hard_link(sandbox.path("a.c"), sandbox.path("twin")).unwrap();
    for path in spellings(&sandbox, "a.c").iter().map(String::as_str).chain(["twin"]) {
        for command in ["record", "elf", "import"] {
            sandbox.passlens(&[command, "a.c", "-o", path]).refuses(&["is an input"]);
        }
        sandbox.passlens(&["record", "a.c", "-o", "out", "--emit-ir", path]).refuses(&["is an input"]);
        sandbox.passlens(&["bisect", "a.c", "-o", path, "--", "true", "{}"]).refuses(&["is an input"]);
    }
    for path in spellings(&sandbox, "t.passlens") {
        sandbox.passlens(&["extract", "t.passlens", "--step=1", "-o", &path]).refuses(&["is an input"]);
        sandbox.passlens(&["export", "t.passlens", "--format=chrome", "-o", &path]).refuses(&["is an input"]);
    }
    wrap(&sandbox, "here/a.c", &[]).refuses(&["command's own files"]);
    // No argument names the header.
    wrap(&sandbox, "one.h", &[]).refuses(&["is no trace", "source code"]);
    sandbox.passlens(&["record", "a.c", "-o", "one.h"]).refuses(&["is no trace"]);
    sandbox.passlens(&["record", "a.c", "-o", "out", "--emit-ir", "one.h"]).refuses(&["source code"]);
    let mut piped = sandbox.passlens_command(&["import", "-", "-o", "twin"]);
    Outcome::of(piped.stdin(File::open(sandbox.path("a.c")).unwrap())).refuses(&["standard input"]);
    assert!(contents() == before);
}

#[test]
fn a_name_that_suggests_another_format_gets_a_warning() {
    let sandbox = sandbox();
    let export =
        |flags: &[&str]| sandbox.passlens(&[&["export", "t.passlens", "-o"], flags].concat()).ok().stderr;
    // The second time, the file is there and is a trace.
    for _ in 0..2 {
        let warning = export(&["x.html"]);
        assert!(
            warning.contains("x.html suggests HTML, but the file holds a binary passlens trace"),
            "{warning}"
        );
    }
    sandbox.passlens(&["steps", "x.html"]).ok();
    assert!(export(&["x.SVG", "--format=json"]).contains("End the name with .json"));
    assert!(export(&["x.passlens", "--format=chrome"]).contains("suggests a compact trace"));
    for fitting in [&["y.json"][..], &["y.passlens"], &["y"], &["y.trace"], &["z.json", "--format=chrome"]] {
        assert_eq!(export(fitting), "");
    }
    let extracted = sandbox.passlens(&["extract", "t.passlens", "--step=1", "-o", "x.bc"]).ok();
    assert!(extracted.stderr.contains("suggests bitcode"), "{extracted:?}");
}

#[test]
fn damage_is_reported_and_never_copied() {
    let sandbox = sandbox();
    sandbox.passlens(&["export", "t.passlens", "-o", "new.passlens"]).ok();
    let mut bytes = fs::read(sandbox.path("new.passlens")).unwrap();
    // The first frame is a module, which opening does not read.
    bytes[100] ^= 1;
    sandbox.write("new.passlens", bytes);
    for copy in ["copy.passlens", "copy.json"] {
        sandbox.passlens(&["export", "new.passlens", "-o", copy]).refuses(&["damaged"]);
        assert!(!sandbox.path(copy).exists());
    }
}

#[test]
fn an_output_replaces_only_a_file_of_its_own_kind_and_no_input_of_the_trace() {
    let sandbox = Sandbox::new();
    let run = |line: &str| sandbox.passlens(&Vec::from_iter(line.split(' ')));
    run("record loops.ll --llvm 22 -O1 -o t.passlens").ok();
    let others = [
        ("Makefile", "%.o: %.c\n\tcc -c $<\n"),
        ("package.json", "{}"),
        ("notes.md", "# Notes\n"),
        ("old.ll", "text"),
    ];
    others.iter().for_each(|(name, text)| sandbox.write(name, text));
    let commands = [
        ("record loops.ll --llvm 22 -O0 -o FILE", "a"),
        ("record -o FILE -- sh -c clang-22${IFS}-w${IFS}-c${IFS}loops.ll", "a"),
        ("record loops.ll --llvm 22 -O0 -o a --emit-ir FILE", "b"),
        ("export t.passlens -o FILE", "a"),
        ("export t.passlens --format chrome -o FILE", "c"),
        ("extract t.passlens --step 9 -o FILE", "b"),
        ("reduce t.passlens -o FILE --step 9 -- false {}", ""),
        ("check t.passlens --step 1 -o FILE", ""),
        ("report t.passlens -o FILE", "d.md"),
    ];
    for (command, own) in commands {
        for (name, text) in
            others.iter().filter(|(name, _)| !command.starts_with("report") || name.ends_with(".md"))
        {
            run(&command.replace("FILE", name)).refuses(&["destroy"]);
            assert_eq!(sandbox.read(name), *text);
        }
        if !own.is_empty() {
            (0..2).for_each(|_| drop(run(&command.replace("FILE", own)).ok()));
        }
    }
    run("extract t.passlens --step 9 -o ./loops.ll").refuses(&["input"]);
    run("reduce t.passlens -o loops.ll -- false {}").refuses(&["input"]);
}
