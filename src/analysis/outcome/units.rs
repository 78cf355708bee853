//! Names the files of two builds so that the builds agree, though they lie in different folders.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::analysis::functions::{Build, Function, Module};

/// For each side, the files that need more than their base name.
#[derive(Default)]
pub struct Units([HashMap<PathBuf, String>; 2]);

impl Units {
    pub fn new(builds: [&Build; 2]) -> Self {
        let alike = builds.map(|build| {
            let modules = build.functions.iter().map(|function| &function.first().module);
            modules.map(|module| (module.unit(), &*module.path)).unique().into_group_map()
        });
        let below_shared = |paths: &[&Path]| -> Vec<String> {
            let shared =
                paths[0].ancestors().skip(1).find(|folder| paths.iter().all(|it| it.starts_with(folder)));
            let below = |path: &Path| {
                path.strip_prefix(shared.unwrap_or(Path::new(""))).unwrap_or(path).display().to_string()
            };
            paths.iter().map(|path| below(path)).collect()
        };
        let mut units = Self::default();
        for side in [0, 1] {
            for (name, paths) in &alike[side] {
                let others = alike[1 - side].get(name).map(|others| below_shared(others)).unwrap_or_default();
                for (path, own) in paths.iter().zip(below_shared(paths)) {
                    // A side with fewer such files has less of their paths.
                    let longer =
                        others.iter().filter(|other| other.len() > own.len() && path.ends_with(other));
                    let unit = longer.max_by_key(|other| other.len()).cloned().unwrap_or(own);
                    units.0[side].extend((unit != *name).then(|| (path.to_path_buf(), unit)));
                }
            }
        }
        units
    }

    /// `lvm.c`, or `net/util.c` if another folder has a `util.c` too.
    pub fn of_module<'a>(&'a self, side: usize, module: &'a Module) -> &'a str {
        self.0[side].get(&module.path).map_or(module.unit(), String::as_str)
    }

    pub fn of<'a>(&'a self, side: usize, function: &'a Function) -> &'a str {
        self.of_module(side, &function.first().module)
    }
}
