//! The plugins that load without being named. No path here ever starts from the current folder.

use std::env;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::base::limits;
use crate::llvm::plugin::findings::bad_autoload;
use crate::model::finding::Finding;

const VARIABLE: &str = "PASSLENS_AUTOLOAD";
const FILE: &str = "passlens/config.toml";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub path: PathBuf,
    /// The one major version that it is for.
    llvm: Option<Major>,
    /// The file or the variable that lists it.
    #[serde(skip)]
    pub source: String,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a major version of LLVM, such as 22")]
enum Major {
    Number(u32),
    Text(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Configuration {
    #[serde(default)]
    autoload: Vec<Entry>,
}

#[derive(Default)]
pub struct Autoload {
    pub entries: Vec<Entry>,
    pub problems: Vec<Finding>,
}

impl Autoload {
    /// The entries for one major version: the variable's, the user's, then the system's.
    pub fn for_llvm(major: u32) -> Self {
        let mut autoload = Self::default();
        // Unit and window tests share the environment of whoever runs them.
        if !cfg!(test) {
            autoload.read_variable();
            configuration_files().iter().for_each(|file| autoload.read_file(file));
        }
        autoload.entries.retain(|entry| match &entry.llvm {
            Some(Major::Number(number)) => *number == major,
            Some(Major::Text(text)) => text.split('.').next() == Some(&major.to_string()),
            None => true,
        });
        autoload
    }

    fn read_variable(&mut self) {
        for item in env::var_os(VARIABLE).unwrap_or_default().to_string_lossy().split(':') {
            let versioned = item.split_once('=').and_then(|(major, path)| Some((major.parse().ok()?, path)));
            let (llvm, path) =
                versioned.map_or((None, item), |(major, path)| (Some(Major::Number(major)), path));
            match from_home(Path::new(path)) {
                path if path.is_absolute() => {
                    self.entries.push(Entry { path, llvm, source: VARIABLE.into() })
                }
                _ if item.is_empty() => {}
                _ => self.problems.push(bad_autoload(&format!("{path} is not an absolute path."), VARIABLE)),
            }
        }
    }

    fn read_file(&mut self, file: &Path) {
        let source = file.display().to_string();
        let parsed = match limits::CONFIGURATION.read(file) {
            Ok(text) => toml::from_slice::<Configuration>(&text).map_err(|error| error.to_string()),
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return,
            Err(error) => Err(error.to_string()),
        };
        match parsed {
            Ok(configuration) => self.entries.extend(configuration.autoload.into_iter().map(|entry| Entry {
                path: file.with_file_name("").join(from_home(&entry.path)),
                source: source.clone(),
                ..entry
            })),
            Err(problem) => self.problems.push(
                bad_autoload("it is not a readable configuration.", &source)
                    .with_evidence(problem.lines().map(String::from)),
            ),
        }
    }
}

fn from_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => path.into(),
    }
}

fn configuration_files() -> Vec<PathBuf> {
    let user = directories::BaseDirs::new().map(|folders| folders.config_dir().to_owned());
    let system = env::var_os("XDG_CONFIG_DIRS").filter(|list| !list.is_empty()).unwrap_or("/etc/xdg".into());
    let folders = user.into_iter().chain(env::split_paths(&system));
    folders.filter(|folder| folder.is_absolute()).map(|folder| folder.join(FILE)).collect()
}
