//! What became of each plugin over a whole build.

use std::collections::BTreeMap;

use serde::Serialize;

use super::summary::{Kind, Part, Summary};
use crate::base::text::{count, list, number};
use crate::model::trace::Plugin;

pub struct PluginSummary {
    /// As the first trace that has it describes it.
    pub plugin: Plugin,
    pub compiles: Coverage,
    pub links: Coverage,
    pub runs: usize,
    pub changed: usize,
    /// Where none of its passes ran, the commonest cause first.
    pub absences: Vec<Absence>,
}

/// In how many commands of one kind a plugin's pass ran.
#[derive(Clone, Copy, Serialize)]
pub struct Coverage {
    pub ran: usize,
    pub total: usize,
}

pub struct Absence {
    pub reason: String,
    /// Indices into the project's traces.
    pub traces: Vec<usize>,
}

/// A plugin that did not load goes by its file's name, until another command tells its own.
pub(super) fn share_names(traces: &mut [Summary]) {
    let plugins = traces.iter().flat_map(|trace| &trace.plugins).map(|part| &part.plugin);
    let names: BTreeMap<_, _> = plugins
        .filter(|plugin| plugin.loaded)
        .filter_map(|plugin| Some((plugin.path.file_name()?.to_owned(), plugin.name.clone())))
        .collect();
    for Part { plugin, .. } in traces.iter_mut().flat_map(|trace| &mut trace.plugins) {
        if let Some(name) =
            plugin.path.file_name().and_then(|file| names.get(file)).filter(|_| !plugin.loaded)
        {
            plugin.name.clone_from(name);
        }
    }
}

pub(super) fn summaries(traces: &[Summary]) -> Vec<PluginSummary> {
    let mut plugins = BTreeMap::new();
    for part in traces.iter().flat_map(|trace| &trace.plugins) {
        let known = plugins.entry(&part.plugin.name).or_insert(&part.plugin);
        if part.plugin.loaded && !known.loaded {
            *known = &part.plugin;
        }
    }
    plugins.into_values().map(|plugin| PluginSummary::of(plugin, traces)).collect()
}

impl PluginSummary {
    fn of(plugin: &Plugin, traces: &[Summary]) -> Self {
        let parts = || traces.iter().filter_map(|trace| trace.part(&plugin.name));
        let coverage = |is_of_kind: fn(Kind) -> bool, runs: fn(&Part) -> usize| Coverage {
            ran: parts().filter(|part| runs(part) > 0).count(),
            total: traces.iter().filter(|trace| is_of_kind(trace.kind)).count(),
        };
        let mut absences = BTreeMap::<&str, Vec<usize>>::new();
        for (index, trace) in traces.iter().enumerate() {
            let reason = match trace.part(&plugin.name) {
                Some(part) if part.compile_runs + part.link_runs == 0 => &part.fate.summary,
                None if trace.kind.compiles() || trace.kind.links() => "not given to the command",
                _ => continue,
            };
            absences.entry(reason).or_default().push(index);
        }
        let absence = |(reason, traces): (&str, _)| Absence { reason: reason.into(), traces };
        let mut absences: Vec<_> = absences.into_iter().map(absence).collect();
        absences.sort_by_key(|absence| std::cmp::Reverse(absence.traces.len()));
        Self {
            plugin: plugin.clone(),
            compiles: coverage(Kind::compiles, |part| part.compile_runs),
            links: coverage(Kind::links, |part| part.link_runs),
            runs: parts().map(|part| part.compile_runs + part.link_runs).sum(),
            changed: parts().map(|part| part.changed).sum(),
            absences,
        }
    }

    /// One line, without the plugin's name.
    pub fn summary(&self) -> String {
        let kinds = [(self.compiles, "compile"), (self.links, "LTO link")].into_iter();
        let kinds = kinds.filter(|(coverage, _)| coverage.total > 0);
        let places = list(
            kinds.map(|(Coverage { ran, total }, noun)| format!("{} of {}", number(ran), count(total, noun))),
        );
        match (self.runs, self.changed) {
            (0, _) => "never ran".into(),
            (runs, 0) => format!("ran {}, in {places}, and changed nothing", count(runs, "time")),
            (runs, changed) => {
                format!(
                    "ran {}, in {places}, and changed the IR {}",
                    count(runs, "time"),
                    count(changed, "time")
                )
            }
        }
    }
}
