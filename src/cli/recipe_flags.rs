//! The flags that make a recipe.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use crate::model::recipe::{Driver, Level, LtoMode, Recipe, SitePasses, Target};

#[derive(clap::Args)]
#[command(next_help_heading = "Recipe (LLVM's spellings, with one dash or two)")]
pub struct RecipeFlags {
    /// A major version or an installation's folder; `elf` and the window compare several [default: the newest that suits]
    #[arg(long, value_name = "VERSION|PREFIX")]
    llvm: Vec<String>,
    /// The level of the default pipeline: -O0 to -O3, -Os, -Oz [default: -O2]
    #[arg(short = 'O', value_name = "LEVEL", value_parser = parse_level)]
    level: Option<Level>,
    /// The pipeline as text: 'thinlto-pre-link<O3>', 'function(sroa,gvn)'
    #[arg(long, alias = "pass-pipeline", value_name = "TEXT")]
    passes: Option<String>,
    /// Load a pass plugin; repeatable
    #[arg(long, value_name = "LIBRARY")]
    load_pass_plugin: Vec<PathBuf>,
    /// Load a plugin for the legacy pass manager, and use that; repeatable
    #[arg(long, value_name = "LIBRARY")]
    load: Vec<PathBuf>,
    /// Load a dialect plugin, for an MLIR input; repeatable
    #[arg(long, value_name = "LIBRARY")]
    load_dialect_plugin: Vec<PathBuf>,
    /// Ignore PASSLENS_AUTOLOAD and the plugins in the configuration files
    #[arg(long)]
    no_autoload: bool,
    /// Written --passes-ep-NAME=TEXT: insert passes at an extension point, such as peephole
    #[arg(long, value_name = "NAME=TEXT", value_parser = parse_site_passes)]
    passes_ep: Vec<SitePasses>,
    /// Remove optnone, and the noinline that came with it, so that -O0 output can be optimised
    #[arg(long)]
    strip_optnone: bool,
    /// An argument for clang, for C and C++ inputs; repeatable
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    cflag: Vec<String>,
    /// An argument for rustc, for a Rust input; repeatable
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    rustc_flag: Vec<String>,
    /// An option for LLVM or for a plugin; repeatable
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true)]
    mllvm: Vec<String>,
    /// TRIPLE[,cpu=C][,abi=A][,+feature]...; repeatable [default: the module's triple, else the host]
    #[arg(long, visible_alias = "mtriple", value_name = "TARGET")]
    target: Vec<Target>,
    /// The CPU of each target that names none
    #[arg(long, value_name = "CPU")]
    mcpu: Option<String>,
    /// Features for each target: +f,-c
    #[arg(long, value_name = "FEATURES", value_delimiter = ',', allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// The ABI of each target that names none
    #[arg(long, value_name = "ABI")]
    target_abi: Option<String>,
    /// Pre-link each input, then link; --passes is then the link's pipeline. Repeat it to compare
    #[arg(long, value_name = "KIND")]
    lto: Vec<LtoMode>,
    /// The program that links. Repeat it to compare [default: llvm-lto2]
    #[arg(long, value_name = "DRIVER", requires = "lto")]
    lto_driver: Vec<Driver>,
    /// An argument for the LTO driver; repeatable
    #[arg(long, value_name = "ARG", allow_hyphen_values = true, requires = "lto")]
    link_arg: Vec<String>,
    /// A symbol that LTO keeps visible; repeatable [default: all that are defined and not local]
    #[arg(long, value_name = "SYMBOL", requires = "lto")]
    export: Vec<String>,
    /// The time limit for each child process [default: 600]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..))]
    timeout: Option<u64>,
    /// Leave out an optional pass, wherever it is; repeatable
    #[arg(long, value_name = "NAME")]
    skip_pass: Vec<String>,
    /// Leave out one step of an optional pass; repeatable
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    skip_step: Vec<u32>,
    /// Record IR only for this function; repeatable
    #[arg(long, value_name = "FUNCTION", conflicts_with = "no_ir")]
    only_function: Vec<String>,
    /// Keep only each command's input and outcome; the steps are made when you first ask for them
    #[arg(long, conflicts_with_all = ["no_ir", "only_function", "audit"])]
    light: bool,
    /// Record the steps without their IR
    #[arg(long)]
    no_ir: bool,
    /// Under cargo, keep the IR of dependencies too
    #[arg(long, conflicts_with = "no_ir")]
    all_ir: bool,
    /// Also record the back end: its passes, machine IR and assembly
    #[arg(long)]
    codegen: bool,
    /// Get source locations without -g, for `source` and `why`. A command is then compiled twice
    #[arg(long, conflicts_with = "no_ir")]
    locations: bool,
    /// Leave your source files out of the trace
    #[arg(long)]
    no_source: bool,
    /// Compare the stored IR with LLVM's own print of the module after every step; slow
    #[arg(long, conflicts_with_all = ["no_ir", "only_function"])]
    audit: bool,
    /// These only say how opt writes its result. They are taken so that an opt line can be pasted.
    #[arg(short = 'S', long = "disable-output", hide = true)]
    _output_form: bool,
    /// So is this: the plugins choose the pass manager.
    #[arg(long, hide = true, value_parser = ["0", "false"], requires = "load")]
    enable_new_pm: Option<String>,
}

impl RecipeFlags {
    pub fn into_recipe(self, inputs: Vec<PathBuf>) -> Result<Recipe> {
        ensure!(
            self.llvm.len() <= 1,
            "--llvm is repeated: only `passlens elf` and the window compare versions"
        );
        self.into_comparing_recipe(inputs)
    }

    /// `--llvm` may be repeated.
    pub fn into_comparing_recipe(self, inputs: Vec<PathBuf>) -> Result<Recipe> {
        ensure!(
            self.level.is_none() || self.passes.is_none() || !self.lto.is_empty(),
            "-O and --passes both choose the pipeline: put the level in the text, as in --passes='default<O2>,verify'"
        );
        let mut targets = self.target;
        if targets.is_empty() && (self.mcpu.is_some() || self.target_abi.is_some() || !self.mattr.is_empty())
        {
            targets.push(Target::default());
        }
        for target in &mut targets {
            target.cpu = target.cpu.take().or_else(|| self.mcpu.clone());
            target.abi = target.abi.take().or_else(|| self.target_abi.clone());
            let signed = |feature: &String| {
                if feature.starts_with(['+', '-']) { feature.clone() } else { format!("+{feature}") }
            };
            target.features.extend(self.mattr.iter().map(signed));
        }
        Ok(Recipe {
            inputs,
            llvm: self.llvm.first().cloned(),
            compared_llvms: self.llvm.into_iter().skip(1).collect(),
            level: self.level.unwrap_or_default(),
            passes: self.passes,
            plugins: self.load_pass_plugin,
            legacy_plugins: self.load,
            dialect_plugins: self.load_dialect_plugin,
            no_autoload: self.no_autoload,
            site_passes: self.passes_ep,
            strip_optnone: self.strip_optnone,
            cflags: self.cflag,
            rustc_flags: self.rustc_flag,
            mllvm: self.mllvm,
            targets,
            lto: self.lto,
            lto_drivers: self.lto_driver,
            link_args: self.link_arg,
            exports: self.export,
            timeout_seconds: self.timeout,
            skip_passes: self.skip_pass,
            skip_steps: self.skip_step,
            only_functions: self.only_function,
            no_ir: self.no_ir,
            light: self.light,
            all_ir: self.all_ir,
            codegen: self.codegen,
            audit: self.audit,
            locations: self.locations,
            no_source: self.no_source,
            ..Recipe::default()
        })
    }
}

fn parse_level(text: &str) -> Result<Level, String> {
    let level = Level::ALL.into_iter().find(|level| level.name()[1..] == *text);
    level.ok_or_else(|| "the levels are -O0, -O1, -O2, -O3, -Os and -Oz".into())
}

fn parse_site_passes(text: &str) -> Result<SitePasses, String> {
    let (point, text) = text.split_once('=').ok_or("write --passes-ep-NAME=TEXT")?;
    Ok(SitePasses { extension_point: point.into(), text: text.into() })
}
