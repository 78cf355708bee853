//! Which accesses of a loop may touch the same memory. LLVM's alias analysis is not recorded, so this is inferred.

use anyhow::Result;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::Cause;
use super::vectorising::Loop;
use crate::analysis::source::body::Body;
use crate::analysis::source::replay::Item;
use crate::analysis::tables::Tables;
use crate::ir::instruction::names;
use crate::ir::metadata::Node;

/// A loop with more accesses than this has no one pair to name.
const MOST_ACCESSES: usize = 100;

struct Access<'a> {
    item: &'a Item,
    is_store: bool,
    /// The values that its address is an offset from.
    bases: Vec<&'a str>,
}

impl Access<'_> {
    /// `the load at hot.cpp:20:14`.
    fn title(&self) -> String {
        let place = self.item.own().map(|own| format!(" at {}:{}", own.brief(), own.column));
        format!("the {}{}", self.item.instruction().opcode(), place.unwrap_or_default())
    }

    fn shares_base(&self, other: &Self) -> bool {
        self.bases.iter().any(|base| other.bases.contains(base))
    }
}

/// An exit depends on a load from a fixed address, which a store may change.
pub fn reloaded_bound(inside: &Loop, is_rust: bool, tables: &mut Tables) -> Result<Option<Cause>> {
    let accesses = accesses(inside);
    let exits = inside.exits().filter_map(|(from, _)| inside.body.of_block(from).last().copied());
    let deciding = feeding(inside, exits.collect());
    for load in accesses
        .iter()
        .filter(|it| is_fixed_load(inside, it) && deciding.contains(&it.item.instruction().result()))
    {
        if let Some(store) = clobbering(inside.body, load, &accesses, tables)? {
            let text = format!(
                "Its bound is read again in each round, since {} may alias {}.",
                store.title(),
                load.title()
            );
            return Ok(Some(Cause::new(text, read_before(is_rust)).inferred()));
        }
    }
    Ok(None)
}

/// `culprits` are at the location of LLVM's reason.
pub fn may_alias(
    inside: &Loop,
    culprits: &[&Item],
    is_rust: bool,
    tables: &mut Tables,
) -> Result<Option<Cause>> {
    let accesses = accesses(inside);
    let used_as_base = |load: &Access| {
        accesses.iter().any(|it| it.bases.iter().any(|base| Some(*base) == load.item.instruction().result()))
    };
    for load in accesses.iter().filter(|it| is_fixed_load(inside, it) && used_as_base(it)) {
        if let Some(store) = clobbering(inside.body, load, &accesses, tables)? {
            let text = format!(
                "A pointer is read again in each round, since {} may alias {}.",
                store.title(),
                load.title()
            );
            return Ok(Some(Cause::new(text, read_before(is_rust)).inferred()));
        }
    }
    let is_culprit = |access: &&Access| culprits.iter().any(|item| std::ptr::eq(*item, access.item));
    let is_indirect = |access: &&Access| {
        let address = access.item.instruction().pointer().and_then(|name| inside.body.definition(name));
        let inputs = feeding(inside, Vec::from_iter(address.map(|(_, item)| item)));
        accesses.iter().any(|load| !load.is_store && inputs.contains(&load.item.instruction().result()))
    };
    let suspects =
        accesses.iter().filter(is_culprit).chain(accesses.iter().filter(is_indirect)).collect_vec();
    for access in suspects {
        let is_partner =
            |other: &&Access| !std::ptr::eq(*other, access) && (other.is_store || access.is_store);
        if let Some(other) = accesses.iter().filter(is_partner).find(|other| other.shares_base(access)) {
            let text = format!(
                "Two rounds may use the same element, through {} and {}.",
                access.title(),
                other.title()
            );
            return Ok(Some(Cause::new(text, "").inferred()));
        }
        for other in accesses.iter().filter(is_partner) {
            if can_overlap(inside.body, access, other, tables)? {
                let text = format!(
                    "LLVM cannot bound what {} touches, and it may alias {}.",
                    access.title(),
                    other.title()
                );
                let fix = if is_rust {
                    ""
                } else {
                    "If they never overlap, declare the pointer that is written through as `__restrict`."
                };
                return Ok(Some(Cause::new(text, fix).inferred()));
            }
        }
    }
    Ok(None)
}

fn read_before(is_rust: bool) -> &'static str {
    match is_rust {
        true => "Take a slice before the loop, as with `let a = &mut v[..];`, and use that.",
        false => "Read the bound and the pointers into local variables before the loop.",
    }
}

fn accesses<'a>(inside: &Loop<'a>) -> Vec<Access<'a>> {
    let access = |item: &&'a Item| {
        let (opcode, pointer) = (item.instruction().opcode(), item.instruction().pointer()?);
        (opcode != "getelementptr").then(|| Access {
            item,
            is_store: opcode == "store",
            bases: bases(inside.body, pointer),
        })
    };
    let all = inside.instructions.iter().filter_map(access).take(MOST_ACCESSES + 1).collect_vec();
    if all.len() > MOST_ACCESSES { Vec::new() } else { all }
}

fn bases<'a>(body: &Body<'a>, pointer: &'a str) -> Vec<&'a str> {
    let (mut bases, mut pending, mut seen) = (Vec::new(), vec![pointer], FxHashSet::default());
    while let Some(name) = pending.pop() {
        if !seen.insert(name) {
            continue;
        }
        let is_value = |used: &&str| {
            used.starts_with('@') || body.definition(used).is_some() || parameter(body, used).is_some()
        };
        match body.definition(name).map(|(_, item)| (item.instruction().opcode(), item.instruction())) {
            Some(("getelementptr", made)) => pending.extend(made.pointer()),
            Some(("bitcast" | "addrspacecast" | "phi", made)) => pending.extend(made.uses().filter(is_value)),
            Some(("select", made)) => pending.extend(made.uses().filter(is_value).skip(1)),
            _ => bases.push(name),
        }
    }
    bases
}

/// The text of the function's parameter of this name.
fn parameter<'a>(body: &Body<'a>, name: &str) -> Option<&'a str> {
    let end = [",", ")"].iter().find_map(|after| body.header.find(&format!(" {name}{after}")))?;
    let (start, symbol) = names(body.header).find(|(_, name)| name.starts_with('@'))?;
    body.header
        .get(start + symbol.len()..end)?
        .rsplit('%')
        .next()
        .filter(|_| !name.starts_with("%struct.") && !name.starts_with("%class."))
}

/// The names of the loop's values that `roots` are computed from.
fn feeding<'a>(inside: &Loop<'a>, mut roots: Vec<&'a Item>) -> FxHashSet<Option<&'a str>> {
    let mut names = FxHashSet::default();
    while let Some(user) = roots.pop() {
        for name in user.instruction().uses() {
            let made = inside.body.definition(name).filter(|(block, _)| inside.has(*block));
            roots.extend(made.filter(|_| names.insert(Some(name))).map(|(_, item)| item));
        }
    }
    names
}

fn is_fixed_load(inside: &Loop, access: &Access) -> bool {
    let is_outside = |name: &str| inside.body.definition(name).is_none_or(|(block, _)| !inside.has(block));
    !access.is_store
        && !access.item.text.contains(" volatile ")
        && access.item.instruction().pointer().is_some_and(is_outside)
}

fn clobbering<'a>(
    body: &Body,
    load: &Access,
    all: &'a [Access<'a>],
    tables: &mut Tables,
) -> Result<Option<&'a Access<'a>>> {
    for store in all.iter().filter(|it| it.is_store && !it.shares_base(load)) {
        if can_overlap(body, load, store, tables)? {
            return Ok(Some(store));
        }
    }
    Ok(None)
}

fn can_overlap(body: &Body, a: &Access, b: &Access, tables: &mut Tables) -> Result<bool> {
    let is_private = |base: &&str| {
        parameter(body, base).is_some_and(|text| text.contains("noalias"))
            || body.definition(base).is_some_and(|(_, made)| {
                made.instruction().opcode() == "alloca" || made.text.contains(" noalias ")
            })
    };
    let are_globals = a.bases.iter().chain(&b.bases).all(|base| base.starts_with('@'));
    let are_scoped = [(a, b), (b, a)]
        .iter()
        .any(|(a, b)| a.item.text.contains("!alias.scope") && b.item.text.contains("!noalias"));
    if are_globals || are_scoped || a.bases.iter().all(is_private) || b.bases.iter().all(is_private) {
        return Ok(false);
    }
    let (of_a, of_b) = (accessed_types(a.item, tables)?, accessed_types(b.item, tables)?);
    Ok(of_a.first().is_none_or(|own| of_b.is_empty() || of_b.contains(own) || of_a.contains(&of_b[0])))
}

/// The node of the type that an access is tagged with, then its ancestors. Two types may alias if one is the other's.
fn accessed_types(item: &Item, tables: &mut Tables) -> Result<Vec<u32>> {
    const DEEPEST: usize = 16;
    let mut link = |node: u32, index: usize| {
        anyhow::Ok(tables.node_text(node)?.and_then(|text| Node::new(text).links().nth(index)))
    };
    let mut types = Vec::new();
    let mut next = item.instruction().attachment("!tbaa").map(|tag| link(tag, 1)).transpose()?.flatten();
    while let Some(node) = next.filter(|_| types.len() < DEEPEST) {
        types.push(node);
        next = link(node, 0)?;
    }
    Ok(types)
}
