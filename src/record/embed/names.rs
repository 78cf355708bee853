//! From the names in debug info to the files of this machine.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use itertools::Itertools;

use crate::analysis::locations::{RUST_UNIT, path_of};
use crate::base::place::resolve;
use crate::ir::metadata::{Node, leading_number, node_definition};
use crate::model::store::{Edit, EntityKind};
use crate::model::trace::notes::Notes;
use crate::model::trace::source::NamedFile;
use crate::model::trace::{Run, Trace};
use crate::record::command::Words;

const SOURCE_EXTENSIONS: [&str; 30] = [
    "c", "h", "cc", "cp", "cpp", "cxx", "c++", "cppm", "hh", "hpp", "hxx", "h++", "inc", "inl", "ipp", "tcc",
    "def", "m", "mm", "cu", "cuh", "hip", "cl", "rs", "f", "f90", "zig", "mlir", "py", "jl",
];
/// What an earlier command has made of source code.
const DERIVED_EXTENSIONS: [&str; 6] = ["i", "ii", "ll", "bc", "o", "a"];
/// clang's options whose value is a folder of the system's headers.
const SYSTEM_OPTIONS: [&str; 5] = ["-isystem", "-idirafter", "-isysroot", "--sysroot", "-cxx-isystem"];
/// Their value is `REAL=NAMED`.
const MAP_OPTIONS: [&str; 3] = ["ffile-prefix-map", "fdebug-prefix-map", "remap-path-prefix"];
/// Their value is the name of the current folder.
const FOLDER_OPTIONS: [&str; 2] = ["ffile-compilation-dir", "fdebug-compilation-dir"];

fn has_extension(name: &str, extensions: &[&str]) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(_, extension)| extensions.contains(&extension.to_lowercase().as_str()))
}

pub fn is_named_as_source(name: &str) -> bool {
    has_extension(name, &SOURCE_EXTENSIONS)
}

/// Notes the files that new metadata nodes describe.
pub fn note_files(edits: &[Edit], notes: &mut Notes) {
    for edit in edits {
        let Edit::Add(item) = edit else { continue };
        let Some(node) = node_definition(item).map(Node::new) else { continue };
        if node.class == "DIFile" {
            let spelled = Path::new(&node.string("directory")).join(node.string("filename"));
            let number = item.get(1..).and_then(leading_number);
            notes.named_files.push(NamedFile {
                path: path_of(node),
                spelled: Some(spelled),
                md5: node.md5(),
                number,
            });
        } else if node.class == "DICompileUnit" {
            notes.unit_files.extend(node.link("file"));
        }
    }
}

/// Those that the last dump of the whole module describes.
pub fn note_logged_files(run: &mut Run) {
    let pages = run.ir.entities().iter().filter(|entity| entity.kind == EntityKind::Metadata);
    let pages = pages.filter_map(|page| run.ir.history(page).items(u32::MAX).ok()).collect_vec();
    note_files(
        &pages.iter().flat_map(|page| page.iter()).map(|node| Edit::Add(node.to_string())).collect_vec(),
        &mut run.notes,
    );
}

/// The folders of the compiled files. Rust's LTO also has the units of other people's crates.
pub fn own_folders(notes: &Notes, directory: &Path) -> Vec<String> {
    let units =
        notes.named_files.iter().filter(|file| file.number.is_some_and(|it| notes.unit_files.contains(&it)));
    let roots = units.filter_map(|file| match file.path.split_once(RUST_UNIT) {
        Some((root, _)) => Some(Path::new(root))
            .filter(|root| root.starts_with(directory) && !root.iter().any(|it| it == ".cargo")),
        None => Some(Path::new(&file.path)),
    });
    let folders = roots.filter_map(Path::parent).filter(|folder| folder.parent().is_some());
    folders.map(|folder| folder.display().to_string()).unique().collect()
}

/// Under a map to a relative name, clang puts the current folder before a unit's file, and not before its functions'.
pub fn drop_misnamed_units(notes: &mut Notes) {
    let (units, others): (Vec<_>, Vec<_>) = notes
        .named_files
        .iter()
        .partition(|file| file.number.is_some_and(|it| notes.unit_files.contains(&it)));
    let is_misnamed = |unit: &&NamedFile| {
        let path = Path::new(&unit.path);
        path.is_relative()
            && others.iter().any(|other| other.path != unit.path && path.ends_with(&other.path))
    };
    let misnamed = units.into_iter().filter(is_misnamed).map(|unit| unit.number).collect_vec();
    notes.named_files.retain(|file| !misnamed.contains(&file.number));
}

/// What a compiler's flags say of its files.
pub struct Flags {
    directory: PathBuf,
    /// Each real folder with its name in debug info. A compiler prefers the last that fits.
    renamed: Vec<(PathBuf, PathBuf)>,
    pub system_folders: Vec<String>,
    /// Each word of the command, as a path.
    named: Vec<PathBuf>,
    pub inputs: Vec<PathBuf>,
    /// When the newest input was made, if none is source code.
    pub last_derived_input: Option<SystemTime>,
}

impl Flags {
    pub fn of(trace: &Trace) -> Self {
        let (recipe, directory) = (&trace.recipe, trace.directory.clone());
        let arguments = recipe.command.as_ref().map_or(&recipe.cflags, |command| &command.arguments);
        let words = Words::expand(arguments, &directory).unwrap_or_default();
        let maps =
            MAP_OPTIONS.iter().flat_map(|option| words.values(option)).filter_map(|map| map.split_once('='));
        let folders = FOLDER_OPTIONS.iter().flat_map(|option| words.values(option)).map(|name| ("", name));
        let renamed = folders.chain(maps).map(|(real, named)| (real.into(), named.into())).collect();

        let named = words.iter().filter(|word| recipe.command.is_some() && words.output() != Some(word));
        let mut inputs = named
            .map(PathBuf::from)
            .chain(recipe.inputs.iter().cloned())
            .map(|it| directory.join(it))
            .collect_vec();
        let has_source =
            inputs.iter().any(|path| is_named_as_source(&path.to_string_lossy()) && path.is_file());
        let named = inputs.clone();
        inputs.retain(|path| has_extension(&path.to_string_lossy(), &DERIVED_EXTENSIONS));
        // A library of the user's that a link finds by itself may be newer.
        let knows_all = !has_source && words.suffix(&["L"]).is_none();
        let times =
            inputs.iter().filter(|_| knows_all).filter_map(|path| path.metadata().ok()?.modified().ok());
        let last_derived_input = times.max();
        Self {
            system_folders: system_folders(&words, &directory),
            directory,
            renamed,
            named,
            inputs,
            last_derived_input,
        }
    }

    /// Where the file may be, the likeliest first. The system follows each `..`, since a link may stand before it.
    pub fn places_of(&self, file: &NamedFile) -> Vec<PathBuf> {
        let spelled = file.spelled.clone().unwrap_or(file.path.clone().into());
        let without_dot = |path: &Path| path.strip_prefix(".").unwrap_or(path).to_owned();
        let restored = self.renamed.iter().rev().filter_map(|(real, named)| {
            // clang renames a relative path as it was typed, and then adds the current folder.
            let is_typed = real.is_relative() && named.is_relative() && real != Path::new("");
            let typed = spelled.strip_prefix(&self.directory).ok().filter(|_| is_typed);
            let (path, named) = (without_dot(typed.unwrap_or(&spelled)), without_dot(named));
            let rest = path.strip_prefix(&named).ok().filter(|rest| rest.is_relative())?;
            Some((named.components().count(), self.directory.join(real).join(rest)))
        });
        let restored = restored.sorted_by_key(|(depth, _)| std::cmp::Reverse(*depth)).map(|(_, place)| place);
        let places = restored.chain([self.directory.join(&spelled)]).unique();
        places.sorted_by_key(|place| !self.named.contains(place)).collect()
    }
}

fn system_folders(words: &Words, directory: &Path) -> Vec<String> {
    let value = |(word, next): (&str, &str)| {
        let glued = SYSTEM_OPTIONS.iter().find_map(|option| word.strip_prefix(option))?;
        Some(resolve(directory, if glued.is_empty() { next } else { glued.trim_start_matches('=') }))
    };
    // A folder that holds the whole project says nothing of its files.
    let folders = words.iter().chain([""]).tuple_windows().filter_map(value);
    folders
        .filter(|folder| !directory.starts_with(folder))
        .map(|it| it.display().to_string())
        .unique()
        .collect()
}
