//! Trial runs of a toolchain's own opt, which has the last word on whether a plugin loads.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;

use super::fault::{LoadFailure, Stage};
use crate::base::job::{Cancelled, Job};
use crate::base::scratch::Scratch;
use crate::llvm::toolchain::Toolchain;
use crate::llvm::toolchain::invocation::{OptRequest, Output};
use crate::llvm::toolchain::legacy::LAST_WITH_POINTS;
use crate::llvm::toolchain::process::{Ending, Finished};
use crate::model::recipe::Recipe;

const PIPELINE: &str = "default<O2>";
const MODULE: &str = include_str!("../../../assets/examples/loops.ll");
/// Up to LLVM 16, opt says this and goes on.
const IGNORED_PLUGIN: &str = "Failed to load passes from";
const IGNORED_LIBRARY: &str = "-load request ignored";

#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub toolchain: &'a Toolchain,
    pub plugins: &'a [PathBuf],
    pub is_legacy: bool,
    pub options: &'a [String],
    pub limit: Duration,
    pub job: &'a Job,
}

impl Trial<'_> {
    /// Builds the default pipeline, and runs none of it. Returns it as opt prints it.
    pub fn build(self) -> Result<Result<String, LoadFailure>> {
        if self.is_legacy {
            return self.list_legacy();
        }
        let failure = match self.print(PIPELINE, "instcombine", Stage::Building)? {
            Err(failure) if !failure.is_timeout => failure,
            other => return Ok(other),
        };
        // A pipeline without extension points calls nothing that the plugin registered.
        Ok(Err(self.print("globaldce", "globaldce", Stage::Registering)?.err().unwrap_or(failure)))
    }

    /// Optimises a small module. Returns opt's messages.
    pub fn optimise(self) -> Result<String> {
        Ok(self.opt(self.pipeline(), &[])?.messages)
    }

    /// The options that opt knows, with these plugins.
    pub fn known_options(self) -> Result<Vec<String>> {
        let mut options = self.options.to_vec();
        if !options.is_empty() {
            let messages = self.opt("verify", &[])?.messages;
            options.retain(|option| !messages.contains(&format!("Unknown command line argument '{option}'")));
        }
        Ok(options)
    }

    fn pipeline(self) -> &'static str {
        if self.is_legacy && self.toolchain.major > LAST_WITH_POINTS { "verify" } else { PIPELINE }
    }

    /// The legacy pass manager lists its passes only when it runs them. Should one of them die, that
    /// is for the recording to show.
    fn list_legacy(self) -> Result<Result<String, LoadFailure>> {
        let finished = self.opt(self.pipeline(), &["-debug-pass=Arguments"])?;
        let lists: Vec<&str> =
            finished.messages.lines().filter(|line| line.starts_with("Pass Arguments:")).collect();
        Ok(match finished.messages.contains(IGNORED_LIBRARY) {
            true => Err(LoadFailure::refusal(finished.plain_messages())),
            false if lists.is_empty() => Err(LoadFailure::of(&finished, Stage::Building)),
            false => Ok(lists.concat()),
        })
    }

    fn print(self, passes: &str, sign: &str, stage: Stage) -> Result<Result<String, LoadFailure>> {
        // opt would refuse to print a pass that has no name in pipeline text.
        let flags = ["-print-pipeline-passes", "-disable-pipeline-verification"];
        let finished = self.opt(passes, &flags[..if self.toolchain.major < 16 { 1 } else { 2 }])?;
        let failure = LoadFailure::of(&finished, stage);
        let has_loaded = !finished.messages.contains(IGNORED_PLUGIN);
        let output = finished.into_output().unwrap_or_default();
        let pipeline = output.lines().rfind(|line| has_loaded && line.contains(sign));
        Ok(pipeline.map(String::from).ok_or(failure))
    }

    fn opt(self, passes: &str, flags: &[&str]) -> Result<Finished> {
        let scratch = Scratch::new()?;
        let input = scratch.file("trial.ll");
        fs::write(&input, MODULE)?;
        let mut recipe = Recipe { mllvm: self.options.into(), ..Recipe::default() };
        *recipe.plugins_mut(self.is_legacy) = self.plugins.into();
        let request = OptRequest { input: &input, target: None, passes, output: Output::Nothing };
        let command = self.toolchain.opt(&recipe, request, None)?.args(flags.iter().copied());
        let finished = command.env("LLVM_DISABLE_SYMBOLIZATION", "1").run(self.limit, self.job)?;
        if finished.ending == Ending::Cancelled { Err(Cancelled.into()) } else { Ok(finished) }
    }
}
