//! Goes on from before a step, with an edited module or with other passes.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::extract::{allow_recording, module_before};
use super::{mlir, reproduce};
use crate::base::job::Job;
use crate::base::text::{list, one_line};
use crate::llvm::trust::{self, Consent};
use crate::model::pipeline::{NodeId, NodeKind, UnitKind};
use crate::model::recipe::Recipe;
use crate::model::trace::{Phase, Run, StepRef, Trace};

/// The managers that pipeline text spells with their contents. Any other only groups passes.
const ADAPTORS: [&str; 5] = ["function", "cgscc", "devirt", "loop", "loop-mssa"];
const AS_TEXT: &str = "The passes that follow run in opt, once on every function. The recording had done some functions and not begun \
                       others, and its inliner had the level's thresholds. So compare with a try without edits, and not with the recording.";

const ON_EVERY_OPERATION: &str =
    "The rest of this list runs on every such operation. The recording had done some and not begun others.";

/// The step's pass and all that follow it.
pub struct Following {
    /// One pass or adaptor to a line.
    pub text: String,
    pub not_covered: Vec<String>,
}

pub fn following(trace: &Trace, step: StepRef) -> Result<Following> {
    ensure!(
        step.run.phase != Phase::Codegen && !step.run.is_legacy() && trace.log.is_none(),
        "only a recorded step of the optimiser's new pass manager can be run again"
    );
    let (pipeline, mut unnamed, plain) = (&step.run.pipeline, Vec::new(), |_, _: &mut _| {});
    let (mut lines, mut inner) = (spelled(step.run, step.node, &plain, &mut unnamed), step.node);
    ensure!(
        !pipeline.ancestors(step.node).any(|id| pipeline.node(id).is_run_by_pass()),
        "step {} runs inside another pass, which cannot go on from there: start with that pass",
        step.number
    );
    for outer in pipeline.ancestors(step.node) {
        let later = pipeline.children(outer).into_iter().skip_while(|child| *child != inner).skip(1);
        lines.extend(later.flat_map(|child| spelled(step.run, child, &plain, &mut unnamed)));
        (lines, inner) = (inside(step.run, outer, lines), outer);
    }
    let caveat = match step.run.is_mlir() {
        true => (step.unit().kind != UnitKind::Module).then_some(ON_EVERY_OPERATION),
        false => Some(AS_TEXT),
    };
    let left_out = (!unnamed.is_empty()).then(|| {
        format!("Pipeline text has no name for {}, which is left out.", list(unnamed.iter().unique()))
    });
    Ok(Following {
        text: lines.iter().map(|line| one_line(line)).join("\n"),
        not_covered: caveat.map(String::from).into_iter().chain(left_out).collect(),
    })
}

/// A change to one pass of a pipeline.
#[cfg(feature = "gui")]
pub enum PassEdit {
    AddBefore(String),
    /// Past its neighbour in the same manager.
    Move {
        is_earlier: bool,
    },
    Remove,
}

/// The run's whole pipeline as text. `None` if the pass cannot move that way, or if a pass has no name.
#[cfg(feature = "gui")]
pub fn edited(run: &Run, pass: NodeId, edit: &PassEdit) -> Option<String> {
    let manager = run.pipeline.ancestors(pass).find(|id| run.pipeline.node(*id).kind == NodeKind::Manager)?;
    let siblings = run.pipeline.runnable(manager);
    let at = siblings.iter().position(|id| *id == pass)?;
    let other = match edit {
        PassEdit::Move { is_earlier } => {
            Some(if *is_earlier { at.checked_sub(1)? } else { at + 1 }).filter(|it| *it < siblings.len())?
        }
        _ => at,
    };
    let change = |id, parts: &mut Vec<Vec<String>>| match edit {
        _ if id != manager => {}
        PassEdit::AddBefore(text) => parts.insert(at, vec![text.clone()]),
        PassEdit::Move { .. } => parts.swap(at, other),
        PassEdit::Remove => drop(parts.remove(at)),
    };
    let mut unnamed = Vec::new();
    let text = on_one_line(&spelled(run, NodeId::ROOT, &change, &mut unnamed).join("\n"));
    unnamed.is_empty().then(|| if text.is_empty() { "verify".into() } else { text })
}

/// `change` gets each manager, with the lines of each thing that it runs.
fn spelled(
    run: &Run,
    id: NodeId,
    change: &impl Fn(NodeId, &mut Vec<Vec<String>>),
    unnamed: &mut Vec<String>,
) -> Vec<String> {
    let node = run.pipeline.node(id);
    if node.is_run_by_pass() {
        return Vec::new();
    }
    // Such a manager runs its passes only at a pass's request, and its name brings them along.
    if node.kind != NodeKind::Pass && !node.name.starts_with("extra-") {
        let mut parts =
            run.pipeline.runnable(id).into_iter().map(|child| spelled(run, child, change, unnamed)).collect();
        change(id, &mut parts);
        return inside(run, id, parts.concat());
    }
    let text = if run.is_mlir() {
        mlir::pass_text(node)
    } else if node.name == node.class {
        run.notes.offered_names.get(&node.class).cloned()
    } else {
        Some(node.text())
    };
    unnamed.extend(text.is_none().then(|| node.name.clone()));
    Vec::from_iter(text)
}

fn inside(run: &Run, id: NodeId, contents: Vec<String>) -> Vec<String> {
    let node = run.pipeline.node(id);
    let is_spelled = if run.is_mlir() { id != NodeId::ROOT } else { ADAPTORS.contains(&node.name.as_str()) };
    if contents.is_empty() || node.kind != NodeKind::Manager || !is_spelled {
        return contents;
    }
    let indented = contents.into_iter().map(|line| format!("  {line}"));
    [format!("{}(", node.text())].into_iter().chain(indented).chain([")".into()]).collect()
}

/// As opt takes it. A line's end counts as a comma.
pub fn on_one_line(passes: &str) -> String {
    let items = passes.lines().map(|line| line.trim().trim_matches(',')).filter(|line| !line.is_empty());
    items.format(",").to_string().replace("(,", "(").replace(",)", ")")
}

/// Records `module` with `passes`, which the user has given; else with those that follow. The trace's plugins and options apply.
pub fn recipe(
    trace: &Trace,
    step: StepRef,
    module: &Path,
    passes: Option<&str>,
    trusted: bool,
    job: &Job,
) -> Result<Recipe> {
    let own = on_one_line(&following(trace, step)?.text);
    if step.run.is_mlir() {
        return mlir::recipe(trace, step, module, passes.map(on_one_line), own, trusted, job);
    }
    let recipe = Recipe {
        inputs: vec![PathBuf::from(module)],
        // Never the trace's own prefix, whose programs could be anything.
        llvm: Some(trust::toolchain(trace)?.prefix.display().to_string()),
        passes: Some(if passes.is_some() { "default<O0>".into() } else { own.clone() }),
        plugins: trust::libraries(trace),
        no_autoload: true,
        mllvm: trace.recipe.mllvm.clone(),
        targets: reproduce::target(trace, step.run).into_iter().collect(),
        timeout_seconds: trace.recipe.timeout_seconds,
        ..Recipe::default()
    };
    allow_recording(
        &recipe,
        trace,
        &Consent::new(trace, trusted, "this trace's passes have to run again"),
        job,
    )?;
    Ok(Recipe { passes: Some(passes.map_or(own, on_one_line)), ..recipe })
}

/// Writes the module before the step into a folder, and returns its path.
pub fn write_module(
    trace: &Trace,
    step: StepRef,
    folder: &Path,
    trusted: bool,
    job: &Job,
) -> Result<PathBuf> {
    let path = folder.join(format!("before-step-{}.{}", step.number, step.run.extension()));
    let text = if step.run.is_mlir() {
        mlir::located_module_before(step)
    } else {
        module_before(trace, step, trusted, job)
    };
    std::fs::write(&path, text?)?;
    Ok(path)
}
