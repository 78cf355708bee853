//! What a file that the user names is for. Contents decide where they can, as names often mislead.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::base::{limits, text};
use crate::elf::script;
use crate::model::file::Form;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// IR as text.
    Ir,
    Bitcode,
    /// C or C++.
    Source,
    Rust,
    /// As text or bytecode.
    Mlir,
    /// A native object, an executable, an archive or a linker script.
    Object,
    /// A shared library: a pass plugin, or just another object to `passlens elf`.
    Plugin,
    Trace,
    /// What a compiler wrote under `-print-after-all` or its like.
    Log,
}

const BITCODE_MAGICS: [&[u8]; 2] = [b"BC\xC0\xDE", b"\xDE\xC0\x17\x0B"];
const OBJECT_MAGICS: [&[u8]; 5] = [b"\x7fELF", b"!<arch>\n", b"!<thin>\n", b"\0asm", b"\xCF\xFA\xED\xFE"];
pub const SOURCE_EXTENSIONS: [&str; 8] = ["c", "i", "cc", "cp", "cpp", "cxx", "c++", "ii"];
const OBJECT_EXTENSIONS: [&str; 4] = ["o", "obj", "a", "rlib"];
/// A log may start with other output of the build.
const LOG_SEARCH_BYTES: u64 = 256 << 10;
const ELF_SHARED_OBJECT: u16 = 3;

impl FileKind {
    pub fn of(path: &Path) -> Result<Self> {
        Self::classify(path).with_context(|| format!("cannot read {}", path.display()))
    }

    fn classify(path: &Path) -> Result<Self> {
        ensure!(path.to_str().is_some(), "its name is not UTF-8; rename it");
        let metadata = path.metadata()?;
        ensure!(!metadata.is_dir(), "it is a folder");
        ensure!(metadata.is_file(), "it is not a regular file, and LLVM's tools read it more than once");
        let mut start = Vec::new();
        File::open(path)?.take(256).read_to_end(&mut start)?;
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        let starts_with = |magics: &[&[u8]]| magics.iter().any(|magic| start.starts_with(magic));
        let kind = if is_bitcode(&start) {
            Self::Bitcode
        } else if starts_with(&OBJECT_MAGICS) {
            if is_shared_library(&start) || extension == "dylib" { Self::Plugin } else { Self::Object }
        } else if starts_with(&[b"\xFF\xFE", b"\xFE\xFF"]) {
            bail!("it is UTF-16 text, which LLVM does not read; save it as UTF-8")
        } else if start.starts_with(b"ML\xEFR") || extension == "mlir" && !has_dump(path)? {
            Self::Mlir
        } else if SOURCE_EXTENSIONS.contains(&extension.as_str()) {
            Self::Source
        } else if extension == "rs" {
            Self::Rust
        } else if Form::of_contents(&start).is_some() {
            Self::Trace
        } else if extension == "so" {
            Self::Plugin
        } else if OBJECT_EXTENSIONS.contains(&extension.as_str()) && !looks_like_ir(&start)
            || extension != "ll" && script::may_start(&start) && is_linker_script(path)?
        {
            Self::Object
        } else if extension == "log" || (extension != "ll" && has_dump(path)?) {
            Self::Log
        } else if extension != "ll" && looks_like_mlir(&start) {
            Self::Mlir
        } else {
            Self::Ir
        };
        match kind {
            Self::Ir | Self::Bitcode | Self::Source | Self::Rust | Self::Mlir => {
                limits::MODULE.check(metadata.len())?
            }
            Self::Object | Self::Plugin => limits::OBJECT.check(metadata.len())?,
            // A trace is checked as it is opened, and a log of any size streams.
            Self::Trace | Self::Log => {}
        }
        Ok(kind)
    }
}

pub fn is_bitcode(start: &[u8]) -> bool {
    BITCODE_MAGICS.iter().any(|magic| start.starts_with(magic))
}

fn is_linker_script(path: &Path) -> Result<bool> {
    let mut start = Vec::new();
    File::open(path)?.take(LOG_SEARCH_BYTES).read_to_end(&mut start)?;
    Ok(script::inputs(&start).is_some())
}

fn has_dump(path: &Path) -> Result<bool> {
    let mut start = Vec::new();
    File::open(path)?.take(LOG_SEARCH_BYTES).read_to_end(&mut start)?;
    Ok(crate::import::is_log(&start))
}

fn is_shared_library(start: &[u8]) -> bool {
    let file_type = start.get(16..18).and_then(|bytes| bytes.try_into().ok());
    start.starts_with(b"\x7fELF") && file_type.map(u16::from_ne_bytes) == Some(ELF_SHARED_OBJECT)
}

/// `clang -S -emit-llvm -o x.o` writes text under an object's name.
fn looks_like_ir(start: &[u8]) -> bool {
    let text = text::without_bom(start).trim_ascii_start();
    [&b";"[..], b"source_filename", b"target ", b"define ", b"declare "]
        .iter()
        .any(|word| text.starts_with(word))
}

fn looks_like_mlir(start: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text::without_bom(start));
    text.lines().find(|line| !line.trim().is_empty()).is_some_and(crate::ir::mlir::may_start_file)
}
