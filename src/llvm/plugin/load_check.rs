//! What happens to one library in one toolchain.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::check::{Checker, Loadable, Verdict};
use super::child::{self, Answer, Identity, Request};
use super::fault::{Fault, LoadFailure, Mismatch, Stage, undefined_symbol};
use super::library::Library;
use super::opt_interface::OptInterface;
use super::symbols::Cause;
use super::trial::Trial;
use crate::base::job::Cancelled;
use crate::llvm::toolchain::invocation::loadable;
use crate::llvm::toolchain::legacy::{LAST_BY_NAME, LAST_WITH_POINTS};
use crate::llvm::toolchain::process::Ending;

#[derive(Clone, Copy)]
pub struct LoadCheck<'a> {
    pub checker: &'a Checker<'a>,
    pub library: &'a Library,
    pub path: &'a Path,
    pub earlier: &'a [PathBuf],
    pub host: &'a OptInterface<'a>,
}

impl LoadCheck<'_> {
    /// What happens in this toolchain, whatever others would do.
    pub fn examine(self) -> Result<Verdict> {
        if let (Some(own), Some(hosts)) = (self.library.architecture, self.host.opt.architecture)
            && own != hosts
        {
            return Ok(Err(Fault::NotLibrary(format!("it is for {own:?}, and opt is for {hosts:?}"))));
        }
        if let Some(found) = self.outlived() {
            return Ok(Err(Fault::Legacy(found)));
        }
        if let Some(mismatch) = self.mismatch_in_file() {
            return Ok(Err(Fault::Mismatch(mismatch)));
        }
        let opened = match self.open()? {
            Err(Fault::Died(failure)) if !failure.is_timeout => Err(failure),
            Err(fault) => return Ok(Err(fault)),
            Ok(loadable) => Ok(loadable),
        };
        let plugins = [self.earlier, &[self.path.into()]].concat();
        let mut trial = self.checker.trial(&plugins, self.host.toolchain);
        let mut built = trial.build()?;
        let options;
        if opened.is_ok() && built.as_ref().is_err_and(|failure| !failure.is_timeout) {
            // A plugin may insist on its options.
            options = self.checker.known_options(&plugins, self.host.toolchain)?;
            if !options.is_empty() {
                trial.options = &options;
                built = trial.build()?;
            }
        }
        Ok(match (opened, built) {
            (Ok(loadable), Err(failure)) if failure.wants_option() => Ok(loadable),
            (Ok(loadable), Err(failure)) => Err(self.fault_of(failure, loadable.unbound)),
            (Err(failure), Err(_)) => Err(self.fault_of(failure, self.host.lacks(self.library))),
            // opt has symbols and library folders that the child has not.
            (Err(_), Ok(_)) => Ok(Loadable::default()),
            (Ok(loadable), Ok(_)) => self.weigh_unbound(loadable, trial)?,
        })
    }

    /// Why a legacy plugin is too old for this toolchain, if it is.
    fn outlived(self) -> Option<Mismatch> {
        let (last, used) = match self.library.has_legacy_points() {
            true => (LAST_WITH_POINTS, "PassManagerBuilder"),
            false => (LAST_BY_NAME, "RegisterPass"),
        };
        (self.checker.is_legacy && self.library.registers_legacy && self.host.toolchain.major > last).then(
            || {
                let (built_for, sign) = self.library.built_for().unzip();
                let evidence = [format!("it registers through {used}, which opt heeds up to LLVM {last}")];
                Mismatch {
                    built_for,
                    evidence: evidence.into_iter().chain(sign).collect(),
                    suits: Vec::new(),
                }
            },
        )
    }

    pub fn mismatch_in_file(self) -> Option<Mismatch> {
        if let Some((major, place)) = self.library.built_for() {
            let mismatch = Mismatch { built_for: Some(major), evidence: vec![place], ..Mismatch::default() };
            return (major != self.host.toolchain.major).then_some(mismatch);
        }
        (self.library.pass_model? != self.host.pass_model()?).then(|| {
            let name = self.host.toolchain.name();
            let evidence =
                format!("its llvm::detail::PassModel has other template parameters than that of {name}");
            Mismatch { evidence: vec![evidence], ..Mismatch::default() }
        })
    }

    fn open(self) -> Result<Verdict> {
        if self.host.libraries.is_empty() {
            return Ok(Ok(Loadable::default()));
        }
        let llvm = self.host.libraries.iter().map(|path| path.to_string_lossy().into_owned());
        let request = Request {
            first: llvm.chain(self.earlier.iter().map(|path| loadable(path))).collect(),
            library: loadable(self.path),
            imports: self.library.imports.clone(),
        };
        Ok(match child::open(&request, self.checker.limit(), self.checker.job)? {
            (_, finished) if finished.ending == Ending::Cancelled => return Err(Cancelled.into()),
            (None, finished) => Err(Fault::Died(LoadFailure::of(&finished, Stage::Opening))),
            (Some(Answer::Refused(message)), _) => Err(Fault::Died(LoadFailure::refusal(message))),
            (Some(Answer::Opened { mut unbound, .. }), _) if self.checker.is_legacy => {
                unbound.retain(|symbol| !self.host.exports().contains(symbol));
                Ok(Loadable { identity: None, unbound })
            }
            (Some(Answer::Opened { identity: None, .. }), _) => {
                Err(Fault::NoEntryPoint(self.library.entry_point))
            }
            (Some(Answer::Opened { identity: Some(identity), mut unbound }), _) => {
                unbound.retain(|symbol| !self.host.exports().contains(symbol));
                match self.mismatch_in(&identity) {
                    Some(mismatch) => Err(Fault::Mismatch(mismatch)),
                    None => Ok(Loadable { identity: Some(identity), unbound }),
                }
            }
        })
    }

    fn mismatch_in(self, Identity { api_version, version, .. }: &Identity) -> Option<Mismatch> {
        let own = self.host.toolchain;
        let mut mismatch = Mismatch::default();
        if let Some(wanted) = self.host.api_version().filter(|wanted| wanted != api_version) {
            let name = own.name();
            mismatch
                .evidence
                .push(format!("its plugin API version is {api_version}, and {name} wants {wanted}"));
        }
        // Many plugins give LLVM_VERSION_STRING as their own version.
        if version.matches('.').count() == 2
            && self.library.built_for().is_none()
            && let Some(other) = self.checker.installed.iter().find(|other| other.version == *version)
            && other.major != own.major
        {
            mismatch.built_for = Some(other.major);
            mismatch
                .evidence
                .push(format!("it gives {version}, the version of an installed LLVM, as its own"));
        }
        (!mismatch.evidence.is_empty()).then_some(mismatch)
    }

    /// It loads, but the first call of a function that nothing defines will end the process.
    fn weigh_unbound(self, mut loadable: Loadable, trial: Trial<'_>) -> Result<Verdict> {
        // The half of a plugin that is for clang's front end never runs in opt.
        loadable.unbound.retain(|symbol| Cause::of(symbol, self.host.exports()) != Cause::Clang);
        let symbols = self.explained(loadable.unbound.clone());
        let Some(&(cause, _)) = symbols.first() else { return Ok(Ok(loadable)) };
        // With these, the symbols that do bind would disagree on the layout of their types.
        let is_unsound = matches!(cause, Cause::Libcxx | Cause::OtherStrings | Cause::OtherSignature);
        let is_fatal = is_unsound || undefined_symbol(&trial.optimise()?).is_some();
        Ok(if is_fatal { Err(Fault::Undefined(symbols)) } else { Ok(loadable) })
    }

    fn fault_of(self, failure: LoadFailure, mut missing: Vec<String>) -> Fault {
        if let Some(option) = failure.duplicate_option() {
            return Fault::DuplicateOption {
                option: option.into(),
                holds_llvm: self.library.holds_llvm,
                failure,
            };
        }
        if failure.messages.contains("entry point not found") {
            return Fault::NoEntryPoint(self.library.entry_point);
        }
        if let Some(line) = failure.messages.lines().find(|line| line.contains("Wrong API version")) {
            return Fault::Mismatch(Mismatch { evidence: vec![line.into()], ..Mismatch::default() });
        }
        let named = undefined_symbol(&failure.messages);
        missing.extend(named.map(String::from));
        let symbols = self.explained(missing);
        // Short of the loader's word, only a sign of another build of LLVM explains a crash.
        let explains = |(cause, _): &(Cause, String)| cause.is_setting() || *cause == Cause::OtherSignature;
        if named.is_some() || failure.ending.is_some() && !failure.is_timeout && symbols.iter().any(explains)
        {
            Fault::Undefined(symbols)
        } else {
            Fault::Died(failure)
        }
    }

    pub fn explained(self, symbols: Vec<String>) -> Vec<(Cause, String)> {
        let mut symbols: Vec<_> =
            symbols.into_iter().map(|symbol| (Cause::of(&symbol, self.host.exports()), symbol)).collect();
        symbols.sort();
        symbols.dedup();
        symbols
    }
}
