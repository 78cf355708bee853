//! Files and folders as people really name and save them.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::support::{Outcome, Sandbox, list, plugin, tool};

const ODD: &str = "-it's \"é\", $(x)=y";
const NOT_UTF8: &[u8] = b"caf\xE9";
const SUM: &str = "define i32 @sum(i32 %x) {\n  %y = add i32 %x, 0\n  ret i32 %y\n}\n";

fn steps(sandbox: &Sandbox, trace: &str) -> Vec<Value> {
    let steps = sandbox.passlens(&["steps", "--json", "--", trace]).ok().json_lines();
    steps
        .iter()
        .map(|step| json!([step["name"], step["origin"], step["functions"], step["outcome"]]))
        .collect()
}

#[test]
fn files_as_people_save_them_give_the_same_steps() {
    let sandbox = Sandbox::new();
    let clean = sandbox.read("loops.ll");
    sandbox.write("crlf.ll", clean.replace('\n', "\r\n"));
    sandbox.write("bom.txt", format!("\u{feff}{clean}"));
    sandbox.llvm("22", "llvm-as", &["loops.ll", "-o", "bitcode.o"]).ok();
    fs::copy(sandbox.path("bitcode.o"), sandbox.path("@bitcode")).unwrap();
    let summary = |name: &str| {
        sandbox.passlens(&["record", name, "--llvm=22", "-o", "t.passlens"]).ok();
        steps(&sandbox, "t.passlens")
    };
    let expected = summary("loops.ll");
    for name in ["crlf.ll", "bom.txt", "bitcode.o", "@bitcode"] {
        assert!(summary(name) == expected, "{name}");
    }
}

#[test]
fn odd_names_everywhere_give_the_same_steps() {
    let (tally, clang) = (plugin("22", "tally"), tool("22", "clang"));
    let shared_cache = crate::support::cache_home();
    fs::create_dir_all(&shared_cache).unwrap();
    let record_all = |name: &str| {
        let sandbox = Sandbox::new();
        let [module, source, library, trace, temporary, cache] =
            ["ll", "c", "so", "json", "tmp", "cache"].map(|extension| format!("{name}.{extension}"));
        sandbox.write(&module, format!("\u{feff}{}", SUM.replace('\n', "\r\n")));
        sandbox.write(&source, "\u{feff}int twice(int x) {\r\n  return x + x;\r\n}\r\n");
        symlink(&tally, sandbox.path(&library)).unwrap();
        symlink(&shared_cache, sandbox.path(&cache)).unwrap();
        // With a comma, passlens would leave this folder alone.
        let temporaries = [temporary.replace(',', ""), temporary].map(|name| sandbox.path(&name));
        temporaries.iter().for_each(|folder| fs::create_dir_all(folder).unwrap());

        let load = format!("--load-pass-plugin={library}");
        let [module, source] = [module, source].map(|name| format!("./{name}"));
        let own = |flags: &[&'static str]| [flags, &["--llvm=22", "-O1", &load, &module, &source]].concat();
        let for_clang = format!("-fpass-plugin=./{library}");
        let wrapped =
            ["record", "--", &clang, "-O1", "-flto=full", "-fuse-ld=lld", "-shared", &for_clang, &source];
        let commands = [
            (0, own(&["record", "--codegen"])),
            (0, own(&["elf", "--lto=mixed", "--lto-driver=lld", "--lto-driver=llvm-lto2"])),
            (1, own(&["record", "--lto=thin"])),
            (0, wrapped.to_vec()),
        ];
        commands.map(|(temporary, words)| {
            let mut command = sandbox.passlens_command(&[words[0], &format!("--output={trace}")]);
            command.args(&words[1..]).env("TMPDIR", &temporaries[temporary]);
            Outcome::of(command.env("XDG_CACHE_HOME", sandbox.path(&cache))).ok();
            let recorded: Value = serde_json::from_str(&sandbox.read(&trace)).unwrap();
            assert!(list(&recorded["objects"]).iter().all(|object| object["error"].is_null()), "{words:?}");
            let steps = steps(&sandbox, &trace);
            assert!(steps.iter().any(|step| step[1]["name"] == "tally"), "{words:?}");
            fs::remove_file(sandbox.path(&trace)).unwrap();
            steps
        })
    };
    assert!(record_all(ODD) == record_all("plain"));
}

#[test]
fn a_name_that_is_not_utf8_works_or_is_named_as_the_cause() {
    let (sandbox, name) = (Sandbox::new(), OsStr::from_bytes(NOT_UTF8));
    let folder = sandbox.path("").join(name);
    fs::create_dir(&folder).unwrap();
    sandbox.write("sum.ll", SUM);
    fs::write(folder.join("sum.ll"), SUM).unwrap();
    let record = || sandbox.passlens_command(&["record", "--llvm=22", "-O0", "sum.ll", "-o", "t.json"]);
    Outcome::of(record().current_dir(&folder).env("TMPDIR", &folder).arg("--emit-ir").arg(name)).ok();
    assert!(fs::read_to_string(folder.join(name)).unwrap().contains("@sum"));
    Outcome::of(sandbox.passlens_command(&["steps"]).arg(folder.join("t.json"))).ok();

    Outcome::of(record().arg(folder.join("sum.ll"))).refuses(&["sum.ll", "not UTF-8"]);
    Outcome::of(record().arg("--load-pass-plugin").arg(folder.join("a.so"))).refuses(&["a.so", "not UTF-8"]);
    Outcome::of(record().env("XDG_CACHE_HOME", &folder)).refuses(&["cache folder", "not UTF-8"]);
    let wrapped = ["record", "-o", "w.json", "--", &tool("22", "opt"), "sum.ll", "-o", "sum.bc"];
    let outcome = Outcome::of(sandbox.passlens_command(&wrapped).current_dir(&folder)).ok();
    assert!(outcome.stderr.contains("not UTF-8") && folder.join("sum.bc").exists(), "{outcome:?}");
}

#[test]
fn an_input_may_follow_two_dashes() {
    let sandbox = Sandbox::new();
    sandbox.write("-a.ll", sandbox.read("loops.ll"));
    sandbox.passlens(&["record", "-O0", "-o", "t.passlens", "--emit-ir=out.ll", "--", "-a.ll"]).ok();
    assert!(sandbox.read("out.ll").contains("define"));
    sandbox
        .passlens(&["record", "loops.ll", "-o", "t.passlens", "--", "true"])
        .refuses(&["cannot be used with"]);
}
