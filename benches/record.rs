//! Recording against plain opt. `./dev bench [CASE...]` runs it; docs/benchmarks.md has the figures.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

const LLVM: &str = "/usr/lib/llvm-22";
/// The release build, which `./dev bench` makes.
const PASSLENS: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/../release/passlens");

struct Case {
    name: &'static str,
    source: &'static str,
    flags: &'static [&'static str],
    /// The best of this many runs counts.
    runs: usize,
}

const CASES: [Case; 3] = [
    Case { name: "lua", source: "lua/lparser.c", flags: &[], runs: 9 },
    Case { name: "lua-g", source: "lua/lparser.c", flags: &["-g"], runs: 9 },
    Case { name: "sqlite", source: "sqlite3.c", flags: &[], runs: 2 },
];

struct Cost {
    seconds: f64,
    /// Of the process itself, without its children.
    peak_megabytes: f64,
}

fn main() -> Result<()> {
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let folder = tempfile::tempdir()?;
    // The probe is built once, outside the measurements.
    measure(Command::new(PASSLENS).args(["pipeline", "--llvm", LLVM]), 1)?;
    for case in CASES.iter().filter(|case| wanted.is_empty() || wanted.iter().any(|name| name == case.name)) {
        report(case, &compile(case, folder.path())?, &folder.path().join("trace.passlens"))?;
    }
    Ok(())
}

fn compile(case: &Case, folder: &Path) -> Result<PathBuf> {
    let sources = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("sources");
    let module = folder.join(format!("{}.bc", case.name));
    let mut clang = Command::new(format!("{LLVM}/bin/clang"));
    clang.args(["-O2", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c"]).args(case.flags);
    measure(clang.arg(sources.join(case.source)).arg("-o").arg(&module), 1)?;
    Ok(module)
}

fn report(case: &Case, module: &Path, trace: &Path) -> Result<()> {
    let plain = measure(
        Command::new(format!("{LLVM}/bin/opt")).args(["-O2", "-disable-output"]).arg(module),
        case.runs,
    )?;
    println!("\n{}", case.name);
    let row = |name: &str, cost: &Cost, more: String| {
        let ratio = cost.seconds / plain.seconds;
        println!(
            "  {name:<24} {:>7.2} s {ratio:>7.3}× {:>6.0} MB  {more}",
            cost.seconds, cost.peak_megabytes
        );
    };
    row("opt", &plain, String::new());
    for flags in [&["--no-ir"][..], &[]] {
        let mut record = Command::new(PASSLENS);
        let cost = measure(
            record.args(["record", "--llvm", LLVM]).args(flags).arg(module).arg("-o").arg(trace),
            case.runs,
        )?;
        row(
            &format!("record {}", flags.concat()),
            &cost,
            format!("trace {:.1} MB", fs::metadata(trace)?.len() as f64 / 1e6),
        );
    }
    let steps = Command::new(PASSLENS).arg("steps").arg(trace).arg("--json").output()?.stdout;
    println!("  {} steps", steps.iter().filter(|&&byte| byte == b'\n').count());
    Ok(())
}

fn measure(command: &mut Command, runs: usize) -> Result<Cost> {
    let mut best = Cost { seconds: f64::INFINITY, peak_megabytes: 0.0 };
    for _ in 0..runs {
        let started = Instant::now();
        let mut child =
            command.stdout(Stdio::null()).spawn().with_context(|| format!("cannot run {command:?}"))?;
        let status = loop {
            best.peak_megabytes = best.peak_megabytes.max(peak_megabytes(child.id()).unwrap_or_default());
            match child.try_wait()? {
                Some(status) => break status,
                None => std::thread::sleep(Duration::from_millis(2)),
            }
        };
        ensure!(status.success(), "{command:?} failed");
        best.seconds = best.seconds.min(started.elapsed().as_secs_f64());
    }
    Ok(best)
}

/// The kernel's figure for a child that has ended would include that child's children.
fn peak_megabytes(process: u32) -> Option<f64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kilobytes: f64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kilobytes / 1024.0)
}
