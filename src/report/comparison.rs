//! A report's comparison with a baseline.

use anyhow::Result;
use itertools::Itertools;

use super::{Block, Request};
use crate::analysis::compare::pairing::pair_runs;
use crate::analysis::compare::pipelines::Alignment;
use crate::analysis::compare::{Display, SIDES, run_name};
use crate::analysis::outcome::Change;
use crate::base::job::Job;
use crate::base::table::{Column, Table};
use crate::project::Runs;
use crate::project::functions::Compared;

const CHANGES: usize = 30;
const WITH_CODE: usize = 3;
const REMARKS: usize = 12;

pub fn blocks(request: &Request, baseline: &Runs, job: &Job) -> Result<Vec<Block>> {
    let chosen = match (baseline, &request.runs) {
        (Runs::Trace(left), Runs::Trace(right)) => pair_runs([left, right]).first().copied(),
        _ => None,
    };
    let compared = Compared::new(
        [baseline.clone(), request.runs.clone()],
        chosen.unwrap_or_default(),
        request.function.as_deref(),
        request.trusted,
        job,
    )?;
    let outcome = &compared.outcome;
    let mut blocks = vec![Block::Heading("Against the baseline".into()), Block::Paragraph(outcome.summary())];
    if !outcome.changes.is_empty() {
        let cells = |change: &Change| {
            vec![change.demangled.clone(), change.unit.clone(), change.text(), change.cause.text()]
        };
        let columns = ["Function", "In", "Change", "Likely cause"].map(Column::text);
        blocks.push(Block::Table(Table::new(columns, outcome.changes.iter().take(CHANGES).map(cells))));
    }
    blocks.extend(Block::rest(outcome.changes.len(), CHANGES, "changes"));
    for change in outcome.changes.iter().take(WITH_CODE).filter(|it| it.has_steps()) {
        let evidence = compared.evidence(change, Display::default())?;
        let remarks = evidence
            .remarks
            .iter()
            .take(REMARKS)
            .map(|it| format!("{:<5}  {}", SIDES[it.side], it.text()))
            .join("\n");
        let mut inside = Vec::from_iter((!remarks.is_empty()).then(|| Block::code("", remarks)));
        inside.extend(Block::rest(evidence.remarks.len(), REMARKS, "remarks that differ"));
        inside.push(Block::diff(evidence.code));
        blocks.push(Block::Fold(format!("Remarks and final IR of {}", change.demangled), inside));
    }
    if let Some((traces, indices)) =
        compared.sample()?.filter(|(traces, _)| traces.iter().all(|it| !it.is_light()))
    {
        let runs = [0, 1].map(|side| &traces[side].runs[indices[side]]);
        let [left, right] = [0, 1].map(|side| run_name(&traces[side], indices[side]));
        let alignment = Alignment::new(runs);
        blocks.push(Block::Paragraph(format!(
            "The left side is the baseline: {left}. The right side is {right}. {}",
            alignment.summary()
        )));
        let lines = alignment
            .rows
            .iter()
            .filter(|row| row.is_difference())
            .map(|row| row.text(runs.map(|run| &run.pipeline)));
        blocks.extend(alignment.differs().then(|| {
            Block::Fold(
                "How the pipelines differ".into(),
                vec![Block::code("diff", lines.collect_vec().join("\n"))],
            )
        }));
    }
    blocks.extend(
        outcome.not_covered.iter().map(|sentence| Block::Paragraph(format!("Not covered: {sentence}"))),
    );
    Ok(blocks)
}
