//! The table of functions. The instances of a template or a generic share a row.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use itertools::Itertools;
use serde::Serialize;

use super::{Build, Figures, Function};
use crate::base::text::{count, duration, number, percent};
use crate::ir::demangle::{demangle, generic_name, is_shared};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Order {
    /// The share of the program's run, from `hot`
    Hot,
    /// Compile time, in passes
    Time,
    /// Bytes in the object, then instructions at the end
    Size,
    /// Instructions at the end, less those at the start
    Growth,
    /// Loops that were not vectorised, then checks that remain
    Missed,
    /// Checks that remain
    Checks,
    /// Instances of a template or a generic
    Instances,
    /// Instructions at the start, in all instances
    Input,
    /// Spilled registers
    Spills,
    /// Bytes of the stack frame
    Frame,
}

/// A column of figures.
pub struct Heading {
    pub title: &'static str,
    pub order: Option<Order>,
    /// A count of 0 is empty, and what is unknown is a dash.
    pub cell: fn(&Row) -> String,
}

fn counted(value: Option<u64>) -> String {
    value.map_or("–".into(), |it| if it == 0 { String::new() } else { number(it) })
}

const HEADINGS: [Heading; 11] = [
    Heading {
        title: "Run time",
        order: Some(Order::Hot),
        cell: |row| row.share.filter(|it| *it > 0.0).map(percent).unwrap_or_default(),
    },
    Heading { title: "Compile time", order: Some(Order::Time), cell: |row| duration(row.nanoseconds) },
    Heading { title: "Before", order: Some(Order::Input), cell: |row| number(row.instructions_before) },
    Heading { title: "After", order: Some(Order::Growth), cell: |row| number(row.instructions_after) },
    Heading {
        title: "Bytes",
        order: Some(Order::Size),
        cell: |row| counted(row.bytes.or((row.instructions_after == 0).then_some(0))),
    },
    Heading {
        title: "Inlined",
        order: None,
        cell: |row| counted(row.checks.map(|_| row.inlined_into.len() as u64)),
    },
    Heading { title: "Vectorised", order: None, cell: |row| counted(row.loops_vectorized) },
    Heading { title: "Missed", order: Some(Order::Missed), cell: |row| counted(row.loops_missed) },
    Heading { title: "Checks", order: Some(Order::Checks), cell: |row| counted(row.checks) },
    Heading {
        title: "Spills",
        order: Some(Order::Spills),
        cell: |row| counted(row.spills.or((row.instructions_after == 0).then_some(0))),
    },
    Heading {
        title: "Frame",
        order: Some(Order::Frame),
        cell: |row| counted(row.frame_bytes.or((row.instructions_after == 0).then_some(0))),
    },
];

impl Build {
    /// Without those that need a profile or a back end, if it has none.
    pub fn headings(&self) -> Vec<&'static Heading> {
        let has_frames = self.functions.iter().any(|function| function.frame_bytes.is_some());
        let is_known = |heading: &&Heading| match heading.order {
            Some(Order::Hot) => self.has_samples(),
            Some(Order::Spills | Order::Frame) => has_frames,
            _ => true,
        };
        HEADINGS.iter().filter(is_known).collect()
    }
}

#[derive(Debug, Serialize)]
pub struct Row {
    /// The symbol of the largest instance.
    pub function: String,
    pub demangled: String,
    pub module: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<String>,
    pub nanoseconds: u64,
    pub instructions_before: u64,
    pub instructions_after: u64,
    pub bytes: Option<u64>,
    pub inlined_into: BTreeSet<String>,
    pub imported_into: BTreeSet<String>,
    pub loops_vectorized: Option<u64>,
    pub loops_missed: Option<u64>,
    pub checks: Option<u64>,
    pub instances: usize,
    pub share: Option<f64>,
    pub spills: Option<u64>,
    /// Of several instances, the largest.
    pub frame_bytes: Option<u64>,
    /// Indices into the build's functions, the largest first.
    #[serde(skip)]
    pub members: Vec<usize>,
}

/// The rows of the wanted functions, in no order.
pub fn rows(build: &Build, folds: bool, is_wanted: impl Fn(&Function) -> bool) -> Vec<Row> {
    let key = |&index: &usize| {
        let symbol = &build.functions[index].first().symbol;
        folds
            .then(|| generic_name(symbol).or(is_shared(symbol).then(|| symbol.clone())))
            .flatten()
            .ok_or(index)
    };
    let wanted = (0..build.functions.len()).filter(|&index| is_wanted(&build.functions[index]));
    wanted.into_group_map_by(key).into_values().map(|members| Row::new(build, members)).collect()
}

impl Row {
    fn new(build: &Build, mut members: Vec<usize>) -> Self {
        members.sort_by_key(|&at| Reverse(build.functions[at].size()));
        let functions = members.iter().map(|&index| &build.functions[index]).collect_vec();
        let Figures {
            instructions_before,
            instructions_after,
            bytes,
            loops_vectorized,
            loops_missed,
            checks,
            share,
            ..
        } = Figures::of(&functions);
        let all = || functions.iter();
        let first = build.functions[members[0]].first();
        let are_alike = all().all(|function| function.first().symbol == first.symbol);
        let demangled = if are_alike { demangle(&first.symbol) } else { generic_name(&first.symbol) };
        Self {
            function: first.symbol.clone(),
            demangled: demangled.unwrap_or_else(|| first.symbol.clone()),
            module: first.module.name.clone(),
            trace: first.module.trace.clone(),
            nanoseconds: all().map(|function| function.nanoseconds).fold(0, u64::saturating_add),
            instructions_before,
            instructions_after,
            bytes,
            inlined_into: all().flat_map(|function| function.inlined_into.iter().cloned()).collect(),
            imported_into: all().flat_map(|function| function.imported_into.iter().cloned()).collect(),
            loops_vectorized,
            loops_missed,
            checks,
            instances: members.len(),
            share,
            spills: all().filter_map(|function| function.spills).reduce(u64::saturating_add),
            frame_bytes: all().filter_map(|function| function.frame_bytes).max(),
            members,
        }
    }

    /// The smallest key comes first.
    pub fn key(&self, order: Order) -> impl Ord + use<> {
        let wide = |value: Option<u64>| i128::from(value.unwrap_or(0));
        let (before, after) = (i128::from(self.instructions_before), i128::from(self.instructions_after));
        let amounts = match order {
            Order::Hot => [(self.share.unwrap_or_default() * 1e12) as i128, self.nanoseconds.into()],
            Order::Instances => [self.instances as i128, before],
            Order::Input => [before, 0],
            Order::Spills => [wide(self.spills), 0],
            Order::Frame => [wide(self.frame_bytes), 0],
            Order::Time => [self.nanoseconds.into(), 0],
            Order::Size => [wide(self.bytes), 0],
            Order::Growth => [after - before, 0],
            Order::Missed => [wide(self.loops_missed), wide(self.checks)],
            Order::Checks => [wide(self.checks), 0],
        };
        (Reverse((amounts, after)), self.members[0])
    }

    /// `lvm.c`, or `12 instances`.
    pub fn place(&self) -> String {
        match self.instances {
            1 => self.module.rsplit('/').next().unwrap_or_default().into(),
            several => count(several, "instance"),
        }
    }
}
