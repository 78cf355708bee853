//! Samples a program with a preloaded library. `Sampler.cpp` states what it writes.

use std::fs;
use std::time::Duration;

use anyhow::Result;

use super::Profile;
use super::tally::Tally;
use crate::base::job::Job;
use crate::base::scratch::Scratch;
use crate::llvm::preload::{SAMPLER, preloadable, with_preloaded};
use crate::llvm::toolchain::build;
use crate::llvm::toolchain::invocation::Invocation;
use crate::llvm::toolchain::process::Finished;

const LIMITS: &str = "The kernel allows no perf events here, so a preloaded timer took the samples. \
    It misses static programs, and counts time in the kernel at the system call.";

pub fn sample(program: &Invocation, job: &Job) -> Result<(Profile, Finished)> {
    let (links, folder) = (Scratch::new()?, Scratch::new()?);
    let library = preloadable(build::plain_library(&SAMPLER, job)?, &links)?;
    let program =
        with_preloaded(program.clone(), &library).env("PASSLENS_SAMPLES", folder.path().to_string_lossy());
    let (finished, mut tally) = (program.run_guarded(Duration::MAX, job)?, Tally::default());
    for (process, file) in (0..).zip(folder.path().read_dir()?) {
        for line in String::from_utf8_lossy(&fs::read(file?.path())?).lines() {
            // A process that was killed may have left half a line.
            let _ = read_line(line, process, &mut tally);
        }
    }
    tally.profile.not_covered.push(LIMITS.into());
    Ok((tally.profile, finished))
}

fn read_line(line: &str, process: i32, tally: &mut Tally) -> Option<()> {
    let number = |text: &str| u64::from_str_radix(text, 16).ok();
    match line.splitn(6, ' ').collect::<Vec<_>>()[..] {
        ["=", address, weight] => tally.add(process, number(address)?, number(weight)?),
        [addresses, _, offset, _, _, path] => {
            let (start, end) = addresses.split_once('-')?;
            let (start, end) = (number(start)?, number(end)?);
            tally.map(
                process,
                [start, end.checked_sub(start)?, number(offset)?],
                path.trim_start().as_bytes(),
            );
        }
        _ => {}
    }
    Some(())
}
