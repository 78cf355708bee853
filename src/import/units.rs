//! Works out what each pass ran on. Many banners say only a part of that, or nothing.

use std::collections::HashMap;

use super::banner::{Banner, BannerKind, unit};
use super::dump::Dump;
use super::entity_texts::EntityTexts;
use super::loops;
use crate::model::pipeline::UnitKind;
use crate::model::store::{Entity, EntityKind};
use crate::model::trace::Unit;

#[derive(Default)]
pub struct Units {
    indices: HashMap<Unit, u32>,
    /// What each class was last seen to run on.
    kinds: HashMap<String, UnitKind>,
    /// The function that passes were last seen at.
    function: Option<String>,
    /// The unit of the latest dump, and what the dump held.
    latest: Option<(Unit, Option<EntityKind>)>,
    /// The pass that every loop starts with, while loop passes follow each other.
    first_loop_pass: Option<String>,
    /// Whether another loop's turn has come since the latest dump.
    is_next_loop: bool,
    header: Option<String>,
}

impl Units {
    /// `None` for a banner about nothing, such as the legacy call graph's node for unknown callers.
    pub fn resolve(
        &mut self,
        banner: &Banner,
        dump: &Dump,
        texts: &EntityTexts,
        has_gaps: bool,
    ) -> Option<Unit> {
        let shown = || dump.pieces().map(|(entity, _)| entity.name.as_str());
        let mut found = match (named_unit(banner, dump, texts), dump.kind()) {
            (Some(named), _) if named.kind == UnitKind::Loop => named,
            (_, Some(EntityKind::MachineFunction)) => unit(UnitKind::MachineFunction, shown()),
            (Some(named), None) if banner.is_legacy && is_lowered(&named, texts) => {
                Unit { kind: UnitKind::MachineFunction, ..named }
            }
            (named, Some(EntityKind::Loop)) => headed_loop(named),
            (Some(named), Some(EntityKind::Function)) if named.kind == UnitKind::Cgscc => {
                unit(named.kind, shown())
            }
            // A banner leaves an unnamed function without its number.
            (Some(named), Some(EntityKind::Function)) if named.functions == [""] => unit(named.kind, shown()),
            (Some(named), _) if self.is_loop_header(&named, texts) => headed_loop(Some(named)),
            (Some(named), _) => named,
            (None, Some(EntityKind::Header)) => unit(UnitKind::Module, None::<&str>),
            (None, Some(_)) if banner.is_of_scc || shown().count() > 1 => unit(UnitKind::Cgscc, shown()),
            (None, Some(_)) => unit(UnitKind::Function, shown()),
            (None, None) if banner.kind == BannerKind::Invalidated => self.invalidated(&banner.pass.class),
            (None, None) => return None,
        };
        if found.kind == UnitKind::Loop && found.functions.is_empty() {
            let guess = (has_gaps && dump.module.is_none()).then(|| self.most_alike(dump.text(), texts));
            found.functions.extend(guess.unwrap_or_else(|| self.function.clone()));
        }
        if let [function] = &found.functions[..] {
            self.function = Some(function.clone());
        }
        if banner.is_step() {
            self.follow_loops(&found, banner);
            self.kinds.insert(banner.pass.class.clone(), found.kind);
        }
        Some(found)
    }

    /// LLVM 15 and 16 name a loop by its header.
    fn is_loop_header(&self, named: &Unit, texts: &EntityTexts) -> bool {
        let ([name], Some(function)) = (&named.functions[..], &self.function) else { return false };
        named.kind == UnitKind::Function
            && name != function
            && texts.get(&Entity::function(name)).is_none()
            && (self.first_loop_pass.is_some() && self.header.as_ref() == Some(name)
                || texts
                    .get(&Entity::function(function))
                    .is_some_and(|f| f.text.contains(&format!("\n{name}:"))))
    }

    /// Only a loop or an SCC can be invalidated.
    fn invalidated(&self, class: &str) -> Unit {
        let by_name = if class.contains("Loop") { UnitKind::Loop } else { UnitKind::Cgscc };
        match self.kinds.get(class).copied().unwrap_or(by_name) {
            UnitKind::Cgscc => unit(UnitKind::Cgscc, None::<&str>),
            _ => unit(UnitKind::Loop, None::<&str>),
        }
    }

    /// Before LLVM 17 a quiet log does not tell a loop's function, but the text does.
    fn most_alike(&self, dump: &str, texts: &EntityTexts) -> Option<String> {
        let equality =
            |name: &str| texts.get(&Entity::function(name)).map_or(0, |f| loops::equality(dump, &f.text));
        let current = self.function.as_deref();
        if current.is_some_and(|name| equality(name) * 10 >= dump.lines().count() * 9) {
            return self.function.clone();
        }
        let names = texts.all().filter(|(_, known)| known.instructions > 0).map(|(entity, _)| &*entity.name);
        names.max_by_key(|&name| (equality(name), Some(name) == current, name)).map(Into::into)
    }

    fn follow_loops(&mut self, found: &Unit, banner: &Banner) {
        if found.kind != UnitKind::Loop {
            self.first_loop_pass = None;
            return;
        }
        let is_first =
            self.first_loop_pass.get_or_insert_with(|| banner.pass.class.clone()) == &banner.pass.class;
        self.is_next_loop |= is_first || banner.kind == BannerKind::Invalidated;
    }

    /// Whether the dump before this one was of the same unit, and in the same form.
    pub fn repeats(&mut self, found: &Unit, banner: &Banner, dump: &Dump, has_gaps: bool) -> bool {
        let is_next_loop = std::mem::replace(&mut self.is_next_loop, banner.kind == BannerKind::Invalidated);
        let is_same = self.latest.replace((found.clone(), dump.kind())).is_some_and(|(latest, form)| {
            form == dump.kind()
                && (dump.module.is_some()
                    || (latest.kind, &latest.functions) == (found.kind, &found.functions))
        });
        if dump.kind() != Some(EntityKind::Loop) {
            return is_same;
        }
        let header = std::mem::replace(&mut self.header, loops::header(dump.text()).map(Into::into));
        is_same && if has_gaps { header == self.header } else { !is_next_loop }
    }

    pub fn index(&mut self, unit: Unit) -> u32 {
        let next = self.indices.len() as u32;
        *self.indices.entry(unit).or_insert(next)
    }

    pub fn finish(self) -> Vec<Unit> {
        let mut units: Vec<(Unit, u32)> = self.indices.into_iter().collect();
        units.sort_by_key(|(_, index)| *index);
        units.into_iter().map(|(unit, _)| unit).collect()
    }
}

/// The banner's unit, read again with what is known of the functions' names.
fn named_unit(banner: &Banner, dump: &Dump, texts: &EntityTexts) -> Option<Unit> {
    let mut named = banner.unit.clone()?;
    let is_known = |name: &str| {
        let function = Entity::function(name);
        texts.get(&function).is_some() || dump.pieces().any(|(entity, _)| *entity == function)
    };
    if named.kind == UnitKind::Function {
        return Some(named);
    }
    let is_only_shown =
        || dump.kind().is_none() || dump.pieces().any(|(shown, _)| shown.name == banner.unit_text);
    let is_module = named.kind == UnitKind::Module && dump.module.is_some();
    let is_sound_scc = named.kind == UnitKind::Cgscc && named.functions.iter().all(|name| is_known(name));
    if !banner.unit_text.is_empty()
        && !is_module
        && !is_sound_scc
        && is_known(&banner.unit_text)
        && is_only_shown()
    {
        return Some(unit(UnitKind::Function, [&banner.unit_text]));
    }
    if named.kind == UnitKind::Cgscc && !is_sound_scc {
        named.functions = rejoined(&named.functions, is_known);
    }
    Some(named)
}

/// An SCC's members, of which some may hold the comma that parts them.
fn rejoined(mut parts: &[String], is_known: impl Fn(&str) -> bool) -> Vec<String> {
    const MOST_COMMAS: usize = 32;
    let mut members = Vec::new();
    while !parts.is_empty() {
        let count = (1..=parts.len().min(MOST_COMMAS)).find(|&count| is_known(&parts[..count].join(", ")));
        let (member, rest) = parts.split_at(count.unwrap_or(1));
        members.push(member.join(", "));
        parts = rest;
    }
    members
}

fn is_lowered(named: &Unit, texts: &EntityTexts) -> bool {
    texts.get(&Entity { kind: EntityKind::MachineFunction, name: named.functions.concat() }).is_some()
}

fn headed_loop(header: Option<Unit>) -> Unit {
    let detail = header.map(|header| header.functions.concat()).unwrap_or_default();
    Unit { kind: UnitKind::Loop, functions: Vec::new(), detail }
}
