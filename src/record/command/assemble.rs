//! Makes one trace of what a command's hosts have reported.

use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Result;
use itertools::Itertools;

use super::dumps::{self, Dumped};
use super::host::HostCommand;
use super::label::label;
use super::link::LinkReport;
use super::link_inputs::{self, WarmCache, without_offset};
use super::mlir::MlirHost;
use super::plan::Plan;
use super::probing::Probed;
use super::rustc;
use super::tool::Role;
use crate::analysis::diagnose;
use crate::analysis::matrix::{Column, Matrix};
use crate::base::job::Job;
use crate::import;
use crate::llvm::toolchain::process::{Ending, Finished};
use crate::model::code::Code;
use crate::model::finding::Finding;
use crate::model::recipe::{Level, LtoMode, NAMED_PIPELINES, Recipe};
use crate::model::trace::build_step::BuildStep;
use crate::model::trace::source::Source;
use crate::model::trace::work::{Way, Work};
use crate::model::trace::{Command, Llvm, Module, Phase, Run, Status, Trace};
use crate::record::embed::note_logged_files;
use crate::record::file_kind::FileKind;
use crate::record::finish::finish;
use crate::record::lto::BitcodeKind;
use crate::record::run_builder::{LINK_PREFIX, RunBuilder};
use crate::record::timing::outside_runs;

pub struct TraceBuilder<'a> {
    pub recipe: &'a Recipe,
    pub plan: &'a Plan,
    pub build_step: &'a BuildStep,
    pub environment: &'a [(String, String)],
    /// The compiles come first.
    pub probed: &'a mut [Probed],
    pub dumped: &'a [Dumped],
    pub mlir: &'a mut [MlirHost],
    /// Each with the added plugin that it is about, if any.
    pub findings: &'a [(Option<PathBuf>, Finding)],
    /// Why the linker was not watched.
    pub unwatched: Option<&'a str>,
    pub cache: Option<&'a WarmCache>,
    pub link_report: Option<&'a LinkReport>,
    /// Where a rehearsal has its output.
    pub rehearsed: PathBuf,
    pub job: &'a Job,
}

impl TraceBuilder<'_> {
    pub fn so_far(&mut self) -> Result<Trace> {
        self.trace(RunBuilder::snapshot, false)
    }

    pub fn finish(mut self, finished: &Finished) -> Result<Trace> {
        let knows_culprit = self.probed().flat_map(|probed| &probed.listener.runs).any(|run| run.has_died);
        let mut trace = self.trace(|run| run.finish_among_threads(knows_culprit), true)?;
        trace.commands[0].messages.clone_from(&finished.messages);
        trace.commands[0].work = Some(self.work(&trace, finished));
        let has_crashed = trace.runs.iter().any(Run::has_crashed);
        trace.status = match finished.ending {
            Ending::Exited(0) | Ending::Unknown if !has_crashed => Status::Complete,
            Ending::Unknown => Status::Cancelled,
            _ if finished.was_interrupted() => Status::Cancelled,
            _ => Status::Failed,
        };
        self.add_written_objects(&mut trace);
        self.plan
            .link
            .iter()
            .for_each(|link| self.add_inputs(link, &mut trace, finished.ending != Ending::Unknown));
        self.add_dumps(&mut trace);
        let causes = self.link_report.iter().flat_map(|report| &report.findings).filter(|_| !has_crashed);
        trace.findings.splice(0..0, causes.cloned());
        trace.links.extend(self.link_report.and_then(|report| report.link.clone()));
        if trace.status == Status::Failed {
            trace.findings.push(match has_crashed {
                true => diagnose::crash::finding(&trace, finished),
                false => diagnose::command::failed(finished, &trace.findings),
            });
        }
        self.review_plugins(&mut trace)?;
        self.mlir.iter().for_each(|host| host.listener.review(&mut trace));
        for (plugin, finding) in self.findings {
            match plugin {
                Some(path) => self.note(&mut trace, &path.to_string_lossy(), Some(finding.clone())),
                None => trace.findings.push(finding.clone()),
            }
        }
        trace.findings.extend(self.warm_cache(&trace));
        let incremental = self.plan.of_crate.as_ref().filter(|it| it.has_incremental_cache);
        trace.findings.extend(incremental.map(|it| diagnose::command::incremental(&it.title)));
        if trace.is_light() {
            let named = |path: PathBuf| Source { path: path.display().to_string(), ..Source::default() };
            trace.sources.extend(self.plan.own_sources().into_iter().map(named));
        }
        let losses = self.probed().flat_map(|probed| probed.listener.losses());
        let losses = losses.chain(self.mlir.iter().flat_map(|host| host.listener.streams.losses()));
        let started = SystemTime::now() - finished.span.start.elapsed();
        finish(&mut trace, started, losses, self.probed().map(|probed| &probed.toolchain), |target| {
            self.matrix(target)
        });
        trace.findings.extend(diagnose::abi::findings(&trace.objects));
        Ok(trace)
    }

    pub(super) fn probed(&self) -> impl DoubleEndedIterator<Item = &Probed> + Clone {
        self.probed.iter()
    }

    pub(super) fn compile(&self) -> Option<&Probed> {
        self.probed().find(|probed| probed.host.driver().is_none())
    }

    pub(super) fn link(&self) -> Option<&Probed> {
        self.probed().rfind(|probed| probed.host.driver().is_some())
    }

    fn add_dumps(&self, trace: &mut Trace) {
        for Dumped { trace: imported, toolchain, reason, fix, is_second_run } in self.dumped {
            let (mut part, missing) = (imported.clone(), import::not_covered(imported));
            part.findings.retain(|finding| finding.code != Code::LogImported);
            part.findings.push(diagnose::command::from_dumps(reason, fix, *is_second_run, &missing));
            part.status = Status::Complete;
            part.runs.iter_mut().filter(|run| !run.is_mlir()).for_each(note_logged_files);
            trace.append(part);
            let llvm = toolchain
                .clone()
                .filter(|it| it.major > 0)
                .map(|it| Llvm { version: it.version, prefix: it.prefix });
            trace.llvm = trace.llvm.take().or(llvm);
        }
        if !self.dumped.is_empty() && trace.runs.iter().all(Run::is_imported) {
            trace.log = Some(dumps::LOG_NAME.into());
        }
    }

    fn trace(
        &mut self,
        mut take: impl FnMut(&mut RunBuilder) -> Result<Run>,
        has_ended: bool,
    ) -> Result<Trace> {
        let (plan, mut runs, mut modules) = (self.plan, Vec::new(), Vec::new());
        let all_plugins =
            self.probed().flat_map(Probed::plugins).map(|plugin| plugin.name).unique().collect_vec();
        for probed in self.probed.iter_mut() {
            let mut absent = all_plugins.clone();
            absent.retain(|name| probed.plugins().all(|plugin| plugin.name != *name));
            let first = runs.len();
            for builder in &mut probed.listener.runs {
                let Some(facts) = builder.module.clone() else { continue };
                let mut run = label(take(builder)?, &facts, &probed.host, plan);
                run.notes.absent_plugins.clone_from(&absent);
                if let Some(contents) = builder.outcomes.as_ref().and_then(|it| it.input.clone()) {
                    run.input = Some(modules.len());
                    modules.push(Module { name: run.module.clone(), contents });
                }
                runs.push(run);
            }
            if probed.host.tool.role == Role::Rustc {
                rustc::join_phases(&mut runs[first..]);
                runs[first..].sort_by_cached_key(|run| (run.phase, run.module.len(), run.module.clone()));
            }
            // Threads start in any order.
            if probed.host.driver().is_some() {
                runs[first..]
                    .sort_by_cached_key(|run| (!run.is_of_combined_module(), run.module.clone(), run.phase));
            }
        }
        // Under -save-temps, one job of clang's only verifies the module.
        let has_passes = |run: &Run| match &run.light {
            Some(light) => light.steps != 1,
            None => run.passes.iter().any(|pass| pass.class != "VerifierPass"),
        };
        runs.retain(|run| !plan.has_driver || has_passes(run));
        for (index, run) in
            self.mlir.iter_mut().map(|host| host.listener.runs(has_ended)).flatten_ok().enumerate()
        {
            let (run, target) = (run?, runs.last().map(|run: &Run| run.target.clone()).unwrap_or_default());
            let module = if run.module.is_empty() {
                plan.compiles.first().map(HostCommand::name).unwrap_or_default().into()
            } else {
                run.module.clone()
            };
            runs.insert(index, Run { command: Some(0), module, target, ..run });
        }
        if runs.iter().filter_map(|run| run.lto).unique().count() > 1 {
            runs.iter_mut().for_each(|run| run.lto = run.lto.and(Some(LtoMode::Mixed)));
        }
        let toolchain = self.probed().next().map(|probed| probed.toolchain.clone());
        let toolchain = toolchain.or_else(|| self.mlir.iter().find_map(|host| host.toolchain.clone()));
        let level = match plan.hosts().next() {
            Some(host) if !matches!(host.tool.role, Role::Rustc | Role::Other) => host.level(),
            _ => runs.iter().find_map(|run| Some(Level::split(&run.pipeline_text)?.1)).unwrap_or_default(),
        };
        let passes = plan.hosts().find_map(HostCommand::pipeline_text).map(String::from);
        Ok(Trace {
            recipe: Recipe {
                level,
                passes,
                light: runs.iter().any(|run| run.light.is_some()),
                ..self.recipe.clone()
            },
            modules,
            llvm: toolchain.map(|found| Llvm { version: found.version, prefix: found.prefix }),
            directory: plan.command.directory.clone(),
            commands: vec![Command {
                purpose: plan.purpose(),
                arguments: plan.command.arguments.clone(),
                messages: String::new(),
                work: None,
            }],
            runs,
            build_step: Some(self.build_step.clone()),
            environment: self.environment.into(),
            ..Trace::default()
        })
    }

    fn work(&self, trace: &Trace, finished: &Finished) -> Work {
        let Plan { compiles, link, .. } = self.plan;
        Work {
            way: self
                .probed()
                .find_map(|probed| probed.way)
                .or((!self.mlir.is_empty()).then_some(Way::Preload))
                .or((!self.dumped.is_empty()).then_some(Way::Dumps)),
            front_end: compiles.iter().any(|host| host.is_compiler() || host.tool.role == Role::Rustc),
            back_end: compiles.iter().any(|host| host.generates_code() || host.tool.role == Role::Rustc)
                || link.is_some() && self.has_lto(trace)
                // Under -save-temps, a job without passes generates the code.
                || !trace.runs.is_empty() && self.plan.has_driver && self.plan.words.has("save-temps"),
            linker: link.is_some(),
            // MLIR's passes overlap, so the wall clock tells nothing of them.
            outside_runs: self
                .mlir
                .is_empty()
                .then(|| outside_runs(finished, self.probed().flat_map(|probed| &probed.listener.runs))),
        }
    }

    fn warm_cache(&self, trace: &Trace) -> Option<Finding> {
        let (cache, link) = (self.cache?, self.link().filter(|_| trace.status == Status::Complete)?);
        let (modules, has_plugins) = (self.modules_without_task(trace), !link.host.plugins().is_empty());
        (!modules.is_empty()).then(|| diagnose::command::warm_cache(&cache.folder, &modules, has_plugins))
    }

    /// The link's ThinLTO modules of which the trace has no run.
    pub(super) fn modules_without_task(&self, trace: &Trace) -> Vec<String> {
        let Some(link) = self.link() else { return Vec::new() };
        let directory = &self.plan.command.directory;
        let tasks: Vec<&Run> = trace.runs.iter().filter(|run| run.phase == Phase::Link).collect();
        let has_merged =
            tasks.iter().any(|run| run.is_of_combined_module() && run.lto != Some(LtoMode::Thin));
        let mut modules: Vec<String> = link_inputs::named(&link.host, directory, FileKind::Bitcode)
            .into_iter()
            .map(String::from)
            .collect();
        // Bitcode for full LTO has no task of its own either.
        if has_merged {
            let kind =
                |name: &str| BitcodeKind::of(&directory.join(name), &link.toolchain, self.recipe, self.job);
            modules.retain(|name| kind(name).is_ok_and(|kind| kind != BitcodeKind::Full));
        } else {
            // Of an archive, only the link itself knows which members it took.
            let members = link.listener.streams.link_inputs().into_iter().filter(|it| it.name.ends_with(')'));
            modules.extend(members.map(|it| without_offset(&it.name)));
        }
        let compiled = trace.runs.iter().filter(|run| run.pipeline_text.contains("thinlto-pre-link"));
        modules.extend(compiled.map(|run| run.module.clone()));
        modules.retain(|module| tasks.iter().all(|run| without_offset(&run.module) != *module));
        modules
    }

    /// The other pipelines that the compiler built for comparison.
    fn matrix(&self, target: &str) -> Option<Matrix> {
        let builder = self.compile()?.listener.runs.iter().find(|run| run.registry.is_some())?;
        let column = |(text, pipeline): &(String, _)| {
            let (name, level) = Level::split(text.trim_start_matches(LINK_PREFIX))?;
            Some(Column {
                name: NAMED_PIPELINES.into_iter().find(|known| *known == name)?,
                level,
                pipeline: Result::clone(pipeline),
            })
        };
        let columns = builder.shapes.iter().skip(1).filter_map(column).collect();
        Some(Matrix { target: target.into(), extension_points: Vec::new(), columns })
    }
}
