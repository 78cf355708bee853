//! A whole build: a folder with a trace for each command, or its `compile_commands.json`.

mod across;
#[cfg(feature = "gui")]
pub mod build;
pub mod database;
mod filling;
mod findings;
pub mod functions;
mod plugins;
mod runs;
pub mod search;
pub mod stories;
mod summary;
mod twice;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use crate::base::cores;
use crate::base::job::{Cancelled, Job};
use crate::base::place::resolve;
use crate::base::text::{self, count, list, number};
use crate::model::file::{outdated, traces_in};
#[cfg(feature = "gui")]
use crate::model::finding::Finding;
#[cfg(feature = "gui")]
pub use filling::open;
pub use filling::{Retaker, fill_file, open_with};
pub use findings::Group;
pub use plugins::PluginSummary;
pub use runs::Runs;
pub use summary::{Kind, Summary};

/// A folder of traces, summed up. It holds none of their steps or IR.
pub struct Project {
    pub folder: PathBuf,
    /// In the order of their outputs.
    pub traces: Vec<Summary>,
    pub plugins: Vec<PluginSummary>,
    /// The gravest first.
    pub findings: Vec<Group>,
}

const HOW_TO_RECORD: &str = "`passlens record -o FOLDER -- COMMAND` puts a trace there for each command";

impl Project {
    pub fn read(folder: &Path, job: &Job) -> Result<Self> {
        let (files, outdated) = (required_trace_files(folder)?, outdated::read(folder)?);
        let mut traces = read_each(&files, job, |(name, path)| Summary::read(path, outdated.get(name)))?;
        summary::shorten_outputs(&mut traces);
        traces.sort_by(|a, b| (&a.output, &a.file).cmp(&(&b.output, &b.file)));
        plugins::share_names(&mut traces);
        let plugins = plugins::summaries(&traces);
        let mut findings = findings::grouped(&traces);
        findings.extend(across::findings(&traces, &plugins));
        findings.extend(twice::findings(folder, &traces));
        findings.iter_mut().for_each(|group| findings::add_compiles(&mut group.finding, &traces));
        findings.sort_by_key(|Group { finding, traces }| {
            std::cmp::Reverse((finding.severity, finding.is_cause_of_failed_link(), traces.len()))
        });
        for (index, group) in findings.iter().enumerate() {
            group.traces.iter().for_each(|&trace| traces[trace].groups.push(index));
        }
        Ok(Self { folder: folder.into(), traces, plugins, findings })
    }

    /// `3 LTO compiles and 1 LTO link`.
    pub fn census(&self) -> String {
        let of_kind = |kind: Kind| match self.traces.iter().filter(|trace| trace.kind == kind).count() {
            0 => None,
            found => Some(count(found, kind.noun())),
        };
        list(Kind::ALL.into_iter().filter_map(of_kind))
    }

    pub fn steps(&self) -> u64 {
        self.traces.iter().map(|trace| u64::from(trace.steps)).sum()
    }

    pub fn nanoseconds(&self) -> u64 {
        self.traces.iter().fold(0, |sum, trace| sum.saturating_add(trace.nanoseconds))
    }

    /// The findings that a trace has or that are about it, the gravest first.
    #[cfg(feature = "gui")]
    pub fn findings_of(&self, trace: usize) -> impl Iterator<Item = &Finding> {
        self.traces[trace].groups.iter().map(|&group| &self.findings[group].finding)
    }

    /// `a.o, b.o and 40 more`, of the traces with these indices.
    pub fn outputs(&self, indices: &[usize]) -> String {
        let outputs: Vec<_> = indices.iter().map(|&index| &self.traces[index].output).collect();
        text::list_some(&outputs, 4)
    }
}

fn required_trace_files(folder: &Path) -> Result<Vec<(String, PathBuf)>> {
    let files = traces_in(folder)?;
    if files.is_empty() {
        bail!("{} has no .passlens files. {HOW_TO_RECORD}", folder.display());
    }
    Ok(files)
}

/// Each core has one trace open at a time.
fn read_each<F: Sync, T: Send>(files: &[F], job: &Job, read: impl Fn(&F) -> T + Sync) -> Result<Vec<T>> {
    let reporting = |index: usize, file: &F| {
        let stage = format!("Reading trace {} of {}", number(index + 1), number(files.len()));
        job.progress(stage, Some(index as f32 / files.len() as f32));
        read(file)
    };
    let results = cores::map(files, |_| job.is_cancelled(), reporting);
    if job.is_cancelled() { Err(Cancelled.into()) } else { Ok(results) }
}

/// What shows a build's traces best: their folder, or the only one.
pub fn to_open(folder: PathBuf) -> Result<PathBuf> {
    let traces = traces_in(&folder)?;
    ensure!(!traces.is_empty(), "there is no trace to open");
    Ok(if let [(_, only)] = &traces[..] { only.clone() } else { folder })
}
