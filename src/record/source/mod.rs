//! C and C++: clang's own run of its optimiser, wherever clang's flags can say the recipe.

pub mod flags;
mod trial;

use std::fs;
use std::path::Path;

use anyhow::{Result, bail};

use super::RecordContext;
use super::command::{Compiler, TUNED_PREFIX};
use super::input::Input;
use super::optimise::Stage;
use super::task::Task;
use super::watch::Watch;
use crate::analysis::diagnose::input::Obstacle;
use crate::base::job::Cancelled;
use crate::base::place::{destination, is_same_place, resolve};
use crate::llvm::probe::event::Event;
use crate::llvm::toolchain::invocation::{ClangRequest, Invocation, Output, loadable};
use crate::llvm::toolchain::process::Ending;
use crate::model::object::provenance::ModuleFacts;
use crate::model::recipe::{Level, Recipe};
use crate::model::trace::source::Source;
use crate::model::trace::work::Work;
use crate::model::trace::{Module, Run};
use crate::record::file_kind::FileKind;

impl Task<'_> {
    /// Adds clang's run to the trace. `None` leaves the input to opt, and a finding then names the flags
    /// that are lost. The stage's module is the source file.
    pub fn optimise_in_clang(&mut self, input: &Input, stage: Stage<'_>) -> Result<Option<ModuleFacts>> {
        let recipe = self.context.recipe;
        if input.kind != FileKind::Source && !recipe.resumes_clang {
            return Ok(None);
        }
        let noted = self.part.commands.len();
        let obstacle = match self.try_clang(input, stage)? {
            Ok(facts) => return Ok(Some(facts)),
            Err(obstacle) => obstacle,
        };
        if recipe.resumes_clang {
            bail!("clang's run cannot be repeated: {obstacle}");
        }
        self.part.commands.truncate(noted);
        self.part.findings.extend(flags::lost_in_opt(recipe, &obstacle));
        self.part.findings.extend(self.flags_without_trace(input)?);
        Ok(None)
    }

    fn try_clang(&mut self, input: &Input, stage: Stage<'_>) -> Result<Result<ModuleFacts, Obstacle>> {
        let RecordContext { recipe, goal, toolchain, probe, job, .. } = self.context;
        let (lto, level) = match self.in_clangs_terms(stage) {
            Ok(terms) => terms,
            Err(obstacle) => return Ok(Err(obstacle)),
        };
        // clang puts some files beside its output.
        let unused = self.scratch.file(&self.file_name("opt.bc"));
        let output =
            if matches!(stage.output, Output::Nothing) { Output::Bitcode(&unused) } else { stage.output };
        let is_ir = input.kind != FileKind::Source;
        let request = ClangRequest { input: stage.module, is_ir, target: self.target, lto };
        let plain = toolchain.clang_to_optimised(recipe, request, output)?;
        let compiler = match Compiler::of(&plain, probe, job)? {
            Ok(compiler) => compiler,
            Err(reason) => return Ok(Err(Obstacle::Unwatched(reason))),
        };
        if recipe.passes.is_some() && stage.lto.is_none() && compiler.level != level {
            return Ok(Err(Obstacle::Passes));
        }

        let passes = compiler.shape.trim_start_matches(TUNED_PREFIX);
        let (name, purpose) = (input.name(), self.purpose(stage));
        let labels = self.labels(&name, Stage { passes, ..stage });
        let with_probe = |command: Invocation| command.arg(format!("-fpass-plugin={}", loadable(probe)));
        let shown = goal.emit_ir.as_deref().map_or(stage.output, Output::Text);
        let shown = toolchain.clang_to_optimised(recipe, request, shown)?;
        let shown = if self.skipping_probe().is_some() { with_probe(shown) } else { shown };
        let command = Some(self.note_command(&purpose, &self.with_skips(shown, &labels)));
        self.note_work(Work { front_end: true, ..Work::default() });

        let shape_only = self.is_shape_only();
        let watched = if shape_only { self.printing_pipeline(request, output)? } else { plain.clone() };
        // A crash is a finding, and needs no files for a bug report.
        let watched = compiler.announce_plugins(with_probe(watched).arg("-fno-crash-diagnostics"));
        let headers = self.scratch.file(&self.file_name("headers"));
        let watched = if recipe.locations { listing_headers(watched, &headers) } else { watched };
        let watch = Watch {
            command: self.with_skips(watched, &labels),
            recipe: &Recipe {
                no_ir: recipe.no_ir || !goal.steps,
                plugins: Vec::new(),
                ..Recipe::clone(recipe)
            },
            shapes: std::slice::from_ref(&compiler.shape),
            labels: Run { command, ..labels },
            shape_only,
        };
        let mut seen = self.watch_optimiser(watch, &purpose, stage)?;
        let is_printed = shape_only && seen.finished.ending.is_success();
        if let Some(builder) = seen.builder.as_mut().filter(|builder| is_printed && builder.module.is_none())
        {
            builder.handle(Event::Begin(ModuleFacts {
                triple: compiler.triple.clone(),
                ..ModuleFacts::default()
            }))?;
        }
        let Some(facts) = self.add_run(&mut seen)? else {
            // The way through opt has the better messages for a bad source, target, plugin or option.
            return match seen.finished.ending {
                Ending::Cancelled => Err(Cancelled.into()),
                Ending::TimedOut(_) => bail!("cannot compile {}: {}", name, seen.finished.failure()),
                Ending::Exited(0) => Ok(Err(Obstacle::Unwatched("it reported no pass".into()))),
                _ => Ok(Err(Obstacle::Refused(self.shorten(&seen.finished.failure())))),
            };
        };
        self.part.findings.extend(compiler.repeated_plugin());
        self.part.sources.extend(listed_headers(&headers));
        if goal.steps && !recipe.keeps_all_ir() {
            self.embed_for_replay(input, lto)?;
        }
        self.check_ending(&seen.finished)?;
        if shape_only && stage.lto.is_some() {
            // The link's pipeline shows only in a link.
            let unoptimised = plain.args(["-Xclang", "-disable-llvm-passes"]);
            self.run_front_end(input, &unoptimised)?;
        }
        Ok(Ok(ModuleFacts { name, ..facts }))
    }

    /// Whether the pipeline is ThinLTO's, if it is for LTO at all, and its level.
    fn in_clangs_terms(&self, stage: Stage<'_>) -> Result<(Option<bool>, Level), Obstacle> {
        let recipe = self.context.recipe;
        let may_pre_link = stage.lto.is_some() || recipe.resumes_clang;
        match Level::split(stage.passes) {
            _ if !recipe.legacy_plugins.is_empty() => Err(Obstacle::Legacy),
            _ if recipe.needs_opt_for_sites() => Err(Obstacle::SitePasses),
            _ if recipe.strip_optnone => Err(Obstacle::StripOptnone),
            Some(("default", level)) => Ok((None, level)),
            Some(("lto-pre-link", level)) if may_pre_link => Ok((Some(false), level)),
            Some(("thinlto-pre-link", level)) if may_pre_link => Ok((Some(true), level)),
            _ => Err(Obstacle::Passes),
        }
    }

    /// A pipeline depends on the flags, not on the code. An older clang ignores the option, and runs its
    /// passes on the empty file.
    fn printing_pipeline(&self, request: ClangRequest<'_>, output: Output<'_>) -> Result<Invocation> {
        let extension = request.input.extension().unwrap_or_default();
        let empty = self.scratch.file(&self.file_name("empty")).with_added_extension(extension);
        fs::write(&empty, "")?;
        let request = ClangRequest { input: &empty, ..request };
        let command = self.context.toolchain.clang_to_optimised(self.context.recipe, request, output)?;
        Ok(command.args(["-w", "-mllvm", "-print-pipeline-passes"]))
    }

    /// `extract` runs clang again on this module, for the IR that was not kept.
    fn embed_for_replay(&mut self, input: &Input, lto: Option<bool>) -> Result<()> {
        let noted = self.part.commands.len();
        let module = self.compile_source(input, lto);
        self.part.commands.truncate(noted);
        let contents = self.context.spool.add(&fs::read(module?)?)?;
        if let Some(run) = self.part.runs.last_mut() {
            run.input = Some(self.part.modules.len());
            self.part.modules.push(Module { name: input.name(), contents });
        }
        Ok(())
    }
}

/// A header with only macros and constants has no location, and matters all the same.
fn listing_headers(command: Invocation, list: &Path) -> Invocation {
    command.env("CC_PRINT_HEADERS", "1").env("CC_PRINT_HEADERS_FILE", list.to_string_lossy())
}

fn listed_headers(list: &Path) -> Vec<Source> {
    let (text, folder) =
        (fs::read_to_string(list).unwrap_or_default(), super::current_folder().unwrap_or_default());
    let paths = text.lines().map(|name| (resolve(&folder, name), folder.join(name)));
    // A `..` after a link leads elsewhere.
    let paths =
        paths.map(|(plain, named)| if is_same_place(&plain, &named) { plain } else { destination(&named) });
    paths.map(|path| Source { path: path.display().to_string(), ..Source::default() }).collect()
}
