//! The command line of each LLVM tool, as each version wants it.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Toolchain;
use crate::model::recipe::{Level, Recipe, Target};

/// clang tracks locations for any remark that is asked for, and no pass has this name. Unlike `-g`, this
/// adds nothing to an object.
pub const CLANG_LOCATIONS: &str = "-Rpass=passlens-locations";
pub const RUSTC_LOCATIONS: &str = "-Cdebuginfo=line-tables-only";

/// clang's driver edits its arguments as this variable says.
pub const CLANG_EDITS: &str = "CCC_OVERRIDE_OPTIONS";

/// The value that adds flags to each command, whether it compiles or links.
pub fn clang_edits(flags: &[String]) -> String {
    let own = std::env::var(CLANG_EDITS).unwrap_or("#".into());
    format!("{own} +--start-no-unused-arguments +{} +--end-no-unused-arguments", flags.join(" +"))
}

#[derive(Clone, Debug)]
pub struct Invocation {
    /// The program, then its arguments.
    pub arguments: Vec<String>,
    pub environment: Vec<(String, String)>,
    /// Without one, it runs in passlens's own.
    pub folder: Option<PathBuf>,
    /// The file for its standard input, unless it shares passlens's.
    pub input: Option<PathBuf>,
}

impl Invocation {
    pub fn new(program: impl Into<String>) -> Self {
        Self { arguments: vec![program.into()], environment: Vec::new(), folder: None, input: None }
    }

    pub fn arg(self, argument: impl Into<String>) -> Self {
        self.args([argument])
    }

    pub fn args(mut self, arguments: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.arguments.extend(arguments.into_iter().map(Into::into));
        self
    }

    /// A file's path, which no tool can then take for an option or a response file.
    pub fn path(self, path: &Path) -> Self {
        let text = path.to_string_lossy();
        self.arg(if text.starts_with(['-', '@']) { format!("./{text}") } else { text.into_owned() })
    }

    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.environment.push((name.into(), value.into()));
        self
    }

    pub fn in_folder(self, folder: &Path) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// The same command, with its arguments in `file` if the system might refuse so many.
    pub fn within_limits(mut self, file: &Path) -> Result<Self> {
        const LIMIT: usize = 256 << 10;
        if self.arguments.iter().map(String::len).sum::<usize>() > LIMIT {
            // The first argument stays, as it may be a subcommand; lld's -flavor has a value too.
            let kept = if self.arguments[1] == "-flavor" { 3 } else { 2 };
            let quote = |word: &String| format!("\"{}\"\n", word.replace('\\', "\\\\").replace('"', "\\\""));
            std::fs::write(file, self.arguments.split_off(kept).iter().map(quote).collect::<String>())?;
            self.arguments.push(format!("@{}", file.display()));
        }
        Ok(self)
    }

    pub fn target(self, target: Option<&Target>) -> Self {
        let Some(target) = target else { return self };
        self.args((!target.triple.is_empty()).then(|| format!("-mtriple={}", target.triple)))
            .args(target.cpu.iter().map(|cpu| format!("-mcpu={cpu}")))
            .args((!target.features.is_empty()).then(|| format!("-mattr={}", target.features.join(","))))
            .args(target.abi.iter().map(|abi| format!("-target-abi={abi}")))
    }

    pub fn site_passes(self, recipe: &Recipe) -> Self {
        let requests = recipe.site_texts().into_iter().map(|(point, text)| format!("{point}={text}"));
        requests.enumerate().fold(self, |command, (index, request)| match recipe.probe_adds_site_passes {
            true => command.env(format!("PASSLENS_PROBE_SITE_PASSES_{index}"), request),
            false => command.arg(format!("-passes-ep-{request}")),
        })
    }

    fn output(self, output: Output<'_>) -> Self {
        match output {
            Output::Nothing => self.arg("-disable-output"),
            Output::Bitcode(path) => self.arg("-o").path(path),
            Output::Thin { path, splits } => {
                self.arg("-thinlto-bc").args(splits.then_some("-thinlto-split-lto-unit")).arg("-o").path(path)
            }
            Output::Text(path) => self.args(["-S", "-o"]).path(path),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Output<'a> {
    Nothing,
    Bitcode(&'a Path),
    /// Bitcode with a summary, for ThinLTO.
    Thin {
        path: &'a Path,
        splits: bool,
    },
    Text(&'a Path),
}

/// What to ask of opt, besides the recipe's plugins and options.
#[derive(Clone, Copy)]
pub struct OptRequest<'a> {
    pub input: &'a Path,
    pub target: Option<&'a Target>,
    pub passes: &'a str,
    pub output: Output<'a>,
}

/// What to ask of clang, besides the recipe's flags and plugins.
#[derive(Clone, Copy)]
pub struct ClangRequest<'a> {
    pub input: &'a Path,
    pub is_ir: bool,
    pub target: Option<&'a Target>,
    /// Whether it is for ThinLTO, if it is for LTO at all.
    pub lto: Option<bool>,
}

/// Whether clang is given this flag of the user's. `--lto` alone chooses whether there is any LTO, clang
/// refuses some flags without it, and a link takes only plain bitcode.
pub fn suits_lto(flag: &str, is_for_lto: bool) -> bool {
    let unsuited: &[&str] = match is_for_lto {
        true => &["-fno-lto", "-ffat-lto-objects"],
        false => &["-flto", "-fwhole-program-vtables", "-fvirtual-function-elimination", "-fsanitize=cfi"],
    };
    !unsuited.iter().any(|start| flag.starts_with(start))
}

/// The path as the dynamic loader must get it: it would search its own folders for a bare name.
pub fn loadable(library: &Path) -> String {
    let text = library.to_string_lossy();
    if text.contains('/') { text.into_owned() } else { format!("./{text}") }
}

/// The order of loading: the probe, if any, stands before and after each plugin to see what it adds.
pub fn interleave(plugins: &[PathBuf], probe: Option<&Path>) -> Vec<String> {
    let each = plugins.iter().flat_map(|plugin| [Some(plugin.as_path()), probe]);
    [probe].into_iter().chain(each).flatten().map(loadable).collect()
}

impl Toolchain {
    pub fn opt(&self, recipe: &Recipe, request: OptRequest<'_>, probe: Option<&Path>) -> Result<Invocation> {
        if !recipe.legacy_plugins.is_empty() {
            self.legacy_options(request.passes)?;
        }
        Ok(self.opt_named(self.tool("opt")?, recipe, request, probe))
    }

    /// For an opt that need not be installed here.
    pub fn opt_named(
        &self,
        program: String,
        recipe: &Recipe,
        request: OptRequest<'_>,
        probe: Option<&Path>,
    ) -> Invocation {
        if !recipe.legacy_plugins.is_empty() {
            return Invocation::new(program)
                .arg("-enable-new-pm=0")
                .load_legacy(&recipe.legacy_plugins, probe)
                .args(probe.map(|_| "-passlens-probe"))
                .args(&recipe.mllvm)
                .target(request.target)
                .args(self.legacy_options(request.passes).unwrap_or_default())
                .path(request.input)
                .output(request.output);
        }
        // LLVM 14 loads pass plugins only after it has read the options, so theirs would be unknown.
        let early = recipe.plugins.iter().filter(|_| self.major == 14);
        Invocation::new(program)
            .args(early.map(|plugin| format!("-load={}", loadable(plugin))))
            .args(
                interleave(&recipe.plugins, probe).iter().map(|plugin| format!("-load-pass-plugin={plugin}")),
            )
            .args(&recipe.mllvm)
            .target(request.target)
            .site_passes(recipe)
            .arg(format!("-passes={}", request.passes))
            .path(request.input)
            .output(request.output)
    }

    pub fn llc(
        &self,
        options: &[String],
        level: Level,
        target: Option<&Target>,
        input: &Path,
        object: &Path,
    ) -> Result<Invocation> {
        let command = Invocation::new(self.tool("llc")?).args(options).target(target);
        Ok(command
            .arg(format!("-{}", level.speed().name()))
            .arg("-filetype=obj")
            .path(input)
            .arg("-o")
            .path(object))
    }

    /// Turns C or C++ into the IR that clang would hand to its optimiser. With `lto`, which says
    /// whether it is thin, the IR is text.
    pub fn clang_to_ir(
        &self,
        recipe: &Recipe,
        target: Option<&Target>,
        lto: Option<bool>,
        source: &Path,
        ir: &Path,
    ) -> Result<Invocation> {
        let form = match lto {
            Some(is_thin) => &["-S", lto_flag(is_thin)][..],
            None => &["-c"],
        };
        let command = self
            .clang(recipe, target, lto.is_some())?
            .args(["-Xclang", "-disable-llvm-passes", "-emit-llvm"])
            .args(recipe.no_source.then_some("-gno-embed-source"))
            .args(form.iter().copied());
        Ok(command.path(source).arg("-o").path(ir))
    }

    /// The IR that clang's own optimiser leaves, with the recipe's plugins and LLVM options.
    pub fn clang_to_optimised(
        &self,
        recipe: &Recipe,
        request: ClangRequest<'_>,
        output: Output<'_>,
    ) -> Result<Invocation> {
        let command = self.clang_with_plugins(recipe, &recipe.mllvm, request)?.arg("-emit-llvm");
        Ok(match output {
            Output::Nothing => command.args(["-c", "-o", "/dev/null"]),
            Output::Bitcode(path) | Output::Thin { path, .. } => command.args(["-c", "-o"]).path(path),
            Output::Text(path) => {
                // A build's -c is unused beside -S, which -Werror would make an error.
                let quiet = (!recipe.cflags.is_empty()).then_some("-Qunused-arguments");
                command.args(quiet).args(["-S", "-o"]).path(path)
            }
        })
    }

    /// clang's own object, with the recipe's plugins. `options` are for LLVM.
    pub fn clang_to_object(
        &self,
        recipe: &Recipe,
        options: &[String],
        request: ClangRequest<'_>,
        object: &Path,
    ) -> Result<Invocation> {
        Ok(self.clang_with_plugins(recipe, options, request)?.args(["-c", "-o"]).path(object))
    }

    fn clang_with_plugins(
        &self,
        recipe: &Recipe,
        options: &[String],
        request: ClangRequest<'_>,
    ) -> Result<Invocation> {
        // Only -fplugin loads a library early enough for its options to be known.
        let load = |plugin: &PathBuf| {
            ["-fplugin", "-fpass-plugin"].map(|flag| format!("{flag}={}", loadable(plugin)))
        };
        Ok(self
            .clang(recipe, request.target, request.lto.is_some())?
            .args(request.lto.map(lto_flag))
            .args(recipe.plugins.iter().flat_map(load))
            .args(options.iter().flat_map(|option| ["-mllvm", option]))
            .args(request.is_ir.then_some(["-Qunused-arguments", "-x", "ir"]).into_iter().flatten())
            .path(request.input))
    }

    /// Makes clang's driver print, and not run, its command for an LTO link of `bitcode`.
    pub fn clang_link_plan(
        &self,
        recipe: &Recipe,
        target: Option<&Target>,
        bitcode: &Path,
    ) -> Result<Invocation> {
        // Any program will do as the linker, but the driver adds LLVMgold's options unless it is lld.
        let linker = ["-fuse-ld=lld".into(), format!("--ld-path={}", self.tool("clang")?)];
        Ok(self
            .clang(&Recipe { locations: false, ..recipe.clone() }, target, true)?
            .args(["-###", "-flto", "-nostdlib"])
            .args(linker)
            .args(["-x", "ir"])
            .path(bitcode))
    }

    fn clang(&self, recipe: &Recipe, target: Option<&Target>, is_for_lto: bool) -> Result<Invocation> {
        let mut command =
            Invocation::new(self.tool("clang")?).arg(format!("-{}", recipe.effective_level().name()));
        if let Some(target) = target {
            // The driver spells these differently for each architecture; the compiler proper does not.
            let direct = |option: &str, value: &str| ["-Xclang", option, "-Xclang", value].map(String::from);
            command = command
                .args((!target.triple.is_empty()).then(|| format!("--target={}", target.triple)))
                .args(target.cpu.iter().flat_map(|cpu| direct("-target-cpu", cpu)))
                .args(target.abi.iter().flat_map(|abi| direct("-target-abi", abi)))
                .args(target.features.iter().flat_map(|feature| direct("-target-feature", feature)));
        }
        let command = command.args(recipe.locations.then_some(CLANG_LOCATIONS));
        Ok(command.args(recipe.cflags.iter().filter(|flag| suits_lto(flag, is_for_lto))))
    }
}

fn lto_flag(is_thin: bool) -> &'static str {
    if is_thin { "-flto=thin" } else { "-flto=full" }
}
