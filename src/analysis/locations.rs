//! Where code is in the source, with the calls at which it was inlined, from a run's debug info.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde::ser::SerializeStruct;
use serde::{Serialize, Serializer};

use super::language::Language;
use super::tables::Tables;
use crate::base::place::resolve;
use crate::ir::instruction::Instruction;
use crate::ir::metadata::Node;
use crate::ir::module::lists_compile_units;
use crate::ir::{machine, mlir};
use crate::model::store::{Entity, EntityKind};
use crate::model::trace::Run;
use crate::model::trace::notes::Notes;

pub const NO_LOCATIONS: &str = "There are no source locations. Record with --locations, or compile with -g.";
/// rustc names a unit by its crate's root file, this, and a hash.
pub const RUST_UNIT: &str = "/@/";
/// Ends the cycles that damaged debug info may have.
const MAX_DEPTH: usize = 500;
/// Where systems and toolchains keep their sources.
const LIBRARY_ROOTS: [&str; 9] = [
    "/usr/include/",
    "/usr/lib/",
    "/usr/lib64/",
    "/usr/local/include/",
    "/usr/local/lib/",
    "/nix/store/",
    "/rustc/",
    "/rust/deps/",
    "/cargo/registry/",
];
const LIBRARY_FOLDERS: [&str; 12] = [
    "/site-packages/",
    "/include/c++/",
    "/lib/clang/",
    "/lib/gcc/",
    "/lib/rustlib/",
    "/sysroot/usr/",
    ".sdk/usr/",
    "-gnu/include/",
    "-gnueabihf/include/",
    "/registry/src/",
    "/git/checkouts/",
    "/<",
];

#[derive(Clone, Debug, Default)]
pub struct File {
    /// Tells the paths of one [`Locations`] apart.
    pub id: u32,
    /// As the debug info has them.
    pub name: String,
    pub directory: String,
    pub path: Arc<str>,
    pub is_own: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Location {
    pub file: Arc<File>,
    /// 0 where LLVM merged instructions of different lines.
    pub line: u32,
    /// 0 if unknown.
    pub column: u32,
    /// As the source names it.
    pub function: Arc<str>,
    pub language: Language,
    pub inlined_at: Option<Arc<Location>>,
}

/// A file's id and a line.
pub type LineKey = (u32, u32);

impl Location {
    /// Itself, then each call at which it was inlined.
    pub fn chain(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |location| location.inlined_at.as_deref())
    }

    /// The lines of the user's own files in its chain, each once.
    pub fn own_lines(&self) -> impl Iterator<Item = &Self> {
        let is_first =
            |(depth, at): &(usize, &Self)| self.chain().take(*depth).all(|inner| inner.key() != at.key());
        self.chain()
            .enumerate()
            .filter(|(_, at)| at.file.is_own && at.line > 0)
            .filter(is_first)
            .map(|(_, at)| at)
    }

    /// The innermost of those.
    pub fn own(&self) -> Option<&Self> {
        self.own_lines().next()
    }

    /// For a library's code: the name of the function that the user's own code calls, without its type arguments.
    pub fn construct(&self) -> Option<&str> {
        let called = self.chain().take_while(|at| !at.file.is_own).last()?;
        Some(if called.function.starts_with("operator") {
            &called.function
        } else {
            called.function.split('<').next()?
        })
    }

    pub fn key(&self) -> LineKey {
        (self.file.id, self.line)
    }

    /// `hot.cpp:20`.
    pub fn brief(&self) -> String {
        format!("{}:{}", self.file.path.rsplit('/').next().unwrap_or_default(), self.line)
    }

    /// As a remark gives it.
    pub fn spelled(&self) -> String {
        format!("{}:{}:{}", self.file.name, self.line, self.column)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (file, function) = (&self.file.name, &self.function);
        match (self.line, self.column) {
            (1.., _) if function.is_empty() => out.write_str(&self.spelled()),
            (0, _) => write!(out, "{file} (no line) in {function}"),
            (line, 0) => write!(out, "{file}:{line} in {function}"),
            (line, column) => write!(out, "{file}:{line}:{column} in {function}"),
        }
    }
}

/// Without the rest of its chain.
impl Serialize for Location {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Location", 5)?;
        fields.serialize_field("file", &self.file.name)?;
        fields.serialize_field("directory", &self.file.directory)?;
        fields.serialize_field("line", &self.line)?;
        fields.serialize_field("column", &self.column)?;
        fields.serialize_field("function", &self.function)?;
        fields.end()
    }
}

impl Run {
    pub fn has_locations(&self) -> Result<bool> {
        let first =
            self.ir.history(&Entity { kind: EntityKind::Metadata, name: "0".into() }).items(u32::MAX)?;
        if first.first().is_some_and(|node| mlir::location::is_node(node)) {
            return Ok(first.iter().any(|node| node.contains('"')));
        }
        let history = self.ir.history(&Entity { kind: EntityKind::NamedMetadata, name: String::new() });
        Ok(!history.lacks_text() && history.items(u32::MAX)?.iter().any(|line| lists_compile_units(line)))
    }
}

/// Of a `DIFile`.
pub fn path_of(file: Node) -> String {
    resolve(Path::new(&file.string("directory")), file.string("filename")).display().to_string()
}

/// Whether a file is the user's, and not a library's or the system's.
pub fn is_own(path: &str, notes: &Notes) -> bool {
    let below = |folder: &String| path.strip_prefix(folder.as_str()).filter(|rest| rest.starts_with('/'));
    // Only what follows a compiled file's folder counts.
    let rest = notes.own_folders.iter().filter_map(below).min_by_key(|rest| rest.len());
    let is_system = |folder: &String| {
        Path::new(path).starts_with(folder) && rest.is_none_or(|rest| folder.len() > path.len() - rest.len())
    };
    !path.is_empty()
        && !LIBRARY_ROOTS.iter().any(|root| {
            path.starts_with(root) && rest.is_none_or(|rest| root.len() > 1 + path.len() - rest.len())
        })
        && !LIBRARY_FOLDERS.iter().any(|folder| rest.unwrap_or(path).contains(folder))
        && !notes.system_folders.iter().any(is_system)
}

/// A registry's package by its name: `adler2-2.0.1/src/lib.rs`.
pub fn without_registry(path: &str) -> &str {
    path.split_once("/registry/src/").and_then(|(_, rest)| rest.split_once('/')).map_or(path, |(_, own)| own)
}

pub fn ends_with_path(path: &str, end: &str) -> bool {
    Path::new(path).ends_with(end.trim_start_matches("./").trim_start_matches("../"))
}

/// A scope's file, and the name and the language of its function.
type Scope = (Arc<File>, (Arc<str>, Language));

/// Reads each node once.
pub struct Locations<'a> {
    pub tables: Tables<'a>,
    pub is_mlir: bool,
    notes: &'a Notes,
    /// The ends of more paths that count as the user's.
    named: Vec<String>,
    known: FxHashMap<u32, Option<Arc<Location>>>,
    scopes: FxHashMap<u32, Scope>,
    files: FxHashMap<u32, Arc<File>>,
    ids: FxHashMap<Arc<str>, u32>,
}

impl<'a> Locations<'a> {
    /// A recorded run numbers its nodes once, so its end has them all.
    pub fn of(run: &'a Run) -> Self {
        Self::at(run, u32::MAX)
    }

    pub fn at(run: &'a Run, moment: u32) -> Self {
        Self {
            // MLIR's follow its last step.
            tables: Tables::new(&run.ir, if run.is_mlir() { u32::MAX } else { moment }),
            is_mlir: run.is_mlir(),
            notes: &run.notes,
            named: Vec::new(),
            known: FxHashMap::default(),
            scopes: FxHashMap::default(),
            files: FxHashMap::default(),
            ids: FxHashMap::default(),
        }
    }

    pub fn with_own(self, named: Vec<String>) -> Self {
        Self { named, ..self }
    }

    /// Of an instruction or a debug record, in IR or machine IR.
    pub fn of_item(&mut self, item: &str) -> Result<Option<Arc<Location>>> {
        if self.is_mlir {
            return mlir::Item(item).location().map_or(Ok(None), |number| self.numbered(number));
        }
        match Instruction(item).location().or_else(|| machine::location_number(item)) {
            Some(number) => self.numbered(number),
            // The back end made it, so it has no number.
            None => machine::location(item).map_or(Ok(None), |node| self.parse(node, 0)),
        }
    }

    /// A function's node stands for the line of its opening brace, and a variable's for its declaration.
    pub fn numbered(&mut self, number: u32) -> Result<Option<Arc<Location>>> {
        self.numbered_below(number, 0)
    }

    /// The file that a remark calls so, unless several that were read are.
    pub fn file_named(&self, name: &str) -> Option<Arc<File>> {
        let mut named = self.files.values().filter(|file| file.name == name);
        let first = named.next()?;
        named.all(|other| other.id == first.id).then(|| Arc::clone(first))
    }

    fn numbered_below(&mut self, number: u32, depth: usize) -> Result<Option<Arc<Location>>> {
        if let Some(known) = self.known.get(&number) {
            return Ok(known.clone());
        }
        let Some(text) = self.tables.node(number)?.filter(|_| depth < MAX_DEPTH) else { return Ok(None) };
        let location = match Node::new(&text) {
            _ if text.starts_with("loc(") => {
                let chain = mlir::location::chain(&text).into_iter().take(MAX_DEPTH).rev();
                chain.fold(None, |inlined_at, (name, line, column)| {
                    let path = resolve(Path::new(&self.notes.directory), &name).display().to_string();
                    let file = self.named_file(name, self.notes.directory.clone(), path);
                    Some(Arc::new(Location { file, line, column, inlined_at, ..Location::default() }))
                })
            }
            node if node.class == "DISubprogram" => {
                let ((file, (function, language)), line) = (self.scope(number)?, node.integer("scopeLine"));
                Some(Arc::new(Location { file, line, function, language, ..Location::default() }))
            }
            _ => self.parse(&text, depth)?,
        };
        self.known.insert(number, location.clone());
        Ok(location)
    }

    fn parse(&mut self, text: &str, depth: usize) -> Result<Option<Arc<Location>>> {
        let node = Node::new(text);
        let Some(scope) = node.link("scope") else { return Ok(None) };
        let (file, (function, language)) = self.scope(scope)?;
        let inlined_at = node.link("inlinedAt").map(|call| self.numbered_below(call, depth + 1));
        let inlined_at =
            inlined_at.transpose()?.flatten().filter(|call| call.chain().nth(MAX_DEPTH).is_none());
        let (line, column) = (node.integer("line"), node.integer("column"));
        Ok(Some(Arc::new(Location { file, line, column, function, language, inlined_at })))
    }

    /// The file is that of the innermost scope, and the function is the first subprogram.
    fn scope(&mut self, start: u32) -> Result<Scope> {
        if let Some(known) = self.scopes.get(&start) {
            return Ok(known.clone());
        }
        let (mut file, mut function, mut next) = (None, Default::default(), Some(start));
        for _ in 0..MAX_DEPTH {
            if let Some((_, known)) =
                next.filter(|_| file.is_some()).and_then(|outer| self.scopes.get(&outer))
            {
                function = Clone::clone(known);
                break;
            }
            let Some(text) = next.map(|number| self.tables.node_text(number)).transpose()?.flatten() else {
                break;
            };
            let node = Node::new(text);
            file = file.or_else(|| node.link("file"));
            if node.class == "DISubprogram" {
                let (name, unit) = (node.string("name"), node.link("unit"));
                let unit = unit.map(|number| self.tables.node_text(number)).transpose()?.flatten();
                function = (name.into(), Language::named(unit.and_then(|unit| Node::new(unit).language())));
                break;
            }
            next = node.link("scope");
        }
        let scope = (file.map(|number| self.file(number)).transpose()?.unwrap_or_default(), function);
        self.scopes.insert(start, scope.clone());
        Ok(scope)
    }

    fn file(&mut self, number: u32) -> Result<Arc<File>> {
        if let Some(known) = self.files.get(&number) {
            return Ok(Arc::clone(known));
        }
        let text = self.tables.node(number)?.unwrap_or_default();
        let node = Node::new(&text);
        let file = self.named_file(node.string("filename"), node.string("directory"), path_of(node));
        self.files.insert(number, Arc::clone(&file));
        Ok(file)
    }

    fn named_file(&mut self, name: String, directory: String, path: String) -> Arc<File> {
        let (path, unused): (Arc<str>, _) = (path.into(), self.ids.len() as u32 + 1);
        Arc::new(File {
            id: *self.ids.entry(Arc::clone(&path)).or_insert(unused),
            name,
            directory,
            is_own: is_own(&path, self.notes) || self.named.iter().any(|end| ends_with_path(&path, end)),
            path,
        })
    }
}
