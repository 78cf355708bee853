//! Objects from several sources in one trace: the recipe's own, other LLVMs', and other traces'.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::{Goal, record_alone};
use crate::base::job::{Cancelled, Job};
use crate::base::text::{list, option_name};
use crate::llvm::toolchain;
use crate::model::code::Code;
use crate::model::file;
use crate::model::finding::{Finding, Place, Severity};
use crate::model::object::Object;
use crate::model::recipe::Recipe;
use crate::model::trace::{Linkage, Status, Trace};
use crate::record::file_kind::FileKind;

/// The columns are in the order of the inputs; all that are not traces stand at the first of them.
pub fn record(recipe: &Recipe, goal: Goal, job: &Job) -> Result<Trace> {
    let mut own = Recipe { inputs: Vec::new(), ..recipe.clone() };
    let mut modules = Vec::new();
    let mut parts = Vec::new();
    let mut position = None;
    for path in &recipe.inputs {
        match FileKind::of(path)? {
            FileKind::Trace => parts.push(objects_of_trace(path)?),
            kind => {
                position.get_or_insert(parts.len());
                own.inputs.push(path.clone());
                modules.extend((!matches!(kind, FileKind::Object | FileKind::Plugin)).then(|| path.clone()));
            }
        }
    }
    if parts.is_empty() && (recipe.compared_llvms.is_empty() || modules.is_empty()) {
        return record_alone(recipe, goal, job);
    }
    let (directory, status) = (super::current_folder()?, Status::Complete);
    let mut whole = Trace { recipe: recipe.clone(), directory, status, ..Trace::default() };
    if let Some(position) = position {
        let recorded = with_every_llvm(&own, modules, goal, job)?;
        whole.llvm.clone_from(&recorded.llvm);
        parts.insert(position, recorded);
    }
    parts.into_iter().for_each(|part| whole.append(part));
    Ok(whole)
}

fn objects_of_trace(path: &Path) -> Result<Trace> {
    let mut trace = file::open_with(path, |_| Ok(()))?;
    let name = path.display().to_string();
    ensure!(!trace.objects.is_empty(), "{name} holds no objects; `passlens elf FILE -o TRACE` records some");
    label_objects(&mut trace);
    for object in &mut trace.objects {
        object.trace.get_or_insert_with(|| name.clone());
    }
    Ok(Trace { commands: Vec::new(), status: Status::Complete, ..only_objects(trace, &name) })
}

fn with_every_llvm(recipe: &Recipe, modules: Vec<PathBuf>, goal: Goal, job: &Job) -> Result<Trace> {
    let mut others = Vec::new();
    for choice in recipe.compared_llvms.iter().filter(|_| !modules.is_empty()) {
        others.push(toolchain::named(choice)?);
    }
    let (mut trace, refusal) = match record_alone(recipe, goal, job) {
        Err(error) if !others.is_empty() && !error.is::<Cancelled>() => {
            let version = super::choose_toolchain(recipe, false)?.version;
            (refused(recipe, &version, &error), Some(error))
        }
        result => (result?, None),
    };
    label_objects(&mut trace);
    let plain = without_plugins(recipe, modules, &trace);
    let mut done: Vec<String> = trace.objects.iter().filter_map(|object| object.llvm.clone()).collect();
    for toolchain in others {
        if done.contains(&toolchain.version) || trace.status == Status::Cancelled {
            continue;
        }
        let recipe = Recipe { llvm: Some(toolchain.prefix.display().to_string()), ..plain.clone() };
        let goal = Goal { objects: true, ..Goal::default() };
        let mut part = match record_alone(&recipe, goal, job) {
            Ok(part) => part,
            Err(error) if error.is::<Cancelled>() => Trace { status: Status::Cancelled, ..Trace::default() },
            Err(error) => refused(&recipe, &toolchain.version, &error),
        };
        label_objects(&mut part);
        // What holds for every version, such as a note on an input, is said once.
        part.findings.retain(|finding| finding.place.is_some() || !trace.findings.contains(finding));
        trace.findings.extend(plugins_left_out(&trace, &toolchain.version));
        trace.append(only_objects(part, &format!("LLVM {}", toolchain.version)));
        done.push(toolchain.version);
    }
    match refusal {
        Some(error) if trace.objects.iter().all(|object| object.header.is_none()) => Err(error),
        _ => Ok(trace),
    }
}

/// A plugin works only with the LLVM that it was built for.
fn without_plugins(recipe: &Recipe, inputs: Vec<PathBuf>, recorded: &Trace) -> Recipe {
    let dynamic = recorded.plugins.iter().filter(|plugin| plugin.linkage != Linkage::Static);
    let options: Vec<&str> = dynamic.flat_map(|plugin| &plugin.options).map(String::as_str).collect();
    let mut plain = Recipe {
        inputs,
        plugins: Vec::new(),
        legacy_plugins: Vec::new(),
        no_autoload: true,
        ..recipe.clone()
    };
    plain.mllvm.retain(|option| !options.contains(&option_name(option)));
    plain
}

fn plugins_left_out(recorded: &Trace, version: &str) -> Option<Finding> {
    let loaded = recorded.plugins.iter().filter(|plugin| plugin.loaded && plugin.linkage != Linkage::Static);
    let names = Some(list(loaded.map(|plugin| &plugin.name))).filter(|names| !names.is_empty())?;
    let message = format!("LLVM {version} made its objects without {names}: a plugin suits only one LLVM.");
    let fix =
        "To compare with plugins, record a trace with each LLVM, and name the traces to `passlens elf`.";
    Some(Finding::new(Code::PluginNotCompared, Severity::Note, message, fix))
}

/// One column, with the reason why this LLVM made no object.
fn refused(recipe: &Recipe, version: &str, error: &anyhow::Error) -> Trace {
    let names = recipe.inputs.iter().filter_map(|path| path.file_name()).map(|name| name.to_string_lossy());
    let target = recipe.targets.first().filter(|_| recipe.targets.len() == 1).map(ToString::to_string);
    let object =
        Object { llvm: Some(version.into()), ..Object::failed(list(names), target, format!("{error:#}")) };
    Trace { objects: vec![object], ..Trace::default() }
}

fn label_objects(trace: &mut Trace) {
    let Some(llvm) = &trace.llvm else { return };
    for object in trace.objects.iter_mut().filter(|object| object.target.is_some()) {
        object.llvm.get_or_insert_with(|| llvm.version.clone());
    }
}

/// The objects, with the findings and commands marked as those of `source`.
fn only_objects(Trace { objects, mut findings, mut commands, status, .. }: Trace, source: &str) -> Trace {
    for finding in &mut findings {
        finding.message = format!("{source}: {}", finding.message);
        finding.place.take_if(|place| !matches!(place, Place::Object(_)));
    }
    for command in &mut commands {
        command.purpose = format!("{source}: {}", command.purpose);
    }
    Trace { objects, findings, commands, status, ..Trace::default() }
}
