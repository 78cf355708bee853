//! Runs programs, and takes their time and memory.

use std::fs::{self, File};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

pub const LLVM: &str = "/usr/lib/llvm-22";

pub fn llvm(tool: &str) -> Command {
    Command::new(format!("{LLVM}/bin/{tool}"))
}

/// The release build, which `./dev bench` makes.
pub fn passlens(command: &str) -> Command {
    let mut passlens = Command::new(concat!(env!("CARGO_TARGET_TMPDIR"), "/../release/passlens"));
    passlens.arg(command);
    passlens
}

pub fn output(command: &mut Command) -> Result<String> {
    let output =
        command.stderr(Stdio::inherit()).output().with_context(|| format!("cannot run {command:?}"))?;
    ensure!(output.status.success(), "{command:?} failed");
    Ok(String::from_utf8(output.stdout)?)
}

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub seconds: f64,
    /// The peak of the process itself, and of its largest child.
    pub megabytes: f64,
    pub child_megabytes: f64,
    pub was_cut_off: bool,
}

/// The commands take turns, so that a slow spell of the machine meets them all.
pub fn best_of<const N: usize>(runs: usize, mut commands: [Command; N]) -> Result<[Cost; N]> {
    let mut best = [Cost { seconds: f64::INFINITY, ..Cost::default() }; N];
    for _ in 0..runs {
        for (command, best) in commands.iter_mut().zip(&mut best) {
            let cost = measure(command, Duration::MAX)?;
            if cost.seconds < best.seconds {
                *best = cost;
            }
        }
    }
    Ok(best)
}

pub fn measure(command: &mut Command, limit: Duration) -> Result<Cost> {
    watch(command.stdout(Stdio::null()).stderr(Stdio::null()), limit)
}

pub fn measure_into(command: &mut Command, output: File) -> Result<Cost> {
    watch(command.stdout(output), Duration::MAX)
}

fn watch(command: &mut Command, limit: Duration) -> Result<Cost> {
    let (started, mut cost) = (Instant::now(), Cost::default());
    let mut child = command.spawn().with_context(|| format!("cannot run {command:?}"))?;
    let status = loop {
        let id = child.id().to_string();
        cost.megabytes = cost.megabytes.max(peak_megabytes(&id).unwrap_or_default());
        let children = children_of(&id);
        let peaks = children.split_whitespace().filter_map(peak_megabytes);
        cost.child_megabytes = peaks.fold(cost.child_megabytes, f64::max);
        if let Some(status) = child.try_wait()? {
            break status;
        }
        if started.elapsed() > limit {
            cost.was_cut_off = true;
            child.kill()?;
        }
        // This costs at most half a percent in precision, and leaves the cores to the programs.
        std::thread::sleep((started.elapsed() / 200).min(Duration::from_millis(20)));
    };
    ensure!(status.success() || cost.was_cut_off, "{command:?} failed");
    Ok(Cost { seconds: started.elapsed().as_secs_f64(), ..cost })
}

fn children_of(process: &str) -> String {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect()
}

/// The kernel's figure for a process that has ended would include its children.
fn peak_megabytes(process: &str) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kilobytes: f64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kilobytes / 1024.0)
}
