//! Works out which programs a command will run, and how to put the probe into them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};

use super::host::HostCommand;
use super::tool;
use super::words::{self, Words};
use crate::base::job::Job;
use crate::base::text;
use crate::llvm::toolchain::build::on_path;
use crate::llvm::toolchain::invocation::Invocation;
use crate::model::recipe::BuildCommand;

const DRIVER_LIMIT: Duration = Duration::from_secs(120);
const OTHER_LINKERS: [&str; 5] = ["ld", "ld.bfd", "ld.gold", "ld.mold", "mold"];
/// The options with which a compiler or a linker writes a file beside its output.
const SIDE_FILES: [&str; 4] = ["dependency-file", "serialize-diagnostic-file", "Map", "reproduce"];
/// The name of a rehearsal's output in its folder.
pub const REHEARSAL_OUTPUT: &str = "output";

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
}

impl Plan {
    /// An error completes "Nothing was recorded: ".
    pub fn of(command: &BuildCommand, job: &Job) -> Result<Self> {
        let (program, arguments) = command.arguments.split_first().context("the command is empty")?;
        let words = Words::expand(arguments, &command.directory)?;
        let path =
            locate(program, &command.directory).with_context(|| format!("there is no program {program}"))?;
        let mut plan = Self {
            command: command.clone(),
            words,
            has_driver: false,
            compiles: Vec::new(),
            link: None,
            foreign_linker: None,
        };
        let host = |tool| HostCommand { tool, program: path.clone(), words: plan.words.clone() };
        match (family(&path), family(Path::new(program))) {
            ("clang", "clang-cl") => bail!("passlens does not read clang-cl's options"),
            ("clang" | "clang++", _) if plan.words.iter().next() == Some("-cc1") => {
                plan.compiles.push(host(&tool::CLANG));
            }
            ("clang" | "clang++", _) => plan.ask_driver(job)?,
            ("opt", _) => plan.compiles.push(host(&tool::OPT)),
            ("llvm-lto2", _) if plan.words.iter().next() == Some("run") => {
                plan.link = Some(host(&tool::LLVM_LTO2))
            }
            ("llvm-lto2", _) => {}
            _ if is_lld(program, &path, &plan.words) => plan.link = Some(host(&tool::LLD)),
            _ => bail!("{program} is none of clang, clang++, ld.lld, opt and llvm-lto2"),
        }
        plan.compiles.retain(HostCommand::runs_passes);
        ensure!(
            !plan.hosts().any(HostCommand::uses_legacy_manager),
            "it uses the legacy pass manager, which passlens records only as `passlens record FILE --load LIBRARY`"
        );
        if ["version", "help", "###"].iter().any(|name| plan.words.has(name)) {
            (plan.compiles, plan.link) = Default::default();
        }
        Ok(plan)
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
            (Some(_), []) => format!("Linking {}", self.output().unwrap_or("a.out")),
            (Some(_), _) => format!("Compiling and linking {}", self.output().unwrap_or("a.out")),
            (None, []) => "Optimising with opt".into(),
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
        let added = self.has_driver.then(|| host.tool.driver_flag.to_owned()).into_iter().chain([argument]);
        insert_option(&mut command, added);
        command
    }

    /// The command with its results sent into `folder`, so that the user's build stays as it is.
    pub fn rehearsal(&self, folder: &Path) -> Result<Invocation> {
        ensure!(
            self.link.is_some() || self.compiles.len() <= 1,
            "it writes several objects; give one source file at a time"
        );
        let file = |name: &str| folder.join(name).to_string_lossy().into_owned();
        let dropped = ["o", "output", "cache-dir"].into_iter();
        let words = dropped.fold(self.words.clone(), |words, name| words.without(name));
        let mut command =
            Invocation { arguments: vec![self.command.arguments[0].clone()], ..self.invocation() };
        command = command.args(words.0);
        insert_option(&mut command, ["-o".into(), file(REHEARSAL_OUTPUT)]);
        for option in self.driver_file_options() {
            insert_option(&mut command, [option.into(), file(option)]);
        }
        // However the user spelled an option for a side file, the host has it, and heeds the last one.
        for host in self.hosts() {
            for name in SIDE_FILES.into_iter().filter(|name| host.words.has(name)) {
                command = self.handing(command, host, format!("{}{name}", host.tool.dashes));
                command = self.handing(command, host, file(name));
            }
        }
        command.within_limits(&folder.join("arguments"))
    }

    /// Such a command is recorded in a rehearsal, and then run as it is.
    pub fn records_its_arguments(&self) -> bool {
        self.writes_database_entry() || self.hosts().any(HostCommand::records_its_arguments)
    }

    /// The options with which the command has the driver itself write a file. It heeds the last of each.
    fn driver_file_options(&self) -> impl Iterator<Item = &'static str> {
        let diagnostics = self.words.has("serialize-diagnostics").then_some("--serialize-diagnostics");
        self.writes_database_entry().then_some("-MJ").into_iter().chain(diagnostics)
    }

    fn writes_database_entry(&self) -> bool {
        self.words.suffix(&["MJ"]).is_some()
    }

    /// The file that it makes, or the first of them.
    pub fn output(&self) -> Option<&str> {
        let [linked, compiled] = [self.link.as_ref(), self.compiles.first()].map(|host| host?.words.output());
        let named = linked.or(self.words.value("o")).or(compiled);
        named.filter(|name| !["-", "/dev/null"].contains(name))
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

/// All after `--` would be taken for files.
fn insert_option(command: &mut Invocation, words: impl IntoIterator<Item = String>) {
    let end = command.arguments.iter().position(|word| word == "--").unwrap_or(command.arguments.len());
    command.arguments.splice(end..end, words);
}

fn locate(program: &str, directory: &Path) -> Option<PathBuf> {
    let path = if program.contains('/') { directory.join(program) } else { on_path(program)?.into() };
    path.canonicalize().ok()
}

/// `clang++` of `/usr/bin/aarch64-linux-gnu-clang++-22`.
fn family(program: &Path) -> &str {
    let name = program.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let name = name
        .rsplit_once('-')
        .filter(|(_, end)| end.starts_with(|c: char| c.is_ascii_digit()))
        .map_or(name, |(start, _)| start);
    let is_whole =
        ["clang-cl", "llvm-lto2", "wasm-ld", "mlir-opt"].into_iter().find(|whole| name.ends_with(whole));
    is_whole.unwrap_or_else(|| name.rsplit('-').next().unwrap_or(name))
}

/// lld is one program, and the name that it is called by makes it the ELF linker, unless -m asks for MinGW's.
fn is_lld(named: &str, path: &Path, words: &Words) -> bool {
    let is_mingw = words.value("m").is_some_and(|target| target.ends_with("pe") || target.ends_with("pep"));
    !is_mingw
        && ["lld", "ld.lld"].contains(&family(path))
        && (["ld", "ld.lld"].contains(&family(Path::new(named))) || words.value("flavor") == Some("gnu"))
}
