//! `compile_commands.json`: how a build compiles each of its files.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

use super::resolve;
use crate::base::limits;
use crate::base::text::{closest, count, list_some, without_bom};
use crate::model::recipe::BuildCommand;
use crate::record::command::Words;

pub const FILE_NAME: &str = "compile_commands.json";

pub struct Database {
    pub path: PathBuf,
    /// In the order of their files. There is at least one.
    pub entries: Vec<Entry>,
}

#[derive(Deserialize)]
#[serde(expecting = "an entry with a directory, a file and a command")]
pub struct Entry {
    directory: PathBuf,
    /// Absolute, once the database is read.
    pub file: PathBuf,
    output: Option<String>,
    arguments: Option<Vec<String>>,
    /// Split only when it is needed, as there may be 100,000.
    command: Option<String>,
}

/// By its name, or as JSON that starts with a list, which no trace does.
#[cfg(feature = "gui")]
pub(super) fn is_one(path: &Path) -> bool {
    let is_list =
        || open(path).and_then(|mut text| Ok(text.fill_buf()?.trim_ascii_start().starts_with(b"[")));
    path.ends_with(FILE_NAME)
        || (path.extension().is_some_and(|end| end == "json") && is_list().unwrap_or(false))
}

fn open(path: &Path) -> Result<BufReader<File>> {
    ensure!(path.metadata()?.is_file(), "it is not a regular file");
    let mut text = BufReader::new(File::open(path)?);
    let start = text.fill_buf()?;
    let mark = start.len() - without_bom(start).len();
    text.consume(mark);
    Ok(text)
}

impl Database {
    /// `path` is the file, or the folder that holds it.
    pub fn read(path: &Path) -> Result<Self> {
        let path = std::path::absolute(if path.is_dir() { path.join(FILE_NAME) } else { path.into() })?;
        let missing = "CMake writes one with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON";
        ensure!(path.exists(), "there is no {}; {missing}", path.display());
        Self::parse(&path).with_context(|| format!("cannot read the compile commands in {}", path.display()))
    }

    fn parse(path: &Path) -> Result<Self> {
        limits::COMPILE_COMMANDS.check(path.metadata()?.len())?;
        let mut entries: Vec<Entry> = serde_json::from_reader(open(path)?)?;
        ensure!(!entries.is_empty(), "it lists none");
        for entry in &mut entries {
            entry.directory = path.with_file_name("").join(&entry.directory).components().collect();
            entry.file = resolve(&entry.directory, &entry.file);
        }
        entries.sort_by(|a, b| a.file.as_os_str().cmp(b.file.as_os_str()));
        Ok(Self { path: path.into(), entries })
    }

    /// The command for a source file or an object, named by its path or by the end of its path.
    pub fn command_for(&self, name: &Path) -> Result<BuildCommand> {
        let whole = resolve(&std::env::current_dir()?, name);
        let tests: [&dyn Fn(&Entry) -> bool; 4] = [
            &|entry| entry.file == whole,
            &|entry| entry.file.ends_with(name),
            &|entry| entry.made().is_some_and(|made| made == whole),
            &|entry| entry.made().is_some_and(|made| made.ends_with(name)),
        ];
        let mut matches = tests.iter().map(|fits| self.entries.iter().filter(|entry| fits(entry)).collect());
        let mut found: Vec<&Entry> = matches.find(|found: &Vec<_>| !found.is_empty()).unwrap_or_default();
        found.dedup_by_key(|entry| entry.command().ok());
        match found[..] {
            [entry] => entry.command(),
            [] => bail!("no compile command is for {}{}", name.display(), self.suggestion(name)),
            [first, ..] => {
                let is_one_file = found.iter().all(|entry| entry.file == first.file);
                let path =
                    |entry: &&Entry| entry.made().filter(|_| is_one_file).unwrap_or(entry.file.clone());
                let paths: Vec<_> = found.iter().map(|entry| path(entry).display().to_string()).collect();
                let (commands, paths) = (count(found.len(), "command"), list_some(&paths, 8));
                bail!("{} has {commands}; name one of {paths}", name.display())
            }
        }
    }

    fn suggestion(&self, name: &Path) -> String {
        let names = self.entries.iter().filter_map(|entry| entry.file.file_name()?.to_str());
        let near = closest(&name.file_name().unwrap_or_default().to_string_lossy(), names);
        near.map(|near| format!("; did you mean {near}?")).unwrap_or_default()
    }
}

impl Entry {
    pub fn command(&self) -> Result<BuildCommand> {
        let file = self.file.display();
        let arguments = match (&self.arguments, &self.command) {
            (Some(arguments), _) => arguments.clone(),
            (None, Some(line)) => {
                shlex::split(line).with_context(|| format!("the command for {file} has an unclosed quote"))?
            }
            (None, None) => Vec::new(),
        };
        ensure!(!arguments.is_empty(), "the entry for {file} has no command and no arguments");
        Ok(BuildCommand { directory: self.directory.clone(), arguments })
    }

    /// The object, as the command names it.
    pub fn output(&self) -> Option<String> {
        let of_command =
            self.command().ok().and_then(|command| Words(command.arguments).output().map(String::from));
        of_command.or_else(|| self.output.clone())
    }

    fn made(&self) -> Option<PathBuf> {
        Some(resolve(&self.directory, self.output()?))
    }
}
