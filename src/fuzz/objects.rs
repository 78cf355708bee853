//! Damaged objects, archives and build attributes, through to the table and its findings.

use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use object::{Object, ObjectSection};
use proptest::prelude::*;

use super::{config, damage};
use crate::analysis::diagnose::abi;
use crate::base::text;
use crate::elf::table::{Table, terminal};

const TRIPLES: [&str; 6] = ["armv7-none-eabihf", "riscv32", "hexagon", "msp430", "mips", "powerpc64"];

/// An object for each triple, then an archive of the first two.
static FILES: LazyLock<Vec<Vec<u8>>> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let make = |tool: &str, arguments: &[&str]| {
        let mut command = Command::new(format!("/usr/lib/llvm-22/bin/{tool}"));
        assert!(command.args(arguments).current_dir(&folder).status().unwrap().success());
        fs::read(folder.path().join(arguments[1])).unwrap()
    };
    fs::write(folder.path().join("f.ll"), "@g = global i8 1\ndefine void @f() {\n  ret void\n}\n").unwrap();
    let compile = |triple| make("llc", &["-o", triple, "-mtriple", triple, "-filetype=obj", "f.ll"]);
    let mut files = TRIPLES.map(compile).to_vec();
    files.push(make("llvm-ar", &["rc", "both.a", TRIPLES[0], TRIPLES[1]]));
    files
});

/// Where the attributes or MIPS's ABI flags are.
fn abi_section(bytes: &[u8]) -> Option<(u64, u64)> {
    let file = object::File::parse(bytes).ok()?;
    let is_it = |name: &str| name.ends_with(".attributes") || name.ends_with(".abiflags");
    file.sections().find(|section| section.name().is_ok_and(is_it))?.file_range()
}

proptest! {
    #![proptest_config(config(64))]

    #[test]
    fn damaged_objects(file in 0..=TRIPLES.len(), aim in 0..3, damage in damage::some(4)) {
        let mut bytes = FILES[file].clone();
        let whole = (0, bytes.len() as u64);
        let (start, length) = [whole, (4, 48), abi_section(&bytes).unwrap_or(whole)][aim as usize];
        let mut part = bytes[start as usize..][..length as usize].to_vec();
        damage.iter().for_each(|damage| damage.to_bytes(&mut part));
        bytes.splice(start as usize..(start + length) as usize, part);

        let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        let mut objects = Vec::new();
        for bytes in [&FILES[file], &bytes] {
            fs::write(&path, bytes).unwrap();
            objects.extend(crate::elf::read_file(&path, 0).unwrap().0);
        }
        prop_assert!(objects.len() > 1 && objects.iter().all(|it| it.header.is_some() != it.error.is_some()));
        abi::findings(&objects);
        let options = terminal::Options { width: 100, hide_equal: false, all_rows: true, highlight: Default::default() };
        let table = terminal::render(&Table::new(&objects, None), options);
        prop_assert_eq!(text::printable(&table), &*table);
    }
}
