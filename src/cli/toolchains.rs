//! `passlens toolchains`

use anyhow::Result;
use serde_json::json;

use super::output::{Terminal, Verdict};
use crate::llvm::toolchain::{self, Toolchain};

#[derive(clap::Args)]
pub struct Args {
    /// Print only JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    let found = toolchain::try_discover()?;
    let default = found.iter().find(|toolchain| toolchain.has_headers());
    if args.json {
        let describe = |toolchain: &Toolchain| {
            json!({
                "version": toolchain.version,
                "major": toolchain.major,
                "prefix": toolchain.prefix.to_string_lossy(),
                "default": Some(toolchain) == default,
                "tested": !toolchain.is_newer_than_tested(),
                "lacks": toolchain.lacks(),
            })
        };
        out.json(&json!({"toolchains": found.iter().map(describe).collect::<Vec<_>>()}))?;
        return Ok(Verdict::Fine);
    }
    if found.is_empty() {
        out.paragraph(&format!("No LLVM was found. {}", toolchain::install_advice()))?;
    }
    for toolchain in &found {
        let mark = if Some(toolchain) == default { "  (default)" } else { "" };
        out.line(&format!("{:<12}  {}{mark}", toolchain.name(), toolchain.prefix.display()))?;
        if toolchain.is_newer_than_tested() {
            out.line("  newer than passlens was tested with: the probe has to pass a self-test there")?;
        }
        for lack in toolchain.lacks() {
            let weight = if lack.essential { ", so it cannot be recorded" } else { "" };
            out.line(&format!("  no {}{weight}: install {}", lack.what, lack.package))?;
        }
    }
    Ok(Verdict::Fine)
}
