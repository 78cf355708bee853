//! Tells a plugin's own fault from a clash with another plugin, and from the wrong LLVM.

use std::path::PathBuf;

use anyhow::Result;

use super::check::Verdict;
use super::fault::{Fault, LoadFailure, Mismatch, Stage};
use super::load_check::LoadCheck;
use super::opt_interface::OptInterface;
use super::symbols::{Cause, readable};
use crate::base::text::count;

const SYMBOLS_SHOWN: usize = 3;

impl LoadCheck<'_> {
    /// The verdict, with the blame for a fault put where it belongs.
    pub fn judge(self) -> Result<Verdict> {
        let fault = match self.examine()? {
            Err(Fault::Mismatch(mismatch)) => {
                return Ok(Err(Fault::Mismatch(Mismatch { suits: self.suitable(false)?, ..mismatch })));
            }
            Err(Fault::Legacy(found)) => {
                return Ok(Err(Fault::Legacy(Mismatch { suits: self.suitable(false)?, ..found })));
            }
            Err(Fault::Died(failure)) if failure.is_timeout => return Ok(Err(Fault::Died(failure))),
            Err(fault @ (Fault::Undefined(_) | Fault::DuplicateOption { .. } | Fault::Died(_))) => fault,
            Ok(loadable) if !loadable.unbound.is_empty() => {
                let mismatch =
                    self.as_mismatch(&Fault::Undefined(self.explained(loadable.unbound.clone())))?;
                return Ok(mismatch.map(Fault::Mismatch).map_or(Ok(loadable), Err));
            }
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
            Fault::Died(failure @ LoadFailure { ending: Some(ending), .. }) => {
                // A callback that is never called cannot crash, so that alone would prove nothing.
                let suits = self.suitable(failure.stage == Stage::Building)?;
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
            let host = OptInterface::new(toolchain);
            let check = LoadCheck { earlier: &[], host: &host, ..self };
            if check.mismatch_in_file().is_some()
                || !host.lacks(self.library).is_empty()
                || check.examine()?.is_err()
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
}
