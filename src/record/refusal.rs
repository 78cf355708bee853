//! Explains why a tool refused its input or its options, and catches the mistakes that it ignores.

use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::RecordContext;
use super::run_builder::RunBuilder;
use crate::base::job::Cancelled;
use crate::base::limits::PIPELINE_TEXT_DEPTH;
use crate::base::text::{closest, option_name};
use crate::llvm::probe::event::{Registry, Role};
use crate::llvm::toolchain::invocation::Invocation;
use crate::llvm::toolchain::{self, Toolchain};
use crate::model::pipeline::NamedPass;
use crate::model::recipe::{NAMED_PIPELINES, Recipe};

pub const SILENT_PROBE: &str = "opt ran no pass that passlens could see: either an option ended it early, \
     the temporary folder is full, or this opt cannot load plugins";

/// Starts the complaint of opt, and of the probe, about text for an extension point.
pub const UNPARSED_SITE: &str = "Could not parse -passes-ep-";

/// What keeps one target from giving an object. It need not stop the other targets.
#[derive(Debug)]
pub struct TargetProblem(pub String);

impl fmt::Display for TargetProblem {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.0)
    }
}

impl std::error::Error for TargetProblem {}

/// The mistakes that need no LLVM to see.
pub fn check_recipe(recipe: &Recipe) -> Result<()> {
    let texts =
        recipe.site_passes.iter().map(|site| (format!("--passes-ep-{}", site.extension_point), &site.text));
    for (option, text) in texts.chain(recipe.passes.iter().map(|text| ("--passes".into(), text))) {
        ensure!(!text.trim().is_empty(), "{option} names no pass");
        let depths = text.chars().scan(0, |depth: &mut usize, c| {
            *depth = (*depth + usize::from(c == '(')).saturating_sub(usize::from(c == ')'));
            Some(*depth)
        });
        PIPELINE_TEXT_DEPTH.check(depths.max().unwrap_or_default()).context(option)?;
    }
    for library in recipe.libraries() {
        ensure!(
            library.to_str().is_some(),
            "cannot load {}: its name is not UTF-8; rename it",
            library.display()
        );
    }
    for option in &recipe.mllvm {
        ensure!(option.starts_with('-'), "--mllvm={option} is not an option: write --mllvm=-{option}");
    }
    Ok(())
}

/// opt goes on without a plugin that it cannot load (up to LLVM 16) and without `-passes-ep-*`
/// text that it cannot parse.
pub fn check_run(
    registry: &Registry,
    builder: &RunBuilder,
    messages: &str,
    context: &RecordContext<'_>,
) -> Result<()> {
    let with_role = |role| registry.registrants.iter().filter(move |registrant| registrant.role == role);
    if let Some(plugin) = with_role(Role::Plugin).find(|plugin| plugin.name.is_empty()) {
        bail!("opt did not load the plugin {}:\n{}", plugin.path, messages.trim_end());
    }
    for (point, text) in context.recipe.site_texts() {
        let is_taken =
            with_role(Role::Host).any(|host| host.extension_points.iter().any(|taken| taken == point));
        let complaint = messages.lines().find(|line| line.starts_with(&format!("{UNPARSED_SITE}{point} ")));
        if is_taken && complaint.is_none() {
            continue;
        }
        let reason = complaint
            .and_then(|line| line.split_once("pipeline: "))
            .map_or("opt cannot parse it", |(_, why)| why);
        let reason = reason.split("...").next().unwrap_or(reason);
        let advice = advice_on_pass(reason, builder.offered_passes(), context);
        bail!("--passes-ep-{point}={text}: {reason}.{advice}");
    }
    match builder.shapes.iter().find_map(|(_, shape)| shape.as_ref().err()) {
        Some(problem) => Err(of_options(problem, context)),
        None => Ok(()),
    }
}

/// opt refused its command line.
pub fn of_options(failure: &str, context: &RecordContext<'_>) -> anyhow::Error {
    let unknown_point = failure.split_once("Unknown command line argument '-passes-ep-");
    if let Some(point) = unknown_point.and_then(|(_, rest)| rest.split(['=', '\'']).next()) {
        let help = ask(context, "opt", "--help-hidden");
        let points: Vec<&str> =
            option_names(&help).filter_map(|name| name.strip_prefix("passes-ep-")).collect();
        let guess = closest(point, points.iter().copied()).map(|near| format!(" Did you mean '{near}'?"));
        let name = context.toolchain.name();
        return anyhow!(
            "{name} has no extension point '{point}'.{} It has {}",
            guess.unwrap_or_default(),
            points.join(", ")
        );
    }
    if failure.starts_with("unknown ") || failure.starts_with("invalid ") {
        return anyhow!(
            "the pipeline is not valid: {}.{}",
            failure.trim_end_matches('.'),
            advice_on_pass(failure, Vec::new(), context)
        );
    }
    anyhow!("opt refused to run:\n{failure}")
}

/// Whether [`of_options`] refused the pipeline for a name in it.
pub fn is_unknown_pass(error: &anyhow::Error) -> bool {
    error.to_string().starts_with("the pipeline is not valid: unknown ")
}

/// A sentence, with a space before it, on the pass name that `reason` quotes. `known` has the plugins' passes.
fn advice_on_pass(reason: &str, mut known: Vec<NamedPass>, context: &RecordContext<'_>) -> String {
    let Some(name) = quoted(reason).filter(|_| reason.starts_with("unknown ")) else {
        return " Pipeline text looks like 'function(sroa,instcombine)' or 'default<O2>'.".into();
    };
    let name = name.split('<').next().unwrap_or(name);
    known.extend(context.toolchain.passes(context.job).unwrap_or_default());
    if let Some(pass) = known.iter().find(|pass| pass.name == name) {
        let unit = pass.unit.name();
        return format!(
            " '{name}' is a {unit} pass: it needs a {unit} manager, as in '{unit}({name})', or a site for such passes."
        );
    }
    match closest(name, known.iter().map(|pass| pass.name.as_str()).chain(NAMED_PIPELINES)) {
        Some(near) if near != name => format!(" Did you mean '{near}'?"),
        Some(_) => format!(" '{name}' needs a level, as in '{name}<O2>'."),
        None => " `opt --print-passes` lists LLVM's passes; a plugin's need --load-pass-plugin.".into(),
    }
}

/// opt could not read a module. A newer LLVM that can shows that the IR is too new, not wrong.
pub fn of_module(named: &Path, path: &Path, failure: String, context: &RecordContext<'_>) -> anyhow::Error {
    let RecordContext { toolchain: own, recipe, job, .. } = context;
    let reads = |other: &Toolchain| {
        let check = other
            .tool("opt")
            .map(|opt| Invocation::new(opt).args(["-passes=verify", "-disable-output"]).path(path));
        check
            .and_then(|check| check.run(recipe.timeout(), job))
            .is_ok_and(|finished| finished.ending.is_success())
    };
    let reader = toolchain::discover().into_iter().filter(|other| other.major > own.major).find(reads);
    let (named, name) = (named.display(), own.name());
    match (reader, producer(path, &failure).filter(|&major| major > own.major)) {
        _ if job.is_cancelled() => Cancelled.into(),
        (Some(other), _) => anyhow!(
            "{named} is too new for {name}; {} reads it, so use --llvm {}:\n{failure}",
            other.name(),
            other.major
        ),
        (None, Some(major)) => {
            anyhow!("{named} comes from LLVM {major}, and may be too new for {name}:\n{failure}")
        }
        (None, None) => anyhow!("{named} is not valid IR:\n{failure}"),
    }
}

/// The major version that made a module, as the bitcode reader or the module's text tells it.
fn producer(path: &Path, failure: &str) -> Option<u32> {
    let major = |text: &str, marker: &str| text.split_once(marker)?.1.split('.').next()?.trim().parse().ok();
    major(failure, "Producer: 'LLVM")
        .or_else(|| major(&std::fs::read_to_string(path).ok()?, "clang version "))
}

pub fn is_about_target(failure: &str) -> bool {
    ["unrecognized architecture", "unable to get target", "No available targets"]
        .iter()
        .any(|sign| failure.contains(sign))
}

pub fn of_target(triple: &str, failure: &str, context: &RecordContext<'_>) -> TargetProblem {
    if is_about_target(failure) { unknown_target(triple, context) } else { TargetProblem(failure.into()) }
}

pub fn unknown_target(triple: &str, context: &RecordContext<'_>) -> TargetProblem {
    // llc's names for its targets are architectures, but for these two.
    let listing = ask(context, "llc", "--version").replace("x86-64 ", "x86_64 ").replace("x86 ", "i386 ");
    let known =
        listing.lines().filter(|line| line.contains(" - ")).filter_map(|line| line.split_whitespace().next());
    let architecture = triple.replace("x86-64", "x86_64");
    let guess = match architecture.split('-').next().unwrap_or_default() {
        "x86" => Some("i386"),
        architecture => {
            closest(architecture, known).filter(|near| !triple.starts_with(near) || architecture != *near)
        }
    };
    let advice = guess
        .map_or("`llc --version` lists those that it has".into(), |near| format!("did you mean '{near}'?"));
    TargetProblem(format!("{} has no target for the triple '{triple}'; {advice}", context.toolchain.name()))
}

/// The `--mllvm` options that llc takes. It would refuse a plugin's, and opt's own.
pub fn known_to_llc(context: &RecordContext<'_>) -> Result<Vec<String>> {
    let mut options = context.recipe.mllvm.clone();
    if !options.is_empty() {
        let help = ask(context, "llc", "--help-list-hidden");
        options.retain(|option| option_names(&help).any(|known| option_name(option) == known));
    }
    Ok(options)
}

fn option_names(help: &str) -> impl Iterator<Item = &str> {
    let lines = help.lines().filter_map(|line| line.trim_start().strip_prefix('-'));
    lines.filter_map(|line| line.trim_start_matches('-').split(['=', ' ', '[']).next())
}

fn quoted(message: &str) -> Option<&str> {
    message.split('\'').nth(1)
}

/// What a tool prints for one option. Advice does without it if the tool fails.
fn ask(context: &RecordContext<'_>, tool: &str, option: &str) -> String {
    let run = |tool| Invocation::new(tool).arg(option).run(context.recipe.timeout(), context.job);
    context.toolchain.tool(tool).and_then(run).and_then(|finished| finished.into_output()).unwrap_or_default()
}
