//! Long work on the command line: a progress bar on a terminal, and Ctrl-C to cancel.

use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use indicatif::{HumanBytes, ProgressBar, ProgressStyle};

use crate::base::job::{Cancelled, Job, Progress};
use crate::base::text::one_line;
use crate::base::{draft, signals};
use crate::model::trace::Trace;
use crate::project::{self, Runs};

const STEPS: u64 = 1000;
const BYTES_BETWEEN_REPORTS: usize = 256 << 10;

/// The bar is on standard error, and only if that is a terminal.
pub fn with_progress<T>(work: impl FnOnce(&Job) -> Result<T>) -> Result<T> {
    let bar = ProgressBar::new(STEPS);
    let measured = ProgressStyle::with_template("{spinner} {bar:24} {percent:>3}% {wide_msg}")?;
    let unmeasured = ProgressStyle::with_template("{spinner} {elapsed:>3} {wide_msg}")?;
    bar.set_style(unmeasured.clone());
    if !bar.is_hidden() {
        bar.enable_steady_tick(Duration::from_millis(120));
    }
    let shown = bar.clone();
    let job = Job::new(move |Progress { stage, fraction, .. }| {
        shown.set_style(if fraction.is_some() { measured.clone() } else { unmeasured.clone() });
        shown.set_message(one_line(&stage).into_owned());
        shown.set_position((fraction.unwrap_or_default() * STEPS as f32) as u64);
    });
    signals::deferring(|signalled| {
        let result = work(&job.cancelled_by(signalled));
        bar.finish_and_clear();
        result
    })?
}

/// Writes a file atomically, and shows how much is written. Ctrl-C leaves an older file as it was.
pub fn write_file(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    // A bar would be drawn into a file that is the terminal itself.
    if path.metadata().is_ok_and(|old| !old.is_file()) {
        return draft::write_atomically(path, write);
    }
    with_progress(|job| {
        draft::write_atomically(path, |out| {
            let mut out = BufWriter::with_capacity(BYTES_BETWEEN_REPORTS, Meter { out, path, job, bytes: 0 });
            write(&mut out)?;
            Ok(out.flush()?)
        })
    })
}

struct Meter<'a> {
    out: &'a mut dyn Write,
    path: &'a Path,
    job: &'a Job,
    bytes: u64,
}

impl Write for Meter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.job.is_cancelled() {
            return Err(io::Error::other(Cancelled));
        }
        let count = self.out.write(bytes)?;
        self.bytes += count as u64;
        self.job.progress(format!("Writing {}: {}", self.path.display(), HumanBytes(self.bytes)), None);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// A light trace gets its steps first.
pub fn open_trace(path: &Path) -> Result<Trace> {
    open_trace_with(path, Trace::decode_all)
}

/// Only the runs that `decode` decodes are sure to have their steps.
pub fn open_trace_with(path: &Path, decode: impl FnOnce(&mut Trace) -> Result<()>) -> Result<Trace> {
    with_progress(|job| project::open_with(path, false, job, decode))
}

pub fn open_runs(path: &Path) -> Result<Runs> {
    with_progress(|job| Runs::open(path, job))
}
