//! Builds a run from one of the probe's streams.

mod audit;
mod light;
mod output;
mod steps;
mod unseen;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::{Instant, UNIX_EPOCH};

use anyhow::{Context, Result};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::cursor::Cursor;
use super::embed::note_files;
use super::shape;
use crate::base::scratch::shorten_module_id;
use crate::ir::private::without_embedded_source;
use crate::llvm::probe::Loss;
use crate::llvm::probe::event::{Event, Registry, Role, Shape, UnitEvent};
use crate::model::blob::Spool;
use crate::model::object::provenance::ModuleFacts;
use crate::model::pipeline::{NamedPass, NodeId, NodeKind, Pipeline};
use crate::model::store::{Edit, Entity, EntityKind, StoreWriter, Version};
use crate::model::trace::light::{FunctionOutcome, Light};
use crate::model::trace::log::{LogWriter, StepLog};
use crate::model::trace::notes::{Broken, PassError, Stale};
use crate::model::trace::{Outcome, Phase, Run, Step};
use crate::record::plugin_report::as_pipeline;

/// What a tool runs in place of the pipeline when only the shape is wanted.
pub const PLACEHOLDER_PASS: &str = "no-op-module";
/// The identifier of the module into which full LTO merges its inputs.
pub const COMBINED_MODULE: &str = "ld-temp.o";
/// Makes the probe build a named pipeline as a linker does, which opt's text cannot ask for.
pub const LINK_PREFIX: &str = "passlens-link-";
/// A pass may report an error for each instruction.
const KEPT_ERRORS: usize = 100;
const UNKNOWN_NUMBER: &str = "the probe used a number that it had not introduced";

#[derive(Clone)]
pub struct RunBuilder {
    pub registry: Option<Registry>,
    /// Each pipeline that was asked for: its text, and its graph or why LLVM refused it.
    pub shapes: Vec<(String, Result<Pipeline, String>)>,
    /// Known once a pass is about to run.
    pub module: Option<ModuleFacts>,
    /// Whether the tool crashed in this run's thread.
    pub has_died: bool,
    /// A module's identifier and its object. Such a stream holds nothing else, and gives no run.
    pub emitted: Option<(String, Vec<u8>)>,
    /// From when its first event was read to when its last was.
    pub heard: Option<Range<Instant>>,
    /// What the run lacks, as far as its own events tell.
    pub losses: Vec<Loss>,
    /// Whether it leaves out source that the IR embeds.
    pub hides_source: bool,
    /// For a light stream.
    pub outcomes: Option<light::Outcomes>,
    run: Run,
    shape_only: bool,
    /// The nodes that were entered, each with whether its unit had any code.
    seen: FxHashMap<NodeId, bool>,
    store: StoreWriter,
    log: LogWriter,
    output: output::Output,
    /// The step that ended last, until anything else starts or ends.
    just_left: Option<usize>,
    cursor: Cursor,
    /// The legacy pass managers' passes, in order. Their events say which runs, so they need no cursor.
    legacy_passes: Vec<NodeId>,
    announced: Option<NodeId>,
    pass_names: HashMap<String, String>,
    classes: Vec<(String, bool)>,
    /// By the probe's numbers: the store's number, and the entity.
    entities: Vec<(u32, Entity)>,
    passes: HashMap<(u32, NodeId), u32>,
    units: HashMap<UnitEvent, u32>,
    /// The step of each pass that is running; `None` for a manager.
    open: Vec<Option<usize>>,
    function_count: usize,
    module_instructions: u32,
    /// The builder as it was at the checkpoint, which takes the events of a second run.
    second: Option<Box<Self>>,
    is_repeating: bool,
}

impl RunBuilder {
    /// `run` brings the labels. With `shape_only` the tool runs [`PLACEHOLDER_PASS`], which shows
    /// what it adds around a pipeline, and the run gets no steps.
    pub fn new(run: Run, shape_only: bool, spool: Arc<Spool>) -> Self {
        Self {
            registry: None,
            shapes: Vec::new(),
            module: None,
            has_died: false,
            emitted: None,
            heard: None,
            losses: Vec::new(),
            hides_source: false,
            outcomes: None,
            seen: FxHashMap::from_iter([(NodeId::ROOT, false)]),
            run,
            shape_only,
            store: StoreWriter::new(Some(Arc::clone(&spool))),
            log: LogWriter::new(Some(spool)),
            output: Default::default(),
            just_left: None,
            cursor: Cursor::default(),
            legacy_passes: Vec::new(),
            announced: None,
            pass_names: HashMap::new(),
            classes: Vec::new(),
            entities: Vec::new(),
            passes: HashMap::new(),
            units: HashMap::new(),
            open: Vec::new(),
            function_count: 0,
            module_instructions: 0,
            second: None,
            is_repeating: false,
        }
    }

    pub fn handle(&mut self, event: Event) -> Result<()> {
        let now = Instant::now();
        self.heard.get_or_insert(now..now).end = now;
        if let Some(second) = self.second.as_mut().filter(|_| self.is_repeating)
            && !matches!(event, Event::Repeated { .. })
        {
            return second.handle(event);
        }
        match event {
            Event::Registry(registry) => self.set_registry(registry),
            Event::PassNames(names) => self.pass_names = names.into_iter().collect(),
            Event::Shape(shape) => self.add_shape(shape)?,
            Event::Begin(facts) => self.begin(facts),
            Event::Died => self.has_died = true,
            Event::Mlir(_) => anyhow::bail!("a stream of LLVM's has an event of MLIR's"),
            Event::Class { name, is_manager } => self.classes.push((name, is_manager)),
            Event::Entity(entity) => self.entities.push((self.store.entity(entity.clone()), entity)),
            Event::Version { entity, effect, instructions, mut edits } => {
                let (entity, Entity { kind, .. }) =
                    *self.entities.get(entity as usize).context(UNKNOWN_NUMBER)?;
                if let (EntityKind::Header, Some([Edit::Add(header), ..])) = (kind, edits.as_deref_mut()) {
                    shorten_module_id(header);
                }
                if let (EntityKind::Metadata, Some(edits)) = (kind, &edits) {
                    note_files(edits, &mut self.run.notes);
                }
                if self.hides_source && matches!(kind, EntityKind::Metadata | EntityKind::Assembly) {
                    for edit in edits.iter_mut().flatten() {
                        if let Edit::Add(line) = edit {
                            *line = without_embedded_source(line).into();
                        }
                    }
                }
                let step = self.running_step();
                if self.run.steps.is_empty() && instructions > 0 {
                    self.function_count += 1;
                    self.module_instructions = self.module_instructions.saturating_add(instructions);
                }
                let version = Version { entity, step: step.map(|step| step as u32), effect, instructions };
                self.store.add(version, edits.as_deref())?;
            }
            Event::Enter(pass) => drop(self.enter(pass)?),
            Event::Skip { pass, is_optnone } => {
                if let Some(node) = self.enter(pass)?.filter(|_| !self.shape_only) {
                    self.run.notes.count_skip(node, is_optnone);
                    // Nothing inside a skipped manager runs.
                    self.seen.insert(node, false);
                }
                if let Some(step) = self.leave() {
                    self.run.steps[step].outcome = Outcome::Skipped;
                }
            }
            Event::Leave { nanoseconds, preserved_all, instructions, module_instructions } => {
                self.module_instructions = module_instructions;
                if let Some(index) = self.leave() {
                    let step = &mut self.run.steps[index];
                    step.versions.end = self.store.version_count();
                    let has_changed = self.store.has_changes(index, &step.versions);
                    step.outcome = if has_changed { Outcome::Changed } else { Outcome::Unchanged };
                    (step.nanoseconds, step.claims_no_change) = (nanoseconds, preserved_all);
                    (step.instructions_after, step.module_instructions) = (instructions, module_instructions);
                }
            }
            Event::Offers { registrant, names } => self.add_offers(registrant, names),
            Event::OptNoneCounts(restraints) => self.run.notes.restraints = restraints,
            Event::Broken(complaints) => {
                let step = self.open.last().copied().flatten();
                self.run.notes.broken.extend(step.map(|step| Broken { step, complaints }));
            }
            Event::Stale(analysis) => {
                let step = self.open.last().copied().flatten();
                self.run.notes.stale.extend(step.map(|step| Stale { step, analysis }));
            }
            Event::Digests(digests) => {
                self.run
                    .notes
                    .digests
                    .push(digests.into_iter().map(|(name, it)| (name, it as u32)).collect());
            }
            Event::Input(bitcode) => self.begin_light(&bitcode)?,
            Event::Outcome { symbol, nanoseconds, instructions_before, instructions_after, outline } => {
                let rest = FunctionOutcome::default();
                let function =
                    FunctionOutcome { symbol, nanoseconds, instructions_before, instructions_after, ..rest };
                self.add_outcome(function, &outline)?;
            }
            Event::Totals { source_filename, steps, nanoseconds } => {
                self.end_light(Light { source_filename, steps, nanoseconds, ..Light::default() })?;
            }
            Event::Remark(remark) if let Some(outcomes) = &mut self.outcomes => outcomes.hear(&remark),
            Event::Remark(remark) => {
                if let Some(entry) = self.log_entry(None)? {
                    entry.remarks.push(remark);
                }
            }
            Event::AssemblyLocations(locations) => {
                if let Some(entry) = self.log_entry(None)? {
                    entry.assembly_locations = locations;
                }
            }
            Event::Printed { bytes, replaces } => self.output.add(bytes, replaces),
            Event::Computed(class) => {
                let name = self.class_name(class)?;
                self.log_entry(None)?.into_iter().for_each(|entry| entry.computed.push(name.clone()));
            }
            // Older versions invalidate after they have reported the pass's end.
            Event::Invalidated(class) => {
                let name = self.class_name(class)?;
                self.log_entry(self.just_left)?
                    .into_iter()
                    .for_each(|entry| entry.invalidated.push(name.clone()));
            }
            Event::Codegen => (self.run.phase, self.run.pipeline_text) = (Phase::Codegen, "back end".into()),
            Event::Structure(nodes) => {
                shape::extend(&mut self.run.pipeline, nodes, &self.registry.clone().unwrap_or_default())?;
                self.legacy_passes = self.run.pipeline.find(NodeId::ROOT, NodeKind::Pass);
            }
            Event::At(pass) => {
                self.announced = Some(*self.legacy_passes.get(pass as usize).context(UNKNOWN_NUMBER)?);
            }
            Event::Emitted { module, object } => self.emitted = Some((module, object)),
            Event::Failed(message) => {
                let step = self.running_step().filter(|_| self.run.notes.errors.len() < KEPT_ERRORS);
                self.run.notes.errors.extend(step.map(|step| PassError { step, message }));
            }
            Event::Audit(printed) => self.audit(printed)?,
            Event::Checkpoint => {
                self.second = None;
                self.second = Some(Box::new(Self { store: self.store.branch(), ..self.clone() }));
            }
            Event::Again => self.is_repeating = true,
            Event::Repeated { is_whole } => {
                self.is_repeating = false;
                if let Some(second) = self.second.take().filter(|_| is_whole) {
                    self.take_second_run(*second);
                }
            }
            Event::End => {
                self.second = None;
                if !self.shape_only && self.module.is_some() && self.open.is_empty() {
                    self.losses.extend(self.unseen_passes());
                }
            }
        }
        Ok(())
    }

    pub fn offered_passes(&self) -> Vec<NamedPass> {
        self.run.notes.offered_passes().map(|(_, pass)| pass).collect()
    }

    pub fn pipeline_text(&self) -> &str {
        &self.run.pipeline_text
    }

    pub fn fraction(&self) -> Option<f32> {
        super::progress::fraction(&self.run, self.function_count)
    }

    /// The run so far, without a step that is still going on.
    pub fn snapshot(&mut self) -> Result<Run> {
        let mut run = Run { ir: self.store.snapshot()?, log: self.log.snapshot()?, ..self.run.clone() };
        run.steps.truncate(self.open.iter().flatten().next().copied().unwrap_or(usize::MAX));
        run.notes.broken.retain(|broken| broken.step < run.steps.len());
        run.notes.errors.retain(|error| error.step < run.steps.len());
        Ok(run)
    }

    /// A crash in one thread also ends the others, whose passes are not to blame.
    pub fn finish_among_threads(&mut self, knows_culprit: bool) -> Result<Run> {
        if knows_culprit && !self.has_died { self.snapshot() } else { self.finish() }
    }

    /// A step that has not ended stays as crashed.
    pub fn finish(&mut self) -> Result<Run> {
        self.keep_output();
        let mut run = std::mem::take(&mut self.run);
        if self.shape_only {
            (run.steps, run.units, run.passes) = Default::default();
            (run.notes.broken, run.notes.errors, run.notes.foreign_passes) = Default::default();
        } else {
            (run.ir, run.log) = (self.store.snapshot()?, self.log.snapshot()?);
        }
        Ok(run)
    }

    /// A pass may act otherwise in a fork, which starts no program and writes no file.
    fn take_second_run(&mut self, mut second: Self) {
        let course = |step: &Step| (step.pass, step.unit);
        if self.run.steps.iter().map(course).eq(second.run.steps.iter().map(course)) {
            // Only the first run's files have what `printf` wrote.
            second.run.notes.output = std::mem::take(&mut self.run.notes.output);
            // The fork ends before the last digests are sent.
            second.run.notes.digests = std::mem::take(&mut self.run.notes.digests);
            *self = second;
        } else {
            let (missing, cause) = (
                "the steps that made some changes",
                "the second run, which looks for them, took other steps",
            );
            self.losses.push(Loss { missing: missing.into(), cause: cause.into() });
        }
    }

    fn set_registry(&mut self, registry: Registry) {
        let parsers = registry.registrants.iter().filter(|one| one.role == Role::Plugin && one.parses_names);
        self.run.notes.offers = parsers.map(|plugin| (plugin.name.clone(), Vec::new())).collect();
        self.registry = Some(registry);
    }

    fn add_offers(&mut self, registrant: usize, names: Vec<(String, String, String)>) {
        let plugin = self.registry.as_ref().and_then(|registry| registry.registrants.get(registrant));
        if let Some(offers) = plugin.and_then(|plugin| self.run.notes.offers.get_mut(&plugin.name)) {
            *offers = names.iter().map(|(unit, name, _)| as_pipeline(unit, name)).collect();
        }
        let of_one_pass = names.into_iter().filter(|(.., class)| !class.is_empty());
        // Of two names for one class, nothing tells which one made a pass.
        for (class, names) in of_one_pass.map(|(_, name, class)| (class, name)).into_group_map() {
            self.run
                .notes
                .offered_names
                .extend(names.into_iter().all_equal_value().ok().map(|name| (class, name)));
        }
    }

    /// A link reports the shapes of both kinds of LTO; only the module tells which one runs.
    fn begin(&mut self, facts: ModuleFacts) {
        let kind = if facts.name == COMBINED_MODULE { "lto<" } else { "thinlto<" };
        let runs_here =
            |text: &str| text.strip_prefix(LINK_PREFIX).is_none_or(|named| named.starts_with(kind));
        if let Some((text, Ok(pipeline))) = self.shapes.iter().find(|(text, _)| runs_here(text)) {
            self.run.pipeline_text = text.trim_start_matches(LINK_PREFIX).into();
            self.run.pipeline = pipeline.clone();
        }
        self.module = Some(facts);
        self.run.notes.exact_identity = true;
        self.run.notes.started = UNIX_EPOCH.elapsed().ok().map(|time| time.as_micros() as u64);
    }

    /// The innermost one.
    fn running_step(&self) -> Option<usize> {
        self.open.iter().rev().flatten().next().copied()
    }

    fn class_name(&self, number: u32) -> Result<String> {
        Ok(self.classes.get(number as usize).context(UNKNOWN_NUMBER)?.0.clone())
    }

    /// That of `preferred`, else of the innermost step that is running. What a manager does itself has none.
    fn log_entry(&mut self, preferred: Option<usize>) -> Result<Option<&mut StepLog>> {
        let step = preferred.or_else(|| self.running_step());
        step.map(|step| self.log.at(step as u32)).transpose()
    }

    fn add_shape(&mut self, Shape { mut pipeline_text, is_legacy, problem, nodes }: Shape) -> Result<()> {
        if is_legacy {
            self.run.notes.legacy_passes.get_or_insert_with(|| pipeline_text.clone());
            pipeline_text += Run::LEGACY_MARK;
        }
        let registry = self.registry.clone().unwrap_or_default();
        let pipeline = if problem.is_empty() { Ok(shape::pipeline(nodes, &registry)?) } else { Err(problem) };
        self.shapes.push((pipeline_text, pipeline));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_second_run_keeps_the_digests_that_only_the_first_has_sent() {
        let mut builder = RunBuilder::new(Run::default(), false, Spool::new().unwrap());
        let digests = |digest| Event::Digests(vec![("f".into(), digest)]);
        for event in
            [digests(1), Event::Checkpoint, digests(2), Event::Again, Event::Repeated { is_whole: true }]
        {
            builder.handle(event).unwrap();
        }
        assert_eq!(Vec::from_iter(builder.run.notes.digests.iter().map(|it| it["f"])), [1, 2]);
    }
}
