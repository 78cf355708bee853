//! Builds one candidate in the copy, and runs its program in turns with the unchanged one.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use walkdir::WalkDir;

use super::outputs::{Outputs, PRINTED, Written};
use super::settings::{Candidate, RecordedBuild};
use super::speedup::{FEWEST_PAIRS, Speedup};
use super::tree::{Tree, is_cache};
use super::{Gain, Request};
use crate::base::job::{Cancelled, Job};
use crate::base::scratch::remove;
use crate::base::text::shell_line;
use crate::llvm::toolchain::build::on_path;
use crate::llvm::toolchain::invocation::{CLANG_EDITS, Invocation, clang_edits};
use crate::llvm::toolchain::process::{Ending, Finished};
use crate::project::Runs;
use crate::record::folder::versions::{hash, modified};

const UNCHANGED: &str = "unchanged";
const CHANGED: &str = "changed";
/// A file's time comes from a coarser clock.
const CLOCK_TICK: Duration = Duration::from_millis(12);

pub struct Bench<'a> {
    request: &'a Request,
    build: &'a RecordedBuild,
    job: &'a Job,
    tree: Tree,
    pub outputs: Outputs,
    /// Of the unchanged build: its programs' checksums, the time to build it, and that of a run.
    checksums: Vec<String>,
    building: Duration,
    pub seconds: f64,
}

impl<'a> Bench<'a> {
    /// Builds and runs the unchanged copy.
    pub fn new(request: &'a Request, build: &'a RecordedBuild, runs: &Runs, job: &'a Job) -> Result<Self> {
        let directory = request.program.folder.clone().unwrap_or_default();
        let home = |program: &Path| {
            program.ancestors().filter(|it| is_cache(it)).last().or(program.parent()).map(Path::to_path_buf)
        };
        let folders = build
            .folders
            .iter()
            .cloned()
            .chain(request.programs.iter().filter_map(|it| home(it)))
            .chain([directory.clone()]);
        let words = request
            .program
            .arguments
            .iter()
            .cloned()
            .chain(shlex::split(&request.build).into_iter().flatten());
        let named = words.chain(std::env::var("PWD")).map(Into::into).chain(build.named.iter().cloned());
        let (tree, outputs) = (Tree::new(folders, named)?, Outputs::default());
        let mut bench = Self {
            request,
            build,
            job,
            tree,
            outputs,
            checksums: Vec::new(),
            building: Duration::ZERO,
            seconds: 0.0,
        };
        job.progress("Copying the build's folders", None);
        bench.tree.copy_in(
            &directory,
            if let Runs::Folder(folder) = runs { Some(folder) } else { None },
            job,
        )?;
        job.progress("Building the copy as it is", None);
        let times =
            || request.programs.iter().map(|path| path.metadata().ok().map(|it| modified(&it))).collect_vec();
        let (started, before) = (Instant::now(), times());
        let built = bench.tree.with(UNCHANGED, || bench.build_in_place(&Candidate::default(), &[]));
        ensure!(!job.is_cancelled(), Cancelled);
        // No change may be built unless this build has left the user's own files alone.
        ensure!(
            times() == before,
            "the build writes to your own folders even when it runs in a copy of them, so no change was tried"
        );
        (bench.checksums, bench.building) =
            (built.context("the build does not work in a copy of its folders")?, started.elapsed());
        for _ in 0..2 {
            job.progress("Running the copy as it is", None);
            let (seconds, written) = bench.run(UNCHANGED, Duration::MAX)?;
            bench.seconds = seconds;
            bench.outputs.learn(written);
        }
        Ok(bench)
    }

    pub fn least_time(&self, candidate: &Candidate) -> Duration {
        let (builds, runs) = if candidate.trains { (2, 3) } else { (1, 0) };
        self.building * builds + Duration::from_secs_f64(self.seconds) * (2 * FEWEST_PAIRS as u32 + runs)
    }

    /// `spare` is the time that it may take beyond the least.
    pub fn measure(&mut self, candidate: &Candidate, (done, spare): (f32, Duration)) -> Result<Gain> {
        if let Some(change) = candidate.changes.iter().find(|it| !self.tree.has(&it.path)) {
            return Ok(Gain::untimed(format!("not measured, since {} is not yours", change.path.display())));
        }
        self.job.progress(format!("Building to {}", candidate.title), Some(done));
        let checksums = match self.build_changed(candidate) {
            Ok(checksums) => checksums,
            Err(error) => {
                return Ok(Gain::untimed(format!(
                    "not measured, since {}",
                    first_error(&format!("{error:#}"))
                )));
            }
        };
        if checksums == self.checksums {
            return Ok(Gain {
                same_output: true,
                ..Gain::untimed("no change, since the program comes out the same")
            });
        }
        let limit = Duration::from_secs_f64(self.seconds * 10.0 + 5.0);
        let (mut ratios, mut wanted, mut first) = (Vec::new(), FEWEST_PAIRS, None);
        let speedup = loop {
            self.job.progress(
                format!("Timing {} of {wanted}: {}", ratios.len() + 1, candidate.title),
                Some(done),
            );
            // Each goes first in turn, so that a drift of the machine favours neither.
            let mut order = [UNCHANGED, CHANGED];
            order.rotate_left(ratios.len() % 2);
            let mut pair = [self.run(order[0], limit)?, self.run(order[1], limit)?];
            pair.rotate_left(ratios.len() % 2);
            let [(before, unchanged), (after, changed)] = pair;
            if changed.ending != unchanged.ending {
                return Ok(Gain::untimed(
                    format!("not measured, since the program {}", changed.ending)
                        .replace(" (--timeout raises it)", ""),
                ));
            }
            self.outputs.learn(unchanged);
            first.get_or_insert(changed);
            ratios.push(before / after);
            let Some(speedup) = Speedup::of(&ratios) else { continue };
            let fits =
                |pairs: &usize| (pairs - FEWEST_PAIRS) as f64 * (before + after) <= spare.as_secs_f64();
            match speedup.wants(ratios.len()).filter(fits) {
                Some(pairs) => wanted = pairs,
                None => break speedup,
            }
        };
        let difference = first.and_then(|written| self.outputs.difference(&written));
        let result =
            speedup.text() + &difference.as_ref().map(|it| format!(", but {it}")).unwrap_or_default();
        Ok(Gain { speedup: Some(speedup), same_output: difference.is_none(), result })
    }

    /// Returns the programs' checksums.
    fn build_changed(&self, candidate: &Candidate) -> Result<Vec<String>> {
        let build_with = |flags: &[String]| {
            [self.tree.place(), self.tree.file(CHANGED)].iter().try_for_each(|folder| remove(folder))?;
            self.tree.copy_from(UNCHANGED, flags.is_empty(), self.job)?;
            self.tree.with(CHANGED, || self.build_in_place(candidate, flags))
        };
        if !candidate.trains {
            return build_with(&candidate.flags);
        }
        let (raw, merged) = (self.tree.file("raw"), self.tree.file("merged.profdata"));
        let others =
            candidate.flags.iter().filter(|flag| !flag.contains("profile-use")).cloned().collect_vec();
        let flags =
            |flag, path: &Path| [&others[..], &self.build.flags_for(flag, &path.to_string_lossy())].concat();
        build_with(&flags(|it| it.table().make_profile, &raw))?;
        // The build's own programs have counted too.
        remove(&raw)?;
        self.run(CHANGED, Duration::from_secs_f64(self.seconds * 100.0 + 10.0))?;
        ensure!(raw.is_dir(), "the instrumented program wrote no profile");
        let merge = Invocation::new(self.build.profdata.clone().context("this LLVM has no llvm-profdata")?);
        merge.args(["merge", "-o"]).path(&merged).path(&raw).run(Duration::MAX, self.job)?.into_output()?;
        build_with(&flags(|it| it.table().use_profile, &merged))
    }

    fn build_in_place(&self, candidate: &Candidate, flags: &[String]) -> Result<Vec<String>> {
        let is_edited = |path: &Path| {
            candidate.changes.iter().any(|it| crate::base::place::is_same_place(&it.path, path))
        };
        // A Makefile seldom knows of flags, and may not know of headers.
        let is_stale = |sources: &[std::path::PathBuf]| {
            !flags.is_empty() || candidate.changes.is_empty() || sources.iter().any(|it| is_edited(it))
        };
        let stale =
            self.build.outputs.iter().filter(|(_, sources)| is_stale(sources)).map(|(output, _)| output);
        for output in stale.chain(&self.request.programs).filter(|it| self.tree.has(it)) {
            let _ = fs::remove_file(self.tree.inside(output));
        }
        for change in &candidate.changes {
            let path = self.tree.inside(&change.path);
            ensure!(
                fs::read(&path)? == self.tree.turned(change.before.as_bytes()),
                "{} has changed",
                change.path.display()
            );
            fs::remove_file(&path)
                .and_then(|()| fs::write(&path, self.tree.turned(change.after.as_bytes())))?;
        }
        let shell = Invocation::new("sh").args(["-c", &self.request.build]).env("CCACHE_DISABLE", "1");
        let finished = self.with_flags(self.in_copy(shell), flags)?.run_guarded(Duration::MAX, self.job)?;
        if !finished.ending.is_success() {
            let text = format!("{}{}", finished.whole_output()?, finished.whole_messages()?);
            bail!("the build fails:\n{}", self.tree.unturned(&text.lines().tail(30).join("\n")));
        }
        let checksum = |path: &std::path::PathBuf| {
            fs::read(self.tree.inside(path))
                .map(|bytes| hash(&bytes))
                .with_context(|| format!("it does not make {}", path.display()))
        };
        self.request.programs.iter().map(checksum).collect()
    }

    fn in_copy(&self, command: Invocation) -> Invocation {
        let inherited = std::env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let turned = inherited.filter_map(|(name, value)| {
            Some((name, Some(self.tree.turned_word(&value)).filter(|new| *new != value)?))
        });
        let folder = self.tree.inside(self.request.program.folder.as_deref().unwrap_or(Path::new(".")));
        Invocation {
            arguments: command.arguments.iter().map(|word| self.tree.turned_word(word)).collect(),
            environment: turned
                .chain(command.environment)
                .chain([("PWD".into(), folder.display().to_string())])
                .collect(),
            folder: Some(folder),
            input: command.input,
        }
    }

    /// clang takes them from a variable. rustc gets them from a script in its place, which leaves cargo's own flags as they are.
    fn with_flags(&self, mut command: Invocation, flags: &[String]) -> Result<Invocation> {
        let (mut of_rustc, of_clang): (Vec<_>, Vec<_>) =
            flags.iter().cloned().partition(|flag| flag.starts_with("-C"));
        command =
            if of_clang.is_empty() { command } else { command.env(CLANG_EDITS, clang_edits(&of_clang)) };
        // Only cargo knows which crates may have this flag.
        for flag in of_rustc.extract_if(.., |flag| self.build.is_by_cargo && flag.starts_with("-Clto=")) {
            command = command.env("CARGO_PROFILE_RELEASE_LTO", flag.trim_start_matches("-Clto="));
        }
        if of_rustc.is_empty() {
            return Ok(command);
        }
        let real = on_path(&std::env::var("RUSTC").unwrap_or("rustc".into())).context("there is no rustc")?;
        let (folder, script) = (self.tree.file("bin"), self.tree.file("bin/rustc"));
        fs::create_dir_all(&folder)?;
        fs::write(
            &script,
            format!("#!/bin/sh\nexec {} \"$@\" {}\n", shell_line(&[real]), shell_line(&of_rustc)),
        )?;
        fs::set_permissions(&script, fs::Permissions::from_mode(0o700))?;
        let path = format!(
            "{}:{}",
            folder.display(),
            self.tree.turned_word(&std::env::var("PATH").unwrap_or_default())
        );
        Ok(command.env("RUSTC", script.to_string_lossy()).env("PATH", path))
    }

    /// Returns its seconds.
    fn run(&self, version: &str, limit: Duration) -> Result<(f64, Written)> {
        self.tree.with(version, || {
            std::thread::sleep(CLOCK_TICK);
            let since = SystemTime::now() - CLOCK_TICK / 2;
            std::thread::sleep(CLOCK_TICK);
            let finished: Finished =
                self.in_copy(self.request.program.clone()).run_guarded(limit, self.job)?;
            ensure!(finished.ending != Ending::Cancelled, Cancelled);
            let files =
                WalkDir::new(self.tree.place()).into_iter().flatten().filter(|it| it.file_type().is_file());
            let written = files
                .filter(|it| it.metadata().is_ok_and(|it| it.modified().is_ok_and(|time| time >= since)));
            let named = written.filter_map(|it| {
                Some((self.tree.unturned(&it.path().to_string_lossy()), fs::read(it.path()).ok()?))
            });
            let streams = named.chain([(PRINTED.into(), finished.output_bytes()?)]).collect();
            Ok((
                (finished.span.end - finished.span.start).as_secs_f64(),
                Written { ending: finished.ending, streams },
            ))
        })
    }
}

/// The first line of a reason, with the first of the build's lines that tells of an error.
fn first_error(reason: &str) -> String {
    let mut lines = reason.lines();
    let first = lines.next().unwrap_or_default();
    format!(
        "{first} {}",
        lines.find(|line| line.contains("error") || line.contains("cannot")).unwrap_or_default()
    )
    .trim_end_matches([' ', ':'])
    .into()
}
