//! Words what a step of MLIR applied, and what it complained of.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::text::count;
use crate::import::mlir::module::{Lines, Module};
use crate::ir::mlir::{Item, location};
use crate::llvm::probe::mlir::{Diagnostic, Enter, Rewrite, Touched};
use crate::model::trace::log::{AppliedPattern, Remark, RemarkKind};

/// The entities of a step's unit, as it got them.
#[derive(Default)]
pub struct Before(Vec<(String, Arc<Lines>)>);

impl Before {
    pub fn of(module: &Module, name: &str) -> Self {
        let mut all = Vec::new();
        module.visit(name, &mut |name, known| all.push((name.into(), Arc::clone(&known.lines))));
        Self(all)
    }

    /// By identity: the entity's name and the line.
    fn operations(&self) -> FxHashMap<u64, (&str, &str)> {
        let mut all = FxHashMap::with_capacity_and_hasher(
            self.0.iter().map(|(_, lines)| lines.items.len()).sum(),
            Default::default(),
        );
        for (name, lines) in &self.0 {
            all.extend(
                lines
                    .identities
                    .iter()
                    .zip(&lines.items)
                    .map(|(identity, item)| (*identity, (&**name, &**item))),
            );
        }
        all
    }
}

pub fn applied(rewrites: Vec<Rewrite>, before: &Before, module: &Module, unit: &str) -> Vec<AppliedPattern> {
    if rewrites.is_empty() {
        return Vec::new();
    }
    let after = Before::of(module, unit);
    let (old, new) = (before.operations(), after.operations());
    // An operation that a later pattern makes may have the memory, the name and the location of an earlier one.
    let last_makers: FxHashMap<u64, usize> = rewrites
        .iter()
        .enumerate()
        .flat_map(|(index, it)| it.made.iter().map(move |made| (made.0, index)))
        .collect();
    let (mut made_in, mut all) = (FxHashMap::<u64, &str>::default(), Vec::with_capacity(rewrites.len()));
    let shown = |line: Option<&(&str, &str)>, name: String| {
        line.map_or(name, |(_, item)| Item(item).text().trim_start().into())
    };
    for (index, Rewrite { pattern, root, location, made, modified }) in rewrites.into_iter().enumerate() {
        let source = old.get(&root.0).filter(|_| !made_in.contains_key(&root.0));
        let is_made = !made.is_empty();
        let results: Vec<Touched> = if is_made { made } else { modified };
        let result = |identity: &u64| {
            new.get(identity).filter(|_| last_makers.get(identity).is_none_or(|&last| last <= index))
        };
        let holder = source.or_else(|| results.iter().find_map(|it| result(&it.0))).map(|(name, _)| *name);
        let function = holder.or(made_in.get(&root.0).copied()).unwrap_or(unit);
        made_in.extend(results.iter().filter(|_| is_made).map(|it| (it.0, function)));
        // Replacing a value modifies its users, which says nothing of the pattern.
        let mut seen = FxHashSet::default();
        let own = results.into_iter().filter(|it| (is_made || it.0 == root.0) && seen.insert(it.0));
        all.push(AppliedPattern {
            after: own.map(|(identity, name)| shown(result(&identity), name)).collect(),
            name: pattern,
            function: function.into(),
            location_node: module.node_of(location),
            before: shown(source, root.1),
        });
    }
    all
}

/// The errors, with the patterns that a conversion tried; and all else as remarks.
pub fn said(
    diagnostics: Vec<Diagnostic>,
    step: &Enter,
    module: &Module,
    unit: &str,
) -> (Vec<String>, Vec<Remark>) {
    let (mut errors, mut remarks) = (Vec::new(), Vec::new());
    if diagnostics.is_empty() {
        return (errors, remarks);
    }
    let texts: FxHashMap<u32, &String> = module.locations.iter().map(|(text, node)| (*node, text)).collect();
    for Diagnostic { is_error, location, message, refusals } in diagnostics {
        let node = module.node_of(location);
        let place = texts.get(&node).and_then(|text| location::chain(text).into_iter().next());
        let place = place.map(|(file, line, column)| format!("{file}:{line}:{column}")).unwrap_or_default();
        if !is_error {
            let pass = step.text.split('{').next().unwrap_or_default().into();
            remarks.push(Remark {
                pass,
                function: unit.into(),
                location: place,
                message,
                location_node: Some(node),
                ..Remark::of_kind(RemarkKind::Analysis)
            });
            continue;
        }
        // A partial conversion leaves other operations as they are, and the verifier may complain of those.
        let refusals = if message.contains("legaliz") { refusals } else { Vec::new() };
        errors.push(if place.is_empty() { message } else { format!("{place}: {message}") });
        // The outermost comes last.
        for (operation, tried) in refusals.into_iter().rev() {
            errors.push(match tried.len() {
                0 => format!("The pass has no pattern for {operation}."),
                patterns => format!("The pass tried {} on {operation}:", count(patterns, "pattern")),
            });
            let line = |(name, reason): (String, String)| {
                format!(
                    "  {}: {}",
                    AppliedPattern::title_of(&name),
                    if reason.is_empty() { "it gave no reason" } else { &reason }
                )
            };
            errors.extend(tried.into_iter().map(line));
        }
    }
    (errors, remarks)
}
