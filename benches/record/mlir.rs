//! Recording a lowering to LLVM, against plain mlir-opt.

use std::fs::{self, File};
use std::path::Path;

use anyhow::Result;

use crate::measure::{best_of, llvm, measure_into, output, passlens};

pub const NAME: &str = "mlir";

const PASSES: &str = "builtin.module(func.func(convert-linalg-to-affine-loops,canonicalize,cse,affine-loop-tile{tile-size=8},\
    affine-loop-unroll{unroll-factor=2},loop-invariant-code-motion,lower-affine,canonicalize,cse,convert-scf-to-cf),\
    expand-strided-metadata,finalize-memref-to-llvm,convert-arith-to-llvm,convert-cf-to-llvm,convert-func-to-llvm,\
    reconcile-unrealized-casts)";

/// A product of matrices, and a loop over it.
fn function(number: usize) -> String {
    let (size, factor) = (16 + 8 * (number % 7), number + 2);
    let matrix = format!("memref<{size}x{size}xf32>");
    format!(
        "func.func @kernel{number}(%a: {matrix}, %b: {matrix}, %c: {matrix}) {{
           linalg.matmul ins(%a, %b : {matrix}, {matrix}) outs(%c : {matrix})
           %factor = arith.constant {factor}.0 : f32
           affine.for %i = 0 to {size} {{ affine.for %j = 0 to {size} {{
             %value = affine.load %c[%i, %j] : {matrix}
             %scaled = arith.mulf %value, %factor : f32
             affine.store %scaled, %c[%i, %j] : {matrix}
           }} }}
           return
         }}\n"
    )
}

pub fn report(folder: &Path) -> Result<()> {
    println!("\n{NAME}:");
    let [module, trace, frames] =
        ["kernels.mlir", "kernels.passlens", "frames"].map(|name| folder.join(name));
    for count in [200, 2000] {
        fs::write(&module, (0..count).map(function).collect::<String>())?;
        let [mut plain, mut printing] = [llvm("mlir-opt"), llvm("mlir-opt")];
        for command in [&mut plain, &mut printing] {
            command.arg(format!("--pass-pipeline={PASSES}")).arg(&module);
        }
        printing.arg("--mlir-print-ir-after-all");
        let mut record = passlens("record");
        record.arg("-o").arg(&trace).arg("--").arg(plain.get_program()).args(plain.get_args());
        let [plain, recorded, printed] =
            best_of(if count == 200 { 7 } else { 2 }, [plain, record, printing])?;
        let steps = output(passlens("steps").arg(&trace).arg("--json"))?.lines().count();
        println!(
            "  {count:>4} functions, {steps} steps: mlir-opt {:.2} s, recorded {:.2}× in {:.0} MB, trace {:.1} MB; its own dumps {:.2}×",
            plain.seconds,
            recorded.seconds / plain.seconds,
            recorded.megabytes,
            trace.metadata()?.len() as f64 / 1e6,
            printed.seconds / plain.seconds
        );
    }
    measure_into(passlens("time-frames").arg(&trace), File::create(&frames)?)?;
    fs::read_to_string(frames)?.lines().for_each(|line| println!("    {line}"));
    Ok(())
}
