//! The command line. Each command has a file, with its `Args` and its `run`.

mod ask;
mod bisect;
mod blame;
mod build;
mod cargo;
mod cfg;
mod check;
mod compare;
mod completions;
mod debug;
#[cfg(feature = "gui")]
mod desktop;
mod diagnostics;
mod dialects;
mod elf;
mod explain;
mod export;
mod extract;
mod fill;
mod find;
mod functions;
mod help;
mod history;
mod hot;
mod import;
mod lsp;
mod matrix;
mod output;
mod phases;
mod pipeline;
mod place;
mod plugin;
mod profile;
mod progress;
mod project;
mod recipe_flags;
mod record;
mod reduce;
mod remarks;
#[cfg(feature = "gui")]
mod render;
mod report;
mod resume;
mod rewrites;
mod show;
mod source;
mod spelling;
mod steps;
#[cfg(feature = "gui")]
mod time_frames;
mod toolchains;
mod why;
mod window;
mod wrap;

use std::io::ErrorKind;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::base::signals;
use crate::experiment;
use crate::llvm::plugin::child;
use crate::llvm::toolchain::process::Ending;
use crate::model::file;
use crate::record::samples::perf_file;
use output::{Terminal, Verdict};

/// Shows what a real LLVM does: the pass pipeline, its plugins, every step, and the ELF headers
/// that come out.
#[derive(Parser)]
#[cfg_attr(feature = "gui", doc = "With no command, opens the window.")]
#[command(name = "passlens", version, args_conflicts_with_subcommands = true, args_override_self = true)]
#[command(
    after_help = "`passlens COMMAND --help` tells more. The window also takes the recipe's flags, which `record --help` lists.\n\n\
        Exit status: 0 done; 1 done, with an error among the findings; 2 the job could not be done. \
        `record -- COMMAND` exits as COMMAND did."
)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    window: window::Args,
}

#[derive(Subcommand)]
enum Command {
    /// List the LLVMs found, and what each lacks
    Toolchains(toolchains::Args),
    /// Show the assembled pipeline, with its extension-point sites and the origin of each pass
    Pipeline(pipeline::Args),
    /// Show which pipelines and levels reach each extension point, and what is added there
    Matrix(matrix::Args),
    /// Try a pass at every extension point, and tell what it changes at each
    Place(place::Args),
    /// Run the optimiser, or a command of your build, and record every step
    Record(record::Args),
    /// Build the current Rust package again, record it and open the window; also `cargo passlens`
    Cargo(cargo::Args),
    /// Make a trace from a -print-after-all, -print-before-all or -print-changed log
    Import(import::Args),
    /// Print your source, with what became of each line
    Source(source::Args),
    /// Tell one line's story: what each step did to it, what LLVM left undone, and what to change
    Why(why::Args),
    /// Sample your program, list what is most worth doing, and measure the gain
    Hot(hot::Args),
    /// List the functions of a trace or a build: compile time, size, inlining, loops and checks
    Functions(functions::Args),
    /// List the steps of a trace
    Steps(steps::Args),
    /// Print what a step changed, as a unified diff, or the IR on one side of it
    Show(show::Args),
    /// Print a function's control-flow graph at a step, with the changes marked
    Cfg(cfg::Args),
    /// Write the whole module before a step, and print the opt command that runs its pass
    Extract(extract::Args),
    /// Tell what one of LLVM's analyses says of a function at a step
    Ask(ask::Args),
    /// Go on from before a step, with an edited module or with other passes
    Try(resume::Args),
    /// Start gdb or lldb, stopped as a step's pass is entered
    Debug(debug::Args),
    /// Find the first step after which a test fails
    Bisect(bisect::Args),
    /// Find the steps that changed what a function computes, each with an input that shows it
    Check(check::Args),
    /// Write a small module that still shows a crash, invalid IR, a wrong step or a failing test
    Reduce(reduce::Args),
    /// Print the time, runs and changes of each pass
    Profile(profile::Args),
    /// List the optimisation remarks of a trace, or the analyses that its steps computed and invalidated
    Remarks(remarks::Args),
    /// List the steps that changed, inlined or deleted a function, with its size
    History(history::Args),
    /// Tell which step wrote each line of a function, and where it is in the source
    Blame(blame::Args),
    /// Find the first step at which some text appears in the IR or disappears from it
    Find(find::Args),
    /// Tell what got worse or better between two traces or builds, and where their pipelines and IR differ
    Compare(compare::Args),
    /// Write one HTML or Markdown file for someone who has no passlens
    Report(report::Args),
    /// Tell what a plugin is, registers and needs, or why it does not load
    Plugin(plugin::Args),
    /// Print the findings of a trace or a folder of traces, and how far each plugin got
    Explain(explain::Args),
    /// Compile for each target, read objects and archives, and compare the ELF headers
    Elf(elf::Args),
    /// Make the steps of light traces now, and not when they are first asked for
    Fill(fill::Args),
    /// Give an editor hints, diagnostics and fixes, as a language server on standard input and output
    Lsp(lsp::Args),
    /// Convert a trace
    Export(export::Args),
    /// Draw the window on a trace into a PNG file, with no display
    #[cfg(feature = "gui")]
    Render(render::Args),
    /// Print the JSON Schema of a trace
    Schema,
    /// Print the completion script for a shell
    Completions(completions::Args),
    /// Add passlens to your desktop's menu of applications, with its icon
    #[cfg(feature = "gui")]
    InstallDesktop(desktop::Args),
    #[command(name = child::COMMAND, hide = true)]
    OpenLibrary,
    #[command(name = perf_file::COMMAND, hide = true)]
    ReadPerfFile { file: std::path::PathBuf },
    #[command(name = experiment::reduce::COMMAND, hide = true)]
    TryReduction(reduce::TrialArgs),
    #[cfg(feature = "gui")]
    #[command(hide = true)]
    TimeFrames(time_frames::Args),
}

pub fn main() -> ExitCode {
    let command = Cli::command();
    let arguments = spelling::normalise(std::env::args_os().collect(), &command);
    let matches = help::by_task(command).try_get_matches_from(arguments);
    let cli = matches
        .and_then(|matches| Cli::from_arg_matches(&matches))
        .unwrap_or_else(|error| spelling::with_advice(error).exit());
    let mut terminal = Terminal::new();
    let flushed = |verdict, terminal: &mut Terminal| match terminal.flush() {
        Err(error) if !is_reader_gone(&error) && !matches!(verdict, Verdict::AsCommand(_)) => Err(error),
        _ => Ok(verdict),
    };
    match run(cli, &mut terminal).and_then(|verdict| flushed(verdict, &mut terminal)) {
        Ok(Verdict::Fine) => ExitCode::SUCCESS,
        Ok(Verdict::Faulty) => ExitCode::from(1),
        Ok(Verdict::AsCommand(Ending::Exited(status))) => ExitCode::from(status as u8),
        Ok(Verdict::AsCommand(Ending::Signalled(signal))) => {
            // It returns only for a signal that it does not know, which a shell would report so.
            let _ = signal_hook::low_level::emulate_default_handler(signal);
            ExitCode::from(128 + signal as u8)
        }
        Ok(Verdict::AsCommand(ending)) => {
            output::note(&format!("passlens: the command {ending}"));
            ExitCode::from(2)
        }
        Err(error) if is_reader_gone(&error) => ExitCode::SUCCESS,
        Err(error) => {
            output::note(&format!("passlens: {error:#}"));
            ExitCode::from(2)
        }
    }
}

/// The reader has all that it wants, as `head` does.
fn is_reader_gone(error: &anyhow::Error) -> bool {
    let of_json = error.downcast_ref().and_then(serde_json::Error::io_error_kind);
    of_json.or(error.downcast_ref().map(std::io::Error::kind)) == Some(ErrorKind::BrokenPipe)
}

/// Runs a command in this process, whatever comes of it.
#[cfg(test)]
pub fn run_unseen(arguments: impl Iterator<Item = String>) -> Result<()> {
    let cli = Cli::try_parse_from(["passlens".into()].into_iter().chain(arguments)).unwrap();
    run(cli, &mut Terminal::unseen()).map(drop)
}

fn run(cli: Cli, out: &mut Terminal) -> Result<Verdict> {
    signals::survive_size_limit()?;
    let Some(command) = cli.command else {
        return window::run(cli.window);
    };
    match command {
        Command::Toolchains(args) => toolchains::run(args, out),
        Command::Pipeline(args) => pipeline::run(args, out),
        Command::Matrix(args) => matrix::run(args, out),
        Command::Place(args) => place::run(args, out),
        Command::Record(args) => record::run(args, out),
        Command::Cargo(args) => cargo::run(args, out),
        Command::Import(args) => import::run(args, out),
        Command::Source(args) => source::run(args, out),
        Command::Why(args) => why::run(args, out),
        Command::Hot(args) => hot::run(args, out),
        Command::Functions(args) => functions::run(args, out),
        Command::Report(args) => report::run(args),
        Command::Steps(args) => steps::run(args, out),
        Command::Show(args) => show::run(args, out),
        Command::Extract(args) => extract::run(args, out),
        Command::Ask(args) => ask::run(args, out),
        Command::Try(args) => resume::run(args, out),
        Command::Debug(args) => debug::run(args),
        Command::Bisect(args) => bisect::run(args, out),
        Command::Check(args) => check::run(args, out),
        Command::Reduce(args) => reduce::run(args, out),
        Command::TryReduction(args) => reduce::run_trial(args),
        Command::Profile(args) => profile::run(args, out),
        Command::Remarks(args) => remarks::run(args, out),
        Command::History(args) => history::run(args, out),
        Command::Blame(args) => blame::run(args, out),
        Command::Find(args) => find::run(args, out),
        Command::Cfg(args) => cfg::run(args, out),
        Command::Compare(args) => compare::run(args, out),
        Command::Plugin(args) => plugin::run(args, out),
        Command::OpenLibrary => child::serve().map(|()| Verdict::Fine),
        Command::ReadPerfFile { file } => perf_file::serve(&file).map(|()| Verdict::Fine),
        Command::Explain(args) => explain::run(args, out),
        Command::Elf(args) => elf::run(args, out),
        Command::Fill(args) => fill::run(args, out),
        Command::Lsp(args) => lsp::run(args),
        Command::Export(args) => export::run(args),
        #[cfg(feature = "gui")]
        Command::Render(args) => render::run(args).map(|()| Verdict::Fine),
        Command::Completions(args) => completions::run(args, out),
        #[cfg(feature = "gui")]
        Command::InstallDesktop(args) => desktop::run(args, out),
        #[cfg(feature = "gui")]
        Command::TimeFrames(args) => time_frames::run(args, out),
        Command::Schema => out.json(&file::schema()).map(|()| Verdict::Fine),
    }
}
