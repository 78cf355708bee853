//! A trace is data. What in it could run code needs consent, unless this user recorded it here.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;

use crate::toolchain::build::cache_folder;
use crate::trace::{Linkage, Trace};

/// The libraries that a replay would load, autoloaded ones too.
pub fn libraries(trace: &Trace) -> Vec<PathBuf> {
    let loaded = trace.plugins.iter().filter(|plugin| plugin.loaded && plugin.linkage != Linkage::Static);
    loaded.map(|plugin| trace.directory.join(&plugin.path).components().collect()).collect()
}

/// The plugins and options that a replay would use.
pub fn risks(trace: &Trace) -> Vec<String> {
    let libraries = libraries(trace).into_iter().map(|library| library.display().to_string());
    libraries.chain(trace.recipe.mllvm.iter().cloned()).collect()
}

/// Notes that the user has just run these plugins and options.
pub fn remember(trace: &Trace) {
    // A cache that cannot be written only means that a replay asks for consent.
    if let Ok((path, contents)) = receipt(trace)
        && !risks(trace).is_empty()
    {
        let _ = path.parent().map(fs::create_dir_all).map(|_| fs::write(&path, contents));
    }
}

pub fn is_trusted(trace: &Trace) -> bool {
    // The name is only a hash, so the contents have to match.
    risks(trace).is_empty()
        || receipt(trace).is_ok_and(|(path, contents)| fs::read(path).is_ok_and(|kept| kept == contents))
}

fn receipt(trace: &Trace) -> Result<(PathBuf, Vec<u8>)> {
    let contents = serde_json::to_vec(&risks(trace))?;
    Ok((cache_folder()?.join(format!("recorded/{:016x}", xxhash_rust::xxh3::xxh3_64(&contents))), contents))
}
