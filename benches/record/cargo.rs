//! A release build of a crate with some 30 dependencies, plain and recorded.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::light::files_in;
use crate::measure::{Cost, measure, output, passlens};

pub const NAME: &str = "cargo";
const RUNS: usize = 3;
const BUILD: [&str; 4] = ["cargo", "build", "--release", "--offline"];

const MANIFEST: &str = "[workspace]\n[package]\nname = 'search'\nedition = '2024'\n[dependencies]\n\
    anyhow = '1'\nclap = '4'\nitertools = '0.14'\nserde_json = '1'\ntempfile = '3'\nglob = '0.3'\nindexmap = '2'\n";
const PROGRAM: &str = r#"use itertools::Itertools;
fn main() -> anyhow::Result<()> {
    let arguments = clap::Command::new("search").arg(clap::arg!(<PATTERN>)).get_matches();
    let paths = glob::glob(arguments.get_one::<String>("PATTERN").unwrap())?.flatten();
    let sizes = paths.sorted().map(|path| (path.display().to_string(), path.metadata().map_or(0, |it| it.len())));
    let sizes: indexmap::IndexMap<String, u64> = sizes.collect();
    Ok(serde_json::to_writer(tempfile::tempfile()?, &sizes.iter().collect_vec())?)
}
"#;

pub fn report(folder: &Path) -> Result<()> {
    let package = folder.join("search");
    fs::create_dir_all(package.join("src"))?;
    fs::write(package.join("Cargo.toml"), MANIFEST)?;
    fs::write(package.join("src/main.rs"), PROGRAM)?;
    output(Command::new("cargo").args(["fetch", "--quiet"]).current_dir(&package))?;
    // The probe is tested in rustc's LLVM once, outside the measurements.
    fs::write(folder.join("empty.rs"), "pub fn nothing() {}")?;
    output(passlens("record").args(["empty.rs", "-o", "empty.passlens"]).current_dir(folder))?;
    output(
        passlens("record")
            .args(["--light", "-o", "empty/", "--", "rustc", "--crate-type=lib", "empty.rs"])
            .current_dir(folder),
    )?;

    let (mut plain, mut recorded, mut light) =
        (Command::new(BUILD[0]), passlens("record"), passlens("record"));
    plain.args(&BUILD[1..]);
    recorded.args(["-o", "traces/", "--"]).args(BUILD);
    light.args(["--light", "-o", "light/", "--"]).args(BUILD);
    let mut best = [Cost { seconds: f64::INFINITY, ..Cost::default() }; 3];
    for _ in 0..RUNS {
        let mut programs = Vec::new();
        for (command, best) in [&mut plain, &mut recorded, &mut light].into_iter().zip(&mut best) {
            let built = package.join("target");
            let cost = measure(command.current_dir(&package).env("CARGO_TARGET_DIR", &built), Duration::MAX)?;
            *best = if cost.seconds < best.seconds { cost } else { *best };
            programs.push(fs::read(built.join("release/search"))?);
            fs::remove_dir_all(built)?;
        }
        ensure!(programs.iter().all(|it| *it == programs[0]), "the recorded build made another program");
    }
    let [plain, recordings @ ..] = best;
    println!("\n{NAME}:\n  cargo build --release {:>7.1} s", plain.seconds);
    for (name, Cost { seconds, megabytes, .. }) in ["traces", "light"].into_iter().zip(recordings) {
        let (traces, ratio) = (files_in(&package.join(name), "passlens")?, seconds / plain.seconds);
        let size = traces.iter().map(Vec::len).sum::<usize>() as f64 / 1e6;
        println!(
            "  {name:<21} {seconds:>7.1} s {ratio:>7.3}× {megabytes:>5.0} MB; {} traces, {size:.1} MB",
            traces.len()
        );
    }
    Ok(())
}
