//! The probe, a C++ pass plugin that reports what its host does, and the reader of its streams.
//! `cpp/support/Stream.h` states the protocol.

pub mod event;
pub mod mlir;
mod ring;
mod source;
mod wire;

use anyhow::{Result, ensure};

use super::preload;
use crate::base::scratch::{Scratch, cannot_write};
use crate::llvm::toolchain::invocation::{Invocation, loadable};
use crate::llvm::toolchain::process::Finished;
use crate::model::recipe::Recipe;
use crate::model::trace::link::LinkInput;
use event::Event;
use ring::Ring;
#[cfg(test)]
pub use ring::decode;
pub use source::{GATE, INSPECTOR, MLIR, Needs, TRIALS, WATCH};

/// Something that the probe could not record.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Loss {
    pub missing: String,
    pub cause: String,
}

const PREFIX: &str = "PASSLENS_PROBE_";

/// What `cpp/support/Settings.h` reads, as names and values.
#[derive(Default)]
pub struct Settings(pub Vec<(String, String)>);

impl Settings {
    pub fn with(mut self, name: &str, is_on: bool) -> Self {
        self.0.extend(is_on.then(|| (format!("{PREFIX}{name}"), "1".into())));
        self
    }

    pub fn with_value(mut self, name: &str, value: &str) -> Self {
        self.0.push((format!("{PREFIX}{name}"), value.into()));
        self
    }

    pub fn with_list(mut self, name: &str, items: &[String]) -> Self {
        self.0.extend(
            items.iter().enumerate().map(|(index, item)| (format!("{PREFIX}{name}_{index}"), item.clone())),
        );
        self
    }

    /// For a probe that is loaded as `link-probe.so`.
    pub fn for_linker(self) -> Self {
        let renamed =
            |(name, value): (String, String)| (name.replacen("PASSLENS_", "PASSLENS_LINK_", 1), value);
        Self(self.0.into_iter().map(renamed).collect())
    }
}

/// The streams of one command: one for each pipeline that it, or a child of it, runs.
pub struct Streams {
    folder: Scratch,
    /// In the order in which they were found. A stream that has ended is `None`.
    rings: Vec<Option<Ring>>,
}

impl Streams {
    pub fn new() -> Result<Self> {
        Ok(Self { folder: Scratch::new()?, rings: Vec::new() })
    }

    /// Tell the probe to write here, what to record, and which pipelines' shapes to report.
    pub fn settings(&self, recipe: &Recipe, shapes: &[String]) -> Settings {
        Settings::default()
            .with_value("STREAMS", &self.folder.path().to_string_lossy())
            .with_list("SHAPE", shapes)
            .with_list("ONLY", &recipe.only_functions)
            .with("CODEGEN", recipe.codegen)
            .with("DIGESTS", recipe.wants_digests)
            .with("AUDIT", recipe.audit && recipe.keeps_all_ir())
            .with("NO_IR", recipe.no_ir)
    }

    /// For a command of passlens's own, which loads the probe and the recipe's plugins.
    pub fn attach(&self, mut command: Invocation, recipe: &Recipe, shapes: &[String]) -> Invocation {
        let plugins: Vec<String> = recipe.plugins.iter().map(|plugin| loadable(plugin)).collect();
        let settings = self.settings(recipe, shapes).with_list("PLUGIN", &plugins).with("OWN_OUTPUT", true);
        command.environment.extend(settings.0);
        // A passlens that watches this one must not add its probe too.
        command.env(preload::FOLDER_VARIABLE, "")
    }

    /// Makes the probe report each object that the back end writes, in a stream of its own.
    #[cfg(test)]
    pub fn asking_for_objects(command: Invocation) -> Invocation {
        command.env("PASSLENS_PROBE_OBJECTS", "1")
    }

    /// Makes the probe report the back end's pipeline, and then end the command.
    pub fn asking_for_codegen_shape(command: Invocation) -> Invocation {
        command.env("PASSLENS_PROBE_CODEGEN_SHAPE", "1")
    }

    /// A probe that finds no room for a stream leaves its draft, and lets the command go on unwatched.
    pub fn check_none_lost(&self, finished: &Finished) -> Result<()> {
        let folder = self.folder.path();
        let mut names = folder.read_dir()?.flatten().map(|entry| entry.file_name());
        ensure!(
            !finished.ending.is_success() || !names.any(|name| name.as_encoded_bytes().ends_with(b".new")),
            "{}: it has no room for what the probe reports",
            cannot_write(folder.parent().unwrap_or(folder))
        );
        Ok(())
    }

    /// What the probe has said that it could not record. `cpp/support/Losses.h` writes the file.
    pub fn losses(&self) -> Vec<Loss> {
        let text = std::fs::read_to_string(self.folder.file("losses")).unwrap_or_default();
        let lines = text.lines().filter_map(|line| line.split_once('\t'));
        lines.map(|(missing, cause)| Loss { missing: missing.into(), cause: cause.into() }).collect()
    }

    /// The bitcode that a link with the preloaded library took.
    pub fn link_inputs(&self) -> Vec<LinkInput> {
        let text = std::fs::read_to_string(self.folder.file("link-inputs")).unwrap_or_default();
        text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
    }

    /// The bytes of the longest stream, in place of [`Self::poll`].
    #[cfg(test)]
    pub fn unread(&self) -> Vec<u8> {
        let paths = self.folder.path().read_dir().unwrap().map(|entry| entry.unwrap().path());
        let rings = paths.filter(|path| path.extension().is_some_and(|extension| extension == "ring"));
        rings.map(|path| Ring::unread(&path)).max_by_key(Vec::len).unwrap()
    }

    /// Hands each event that has arrived to `handle`, with its stream's index. Returns whether so
    /// much had arrived that the caller should not pause.
    pub fn poll(&mut self, mut handle: impl FnMut(usize, Event) -> Result<()>) -> Result<bool> {
        let entries = self.folder.path().read_dir()?;
        let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
        // Each is named PID-COUNT, and a folder lists them in any order.
        paths.sort_by_cached_key(|path| {
            let stem = path.file_stem().unwrap_or_default().to_string_lossy();
            stem.split('-').map(|number| number.parse::<u64>().ok()).collect::<Vec<_>>()
        });
        for path in paths {
            if path.extension().is_some_and(|extension| extension == "ring") {
                self.rings.push(Some(Ring::open(&path)?));
                // Both sides have it mapped now.
                std::fs::remove_file(path)?;
            }
        }
        let mut is_busy = false;
        for (index, slot) in self.rings.iter_mut().enumerate() {
            let Some(ring) = slot else { continue };
            let mut has_ended = false;
            is_busy |= ring.read(|event| {
                has_ended = matches!(event, Event::End);
                handle(index, event)
            })?;
            if has_ended {
                *slot = None;
            }
        }
        Ok(is_busy)
    }
}
