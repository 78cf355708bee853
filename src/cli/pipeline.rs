//! `passlens pipeline`

use std::path::PathBuf;

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::output::{self, Terminal, Verdict};
use super::recipe_flags::RecipeFlags;
use crate::analysis::graph::export::{Format, Report, export};
use crate::model::pipeline::{NodeId, NodeKind};
use crate::model::recipe::Recipe;
use crate::model::trace::Trace;
use crate::record::Goal;
use crate::record::file_kind::FileKind;

#[derive(clap::Args)]
pub struct Args {
    /// IR as text or bitcode, C or C++ source, or one trace. Without any, an empty module
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// How to write the graph
    #[arg(long, value_enum, default_value_t, conflicts_with = "json")]
    format: Format,
    /// List each pass and extension point once, with a sentence on it
    #[arg(long, conflicts_with_all = ["json", "format"])]
    describe: bool,
    /// Print only JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    recipe: RecipeFlags,
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    let trace = assemble(args.recipe.into_recipe(args.files)?)?;
    if args.json {
        out.json(&Report::new(&trace))?;
        return output::verdict(&trace);
    }
    if args.describe {
        let nodes = trace.runs.iter().flat_map(|run| {
            run.pipeline
                .subtree(NodeId::ROOT)
                .into_iter()
                .map(|id| (run.pipeline.node(id), run.pipeline.description(id)))
        });
        for (node, description) in
            nodes.filter(|(node, _)| node.kind != NodeKind::Manager).unique_by(|(node, _)| &node.name)
        {
            out.heading(&format!("{}{}", if node.kind == NodeKind::Site { "◇ " } else { "" }, node.name))?;
            out.line(&format!("    {}", description.unwrap_or("passlens has no description of it.")))?;
        }
        return output::verdict(&trace);
    }
    out.raw(&export(&trace.runs, args.format, out.colour))?;
    if args.format == Format::Tree {
        out.findings(&trace.findings)?;
    } else {
        // Standard output is a document for another program.
        for finding in &trace.findings {
            let severity = finding.severity.name();
            output::note(&format!(
                "{severity}[{}]: {}\n  fix: {}",
                finding.code, finding.message, finding.fix
            ));
        }
    }
    output::verdict(&trace)
}

fn assemble(recipe: Recipe) -> Result<Trace> {
    match &recipe.inputs[..] {
        [path] if matches!(FileKind::of(path)?, FileKind::Trace) => {
            let is_plain = recipe == Recipe { inputs: vec![path.clone()], ..Recipe::default() };
            ensure!(is_plain, "{} is a trace, whose pipeline no option can change", path.display());
            let trace = output::open_trace_with(path, |_| Ok(()))?;
            ensure!(!trace.runs.is_empty(), "{} holds no pipeline", path.display());
            Ok(trace)
        }
        _ => output::record(&recipe, Goal::default()),
    }
}
