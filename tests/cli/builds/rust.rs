//! rustc and cargo, on stable and with no flags for them.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use super::{Build, codes, has_sites, phases, ways};
use crate::support::{field, list, plugin_with};

const LIBRARY: &str = "pub mod sums {\n    #[inline(never)]\n    \
    pub fn total<T: std::iter::Sum + Copy>(all: &[T]) -> T { all.iter().copied().sum() }\n}\n\
    pub fn both(a: &[u32], b: &[f64]) -> f64 { sums::total(a) as f64 + sums::total(b) }\n";

/// A program with a build script, a library, a procedural macro, and a dependency from a registry.
fn workspace() -> Build {
    let build = Build { unstable: &["fingerprint", ".rustc_info", "incremental"], ..Build::new() };
    let package = |name: &str, rest: &str| {
        format!("[package]\nname = '{name}'\nversion = '1.0.0'\nedition = '2021'\n{rest}")
    };
    let needs = "[dependencies]\nutil.path = 'util'\necho.path = 'echo'\nforeign = '1'\n[workspace]\n\
                 [profile.thin]\ninherits = 'release'\nlto = 'thin'\n[profile.fat]\ninherits = 'release'\nlto = 'fat'\n";
    let main = "#[echo::same]\nfn main() {\n    let count = std::env::args().count();\n    \
                println!(\"{}\", util::both(&vec![foreign::next(count as u32); count], &[0.5]));\n}\n";
    let echo = "use proc_macro::TokenStream;\n#[proc_macro_attribute]\n\
                pub fn same(_: TokenStream, item: TokenStream) -> TokenStream { item }\n";
    let config = "build.target-dir = 'out'\nterm.quiet = true\nsource.crates-io.replace-with = 'here'\n\
                  source.here.directory = 'vendor'\n";
    let files = [
        ("Cargo.toml", package("app", needs)),
        ("src/main.rs", main.into()),
        ("build.rs", "fn main() { println!(\"cargo::rerun-if-changed=build.rs\"); }\n".into()),
        ("util/Cargo.toml", package("util", "")),
        ("util/src/lib.rs", LIBRARY.into()),
        ("echo/Cargo.toml", package("echo", "[lib]\nproc-macro = true\n")),
        ("echo/src/lib.rs", echo.into()),
        ("vendor/foreign/Cargo.toml", package("foreign", "")),
        ("vendor/foreign/src/lib.rs", "#[inline(never)]\npub fn next(x: u32) -> u32 { x + 1 }\n".into()),
        ("vendor/foreign/.cargo-checksum.json", "{\"files\": {}}".into()),
        (".cargo/config.toml", config.into()),
    ];
    for (name, text) in files {
        fs::create_dir_all(build.sandbox.path(name).parent().unwrap()).unwrap();
        build.sandbox.write(name, text);
    }
    build
}

fn trace_of(build: &Build, name: &str) -> Value {
    let is_it = |path: &String| path.rsplit_once('-').unwrap().0 == format!("traces/{name}");
    build.read(&build.traces().into_iter().find(is_it).unwrap_or_else(|| panic!("{:?}", build.traces())))
}

#[test]
fn a_release_build_has_a_trace_for_each_crate_and_ir_for_the_workspaces() {
    let build = workspace();
    build.record("-o traces/ --locations", "cargo build --release").ok();
    assert!(build.passlens("why traces util/src/lib.rs:3").ok().stdout.contains("reassociation"));
    build.record("-o traces/", "cargo build --release").ok();
    assert_eq!(build.traces().len(), 5);
    for name in ["app", "util", "echo", "app-build-script", "foreign"] {
        let trace = trace_of(&build, name);
        assert_eq!((codes(&trace), ways(&trace)), (vec![], ["preload"].into()));
        assert!(list(&trace["runs"]).iter().all(|run| run["module"].as_str().unwrap().starts_with(name)));
        assert_eq!(trace["recipe"]["no_ir"] == true, name == "foreign");
    }
    assert!(list(&trace_of(&build, "app")["runs"]).iter().all(has_sites));

    let again = build.passlens("record -o traces/ -- cargo build --release").ok().stderr;
    assert!(again.contains("cargo compiled nothing") && again.contains("cargo passlens"), "{again}");
    fs::remove_dir_all(build.sandbox.path("traces")).unwrap();
    build.run(&[env!("CARGO_BIN_EXE_cargo-passlens"), "passlens", "--release", "-o", "traces"]).ok();
    assert!(phases(&trace_of(&build, "app")).contains(&"pre-link"));
}

#[test]
fn thin_and_fat_lto_join_the_crates() {
    let build = workspace();
    for (profile, lto) in [("thin", "thin"), ("fat", "full")] {
        build.record("-o traces/ --no-ir", &format!("cargo build --profile {profile}")).ok();
        let app = trace_of(&build, "app");
        let links = Vec::from_iter(list(&app["runs"]).iter().filter(|run| run["phase"] == "link"));
        assert_eq!(BTreeSet::from_iter(field(links.clone(), "lto")), [lto].into());
        let modules = field(links, "module");
        assert!(
            if lto == "thin" { modules.contains(&"util, cgu 0") } else { modules.len() == 1 },
            "{modules:?}"
        );
        fs::remove_dir_all(build.sandbox.path("traces")).unwrap();
    }
}

#[test]
fn a_debug_build_is_the_same_and_says_what_an_incremental_one_leaves_out() {
    // rustc gives the objects of an incremental build random names.
    let build = workspace().with("CARGO_INCREMENTAL", "0");
    build.record("-o traces/", "cargo build").ok();
    assert_eq!(codes(&trace_of(&build, "util")), [""; 0]);
    let build = build.with("CARGO_INCREMENTAL", "1");
    build.passlens("record -o t.json -- cargo build -p util").ok();
    assert_eq!(codes(&build.read("t.json")), ["incremental-build"]);
}

#[test]
fn one_rust_path_finds_each_instance_in_both_manglings() {
    let build = Build::new();
    build.sandbox.write("util.rs", LIBRARY);
    for mangling in ["", "-Csymbol-mangling-version=v0"] {
        build.trace("", &format!("rustc -O --crate-type=lib --emit=obj util.rs -o out/util.o {mangling}"));
        let steps =
            build.passlens("steps t.json --function util::sums::total --pass instcombine --json").ok();
        let symbols = build.shell("llvm-nm --format=just-symbols out/util.o | grep 5total").ok().stdout;
        assert_eq!(symbols.lines().count(), 2);
        let steps = steps.json_lines();
        let found = steps.iter().map(|step| step["functions"][0].as_str().unwrap());
        assert_eq!(BTreeSet::from_iter(found), symbols.lines().collect());
    }
}

#[test]
fn a_rust_file_is_an_input_and_takes_flags_and_a_back_end() {
    let build = Build::new();
    build.sandbox.write("util.rs", LIBRARY);
    build.passlens("record util.rs --codegen --rustc-flag=-Ccodegen-units=1 -o t.json").ok();
    let trace = build.read("t.json");
    assert_eq!(phases(&trace), ["compile", "codegen"]);
    assert!(build.outputs().is_empty() && !build.sandbox.path("libutil.rlib").exists());
    build.sandbox.write("bad.rs", "pub fn f() -> u8 { \"text\" }\n");
    let failed = build.passlens("record bad.rs -o u.json");
    assert!(failed.status != Some(0) && (failed.stdout + &failed.stderr).contains("mismatched types"));
}

#[test]
fn a_cross_target_needs_only_rustc() {
    // Without `core`, the test needs no installed target.
    let build = Build::new().with("RUSTC_BOOTSTRAP", "1");
    let bare = "#![feature(no_core, lang_items)]\n#![no_core]\n#[lang = \"pointee_sized\"] trait Pointee {}\n\
                #[lang = \"meta_sized\"] trait Meta: Pointee {}\n#[lang = \"sized\"] trait Sized: Meta {}\n\
                #[no_mangle] pub fn seven() -> u32 { 7 }\n";
    build.sandbox.write("bare.rs", bare);
    let command = "rustc -O -Awarnings --crate-type=lib --emit=asm --target=riscv32imac-unknown-none-elf bare.rs --out-dir out";
    let trace = build.trace("--codegen", command);
    assert!(field(list(&trace["runs"]), "target").iter().all(|target| target.starts_with("riscv32")));
    assert!(build.passlens("show t.json --assembly --function seven").ok().stdout.contains("a0, 7"));
}

#[test]
fn stable_rustc_runs_an_added_plugin() {
    let build = Build::new();
    build.sandbox.write("util.rs", LIBRARY);
    let version = build.shell("rustc -vV | sed -n 's/LLVM version: \\([0-9]*\\).*/\\1/p'").ok().stdout;
    // Rust's LLVM has no type information for a plugin to refer to.
    let tally = plugin_with(version.trim(), "tally", &["-fno-rtti"]);
    let command = "rustc -O --crate-type=lib util.rs --out-dir out";
    build.passlens(&format!("record -o t.json --load-pass-plugin {tally} -- {command}")).ok();
    assert!(codes(&build.read("t.json")).contains(&"plugin-added"));
    assert!(!build.passlens("steps t.json --origin plugin --changed").ok().stdout.is_empty());
}

#[test]
fn rustc_without_headers_is_recorded_from_dumps() {
    let build = Build::new().with("PASSLENS_LLVM_PATH", "");
    build.sandbox.write("util.rs", LIBRARY);
    let trace = build.trace("", "rustc -O --crate-type=lib -Ccodegen-units=4 util.rs --out-dir out");
    assert_eq!((codes(&trace), ways(&trace)), (vec!["recorded-from-dumps"], ["dumps"].into()));
    assert!(trace["findings"][0]["fix"].as_str().unwrap().contains("-dev"));
    assert!(!build.passlens("steps t.json --pass instcombine --changed").ok().stdout.is_empty());
}
