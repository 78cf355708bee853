//! Shapes of input on which a cost could grow faster than the job, each at two sizes.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};

use crate::Step;
use crate::measure::{LLVM, best_of, llvm, output, passlens};

pub const NAME: &str = "growth";

struct Shape {
    name: &'static str,
    /// The smaller size. The larger is ten times that.
    size: usize,
    /// IR, or C to compile with `-g`.
    module: fn(usize) -> String,
    is_c: bool,
    /// Whether a plugin adds a function pass that does nothing.
    has_plugin: bool,
    passes: &'static str,
    /// What then reads the last step that changed something.
    reader: &'static [&'static str],
}

const PRINTERS: Shape = Shape {
    name: "functions that gain a global",
    size: 800,
    module: printers,
    is_c: false,
    has_plugin: false,
    passes: "default<O2>",
    reader: &["show"],
};

const SHAPES: [Shape; 8] = [
    PRINTERS,
    Shape {
        name: "functions, with a plugin",
        size: 100,
        module: structs,
        is_c: true,
        has_plugin: true,
        ..PRINTERS
    },
    Shape { name: "unnamed globals", size: 2000, module: unnamed, passes: "globalopt", ..PRINTERS },
    Shape {
        name: "cases of a switch",
        size: 500,
        module: switch,
        reader: &["blame", "--function=f"],
        ..PRINTERS
    },
    Shape { name: "loops in one function", size: 400, module: loops, ..PRINTERS },
    Shape { name: "counted loops in C", size: 50, module: counted_loops, is_c: true, ..PRINTERS },
    Shape { name: "calls inlined into one", size: 200, module: helpers, is_c: true, ..PRINTERS },
    Shape { name: "functions in a comdat each", size: 800, module: comdats, ..PRINTERS },
];

pub fn report(folder: &Path) -> Result<()> {
    println!("\n{NAME}:");
    let (module, trace, plugin) =
        (folder.join("shape.ll"), folder.join("shape.passlens"), folder.join("idle.so"));
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let flags = output(llvm("llvm-config").arg("--cxxflags"))?;
    let mut compiler = Command::new("c++");
    compiler
        .args(flags.split_whitespace())
        .args(["-w", "-shared", "-fPIC", "-I"])
        .arg(root.join("assets/plugins"));
    output(compiler.arg(root.join("tests/plugins/wayward.cpp")).arg("-o").arg(&plugin))?;
    for (shape, size) in SHAPES.iter().flat_map(|shape| [(shape, shape.size), (shape, shape.size * 10)]) {
        let source = module.with_extension(if shape.is_c { "c" } else { "ll" });
        fs::write(&source, (shape.module)(size))?;
        if shape.is_c {
            let flags = ["-O2", "-g", "-Xclang", "-disable-llvm-passes", "-S", "-emit-llvm", "-o"];
            output(llvm("clang").args(flags).arg(&module).arg(source))?;
        }
        let (mut opt, mut record) = (llvm("opt"), passlens("record"));
        opt.args(["-disable-output", "-passes", shape.passes]).arg(&module);
        record.args(["--llvm", LLVM, "--passes", shape.passes]).arg(&module).arg("-o").arg(&trace);
        if shape.has_plugin {
            opt.arg("-load-pass-plugin").arg(&plugin).arg("-wayward=look");
            record.arg("--load-pass-plugin").arg(&plugin).arg("--mllvm=-wayward=look");
        }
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

/// Each has a type and a global of its own, so that the debug information grows too.
fn structs(count: usize) -> String {
    repeat(count, |n| {
        format!(
            "struct S{n} {{ int a, b; }} g{n};\nint f{n}(struct S{n} *s, int x) {{ return (s->a + x) * g{n}.b; }}\n"
        )
    })
}

fn counted_loops(count: usize) -> String {
    let loops = repeat(count, |n| format!("  for (int i = 0; i < n; i++) use(i + (x ^ {n}));\n"));
    format!("void use(int);\nvoid f(int n, int x) {{\n{loops}}}\n")
}

fn helpers(count: usize) -> String {
    let helpers = repeat(count, |n| format!("static void h{n}(int x) {{ if (x > {n}) use(x * {n}); }}\n"));
    format!(
        "void use(int);\n{helpers}void f(int *x) {{\n{}}}\n",
        repeat(count, |n| format!("  h{n}(x[{n}]);\n"))
    )
}

/// The inliner deletes each.
fn comdats(count: usize) -> String {
    repeat(count, |n| {
        format!(
            "$h{n} = comdat any\ndefine linkonce_odr i32 @h{n}(i32 %x) comdat {{\n  %y = mul i32 %x, {n}\n  ret i32 %y\n}}\n\
             define i32 @f{n}(i32 %x) {{\n  %y = call i32 @h{n}(i32 %x)\n  ret i32 %y\n}}\n"
        )
    })
}
