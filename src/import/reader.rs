//! Builds one run from the banners and dumps of one module.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;

use super::attribution::{DumpAttributor, DumpContext, loop_of};
use super::banner::{Banner, BannerKind};
use super::crash::Report;
use super::dump::Dump;
use super::entity_texts::{EntityTexts, StoredText};
use super::outline::Outline;
use super::remarks::Remarks;
use super::units::Units;
use crate::model::blob::Spool;
use crate::model::pipeline::{NodeId, UnitKind};
use crate::model::store::{Entity, EntityKind, StoreWriter};
use crate::model::trace::coverage::{Coverage, Sight};
use crate::model::trace::{Outcome, Pass, Phase, Run, Step, Unit};

/// Among this many dumps of a `-print-after-all` log, some always repeat the one before.
const QUIET_EVIDENCE: usize = 12;

/// The options that made the log, as far as it has shown them.
#[derive(Default)]
struct LogOptions {
    prints_before: bool,
    prints_after: bool,
    /// Plain `-print-changed`.
    tells_changes: bool,
    /// Whether `-print-changed=quiet` is ruled out.
    prints_unchanged: bool,
}

/// A step that has begun.
struct Begun {
    pass: u32,
    unit: Unit,
    instructions: u32,
    sight: Sight,
}

pub struct Reader {
    pub run: Run,
    pub is_legacy: bool,
    /// Whether the user said that the log leaves out passes.
    is_partial: bool,
    pub remarks: Remarks,
    options: LogOptions,
    attributor: DumpAttributor,
    outline: Outline,
    units: Units,
    coverage: Coverage,
    passes: HashMap<String, u32>,
    /// Its dump before was read, and none after.
    begun: Option<Begun>,
}

impl Reader {
    pub fn new(is_legacy: bool, is_partial: bool, spool: Arc<Spool>) -> Self {
        Self {
            run: Run::default(),
            is_legacy,
            is_partial,
            remarks: Remarks::new(Arc::clone(&spool)),
            options: LogOptions::default(),
            attributor: DumpAttributor::new(EntityTexts::new(StoreWriter::new(Some(spool)))),
            outline: Outline::default(),
            units: Units::default(),
            coverage: Coverage::default(),
            passes: HashMap::new(),
            begun: None,
        }
    }

    /// Of a dump that other output has spoilt, only the names are used.
    pub fn take(&mut self, banner: &Banner, dump: &Dump) -> Result<()> {
        self.note_habits(banner, dump);
        let unit = self.units.resolve(banner, dump, &self.attributor.texts, self.may_be_quiet());
        if !dump.is_tangled && !dump.is_torn() {
            return self.take_on(unit, banner, dump);
        }
        self.take_on(unit, banner, &Dump::default())?;
        // The next banner may be spoilt too, and nothing tells what its pass ran on.
        self.attributor.lose_sight_of(&super::banner::unit(UnitKind::Module, None::<&str>));
        self.begun.iter_mut().for_each(|begun| begun.sight = Sight::Nothing);
        Ok(())
    }

    fn take_on(&mut self, unit: Option<Unit>, banner: &Banner, dump: &Dump) -> Result<()> {
        let Some(unit) = unit else { return Ok(()) };
        let pass = banner.is_step().then(|| self.pass(&banner.pass));
        let is_same_unit =
            dump.kind().is_some() && self.units.repeats(&unit, banner, dump, self.may_be_quiet());
        let mut context = DumpContext {
            unit: &unit,
            follows_one_pass: false,
            is_change: false,
            is_same_unit,
            selects_instructions: false,
        };
        match pass.filter(|_| banner.kind != BannerKind::Before) {
            Some(pass) => self.take_end(pass, banner, dump, context),
            None => {
                context.follows_one_pass = self.begun.as_ref().is_some_and(|begun| {
                    !self.options.prints_after
                        && self.shows_every_pass()
                        && covers(&context, dump, &begun.unit)
                });
                self.take_state(dump, context)?;
                self.begun = pass.map(|pass| self.begin(pass, unit, dump));
                Ok(())
            }
        }
    }

    fn note_habits(&mut self, banner: &Banner, dump: &Dump) {
        let options = &mut self.options;
        match banner.kind {
            BannerKind::Before => options.prints_before = true,
            BannerKind::After => options.prints_after = true,
            BannerKind::Start | BannerKind::Unchanged | BannerKind::Ignored | BannerKind::Filtered => {
                options.tells_changes = true
            }
            _ => {}
        }
        options.prints_unchanged |= banner.is_comment || banner.unit.is_none() || options.prints_before;
        if let Some(module) = dump.module.as_ref().filter(|_| self.run.module.is_empty()) {
            (self.run.module, self.run.target) = (module.clone(), dump.triple.clone().unwrap_or_default());
        }
        if dump.kind() == Some(EntityKind::MachineFunction) {
            self.run.phase = Phase::Codegen;
        }
    }

    fn may_be_quiet(&self) -> bool {
        !self.options.prints_unchanged && !self.options.tells_changes
    }

    /// A log that names one pass only was made with `-print-after=PASS`, for all that it shows.
    fn shows_every_pass(&self) -> bool {
        !self.is_partial && (self.options.tells_changes || self.run.passes.len() > 1)
    }

    /// A dump that is no step's result, unless the log has only dumps before passes.
    fn take_state(&mut self, dump: &Dump, context: DumpContext) -> Result<()> {
        let begun = self.begun.take();
        if !context.follows_one_pass {
            begun.into_iter().try_for_each(|begun| self.end_unseen(begun, Outcome::Unknown))?;
            return if dump.kind().is_some() {
                self.attributor.take(dump, &context).map(drop)
            } else {
                Ok(())
            };
        }
        let Some(begun) = begun else { return Ok(()) };
        let outcome = self.attributor.take(dump, &DumpContext { unit: &begun.unit, ..context })?;
        let after = self.sight(&begun.unit, dump);
        self.end(begun, outcome, after)
    }

    fn take_end(&mut self, pass: u32, banner: &Banner, dump: &Dump, mut context: DumpContext) -> Result<()> {
        let own = self.begun.take_if(|begun| begun.pass == pass);
        self.begun.take().into_iter().try_for_each(|other| self.end_unseen(other, Outcome::Unknown))?;
        context.follows_one_pass = own.is_some() || (!self.options.prints_before && self.shows_every_pass());
        context.is_same_unit |= own.is_some() && banner.kind == BannerKind::After;
        context.is_change =
            self.options.tells_changes && banner.kind == BannerKind::After && !banner.is_comment;
        let name = &banner.pass.name;
        context.selects_instructions = name.contains("isel") || name == "irtranslator";
        let mut begun = own.unwrap_or_else(|| self.begin(pass, context.unit.clone(), dump));
        let is_change = context.is_change
            || banner.kind == BannerKind::Deleted
            || (banner.kind == BannerKind::Invalidated && begun.unit.kind == UnitKind::Loop);
        if banner.kind == BannerKind::Unchanged {
            let after = begun.sight;
            return self.end(begun, Outcome::Unchanged, after);
        }
        if dump.kind().is_none() {
            return self.end_unseen(begun, if is_change { Outcome::Changed } else { Outcome::Unknown });
        }
        let outcome = self.attributor.take(dump, &context)?;
        begun.sight = match outcome {
            Outcome::Unknown => Sight::Nothing,
            _ if !context.follows_one_pass => Sight::Nothing,
            _ if dump.kind() == Some(EntityKind::Loop) || context.selects_instructions => begun.sight,
            _ => begun.sight.max(Sight::Unit),
        };
        self.options.prints_unchanged |= outcome == Outcome::Unchanged && context.is_same_unit;
        if banner.kind == BannerKind::Invalidated {
            self.attributor.texts.set_stale(&loop_of(&begun.unit), true);
        }
        let after = self.sight(&begun.unit, dump);
        self.end(begun, if is_change { Outcome::Changed } else { outcome }, after)
    }

    fn pass(&mut self, pass: &Pass) -> u32 {
        self.passes.get(&pass.class).copied().unwrap_or_else(|| {
            let index = self.run.passes.len() as u32;
            self.run.passes.push(pass.clone());
            self.passes.insert(pass.class.clone(), index);
            index
        })
    }

    /// How much of the IR the store has right now.
    fn sight(&self, unit: &Unit, dump: &Dump) -> Sight {
        let is_fresh = |name: &String| self.lowest_form(name).is_some_and(|known| !known.is_stale);
        match dump.kind() {
            _ if self.attributor.is_whole && unit.kind != UnitKind::MachineFunction => {
                Sight::Module(self.attributor.texts.moment())
            }
            _ if unit.functions.iter().all(is_fresh) => Sight::Unit,
            Some(EntityKind::Loop) => Sight::Blocks,
            _ => Sight::Nothing,
        }
    }

    fn lowest_form(&self, function: &str) -> Option<&StoredText> {
        let form = |kind| self.attributor.texts.get(&Entity { kind, name: function.into() });
        form(EntityKind::MachineFunction).or_else(|| form(EntityKind::Function))
    }

    fn instructions(&self, unit: &Unit) -> u32 {
        let known = unit.functions.iter().filter_map(|name| self.lowest_form(name));
        match unit.kind {
            UnitKind::Module => self.attributor.texts.module_instructions,
            _ => known.map(|known| known.instructions).sum(),
        }
    }

    fn begin(&self, pass: u32, unit: Unit, dump: &Dump) -> Begun {
        Begun { pass, instructions: self.instructions(&unit), sight: self.sight(&unit, dump), unit }
    }

    fn end_unseen(&mut self, begun: Begun, outcome: Outcome) -> Result<()> {
        self.attributor.lose_sight_of(&begun.unit);
        self.end(begun, outcome, Sight::Nothing)
    }

    fn end(&mut self, begun: Begun, outcome: Outcome, after: Sight) -> Result<()> {
        let Begun { pass, unit, instructions, sight } = begun;
        let index = self.run.steps.len() as u32;
        let versions = self.attributor.texts.commit(index)?;
        let instructions_after = self.instructions(&unit);
        self.attributor.may_lose_functions |= unit.kind == UnitKind::Cgscc;
        if outcome != Outcome::Unchanged
            && self.run.passes[pass as usize].name.to_lowercase().contains("promotion")
        {
            self.attributor.doubt_callers_of(&unit);
        }
        self.coverage.add(index, sight, after);
        let follows_directly = self.shows_every_pass() && !self.may_be_quiet();
        self.remarks.step_ended(index, &self.run.passes[pass as usize], &unit, follows_directly)?;
        let step = Step {
            pass,
            node: NodeId(self.outline.place(pass, &unit, self.may_be_quiet())),
            unit: self.units.index(unit),
            outcome,
            claims_no_change: false,
            nanoseconds: 0,
            instructions_before: if versions.is_empty() { instructions_after } else { instructions },
            instructions_after,
            module_instructions: self.attributor.texts.module_instructions,
            versions,
        };
        self.run.steps.push(step);
        Ok(())
    }

    /// Returns whether the log shows the step that died, which then is the run's last.
    pub fn crash(&mut self, report: &Report) -> Result<bool> {
        let is_running = self.options.prints_after || (report.is_in_pipeline && self.shows_every_pass());
        let mut begun = self.begun.take_if(|_| is_running);
        if let (None, Some((pass, unit))) = (&begun, &report.culprit) {
            self.begun.take().into_iter().try_for_each(|other| self.end_unseen(other, Outcome::Unknown))?;
            if !self.shows_every_pass() {
                self.attributor.lose_sight_of(unit);
            }
            let pass = self.pass(pass);
            begun = Some(self.begin(pass, unit.clone(), &Dump::default()));
        }
        begun.map(|begun| self.end_unseen(begun, Outcome::Crashed)).transpose().map(|ended| ended.is_some())
    }

    /// Whether a dump before a pass still waits for its dump after.
    pub fn is_in_step(&self) -> bool {
        self.begun.is_some() && self.options.prints_after
    }

    pub fn finish(mut self) -> Result<Run> {
        self.begun.take().into_iter().try_for_each(|begun| self.end_unseen(begun, Outcome::Unknown))?;
        let is_quiet =
            self.may_be_quiet() && self.run.steps.len() >= QUIET_EVIDENCE && self.shows_every_pass();
        let (pipeline, nodes) = self.outline.pipeline(&self.run.passes);
        let mut run =
            Run { pipeline, units: self.units.finish(), ir: self.attributor.texts.finish()?, ..self.run };
        for step in &mut run.steps {
            step.node = nodes[step.node.index()];
            step.outcome = if is_quiet { Outcome::Changed } else { step.outcome };
        }
        run.log = self.remarks.finish()?;
        run.notes.coverage = Some(self.coverage);
        Ok(run)
    }
}

/// Whether a dump shows all of a unit that a pass ran on just before.
fn covers(context: &DumpContext, dump: &Dump, earlier: &Unit) -> bool {
    match (dump.kind(), earlier.kind) {
        (Some(EntityKind::Header), _) => true,
        (Some(EntityKind::Loop), UnitKind::Loop) => context.is_same_unit,
        (Some(EntityKind::Loop) | None, _) | (_, UnitKind::Loop | UnitKind::Module) => false,
        _ => earlier.functions.iter().all(|name| context.unit.functions.contains(name)),
    }
}
