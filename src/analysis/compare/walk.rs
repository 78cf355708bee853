//! Walks one entity's steps in both runs, side by side, up to the first after which it differs.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::equality::{Basis, Equality};
use super::pipelines::Alignment;
use crate::model::pipeline::{NodeKind, UnitKind};
use crate::model::store::{Effect, Entity, EntityKind};
use crate::model::trace::{Outcome, Run};

/// One run, indexed for walking.
pub struct IndexedRun<'a> {
    pub run: &'a Run,
    /// For each node, its row in the alignment.
    rows: Vec<usize>,
    module_steps: Vec<usize>,
    function_steps: HashMap<&'a str, Vec<usize>>,
}

/// A step that ran on the entity or changed it.
#[derive(Clone, Copy)]
struct Visit {
    index: usize,
    changed: bool,
}

impl<'a> IndexedRun<'a> {
    pub fn new(run: &'a Run, alignment: &Alignment, side: usize) -> Self {
        let mut rows = vec![0; run.pipeline.node_count()];
        for (index, row) in alignment.rows.iter().enumerate() {
            row.nodes[side].into_iter().for_each(|node| rows[node.index()] = index);
        }
        let mut by_unit = vec![Vec::new(); run.units.len()];
        run.steps.iter().enumerate().for_each(|(index, step)| by_unit[step.unit as usize].push(index));
        let (mut module_steps, mut function_steps) = (Vec::new(), HashMap::<_, Vec<_>>::new());
        for (unit, steps) in run.units.iter().zip(by_unit) {
            if unit.kind == UnitKind::Module {
                module_steps.extend(&steps);
            }
            for function in &unit.functions {
                function_steps.entry(function.as_str()).or_default().extend(&steps);
            }
        }
        Self { run, rows, module_steps, function_steps }
    }

    /// The moment before the first step.
    pub fn start(&self) -> u32 {
        self.run.steps.first().map_or(u32::MAX, |step| step.versions.start)
    }

    fn visits(&self, entity: &Entity) -> Vec<Visit> {
        let versions = self.run.ir.history(entity).versions().map(|(_, version)| version);
        let changes = versions.filter(|version| version.effect != Effect::Bookkeeping);
        let changes: BTreeSet<usize> = changes.filter_map(|version| Some(version.step? as usize)).collect();
        let own =
            self.function_steps.get(entity.name.as_str()).filter(|_| entity.kind == EntityKind::Function);
        let mut steps: Vec<usize> =
            own.into_iter().flatten().chain(&self.module_steps).chain(&changes).copied().collect();
        steps.retain(|&index| index < self.run.steps.len());
        steps.sort_unstable();
        steps.dedup();
        steps.into_iter().map(|index| Visit { index, changed: changes.contains(&index) }).collect()
    }
}

/// Where an entity's two histories part.
pub struct Divergence {
    /// The indices of the steps after which it differs. One is absent for a step without a counterpart.
    pub steps: [Option<usize>; 2],
    /// Those steps, or else the nearest on the entity.
    pub nearest: [Option<usize>; 2],
    pub moments: [u32; 2],
}

pub struct Walker<'a> {
    pub courses: [IndexedRun<'a>; 2],
    alignment: &'a Alignment,
    /// For each right step, the left one that some walk has paired it with.
    twins: Vec<Option<usize>>,
}

impl<'a> Walker<'a> {
    pub fn new(runs: [&'a Run; 2], alignment: &'a Alignment) -> Self {
        let courses = [0, 1].map(|side| IndexedRun::new(runs[side], alignment, side));
        Self { courses, alignment, twins: vec![None; runs[1].steps.len()] }
    }

    pub fn walk(&mut self, entity: &Entity, equality: &mut Equality) -> Result<Option<Divergence>> {
        let visits = self.courses.each_ref().map(|course| course.visits(entity));
        let (mut done, mut moments) = ([0; 2], self.courses.each_ref().map(IndexedRun::start));
        while done[0] < visits[0].len() || done[1] < visits[1].len() {
            let taken = self.take([0, 1].map(|side| visits[side].get(done[side]).copied()));
            let earlier = moments;
            for (side, visit) in taken.iter().enumerate() {
                let Some(visit) = visit else { continue };
                done[side] += 1;
                moments[side] = moments[side].max(self.courses[side].run.steps[visit.index].versions.end);
            }
            let steps = taken.map(|visit| visit.map(|visit| visit.index));
            if let [Some(left), Some(right)] = steps {
                self.twins[right] = Some(left);
            }
            if self.parts_at(taken, equality, earlier, moments)? {
                let nearest = [0, 1]
                    .map(|side| visits[side].get(done[side].saturating_sub(1)).map(|visit| visit.index));
                return Ok(Some(Divergence { steps, nearest, moments }));
            }
        }
        Ok(None)
    }

    fn parts_at(
        &self,
        taken: [Option<Visit>; 2],
        equality: &mut Equality,
        earlier: [u32; 2],
        moments: [u32; 2],
    ) -> Result<bool> {
        let crashed = [0, 1].map(|side| {
            taken[side]
                .is_some_and(|visit| self.courses[side].run.steps[visit.index].outcome == Outcome::Crashed)
        });
        let changed = taken.map(|visit| visit.is_some_and(|visit| visit.changed));
        if crashed[0] != crashed[1] || changed == [false; 2] {
            return Ok(crashed[0] != crashed[1]);
        }
        if equality.basis != Basis::Counts {
            return Ok(!equality.holds_at(moments)?);
        }
        let [before, after] =
            [earlier, moments].map(|at| equality.instructions(at).map(|size| i64::from(size.unwrap_or(0))));
        Ok(changed[0] != changed[1] || after[0] - before[0] != after[1] - before[1])
    }

    /// Of each side's next step, both if they are counterparts, else the one that comes first.
    fn take(&self, next: [Option<Visit>; 2]) -> [Option<Visit>; 2] {
        let [Some(left), Some(right)] = next else { return next };
        let [old, new] = [(0, left), (1, right)].map(|(side, visit)| {
            let course = &self.courses[side];
            let step = &course.run.steps[visit.index];
            (course.rows[step.node.index()], &course.run.passes[step.pass as usize].name)
        });
        let is_lone = |row: usize| self.alignment.rows[row].nodes.contains(&None);
        // A manager's row stands for several passes, such as LoopSimplify and LCSSA.
        let is_aligned =
            old.0 == new.0 && (self.alignment.rows[old.0].kind == NodeKind::Pass || old.1 == new.1);
        let stands_in =
            left.changed && right.changed && (old.1 == new.1 || (is_lone(old.0) && is_lone(new.0)));
        if is_aligned || stands_in {
            next
        } else if (!is_lone(old.0), old.0) <= (!is_lone(new.0), new.0) {
            [Some(left), None]
        } else {
            [None, Some(right)]
        }
    }

    /// Orders the partings of all entities, once all are walked. A step that only the right run has
    /// comes after the last that it shares with the left.
    pub fn time_of(&self, parting: &Divergence) -> (Option<usize>, Option<usize>) {
        let [left, right] = parting.steps;
        (left.or_else(|| self.twins[..right?].iter().rev().find_map(|&twin| twin)), right)
    }
}
