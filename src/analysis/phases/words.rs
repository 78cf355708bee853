//! The phases in words, for the terminal and the window alike.

use itertools::Itertools;

use super::{Flow, Link, ObjectSummary, Reach, RunSummary, Share};
use crate::base::text::{count, list, number};
use crate::model::recipe::LtoMode;

impl Share {
    /// `ran 3×, changed IR 2×`, `no site`.
    pub fn words(&self) -> String {
        match self.state {
            Reach::Ran if self.changed == 0 => format!("ran {}×, changed nothing", number(self.runs)),
            Reach::Ran => format!("ran {}×, changed IR {}×", number(self.runs), number(self.changed)),
            state => state.words().into(),
        }
    }
}

impl Reach {
    fn words(self) -> &'static str {
        match self {
            Self::NotLoaded => "not loaded",
            Self::NoSite => "no site",
            Self::NoPass => "no pass",
            Self::Inserted => "inserted, did not run",
            Self::Skipped => "skipped",
            Self::Ran => "ran",
        }
    }
}

impl Flow {
    /// `Thin LTO`.
    pub fn title(&self) -> &'static str {
        match self.lto {
            LtoMode::Full => "Full LTO",
            LtoMode::Thin => "Thin LTO",
            LtoMode::Mixed => "Mixed LTO",
        }
    }

    /// For each plugin, its name and `no site in pre-link; ran 2× in the link by lld`.
    pub fn plugin_lines(&self) -> Vec<(&str, String)> {
        let mut runs = self.pre_link.iter().chain(self.links.iter().flat_map(|link| &link.tasks));
        let line = |index: usize| {
            let before = over(&self.pre_link, index).map(|words| format!("{words} in pre-link"));
            let outcome = |link: &Link| match link.loads_plugins {
                true => over(&link.tasks, index),
                false => Some(Reach::NotLoaded.words().into()),
            };
            let links = self.links.iter().filter_map(outcome).unique().map(|words| {
                let alike = self.links.iter().filter(|link| outcome(link).as_ref() == Some(&words));
                format!("{words} in the link by {}", list(alike.map(|link| link.driver.name())))
            });
            before.into_iter().chain(links).collect::<Vec<_>>().join("; ")
        };
        let shares = runs.next().into_iter().flat_map(|run| &run.plugins);
        shares.enumerate().map(|(index, share)| (share.name.as_str(), line(index))).collect()
    }
}

/// What the plugin with this index did in all of `runs` together.
fn over(runs: &[RunSummary], plugin: usize) -> Option<String> {
    let shares = runs.iter().map(|run| &run.plugins[plugin]);
    Some(match shares.clone().map(|share| share.state).max()? {
        Reach::Ran => format!("ran {}×", number(shares.map(|share| share.runs).sum::<usize>())),
        state => state.words().into(),
    })
}

impl RunSummary {
    pub fn steps_text(&self) -> String {
        format!("{}, {} changed IR", count(self.steps, "step"), number(self.changed))
    }
}

impl ObjectSummary {
    /// `0x2, single-float ABI`, its size if the flags say nothing, or why there is no header.
    pub fn header_text(&self) -> String {
        match self.flags {
            Some(0) if self.flag_names.is_empty() => {
                format!("{} of code", count(self.code_bytes.unwrap_or_default(), "byte"))
            }
            Some(flags) => [vec![format!("e_flags {flags:#x}")], self.flag_names.clone()].concat().join(", "),
            None => self.error.clone().unwrap_or_default(),
        }
    }
}
