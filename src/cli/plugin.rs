//! `passlens plugin`

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::output::{self, Terminal, Verdict};
use crate::llvm::plugin::library::{ENTRY_POINT, EntryPoint, Library};
use crate::llvm::plugin::manager::is_legacy_only;
use crate::model::recipe::Recipe;
use crate::model::trace::Plugin;
use crate::record::plugin_report::{self, Report};

#[derive(clap::Args)]
pub struct Args {
    /// A pass plugin, for either pass manager
    #[arg(required_unless_present = "load")]
    library: Option<PathBuf>,
    /// The same, as a legacy plugin if it is for both
    #[arg(long, value_name = "LIBRARY", conflicts_with = "library")]
    load: Option<PathBuf>,
    /// A major version or an installation's folder [default: the newest that suits the plugin]
    #[arg(long, value_name = "VERSION|PREFIX")]
    llvm: Option<String>,
    /// An option for the plugin, to load it with and to show in the command lines; repeatable
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    mllvm: Vec<String>,
    /// How long the library may take to load [default: 30]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    timeout: Option<u64>,
    /// Print only JSON
    #[arg(long)]
    json: bool,
    /// This command never autoloads. The flag is taken so that a script can give it to every command.
    #[arg(long = "no-autoload", hide = true)]
    _no_autoload: bool,
}

pub fn run(
    Args { library, load, llvm, mllvm, timeout, json, .. }: Args,
    out: &mut Terminal,
) -> Result<Verdict> {
    let is_legacy = library.as_deref().is_none_or(is_legacy_only);
    let path = library.or(load).unwrap_or_default();
    ensure!(
        !Library::read(&path).is_ok_and(|library| library.is_for_mlir),
        "{} is a plugin for MLIR. Record a .mlir file with it, and `passlens explain` tells what it offers and how far it got",
        path.display()
    );
    let mut recipe = Recipe { llvm, mllvm, timeout_seconds: timeout, no_autoload: true, ..Recipe::default() };
    recipe.plugins_mut(is_legacy).push(path.clone());
    let report = output::with_progress(|job| plugin_report::inspect(&recipe, job))?;
    if json {
        out.json(&report)?;
        return Ok(Verdict::of(&report.findings));
    }
    fact(out, "File", &path.display().to_string())?;
    report.file.iter().try_for_each(|library| describe_file(library, out))?;
    let verb = if report.plugin.is_some() { "Loads in" } else { "Tried with" };
    fact(out, verb, &format!("LLVM {} in {}", report.llvm.version, report.llvm.prefix.display()))?;
    report.plugin.iter().try_for_each(|plugin| describe_plugin(plugin, &report, out))?;
    out.findings(&report.findings)?;
    Ok(Verdict::of(&report.findings))
}

fn describe_file(library: &Library, out: &mut Terminal) -> Result<()> {
    fact(out, "Needs", &list(&library.needed))?;
    fact(out, "Symbol versions", &list(&library.symbol_versions))?;
    fact(out, "Entry point", if library.entry_point == EntryPoint::Exported { ENTRY_POINT } else { "none" })?;
    if library.holds_llvm {
        fact(out, "Holds", "a copy of LLVM's static libraries")?;
    }
    let built_for = library.built_for().map(|(major, sign)| format!("LLVM {major}: {sign}"));
    fact(out, "Built for", built_for.as_deref().unwrap_or("the file does not say"))
}

fn describe_plugin(plugin: &Plugin, report: &Report, out: &mut Terminal) -> Result<()> {
    let api = report.api_version.map(|version| format!(", plugin API {version}")).unwrap_or_default();
    let kind = if report.legacy {
        "for the legacy pass manager".into()
    } else {
        format!("version {}{api}", plugin.version)
    };
    fact(out, "Plugin", &format!("{}, {kind}", plugin.name))?;
    fact(out, "Registers at", &list(&plugin.extension_points))?;
    let is_secret = report.parses_names && report.pass_names.is_empty();
    let names = if is_secret { "some, whose names were not found".into() } else { list(&report.pass_names) };
    fact(out, "Passes by name", &names)?;
    if report.option_help.is_empty() {
        fact(out, "Options", "none")?;
    }
    let width = report.option_help.keys().map(String::len).max().unwrap_or_default();
    for (index, (name, help)) in report.option_help.iter().enumerate() {
        fact(out, if index == 0 { "Options" } else { "" }, &format!("-{name:width$}  {help}"))?;
    }
    for usage in &report.commands {
        let remarks: String = usage.remarks.iter().map(|remark| format!("; {remark}")).collect();
        out.line(&format!("\n# {}{remarks}", usage.tool))?;
        usage.line.iter().try_for_each(|line| out.line(line))?;
    }
    if !plugin.options.is_empty() {
        out.line("\nOptions follow the flags that load the plugin. clang and lld need -mllvm before each.")?;
    }
    Ok(())
}

fn fact(out: &mut Terminal, label: &str, text: &str) -> Result<()> {
    out.paragraph(format!("{label:<17}{text}").trim_end())
}

fn list<'a>(items: impl IntoIterator<Item = &'a String>) -> String {
    let items: Vec<&str> = items.into_iter().map(String::as_str).collect();
    if items.is_empty() { "none".into() } else { items.join(", ") }
}
