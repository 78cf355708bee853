//! One input for one target: IR for that target, the optimiser's run, and the object.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};

use super::Workshop;
use super::board::Slot;
use super::input::Input;
use super::refusal::{self, TargetProblem};
use super::run_builder::{PLACEHOLDER_PASS, RunBuilder};
use super::watch::{self, Watch, Watched};
use crate::diagnose;
use crate::elf::Object;
use crate::job::Cancelled;
use crate::recipe::{FileKind, Recipe, Target};
use crate::toolchain::invocation::{Invocation, OptRequest, Output};
use crate::toolchain::process::{Ending, Finished};
use crate::toolchain::scratch::Scratch;
use crate::trace::file::write_atomically;
use crate::trace::{Command, Module, Run, Status, Trace};

/// The optimiser's share of a task's time when an object is made too.
const OPTIMISER_SHARE: f32 = 0.6;

pub struct Task<'a> {
    pub workshop: &'a Workshop<'a>,
    /// Absent when only the pipeline is wanted.
    pub input: Option<&'a Input>,
    pub target: Option<&'a Target>,
    pub slot: Slot<'a>,
    pub scratch: Scratch,
    /// What this task adds to the trace.
    pub part: Trace,
}

impl Task<'_> {
    pub fn run(mut self) -> Result<Trace> {
        if self.workshop.job.is_cancelled() {
            return Err(Cancelled.into());
        }
        match self.compile() {
            Err(error) if error.is::<Cancelled>() => self.part.status = Status::Cancelled,
            Err(error) if error.is::<TargetProblem>() && self.workshop.goal.objects => {
                self.part.objects.push(Object::failed(
                    self.file_name("o"),
                    self.target_label(),
                    error.to_string(),
                ));
            }
            other => other?,
        }
        Ok(self.part)
    }

    fn compile(&mut self) -> Result<()> {
        let goal = self.workshop.goal;
        let module = self.module()?;
        let module = self.without_optnone(module)?;
        let optimised =
            self.scratch.file(&self.file_name(if goal.emit_ir.is_some() { "opt.ll" } else { "opt.bc" }));
        let output = match goal {
            super::Goal { emit_ir: Some(_), .. } => Output::Text(&optimised),
            super::Goal { objects: true, .. } => Output::Bitcode(&optimised),
            _ => Output::Nothing,
        };
        let finished = self.optimise(&module, output)?;
        match finished.ending {
            Ending::Exited(0) => {}
            Ending::Cancelled => return Err(Cancelled.into()),
            _ => {
                let finding = diagnose::crash::finding(&self.part, &finished);
                let problem = TargetProblem(finding.message.clone());
                self.part.status = Status::Failed;
                self.part.findings.push(finding);
                return if goal.objects { Err(problem.into()) } else { Ok(()) };
            }
        }
        if let Some(path) = &goal.emit_ir {
            // The first line names the file that opt read, which may be a temporary one.
            let text = fs::read(&optimised)?;
            let (title, rest) =
                text.split_at(text.iter().position(|&byte| byte == b'\n').unwrap_or_default());
            let title = self.shorten(&String::from_utf8_lossy(title));
            write_atomically(path, |out| {
                Ok(out.write_all(title.as_bytes()).and_then(|()| out.write_all(rest))?)
            })?;
        }
        if goal.objects { self.generate_object(&optimised) } else { Ok(()) }
    }

    fn is_shape_only(&self) -> bool {
        !self.workshop.goal.steps && !self.workshop.goal.objects
    }

    /// The file that the optimiser reads.
    fn module(&mut self) -> Result<PathBuf> {
        let Workshop { recipe, toolchain, .. } = self.workshop;
        let chosen = self.target.filter(|target| !target.triple.is_empty());
        let made = self.scratch.file(&self.file_name("bc"));
        // A pipeline depends on the target, not on the module.
        let Some(input) = self.input.filter(|_| !(self.is_shape_only() && chosen.is_some())) else {
            let empty = self.scratch.file("empty.ll");
            let triple = chosen.map_or_else(|| self.host_triple(), |target| Ok(target.triple.clone()))?;
            fs::write(&empty, format!("target triple = \"{triple}\"\n"))?;
            return Ok(empty);
        };
        if input.kind == FileKind::Source {
            let command = toolchain.clang_to_ir(recipe, self.target, &input.path, &made)?;
            return match self.run_tool(format!("Compiling {} to IR", input.name()), command)? {
                Ok(()) => Ok(made),
                Err(failure) if chosen.is_some() => Err(TargetProblem(failure).into()),
                Err(failure) => bail!("clang cannot compile {}:\n{failure}", input.named.display()),
            };
        }
        match (chosen, input.triple.as_deref()) {
            (Some(target), Some(own))
                if own != target.triple && (!own.is_empty() || self.workshop.goal.objects) =>
            {
                self.retarget(input, own, target, &made).map(|()| made)
            }
            _ => Ok(input.path.clone()),
        }
    }

    fn retarget(&mut self, input: &Input, own: &str, target: &Target, made: &Path) -> Result<()> {
        let architecture = |triple: &'_ str| triple.split('-').next().unwrap_or_default().to_owned();
        let keeps_cpu = own.is_empty() || architecture(own) == architecture(&target.triple);
        let passes = if keeps_cpu { "passlens-retarget<keep-cpu>" } else { "passlens-retarget" };
        let request =
            OptRequest { input: &input.path, target: Some(target), passes, output: Output::Bitcode(made) };
        let command = self.workshop.toolchain.opt(&Recipe::default(), request, Some(&self.workshop.probe))?;
        // The module is valid for neither target until the pass has run. The next run verifies it.
        let purpose = format!("Retargeting {} to {}", input.name(), target.triple);
        self.run_tool(purpose, command.arg("-disable-verify"))?
            .map_err(|failure| refusal::of_target(&target.triple, &failure, self.workshop))?;
        if !keeps_cpu {
            self.part.findings.push(diagnose::input::retargeted(&input.name(), own));
        }
        Ok(())
    }

    fn without_optnone(&mut self, module: PathBuf) -> Result<PathBuf> {
        let Some(input) = self.input.filter(|_| self.workshop.recipe.strip_optnone) else {
            return Ok(module);
        };
        let made = self.scratch.file(&self.file_name("stripped.bc"));
        let (passes, output) = ("passlens-strip-optnone", Output::Bitcode(&made));
        let request = OptRequest { input: &module, target: self.target, passes, output };
        let command = self.workshop.toolchain.opt(&Recipe::default(), request, Some(&self.workshop.probe))?;
        let stripped = self.run_tool(format!("Removing optnone from {}", input.name()), command)?;
        // If opt refuses the module or the target here, the run itself says why.
        Ok(if stripped.is_ok() { made } else { module })
    }

    fn optimise(&mut self, module: &Path, output: Output<'_>) -> Result<Finished> {
        let Workshop { recipe, goal, toolchain, probe, job, spool, .. } = self.workshop;
        let text = recipe.pipeline_text();
        let request = OptRequest { input: module, target: self.target, passes: &text, output };
        let shown = match (&goal.emit_ir, output) {
            (Some(path), Output::Text(_)) => OptRequest { output: Output::Text(path), ..request },
            _ => request,
        };
        let name = self.input.map_or("no input".into(), Input::name);
        let purpose = format!(
            "Optimising {name}{}",
            self.target.map(|target| format!(" for {target}")).unwrap_or_default()
        );
        let labels = Run {
            module: name.clone(),
            pipeline_text: text.clone(),
            command: Some(self.note_command(&purpose, &toolchain.opt(recipe, shown, None)?)),
            input: goal.steps.then_some(self.part.modules.len()),
            ..Run::default()
        };
        if goal.steps {
            self.part.modules.push(Module { name, contents: spool.add(&fs::read(module)?)? });
        }

        let shape_only = self.is_shape_only();
        let passes = if shape_only { PLACEHOLDER_PASS } else { &text };
        let command = toolchain.opt(recipe, OptRequest { passes, ..request }, Some(probe))?;
        let recorded = Recipe { no_ir: recipe.no_ir || !goal.steps, ..Recipe::clone(recipe) };
        let watch =
            Watch { command, recipe: &recorded, shapes: std::slice::from_ref(&text), labels, shape_only };
        self.slot.progress(&purpose, 0.0);
        let mut label = None;
        let Watched { finished, mut runs } = watch.run(self.workshop, |runs, messages| {
            let Some(builder) = runs.first_mut().filter(|builder| builder.module.is_some()) else {
                return Ok(());
            };
            if label.is_none() {
                label = Some(self.accept(builder, messages)?);
            }
            let share = if goal.objects { OPTIMISER_SHARE } else { 1.0 };
            self.slot.progress(&purpose, share * builder.fraction().unwrap_or_default());
            if job.wants_snapshots() {
                let run = Run { target: label.clone().unwrap_or_default(), ..builder.snapshot()? };
                self.slot.show(Trace { runs: vec![run], ..self.part.clone() });
            }
            Ok(())
        })?;

        self.note_messages(&finished);
        let Some(builder) = runs.first_mut().filter(|builder| builder.module.is_some()) else {
            return Err(self.refusal(&finished, module));
        };
        let target = label.map_or_else(|| self.accept(builder, &finished.messages), Ok)?;
        self.part.runs.push(Run { target, ..builder.finish()? });
        Ok(finished)
    }

    /// Checks that opt took all that it was asked, as it ignores some mistakes. Returns the run's target.
    fn accept(&mut self, builder: &RunBuilder, messages: &str) -> Result<String> {
        let triple = builder.module.as_ref().map_or("", |(_, triple)| triple);
        if let Some(registry) = &builder.registry {
            refusal::check_run(registry, &builder.shapes, messages, self.workshop)?;
            self.part.plugins = watch::plugins(registry, self.workshop.roster);
            if !registry.has_target && !triple.is_empty() {
                if self.target.is_some_and(|target| !target.triple.is_empty()) {
                    return Err(refusal::unknown_target(triple, self.workshop).into());
                }
                self.part
                    .findings
                    .push(diagnose::input::target_missing(triple, &self.workshop.toolchain.name()));
            }
        }
        if builder.shapes.is_empty() {
            self.part.findings.push(diagnose::crash::while_building(&self.workshop.recipe.pipeline_text()));
        }
        let mut target = self.target.cloned().unwrap_or_default();
        if target.triple.is_empty() {
            target.triple = if triple.is_empty() { self.host_triple()? } else { triple.into() };
        }
        Ok(target.to_string())
    }

    /// Why opt ended before any pass had run.
    fn refusal(&self, finished: &Finished, module: &Path) -> anyhow::Error {
        let failure = self.scratch.shorten(&finished.failure());
        let names_module = finished.plain_messages().contains(&*module.to_string_lossy());
        match (self.input, self.target) {
            _ if finished.ending == Ending::Cancelled => Cancelled.into(),
            _ if finished.ending.is_success() => anyhow!(refusal::SILENT_PROBE),
            (Some(input), _) if names_module && input.path == module && input.triple.is_none() => {
                input.refusal(finished, self.workshop)
            }
            (_, Some(target)) if names_module || refusal::is_about_target(&failure) => {
                refusal::of_target(&target.triple, &failure, self.workshop).into()
            }
            _ => refusal::of_options(&failure, self.workshop),
        }
    }

    fn generate_object(&mut self, optimised: &Path) -> Result<()> {
        let Workshop { recipe, toolchain, .. } = self.workshop;
        let name = self.file_name("o");
        let object = self.scratch.file(&name);
        let options = refusal::known_to_llc(self.workshop)?;
        let command = toolchain.llc(&options, recipe.effective_level(), self.target, optimised, &object)?;
        if self.workshop.job.wants_snapshots() {
            self.slot.show(self.part.clone());
        }
        self.run_tool(format!("Generating {name}"), command)?.map_err(TargetProblem)?;
        let bytes = fs::read(&object).context("llc wrote no object")?;
        self.part.objects.push(Object::read(name, self.target_label(), &bytes));
        Ok(())
    }

    /// The inner error is the tool's own account of its failure.
    fn run_tool(&mut self, purpose: String, command: Invocation) -> Result<Result<(), String>> {
        self.slot.progress(&purpose, 0.0);
        self.note_command(&purpose, &command);
        let finished = command.run(self.workshop.recipe.timeout(), self.workshop.job)?;
        self.note_messages(&finished);
        match finished.ending {
            Ending::Exited(0) => Ok(Ok(())),
            Ending::Cancelled => Err(Cancelled.into()),
            _ => Ok(Err(self.shorten(&finished.failure()))),
        }
    }

    /// Files between two commands go by their bare names, so that the commands can be pasted in turn.
    fn note_command(&mut self, purpose: &str, command: &Invocation) -> usize {
        let arguments = command.arguments.iter().map(|argument| self.shorten(argument)).collect();
        self.part.commands.push(Command { purpose: purpose.into(), arguments, messages: String::new() });
        self.part.commands.len() - 1
    }

    fn note_messages(&mut self, finished: &Finished) {
        let messages = self.shorten(&finished.messages);
        if let Some(command) = self.part.commands.last_mut() {
            command.messages = messages;
        }
    }

    fn shorten(&self, text: &str) -> String {
        let text = self.scratch.shorten(text);
        self.input.map_or(text.clone(), |input| input.as_named(&text))
    }

    /// `loops.riscv32.o`.
    fn file_name(&self, extension: &str) -> String {
        let stem = self.input.and_then(|input| input.named.file_stem()).unwrap_or_default().to_string_lossy();
        let stem: String = stem.trim_start_matches(['-', '@']).chars().take(40).collect();
        match self.target.filter(|target| !target.triple.is_empty()) {
            Some(target) => {
                let alike = self.workshop.recipe.targets.iter().filter(|other| other.triple == target.triple);
                let earlier = alike.take_while(|other| !std::ptr::eq(*other, target)).count();
                let ordinal = if earlier == 0 { String::new() } else { format!("-{}", earlier + 1) };
                format!("{stem}.{:.60}{ordinal}.{extension}", target.triple)
            }
            None => format!("{stem}.{extension}"),
        }
    }

    fn target_label(&self) -> Option<String> {
        self.part.runs.last().map(|run| run.target.clone()).or_else(|| self.target.map(Target::to_string))
    }

    fn host_triple(&self) -> Result<String> {
        let asked = Invocation::new(self.workshop.toolchain.tool("llvm-config")?).arg("--host-target");
        Ok(asked.run(self.workshop.recipe.timeout(), self.workshop.job)?.into_output()?.trim().into())
    }
}
