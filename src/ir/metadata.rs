//! Reads the fields of a printed metadata node, such as `distinct !DISubprogram(name: "f", file: !1)`.

use super::escapes::unescape;
use super::references::Sigil;

#[derive(Clone, Copy)]
pub struct Node<'a> {
    /// `DISubprogram`. Empty for a plain list.
    pub class: &'a str,
    fields: &'a str,
}

impl<'a> Node<'a> {
    pub fn new(definition: &'a str) -> Self {
        let text = definition.trim_start_matches("distinct ").trim_start_matches('!');
        let (class, fields) = text.split_at(text.find(['(', '{']).unwrap_or_default());
        Self { class, fields }
    }

    /// What follows the field's name. A string can hold anything but a quote.
    fn value(self, name: &str) -> Option<&'a str> {
        let (mut rest, mut is_quoted) = (self.fields.get(1..)?, false);
        loop {
            if let Some(value) = rest.strip_prefix(name).and_then(|rest| rest.strip_prefix(": ")) {
                return Some(value);
            }
            let ends_field = |byte: u8| {
                is_quoted ^= byte == b'"';
                byte == b',' && !is_quoted
            };
            rest = rest.get(rest.bytes().position(ends_field)? + 2..)?;
        }
    }

    /// 0 if it has none.
    pub fn integer(self, name: &str) -> u32 {
        self.value(name).and_then(leading_number).unwrap_or_default()
    }

    /// The number of the node that the field names.
    pub fn link(self, name: &str) -> Option<u32> {
        leading_number(self.value(name)?.strip_prefix('!')?)
    }

    /// The numbers of all the nodes that it names.
    pub fn links(self) -> impl Iterator<Item = u32> {
        Sigil::Node.find(self.fields).filter_map(|found| found.number.try_into().ok())
    }

    pub fn string(self, name: &str) -> String {
        unescape(self.value(name).and_then(|value| value.split('"').nth(1)).unwrap_or_default()).into()
    }

    /// Of a profile's node. `None` for weights that only `__builtin_expect` has given.
    pub fn counts(self) -> Option<Vec<u64>> {
        let fields = Some(self.fields).filter(|it| !it.contains("\"expected\"") && !it.contains("\"VP\""))?;
        Some(
            fields
                .trim_end_matches('}')
                .split(", ")
                .filter_map(|it| {
                    let (kind, number) = it.split_once(' ')?;
                    let number: i64 = number.parse().ok()?;
                    Some(if kind == "i32" { u64::from(number as u32) } else { number.max(0) as u64 })
                })
                .collect(),
        )
    }

    /// Of a compile unit: `C11` or `Rust`.
    pub fn language(self) -> Option<&'a str> {
        let value = self.value("language").or(self.value("sourceLanguageName"))?;
        value.split([',', ')']).next()?.splitn(3, '_').nth(2)
    }

    /// Of a `DIFile`.
    pub fn md5(self) -> Option<String> {
        self.value("checksumkind")?.starts_with("CSK_MD5").then(|| self.string("checksum"))
    }
}

#[derive(Clone, Copy)]
pub enum LoopHint {
    /// The vectoriser marks so the loop that it has made, and the one that it has left for the last rounds.
    Vectorised,
    /// `vectorize(disable)` asks for this.
    WidthOfOne,
}

impl LoopHint {
    pub fn is(self, node: &str) -> bool {
        node.contains(match self {
            Self::Vectorised => "llvm.loop.isvectorized",
            Self::WidthOfOne => "vectorize.width\", i32 1}",
        })
    }
}

/// What follows `!12 = `.
pub fn node_definition(line: &str) -> Option<&str> {
    line.get(line.find(' ')? + 3..)
}

pub fn leading_number(text: &str) -> Option<u32> {
    text[..text.bytes().take_while(u8::is_ascii_digit).count()].parse().ok()
}

#[cfg(test)]
mod tests {
    use super::Node;

    #[test]
    fn a_string_hides_what_looks_like_a_field() {
        let node = Node::new(
            r#"distinct !DISubprogram(name: "a, line: 9 \C3\A9\\", scopeLine: 4, line: 3, file: !12)"#,
        );
        assert_eq!((node.class, node.integer("line"), node.link("file")), ("DISubprogram", 3, Some(12)));
        assert_eq!((node.string("name"), node.link("scope")), ("a, line: 9 é\\".into(), None));
    }
}
