//! What the window remembers between runs. egui keeps the theme, the zoom and the panels' sizes.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

const MAX_RECENT: usize = 10;

/// A part of the window that can be hidden or switched off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Part {
    Sidebar,
    Details,
    /// The pipeline beside the diff.
    Outline,
    /// Running again when an input or a plugin is rebuilt.
    Watch,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Preferences {
    /// Absolute, newest first.
    pub recent: Vec<PathBuf>,
    hidden: Vec<Part>,
}

impl Preferences {
    pub fn shows(&self, part: Part) -> bool {
        !self.hidden.contains(&part)
    }

    pub fn toggle(&mut self, part: Part) {
        if self.shows(part) {
            self.hidden.push(part);
        } else {
            self.hidden.retain(|&hidden| hidden != part);
        }
    }

    pub fn remember(&mut self, path: PathBuf) {
        // A name that is not UTF-8 would keep all preferences from being saved.
        if path.to_str().is_some() {
            self.recent.retain(|recent| *recent != path);
            self.recent.insert(0, path);
            self.recent.truncate(MAX_RECENT);
        }
    }
}
