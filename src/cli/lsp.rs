//! `passlens lsp`

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::output::Verdict;
use crate::lsp;

#[derive(clap::Args)]
pub struct Args {
    /// A trace or a folder of traces to start from, with its samples [default: record each file]
    runs: Option<PathBuf>,
    /// Run the commands of any project that the editor opens, and do not ask
    #[arg(long)]
    trust: bool,
    /// Some editors add this.
    #[arg(long, hide = true)]
    stdio: bool,
}

pub fn run(Args { runs, trust, .. }: Args) -> Result<Verdict> {
    let runs = runs.map(std::path::absolute).transpose()?;
    runs.iter().try_for_each(|path| -> Result<()> {
        ensure!(path.exists(), "there is no trace or folder {}", path.display());
        Ok(())
    })?;
    Ok(if lsp::serve(runs, trust)? { Verdict::Fine } else { Verdict::Faulty })
}
