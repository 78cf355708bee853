//! Lua built with a clang command for each file, and the first use of an LLVM.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use crate::measure::{LLVM, best_of, llvm, measure, output, passlens};

pub const LUA: &str = "lua-build";
pub const FIRST_USE: &str = "first-use";

pub fn write_lua_makefile(folder: &Path) -> Result<()> {
    let rules = "all: $(patsubst $(S)/%.c,%.o,$(wildcard $(S)/*.c))\n%.o: $(S)/%.c\n\t$(CC) -O2 $(FLAGS) -c $< -o $@\n";
    fs::create_dir_all(folder)?;
    Ok(fs::write(
        folder.join("Makefile"),
        format!("S = {}\n{rules}", crate::cases::sources().join("lua").display()),
    )?)
}

/// make gives passlens each command, one at a time.
pub fn report_lua(folder: &Path) -> Result<()> {
    write_lua_makefile(folder)?;
    let make = |launcher: &str| {
        let mut make = Command::new("make");
        let compiler = format!("CC={launcher} {LLVM}/bin/clang");
        make.current_dir(folder).args(["--always-make", &compiler]);
        make
    };
    let record = format!("{} record -o lua/", passlens("record").get_program().display());
    output(passlens("pipeline").args(["--llvm", LLVM, "--codegen"]))?;
    let [plain, recordings @ ..] = best_of(
        3,
        [
            make(""),
            make(&format!("{record} --")),
            make(&format!("{record} --codegen --")),
            make(&format!("{record} --light --")),
        ],
    )?;
    println!("\n{LUA}:\n  clang -O2          {:>7.1} s", plain.seconds);
    for (title, cost) in ["recorded", "recorded, --codegen", "recorded, --light"].into_iter().zip(recordings)
    {
        println!("  {title:<19}{:>7.1} s {:>7.3}×", cost.seconds, cost.seconds / plain.seconds);
    }
    Ok(())
}

/// The speed of the machine wanders, so the build of a plugin that does next to nothing stands beside it.
pub fn report_first_use(folder: &Path) -> Result<()> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut record = passlens("record");
    record
        .args(["--llvm", LLVM])
        .arg(root.join("assets/examples/loops.ll"))
        .arg("-o")
        .arg(folder.join("first.passlens"));
    let first = measure(record.env("XDG_CACHE_HOME", folder.join("cache")), Duration::MAX)?;
    let mut record = passlens("record");
    record.current_dir(folder).args([
        "--light",
        "-o",
        "first/",
        "--",
        &format!("{LLVM}/bin/clang"),
        "-O2",
        "-c",
    ]);
    record.arg(root.join("assets/examples/scores.cpp")).env("XDG_CACHE_HOME", folder.join("light-cache"));
    let light = measure(&mut record, Duration::MAX)?;
    let mut compiler = Command::new("c++");
    compiler.args(output(llvm("llvm-config").arg("--cxxflags"))?.split_whitespace());
    compiler
        .args(["-shared", "-fPIC"])
        .arg(root.join("assets/plugins/quiet.cpp"))
        .arg("-o")
        .arg(folder.join("quiet.so"));
    let smallest = measure(&mut compiler, Duration::MAX)?;
    println!("\n{FIRST_USE}:\n  the smallest plugin's build {:>5.1} s", smallest.seconds);
    for (title, cost) in [("the first recording", first), ("the first light recording", light)] {
        println!("  {title:<27} {:>5.1} s {:>7.3}×", cost.seconds, cost.seconds / smallest.seconds);
    }
    Ok(())
}
