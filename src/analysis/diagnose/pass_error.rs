//! Errors that a pass reported through LLVM's diagnostics.

use super::passes::pass_title;
use crate::base::text::shell_line;
use crate::model::code::Code;
use crate::model::finding::{Finding, Place, Severity};
use crate::model::pipeline::OriginKind;
use crate::model::recipe::LtoMode;
use crate::model::trace::{Phase, StepRef, Trace};

const EVIDENCE_LINES: usize = 24;

/// One for each pass, at the first step in which it failed.
pub fn findings(trace: &Trace) -> Vec<Finding> {
    let mut by_pass: Vec<(StepRef, Vec<&str>)> = Vec::new();
    for (index, run) in trace.runs.iter().enumerate() {
        for error in &run.notes.errors {
            let Some(step) = trace.step(trace.first_step_of(index) + error.step as u32) else { continue };
            match by_pass.iter_mut().find(|(first, _)| first.pass() == step.pass()) {
                Some((_, lines)) => lines.extend(error.message.lines()),
                None => by_pass.push((step, error.message.lines().collect())),
            }
        }
    }
    by_pass.iter().map(|(step, lines)| finding(trace, step, lines)).collect()
}

/// Whether `other` only says that the tool failed, which `errors` explain.
pub fn explain(errors: &[Finding], other: &Finding) -> bool {
    match other.code {
        Code::PassCrashed => errors.iter().any(|error| error.place == other.place),
        Code::CommandFailed => !errors.is_empty(),
        _ => false,
    }
}

fn finding(trace: &Trace, step: &StepRef, lines: &[&str]) -> Finding {
    let pipeline = &step.run.pipeline;
    let site = pipeline.site_of(step.node).map(|site| format!(" at {}", pipeline.node(site).name));
    let message = format!(
        "{} reported an error{} in the {} run of {}, on {} in step {}: {}",
        pass_title(step),
        site.unwrap_or_default(),
        if step.run.is_mlir() { "MLIR" } else { step.run.phase.name() },
        step.run.module,
        step.unit_name(),
        step.number,
        lines.first().unwrap_or(&"")
    );
    let look = format!(
        "`passlens show TRACE --step {} --before` prints the IR that the pass was given.",
        step.number
    );
    let fix = match step.run.phase {
        Phase::PreLink if step.origin().kind == OriginKind::Plugin => format!(
            "{look} This run comes before the link, and sees one file only. If the pass needs the whole program, \
             load its plugin in the linker alone.{}",
            only_in_link(trace, step).map(|line| format!(" Run: {line}")).unwrap_or_default()
        ),
        _ => format!("Mend what the error names. {look}"),
    };
    let evidence = lines.iter().skip(1).take(EVIDENCE_LINES).map(|line| line.to_string());
    Finding::new(Code::PassFailed, Severity::Error, message, fix)
        .with_evidence(evidence)
        .at(Place::Step(step.number))
}

/// The user's command without the compiler's copy of the plugin, if its link loads the plugin and has a site for it.
fn only_in_link(trace: &Trace, step: &StepRef) -> Option<String> {
    let plugin = trace.plugins.iter().find(|plugin| plugin.name == step.origin().name)?;
    let has_site = step.run.lto == Some(LtoMode::Thin)
        || plugin.extension_points.iter().any(|point| point.starts_with("full-link"));
    let (in_compiler, in_linker) = (
        format!("-fpass-plugin={}", plugin.path.display()),
        format!("load-pass-plugin={}", plugin.path.display()),
    );
    let (dropped, kept): (Vec<_>, Vec<_>) =
        trace.recipe.command.as_ref()?.arguments.iter().cloned().partition(|word| *word == in_compiler);
    (has_site && !dropped.is_empty() && kept.iter().any(|word| word.ends_with(&in_linker)))
        .then(|| shell_line(&kept))
}
