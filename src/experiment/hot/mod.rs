//! What is worth doing: puts a real profile on the recorded code, tries fixes there, and measures their gain.

mod advice;
mod bounds;
mod counts;
mod disassembly;
mod keeping;
mod measure;
mod placing;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;

use super::trials;
use crate::base::job::Job;
use crate::base::text::count;
use crate::llvm::toolchain::invocation::Invocation;
use crate::llvm::toolchain::process::Ending;
use crate::model::file;
use crate::project::Runs;
use crate::record::samples::perf_file::read_perf_file;
use crate::record::samples::{self, Profile};
pub use advice::{Advice, Entry};
#[cfg(feature = "gui")]
pub use measure::Measured;
pub use measure::{Gain, Measurement};

pub const ENTRIES: usize = 7;
pub const BUDGET: Duration = Duration::from_secs(600);
/// For the trials on one function.
const TRIAL_SECONDS: u64 = 30;
/// Fewer say nothing.
const FEWEST_SAMPLES: u64 = 10;
/// With fewer, a share of a tenth is uncertain by a quarter of itself.
const FEW_SAMPLES: u64 = 500;

pub enum Origin {
    /// The samples that the traces have.
    Kept,
    Program(Invocation),
    Perf(PathBuf),
    /// A PGO profile.
    Counts(PathBuf),
}

pub struct Request {
    /// A trace's file, or a folder. It gets the samples.
    pub runs: PathBuf,
    pub origin: Origin,
    /// For `sh -c`, in the program's folder. With it, the fixes are measured.
    pub build: Option<String>,
    pub budget: Duration,
    pub entries: usize,
    pub has_trials: bool,
    /// Whether the commands of a stranger's traces may run.
    pub agrees: bool,
}

pub struct Report {
    #[cfg_attr(not(feature = "gui"), expect(dead_code))]
    pub runs: Runs,
    pub advice: Advice,
    pub measurement: Option<Measurement>,
    /// The modules whose traces were made again.
    pub retaken: Vec<String>,
    pub not_covered: Vec<String>,
}

/// What a profile has left in the traces.
struct Placed {
    /// A folder is changed in place, and a single trace only here.
    runs: Runs,
    /// The programs and libraries that have recorded code.
    programs: Vec<PathBuf>,
    retaken: Vec<String>,
    not_covered: Vec<String>,
}

impl Request {
    pub fn new(runs: PathBuf) -> Self {
        Self {
            runs,
            origin: Origin::Kept,
            build: None,
            budget: BUDGET,
            entries: ENTRIES,
            has_trials: true,
            agrees: false,
        }
    }
}

/// Cancelling ends the program or the measuring, and keeps what those have given so far.
pub fn run(request: &Request, job: &Job) -> Result<Report> {
    let (runs, agrees, mut has_ended) =
        (Runs::open_trusting(&request.runs, request.agrees, job)?, request.agrees, true);
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let Placed { runs, programs, retaken, not_covered } = match &request.origin {
        Origin::Kept => Placed { runs, programs: Vec::new(), retaken: Vec::new(), not_covered: Vec::new() },
        Origin::Counts(path) => counts::place(&runs, path, agrees, job)?,
        Origin::Perf(path) => placing::place(&runs, &read_perf_file(path, job)?, &name(path), agrees, job)?,
        Origin::Program(program) => {
            let name = name(program.arguments[0].as_ref());
            let profile = sample(program, &name, job)?;
            has_ended = !job.resume();
            placing::place(&runs, &profile, &name, agrees, job)?
        }
    };
    if let Runs::Trace(trace) = &runs
        && !matches!(request.origin, Origin::Kept)
    {
        file::save_again(trace, &request.runs).context("cannot keep the samples")?;
    }
    let trials = request.has_trials.then_some(trials::Options { trust: agrees, budget: Some(TRIAL_SECONDS) });
    let (mut advice, mut measurement) = (advice::advise(&runs, request.entries, trials, job)?, None);
    if let (Some(build), Origin::Program(program), true) = (request.build.clone(), &request.origin, has_ended)
    {
        let request = measure::Request { build, program: program.clone(), programs, budget: request.budget };
        measurement = Some(measure::measure(&runs, &mut advice, &request, job)?);
    }
    let of_measuring = measurement.iter().flat_map(|it| &it.not_covered);
    let not_covered =
        not_covered.iter().chain(&advice.answer.not_covered).chain(of_measuring).unique().cloned().collect();
    Ok(Report { runs, advice, measurement, retaken, not_covered })
}

/// A relative path is seen from `directory`.
pub fn program(words: &[String], directory: &Path) -> Result<Invocation> {
    let (name, arguments) = words.split_first().context("name a program")?;
    let path = if name.contains('/') { directory.join(name).display().to_string() } else { name.clone() };
    Ok(Invocation::new(path).args(arguments).in_folder(directory))
}

fn sample(program: &Invocation, name: &str, job: &Job) -> Result<Profile> {
    job.progress(format!("Sampling {name}"), None);
    let (mut profile, finished) = samples::sample(program, job)?;
    let is_fine = matches!(finished.ending, Ending::Exited(0) | Ending::Cancelled);
    ensure!(
        is_fine || profile.count >= FEW_SAMPLES,
        "{name} {}\n{}",
        finished.ending,
        finished.messages.trim_end()
    );
    profile
        .not_covered
        .extend((!finished.ending.is_success()).then(|| format!("{name} {}.", finished.ending)));
    Ok(profile)
}

/// Returns a warning if there are few.
fn check_count(profile: &Profile) -> Result<Option<String>> {
    let samples = count(profile.count, "sample");
    let causes = profile.not_covered.iter().map(|it| format!("\n{it}")).collect::<String>();
    ensure!(
        profile.count >= FEWEST_SAMPLES,
        "the profile has only {samples}: give the program a second of work or more{causes}"
    );
    Ok((profile.count < FEW_SAMPLES)
        .then(|| format!("With only {samples} the shares are rough. Give the program more work.")))
}
