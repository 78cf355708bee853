//! `passlens record -o TRACE -- COMMAND`. The command keeps its streams and its exit status, so passlens
//! speaks only to a terminal, or to say that it has recorded nothing.

use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::os::unix::process::CommandExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::output::{self, Reserved, Terminal, Verdict, check_not_named};
use super::record::{report_json, summarise};
use crate::base::draft;
use crate::base::job::Job;
use crate::llvm::toolchain::process::{Console, Copied};
use crate::model::code::Code;
use crate::model::file::{self, Contents, Form};
use crate::model::finding::{Finding, Severity};
use crate::model::recipe::{BuildCommand, Recipe};
use crate::model::trace::{Status, Trace};
use crate::record::command::{self, LOG_ADVICE, Passless, Prepared};
use crate::record::folder::{Extent, Folder};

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
    let arguments = request.command.iter().map(|word| word.to_str().map(String::from)).collect();
    let directory = std::env::current_dir().ok().filter(|folder| folder.to_str().is_some());
    let (Some(arguments), Some(directory)) = (arguments, directory) else {
        return request.run_unwatched("an argument or the current folder's name is not UTF-8", out);
    };
    let command = BuildCommand { directory, arguments };
    let recipe = Recipe { command: Some(command.clone()), ..request.recipe.clone() };
    let job = Job::new(|progress| {
        if progress.is_first_use && io::stderr().is_terminal() {
            output::note(&progress.stage);
        }
    });
    if !recipe.plugins.is_empty() {
        output::note(
            "passlens: the plugins are added to the command, so this build differs from the unwatched one.",
        );
    }
    let wrapped = match command::prepare(&recipe, &command, is_folder && !json, &job) {
        Ok(Prepared::Known(wrapped)) if is_folder && wrapped.is_test_of_compiler() => {
            drop(wrapped);
            return request.run_unchanged(None, out);
        }
        Ok(Prepared::Known(wrapped)) => wrapped,
        Ok(Prepared::Other(build)) => return super::build::run(build, &request, &command, is_folder, out),
        // A build also asks its compiler for versions and preprocessed text, and reads what it says.
        Ok(Prepared::Passless) if is_folder => return request.run_unchanged(None, out),
        Ok(Prepared::Passless) => {
            return request.run_unwatched("the command runs none of LLVM's passes", out);
        }
        Err(reason) => return request.run_unwatched(&format!("{reason:#}"), out),
    };
    let path = if is_folder { output.join(wrapped.trace_name()) } else { output.into() };
    // Its own arguments name its response files, which are not among the words.
    check_not_named(
        &path,
        Path::new(""),
        wrapped.words().chain(command.arguments[1..].iter().map(String::as_str)),
    )?;
    Contents::trace_named(&path).check_replaceable(&path)?;
    if let Err(error) = check_place(output, is_folder) {
        // Its temporary folders would outlast this process.
        drop(wrapped);
        return request.run_unsaved(&format!("{error:#}"), out);
    }

    let extent = Extent::OneCommand { overwrites_output: wrapped.overwrites_output() };
    let (name, place) = (wrapped.trace_name(), Reserved::new(path));
    let folder = is_folder.then(|| Folder::new(output, extent)).transpose()?;
    let (ending, trace) = wrapped.run(request.console(Copied::Both))?;
    let kept = trace.and_then(|mut trace| {
        let Some(folder) = folder else { return keep(&trace, &place, json, out) };
        trace.build_step.iter_mut().for_each(command::forget_generated_files);
        let path = output.join(folder.save(&name, &trace)?);
        trace.findings.extend(folder.close()?);
        tell(&trace, &path, json, out)
    });
    if let Some(error) = kept.err().filter(|error| !error.is::<Passless>()) {
        output::note(&format!("passlens: nothing was recorded: {error:#}"));
    }
    Ok(Verdict::AsCommand(ending))
}

/// A folder for traces need not exist yet.
pub fn check_place(output: &Path, is_folder: bool) -> Result<()> {
    if !is_folder {
        return draft::check_writable(output);
    }
    let nearest = output.ancestors().find(|folder| folder.components().as_path().exists());
    draft::check_writable(&nearest.unwrap_or(Path::new(".")).join("trace"))
        .with_context(|| format!("cannot make the folder {}", output.display()))
}

pub fn check_recipe(recipe: &Recipe) -> Result<()> {
    let Recipe { plugins, no_autoload, .. } = recipe.clone();
    ensure!(
        *recipe == Recipe { plugins, no_autoload, ..Recipe::default().recording_as(recipe) },
        "the command chooses its own LLVM, inputs and pipeline; beside it, only --load-pass-plugin, --only-function, \
         --light, --no-ir, --all-ir, --codegen, --locations, --no-source, --audit and --timeout count"
    );
    Ok(())
}

pub fn keep(trace: &Trace, place: &Reserved, json: bool, out: &mut Terminal) -> Result<()> {
    ensure!(trace.status != Status::Cancelled || !trace.runs.is_empty(), "the command was interrupted");
    // The command may have deleted the folder.
    place.path.parent().map(std::fs::create_dir_all).transpose()?;
    let substitute = place.substitute();
    let path = &output::place_of(trace, substitute.as_ref().unwrap_or(&place.path));
    Contents::trace_named(path).check_replaceable(path)?;
    file::save(trace, path, Form::of_name(path))?;
    if substitute.is_some() {
        let (taken, path) = (place.path.display(), path.display());
        output::note(&format!("passlens: the command itself wrote {taken}, so the trace is in {path}"));
    }
    output::warn_of_name(path, Contents::trace_named(path));
    tell(trace, path, json, out)
}

fn tell(trace: &Trace, path: &Path, json: bool, out: &mut Terminal) -> Result<()> {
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
    pub fn console(&self, on_terminal: Copied) -> Console {
        Console::Shared { output_to_errors: self.json, on_terminal }
    }

    fn run_unwatched(&self, reason: &str, out: &mut Terminal) -> Result<Verdict> {
        self.run_unchanged(Some((reason, LOG_ADVICE)), out)
    }

    /// A build must not fail for want of a place for its trace.
    pub fn run_unsaved(&self, reason: &str, out: &mut Terminal) -> Result<Verdict> {
        self.run_unchanged(Some((reason, "Give -o a place that can be written.")), out)
    }

    /// `why` is a reason and advice. The command takes this process's place, so this returns only if
    /// it cannot start.
    fn run_unchanged(&self, why: Option<(&str, &str)>, out: &mut Terminal) -> Result<Verdict> {
        let finding = why.map(|(reason, advice)| {
            output::note(&format!(
                "passlens: nothing was recorded: {reason}. The command runs unchanged.\n{advice}"
            ));
            Finding::new(
                Code::CommandNotRecorded,
                Severity::Note,
                format!("Nothing was recorded: {reason}."),
                advice,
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
