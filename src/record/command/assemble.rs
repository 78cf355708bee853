//! Makes one trace of what a command's hosts have reported.

use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use super::host::{HostCommand, TUNED_PREFIX};
use super::link_inputs::{self, WarmCache, without_offset};
use super::plan::Plan;
use super::probing::Probed;
use super::tool::Role;
use crate::analysis::diagnose;
use crate::analysis::matrix::{Column, Matrix};
use crate::base::job::Job;
use crate::llvm::toolchain::process::{Ending, Finished};
use crate::model::finding::Finding;
use crate::model::object::provenance::ModuleFacts;
use crate::model::recipe::{Level, LtoMode, NAMED_PIPELINES, Recipe};
use crate::model::trace::work::Work;
use crate::model::trace::{Command, Llvm, Phase, Run, Status, Trace};
use crate::record::file_kind::FileKind;
use crate::record::finish::finish;
use crate::record::lto::BitcodeKind;
use crate::record::run_builder::{COMBINED_MODULE, LINK_PREFIX, RunBuilder};
use crate::record::timing::outside_runs;

pub struct TraceBuilder<'a> {
    pub recipe: &'a Recipe,
    pub plan: &'a Plan,
    pub compile: Option<&'a mut Probed>,
    pub link: Option<&'a mut Probed>,
    /// Why the linker was not watched.
    pub unwatched: Option<&'a str>,
    pub cache: Option<&'a WarmCache>,
    /// Where a rehearsal has its output.
    pub rehearsed: PathBuf,
    pub job: &'a Job,
}

impl TraceBuilder<'_> {
    pub fn so_far(&mut self) -> Result<Trace> {
        self.trace(RunBuilder::snapshot)
    }

    pub fn finish(mut self, finished: &Finished) -> Result<Trace> {
        let knows_culprit = self.probed().flat_map(|probed| &probed.listener.runs).any(|run| run.has_died);
        let mut trace = self.trace(|run| run.finish_among_threads(knows_culprit))?;
        trace.commands[0].messages.clone_from(&finished.messages);
        trace.commands[0].work = Some(self.work(&trace, finished));
        let has_crashed = trace.runs.iter().any(Run::has_crashed);
        trace.status = match finished.ending {
            Ending::Exited(0) if !has_crashed => Status::Complete,
            _ if finished.was_interrupted() => Status::Cancelled,
            _ => Status::Failed,
        };
        self.add_objects(&mut trace);
        if trace.status == Status::Failed {
            trace.findings.push(match has_crashed {
                true => diagnose::crash::finding(&trace, finished),
                false => diagnose::command::failed(finished),
            });
        }
        self.review_plugins(&mut trace)?;
        trace.findings.extend(self.warm_cache(&trace));
        let losses = self.probed().flat_map(|probed| probed.listener.streams.losses());
        finish(&mut trace, losses, self.probed().map(|probed| &probed.toolchain), |target| {
            self.matrix(target)
        });
        trace.findings.extend(diagnose::abi::findings(&trace.objects));
        Ok(trace)
    }

    pub(super) fn probed(&self) -> impl Iterator<Item = &Probed> {
        self.compile.as_deref().into_iter().chain(self.link.as_deref())
    }

    fn trace(&mut self, mut take: impl FnMut(&mut RunBuilder) -> Result<Run>) -> Result<Trace> {
        let (plan, mut runs) = (self.plan, Vec::new());
        let all_plugins =
            self.probed().flat_map(Probed::plugins).map(|plugin| plugin.name).unique().collect_vec();
        for probed in self.compile.as_deref_mut().into_iter().chain(self.link.as_deref_mut()) {
            let mut absent = all_plugins.clone();
            absent.retain(|name| probed.plugins().all(|plugin| plugin.name != *name));
            let first = runs.len();
            for builder in &mut probed.listener.runs {
                let Some(facts) = builder.module.clone() else { continue };
                let mut run = label(take(builder)?, &facts, &probed.host, plan);
                run.notes.absent_plugins.clone_from(&absent);
                runs.push(run);
            }
            // Threads start in any order.
            if probed.host.driver().is_some() {
                runs[first..]
                    .sort_by_cached_key(|run| (!run.is_of_combined_module(), run.module.clone(), run.phase));
            }
        }
        // Under -save-temps, one job of clang's only verifies the module.
        runs.retain(|run| !plan.has_driver || run.passes.iter().any(|pass| pass.class != "VerifierPass"));
        if runs.iter().filter_map(|run| run.lto).unique().count() > 1 {
            runs.iter_mut().for_each(|run| run.lto = run.lto.and(Some(LtoMode::Mixed)));
        }
        let toolchain = self.probed().next().map(|probed| probed.toolchain.clone());
        let level = plan.hosts().next().map(HostCommand::level).unwrap_or_default();
        let passes = plan.hosts().find_map(HostCommand::pipeline_text).map(String::from);
        Ok(Trace {
            recipe: Recipe { level, passes, ..self.recipe.clone() },
            llvm: toolchain.map(|found| Llvm { version: found.version, prefix: found.prefix }),
            directory: plan.command.directory.clone(),
            commands: vec![Command {
                purpose: plan.purpose(),
                arguments: plan.command.arguments.clone(),
                messages: String::new(),
                work: None,
            }],
            runs,
            ..Trace::default()
        })
    }

    fn work(&self, trace: &Trace, finished: &Finished) -> Work {
        let Plan { compiles, link, .. } = self.plan;
        Work {
            front_end: compiles.iter().any(|host| host.is_compiler()),
            back_end: compiles.iter().any(HostCommand::generates_code)
                || link.is_some() && self.has_lto(trace)
                // Under -save-temps, a job without passes generates the code.
                || !trace.runs.is_empty() && self.plan.has_driver && self.plan.words.has("save-temps"),
            linker: link.is_some(),
            outside_runs: Some(outside_runs(
                finished,
                self.probed().flat_map(|probed| &probed.listener.runs),
            )),
        }
    }

    fn warm_cache(&self, trace: &Trace) -> Option<Finding> {
        let (cache, link) = (self.cache?, self.link.as_deref().filter(|_| trace.status == Status::Complete)?);
        let (modules, has_plugins) = (self.modules_without_task(trace), !link.host.plugins().is_empty());
        (!modules.is_empty()).then(|| diagnose::command::warm_cache(&cache.folder, &modules, has_plugins))
    }

    /// The link's ThinLTO modules of which the trace has no run.
    pub(super) fn modules_without_task(&self, trace: &Trace) -> Vec<String> {
        let Some(link) = self.link.as_deref() else { return Vec::new() };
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
            modules.extend(self.cache.iter().flat_map(|cache| cache.bitcode_members(directory)));
        }
        let compiled = trace.runs.iter().filter(|run| run.pipeline_text.contains("thinlto-pre-link"));
        modules.extend(compiled.map(|run| run.module.clone()));
        modules.retain(|module| tasks.iter().all(|run| without_offset(&run.module) != *module));
        modules
    }

    /// The other pipelines that the compiler built for comparison.
    fn matrix(&self, target: &str) -> Option<Matrix> {
        let builder = self.compile.as_deref()?.listener.runs.iter().find(|run| run.registry.is_some())?;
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

fn label(mut run: Run, facts: &ModuleFacts, host: &HostCommand, plan: &Plan) -> Run {
    let is_combined = facts.name == COMBINED_MODULE && host.driver().is_some();
    let (phase, lto) = match host.tool.role {
        _ if is_combined && !facts.functions.is_empty() => (Phase::Link, Some(LtoMode::Full)),
        _ if host.driver().is_some() || host.is_thin_back_end() => (Phase::Link, Some(LtoMode::Thin)),
        Role::Compiler if host.lto().is_some() => (Phase::PreLink, host.lto()),
        _ => (Phase::Compile, None),
    };
    run.notes.combined_module = is_combined;
    Run {
        module: module_name(&facts.name, host, plan),
        target: facts.triple.clone(),
        phase: if run.phase == Phase::Codegen { run.phase } else { phase },
        lto,
        driver: host.driver(),
        command: Some(0),
        pipeline_text: run.pipeline_text.trim_start_matches(TUNED_PREFIX).into(),
        ..run
    }
}

/// A file that the driver made on the way, such as `/tmp/a-3f09c1.o`, goes by the name of its source.
pub(super) fn module_name(identifier: &str, host: &HostCommand, plan: &Plan) -> String {
    if identifier == COMBINED_MODULE && host.driver().is_some() {
        return Run::COMBINED_MODULE.into();
    }
    let is_made_here = host.driver().is_some() && plan.words.iter().all(|word| word != identifier);
    let source = plan.compiles.iter().find(|compile| is_made_here && compile.writes_like(identifier));
    source.and_then(HostCommand::input).unwrap_or(identifier).into()
}
