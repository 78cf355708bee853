//! Puts new bitcode into the archives that an LTO link reads.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::link_inputs::without_offset;
use super::mirror::Files;
use crate::base::job::Job;
use crate::base::place::destination;
use crate::base::scratch::Scratch;
use crate::llvm::toolchain::invocation::Invocation;
use crate::llvm::trust;
use crate::model::trace::Trace;

pub struct LinkedBitcode {
    /// Each file, with the name of a member if it is an archive.
    inputs: Vec<(PathBuf, Option<String>)>,
    archiver: Result<String, String>,
}

impl LinkedBitcode {
    /// `directory` is the link's.
    pub fn of(trace: &Trace, directory: &Path) -> Result<Self> {
        let mut inputs = Vec::new();
        for link in &trace.links {
            for name in link.read()?.inputs.iter().map(|input| without_offset(&input.name)) {
                let (file, member) = name.strip_suffix(')').and_then(|it| it.split_once('(')).unzip();
                inputs.push((destination(&directory.join(file.unwrap_or(&name))), member.map(String::from)));
            }
        }
        let archiver =
            trust::toolchain(trace).and_then(|it| it.tool("llvm-ar")).map_err(|error| format!("{error:#}"));
        Ok(Self { inputs, archiver })
    }

    /// A member is known only by its name.
    pub fn has(&self, object: &Path) -> bool {
        self.inputs
            .iter()
            .any(|(file, member)| member.as_ref().map_or(file == object, |name| object.ends_with(name)))
    }

    /// Adds the object to `files`, and each archive that has it.
    pub fn replace(&self, files: &mut Files, object: PathBuf, bitcode: Vec<u8>, job: &Job) -> Result<()> {
        let (scratch, name) = (Scratch::new()?, object.file_name().unwrap_or_default());
        for (archive, _) in
            self.inputs.iter().filter(|(_, member)| member.as_ref().is_some_and(|it| object.ends_with(it)))
        {
            let old = files.get(archive).cloned().map_or_else(|| fs::read(archive), Ok)?;
            // A thin archive only names its members.
            if !old.starts_with(&object::archive::THIN_MAGIC) {
                let (copy, member) = (scratch.file("archive"), scratch.path().join(name));
                fs::write(&copy, old).and_then(|()| fs::write(&member, &bitcode))?;
                let archiver = Invocation::new(self.archiver.clone().map_err(anyhow::Error::msg)?);
                archiver.arg("r").path(&copy).path(&member).run(Duration::MAX, job)?.into_output()?;
                files.insert(archive.clone(), fs::read(copy)?);
            }
        }
        files.insert(object, bitcode);
        Ok(())
    }
}
