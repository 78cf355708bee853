//! Opens a compiler's log. It has no recipe, so nothing can run it again.

use std::path::PathBuf;

use super::{Product, Recording, Session, Source};
use crate::base::place::file_name;
use crate::import::import;
use crate::model::trace::Trace;

impl Session {
    pub fn import(&mut self, path: PathBuf) {
        self.open(Trace { log: Some(file_name(&path)), ..Trace::default() }, Source::File(path.clone()));
        let work = move |job: &_, _| Ok(Product::Trace(import(&path, false, job)?.into()));
        self.recording = Some(Recording::start(&self.ctx, work));
    }

    /// The name of the log on screen, until the user adds an input to run in its place.
    pub fn log(&self) -> Option<&str> {
        self.trace.log.as_deref().filter(|_| self.source != Source::User && self.recipe.inputs.is_empty())
    }
}
