//! Samples a program by the kernel's CPU clock, which needs no counters and no rights.

use std::time::Duration;

use anyhow::{Result, ensure};
use linux_perf_data::linux_perf_event_reader::{
    Endianness, PerfEventAttr, RawData, RawEventRecord, RecordParseInfo, RecordType,
};
use perf_event::events::Software;
use perf_event::{Builder, Counter, SampleFlag, Sampler};

use super::Profile;
use super::tally::Tally;
use crate::base::job::Job;
use crate::base::text::{duration, percent};
use crate::llvm::toolchain::invocation::Invocation;
use crate::llvm::toolchain::process::{Console, Finished};

/// In nanoseconds. It is no round number, so that it falls in step with no timer of the program's.
const PERIOD: u64 = 503_000;
/// For each CPU. A user may lock 516 KiB for each.
const BUFFER_BYTES: usize = 128 << 10;
/// A smaller part of the time in the kernel is not worth a word.
const NOTABLE: f64 = 0.1;

pub struct Events {
    /// One for each CPU.
    buffers: Vec<Sampler>,
    /// If a child inherits every event, the kernel may swap its events with its parent's. The first `exec` then uses up
    /// the parent's, and later children are not sampled.
    _not_inherited: Counter,
    layout: RecordParseInfo,
    /// Each with its time, type and flags.
    pending: Vec<(u64, u32, u16, Vec<u8>)>,
    tally: Tally,
}

impl Events {
    /// The children of the calling thread inherit the events, which start with their first `exec`.
    pub fn open() -> Result<Self> {
        let mut builder = Builder::new(Software::CPU_CLOCK);
        builder.observe_self().inherit(true).enabled(false).enable_on_exec(true).sample_period(PERIOD);
        builder.sample(SampleFlag::IP | SampleFlag::TID | SampleFlag::TIME).sample_id_all(true);
        builder.mmap(true).mmap2(true).comm(true).comm_exec(true).task(true);
        // SAFETY: the call only reads a setting.
        let cpus = 0..unsafe { libc::sysconf(libc::_SC_NPROCESSORS_CONF) } as usize;
        let opened = cpus.map(|cpu| builder.one_cpu(cpu).build()?.sampled(BUFFER_BYTES));
        let is_offline = |error: &std::io::Error| error.raw_os_error() == Some(libc::ENODEV);
        let buffers: Vec<Sampler> =
            opened.filter(|it| !it.as_ref().is_err_and(is_offline)).collect::<Result<_, _>>()?;
        ensure!(!buffers.is_empty(), "no CPU has events");
        // SAFETY: the kernel's struct is plain data without padding.
        let bytes = unsafe {
            std::slice::from_raw_parts(
                std::ptr::from_ref(builder.attrs()).cast::<u8>(),
                size_of_val(builder.attrs()),
            )
        };
        let (attributes, _) = PerfEventAttr::parse::<_, byteorder::NativeEndian>(bytes)?;
        let layout = RecordParseInfo::new(&attributes, Endianness::NATIVE);
        Ok(Self {
            buffers,
            _not_inherited: Builder::new(Software::DUMMY).build()?,
            layout,
            pending: Vec::new(),
            tally: Tally::default(),
        })
    }

    pub fn sample(mut self, program: &Invocation, job: &Job) -> Result<(Profile, Finished)> {
        let child = program.spawn_on(Console::Guarded)?;
        let finished = child.wait(Duration::MAX, job, |_| self.read_round().map(|()| false))?;
        (0..2).try_for_each(|_| self.read_round())?;
        // The clock also runs in the kernel, where it takes no samples.
        let whole: u64 = self.buffers.iter_mut().filter_map(|buffer| buffer.read().ok()).sum();
        let mut profile = self.tally.profile;
        let in_kernel = whole.saturating_sub(profile.count * PERIOD);
        let share = in_kernel as f64 / whole as f64;
        profile.not_covered.extend((share > NOTABLE && in_kernel > 20 * PERIOD).then(|| {
            format!(
                "The shares leave out {} in the kernel, or {} of the CPU time.",
                duration(in_kernel),
                percent(share)
            )
        }));
        Ok((profile, finished))
    }

    /// Each CPU has its own order. So a record waits for one more round, in which any earlier one arrives.
    fn read_round(&mut self) -> Result<()> {
        let settled = self.pending.last().map(|(time, ..)| *time);
        for buffer in &mut self.buffers {
            while let Some(record) = buffer.next_record() {
                let (kind, flags, bytes) = (record.ty(), record.misc(), record.to_vec());
                let time = RawEventRecord::new(RecordType(kind), flags, RawData::Single(&bytes), self.layout)
                    .timestamp();
                self.pending.push((time.unwrap_or_default(), kind, flags, bytes));
            }
        }
        self.pending.sort_by_key(|(time, ..)| *time);
        let ready = self.pending.partition_point(|(time, ..)| Some(*time) <= settled);
        for (_, kind, flags, bytes) in self.pending.drain(..ready) {
            self.tally.take(
                &RawEventRecord::new(RecordType(kind), flags, RawData::Single(&bytes), self.layout)
                    .parse()?,
            );
        }
        Ok(())
    }
}
