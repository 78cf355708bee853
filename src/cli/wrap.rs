//! `passlens record -o TRACE -- COMMAND`. The command keeps its streams and its exit status, so passlens
//! speaks only to a terminal, or to say that it has recorded nothing.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::output::{self, Terminal, Verdict};
use super::record::{check_output, report_json, summarise};
use crate::diagnose::{Finding, Severity};
use crate::job::{Job, Update};
use crate::recipe::{BuildCommand, Recipe};
use crate::record::command::{LOG_ADVICE, Wrapped};
use crate::toolchain::process::Console;
use crate::trace::file::{self, Form};
use crate::trace::{Status, Trace};

pub struct Request<'a> {
    pub command: &'a [OsString],
    /// A file, or a folder in which each command has a trace.
    pub output: &'a Path,
    pub recipe: Recipe,
    pub json: bool,
}

pub fn run(request: Request<'_>, out: &mut Terminal) -> Result<Verdict> {
    let Request { output, json, .. } = request;
    check_recipe(&request.recipe)?;
    let is_folder = output.is_dir() || output.to_string_lossy().ends_with('/');
    if is_folder {
        std::fs::create_dir_all(output)
            .with_context(|| format!("cannot make the folder {}", output.display()))?;
    }
    let arguments = request.command.iter().map(|word| word.to_str().map(String::from)).collect();
    let (Some(arguments), directory) = (arguments, std::env::current_dir()?) else {
        return request.run_unchanged(Some("an argument is not UTF-8"), out);
    };
    let command = BuildCommand { directory, arguments };
    let recipe = Recipe { command: Some(command.clone()), ..request.recipe.clone() };
    let job = Job::new(|update| match update {
        Update::Progress { stage, .. } if stage.starts_with("Building") && io::stderr().is_terminal() => {
            output::note(&stage)
        }
        _ => {}
    });
    let wrapped = match Wrapped::prepare(&recipe, &command, &job) {
        Ok(Some(wrapped)) => wrapped,
        // A build also asks its compiler for versions and preprocessed text, and reads what it says.
        Ok(None) => {
            return request
                .run_unchanged((!is_folder).then_some("the command runs none of LLVM's passes"), out);
        }
        Err(reason) => return request.run_unchanged(Some(&format!("{reason:#}")), out),
    };
    let path = if is_folder { output.join(wrapped.trace_name()) } else { output.into() };
    let named: Vec<PathBuf> = wrapped.words().map(PathBuf::from).collect();
    ensure!(!named.contains(&path), "{} is one of the command's own files", path.display());
    check_output(&path, &named.iter().collect::<Vec<_>>())?;

    let (ending, trace) = wrapped.run(if json { Console::AllToErrors } else { Console::Shared })?;
    if let Err(error) = trace.and_then(|trace| keep(&trace, &path, json, out)) {
        output::note(&format!("passlens: nothing was recorded: {error:#}"));
    }
    Ok(Verdict::AsCommand(ending))
}

pub fn check_recipe(recipe: &Recipe) -> Result<()> {
    let Recipe { only_functions, no_ir, codegen, timeout_seconds, no_autoload, .. } = recipe.clone();
    ensure!(
        *recipe
            == Recipe { only_functions, no_ir, codegen, timeout_seconds, no_autoload, ..Recipe::default() },
        "the command chooses its own LLVM, inputs, plugins and pipeline; beside it, only --only-function, --no-ir, \
         --codegen and --timeout count"
    );
    Ok(())
}

fn keep(trace: &Trace, path: &Path, json: bool, out: &mut Terminal) -> Result<()> {
    ensure!(trace.status != Status::Cancelled || !trace.runs.is_empty(), "the command was interrupted");
    file::save(trace, path, Form::of_name(path))?;
    if json {
        report_json(trace, out)
    } else if io::stderr().is_terminal() {
        let mut errors = Terminal::on_errors();
        summarise(trace, path, &mut errors).and_then(|()| errors.flush())
    } else {
        Ok(())
    }
}

impl Request<'_> {
    /// The command takes this process's place, so this returns only if it cannot start.
    fn run_unchanged(&self, reason: Option<&str>, out: &mut Terminal) -> Result<Verdict> {
        let finding = reason.map(|reason| {
            output::note(&format!(
                "passlens: nothing was recorded: {reason}. The command runs unchanged.\n{LOG_ADVICE}"
            ));
            Finding::new(
                "command-not-recorded",
                Severity::Note,
                format!("Nothing was recorded: {reason}."),
                LOG_ADVICE,
            )
        });
        let mut command = std::process::Command::new(&self.command[0]);
        if self.json {
            out.json(&json!({ "steps": 0, "plugins": [], "findings": Vec::from_iter(finding) }))?;
            out.flush()?;
            command.stdout(io::stderr());
        }
        Err(command.args(&self.command[1..]).exec())
            .with_context(|| format!("cannot run {}", self.command[0].display()))
    }
}
