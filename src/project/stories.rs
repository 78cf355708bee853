//! A symbol's story through the compiles and the links of a build.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::Runs;
use crate::analysis::link::story::{Links, Moment};
use crate::analysis::navigate::{Search, find_symbols};
use crate::base::job::Job;
use crate::base::text::list_some;
use crate::ir::demangle::before_promotion;

const NAMED_FILES: usize = 3;

#[derive(Clone, Serialize)]
pub struct Told {
    #[serde(flatten)]
    pub moment: Moment,
    /// Its trace in a folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<String>,
}

/// By symbol, for each that the name stands for.
pub fn stories(runs: &Runs, name: &str, job: &Job) -> Result<BTreeMap<String, Vec<Told>>> {
    let answers = runs.ask_about(Some(name), job, |trace, file| {
        let links = Links::read(trace)?;
        let symbols = find_symbols(links.symbols(trace), name, Search::Whole);
        let story = |symbol: &str| {
            let told = links
                .story(trace, symbol)?
                .into_iter()
                .map(|moment| Told { moment, trace: file.map(String::from) });
            Ok((symbol.to_owned(), told.collect_vec()))
        };
        symbols.iter().map(|symbol| before_promotion(symbol)).unique().map(story).collect::<Result<Vec<_>>>()
    })?;
    let mut stories = BTreeMap::<String, Vec<Told>>::new();
    for (symbol, told) in answers.all.into_iter().flatten().filter(|(_, told)| !told.is_empty()) {
        stories.entry(symbol).or_default().extend(told);
    }
    stories.values_mut().for_each(|story| story.sort_by_key(|told| told.moment.stage));
    Ok(stories)
}

/// For a reader: many files that do the same share one line.
pub fn folded(story: &[Told]) -> Vec<Told> {
    fn kind(told: &Told) -> impl Eq + std::hash::Hash + use<'_> {
        (told.moment.stage, &told.moment.text)
    }
    let lines = story.iter().unique_by(|told| kind(told)).flat_map(|first| {
        let alike = story.iter().filter(|told| kind(told) == kind(first)).collect_vec();
        let file = list_some(&alike.iter().map(|told| &told.moment.file).collect_vec(), NAMED_FILES);
        match alike.len() > NAMED_FILES {
            true => vec![Told { moment: Moment { file, step: None, ..first.moment.clone() }, trace: None }],
            false => alike.into_iter().cloned().collect(),
        }
    });
    lines.collect()
}
