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
    assert_eq!(codes(&build.read("t.json")), [""; 0]);
    build.sandbox.write("util/src/lib.rs", LIBRARY.replace("as f64 +", "as f64 -"));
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

#[test]
fn cargo_passlens_builds_again_what_cargo_takes_its_flags_to_mean() {
    let build = Build::new();
    let members = "[workspace]\nmembers = ['app', 'lib-a']\ndefault-members = ['app']\nresolver = '3'\n";
    build.sandbox.write("Cargo.toml", members);
    let script = "cargo new -q --vcs none app && cargo new -q --vcs none --lib lib-a && printf '[features]\\nfast = []' >>app/Cargo.toml\n\
                  mkdir .cargo && echo \"build.target = '$(rustc --print host-tuple)'\" >.cargo/config.toml";
    build.shell(script).ok();
    for (flags, crates) in [
        ("-rplib-*", "lib_a"),
        ("--all", "app lib_a"),
        ("-Ffast", "app"),
        ("--workspace --exclude lib-a", "app"),
    ] {
        build.shell(&format!("set -f; cargo build {flags}; rm -rf traces")).ok();
        build.passlens(&format!("cargo -o traces --no-ir {flags}")).ok();
        let names =
            Vec::from_iter(build.traces().iter().map(|name| name[7..].split('-').next().unwrap().to_owned()));
        assert_eq!(names.join(" "), crates, "{flags}");
    }
    build.shell("ls target/*/debug/liblib_a.rlib").ok();
}

#[test]
fn cargo_passlens_gets_locations_from_the_probe_alone() {
    let build = Build::new().with("NUM_JOBS", "2");
    build.shell("cargo new -q --vcs none --lib k && echo '[workspace]' >>k/Cargo.toml && echo 'fn main() {}' >k/build.rs").ok();
    build.sandbox.write("k/src/lib.rs", "#[inline(never)]\npub fn at(a: &[u32], i: usize) -> u32 { a[i] }\n");
    let folder = std::path::Path::new(env!("CARGO_BIN_EXE_cargo-passlens")).parent().unwrap().display();
    // Without a display, it ends where it would open the window.
    let typed =
        build.shell(&format!("cd k && PATH={folder}:$PATH WAYLAND_DISPLAY= cargo passlens --release"));
    assert!(typed.stderr.contains("the recording is in"), "{typed:?}");
    let rows = build.passlens("functions k/target/passlens --function k::at --json").ok().json();
    assert_eq!((list(&rows["functions"]).len(), &rows["functions"][0]["checks"]), (1, &1.into()), "{rows}");
    assert_eq!(codes(&build.passlens("explain k/target/passlens --json").ok().json()), [""; 0]);
    assert!(build.passlens("why k/target/passlens lib.rs:2").ok().stdout.contains("check-remains"));
}

#[test]
fn rustc_says_whether_a_file_is_a_program() {
    let build = Build::new();
    for (text, kind) in [("/// `fn main() {}`\npub fn one() -> u8 { 1 }", "lib"), ("fn  main () {}", "bin")] {
        build.sandbox.write("x.rs", text);
        assert!(
            build.passlens("record x.rs -o t.json").ok().stdout.contains(&format!("--crate-type={kind}"))
        );
    }
}
