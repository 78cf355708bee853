//! `passlens fill`

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::output::{Terminal, Verdict, with_progress};
use crate::base::text::count;
use crate::project::{self, Runs};

#[derive(clap::Args)]
pub struct Args {
    /// A trace, or a folder of traces
    runs: PathBuf,
    /// Only the traces with code from this file. The end of its path is enough
    file: Option<String>,
    /// Run the commands of traces from elsewhere, which can run any code with your rights
    #[arg(long)]
    trust: bool,
}

pub fn run(Args { runs, file, trust }: Args, out: &mut Terminal) -> Result<Verdict> {
    let (made, not_covered) = with_progress(|job| {
        if runs.is_dir() {
            let answers = Runs::Folder(runs.clone()).fill(file.as_deref(), None, trust, job)?;
            return Ok((answers.all.len(), answers.not_covered));
        }
        Ok((usize::from(project::fill_file(&runs, trust, job)?), Vec::new()))
    })?;
    ensure!(made > 0 || not_covered.is_empty(), "{}", not_covered.join("\n"));
    out.line(&format!("Made the steps of {}.", count(made, "light trace")))?;
    out.not_covered(&not_covered)?;
    Ok(if not_covered.is_empty() { Verdict::Fine } else { Verdict::Faulty })
}
