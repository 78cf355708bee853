//! The modules that are measured.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::measure::{llvm, output};

pub struct Case {
    pub name: &'static str,
    /// Absolute, or in the folder of `./dev sources`.
    source: &'static str,
    flags: &'static [&'static str],
    /// For `--only-function`.
    pub function: &'static str,
    /// The case of which this is [`COPIES`] copies.
    pub multiple_of: Option<&'static str>,
    /// The best of this many runs counts.
    pub runs: usize,
    /// Whether the window's frames are timed on it.
    pub is_viewed: bool,
}

const COPIES: usize = 10;

const LUA: Case = Case {
    name: "lua",
    source: "lua/lparser.c",
    flags: &[],
    function: "statement",
    multiple_of: None,
    runs: 9,
    is_viewed: false,
};

const TEMPLATES: Case = Case {
    name: "templates",
    source: concat!(env!("CARGO_MANIFEST_DIR"), "/benches/record/templates.cpp"),
    flags: &["-std=c++17"],
    function: "tokenise",
    runs: 5,
    ..LUA
};

pub const CASES: [Case; 5] = [
    LUA,
    Case { name: "lua-g", flags: &["-g"], ..LUA },
    TEMPLATES,
    Case { name: "templates-10", multiple_of: Some(TEMPLATES.name), runs: 2, ..TEMPLATES },
    Case {
        name: "sqlite",
        source: "sqlite3.c",
        function: "sqlite3RunParser",
        runs: 3,
        is_viewed: true,
        ..LUA
    },
];

pub const SQLITE_WITH_DEBUG_INFO: Case =
    Case { name: "sqlite-lines", source: "sqlite3.c", flags: &["-g"], ..LUA };

/// The folder of `./dev sources`.
pub fn sources() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("sources")
}

impl Case {
    /// Makes the bitcode that clang would hand to its optimiser.
    pub fn compile(&self, folder: &Path) -> Result<PathBuf> {
        let source = sources().join(self.source);
        let module = folder.join(format!("{}.bc", self.name));
        let flags = ["-O2", "-Xclang", "-disable-llvm-passes", "-emit-llvm", "-c", "-w"];
        output(llvm("clang").args(flags).args(self.flags).arg(source).arg("-o").arg(&module))?;
        if self.multiple_of.is_some() {
            multiply(&module, folder)?;
        }
        Ok(module)
    }
}

/// Links copies of the module into it. Each has its own names for what it defines, so none is merged.
fn multiply(module: &Path, folder: &Path) -> Result<()> {
    let text = output(llvm("llvm-dis").arg(module).args(["-o", "-"]))?;
    let symbols = output(llvm("llvm-nm").args(["--defined-only", "--just-symbol-name"]).arg(module))?;
    let comdats = text.lines().filter_map(|line| Some(line.strip_prefix('$')?.split_once(' ')?.0));
    let defined: HashSet<&str> = symbols.lines().chain(comdats).collect();
    let mut link = llvm("llvm-link");
    for copy in 0..COPIES {
        let rename = |piece: &str| {
            let name = piece.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
            if copy > 0 && defined.contains(name) { format!("copy{copy}{piece}") } else { piece.into() }
        };
        let path = folder.join(format!("copy{copy}.ll"));
        fs::write(&path, text.split_inclusive(['@', '$']).map(rename).collect::<String>())?;
        link.arg(path);
    }
    output(link.arg("-o").arg(module)).map(drop)
}
