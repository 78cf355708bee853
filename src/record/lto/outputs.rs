//! Finds the objects that a driver wrote, and tells which task wrote each.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

/// By task: 0 is the combined module, and the thin modules follow from 1 in their order.
pub fn objects(output: &Path, thin: &[&Path]) -> Result<BTreeMap<usize, PathBuf>> {
    let name_of = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let prefix = name_of(output);
    let thin: Vec<String> = thin.iter().map(|path| name_of(path)).collect();
    let mut found = BTreeMap::new();
    for entry in output.parent().unwrap_or(output).read_dir()? {
        let path = entry?.path();
        if let Some(task) = task_of(&name_of(&path), &prefix, &thin)
            .filter(|_| path.metadata().is_ok_and(|file| file.len() > 0))
        {
            found.insert(task, path);
        }
    }
    Ok(found)
}

/// | Driver | Combined | Thin |
/// |---|---|---|
/// | llvm-lto2 | `OUT.0` | `OUT.1` |
/// | llvm-lto | `OUT.lto.o`, as it is told | `a.bc.thinlto.o` |
/// | lld | `OUT.lto.o` | `OUT.lto.a.o`; up to 16 `OUT1.lto.o` |
/// | LLVMgold | `OUT.lto.o` | `OUT.lto.o1` |
fn task_of(name: &str, prefix: &str, thin: &[String]) -> Option<usize> {
    let thin_task =
        |is_it: &dyn Fn(&str) -> bool| thin.iter().position(|module| is_it(module)).map(|index| index + 1);
    if let Some(module) = name.strip_suffix(".thinlto.o") {
        return thin_task(&|name| name == module);
    }
    let rest = name.strip_prefix(prefix)?;
    if let Some(stem) = rest.strip_prefix(".lto.").and_then(|rest| rest.strip_suffix(".o")) {
        return thin_task(&|name| name.strip_suffix(".bc") == Some(stem)).or_else(|| stem.parse().ok());
    }
    match rest.split_once(".lto.o") {
        Some(("", "")) => Some(0),
        Some((number, "") | ("", number)) => number.parse().ok(),
        _ => rest.strip_prefix('.')?.parse().ok(),
    }
}
