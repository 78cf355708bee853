//! A trace is data. What in it could run code or write a file needs consent, unless this user recorded it here.

mod commands;
mod consent;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

#[cfg(feature = "gui")]
use crate::base::text::one_line;
use crate::llvm::toolchain::cache::{cache_folder, write_note};
use crate::llvm::toolchain::{self, Toolchain, is_version};
use crate::model::pipeline::NodeId;
use crate::model::recipe::{Level, NAMED_PIPELINES, Recipe, Target};
use crate::model::trace::{Linkage, Phase, Run, Trace};
pub use commands::Recorded;
pub use consent::Consent;

/// One kind of thing that needs consent.
#[derive(Clone, Serialize)]
pub struct Risk {
    pub title: &'static str,
    items: Vec<String>,
}

impl Risk {
    /// One for each item, which cannot pass itself off as several.
    #[cfg(feature = "gui")]
    pub fn lines(&self) -> Vec<String> {
        self.items.iter().map(|item| one_line(item).into_owned()).collect()
    }
}

/// All in a recipe that could run code or write a file.
pub fn risks(recipe: &Recipe) -> Vec<Risk> {
    let prefixes = recipe.llvm.iter().chain(&recipe.compared_llvms).filter(|llvm| !is_version(llvm));
    // Passes such as dot-cfg write files, and view-cfg starts a viewer.
    let texts = recipe.passes.iter().filter(|text| !is_stock(text));
    let texts = texts.chain(recipe.site_passes.iter().map(|passes| &passes.text));
    let command = recipe.command.iter();
    let kinds: [(&str, Vec<String>); _] = [
        ("Command", command.clone().map(|command| command.line()).collect()),
        ("Folder", command.map(|command| command.directory.display().to_string()).collect()),
        ("Plugins", recipe.libraries().map(|path| path.display().to_string()).collect()),
        ("LLVM installation", prefixes.cloned().collect()),
        ("LLVM options", recipe.mllvm.clone()),
        ("Compiler flags", [&recipe.cflags[..], &recipe.rustc_flags].concat()),
        ("Link arguments", recipe.link_args.clone()),
        ("Passes", texts.cloned().collect()),
        (
            "Targets",
            recipe.targets.iter().filter(|target| !is_plain(target)).map(Target::to_string).collect(),
        ),
    ];
    kinds
        .into_iter()
        .filter(|(_, items)| !items.is_empty())
        .map(|(title, items)| Risk { title, items })
        .collect()
}

fn is_plain(Target { triple, cpu, abi, features }: &Target) -> bool {
    features.iter().chain(cpu).chain(abi).chain([triple]).all(|part| is_plain_word(part))
}

/// clang reads more options from `@FILE`, even where that stands for a CPU's name.
fn is_plain_word(word: &str) -> bool {
    word.chars().all(|c| c.is_ascii_alphanumeric() || "_.+-".contains(c))
}

fn is_stock(text: &str) -> bool {
    NAMED_PIPELINES
        .iter()
        .any(|name| Level::ALL.iter().any(|level| text == format!("{name}<{}>", level.name())))
}

/// The libraries that a replay would load, autoloaded ones too.
pub fn libraries(trace: &Trace) -> Vec<PathBuf> {
    let loaded = trace.plugins.iter().filter(|plugin| plugin.loaded && plugin.linkage != Linkage::Static);
    loaded.map(|plugin| trace.directory.join(&plugin.path).components().collect()).collect()
}

/// What to show before opt or clang runs again on a module that the trace holds.
pub fn replay_risks(trace: &Trace) -> Vec<Risk> {
    let replayable = trace.runs.iter().filter(|run| run.input.is_some() && run.phase != Phase::Link);
    let by_clang = replayable.clone().any(|run| trace.is_by_clang(run));
    let texts = replayable.map(|run| run.passes_text()).filter(|text| !is_stock(text)).unique().collect_vec();
    risks(&Recipe {
        plugins: libraries(trace),
        mllvm: trace.recipe.mllvm.clone(),
        cflags: if by_clang { trace.recipe.cflags.clone() } else { Vec::new() },
        passes: (!texts.is_empty()).then(|| texts.join(",")),
        site_passes: trace.recipe.site_passes.clone(),
        targets: trace.recipe.targets.clone(),
        ..Recipe::default()
    })
}

/// All of a trace that a command for one of its steps may be made of.
fn replay_receipt(trace: &Trace) -> Vec<Risk> {
    let of_run = |run: &Run| {
        let nodes = run.pipeline.subtree(NodeId::ROOT).into_iter().map(|node| run.pipeline.node(node).text());
        let names = run.passes.iter().map(|pass| &pass.name).chain(run.notes.offers.values().flatten());
        nodes.chain(names.cloned()).chain([run.passes_text().into()]).collect_vec()
    };
    let runs = trace.runs.iter().filter(|run| run.phase != Phase::Codegen);
    let items = runs.flat_map(of_run).sorted().dedup().collect();
    replay_risks(trace).into_iter().chain([Risk { title: "Each pass", items }]).collect()
}

fn installation_risks(trace: &Trace) -> Vec<Risk> {
    risks(&Recipe {
        llvm: trace.llvm.as_ref().map(|llvm| llvm.prefix.display().to_string()),
        ..Recipe::default()
    })
}

/// The trace's own LLVM if the user has recorded with that, else one of its version. A prefix's programs could be anything.
pub fn toolchain(trace: &Trace) -> Result<Toolchain> {
    let own = trace
        .llvm
        .as_ref()
        .filter(|llvm| llvm.prefix.is_absolute() && is_trusted(&installation_risks(trace)));
    let own = own.and_then(|llvm| toolchain::holding(&llvm.prefix).ok());
    let own = own.filter(|found| found.major == trace.llvm_major() && found.has_headers());
    own.map_or_else(|| toolchain::named(&trace.llvm_major().to_string()), Ok)
}

/// Notes that the user has just run this.
pub fn remember(trace: &Trace) {
    // A cache that cannot be written only means that passlens asks for consent.
    let _ = commands::remember(trace);
    // Only a command says which folder its relative paths start from.
    let of_command = trace.recipe.command.as_ref().map(|_| risks(&trace.recipe));
    for risks in of_command
        .into_iter()
        .chain([replay_risks(trace), replay_receipt(trace), installation_risks(trace)])
        .filter(|risks| !risks.is_empty())
    {
        give_consent(&risks);
    }
}

pub fn is_trusted(risks: &[Risk]) -> bool {
    // The name is only a hash, so the contents have to match.
    risks.is_empty()
        || receipt(risks).is_ok_and(|(path, contents)| fs::read(path).is_ok_and(|kept| kept == contents))
}

fn receipt(risks: &[Risk]) -> Result<(PathBuf, Vec<u8>)> {
    let contents = serde_json::to_vec(risks)?;
    Ok((cache_folder()?.join(format!("recorded/{:016x}", xxhash_rust::xxh3::xxh3_64(&contents))), contents))
}

/// What lets the language server run the commands of the project at this path.
pub fn project_risks(project: &Path) -> [Risk; 1] {
    [Risk { title: "Project", items: vec![project.display().to_string()] }]
}

/// A cache that cannot be written only means that passlens asks again.
pub fn give_consent(risks: &[Risk]) {
    if let Ok((path, contents)) = receipt(risks) {
        write_note(&path, contents);
    }
}
