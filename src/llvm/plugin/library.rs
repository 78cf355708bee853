//! What a library's file says, read without running any of it.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use memmap2::Mmap;
use object::{Architecture, ImportFlags, Object, ObjectKind, ObjectSection, ObjectSymbol};
use serde::Serialize;

use super::symbols::{self, PassModel};
use crate::ir::demangle::short_name;

pub const ENTRY_POINT: &str = "llvmGetPassPluginInfo";
/// Only LLVM's own Support library defines these.
const SUPPORT_SYMBOLS: [&str; 3] =
    ["_ZN4llvm2cl6Option11addArgumentEv", symbols::WITH_ASSERTIONS, symbols::WITHOUT_ASSERTIONS];
/// Where distributions keep the headers of one major version: the text before and after its number.
const HEADER_FOLDERS: [(&str, &str); 3] =
    [("/usr/lib/llvm-", "/include"), ("/usr/include/llvm-", "/"), ("/usr/lib64/llvm", "/include")];

#[derive(Debug, Default, Serialize)]
pub struct Library {
    pub needed: Vec<String>,
    pub symbol_versions: BTreeSet<String>,
    pub entry_point: EntryPoint,
    /// Whether it registers with the legacy pass manager, whatever else it does.
    pub registers_legacy: bool,
    /// Whether LLVM's static libraries are linked into it.
    pub holds_llvm: bool,
    /// The symbols that something else has to define.
    #[serde(skip)]
    pub imports: Vec<String>,
    /// Paths that assertions and debug information leave behind, one for each LLVM that they name.
    #[serde(skip)]
    header_folders: BTreeSet<(u32, String)>,
    #[serde(skip)]
    pub pass_model: Option<PassModel>,
    /// Whether it has an entry point for MLIR, and none for LLVM.
    #[serde(skip)]
    pub is_for_mlir: bool,
    #[serde(skip)]
    pub architecture: Option<Architecture>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum EntryPoint {
    Exported,
    /// Defined, but not exported.
    Hidden,
    /// Defined without `extern "C"`.
    Mangled,
    /// None, but the library registers with the legacy pass manager.
    Legacy,
    /// None, but the library registers with clang's front end.
    Clang,
    #[default]
    Absent,
}

impl Library {
    /// The error completes "It is no loadable library: ".
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = map(path)?;
        if cfg!(target_os = "macos") && !bytes.starts_with(b"\x7fELF") {
            return Ok(Self::default());
        }
        ensure!(!bytes.starts_with(b"!<"), "it is a static archive");
        ensure!(bytes.starts_with(b"\x7fELF"), "it is not an ELF file");
        let damage = || format!("it is truncated or corrupt, at {} bytes", bytes.len());
        let file = object::File::parse(&*bytes).with_context(damage)?;
        match file.kind() {
            ObjectKind::Dynamic => Self::of(&file).with_context(damage),
            ObjectKind::Relocatable => bail!("it is an object file that was never linked"),
            _ => bail!("it is a program"),
        }
    }

    fn of(file: &object::File<'_>) -> Result<Self> {
        let mut library =
            Self { needed: needed(file)?, architecture: Some(file.architecture()), ..Self::default() };
        for import in file.imports()? {
            if let ImportFlags::Elf { version: Some(version), .. } = import?.flags() {
                library.symbol_versions.insert(String::from_utf8_lossy(version).into());
            }
        }
        let imports = file.dynamic_symbols().filter(|symbol| symbol.is_undefined() && !symbol.is_weak());
        library.imports = names(imports).map(String::from).collect();
        let all = file.dynamic_symbols().chain(file.symbols());
        let defined: Vec<&str> = names(all.filter(|symbol| !symbol.is_undefined())).collect();
        library.holds_llvm = defined.iter().any(|name| SUPPORT_SYMBOLS.contains(name));
        library.pass_model = PassModel::among(defined.iter().copied());
        library.registers_legacy = library.has_legacy_names() || library.has_legacy_points();
        let is_mangled_entry =
            |name: &&str| name.contains(ENTRY_POINT) && short_name(name).ends_with(ENTRY_POINT);
        library.entry_point = match () {
            () if exports(file).any(|name| name == ENTRY_POINT) => EntryPoint::Exported,
            () if defined.contains(&ENTRY_POINT) => EntryPoint::Hidden,
            () if defined.iter().any(is_mangled_entry) => EntryPoint::Mangled,
            () if library.registers_legacy => EntryPoint::Legacy,
            () if library.imports_part("15PluginASTAction") => EntryPoint::Clang,
            () => EntryPoint::Absent,
        };
        library.is_for_mlir = library.entry_point == EntryPoint::Absent
            && exports(file)
                .any(|name| ["mlirGetPassPluginInfo", "mlirGetDialectPluginInfo"].contains(&name));
        let texts = [".rodata", ".debug_line_str"].into_iter().filter_map(|name| file.section_by_name(name));
        let strings =
            texts.filter_map(|section| section.data().ok()).flat_map(|data| data.split(|&b| b == 0));
        library.header_folders = strings.filter_map(header_folder).collect();
        Ok(library)
    }

    pub fn has_legacy_names(&self) -> bool {
        self.imports_part("12PassRegistry12registerPass")
    }

    pub fn has_legacy_points(&self) -> bool {
        self.imports_part("18PassManagerBuilder")
    }

    fn imports_part(&self, part: &str) -> bool {
        self.imports.iter().any(|name| name.contains(part))
    }

    /// The major version of LLVM that the file names, and where it does so.
    pub fn built_for(&self) -> Option<(u32, String)> {
        let by_library = self.needed.iter().find_map(|name| {
            let version = name.strip_prefix("libLLVM")?;
            let version = version.strip_prefix('-').or_else(|| Some(version.split_once(".so.")?.1))?;
            Some((leading_number(version)?.0, format!("it needs the library {name}")))
        });
        let by_version = self.symbol_versions.iter().find_map(|name| {
            let major = leading_number(name.strip_prefix("LLVM_")?)?.0;
            Some((major, format!("its symbols have the version {name}")))
        });
        let majors: BTreeSet<u32> = self.header_folders.iter().map(|(major, _)| *major).collect();
        let by_headers = self.header_folders.first().filter(|_| majors.len() == 1);
        by_library.or(by_version).or_else(|| {
            by_headers
                .map(|(major, folder)| (*major, format!("it was compiled with the headers in {folder}")))
        })
    }
}

/// What a program or a library offers to a plugin.
#[derive(Default)]
pub struct Provider {
    pub needed: Vec<String>,
    pub architecture: Option<Architecture>,
}

impl Provider {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = map(path)?;
        let file = object::File::parse(&*bytes)?;
        Ok(Self { needed: needed(&file)?, architecture: Some(file.architecture()) })
    }

    pub fn exports(path: &Path) -> Result<HashSet<String>> {
        let bytes = map(path)?;
        Ok(exports(&object::File::parse(&*bytes)?).map(String::from).collect())
    }
}

fn map(path: &Path) -> Result<Mmap> {
    let metadata = path.metadata()?;
    ensure!(!metadata.is_dir(), "it is a folder");
    ensure!(metadata.is_file(), "it is not a regular file");
    // SAFETY: the map lives only while the file is parsed, and linkers replace files whole.
    Ok(unsafe { Mmap::map(&File::open(path)?) }?)
}

fn needed(file: &object::File<'_>) -> Result<Vec<String>> {
    file.import_libraries()?.map(|library| Ok(String::from_utf8_lossy(library?.name()).into())).collect()
}

fn exports<'data>(file: &object::File<'data>) -> impl Iterator<Item = &'data str> {
    names(file.dynamic_symbols().filter(|symbol| !symbol.is_undefined()))
}

fn names<'data>(symbols: impl Iterator<Item = impl ObjectSymbol<'data>>) -> impl Iterator<Item = &'data str> {
    symbols.filter_map(|symbol| symbol.name().ok()).filter(|name| !name.is_empty())
}

fn header_folder(text: &[u8]) -> Option<(u32, String)> {
    HEADER_FOLDERS.into_iter().find_map(|(before, after)| {
        let (major, rest) = leading_number(str::from_utf8(text.strip_prefix(before.as_bytes())?).ok()?)?;
        // A path that the plugin merely uses, such as that of clang's own headers, goes on otherwise.
        let header = rest.strip_prefix(after)?.trim_start_matches('/');
        header.starts_with("llvm/").then(|| (major, format!("{before}{major}{after}")))
    })
}

fn leading_number(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    Some((digits.parse().ok()?, rest))
}
