//! `passlens elf`, with llc and llvm-readelf as the oracles.

use std::fs;

use serde_json::Value;

use crate::support::Sandbox;

const MODULE: &str = "
source_filename = \"m.c\"
@count = global i32 0
define i32 @twice(i32 %x) {
  %sum = add i32 %x, %x
  ret i32 %sum
}";

#[rustfmt::skip]
const TARGETS: &[&str] = &[
    "x86_64", "i686-freebsd", "aarch64_be", "armv7-linux-gnueabihf", "avr", "avr,cpu=atxmega128a1", "bpfeb",
    "hexagon", "hexagon,cpu=hexagonv67t", "lanai", "m68k", "mips", "mips64el,cpu=mips64r6,abi=n32",
    "mips64,cpu=octeon", "mipsel,cpu=mips32r2,+micromips,+nan2008", "msp430", "powerpc", "powerpc64le", "r600",
    "amdgcn-amd-amdhsa,cpu=gfx900", "amdgcn-amd-amdhsa,cpu=gfx906,+xnack,-sramecc", "amdgcn,cpu=gfx1030",
    "riscv32,abi=ilp32f,+f", "riscv64,abi=lp64d,+d,+c", "sparc", "sparcv9", "s390x", "ve",
];
#[rustfmt::skip]
const TARGETS_SINCE_19: &[&str] = &[
    "loongarch64,abi=lp64d,+d", "loongarch32", "xtensa", "riscv32,abi=ilp32e,+e", "riscv64,+ztso",
    "amdgcn-amd-amdhsa,cpu=gfx1201",
];

/// A folder with the module in `m.ll`.
fn folder() -> Sandbox {
    let folder = Sandbox::new();
    folder.write("m.ll", MODULE);
    folder
}

fn run_tool(folder: &Sandbox, llvm: &str, name: &str, arguments: &[&str]) -> String {
    folder.llvm(llvm, name, arguments).ok().stdout
}

fn compile(folder: &Sandbox, llvm: &str, target: &str, output: &str) {
    let mut parts = target.split(',');
    let triple = format!("-mtriple={}", parts.next().unwrap());
    let options: Vec<_> = parts
        .map(|part| match part.split_once('=') {
            Some(("cpu", cpu)) => format!("-mcpu={cpu}"),
            Some((_, abi)) => format!("-target-abi={abi}"),
            None => format!("-mattr={part}"),
        })
        .collect();
    let options: Vec<_> = options.iter().chain([&triple]).map(String::as_str).collect();
    run_tool(folder, llvm, "opt", &[&options[..], &["-passes=default<O2>", "m.ll", "-o", "m.bc"]].concat());
    run_tool(folder, llvm, "llc", &[&options[..], &["-filetype=obj", "m.bc", "-o", output]].concat());
}

/// The objects and findings that `passlens elf --json` reports, and its exit status.
fn report(folder: &Sandbox, arguments: &[&str]) -> (Vec<Value>, Vec<Value>, i32) {
    let output = folder.passlens(&[&["elf", "--json"], arguments].concat());
    let json = output.json();
    let list = |name: &str| json[name].as_array().unwrap().clone();
    (list("objects"), list("findings"), output.status.unwrap())
}

fn for_targets(folder: &Sandbox, llvm: &str, targets: &[&str]) -> (Vec<Value>, Vec<Value>, i32) {
    let mut arguments = vec!["m.ll", "--llvm", llvm];
    arguments.extend(targets.iter().flat_map(|target| ["--target", target]));
    report(folder, &arguments)
}

fn texts<'a>(objects: &'a [Value], field: &str) -> Vec<&'a str> {
    objects.iter().map(|object| object[field].as_str().unwrap_or_default()).collect()
}

/// The number on a line of llvm-readobj's: `Machine: EM_RISCV (0xF3)`, `Flags [ (0x2)`, `HeaderSize: 52`.
fn number(listing: &str, name: &str) -> u64 {
    let line = listing.lines().find(|line| line.trim().split([':', ' ']).next() == Some(name)).expect(name);
    let word = line.rsplit(' ').next().unwrap().trim_matches(['(', ')']);
    word.strip_prefix("0x").map_or_else(|| word.parse(), |hex| u64::from_str_radix(hex, 16)).expect(line)
}

fn assert_header_is_llvms(folder: &Sandbox, llvm: &str, object: &Value, file: &str) {
    let listing = run_tool(folder, llvm, "llvm-readelf", &["--elf-output-style=LLVM", "-h", file]);
    let header = &object["header"];
    #[rustfmt::skip]
    let fields = [
        ("ident_version", "FileVersion"), ("osabi", "OS/ABI"), ("abi_version", "ABIVersion"), ("type", "Type"),
        ("machine", "Machine"), ("version", "Version"), ("entry", "Entry"), ("flags", "Flags"),
        ("program_header_offset", "ProgramHeaderOffset"), ("section_header_offset", "SectionHeaderOffset"),
        ("header_size", "HeaderSize"), ("program_header_size", "ProgramHeaderEntrySize"),
        ("program_header_count", "ProgramHeaderCount"), ("section_header_size", "SectionHeaderEntrySize"),
        ("section_header_count", "SectionHeaderCount"), ("section_names_index", "StringTableSectionIndex"),
    ];
    for (ours, theirs) in fields {
        assert_eq!(header[ours], number(&listing, theirs), "{ours} of {object}");
    }
    assert_eq!(header["class"], 32 * number(&listing, "Class"));
    assert_eq!(header["data"], ["little", "big"][number(&listing, "DataEncoding") as usize - 1]);
}

fn assert_flag_names_are_llvms(folder: &Sandbox, llvm: &str, object: &Value, file: &str) {
    let listing = run_tool(folder, llvm, "llvm-readelf", &["-h", file]);
    let line = listing.lines().find(|line| line.trim().starts_with("Flags:")).unwrap();
    let theirs: Vec<_> = line.split(", ").skip(1).collect();
    let ours: Vec<_> = object["flag_names"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
    assert!(theirs.is_empty() || ours == theirs, "{ours:?} against {theirs:?} in {object}");
    assert_eq!(ours.is_empty(), object["header"]["flags"] == 0, "{object}");
    assert!(!ours.concat().contains("unknown") && object["machine_name"] != "unknown", "{object}");
}

fn check_targets(llvm: &str) {
    let folder = folder();
    let targets = [TARGETS, if llvm == "14" { &[] } else { TARGETS_SINCE_19 }].concat();
    let (objects, _, status) = for_targets(&folder, llvm, &targets);
    assert_eq!((texts(&objects, "target"), status), (targets.clone(), 0));
    for (target, object) in targets.iter().zip(&objects) {
        compile(&folder, llvm, target, "m.o");
        assert!(object["error"].is_null() && object["damage"] == Value::Array(vec![]), "{object}");
        assert_header_is_llvms(&folder, llvm, object, "m.o");
        assert_flag_names_are_llvms(&folder, llvm, object, "m.o");
    }
}

#[test]
fn headers_equal_readelfs_on_llvm_14() {
    check_targets("14");
}

#[test]
fn headers_equal_readelfs_on_llvm_19() {
    check_targets("19");
}

#[test]
fn headers_equal_readelfs_on_llvm_22() {
    check_targets("22");
}

#[test]
fn a_target_without_elf_gets_its_reason_and_does_not_stop_the_others() {
    let cases = [
        ("nvptx64", "only assembly"),
        ("wasm32", "WebAssembly"),
        ("nonesuch-linux-gnu", "nonesuch"),
        ("riscv32", ""),
        ("spirv64", "SPIR-V"),
        ("arm64-apple-macos", "Mach-O"),
        ("x86_64-windows-msvc", "but COFF"),
        ("powerpc64-ibm-aix", "XCOFF"),
        ("x86_64", ""),
    ];
    let (objects, _, status) = for_targets(&folder(), "22", &cases.map(|case| case.0));
    assert_eq!((texts(&objects, "target"), status), (cases.map(|case| case.0).to_vec(), 0));
    for ((_, reason), object) in cases.iter().zip(&objects) {
        assert!(object["error"].as_str().unwrap_or_default().contains(reason), "{object}");
        assert_eq!(object["header"].is_object(), reason.is_empty(), "{object}");
        assert_eq!(object["error"].is_null(), reason.is_empty(), "{object}");
    }
}

#[test]
fn a_trace_gives_back_the_same_objects() {
    let folder = folder();
    for trace in ["t.json", "t.passlens"] {
        let (objects, ..) =
            report(&folder, &["m.ll", "--target=mips", "--target=wasm32", "--target=arm", "-o", trace]);
        assert_eq!(objects.len(), 3);
        assert_eq!(report(&folder, &[trace]).0, objects);
        folder.passlens(&["elf", trace, "--target=avr"]).refuses(&["as recorded"]);
    }
    let trace: Value = serde_json::from_str(&folder.read("t.json")).unwrap();
    assert!(trace["runs"][0]["steps"][0].is_object());
}

#[test]
fn archives_give_a_column_for_each_member() {
    let folder = folder();
    fs::create_dir(folder.path("lib")).unwrap();
    compile(&folder, "22", "armv7-linux-gnueabihf", "lib/hard.o");
    compile(&folder, "22", "armv7-linux-gnueabi", "lib/soft.o");
    run_tool(&folder, "22", "llvm-as", &["m.ll", "-o", "lib/lto.o"]);
    for (archive, mode) in [("lib/full.a", "rcs"), ("lib/thin.a", "rcsT")] {
        run_tool(&folder, "22", "llvm-ar", &[mode, archive, "lib/hard.o", "lib/lto.o", "lib/soft.o"]);
        let (objects, _, status) = report(&folder, &[archive]);
        assert_eq!(
            texts(&objects, "name"),
            ["hard", "lto", "soft"].map(|name| format!("{archive}({name}.o)"))
        );
        assert_eq!((texts(&objects, "error"), status), (vec!["", "not ELF but LLVM bitcode", ""], 1));
        assert_header_is_llvms(&folder, "22", &objects[2], "lib/soft.o");
    }
    let table = table_of(&folder, &["elf", "lib/full.a", "--hide-equal", "--baseline", "soft.o"]);
    assert_eq!(row(&table, "Tag_ABI_VFP_args"), "* VFP registers core registers (default)", "{table}");
    assert!(!table.contains("e_flags"), "{table}");

    fs::remove_file(folder.path("lib/hard.o")).unwrap();
    let (objects, findings, status) = report(&folder, &["lib/thin.a"]);
    assert_eq!((texts(&findings, "code"), status), (vec!["object-unreadable"], 1));
    assert!(objects[0]["header"].is_null() && objects[2]["header"].is_object());
}

/// Without the findings, for objects that do not link.
fn table_of(folder: &Sandbox, arguments: &[&str]) -> String {
    folder.passlens(arguments).stdout.split("error[abi-mismatch]").next().unwrap().into()
}

/// The cells of the first row with this label, with single spaces.
fn row(table: &str, label: &str) -> String {
    let cells = table.lines().find_map(|line| line.trim_start().strip_prefix(label)).expect(table);
    cells.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn linked_files_have_readelfs_headers_and_nms_symbols() {
    let folder = folder();
    compile(&folder, "22", "riscv64,+c", "m.o");
    run_tool(&folder, "22", "ld.lld", &["m.o", "-shared", "--strip-all", "-o", "m.so"]);
    run_tool(&folder, "22", "ld.lld", &["m.o", "--entry=twice", "-o", "m.out"]);
    for (file, table) in [("m.o", "--extern-only"), ("m.so", "--dynamic"), ("m.out", "--extern-only")] {
        let object = report(&folder, &[file]).0.remove(0);
        assert_header_is_llvms(&folder, "22", &object, file);
        let listing =
            run_tool(&folder, "22", "llvm-nm", &[table, "--no-sort", "--portability", "--radix=d", file]);
        let words = listing.lines().map(|line| line.split(' ').collect::<Vec<_>>());
        let theirs: Vec<_> = words.map(|words| format!("{:?} {}", words[0], words[3])).collect();
        let symbols = object["symbols"].as_array().unwrap().iter();
        let ours: Vec<_> = symbols.map(|symbol| format!("{} {}", symbol["name"], symbol["size"])).collect();
        assert_eq!((ours.len(), ours), (2, theirs));
    }
}

#[test]
fn attributes_and_abi_flags_equal_readelfs() {
    let folder = folder();
    for target in ["thumbv8m.main-none-eabihf,cpu=cortex-m33", "armebv7", "riscv64,+d,+c", "msp430"] {
        compile(&folder, "22", target, "m.o");
        let listing = run_tool(&folder, "22", "llvm-readelf", &["-A", "m.o"]);
        let after = |text: &str, name| text.split(name).nth(1).unwrap().lines().next().unwrap().to_owned();
        let theirs =
            listing.split("Attribute {").skip(1).map(|text| (after(text, "Tag: "), after(text, "Value: ")));
        let object = report(&folder, &["m.o"]).0.remove(0);
        let value =
            |tag: &Value| tag["text"].as_str().map_or_else(|| tag["number"].to_string(), String::from);
        let ours =
            object["attributes"].as_array().unwrap().iter().map(|tag| (tag["tag"].to_string(), value(tag)));
        assert!(ours.len() > 1, "{object}");
        assert_eq!(ours.collect::<Vec<_>>(), theirs.collect::<Vec<_>>());
    }
    for target in ["mips,cpu=mips32r5,+fp64,+msa", "mips64el,cpu=mips64r2,+dsp"] {
        compile(&folder, "22", target, "m.o");
        let (listing, table) = (
            run_tool(&folder, "22", "llvm-readelf", &["-A", "m.o"]),
            folder.passlens(&["elf", "m.o"]).stdout,
        );
        assert_eq!(row(table.split("MIPS ABI flags").nth(1).unwrap(), "ISA"), row(&listing, "ISA:"));
        assert_eq!(row(&table, "ASEs"), row(&listing, "ASEs:"));
        assert_eq!(row(&table, "CPR1 size"), row(&listing, "CPR1 size:") + " bits");
    }
}

#[test]
fn a_truncated_file_is_an_error_for_that_file_alone() {
    let folder = folder();
    compile(&folder, "22", "riscv32", "m.o");
    run_tool(&folder, "22", "llvm-ar", &["qc", "m.a", "m.o", "m.o"]);
    for (file, sound_members) in [("m.o", 0), ("m.a", 1)] {
        let bytes = fs::read(folder.path(file)).unwrap();
        let names: Vec<_> = (9..bytes.len() - 1).map(|length| format!("{length}-{file}")).collect();
        for (name, length) in names.iter().zip(9..) {
            fs::write(folder.path(name), &bytes[..length]).unwrap();
        }
        let arguments: Vec<_> = names.iter().map(String::as_str).chain(["m.o"]).collect();
        let (objects, findings, status) = report(&folder, &arguments);
        assert_eq!((texts(&findings, "code"), status), (vec!["object-unreadable"; names.len()], 1));
        let sound_at_end = objects[objects.len() - 3..].iter().filter(|object| object["header"].is_object());
        assert_eq!(sound_at_end.count(), sound_members + 1);
    }
}

#[test]
fn no_damaged_byte_causes_a_panic() {
    let folder = folder();
    for target in ["armv7", "mips64"] {
        compile(&folder, "22", target, "m.o");
        let bytes = fs::read(folder.path("m.o")).unwrap();
        let names: Vec<_> = (0..bytes.len()).map(|place| format!("{place}.o")).collect();
        for (place, name) in names.iter().enumerate() {
            let mut damaged = bytes.clone();
            damaged[place] ^= 0x9b;
            fs::write(folder.path(name), damaged).unwrap();
        }
        let arguments: Vec<_> =
            ["elf", "--hide-equal", "m.o"].into_iter().chain(names.iter().map(String::as_str)).collect();
        let output = folder.passlens(&arguments);
        assert_eq!(output.status, Some(1), "{}", output.stderr);
        assert!(output.stdout.contains("unknown bits"));
    }
}

#[test]
fn many_columns_come_in_bands_that_fit() {
    let folder = folder();
    let files: Vec<_> = (0..8).map(|index| format!("{index}.o")).collect();
    files.iter().zip(TARGETS).for_each(|(file, target)| compile(&folder, "22", target, file));
    let mut arguments = vec!["elf", "--width=120", "--baseline=2"];
    arguments.extend(files.iter().map(String::as_str));
    let table = table_of(&folder, &arguments);
    assert!(table.lines().all(|line| line.chars().count() <= 120), "{table}");
    assert_eq!(table.matches("2 (baseline)").count(), 4, "{table}");
    assert_eq!(row(&table, "Machine (e_machine)"), "x86 (3) * x86-64 (62) * AArch64 (183)");

    folder.passlens(&["elf", "0.o", "1.o", "--baseline=3"]).refuses(&["2 columns"]);
}
