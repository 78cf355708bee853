//! Names a command's runs, and tells each one's phase.

use super::host::{HostCommand, TUNED_PREFIX};
use super::plan::Plan;
use super::tool::Role;
use crate::model::object::provenance::ModuleFacts;
use crate::model::recipe::{Level, LtoMode};
use crate::model::trace::{Phase, Run};
use crate::record::run_builder::COMBINED_MODULE;

pub fn label(mut run: Run, facts: &ModuleFacts, host: &HostCommand, plan: &Plan) -> Run {
    let is_combined = facts.name == COMBINED_MODULE && host.driver().is_some();
    let (phase, lto) = match host.tool.role {
        _ if is_combined && !facts.functions.is_empty() => (Phase::Link, Some(LtoMode::Full)),
        _ if host.task_driver().is_some() => (Phase::Link, Some(LtoMode::Thin)),
        Role::Compiler if host.lto().is_some() => (Phase::PreLink, host.lto()),
        Role::Rustc | Role::Other => phase_of(&run.pipeline_text),
        Role::Compiler | Role::Optimiser | Role::Linker(_) => (Phase::Compile, None),
    };
    run.notes.combined_module = is_combined;
    Run {
        module: module_name(&facts.name, host, plan),
        target: facts.triple.clone(),
        phase: if run.phase == Phase::Codegen { run.phase } else { phase },
        lto,
        driver: host.task_driver(),
        command: Some(0),
        pipeline_text: run.pipeline_text.trim_start_matches(TUNED_PREFIX).into(),
        ..run
    }
}

/// For a host whose arguments do not tell. The probe has named the function that built the pipeline.
fn phase_of(pipeline: &str) -> (Phase, Option<LtoMode>) {
    match Level::split(pipeline).map(|(name, _)| name) {
        Some("thinlto-pre-link") => (Phase::PreLink, Some(LtoMode::Thin)),
        Some("lto-pre-link") => (Phase::PreLink, Some(LtoMode::Full)),
        Some("thinlto") => (Phase::Link, Some(LtoMode::Thin)),
        Some("lto") => (Phase::Link, Some(LtoMode::Full)),
        _ => (Phase::Compile, None),
    }
}

/// A file that the driver made on the way, such as `/tmp/a-3f09c1.o`, goes by the name of its source.
pub fn module_name(identifier: &str, host: &HostCommand, plan: &Plan) -> String {
    if identifier == COMBINED_MODULE && host.driver().is_some() {
        return Run::COMBINED_MODULE.into();
    }
    if let Some(it) = &plan.of_crate {
        return it.unit_name(identifier);
    }
    let is_made_here = host.driver().is_some() && plan.words.iter().all(|word| word != identifier);
    let source = plan.compiles.iter().find(|compile| is_made_here && compile.writes_like(identifier));
    let name = source.and_then(HostCommand::input).unwrap_or(identifier);
    // HIP and CUDA compile one file for the host, and again for each device.
    let device = host.words.value("target-cpu").filter(|_| host.words.has("fcuda-is-device"));
    device.map_or(name.into(), |device| format!("{name}, for {device}"))
}
