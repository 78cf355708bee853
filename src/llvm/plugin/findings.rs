//! Why a plugin did not load.

use std::path::Path;

use super::fault::{Fault, LoadFailure, Mismatch, Stage};
use super::library::{ENTRY_POINT, EntryPoint};
use super::symbols::{Cause, readable};
use crate::base::text::{closest, count, shell_line};
use crate::llvm::toolchain::{Toolchain, invocation};
use crate::model::code::Code;
use crate::model::finding::{Finding, Severity};

const EVIDENCE_LINES: usize = 8;

pub fn finding(path: &Path, fault: &Fault, toolchain: &Toolchain) -> Finding {
    let (name, llvm) = (path.display().to_string(), toolchain.name());
    match fault {
        Fault::Missing => error(Code::PluginMissing, format!("There is no file {name}."), find_file(path)),
        Fault::NotLibrary(reason) => error(
            Code::PluginLoadFailed,
            format!("{name} is no library that {llvm} can load: {reason}."),
            format!("Name a shared library, built like this: {}", build_line(toolchain)),
        ),
        Fault::NoEntryPoint(entry) => no_entry_point(&name, *entry),
        Fault::Mismatch(found) => mismatch(&name, found, toolchain),
        Fault::Legacy(found) => super::porting::unsupported(&name, found, toolchain),
        Fault::Undefined(symbols) => undefined(&name, symbols, toolchain),
        Fault::DuplicateOption { option, holds_llvm: true, failure } => error(
            Code::PluginDuplicateOption,
            format!("{name} holds a second copy of LLVM, which registers the option -{option} again."),
            "Link none of LLVM's static libraries into it: the tool that loads it supplies their symbols. \
             In CMake, use add_llvm_pass_plugin, and take LLVM out of target_link_libraries.",
        )
        .with_evidence(last_lines(failure)),
        Fault::DuplicateOption { option, failure, .. } => error(
            Code::PluginDuplicateOption,
            format!("{name} registers the option -{option}, which {llvm} already has."),
            "Give the cl::opt another name. If this plugin is built into the toolchain, as Polly often is, \
             it needs no loading.",
        )
        .with_evidence(last_lines(failure)),
        Fault::Clash { other, fault } => clash(path, other, fault, toolchain),
        Fault::Died(failure) => died(&name, failure, toolchain),
    }
}

/// A plugin that loads, although nothing defines some functions that it can call.
pub fn unbound(path: &Path, symbols: &[String], was_called: bool) -> Finding {
    let (severity, effect) = match was_called {
        true => (Severity::Error, "The tool exited at the first call"),
        false => (Severity::Warning, "It loads, but the tool will exit at the first call"),
    };
    let functions = count(symbols.len(), "function");
    let message = format!("{} refers to {functions} that nothing defines. {effect}.", path.display());
    Finding::new(Code::PluginUndefinedSymbol, severity, message, DEFINE_IT)
        .with_evidence(symbol_lines(symbols.iter()))
}

pub fn named_twice(path: &Path) -> Finding {
    let message = format!(
        "{} is named twice, and was loaded once. LLVM's tools would add each of its passes twice.",
        path.display()
    );
    Finding::new(Code::PluginNamedTwice, Severity::Note, message, "Name it once.")
}

pub fn options_dropped(options: &[String]) -> Finding {
    let message =
        format!("No plugin that loaded registers {}, so the run went without.", shell_line(options));
    Finding::new(Code::OptionDropped, Severity::Note, message, "Mend the plugin that was left out.")
}

/// The pipeline names a pass that only a plugin that was left out could have offered.
pub fn pipeline_needs_plugin(refusal: &str) -> Finding {
    let message = "Nothing ran: without the plugin that was left out, opt does not accept the pipeline.";
    error(Code::ToolFailed, message, "Mend the plugin, or take its passes out of --passes.")
        .with_evidence(refusal.split(". ").next().map(String::from))
}

pub fn bad_autoload(problem: &str, source: &str) -> Finding {
    let fix = format!("Correct {source}, or give --no-autoload.");
    Finding::new(
        Code::AutoloadInvalid,
        Severity::Warning,
        format!("Not autoloaded from {source}: {problem}"),
        fix,
    )
}

/// The same finding for a plugin that the user did not name. Nobody has to have that one.
pub fn as_autoloaded(mut finding: Finding, source: &str) -> Finding {
    finding.evidence.push(format!("it is autoloaded from {source}"));
    finding.fix += " --no-autoload runs without it.";
    match finding.code {
        Code::PluginMissing => finding.severity = Severity::Warning,
        Code::PluginLlvmMismatch => finding.fix += " Its entry can also name the one LLVM that it is for.",
        _ => {}
    }
    finding
}

fn error(code: Code, message: impl Into<String>, fix: impl Into<String>) -> Finding {
    Finding::new(code, Severity::Error, message, fix)
}

fn build_line(toolchain: &Toolchain) -> String {
    let config = shell_line(&[toolchain.prefix.join("bin/llvm-config").to_string_lossy().into()]);
    format!("c++ $({config} --cxxflags) -shared -fPIC plugin.cpp -o plugin.so")
}

fn find_file(path: &Path) -> String {
    let folder = path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
    let files = folder.read_dir().into_iter().flatten().flatten().filter(|entry| entry.path().is_file());
    let names: Vec<String> = files.map(|entry| entry.file_name().to_string_lossy().into()).collect();
    let libraries = names.iter().map(String::as_str).filter(|name| name.ends_with(".so"));
    match closest(&path.file_name().unwrap_or_default().to_string_lossy(), libraries) {
        Some(near) => format!("Did you mean {}?", path.with_file_name(near).display()),
        None => "Build the plugin, or correct its path. No library folder is searched.".into(),
    }
}

fn no_entry_point(name: &str, entry: EntryPoint) -> Finding {
    const DEFINE: &str = "Define extern \"C\" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo(), and \
                          register the passes with the PassBuilder in the callback that it returns.";
    let (cause, fix) = match entry {
        EntryPoint::Hidden => (
            "it is defined, but hidden",
            "Mark it __attribute__((visibility(\"default\"))), and list it in any version script.",
        ),
        EntryPoint::Mangled => (
            "it is defined under a C++ name",
            "Declare it extern \"C\", outside any namespace and not static.",
        ),
        EntryPoint::Legacy => (
            "it is a plugin for the legacy pass manager",
            &*format!("Name it with --load, or port it. {DEFINE}"),
        ),
        EntryPoint::Clang => ("it is a plugin for clang's front end", "Load it with clang -fplugin."),
        EntryPoint::Absent | EntryPoint::Exported => ("it is no pass plugin", DEFINE),
    };
    error(Code::PluginNoEntryPoint, format!("{name} does not export {ENTRY_POINT}: {cause}."), fix)
        .with_evidence([format!("{ENTRY_POINT} is not among its dynamic symbols")])
}

fn mismatch(name: &str, Mismatch { built_for, suits, evidence }: &Mismatch, own: &Toolchain) -> Finding {
    let suited = suits.first().map(|(major, _)| *major);
    let llvm = own.name();
    let message = match (built_for, suited) {
        (Some(major), _) => format!("{name} was built for LLVM {major}, not for {llvm}."),
        (None, Some(major)) => format!("{name} was not built for {llvm}; it loads in LLVM {major}."),
        (None, None) => format!("{name} was not built for {llvm}, and no other installed LLVM loads it."),
    };
    let rebuild = format!("it for LLVM {}: {}", own.major, build_line(own));
    let fix = match (suited, built_for) {
        (Some(major), _) => format!("Use --llvm {major}, or rebuild {rebuild}"),
        (None, Some(major)) => format!("Use an LLVM {major} that loads it, or rebuild {rebuild}"),
        (None, None) => format!("Rebuild {rebuild}"),
    };
    error(Code::PluginLlvmMismatch, message, fix).with_evidence(evidence.clone())
}

const DEFINE_IT: &str = "Link the source file or library that defines it into the plugin. If another plugin \
                         defines it, load that one first.";

fn undefined(name: &str, symbols: &[(Cause, String)], toolchain: &Toolchain) -> Finding {
    let (cause, first) = &symbols[0];
    let llvm = toolchain.name();
    let rebuild = |how: &str| format!("Rebuild it {how}: {}", build_line(toolchain));
    let own_headers = || rebuild("against this toolchain's own headers");
    let (why, fix) = match cause {
        Cause::NeedsAssertions => {
            (format!("it was built against an LLVM with assertions, and {llvm} has none"), own_headers())
        }
        Cause::NeedsNoAssertions => {
            (format!("it was built against an LLVM without assertions, and {llvm} has them"), own_headers())
        }
        Cause::Libcxx => {
            (format!("it was built with libc++, and {llvm} was not"), rebuild("without -stdlib=libc++"))
        }
        Cause::OtherStrings => (
            format!("it was built with another C++ library or std::string than {llvm}"),
            rebuild("with LLVM's -stdlib, and without setting _GLIBCXX_USE_CXX11_ABI"),
        ),
        Cause::Rtti => {
            (format!("it was built with RTTI, which {llvm} lacks for this class"), rebuild("with -fno-rtti"))
        }
        Cause::DebugOnly => (
            "only an LLVM that is built for debugging has that".into(),
            "Compile with -DNDEBUG, which removes LLVM_DEBUG, and call print(errs()) in place of dump()."
                .into(),
        ),
        Cause::Clang => (
            "that is part of clang, and opt does not have it".into(),
            "Build the passes as a library of their own, apart from the front-end plugin.".into(),
        ),
        Cause::OtherSignature => (format!("{llvm} has that function with other parameters"), own_headers()),
        Cause::Llvm => (
            format!("{llvm} does not export that"),
            format!(
                "If it is the plugin's own, link its definition in. If not, use another function. {}",
                own_headers()
            ),
        ),
        Cause::Own => ("neither the plugin, its libraries nor LLVM define that".into(), DEFINE_IT.into()),
    };
    error(Code::PluginUndefinedSymbol, format!("{name} needs {}: {why}.", readable(first)), fix)
        .with_evidence(symbol_lines(symbols.iter().map(|(_, symbol)| symbol)))
}

fn symbol_lines<'a>(symbols: impl ExactSizeIterator<Item = &'a String>) -> Vec<String> {
    let more = symbols.len().saturating_sub(EVIDENCE_LINES);
    let lines = symbols.take(EVIDENCE_LINES).map(|symbol| format!("undefined: {}", readable(symbol)));
    lines.chain((more > 0).then(|| format!("and {more} more"))).collect()
}

fn clash(path: &Path, other: &Path, fault: &Fault, toolchain: &Toolchain) -> Finding {
    let (name, other) = (path.display(), other.display());
    let (message, fix) = match fault {
        Fault::DuplicateOption { option, .. } => (
            format!("{name} registers the option -{option}, which the plugin {other} already has."),
            "Load only one of the two, or give one cl::opt another name.",
        ),
        _ => (
            format!("{name} loads alone, but not after the plugin {other}."),
            "Load only one of the two. If they define the same names, build them with -fvisibility=hidden.",
        ),
    };
    Finding { message, fix: fix.into(), ..finding(path, fault, toolchain) }
}

fn died(name: &str, failure: &LoadFailure, toolchain: &Toolchain) -> Finding {
    let (when, suspect) = match failure.stage {
        Stage::Opening => ("loaded", "its static initialisers and its entry point"),
        Stage::Registering => ("registered", "the callback that its entry point returns"),
        Stage::Building => ("built default<O2> with", "its extension-point callbacks"),
    };
    let (message, fix) = match (&failure.ending, failure.missing_library()) {
        (None, Some(library)) => (
            format!("{name} needs the library {library}, which the dynamic loader cannot find."),
            "Install it, add its folder to LD_LIBRARY_PATH, or link the plugin with -Wl,-rpath,FOLDER."
                .into(),
        ),
        (None, None) => (
            format!("The dynamic loader refuses {name}."),
            format!("Rebuild it on this system: {}", build_line(toolchain)),
        ),
        (Some(ending), _) if failure.is_timeout => (
            format!("The process that {when} {name} {ending}."),
            format!("Raise --timeout if it is only slow. Otherwise look for what {suspect} may wait for."),
        ),
        (Some(ending), _) => {
            let opt = toolchain.prefix.join("bin/opt").to_string_lossy().into_owned();
            let plugin = format!("-load-pass-plugin={}", invocation::loadable(Path::new(name)));
            let line = shell_line(&[opt, plugin, "-O2".into(), "-disable-output".into(), "/dev/null".into()]);
            (
                format!("The process that {when} {name} {ending}."),
                format!("Debug {suspect}: gdb --args {line}"),
            )
        }
    };
    error(Code::PluginLoadFailed, message, fix).with_evidence(last_lines(failure))
}

fn last_lines(failure: &LoadFailure) -> Vec<String> {
    let lines: Vec<&str> = failure.messages.lines().collect();
    let last = lines[lines.len().saturating_sub(EVIDENCE_LINES)..].iter();
    last.map(|line| line.trim_start_matches(": ").into()).collect()
}
