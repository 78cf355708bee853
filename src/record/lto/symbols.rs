//! A linker's part in LTO: which definition of each symbol prevails, and which stay visible.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::{Result, bail};

use crate::base::text::closest;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Strength {
    Undefined,
    Weak,
    Common,
    /// Strong, but any copy will do.
    Comdat,
    Strong,
}

/// A bitcode file's symbols, in its own order.
pub struct SymbolTable {
    /// The input that it was made from.
    pub name: String,
    pub path: PathBuf,
    symbols: Vec<(String, Strength)>,
}

impl SymbolTable {
    /// `listing` is what `llvm-lto2 dump-symtab` prints: a line of flags for each symbol, and
    /// indented lines with more about it.
    pub fn parse(name: String, path: PathBuf, listing: &str) -> Self {
        let mut symbols: Vec<(String, Strength)> = Vec::new();
        for line in listing.lines() {
            let is_flags = |flags: &str| {
                flags.len() >= 8 && flags.bytes().all(|flag| flag == b'-' || flag.is_ascii_uppercase())
            };
            if let Some((flags, symbol)) = line.split_once(' ').filter(|(flags, _)| is_flags(flags)) {
                let strength = match flags.as_bytes() {
                    [_, b'U', ..] => Strength::Undefined,
                    [_, _, b'C', ..] => Strength::Common,
                    [_, _, _, b'W', ..] => Strength::Weak,
                    _ => Strength::Strong,
                };
                symbols.push((symbol.into(), strength));
            } else if let Some((_, strength @ Strength::Strong)) = symbols.last_mut()
                && line
                    .trim_start()
                    .strip_prefix("comdat ")
                    .is_some_and(|comdat| !comdat.starts_with("nodeduplicate"))
            {
                *strength = Strength::Comdat;
            }
        }
        Self { name, path, symbols }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.symbols.iter().map(|(name, _)| name.as_str())
    }
}

pub struct Resolution {
    /// llvm-lto2's `-r` options.
    pub options: Vec<String>,
    pub exports: Vec<String>,
}

/// The strongest definition prevails, and of equals the first. With no `wanted`, all are exported.
pub fn resolve(tables: &[&SymbolTable], wanted: &[String]) -> Result<Resolution> {
    let mut winners: HashMap<&str, (Strength, (usize, usize))> = HashMap::new();
    let mut defined = Vec::new();
    for (file, table) in tables.iter().enumerate() {
        for (index, (name, strength)) in table.symbols.iter().enumerate() {
            match winners.get(name.as_str()) {
                _ if *strength == Strength::Undefined => continue,
                Some((Strength::Strong, (first, _))) if *strength == Strength::Strong => {
                    bail!(
                        "{name} is defined in both {} and {}, so they cannot be linked",
                        tables[*first].name,
                        table.name
                    )
                }
                Some((best, _)) if best >= strength => continue,
                Some(_) => {}
                None => defined.push(name.clone()),
            }
            winners.insert(name, (*strength, (file, index)));
        }
    }
    if let Some(missing) = wanted.iter().find(|name| !winners.contains_key(name.as_str())) {
        let guess = closest(missing, winners.keys().copied()).map(|near| format!("; did you mean '{near}'?"));
        bail!(
            "--export {missing}: no input defines such a symbol that is not local{}",
            guess.unwrap_or_default()
        );
    }

    let exports = if wanted.is_empty() { defined } else { wanted.to_vec() };
    let exported: HashSet<&String> = exports.iter().collect();
    let mut options = Vec::new();
    for (file, table) in tables.iter().enumerate() {
        for (index, (name, _)) in table.symbols.iter().enumerate() {
            let prevails = winners.get(name.as_str()).is_some_and(|(_, place)| *place == (file, index));
            let flags = if !prevails {
                ""
            } else if exported.contains(name) {
                "px"
            } else {
                "p"
            };
            options.push(format!("-r={},{name},{flags}", table.path.display()));
        }
    }
    Ok(Resolution { options, exports })
}
