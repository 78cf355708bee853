//! Works out which programs a command will run, and how to put the probe into them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::host::HostCommand;
use super::probing::needs_library;
use super::rustc::Crate;
use super::words::{self, Words};
use super::{link_inputs, tool};
use crate::base::job::Job;
use crate::base::text;
use crate::llvm::plugin::is_same_file;
use crate::llvm::preload::{Call, ProcessFacts};
use crate::llvm::toolchain::build::on_path;
use crate::llvm::toolchain::invocation::Invocation;
use crate::model::recipe::BuildCommand;
use crate::record::embed::is_named_as_source;
use crate::record::file_kind::FileKind;

const DRIVER_LIMIT: Duration = Duration::from_secs(120);
const OTHER_LINKERS: [&str; 5] = ["ld", "ld.bfd", "ld.gold", "ld.mold", "mold"];
/// They take a compiler's command as their arguments.
const LAUNCHERS: [&str; 4] = ["ccache", "sccache", "distcc", "icecc"];

#[derive(Clone)]
pub struct Plan {
    pub command: BuildCommand,
    /// The user's arguments, with response files read.
    pub words: Words,
    /// Whether clang's driver starts the hosts.
    pub has_driver: bool,
    /// One for each source file, or the one opt.
    pub compiles: Vec<HostCommand>,
    pub link: Option<HostCommand>,
    /// The name of a linker that runs LTO itself, and whose options passlens does not read.
    pub foreign_linker: Option<String>,
    pub of_crate: Option<Crate>,
    /// Whether its one compile has only the words that name its files, since clang has yet to tell the others.
    pub is_guessed: bool,
}

impl Plan {
    /// `None` for a program whose arguments passlens does not read. An error completes "Nothing was recorded: ".
    pub fn of(command: &BuildCommand, job: &Job) -> Result<Option<Self>> {
        ensure!(command.directory.is_dir(), "there is no folder {}", command.directory.display());
        let program = command.arguments.first().context("the command is empty")?;
        let path =
            locate(program, &command.directory).with_context(|| format!("there is no program {program}"))?;
        Self::of_program(command, path, &[], job)
    }

    /// For `clang -c FILE -o OBJECT`, without the start of clang that asking its driver costs.
    pub fn guess(command: &BuildCommand) -> Option<Self> {
        let named = Path::new(command.arguments.first()?);
        let program = locate(&command.arguments[0], &command.directory)?;
        let is_clang = [named, &program].iter().all(|path| ["clang", "clang++"].contains(&family(path)));
        let mut plan = is_clang.then(|| Self::new(command).ok())?.filter(|it| it.words.has("c"))?;
        let others = plan.words.without("o");
        let source = others.iter().filter(|word| is_named_as_source(word)).exactly_one().ok()?;
        let words =
            Words(["-cc1", "-emit-obj", "-o", plan.words.value("o")?, source].map(String::from).into());
        plan.compiles.push(HostCommand { tool: &tool::CLANG, program, words });
        Some(Self { has_driver: true, is_guessed: true, ..plan })
    }

    /// In the place of a guess.
    pub fn asked(&self, job: &Job) -> Result<Self> {
        Self::of(&self.command, job)?.context("the compiler is gone")
    }

    /// For a process that has asked for the probe, and so is a host whatever it is called.
    pub fn of_process(process: &ProcessFacts, call: Call, job: &Job) -> Result<Self> {
        let (mut command, program) = (process.command.clone(), &process.program);
        // The name that it was called by can matter, but its PATH is not passlens's.
        let named = which::which_in(&command.arguments[0], process.variable("PATH"), &command.directory).ok();
        let named = named.filter(|named| is_same_file(named, program)).unwrap_or(program.clone());
        let found = locate(&command.arguments[0], &command.directory);
        if found.is_none_or(|found| !is_same_file(&found, program)) {
            command.arguments[0] = named.to_string_lossy().into();
        }
        // Options that passlens does not read only mean that the probe has to find the pipeline by itself.
        let known = Self::of_program(&command, program.clone(), &process.job, job).ok().flatten();
        if let Some(plan) = known.filter(|plan| plan.hosts().next().is_some()) {
            return Ok(plan);
        }
        let tool = match (call, family(program)) {
            (Call::Link, "lld") => &tool::LLD,
            (Call::Link, _) => &tool::OTHER_LINKER,
            _ if is_rustc(program) => &tool::RUSTC,
            (_, "llc") => &tool::LLC,
            (_, "flang") => &tool::FLANG,
            (_, "mlir-opt") => &tool::MLIR_OPT,
            _ => &tool::OTHER,
        };
        let mut plan = Self::new(&command)?;
        let host = HostCommand { tool, program: program.clone(), words: plan.words.clone() };
        plan.of_crate = Crate::of(&host, process);
        match call {
            Call::Link => plan.link = Some(host),
            _ => plan.compiles.push(host),
        }
        Ok(plan)
    }

    /// `None` unless it is flang, mlir-opt or rustc. It may be rustup's, which stands for rustc.
    pub fn of_other_compiler(command: &BuildCommand) -> Result<Option<Self>> {
        let (mut plan, program) = (Self::new(command)?, PathBuf::from(&command.arguments[0]));
        let named = [&tool::FLANG, &tool::MLIR_OPT].into_iter().find(|tool| family(&program) == tool.name);
        let tool = named.or(is_rustc(&program).then_some(&tool::RUSTC));
        plan.compiles.extend(tool.map(|tool| HostCommand { tool, program, words: plan.words.clone() }));
        Ok(tool.map(|_| plan))
    }

    pub fn is_of_rustc(&self) -> bool {
        self.hosts().any(|host| host.tool.role == tool::Role::Rustc)
    }

    fn new(command: &BuildCommand) -> Result<Self> {
        Ok(Self {
            words: Words::expand(&command.arguments[1..], &command.directory)?,
            command: command.clone(),
            has_driver: false,
            compiles: Vec::new(),
            link: None,
            foreign_linker: None,
            of_crate: None,
            is_guessed: false,
        })
    }

    /// `own_job` is the one that a driver runs in its own process, which it does only if there is no other.
    fn of_program(
        command: &BuildCommand,
        path: PathBuf,
        own_job: &[String],
        job: &Job,
    ) -> Result<Option<Self>> {
        let program = &command.arguments[0];
        // Another program's `@FILE` need not be a response file.
        let hides_mlir = family(&path) == tool::MLIR_OPT.name && !needs_library(&path, "libMLIR");
        if !hides_mlir
            && !["clang", "clang++", "opt", "llvm-lto2", "lld", "ld.lld", "zig"].contains(&family(&path))
            || family(Path::new(program)) == "clang-cl"
        {
            return Ok(None);
        }
        let mut plan = Self::new(command)?;
        let host = |tool| HostCommand { tool, program: path.clone(), words: plan.words.clone() };
        let first = plan.words.0.first().cloned();
        match (family(&path), first.as_deref()) {
            ("clang" | "clang++", Some("-cc1")) => plan.compiles.push(host(&tool::CLANG)),
            ("clang" | "clang++", _) if own_job.first().is_some_and(|word| word == "-cc1") => {
                plan.compiles.push(HostCommand { words: Words(own_job.into()), ..host(&tool::CLANG) });
                plan.has_driver = true;
            }
            ("clang" | "clang++", _) => plan.ask_driver(job)?,
            ("opt", _) => plan.compiles.push(host(&tool::OPT)),
            ("mlir-opt", _) => plan.compiles.push(host(&tool::MLIR_OPT)),
            ("llvm-lto2", Some("run")) => plan.link = Some(host(&tool::LLVM_LTO2)),
            ("llvm-lto2", _) => {}
            ("zig", Some("cc" | "c++"))
                if plan.words.iter().any(is_named_as_source) && !plan.words.has("E") =>
            {
                plan.compiles.push(host(&tool::ZIG))
            }
            ("zig", _) => super::hidden::check_zig(&plan.words)?,
            _ if is_lld(program, &path, &plan.words) => plan.link = Some(host(&tool::LLD)),
            _ => return Ok(None),
        }
        plan.compiles.retain(HostCommand::runs_passes);
        ensure!(
            !plan.hosts().any(HostCommand::uses_legacy_manager),
            "it uses the legacy pass manager, which passlens records only as `passlens record FILE --load LIBRARY`"
        );
        if ["version", "help", "###"].iter().any(|name| plan.words.has(name)) {
            (plan.compiles, plan.link) = Default::default();
        }
        Ok(Some(plan))
    }

    /// The driver knows best what its options, its configuration files and the environment come to.
    fn ask_driver(&mut self, job: &Job) -> Result<()> {
        self.has_driver = true;
        let mut asking = self.invocation();
        asking.arguments.insert(1, "-###".into());
        // Even so, the driver removes its own side files.
        for option in self.driver_file_options() {
            insert_option(&mut asking, [option.into(), String::new()]);
        }
        let answer = asking.run(DRIVER_LIMIT, job)?.whole_messages()?;
        // The jobs follow the driver's version and warnings, each on a line that starts with a quoted path.
        let jobs = words::lines(answer.find("\n \"").map_or("", |start| &answer[start..]));
        for (program, arguments) in jobs.iter().filter_map(|job| job.split_first()) {
            let Some(path) = locate(program, &self.command.directory) else { continue };
            let words = Words::expand(arguments, &self.command.directory)?;
            if words.iter().next() == Some("-cc1") {
                self.compiles.push(HostCommand { tool: &tool::CLANG, program: path, words });
            } else if is_lld(program, &path, &words) {
                self.link = Some(HostCommand { tool: &tool::LLD, program: path, words });
            } else if OTHER_LINKERS.contains(&family(Path::new(program))) {
                self.link = Some(HostCommand { tool: &tool::OTHER_LINKER, program: path, words });
            } else if family(&path) == "lld" {
                self.foreign_linker =
                    Path::new(program).file_name().map(|name| name.to_string_lossy().into());
            }
        }
        Ok(())
    }

    pub fn hosts(&self) -> impl Iterator<Item = &HostCommand> {
        self.compiles.iter().chain(&self.link)
    }

    /// `Compiling a.c`, or `Linking main`.
    pub fn purpose(&self) -> String {
        let sources: Vec<&str> = self.compiles.iter().filter_map(HostCommand::input).collect();
        match (&self.link, &sources[..]) {
            _ if let Some(it) = &self.of_crate => format!("Compiling {}", it.title),
            (Some(_), []) => format!("Linking {}", self.output().unwrap_or("a.out")),
            (Some(_), _) => format!("Compiling and linking {}", self.output().unwrap_or("a.out")),
            (None, []) => {
                let program = self.compiles.first().map(HostCommand::name).unwrap_or_default();
                format!("{} with {program}", if program == "opt" { "Optimising" } else { "Compiling" })
            }
            (None, _) => format!("Compiling {}", text::list_some(&sources, 3)),
        }
    }

    /// The command as the user gave it.
    pub fn invocation(&self) -> Invocation {
        let (program, arguments) = (&self.command.arguments[0], &self.command.arguments[1..]);
        Invocation::new(program).args(arguments).in_folder(&self.command.directory)
    }

    /// `command` with one more argument for `host`, after all of the user's.
    pub fn handing(&self, mut command: Invocation, host: &HostCommand, argument: String) -> Invocation {
        let mut added = vec![argument];
        if self.has_driver {
            // The driver may give a job none of its arguments for that kind of tool, as with HIP's link.
            let around = [
                "--start-no-unused-arguments",
                host.tool.driver_flag,
                &added[0],
                "--end-no-unused-arguments",
            ];
            added = around.map(String::from).into();
        }
        insert_option(&mut command, added);
        command
    }

    /// Such a command is recorded in a rehearsal, and then run as it is.
    pub fn records_its_arguments(&self) -> bool {
        self.writes_database_entry()
            || self.words.has("gen-cdb-fragment-path")
            || self.hosts().any(HostCommand::records_its_arguments)
    }

    /// The options with which the command has the driver itself write a file. It heeds the last of each.
    pub fn driver_file_options(&self) -> impl Iterator<Item = &'static str> {
        let diagnostics = self.words.has("serialize-diagnostics").then_some("--serialize-diagnostics");
        self.writes_database_entry().then_some("-MJ").into_iter().chain(diagnostics)
    }

    fn writes_database_entry(&self) -> bool {
        self.words.suffix(&["MJ"]).is_some()
    }

    /// The file that it makes, or the last of them.
    pub fn output(&self) -> Option<&str> {
        let [linked, compiled] = [self.link.as_ref(), self.compiles.last()].map(|host| host?.words.output());
        // With -c, the only link is that of a device's code.
        let linked = linked.filter(|_| !(self.has_driver && self.words.has("c")));
        let named = linked.or(self.words.value("o")).or(compiled);
        named.filter(|name| !["-", "/dev/null"].contains(name))
    }

    pub fn may_have_lto(&self) -> bool {
        let has_bitcode =
            |link| !link_inputs::named(link, &self.command.directory, FileKind::Bitcode).is_empty();
        self.link.as_ref().is_some_and(has_bitcode) || self.asks_for_lto()
    }

    /// Whether the last of the driver's flags for LTO turns it on.
    pub fn asks_for_lto(&self) -> bool {
        let mut flags = self.words.iter().map(|word| word.split('=').next().unwrap_or(word));
        flags.rfind(|flag| ["-flto", "-fno-lto"].contains(flag)) == Some("-flto")
    }

    /// The pass plugins that the user gave the compiler, even if this command only links.
    pub fn compiler_plugins(&self) -> Vec<&str> {
        match self.compiles.first() {
            Some(compile) => compile.plugins(),
            None => self.words.values("fpass-plugin"),
        }
    }
}

/// All after `--` would be taken for files, and that may stand in a response file.
pub fn insert_option(command: &mut Invocation, words: impl IntoIterator<Item = String>) {
    let folder = command.folder.clone().unwrap_or_default();
    let ends_options = |word: &String| {
        Words::expand(std::slice::from_ref(word), &folder)
            .is_ok_and(|words| words.iter().any(|word| word == "--"))
    };
    let end = command.arguments.iter().position(ends_options).unwrap_or(command.arguments.len());
    command.arguments.splice(end..end, words);
}

/// As cargo's wrapper, clippy-driver compiles in rustc's place.
pub fn is_rustc(program: &Path) -> bool {
    ["rustc", "clippy-driver"].contains(&family(program))
}

pub fn is_clang_driver(process: &ProcessFacts) -> bool {
    ["clang", "clang++"].contains(&family(&process.program))
        && process.command.arguments.get(1).is_some_and(|word| word != "-cc1")
}

/// The compiler's own command, if ccache or its like stands before it, or in its place on PATH.
pub fn without_launcher(command: &BuildCommand) -> BuildCommand {
    let is_launcher = |program: &Path| LAUNCHERS.contains(&family(program));
    let mut arguments: Vec<String> =
        command.arguments.iter().skip_while(|word| is_launcher(Path::new(word))).cloned().collect();
    if let Some(program) = arguments
        .first_mut()
        .filter(|it| locate(it, &command.directory).is_some_and(|path| is_launcher(&path)))
    {
        let mut namesakes = which::which_all(Path::new(program).file_name().unwrap_or_default().to_owned())
            .into_iter()
            .flatten();
        let real = namesakes.find(|path| path.canonicalize().is_ok_and(|path| !is_launcher(&path)));
        *program = real.map_or(program.clone(), |path| path.to_string_lossy().into());
    }
    BuildCommand { arguments, directory: command.directory.clone() }
}

pub fn compiles_through_sccache(command: &BuildCommand) -> bool {
    let [program, first, ..] = &command.arguments[..] else { return false };
    let is_sccache = |path: &Path| path.ends_with("sccache");
    let is_own_option = is_sccache(Path::new(program)) && first.starts_with('-');
    !is_own_option && locate(program, &command.directory).is_some_and(|path| is_sccache(&path))
}

fn locate(program: &str, directory: &Path) -> Option<PathBuf> {
    let path = if program.contains('/') { directory.join(program) } else { on_path(program)?.into() };
    path.canonicalize().ok()
}

/// `clang++` of `/usr/bin/aarch64-linux-gnu-clang++-22`.
pub fn family(program: &Path) -> &str {
    let name = program.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let name = name
        .rsplit_once('-')
        .filter(|(_, end)| end.starts_with(|c: char| c.is_ascii_digit()))
        .map_or(name, |(start, _)| start);
    // Each compiler that is built on MLIR has such a tool.
    if name.ends_with("-opt") && !name.ends_with("llvm-opt") {
        return tool::MLIR_OPT.name;
    }
    let is_whole =
        ["clang-cl", "llvm-lto2", "wasm-ld", "clippy-driver"].into_iter().find(|whole| name.ends_with(whole));
    is_whole.unwrap_or_else(|| name.rsplit('-').next().unwrap_or(name))
}

/// lld is one program, and the name that it is called by makes it the ELF linker, unless -m asks for MinGW's.
fn is_lld(named: &str, path: &Path, words: &Words) -> bool {
    let is_mingw = words.value("m").is_some_and(|target| target.ends_with("pe") || target.ends_with("pep"));
    !is_mingw
        && ["lld", "ld.lld"].contains(&family(path))
        && (["ld", "ld.lld"].contains(&family(Path::new(named))) || words.value("flavor") == Some("gnu"))
}
