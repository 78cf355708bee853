//! `passlens show --rewrites`

use anyhow::Result;
use clap::builder::styling::AnsiColor;

use super::output::{Terminal, with_progress};
use crate::base::text::count;
use crate::experiment::rewrites::{Rewrite, patterns, rewrites};
use crate::model::trace::{StepRef, Trace};

pub fn show(
    trace: &Trace,
    step: StepRef,
    functions: &[String],
    trusted: bool,
    as_json: bool,
    out: &mut Terminal,
) -> Result<()> {
    let found = if step.run.is_mlir() {
        patterns(step, functions)?
    } else {
        let function = functions.first().map_or_else(|| step.only_function(), |it| Ok(it))?;
        let checks = trace.checks.get(&step.number).is_some_and(|check| check.is_wrong());
        with_progress(|job| rewrites(trace, step, function, checks, trusted, job))?
    };
    if as_json {
        return out.json(&found);
    }
    out.heading(&format!(
        "Step {}: {}: {}",
        step.number,
        step.title(),
        count(found.rewrites.len(), "rewrite")
    ))?;
    for (number, rewrite) in (1..).zip(&found.rewrites) {
        let name = rewrite.name.as_ref().filter(|_| step.run.is_mlir());
        name.iter().try_for_each(|name| out.line(&format!("{number:>4}  {name}")))?;
        print(name.is_none().then_some(number), rewrite, out)?;
    }
    out.not_covered(&found.not_covered)
}

pub fn print(number: Option<usize>, rewrite: &Rewrite, out: &mut Terminal) -> Result<()> {
    let mut lead = number.map(|number| format!("{number:>4}")).unwrap_or_default();
    for (text, sign, colour) in
        [(&rewrite.before, '-', AnsiColor::Red), (&rewrite.after, '+', AnsiColor::Green)]
    {
        for line in text.lines() {
            let line = out.paint(&format!("{sign} {line}"), colour.on_default());
            out.raw(&format!("{:4}  {line}\n", std::mem::take(&mut lead)))?;
        }
    }
    rewrite.wrong.iter().try_for_each(|headline| out.line(&format!("      This one is wrong: {headline}")))
}
