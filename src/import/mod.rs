//! From a log of `-print-after-all` or its like to a trace. It holds one dump and one module at a time.

pub mod assembly;
mod attribution;
mod banner;
mod crash;
mod diagnostic;
mod diagnostic_filter;
mod dump;
mod entity_texts;
mod findings;
mod items;
mod line;
mod lines;
mod loops;
pub mod mlir;
mod outline;
mod reader;
mod remarks;
mod units;

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use xxhash_rust::xxh3::xxh3_64;

use crate::base::job::{Cancelled, Job};
use crate::base::text::count;
use crate::model::blob::Spool;
use crate::model::store::EntityKind;
use crate::model::trace::{Outcome, Status, Trace};
use banner::{Banner, BannerKind};
use crash::Report;
use diagnostic_filter::{DiagnosticFilter, Entry};
use dump::Dump;
pub(crate) use findings::not_covered;
pub(crate) use line::symbol;
use lines::Lines;
use reader::Reader;
use remarks::LoggedRemark;

const BUFFER_BYTES: usize = 256 << 10;
const LINES_BETWEEN_REPORTS: u64 = 1 << 13;

/// `-` is standard input. `is_partial` says that passes ran which the log leaves out.
/// A job that is cancelled gives the steps so far.
pub fn import(path: &Path, is_partial: bool, job: &Job) -> Result<Trace> {
    let name = if path == Path::new("-") {
        "standard input".into()
    } else {
        path.file_name().unwrap_or_default().to_string_lossy()
    };
    let read = || {
        let mut importer = Importer::new(&name, is_partial)?;
        if path == Path::new("-") {
            importer.read(std::io::stdin().lock(), None, job)?;
        } else if path.is_dir() {
            for (file, entity) in mlir::files_of_tree(path)? {
                importer.mlir.path = entity;
                importer.read(File::open(file)?, None, job)?;
                importer.mlir.end_dump()?;
            }
        } else {
            let file = File::open(path)?;
            importer.read(&file, Some(file.metadata()?.len()).filter(|&size| size > 0), job)?;
        }
        importer.finish(job)
    };
    read().with_context(|| {
        format!(
            "cannot import {}",
            if path == Path::new("-") { name.to_string() } else { path.display().to_string() }
        )
    })
}

/// The log of a command that ran in `directory`.
pub fn import_from(log: File, name: &str, directory: &Path, job: &Job) -> Result<Trace> {
    let mut importer = Importer::new(name, false)?;
    importer.mlir.directory = directory.into();
    importer.read(log, None, job)?;
    importer.finish(job)
}

/// Whether the start of a file holds a banner.
pub fn is_log(start: &[u8]) -> bool {
    let mut lines = Lines::new(start);
    std::iter::from_fn(|| {
        lines
            .next()
            .ok()?
            .map(|line| Banner::parse(line.trim_ascii_end()).is_some() || mlir::Banner::parse(line).is_some())
    })
    .any(|is_banner| is_banner)
}

struct Importer {
    trace: Trace,
    is_partial: bool,
    spool: Arc<Spool>,
    reader: Option<Reader>,
    /// The hashes of the run's first module and of its latest.
    modules: Option<(u64, u64)>,
    /// The banner above the dump that is being read.
    banner: Option<Banner>,
    dump: Dump,
    /// The remarks since that banner, and those before it.
    heard: Vec<LoggedRemark>,
    heard_before: Vec<LoggedRemark>,
    report: Option<Report>,
    /// How many dumps were interrupted, and the line of the first.
    torn: Option<(usize, u64)>,
    mlir: mlir::Importer,
    /// What the compiler said as it died after a dump of MLIR.
    mlir_report: Option<Report>,
    /// How many lines were read, and whether the last had no end.
    end: (u64, bool),
}

impl Importer {
    fn new(name: &str, is_partial: bool) -> Result<Self> {
        let trace = Trace { log: Some(name.into()), status: Status::Complete, ..Trace::default() };
        let (spool, dump) = (Spool::new()?, Dump::default());
        Ok(Self {
            trace,
            is_partial,
            mlir: mlir::Importer::new(is_partial, Arc::clone(&spool)),
            mlir_report: None,
            end: (0, false),
            spool,
            reader: None,
            modules: None,
            banner: None,
            dump,
            heard: Vec::new(),
            heard_before: Vec::new(),
            report: None,
            torn: None,
        })
    }

    fn read(&mut self, source: impl Read, size: Option<u64>, job: &Job) -> Result<()> {
        let mut log = DiagnosticFilter::new(Lines::new(BufReader::with_capacity(BUFFER_BYTES, source)));
        let mut reported = 0;
        while !job.is_cancelled() {
            let number = log.lines.count + 1;
            match log.next()? {
                Some(Entry::Line(line)) => self.take_line(line, number)?,
                Some(Entry::Remark(heard)) => self.heard.push(heard),
                Some(Entry::Tangle(line)) => self.take_tangle(line, number),
                None => break,
            }
            if number - reported >= LINES_BETWEEN_REPORTS {
                reported = number;
                let name = self.trace.log.as_deref().unwrap_or_default();
                let stage = format!("Importing {name}: {}", count(self.step_count(), "step"));
                job.progress(stage, size.map(|size| log.lines.bytes as f32 / size as f32));
            }
        }
        self.end = (log.lines.count, log.lines.is_cut);
        Ok(())
    }

    fn step_count(&self) -> u32 {
        self.trace.step_count()
            + self.mlir.step_count() as u32
            + self.reader.as_ref().map_or(0, |reader| reader.run.steps.len() as u32)
    }

    fn take_line(&mut self, mut line: &str, number: u64) -> Result<()> {
        if self.mlir.take_line(line)? {
            // LLVM's last dump has ended.
            return if self.banner.is_some() { self.end_dump() } else { Ok(()) };
        }
        if self.banner.is_none()
            && self.mlir.has_dump()
            && (self.mlir_report.is_some() || Report::opens(line))
        {
            self.mlir_report.get_or_insert_default().take(line);
        }
        if let Some((banner, rest)) = Banner::parse(line) {
            self.mlir.end_dump()?;
            ensure!(banner.kind != BannerKind::Diff, findings::DIFF_MODE);
            if (self.dump.is_torn() || self.dump.is_tangled) && self.report.is_none() {
                self.torn.get_or_insert((0, number)).0 += 1;
            }
            self.end_dump()?;
            self.heard_before.append(&mut self.heard);
            (self.banner, line) = (Some(banner), rest);
        }
        let has_dump = |banner: &Banner| {
            !matches!(banner.kind, BannerKind::Unchanged | BannerKind::Filtered | BannerKind::Ignored)
        };
        if let Some(report) = &mut self.report {
            report.take(line);
        } else if self.banner.as_ref().is_some_and(has_dump) && self.dump.take(line)? || line.is_empty() {
            return Ok(());
        } else if self.banner.is_some() && Report::opens(line) {
            self.report.insert(Report::default()).take(line);
        }
        Ok(())
    }

    /// A line that looks like neither IR nor a banner spoils nothing, unless it stands in a function.
    fn take_tangle(&mut self, line: &str, number: u64) {
        if let Some(report) = &mut self.report {
            report.take(line);
        } else if self.banner.is_some() {
            let is_of_dump = line.starts_with(['*', ';', '#', '@', '!', '%', '$'])
                || ["de", "attr", "  "].iter().any(|start| line.starts_with(start));
            if is_of_dump || self.dump.is_torn() || self.dump.kind() == Some(EntityKind::Loop) {
                self.dump.is_tangled = true;
                self.torn.get_or_insert((0, number));
            }
        }
    }

    fn end_dump(&mut self) -> Result<()> {
        if let Some(banner) = self.banner.take() {
            if self.starts_run(&banner) {
                self.end_run()?;
            }
            self.note_module();
            let start = || Reader::new(banner.is_legacy, self.is_partial, Arc::clone(&self.spool));
            let reader = self.reader.get_or_insert_with(start);
            reader.remarks.hear(std::mem::take(&mut self.heard_before));
            reader.take(&banner, &self.dump)?;
        }
        self.dump.clear();
        if let Some(report) = self.report.take() {
            let is_blamed = self.reader.as_mut().map(|reader| reader.crash(&report)).transpose()?;
            self.end_run()?;
            let step = self.trace.step(self.trace.step_count()).filter(|_| is_blamed == Some(true));
            self.trace.findings.push(findings::crashed(report, step));
            self.trace.status = Status::Failed;
        }
        Ok(())
    }

    fn module_hash(&self) -> Option<u64> {
        let is_whole = !self.dump.is_torn() && !self.dump.is_tangled;
        self.dump.module.as_ref().filter(|_| is_whole).map(|_| xxh3_64(self.dump.text().as_bytes()))
    }

    fn note_module(&mut self) {
        if let Some(hash) = self.module_hash() {
            self.modules.get_or_insert((hash, hash)).1 = hash;
        }
    }

    /// Another module, the same one from its start, or the back end, which has the legacy pass manager.
    fn starts_run(&self, banner: &Banner) -> bool {
        let Some(Reader { run, is_legacy, .. }) = &self.reader else { return false };
        let is_other =
            self.dump.module.as_ref().is_some_and(|name| !run.module.is_empty() && run.module != *name);
        let is_again = run.passes.first() == Some(&banner.pass)
            && self
                .modules
                .is_some_and(|(first, latest)| first != latest && self.module_hash() == Some(first));
        // A legacy pass with a name of one word cannot be told from a new one.
        let is_ambiguous = *is_legacy && self.dump.module.is_none() && banner.kind != BannerKind::Before;
        banner.kind == BannerKind::Start
            || is_other
            || is_again
            || (banner.is_legacy != *is_legacy && !is_ambiguous)
    }

    fn end_run(&mut self) -> Result<()> {
        self.modules = None;
        let Some(mut run) = self.reader.take().map(Reader::finish).transpose()? else { return Ok(()) };
        if run.module.is_empty() {
            // The back end goes on with the module that was just optimised.
            let earlier = self.trace.runs.last().filter(|earlier| earlier.phase < run.phase);
            let labels = earlier.map(|earlier| (earlier.module.clone(), earlier.target.clone()));
            (run.module, run.target) =
                labels.unwrap_or((self.trace.log.clone().unwrap_or_default(), String::new()));
        }
        self.trace.runs.extend((!run.steps.is_empty()).then_some(run));
        Ok(())
    }

    /// Whether the log stops within its last dump. A loop's dump has no closing line.
    fn is_last_dump_cut(&self) -> bool {
        let last_word = self.dump.text().lines().last().and_then(|line| line.split_whitespace().next());
        match self.dump.kind() {
            None => self.banner.as_ref().is_some_and(|last| {
                matches!(last.kind, BannerKind::Before | BannerKind::After | BannerKind::Start)
            }),
            Some(EntityKind::Header) => self.dump.is_torn() || !self.dump.is_closed(),
            Some(EntityKind::Loop) => {
                !matches!(last_word, Some("br" | "ret" | "unreachable" | "resume" | "]" | "to"))
            }
            Some(_) => self.dump.is_torn(),
        }
    }

    fn finish(mut self, job: &Job) -> Result<Trace> {
        // Ctrl-C also ends the program that writes into a pipe, so the log may seem to be whole.
        ensure!(!job.is_cancelled() || self.step_count() > 0, Cancelled);
        let (lines, ends_within_line) = (self.end.0, self.end.1 || job.is_cancelled());
        let has_banner = self.banner.is_some() || self.mlir.has_dump() || self.step_count() > 0;
        let has_crashed = self.report.is_some();
        let is_open_ended = matches!(self.dump.kind(), Some(EntityKind::Header | EntityKind::Loop));
        let is_lost = !has_crashed && (self.is_last_dump_cut() || (ends_within_line && is_open_ended));
        self.banner.take_if(|_| is_lost);
        if self.dump.is_tangled && !has_crashed {
            self.torn.get_or_insert((0, lines)).0 += 1;
        }
        self.end_dump()?;
        if let Some(reader) = &mut self.reader {
            reader.remarks.hear(self.heard_before.drain(..).chain(self.heard.drain(..)).collect());
        }
        let is_cut = is_lost || ends_within_line || self.reader.as_ref().is_some_and(Reader::is_in_step);
        self.end_run()?;
        let runs = self.mlir.finish(self.mlir_report.is_some())?;
        let name = self.trace.log.clone();
        let mut trace = Trace { log: name.clone(), status: Status::Complete, runs, ..Trace::default() };
        trace
            .runs
            .iter_mut()
            .filter(|run| run.module.is_empty())
            .for_each(|run| run.module = name.clone().unwrap_or_default());
        trace.findings = crate::analysis::diagnose::pass_error::findings(&trace);
        if let Some(report) = self.mlir_report {
            let finding = findings::crashed(
                report,
                trace.steps().filter(|step| step.outcome == Outcome::Crashed).last(),
            );
            trace.findings.push(finding);
        }
        trace.status = if trace.findings.is_empty() { Status::Complete } else { Status::Failed };
        trace.findings.extend((self.mlir.torn > 0).then(|| findings::torn_mlir(self.mlir.torn)));
        trace.findings.extend(self.mlir.has_guessed.then(findings::guessed_operation));
        trace.append(self.trace);
        trace.status = if job.is_cancelled() { Status::Cancelled } else { trace.status };
        ensure!(has_banner, "it holds no dump of IR. {}", findings::HOW_TO_LOG);
        ensure!(!trace.runs.is_empty(), "it ends before its first step does");
        trace.findings.extend(self.torn.map(|(dumps, line)| findings::torn(dumps, line)));
        trace.findings.extend((is_cut && !has_crashed).then(|| findings::cut_off(lines)));
        trace.findings.push(findings::limits(&trace));
        Ok(trace)
    }
}
