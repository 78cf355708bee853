//! Reads what `perf record` has written.

use std::fs::File;
use std::io::{BufReader, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use linux_perf_data::linux_perf_event_reader::RecordType;
use linux_perf_data::{PerfFileReader, PerfFileRecord};

use super::Profile;
use super::tally::Tally;
use crate::base::job::{Cancelled, Job};
use crate::llvm::plugin::child::own_program;
use crate::llvm::toolchain::invocation::Invocation;

/// The hidden command that reads the file.
pub const COMMAND: &str = "read-perf-file";

/// Of several events, it takes the first that has samples. The crate trusts the sizes in a file, so it runs in a child.
pub fn read_perf_file(path: &Path, job: &Job) -> Result<Profile> {
    let file = path.metadata().with_context(|| format!("cannot open {}", path.display()))?;
    job.progress(format!("Reading {}", path.display()), None);
    let finished = Invocation::new(own_program()?).arg(COMMAND).path(path).run(Duration::MAX, job)?;
    ensure!(!job.is_cancelled(), Cancelled);
    ensure!(finished.ending.is_success(), "{} is no perf.data, or is damaged or cut short", path.display());
    Ok(Profile { written: file.modified().ok(), ..postcard::from_bytes(&finished.output_bytes()?)? })
}

/// What the child does.
pub fn serve(path: &Path) -> Result<()> {
    Ok(std::io::stdout().write_all(&postcard::to_stdvec(&read(File::open(path)?)?)?)?)
}

fn read(file: File) -> Result<Profile> {
    // What perf writes into a pipe has a header of 16 bytes.
    let mut start = [0; 16];
    file.read_exact_at(&mut start, 0)?;
    let parse = if start[8] == 16 { PerfFileReader::parse_pipe } else { PerfFileReader::parse_file };
    let PerfFileReader { mut perf_file, mut record_iter } = parse(BufReader::new(file))?;
    let mut tallies: Vec<Tally> = perf_file.event_attributes().iter().map(|_| Tally::default()).collect();
    while let Some(record) = record_iter.next_record(&mut perf_file)? {
        if let PerfFileRecord::EventRecord { attr_index, record } = record {
            let is_for = |event: usize| event == attr_index || record.record_type != RecordType::SAMPLE;
            let parsed = record.parse()?;
            tallies
                .iter_mut()
                .enumerate()
                .filter(|it| is_for(it.0))
                .for_each(|(_, tally)| tally.take(&parsed));
        }
    }
    let mut sampled =
        tallies.into_iter().zip(perf_file.event_attributes()).filter(|it| it.0.profile.count > 0);
    let Some((Tally { mut profile, .. }, event)) = sampled.next() else { return Ok(Profile::default()) };
    let name = event.name().unwrap_or("cycles");
    if sampled.next().is_some() || !["cycles", "clock"].iter().any(|of_time| name.contains(of_time)) {
        profile.not_covered.push(format!("The shares are those of the event {name} alone."));
    }
    for known in perf_file.build_ids()?.into_values() {
        let named = profile.files.iter_mut().filter(|file| file.path.as_os_str().as_bytes() == known.path);
        named.for_each(|file| _ = file.build_id.get_or_insert(known.build_id.clone()));
    }
    Ok(profile)
}
