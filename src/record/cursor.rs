//! Ties pass events to the nodes of a pipeline, with a cursor for each open manager.
//!
//! Passes run in the order of their nodes, so each event is most often the node at the cursor. What
//! the shape did not show, such as the `verify` that opt adds, is inserted where it ran.

use std::collections::HashMap;
use std::rc::Rc;

use crate::base::limits::PIPELINE_DEPTH;
use crate::model::pipeline::{Node, NodeId, Pipeline, UnitKind};

/// How many nodes that never ran may be passed over.
const LOOKAHEAD: usize = 3;

/// A pass or a manager that is about to run.
#[derive(Clone, Copy)]
pub struct Arrival<'a> {
    pub class: &'a str,
    pub is_manager: bool,
    pub unit: UnitKind,
}

#[derive(Clone)]
struct Frame {
    node: NodeId,
    /// An index into the node's runnable children.
    next: usize,
    /// An adaptor runs its contents once for each unit.
    repeats: bool,
    /// Whether what runs in here has no node of its own.
    is_opaque: bool,
}

#[derive(Clone)]
pub struct Cursor {
    frames: Vec<Frame>,
    runnable: HashMap<NodeId, Rc<[NodeId]>>,
}

impl Default for Cursor {
    fn default() -> Self {
        let root = Frame { node: NodeId::ROOT, next: 0, repeats: false, is_opaque: false };
        Self { frames: vec![root], runnable: HashMap::new() }
    }
}

impl Cursor {
    /// The node of what has arrived, or the enclosing node if it has none. `make_node` describes it
    /// if it has to be inserted; `None` leaves it out of the graph, and of the result.
    pub fn enter(
        &mut self,
        pipeline: &mut Pipeline,
        arrival: Arrival<'_>,
        make_node: impl FnOnce(&Node) -> Option<Node>,
    ) -> Option<NodeId> {
        let &mut Frame { node: parent, repeats, is_opaque, .. } = self.top();
        // A loop adaptor first puts the function's loops into simple form.
        let is_preparation =
            pipeline.node(parent).unit == UnitKind::Loop && arrival.unit == UnitKind::Function;
        let inside = |is_opaque| Frame { node: parent, next: 0, repeats: false, is_opaque };
        let is_too_deep = PIPELINE_DEPTH.check(self.frames.len() + 1).is_err();
        let (frame, found) = if is_opaque || is_preparation || is_too_deep {
            (inside(true), Some(parent))
        } else if repeats && arrival.class.starts_with("PassManager<") {
            (inside(false), Some(parent))
        } else {
            let found = self.advance(pipeline, arrival).or_else(|| self.insert(pipeline, make_node));
            let repeats = arrival.class.ends_with("PassAdaptor") || arrival.class == "DevirtSCCRepeatedPass";
            let frame = |node| Frame { node, next: 0, repeats, is_opaque: !arrival.is_manager };
            (found.map_or(inside(true), frame), found)
        };
        self.frames.push(frame);
        found
    }

    pub fn leave(&mut self) {
        if self.frames.len() > 1 {
            self.frames.pop();
        }
    }

    pub fn is_at_top_level(&self) -> bool {
        self.frames.len() == 1
    }

    /// Passes over the rest of the current manager.
    pub fn skip_rest(&mut self, pipeline: &Pipeline) {
        let node = self.top().node;
        self.top().next = self.runnable(pipeline, node).len();
    }

    fn top(&mut self) -> &mut Frame {
        let last = self.frames.len() - 1;
        &mut self.frames[last]
    }

    fn advance(&mut self, pipeline: &Pipeline, arrival: Arrival<'_>) -> Option<NodeId> {
        let &mut Frame { node, next, repeats, .. } = self.top();
        let children = self.runnable(pipeline, node);
        let start = if repeats { 0 } else { next };
        let reach = if arrival.is_manager { 1 } else { 1 + LOOKAHEAD };
        let is_it = |&child: &NodeId| is_same_class(&pipeline.node(child).class, arrival.class);
        let position = start + children[start..].iter().take(reach).position(is_it)?;
        self.top().next = position + 1;
        Some(children[position])
    }

    fn insert(
        &mut self,
        pipeline: &mut Pipeline,
        make_node: impl FnOnce(&Node) -> Option<Node>,
    ) -> Option<NodeId> {
        let &mut Frame { node: parent, next, .. } = self.top();
        let new = make_node(pipeline.node(parent))?;
        let siblings = pipeline.children(parent);
        let holds = |&sibling: &NodeId, node: NodeId| {
            sibling == node || pipeline.ancestors(node).any(|above| above == sibling)
        };
        let position = match self.runnable(pipeline, parent).get(next) {
            _ if next == 0 => 0,
            Some(&following) => siblings.iter().position(|sibling| holds(sibling, following))?,
            None => siblings.len(),
        };
        let id = pipeline.insert(parent, position, new);
        self.runnable.remove(&parent);
        self.top().next =
            1 + self.runnable(pipeline, parent).iter().position(|&child| child == id)?.max(next);
        Some(id)
    }

    fn runnable(&mut self, pipeline: &Pipeline, manager: NodeId) -> Rc<[NodeId]> {
        Rc::clone(self.runnable.entry(manager).or_insert_with(|| pipeline.runnable(manager).into()))
    }
}

/// A template's arguments are spelled by whichever compiler built the code that names it.
fn is_same_class(a: &str, b: &str) -> bool {
    a == b || a.starts_with("PassManager<") && b.starts_with("PassManager<")
}
