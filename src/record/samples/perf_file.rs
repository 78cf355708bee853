//! Reads what `perf record` has written.

use std::fs::File;
use std::io::BufReader;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use linux_perf_data::linux_perf_event_reader::RecordType;
use linux_perf_data::{PerfFileReader, PerfFileRecord};

use super::Profile;
use super::tally::Tally;
use crate::base::job::{Cancelled, Job};

/// Of several events, it takes the first that has samples.
pub fn read_perf_file(path: &Path, job: &Job) -> Result<Profile> {
    let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
    let written = file.metadata()?.modified().ok();
    job.progress(format!("Reading {}", path.display()), None);
    let profile = read(file, job)
        .with_context(|| format!("{} is no perf.data, or is damaged or cut short", path.display()));
    ensure!(!job.is_cancelled(), Cancelled);
    Ok(Profile { written, ..profile? })
}

fn read(file: File, job: &Job) -> Result<Profile> {
    let PerfFileReader { mut perf_file, mut record_iter } = PerfFileReader::parse_file(BufReader::new(file))?;
    let mut tallies: Vec<Tally> = perf_file.event_attributes().iter().map(|_| Tally::default()).collect();
    while let Some(record) = record_iter.next_record(&mut perf_file)?.filter(|_| !job.is_cancelled()) {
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
