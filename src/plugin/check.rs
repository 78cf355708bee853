//! Decides whether a plugin loads in a toolchain: from its file, a child that opens it, and trials of opt.

use std::cell::LazyCell;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::child::{self, Answer, Identity, Request};
use super::fault::{Death, Fault, Mismatch, Stage, undefined_symbol};
use super::host::Host;
use super::library::Library;
use super::memory::Memory;
use super::symbols::{Cause, readable};
use super::trial::Trial;
use crate::job::{Cancelled, Job};
use crate::recipe::Recipe;
use crate::text::count;
use crate::toolchain::invocation::loadable;
use crate::toolchain::process::Ending;
use crate::toolchain::{self, Toolchain};

/// How long a library may take to load, unless the recipe sets a limit.
const LOAD_SECONDS: u64 = 30;
const SYMBOLS_SHOWN: usize = 3;

pub type Verdict = Result<Loadable, Fault>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Loadable {
    /// Absent if only opt itself could load it, as when LLVM has no shared library.
    pub identity: Option<Identity>,
    /// Functions that nothing defines, and that a trial did not call.
    pub unbound: Vec<String>,
}

pub struct Checker<'a> {
    recipe: &'a Recipe,
    job: &'a Job,
    /// Whether earlier verdicts count.
    recalls: bool,
    installed: LazyCell<Vec<Toolchain>>,
}

impl<'a> Checker<'a> {
    pub fn new(recipe: &'a Recipe, recalls: bool, job: &'a Job) -> Self {
        Self { recipe, job, recalls, installed: LazyCell::new(toolchain::discover) }
    }

    /// The verdict on `path`, when the toolchain has loaded the `earlier` plugins.
    pub fn check(&self, path: &Path, earlier: &[PathBuf], toolchain: &Toolchain) -> Result<Verdict> {
        let plugins = [earlier, &[path.into()]].concat();
        let memory = Memory::of(toolchain, &plugins).ok();
        if let Some(verdict) = memory.as_ref().filter(|_| self.recalls).and_then(Memory::recall) {
            return Ok(verdict);
        }
        self.job.progress(format!("Checking {} with {}", path.display(), toolchain.name()), None);
        let verdict = match (path.metadata(), Library::read(path)) {
            (Err(error), _) if error.kind() != ErrorKind::PermissionDenied => Err(Fault::Missing),
            (_, Err(error)) => Err(Fault::NotLibrary(error.to_string())),
            (_, Ok(library)) => {
                let host = Host::new(toolchain);
                Case { checker: self, library: &library, path, earlier, host: &host }.judge()?
            }
        };
        // Without the cache it is only slower.
        let _ = memory.map(|memory| memory.keep(&verdict));
        Ok(verdict)
    }

    /// The recipe's options that opt knows when it has only these plugins.
    pub fn known_options(&self, plugins: &[PathBuf], toolchain: &Toolchain) -> Result<Vec<String>> {
        Trial { options: &self.recipe.mllvm, ..self.trial(plugins, toolchain) }.known_options()
    }

    pub fn installed(&self, prefix: &Path) -> Option<&Toolchain> {
        self.installed.iter().find(|toolchain| toolchain.prefix == prefix)
    }

    fn limit(&self) -> Duration {
        Duration::from_secs(self.recipe.timeout_seconds.unwrap_or(LOAD_SECONDS))
    }

    fn trial<'b>(&'b self, plugins: &'b [PathBuf], toolchain: &'b Toolchain) -> Trial<'b> {
        Trial { toolchain, plugins, options: &[], limit: self.limit(), job: self.job }
    }
}

/// One library in one toolchain.
#[derive(Clone, Copy)]
struct Case<'a> {
    checker: &'a Checker<'a>,
    library: &'a Library,
    path: &'a Path,
    earlier: &'a [PathBuf],
    host: &'a Host<'a>,
}

impl Case<'_> {
    /// The verdict, with the blame for a fault put where it belongs.
    fn judge(self) -> Result<Verdict> {
        let fault = match self.examine()? {
            Err(Fault::Mismatch(mismatch)) => {
                return Ok(Err(Fault::Mismatch(Mismatch { suits: self.suitable(false)?, ..mismatch })));
            }
            Err(Fault::Died(death)) if death.is_timeout => return Ok(Err(Fault::Died(death))),
            Err(fault @ (Fault::Undefined(_) | Fault::DuplicateOption { .. } | Fault::Died(_))) => fault,
            other => return Ok(other),
        };
        if !self.earlier.is_empty() && (Self { earlier: &[], ..self }).examine()?.is_ok() {
            for count in 1..=self.earlier.len() {
                if (Self { earlier: &self.earlier[..count], ..self }).examine()?.is_err() {
                    return Ok(Err(Fault::Clash {
                        other: self.earlier[count - 1].clone(),
                        fault: fault.into(),
                    }));
                }
            }
        }
        Ok(Err(self.as_mismatch(&fault)?.map_or(fault, Fault::Mismatch)))
    }

    /// Where the file names no version, a fault that another LLVM does not share shows a mismatch.
    fn as_mismatch(self, fault: &Fault) -> Result<Option<Mismatch>> {
        let name = self.host.toolchain.name();
        let (suits, mut evidence) = match fault {
            _ if self.library.built_for().is_some() => return Ok(None),
            Fault::Undefined(symbols) if matches!(symbols[0].0, Cause::OtherSignature | Cause::Llvm) => {
                let suits = self.suitable(false)?;
                if suits.is_empty() && symbols[0].0 == Cause::Llvm {
                    return Ok(None);
                }
                let some =
                    symbols.iter().take(SYMBOLS_SHOWN).map(|(_, symbol)| format!("  {}", readable(symbol)));
                let heading = format!("it needs {} that {name} lacks:", count(symbols.len(), "symbol"));
                (suits, [heading].into_iter().chain(some).collect())
            }
            Fault::Died(death @ Death { ending: Some(ending), .. }) => {
                // A callback that is never called cannot crash, so that alone would prove nothing.
                let suits = self.suitable(death.stage == Stage::Building)?;
                if suits.is_empty() {
                    return Ok(None);
                }
                (suits, vec![format!("with {name}, the process that loaded it {ending}")])
            }
            _ => return Ok(None),
        };
        evidence.extend(
            suits.first().map(|(major, _)| format!("LLVM {major} has all its symbols, and loads it")),
        );
        Ok(Some(Mismatch { built_for: None, suits, evidence }))
    }

    /// The other toolchains that load it. Those whose pipeline it adds to come first.
    fn suitable(self, must_add: bool) -> Result<Vec<(u32, PathBuf)>> {
        let mut found = Vec::new();
        for toolchain in
            self.checker.installed.iter().filter(|other| other.major != self.host.toolchain.major)
        {
            let host = Host::new(toolchain);
            let case = Case { earlier: &[], host: &host, ..self };
            if case.mismatch_in_file().is_some()
                || !host.lacks(self.library).is_empty()
                || case.examine()?.is_err()
            {
                continue;
            }
            let pipeline = |plugins| self.checker.trial(plugins, toolchain).build().map(Result::ok);
            let plugins = [self.path.into()];
            let adds = self.library.built_for().is_some() || pipeline(&plugins)? != pipeline(&[])?;
            if adds || !must_add {
                found.push((!adds, (toolchain.major, toolchain.prefix.clone())));
            }
        }
        found.sort_by_key(|(is_idle, _)| *is_idle);
        Ok(found.into_iter().map(|(_, toolchain)| toolchain).collect())
    }

    /// What happens in this toolchain, whatever others would do.
    fn examine(self) -> Result<Verdict> {
        if let (Some(own), Some(hosts)) = (self.library.architecture, self.host.opt.architecture)
            && own != hosts
        {
            return Ok(Err(Fault::NotLibrary(format!("it is for {own:?}, and opt is for {hosts:?}"))));
        }
        if let Some(mismatch) = self.mismatch_in_file() {
            return Ok(Err(Fault::Mismatch(mismatch)));
        }
        let opened = match self.open()? {
            Err(Fault::Died(death)) if !death.is_timeout => Err(death),
            Err(fault) => return Ok(Err(fault)),
            Ok(loadable) => Ok(loadable),
        };
        let plugins = [self.earlier, &[self.path.into()]].concat();
        let mut trial = self.checker.trial(&plugins, self.host.toolchain);
        let mut built = trial.build()?;
        let options;
        if opened.is_ok() && built.as_ref().is_err_and(|death| !death.is_timeout) {
            // A plugin may insist on its options.
            options = self.checker.known_options(&plugins, self.host.toolchain)?;
            if !options.is_empty() {
                trial.options = &options;
                built = trial.build()?;
            }
        }
        Ok(match (opened, built) {
            (Ok(loadable), Err(death)) if death.wants_option() => Ok(loadable),
            (Ok(loadable), Err(death)) => Err(self.fault_of(death, loadable.unbound)),
            (Err(death), Err(_)) => Err(self.fault_of(death, self.host.lacks(self.library))),
            // opt has symbols and library folders that the child has not.
            (Err(_), Ok(_)) => Ok(Loadable::default()),
            (Ok(loadable), Ok(_)) => self.weigh_unbound(loadable, trial)?,
        })
    }

    fn mismatch_in_file(self) -> Option<Mismatch> {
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
            (None, finished) => Err(Fault::Died(Death::of(&finished, Stage::Opening))),
            (Some(Answer::Refused(message)), _) => Err(Fault::Died(Death::refusal(message))),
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

    fn fault_of(self, death: Death, mut missing: Vec<String>) -> Fault {
        if let Some(option) = death.duplicate_option() {
            return Fault::DuplicateOption {
                option: option.into(),
                holds_llvm: self.library.holds_llvm,
                death,
            };
        }
        if death.messages.contains("entry point not found") {
            return Fault::NoEntryPoint(self.library.entry_point);
        }
        if let Some(line) = death.messages.lines().find(|line| line.contains("Wrong API version")) {
            return Fault::Mismatch(Mismatch { evidence: vec![line.into()], ..Mismatch::default() });
        }
        let named = undefined_symbol(&death.messages);
        missing.extend(named.map(String::from));
        let symbols = self.explained(missing);
        // Short of the loader's word, only a sign of another build of LLVM explains a crash.
        let explains = |(cause, _): &(Cause, String)| cause.is_setting() || *cause == Cause::OtherSignature;
        if named.is_some() || death.ending.is_some() && !death.is_timeout && symbols.iter().any(explains) {
            Fault::Undefined(symbols)
        } else {
            Fault::Died(death)
        }
    }

    fn explained(self, symbols: Vec<String>) -> Vec<(Cause, String)> {
        let mut symbols: Vec<_> =
            symbols.into_iter().map(|symbol| (Cause::of(&symbol, self.host.exports()), symbol)).collect();
        symbols.sort();
        symbols.dedup();
        symbols
    }
}
