//! What the user should know of an input module.

use itertools::Itertools;

use crate::base::text::{count, list};
use crate::model::code::Code;
use crate::model::finding::{Finding, Remedy, Severity};
use crate::model::recipe::Level;
use crate::model::trace::notes::OptNoneCounts;
use crate::model::trace::{Phase, Run, Trace};

pub fn retargeted(module: &str, own_triple: &str) -> Finding {
    Finding::new(
        Code::InputRetargeted,
        Severity::Note,
        format!(
            "{module} was made for {own_triple}. For other architectures its triple and data layout are replaced \
             and its CPU attributes dropped, but its type sizes and calling conventions stay."
        ),
        "For code that is right for each target, give the C or C++ source, or IR made for that target.",
    )
}

pub fn target_missing(triple: &str, llvm: &str) -> Finding {
    Finding::new(
        Code::TargetMissing,
        Severity::Warning,
        format!("{llvm} has no target for the module's triple, {triple}, so opt used the generic pipeline."),
        "Choose an LLVM that has this target with --llvm, or another target with --target.",
    )
}

/// Why opt, and not clang, optimises a C or C++ input.
pub enum Obstacle {
    Passes,
    SitePasses,
    StripOptnone,
    Legacy,
    /// Why the probe cannot watch clang.
    Unwatched(String),
    /// clang's own messages.
    Refused(String),
}

impl std::fmt::Display for Obstacle {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Passes => write!(out, "clang cannot run this --passes"),
            Self::SitePasses => write!(out, "clang has no --passes-ep-* options"),
            Self::StripOptnone => write!(out, "clang cannot do --strip-optnone"),
            Self::Legacy => write!(out, "only opt runs a legacy plugin"),
            Self::Unwatched(reason) => write!(out, "clang cannot be watched ({reason})"),
            Self::Refused(failure) => {
                write!(out, "clang refused to run ({})", failure.lines().next().unwrap_or_default())
            }
        }
    }
}

pub fn flags_miss_opt(flags: &[String], obstacle: &Obstacle) -> Finding {
    let message = format!(
        "{} had no effect on the passes: the steps are opt's and not clang's, since {obstacle}. Only clang's \
         front end was given the flags.",
        list(flags)
    );
    let fix = match obstacle {
        Obstacle::Passes => {
            "Leave out --passes to record clang's own run, or name the flags' passes in its text."
        }
        Obstacle::SitePasses => "Leave out --passes-ep-* to record clang's own run.",
        Obstacle::StripOptnone => "Leave out --strip-optnone to record clang's own run.",
        Obstacle::Legacy => {
            "Port the plugin to the new pass manager, or leave it out, to record clang's own run."
        }
        Obstacle::Unwatched(_) | Obstacle::Refused(_) => {
            "Leave out the flag or the --mllvm option that stands in clang's way, or choose another LLVM."
        }
    };
    Finding::new(Code::CflagIgnored, Severity::Warning, message, fix)
}

pub fn flags_miss_llc(flags: &[String]) -> Finding {
    let message = format!("{} did not reach the back end: llc made the object, from opt's IR.", list(flags));
    let fix =
        "clang makes the object if clang can run the whole recipe. --mllvm gives llc options of its own.";
    Finding::new(Code::CflagIgnored, Severity::Warning, message, fix)
}

pub fn flags_without_trace(flags: &[String]) -> Finding {
    let message = format!(
        "{} had no effect: clang's front end writes the same IR without, and opt and llc get only that IR.",
        list(flags)
    );
    let fix = "If it is for clang's optimiser or back end, record a recipe that clang can run by itself.";
    Finding::new(Code::CflagIgnored, Severity::Warning, message, fix)
}

pub fn flags_against_lto(flags: &[String], has_lto: bool) -> Finding {
    let message =
        format!("{} had no effect: --lto alone chooses whether there is LTO, and how.", list(flags));
    let fix = match has_lto {
        true => "Record the build's own command to have them: `passlens record -o TRACE -- clang ...`.",
        false => "Add --lto full or --lto thin.",
    };
    Finding::new(Code::CflagIgnored, Severity::Warning, message, fix)
}

pub fn flags_without_source(flags: &[String]) -> Finding {
    let message = format!("{} had no effect: --cflag is for clang, and no input is C or C++.", list(flags));
    Finding::new(
        Code::CflagIgnored,
        Severity::Warning,
        message,
        "Give the source file, or leave out --cflag.",
    )
}

/// One for each input that is -O0 output, unless the pipeline is -O0 too.
pub fn unoptimisable(trace: &Trace) -> Vec<Finding> {
    let optimises = trace.recipe.effective_level() != Level::O0;
    // A flag for clang may have chosen another level than the recipe's.
    let optimises =
        |run: &Run| Level::split(&run.pipeline_text).map_or(optimises, |(_, level)| level != Level::O0);
    // Julia marks its own wrappers so, and has no such flags.
    let is_julia = |run: &Run| {
        let program = run.command.and_then(|index| trace.commands.get(index)?.arguments.first());
        program.is_some_and(|name| name.ends_with("julia"))
    };
    let inputs = trace.runs.iter().filter(|run| {
        optimises(run) && !is_julia(run) && matches!(run.phase, Phase::Compile | Phase::PreLink)
    });
    let (fix, remedy) = match trace.recipe.command {
        Some(_) => ("Compile its source with -O1 or more, and without -fno-inline.", None),
        None => (
            "Run with --strip-optnone, or make the IR with `clang -O2 -Xclang -disable-llvm-passes -emit-llvm`.",
            Some(Remedy::StripOptnone),
        ),
    };
    let findings = inputs.filter_map(|run| of_counts(&run.module, run.notes.restraints, fix));
    findings.map(|finding| Finding { remedy, ..finding }).unique().collect_vec()
}

fn of_counts(
    module: &str,
    OptNoneCounts { functions, optnone, noinline }: OptNoneCounts,
    fix: &str,
) -> Option<Finding> {
    // clang -O0 leaves optnone off a few of its own functions, such as C++ initialisers, but not noinline.
    let is_nearly_all = u64::from(noinline) * 10 >= u64::from(functions) * 9;
    let message = if optnone > 0 && is_nearly_all {
        format!(
            "{module} is -O0 output: its functions are optnone, so LLVM skips every optional pass on them."
        )
    } else if functions > 1 && noinline == functions {
        format!(
            "{module} is -O0 output, or was made with -fno-inline: every function is noinline, so none is inlined."
        )
    } else {
        return None;
    };
    let evidence = format!("{}: {optnone} optnone, {noinline} noinline", count(functions, "function"));
    Some(Finding::new(Code::InputUnoptimisable, Severity::Warning, message, fix).with_evidence([evidence]))
}
