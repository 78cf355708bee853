//! Records a trace's commands again, for what the first recording left out. It leaves the build's files alone.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use super::again::{plan_of, recorded_command};
use super::archives::LinkedBitcode;
use super::mirror::{Files, Mirror};
use super::plan::{Plan, insert_option};
use super::rehearsal::OUTPUT;
use super::rustc::codegen_option;
use super::wrapped::Wrapped;
use crate::base::cores;
use crate::base::job::Job;
use crate::base::place::destination;
use crate::base::scratch::Scratch;
use crate::llvm::preload::{Call, ProcessFacts};
use crate::llvm::trust::{self, Recorded};
use crate::model::recipe::{BuildCommand, Recipe};
use crate::model::trace::{Phase, Status, Trace};
use crate::record::folder::versions::change_since;

/// The new trace has all the IR, with locations.
#[derive(Clone, Copy)]
pub struct Retake<'a> {
    pub codegen: bool,
    /// For the compiler's driver.
    pub flags: &'a [String],
    /// The compiles whose bitcode an LTO link may read. Their locations are the link's.
    pub feeding: &'a [Recorded],
    pub agrees: bool,
    pub job: &'a Job,
}

/// The commands of a trace that may write bitcode for a link.
pub fn feeding_commands(trace: &Trace, agrees: bool) -> Vec<Recorded> {
    let is_of_crate = trace.build_step.as_ref().is_some_and(|step| step.rust_crate.is_some());
    let runs = trace.runs.iter().filter(|run| run.phase == Phase::PreLink || is_of_crate);
    let commands = runs.filter_map(|run| Some(recorded_command(trace, run, agrees).ok()?.0));
    commands.unique_by(|it| it.arguments.clone()).collect()
}

impl Retake<'_> {
    /// An error says why the trace has to stay as it is.
    pub fn record(self, trace: &Trace) -> Result<Trace> {
        if let Some(change) = change_since(trace) {
            bail!("{}", change.text());
        }
        self.record_as_edited(trace)
    }

    /// With the files as they are now.
    pub fn record_as_edited(self, trace: &Trace) -> Result<Trace> {
        let recipe = Recipe { locations: true, ..Recipe::default() };
        let whole = self.record_each(trace, |recorded| self.record_command(trace, recorded, &recipe))?;
        trust::remember(&whole);
        Ok(whole)
    }

    /// Joins what `record` makes of each command.
    pub(super) fn record_each(
        self,
        trace: &Trace,
        record: impl Fn(&Recorded) -> Result<Trace>,
    ) -> Result<Trace> {
        ensure!(trace.recipe.command.is_some(), "it is not the trace of a build's command");
        let commands: Vec<_> =
            trace.runs.iter().map(|run| recorded_command(trace, run, self.agrees)).try_collect()?;
        let commands = commands.iter().map(|it| &it.0).unique_by(|it| (&it.directory, &it.arguments));
        let parts: Vec<Trace> = commands.map(record).try_collect()?;
        let parts = match <[Trace; 1]>::try_from(parts) {
            Ok([only]) if trace.commands.len() == 1 => {
                return Ok(Trace { build_step: trace.build_step.clone(), ..only });
            }
            parts => parts.map_or_else(|parts| parts, Vec::from),
        };
        let mut whole = Trace {
            recipe: Recipe {
                locations: true,
                codegen: self.codegen,
                no_ir: false,
                light: false,
                ..trace.recipe.clone()
            },
            llvm: trace.llvm.clone(),
            status: trace.status,
            build_step: trace.build_step.clone(),
            directory: trace.directory.clone(),
            commands: trace.commands[..1].into(),
            ..Trace::default()
        };
        parts.into_iter().for_each(|part| whole.append(part));
        Ok(whole)
    }

    /// `wanted` says whether the trace is to have locations and digests.
    pub(super) fn record_command(self, trace: &Trace, recorded: &Recorded, wanted: &Recipe) -> Result<Trace> {
        let recipe = Recipe {
            all_ir: true,
            codegen: self.codegen,
            no_source: trace.recipe.no_source,
            plugins: recorded.added_plugins.iter().map(PathBuf::from).collect(),
            ..wanted.clone()
        };
        let plan = plan_of(&recorded.arguments, &recorded.directory, self.job)?;
        plan.check_repeatable()?;
        let rehearse = |inputs: &Files| {
            let mut command = plan.invocation();
            insert_option(&mut command, self.flags.iter().cloned());
            let command =
                BuildCommand { arguments: command.arguments, directory: recorded.directory.clone() };
            let mut wrapped = match Plan::of(&command, self.job)? {
                Some(plan) => Wrapped::prepare(&recipe, plan, self.job)?,
                None => {
                    let process = ProcessFacts::standing_for(command, recorded.environment.clone())?;
                    Wrapped::in_place_of(
                        &process,
                        &recipe,
                        Plan::of_process(&process, Call::Optimise, self.job)?,
                        self.job,
                    )?
                }
            };
            wrapped.environment.clone_from(&recorded.environment);
            wrapped.inputs =
                (!inputs.is_empty()).then(|| Mirror::new(inputs, &recorded.directory)).transpose()?;
            let mut new = wrapped.rehearse()?;
            new.links.iter_mut().for_each(|link| link.output = plan.output().unwrap_or("a.out").into());
            ensure!(
                new.status == Status::Complete || new.status == trace.status && trace.is_light(),
                "its command fails now: {}",
                new.commands[0].messages.trim()
            );
            Ok(new)
        };
        let mut inputs = Files::new();
        if !recipe.locations {
            return rehearse(&inputs);
        }
        // A crate that was not recorded may refuse the new form of one that was.
        match self.locate_inputs(trace, &plan, &mut inputs).and_then(|()| rehearse(&inputs)) {
            Err(_) if !inputs.is_empty() && !self.job.is_cancelled() => rehearse(&Files::new()),
            outcome => outcome,
        }
    }

    fn locate_inputs(self, trace: &Trace, plan: &Plan, inputs: &mut Files) -> Result<()> {
        if plan.is_of_rustc() {
            let has_lto = plan.words.iter().any(|word| word.trim_start_matches("-C") == "lto")
                || codegen_option(&plan.words, "lto")
                    .is_some_and(|kind| !["off", "no", "n", "false"].contains(&kind));
            return if has_lto { self.locate_crates(plan, inputs) } else { Ok(()) };
        }
        let linked = LinkedBitcode::of(trace, &plan.command.directory)?;
        let located = |_, recorded: &Recorded| -> Result<_> {
            let compile = plan_of(&recorded.arguments, &recorded.directory, self.job)?;
            let output = compile.output().map(|name| destination(&recorded.directory.join(name)));
            let Some(output) = output.filter(|it| linked.has(it) && !compile.has_locations()) else {
                return Ok(None);
            };
            Ok(Some((
                output,
                fs::read(self.compile_located(&compile, recorded, &Files::new())?.file(OUTPUT))?,
            )))
        };
        let feeding = if plan.compiles.is_empty() && !trace.links.is_empty() { self.feeding } else { &[] };
        for outcome in cores::map(feeding, Result::is_err, located) {
            outcome?.map_or(Ok(()), |(output, bitcode)| linked.replace(inputs, output, bitcode, self.job))?;
        }
        Ok(())
    }

    /// Compiles the crates that `plan` uses, each after those that it uses itself.
    fn locate_crates(self, plan: &Plan, inputs: &mut Files) -> Result<()> {
        for library in plan.words.values("extern").iter().filter_map(|it| it.split_once('=')) {
            let library = destination(&plan.command.directory.join(library.1)).with_extension("rlib");
            for recorded in self.feeding {
                let Some(compile) = Plan::of_other_compiler(&recorded.command())? else { continue };
                let (name, extra) =
                    (compile.words.value("crate-name"), codegen_option(&compile.words, "extra-filename"));
                let file = format!("lib{}{}.rlib", name.unwrap_or_default(), extra.unwrap_or_default());
                if !library.ends_with(file) || inputs.contains_key(&library) {
                    continue;
                }
                self.locate_crates(&compile, inputs)?;
                let outputs = self.compile_located(&compile, recorded, inputs)?;
                for file in outputs.path().read_dir()? {
                    let file = file?;
                    inputs.insert(library.with_file_name(file.file_name()), fs::read(file.path())?);
                }
            }
        }
        Ok(())
    }

    fn compile_located(self, plan: &Plan, recorded: &Recorded, inputs: &Files) -> Result<Scratch> {
        self.job.progress(format!("{} with locations", plan.purpose()), None);
        let (outputs, mirror) = (Scratch::new()?, Mirror::new(inputs, &recorded.directory)?);
        let recipe = Recipe { locations: true, ..Recipe::default() };
        let mut command =
            mirror.turn_arguments(plan.with_locations(plan.rehearsal(outputs.path())?, &recipe));
        command.environment.clone_from(&recorded.environment);
        command.run_guarded(Duration::MAX, self.job)?.into_output()?;
        Ok(outputs)
    }
}
