//! The table of functions. The instances of a template or a generic share a row.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use itertools::Itertools;
use serde::Serialize;

use super::{Build, Figures, Function};
use crate::base::text::{count, duration, number};
use crate::ir::demangle::{demangle, generic_name, is_shared};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Order {
    /// Time in passes
    #[default]
    Time,
    /// Bytes in the object, then instructions at the end
    Size,
    /// Instructions at the end, less those at the start
    Growth,
    /// Loops that were not vectorised, then checks that remain
    Missed,
    /// Checks that remain
    Checks,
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
    pub const HEADINGS: [&str; 8] =
        ["Time", "Before", "After", "Bytes", "Inlined", "Vectorised", "Missed", "Checks"];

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
            members,
        }
    }

    /// The smallest key comes first.
    pub fn key(&self, order: Order) -> impl Ord + use<> {
        let wide = |value: Option<u64>| i128::from(value.unwrap_or(0));
        let (before, after) = (i128::from(self.instructions_before), i128::from(self.instructions_after));
        let amounts = match order {
            Order::Time => [self.nanoseconds.into(), 0],
            Order::Size => [wide(self.bytes), 0],
            Order::Growth => [after - before, 0],
            Order::Missed => [wide(self.loops_missed), wide(self.checks)],
            Order::Checks => [wide(self.checks), 0],
        };
        (Reverse((amounts, after)), self.members[0])
    }

    /// One for each of the headings. A count of 0 is empty, and what is unknown is a dash.
    pub fn cells(&self) -> [String; 8] {
        let counted = |value: Option<u64>| {
            value.map_or("–".into(), |it| if it == 0 { String::new() } else { number(it) })
        };
        [
            duration(self.nanoseconds),
            number(self.instructions_before),
            number(self.instructions_after),
            counted(self.bytes.or((self.instructions_after == 0).then_some(0))),
            counted(self.checks.map(|_| self.inlined_into.len() as u64)),
            counted(self.loops_vectorized),
            counted(self.loops_missed),
            counted(self.checks),
        ]
    }

    /// `lvm.c`, or `12 instances`.
    pub fn place(&self) -> String {
        match self.instances {
            1 => self.module.rsplit('/').next().unwrap_or_default().into(),
            several => count(several, "instance"),
        }
    }
}
