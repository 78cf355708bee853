//! Imports follow the layers that docs/architecture.md shows.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use crate::support::source_path;

/// A module imports only from rows before its own.
const LAYERS: &[&[&str]] = &[
    &["base"],
    &["ir"],
    &["model"],
    &["elf", "llvm"],
    &["analysis"],
    &["import"],
    &["record"],
    &["project"],
    &["experiment"],
    &["report", "lsp"],
    &["gui::state"],
    &["gui::widgets"],
    &["gui::views"],
    &["gui::shell"],
    &["gui"],
    &["cli"],
];

/// Each module's path and its code. Tests are left out, since they record real traces in any layer.
fn modules(folder: &Path, path: &str, found: &mut BTreeMap<String, String>) {
    for file in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = file.file_stem().unwrap().to_str().unwrap();
        let own = if name == "mod" { path.into() } else { format!("{path}::{name}") };
        if ["tests", "fuzz", "bin"].contains(&name) {
            continue;
        } else if file.is_dir() {
            modules(&file, &own, found);
        } else if file.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&file).unwrap();
            let code = text.lines().take_while(|line| *line != "mod tests {");
            let code = code.filter(|line| !line.trim_start().starts_with("//"));
            found.insert(own, code.collect::<Vec<_>>().join("\n"));
        }
    }
}

/// The row and the name of the layer that holds `crate::a::b`.
fn layer(path: &str) -> (usize, &'static str) {
    let holds = |name: &&&str| format!("{path}::").starts_with(&format!("crate::{name}::"));
    let mut rows = LAYERS.iter().enumerate();
    let found = rows.find_map(|(row, names)| Some((row, *names.iter().find(holds)?)));
    found.unwrap_or_else(|| panic!("{path} is in no layer"))
}

fn may_use(user: &str, used: &str) -> bool {
    layer(user) == layer(used) || layer(used).0 < layer(user).0
}

/// The paths that the tree at the start of `text` spells, as `a::{b, c::d}` spells two, and what follows it.
fn spelled(text: &str) -> (Vec<String>, &str) {
    let text = text.trim_start();
    let (stem, mut rest) = text.split_at(text.find(|c| !is_in_name(c) && c != ':').unwrap_or(text.len()));
    if !stem.ends_with("::") || !rest.starts_with('{') {
        return (vec![stem.into()], rest);
    }
    let mut paths = Vec::new();
    while !rest.starts_with('}') {
        let (branches, after) = spelled(&rest[1..]);
        paths.extend(branches.iter().filter(|path| !path.is_empty()).map(|path| format!("{stem}{path}")));
        rest = &after[after.find([',', '}']).unwrap()..];
    }
    (paths, &rest[1..])
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn absolute(module: &str, path: &str) -> String {
    match path.strip_prefix("super::") {
        Some(rest) => absolute(module.rsplit_once("::").unwrap().0, rest),
        None if path.starts_with("crate::") => path.into(),
        None => format!("{module}::{path}"),
    }
}

fn wrong_imports(module: &str, code: &str) -> Vec<String> {
    let starts = code.match_indices("crate::").chain(code.match_indices("super::"));
    let starts = starts.filter(|(at, _)| !code[..*at].ends_with(|c| is_in_name(c) || c == ':'));
    let paths = starts.flat_map(|(at, _)| spelled(&code[at..]).0).map(|path| absolute(module, &path));
    paths.filter(|path| !may_use(module, path)).map(|path| format!("{module} imports {path}")).collect()
}

/// The names that follow any of these words.
fn names_after<'a>(code: &'a str, words: &'a [&str]) -> impl Iterator<Item = &'a str> {
    let ends = words.iter().flat_map(move |word| code.match_indices(word).map(|(at, _)| at + word.len()));
    ends.filter_map(|end| code[end..].split(|c| !is_in_name(c)).next())
}

/// A later layer may give an earlier one's type methods, and a call of those needs no import.
fn wrong_calls(modules: &BTreeMap<String, String>) -> Vec<String> {
    let mut wrong = Vec::new();
    for name in LAYERS.concat() {
        let own = format!("crate::{name}");
        let (usable, others): (Vec<_>, Vec<_>) = modules.iter().partition(|(other, _)| may_use(&own, other));
        let defined = |words: &'static [&str]| -> BTreeSet<&str> {
            usable.iter().flat_map(|(_, code)| names_after(code, words)).collect()
        };
        let (types, functions) = (defined(&["struct ", "enum "]), defined(&["fn "]));
        for (other, code) in others {
            let blocks = code.split("\nimpl ").skip(1).filter_map(|block| block.split("\n}").next());
            let is_foreign = |block: &&str| {
                let name = block.split(|c| !is_in_name(c)).next().unwrap_or_default();
                types.contains(name) && names_after(code, &["struct ", "enum "]).all(|own| own != name)
            };
            let methods = blocks.filter(is_foreign).flat_map(|block| names_after(block, &["pub fn "]));
            for method in methods.filter(|method| !functions.contains(method)) {
                let call = format!(".{method}(");
                let users =
                    usable.iter().filter(|(user, code)| layer(user).1 == name && code.contains(&call));
                wrong.extend(users.map(|(user, _)| format!("{user} calls {method} of {other}")));
            }
        }
    }
    wrong
}

#[test]
fn imports_follow_the_layers() {
    let mut all = BTreeMap::new();
    modules(Path::new(&source_path("src")), "crate", &mut all);
    all.retain(|module, _| !["crate::lib", "crate::main"].contains(&module.as_str()));
    let imports = all.iter().flat_map(|(module, code)| wrong_imports(module, code));
    assert_eq!(imports.chain(wrong_calls(&all)).collect::<Vec<_>>(), [""; 0]);
    assert!(all.len() > 100);
}

/// These cut printed text into the store's items, and join it again.
const WRITERS_OF_ITEMS: [&str; 3] = ["crate::ir", "crate::import", "crate::model::store"];
const STRING_TESTS: [&str; 9] = [
    "contains(",
    "starts_with(",
    "ends_with(",
    "strip_prefix(",
    "strip_suffix(",
    "split_once(",
    "find(",
    "split(",
    "== ",
];
const STARTS_OF_IR: [&str; 12] = [
    "%",
    "!",
    "@llvm",
    "llvm.",
    ".llvm.",
    "; ",
    "define ",
    "declare ",
    "attributes ",
    "target ",
    "bb.",
    "\\t.",
];
const PARTS_OF_IR: [&str; 5] = [" = ", " !", "debug-location", "noalias", " x "];

fn tests_of_ir(code: &str) -> Vec<&str> {
    let tests_ir = |line: &&str| {
        let arguments = STRING_TESTS.iter().flat_map(|test| line.split(test).skip(1));
        let mut literals =
            arguments.filter_map(|rest| rest.strip_prefix(['"', '\''])?.split(['"', '\'']).next());
        let compares_opcode = ["opcode_name() == \"", "opcode_name(), \""].iter().any(|it| line.contains(it));
        compares_opcode
            || literals.any(|text| {
                STARTS_OF_IR.iter().any(|start| text.starts_with(start))
                    || PARTS_OF_IR.iter().any(|part| text.contains(part))
            })
    };
    code.lines().filter(tests_ir).collect()
}

#[test]
fn only_ir_tests_ir_by_literal_strings() {
    let mut all = BTreeMap::new();
    modules(Path::new(&source_path("src")), "crate", &mut all);
    all.retain(|module, _| {
        !WRITERS_OF_ITEMS.iter().any(|it| format!("{module}::").starts_with(&format!("{it}::")))
    });
    assert_eq!(all.values().flat_map(|code| tests_of_ir(code)).collect::<Vec<_>>(), [""; 0]);
    let code = "a.starts_with('%')\nb.contains(\" = phi\")\nc.opcode_name() == \"br\"\nd.starts_with(\"-O\")";
    assert_eq!(tests_of_ir(code).len(), 3);
}

#[test]
fn a_wrong_import_is_found_however_it_is_spelled() {
    let code = "use crate::{base::job, record::{self, Goal as G},\n};\nuse super::super::views::steps;\n\
                use super::theme;\nfn f() { crate::gui::run(crate::model::a(), super::super::widgets::b) }";
    let wrong = wrong_imports("crate::gui::state::action", code);
    let paths: Vec<_> = wrong.iter().map(|line| line.rsplit_once("crate::").unwrap().1).collect();
    assert_eq!(paths, ["gui::run", "gui::views::steps", "gui::widgets::b"]);
    assert_eq!(wrong_imports("crate::elf::read", code.lines().take(2).collect::<String>().as_str()).len(), 2);
    assert_eq!(wrong_imports("crate::elf::read", "use crate::llvm::probe;").len(), 1);

    let sources = [
        ("crate::model::run", "struct Run;\nfn f(run: Run) { run.title() }"),
        ("crate::analysis::describe", "\nimpl Run {\n    pub fn title(&self) {}\n}"),
    ];
    let wrong = wrong_calls(&sources.map(|(module, code)| (module.into(), code.into())).into());
    assert_eq!(wrong, ["crate::model::run calls title of crate::analysis::describe"]);
}

#[test]
fn only_the_crate_s_roots_are_loose_in_src() {
    let files = fs::read_dir(source_path("src")).unwrap().flatten().filter(|entry| entry.path().is_file());
    let names: BTreeSet<_> = files.map(|entry| entry.file_name().into_string().unwrap()).collect();
    assert_eq!(Vec::from_iter(names), ["lib.rs", "main.rs"]);
}
