//! Random damage to bytes, lines and JSON.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::model::file;

/// What the parsers look for, and characters that are wider than a byte or that they do not expect.
const PIECES: &str = "\"|%|%#|%#1|@|@#|@\"|#|!|!0|!dbg !| #0|:|;|,| |\t|\n|\r|(|)|<|>|[|]|{|}|=|\\|\\0|é|語|\u{202e}|\x1b|\0|\
    0|99999999999999999999999|4294967295|label %|blockaddress(@f, |bb.|%bb.|$|*** |_ZN1aE|_R|distinct !DILocation(";
const NUMBERS: [u64; 6] = [0, 1, 100, i32::MAX as u64, u32::MAX as u64, u64::MAX];

/// One piece of damage. What its numbers mean depends on what it is done to.
#[derive(Clone, Copy, Debug)]
pub struct Damage {
    kind: usize,
    place: usize,
    other: usize,
    detail: usize,
}

pub fn some(most: usize) -> impl Strategy<Value = Vec<Damage>> {
    let damage = |numbers: [u32; 4]| {
        let [kind, place, other, detail] = numbers.map(|number| number as usize);
        Damage { kind, place, other, detail }
    };
    proptest::collection::vec(any::<[u32; 4]>().prop_map(damage), 1..=most)
}

fn pick<T>(items: &[T], number: usize) -> &T {
    &items[number % items.len()]
}

impl Damage {
    fn piece(self) -> &'static str {
        pick::<&str>(&PIECES.split('|').collect::<Vec<_>>(), self.detail)
    }

    /// The same damage, with other numbers for the next choice.
    pub fn within(self) -> Self {
        Self { kind: self.kind / 16, place: self.other, other: self.place / 7, ..self }
    }

    pub fn choose<T>(self, list: &mut [T]) -> &mut T {
        &mut list[self.place % list.len()]
    }

    fn to_list<T: Clone>(self, list: &mut Vec<T>) {
        let Some(at) = self.place.checked_rem(list.len()) else { return };
        let other = self.other % list.len();
        match self.kind % 8 {
            0 => list.truncate(at),
            1 | 2 => list.swap(at, other),
            3 | 4 => list.insert(other, list[at].clone()),
            5 => drop(list.drain(at..list.len().min(at + 1 + self.detail % 8))),
            _ => drop(list.remove(at)),
        }
    }

    /// To the list, or more often to one of its items.
    pub fn to_items<T: Clone>(self, list: &mut Vec<T>, to_item: impl FnOnce(Self, &mut T)) {
        match self.place.checked_rem(list.len()) {
            Some(at) if self.kind % 16 >= 5 => to_item(self.within(), &mut list[at]),
            _ => self.within().to_list(list),
        }
    }

    /// Mostly in place, so that offsets still lead somewhere.
    pub fn to_bytes(self, bytes: &mut Vec<u8>) {
        let Some(at) = self.place.checked_rem(bytes.len()) else { return };
        let number = pick(&NUMBERS, self.detail).to_le_bytes();
        match self.kind % 16 {
            0 => self.within().to_list(bytes),
            1..=4 => {
                bytes[at..].iter_mut().zip(number).take(1 + self.other % 8).for_each(|(old, new)| *old = new)
            }
            5..=8 => bytes[at] ^= 1 << (self.detail % 8),
            9..=12 => bytes[at] = (self.detail % 8) as u8,
            _ => bytes[at] = self.detail as u8,
        }
    }

    pub fn to_text(self, text: &mut String) {
        // Parsers branch at the ends of words.
        let marks = text.match_indices(|c: char| !c.is_alphanumeric());
        let ends: Vec<usize> =
            marks.flat_map(|(at, mark)| [at, at + mark.len()]).chain([0, text.len()]).collect();
        let (at, other) = (*pick(&ends, self.place), *pick(&ends, self.other));
        let next = ends.iter().copied().filter(|&end| end > at).min().unwrap_or(at);
        match self.kind % 8 {
            0 => text.truncate(at),
            1 => text.replace_range(at.min(other)..at.max(other), ""),
            2 => text.replace_range(at..next, ""),
            3 | 4 => text.replace_range(at..next, self.piece()),
            _ => text.insert_str(at, self.piece()),
        }
    }

    /// Each field of the format is as likely as any other, however often it occurs.
    pub fn to_json(self, document: &mut Value) {
        let mut fields = BTreeMap::new();
        list_fields(document, "", String::new(), &mut fields);
        let fields: Vec<Vec<String>> = fields.into_values().collect();
        let pointers: &Vec<String> = pick(&fields, self.place);
        let pointer: &String = pick(pointers, self.other);
        let value = document.pointer_mut(pointer).unwrap();
        let damage = Self { place: self.place / 512, other: self.other / 512, ..self };
        match value {
            Value::Null => *value = json!(self.detail % 3),
            _ if self.kind.is_multiple_of(11) => *value = Value::Null,
            Value::Bool(flag) => *flag = !*flag,
            Value::Number(number) => {
                let old = number.as_u64().unwrap_or_default();
                let near = [old.wrapping_add(1), old.saturating_sub(1), (self.detail % 40) as u64];
                *value = json!(if self.kind.is_multiple_of(2) {
                    pick(&NUMBERS, self.detail)
                } else {
                    pick(&near, self.detail)
                });
            }
            Value::String(text) => match CHOICES.iter().find(|words| words.contains(text)) {
                Some(words) => text.clone_from(pick(words, self.detail)),
                None if self.kind.is_multiple_of(7) => *text = self.piece().repeat(self.kind % 5 * 100),
                None => damage.to_text(text),
            },
            Value::Array(items) => damage.to_list(items),
            Value::Object(members) => {
                let name = members.keys().nth(self.detail % members.len().max(1)).cloned();
                name.and_then(|name| members.remove(&name));
            }
        }
    }
}

/// The words of each enumeration in the format.
static CHOICES: LazyLock<Vec<Vec<String>>> = LazyLock::new(|| {
    let words = |definition: &Value| {
        let variants = definition["oneOf"].as_array().into_iter().flatten().chain([definition]);
        let words =
            variants.flat_map(|one| one["enum"].as_array().into_iter().flatten().chain([&one["const"]]));
        words.filter_map(|word| word.as_str().map(String::from)).collect()
    };
    file::schema()["$defs"].as_object().unwrap().values().map(words).collect()
});

/// The pointers to all values, by their paths without indices.
fn list_fields(value: &Value, field: &str, pointer: String, fields: &mut BTreeMap<String, Vec<String>>) {
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        list_fields(item, &format!("{field}[]"), format!("{pointer}/{index}"), fields);
    }
    for (name, member) in
        value.as_object().into_iter().flatten().filter(|(name, _)| !name.contains(['/', '~']))
    {
        list_fields(member, &format!("{field}.{name}"), format!("{pointer}/{name}"), fields);
    }
    fields.entry(field.into()).or_default().push(pointer);
}
