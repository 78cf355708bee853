//! Builds runs from one thread's pass managers. Their passes run on several threads, so each pass at the top is
//! collected whole, and then written in the order of its operations.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use itertools::Itertools;

use super::patterns::{self, Before};
use super::plugins::Plugins;
use crate::import::mlir::module::{Change, Module};
use crate::import::mlir::writer::{Position, Writer};
use crate::ir::mlir::location;
use crate::ir::mlir::pipeline::elements;
use crate::llvm::probe::mlir::{Enter, Event, Leave, Piece};
use crate::model::blob::Spool;
use crate::model::pipeline::{NodeId, NodeKind, Origin, OriginKind};
use crate::model::recipe::Recipe;
use crate::model::trace::log::{AppliedPattern, Remark};
use crate::model::trace::notes::{Broken, PassError};
use crate::model::trace::{Run, Unit};

const UNKNOWN_NUMBER: &str = "the probe named a pass that was not running";

/// One run of a pass or of an adaptor.
struct Call {
    entered: Enter,
    /// The entity that it runs on, and its position among its siblings.
    on: Option<(String, usize)>,
    unit: Unit,
    /// What its parent did just before it.
    prelude: Vec<Change>,
    before: Before,
    nested: Vec<Call>,
    ended: Option<Ended>,
}

struct Ended {
    left: Leave,
    changes: Vec<Change>,
    patterns: Vec<AppliedPattern>,
    remarks: Vec<Remark>,
    errors: Vec<String>,
}

pub struct Builder {
    /// The step that died, and its pattern.
    pub died: Option<(u32, String)>,
    finished: Vec<Run>,
    module: Module,
    writer: Writer,
    /// The locations of a manager whose input has yet to come.
    unplaced: Option<Vec<Vec<location::Place>>>,
    top: Position,
    open: HashMap<u32, Call>,
    kept: Option<Vec<String>>,
    directory: PathBuf,
    spool: Arc<Spool>,
}

impl Builder {
    pub fn new(recipe: &Recipe, directory: &Path, spool: &Arc<Spool>) -> Self {
        Self::with((!recipe.keeps_all_ir()).then(|| recipe.only_functions.clone()), directory, spool)
    }

    pub fn fresh(&self) -> Self {
        Self::with(self.kept.clone(), &self.directory, &self.spool)
    }

    fn with(kept: Option<Vec<String>>, directory: &Path, spool: &Arc<Spool>) -> Self {
        let mut writer = Writer::new(spool);
        writer.kept.clone_from(&kept);
        Self {
            died: None,
            finished: Vec::new(),
            module: Module::default(),
            writer,
            unplaced: None,
            top: Position { manager: NodeId::ROOT, next: 0 },
            open: HashMap::new(),
            kept,
            directory: directory.into(),
            spool: Arc::clone(spool),
        }
    }

    pub fn handle(&mut self, event: Event, plugins: &mut Plugins) -> Result<()> {
        match event {
            Event::Plugin(plugin) => plugins.add(plugin),
            Event::Offer { library, name } => plugins.add_offer(&library, name),
            Event::Begin { library } => {
                // A host may recover from a crash.
                self.close_open_calls(false, plugins)?;
                (plugins.own_library, self.unplaced) = (library, Some(Vec::new()));
            }
            Event::Location(chain) => match &mut self.unplaced {
                Some(unplaced) => unplaced.push(chain),
                None => _ = self.module.add_location(&chain),
            },
            Event::Pipeline { text, input } => self.begin(&text, input, plugins)?,
            Event::Enter(entered) => self.enter(entered),
            Event::Leave(left) => self.leave(left, plugins)?,
            Event::Died { step, pattern } => self.died = Some((step, pattern)),
        }
        Ok(())
    }

    /// A manager that goes on with the module as the last one left it joins that one's run.
    fn begin(&mut self, text: &str, input: Piece, plugins: &Plugins) -> Result<()> {
        let locations = self.unplaced.take().unwrap_or_default();
        let take = |module: &mut Module, input| {
            module.numbered.clear();
            locations.iter().for_each(|chain| _ = module.add_location(chain));
            module.take(input, "")
        };
        let anchor = input.operation.clone();
        let goes_on = !self.module.known.is_empty() && {
            let mut trial = self.module.clone();
            take(&mut trial, input.clone()).is_empty().then(|| self.module = trial).is_some()
        };
        if !goes_on {
            let finished = self.runs(false, false, plugins)?;
            *self = Self { finished, ..self.fresh() };
            self.writer.add(&take(&mut self.module, input), None)?;
            self.writer.run.notes.started =
                std::time::UNIX_EPOCH.elapsed().ok().map(|time| time.as_micros() as u64);
        }
        let passes = elements(text).next().and_then(|root| root.contents).unwrap_or_default();
        let run = &mut self.writer.run;
        let earlier = elements(&run.pipeline_text).next().and_then(|root| root.contents);
        run.pipeline_text = format!(
            "{anchor}({})",
            earlier.into_iter().chain([passes]).filter(|it| !it.is_empty()).join(",")
        );
        let root = run.pipeline.node_mut(NodeId::ROOT);
        (root.name, root.origin) = (anchor, plugins.origin_of_name(""));
        self.top.next = run.pipeline.children(NodeId::ROOT).len();
        let mut end = self.top;
        elements(passes).try_for_each(|element| {
            self.writer.place(&mut end, &element, &|name| plugins.origin_of_name(name)).map(drop)
        })
    }

    fn take(&mut self, piece: Option<Piece>) -> Vec<Change> {
        let named = piece.and_then(|piece| Some((self.module.by_key.get(&piece.key)?.0.clone(), piece)));
        named.map(|(name, piece)| self.module.take(piece, &name)).unwrap_or_default()
    }

    fn enter(&mut self, mut entered: Enter) {
        let prelude = self.take(entered.before.take());
        let on = self.module.by_key.get(&entered.key).cloned();
        let name = on.as_ref().map_or(&entered.operation, |(name, _)| name);
        let (unit, before) = (
            self.module.unit(name),
            if entered.is_adaptor { Before::default() } else { Before::of(&self.module, name) },
        );
        self.open.insert(
            entered.step,
            Call { entered, on, unit, prelude, before, nested: Vec::new(), ended: None },
        );
    }

    fn leave(&mut self, mut left: Leave, plugins: &Plugins) -> Result<()> {
        let mut call = self.open.remove(&left.step).context(UNKNOWN_NUMBER)?;
        let changes = self.take(left.after.take());
        let name = call.on.as_ref().map_or("", |(name, _)| name);
        let patterns = patterns::applied(
            std::mem::take(&mut left.rewrites),
            &std::mem::take(&mut call.before),
            &self.module,
            name,
        );
        let (errors, remarks) =
            patterns::said(std::mem::take(&mut left.diagnostics), &call.entered, &self.module, name);
        call.ended = Some(Ended { left, changes, patterns, remarks, errors });
        self.close(call, plugins)
    }

    fn close(&mut self, call: Call, plugins: &Plugins) -> Result<()> {
        if let Some(parent) = self.open.get_mut(&call.entered.parent) {
            parent.nested.push(call);
            return Ok(());
        }
        let mut top = self.top;
        self.write(call, &mut top, None, plugins).map(|_| self.top = top)
    }

    /// A crash in one thread also ends the others, whose passes are not to blame.
    fn close_open_calls(&mut self, has_culprit: bool, plugins: &Plugins) -> Result<()> {
        let parent = |step: &u32| Some(self.open.get(step)?.entered.parent);
        let guilty: HashSet<u32> =
            std::iter::successors(self.died.as_ref().map(|(step, _)| *step), parent).collect();
        for step in self.open.keys().copied().sorted().rev().collect_vec() {
            let mut call = self.open.remove(&step).context(UNKNOWN_NUMBER)?;
            // What ran inside it has happened all the same.
            call.entered.is_adaptor |= has_culprit && !guilty.contains(&step);
            self.close(call, plugins)?;
        }
        Ok(())
    }

    pub fn runs(&mut self, has_ended: bool, has_culprit: bool, plugins: &Plugins) -> Result<Vec<Run>> {
        if has_ended {
            self.close_open_calls(has_culprit, plugins)?;
        }
        let last = (!self.module.known.is_empty()).then(|| self.writer.run_of(&self.module, &self.directory));
        Ok(self.finished.iter().cloned().chain(last.transpose()?.map(with_idle_origins)).collect())
    }

    /// `outer` is the index of the step around it. Returns the time that it took on its thread.
    fn write(
        &mut self,
        call: Call,
        at: &mut Position,
        outer: Option<usize>,
        plugins: &Plugins,
    ) -> Result<u64> {
        let Call { entered, unit, prelude, nested, ended, .. } = call;
        self.writer.add(&prelude, outer)?;
        let by_name = |name: &str| plugins.origin_of_name(name);
        let nodes: Vec<NodeId> =
            elements(&entered.text).map(|it| self.writer.place(at, &it, &by_name)).try_collect()?;
        let node = nodes.first().copied().unwrap_or(at.manager);
        let step = (!entered.is_adaptor).then(|| {
            self.writer.run.pipeline.node_mut(node).origin = plugins.origin_of_library(&entered.library);
            self.writer.begin(node, &entered.class, unit)
        });
        let (errors_before, mut inside) =
            (self.writer.run.notes.errors.len() + self.writer.run.notes.broken.len(), 0);
        for task in in_order(nested, entered.is_adaptor) {
            let anchor = &task[0].entered.anchor;
            let list = nodes
                .iter()
                .find(|id| entered.is_adaptor && self.writer.run.pipeline.node(**id).name == *anchor);
            let mut at = list.map_or_else(
                || self.writer.place_nested(node, anchor),
                |&manager| Position { manager, next: 0 },
            );
            for call in task {
                inside += self.write(call, &mut at, step.or(outer), plugins)?;
            }
        }
        let Some(Ended { left, changes, patterns, remarks, mut errors }) = ended else {
            let pattern =
                self.died.as_ref().filter(|(step, pattern)| *step == entered.step && !pattern.is_empty());
            self.writer.run.notes.crashed_pattern.extend(pattern.map(|(_, name)| name.as_str()));
            return Ok(0);
        };
        self.writer.add(&changes, step.or(outer))?;
        let Some(index) = step else { return Ok(inside) };
        let own = self.writer.end(index);
        (own.nanoseconds, own.claims_no_change) =
            (left.nanoseconds.saturating_sub(inside), left.claims_no_change);
        let (pass, notes) = (own.pass, &mut self.writer.run.notes);
        if plugins.is_plugin(&entered.library) && !notes.foreign_passes.contains(&pass) {
            notes.foreign_passes.push(pass);
        }
        let is_first_to_fail = left.has_failed && notes.errors.len() + notes.broken.len() == errors_before;
        errors.extend((is_first_to_fail && errors.is_empty()).then(|| "It gave no message.".into()));
        match errors.join("\n") {
            complaints if left.is_invalid => notes.broken.push(Broken { step: index, complaints }),
            message if is_first_to_fail => notes.errors.push(PassError { step: index, message }),
            _ => {}
        }
        if self.kept.as_ref().is_none_or(|names| !names.is_empty())
            && !(patterns.is_empty() && remarks.is_empty())
        {
            let entry = self.writer.log.at(index as u32)?;
            let is_kept = |pattern: &AppliedPattern| {
                self.kept.as_ref().is_none_or(|names| names.contains(&pattern.function))
            };
            (entry.patterns, entry.remarks) = (patterns.into_iter().filter(is_kept).collect(), remarks);
        }
        Ok(left.nanoseconds)
    }
}

/// The calls of each task. Tasks that ran side by side follow the order of their operations.
fn in_order(calls: Vec<Call>, is_one_round: bool) -> Vec<Vec<Call>> {
    let tasks = calls
        .into_iter()
        .into_group_map_by(|call| call.entered.task)
        .into_iter()
        .sorted_by_key(|(task, _)| *task);
    let (mut round, mut keys) = (0, HashSet::new());
    // A pass such as the inliner starts one round after another.
    let place = |(_, task): (u32, Vec<Call>)| {
        let Enter { is_beside, key, .. } = task[0].entered;
        let joins_round = is_one_round || is_beside && !keys.is_empty() && keys.insert(key);
        if !joins_round {
            (round, keys) = (round + 1, HashSet::from_iter(is_beside.then_some(key)));
        }
        let has_ended = task.iter().all(|call| call.ended.is_some());
        ((round, !has_ended, task[0].on.as_ref().map_or(usize::MAX, |(_, position)| *position)), task)
    };
    tasks.map(place).sorted_by_key(|(place, _)| *place).map(|(_, task)| task).collect()
}

/// Only a pass that runs tells its library. In a compiler with passes of its own, the others' origins are in doubt.
fn with_idle_origins(mut run: Run) -> Run {
    let ran = run.steps.iter().map(|step| step.node).unique().map(|id| run.pipeline.node(id));
    let origins: HashMap<String, Origin> = ran.map(|node| (node.name.clone(), node.origin.clone())).collect();
    if origins.values().any(|origin| origin.kind == OriginKind::Host) {
        for id in run.pipeline.find(NodeId::ROOT, NodeKind::Pass) {
            let node = run.pipeline.node_mut(id);
            if node.origin.kind == OriginKind::Llvm {
                node.origin = origins.get(&node.name).cloned().unwrap_or_else(Origin::unknown);
            }
        }
    }
    run
}
