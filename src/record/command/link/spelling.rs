//! How the user passes an option to this linker.

use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::base::text::shell_line;
use crate::llvm::preload::ProcessFacts;
use crate::record::command::plan::{family, is_rustc};

/// A longer command is not repeated in a fix.
const LONGEST_COMMAND: usize = 240;

pub struct Caller {
    pub has_driver: bool,
    /// The driver, if it is LLVM's.
    pub clang: Option<PathBuf>,
    pub is_rustc: bool,
    /// The driver's command, else the linker's.
    command: Vec<String>,
}

impl Caller {
    pub fn of(linker: &ProcessFacts) -> Self {
        let is_go_between =
            |it: &ProcessFacts| it.program == linker.program || family(&it.program) == "collect2";
        let mut callers =
            std::iter::successors(linker.parent(), ProcessFacts::parent).skip_while(is_go_between).peekable();
        let driver =
            callers.next_if(|it| ["clang", "clang++", "gcc", "g++", "flang"].contains(&family(&it.program)));
        Self {
            has_driver: driver.is_some(),
            clang: driver.as_ref().map(|it| it.program.clone()).filter(|it| !family(it).starts_with('g')),
            is_rustc: callers.next().is_some_and(|it| is_rustc(&it.program)),
            command: driver.as_ref().unwrap_or(linker).command.arguments.clone(),
        }
    }

    /// `-Wl,-u,f` of `-u` and `f`.
    pub fn linker_option(&self, words: &[&str]) -> Vec<String> {
        match self.has_driver {
            true => self.driver_options(&[&format!("-Wl,{}", words.join(","))]),
            false => self.driver_options(words),
        }
    }

    pub fn driver_options(&self, words: &[&str]) -> Vec<String> {
        words.iter().map(|word| format!("{}{word}", if self.is_rustc { "-Clink-arg=" } else { "" })).collect()
    }

    pub fn add(&self, options: &[String]) -> String {
        match self.is_rustc {
            // Cargo splits RUSTFLAGS at spaces, and keeps any quotes.
            true => format!("Add {} to rustc's flags, as with RUSTFLAGS.", options.join(" ")),
            false => format!("Add {} to the end of the link's command.", shell_line(options)),
        }
    }

    /// How to link with another lld.
    pub fn use_lld(&self, lld: &str, current: &Path) -> String {
        let folder = Path::new(lld).parent().unwrap_or(Path::new("")).display();
        let options = match (self.has_driver, self.is_rustc) {
            (false, false) => {
                return format!(
                    "Link with {lld}.{}",
                    self.run([lld.into()].into_iter().chain(self.command[1..].to_vec()))
                );
            }
            (false, true) => vec![format!("-Clinker={lld}")],
            _ if self.clang.is_some() => self.driver_options(&["-fuse-ld=lld", &format!("--ld-path={lld}")]),
            _ => self.driver_options(&["-fuse-ld=lld", &format!("-B{folder}")]),
        };
        // Its own lld would come first in the driver's search.
        let own = (self.is_rustc && self.has_driver && current.ends_with("rust-lld"))
            .then(|| "-Clink-self-contained=-linker".into());
        let options = options.into_iter().chain(own).collect_vec();
        self.add(&options) + &self.run(self.command.iter().cloned().chain(options))
    }

    fn run(&self, command: impl Iterator<Item = String>) -> String {
        let line = shell_line(&command.collect_vec());
        if self.is_rustc || line.len() > LONGEST_COMMAND {
            String::new()
        } else {
            format!(" That is: `{line}`.")
        }
    }
}
