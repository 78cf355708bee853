//! Lets the probe for MLIR into a process, or else asks that for its dumps.

use anyhow::{Context, Result};

use super::hidden::Logs;
use super::probes::llvm_of;
use super::recording::Recording;
use super::tool;
use crate::base::job::Cancelled;
use crate::llvm::plugin::is_same_file;
use crate::llvm::preload::HostProcess;
use crate::llvm::probe::MLIR;
use crate::llvm::toolchain::{self, Toolchain, build};
use crate::model::code::Code;
use crate::model::finding::{Finding, Severity};
use crate::record::mlir::Listener;

pub struct MlirHost {
    pub listener: Listener,
    /// Absent where the headers are another MLIR's.
    pub toolchain: Option<Toolchain>,
}

/// The installation that has the process's library.
fn owner_of(process: &HostProcess, all: &[Toolchain]) -> Option<Toolchain> {
    let name = process.library.file_name()?;
    let nearby = process.library.ancestors().nth(2).and_then(|prefix| toolchain::holding(prefix).ok());
    let owns = |it: &Toolchain| {
        ["lib", "lib64"]
            .iter()
            .any(|folder| is_same_file(&it.prefix.join(folder).join(name), &process.library))
    };
    nearby.into_iter().chain(all.iter().cloned()).find(owns)
}

impl Recording<'_> {
    pub(super) fn admit_mlir(&mut self, process: &mut HostProcess) -> Result<()> {
        // flang has its passes of LLVM too, so it gets MLIR's only where the user has installed MLIR.
        let flang = self.plan.compiles.first().filter(|host| *host.tool == tool::FLANG);
        if flang.is_some_and(|host| self.plan.is_light(host, &self.recipe) || self.recipe.wants_digests) {
            process.leave_alone();
            return Ok(());
        }
        let is_flang = flang.is_some();
        let nearby = owner_of(process, &[]).filter(Toolchain::has_mlir_headers);
        let all = if nearby.is_some() { Vec::new() } else { toolchain::discover() };
        let owner = nearby.or_else(|| owner_of(process, &all));
        let major = owner.as_ref().map_or_else(|| llvm_of(process).0.major, |it| it.major);
        let others = all
            .iter()
            .filter(|it| it.has_mlir_headers() && !is_flang)
            .min_by_key(|it| (major > 0).then(|| it.major.abs_diff(major)));
        let headers = owner.as_ref().filter(|it| it.has_mlir_headers()).or(others);
        let install = owner
            .as_ref()
            .or(all.first())
            .map_or("MLIR's headers".into(), |it| it.package_of("mlir headers"));
        let job = &process.while_waiting(self.job)?;
        let mut start = || {
            let headers = headers.context("MLIR's headers are not installed")?;
            let is_borrowed = owner.as_ref() != Some(headers) || headers.is_newer_than_tested();
            let probe = build::bound_to(
                &build::library_inside_build(&MLIR, headers, job)?,
                &process.library,
                headers,
                job,
            )?;
            let listener = Listener::new(&self.recipe, &process.facts.command.directory, &self.spool)?;
            let settings = listener.streams.settings(&self.recipe, &[]).with("BORROWED", is_borrowed);
            process.try_with(&probe, &settings.0).with_context(|| {
                format!("the headers of MLIR {} do not fit {}", headers.major, process.library.display())
            })?;
            anyhow::Ok(MlirHost { listener, toolchain: owner.clone() })
        };
        match start() {
            Ok(host) => self.mlir.push(host),
            Err(error) if error.is::<Cancelled>() => return Err(error),
            Err(error) if is_flang => {
                process.leave_alone();
                let message =
                    format!("The trace starts at LLVM IR, without flang's passes of MLIR: {error:#}.");
                self.findings.push((
                    None,
                    Finding::new(
                        Code::MlirNotRecorded,
                        Severity::Note,
                        message,
                        format!("Install {install}."),
                    ),
                ));
            }
            Err(error) => {
                let why = (
                    format!("{error:#}"),
                    format!(
                        "For patterns, origins and times, install the headers of this MLIR, such as {install}."
                    ),
                );
                self.logs.push(Logs::start(process, None, why, &self.recipe, job)?);
            }
        }
        Ok(())
    }
}
