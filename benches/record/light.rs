//! `record --light` on Lua and on OpenSSL, and a hover in the editor.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::cases::sources;
use crate::commands::write_lua_makefile;
use crate::measure::{LLVM, best_of, llvm, measure, output, passlens};

pub const LUA: &str = "light-lua";
pub const OPENSSL: &str = "light-openssl";
pub const EDITOR: &str = "editor";

/// The contents of the files below a folder that have this extension.
pub fn files_in(folder: &Path, extension: &str) -> Result<Vec<Vec<u8>>> {
    let all = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    all.filter(|it| it.path().extension().is_some_and(|own| own == extension))
        .map(|it| Ok(fs::read(it.path())?))
        .collect()
}

fn megabytes(files: &[Vec<u8>]) -> f64 {
    files.iter().map(Vec::len).sum::<usize>() as f64 / 1e6
}

fn make(folder: &Path, recording: &[&str], arguments: &[&str]) -> Command {
    let mut command = if recording.is_empty() { Command::new("env") } else { passlens("record") };
    command
        .current_dir(folder)
        .args(recording)
        .args(["make", &format!("CC={LLVM}/bin/clang")])
        .args(arguments);
    command
}

const LIGHT: [&str; 4] = ["--light", "-o", "light/", "--"];

pub fn report_lua(folder: &Path) -> Result<()> {
    let folder = &folder.join(LUA);
    write_lua_makefile(folder)?;
    output(&mut make(folder, &[], &["-j2", "FLAGS=-g"]))?;
    let with_debug_info = megabytes(&files_in(folder, "o")?);
    output(&mut make(folder, &[], &["-Bj2"]))?;
    let objects = files_in(folder, "o")?;
    println!("\n{LUA}:");
    for jobs in ["-Bj1", "-Bj2"] {
        let [plain, full, light] = best_of(
            4,
            [&[][..], &["-o", "full/", "--"], &LIGHT].map(|recording| make(folder, recording, &[jobs])),
        )?;
        let [full, light] = [full, light].map(|cost| cost.seconds / plain.seconds);
        println!("  make {jobs} {:.2} s, light {light:.3}×, full {full:.3}×", plain.seconds);
    }
    ensure!(files_in(folder, "o")? == objects, "the recorded build made other objects");
    let traces = megabytes(&files_in(&folder.join("light"), "passlens")?);
    println!("  the light folder {traces:.2} MB, the objects with -g {with_debug_info:.2} MB");
    let why = |place: &str, flags: &[&str]| {
        let mut why = passlens("why");
        measure(why.current_dir(folder).args(["light", place]).args(flags), Duration::MAX)
            .map(|cost| cost.seconds)
    };
    // The libraries for a replay and for trials are built once, outside the measurements.
    why("lstring.c:45", &[])?;
    for (file, line) in [("lvm.c", 1250), ("ltable.c", 400), ("lmem.c", 110)] {
        let mut compile = llvm("clang");
        compile.args(["-O2", "-c", "-o", "/dev/null"]).arg(sources().join("lua").join(file));
        let ([compile], place) = (best_of(3, [compile])?, format!("{file}:{line}"));
        let [first, later] =
            [why(&place, &["--no-trials"])?, why(&place, &["--no-trials"])?].map(|it| it / compile.seconds);
        println!(
            "  {file} compiles in {:.2} s; the first why {first:.2}×, a later one {later:.2}×",
            compile.seconds
        );
    }
    Ok(())
}

/// Cargo fetches the crate that carries its sources.
pub fn report_openssl(folder: &Path) -> Result<()> {
    let fetching = folder.join("fetching");
    fs::create_dir(&fetching)?;
    let manifest = "[workspace]\n[package]\nname = 'sources'\nedition = '2024'\n[lib]\npath = 'Cargo.toml'\n[dependencies]\nopenssl-src = '=400.1.1'\n";
    fs::write(fetching.join("Cargo.toml"), manifest)?;
    output(Command::new("cargo").args(["vendor", "--quiet"]).current_dir(&fetching))?;
    let work = &fetching.join("vendor/openssl-src/openssl");
    let options = [
        "no-asm",
        "no-shared",
        "no-tests",
        "no-apps",
        "no-docs",
        "no-module",
        "no-makedepend",
        "linux-generic64",
    ];
    output(
        Command::new("perl").arg("Configure").args(options).env("SOURCE_DATE_EPOCH", "1").current_dir(work),
    )?;
    output(&mut make(work, &[], &["build_generated"]))?;
    let mut results = Vec::new();
    for recording in [&[][..], &LIGHT] {
        output(Command::new("find").args([".", "-name", "*.o", "-delete"]).current_dir(work))?;
        let cost = measure(
            make(work, recording, &["-j2", "build_libs"]).env("SOURCE_DATE_EPOCH", "1"),
            Duration::MAX,
        )?;
        results.push((cost, files_in(work, "o")?));
    }
    ensure!(results[0].1 == results[1].1, "the recorded build made other objects");
    let (plain, light, traces) = (results[0].0, results[1].0, files_in(&work.join("light"), "passlens")?);
    let mut functions = passlens("functions");
    functions.arg(work.join("light"));
    let [functions] = best_of(2, [functions])?;
    println!("\n{OPENSSL}: {} traces, {:.1} MB", traces.len(), megabytes(&traces));
    println!(
        "  make -j2 {:.1} s, light {:.3}× in {:.0} MB",
        plain.seconds,
        light.seconds / plain.seconds,
        light.megabytes
    );
    println!("  functions {:.2} s, {:.0} MB", functions.seconds, functions.megabytes);
    Ok(())
}

/// Hovers over each tenth line of Lua's interpreter, while its trials run.
pub fn report_editor(folder: &Path) -> Result<()> {
    let file = folder.join("lvm.c");
    let text = fs::read_to_string(sources().join("lua/lvm.c"))?;
    let arguments = json!([format!("{LLVM}/bin/clang"), "-O2", "-c", "lvm.c", "-I", sources().join("lua")]);
    fs::write(&file, &text)?;
    fs::write(
        folder.join("compile_commands.json"),
        json!([{"directory": folder, "file": file, "arguments": arguments}]).to_string(),
    )?;
    let mut server = passlens("lsp").arg("--trust").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (mut input, mut replies) =
        (server.stdin.take().context("no pipe")?, BufReader::new(server.stdout.take().context("no pipe")?));
    let mut exchange = move |message: Value, awaited: &str| -> Result<f64> {
        let started = Instant::now();
        write!(input, "Content-Length: {}\r\n\r\n{message}", message.to_string().len())?;
        loop {
            let header: String = (&mut replies).lines().take(2).collect::<Result<_, _>>()?;
            let reply: Value = serde_json::from_reader(
                (&mut replies).take(header.trim_start_matches("Content-Length: ").parse()?),
            )?;
            if reply.get(awaited).is_some() {
                return Ok(started.elapsed().as_secs_f64());
            }
        }
    };
    let document = json!({"uri": format!("file://{}", file.display()), "text": text});
    exchange(json!({"id": 0, "method": "initialize", "params": {"capabilities": {}}}), "result")?;
    let first =
        exchange(json!({"method": "textDocument/didOpen", "params": {"textDocument": document}}), "params")?;
    let mut slowest: f64 = 0.0;
    for line in (0..text.lines().count()).step_by(10) {
        let params =
            json!({"textDocument": {"uri": document["uri"]}, "position": {"line": line, "character": 0}});
        slowest = slowest
            .max(exchange(json!({"id": line, "method": "textDocument/hover", "params": params}), "result")?);
    }
    drop(exchange);
    server.wait()?;
    println!(
        "\n{EDITOR}:\n  lvm.c has its answers after {first:.1} s; the slowest hover takes {:.1} ms",
        slowest * 1e3
    );
    Ok(())
}
