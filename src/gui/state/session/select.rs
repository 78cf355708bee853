//! Changes the selection, and keeps it valid for the trace on screen.

use super::Session;
use crate::gui::state::{Selection, Tab};
use crate::model::finding::Place;
use crate::model::trace::Trace;

/// What the Details panel shows above the selection, until that changes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Focus {
    Summary,
    /// An index into the trace's findings.
    Finding(usize),
}

impl Session {
    pub fn select(&mut self, change: impl FnOnce(&mut Selection, &Trace)) {
        change(&mut self.selection, &self.trace);
        self.bookmark = None;
        self.focus = None;
        self.drop_missing_selection();
    }

    pub fn select_run(&mut self, run: usize) {
        let mut bookmark = super::Bookmark::of(&self.trace, self.selection);
        (bookmark.run, bookmark.step) = (run, None);
        self.select(|selection, trace| {
            *selection = Selection { object: selection.object, ..bookmark.find(trace) }
        });
    }

    /// Selects a point's first site, in this trace and in those that follow it.
    pub fn select_site(&mut self, run: usize, extension_point: String) {
        let bookmark = super::Bookmark::site(run, extension_point);
        self.select(|selection, trace| *selection = bookmark.find(trace));
        self.bookmark = Some(bookmark);
    }

    /// Selects a place, and says which tab shows it.
    pub fn go_to(&mut self, place: Place) -> Option<Tab> {
        match place {
            Place::Step(number) => {
                self.select(|selection, trace| selection.select_step(trace, number));
                Some(Tab::Steps)
            }
            Place::Node { run, node } => {
                self.select(|selection, _| *selection = Selection { run, node: Some(node), ..*selection });
                Some(Tab::Pipeline)
            }
            Place::Object(object) => {
                self.select(|selection, _| selection.object = Some(object));
                Some(Tab::Elf)
            }
            Place::Plugin(plugin) => {
                self.select(|selection, _| selection.plugin = Some(plugin));
                Some(Tab::Plugins)
            }
        }
    }

    pub(super) fn drop_missing_selection(&mut self) {
        let Self { trace, selection, .. } = self;
        if selection.run >= trace.runs.len() {
            *selection = Selection { object: selection.object, ..Selection::default() };
        }
        let nodes = trace.runs.get(selection.run).map_or(0, |run| run.pipeline.node_count());
        selection.node.take_if(|node| node.index() >= nodes);
        selection.step.take_if(|step| trace.step(*step).is_none_or(|step| step.run_index != selection.run));
        selection.object.take_if(|object| *object >= trace.objects.len());
        selection.plugin.take_if(|plugin| *plugin >= trace.plugins.len());
    }
}
