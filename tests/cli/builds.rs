//! `record` before a whole build. Each output is compared with that of the unwatched build.

mod fallbacks;
mod folders;
mod hosts;
mod large_hosts;
mod left_alone;
mod mlir_hosts;
mod other_programs;
mod rust;
mod threads;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::{Outcome, Sandbox, field, list, target_folder, tool};

const SOURCES: [(&str, &str); 2] = [
    ("a.c", "int twice(int);\nint main(int count, char **words) { return twice(count) - 2; }\n"),
    ("b.c", "int twice(int x) { return x + x; }\n"),
];

/// A sandbox whose commands write to `out/`.
struct Build {
    sandbox: Sandbox,
    environment: Vec<(&'static str, String)>,
    /// Files in `out/` whose paths hold one of these differ even between unwatched builds.
    unstable: &'static [&'static str],
}

impl Build {
    fn new() -> Self {
        let sandbox = Sandbox::new();
        SOURCES.iter().for_each(|(name, text)| sandbox.write(name, text));
        fs::create_dir(sandbox.path("out")).unwrap();
        let path = format!("/usr/lib/llvm-22/bin:{}", std::env::var("PATH").unwrap());
        Self { sandbox, environment: vec![("PATH", path)], unstable: &[] }
    }

    fn with(mut self, name: &'static str, value: &str) -> Self {
        self.environment.push((name, value.into()));
        self
    }

    fn run(&self, words: &[&str]) -> Outcome {
        let mut command = self.sandbox.command(words[0]);
        // The cargo that runs the tests is not to steer the one under test.
        for (name, _) in
            std::env::vars().filter(|(name, _)| name.starts_with("CARGO") && name != "CARGO_HOME")
        {
            command.env_remove(name);
        }
        command.env_remove("RUSTFLAGS");
        Outcome::of(command.envs(self.environment.iter().cloned()).args(&words[1..]))
    }

    /// `line` has passlens's arguments, separated by spaces.
    fn passlens(&self, line: &str) -> Outcome {
        self.run(&Vec::from_iter([env!("CARGO_BIN_EXE_passlens")].into_iter().chain(line.split_whitespace())))
    }

    fn shell(&self, script: &str) -> Outcome {
        self.run(&["sh", "-c", script])
    }

    /// Runs the command plainly and then watched, and checks that nothing tells the two apart.
    #[track_caller]
    fn record(&self, flags: &str, command: &str) -> Outcome {
        self.empty_outputs();
        let plain = self.run(&Vec::from_iter(command.split_whitespace()));
        let expected = self.outputs();
        assert!(!expected.is_empty(), "{plain:?}");
        self.empty_outputs();
        let watched = self.passlens(&format!("record {flags} -- {command}"));
        assert_eq!(
            (watched.status, &watched.stdout, &watched.stderr),
            (plain.status, &plain.stdout, &plain.stderr)
        );
        let got = self.outputs();
        assert_eq!(Vec::from_iter(got.keys()), Vec::from_iter(expected.keys()));
        let differing = Vec::from_iter(expected.keys().filter(|name| got[*name] != expected[*name]));
        assert!(differing.is_empty(), "{command} wrote other bytes to {differing:?}");
        watched
    }

    /// [`Self::record`] for a command that succeeds. Returns its one trace as JSON.
    #[track_caller]
    fn trace(&self, flags: &str, command: &str) -> Value {
        self.record(&format!("-o t.json {flags}"), command).ok();
        self.read("t.json")
    }

    fn read(&self, trace: &str) -> Value {
        self.passlens(&format!("export {trace} -o exported.json")).ok();
        serde_json::from_str(&self.sandbox.read("exported.json")).unwrap()
    }

    fn traces(&self) -> Vec<String> {
        let files = files_below(&self.sandbox.path("traces")).into_iter();
        files.map(|path| format!("traces/{}", path.file_name().unwrap().display())).collect()
    }

    fn empty_outputs(&self) {
        fs::remove_dir_all(self.sandbox.path("out")).unwrap();
        fs::create_dir(self.sandbox.path("out")).unwrap();
    }

    fn outputs(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        let is_stable =
            |path: &PathBuf| !self.unstable.iter().any(|part| path.to_str().unwrap().contains(part));
        let files = files_below(&self.sandbox.path("out")).into_iter().filter(is_stable);
        files.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
    }
}

fn files_below(folder: &Path) -> BTreeSet<PathBuf> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_below(&path) } else { [path].into() }).collect()
}

fn codes(trace: &Value) -> Vec<&str> {
    field(list(&trace["findings"]), "code")
}

fn phases(trace: &Value) -> Vec<&str> {
    field(list(&trace["runs"]), "phase")
}

/// How each of the trace's commands was recorded.
fn ways(trace: &Value) -> BTreeSet<&str> {
    list(&trace["commands"]).iter().filter_map(|command| command["work"]["way"].as_str()).collect()
}

fn has_sites(run: &Value) -> bool {
    list(&run["pipeline"]).iter().any(|node| node["kind"] == "site")
}

/// Returns how many C files it has.
fn add_lua(build: &Build) -> usize {
    let lua = target_folder().join("sources/lua");
    std::os::unix::fs::symlink(&lua, build.sandbox.path("lua")).unwrap();
    let main = "#include \"lua/lauxlib.h\"\nint main(void) {\n  lua_State *L = luaL_newstate();\n  \
                luaL_dostring(L, \"return 6 * 7\");\n  return lua_tointeger(L, -1);\n}\n";
    build.sandbox.write("main.c", main);
    files_below(&lua).iter().filter(|path| path.extension().unwrap() == "c").count() + 1
}

#[test]
fn lua_with_make_gives_a_trace_for_each_file() {
    let build = Build::new();
    let files = add_lua(&build);
    let rules = "VPATH = lua\nobjects = $(patsubst lua/%.c,out/%.o,$(wildcard lua/*.c)) out/main.o\n\
                 out/lua: $(objects)\n\tclang $^ -lm -o $@\nout/%.o: %.c\n\tclang -O2 -MD -c $< -o $@\n";
    build.sandbox.write("Makefile", rules);
    build.record("-o traces/", "make -s -j2").ok();
    build.shell("out/lua").exits(42);
    assert_eq!(build.traces().len(), files);
    let parser = build.read(build.traces().iter().find(|name| name.contains("lparser")).unwrap());
    assert_eq!((codes(&parser), ways(&parser)), (vec![], ["preload"].into()));
    assert!(has_sites(&parser["runs"][0]));

    let log = build.shell("clang -O2 -c lua/lparser.c -o /dev/null -Xclang -fdebug-pass-manager").ok().stderr;
    let steps = list(&parser["runs"][0]["steps"]).len();
    // LLVM announces these two managers as passes.
    let is_pass = |line: &&str| {
        line.contains("Running pass") && !line.contains("Devirt") && !line.contains("InlinerWrapper")
    };
    assert_eq!(steps, log.lines().filter(is_pass).count());
}

#[test]
fn lua_with_cmake_and_thin_lto_records_the_link_too() {
    let build = Build { unstable: &[".ninja_", "CMakeConfigureLog"], ..Build::new() };
    let files = add_lua(&build);
    let project = "cmake_minimum_required(VERSION 3.16)\nproject(lua C)\nfile(GLOB sources lua/*.c)\n\
                   add_executable(lua main.c ${sources})\ntarget_compile_options(lua PRIVATE -O1 -flto=thin)\n\
                   target_link_libraries(lua m -flto=thin -fuse-ld=lld)\n";
    build.sandbox.write("CMakeLists.txt", project);
    build.shell("cmake -B configured -G Ninja -DCMAKE_C_COMPILER=clang").ok();
    let script = "ninja -C configured -t clean >/dev/null\ncmake --build configured >/dev/null\n\
                  cp configured/lua $(find configured/CMakeFiles/lua.dir -name '*.o') out";
    build.sandbox.write("build.sh", script);
    build.record("-o traces/", "sh -e build.sh").ok();
    build.shell("out/lua").exits(42);
    assert_eq!(build.traces().len(), files + 1);
    let link = build.traces().into_iter().find(|name| name.starts_with("traces/lua-")).unwrap();
    let steps = build.passlens(&format!("steps {link} --pass inline --changed --json")).ok().json_lines();
    assert!(steps.len() > 30 && field(&steps, "phase").iter().all(|phase| *phase == "link"));
}

#[test]
fn a_failing_build_keeps_its_status_and_messages_and_what_compiled() {
    let build = Build::new();
    build.sandbox.write("build.sh", "clang -O2 -c b.c -o out/b.o\necho said\nclang -c missing.c || exit 7");
    build.record("-o t.json", "sh build.sh").exits(7);
    let trace = build.read("t.json");
    assert_eq!((&trace["status"], phases(&trace)), (&json!("failed"), vec!["compile"]));
}

#[test]
fn a_terminal_shows_each_compile_and_a_summary() {
    let build = Build::new();
    build.sandbox.write("build.sh", "clang -O2 -c a.c && clang -O2 -c b.c");
    let line = format!("{} record -o traces/ -- sh build.sh", env!("CARGO_BIN_EXE_passlens"));
    let shown = build.run(&["script", "-qec", &line, "/dev/null"]).ok().stdout;
    assert!(["a.c", "b.c", "in 2 traces"].iter().all(|part| shown.contains(part)), "{shown}");
}

#[test]
fn a_build_that_compiles_nothing_says_so() {
    let outcome = Build::new().passlens("record -o traces/ --json -- true").ok();
    assert_eq!(codes(&outcome.json()), ["command-not-recorded"]);
    assert!(
        ["clean it first", "passlens import"].iter().all(|words| outcome.stderr.contains(words)),
        "{}",
        outcome.stderr
    );
}

#[test]
fn one_build_may_use_several_llvms() {
    let build = Build::new();
    let compile = |llvm: &str| format!("{} -O2 -c b.c -o out/{llvm}.o\n", tool(llvm, "clang"));
    build.sandbox.write("build.sh", ["14", "19", "22"].map(compile).concat());
    build.record("-o traces/", "sh -e build.sh").ok();
    for (name, llvm) in build.traces().iter().zip(["14.", "19.", "22."]) {
        let trace = build.read(name);
        assert!(trace["llvm"]["version"].as_str().unwrap().starts_with(llvm) && has_sites(&trace["runs"][0]));
    }
    assert_eq!(build.traces().len(), 3);
}

#[test]
fn locations_change_no_output_of_a_command_or_a_build() {
    let build = Build::new();
    let has_line = |runs: &str, place: &str| {
        build.passlens(&format!("why {runs} {place} --json")).ok().json()["instructions"].as_u64() > Some(0)
    };
    for flags in ["-c b.c -MD", "-S -emit-llvm b.c", "-flto=thin -fuse-ld=lld a.c b.c"] {
        build.record("-o t.passlens --locations", &format!("clang -O2 {flags} -o out/b")).ok();
        assert!(has_line("t.passlens", "b.c:1"), "{flags}");
    }
    build.sandbox.write(
        "build.sh",
        "clang -O2 -flto -c a.c -o out/a.o\nclang -O2 -c b.c -o out/b.o -Wall -Wconversion",
    );
    build.record("-o traces/ --locations", "sh -e build.sh").ok();
    assert!(has_line("traces", "a.c:2") && has_line("traces", "b.c:1"));
}
