//! Builds one run from MLIR's dumps. A change belongs to the last pass that was given the changed operation.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;

use super::dump::Banner;
use super::module::{Change, Module};
use super::writer::{Position, Writer};
use crate::base::limits::PIPELINE_DEPTH;
use crate::ir::mlir::Item;
use crate::ir::mlir::pipeline::{Element, elements};
use crate::llvm::probe::mlir::Piece;
use crate::model::blob::Spool;
use crate::model::pipeline::{NodeId, Origin};
use crate::model::trace::coverage::{Coverage, Sight};
use crate::model::trace::notes::PassError;
use crate::model::trace::{Outcome, Run, Unit};

enum Content {
    Change(Change),
    /// An index into the steps.
    Step(usize),
}

struct Logged {
    banner: Banner,
    /// The entity that it ran on, and that operation's name.
    on: (String, String),
    unit: Unit,
    contents: Vec<Content>,
    /// Before and after: whether the log shows the unit, and whether the whole module is known.
    sights: [(bool, bool); 2],
}

#[derive(Default)]
pub struct Reader {
    pub module: Module,
    /// Whether the user said that the log leaves out passes.
    pub is_partial: bool,
    /// Whether a dump fitted several operations.
    pub has_guessed: bool,
    steps: Vec<Logged>,
    top: Vec<Content>,
    /// By entity, the step that may still change it.
    open: HashMap<String, usize>,
    has_dumps_after: bool,
    /// The names of the first dump's operation and of its symbols' operations.
    first_operations: HashSet<String>,
    root_symbol: String,
}

fn covers(outer: &str, inner: &str) -> bool {
    outer.is_empty()
        || inner.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
}

impl Reader {
    /// How many of the piece's lines and symbols the entity has.
    fn likeness(&self, piece: &Piece, name: &str) -> usize {
        let Some(known) = self.module.known.get(name) else { return 0 };
        let own: HashSet<&str> = known
            .lines
            .items
            .iter()
            .map(|item| Item(item).held_symbol().unwrap_or(Item(item).text()))
            .collect();
        let lines = piece
            .text
            .iter()
            .flat_map(|text| text.lines.lines())
            .filter(|line| *line != "}" && *line != "module {");
        lines
            .chain(piece.children.iter().map(|child| &*child.symbol))
            .filter(|line| own.contains(line))
            .count()
    }

    /// Those that may be the operation with this name and symbol, outermost first.
    fn candidates(&self, operation: &str, symbol: &str) -> Vec<&String> {
        if let Some((name, _)) =
            self.module.known.get_key_value(symbol).filter(|_| !symbol.is_empty() && !self.module.has_nesting)
        {
            return vec![name];
        }
        let own = if symbol.is_empty() { operation.trim_start_matches("builtin.") } else { symbol };
        let fits = |(name, known): &(&String, &super::module::Known)| match name
            .rsplit("::")
            .next()
            .unwrap_or_default()
        {
            "" => known
                .lines
                .items
                .first()
                .is_some_and(|it| Item(it).operation("").as_deref() == Some(operation)),
            last => *name == own || last.split('#').next() == Some(own),
        };
        self.module
            .known
            .iter()
            .filter(fits)
            .map(|(name, _)| name)
            .sorted_by_key(|name| (name.len(), *name))
            .collect()
    }

    /// The entity that a dump without the module around it shows.
    fn name_of(&mut self, piece: &Piece) -> String {
        let candidates = self.candidates(&piece.operation, &piece.symbol);
        let best = candidates
            .iter()
            .rev()
            .max_by_key(|name| self.likeness(piece, name))
            .map(|name| name.to_string());
        let is_root = piece.operation == "builtin.module";
        let fallback = if is_root {
            ""
        } else if piece.symbol.is_empty() {
            &piece.operation
        } else {
            &piece.symbol
        };
        self.has_guessed |= candidates.len() > 1;
        best.unwrap_or_else(|| fallback.into())
    }

    /// Whether the dump is of another module, or of this one from its start.
    pub fn is_of_next_run(&mut self, banner: &Banner, piece: &Piece) -> bool {
        let name = self.name_of(piece);
        let is_root = banner.unit.is_some() || name.is_empty();
        // Until the outermost module is dumped, one inside it passes for that, and so do its functions for another's.
        let has_changed_unseen = banner.is_before
            && self.has_dumps_after
            && self.module.known.contains_key(&name)
            && self.likeness(piece, &name) == 0;
        if is_root && !self.root_symbol.is_empty() && self.root_symbol != piece.symbol
            || has_changed_unseen && !is_root
        {
            return true;
        }
        let Some(root) = self.module.known.get("").filter(|_| is_root) else { return false };
        // Lowering does not lead back to the kind of function that it started with.
        let is_raised = |child: &Piece| {
            let old = self.module.known.get(&child.symbol).and_then(|known| known.lines.items.first());
            self.first_operations.contains(&child.operation)
                && old.is_none_or(|old| Item(old).operation("").as_deref() != Some(&child.operation))
        };
        let is_again = self.steps.first().is_some_and(|first| first.banner.text == banner.text);
        let has_symbols =
            !root.children.is_empty() && piece.children.iter().all(|child| !child.symbol.is_empty());
        let is_stranger = piece.children.iter().all(|child| !self.module.known.contains_key(&child.symbol));
        has_symbols
            && !piece.children.is_empty()
            && (is_stranger && (is_again || !self.has_dumps_after)
                || is_again && piece.children.iter().all(is_raised))
    }

    /// The latest step that is open on the entity or around it.
    fn open_around(&self, name: &str) -> Option<usize> {
        let outer = name.match_indices("::").map(|(at, _)| &name[..at]).chain(["", name]);
        outer.filter_map(|name| self.open.get(name).copied()).max()
    }

    /// `path` is the entity's name, if a folder tells it.
    pub fn take(&mut self, banner: Banner, piece: Piece, path: Option<&str>) {
        if self.steps.is_empty() {
            self.first_operations =
                piece.children.iter().chain([&piece]).map(|it| it.operation.clone()).collect();
        }
        let shown = match path {
            _ if banner.unit.is_some() => String::new(),
            Some(path) => path.into(),
            None => self.name_of(&piece),
        };
        let (was_whole, was_known) =
            (self.module.known.contains_key(""), self.module.known.contains_key(&shown));
        let operation = banner.unit.as_ref().map_or(&piece.operation, |(operation, _)| operation).clone();
        if shown.is_empty() {
            self.root_symbol.clone_from(&piece.symbol);
        }
        let changes = self.module.take(piece, &shown);
        let name = match &banner.unit {
            Some((operation, symbol)) => {
                let candidates = self.candidates(operation, symbol);
                let has_changed = |name: &&&String| {
                    !banner.is_before && changes.iter().any(|it| covers(name, &it.entity.name))
                };
                let name =
                    candidates.iter().rfind(has_changed).or(candidates.first()).map(|name| name.to_string());
                self.has_guessed |= candidates.len() > 1;
                name.unwrap_or_default()
            }
            None => shown.clone(),
        };
        if !banner.is_before && !std::mem::replace(&mut self.has_dumps_after, true) {
            self.nest_steps();
        }
        let is_whole = self.module.known.contains_key("");
        let own = self
            .open
            .get(&name)
            .copied()
            .filter(|&at| !banner.is_before && self.steps[at].banner.class == banner.class);
        let (is_before, has_failed) = (banner.is_before, banner.has_failed);
        let sights = [
            (is_before || was_known && !self.is_partial, is_before && is_whole || was_whole),
            (false, false),
        ];
        let unit = self.module.unit(&name);
        let mut new = own.is_none().then(|| Logged {
            banner,
            on: (name.clone(), operation),
            unit,
            contents: Vec::new(),
            sights,
        });
        for change in changes {
            let is_seen = (was_whole || was_known || !change.is_new) && (own.is_some() || !self.is_partial);
            let author = match &mut new {
                _ if !is_seen => None,
                Some(new) if !is_before && covers(&name, &change.entity.name) => Some(new),
                _ => self.open_around(&change.entity.name).map(|at| &mut self.steps[at]),
            };
            match author {
                Some(step) => step.contents.push(Content::Change(change)),
                None => self.add_to_open(&change.entity.name.clone(), Content::Change(change)),
            }
        }
        let after = (own.is_some() || !self.is_partial, is_whole);
        match self.module.known.get(&shown).is_some_and(|known| known.children.is_empty())
            && !shown.is_empty()
        {
            true => self.open.remove(&name).into_iter().for_each(|at| self.steps[at].sights[1] = after),
            false => self.open.retain(|on, at| {
                if covers(&shown, on) {
                    self.steps[*at].sights[1] = after;
                }
                !covers(&name, on)
            }),
        }
        own.into_iter().for_each(|at| self.steps[at].banner.has_failed = has_failed);
        if let Some(mut new) = new {
            new.sights[1] = (!is_before, !is_before && is_whole);
            self.add_to_open(&name, Content::Step(self.steps.len()));
            self.open.extend(is_before.then_some((name, self.steps.len())));
            self.steps.push(new);
        }
    }

    /// Only a log with both kinds of dump shows that a pass is still running.
    fn add_to_open(&mut self, name: &str, content: Content) {
        match self.open_around(name).filter(|_| self.has_dumps_after && matches!(content, Content::Step(_))) {
            Some(outer) => self.steps[outer].contents.push(content),
            None => self.top.push(content),
        }
    }

    /// For those that began before the first dump after a pass.
    fn nest_steps(&mut self) {
        for content in std::mem::take(&mut self.top) {
            let outer = match content {
                Content::Step(inner) => self
                    .open
                    .iter()
                    .filter(|(on, at)| **at < inner && covers(on, &self.steps[inner].on.0))
                    .map(|(_, at)| *at)
                    .max(),
                Content::Change(_) => None,
            };
            outer.map_or(&mut self.top, |outer| &mut self.steps[outer].contents).push(content);
        }
    }

    pub fn step_count(&self) -> usize {
        self.steps.len()
    }

    /// With `has_crashed`, the last step that is open did not end.
    pub fn finish(self, has_crashed: bool, directory: &Path, spool: &Arc<Spool>) -> Result<Run> {
        let crashed = self.open.values().copied().max().filter(|_| has_crashed);
        let mut output =
            Output { steps: &self.steps, writer: Writer::new(spool), sights: Vec::new(), crashed };
        output.writer.run.pipeline.node_mut(NodeId::ROOT).name = "builtin.module".into();
        output.writer.run.pipeline.node_mut(NodeId::ROOT).origin = Origin::unknown();
        output.write(&self.top, None, 0)?;
        let mut coverage = Coverage::default();
        (0..).zip(output.sights).for_each(|(step, [before, after])| coverage.add(step, before, after));
        output.writer.run.notes.coverage = Some(coverage);
        output.writer.run_of(&self.module, directory)
    }
}

struct Output<'a> {
    steps: &'a [Logged],
    writer: Writer,
    sights: Vec<[Sight; 2]>,
    crashed: Option<usize>,
}

impl Output<'_> {
    /// `outer` is the index in the run of the step that has these contents.
    fn write(&mut self, contents: &[Content], outer: Option<usize>, depth: usize) -> Result<()> {
        PIPELINE_DEPTH.check(depth)?;
        // The passes since the last one on the root share their nodes among operations of one kind.
        let (mut top, mut lists) =
            (Position { manager: NodeId::ROOT, next: 0 }, HashMap::<&str, NodeId>::new());
        let (mut positions, unknown) = (HashMap::<&str, Position>::new(), |_: &str| Origin::unknown());
        for content in contents {
            let (at, Logged { banner, on: (name, operation), unit, contents, sights }) = match content {
                Content::Change(change) => {
                    self.writer.add(std::slice::from_ref(change), outer)?;
                    continue;
                }
                Content::Step(at) => (*at, &self.steps[*at]),
            };
            let position = match outer {
                Some(outer) => &mut self.writer.place_nested(self.writer.run.steps[outer].node, operation),
                None if name.is_empty() => {
                    (lists, positions) = Default::default();
                    &mut top
                }
                None => {
                    if !lists.contains_key(&**operation) {
                        let list = Element { name: operation, options: "", contents: Some("") };
                        lists.insert(operation, self.writer.place(&mut top, &list, &unknown)?);
                    }
                    positions.entry(name).or_insert(Position { manager: lists[&**operation], next: 0 })
                }
            };
            let pass = elements(&banner.text).next().unwrap_or(Element {
                name: &banner.class,
                options: "",
                contents: None,
            });
            let node = self.writer.place(position, &Element { contents: None, ..pass }, &unknown)?;
            let index = self.writer.begin(node, &banner.class, unit.clone());
            self.sights.push([Sight::Nothing; 2]);
            self.write(contents, Some(index), depth + 1)?;
            let step = self.writer.end(index);
            let sight = |(has_unit, has_module), moment| match (has_unit, has_module) {
                (true, true) => Sight::Module(moment),
                (true, false) => Sight::Unit,
                (false, _) => Sight::Nothing,
            };
            self.sights[index] = [sight(sights[0], step.versions.start), sight(sights[1], step.versions.end)];
            if self.crashed == Some(at) {
                step.outcome = Outcome::Crashed;
            } else if step.outcome == Outcome::Unchanged && !(sights[0].0 && sights[1].0) {
                step.outcome = Outcome::Unknown;
            }
            let message = "The log says that it failed.".into();
            self.writer
                .run
                .notes
                .errors
                .extend(banner.has_failed.then_some(PassError { step: index, message }));
        }
        Ok(())
    }
}
