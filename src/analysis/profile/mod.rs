//! Time, runs and changes for each pass.

mod coverage;

use std::cmp::Ordering;
use std::collections::HashMap;
use std::ops::Range;

use crate::analysis::node_stats::NodeStats;
use crate::model::pipeline::{NodeId, NodeKind, Origin};
use crate::model::trace::{StepRef, Trace};

/// Which steps share a row.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Grouping {
    /// Passes of one name and origin together
    #[default]
    Name,
    /// Each place in each pipeline apart
    Node,
}

/// Numbers go from the largest down, and words from A to Z.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Order {
    #[default]
    Time,
    /// The time of the slowest step
    Slowest,
    Runs,
    Changed,
    /// Instructions added, less those removed
    Instructions,
    Name,
    Origin,
    /// The order in which the passes first ran
    Pipeline,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub name: String,
    pub class: String,
    pub origin: Origin,
    /// The index of a run and a node of its pipeline, when grouped by node.
    pub node: Option<(usize, NodeId)>,
    pub stats: NodeStats,
    pub instruction_delta: i64,
    pub first_step: u32,
    pub slowest_step: u32,
    pub slowest_nanoseconds: u64,
    /// The name in a folder of the trace that has the slowest step.
    pub trace: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub rows: Vec<Row>,
    pub total: NodeStats,
    pub has_several_runs: bool,
    /// Sentences on the time that no row holds.
    pub not_covered: Vec<String>,
}

impl Profile {
    /// Of the runs with these indices.
    pub fn new(trace: &Trace, runs: Range<usize>, grouping: Grouping, order: Order) -> Self {
        let (mut profile, mut places) =
            (Self { has_several_runs: runs.len() > 1, ..Self::default() }, HashMap::new());
        profile.not_covered = coverage::not_covered(trace, runs.clone());
        for step in runs.flat_map(|run| trace.steps_of(run)) {
            let node = (grouping == Grouping::Node).then_some((step.run_index, step.node));
            let place = *places.entry((&step.pass().name, step.origin(), node)).or_insert_with(|| {
                profile.rows.push(Row::starting_at(step, node));
                profile.rows.len() - 1
            });
            profile.rows[place].add(step);
            profile.total.add(NodeStats::of(&step));
        }
        profile.rows.sort_by(|a, b| a.compare(b, order));
        profile
    }

    /// Sums the profiles by name of a folder's traces.
    pub fn of_folder(parts: Vec<(String, Self)>, order: Order) -> Self {
        let (mut whole, mut places) = (Self::default(), HashMap::new());
        for (name, part) in parts {
            whole.total.add(part.total);
            for mut row in part.rows {
                row.trace = Some(name.clone());
                let place = *places.entry((row.name.clone(), row.origin.clone())).or_insert(whole.rows.len());
                match whole.rows.get_mut(place) {
                    Some(known) => known.merge(row),
                    None => whole.rows.push(row),
                }
            }
        }
        whole.rows.sort_by(|a, b| a.compare(b, order));
        whole.not_covered = vec![coverage::OF_FOLDER.into()];
        whole
    }

    /// The row's part of all the time, from 0 to 1.
    pub fn share(&self, row: &Row) -> f64 {
        row.stats.nanoseconds as f64 / self.total.nanoseconds.max(1) as f64
    }
}

impl Row {
    fn starting_at(step: StepRef, node: Option<(usize, NodeId)>) -> Self {
        Self {
            name: step.pass().name.clone(),
            class: step.pass().class.clone(),
            origin: step.origin().clone(),
            node,
            stats: NodeStats::default(),
            instruction_delta: 0,
            first_step: step.number,
            slowest_step: step.number,
            slowest_nanoseconds: 0,
            trace: None,
        }
    }

    fn add(&mut self, step: StepRef) {
        self.stats.add(NodeStats::of(&step));
        self.instruction_delta += step.instruction_delta();
        if step.nanoseconds > self.slowest_nanoseconds {
            (self.slowest_step, self.slowest_nanoseconds) = (step.number, step.nanoseconds);
        }
    }

    fn merge(&mut self, other: Self) {
        self.stats.add(other.stats);
        self.instruction_delta += other.instruction_delta;
        if other.slowest_nanoseconds > self.slowest_nanoseconds {
            (self.slowest_step, self.slowest_nanoseconds, self.trace) =
                (other.slowest_step, other.slowest_nanoseconds, other.trace);
        }
    }

    fn compare(&self, other: &Self, order: Order) -> Ordering {
        match order {
            Order::Time => other.stats.nanoseconds.cmp(&self.stats.nanoseconds),
            Order::Slowest => other.slowest_nanoseconds.cmp(&self.slowest_nanoseconds),
            Order::Runs => other.stats.runs.cmp(&self.stats.runs),
            Order::Changed => other.stats.changed.cmp(&self.stats.changed),
            Order::Instructions => other.instruction_delta.cmp(&self.instruction_delta),
            Order::Name => self.name.to_lowercase().cmp(&other.name.to_lowercase()),
            Order::Origin => self.origin.name.to_lowercase().cmp(&other.origin.name.to_lowercase()),
            Order::Pipeline => self.first_step.cmp(&other.first_step),
        }
    }

    /// `2 of 8, in cgscc › function`, after the run's number if `names_run`. Empty by name.
    pub fn place(&self, trace: &Trace, names_run: bool) -> String {
        let Some((run, node)) = self.node else { return String::new() };
        let pipeline = &trace.runs[run].pipeline;
        let around = std::iter::once(node).chain(pipeline.ancestors(node));
        let holders = around.filter(|&id| id != NodeId::ROOT && pipeline.node(id).kind != NodeKind::Pass);
        let mut names: Vec<_> = holders.map(|id| pipeline.node(id).name.as_str()).collect();
        names.reverse();
        let mut place = if names.is_empty() { "module".into() } else { names.join(" › ") };
        let mut namesakes = pipeline.find(NodeId::ROOT, NodeKind::Pass);
        namesakes.retain(|&id| pipeline.node(id).name == self.name);
        if let Some(index) = namesakes.iter().position(|&id| id == node).filter(|_| namesakes.len() > 1) {
            place = format!("{} of {}, in {place}", index + 1, namesakes.len());
        }
        if names_run { format!("run {}: {place}", run + 1) } else { place }
    }
}
