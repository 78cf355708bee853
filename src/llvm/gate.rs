//! Tells a compiler which optional passes to run, and which promises to take back or to watch.
//! `probe/cpp/Gate.cpp` and `probe/cpp/Watch.cpp` are the other end.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::preload::{preloadable, with_preloaded};
use super::probe::{Settings, WATCH};
use super::toolchain::build;
use super::toolchain::invocation::Invocation;
use super::trial::Chain;
use crate::base::job::Job;
use crate::base::scratch::Scratch;

/// The default changes nothing. A *part* is one module's way through one pipeline, and then through the back end.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize)]
pub struct Gate {
    /// No optional pass runs, but in the parts that are `on`.
    pub is_off: bool,
    pub on: Vec<String>,
    /// The part that the next three are about.
    pub focus: String,
    /// Optional passes run only before the step with this index.
    pub limit: Option<usize>,
    /// They run only on these functions, and on the module.
    pub functions: Option<Vec<String>>,
    pub lists_steps: bool,
    pub skipped_class: String,
    /// The names of sites, or of whole kinds.
    pub withdrawn: Vec<String>,
    /// Whether the program is to tell which promises it breaks. The report then lists the sites.
    pub watches: bool,
    /// For clang's driver.
    pub flags: Vec<String>,
}

impl Gate {
    pub fn off() -> Self {
        Self { is_off: true, ..Self::default() }
    }

    pub fn watching() -> Self {
        Self { watches: true, withdrawn: vec!["missing-return".into()], ..Self::off() }
    }

    /// Writes the file that the library reads. `report` starts empty.
    pub fn settings(&self, report: &Path) -> Result<Settings> {
        let plan = report.with_extension("plan");
        std::fs::write(&plan, serde_json::to_vec(self)?)?;
        std::fs::write(report, "")?;
        Ok(Settings::default()
            .with_value("GATE", &plan.to_string_lossy())
            .with_value("GATE_REPORT", &report.to_string_lossy()))
    }
}

/// A run of an optional pass: its index, its class, its function if any, and whether it is in the back end.
#[derive(Clone, Deserialize)]
pub struct OptionalStep(pub usize, pub String, pub String, pub bool);

/// A place where the front end's IR promises something.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Site {
    pub name: String,
    pub id: u64,
    /// A rule's name, `floating-point`, or `access` for one that only witnesses others.
    pub kind: String,
    /// What the line does, as the end of a sentence.
    pub subject: String,
    pub function: String,
    pub chain: Chain,
    /// Whether watching tells for certain if it is broken.
    pub is_checked: bool,
    /// The function whose attribute it is.
    pub callee: Option<String>,
    /// Of an access: its type and what that is a kind of; and its struct, with the types in that.
    pub types: Vec<String>,
    pub holders: Vec<String>,
    /// The site of the restrict parameter that it goes through.
    pub based_on: Option<String>,
    pub is_scalar: bool,
    pub width: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Line {
    Part(String),
    Step(OptionalStep),
    Site(Box<Site>),
}

#[derive(Default)]
pub struct Report {
    pub parts: Vec<String>,
    pub steps: Vec<OptionalStep>,
    pub sites: Vec<Site>,
}

impl Report {
    pub fn read(path: &Path) -> Self {
        let (mut report, text) = (Self::default(), std::fs::read_to_string(path).unwrap_or_default());
        for line in text.lines().filter_map(|line| serde_json::from_str(line).ok()) {
            match line {
                Line::Part(name) => report.parts.push(name),
                Line::Step(step) => report.steps.push(step),
                Line::Site(site) => report.sites.push(*site),
            }
        }
        report
    }
}

/// What a watched program saw, with the ids of the earlier site and the later one. The numbers are those of `gate/Events.h`.
#[derive(Clone, Copy, PartialEq)]
pub enum Sighting {
    Started,
    /// A promise of the earlier site was broken at the later one.
    Broken(u64, u64),
    OtherType(u64, u64),
    OtherOrigin(u64, u64),
}

/// Hears from the programs that a test runs.
pub struct Watcher {
    library: PathBuf,
    folder: Scratch,
}

impl Watcher {
    pub fn new(job: &Job) -> Result<Self> {
        let folder = Scratch::new()?;
        Ok(Self { library: preloadable(build::plain_library(&WATCH, job)?, &folder)?, folder })
    }

    pub fn attach(&self, command: Invocation) -> Invocation {
        with_preloaded(command, &self.library)
            .env("PASSLENS_WATCHED", self.folder.file("seen").to_string_lossy())
    }

    pub fn sightings(&self) -> Vec<Sighting> {
        let sighting = |line: &str| {
            let [event, earlier, later] =
                line.split(' ').filter_map(|word| word.parse().ok()).collect::<Vec<u64>>()[..]
            else {
                return None;
            };
            Some(match event {
                0 => Sighting::Started,
                3 => Sighting::OtherType(earlier, later),
                7 => Sighting::OtherOrigin(earlier, later),
                _ => Sighting::Broken(earlier, later),
            })
        };
        std::fs::read_to_string(self.folder.file("seen"))
            .unwrap_or_default()
            .lines()
            .filter_map(sighting)
            .collect()
    }
}
