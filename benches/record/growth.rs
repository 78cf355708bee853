//! Shapes of input on which a cost could grow faster than the job, each at two sizes.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::Step;
use crate::measure::{LLVM, best_of, llvm, output, passlens};

pub const NAME: &str = "growth";

struct Shape {
    name: &'static str,
    /// The smaller size. The larger is ten times that.
    size: usize,
    module: fn(usize) -> String,
    passes: &'static str,
    /// What then reads the last step that changed something.
    reader: &'static [&'static str],
}

const SHAPES: [Shape; 4] = [
    Shape {
        name: "functions that gain a global",
        size: 800,
        module: printers,
        passes: "default<O2>",
        reader: &["show"],
    },
    Shape { name: "unnamed globals", size: 2000, module: unnamed, passes: "globalopt", reader: &["show"] },
    Shape {
        name: "cases of a switch",
        size: 500,
        module: switch,
        passes: "default<O2>",
        reader: &["blame", "--function=f"],
    },
    Shape {
        name: "loops in one function",
        size: 400,
        module: loops,
        passes: "default<O2>",
        reader: &["show"],
    },
];

pub fn report(folder: &Path) -> Result<()> {
    println!("\n{NAME}:");
    let (module, trace) = (folder.join("shape.ll"), folder.join("shape.passlens"));
    for (shape, size) in SHAPES.iter().flat_map(|shape| [(shape, shape.size), (shape, shape.size * 10)]) {
        fs::write(&module, (shape.module)(size))?;
        let (mut opt, mut record) = (llvm("opt"), passlens("record"));
        opt.args(["-disable-output", "-passes", shape.passes]).arg(&module);
        record.args(["--llvm", LLVM, "--passes", shape.passes]).arg(&module).arg("-o").arg(&trace);
        let [plain, recorded] = best_of(2, [opt, record])?.map(|cost| cost.seconds);
        let changes = output(passlens("steps").arg(&trace).args(["--changed", "--last", "--json"]))?;
        let last: Step = serde_json::from_str(&changes).context("nothing changed")?;
        let mut reader = passlens(shape.reader[0]);
        reader.arg(&trace).arg(format!("--step={}", last.step)).args(&shape.reader[1..]);
        let [read] = best_of(2, [reader])?.map(|cost| cost.seconds);
        let (name, ratio, command) = (shape.name, recorded / plain, shape.reader[0]);
        println!("  {size:>6} {name:<28} opt {plain:>6.2} s, recorded {ratio:>5.2}×, {command} {read:.2} s");
    }
    Ok(())
}

fn repeat(count: usize, part: impl Fn(usize) -> String) -> String {
    (0..count).map(part).collect()
}

/// instcombine makes each `printf` a `puts` of a new string.
fn printers(count: usize) -> String {
    let printer = |n| {
        format!(
            "@line{n} = private constant [8 x i8] c\"{n:06}\\0A\\00\"\n\
             define void @print{n}() {{\n  call i32 (ptr, ...) @printf(ptr @line{n})\n  ret void\n}}\n"
        )
    };
    repeat(count, printer) + "declare i32 @printf(ptr, ...)\n"
}

/// Every other one is unused, so that the rest get new numbers.
fn unnamed(count: usize) -> String {
    let user = |n| format!("define ptr @get{n}() {{\n  ret ptr @{}\n}}\n", 2 * n + 1);
    repeat(count, |n| format!("@{n} = private global i32 {n}\n")) + &repeat(count / 2, user)
}

fn switch(count: usize) -> String {
    let labels = repeat(count, |n| format!("    i32 {n}, label %case{n}\n"));
    let case =
        |n| format!("case{n}:\n  %v{n} = mul i32 %x, {}\n  call void @use(i32 %v{n})\n  ret void\n", n + 2);
    let cases = repeat(count, case);
    format!(
        "declare void @use(i32)\ndefine void @f(i32 %x) {{\n  switch i32 %x, label %case0 [\n{labels}]\n{cases}}}\n"
    )
}

/// licm hoists an instruction out of each.
fn loops(count: usize) -> String {
    let body = |n| {
        format!(
            "loop{n}:\n  %v{n} = xor i32 %x, {n}\n  %again{n} = call i1 @more(i32 %v{n})\n  \
             br i1 %again{n}, label %loop{n}, label %loop{}\n",
            n + 1
        )
    };
    let bodies = repeat(count, body);
    format!(
        "declare i1 @more(i32)\ndefine void @f(i32 %x) {{\n  br label %loop0\n{bodies}loop{count}:\n  ret void\n}}\n"
    )
}
