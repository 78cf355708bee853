//! What is worth a build: the tested fixes, and the settings that the recorded commands lack.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use crate::analysis::language::{Language, is_x86};
use crate::base::job::Job;
use crate::base::text::list;
use crate::experiment::hot::Entry;
use crate::experiment::trials::FileChange;
use crate::ir::demangle::before_promotion;
use crate::llvm::toolchain::invocation::Invocation;
use crate::llvm::trust;
use crate::model::trace::{Outcome, Trace};
use crate::project::Runs;

/// A pass is switched off only if it has changed a function with this share.
const HOT: f64 = 0.03;
const NO_FUSING: &str = "-ffp-contract=off";

/// A setting's title, its flags for clang and for rustc, and what a command that has it already holds.
type Setting = (&'static str, [&'static str; 2], &'static [&'static str]);

const CPU: Setting = ("compile for this CPU", ["-march=native", "-Ctarget-cpu=native"], &["=native"]);
const LTO: Setting =
    ("link with LTO", ["-flto -fuse-ld=lld", "-Clto=fat"], &["-flto", "lto=fat", "-C lto ", "-Clto "]);
const UNITS: Setting = ("use one codegen unit", ["", "-Ccodegen-units=1"], &["codegen-units=1 "]);
const LEVEL: Setting = ("optimise at level 3", ["-O3", "-Copt-level=3"], &["-O3 ", "-Ofast", "opt-level=3"]);
/// Each with the pass that it switches off.
const SWITCHES: [(&str, Setting); 4] = [
    ("slp-vectorizer", ("switch the SLP vectoriser off", ["-fno-slp-vectorize", "-Cno-vectorize-slp"], &[])),
    (
        "x86-cmov-conversion",
        (
            "keep conditional moves",
            ["-mllvm=-x86-cmov-converter=false", "-Cllvm-args=-x86-cmov-converter=false"],
            &[],
        ),
    ),
    (
        "loop-unroll",
        ("switch unrolling off", ["-fno-unroll-loops", "-Cllvm-args=-unroll-runtime=false"], &[]),
    ),
    ("loop-vectorize", ("switch the loop vectoriser off", ["-fno-vectorize", "-Cno-vectorize-loops"], &[])),
];

#[derive(Clone, Default)]
pub struct Candidate {
    pub title: String,
    /// For every compile and link. Those that start with -C are rustc's.
    pub flags: Vec<String>,
    pub changes: Vec<FileChange>,
    /// Whether it is built with a profile, which takes another build and a run.
    pub trains: bool,
    pub is_setting: bool,
}

/// What the traces tell of the build.
#[derive(Default)]
pub struct RecordedBuild {
    pub folders: BTreeSet<PathBuf>,
    /// Each path that a command names.
    pub named: BTreeSet<PathBuf>,
    /// Each command's output, with the files that went into it.
    pub outputs: Vec<(PathBuf, Vec<PathBuf>)>,
    pub is_by_cargo: bool,
    /// Of the hottest trace.
    pub profdata: Option<String>,
    hot: Vec<HotCommand>,
}

struct HotCommand {
    share: f64,
    line: String,
    is_rust: bool,
    is_x86: bool,
    /// Those that have changed a hot function.
    passes: BTreeSet<String>,
}

impl Candidate {
    /// `None` without a patch or tested flags.
    pub fn of_entry(entry: &Entry) -> Option<Self> {
        let conclusion = entry.conclusion.as_ref().filter(|it| it.tried.tested || !it.changes.is_empty())?;
        let verb = if conclusion.changes.is_empty() { "add the flags for" } else { "patch" };
        let title = format!("{verb} {}:{}", entry.note.file, entry.note.line);
        Some(Self {
            title,
            flags: conclusion.flags.clone(),
            changes: conclusion.changes.clone(),
            ..Self::default()
        })
    }

    /// It leaves out one that edits the same lines as an earlier one.
    pub fn joined<'a>(all: impl IntoIterator<Item = &'a Self>) -> Self {
        let (mut joined, mut titles, mut flags) = (Self::default(), Vec::new(), Vec::new());
        for next in all {
            let Some(changes) = FileChange::merged(&joined.changes, &next.changes) else { continue };
            (joined.changes, joined.trains) = (changes, joined.trains || next.trains);
            titles.push(&next.title);
            // An option such as -Xclang stays with its value.
            flags.extend(
                next.flags
                    .chunk_by(|before, _| ["-Xclang", "-mllvm", "-target-feature"].contains(&&**before)),
            );
        }
        Self { title: list(titles), flags: flags.into_iter().unique().flatten().cloned().collect(), ..joined }
    }

    /// A newer CPU fuses a product with a sum, which rounds otherwise.
    pub fn with_same_rounding(&self, build: &RecordedBuild) -> Option<Self> {
        let is_for_cpu = self.is_setting && self.title == CPU.0 && build.has_language(false);
        let flags = [&self.flags[..], &[NO_FUSING.into()]].concat();
        is_for_cpu.then(|| Self {
            title: format!("{}, without fused multiply-add", CPU.0),
            flags,
            ..self.clone()
        })
    }

    pub fn patch(&self, program: &Invocation) -> Option<String> {
        let directory = program.folder.clone().unwrap_or_default();
        (!self.changes.is_empty()).then(|| self.changes.iter().map(|it| it.diff(&directory)).collect())
    }
}

impl RecordedBuild {
    pub fn read(runs: &Runs, job: &Job) -> Result<Self> {
        let mut whole = Self::default();
        let parts = runs.ask_outcomes(job, |trace, _| Ok(Self::of(trace)))?.all;
        for part in parts.into_iter().sorted_by(|a, b| b.share().total_cmp(&a.share())) {
            (whole.is_by_cargo, whole.profdata) =
                (whole.is_by_cargo || part.is_by_cargo, whole.profdata.or(part.profdata));
            whole.folders.extend(part.folders);
            whole.named.extend(part.named);
            whole.outputs.extend(part.outputs);
            whole.hot.extend(part.hot);
        }
        Ok(whole)
    }

    fn share(&self) -> f64 {
        self.hot.iter().map(|it| it.share).sum()
    }

    fn of(trace: &Trace) -> Self {
        let words = || trace.commands.iter().flat_map(|command| &command.arguments);
        let step = trace.build_step.clone().unwrap_or_default();
        let sources = step.files.into_iter().map(|file| file.path).collect_vec();
        let of_files = sources.iter().chain(&step.output).filter_map(|path| path.parent()).map(PathBuf::from);
        // Cargo silences the lints of a crate from a registry.
        let is_own = !words().any(|word| word == "--cap-lints");
        let mut build = Self {
            folders: of_files.chain([trace.directory.clone()]).filter(|_| is_own).collect(),
            named: words().filter_map(|word| Some(word[word.find('/')?..].into())).collect(),
            outputs: Vec::from_iter(step.output.map(|output| (output, sources))),
            is_by_cargo: words().any(|word| word.starts_with("extra-filename=")),
            ..Self::default()
        };
        let Some(samples) = &trace.samples else { return build };
        let hot: BTreeSet<&str> = samples
            .functions
            .iter()
            .filter(|it| it.share >= HOT)
            .map(|it| before_promotion(&it.symbol))
            .collect();
        let changing = trace.steps().filter(|step| step.outcome == Outcome::Changed);
        let of_hot =
            changing.filter(|step| step.unit().functions.iter().any(|it| hot.contains(before_promotion(it))));
        build.profdata = trust::toolchain(trace).and_then(|it| it.tool("llvm-profdata")).ok();
        build.hot.push(HotCommand {
            share: samples.functions.iter().map(|it| it.share).sum(),
            line: words().map(|word| format!("{word} ")).collect(),
            is_rust: words().any(|word| word.ends_with("rustc")),
            is_x86: trace.runs.iter().any(|run| is_x86(&run.target)),
            passes: of_hot.map(|step| step.pass().name.clone()).collect(),
        });
        build
    }

    pub fn has_language(&self, is_rust: bool) -> bool {
        self.hot.iter().any(|it| it.is_rust == is_rust)
    }

    /// For each language of the hot code. `{}` stands for a path.
    pub fn flags_for(&self, flag: fn(Language) -> &'static str, path: &str) -> Vec<String> {
        let languages =
            [(false, Language::C), (true, Language::Rust)].into_iter().filter(|it| self.has_language(it.0));
        languages.map(|(_, language)| flag(language).replace("{}", path)).collect()
    }

    /// Those that often gain much, and the others.
    pub fn settings(&self) -> (Vec<Candidate>, Vec<Candidate>) {
        let candidate = |(title, flags, signs): Setting, pass: Option<&str>| {
            let lacks = |it: &&HotCommand| {
                !signs.iter().any(|sign| it.line.contains(sign))
                    && pass.is_none_or(|pass| it.passes.contains(pass))
            };
            let lacking = self.hot.iter().filter(lacks);
            let flags = lacking.flat_map(|it| {
                flags[usize::from(it.is_rust)]
                    .split_whitespace()
                    .map(|flag| if it.is_x86 { flag.into() } else { flag.replace("-march", "-mcpu") })
            });
            let (flags, mut title): (Vec<String>, String) = (flags.unique().collect(), title.into());
            if self.is_by_cargo && flags.iter().any(|flag| flag == LTO.1[1]) {
                title += ", by `lto = \"fat\"` in Cargo.toml's profile";
            }
            (!flags.is_empty()).then(|| Candidate { title, flags, is_setting: true, ..Candidate::default() })
        };
        let has_profile = self
            .hot
            .iter()
            .any(|it| it.line.contains("profile-use") || it.line.contains("profile-instr-use"));
        let guided = (!has_profile).then(|| Candidate {
            title: format!(
                "use PGO (build with {} for a new absolute DIR, run, and merge with `{} merge -o DIR/merged.profdata DIR`)",
                list(self.flags_for(|it| it.table().make_profile, "DIR")),
                self.profdata.as_deref().unwrap_or("llvm-profdata")
            ),
            flags: self.flags_for(|it| it.table().use_profile, "DIR/merged.profdata"),
            trains: true,
            is_setting: true,
            ..Candidate::default()
        });
        let broad = [candidate(CPU, None), candidate(LTO, None), guided];
        let switches = SWITCHES.map(|(pass, setting)| candidate(setting, Some(pass)));
        (
            broad.into_iter().flatten().collect(),
            [candidate(UNITS, None), candidate(LEVEL, None)].into_iter().chain(switches).flatten().collect(),
        )
    }
}
