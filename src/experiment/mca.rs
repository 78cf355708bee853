//! Asks llvm-mca how long a round of each loop takes. It knows neither caches nor branches.

use std::fmt::Write;
use std::time::Duration;

use anyhow::{Result, ensure};
use itertools::Itertools;
use serde::Deserialize;

use crate::base::job::Job;
use crate::base::scratch::Scratch;
use crate::llvm::toolchain::invocation::Invocation;
use crate::llvm::trust::Consent;
use crate::model::trace::Trace;

/// All its figures are for one round.
pub struct Estimate {
    pub cycles: f64,
    /// The cycles if no instruction waited for another's result.
    pub throughput: f64,
    /// The cycles that the CPU needs just to start them all.
    pub dispatch: f64,
    pub instructions: usize,
    /// The busiest port, its cycles, and the index of the instruction that takes most of those.
    pub port: (String, f64, usize),
    pub cpu: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Pressure {
    instruction_index: usize,
    resource_index: usize,
    resource_usage: f64,
}

/// Each loop is a list of instructions.
pub fn estimate(
    trace: &Trace,
    target: &str,
    cpu: Option<&str>,
    loops: &[Vec<&str>],
    job: &Job,
) -> Result<Vec<Estimate>> {
    let (consent, scratch) =
        (Consent::new(trace, false, "llvm-mca would run on this trace"), Scratch::new()?);
    let (file, mut text) = (scratch.file("loops.s"), String::new());
    for instructions in loops {
        writeln!(text, "# LLVM-MCA-BEGIN\n{}\n# LLVM-MCA-END", instructions.join("\n"))?;
    }
    std::fs::write(&file, text)?;
    let command = Invocation::new(consent.toolchain()?.tool("llvm-mca")?).arg(format!("-mtriple={target}"));
    let command = command.args(cpu.map(|cpu| format!("-mcpu={cpu}"))).path(&file);
    consent.allow(&command.arguments, &[&file.to_string_lossy()], job)?;
    let printed = command.arg("--json").run(Duration::from_secs(120), job)?.into_output()?;
    let report: serde_json::Value = serde_json::from_str(&printed)?;
    let read = |region: &serde_json::Value| -> Result<Estimate> {
        let figure = |name: &str| region["SummaryView"][name].as_f64().unwrap_or(1.0);
        let instructions = region["Instructions"].as_array().map_or(0, Vec::len);
        let pressures =
            Vec::<Pressure>::deserialize(&region["ResourcePressureView"]["ResourcePressureInfo"])?;
        // The index after the last instruction's stands for the sum.
        let heaviest = |is_wanted: &dyn Fn(&Pressure) -> bool| {
            pressures
                .iter()
                .filter(|it| is_wanted(it))
                .max_by(|a, b| a.resource_usage.total_cmp(&b.resource_usage))
        };
        let port = heaviest(&|it| it.instruction_index == instructions).map(|sum| {
            let user = heaviest(&|it| {
                it.resource_index == sum.resource_index && it.instruction_index < instructions
            });
            let name = report["TargetInfo"]["Resources"][sum.resource_index].as_str().unwrap_or_default();
            (name.split('.').take(1).collect(), sum.resource_usage, user.map_or(0, |it| it.instruction_index))
        });
        Ok(Estimate {
            cycles: figure("TotalCycles") / figure("Iterations"),
            throughput: figure("BlockRThroughput"),
            dispatch: figure("TotaluOps") / figure("Iterations") / figure("DispatchWidth"),
            port: port.unwrap_or_default(),
            cpu: report["TargetInfo"]["CPUName"].as_str().unwrap_or_default().into(),
            instructions,
        })
    };
    let estimates: Vec<Estimate> =
        report["CodeRegions"].as_array().into_iter().flatten().map(read).try_collect()?;
    ensure!(estimates.len() == loops.len(), "llvm-mca left some out");
    Ok(estimates)
}
