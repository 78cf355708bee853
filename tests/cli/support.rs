//! What the command-line tests share. A missing toolchain is a failure.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// The versions that every behaviour is tested on.
pub const LLVMS: [&str; 3] = ["22", "19", "14"];

/// Where `./dev` installs that version.
pub fn prefix(llvm: &str) -> String {
    match llvm {
        "17" | "18" | "20" | "21" => format!("{}/llvm/{llvm}", target_folder().display()),
        _ => format!("/usr/lib/llvm-{llvm}"),
    }
}

pub fn target_folder() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap()
}

/// All tests share it, so that each probe is built once.
pub fn cache_home() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")
}

pub fn tool(llvm: &str, name: &str) -> String {
    let path = format!("{}/bin/{name}", prefix(llvm));
    assert!(Path::new(&path).exists(), "{path} is missing; ./dev test or ./dev test-llvms installs it");
    path
}

pub fn source_path(relative: &str) -> String {
    format!("{}/{relative}", env!("CARGO_MANIFEST_DIR"))
}

/// The JSON form of a trace in `tests/fixtures`.
pub fn fixture(name: &str) -> Value {
    serde_json::from_slice(&fs::read(source_path(&format!("tests/fixtures/{name}.json"))).unwrap()).unwrap()
}

/// The limit leaves time for a first build of the probe.
#[track_caller]
pub fn wait_until(condition: impl Fn() -> bool) {
    let came_true = (0..12_000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(25));
        condition()
    });
    assert!(came_true);
}

/// A folder of its own for one test. It starts with the example module, `loops.ll`.
pub struct Sandbox {
    folder: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self { folder: tempfile::tempdir().unwrap() };
        fs::copy(source_path("assets/examples/loops.ll"), sandbox.path("loops.ll")).unwrap();
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs in the sandbox, and sees neither the user's configuration nor their cache.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).env("XDG_CONFIG_HOME", self.path("config"));
        command.env("XDG_CONFIG_DIRS", self.path("system")).env("XDG_CACHE_HOME", cache_home());
        command.env_remove("PASSLENS_AUTOLOAD").env_remove("PASSLENS_LLVM_PATH").env_remove("DISPLAY");
        // Those of the cargo that runs the tests.
        command.env_remove("RUSTC_WORKSPACE_WRAPPER").env_remove("CLIPPY_ARGS");
        command
    }

    pub fn passlens_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_passlens"));
        command.args(arguments);
        command
    }

    pub fn passlens(&self, arguments: &[&str]) -> Outcome {
        Outcome::of(&mut self.passlens_command(arguments))
    }

    /// The command lines of the processes that run in the sandbox.
    pub fn processes(&self) -> Vec<String> {
        let folder = self.folder.path().canonicalize().unwrap();
        let all = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path());
        let here = all.filter(|process| process.join("cwd").read_link().is_ok_and(|cwd| cwd == folder));
        here.filter_map(|process| fs::read_to_string(process.join("cmdline")).ok()).collect()
    }

    /// Runs one of LLVM's own tools.
    pub fn llvm(&self, llvm: &str, name: &str, arguments: &[&str]) -> Outcome {
        Outcome::of(self.command(&tool(llvm, name)).args(arguments))
    }
}

#[derive(Debug)]
pub struct Outcome {
    pub command: String,
    /// `None` if a signal ended it.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            command: format!("{command:?}"),
            status: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, Some(status), "{}\n{}\n{}", self.command, self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Checks that the job was refused, with each of `words` in the reason.
    #[track_caller]
    pub fn refuses(self, words: &[&str]) {
        let outcome = self.exits(2);
        for word in words {
            assert!(outcome.stderr.contains(word), "no {word:?} in: {}\n{}", outcome.stderr, outcome.command);
        }
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    #[track_caller]
    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// Builds `assets/plugins/NAME.cpp`, or else `tests/plugins/NAME.cpp`, once. Returns the library.
pub fn plugin(llvm: &str, name: &str) -> String {
    plugin_with(llvm, name, &[])
}

pub fn plugin_with(llvm: &str, name: &str, flags: &[&str]) -> String {
    let candidates = ["assets", "tests"].map(|folder| source_path(&format!("{folder}/plugins/{name}.cpp")));
    let source = candidates.iter().find(|path| Path::new(path).exists()).expect("no such plugin");
    let mut flags = [&["-shared"], flags].concat();
    // Reading LLVM's headers is most of a plugin's build.
    let precompiled;
    if flags.len() == 1 && fs::read_to_string(source).unwrap().contains("example.h") {
        precompiled = compile_once(llvm, &source_path("assets/plugins/example.h"), &[], "example.h.gch");
        flags.extend(["-include", precompiled.trim_end_matches(".gch")]);
    }
    compile_once(llvm, source, &flags, &format!("{name}.so"))
}

/// Returns the path of `output`, which all tests share.
fn compile_once(llvm: &str, source: &str, flags: &[&str], output: &str) -> String {
    let llvm_flags =
        Outcome::of(Command::new(tool(llvm, "llvm-config")).args(["--cxxflags", "--version"])).ok().stdout;
    let header = fs::read(source_path("assets/plugins/example.h")).unwrap();
    let recipe =
        [fs::read(source).unwrap(), header, llvm_flags.clone().into(), flags.concat().into()].concat();
    let key = xxhash_rust::xxh3::xxh3_64(&recipe);
    let folder = format!("{}/plugins/{llvm}-{key:016x}", env!("CARGO_TARGET_TMPDIR"));
    fs::create_dir_all(&folder).unwrap();
    let lock = File::open(&folder).unwrap();
    lock.lock().unwrap();
    let output = format!("{folder}/{output}");
    if !Path::new(&output).exists() {
        let draft = format!("{folder}/draft");
        let llvm_flags = llvm_flags.split_whitespace().filter(|flag| flag.starts_with('-'));
        let mut compiler = Command::new("c++");
        compiler.args(llvm_flags.map(|flag| flag.replacen("-I/", "-isystem/", 1)));
        compiler.args(["-std=c++17", "-fPIC", "-Wall", "-Wextra", "-Werror"]);
        compiler.args(["-I", &source_path("assets/plugins"), source, "-o", &draft]);
        Outcome::of(compiler.args(flags)).ok();
        fs::rename(draft, &output).unwrap();
    }
    output
}

/// Writes Lua's parser, as this LLVM's clang hands it to the optimiser, to `lparser.ll`.
pub fn lua_parser(sandbox: &Sandbox, llvm: &str) {
    let source = target_folder().join("sources/lua/lparser.c");
    assert!(source.exists(), "{} is missing; ./dev sources downloads it", source.display());
    let flags = ["-O2", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", source.to_str().unwrap()];
    sandbox.llvm(llvm, "clang", &flags).ok();
}

/// The text of each value's field.
pub fn field<'a>(values: impl IntoIterator<Item = &'a Value>, name: &str) -> Vec<&'a str> {
    values.into_iter().map(|value| value[name].as_str().unwrap()).collect()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("not a list: {value}"))
}

/// Writes `a.ll`, whose `scale` calls `twice`, and `b.ll`, which defines it: riscv32, with these
/// `target-abi` flags. Every supported LLVM reads them.
pub fn riscv_pair(sandbox: &Sandbox, abis: [&str; 2]) {
    let bodies = [
        "declare float @twice(float)\ndefine float @scale(float %x) #0 {\n  %y = call float @twice(float %x)\n  ret float %y\n}",
        "define float @twice(float %x) #0 {\n  %y = fadd float %x, %x\n  ret float %y\n}",
    ];
    for ((name, body), abi) in ["a.ll", "b.ll"].into_iter().zip(bodies).zip(abis) {
        let header = "target datalayout = \"e-m:e-p:32:32-i64:64-n32-S128\"\ntarget triple = \"riscv32\"";
        let flags = format!("!llvm.module.flags = !{{!0}}\n!0 = !{{i32 1, !\"target-abi\", !\"{abi}\"}}");
        sandbox.write(
            name,
            format!("{header}\n{body}\nattributes #0 = {{ \"target-features\"=\"+f\" }}\n{flags}\n"),
        );
    }
}
