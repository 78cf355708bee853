//! A report's reduced module, for a trace with a crash, invalid IR or a wrong step.

use std::path::Path;

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::{Block, Request};
use crate::base::job::{Cancelled, Job};
use crate::base::text::number;
use crate::experiment::reduce::{self, Reduction};
use crate::ir::private::without_embedded_source;
use crate::project::Runs;

const FILE: &str = "reduced.ll";

pub fn blocks(request: &Request, job: &Job) -> Result<Vec<Block>> {
    let Runs::Trace(trace) = &request.runs else { return Ok(Vec::new()) };
    let Some(step) = reduce::known_fault(trace, request.step) else { return Ok(Vec::new()) };
    let asked = reduce::Request { step: Some(step.number), trusted: request.trusted, ..Default::default() };
    let reduced = reduce::reduce(trace, &asked, Path::new(FILE), job);
    ensure!(!job.is_cancelled(), Cancelled);
    let mut blocks = vec![Block::Heading(format!("The fault of step {}, reduced", number(step.number)))];
    match reduced.and_then(describe) {
        Ok(described) => blocks.extend(described),
        Err(error) => blocks.push(Block::Paragraph(format!("There is no reduced module: {error:#}."))),
    }
    Ok(blocks)
}

fn describe(reduction: Reduction) -> Result<Vec<Block>> {
    let Reduction { description, module, command, counterexample, not_covered, .. } = reduction;
    let module = Block::module(module.lines().map(without_embedded_source).join("\n"), "reduce")?;
    let advice =
        format!("Save the module as {FILE}. With this command, {description}. {}", not_covered.join(" "));
    let facts = counterexample
        .map(|example| example.facts().iter().map(|(name, text)| format!("{name}: {text}")).join("\n"));
    let blocks = [Block::Paragraph(advice), Block::code("sh", command), module];
    Ok(blocks.into_iter().chain(facts.map(|facts| Block::code("", facts))).collect())
}
