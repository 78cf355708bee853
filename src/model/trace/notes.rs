//! What the probe saw of a run besides its steps.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::model::pipeline::{NamedPass, NodeId, UnitKind};

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Notes {
    pub restraints: OptNoneCounts,
    /// Of passes and of managers, in the order of their nodes.
    pub skips: Vec<Skips>,
    pub broken: Vec<Broken>,
    /// Indices into the run's passes, of those whose class is none of LLVM's named passes.
    pub foreign_passes: Vec<u32>,
    /// For each plugin that parses pipeline text, the passes that it was seen to accept: `function(tally)`.
    pub offers: BTreeMap<String, Vec<String>>,
    /// By class, the name under which a plugin offers a pass.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub offered_names: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stale: Vec<Stale>,
    /// The names of plugins that another program of the same command loaded, and this run's did not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub absent_plugins: Vec<String>,
    /// For a run from a log: how much of the IR it shows around each step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<super::coverage::Coverage>,
    /// Whether a function's edits say which old instruction or block each rewritten item is.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub exact_identity: bool,
    /// For a run of the legacy pass manager: its pipeline, as `--passes` takes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub legacy_passes: Option<String>,
    /// Whether its module is the one that full LTO merges its inputs into.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub combined_module: bool,
    /// The first errors that passes reported.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<PassError>,
    /// What steps printed, by their indices.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub output: BTreeMap<u32, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit: Option<Audit>,
    /// The folders that the command gave the compiler as the system's, as with `-isystem`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub system_folders: Vec<String>,
    /// The folders of the files that were compiled. They are the user's, whatever they are called.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub own_folders: Vec<String>,
    /// The pattern of MLIR in which the host died.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub crashed_pattern: String,
    /// The folder that the relative paths in MLIR's locations start from.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub directory: String,
    /// When it began, in microseconds since 1970.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started: Option<u64>,
    /// Known only while recording.
    #[serde(skip)]
    pub named_files: Vec<super::source::NamedFile>,
    /// Known only while recording: a digest of each function's code before the first pass, and after the last.
    #[serde(skip)]
    pub digests: Vec<BTreeMap<String, u32>>,
    /// The numbers of the named files that are compile units.
    #[serde(skip)]
    pub unit_files: Vec<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct PassError {
    /// An index into the run's steps.
    pub step: usize,
    pub message: String,
}

/// What came of comparing the stored module with LLVM's print of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Audit {
    /// How many steps it followed.
    pub steps: u32,
    /// Whether it compared any machine IR.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_machine_ir: bool,
    /// The first, after which nothing more was compared.
    pub difference: Option<AuditDifference>,
}

/// A line of the module in both forms. It is empty where one has none.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct AuditDifference {
    /// An index into the run's steps.
    pub step: usize,
    pub stored: String,
    pub printed: String,
}

/// Counts of the input's functions that have a body and are not alwaysinline.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Restraints")]
pub struct OptNoneCounts {
    pub functions: u32,
    pub optnone: u32,
    pub noinline: u32,
}

/// How often a node was skipped, by cause.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Skips {
    pub node: NodeId,
    pub optnone: u32,
    /// By an option such as `-opt-bisect-limit`, or by a plugin's instrumentation.
    pub requested: u32,
}

/// A pass was given valid IR, and left IR that the verifier rejects.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Broken {
    /// An index into the run's steps.
    pub step: usize,
    pub complaints: String,
}

/// A plugin's pass changed the CFG, and claimed to preserve an analysis that then was out of date.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Stale {
    /// An index into the run's steps.
    pub step: usize,
    /// As the claim names it: `CFGAnalyses`, `DominatorTreeAnalysis` or `LoopAnalysis`.
    pub analysis: String,
}

impl Notes {
    /// Each pass that a plugin offers by name, after the plugin's name.
    pub fn offered_passes(&self) -> impl Iterator<Item = (&str, NamedPass)> {
        self.offers.iter().flat_map(|(plugin, texts)| {
            texts.iter().map(|text| (plugin.as_str(), NamedPass::inside(text, UnitKind::Module)))
        })
    }

    pub fn count_skip(&mut self, node: NodeId, is_optnone: bool) {
        let index = self.skips.binary_search_by_key(&node, |skips| skips.node).unwrap_or_else(|index| {
            self.skips.insert(index, Skips { node, optnone: 0, requested: 0 });
            index
        });
        let skips = &mut self.skips[index];
        *(if is_optnone { &mut skips.optnone } else { &mut skips.requested }) += 1;
    }
}
