//! `passlens ask`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::json;

use super::history::one_function;
use super::output::{Terminal, Verdict, with_progress};
use super::steps::open_at;
use crate::experiment::ask::{Analysis, COMPUTED_ANEW, Question, ask};
use crate::ir::side::Side;

#[derive(clap::Args)]
pub struct Args {
    trace: PathBuf,
    /// The step's number. The answer is for the IR before it
    #[arg(long, value_name = "N")]
    step: u32,
    /// The function; mangled or demangled [default: the one that the step ran on]
    #[arg(long, value_name = "F")]
    function: Option<String>,
    /// Answer for the IR after the step
    #[arg(long)]
    after: bool,
    analysis: Analysis,
    /// A name such as %5, or a line of `show --before --function F` [default: all]
    #[arg(value_name = "VALUE")]
    values: Vec<String>,
    /// Print only JSON
    #[arg(long)]
    json: bool,
}

pub fn run(
    Args { trace, step, function, after, analysis, values, json }: Args,
    out: &mut Terminal,
) -> Result<Verdict> {
    let trace = open_at(&trace, &[step], function.as_deref())?;
    trace.numbered_step(step)?.ensure_llvm_ir("`ask`")?;
    let function = function.map(|name| one_function(&trace, &name)).transpose()?;
    let function =
        function.map_or_else(|| trace.numbered_step(step)?.only_function().map(String::from), Ok)?;
    let side = if after { Side::After } else { Side::Before };
    let question = Question { step, side, function, analyses: vec![analysis], values };
    let answers = with_progress(|job| ask(&trace, &question, job))?;
    let name: &str = analysis.into();
    ensure!(
        !answers.is_empty() || question.values.is_empty(),
        "{name} does not apply to {}; `passlens ask --help` tells what each analysis is about",
        question.values.join(" and ")
    );
    let not_covered = Vec::from_iter((analysis != Analysis::Metadata).then(|| COMPUTED_ANEW.to_owned()));
    if json {
        return out.json(&json!({"answers": answers, "not_covered": not_covered})).map(|()| Verdict::Fine);
    }
    for answer in &answers {
        answer.subject.lines().try_for_each(|line| out.heading(line))?;
        answer.text.lines().try_for_each(|line| out.line(&format!("    {line}")))?;
    }
    if answers.is_empty() {
        out.line(&format!("{} has nothing that {name} applies to.", question.function))?;
    }
    out.not_covered(&not_covered).map(|()| Verdict::Fine)
}
