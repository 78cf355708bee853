//! `passlens remarks`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::styling::AnsiColor;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::Serialize;
use serde_json::json;

use super::output::{self, Terminal, Verdict};
use super::steps::{named_functions, named_passes};
use crate::analysis::describe::LOGGED_REMARKS;
use crate::analysis::locations::Locations;
use crate::analysis::locations::NO_LOCATIONS;
use crate::analysis::navigate::{Filter, Matches};
use crate::analysis::remarks::{Query, counted, logs, why_none};
use crate::analysis::source::users_line;
use crate::ir::demangle::{short_name, with_brief_names};
use crate::model::trace::log::{Remark, RemarkKind, StepLog};
use crate::model::trace::{StepRef, Trace};
use crate::project::Runs;

#[derive(clap::Args)]
pub struct Args {
    /// A trace, or a folder of traces
    runs: PathBuf,
    /// Only this step
    #[arg(long, value_name = "N")]
    step: Option<u32>,
    /// Only this function; mangled or demangled
    #[arg(long, value_name = "F")]
    function: Option<String>,
    /// Only this pass, by name or class, or as -pass-remarks names it
    #[arg(long, value_name = "P")]
    pass: Option<String>,
    /// Only remarks of this kind
    #[arg(long, value_name = "K", value_parser = kind_parser())]
    kind: Option<RemarkKind>,
    /// Only remarks whose message, name or location has each of these words, in any case
    #[arg(long, value_name = "WORDS")]
    text: Option<String>,
    /// List the analyses that each step computed and invalidated, instead of remarks
    #[arg(long, conflicts_with_all = ["kind", "text"])]
    analyses: bool,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
}

fn kind_parser() -> impl TypedValueParser<Value = RemarkKind> {
    let named =
        |name: String| RemarkKind::ALL.into_iter().find(|kind| kind.name() == name).ok_or("no such kind");
    PossibleValuesParser::new(RemarkKind::ALL.map(RemarkKind::name)).try_map(named)
}

const UNASKED_REMARKS: &str = "Not covered: remarks that a pass makes only when it is asked to, since asking can \
    change the code. So loop-vectorize gives only its first reason. --mllvm=-pass-remarks-analysis=PASS asks.";

type Logs<'a> = Box<dyn Iterator<Item = Result<(StepRef<'a>, StepLog)>> + 'a>;

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    let runs = output::open_runs(&args.runs)?;
    ensure!(
        args.step.is_none() || !runs.is_folder(),
        "--step is for one trace, and {} is a folder",
        args.runs.display()
    );
    let (mut printer, mut unknown, mut is_known) =
        (Printer { args: &args, out, printed: 0, has_locations: false }, None, false);
    let unfilled =
        output::with_progress(|job| runs.fill(None, args.function.as_deref(), false, job))?.not_covered;
    let not_covered = runs.in_turn(|trace, name| match query(trace, &args) {
        Ok(query) => {
            is_known = true;
            printer.print(trace, name, query)
        }
        // Most traces of a folder lack the function.
        Err(error) => {
            unknown = Some(error);
            Ok(())
        }
    })?;
    not_covered
        .iter()
        .chain(&unfilled)
        .for_each(|sentence| output::note(&format!("Not covered: {sentence}")));
    if let Some(error) = unknown.filter(|_| !is_known) {
        return Err(if runs.is_folder() { error.context("no trace of the folder fits") } else { error });
    }
    let trace = match &runs {
        Runs::Trace(trace) => trace,
        Runs::Folder(_) => &Trace::default(),
    };
    let printed = printer.printed;
    if printed > 0 && !args.analyses && !printer.has_locations {
        output::note(NO_LOCATIONS);
    }
    if printed == 0 && !args.json {
        let has_no_steps = args.analyses && !trace.recipe.no_ir;
        output::note(if has_no_steps {
            "No such step computed or invalidated one."
        } else {
            why_none(trace)
        });
    }
    if printed > 0 && trace.log.is_some() {
        output::note(LOGGED_REMARKS);
    } else if printed > 0 && !args.analyses && !args.json && !trace.is_only_mlir() {
        output::note(UNASKED_REMARKS);
    }
    Ok(Verdict::Fine)
}

fn query(trace: &Trace, args: &Args) -> Result<Query> {
    Ok(Query {
        kind: args.kind,
        functions: args.function.as_ref().map(|name| named_functions(trace, name)).transpose()?,
        passes: match args.pass.clone() {
            Some(name) => match named_passes(trace, &name) {
                Ok(names) => Some(names.into_iter().chain([name]).collect()),
                Err(_) if !args.analyses && signs_remarks(trace, &name)? => Some([name].into()),
                Err(error) => return Err(error),
            },
            None => None,
        },
        words: Query::words_of(args.text.as_deref().unwrap_or_default()),
    })
}

/// Whether a remark gives this as the name of its pass.
fn signs_remarks(trace: &Trace, name: &str) -> Result<bool> {
    for entry in logs(trace) {
        if entry?.1.remarks.iter().any(|remark| remark.pass == name) {
            return Ok(true);
        }
    }
    Ok(false)
}

#[derive(Serialize)]
struct RemarkJson<'a> {
    step: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    trace: Option<&'a str>,
    #[serde(flatten)]
    remark: &'a Remark,
    /// Where the user's code calls the inlined code that `location` is in.
    #[serde(skip_serializing_if = "Option::is_none")]
    inlined_at: Option<String>,
}

struct Printer<'a> {
    args: &'a Args,
    out: &'a mut Terminal,
    /// How many steps had anything to print.
    printed: usize,
    has_locations: bool,
}

impl Printer<'_> {
    /// `name` is that of the trace in a folder.
    fn print(&mut self, trace: &Trace, name: Option<&str>, query: Query) -> Result<()> {
        let logs: Logs = match self.args.step.map(|number| trace.numbered_step(number)).transpose()? {
            Some(step) => Box::new(std::iter::once(step.run.log.of(step.index).map(|log| (step, log)))),
            None => Box::new(logs(trace)),
        };
        if self.args.analyses {
            self.analyses(trace, name, logs, query)
        } else {
            self.remarks(name, logs, &query)
        }
    }

    fn remarks(&mut self, trace: Option<&str>, logs: Logs, query: &Query) -> Result<()> {
        let mut known = None;
        for entry in logs {
            let (step, mut log) = entry?;
            log.remarks.retain(|remark| query.keeps(step, remark));
            if log.remarks.is_empty() {
                continue;
            }
            known.take_if(|(run, _)| *run != step.run_index);
            let (_, locations) = known.get_or_insert_with(|| (step.run_index, Locations::of(step.run)));
            self.heading(step, trace)?;
            for remark in &log.remarks {
                self.has_locations |= !remark.location.is_empty() || step.run.is_imported();
                let inlined_at = users_line(remark, locations)?;
                match self.args.json {
                    true => {
                        self.out.json_line(&RemarkJson { step: step.number, trace, remark, inlined_at })?
                    }
                    false => line(step, remark, inlined_at, self.out)?,
                }
            }
        }
        Ok(())
    }

    fn analyses(&mut self, trace: &Trace, name: Option<&str>, logs: Logs, query: Query) -> Result<()> {
        let filter = Filter { functions: query.functions, passes: query.passes, ..Filter::default() };
        let steps = Matches::new(trace, &filter).steps;
        for entry in logs {
            let (step, StepLog { computed, invalidated, .. }) = entry?;
            if (computed.is_empty() && invalidated.is_empty()) || steps.binary_search(&step.number).is_err() {
                continue;
            }
            self.heading(step, name)?;
            if self.args.json {
                let mut value = json!({"step": step.number, "name": step.pass().name, "computed": computed, "invalidated": invalidated});
                name.into_iter().for_each(|name| value["trace"] = name.into());
                self.out.json_line(&value)?;
                continue;
            }
            for (verb, names) in [("computed", computed), ("invalidated", invalidated)] {
                counted(&names).iter().try_for_each(|name| self.out.line(&format!("  {verb:<12}{name}")))?;
            }
        }
        Ok(())
    }

    fn heading(&mut self, step: StepRef, trace: Option<&str>) -> Result<()> {
        self.printed += 1;
        if self.args.json {
            return Ok(());
        }
        let trace = trace.map(|name| format!(" of {name}")).unwrap_or_default();
        self.out.heading(&format!("step {}{trace}: {}", step.number, step.title()))
    }
}

fn line(step: StepRef, remark: &Remark, inlined_at: Option<String>, out: &mut Terminal) -> Result<()> {
    let colour = match remark.kind {
        RemarkKind::Passed => AnsiColor::Green,
        RemarkKind::Missed => AnsiColor::Yellow,
        RemarkKind::Analysis => AnsiColor::Cyan,
    };
    out.raw(&out.paint(&format!("  {:<9}", remark.kind.name()), colour.on_default()))?;
    let is_in_heading = step.unit().functions == std::slice::from_ref(&remark.function);
    let function = if is_in_heading { "".into() } else { short_name(&remark.function) };
    let inside = || remark.location.rsplit('/').next().unwrap_or_default();
    let location = inlined_at.map_or(remark.location.clone(), |own| format!("{own} (inside {})", inside()));
    let parts = [&location, &*function, &with_brief_names(remark.message.trim_end())];
    let text = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": ");
    // A log gives a remark's pass at most, and never its name.
    let label = [&remark.name, &remark.pass].into_iter().find(|label| !label.is_empty());
    let label = label.map(|label| format!(" [{label}]")).unwrap_or_default();
    let doubt = if remark.step_inferred { " (step inferred)" } else { "" };
    out.paragraph(&(text.replace('\n', "\n         ") + &label + doubt))
}
