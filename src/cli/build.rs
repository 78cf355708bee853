//! `passlens record -o FOLDER/ -- make`, and any other command whose arguments passlens does not read.

use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::{Mutex, PoisonError};

use anyhow::Result;
use itertools::Itertools;
use serde_json::json;

use super::output::{self, Reserved, Terminal, Verdict, check_not_named};
use super::wrap::{self, Request};
use crate::base::text::{count, one_line, shell_line};
use crate::llvm::toolchain::invocation::Invocation;
use crate::llvm::toolchain::process::{Copied, Ending};
use crate::model::code::Code;
use crate::model::file::Contents;
use crate::model::finding::{Finding, Severity};
use crate::model::recipe::BuildCommand;
use crate::model::trace::Trace;
use crate::record::command::{self, Build, LOG_ADVICE, Recorded};
use crate::record::folder::{Extent, Folder};

/// A reason why commands were not recorded is told for no more than so many.
const TOLD_FAILURES: usize = 5;

#[derive(Default)]
struct Results {
    /// With their indices. In a folder they are saved at once, and not kept.
    traces: Vec<(usize, Trace)>,
    saved: Vec<String>,
    steps: u64,
    findings: Vec<Finding>,
    failures: Vec<anyhow::Error>,
}

pub fn run(
    build: Build<'_>,
    request: &Request<'_>,
    command: &BuildCommand,
    is_folder: bool,
    out: &mut Terminal,
) -> Result<Verdict> {
    let output = request.output;
    if !is_folder {
        check_not_named(output, Path::new(""), command.arguments[1..].iter().map(String::as_str))?;
        Contents::trace_named(output).check_replaceable(output)?;
    }
    if let Err(error) = wrap::check_place(output, is_folder) {
        // Its temporary folder would outlast this process.
        drop(build);
        return request.run_unsaved(&format!("{error:#}"), out);
    }
    let (place, results) = (Reserved::new(output.into()), Mutex::new(Results::default()));
    let folder = is_folder.then(|| Folder::new(output, Extent::WholeBuild)).transpose()?;
    let take = |Recorded { index, outcome }| {
        let outcome = outcome.and_then(|(name, trace)| {
            Ok((folder.as_ref().map(|folder| folder.save(&name, &trace)).transpose()?, trace))
        });
        let mut results = results.lock().unwrap_or_else(PoisonError::into_inner);
        match outcome {
            Ok((name, trace)) => results.add(index, name, trace),
            Err(error) => results.failures.push(error),
        }
    };
    let invocation = Invocation::new(&command.arguments[0]).args(&command.arguments[1..]);
    // A folder has no trace of the whole command, to keep its messages in.
    let console = request.console(if is_folder { Copied::Nothing } else { Copied::Errors });
    let finished = build.run(invocation, console, request.recipe.command_timeout(), &take)?;
    let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    match folder.as_ref().map(Folder::close).transpose() {
        Ok(outdated) => results.findings.extend(outdated.into_iter().flatten()),
        Err(error) => results.failures.push(error),
    }
    let traces =
        results.traces.drain(..).sorted_by_key(|(index, _)| *index).map(|(_, trace)| trace).collect();
    let whole = command::join(command, traces, &finished);
    let missing = results.missing(command, whole.is_some(), finished.ending);
    let reported = match whole {
        Some(mut whole) => {
            whole.findings.extend(missing);
            wrap::keep(&whole, &place, request.json, out)
        }
        None => results.report(output, missing, request.json, out),
    };
    if let Err(error) = reported {
        output::note(&format!("passlens: nothing was recorded: {error:#}"));
    }
    Ok(Verdict::AsCommand(finished.ending))
}

impl Results {
    fn add(&mut self, index: usize, saved_as: Option<String>, trace: Trace) {
        if io::stderr().is_terminal() {
            // This takes the place of a build's own progress bar, which it then draws again.
            let (purpose, steps) = (one_line(&trace.commands[0].purpose), count(trace.steps_taken(), "step"));
            eprintln!("\r\x1b[Kpasslens: {purpose}: {steps}");
        }
        self.steps += u64::from(trace.steps_taken());
        match saved_as {
            Some(name) => {
                self.saved.push(name);
                self.findings
                    .extend(trace.findings.into_iter().map(|finding| Finding { place: None, ..finding }));
            }
            None => self.traces.push((index, trace)),
        }
    }

    /// What was not recorded. It is told on standard error too.
    fn missing(&self, command: &BuildCommand, has_trace: bool, ending: Ending) -> Vec<Finding> {
        let causes = self.failures.iter().into_group_map_by(|error| error.root_cause().to_string());
        let causes =
            causes.into_values().sorted_by_key(|errors| format!("{:#}", errors[0])).take(TOLD_FAILURES);
        let mut findings: Vec<Finding> = causes
            .map(|errors| {
                let message = format!(
                    "{} not recorded. {:#}.",
                    if errors.len() == 1 {
                        "1 command was".into()
                    } else {
                        format!("{} commands were", errors.len())
                    },
                    errors[0]
                );
                output::note(&format!("passlens: {message}"));
                Finding::new(Code::RecordingIncomplete, Severity::Warning, message, LOG_ADVICE)
            })
            .collect();
        if !has_trace && self.saved.is_empty() && findings.is_empty() {
            let (reason, advice) = why_nothing(command, ending);
            output::note(&format!("passlens: nothing was recorded: {reason}.\n{advice}"));
            let message = format!("Nothing was recorded: {reason}.");
            findings.push(Finding::new(Code::CommandNotRecorded, Severity::Note, message, advice));
        }
        findings
    }

    fn report(self, folder: &Path, missing: Vec<Finding>, json: bool, out: &mut Terminal) -> Result<()> {
        let Self { mut saved, steps, findings, .. } = self;
        let findings = findings.into_iter().chain(missing).unique().collect_vec();
        saved.sort();
        saved.dedup();
        if json {
            return out.json(&json!({"steps": steps, "traces": saved, "plugins": [], "findings": findings}));
        }
        if io::stderr().is_terminal() && !saved.is_empty() {
            let name = shell_line(&[folder.display().to_string()]);
            let grave = findings.iter().filter(|finding| finding.severity > Severity::Note).count();
            let (steps, traces) = (count(steps, "step"), count(saved.len(), "trace"));
            let grave = if grave > 0 {
                format!(", with {} to look at", count(grave, "finding"))
            } else {
                String::new()
            };
            output::note(&format!(
                "passlens: recorded {steps} in {traces}{grave}. Next: `passlens explain {name}`, or `passlens {name}` for the window."
            ));
            let from_dumps = findings.iter().find(|finding| finding.code == Code::RecordedFromDumps);
            from_dumps.inspect(|finding| {
                output::note(&format!("passlens: some come from LLVM's dumps. {}", finding.fix))
            });
        }
        Ok(())
    }
}

fn why_nothing(command: &BuildCommand, ending: Ending) -> (&'static str, String) {
    if !ending.is_success() {
        return (
            "the command failed before passlens saw a pass",
            "Mend that failure, and record again.".into(),
        );
    }
    if Path::new(&command.arguments[0]).ends_with("cargo") {
        let advice = "Run `cargo passlens`, which builds your packages again, or `cargo clean -p PACKAGE` first. \
            `cargo check` runs no passes.";
        return ("cargo compiled nothing", advice.into());
    }
    let advice = "If the build is up to date, clean it first. If its compiler has LLVM linked in, put `passlens record -o FOLDER/ --` \
        directly before that compiler.";
    ("no process of the command ran passes of a shared libLLVM or libMLIR", format!("{advice} {LOG_ADVICE}"))
}
