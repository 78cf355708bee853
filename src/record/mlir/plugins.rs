//! The plugins that a host of MLIR loaded, and who each pass belongs to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::llvm::plugin::is_same_file;
use crate::llvm::probe::mlir;
use crate::model::code::Code;
use crate::model::finding::{Finding, Place, Severity};
use crate::model::pipeline::{Origin, OriginKind};
use crate::model::trace::{Linkage, Plugin, Trace};
use crate::record::plugins::left_out;

/// `MLIR_PLUGIN_API_VERSION`, in every release so far.
const API_VERSION: u32 = 1;

pub struct Plugins {
    /// The file that has MLIR itself.
    pub own_library: String,
    told: Vec<mlir::Plugin>,
    /// By a pass's name, that of its plugin.
    offers: BTreeMap<String, String>,
    directory: PathBuf,
}

impl Plugins {
    pub fn new(directory: &Path) -> Self {
        Self {
            own_library: String::new(),
            told: Vec::new(),
            offers: BTreeMap::new(),
            directory: directory.into(),
        }
    }

    pub fn add(&mut self, plugin: mlir::Plugin) {
        self.told.push(plugin);
    }

    pub fn add_offer(&mut self, library: &str, pass: String) {
        let plugin = self.with_library(library).map(|plugin| plugin.name.clone());
        self.offers.extend(plugin.map(|plugin| (pass, plugin)));
    }

    fn with_library(&self, library: &str) -> Option<&mlir::Plugin> {
        let is_it = |path: &str| {
            library != self.own_library
                && (path == library
                    || is_same_file(&self.directory.join(path), &self.directory.join(library)))
        };
        self.told.iter().find(|plugin| plugin.has_entry_point && is_it(&plugin.path))
    }

    pub fn is_plugin(&self, library: &str) -> bool {
        self.with_library(library).is_some()
    }

    /// For a pass that has not run.
    pub fn origin_of_name(&self, pass: &str) -> Origin {
        match self.offers.get(pass) {
            Some(plugin) => Origin::new(OriginKind::Plugin, plugin),
            None => self.origin_of_library(&self.own_library),
        }
    }

    pub fn origin_of_library(&self, library: &str) -> Origin {
        let file = library.rsplit('/').next().unwrap_or_default();
        match self.with_library(library) {
            Some(plugin) => Origin::new(OriginKind::Plugin, &plugin.name),
            None if file.starts_with("libMLIR") => Origin::new(OriginKind::Llvm, "MLIR"),
            None if library == self.own_library => {
                Origin::new(OriginKind::Llvm, file.split('.').next().unwrap_or_default())
            }
            None => Origin::new(OriginKind::Host, file),
        }
    }

    pub fn review(&self, trace: &mut Trace) {
        for told in &self.told {
            let fault = fault(told, &self.directory);
            let plugin = left_out(Path::new(&told.path), Linkage::Dynamic);
            let loaded = Plugin {
                name: told.name.clone(),
                version: told.version.clone(),
                loaded: true,
                ..plugin.clone()
            };
            let has_dialects = told.entry_point.contains("Dialect");
            let index = trace.add_plugin(if fault.is_some() { plugin } else { loaded });
            trace.plugins[index].mlir_entry_points.push(told.entry_point.clone());
            // A pass that it lacks, or a dialect, is why the tool failed.
            trace.findings.splice(..0, fault.map(|finding| finding.at(Place::Plugin(index))));
            let own =
                self.offers.iter().filter(|(_, plugin)| **plugin == told.name).map(|(pass, _)| pass.clone());
            let own: Vec<String> = own.collect();
            for run in &mut trace.runs {
                match run.is_mlir() {
                    true if !own.is_empty() || !has_dialects => {
                        drop(run.notes.offers.insert(told.name.clone(), own.clone()))
                    }
                    true => {}
                    false => run.notes.absent_plugins.push(told.name.clone()),
                }
            }
        }
    }
}

fn fault(
    mlir::Plugin { path, entry_point, error, has_entry_point, api_version, .. }: &mlir::Plugin,
    directory: &Path,
) -> Option<Finding> {
    let rebuild = "Build it against the headers of this very MLIR.";
    let (code, cause, fix) = match () {
        () if !error.is_empty() && !directory.join(path).exists() => (
            Code::PluginMissing,
            "there is no such file".into(),
            "Check the path, or build the plugin.".into(),
        ),
        () if !error.is_empty() && !path.contains('/') => (
            Code::PluginMissing,
            "the loader does not seek a bare name in the current folder".into(),
            format!("Write ./{path}."),
        ),
        () if error.contains("undefined symbol") => (
            Code::PluginUndefinedSymbol,
            error.clone(),
            format!("{rebuild} Link any library of your own that it needs."),
        ),
        () if !error.is_empty() => (Code::PluginLoadFailed, error.clone(), rebuild.into()),
        () if !has_entry_point => (
            Code::PluginNoEntryPoint,
            format!("it does not export {entry_point}"),
            format!(
                "Define {entry_point} as extern \"C\". --load-pass-plugin and --load-dialect-plugin each seek their own."
            ),
        ),
        () if *api_version != API_VERSION => (
            Code::PluginLlvmMismatch,
            format!("it has version {api_version} of the plugin interface"),
            rebuild.into(),
        ),
        () => return None,
    };
    Some(Finding::new(code, Severity::Error, format!("MLIR ignored {path}: {cause}."), fix))
}
