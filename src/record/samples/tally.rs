//! Follows what each process has mapped, and adds its samples up by file and offset.

use std::ops::Range;

use linux_perf_data::linux_perf_event_reader::{CpuMode, EventRecord, Mmap2FileId};
use rustc_hash::FxHashMap;

use super::{Profile, SampledFile};

#[derive(Clone)]
struct Mapping {
    addresses: Range<u64>,
    offset: u64,
    file: usize,
}

#[derive(Default)]
pub struct Tally {
    pub profile: Profile,
    /// By process. A later mapping hides an earlier one.
    mappings: FxHashMap<i32, Vec<Mapping>>,
    by_path: FxHashMap<Vec<u8>, usize>,
}

impl Tally {
    fn file(&mut self, path: &[u8]) -> usize {
        let path = if path.is_empty() || path.starts_with(b"//") { b"[generated code]" } else { path };
        if !self.by_path.contains_key(path) {
            self.by_path.insert(path.into(), self.profile.files.len());
            self.profile.files.push(SampledFile {
                path: String::from_utf8_lossy(path).as_ref().into(),
                ..Default::default()
            });
        }
        self.by_path[path]
    }

    /// Returns the file.
    pub fn map(&mut self, process: i32, [start, length, offset]: [u64; 3], path: &[u8]) -> &mut SampledFile {
        let (addresses, file) = (start..start.saturating_add(length), self.file(path));
        let mappings = self.mappings.entry(process).or_default();
        mappings.retain(|old| old.addresses != addresses);
        mappings.push(Mapping { addresses, offset, file });
        &mut self.profile.files[file]
    }

    pub fn add(&mut self, process: i32, address: u64, weight: u64) {
        let mut mappings = self.mappings.get(&process).into_iter().flatten();
        match mappings.rfind(|it| it.addresses.contains(&address)) {
            Some(it) => self.add_at(it.file, it.offset.wrapping_add(address - it.addresses.start), weight),
            None => self.add_named(b"[unknown]", weight),
        }
    }

    fn add_named(&mut self, name: &[u8], weight: u64) {
        let file = self.file(name);
        self.add_at(file, 0, weight);
    }

    fn add_at(&mut self, file: usize, offset: u64, weight: u64) {
        *self.profile.files[file].weights.entry(offset).or_default() += weight as f64;
        self.profile.count += 1;
    }

    /// The records must come in the order of their times.
    pub fn take(&mut self, record: &EventRecord<'_>) {
        match record {
            EventRecord::Sample(it) if it.cpu_mode == CpuMode::Kernel => {
                self.add_named(b"[kernel]", it.period.unwrap_or(1))
            }
            EventRecord::Sample(it) => {
                self.add(it.pid.unwrap_or_default(), it.ip.unwrap_or_default(), it.period.unwrap_or(1))
            }
            EventRecord::Mmap(it) => {
                _ = self.map(it.pid, [it.address, it.length, it.page_offset], &it.path.as_slice())
            }
            EventRecord::Mmap2(it) => {
                let file = self.map(it.pid, [it.address, it.length, it.page_offset], &it.path.as_slice());
                if let Mmap2FileId::BuildId(id) = &it.file_id {
                    file.build_id = Some(id.clone());
                }
            }
            EventRecord::Fork(it) if it.pid != it.ppid => {
                self.mappings.insert(it.pid, self.mappings.get(&it.ppid).cloned().unwrap_or_default());
            }
            EventRecord::Comm(it) if it.is_execve => drop(self.mappings.remove(&it.pid)),
            EventRecord::Lost(_) if self.profile.not_covered.is_empty() => {
                self.profile.not_covered.push("The kernel dropped some samples.".into())
            }
            _ => {}
        }
    }
}
