//! `passlens install-desktop`

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::output::{Terminal, Verdict};
use crate::base::draft::write_atomically;
use crate::gui::APP_ID;

const ENTRY: &str = include_str!("../../assets/desktop/passlens.desktop");
const ICON: &str = include_str!("../../assets/desktop/passlens.svg");

#[derive(clap::Args)]
pub struct Args {
    /// Remove the entry and the icon instead
    #[arg(long)]
    remove: bool,
}

pub fn run(args: Args, out: &mut Terminal) -> Result<Verdict> {
    let folders = directories::BaseDirs::new().context("there is no home folder: set HOME")?;
    // A desktop's PATH seldom has cargo's folder.
    let entry = entry_for(&std::env::current_exe()?)?;
    let files = [("icons/hicolor/scalable/apps", "svg", ICON), ("applications", "desktop", &entry)];
    for (folder, extension, contents) in files {
        let folder = folders.data_dir().join(folder);
        let path = folder.join(APP_ID).with_extension(extension);
        if !args.remove {
            fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
            write_atomically(&path, |out| Ok(out.write_all(contents.as_bytes())?))?;
            out.line(&format!("Wrote {}", path.display()))?;
        } else if path.exists() {
            fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
            out.line(&format!("Removed {}", path.display()))?;
        }
    }
    Ok(Verdict::Fine)
}

fn entry_for(program: &Path) -> Result<String> {
    let path = program.to_str().filter(|path| !path.contains(char::is_control)).with_context(|| {
        format!(
            "a desktop entry cannot name {}: it is not UTF-8, or has a control character",
            program.display()
        )
    })?;
    // A backslash is escaped once for the quotes, and once more as in any value.
    let escape = |character| match character {
        '\\' => r"\\\\".into(),
        '"' | '`' | '$' => format!(r"\\{character}"),
        '%' => "%%".into(),
        _ => String::from(character),
    };
    let quoted: String = path.chars().map(escape).collect();
    Ok(ENTRY.replace("\nExec=passlens ", &format!("\nExec=\"{quoted}\" ")))
}
