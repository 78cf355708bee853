//! Finds text in the IR of a trace or a folder.

use anyhow::{Result, ensure};
use serde::Serialize;

use super::Runs;
use crate::analysis::author::Author;
use crate::analysis::find::{Occurrence, check_text, find};
use crate::analysis::navigate::{Search, find_functions};
use crate::base::job::Job;

#[derive(Serialize)]
pub struct Sighting {
    #[serde(flatten)]
    pub occurrence: Occurrence,
    pub pass: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trace: Option<String>,
    /// `step 41, instcombine: appears in @parse (2 lines)`.
    #[serde(skip)]
    pub text: String,
}

pub struct Sightings {
    pub all: Vec<Sighting>,
    pub not_covered: Vec<String>,
}

pub fn search(runs: &Runs, text: &str, function: Option<&str>, job: &Job) -> Result<Sightings> {
    check_text(text)?;
    let answers = runs.ask_about(function, job, |trace, name| {
        let functions =
            Vec::from_iter(function.into_iter().flat_map(|it| find_functions(trace, it, Search::Whole)));
        if function.is_some() && functions.is_empty() || name.is_some() && trace.runs.is_empty() {
            return Ok(None);
        }
        let sighting = |occurrence: Occurrence| {
            let run = (trace.runs.len() > 1).then(|| format!(" [{}]", trace.runs[occurrence.run].title()));
            Sighting {
                pass: matches!(occurrence.author, Author::Step(_))
                    .then(|| occurrence.author.name(trace).into()),
                trace: name.map(String::from),
                text: format!(
                    "{}: {}{}",
                    occurrence.author.describe(trace),
                    occurrence.describe(),
                    run.unwrap_or_default()
                ),
                occurrence,
            }
        };
        Ok(Some(find(trace, text, &functions, job)?.into_iter().map(sighting).collect::<Vec<_>>()))
    })?;
    let is_known =
        function.is_none() || !answers.not_covered.is_empty() || answers.all.iter().any(Option::is_some);
    let name = function.unwrap_or_default();
    ensure!(is_known, "no trace has a function named '{name}'{}", runs.nearest_functions(name, job)?);
    Ok(Sightings {
        all: answers.all.into_iter().flatten().flatten().collect(),
        not_covered: answers.not_covered,
    })
}
